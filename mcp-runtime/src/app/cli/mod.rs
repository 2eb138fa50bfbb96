//! The command line that every server has.

#[cfg(feature = "bundle")]
mod bundle;
mod check;
#[cfg(feature = "auth")]
mod check_auth;
mod http;
mod install;
mod invoke;
mod list;
mod options;
mod questions;
mod secrets;
mod terminal;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Args, Command};

use self::options::Options;
use self::terminal::{Terminal, say};
use crate::app::run::start_logging;
use crate::model::core::Identity;
use crate::transport::in_process::connection::Profile;
use crate::{Result, Revision, Server};

/// A failure is a sentence for the user, which gives the cause and the remedy.
type Outcome<T = ExitCode> = Result<T, String>;

/// Finishes a server, given its own options.
type Configure<'a> = Box<dyn FnOnce(Server, &ArgMatches) -> Result<Server> + 'a>;

const ENV: &str = "--env";
const JSON: &str = "--json";
const REVISION: &str = "--mcp-revision";

impl Server {
    /// Like [`run`](Self::run), for a server with command-line options of its own. `configure`
    /// gets them and finishes the server. They appear in `--help` beside the standard ones, may
    /// come before or after a command, and are written into a host's settings by `install`.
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
    pub fn run_with<O: Args>(self, configure: impl FnOnce(Self, O) -> Result<Self>) -> ExitCode {
        let configure = |server, own: &ArgMatches| configure(server, O::from_arg_matches(own)?);
        start(self, O::augment_args, Box::new(configure))
    }
}

pub(crate) fn run(server: Server) -> ExitCode {
    start(server, |command| command, Box::new(|server, _| Ok(server)))
}

fn start(server: Server, declare: fn(Command) -> Command, configure: Configure<'_>) -> ExitCode {
    let options = Options::new(&server.identity.name, declare);
    act(server, &options, configure).unwrap_or_else(|cause| {
        let error = format!("error: {}", crate::base::secrets::scrub(&cause));
        say(&if std::io::stderr().is_terminal() { terminal::wrap(&error, 0) } else { error });
        crate::base::stderr::flush();
        ExitCode::FAILURE
    })
}

fn act(server: Server, options: &Options, configure: Configure<'_>) -> Outcome {
    // A host starts most servers with no arguments, and should not wait for the commands' set-up.
    let is_bare = std::env::args_os().len() <= 1 && options.declared().next().is_none();
    let matches =
        if is_bare { ArgMatches::default() } else { command(&server, options)?.get_matches() };
    let configure = |server, own: &ArgMatches| {
        crate::base::stderr::guard();
        start_logging(matches.subcommand().is_some());
        options.remember_secrets(own);
        configure(server, own).map_err(|error| format!("{error:#}"))
    };
    if !is_bare && let Some(address) = http::address(&matches) {
        if let Some(name) = matches.subcommand_name() {
            let cause = match name {
                "install" | "uninstall" | "bundle" => "is for a server that a host starts on stdio",
                _ => "runs the server in this process",
            };
            return Err(format!("`{name}` {cause}; leave out `--http`"));
        }
        http::serve(configure(server, &matches)?, address, &matches).map_err(|error| error.0)?;
        return Ok(ExitCode::SUCCESS);
    }
    // Taken before any of the author's code runs, so that its `print!` goes to stderr.
    let streams = crate::transport::stdio::claim().map_err(|error| error.0)?;
    let Some((name, arguments)) = matches.subcommand() else {
        let server = configure(server, &matches)?;
        let hint = streams.0.is_terminal().then_some(
            "It is waiting for a host to send JSON-RPC on stdin; Ctrl-C stops it.\n\
             To try it by hand or add it to a host, see --help.",
        );
        server.block_on(|server| server.serve_claimed(streams, hint)).map_err(|error| error.0)?;
        return Ok(ExitCode::SUCCESS);
    };
    let terminal = &mut Terminal::new(streams);
    let given = options.given(&matches);
    match name {
        "install" => return install::install(&server.identity, &given, arguments, terminal),
        "uninstall" => return install::uninstall(&server.identity, arguments, terminal),
        _ => {}
    }
    let server = configure(server, &given.parse())?;
    #[cfg(feature = "auth")]
    if name == "check-auth" {
        return check_auth::run(server, terminal);
    }
    let mut profile = Profile::default();
    if let Ok(Some(revision)) = arguments.try_get_one::<String>(REVISION) {
        profile.revision = Revision::try_from(revision.clone())?;
    }
    let connection = &mut server.connect(profile).map_err(|error| error.0)?;
    connection.obey(super::signals::catch().map_err(|error| error.0)?);
    let outcome = match name {
        "list" => list::run(connection, arguments, terminal),
        "check" => check::run(connection, arguments, terminal),
        "call" | "read" | "prompt" => invoke::run(name, connection, arguments, terminal),
        #[cfg(feature = "bundle")]
        "bundle" => bundle::run(connection, &given, arguments, terminal),
        _ => Err("this server was built without `bundle`; run \
                  `cargo add mcp-runtime --features bundle` and rebuild"
            .into()),
    };
    let closed = connection.close().map_err(|error| error.0);
    crate::base::stderr::flush();
    outcome.and_then(|code| closed.map(|()| code))
}

fn command(server: &Server, options: &Options) -> Outcome<Command> {
    let Identity { version, description, .. } = &server.identity;
    #[cfg(feature = "bundle")]
    let bundle = bundle::command();
    #[cfg(not(feature = "bundle"))]
    let bundle = Command::new("bundle")
        .hide(true)
        .arg(Arg::new("<ANYTHING>").num_args(0..).allow_hyphen_values(true));
    let commands = [list::command()].into_iter().chain(invoke::commands());
    let commands = commands.chain([check::command()]);
    #[cfg(feature = "auth")]
    let commands = commands.chain([check_auth::command()]);
    let commands = commands.chain(install::commands()).chain([bundle]);
    let about = description.as_deref().unwrap_or("An MCP server.");
    // Set after the options are declared, since deriving `Args` copies their doc comment over it.
    let about = format!("{about}\n\nWith no command, it serves MCP on stdin and stdout.");
    let command = options.join(http::arguments().into(), commands.collect())?;
    Ok(command.version(version.clone()).about(terminal::wrap(&about, 0)).long_about(None))
}

/// An option of ours. Its id has the dashes, so that it cannot be a field of the author's options.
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
    path.map_err(|error| format!("cannot find this program's own file: {error}"))
}

fn revision() -> Arg {
    let names: Vec<_> = Revision::ALL.iter().map(|revision| revision.as_str()).collect();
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
