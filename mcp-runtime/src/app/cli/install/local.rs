//! An entry for a server that the host starts, and its trial start.

use std::path::PathBuf;
use std::process::Command;

use clap::{Arg, ArgMatches};
use serde_json::{Value, json};

use super::entry::Entry;
use super::hosts::{Host, Variables};
use super::{Written, program};
use crate::app::cli::options::{Given, is_path, parts, unicode};
use crate::app::cli::secrets::{Variable, variables};
use crate::app::cli::terminal::{items, members, plain};
use crate::app::cli::{Outcome, trial};
use crate::model::core::Identity;

/// Codex's list of the variables that it passes on.
const LISTED: &str = "env_vars";

/// How a host is to start this program.
pub(super) struct Launch<'a> {
    given: Given<'a>,
    variables: Vec<Variable<'a>>,
    program: PathBuf,
    /// What the host runs in the program's place.
    copy: Option<PathBuf>,
    /// The arguments that start `dev`, if the host is to do that.
    dev: Option<Vec<String>>,
}

impl<'a> Launch<'a> {
    #[cfg_attr(not(debug_assertions), expect(unused_variables, reason = "only `dev` needs it"))]
    pub(super) fn new(
        server: &Identity,
        mut given: Given<'a>,
        matches: &'a ArgMatches,
        entry: &Entry<'_>,
    ) -> Outcome<Self> {
        given.check();
        let (mut variables, before) = (variables(&given, matches)?, entry.get()?);
        // Without such a variable, the host's server would open another file than this one does.
        for variable in &mut variables {
            variable.is_needed |= variable.present.is_some() && variable.is_harmless();
        }
        given.leave_to_variables(&|name| {
            variables.iter().any(|it| it.is_needed && it.name == name)
                || has_variable(entry.host, &before, name)
        });
        #[cfg(debug_assertions)]
        let dev = matches.get_flag(super::DEV).then(|| crate::app::cli::dev::entry(server, &given));
        #[cfg(not(debug_assertions))]
        let dev: Option<Outcome<_>> = None;
        let (dev, program) = (dev.transpose()?, crate::app::cli::program()?);
        // `dev` makes way for cargo by itself.
        let copy = program::copy_of(&program).filter(|_| dev.is_none());
        Ok(Self { given, variables, program, copy, dev })
    }

    /// Merges the command and the variables into the entry.
    pub(super) fn write(&self, entry: &mut Entry<'_>) -> Outcome<Written> {
        let (host, before, mut written) = (entry.host, entry.get()?, Written::default());
        let command = unicode(self.copy.as_ref().unwrap_or(&self.program).into())?;
        let args = self.dev.clone().map_or_else(|| self.given.anchored(), Ok)?;
        let mut words = [vec![command], args].concat();
        for word in &words {
            entry.literal(word.split('=').next().unwrap_or(word), word)?;
        }
        written.warnings = self.given.lead.warnings();
        entry.set_type()?;
        if host.is_command_a_list {
            entry.set(&["command"], json!(words))?;
        } else {
            entry.set(&["command"], json!(words[0]))?;
            entry.set(&["args"], json!(words[1..]))?;
        }
        for (name, value) in members(&before["command"]["env"]) {
            entry.set(&[host.env, name], value.clone())?;
        }
        for variable in &self.variables {
            carry(variable, entry, &mut written)?;
        }

        for used in self.given.uses.iter().filter(|used| !used.is_default && used.is_secret()) {
            written.note_value(&used.name(), true);
            for secret in used.values.iter().map(|secret| secret.to_string_lossy()) {
                words[1..].iter_mut().for_each(|word| *word = word.replace(&*secret, "***"));
            }
        }
        written.report.push(format!("It runs:\n  {}", words.join("\n    ")));
        let advice = [
            (
                self.dev.is_some(),
                "It rebuilds the server as you edit it, and `traffic` shows its calls.",
            ),
            (
                self.dev.is_none() && cfg!(debug_assertions),
                "That is a debug build. For daily use, install a release build.",
            ),
            (
                self.copy.is_some(),
                "It is a copy, as cargo cannot replace a running program on Windows. Install again after each build.",
            ),
            (
                cfg!(windows) && self.dev.is_none() && self.copy.is_none(),
                "Windows cannot replace a running program, so stop the server before you upgrade it.",
            ),
        ];
        written.advice.extend(advice.iter().filter(|it| it.0).map(|it| it.1.into()));
        Ok(written)
    }

