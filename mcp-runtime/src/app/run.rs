//! `Server::run`: the runtime, the log and the exit code of a program that is only a server.

use std::process::ExitCode;
use std::time::Duration;

use crate::transport::in_process::connection::{Connection, Profile};
use crate::{Server, SetupError};

impl Server {
    /// Serves until the client leaves: the whole of `main`.
    ///
    /// It starts tokio, sends `tracing` to stderr (warnings, or what `RUST_LOG` asks for) unless
    /// you have set that up, and reads the command line. With no arguments it serves stdio;
    /// `--help` shows the commands that try, check and install the server.
    #[must_use = "return it from `main`, so that a failure to start is a failing exit code"]
    pub fn run(self) -> ExitCode {
        #[cfg(feature = "cli")]
        return crate::app::cli::run(self);
        #[cfg(not(feature = "cli"))]
        {
            let Err(error) = self.block_on(Self::serve_stdio) else { return ExitCode::SUCCESS };
            crate::base::stderr::say(&format!("error: {error}"));
            crate::base::stderr::flush();
            ExitCode::FAILURE
        }
    }

    /// Does `work` on a runtime of its own, with logging set up.
    pub(crate) fn block_on<T, F: Future<Output = Result<T, SetupError>>>(
        self,
        work: impl FnOnce(Self) -> F,
    ) -> Result<T, SetupError> {
        self.check()?;
        if tokio::runtime::Handle::try_current().is_ok() {
            let remedy = "remove `#[tokio::main]`, or call `serve_stdio().await` instead";
            return Err(SetupError(format!(
                "`run` starts its own tokio runtime, and one is running; {remedy}"
            )));
        }
        crate::base::stderr::guard();
        start_logging(false);
        let runtime = self.runtime()?;
        let outcome = runtime.block_on(work(self));
        // A handler that is still blocked must not keep the process alive.
        runtime.shutdown_timeout(Duration::from_millis(200));
        crate::base::stderr::flush();
        outcome
    }

    /// Starts the server on a runtime of its own, for a client in this process.
    pub(crate) fn connect(self, profile: Profile) -> Result<Connection, SetupError> {
        self.check()?;
        let runtime = self.runtime()?;
        let inside = runtime.enter();
        let serving = self.start()?;
        drop(inside);
        Ok(Connection::open(runtime, serving, profile))
    }

    fn runtime(&self) -> Result<tokio::runtime::Runtime, SetupError> {
        tokio::runtime::Builder::new_multi_thread()
            .enable_all()
            // A thread for every handler that may block, and tokio's usual number for other work.
            .max_blocking_threads(self.limits.requests_in_flight + 512)
            .thread_stack_size(crate::base::sync::STACK_SIZE)
            .build()
            .map_err(|error| SetupError(format!("cannot start the async runtime: {error}")))
    }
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
    let is_ours = tracing_subscriber::registry().with(filter).with(log).try_init().is_ok();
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
