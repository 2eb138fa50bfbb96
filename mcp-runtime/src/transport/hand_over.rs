//! Lets the thread that read a request also serve it, without letting it hold up the others.
//!
//! Before anything that may block, the reading thread puts its state down where a watcher can
//! reach it. If the turn then lasts too long, the watcher starts a new thread with that state, and
//! the old thread ends once its work is done. Quick work pays for two uncontended locks.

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
    watched: bool,
    stopped: bool,
}

impl<T> HandOver<T> {
    pub(crate) fn new() -> Arc<Self> {
        let state = State { baton: None, step: 0, turn: 0, watched: false, stopped: false };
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
    /// `hurry` notes that in the baton.
    pub(crate) fn start(
        self: &Arc<Self>,
        first: T,
        serve: impl Fn(T) -> Option<()> + Clone + Send + 'static,
        hurry: fn(&mut T),
    ) -> io::Result<()>
    where
        T: Send + 'static,
    {
        let _ = start_serving(serve.clone())?.send(first);
        let hand_over = self.clone();
        let supervise = move || {
            let (mut state, mut has_warned) = (lock(&hand_over.state), false);
            while let Some(overdue) = hand_over.until_overdue(state) {
                state = overdue;
                state.baton.iter_mut().for_each(hurry);
                // The baton moves only once the thread exists. Until then its owner can still go on.
                match start_serving(serve.clone()) {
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

    pub(crate) fn stop(&self) {
        lock(&self.state).stopped = true;
        self.roused.notify_one();
    }
}

/// Starts a thread that serves with the baton that it is sent.
fn start_serving<T: Send + 'static>(
    serve: impl Fn(T) -> Option<()> + Send + 'static,
) -> io::Result<oneshot::Sender<T>> {
    let (sender, receiver) = oneshot::channel();
    let thread = Builder::new().name("mcp".into()).stack_size(STACK_SIZE);
    spawn(thread, Box::new(move || _ = receiver.blocking_recv().map(serve)))?;
    Ok(sender)
}
