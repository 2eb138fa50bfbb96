//! Lets the thread that read a request also serve it, without letting it hold up the others.
//!
//! Before anything that may block, the reading thread puts its state down where a watcher can
//! reach it. If the turn then lasts too long, the watcher gives that state to another thread. Once
//! its work is done, the old thread waits to take over in its turn, or ends if one is waiting
//! already. Quick work pays for two uncontended locks.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::Builder;
use std::time::Duration;

use tokio::sync::oneshot;

use crate::base::sync::{STACK_SIZE, lock, spawn};

/// The first turn after a pause is cut short after this. Hosts mostly send their calls in bursts.
const FIRST_TICK: Duration = Duration::from_millis(1);
/// In a steady stream, where looking more often would cost, it takes between one and two of these.
const TICK: Duration = Duration::from_millis(10);

pub(crate) struct HandOver<T> {
    state: Mutex<State<T>>,
    roused: Condvar,
}

struct State<T> {
    baton: Option<T>,
    /// Counts the times that the baton was put down, so that a thread can recognize its own.
    step: u64,
    /// Which batch of input is being served. Many quickish steps in one turn are slow too.
    turn: u64,
    /// Reaches the thread that waits to take over.
    spare: Option<oneshot::Sender<T>>,
    watched: bool,
    stopped: bool,
}

impl<T> HandOver<T> {
    pub(crate) fn new() -> Arc<Self> {
        let state =
            State { baton: None, step: 0, turn: 0, spare: None, watched: false, stopped: false };
        Arc::new(Self { state: Mutex::new(state), roused: Condvar::new() })
    }

    /// Does `work`, and gives the baton back unless another thread has gone on with it.
    pub(crate) fn step(&self, baton: T, turn: u64, work: impl FnOnce()) -> Option<T> {
        let mut state = lock(&self.state);
        (state.baton, state.turn) = (Some(baton), turn);
        state.step += 1;
        let own = state.step;
        let was_watched = std::mem::replace(&mut state.watched, true);
        drop(state);
        if !was_watched {
            self.roused.notify_one();
        }
        work();
        let mut state = lock(&self.state);
        if state.step == own { state.baton.take() } else { None }
    }

    /// Runs `serve` on a thread, and on another each time that one is held up, until stopped.
    /// `hurry` notes that in the baton. `serve` gives `None` if another thread has taken over.
    pub(crate) fn start(
        self: &Arc<Self>,
        first: T,
        serve: impl Fn(T) -> Option<()> + Clone + Send + 'static,
        hurry: fn(&mut T),
    ) -> io::Result<()>
    where
        T: Send + 'static,
    {
        let _ = self.start_serving(serve.clone())?.send(first);
        let hand_over = self.clone();
        let supervise = move || {
            let (mut state, mut has_warned) = (lock(&hand_over.state), false);
            while let Some(overdue) = hand_over.until_overdue(state) {
                state = overdue;
                state.baton.iter_mut().for_each(hurry);
                // The baton moves only once the thread exists. Until then its owner can still go on.
                match state.spare.take().map_or_else(|| hand_over.start_serving(serve.clone()), Ok)
                {
                    Ok(next) => {
                        let _ = state.baton.take().map(|baton| next.send(baton));
                        // Where one call blocked, the next is likely to.
                        state.watched = false;
                    }
                    Err(_) if std::mem::replace(&mut has_warned, true) => {}
                    Err(error) => {
                        tracing::warn!("requests are waiting, as no thread can be started: {error}")
                    }
                }
            }
        };
        spawn(Builder::new().name("mcp-supervisor".into()), Box::new(supervise))
    }

    /// Waits for a turn that lasts too long, or returns `None` once stopped. It sleeps while
    /// nothing happens.
    fn until_overdue<'a>(
        &'a self,
        mut state: MutexGuard<'a, State<T>>,
    ) -> Option<MutexGuard<'a, State<T>>> {
        loop {
            let tick = if state.watched { TICK } else { FIRST_TICK };
            state = self
                .roused
                .wait_while(state, |state| !state.watched && !state.stopped)
                .unwrap_or_else(PoisonError::into_inner);
            if state.stopped {
                return None;
            }
            let (turn, step) = (state.turn, state.step);
            drop(state);
            std::thread::sleep(tick);
            state = lock(&self.state);
            if state.turn == turn && state.baton.is_some() {
                return Some(state);
            }
            // Only a whole quiet tick is a pause, or each call of a stream would rouse this thread.
            state.watched = state.step != step || tick < TICK;
        }
    }

    /// Ends the watcher, and the thread that waits to take over.
    pub(crate) fn stop(&self) {
        let mut state = lock(&self.state);
        (state.stopped, state.spare) = (true, None);
        self.roused.notify_one();
    }

    /// Starts a thread that serves with the baton that it is sent.
    fn start_serving(
        self: &Arc<Self>,
        serve: impl Fn(T) -> Option<()> + Send + 'static,
    ) -> io::Result<oneshot::Sender<T>>
    where
        T: Send + 'static,
    {
        let ((sender, receiver), hand_over) = (oneshot::channel(), self.clone());
        let work = move || {
            let mut baton = receiver.blocking_recv().ok();
            while let Some(None) = baton.map(&serve) {
                baton = hand_over.wait_as_spare();
            }
        };
        spawn(Builder::new().name("mcp".into()).stack_size(STACK_SIZE), Box::new(work))?;
        Ok(sender)
    }

    /// Waits for the baton, unless this thread is not needed. Keeping a thread saves starting one,
    /// and Wine can lose the socket events that a thread asked for if it ends.
    fn wait_as_spare(&self) -> Option<T> {
        let mut state = lock(&self.state);
        if state.stopped || state.spare.is_some() {
            return None;
        }
        let (sender, receiver) = oneshot::channel();
        state.spare = Some(sender);
        drop(state);
        receiver.blocking_recv().ok()
    }
}
