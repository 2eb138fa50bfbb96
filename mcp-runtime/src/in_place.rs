//! Starts a request on the thread that read it, and moves it to the runtime only once it has
//! waited and been woken.
//!
//! To spawn it as soon as it is pending would rouse a worker just to find it pending still.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use tokio::runtime::Handle;

use crate::dispatch::{Reply, Running};
use crate::sync::{BoxFuture, lock, poll_once, with_blocking};

pub(crate) enum Started {
    Finished(Option<Reply>),
    Waiting(Waiting),
}

pub(crate) fn start(mut running: Running, may_block: bool, runtime: &Handle) -> Started {
    // Most requests end here, and so need no waker.
    if let Poll::Ready(reply) = with_blocking(may_block, || poll_once(&mut running)) {
        return Started::Finished(reply);
    }
    let dormant = Arc::new(Dormant { runtime: runtime.clone(), state: Mutex::new(State::Polling) });
    match running.as_mut().poll(&mut Context::from_waker(&Waker::from(dormant.clone()))) {
        Poll::Ready(reply) => Started::Finished(reply),
        Poll::Pending => Started::Waiting(Waiting { running, dormant }),
    }
}

#[must_use = "dropping it cancels the request"]
pub(crate) struct Waiting {
    running: Running,
    dormant: Arc<Dormant>,
}

impl Waiting {
    /// Has the runtime finish the request with `rest`, which must begin by awaiting it.
    pub(crate) fn continue_with<F: Future<Output = ()> + Send + 'static>(
        self,
        rest: impl FnOnce(Running) -> F,
    ) {
        self.dormant.keep(Box::pin(rest(self.running)));
    }
}

/// Work that lives in its own waker, which its request's context holds. Only a wake breaks that
/// cycle, so a transport that stops must cancel its requests.
struct Dormant {
    runtime: Handle,
    state: Mutex<State>,
}

enum State {
    Polling,
    Kept(BoxFuture<()>),
    Woken,
}

impl Dormant {
    fn keep(&self, work: BoxFuture<()>) {
        let mut state = lock(&self.state);
        if let State::Polling = *state {
            *state = State::Kept(work);
        } else {
            drop(state);
            self.runtime.spawn(work);
        }
    }
}

impl Wake for Dormant {
    fn wake(self: Arc<Self>) {
        let before = std::mem::replace(&mut *lock(&self.state), State::Woken);
        if let State::Kept(work) = before {
            self.runtime.spawn(work);
        }
    }
}
