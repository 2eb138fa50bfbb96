//! The command line that every server has.
//!
//! `standard_options` and `commands` declare it, and `job` carries it out.

#[cfg(feature = "bundle")]
mod bundle;
mod check;
#[cfg(feature = "auth")]
mod check_auth;
mod choice;
mod clashes;
#[cfg(debug_assertions)]
mod dev;
pub(crate) mod embedded;
mod http;
mod install;
mod invoke;
mod job;
mod lead;
mod list;
mod options;
mod questions;
mod secrets;
mod terminal;
mod traffic;
mod trial;

use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Args, Command};

use self::job::{Begun, Job, report};
use self::options::Options;
use crate::base::lists::Gather;
use crate::model::core::Identity;
use crate::{Result, Revision, Server};

/// A failure is a sentence for the user, which gives the cause and the remedy.
type Outcome<T = ExitCode> = Result<T, String>;

const ENV: &str = "--env";
const JSON: &str = "--json";
const REVISION: &str = "--mcp-revision";

/// What set-up returns: the finished server, or a future of it. `Kind` only tells the two apart.
#[diagnostic::on_unimplemented(
    message = "set-up must give the finished server, and this gives `{Self}`",
    note = "end it with `Ok(server)`; its result is the prelude's `Result<Server>`, whether it is async or not"
)]
pub trait SetUp<Kind> {
    type Future: Future<Output = Result<Server>>;

    fn finish(self) -> Self::Future;
}

impl SetUp<Server> for Result<Server> {
    type Future = std::future::Ready<Self>;

    fn finish(self) -> Self::Future {
        std::future::ready(self)
    }
}

impl<F: Future<Output = Result<Server>>> SetUp<()> for F {
    type Future = Self;

    fn finish(self) -> Self {
        self
    }
}

impl Server {
    /// Like [`run`](Self::run), for a server with options of its own or with things to open.
    ///
    /// `set_up` gets the options, or `()`, and finishes the server. It may be async, and runs on the
    /// runtime that serves. The options appear in `--help` beside the standard ones, may come before
    /// or after a command, and are written into a host's settings by `install`.
    ///
    /// ```no_run
    /// use mcp_runtime::prelude::*;
    /// use std::path::PathBuf;
    ///
    /// #[derive(clap::Args)]
    /// struct Notes {
    ///     /// The folder that holds the notes.
    ///     #[arg(long, default_value = ".")]
    ///     root: PathBuf,
    /// }
    ///
    /// #[handlers]
    /// impl Notes {
    ///     /// Count the notes.
    ///     #[tool(read_only)]
    ///     fn count(&self) -> Result<usize> {
    ///         Ok(self.root.read_dir()?.count())
    ///     }
    /// }
    ///
    /// fn main() -> ExitCode {
    ///     server![].run_with(|server, notes: Notes| Ok(server.with(notes)))
    /// }
    /// ```
    #[must_use = "return it from `main`, so that a failure to start is a failing exit code"]
    pub fn run_with<O: Args, S: SetUp<Kind>, Kind>(
        self,
        set_up: impl FnOnce(Self, O) -> S,
    ) -> ExitCode {
        report(read(&self.identity, O::augment_args).and_then(|(options, matches)| {
            let (job, setting_up) = match Job::begin(&self, options, matches)? {
                Begun::Done(code) => return Ok(code),
                Begun::Waiting(job, setting_up) => (job, setting_up),
            };
            let own = job.own_options()?;
            let outcome = self.on_runtime(|server, runtime| {
                // Set-up is called and dropped outside async code, so that it may block at both times.
                let mut set_up = Box::pin(set_up(server, own).finish());
                let outcome = runtime.block_on(setting_up.end_with(set_up.as_mut()));
                drop(set_up);
                runtime.block_on(job.finish(outcome))
            });
            outcome.map_err(|error| error.0)?
        }))
    }
}

/// Reads the arguments of a program that is only a server.
fn read(server: &Identity, declare: fn(Command) -> Command) -> Outcome<(Options, ArgMatches)> {
    let own = declare(Command::new(server.name.clone()));
    if let Some(command) = own.get_subcommands().next() {
        return Err(format!(
            "the server's options have the command `{}`, which `run_with` cannot run; parse them \
             yourself, with a flattened `mcp_runtime::Cli` among them",
            command.get_name()
        ));
    }
    // A host starts most servers with no arguments, and should not wait for the commands' set-up.
    if std::env::args_os().len() <= 1 && own.get_arguments().next().is_none() {
        return Ok((Options::new(own, declare), ArgMatches::default()));
    }
    let about = server.description.as_deref().unwrap_or("An MCP server.");
    // Set after the options are declared, since deriving `Args` copies their doc comment over it.
    let about = format!("{about}\n\nWith no command, it serves MCP on stdin and stdout.");
    let own = own.version(server.version.clone()).about(terminal::wrap(&about, 0)).long_about(None);
    let mut command = options::join(own, declare);
    let matches = command.get_matches_mut();
    Ok((Options::new(command, declare), matches))
}

/// The options that come before any command.
fn standard_options() -> Vec<Arg> {
    carried_options().into_iter().chain(http::arguments()).collect_vec()
}

/// Those that may also follow a command, and that `install` and `bundle` write into their entry.
fn carried_options() -> Vec<Arg> {
    choice::arguments().into_iter().chain([traffic::argument()]).collect_vec()
}

fn commands() -> Vec<Command> {
    let mut commands = vec![list::command()];
    commands.extend(invoke::commands());
    commands.push(check::command());
    #[cfg(feature = "auth")]
    commands.push(check_auth::command());
    #[cfg(debug_assertions)]
    commands.push(dev::command());
    commands.push(traffic::command());
    commands.extend(install::commands());
    #[cfg(feature = "bundle")]
    commands.push(bundle::command());
    #[cfg(not(feature = "bundle"))]
    commands.push(
        Command::new("bundle")
            .hide(true)
            .arg(Arg::new("<ANYTHING>").num_args(0..).allow_hyphen_values(true)),
    );
    commands
}

/// An option of ours. Its id has the dashes, so that it cannot be a field of the author's options,
/// and so that `clashes` knows it for ours.
#[inline(never)]
fn option(id: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(id).long(id.trim_start_matches('-')).value_name(value).help(help)
}

#[inline(never)]
fn flag(id: &'static str, help: &'static str) -> Arg {
    Arg::new(id).long(id.trim_start_matches('-')).action(ArgAction::SetTrue).help(help)
}

/// This program's absolute path.
fn program() -> Outcome<std::path::PathBuf> {
    let path = std::env::current_exe().and_then(std::path::absolute);
    let path = path.map_err(|error| format!("cannot find this program's own file: {error}"))?;
    // Linux adds this to the name once a build has replaced the file.
    let replaced = path.to_str().and_then(|it| it.strip_suffix(" (deleted)"));
    Ok(replaced.filter(|_| !path.exists()).map_or_else(|| path.clone(), Into::into))
}

fn revision() -> Arg {
    let names = Revision::ALL.iter().map(|revision| revision.as_str()).collect_vec();
    option(REVISION, "DATE", "Speak this revision of MCP in place of the newest")
        .value_parser(names)
        .hide_possible_values(true)
}

fn value<'a>(matches: &'a ArgMatches, id: &str) -> Option<&'a str> {
    matches.get_one::<String>(id).map(String::as_str)
}

fn values<'a>(matches: &'a ArgMatches, id: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    matches.get_many::<String>(id).into_iter().flatten().map(String::as_str)
}
