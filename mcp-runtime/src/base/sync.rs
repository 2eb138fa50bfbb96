//! Small tools for running handlers' futures, and for letting plain functions block.

use std::any::Any;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Builder, Thread};

use tokio::runtime::Handle;
use tokio::task::JoinHandle;

/// Threads that run handlers get the stack that `main` would have.
pub(crate) const STACK_SIZE: usize = 8 << 20;

pub(crate) type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Locks even after a panic elsewhere, which must fail only its own call.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a thread that nobody joins. `work` is boxed so that the machinery is compiled once.
pub(crate) fn spawn(thread: Builder, work: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    thread.spawn(work).map(drop)
}

/// Starts a task. Its future is boxed so that tokio's machinery is compiled once.
pub(crate) fn start_task(
    runtime: &Handle,
    task: impl Future<Output = ()> + Send + 'static,
) -> JoinHandle<()> {
    runtime.spawn(Box::pin(task) as BoxFuture<()>)
}

/// A task that is aborted when this is dropped.
pub(crate) struct OwnedTask(pub(crate) JoinHandle<()>);

impl Drop for OwnedTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// A waker that unparks this thread.
pub(crate) fn thread_waker() -> Waker {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    Arc::new(Unpark(thread::current())).into()
}

/// Waits for a future on this thread. Unlike tokio's `block_on`, it may be called inside a runtime.
pub(crate) fn wait<T>(runtime: &Handle, future: impl Future<Output = T>) -> T {
    // The surrounding task may have spent its budget, and cannot yield to get more.
    let (mut future, waker) = (pin!(tokio::task::unconstrained(future)), thread_waker());
    let _inside = runtime.enter();
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

/// Polls once with no waker. A future that is pending must be polled again with a real one.
pub(crate) fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// The output of whichever future finishes first. The other is dropped.
pub(crate) async fn race<T>(first: impl Future<Output = T>, second: impl Future<Output = T>) -> T {
    let (mut first, mut second) = (pin!(first), pin!(second));
    poll_fn(|task| match first.as_mut().poll(task) {
        Poll::Pending => second.as_mut().poll(task),
        ready => ready,
    })
    .await
}

/// Does work that may block on the blocking pool.
pub(crate) async fn run_on_pool<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = tracing::Span::current();
    let task = start_on_pool(&Handle::current(), Box::new(move || Box::new(span.in_scope(work))));
    *joined(task).await.downcast().expect("it is what was put in")
}

/// Starts work on the blocking pool. Its types are erased so that tokio's machinery is compiled once.
pub(crate) fn start_on_pool(
    runtime: &Handle,
    work: Box<dyn FnOnce() -> Box<dyn Any + Send> + Send>,
) -> JoinHandle<Box<dyn Any + Send>> {
    runtime.spawn_blocking(work)
}

/// The output of a task that nothing aborts. If it panics, so does this.
pub(crate) async fn joined<T>(task: JoinHandle<T>) -> T {
    match task.await {
        Ok(output) => output,
        Err(error) => match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            // The runtime is shutting down and will drop this task.
            Err(_) => std::future::pending().await,
        },
    }
}

/// Something of the author's that may own state: an item, a middleware or a background task.
pub(crate) type Owner = Arc<dyn Any + Send + Sync>;

/// Drops something that may own state, away from async code if this is any.
pub(crate) fn drop_soon(owner: impl Send + 'static) {
    if let Ok(runtime) = Handle::try_current() {
        start_on_pool(
            &runtime,
            Box::new(move || {
                drop(owner);
                Box::new(())
            }),
        );
    }
}
