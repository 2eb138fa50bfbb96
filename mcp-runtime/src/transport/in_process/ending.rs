//! The client's part in winding its server down.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::SetupError;
use crate::base::sync::{lock, start_task};
use crate::model::session::Session;
use crate::transport::wind_down::{Serving, Transport};

/// What it takes to wind the server down, from the client's thread or after a signal.
pub(super) struct Ending {
    serving: Serving,
    pub(super) session: Mutex<Arc<Session>>,
    outcome: Mutex<Option<Result<(), SetupError>>>,
    /// Once this is set, the task that heard the signal ends the process.
    is_signalled: AtomicBool,
}

impl Ending {
    pub(super) fn new(serving: Serving) -> Arc<Self> {
        let (session, outcome, is_signalled) = Default::default();
        Arc::new(Self { serving, session, outcome, is_signalled })
    }

    /// Winds the server down and ends the process.
    #[cfg(feature = "cli")]
    pub(super) async fn interrupt(&self) {
        self.is_signalled.store(true, Ordering::Release);
        if let Err(error) = self.wind_down(self.serving.core.limits.shutdown_time).await {
            crate::base::stderr::say(&format!("error: {error}"));
        }
        crate::base::stderr::flush();
        std::process::exit(crate::transport::wind_down::INTERRUPTED.into());
    }

    /// Winds the server down, and blocks this thread until that is done.
    pub(super) fn finish(self: &Arc<Self>, patience: Duration) -> Result<(), SetupError> {
        let (ending, began) = (self.clone(), Instant::now());
        let Serving { core, stop_hooks, .. } = &self.serving;
        let task = start_task(&core.runtime, async move {
            let outcome = ending.wind_down(patience).await;
            *lock(&ending.outcome) = Some(outcome);
        });
        // The bound is for a runtime whose every thread is stuck.
        let step = core.limits.shutdown_time.max(Duration::from_millis(1250));
        let bound = step.saturating_mul(4 + 2 * stop_hooks.count());
        while !task.is_finished() && began.elapsed() < bound {
            std::thread::sleep(Duration::from_micros(200));
        }
        while self.is_signalled.load(Ordering::Acquire) {
            std::thread::park();
        }
        lock(&self.outcome)
            .take()
            .unwrap_or_else(|| Err(SetupError("the server did not stop".into())))
    }

    async fn wind_down(&self, patience: Duration) -> Result<(), SetupError> {
        self.serving.wind_down(self, patience, async {}).await
    }
}

impl Transport for Ending {
    fn stop_reading(&self) {
        lock(&self.session).close();
    }

    async fn answered(&self) {}

    fn cancel_requests(&self) {
        lock(&self.session).cancel_all();
    }

    async fn flush(&self, _: Duration) -> Result<(), SetupError> {
        Ok(())
    }
}
