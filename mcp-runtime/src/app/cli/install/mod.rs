//! `install` and `uninstall`: this server's entry in a host's settings.
//!
//! `hosts` is the table of what differs between hosts. `local` and `remote` decide what an entry
//! holds, `entry` finds it in the file, and `document` changes the file's text.

mod document;
mod entry;
mod hosts;
mod jsonc;
mod local;
mod program;
mod remote;
mod toml;

use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::Value;

use self::entry::{Entry, command};
use self::hosts::{HOSTS, Variables};
use self::local::Launch;
use super::options::Given;
use super::terminal::{Terminal, say, wrap};
use super::{ENV, Outcome, flag, option};
use crate::model::core::Identity;

const HOST: &str = "<HOST>";
const USER: &str = "--user";
const NAME: &str = "--as";
const URL: &str = "--url";
const HEADER: &str = "--header";
const BEARER: &str = "--bearer-env";
const PRINT: &str = "--print";
const FOREIGN: &str = "--force-entry";
const SECRETS: &str = "--allow-secrets";
#[cfg(debug_assertions)]
const DEV: &str = "--dev";

pub(super) fn commands() -> [Command; 2] {
    let hosts: Vec<_> = HOSTS.iter().map(|host| host.id).collect();
    let host = || Arg::new(HOST).value_name("HOST").required(true).help(hosts.join(", "));
    let common = || {
        [
            host().value_parser(hosts.clone()).hide_possible_values(true),
            flag(USER, "Use your own settings, and not those of the project in this folder"),
            option(NAME, "NAME", "The entry's name, in place of the server's"),
            option(
                URL,
                "URL",
                "The server is running at this address, and the host does not start it",
            ),
            flag(FOREIGN, "Go ahead even if the entry of that name is another server's"),
        ]
    };
    let env = "Set an environment variable for the server. KEY alone passes it on from the \
               environment";
    let bearer = "With --url, send the token that is in this environment variable";
    [
        Command::new("install").about("Add this server to a host's settings").args(common()).args(
            [
                option(ENV, "KEY[=VALUE]", env).action(ArgAction::Append).conflicts_with(URL),
                #[cfg(debug_assertions)]
                flag(DEV, "Have the host start `dev`, which rebuilds the server as you edit it")
                    .conflicts_with(URL),
                option(HEADER, "NAME: VALUE", "With --url, send this header")
                    .action(ArgAction::Append)
                    .requires(URL),
                option(BEARER, "KEY", bearer).requires(URL),
                flag(PRINT, "Only show the entry"),
                flag(SECRETS, "Write what looks like a secret into a project's file"),
            ],
        ),
        Command::new("uninstall").about("Remove this server from a host's settings").args(common()),
    ]
}

/// What went into an entry.
#[derive(Default)]
struct Written {
    /// The name of a value that looks like a secret.
    secret: Option<String>,
    /// Whether it has a value that could be one.
    is_private: bool,
    /// Lines for the user, as they are to be shown.
    report: Vec<String>,
    /// Sentences for the user.
    advice: Vec<String>,
    /// How the host's server may differ from the one that this shell starts.
    warnings: Vec<String>,
}

impl Written {
    fn note_value(&mut self, name: &str, is_secret: bool) {
        self.is_private = true;
        self.secret = self.secret.take().or(is_secret.then(|| name.into()));
    }
}

pub(super) fn install(
    server: &Identity,
    given: Given<'_>,
    matches: &ArgMatches,
    terminal: &mut Terminal,
) -> Outcome {
    let mut entry = Entry::new(server, matches)?;
    let Entry { host, name, url, .. } = entry;
    if let Some(used) = given.uses.iter().find(|used| url.is_some() && !used.is_default) {
        let name = used.name();
        return Err(format!("`{name}` does not reach a remote server; give it where that starts"));
    }
    let before = if matches.get_flag(PRINT) { Value::Null } else { entry.open()? };
    let launch = url.is_none().then(|| Launch::new(server, given, matches, &entry)).transpose()?;
    let Written { secret, is_private, mut report, advice, mut warnings } = match &launch {
        Some(launch) => launch.write(&mut entry),
        None => remote::write(&mut entry, url.unwrap_or_default(), matches),
    }?;
    if matches.get_flag(PRINT) {
        launch.iter().try_for_each(Launch::update_copy)?;
        warn(&warnings);
        say(&format!("This belongs in {}:", entry.file.display()));
        return terminal.print(&entry.document.text).map(|()| ExitCode::SUCCESS);
    }
    if let Some(secret) = secret.as_ref().filter(|_| entry.is_project && !matches.get_flag(SECRETS))
    {
        let by_name = match (host.variables, url) {
            (Variables::None, _) => "",
            (_, None) => "`--env KEY` with no value to pass on the host's own variable, ",
            (_, Some(_)) => "`--bearer-env KEY` to send the host's own variable, ",
        };
        return Err(format!(
            "`{secret}` looks like a secret, and a project's settings are often committed. Use \
             `--user` for your own settings, {by_name}or `--allow-secrets`."
        ));
    }
    warnings.extend(entry.warnings()?);
    if let Some(launch) = &launch {
        warnings.extend(launch.try_out(&entry)?);
        launch.update_copy()?;
    }
    entry.save(is_private || secret.is_some())?;
    if let Some(secret) = secret.filter(|_| entry.document.is_shared()) {
        warnings.push(format!("the file holds `{secret}`, and other users may read it"));
    }
    warn(&warnings);

    let done = match (before.is_null(), entry.document.is_changed()) {
        (true, _) => format!("Added `{name}` to"),
        (false, true) => format!("Updated `{name}` in"),
        (false, false) => format!("`{name}` is already in"),
    };
    report.insert(0, format!("{done} {}'s settings:\n  {}", host.title, entry.file.display()));
    let after = entry.get()?;
    let replaced = command(&before).filter(|old| Some(*old) != command(&after));
    report.extend(replaced.map(|old| format!("In place of:\n  {old}")));
    report.extend(advice.iter().map(|sentence| wrap(sentence, 0)));
    report.push(format!("\n{}", wrap(&format!("Next: {}", host.next), 0)));
    terminal.print(&report.join("\n")).map(|()| ExitCode::SUCCESS)
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| say(&wrap(&format!("warning: {warning}"), 0)));
}

pub(super) fn uninstall(
    server: &Identity,
    matches: &ArgMatches,
    terminal: &mut Terminal,
) -> Outcome {
    let mut entry = Entry::new(server, matches)?;
    let before = entry.open()?;
    entry.remove(&before)?;
    entry.save(false)?;
    let (name, title, file) = (entry.name, entry.host.title, entry.file.display());
    let report = if entry.document.is_changed() {
        let next = format!("Next: Restart {title} if it is running.");
        format!("Removed `{name}` from {title}'s settings:\n  {file}\n\n{next}")
    } else {
        let hint = if entry.is_project { "\nFor your own settings, add `--user`." } else { "" };
        format!("`{name}` is not in {title}'s settings:\n  {file}{hint}")
    };
    terminal.print(&report).map(|()| ExitCode::SUCCESS)
}
