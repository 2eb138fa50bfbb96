//! Carries out a command line, in two halves, with the author's set-up between them.

use std::fs::File;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use clap::{ArgMatches, FromArgMatches};

use super::options::Options;
use super::terminal::{self, Terminal, say};
use super::{Outcome, REVISION, check, choice, http, install, invoke, list, traffic};
use crate::app::run::start_logging;
use crate::app::signals::{self, SettingUp};
use crate::app::stop::followed_by;
use crate::base::sync::{BoxFuture, run_on_pool};
use crate::transport::in_process::connection::{Connection, Profile};
use crate::transport::wind_down::{INTERRUPTED, drop_unserved};
use crate::{Handle, Result, Revision, Server, SetupError};

pub(super) enum Begun {
    /// The command needed no set-up.
    Done(ExitCode),
    Waiting(Box<Job>, SettingUp),
}

/// What is to be done with the server once it is set up.
pub(super) struct Job {
    options: Options,
    matches: ArgMatches,
    work: Work,
    /// Reaches the state of a server that set-up does not give back.
    handle: Handle,
    shutdown_time: Duration,
    #[cfg(feature = "bundle")]
    before_set_up: super::bundle::Labels,
}

enum Work {
    Stdio((File, File)),
    Http(String),
    Command(String, Terminal),
}

impl Job {
    pub(super) fn begin(server: &Server, options: Options, matches: ArgMatches) -> Outcome<Begun> {
        let (handle, shutdown_time) = (server.handle.clone(), server.limits.shutdown_time);
        let server = &server.identity;
        crate::base::stderr::defer();
        // Taken before any of the author's code runs, so that its `print!` goes to stderr.
        let claim = || crate::transport::stdio::claim().map_err(|error| error.0);
        let work = match (options.command_in(&matches), http::address(&matches)) {
            (Some((name, _)), Some(_)) => {
                let cause = match name {
                    "install" => {
                        "is for a server that a host starts on stdio, or with `--url` for one that is running"
                    }
                    "uninstall" | "bundle" | "dev" => "is for a server that a host starts on stdio",
                    "traffic" => "only reads a file",
                    _ => "runs the server in this process",
                };
                return Err(format!("`{name}` {cause}; leave out `--http`"));
            }
            (None, Some(address)) => Work::Http(address.into()),
            (None, None) => Work::Stdio(claim()?),
            (Some(("install", arguments)), None) => {
                let (given, terminal) =
                    (options.for_entry(&matches)?, &mut Terminal::new(claim()?));
                return install::install(server, given, arguments, terminal).map(Begun::Done);
            }
            (Some(("uninstall", arguments)), None) => {
                let terminal = &mut Terminal::new(claim()?);
                return install::uninstall(server, arguments, terminal).map(Begun::Done);
            }
            #[cfg(debug_assertions)]
            (Some(("dev", _)), None) if super::dev::supervised(&matches).is_some() => {
                Work::Stdio(claim()?)
            }
            #[cfg(debug_assertions)]
            (Some(("dev", arguments)), None) => {
                options.remember_secrets(&options.given(&matches).parse());
                return super::dev::run(server, &matches, arguments, claim()?).map(Begun::Done);
            }
            (Some(("bundle", _)), None) if traffic::record(&matches).is_some() => {
                return Err("a bundle is for other people's machines; leave out `--record`".into());
            }
            (Some(("traffic", arguments)), None) => {
                return traffic::show(arguments, &mut Terminal::new(claim()?)).map(Begun::Done);
            }
            (Some((name, _)), None) => Work::Command(name.into(), Terminal::new(claim()?)),
        };
        crate::base::stderr::guard();
        start_logging(matches!(work, Work::Command(..)));
        let job = Box::new(Self {
            options,
            matches,
            work,
            handle,
            shutdown_time,
            #[cfg(feature = "bundle")]
            before_set_up: super::bundle::Labels::of(server),
        });
        Ok(Begun::Waiting(job, SettingUp::begin().map_err(|error| error.0)?))
    }

    /// The author's options, for set-up. Those that are secret stay out of errors from here on.
    pub(super) fn own_options<O: FromArgMatches>(&self) -> Outcome<O> {
        let command = self.options.command_in(&self.matches);
        let gathered = command.map(|_| self.options.given(&self.matches).parse());
        gathered.iter().chain([&self.matches]).for_each(|it| self.options.remember_secrets(it));
        O::from_arg_matches(gathered.as_ref().unwrap_or(&self.matches))
            .map_err(|error| error.to_string().trim_start_matches("error: ").into())
    }

