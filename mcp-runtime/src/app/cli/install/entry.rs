//! This server's entry in a host's settings: where it is, whose it is, and changes to it.

use std::path::{Path, PathBuf};

use clap::ArgMatches;
use serde_json::{Value, json};

use super::document::{Document, INPUTS};
use super::hosts::{HOSTS, Host, choose};
use super::{FOREIGN, HOST, NAME, URL, USER, program};
use crate::app::cli::check::is_portable;
use crate::app::cli::terminal::{members, wrap};
use crate::app::cli::{Outcome, value};
use crate::base::json::object;
use crate::model::core::Identity;

pub(super) struct Entry<'a> {
    pub(super) host: &'static Host,
    pub(super) name: &'a str,
    /// Where the server is, if it is remote.
    pub(super) url: Option<&'a str>,
    pub(super) file: PathBuf,
    pub(super) is_project: bool,
    pub(super) document: Document,
    is_forced: bool,
}

impl<'a> Entry<'a> {
    /// The entry in settings that are still empty.
    pub(super) fn new(server: &'a Identity, matches: &'a ArgMatches) -> Outcome<Self> {
        let host = HOSTS.iter().find(|host| value(matches, HOST) == Some(host.id));
        let host = host.expect("clap takes only these hosts");
        let name = value(matches, NAME).unwrap_or(&server.name);
        if !is_portable(name) {
            let remedy = "use only letters, digits, `_` and `-`, with `--as NAME`";
            return Err(format!("hosts do not take {name:?} as a name; {remedy}"));
        }
        let is_project = !host.project_files.is_empty() && !matches.get_flag(USER);
        let file = if is_project {
            let here = std::env::current_dir().ok();
            here.and_then(|here| choose(&here, host.project_files)).ok_or("no working directory")
        } else {
            (host.user_file)().ok_or("cannot find your home folder; set HOME")
        }?;
        let (url, is_forced) = (value(matches, URL), matches.get_flag(FOREIGN));
        let document = Document::empty(host.format);
        Ok(Self { host, name, url, file, is_project, document, is_forced })
    }

    /// Reads the file, and gives the entry that it has. Another server's is refused, or if forced
    /// removed, so that its variables never reach this one.
    pub(super) fn open(&mut self) -> Outcome<Value> {
        self.document =
            Document::open(self.host.format, &self.file).map_err(|cause| self.refusal(&cause))?;
        let (before, settings) = (self.get()?, self.document.get(&[])?);
        let section = self.host.section;
        let is_server = |(_, it)| command(it).or(url(it)).is_some();
        if self.other_reader().unwrap_or(self.host).is_plain_json
            && settings[section].is_null()
            && members(&settings).any(is_server)
        {
            let cause =
                format!("adding `{section}` would hide its servers; move them under that key");
            return Err(self.refusal(&cause));
        }
        let own = crate::app::cli::program()?;
        let remedy = "choose another name with `--as`";
        let (other, remedy) = match (url(&before), command(&before)) {
            (Some(url), _) if self.url == Some(url) => return Ok(before),
            (Some(_), _) if self.url.is_some() => {
                ("a remote server at another address".into(), remedy)
            }
            (Some(_), _) => ("a remote server".into(), "give its address with `--url`"),
            (_, Some(it)) if self.url.is_none() && program::is_same(Path::new(it), &own) => {
                return Ok(before);
            }
            // A whole command line may hold a secret.
            (_, Some(it)) => (format!("run by `{}`", it.split(" -").next().unwrap_or(it)), remedy),
            _ if before.is_null() || before == object! {} => return Ok(before),
            _ => ("another kind of server".into(), remedy),
        };
        if self.is_forced {
            return self.set(&[], Value::Null).map(|()| before);
        }
        Err(self.refusal(&format!(
            "its `{}` is {other}, and not this one; {remedy}, or discard that entry with `{FOREIGN}`",
            self.name
        )))
    }

    pub(super) fn get(&self) -> Outcome<Value> {
        self.document.get(&[self.host.section, self.name]).map_err(|cause| self.refusal(&cause))
    }

    /// Sets a part of the entry, or with null removes it.
    pub(super) fn set(&mut self, keys: &[&str], value: Value) -> Outcome<()> {
        self.set_in_file(&[&[self.host.section, self.name], keys].concat(), value)
    }

    fn set_in_file(&mut self, keys: &[&str], value: Value) -> Outcome<()> {
        self.document.set(keys, &value).map_err(|cause| self.refusal(&cause))
    }

    /// Sets `type`, if the host wants one.
    pub(super) fn set_type(&mut self) -> Outcome<()> {
        let kind = self.host.types[usize::from(self.url.is_some())];
        kind.map_or(Ok(()), |kind| self.set(&["type"], json!(kind)))
    }

