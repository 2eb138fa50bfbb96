//! What handlers give back: blocks of content, resources' contents, and prompts' messages.

mod foreign;
mod icon;
mod resource;
mod result;
mod template;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::icon::{Icon, Theme};
pub use self::resource::{Body, Contents, Link};
pub use self::result::ToolResult;
pub(crate) use self::result::too_large;
pub use self::template::uri;
use crate::Revision;
use crate::base::wire::{base64_member, close, key, member, members, text_member};
use crate::protocol::revision::Feature;

/// One block of a tool's result or a prompt's message.
///
/// Text, a [`Link`] and a resource's [`Contents`] all convert into it.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// Show the latest chart.
/// #[tool]
/// fn chart() -> Result<Vec<Content>> {
///     Ok(vec!["Sales by month:".into(), Content::image(std::fs::read("chart.png")?, "image/png")])
/// }
/// # let _ = server![chart];
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Content {
    /// What the block holds.
    pub block: Block,
    /// Who the block is meant for. Empty says nothing.
    pub audience: Vec<Role>,
    /// How much the block matters. It is sent as a number from 0 to 1.
    pub priority: Option<f64>,
    /// When what the block shows last changed, in ISO 8601.
    pub last_modified: Option<String>,
    /// The block's `_meta`.
    pub meta: Map<String, Value>,
}

/// What a block of [`Content`] holds.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Block {
    /// Text. An empty one is not sent.
    Text(String),
    /// An image.
    Image {
        /// The bytes of its file.
        data: Vec<u8>,
        /// Its MIME type.
        mime_type: String,
    },
    /// A sound.
    Audio {
        /// The bytes of its file.
        data: Vec<u8>,
        /// Its MIME type.
        mime_type: String,
    },
    /// A link to a resource.
    Link(Box<Link>),
    /// An embedded resource.
    Resource(Box<Contents>),
}

/// The bytes of a file, and not text, which may be in base64 already and would be encoded twice.
#[diagnostic::on_unimplemented(
    message = "an image or a sound is made from the bytes of its file, and this is `{Self}`",
    note = "for text in base64, write `text.parse::<mcp_runtime::Base64>()?`",
    note = "for a file that is text, such as SVG, write `text.as_bytes()`; for anything else, give a `Vec<u8>`"
)]
pub trait FileBytes: Into<Vec<u8>> {}

// Collections of bytes can be iterated over, and text cannot.
#[diagnostic::do_not_recommend]
impl<T: Into<Vec<u8>> + IntoIterator> FileBytes for T {}