    /// `set_up` is `None` if a signal stopped it. The future is boxed, so that it is compiled once
    /// and not with each program's set-up.
    pub(super) fn finish(self: Box<Self>, set_up: Option<Result<Server>>) -> BoxFuture<Outcome> {
        #[cfg(feature = "bundle")]
        let before_set_up = self.before_set_up;
        let Self { options, matches, work, handle, shutdown_time, .. } = *self;
        Box::pin(async move {
            let server = match set_up {
                Some(Ok(server)) => server,
                unfinished => {
                    // State that holds the handle would otherwise keep itself alive.
                    let dropped = drop_unserved(handle.take_items(), shutdown_time).await;
                    return match unfinished {
                        Some(Err(error)) => {
                            Err(followed_by(SetupError(format!("{error:#}")), dropped).0)
                        }
                        _ => dropped.map(|()| ExitCode::from(INTERRUPTED)).map_err(|error| error.0),
                    };
                }
            };
            drop(handle);
            if signals::has_come() {
                server.end_unstarted().await.map_err(|error| error.0)?;
                return Ok(ExitCode::from(INTERRUPTED));
            }
            let one_call = matches!(&work, Work::Command(name, _) if name == "call");
            let server = choice::apply(server, &options.given(&matches), one_call);
            let server = traffic::record(&matches).into_iter().fold(server, Server::record);
            #[cfg(debug_assertions)]
            let (server, is_supervised) = super::dev::prepare(server, &matches);
            #[cfg(not(debug_assertions))]
            let is_supervised = false;
            // `dev` always reads its server's stderr, and wants the last words of one that crashes.
            if !is_supervised {
                crate::base::stderr::engage();
            }
            let served = match work {
                Work::Http(address) => http::serve(server, &address, &matches).await,
                Work::Stdio(streams) => {
                    let hint = streams.0.is_terminal().then_some(
                        "It is waiting for a host to send JSON-RPC on stdin; Ctrl-C stops it.\n\
                         To try it by hand or add it to a host, see --help.",
                    );
                    server.serve_claimed(streams, hint).await
                }
                Work::Command(name, mut terminal) => {
                    let mut connection =
                        server.connect(Profile::default()).await.map_err(|it| it.0)?;
                    // The client blocks its thread.
                    return run_on_pool(move || {
                        let outcome = run(
                            &name,
                            &mut connection,
                            &options,
                            &matches,
                            &mut terminal,
                            #[cfg(feature = "bundle")]
                            &before_set_up,
                        );
                        match (outcome, connection.close()) {
                            (outcome, Ok(())) => outcome,
                            (Ok(_), Err(error)) => Err(error.0),
                            (Err(cause), Err(error)) => Err(format!("{cause}\n{error}")),
                        }
                    })
                    .await;
                }
            };
            served.map(|()| ExitCode::SUCCESS).map_err(|error| error.0)
        })
    }
}

/// Runs a command that talks to the server.
fn run(
    name: &str,
    connection: &mut Connection,
    options: &Options,
    matches: &ArgMatches,
    terminal: &mut Terminal,
    #[cfg(feature = "bundle")] before_set_up: &super::bundle::Labels,
) -> Outcome {
    let (_, arguments) = options.command_in(matches).expect("the job is a command");
    if let Ok(Some(revision)) = arguments.try_get_one::<String>(REVISION) {
        connection.profile.revision = Revision::try_from(revision.clone())?;
    }
    http::add_headers(&mut connection.profile, arguments)?;
    connection.obey(signals::catch().map_err(|error| error.0)?);
    match name {
        "list" => list::run(connection, arguments, terminal),
        "check" => check::run(connection, arguments, terminal),
        #[cfg(feature = "auth")]
        "check-auth" => super::check_auth::run(connection, terminal),
        "call" | "read" | "prompt" => invoke::run(name, connection, arguments, terminal),
        #[cfg(feature = "bundle")]
        "bundle" => {
            let given = options.for_entry(matches)?;
            super::bundle::run(connection, before_set_up, given, arguments, terminal)
        }
        _ => Err("this server was built without `bundle`; run \
                  `cargo add mcp-runtime --features bundle` and rebuild"
            .into()),
    }
}

/// Shows a failure without its secrets, and gives the exit code.
pub(super) fn report(outcome: Outcome) -> ExitCode {
    crate::base::stderr::flush();
    outcome.unwrap_or_else(|cause| {
        let error = format!("error: {}", crate::base::secrets::scrub(&cause));
        say(&if std::io::stderr().is_terminal() { terminal::wrap(&error, 0) } else { error });
        crate::base::stderr::flush();
        ExitCode::FAILURE
    })
}
