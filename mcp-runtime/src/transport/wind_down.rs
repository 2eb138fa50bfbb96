//! The one way in which serving ends, on every transport and for every reason.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::recorder::Recorder;
use super::stop_hooks::StopHooks;
use crate::SetupError;
use crate::base::sync::{BoxFuture, Owner, drop_soon, lock, race, run_on_pool, start_task};
use crate::model::core::Core;

/// How long a step has that only tidies up, even if `Limits::shutdown_time` is shorter.
pub(crate) const LAST_WORDS: Duration = Duration::from_secs(1);

/// The exit code of a process that a signal has kept from its work, as shells give for Ctrl-C.
pub(crate) const INTERRUPTED: u8 = 130;

/// Handlers that have just been cancelled need this long to be dropped.
const MOMENT: Duration = Duration::from_millis(200);

/// A transport's part in the wind-down, in the order of its steps.
pub(crate) trait Transport: Sync {
    fn stop_reading(&self);

    /// Waits until the requests in flight have been answered.
    fn answered(&self) -> impl Future<Output = ()> + Send;

    /// Cancels the requests that are left, and answers each with an error.
    fn cancel_requests(&self);

    /// Sends what is still to be sent. It gives up on a client that reads nothing for `patience`.
    fn flush(&self, patience: Duration) -> impl Future<Output = Result<(), SetupError>> + Send;
}

/// A server from its start until it has wound down.
pub(crate) struct Serving {
    pub(crate) core: Arc<Core>,
    /// With the observers. The core has only weak references to these, since a stuck thread may keep
    /// the core for ever.
    middleware: Mutex<Vec<Owner>>,
    /// With each task is where it leaves its future, if it is stopped before that finishes.
    background: Mutex<Vec<(JoinHandle<()>, Owner)>>,
    pub(crate) stop_hooks: StopHooks,
    /// Sends the last telemetry as it is dropped, which blocks for a bounded time.
    telemetry: Mutex<Option<Owner>>,
    pub(crate) recorder: Option<Arc<Recorder>>,
    is_stopped: watch::Sender<bool>,
    /// Held for the whole wind-down, so that whoever starts a second waits for the first.
    turn: tokio::sync::Mutex<()>,
}

impl Serving {
    pub(crate) fn new(
        core: Core,
        middleware: Vec<Owner>,
        stop_hooks: StopHooks,
        telemetry: Option<Owner>,
    ) -> Self {
        // glibc gives free memory back to the system as soon as there is twice the largest block
        // that it has yet seen freed, or 128 KiB. A few results would then fault their pages in anew
        // for each call. This block is never touched, and so costs no memory.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 20)));
        Self {
            core: Arc::new(core),
            middleware: Mutex::new(middleware),
            background: Mutex::default(),
            stop_hooks,
            telemetry: Mutex::new(telemetry),
            recorder: None,
            is_stopped: watch::Sender::default(),
            turn: tokio::sync::Mutex::default(),
        }
    }

    /// Runs a task for as long as the server serves.
    pub(crate) fn spawn(&self, mut task: BoxFuture<()>) {
        let mut is_stopped = self.is_stopped.subscribe();
        let unfinished = Arc::new(Mutex::new(None));
        let owner = unfinished.clone();
        let running = start_task(&self.core.runtime, async move {
            let stopped = async { is_stopped.wait_for(|is_stopped| *is_stopped).await.is_ok() };
            let finished = async {
                task.as_mut().await;
                false
            };
            let was_stopped = race(stopped, finished).await;
            *lock(&unfinished) = was_stopped.then_some(task);
        });
        lock(&self.background).push((running, owner));
    }

    /// Stops reading, ends the handlers, runs the stop hooks, drops the state and flushes.
    ///
    /// Requests in flight have `patience` to finish, or until `hurry` is ready. A plain `fn` cannot
    /// be cancelled, so it keeps the whole of `patience`, and its own state is dropped after it.
    pub(crate) async fn wind_down(
        &self,
        transport: &impl Transport,
        patience: Duration,
        hurry: impl Future<Output = ()>,
    ) -> Result<(), SetupError> {
        let (_turn, core, began) = (self.turn.lock().await, &*self.core, Instant::now());
        transport.stop_reading();
        let finished = async {
            transport.answered().await;
            #[cfg(feature = "tasks")]
            core.tasks.ended().await;
            false
        };
        let hurried = async {
            hurry.await;
            true
        };
        let is_hurried = timeout(patience, race(hurried, finished)).await.unwrap_or(false);
        transport.cancel_requests();
        #[cfg(feature = "tasks")]
        {
            core.tasks.stop();
            let _ = timeout(LAST_WORDS, core.tasks.ended()).await;
        }
        if let Some(replicas) = core.handle.sharing() {
            let _ = timeout(LAST_WORDS, replicas.flush()).await;
        }
        let patience_left = || patience.saturating_sub(began.elapsed());
        let shutdown_time = core.limits.shutdown_time;
        let mut owners = self.stop_background().await;
        let mut hooked = Ok(());
        if self.stop_hooks.count() > 0 {
            // A hook that closes a pool would wait for a connection that one of these still held.
            let dropped =
                drop_state(std::mem::take(&mut owners), shutdown_time, MOMENT, false).await;
            // A host kills soon after it signals, so a stuck handler must not keep the hooks waiting.
            let allowance = if is_hurried { LAST_WORDS } else { patience_left().max(LAST_WORDS) };
            let _ = timeout(allowance, core.handlers_finished()).await;
            hooked = self.stop_hooks.run(&core.handle, shutdown_time).await.and(dropped);
        }
        owners.extend(self.take_owners());
        let dropped =
            drop_state(owners, shutdown_time, patience_left().max(MOMENT), patience.is_zero())
                .await;
        // The handler of an item that has been removed may still be at work.
        let _ = timeout(patience_left(), core.handlers_finished()).await;
        let allowance = if is_hurried { LAST_WORDS } else { patience.max(LAST_WORDS) };
        let flushed = transport.flush(allowance).await;
        let telemetry = lock(&self.telemetry).take();
        if let Some(telemetry) = telemetry {
            run_on_pool(|| drop(telemetry)).await;
        }
        hooked.and(dropped).and(flushed)
    }