impl Content {
    /// A block of text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(Block::Text(text.into()))
    }

    /// An image, from the bytes of its file: a `Vec<u8>`, a slice, an array or the like.
    ///
    /// Parse data that is in base64 already, since text does not compile:
    ///
    /// ```
    /// # use mcp_runtime::{Base64, Content};
    /// let encoded = String::from("AQID");
    /// Content::image(encoded.parse::<Base64>()?, "image/png");
    /// # Ok::<_, mcp_runtime::Error>(())
    /// ```
    pub fn image(data: impl FileBytes, mime_type: impl Into<String>) -> Self {
        Self::of(Block::Image { data: data.into(), mime_type: mime_type.into() })
    }

    /// A sound, from the bytes of its file. A 2024-11-05 client gets it as an embedded resource.
    pub fn audio(data: impl FileBytes, mime_type: impl Into<String>) -> Self {
        Self::of(Block::Audio { data: data.into(), mime_type: mime_type.into() })
    }

    /// Says that the block is meant only for the user, or only for the model.
    #[must_use]
    pub fn audience(mut self, audience: Role) -> Self {
        self.audience = vec![audience];
        self
    }

    /// Says how much the block matters, from 0 (optional) to 1 (essential).
    #[must_use]
    pub fn priority(mut self, priority: f64) -> Self {
        self.priority = Some(priority);
        self
    }

    /// Says when what the block shows last changed, in ISO 8601: `2030-12-31T23:59:00Z`.
    #[must_use]
    pub fn last_modified(mut self, time: impl ToString) -> Self {
        self.last_modified = Some(time.to_string());
        self
    }

    /// Adds an entry to the block's `_meta`, which is for programs and not for the model.
    #[must_use]
    pub fn meta(mut self, key: impl Into<String>, value: Value) -> Self {
        self.meta.insert(key.into(), value);
        self
    }

    /// The text, if this is a block of text.
    pub fn as_text(&self) -> Option<&str> {
        match &self.block {
            Block::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Every text in the block that could quote a secret.
    fn texts_mut(&mut self) -> Vec<&mut String> {
        match &mut self.block {
            Block::Text(text) => vec![text],
            Block::Image { .. } | Block::Audio { .. } => Vec::new(),
            Block::Link(link) => {
                let Link { uri, name, title, description, .. } = &mut **link;
                [uri, name].into_iter().chain(title).chain(description).collect()
            }
            Block::Resource(contents) => match &mut **contents {
                Contents { uri, body: Body::Text(text), .. } => vec![uri, text],
                Contents { uri, .. } => vec![uri],
            },
        }
    }

    fn is_empty(&self) -> bool {
        self.as_text() == Some("")
    }

    fn of(block: Block) -> Self {
        Self { block, audience: Vec::new(), priority: None, last_modified: None, meta: Map::new() }
    }

    pub(crate) fn write(&self, revision: Revision, out: &mut Vec<u8>) {
        let media = |kind: &str, data: &[u8], mime_type: &str, out: &mut Vec<u8>| {
            member(out, "type", kind);
            member(out, "mimeType", mime_type);
            base64_member(out, "data", data);
        };
        let embedded = |contents: &Contents, out: &mut Vec<u8>| {
            out.extend_from_slice(br#""type":"resource","resource":"#);
            contents.write(revision, out);
            out.push(b',');
        };
        out.push(b'{');
        match &self.block {
            Block::Text(text) => text_members(out, text),
            Block::Image { data, mime_type } => media("image", data, mime_type, out),
            Block::Audio { data, mime_type } if revision.has(Feature::Audio) => {
                media("audio", data, mime_type, out)
            }
            Block::Audio { data, mime_type } => {
                embedded(
                    &Contents::bytes("attachment:audio", data.clone()).mime_type(mime_type),
                    out,
                );
            }
            Block::Link(link) if revision.has(Feature::ResourceLinks) => {
                members(out, &link.describe(revision).set("type", "resource_link"));
            }
            Block::Link(link) => text_members(out, &link.as_prose()),
            Block::Resource(contents) => embedded(contents, out),
        }
        if !self.audience.is_empty() || self.priority.is_some() || self.last_modified.is_some() {
            let annotations = revision
                .object()
                .set("audience", Some(&self.audience).filter(|roles| !roles.is_empty()))
                .set("priority", self.priority.map(|priority| priority.clamp(0.0, 1.0)))
                .set_if(Feature::ModificationTimes, "lastModified", &self.last_modified);
            if let Some(annotations) = annotations.unless_empty() {
                member(out, "annotations", &annotations);
            }
        }
        if !self.meta.is_empty() && revision.has(Feature::ItemMeta) {
            member(out, "_meta", &self.meta);
        }
        close(out, b'}');
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<Link> for Content {
    fn from(link: Link) -> Self {
        Self::of(Block::Link(Box::new(link)))
    }
}

impl From<Contents> for Content {
    fn from(contents: Contents) -> Self {
        Self::of(Block::Resource(Box::new(contents)))
    }
}

/// A side of the conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The person.
    User,
    /// The model.
    Assistant,
}

/// One message of a prompt.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Message {
    /// Who the message is from.
    pub role: Role,
    /// What the message holds.
    pub content: Content,
}

impl Message {
    /// A message from the user.
    pub fn user(content: impl Into<Content>) -> Self {
        Self { role: Role::User, content: content.into() }
    }

    /// A message from the model.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self { role: Role::Assistant, content: content.into() }
    }

    /// Who the message is from.
    pub fn role(&self) -> Role {
        self.role
    }

    /// What the message holds.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// The messages that are not empty, since some models' providers refuse the others.
    pub(crate) fn said(mut messages: Vec<Self>) -> Vec<Self> {
        messages.retain(|message| !message.content.is_empty());
        messages
    }

    pub(crate) fn write(&self, revision: Revision, out: &mut Vec<u8>) {
        out.push(b'{');
        member(out, "role", &self.role);
        key(out, "content");
        self.content.write(revision, out);
        out.push(b'}');
    }
}

fn text_members(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(br#""type":"text","#);
    text_member(out, "text", text);
}
