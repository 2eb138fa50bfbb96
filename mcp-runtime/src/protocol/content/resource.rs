//! A resource as content: a link to it, or what it holds.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Icon;
use crate::Revision;
use crate::base::uri;
use crate::base::wire::{base64_member, close, member, text_member};
use crate::protocol::revision::{Feature, Object};

/// Points to a resource without holding it: in a tool's result, or among a template's members.
///
/// Clients before 2025-06-18 get a link in a result as a line of text.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Link {
    /// Where the resource is.
    pub uri: String,
    /// Its short name.
    pub name: String,
    /// A name for people to read.
    pub title: Option<String>,
    /// What it holds.
    pub description: Option<String>,
    /// Its MIME type.
    pub mime_type: Option<String>,
    /// Its size in bytes.
    pub size: Option<u64>,
    /// Its icons.
    #[serde(default)]
    pub icons: Vec<Icon>,
}

impl Link {
    /// A link to `uri`, shown as `name`.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            uri: uri.into(),
            name: name.into(),
            title: None,
            description: None,
            mime_type: None,
            size: None,
            icons: Vec::new(),
        }
    }

    /// A name for people to read.
    #[must_use]
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = Some(title.into());
        self
    }

    /// What the resource holds.
    #[must_use]
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = Some(description.into());
        self
    }

    /// The resource's MIME type. A template's members have the template's unless this is set.
    #[must_use]
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_type = Some(mime_type.into());
        self
    }

    /// The resource's size in bytes.
    #[must_use]
    pub fn size(mut self, bytes: u64) -> Self {
        self.size = Some(bytes);
        self
    }

    /// Adds an icon: an `https:` or `data:` URL, or an [`Icon`].
    #[must_use]
    pub fn icon(mut self, icon: impl Into<Icon>) -> Self {
        self.icons.push(icon.into());
        self
    }

    pub(crate) fn describe(&self, revision: Revision) -> Object {
        revision
            .object()
            .set("uri", uri::valid(&self.uri))
            .set("name", &self.name)
            .set_if(Feature::Titles, "title", &self.title)
            .set("description", &self.description)
            .set("mimeType", &self.mime_type)
            .set("size", self.size)
            .set_if(Feature::Icons, "icons", Some(&self.icons).filter(|icons| !icons.is_empty()))
    }

    pub(crate) fn as_prose(&self) -> String {
        let link = format!("{} <{}>", self.title.as_ref().unwrap_or(&self.name), self.uri);
        match &self.description {
            Some(description) => format!("{link}: {description}"),
            None => link,
        }
    }
}

/// What a resource holds. A tool or prompt returns it to embed the resource; a resource returns
/// it to choose the MIME type for each read, or to give several parts.
#[derive(Debug, Clone, PartialEq)]
pub struct Contents {
    /// Where it lives. In a resource's own reply, `""` stands for the URI that was read.
    pub uri: String,
    /// Its MIME type, unless that is left to the resource or to the kind of body.
    pub mime_type: Option<String>,
    /// Its `_meta`. A resource adds the entries of its own `meta` that are not here.
    pub meta: Map<String, Value>,
    /// What it holds.
    pub body: Body,
    /// The type of a body that says nothing else about itself. Another server's has none.
    pub(crate) usual_mime_type: Option<&'static str>,
}

/// What [`Contents`] hold.
#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    /// Text.
    Text(String),
    /// Binary data.
    Bytes(Vec<u8>),
}

impl Contents {
    /// Text that lives at `uri`. In a resource's own reply, `""` stands for the URI that was read.
    pub fn text(uri: impl Into<String>, text: impl Into<String>) -> Self {
        Self::of(uri.into(), "text/plain", Body::Text(text.into()))
    }

    /// Binary data that lives at `uri`. In a resource's own reply, `""` stands for the URI that
    /// was read.
    pub fn bytes(uri: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self::of(uri.into(), "application/octet-stream", Body::Bytes(data.into()))
    }

    /// The MIME type, if it is not `text/plain` or `application/octet-stream`.
    #[must_use]
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_type = Some(mime_type.into());
        self
    }

    /// The text, unless this is binary data.
    pub fn as_text(&self) -> Option<&str> {
        match &self.body {
            Body::Text(text) => Some(text),
            Body::Bytes(_) => None,
        }
    }

    fn of(uri: String, usual_mime_type: &'static str, body: Body) -> Self {
        Self {
            uri,
            mime_type: None,
            usual_mime_type: Some(usual_mime_type),
            meta: Map::new(),
            body,
        }
    }

    pub(crate) fn write(&self, revision: Revision, out: &mut Vec<u8>) {
        out.push(b'{');
        member(out, "uri", &uri::valid(&self.uri));
        if let Some(mime_type) = self.mime_type.as_deref().or(self.usual_mime_type) {
            member(out, "mimeType", mime_type);
        }
        match &self.body {
            Body::Text(text) => text_member(out, "text", text),
            Body::Bytes(data) => base64_member(out, "blob", data),
        }
        if !self.meta.is_empty() && revision.has(Feature::ItemMeta) {
            member(out, "_meta", &self.meta);
        }
        close(out, b'}');
    }
}
