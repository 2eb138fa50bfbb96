//! A server's own options: fitted in beside ours, read on either side of a command, and written
//! out again as the words that start the server.

use std::ffi::OsString;
use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};

use super::clashes::{self, is_standard};
use super::lead::Lead;
use super::secrets::{holds_secret, remember_option};
use super::{Outcome, carried_options, choice, commands, standard_options, terminal, traffic};

/// The options that decide how the server starts.
pub(super) struct Options {
    /// The whole command line, with any options of a larger program's that reach it.
    command: Command,
    /// Adds the options that set-up takes to a command.
    declare: fn(Command) -> Command,
    is_embedded: bool,
}

/// The options as they were given.
pub(super) struct Given<'a> {
    options: &'a Options,
    pub(super) lead: Lead,
    pub(super) uses: Vec<Use<'a>>,
}

/// One appearance of an option.
#[derive(Clone)]
pub(super) struct Use<'a> {
    pub(super) option: &'a Arg,
    pub(super) values: Vec<OsString>,
    /// Whether these are its default values, as it did not appear.
    pub(super) is_default: bool,
}

/// Adds our options and commands to a `command` that has the options which `declare` adds.
pub(super) fn join(command: Command, declare: fn(Command) -> Command) -> Command {
    let declared = declare(Command::new(""));
    let own = || declared.get_arguments();
    let carried = carried_options();
    let copies = || own().filter(|own| !own.is_positional()).chain(&carried).map(copy);
    let commands =
        commands().into_iter().map(|it| clashes::mark(it).args(copies()).mut_args(narrow));
    let is_greedy = |own: &Arg| {
        own.get_num_args().is_some_and(|count| count.max_values() > count.min_values())
            || own.is_positional() && matches!(own.get_action(), ArgAction::Append)
    };
    let has_greedy = command.get_arguments().any(is_greedy);
    // clap's help shows the value of an option's variable, unless told not to.
    let fit = |it: Arg| narrow(it.global(false).hide_env_values(true));
    let command = command
        .mut_args(|it| if own().any(|own| *own == it) { fit(it) } else { it })
        .args(standard_options().into_iter().map(narrow))
        .subcommands(commands)
        .subcommand_negates_reqs(true);
    clashes::settle(if has_greedy { command.subcommand_precedence_over_arg(true) } else { command })
}

impl Options {
    pub(super) fn new(command: Command, declare: fn(Command) -> Command) -> Self {
        // `join` hid every value from the help. From here on, only the author's choice marks a secret.
        let declared = declare(Command::new(""));
        let command =
            command.mut_args(|it| match declared.get_arguments().find(|own| **own == it) {
                Some(own) => it.hide_env_values(own.is_hide_env_values_set()),
                None => it,
            });
        Self { command, declare, is_embedded: false }
    }

    /// Says that the command is a part of a larger program's.
    pub(super) fn embedded(self) -> Self {
        Self { is_embedded: true, ..self }
    }

    /// The author's options, and those of ours that apply to every command.
    fn declared(&self) -> impl Iterator<Item = &Arg> {
        use ArgAction::{Help, HelpLong, HelpShort, Version};
        let options = self.command.get_arguments();
        let options =
            options.filter(|it| !matches!(it.get_action(), Help | HelpLong | HelpShort | Version));
        options.filter(|it| !is_standard(it) || choice::is_choice(it) || traffic::is_record(it))
    }

    /// The command of ours that was given, by its usual name, and its arguments.
    pub(super) fn command_in<'a>(
        &'a self,
        matches: &'a ArgMatches,
    ) -> Option<(&'a str, &'a ArgMatches)> {
        let (name, arguments) = matches.subcommand()?;
        Some((clashes::standard_name(self.command.find_subcommand(name)?)?, arguments))
    }

    /// Keeps secret options out of errors and the log, whether typed, defaulted or from a variable.
    pub(super) fn remember_secrets(&self, own: &ArgMatches) {
        for option in self.declared() {
            let values = own.try_get_raw(option.get_id().as_str()).into_iter().flatten().flatten();
            // A larger program may have taken its own options out of the matches.
            let variable = option.get_env().and_then(std::env::var_os);
            for value in values.chain(variable.as_deref()) {
                remember_option(option, &value.to_string_lossy());
            }
        }
    }

    /// All that an entry in a host's settings needs, to start the server as it was started here.
    pub(super) fn for_entry(&self, matches: &ArgMatches) -> Outcome<Given<'_>> {
        if !self.is_embedded {
            return Ok(self.given(matches));
        }
        let (lead, matches) = Lead::find(&self.command, matches)?;
        Ok(Given { lead, ..self.given(&matches) })
    }

    /// Gathers the options from both sides of the command.
    pub(super) fn given<'a>(&'a self, before: &ArgMatches) -> Given<'a> {
        let mut uses = Vec::new();
        for option in self.declared() {
            let id = option.get_id().as_str();
            let after = before.subcommand().map(|(_, after)| after);
            // clap has already brought a global option's values to both sides.
            let is_copied =
                |it: &&ArgMatches| !option.is_global_set() && it.try_contains_id(id).is_ok();
            let sides = [Some(before), after.filter(is_copied)];
            let typed =
                |side: &&ArgMatches| side.value_source(id) == Some(ValueSource::CommandLine);
            let mut sides: Vec<_> = sides.into_iter().flatten().filter(typed).collect();
            let is_default = sides.is_empty();
            match before.value_source(id).filter(|_| is_default && takes_values(option)) {
                Some(ValueSource::DefaultValue) => sides.push(before),
                // This shell's variable hides the default, which a host's server would still get.
                Some(ValueSource::EnvVariable) if !option.get_default_values().is_empty() => {
                    let mut values = Vec::new();
                    for default in option.get_default_values() {
                        values.extend(parts(option, &default.to_string_lossy()).map(Into::into));
                    }
                    uses.push(Use { option, values, is_default });
                }
                _ => {}
            }
            for side in sides {
                let used = |values| Use { option, values, is_default };
                match option.get_action() {
                    ArgAction::Count => uses.extend(vec![used(vec![]); side.get_count(id).into()]),
                    _ if takes_values(option) => {
                        let each = side.get_raw_occurrences(id).into_iter().flatten();
                        uses.extend(each.map(|values| used(values.map(Into::into).collect())));
                    }
                    _ => uses.push(used(vec![])),
                }
            }
        }
        Given { options: self, lead: Lead::default(), uses }
    }
}

