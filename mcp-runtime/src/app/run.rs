//! `Server::run`: the runtime, the log and the exit code of a program that is only a server.

use std::process::ExitCode;
use std::time::Duration;

use tokio::runtime::{Handle, Runtime, RuntimeFlavor};

use crate::transport::in_process::connection::{Connection, Profile};
use crate::{Server, SetupError};

impl Server {
    /// Serves until the client leaves: the whole of `main`.
    ///
    /// It starts tokio unless `#[tokio::main]` has, sends `tracing` to stderr (warnings, or what
    /// `RUST_LOG` asks for) unless you have set that up, and reads the command line. With no
    /// arguments it serves stdio; `--help` shows the commands that try, check and install the server.
    #[must_use = "return it from `main`, so that a failure to start is a failing exit code"]
    pub fn run(self) -> ExitCode {
        #[cfg(feature = "cli")]
        return self.run_with(|server, ()| Ok(server));
        #[cfg(not(feature = "cli"))]
        {
            crate::base::stderr::guard();
            start_logging(false);
            let served = self.on_runtime(|it, runtime| runtime.block_on(it.serve_stdio()));
            let Err(error) = served.and_then(|served| served) else { return ExitCode::SUCCESS };
            crate::base::stderr::say(&format!("error: {error}"));
            crate::base::stderr::flush();
            ExitCode::FAILURE
        }
    }

    /// Calls `work` where it may block, with the program's runtime or else a new one as the current.
    pub(crate) fn on_runtime<T>(
        self,
        work: impl FnOnce(Self, &Handle) -> T,
    ) -> Result<T, SetupError> {
        let outcome = match Handle::try_current() {
            Ok(runtime) if runtime.runtime_flavor() == RuntimeFlavor::CurrentThread => {
                return Err(SetupError(
                    "`run` would block this tokio runtime's only thread; use plain \
                     `#[tokio::main]` or none, or await `Cli::run` or `serve_stdio`"
                        .into(),
                ));
            }
            Ok(runtime) => tokio::task::block_in_place(|| work(self, &runtime)),
            Err(_) => {
                let runtime = new_runtime(&self.limits)?;
                let inside = runtime.enter();
                let outcome = work(self, runtime.handle());
                drop(inside);
                // A handler that is still blocked must not keep the process alive.
                runtime.shutdown_timeout(Duration::from_millis(200));
                outcome
            }
        };
        crate::base::stderr::flush();
        Ok(outcome)
    }

    /// Starts the server on the current runtime, for a client in this process.
    pub(crate) async fn connect(self, profile: Profile) -> Result<Connection, SetupError> {
        #[cfg(feature = "auth")]
        let profile = Profile { auth: self.http.auth.clone(), ..profile };
        Ok(Connection::open(self.launch(Self::start).await?, profile))
    }
}

pub(crate) fn new_runtime(limits: &crate::Limits) -> Result<Runtime, SetupError> {
    tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        // A thread for every handler that may block, and tokio's usual number for other work.
        .max_blocking_threads(limits.requests_in_flight.min(1 << 24) + 512)
        .thread_stack_size(crate::base::sync::STACK_SIZE)
        .build()
        .map_err(|error| SetupError(format!("cannot start the async runtime: {error}")))
}

#[cfg(not(feature = "log"))]
pub(crate) fn start_logging(_: bool) {}

/// `shows_failures` is for a command that prints a call's failure itself.
#[cfg(feature = "log")]
pub(crate) fn start_logging(shows_failures: bool) {
    use tracing::level_filters::LevelFilter;
    use tracing_subscriber::filter::Targets;
    use tracing_subscriber::prelude::*;

    let asked = std::env::var("RUST_LOG")
        .ok()
        .filter(|filter| !filter.is_empty())
        .map(|filter| filter.parse::<Targets>());
    let calls = if shows_failures { LevelFilter::ERROR } else { LevelFilter::WARN };
    let usual =
        || Targets::new().with_default(LevelFilter::WARN).with_target("mcp_runtime::call", calls);
    let filter =
        asked.as_ref().and_then(|parsed| parsed.as_ref().ok().cloned()).unwrap_or_else(usual);
    // Colour would be on, even for a pipe, if any crate in the program asked for the feature.
    let log = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(|| Log);
    let subscriber = tracing_subscriber::registry().with(log.with_filter(filter));
    #[cfg(feature = "otel")]
    let subscriber = subscriber.with(super::telemetry::spans::layer());
    let is_ours = subscriber.try_init().is_ok();
    if let (true, Some(Err(error))) = (is_ours, asked) {
        tracing::warn!("RUST_LOG is ignored: {error}");
    }
}

/// It is given each line of the log in one write.
#[cfg(feature = "log")]
struct Log;

#[cfg(feature = "log")]
impl std::io::Write for Log {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        crate::base::stderr::write(&String::from_utf8_lossy(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
