//! How the packed server is started: what is fixed, and what whoever installs it is asked for.
//!
//! Paths and secrets are this machine's, so their values are never packed.

use std::path::Path;
use std::process::Command;

use clap::{Arg, ArgAction, ArgMatches, ValueHint};

use super::UNASKED;
use crate::app::cli::choice::is_choice;
use crate::app::cli::options::{Given, Use, description, is_path, unicode, words};
use crate::app::cli::secrets::{Variable, variables};
use crate::app::cli::{Outcome, program, trial, values};

pub(super) struct Settings<'a> {
    /// The words that lead a larger program to its server.
    pub(super) lead: Vec<String>,
    /// Each is as it was given, unless it has a question.
    pub(super) arguments: Vec<(Use<'a>, Option<Question>)>,
    /// Each has its typed value, unless it has a question.
    pub(super) variables: Vec<(Variable<'a>, Option<Question>)>,
}

/// A value that whoever installs the server supplies.
pub(super) struct Question {
    pub(super) key: String,
    pub(super) description: String,
    pub(super) kind: Kind,
    pub(super) default: Option<String>,
    pub(super) is_required: bool,
    pub(super) is_secret: bool,
    pub(super) is_list: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    File,
    Folder,
}

impl<'a> Settings<'a> {
    pub(super) fn new(given: &mut Given<'a>, matches: &'a ArgMatches) -> Outcome<Self> {
        let mut variables = with_typed_secrets(given, matches)?;
        given
            .leave_to_variables(&|name| variables.iter().any(|it| it.is_needed && it.name == name));
        let is_variable =
            |option: &Arg| variables.iter().any(|it| it.is_needed && it.option == Some(option));

        // A host starts a server in no particular folder, so even an unset path is asked for.
        let mut unset: Vec<_> = given.unset_paths().collect();
        for name in values(matches, UNASKED) {
            let is_named =
                |it: &Use<'_>| it.name().trim_start_matches('-') == name.trim_start_matches('-');
            unset.remove(unset.iter().position(is_named).ok_or_else(|| {
                format!("`{name}` is not a path option that is unset; leave out `{UNASKED}`")
            })?);
        }
        let mut arguments: Vec<(Use<'a>, Option<Question>)> = Vec::new();
        for used in unset.iter().chain(&given.uses).filter(|used| !is_variable(used.option)) {
            let is_local = is_path(used.option) || used.is_secret();
            let is_repeated = given.uses.iter().filter(|it| it.option == used.option).count() > 1;
            if !is_local {
                let name = used.name();
                used.values.iter().try_for_each(|it| literal(&name, &unicode(it.clone())?))?;
            }
            // The manifest lists the tools that were chosen, so the choice is no setting.
            if is_choice(used.option) || !is_local && (used.values.len() != 1 || is_repeated) {
                arguments.extend((!used.is_default).then(|| (used.clone(), None)));
            } else if !arguments.iter().any(|(it, asks)| asks.is_some() && it.option == used.option)
            {
                arguments.push((used.clone(), Some(Question::for_option(used))));
            }
        }

        // An argument would override the variable.
        let is_argument = |option: &Arg| arguments.iter().any(|(used, _)| used.option == option);
        variables.retain(|it| {
            it.is_needed || it.option.is_some_and(|it| !is_argument(it) && !it.is_hide_set())
        });
        let variables =
            variables.into_iter().map(|it| Question::for_variable(&it).map(|asks| (it, asks)));
        let variables = variables.collect::<Outcome<_>>()?;
        Ok(Self { lead: given.lead.portable()?.to_vec(), arguments, variables })
    }

    /// The questions that a bundle asks. It leaves out a variable that may be unset, since a host
    /// would pass on the placeholder of one that got no answer.
    pub(super) fn questions(&self) -> impl Iterator<Item = &Question> {
        let variables = self.needed_variables().filter_map(|(_, question)| question.as_ref());
        self.arguments.iter().filter_map(|(_, question)| question.as_ref()).chain(variables)
    }

    pub(super) fn needed_variables(
        &self,
    ) -> impl Iterator<Item = &(Variable<'a>, Option<Question>)> {
        self.variables.iter().filter(|(variable, _)| variable.is_needed)
    }

    /// Starts the server as a host will, with this machine's values as the answers.
    pub(super) fn try_out(&self, given: &Given<'_>) -> Outcome<()> {
        let mut command = Command::new(program()?);
        command.args(given.anchored()?).current_dir(std::env::temp_dir());
        for (variable, question) in self.needed_variables() {
            let Some(value) = variable.value() else { continue };
            let is_path = question.as_ref().is_some_and(|it| it.kind != Kind::Text);
            let absolute = std::path::absolute(value).ok().filter(|_| is_path);
            command.env(&variable.name, absolute.unwrap_or(value.into()));
        }
        trial::start(&mut command, trial::is_basic).map(drop).map_err(|said| {
            format!(
                "the server does not start as a host would start it, in another folder and without \
                 your variables. Name each that it needs with `--env KEY`. It said:\n{said}"
            )
        })
    }

    pub(super) fn note(&self) -> Option<String> {
        let keys: Vec<_> = self.questions().map(|question| &*question.key).collect();
        (!keys.is_empty())
            .then(|| format!("Whoever installs it is asked for: {}.", keys.join(", ")))
    }
}

impl Question {
    fn for_option(used: &Use<'_>) -> Self {
        let Use { option, values, .. } = used;
        let kind = Kind::of(option, values);
        let is_shared = kind == Kind::Text && !used.is_secret();
        let is_list = option.is_positional() && matches!(option.get_action(), ArgAction::Append);
        Self {
            key: option.get_id().to_string(),
            description: description(option),
            kind,
            default: is_shared.then(|| values[0].to_string_lossy().into()),
            is_required: !is_shared,
            is_secret: used.is_secret(),
            is_list: is_list && kind != Kind::Text,
        }
    }

    /// There is none for a variable whose value is packed.
    fn for_variable(variable: &Variable<'_>) -> Outcome<Option<Self>> {
        let Variable { name, option, .. } = variable;
        let kind = option.map_or(Kind::Text, |it| Kind::of(it, variable.value().as_slice()));
        match variable.typed {
            Some(_) if variable.is_secret() => Err(format!(
                "`{name}` looks like a secret, and a bundle is for sharing; use `--env {name}`, so \
                 that whoever installs it is asked"
            )),
            Some(value) if kind == Kind::Text => literal(name, value).map(|()| None),
            _ => Ok(Some(Self {
                key: name.clone(),
                description: variable.description(),
                kind,
                default: None,
                is_required: variable.is_needed,
                is_secret: variable.is_secret(),
                is_list: false,
            })),
        }
    }
}

impl Kind {
    fn of(option: &Arg, values: &[impl AsRef<Path>]) -> Self {
        let is_file = || values.iter().any(|path| path.as_ref().is_file());
        match option.get_value_hint() {
            _ if !is_path(option) => Self::Text,
            hint if hint == ValueHint::FilePath || is_file() => Self::File,
            _ => Self::Folder,
        }
    }
}

/// The words for these options, which [`Settings::new`] has found to be Unicode.
pub(super) fn spell(uses: &[Use<'_>]) -> Vec<String> {
    words(uses.iter()).iter().map(|word| word.to_string_lossy().into()).collect()
}

/// The server's variables. A secret that was typed is among them if its option reads one, since other
/// programs can see a process's arguments.
fn with_typed_secrets<'a>(
    given: &mut Given<'a>,
    matches: &'a ArgMatches,
) -> Outcome<Vec<Variable<'a>>> {
    // With nothing typed, every option's variable is found.
    let uses = std::mem::take(&mut given.uses);
    let mut all = variables(given, matches)?;
    given.uses = uses;
    for variable in all.iter_mut().filter(|it| it.typed.is_none()) {
        let is_its = |used: &&Use<'_>| !used.is_default && variable.option == Some(used.option);
        if let Some(Use { values, .. }) = given.uses.iter().find(is_its) {
            variable.present = values.first().map(|it| it.to_string_lossy().into());
            variable.is_needed = values.len() == 1 && variable.is_secret();
        }
    }
    Ok(all)
}

fn literal(name: &str, value: &str) -> Outcome<()> {
    if value.contains("${") {
        return Err(format!(
            "hosts would read the `${{` in `{name}` as a variable; change the value"
        ));
    }
    Ok(())
}
