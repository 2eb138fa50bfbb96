//! `Cli`: the server's command line as a part of another program's.

use std::ffi::OsStr;
use std::fmt;
use std::marker::PhantomData;
use std::process::ExitCode;

use clap::builder::TypedValueParser;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use super::job::{Begun, Job, report};
use super::options::{Options, join};
use super::{Outcome, SetUp, clashes, option};
use crate::Server;

/// A hidden option, whose default value brings the finished `Command` along with the matches.
const COMMAND: &str = "--mcp-command";

/// A server's whole command line, as one variant of your clap subcommands or as a flattened field.
///
/// This gives `mytool mcp`, `mytool mcp --http 8080`, `mytool mcp call ..`, and `mytool mcp install
/// HOST`, whose entry starts `mytool mcp`. `O` is the server's own options, if it has any.
///
/// ```no_run
/// use clap::Parser;
/// use mcp_runtime::prelude::*;
///
/// #[derive(Parser)]
/// enum Command {
///     /// Build the project.
///     Build,
///     /// Serve MCP.
///     Mcp(mcp_runtime::Cli),
/// }
///
/// #[tokio::main]
/// async fn main() -> ExitCode {
///     match Command::parse() {
///         Command::Build => ExitCode::SUCCESS,
///         Command::Mcp(cli) => cli.run(server![]).await,
///     }
/// }
/// ```
pub struct Cli<O = ()> {
    command: Box<Command>,
    matches: ArgMatches,
    own: PhantomData<fn() -> O>,
}

impl Cli {
    /// Does what [`Server::run`] does, on your tokio runtime. It takes stdin, stdout and the signals
    /// for the rest of the process, so end the process with its exit code.
    #[must_use = "return it from `main`, so that a failure to start is a failing exit code"]
    pub async fn run(&self, server: Server) -> ExitCode {
        self.run_with(server, |server, ()| Ok(server)).await
    }
}

impl<O: Args> Cli<O> {
    /// Like [`run`](Cli::run), with the set-up that [`Server::run_with`] takes.
    #[must_use = "return it from `main`, so that a failure to start is a failing exit code"]
    pub async fn run_with<S: SetUp<Kind>, Kind>(
        &self,
        server: Server,
        set_up: impl FnOnce(Server, O) -> S,
    ) -> ExitCode {
        let options = Options::new(Command::clone(&self.command), O::augment_args).embedded();
        let outcome: Outcome = async {
            let (job, setting_up) = match Job::begin(&server, options, self.matches.clone())? {
                Begun::Done(code) => return Ok(code),
                Begun::Waiting(job, setting_up) => (job, setting_up),
            };
            let set_up = set_up(server, job.own_options()?).finish();
            job.finish(setting_up.end_with(set_up).await).await
        }
        .await;
        report(outcome)
    }
}

impl<O: Args> Args for Cli<O> {
    fn augment_args(command: Command) -> Command {
        let carrier = option(COMMAND, "", "").hide(true).default_value("").value_parser(Itself);
        // The program's global options, and the fields after this one, are only there later.
        join(O::augment_args(command), O::augment_args).arg(carrier).defer(clashes::settle)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<O> FromArgMatches for Cli<O> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let command = matches.try_get_one::<Command>(COMMAND).ok().flatten().ok_or_else(|| {
            let cause = "these matches are not from a command that `Cli::augment_args` has built";
            clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, cause)
        })?;
        Ok(Self { command: Box::new(command.clone()), matches: matches.clone(), own: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}

impl<O> Clone for Cli<O> {
    fn clone(&self) -> Self {
        Self { command: self.command.clone(), matches: self.matches.clone(), own: PhantomData }
    }
}

// The matches may hold secrets.
impl<O> fmt::Debug for Cli<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cli")
            .field("command", &self.matches.subcommand_name())
            .finish_non_exhaustive()
    }
}

/// Parses any value as the command that it was given to.
#[derive(Clone)]
struct Itself;

impl TypedValueParser for Itself {
    type Value = Command;

    fn parse_ref(
        &self,
        command: &Command,
        _: Option<&Arg>,
        _: &OsStr,
    ) -> Result<Command, clap::Error> {
        Ok(command.clone())
    }
}