    /// Starts the server with the variables that the host will give it, and gives any warning.
    pub(super) fn try_out(&self, entry: &Entry<'_>) -> Outcome<Option<String>> {
        let (host, settings) = (entry.host, entry.get()?);
        let mut command = Command::new(&self.program);
        command.args(self.given.anchored()?);
        // For the user's own settings, hosts choose a working directory that is not this one.
        if let Some(elsewhere) = self.program.parent().filter(|_| !entry.is_project) {
            command.current_dir(elsewhere);
        }
        let mut is_faithful = ["envFile", "cwd"].iter().all(|key| settings.get(key).is_none());
        let listed = items(&settings[LISTED]).iter().map(|name| (plain(name), None));
        let set = members(&settings[host.env]).map(|(name, value)| {
            (name.clone(), Some(plain(value)).filter(|it| !host.variables.would_expand(it)))
        });
        for (name, value) in listed.chain(set) {
            // This process's variable stands in for one that the host has or asks for.
            match value.or_else(|| std::env::var(&name).ok()) {
                Some(value) => drop(command.env(name, value)),
                None if self.is_required(&name) => {
                    return Ok(Some(format!(
                        "the server was not tried, as {name} is not set here"
                    )));
                }
                None => is_faithful = false,
            }
        }
        match trial::start(&mut command, host.inherits) {
            Ok(tools) => Ok(long_names(entry, tools)),
            Err(said) if is_faithful => Err(format!(
                "the server does not start with these settings, so none is written:\n{said}\n\
                 If it needs a variable, add `--env KEY`."
            )),
            Err(said) => Ok(Some(format!(
                "without the host's variables, the server does not start:\n{said}"
            ))),
        }
    }

    fn is_required(&self, variable: &str) -> bool {
        self.given
            .untyped()
            .any(|it| it.is_required_set() && it.get_env() == Some(variable.as_ref()))
    }

    pub(super) fn update_copy(&self) -> Outcome<()> {
        let Some(copy) = &self.copy else { return Ok(()) };
        let failed = |error| format!("cannot copy the program to {}: {error}", copy.display());
        program::update(&self.program, copy).map_err(failed)
    }
}

/// Whether an entry gives the server this variable, in any of the host's ways.
fn has_variable(host: &Host, entry: &Value, name: &str) -> bool {
    [&entry[host.env], &entry["command"]["env"]].iter().any(|values| !values[name].is_null())
        || items(&entry[LISTED]).contains(&json!(name))
}

/// A variable's value with each path in it made absolute.
fn anchored(option: Option<&Arg>, value: &str) -> Outcome<String> {
    let Some(option) = option.filter(|it| is_path(it)) else { return Ok(value.into()) };
    let mut paths = Vec::new();
    for path in parts(option, value) {
        paths.push(unicode(std::path::absolute(path).unwrap_or(path.into()).into())?);
    }
    Ok(paths.join(&String::from_iter(option.get_value_delimiter())))
}

/// Gives the server a variable: by name where the host allows, and otherwise as a value.
fn carry(variable: &Variable<'_>, entry: &mut Entry<'_>, written: &mut Written) -> Outcome<()> {
    let (host, name, before) = (entry.host, variable.name.as_str(), entry.get()?);
    let listed = items(&before[LISTED]);
    let value = variable.value().map(|it| anchored(variable.option, it)).transpose()?;
    // The user has already chosen how the server gets it, and the entry may hold the only copy.
    if !variable.is_named && has_variable(host, &before, name) {
        let stored = before[host.env][name].as_str().filter(|it| !host.variables.would_expand(it));
        if stored.zip(value).is_some_and(|(stored, value)| stored != value) {
            written.warnings.push(format!(
                "{name} has another value here, and the entry keeps its own. To replace it: \
                 `--env {name}`."
            ));
        }
        return Ok(());
    }
    if !variable.is_needed {
        written.warnings.extend(value.map(|_| {
            format!("{name} is set here, and not in the entry. To add it: `--env {name}`.")
        }));
        return Ok(());
    }
    let is_plain = !variable.is_named && !variable.is_secret();
    let is_by_value = variable.typed.is_some() || is_plain || host.variables == Variables::None;
    if let Some(value) = value.filter(|_| is_by_value) {
        written.note_value(name, variable.is_secret());
        return entry.set(&[host.env, name], json!(entry.literal(name, &value)?));
    }
    let (title, about) = (host.title, variable.description());
    if host.has_inputs && !variable.is_named {
        let reference = entry.ask_for(name, &about)?;
        written.advice.push(format!("{title} will ask for {name}, and keep it safe."));
        return entry.set(&[host.env, name], json!(reference));
    }
    let about = if variable.option.is_some() { format!(" ({about})") } else { String::new() };
    if host.variables == Variables::None {
        // Errors lose whatever follows a secret's name and `=`, so this cannot spell out the name.
        return Err(format!("`{name}`{about} is not set here; set it, or use `--env KEY=VALUE`"));
    }
    if host.variables == Variables::Listed && !listed.contains(&json!(name)) {
        if !listed.iter().all(Value::is_string) {
            return Err(
                entry.refusal(&format!("its `{LISTED}` holds tables; add `{name}` by hand"))
            );
        }
        entry.set(&[LISTED], [listed, &[json!(name)]].concat().into())?;
    }
    written.advice.push(format!("{title} must itself start with {name} set{about}."));
    entry.set(&[host.env, name], json!(host.variables.reference(name)))
}

/// A warning of the tools whose names are too long once this host adds the entry's. A server with a
/// name that is unfit by itself does not start.
fn long_names(Entry { host, name, .. }: &Entry<'_>, mut tools: Vec<String>) -> Option<String> {
    let longest = (host.longest_name)(name.len());
    tools.retain(|tool| tool.len() > longest);
    (!tools.is_empty()).then(|| {
        format!(
            "{} may refuse `{}`, as the name `{name}` leaves {longest} characters for a tool's; \
             choose a shorter one with `--as`.",
            host.title,
            tools.join("`, `")
        )
    })
}
