//! Runs the author's code that may block away from its request's future, so that a timer, a
//! cancellation or middleware can go on polling that future meanwhile.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering;
use std::task::Poll;

use tokio::sync::oneshot;

use super::Context;
use crate::base::sync::{BoxFuture, lock, poll_once, start_on_pool};

/// Work that may block. It calls its argument when it has finished, just before it wakes its request.
pub(crate) type BlockingWork = Box<dyn FnOnce(&mut dyn FnMut()) + Send>;

/// The thread that is polling a request may offer to do its blocking work right after the poll,
/// since a hop to the blocking pool and back costs more than a small call.
#[derive(Default)]
pub(super) enum Offer {
    #[default]
    None,
    Open,
    Taken(BlockingWork),
}

/// Tells a plain function to stop if middleware drops the call, as a timeout of its own does.
struct Waiting<'a>(Option<&'a Context>);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(context) = self.0 {
            context.0.cancelled.store(true, Ordering::Release);
        }
    }
}

impl Context {
    /// Awaits a future whose first poll may block. If that `is_slow`, it takes up no offer.
    pub(crate) async fn offload<T: Send + 'static>(
        &self,
        mut future: BoxFuture<T>,
        is_slow: bool,
    ) -> T {
        let ((sender, polled), span) = (oneshot::channel(), tracing::Span::current());
        let submit = if is_slow { Self::send_to_pool } else { Self::submit };
        submit(
            self,
            Box::new(move |finished| {
                let poll = || span.in_scope(|| (poll_once(&mut future), future));
                let outcome = catch_unwind(AssertUnwindSafe(poll));
                finished();
                let _ = sender.send(outcome);
            }),
        );
        let mut waiting = Waiting(Some(self));
        let polled = polled.await;
        waiting.0 = None;
        match polled {
            Ok(Ok((Poll::Ready(output), _))) => output,
            Ok(Ok((Poll::Pending, future))) => future.await,
            Ok(Err(panic)) => resume_unwind(panic),
            // The runtime is shutting down, and will drop this request.
            Err(_) => std::future::pending().await,
        }
    }

    fn submit(&self, work: BlockingWork) {
        if let offer @ Offer::Open = &mut lock(&self.0.exchange).offer {
            return *offer = Offer::Taken(work);
        }
        self.send_to_pool(work);
    }

    pub(crate) fn send_to_pool(&self, work: BlockingWork) {
        let work = || {
            work(&mut || {});
            Box::new(()) as _
        };
        start_on_pool(&self.channel().core.runtime, Box::new(work));
    }

    /// Polls the request with an offer of this thread, and gives the work that took the offer up.
    pub(crate) fn offering<T>(&self, poll: impl FnOnce() -> T) -> (T, Option<BlockingWork>) {
        lock(&self.0.exchange).offer = Offer::Open;
        let progress = poll();
        match std::mem::take(&mut lock(&self.0.exchange).offer) {
            Offer::Taken(work) => (progress, Some(work)),
            Offer::None | Offer::Open => (progress, None),
        }
    }

    /// Lets a plain function run inside the poll, for a request that has nothing else to attend to.
    pub(crate) fn allow_blocking(&self) {
        self.0.may_block.store(true, Ordering::Relaxed);
    }

    pub(crate) fn may_block(&self) -> bool {
        self.0.may_block.load(Ordering::Relaxed)
    }
}
