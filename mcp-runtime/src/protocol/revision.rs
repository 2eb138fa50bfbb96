//! The protocol's revisions and how they differ. No other module compares two revisions.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::json;
use crate::base::lists::Gather;

/// A revision of the Model Context Protocol. Every server speaks all of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
#[non_exhaustive]
pub enum Revision {
    /// The first revision.
    V2024_11_05,
    /// Adds tool hints, audio and batches.
    V2025_03_26,
    /// Adds structured results, titles and forms, and drops batches.
    V2025_06_18,
    /// Adds icons and URL questions. The last with the `initialize` handshake.
    V2025_11_25,
    /// Stateless: each request says who the client is.
    V2026_07_28,
}

/// Something that only some revisions have.
#[derive(Clone, Copy)]
pub(crate) enum Feature {
    /// Structured results that are not objects.
    AnyStructuredData,
    Audio,
    Batches,
    CompletionsCapability,
    Forms,
    /// `initialize`, `ping`, `logging/setLevel`, `resources/subscribe` and requests to the client.
    Handshake,
    /// Icons, and the server's description and website.
    Icons,
    ItemMeta,
    ModificationTimes,
    ProgressMessages,
    ResourceLinks,
    /// Defaults, titled choices and multiple choice in forms.
    RichForms,
    /// `server/discover`, `subscriptions/listen`, `resultType`, cache hints and rounds of questions.
    Stateless,
    StructuredResults,
    Titles,
    ToolHints,
    UrlQuestions,
}

impl Revision {
    /// Every revision, newest first.
    pub const ALL: &[Self] = &[
        Self::V2026_07_28,
        Self::V2025_11_25,
        Self::V2025_06_18,
        Self::V2025_03_26,
        Self::V2024_11_05,
    ];

    /// The revision's name on the wire, such as `2026-07-28`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    pub(crate) fn parse(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|revision| revision.as_str() == name)
    }

    /// The answer to `initialize`: what the client asked for, or else the newest with a handshake.
    pub(crate) fn negotiate(requested: &str) -> Self {
        let known = Self::parse(requested).filter(|revision| revision.has(Feature::Handshake));
        known.unwrap_or(Self::V2025_11_25)
    }

    pub(crate) fn has(self, feature: Feature) -> bool {
        use Feature::*;
        match feature {
            Batches => self == Self::V2025_03_26,
            Audio | CompletionsCapability | ProgressMessages | ToolHints => {
                self >= Self::V2025_03_26
            }
            Forms | ItemMeta | ModificationTimes | ResourceLinks | StructuredResults | Titles => {
                self >= Self::V2025_06_18
            }
            Icons | RichForms | UrlQuestions => self >= Self::V2025_11_25,
            Handshake => self <= Self::V2025_11_25,
            AnyStructuredData | Stateless => self >= Self::V2026_07_28,
        }
    }

    pub(crate) fn resource_not_found_code(self) -> i32 {
        if self.has(Feature::Stateless) { -32602 } else { -32002 }
    }

    /// Starts a JSON object that leaves out what this revision does not define.
    pub(crate) fn object(self) -> Object {
        Object { revision: self, members: Vec::new() }
    }

    /// Rewrites a form's fields in the terms that this revision has.
    pub(crate) fn adapt_form(self, form: &mut Value) -> Result<(), String> {
        let fields = form.get_mut("properties").and_then(Value::as_object_mut);
        let Some(fields) = fields.filter(|_| !self.has(Feature::RichForms)) else { return Ok(()) };
        for (name, field) in fields {
            let Some(field) = field.as_object_mut() else { continue };
            match field.get("type").and_then(Value::as_str) {
                Some("array") => {
                    return Err(format!(
                        "The client speaks MCP {self}, whose forms cannot hold the list `{name}`."
                    ));
                }
                Some("boolean") => {}
                _ => drop(field.remove("default")),
            }
            if let Some(Value::Array(choices)) = field.remove("oneOf") {
                let column =
                    |key| choices.iter().map(|choice| choice[key].clone()).collect_vec().into();
                field.insert("enum".into(), column("const"));
                field.insert("enumNames".into(), column("title"));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl From<Revision> for &str {
    fn from(revision: Revision) -> Self {
        revision.as_str()
    }
}

impl TryFrom<String> for Revision {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::parse(&name).ok_or_else(|| format!("`{name}` is not a revision of MCP"))
    }
}

/// A JSON object under construction for one revision. `None` values are left out, and the rest
/// keep the order in which they were first set.
pub(crate) struct Object {
    revision: Revision,
    members: Vec<(String, Box<RawValue>)>,
}

impl Object {
    pub(crate) fn set(self, key: &str, value: impl Serialize) -> Self {
        self.insert(key, json::raw(&value))
    }

    #[inline(never)]
    fn insert(mut self, key: &str, value: Box<RawValue>) -> Self {
        match self.members.iter_mut().find(|(own, _)| own == key) {
            _ if value.get() == "null" => {}
            Some((_, old)) => *old = value,
            None => self.members.push((key.to_owned(), value)),
        }
        self
    }

    pub(crate) fn set_if(self, feature: Feature, key: &str, value: impl Serialize) -> Self {
        if self.revision.has(feature) { self.set(key, value) } else { self }
    }

    pub(crate) fn unless_empty(self) -> Option<Self> {
        Some(self).filter(|object| !object.members.is_empty())
    }
}

impl Serialize for Object {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.members.iter().map(|(key, value)| (key, value)))
    }
}
