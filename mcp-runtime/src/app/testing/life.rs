//! Starting and stopping the server under test.

use std::time::Duration;

use tokio::runtime::{Handle, Runtime};

use super::TestClient;
use super::script::Script;
use crate::app::run::new_runtime;
use crate::base::secrets::scrub;
use crate::base::sync::wait;
use crate::transport::in_process::connection::Profile;
use crate::{Level, Limits, Result, Server, SetupError};

const PATIENCE: Duration = Duration::from_secs(60);

impl TestClient {
    /// Starts `server`, and panics if it cannot start.
    #[track_caller]
    pub fn new(server: Server) -> Self {
        match Self::launch(&server.limits.clone(), async { Ok(server) }) {
            Ok(client) => client,
            Err(error) => panic!("the server cannot start: {error}"),
        }
    }

    /// Awaits `server` on the runtime that will serve, as `run_with` does, and starts it.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    /// use mcp_runtime::testing::TestClient;
    ///
    /// async fn set_up(server: Server, url: &str) -> Result<Server> {
    ///     if url.is_empty() { Err("No database.".into()) } else { Ok(server) }
    /// }
    ///
    /// assert!(TestClient::set_up(set_up(server![], "sqlite::memory:")).is_ok());
    /// assert_eq!(TestClient::set_up(set_up(server![], "")).unwrap_err().to_string(), "No database.");
    /// ```
    ///
    /// # Errors
    /// What the program would print, if set-up fails or takes a minute, or the server cannot start.
    pub fn set_up(server: impl Future<Output = Result<Server>>) -> Result<Self, SetupError> {
        Self::launch(&Limits::default(), server)
    }

    /// Winds the server down, with its [stop hooks](Server::on_stop). Dropping the client does the
    /// same, and panics on an error.
    ///
    /// # Errors
    /// If a hook, or dropping the state, fails or runs out of time.
    pub fn stop(mut self) -> Result<(), SetupError> {
        self.connection.close()
    }

    fn launch(
        limits: &Limits,
        server: impl Future<Output = Result<Server>>,
    ) -> Result<Self, SetupError> {
        let runtime = new_runtime(limits)?;
        let (handle, runtime) = (runtime.handle().clone(), OwnRuntime(Some(runtime)));
        let patience = Some(PATIENCE);
        let profile =
            Profile { log_level: Level::Debug, patience, is_test: true, ..Profile::default() };
        let connection = wait(&handle, async {
            let server = tokio::time::timeout(PATIENCE, server).await;
            let server =
                server.map_err(|_| SetupError(format!("set-up took over {PATIENCE:?}")))?;
            let server = server.map_err(|it| SetupError(scrub(&format!("{it:#}")).into()))?;
            server.connect(profile).await
        })?;
        Ok(Self { connection, script: Script::default(), _runtime: runtime })
    }
}

/// A runtime that may be dropped anywhere, and that a stuck handler does not keep.
pub(super) struct OwnRuntime(Option<Runtime>);

impl Drop for OwnRuntime {
    fn drop(&mut self) {
        // Async code, such as a test, may not wait for a runtime.
        let patience = Duration::from_millis(if Handle::try_current().is_ok() { 0 } else { 200 });
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_timeout(patience);
        }
    }
}