    /// Refuses text that the host would not take as it is. `name` stands for it, as it may be secret.
    pub(super) fn literal<'t>(&self, name: &str, text: &'t str) -> Outcome<&'t str> {
        if !self.host.variables.would_expand(text) {
            return Ok(text);
        }
        Err(format!(
            "{} would read a part of `{name}` as a variable; change the value, or have the host \
             pass on a variable of its own (see `install --help`)",
            self.host.title
        ))
    }

    /// Has the host ask the user for a secret, and gives the text that stands for the answer.
    pub(super) fn ask_for(&mut self, variable: &str, description: &str) -> Outcome<String> {
        let id = format!("{}.{variable}", self.name);
        let get = |keys| self.document.get(keys).map_err(|cause| self.refusal(&cause));
        let keys = [INPUTS, &id];
        if get(&keys)?.is_null() {
            if get(&keys[..1])?.is_null() {
                self.set_in_file(&[INPUTS], json!([]))?;
            }
            let input = object! {
                "type": "promptString", "id": id, "description": description, "password": true
            };
            self.set_in_file(&keys, input)?;
        }
        Ok(format!("${{input:{id}}}"))
    }

    /// Removes the entry, the inputs that were added for it, and what that leaves empty.
    pub(super) fn remove(&mut self, before: &Value) -> Outcome<()> {
        self.set(&[], Value::Null)?;
        if !self.document.is_changed() {
            return Ok(());
        }
        for (variable, value) in members(&before[self.host.env]) {
            let id = format!("{}.{variable}", self.name);
            let reference = format!("${{input:{id}}}");
            if *value == reference && !self.document.text.contains(&reference) {
                self.set_in_file(&[INPUTS, &id], Value::Null)?;
                self.remove_if_empty(INPUTS)?;
            }
        }
        self.remove_if_empty(self.host.section)
    }

    /// An empty section stays if it is all that the file is for, or if it has comments.
    fn remove_if_empty(&mut self, section: &str) -> Outcome<()> {
        let settings = self.document.get(&[])?;
        if [object! {}, json!([])].contains(&settings[section]) && members(&settings).count() > 1 {
            let with_section = self.document.text.clone();
            self.set_in_file(&[section], Value::Null)?;
            let comment_marks = |text: &str| text.matches(['/', '#']).count();
            if comment_marks(&self.document.text) != comment_marks(&with_section) {
                self.document.text = with_section;
            }
        }
        Ok(())
    }

    fn other_reader(&self) -> Option<&'static Host> {
        HOSTS.iter().find(|it| self.is_project && self.host.shares_with == Some(it.id))
    }

    /// What a host that reads the file will not like about it or the entry.
    pub(super) fn warnings(&self) -> Outcome<Vec<String>> {
        let (title, mut warnings) = (self.host.title, Vec::new());
        if self.host.splits_names && self.name.contains('_') {
            let name = self.name.replace('_', "-");
            warnings.push(format!("{title}'s rules misread a name with `_`; use `--as {name}`."));
        }
        let is_plain = || serde_json::from_str::<Value>(&self.document.whole_text()).is_ok();
        if self.host.is_plain_json && !is_plain() {
            warnings.push(format!(
                "{title} skips this file until it has no comments, trailing commas or byte order mark."
            ));
        }
        let Some(other) = self.other_reader() else { return Ok(warnings) };
        let read_now = self.file.parent().and_then(|here| choose(here, other.project_files));
        if let Some(hidden) = read_now.filter(|it| *it != self.file) {
            warnings.push(format!(
                "{} will read this new file in place of {}; move that file's servers here.",
                other.title,
                hidden.display()
            ));
        }
        let is_misread =
            |text| other.variables.would_expand(text) && !self.host.variables.would_expand(text);
        if self.get()?.to_string().split('"').any(is_misread) {
            warnings.push(format!(
                "{} also reads this file, and would take a part of this entry for a variable.",
                other.title
            ));
        }
        Ok(warnings)
    }

    /// A new file that `is_private` is for its owner alone.
    pub(super) fn save(&self, is_private: bool) -> Outcome<()> {
        if !self.document.is_changed() {
            return Ok(());
        }
        self.document.save(is_private).map_err(|cause| self.refusal(&cause))
    }

    pub(super) fn refusal(&self, cause: &str) -> String {
        let cause = wrap(&format!("It is unchanged, as {cause}."), 2);
        format!("cannot edit {}\n{cause}", self.file.display())
    }
}

/// The program that an entry runs. Zed's older form is `command: {path, args, env}`.
pub(super) fn command(entry: &Value) -> Option<&str> {
    let command = &entry["command"];
    [command, &command[0], &command["path"]].into_iter().find_map(Value::as_str)
}

/// Gemini CLI's older form is `httpUrl`.
fn url(entry: &Value) -> Option<&str> {
    entry["url"].as_str().or(entry["httpUrl"].as_str())
}