impl Use<'_> {
    pub(super) fn name(&self) -> String {
        spellings(self.option).next().unwrap_or_else(|| self.option.get_id().to_string())
    }

    pub(super) fn is_secret(&self) -> bool {
        self.values.iter().any(|value| holds_secret(self.option, Some(&value.to_string_lossy())))
    }
}

impl<'a> Given<'a> {
    /// The visible, named path options that have neither a value nor a default.
    #[cfg(feature = "bundle")]
    pub(super) fn unset_paths(&self) -> impl Iterator<Item = Use<'a>> {
        let is_unset = |option: &&Arg| self.uses.iter().all(|used| used.option != *option);
        let paths = self.options.declared().filter(|it| {
            is_path(it) && !is_standard(it) && !it.is_positional() && !it.is_hide_set()
        });
        paths.filter(is_unset).map(|option| Use { option, values: Vec::new(), is_default: true })
    }

    pub(super) fn declared(&self) -> impl Iterator<Item = &'a Arg> + use<'a> {
        self.options.declared()
    }

    /// Forgets the defaults of the options whose variables the server is to get, since an argument
    /// would win over a variable.
    pub(super) fn leave_to_variables(&mut self, is_given: &dyn Fn(&str) -> bool) {
        let is_read = |it: &Arg| it.get_env().is_some_and(|name| is_given(&name.to_string_lossy()));
        self.uses.retain(|used| !used.is_default || !is_read(used.option));
    }

    /// The options that were not typed, and so may take their values from variables.
    pub(super) fn untyped(&self) -> impl Iterator<Item = &'a Arg> {
        let is_typed =
            |it: &Arg| self.uses.iter().any(|used| used.option == it && !used.is_default);
        self.options.declared().filter(move |it| !is_typed(it))
    }

    /// Parses set-up's options as one command line. A mistake ends the process, as clap's always do.
    pub(super) fn parse(&self) -> ArgMatches {
        self.parse_with(|option| option)
    }

    /// Like `parse`, for a server that is to get its variables from a host and not from here.
    pub(super) fn check(&self) {
        let excuse = |it: Arg| if it.get_env().is_some() { it.required(false) } else { it };
        self.options.remember_secrets(&self.parse_with(excuse));
    }

    fn parse_with(&self, adjust: fn(Arg) -> Arg) -> ArgMatches {
        let Options { command, declare, .. } = self.options;
        let name = command.get_bin_name().unwrap_or(command.get_name());
        let own = clashes::settle(declare(Command::new(name.to_owned())).mut_args(adjust));
        let is_own = |used: &&Use<'_>| own.get_arguments().any(|it| it == used.option);
        let words = words(self.uses.iter().filter(|used| !used.is_default).filter(is_own));
        own.no_binary_name(true).get_matches_from(words)
    }

    /// The words that start the server with the same options, in any working directory.
    pub(super) fn anchored(&self) -> Outcome<Vec<String>> {
        self.spelt(words(self.anchored_uses()?.iter()))
    }

    /// The same words, and then a command of ours, which is also given.
    #[cfg(debug_assertions)]
    pub(super) fn anchored_before(&self, name: &str) -> Outcome<(Vec<String>, &Command)> {
        let mut commands = self.options.command.get_subcommands();
        let command = commands.find(|it| clashes::standard_name(it) == Some(name));
        let command = command.expect("it is one of ours");
        // After `--` there can be no command, so the positional values go first.
        let uses = self.anchored_uses()?;
        let positional = uses.iter().filter(|used| used.option.is_positional());
        let mut all: Vec<_> = positional.flat_map(|used| used.values.clone()).collect();
        all.extend(words(uses.iter().filter(|used| !used.option.is_positional())));
        all.push(command.get_name().into());
        Ok((self.spelt(all)?, command))
    }

    fn spelt(&self, words: Vec<OsString>) -> Outcome<Vec<String>> {
        let lead = self.lead.local()?.iter().cloned().map(Ok);
        lead.chain(words.into_iter().map(unicode)).collect()
    }

    fn anchored_uses(&self) -> Outcome<Vec<Use<'a>>> {
        let is_loose = |used: &Use<'_>| {
            is_path(used.option) && used.values.iter().any(|path| Path::new(path).is_relative())
        };
        let mut uses = self.uses.clone();
        uses.retain(|used| !used.is_default || is_loose(used));
        for path in uses.iter_mut().filter(|used| is_loose(used)).flat_map(|used| &mut used.values)
        {
            let absolute = std::path::absolute(&path);
            *path = absolute.map_err(|error| format!("{path:?} is not a path: {error}"))?.into();
        }
        Ok(uses)
    }
}