    /// Gives back the background tasks that had not finished, to be dropped.
    async fn stop_background(&self) -> Vec<Owner> {
        self.is_stopped.send_replace(true);
        let background = std::mem::take(&mut *lock(&self.background));
        let (mut owners, began) = (Vec::new(), Instant::now());
        for (running, unfinished) in background {
            if timeout(LAST_WORDS.saturating_sub(began.elapsed()), running).await.is_ok() {
                owners.push(unfinished);
            }
        }
        owners
    }

    fn take_owners(&self) -> Vec<Owner> {
        let mut owners = self.core.handle.take_items();
        owners.append(&mut lock(&self.middleware));
        owners
    }
}

/// For a server that is dropped while it serves. The author's state may hold a `Handle`, and would
/// otherwise keep itself alive.
impl Drop for Serving {
    fn drop(&mut self) {
        lock(&self.telemetry).take().into_iter().for_each(drop_soon);
        #[cfg(feature = "tasks")]
        self.core.tasks.stop();
        if self.stop_hooks.count() == 0 {
            return drop_soon(self.take_owners());
        }
        let (core, hooks) = (self.core.clone(), self.stop_hooks.clone());
        let middleware = std::mem::take(&mut *lock(&self.middleware));
        start_task(&self.core.runtime, async move {
            let limit = core.limits.shutdown_time;
            let _ = timeout(limit, core.handlers_finished()).await;
            if let Err(error) = hooks.run(&core.handle, limit).await {
                tracing::error!("{error}");
            }
            drop_soon((core.handle.take_items(), middleware));
        });
    }
}

/// Drops what a server that never served has owned, within the same bounds as any other state.
pub(crate) async fn drop_unserved(
    owned: impl Send + 'static,
    shutdown_time: Duration,
) -> Result<(), SetupError> {
    drop_state(vec![Arc::new(Mutex::new(owned))], shutdown_time, Duration::ZERO, false).await
}

/// To leave a handler behind is a failure, unless the server `may_abandon` it.
async fn drop_state(
    owners: Vec<Owner>,
    shutdown_time: Duration,
    patience: Duration,
    may_abandon: bool,
) -> Result<(), SetupError> {
    let limit = shutdown_time.max(LAST_WORDS);
    let dropping = run_on_pool(move || drop_when_unused(owners, patience));
    match timeout(patience.saturating_add(limit), dropping).await {
        Ok(Dropped::All) => Ok(()),
        Ok(Dropped::Some) if may_abandon => Ok(()),
        Ok(Dropped::Some) => Err(SetupError(
            "a handler outlasted `Limits::shutdown_time`, so its state was not dropped".into(),
        )),
        Ok(Dropped::WithPanic) => {
            Err(SetupError("the server's state panicked as it was dropped".into()))
        }
        Err(_) => Err(SetupError(format!(
            "the server's state was still being dropped after {limit:?} (`Limits::shutdown_time`)"
        ))),
    }
}

enum Dropped {
    All,
    Some,
    WithPanic,
}

/// Drops each owner once no handler uses it, so that the last reference goes on this thread, which
/// may block, and so that a stuck handler holds up no state but its own.
fn drop_when_unused(mut owners: Vec<Owner>, patience: Duration) -> Dropped {
    let (began, mut outcome, mut has_warned) = (Instant::now(), Dropped::All, false);
    loop {
        for owner in owners.extract_if(.., |owner| Arc::strong_count(owner) == 1) {
            if catch_unwind(AssertUnwindSafe(|| drop(owner))).is_err() {
                outcome = Dropped::WithPanic;
            }
        }
        if owners.is_empty() {
            return outcome;
        }
        // Said early, as a host may kill the process long before the time is up.
        if began.elapsed() > MOMENT && !std::mem::replace(&mut has_warned, true) {
            tracing::warn!(
                "state waits to be dropped until its handler returns; check `Context::is_cancelled` there"
            );
        }
        if began.elapsed() > patience {
            return Dropped::Some;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
