//! `Server::observe`, and `Server::telemetry`, which is an observer that exports by OTLP.

#[cfg(feature = "otel")]
mod collector;
#[cfg(feature = "otel")]
mod export;
#[cfg(feature = "otel")]
mod settings;
#[cfg(feature = "otel")]
pub(super) mod spans;

use std::sync::Arc;

use crate::base::sync::Owner;
use crate::model::core::Identity;
use crate::model::served::Observers;
use crate::{Served, Server};

/// What the builder has been told.
#[derive(Default)]
pub(super) struct Telemetry {
    observers: Observers,
    #[cfg(feature = "otel")]
    is_exported: bool,
}

impl Telemetry {
    /// Gives the observers if there are any, and what flushes the export when it is dropped.
    pub(super) fn start(self, _identity: &Identity) -> (Option<Arc<Observers>>, Option<Owner>) {
        let (Observers(observers), flush) = (self.observers, None);
        #[cfg(feature = "otel")]
        let (observers, flush) = match self.is_exported.then(|| export::start(_identity)).flatten()
        {
            Some(export) => {
                let mut observers = observers;
                observers.push(Box::new(|served| export.record(served)));
                (observers, Some(Arc::new(export::Flush(export)) as Owner))
            }
            None => (observers, flush),
        };
        ((!observers.is_empty()).then(|| Arc::new(Observers(observers))), flush)
    }
}

impl Server {
    /// Calls `hook` once for every request, when it is over. That includes those which
    /// [`middleware`](Self::middleware) never sees the end of: panics, cancellations, refusals and
    /// unknown tools.
    ///
    /// The hook runs on a thread that serves requests, so it must not block: count something, or
    /// send to a channel. A panic in it is printed and otherwise ignored.
    ///
    /// ```
    /// use mcp_runtime::{Outcome, prelude::*, tracing};
    ///
    /// let server = server![].observe(|request| {
    ///     if request.outcome() == Outcome::TimedOut {
    ///         tracing::warn!("{:?} gave up after {:?}", request.item(), request.duration());
    ///     }
    /// });
    /// ```
    pub fn observe(mut self, hook: impl Fn(&Served) + Send + Sync + 'static) -> Self {
        self.telemetry.observers.0.push(Box::new(hook));
        self
    }

    /// Sends a span and a duration for each request to an OpenTelemetry collector, by OTLP over HTTP.
    ///
    /// The standard variables set it up, and nothing is sent until one of them, such as
    /// `OTEL_EXPORTER_OTLP_ENDPOINT`, asks for it. Under [`run`](Self::run), your own `tracing` spans
    /// go too. No call ever waits for the collector, and stopping waits for at most two seconds.
    ///
    /// ```no_run
    /// # use mcp_runtime::prelude::*;
    /// fn main() -> ExitCode {
    ///     server![].telemetry().run()
    /// }
    /// ```
    #[cfg(feature = "otel")]
    pub fn telemetry(mut self) -> Self {
        self.telemetry.is_exported = true;
        self
    }
}
