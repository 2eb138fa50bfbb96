//! The author's options and commands win: one of ours with the same name gets `mcp-` before it.
//!
//! An option of ours keeps its id, so the code that reads it never knows.

use clap::{Arg, ArgAction, Command};

use super::flag;
use super::options::spellings;
use crate::base::lists::Gather;

const PREFIX: &str = "mcp-";
/// Our commands carry this in a setting that has no effect on a command without subcommands.
const MARK: &str = "STANDARD";

pub(super) fn is_standard(option: &Arg) -> bool {
    option.get_id().as_str().starts_with(['-', '<'])
}

pub(super) fn mark(command: Command) -> Command {
    command.subcommand_value_name(MARK)
}

/// The usual name of a command, if it is one of ours.
pub(super) fn standard_name(command: &Command) -> Option<&str> {
    let is_ours = command.get_subcommand_value_name() == Some(MARK);
    is_ours.then(|| command.get_name().trim_start_matches(PREFIX))
}

/// Renames whatever of ours clashes. Doing so twice changes nothing.
pub(super) fn settle(mut command: Command) -> Command {
    let taken = spelt(&command, |_| true);
    let is_taken = |command: &Command, id: &str, short: &str| {
        taken.iter().any(|it| it == short || it.strip_prefix("--") == Some(id))
            || command.get_arguments().any(|own| own.get_id() == id)
    };
    // clap's own two flags cannot be renamed, so ours take their place.
    if !command.is_disable_help_flag_set() && is_taken(&command, "help", "-h") {
        let help = flag("--help", "Print help").short('h').action(ArgAction::Help).global(true);
        command = command.disable_help_flag(true).arg(help);
    }
    if !command.is_disable_version_flag_set() && is_taken(&command, "version", "-V") {
        let version = flag("--version", "Print version").short('V').action(ArgAction::Version);
        command = command.disable_version_flag(true).arg(version);
    }
    let inherited = spelt(&command, Arg::is_global_set);
    let own = command.get_subcommands().filter(|it| standard_name(it).is_none());
    let names = own.flat_map(|own| own.get_all_aliases().chain([own.get_name()]));
    let names = names.map(String::from).collect_vec();
    command.mut_args(|option| give_way(option, &taken)).mut_subcommands(|command| {
        if standard_name(&command).is_none() {
            return command;
        }
        let taken = [spelt(&command, |_| true), inherited.clone()].concat();
        let name = free(command.get_name(), |name| names.iter().any(|own| own == name));
        command.name(name).mut_args(|option| give_way(option, &taken))
    })
}

/// Every spelling of the author's options that are `wanted`.
fn spelt(command: &Command, wanted: fn(&Arg) -> bool) -> Vec<String> {
    let own = command.get_arguments().filter(|it| !is_standard(it) && wanted(it));
    own.flat_map(spellings).collect_vec()
}

fn give_way(option: Arg, taken: &[String]) -> Arg {
    let Some(long) = option.get_long().filter(|_| is_standard(&option)) else { return option };
    let long = free(long, |long| taken.contains(&format!("--{long}")));
    let short = option.get_short().filter(|letter| !taken.contains(&format!("-{letter}")));
    option.long(long).short(short)
}

fn free(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = name.to_owned();
    while is_taken(&name) {
        name.insert_str(0, PREFIX);
    }
    name
}
