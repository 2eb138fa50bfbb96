//! What the author has asked to be done once the handlers have ended, while the state is still there.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::timeout;

use super::wind_down::LAST_WORDS;
use crate::base::secrets::scrub;
use crate::base::sync::run_on_pool;
use crate::{Handle, Result, SetupError};

/// Its future need not be `Send`, which stable Rust cannot ask of an async closure that borrows.
pub(crate) type Hook = Box<dyn FnOnce(Handle) -> Pin<Box<dyn Future<Output = Result<()>>>> + Send>;

/// Clones share the hooks, so each runs once, and whoever runs them second waits for the first.
#[derive(Clone, Default)]
pub(crate) struct StopHooks {
    waiting: Arc<Mutex<Vec<Hook>>>,
    count: u32,
}

impl StopHooks {
    pub(crate) fn add(&mut self, hook: Hook) {
        self.waiting.try_lock().expect("hooks are added before any runs").push(hook);
        self.count += 1;
    }

    /// How many were added, whether or not they have run.
    pub(crate) fn count(&self) -> u32 {
        self.count
    }

    /// Runs the last one first. Each has `shutdown_time`, and one that fails stops no other.
    pub(crate) async fn run(
        &self,
        server: &Handle,
        shutdown_time: Duration,
    ) -> Result<(), SetupError> {
        let (mut waiting, mut failures) = (self.waiting.lock().await, Vec::new());
        let limit = shutdown_time.max(LAST_WORDS);
        while let Some(hook) = waiting.pop() {
            let (server, runtime) = (server.clone(), tokio::runtime::Handle::current());
            let run = move || runtime.block_on(async { timeout(limit, hook(server)).await });
            let running = run_on_pool(|| catch_unwind(AssertUnwindSafe(run)).ok());
            // The inner limit drops a hook that waits, and this one leaves behind a hook that blocks.
            let failure = match timeout(limit.saturating_add(LAST_WORDS / 5), running).await {
                Ok(Some(Ok(Ok(())))) => continue,
                Ok(Some(Ok(Err(error)))) => format!("failed: {}", scrub(&format!("{error:#}"))),
                Ok(None) => "panicked".into(),
                Ok(Some(Err(_))) | Err(_) => {
                    format!("was still running after {limit:?} (`Limits::shutdown_time`)")
                }
            };
            failures.push(format!("the server's `on_stop` hook {failure}"));
        }
        SetupError::unless_empty(&failures)
    }
}
