//! `install` and `uninstall`: this server's entry in a host's settings.

mod document;
mod hosts;
mod jsonc;
mod toml;

use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

use clap::{Arg, ArgAction, ArgMatches, Command};
use indexmap::IndexMap;
use serde_json::{Value, json};

use self::document::Document;
use self::hosts::{HOSTS, Host, Variables};
use super::options::{Given, unicode};
use super::secrets::{Variable, is_secret, variables};
use super::terminal::{Terminal, items, members, plain, say, wrap};
use super::{ENV, Outcome, flag, option, trial, value};
use crate::base::json::object;
use crate::model::core::Identity;

const HOST: &str = "<HOST>";
const USER: &str = "--user";
const NAME: &str = "--as";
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
            flag(FOREIGN, "Go ahead even if the entry of that name is another server's"),
        ]
    };
    let env = "Set an environment variable for the server. KEY alone passes it on from the \
               environment";
    [
        Command::new("install").about("Add this server to a host's settings").args(common()).args(
            [
                option(ENV, "KEY[=VALUE]", env).action(ArgAction::Append),
                #[cfg(debug_assertions)]
                flag(DEV, "Have the host start `dev`, which rebuilds the server as you edit it"),
                flag(PRINT, "Only show the entry"),
                flag(SECRETS, "Write what looks like a secret into a project's file"),
            ],
        ),
        Command::new("uninstall").about("Remove this server from a host's settings").args(common()),
    ]
}

/// Where an entry is.
struct Place<'a> {
    host: &'static Host,
    name: &'a str,
    file: PathBuf,
    is_project: bool,
    is_forced: bool,
}

/// How a host starts the server.
struct Entry {
    command: String,
    args: Vec<String>,
    env: IndexMap<String, String>,
    /// Variables that the host passes on from its own environment.
    passed: Vec<String>,
}

pub(super) fn install(
    server: &Identity,
    given: &Given<'_>,
    matches: &ArgMatches,
    terminal: &mut Terminal,
) -> Outcome {
    given.check();
    let place = Place::new(server, matches)?;
    let Place { host, name, .. } = place;
    let args = given.anchored();
    #[cfg(debug_assertions)]
    let args = if matches.get_flag(DEV) { super::dev::entry(server, given) } else { args };
    let mut variables = variables(given, matches)?;
    variables.retain(|it| it.is_needed || it.present.is_some());
    let entry = Entry::new(host, args?, &variables)?;
    if matches.get_flag(PRINT) {
        let mut document = Document::empty(host.format);
        entry.write(&place, &mut document)?;
        say(&format!("This belongs in {}:", place.file.display()));
        return terminal.print(&document.text).map(|()| ExitCode::SUCCESS);
    }
    let written = variables.iter().find(|it| entry.env.contains_key(&it.name) && it.is_secret());
    let secret = written.map(|it| it.name.clone()).or_else(|| entry.secret(given));
    if let Some(secret) = secret.as_ref().filter(|_| place.is_project && !matches.get_flag(SECRETS))
    {
        let by_name = "`--env KEY` with no value to pass on the host's own variable, ";
        let by_name = if host.variables == Variables::None { "" } else { by_name };
        return Err(format!(
            "`{secret}` looks like a secret, and a project's settings are often committed. Use \
             `--user` for your own settings, {by_name}or `--allow-secrets`."
        ));
    }
    let mut document = Document::open(host.format, &place.file).map_err(|it| place.refusal(&it))?;
    let before = entry.write(&place, &mut document).map_err(|cause| place.refusal(&cause))?;
    entry.try_out(&given.anchored()?, &place, &document)?;
    if document.is_changed() {
        let is_private = !entry.env.is_empty() || secret.is_some();
        document.save(is_private).map_err(|cause| place.refusal(&cause))?;
    }
    if let Some(secret) = secret.filter(|_| document.is_shared()) {
        say(&format!("warning: the file holds `{secret}`, and other users may read it"));
    }
    let done = match (before.is_null(), document.is_changed()) {
        (true, _) => format!("Added `{name}` to"),
        (false, true) => format!("Updated `{name}` in"),
        (false, false) => format!("`{name}` is already in"),
    };
    let mut report = vec![format!("{done} {}'s settings:\n  {}", host.title, place.file.display())];
    let mut shown = [std::slice::from_ref(&entry.command), &entry.args].concat();
    for secret in given.uses.iter().filter(|used| used.is_secret()).flat_map(|used| &used.values) {
        let secret = secret.to_string_lossy();
        shown[1..].iter_mut().for_each(|word| *word = word.replace(&*secret, "***"));
    }
    report.push(format!("It runs:\n  {}", shown.join("\n    ")));
    if let Some(old) = command(&before).filter(|old| *old != entry.command) {
        report.push(format!("In place of:\n  {old}"));
    }
    #[cfg(debug_assertions)]
    report.push(match matches.get_flag(DEV) {
        true => "It rebuilds the server as you edit it, and `traffic` shows its calls.".into(),
        false => "That is a debug build. For daily use, install a release build.".into(),
    });
    for variable in variables.iter().filter(|it| entry.passed.contains(&it.name)) {
        let (title, key, about) = (host.title, &variable.name, variable.description());
        report.push(wrap(&format!("{title} must itself start with {key} set ({about})."), 0));
    }
    report.push(format!("\n{}", wrap(&format!("Next: {}", host.next), 0)));
    terminal.print(&report.join("\n")).map(|()| ExitCode::SUCCESS)
}