pub(super) fn words<'a>(uses: impl Iterator<Item = &'a Use<'a>>) -> Vec<OsString> {
    let (mut words, mut positional) = (Vec::new(), Vec::new());
    for Use { option, values, .. } in uses {
        let Some(mut name) = spellings(option).next().map(OsString::from) else {
            positional.extend(values.iter().cloned());
            continue;
        };
        let delimiter = option.get_value_delimiter();
        if values.len() == 1 || values.len() > 1 && delimiter.is_some() {
            // With `=`, a value cannot pass for an option or a command.
            name.push("=");
            name.push(values.join(&OsString::from(delimiter.unwrap_or(',').to_string())));
            words.push(name);
        } else {
            words.extend([name].into_iter().chain(values.iter().cloned()));
        }
    }
    words.extend((!positional.is_empty()).then(|| "--".into()));
    words.extend(positional);
    words
}

pub(super) fn unicode(text: OsString) -> Outcome<String> {
    text.into_string().map_err(|text| format!("{text:?} is not Unicode, which hosts require"))
}

/// An option's doc comment on one line, without any default that it names.
pub(super) fn description(option: &Arg) -> String {
    let help = option.get_help().map_or_else(|| option.get_id().to_string(), ToString::to_string);
    let help = help.split_whitespace().collect::<Vec<_>>().join(" ");
    help.split(" [default:").next().unwrap_or_default().to_owned()
}

/// True of a `PathBuf`, unless it has another `value_hint`.
pub(super) fn is_path(option: &Arg) -> bool {
    matches!(option.get_value_hint(), ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath)
}

/// The values in one piece of text, which are several if the option has a delimiter.
pub(super) fn parts<'a>(option: &Arg, text: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(|c| Some(c) == option.get_value_delimiter())
}

pub(super) fn takes_values(option: &Arg) -> bool {
    option.get_action().takes_values()
}

/// Every way to write an option, with the main one first.
pub(super) fn spellings(option: &Arg) -> impl Iterator<Item = String> {
    let long = option.get_long().into_iter().chain(option.get_all_aliases().unwrap_or_default());
    let short =
        option.get_short().into_iter().chain(option.get_all_short_aliases().unwrap_or_default());
    long.map(|name| format!("--{name}")).chain(short.map(|letter| format!("-{letter}")))
}

/// An option as it is after a command: the same syntax, and none of the rules, which
/// [`Given::parse`] applies to both sides together.
fn copy(own: &Arg) -> Arg {
    let mut copy = Arg::new(own.get_id())
        .action(own.get_action().clone())
        .aliases(own.get_all_aliases().unwrap_or_default().into_iter().map(String::from))
        .short_aliases(own.get_all_short_aliases().unwrap_or_default())
        .short(own.get_short())
        .help(own.get_help().cloned().unwrap_or_default())
        .help_heading("Server options")
        .hide(own.is_hide_set());
    if let Some(long) = own.get_long() {
        copy = copy.long(long.to_owned());
    }
    if !takes_values(own) {
        return copy;
    }
    if let Some(count) = own.get_num_args() {
        copy = copy.num_args(count);
    }
    // The author's options are checked when set-up's are parsed. Ours have only this check.
    let is_ours = choice::is_choice(own);
    copy.value_parser(if is_ours {
        own.get_value_parser().clone()
    } else {
        clap::value_parser!(OsString)
    })
    .value_names(own.get_value_names().unwrap_or_default())
    .value_delimiter(own.get_value_delimiter())
    .require_equals(own.is_require_equals_set())
    .allow_hyphen_values(own.is_allow_hyphen_values_set())
    .allow_negative_numbers(own.is_allow_negative_numbers_set())
}

/// Fits an option's help into 80 columns, for which clap would need another crate.
fn narrow(option: Arg) -> Arg {
    let Some(help) = option.get_help() else { return option };
    let wrapped = terminal::wrap(&help.to_string(), 10);
    let lines: Vec<_> = wrapped.lines().map(str::trim_start).collect();
    option.help(lines.join("\n")).next_line_help(true)
}
