//! The environment variables that a server is to be given, and which of them are secret.

use clap::{Arg, ArgMatches};

use super::options::{Given, description, is_path, takes_values};
use super::{ENV, Outcome, values};
pub(super) use crate::base::secrets::is_secret;

/// A variable that `--env` names, or that one of the server's own options reads.
pub(super) struct Variable<'a> {
    pub(super) name: String,
    /// The value after `--env KEY=`.
    pub(super) typed: Option<&'a str>,
    /// Its value in this process, unless that is empty.
    pub(super) present: Option<String>,
    /// The option that reads it.
    pub(super) option: Option<&'a Arg>,
    /// Whether `--env` names it.
    pub(super) is_named: bool,
    /// Whether `--env` names it, or the server cannot start without it.
    pub(super) is_needed: bool,
}

/// Those that `--env` names, and then those of the options that were not typed.
pub(super) fn variables<'a>(
    given: &Given<'a>,
    matches: &'a ArgMatches,
) -> Outcome<Vec<Variable<'a>>> {
    let read = || given.untyped().filter_map(|option| Some((option.get_env()?.to_str()?, option)));
    let named = values(matches, ENV).map(variable).collect::<Outcome<Vec<_>>>()?;
    let is_named = |name: &str| named.iter().any(|(key, _)| *key == name);
    let others = read().filter(|(name, _)| !is_named(name)).map(|(name, _)| (name, None));
    // Of two with one name, the later counts.
    let all: indexmap::IndexMap<_, _> = named.iter().copied().chain(others).collect();
    let describe = |(name, typed): (&str, Option<&'a str>)| {
        let option = read().find(|(own, _)| *own == name).map(|(_, option)| option);
        Variable {
            name: name.into(),
            typed,
            present: std::env::var(name).ok().filter(|value| !value.is_empty()),
            option,
            is_named: is_named(name),
            is_needed: is_named(name) || option.is_some_and(Arg::is_required_set),
        }
    };
    Ok(all.into_iter().map(describe).collect())
}

impl Variable<'_> {
    pub(super) fn value(&self) -> Option<&str> {
        self.typed.or(self.present.as_deref())
    }

    /// Authors read keys from variables, whatever they call them. So an option's variable is a
    /// secret, unless the option shows that it is not: a path, a flag, a choice, or with a default.
    pub(super) fn is_secret(&self) -> bool {
        let looks_secret = is_secret(&self.name, self.value().unwrap_or(&self.name));
        let Some(option) = self.option else { return looks_secret };
        if is_path(option) || !takes_values(option) || !option.get_possible_values().is_empty() {
            return false;
        }
        let is_unknown = self.typed.is_none() && option.get_default_values().is_empty();
        looks_secret || is_unknown || option.is_hide_env_values_set()
    }

    /// What to tell whoever must supply it.
    pub(super) fn description(&self) -> String {
        let documented = self.option.filter(|option| option.get_help().is_some());
        documented.map_or_else(|| format!("The environment variable {}", self.name), description)
    }
}

/// Splits `KEY=VALUE` or `KEY`.
fn variable(setting: &str) -> Outcome<(&str, Option<&str>)> {
    let (key, value) = setting.split_once('=').map_or((setting, None), |(key, it)| (key, Some(it)));
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err("`--env` takes KEY=VALUE or KEY, with letters, digits and `_` in KEY".into());
    }
    Ok((key, value))
}