pub(super) fn uninstall(
    server: &Identity,
    matches: &ArgMatches,
    terminal: &mut Terminal,
) -> Outcome {
    let place = Place::new(server, matches)?;
    let Place { host, name, .. } = place;
    let remove = || {
        let mut document = Document::open(host.format, &place.file)?;
        place.owns(&document.get(&[host.section, name])?)?;
        document.set(&[host.section, name], &Value::Null)?;
        if !document.is_changed() {
            return Ok(false);
        }
        // An empty section goes too, unless it is all that the file is for, or it has comments.
        if document.get(&[host.section])? == object! {} && members(&document.get(&[])?).count() > 1
        {
            let with_section = document.text.clone();
            document.set(&[host.section], &Value::Null)?;
            let comment_marks = |text: &str| text.matches(['/', '#']).count();
            if comment_marks(&document.text) != comment_marks(&with_section) {
                document.text = with_section;
            }
        }
        document.save(false).map(|()| true)
    };
    let (title, file) = (host.title, place.file.display());
    let report = if remove().map_err(|cause: String| place.refusal(&cause))? {
        let next = format!("Next: Restart {title} if it is running.");
        format!("Removed `{name}` from {title}'s settings:\n  {file}\n\n{next}")
    } else {
        let hint = if place.is_project { "\nFor your own settings, add `--user`." } else { "" };
        format!("`{name}` is not in {title}'s settings:\n  {file}{hint}")
    };
    terminal.print(&report).map(|()| ExitCode::SUCCESS)
}

/// The program that an entry runs. Zed's older form is `command: {path, args, env}`.
fn command(entry: &Value) -> Option<&str> {
    entry["command"].as_str().or(entry["command"]["path"].as_str())
}

impl<'a> Place<'a> {
    fn new(server: &'a Identity, matches: &'a ArgMatches) -> Outcome<Self> {
        let host = HOSTS.iter().find(|host| value(matches, HOST) == Some(host.id));
        let host = host.expect("clap takes only these hosts");
        let name = value(matches, NAME).unwrap_or(&server.name);
        if !super::check::is_portable(name) {
            let remedy = "use only letters, digits, `_` and `-`, with `--as NAME`";
            return Err(format!("hosts do not take {name:?} as a name; {remedy}"));
        }
        let project_file = host.project_file.filter(|_| !matches.get_flag(USER));
        let file = match project_file {
            Some(file) => {
                std::path::absolute(file).map_err(|it| format!("no working directory: {it}"))
            }
            None => (host.user_file)().ok_or("cannot find your home folder; set HOME".into()),
        }?;
        Ok(Self {
            host,
            name,
            file,
            is_project: project_file.is_some(),
            is_forced: matches.get_flag(FOREIGN),
        })
    }

    /// Whether `entry` is absent or runs a program of this one's name. Any other is refused, unless forced.
    fn owns(&self, entry: &Value) -> Outcome<bool> {
        let program = super::program()?;
        let other = match command(entry) {
            _ if ["url", "httpUrl"].iter().any(|key| entry.get(key).is_some()) => {
                "a remote server".into()
            }
            Some(command) if Path::new(command).file_stem() == program.file_stem() => {
                return Ok(true);
            }
            // A whole command line may hold a secret.
            Some(command) => format!("run by `{}`", command.split(" -").next().unwrap_or(command)),
            None if entry.is_null() || *entry == object! {} => return Ok(true),
            None => "another kind of server".into(),
        };
        if self.is_forced {
            return Ok(false);
        }
        Err(format!(
            "its `{}` is {other}, and not this program; choose another name with `--as`, or \
             discard that entry with `{FOREIGN}`",
            self.name
        ))
    }

    fn refusal(&self, cause: &str) -> String {
        format!(
            "cannot edit {}\n{}",
            self.file.display(),
            wrap(&format!("It is unchanged, as {cause}."), 2)
        )
    }
}

