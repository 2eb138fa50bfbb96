//! `dev`: stands between a host and the server, and swaps in each new build under the same connection.
//!
//! The server is this program again, with the same arguments and `SUPERVISED` after them. `relay`
//! decides what happens when; `project`, `sources` and `build` are cargo's side; `process` is one run
//! of the server; and `session` is what the host has set up, which outlives those runs.

mod build;
mod child;
#[cfg(windows)]
mod copies;
mod host;
mod message;
mod process;
mod project;
mod relay;
mod session;
mod sources;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};

use clap::{ArgAction, ArgMatches, Command, value_parser};

use self::host::Host;
use self::process::Launcher;
use self::project::{Features, Project};
use self::relay::Relay;
use super::options::{Given, spellings};
use super::{Outcome, flag, option, traffic, values};
use crate::Server;
use crate::model::core::Identity;

const FEATURES: &str = "--features";
const NO_DEFAULTS: &str = "--no-default-features";
/// Makes this process the server behind a `dev`. Its value is the file that records the traffic.
const SUPERVISED: &str = "--mcp-supervised";

/// A line that a thread has read for the relay, or `None` at the end of its stream.
type Event = (Source, Option<Vec<u8>>);

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Host,
    /// The stdout of the child with this process id.
    Output(u32),
    /// Its stderr.
    Log(u32),
}

pub(super) fn command() -> Command {
    let features = "Build with these features, in place of those that this build has";
    Command::new("dev").about("Serve stdio, and rebuild the server when its code changes").args([
        option(FEATURES, "FEATURES", features).action(ArgAction::Append),
        flag(NO_DEFAULTS, "Build without the default features"),
        option(SUPERVISED, "FILE", "").value_parser(value_parser!(OsString)).hide(true),
    ])
}

/// Where to record the traffic, if this process is the server behind a `dev`.
pub(super) fn supervised(matches: &ArgMatches) -> Option<&Path> {
    let (_, arguments) = matches.subcommand()?;
    arguments.try_get_one::<OsString>(SUPERVISED).ok().flatten().map(Path::new)
}

/// Has the server behind a `dev` record its traffic, and declare that any of its lists may change.
/// Says whether this is such a server.
pub(super) fn prepare(mut server: Server, matches: &ArgMatches) -> (Server, bool) {
    let Some(record) = supervised(matches) else { return (server, false) };
    server.handle();
    (server.record(record), true)
}

pub(super) fn run(
    server: &Identity,
    matches: &ArgMatches,
    arguments: &ArgMatches,
    (input, output): (File, File),
) -> Outcome {
    let asked = Features {
        named: values(arguments, FEATURES).map(Into::into).collect(),
        has_defaults: !arguments.get_flag(NO_DEFAULTS),
    };
    let mut project = Project::find(server, Some(asked).filter(|it| *it != Features::default()))?;
    // Each build asks again, and gives the calls the cause.
    let _ = project.read().inspect_err(|cause| log(cause));
    let record = traffic::dev_record(matches)?;
    let host = Host::new(output, server, record.clone(), traffic::record(matches).is_none())?;
    let mut marker = OsString::from(format!("{SUPERVISED}="));
    marker.push(&record);
    let launcher = Launcher::new(std::env::args_os().skip(1).chain([marker]).collect());
    let signal = Box::pin(crate::app::signals::catch().map_err(|error| error.0)?);

    crate::base::stderr::engage();
    log(&format!("the traffic is in {}", record.display()));
    if input.is_terminal() {
        log("waiting for a host to send JSON-RPC on stdin; see `install HOST --dev`");
    }
    let (events, received) = mpsc::channel();
    read_lines(Box::new(input), Source::Host, &events)
        .map_err(|error| format!("cannot start a thread: {error}"))?;
    Ok(Relay::new(project, launcher, host, events).run(&received, signal))
}

/// The arguments of an entry that starts `dev`. They name the features, since any other build may
/// replace the program before the host starts it.
pub(super) fn entry(server: &Identity, given: &Given<'_>) -> Outcome<Vec<String>> {
    let mut project = Project::find(server, None)?;
    project.read()?;
    let Features { named, has_defaults } = project.features.unwrap_or_default();
    let (mut words, command) = given.anchored_before("dev")?;
    let spelt = |id| {
        let option = command.get_arguments().find(|option| option.get_id() == id);
        option.and_then(|option| spellings(option).next()).expect("`dev` has this option")
    };
    words.extend((!has_defaults).then(|| spelt(NO_DEFAULTS)));
    words.extend((!named.is_empty()).then(|| format!("{}={}", spelt(FEATURES), named.join(","))));
    Ok(words)
}

fn log(line: &str) {
    crate::base::stderr::say(&format!("dev: {line}"));
}

fn spawn(work: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    crate::base::sync::spawn(std::thread::Builder::new().name("mcp-dev".into()), work)
}

/// Sends the relay each line and then `None`, from a thread of its own.
fn read_lines(stream: Box<dyn Read + Send>, from: Source, to: &Sender<Event>) -> io::Result<()> {
    let (mut lines, events) = (BufReader::new(stream).split(b'\n'), to.clone());
    spawn(Box::new(move || {
        while let Some(Ok(line)) = lines.next() {
            let _ = events.send((from, Some(line)));
        }
        let _ = events.send((from, None));
    }))
}

/// The manifest of the package that holds `file`.
fn manifest_of(file: &Path) -> Option<PathBuf> {
    file.ancestors().map(|folder| folder.join("Cargo.toml")).find(|manifest| manifest.is_file())
}
