//! `Server::on_stop`, and the ending of a server that could not start.

use crate::transport::stop_hooks::{Hook, StopHooks};
use crate::transport::wind_down::drop_unserved;
use crate::{Handle, Limits, Result, Server, SetupError};

/// What [`Server::on_stop`] takes. `Shape` only tells the two kinds apart.
#[diagnostic::on_unimplemented(
    message = "this is not a stop hook",
    note = "write `async || ..` or `async |state: &YourState| ..`, which returns `()` or the prelude's `Result<()>`",
    note = "another crate's error needs `?`: `async |db: &Db| Ok(db.close().await?)`"
)]
pub trait StopHook<Shape>: Send + 'static {
    /// Whether the server has the state that the hook takes.
    fn check(_: &Handle) -> Result<(), SetupError> {
        Ok(())
    }

    fn erase(self) -> Hook;
}

impl<F: AsyncFnOnce() -> R + Send + 'static, R: Stopped> StopHook<fn() -> R> for F {
    fn erase(self) -> Hook {
        Box::new(|_| Box::pin(async { self().await.outcome() }))
    }
}

impl<F, T, R> StopHook<fn(&T) -> R> for F
where
    F: AsyncFnOnce(&T) -> R + Send + 'static,
    T: ?Sized + Send + Sync + 'static,
    R: Stopped,
{
    fn check(server: &Handle) -> Result<(), SetupError> {
        server.state::<T>().map(drop)
    }

    fn erase(self) -> Hook {
        Box::new(|server| Box::pin(async move { self(&*server.state::<T>()?).await.outcome() }))
    }
}

/// What a stop hook returns. There is one kind of `Result`, so that `Ok(())` needs no type.
pub trait Stopped: 'static {
    fn outcome(self) -> Result<()>;
}

impl Stopped for () {
    fn outcome(self) -> Result<()> {
        Ok(())
    }
}

impl Stopped for Result<()> {
    fn outcome(self) -> Result<()> {
        self
    }
}

impl Server {
    /// Runs async code whenever the server ends, after the handlers and before the state is dropped.
    ///
    /// The hook takes a reference to some [`state`](Self::state), or nothing, and returns `()` or the
    /// prelude's `Result<()>`. The last that is added runs first, and each has
    /// [`Limits::shutdown_time`]. One that fails, panics or runs out of time makes the exit code 1.
    ///
    /// ```
    /// # use mcp_runtime::prelude::*;
    /// # struct Db;
    /// # impl Db { async fn close(&self) {} }
    /// # let db = Db;
    /// let server = server![].state(db).on_stop(async |db: &Db| db.close().await);
    /// ```
    pub fn on_stop<H: StopHook<Shape>, Shape>(mut self, hook: H) -> Self {
        self.stop_checks.push(H::check);
        self.stop_hooks.add(hook.erase());
        self
    }

    /// Checks the server and hands it to `start`. If either fails, that is an ending too.
    pub(crate) async fn launch<T>(
        self,
        start: impl FnOnce(Self) -> Result<T, SetupError>,
    ) -> Result<T, SetupError> {
        if let Err(error) = self.check() {
            return Err(self.abandon(error).await);
        }
        let remains = self.remains();
        let error = match start(self) {
            Ok(started) => return Ok(started),
            Err(error) => error,
        };
        Err(followed_by(error, remains.end().await))
    }

    /// Ends a server that cannot start because of `error`, which it gives back.
    pub(crate) async fn abandon(self, error: SetupError) -> SetupError {
        followed_by(error, self.end_unstarted().await)
    }

    /// Runs the hooks of a server that will not serve, and drops its state.
    pub(crate) async fn end_unstarted(self) -> Result<(), SetupError> {
        let remains = self.remains();
        let dropped = drop_unserved(self, remains.limits.shutdown_time).await;
        remains.end().await.and(dropped)
    }

    fn remains(&self) -> Remains {
        let (hooks, handle) = (self.stop_hooks.clone(), self.handle.clone());
        let hooks_have_state = self.stop_checks.iter().all(|check| check(&handle).is_ok());
        Remains { hooks, handle, limits: self.limits.clone(), hooks_have_state }
    }
}

/// What outlasts a failed start: the hooks, and the handle that holds their state.
struct Remains {
    hooks: StopHooks,
    handle: Handle,
    limits: Limits,
    hooks_have_state: bool,
}

impl Remains {
    async fn end(self) -> Result<(), SetupError> {
        let hooked = self.hooks.run(&self.handle, self.limits.shutdown_time).await;
        let dropped = drop_unserved(self.handle.take_items(), self.limits.shutdown_time).await;
        // A hook whose state is missing fails, which the server's own check reports.
        if self.hooks_have_state { hooked.and(dropped) } else { dropped }
    }
}

/// The error that kept a server from starting, with any that its ending adds.
pub(crate) fn followed_by(error: SetupError, ending: Result<(), SetupError>) -> SetupError {
    match ending {
        Ok(()) => error,
        Err(also) => SetupError(format!("{error}\n{also}")),
    }
}