impl Entry {
    fn new(host: &Host, args: Vec<String>, variables: &[Variable<'_>]) -> Outcome<Self> {
        let command = unicode(super::program()?.into())?;
        let mut entry = Self { command, args, env: IndexMap::new(), passed: Vec::new() };
        for variable in variables {
            let key = &variable.name;
            if variable.typed.is_none() && host.variables != Variables::None {
                entry.passed.push(key.into());
                continue;
            }
            let unset = || format!("`{key}` is not set here; set it, or use `--env {key}=VALUE`");
            entry.env.insert(key.into(), variable.value().ok_or_else(unset)?.into());
        }
        let words = [&entry.command].into_iter().chain(&entry.args);
        // Named without their values, which may be secret.
        let named = words.map(|word| (word.split('=').next().unwrap_or(word), word));
        let variables = entry.env.iter().map(|(key, value)| (key.as_str(), value));
        let expanded = named.chain(variables).find(|(_, text)| host.variables.would_expand(text));
        if let Some((name, _)) = expanded {
            return Err(format!(
                "{} would read a part of `{name}` as a variable, and has no way to escape that; \
                 change the value, or pass a variable on with `--env KEY`",
                host.title
            ));
        }
        Ok(entry)
    }

    /// The name of the first variable or option that looks like a secret.
    fn secret(&self, given: &Given<'_>) -> Option<String> {
        let variable = self.env.iter().find(|(key, value)| is_secret(key, value));
        let option = || given.uses.iter().find(|used| !used.is_default && used.is_secret());
        variable.map(|(key, _)| key.clone()).or_else(|| Some(option()?.name()))
    }

    /// Merges this into the entry that is there, and gives that entry.
    fn write(&self, place: &Place<'_>, document: &mut Document) -> Outcome<Value> {
        let Place { host, name, .. } = *place;
        let before = document.get(&[host.section, name])?;
        // Another server's variables are not for this one to see.
        let kept = if place.owns(&before)? { &before } else { &Value::Null };
        if kept.is_null() {
            document.set(&[host.section, name], kept)?;
        }
        let mut set =
            |keys: &[&str], value| document.set(&[&[host.section, name], keys].concat(), &value);
        if host.is_typed {
            set(&["type"], json!("stdio"))?;
        }
        set(&["command"], json!(self.command))?;
        set(&["args"], json!(self.args))?;
        for (key, value) in members(&kept["command"]["env"]) {
            set(&["env", key], value.clone())?;
        }
        for (key, value) in &self.env {
            set(&["env", key], json!(value))?;
        }
        let mut listed = items(&kept["env_vars"]).to_vec();
        for key in &self.passed {
            let reference = match host.variables {
                Variables::Prefixed => json!(format!("${{env:{key}}}")),
                Variables::Listed => Value::Null,
                _ => json!(format!("${{{key}}}")),
            };
            if reference.is_null() && !listed.contains(&json!(key)) {
                if !listed.iter().all(Value::is_string) {
                    return Err(format!("its `env_vars` holds tables; add `{key}` by hand"));
                }
                listed.push(json!(key));
                set(&["env_vars"], json!(listed))?;
            }
            set(&["env", key], reference)?;
        }
        Ok(before)
    }

    /// Starts the server as the host will, since a host hides the reason why one fails.
    fn try_out(&self, args: &[String], place: &Place<'_>, document: &Document) -> Outcome<()> {
        let entry = document.get(&[place.host.section, place.name])?;
        let (references, env): (Vec<_>, Vec<_>) = members(&entry["env"])
            .map(|(key, value)| (key, plain(value)))
            .partition(|(_, value)| place.host.variables.would_expand(value));
        // For the user's own settings, hosts choose a working directory that is not this one.
        let elsewhere = Path::new(&self.command).parent().filter(|_| !place.is_project);
        let mut command = process::Command::new(&self.command);
        command.args(args).envs(env).current_dir(elsewhere.unwrap_or(".".as_ref()));
        command.envs(self.passed.iter().filter_map(|key| Some((key, std::env::var_os(key)?))));
        let Err(said) = trial::start(&mut command, trial::is_basic) else { return Ok(()) };
        let is_complete = references.is_empty() && self.passed.is_empty();
        if is_complete && ["env_vars", "envFile", "cwd"].iter().all(|key| entry.get(key).is_none())
        {
            return Err(format!(
                "the server does not start with these settings, so none is written:\n{said}"
            ));
        }
        say(&format!("warning: without the host's variables, the server does not start:\n{said}"));
        Ok(())
    }
}
