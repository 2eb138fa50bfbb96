//! Who is calling, and what they can do.

#[cfg(feature = "http")]
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::Revision;
use crate::base::json::{member, object, text_of};
use crate::base::lists::Gather;
use crate::protocol::error::excerpt;
use crate::protocol::extensions::{self, APP_MIME_TYPE, APPS};
use crate::protocol::revision::Feature;

/// The program that is calling. It describes itself, so base no security decision on this.
#[derive(Debug, Clone, PartialEq)]
pub struct Client {
    revision: Revision,
    name: Option<String>,
    version: Option<String>,
    capabilities: Vec<Capability>,
    extensions: Map<String, Value>,
}

/// Something that a client may be able to do for a server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Show the user a form: [`ask`](crate::Context::ask) and [`confirm`](crate::Context::confirm).
    Forms,
    /// Send the user to a web page: [`open_url`](crate::Context::open_url).
    Urls,
    /// Ask its model: [`sample`](crate::Context::sample).
    Sampling,
    /// Name the folders that the user is working in: [`roots`](crate::Context::roots).
    Roots,
    /// Show an MCP App: the page of a tool's [`ui`](crate::Tool::ui).
    Apps,
}

impl Client {
    /// The client's name, if it gave one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The client's version, if it gave one.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// The revision of the protocol that this request is in.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// Whether the client has declared a capability.
    pub fn supports(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// The extensions that the client has declared, by their ids, each with its settings.
    ///
    /// One is left out if it would take them past 16 KiB of JSON, or past 1 KiB before 2026-07-28.
    pub fn extensions(&self) -> &Map<String, Value> {
        &self.extensions
    }

    /// `info` and `declared` are JSON of any size, so they are read as text.
    pub(crate) fn new(revision: Revision, info: &str, declared: &str) -> Self {
        let text = |key| text_of(member(info, key)).map(|it| excerpt(&it));
        let has = |json, key| member(json, key).starts_with('{');
        let elicitation = member(declared, "elicitation");
        let (form, url) = (has(elicitation, "form"), has(elicitation, "url"));
        let is_declared = |capability: &Capability| match capability {
            // A client that names no mode has forms alone.
            Capability::Forms => {
                revision.has(Feature::Forms) && elicitation.starts_with('{') && (form || !url)
            }
            Capability::Urls => revision.has(Feature::UrlQuestions) && url,
            Capability::Sampling => has(declared, "sampling"),
            Capability::Roots => has(declared, "roots"),
            Capability::Apps => extensions::has_apps(declared),
        };
        let capabilities = Capability::ALL.into_iter().filter(is_declared).collect_vec();
        let extensions = extensions::read(revision, declared);
        Self { revision, name: text("name"), version: text("version"), capabilities, extensions }
    }

    /// The client as an `initialize` would describe it, for a session's token to carry.
    #[cfg(feature = "http")]
    pub(crate) fn to_handshake(&self) -> Value {
        let mut declared = Capability::declare(&self.capabilities);
        for (id, settings) in &self.extensions {
            declared["extensions"][id] = settings.clone();
        }
        let info = object! {"name": self.name, "version": self.version};
        Value::Array(vec![self.revision.as_str().into(), info, declared])
    }

    #[cfg(feature = "http")]
    pub(crate) fn from_handshake(json: &[u8]) -> Option<Self> {
        let (revision, info, declared): (_, &RawValue, &RawValue) =
            crate::base::json::from_bytes(json)?;
        Some(Self::new(revision, info.get(), declared.get()))
    }
}

impl Capability {
    pub(crate) const ALL: [Self; 5] =
        [Self::Forms, Self::Urls, Self::Sampling, Self::Roots, Self::Apps];

    /// The `capabilities` of a client that has these.
    pub(crate) fn declare(capabilities: &[Self]) -> Value {
        let mut declared = object! {};
        for capability in capabilities {
            let place = match capability {
                Self::Forms => &mut declared["elicitation"]["form"],
                Self::Urls => &mut declared["elicitation"]["url"],
                Self::Sampling => &mut declared["sampling"],
                Self::Roots => &mut declared["roots"],
                Self::Apps => {
                    declared["extensions"][APPS] = object! {"mimeTypes": [APP_MIME_TYPE]};
                    continue;
                }
            };
            *place = object! {};
        }
        declared
    }

    pub(crate) fn purpose(self) -> &'static str {
        match self {
            Self::Forms => "ask the user a question",
            Self::Urls => "send the user to a web page",
            Self::Sampling => "ask the client's model",
            Self::Roots => "ask for the client's folders",
            Self::Apps => "show an App",
        }
    }
}
