//! `--record`, and `traffic`, which shows the file that it writes.

mod exchanges;

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Arg, ArgMatches, Command, ValueHint, value_parser};

use self::exchanges::Exchanges;
use super::terminal::{Terminal, count, say};
use super::{Outcome, flag, option};

const RECORD: &str = "--record";
const FILE: &str = "<FILE>";
const FULL: &str = "--full";
const FOLLOW: &str = "--follow";
const POLL: Duration = Duration::from_millis(100);
/// Starts the id of each request that `dev` makes for itself, as JSON.
pub(super) const OWN_ID: &str = "\"mcp-dev:";

pub(super) fn argument() -> Arg {
    option(RECORD, "FILE", "Add every message to this file, with its time and without secrets")
        .value_parser(value_parser!(OsString))
        .value_hint(ValueHint::FilePath)
}

pub(super) fn is_record(option: &Arg) -> bool {
    option.get_id() == RECORD
}

pub(super) fn command() -> Command {
    let file = Arg::new(FILE).value_name("FILE").value_parser(value_parser!(OsString));
    Command::new("traffic").about("Show the messages that were recorded").args([
        file.help("A file that `--record` wrote, in place of the one that `dev` writes"),
        flag(FULL, "Show whole messages"),
        flag(FOLLOW, "Go on showing messages as they come"),
    ])
}

/// The file that `--record` names, after the command or before it.
pub(super) fn record(matches: &ArgMatches) -> Option<&Path> {
    let sides = matches.subcommand().map(|(_, after)| after).into_iter().chain([matches]);
    sides.filter_map(|side| side.try_get_one::<OsString>(RECORD).ok()?).map(Path::new).next()
}

/// Where `dev` records: the file that `--record` names, or else one beside this program.
pub(super) fn dev_record(matches: &ArgMatches) -> Outcome<PathBuf> {
    let beside = || Ok(super::program()?.with_extension("traffic.jsonl"));
    record(matches).map_or_else(beside, |path| Ok(path.into()))
}

pub(super) fn show(matches: &ArgMatches, terminal: &mut Terminal) -> Outcome {
    let named = matches.get_one::<OsString>(FILE);
    let path = named.map_or_else(|| dev_record(matches), |path| Ok(path.into()))?;
    let is_following = matches.get_flag(FOLLOW);
    if is_following && !path.exists() {
        say(&format!("Waiting for messages in {}", path.display()));
        while !path.exists() {
            std::thread::sleep(POLL);
        }
    } else if named.is_none() && !path.exists() {
        return Err(
            "`dev` has recorded nothing yet; start it, or name a file that `--record` wrote".into(),
        );
    }
    let failed = |error| format!("cannot read {}: {error}", path.display());
    let mut file = BufReader::new(File::open(&path).map_err(failed)?);
    let (mut exchanges, mut line) = (Exchanges::new(matches.get_flag(FULL)), Vec::new());
    let (mut entries, mut skipped, mut position) = (0, 0, 0);
    while !terminal.is_abandoned() {
        let length = file.read_until(b'\n', &mut line).map_err(failed)?;
        position += length as u64;
        if is_following && !line.ends_with(b"\n") {
            std::thread::sleep(POLL);
            // `dev` starts a new file when the old one has grown large.
            if path.metadata().is_ok_and(|now| now.is_file() && now.len() < position) {
                (file, position) = (BufReader::new(File::open(&path).map_err(failed)?), 0);
                line.clear();
            }
            continue;
        }
        if length == 0 {
            break;
        }
        match exchanges.read(&String::from_utf8_lossy(&line)) {
            Some(shown) => {
                entries += 1;
                terminal.write(shown.as_bytes())?;
            }
            None => skipped += usize::from(!line.trim_ascii().is_empty()),
        }
        line.clear();
    }
    terminal.write(exchanges.unanswered().as_bytes())?;
    match (entries, skipped) {
        (0, 0) => say("No messages have been recorded."),
        (0, _) => return Err(format!("{} is not a file that `--record` wrote", path.display())),
        (_, 0) => {}
        _ => say(&format!("warning: skipped {} that cannot be read", count(skipped, "line"))),
    }
    Ok(ExitCode::SUCCESS)
}
