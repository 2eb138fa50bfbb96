//! Starts a request on the thread that read it, and moves it to the runtime only once it has
//! waited and been woken. To spawn it at once would rouse a worker just to find it pending.
//!
//! The author's code sees no difference from being spawned: an async handler is polled within the
//! runtime and its budget, and a plain one runs outside both.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use tokio::runtime::Handle;

use crate::base::sync::{lock, poll_once};
use crate::dispatch::{Reply, Running};

/// Gives the reply, and `deliver` back, if the request finishes on this thread. Otherwise the
/// runtime calls `deliver` later. Blocking work goes to the pool unless this thread `may_block`.
pub(crate) fn start<D: FnOnce(Option<Reply>) + Send + 'static>(
    mut running: Running,
    mut deliver: D,
    may_block: bool,
    runtime: &Handle,
) -> Option<(Option<Reply>, D)> {
    if let Some(context) = running.context.as_ref().filter(|_| may_block && running.is_plain) {
        context.allow_blocking();
        if let Poll::Ready(reply) = poll_once(&mut running) {
            return Some((reply, deliver));
        }
    }
    let context = running.context.clone().filter(|_| may_block);
    let dormant = Arc::new(Dormant { runtime: runtime.clone(), state: Mutex::new(State::Polling) });
    let waker = Waker::from(dormant.clone());
    loop {
        let mut poll = |_: &mut Context<'_>| {
            Poll::Ready(Pin::new(&mut running).poll(&mut Context::from_waker(&waker)))
        };
        // Without tokio's budget, a handler that only awaits what is ready would never yield.
        let mut poll = || runtime.block_on(poll_fn(&mut poll));
        let (progress, work) = match &context {
            Some(context) => context.offering(poll),
            None => (poll(), None),
        };
        if let Poll::Ready(reply) = progress {
            // A call that has become a task goes on after its reply, and may have left work.
            context.zip(work).into_iter().for_each(|(context, work)| context.send_to_pool(work));
            return Some((reply, deliver));
        }
        dormant.keep(running, deliver);
        let mut reclaimed = None;
        work?(&mut || reclaimed = dormant.reclaim());
        (running, deliver) = reclaimed?;
        // The work's own wake-up is answered by the next poll.
        *lock(&dormant.state) = State::Polling;
    }
}

/// A request that lives in its own waker, which its context holds. Only a wake breaks that cycle, so
/// a transport that stops must cancel its requests.
struct Dormant<D> {
    runtime: Handle,
    state: Mutex<State<D>>,
}

enum State<D> {
    Polling,
    Kept(Running, D),
    Woken,
}

impl<D: FnOnce(Option<Reply>) + Send + 'static> Dormant<D> {
    fn keep(&self, running: Running, deliver: D) {
        let mut state = lock(&self.state);
        if let State::Polling = *state {
            *state = State::Kept(running, deliver);
        } else {
            drop(state);
            self.spawn(running, deliver);
        }
    }

    /// Takes the request back, unless a wake has moved it to the runtime.
    fn reclaim(&self) -> Option<(Running, D)> {
        match std::mem::replace(&mut *lock(&self.state), State::Woken) {
            State::Kept(running, deliver) => Some((running, deliver)),
            State::Polling | State::Woken => None,
        }
    }

    fn spawn(&self, running: Running, deliver: D) {
        self.runtime
            .spawn(Box::pin(async { deliver(running.await) }) as crate::base::sync::BoxFuture<()>);
    }
}

impl<D: FnOnce(Option<Reply>) + Send + 'static> Wake for Dormant<D> {
    fn wake(self: Arc<Self>) {
        if let Some((running, deliver)) = self.reclaim() {
            self.spawn(running, deliver);
        }
    }
}
