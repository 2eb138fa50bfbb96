//! The environment variables that a server is to be given, and which of them are secret.

use std::any::TypeId;

use clap::{Arg, ArgMatches};

use super::options::{Given, description, is_path, takes_values};
use super::{ENV, Outcome, values};
pub(super) use crate::base::secrets::is_secret;
use crate::base::secrets::{UNMISTAKABLE, remember, remember_setting};

/// Whether a value of this option must not be shared. With no value, whether anybody's might be.
pub(super) fn holds_secret(option: &Arg, value: Option<&str>) -> bool {
    let looks_secret =
        |name| is_secret(name, value.unwrap_or(if is_number(option) { "1" } else { name }));
    is_declared_secret(option, value) || !is_open(option) && names(option).any(looks_secret)
}

/// Keeps an option's value out of errors, the log and the record, if it is a secret.
pub(super) fn remember_option(option: &Arg, value: &str) {
    if is_open(option) {
        return;
    }
    names(option).for_each(|name| remember_setting(name, value));
    // A short value that is only presumed secret is often a word that messages need.
    let is_distinct = value.len() >= UNMISTAKABLE || option.is_hide_env_values_set();
    if is_distinct && is_declared_secret(option, Some(value)) {
        remember(value);
    }
}

/// Authors read keys from variables, whatever they call them. So an option that reads one holds a
/// secret, unless its type, its default or a harmless value shows that it does not.
fn is_declared_secret(option: &Arg, value: Option<&str>) -> bool {
    if option.get_env().is_none() || is_open(option) || value == Some("") {
        return false;
    }
    let value = value.unwrap_or_default();
    let has_default = option.get_default_values().iter().any(|it| !it.is_empty());
    let is_amount = is_number(option) && value.len() < UNMISTAKABLE;
    option.is_hide_env_values_set() || !(has_default || is_amount || is_plain_address(value))
}

/// A path, a flag or a choice is never a secret.
fn is_open(option: &Arg) -> bool {
    is_path(option) || !takes_values(option) || !option.get_possible_values().is_empty()
}

fn is_number(option: &Arg) -> bool {
    #[rustfmt::skip]
    const NUMBERS: [fn() -> TypeId; 12] = [
        TypeId::of::<u8>, TypeId::of::<u16>, TypeId::of::<u32>, TypeId::of::<u64>,
        TypeId::of::<i8>, TypeId::of::<i16>, TypeId::of::<i32>, TypeId::of::<i64>,
        TypeId::of::<usize>, TypeId::of::<isize>, TypeId::of::<f32>, TypeId::of::<f64>,
    ];
    NUMBERS.iter().any(|number| option.get_value_parser().type_id() == number())
}

/// Whether this is a URL with no user, no query, and nothing in its path as long as a key.
fn is_plain_address(value: &str) -> bool {
    value.split_once("://").is_some_and(|(_, rest)| {
        !rest.contains(['@', '?', '#', ';', '='])
            && rest.split('/').skip(1).all(|part| part.len() < UNMISTAKABLE)
    })
}

fn names(option: &Arg) -> impl Iterator<Item = &str> {
    let variable = option.get_env().and_then(|name| name.to_str());
    [variable, option.get_long(), Some(option.get_id().as_str())].into_iter().flatten()
}

/// Whether this is a variable's name, and not a token that the shell has put in a name's place.
pub(super) fn is_variable_name(text: &str) -> bool {
    let is_word = |word: &str| {
        let is_all = |test: fn(&u8) -> bool| word.as_bytes().iter().all(test);
        word.len() < 8
            || word.len() < 16 && (is_all(u8::is_ascii_uppercase) || is_all(u8::is_ascii_lowercase))
    };
    let is_usual = !text.starts_with(|c: char| c.is_ascii_digit()) && text.split('_').all(is_word);
    is_spelt_as_name(text) && (is_usual && !is_secret("", text) || std::env::var_os(text).is_some())
}

fn is_spelt_as_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The refusal of what [`is_variable_name`] rejects, which must not be shown.
pub(super) fn not_a_name(option: &str) -> String {
    format!(
        "`{option}` takes the name of a variable, and this looks like its value; leave out any `$`, \
         or if it is a name, set that variable here"
    )
}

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
    let reader = |name: &str| given.declared().find(|it| it.get_env() == Some(name.as_ref()));
    let named = values(matches, ENV).map(variable).collect::<Outcome<Vec<_>>>()?;
    for (name, value) in &named {
        // A token in base64 may end with `=`.
        let is_alone = value.is_none_or(|value| value.bytes().all(|byte| byte == b'='));
        if is_alone && reader(name).is_none() && !is_variable_name(name) {
            return Err(not_a_name(ENV));
        }
    }
    let is_named = |name: &str| named.iter().any(|(key, _)| *key == name);
    let read = given.untyped().filter_map(|option| option.get_env()?.to_str());
    let others = read.filter(|name| !is_named(name)).map(|name| (name, None));
    // Of two with one name, the later counts.
    let all: indexmap::IndexMap<_, _> = named.iter().copied().chain(others).collect();
    let describe = |(name, typed): (&str, Option<&'a str>)| {
        let option = reader(name);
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

    pub(super) fn is_secret(&self) -> bool {
        let Some(option) = self.option else {
            return is_secret(&self.name, self.value().unwrap_or(&self.name));
        };
        // A harmless value in this shell says nothing of the value that a host will have.
        holds_secret(option, self.typed) || holds_secret(option, self.value())
    }

    /// Whether its option's type shows that it is no secret. Free text could be one, even with a default.
    pub(super) fn is_harmless(&self) -> bool {
        self.option.is_some_and(|it| is_open(it) || is_number(it)) && !self.is_secret()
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
    if !is_spelt_as_name(key) {
        return Err("`--env` takes KEY=VALUE or KEY, with letters, digits and `_` in KEY".into());
    }
    Ok((key, value))
}
