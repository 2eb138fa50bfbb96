//! Keeps the author's own data out of the packages.
//!
//! Set-up runs on the author's machine, and may describe a tool from a private database. The binary
//! is shipped anyway, so text that is found in it is safe to repeat, and other text is left out.

use serde_json::Value;

use crate::app::cli::Outcome;
use crate::app::cli::terminal::Terminal;
use crate::base::json::object;
use crate::model::core::Identity;
use crate::transport::in_process::connection::Connection;

/// The text that is compiled into a binary.
pub(super) struct Compiled<'a>(&'a [u8]);

/// What a server says of itself to people.
pub(in crate::app::cli) struct Labels {
    pub(super) title: Option<String>,
    pub(super) description: Option<String>,
    pub(super) website: Option<String>,
}

/// What a server offers, as far as that may be published.
pub(super) struct Offer {
    /// Their names and summaries.
    pub(super) tools: Vec<Value>,
    pub(super) has_unlisted_tools: bool,
    pub(super) can_change: bool,
    /// The tools that are unlisted or have lost their summary.
    withheld: Vec<String>,
}

impl Labels {
    pub(in crate::app::cli) fn of(server: &Identity) -> Self {
        let Identity { title, description, website, .. } = server;
        Self { title: title.clone(), description: description.clone(), website: website.clone() }
    }
}

impl<'a> Compiled<'a> {
    pub(super) fn new(program: &'a [u8]) -> Self {
        Self(program)
    }

    fn has(&self, text: &str) -> bool {
        memchr::memmem::find(self.0, text.as_bytes()).is_some()
    }

    /// A doc comment is compiled a line at a time.
    fn has_lines(&self, text: &str) -> bool {
        text.lines().all(|line| self.has(line.trim()))
    }

    /// A group's prefix is joined to its tools' names at run time.
    fn has_words(&self, name: &str) -> bool {
        name.split(['_', '-', '.']).all(|word| self.has(word))
    }

    /// The server's labels. Where set-up made one of other text, it is the one from before.
    pub(super) fn labels(&self, server: &Identity, before_set_up: &Labels) -> Labels {
        let pick = |now: &Option<String>, before: &Option<String>| {
            now.as_ref().filter(|text| self.has_lines(text)).or(before.as_ref()).cloned()
        };
        Labels {
            title: pick(&server.title, &before_set_up.title),
            description: pick(&server.description, &before_set_up.description),
            website: pick(&server.website, &before_set_up.website),
        }
    }
}

impl Offer {
    pub(super) fn of(
        connection: &mut Connection,
        compiled: &Compiled<'_>,
        terminal: &mut Terminal,
    ) -> Outcome<Self> {
        let all = connection.list::<Value>("tools", terminal)?;
        let (mut tools, mut withheld) = (Vec::new(), Vec::new());
        for tool in &all {
            let [name, description] =
                ["name", "description"].map(|key| tool[key].as_str().unwrap_or_default());
            let summary = description.split("\n\n").next().unwrap_or_default();
            let is_named = compiled.has_words(name);
            if is_named && compiled.has_lines(summary) {
                tools.push(object! {"name": name, "description": summary});
            } else {
                tools.extend(is_named.then(|| object! {"name": name}));
                withheld.push(name.to_owned());
            }
        }
        Ok(Self {
            has_unlisted_tools: tools.len() < all.len(),
            can_change: connection.core.can_change,
            tools,
            withheld,
        })
    }

    pub(super) fn note(&self) -> Option<String> {
        (!self.withheld.is_empty()).then(|| {
            format!(
                "Text that is not in the binary may be your data, so the manifest does not describe: {}.",
                self.withheld.join(", ")
            )
        })
    }
}
