//! The words that lead a larger program to its server: the `mcp` of `mytool mcp install zed`.
//!
//! clap tells a subcommand nothing of what came before it, so they are found in the process's arguments.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgMatches, Command};

use super::Outcome;
use super::options::{spellings, takes_values, unicode};
use super::secrets::is_secret;
use crate::base::lists::Gather;

#[derive(Default)]
pub(super) struct Lead {
    words: Vec<String>,
    /// Those that name no command. They are the larger program's options, of which nothing is known.
    unknown: Vec<String>,
}

impl Lead {
    /// Finds the words before `command`, and parses the rest again, since the program may have taken
    /// its values out of `matches`. Global options count as the rest wherever they were typed.
    pub(super) fn find(command: &Command, matches: &ArgMatches) -> Outcome<(Self, ArgMatches)> {
        let typed = std::env::args_os().skip(1).collect_vec();
        let path = command.get_bin_name().unwrap_or_default().split(' ').skip(1).collect_vec();
        let names = command.get_all_aliases().chain([command.get_name()]).collect_vec();
        let is_nested = path.last() == Some(&command.get_name());
        let starts = (0..typed.len()).filter(|start| match start.checked_sub(1) {
            Some(before) => is_nested && names.iter().any(|name| typed[before] == *name),
            None => !is_nested,
        });
        for start in starts {
            let (words, mut rest) = take_globals(command, &typed[..start]);
            rest.extend_from_slice(&typed[start..]);
            let parsed = command.clone().no_binary_name(true).try_get_matches_from(rest).ok();
            let is_same = |it: &ArgMatches| it.subcommand_name() == matches.subcommand_name();
            if let Some(parsed) = parsed.filter(is_same) {
                let words: Vec<_> = words.into_iter().map(unicode).collect::<Outcome<_>>()?;
                let is_command = |word: &str| path.contains(&word) || names.contains(&word);
                let unknown = words.iter().filter(|word| !is_command(word)).cloned().collect_vec();
                return Ok((Self { words, unknown }, parsed));
            }
        }
        Err(format!(
            "cannot tell which arguments start the server; write `{}` in full, with options after it",
            command.get_name()
        ))
    }

    /// Each unknown word that is a value, and the option before it, if there is one.
    fn values(&self) -> Vec<(&str, &str)> {
        let (mut values, mut before) = (Vec::new(), "");
        for word in &self.unknown {
            let (name, value) = word.split_once('=').unwrap_or((before, word));
            values.extend((!value.starts_with('-')).then_some((name, value)));
            before = if word.starts_with('-') && !word.contains('=') { word } else { "" };
        }
        values
    }

    /// The words, for a host on this machine.
    pub(super) fn local(&self) -> Outcome<&[String]> {
        let Some((name, _)) = self.values().into_iter().find(|(name, it)| is_secret(name, it))
        else {
            return Ok(&self.words);
        };
        let name = if name.starts_with('-') { name } else { "an argument" };
        Err(format!(
            "`{name}` looks like a secret, and would be written as typed; give it in a variable, \
             with `--env`"
        ))
    }

    /// A warning for each value that could be a relative path, even of a file that is yet to be made.
    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (_, value) in self.values() {
            let is_other = value.contains("://") || value.bytes().all(|it| it.is_ascii_digit());
            if Path::new(value).is_relative() && !is_other {
                warnings.push(format!(
                    "`{value}` is written as typed; a host starts in another folder, so if that is \
                     a path, write it in full"
                ));
            }
        }
        warnings
    }

    /// The words, for other people's machines.
    #[cfg(feature = "bundle")]
    pub(super) fn portable(&self) -> Outcome<&[String]> {
        if self.unknown.is_empty() {
            return Ok(&self.words);
        }
        Err("a bundle cannot hold the arguments that come before the server's command, as they may \
             be paths or secrets; leave them out"
            .into())
    }
}

/// Divides `words` into the others, and those that give one of `command`'s global options.
fn take_globals(command: &Command, words: &[OsString]) -> (Vec<OsString>, Vec<OsString>) {
    let (mut others, mut globals, mut words) = (Vec::new(), Vec::new(), words.iter().cloned());
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let name = text.split('=').next().unwrap_or_default();
        let is_named = |it: &&Arg| it.is_global_set() && spellings(it).any(|it| it == name);
        let Some(option) = command.get_arguments().find(is_named) else {
            others.push(word);
            continue;
        };
        globals.push(word);
        if name == text && takes_values(option) {
            let count = option.get_num_args().map_or(1, |count| count.min_values());
            globals.extend(words.by_ref().take(count));
        }
    }
    (others, globals)
}
