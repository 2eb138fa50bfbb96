//! A tool's finished result, and how it is fitted into a reply.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::Content;
use crate::Revision;
use crate::base::json::{self, Cursor};
use crate::base::lists::Gather;
use crate::base::secrets::scrub;
use crate::base::wire::{close, key, member, quoted_json_member, raw_member};
use crate::protocol::envelope::meta_keys;
use crate::protocol::revision::Feature;

/// A tool's finished result, which [`Middleware`](crate::Middleware) can read and edit. Return one
/// to report a failure with more than a message, or to [pass on](Self::from_protocol) another server's.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolResult {
    /// The blocks of content. If none is text, the structured data is sent as text before them.
    pub content: Vec<Content>,
    /// The result's `_meta`, which is for programs and not for the model.
    pub meta: Map<String, Value>,
    /// Whether this is a failure.
    pub is_error: bool,
    /// JSON text with no control characters.
    pub(crate) structured: Option<String>,
    pub(crate) checked_by: CheckedBy,
}

/// The address of the tool that has passed the structured data as it now is, or 0. It spares a result
/// that middleware did not edit a second check, and is no part of the result's value.
#[derive(Debug, Clone, Default)]
pub(crate) struct CheckedBy(pub(crate) usize);

impl PartialEq for CheckedBy {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl ToolResult {
    /// A success. Empty text is left out, since some models' providers refuse it.
    pub fn new(content: impl IntoIterator<Item = impl Into<Content>>) -> Self {
        let content = content.into_iter().map(Into::into).filter(|block| !block.is_empty());
        Self { content: content.collect_vec(), ..Self::default() }
    }

    /// A failure, for the model to read and recover from.
    pub fn error(content: impl IntoIterator<Item = impl Into<Content>>) -> Self {
        Self { is_error: true, ..Self::new(content) }
    }

    /// Adds an entry to the result's `_meta`.
    #[must_use]
    pub fn meta(mut self, key: impl Into<String>, value: Value) -> Self {
        self.meta.insert(key.into(), value);
        self
    }

    /// Whether this is a failure.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// The blocks of content.
    pub fn content(&self) -> &[Content] {
        &self.content
    }

    /// The structured data, as JSON text.
    pub fn structured(&self) -> Option<&str> {
        self.structured.as_deref()
    }

    /// Removes the structured data, and any block of text that repeats it as JSON.
    pub fn take_structured(&mut self) -> Option<String> {
        let data = self.structured.take()?;
        self.checked_by = CheckedBy::default();
        if self.has_text() {
            let copies = [data.as_str(), json::member(&data, "result")].map(canonical);
            self.content.retain(|block| {
                let json = block.as_text().and_then(canonical).filter(|json| json != "null");
                json.is_none() || !copies.contains(&json)
            });
        }
        Some(data)
    }

    /// Sends the structured data only as text.
    pub(crate) fn demote_structured(&mut self) {
        let data = self.take_structured();
        self.content.extend(data.map(Content::text));
    }

    fn has_text(&self) -> bool {
        self.content.iter().any(|block| block.as_text().is_some_and(|text| !text.is_empty()))
    }

    /// Takes the secrets out of every part of a failure, and gives its text.
    pub(crate) fn scrub(&mut self) -> String {
        if let Some(data) = &mut self.structured {
            // String by string first, since JSON's escapes can disguise a secret.
            if let Ok(mut value) = data.parse::<Value>()
                && scrub_value(&mut value)
            {
                *data = value.to_string();
            }
            // The text as a whole also shows which values have the name of a secret.
            if scrub_text(data) {
                self.checked_by = CheckedBy::default();
                if data.parse::<Value>().is_err() {
                    self.demote_structured();
                }
            }
        }
        scrub_all(self.meta.values_mut());
        for block in &mut self.content {
            block.texts_mut().into_iter().for_each(|text| _ = scrub_text(text));
            scrub_all(block.meta.values_mut());
            if let super::Block::Resource(contents) = &mut block.block {
                scrub_all(contents.meta.values_mut());
            }
        }
        let texts = self.content.iter().filter_map(Content::as_text);
        texts.chain(self.structured().filter(|_| !self.has_text())).join("\n")
    }

    /// Writes the result in at most `room` bytes: whole, or without its text copy, or as a failure.
    /// If it has a `_meta`, that is written too, with the JSON of the `server` in it.
    /// Says whether the result itself was written.
    pub(crate) fn write_members(
        &self,
        revision: Revision,
        room: usize,
        server: Option<&str>,
        out: &mut Vec<u8>,
    ) -> bool {
        let start = out.len();
        let mut attempt = |notice: Option<&str>| {
            self.write_content(notice, revision, out);
            self.write_meta(&self.meta, server, out);
            crate::base::wire::escape_line_separators(out, start);
            let size = out.len() - start;
            if size > room {
                out.truncate(start);
                return Err(size);
            }
            Ok(())
        };
        let Err(mut size) = attempt(None) else { return true };
        if self.structured.is_some() && !self.has_text() && revision.has(Feature::StructuredResults)
        {
            let notice = "The result is in `structuredContent`. It is too large to repeat as text.";
            match attempt(Some(notice)) {
                Ok(()) => return true,
                Err(smaller) => size = smaller,
            }
        }
        let message = format!(
            "The tool did run, but its result is {}. Repeat the call only if that is safe, and ask for less.",
            too_large(size, room)
        );
        tracing::warn!(target: "mcp_runtime::call", "{message}");
        Self::error([message]).write_content(None, revision, out);
        self.write_meta(&Map::new(), server, out);
        false
    }

    /// A `notice` takes the place of the data's text copy.
    fn write_content(&self, notice: Option<&str>, revision: Revision, out: &mut Vec<u8>) {
        key(out, "content");
        out.push(b'[');
        if let Some(json) = self.structured().filter(|_| !self.has_text()) {
            out.extend_from_slice(br#"{"type":"text","#);
            quoted_json_member(out, "text", notice.unwrap_or(json));
            close(out, b'}');
            out.push(b',');
        }
        for content in self.content.iter().filter(|block| !block.is_empty()) {
            content.write(revision, out);
            out.push(b',');
        }
        close(out, b']');
        out.push(b',');
        match self.structured().filter(|_| revision.has(Feature::StructuredResults)) {
            Some(json) if json.starts_with('{') || revision.has(Feature::AnyStructuredData) => {
                raw_member(out, "structuredContent", json);
            }
            Some(json) => raw_member(out, "structuredContent", &format!(r#"{{"result":{json}}}"#)),
            None => {}
        }
        if self.is_error {
            member(out, "isError", &true);
        }
    }

    /// The reply counts on finding a `_meta` here exactly when the result has one.
    fn write_meta(&self, entries: &Map<String, Value>, server: Option<&str>, out: &mut Vec<u8>) {
        if self.meta.is_empty() {
            return;
        }
        out.extend_from_slice(br#""_meta":{"#);
        for (name, value) in entries.iter().filter(|(name, _)| *name != meta_keys::SERVER_INFO) {
            json::write(out, name);
            out.push(b':');
            json::write(out, value);
            out.push(b',');
        }
        if let Some(server) = server {
            raw_member(out, meta_keys::SERVER_INFO, server);
        }
        close(out, b'}');
        out.push(b',');
    }
}

/// One spelling of a text that is JSON.
fn canonical(text: &str) -> Option<String> {
    let mut cursor = Cursor::new(text, 128);
    // Other languages write `1.0` in one copy and `1` in the other.
    let number = |digits: &str| digits.parse::<f64>().map_or(digits.into(), |it| it.to_string());
    json::canonical(&mut cursor, number).ok().filter(|_| cursor.end().is_ok())
}

/// Each of these says whether it found a secret.
fn scrub_text(text: &mut String) -> bool {
    let Cow::Owned(clean) = scrub(text) else { return false };
    std::mem::replace(text, clean) != *text
}

fn scrub_value(value: &mut Value) -> bool {
    match value {
        Value::String(text) => scrub_text(text),
        Value::Array(items) => scrub_all(items.iter_mut()),
        Value::Object(members) => scrub_all(members.values_mut()),
        _ => false,
    }
}

fn scrub_all<'a>(values: impl Iterator<Item = &'a mut Value>) -> bool {
    values.map(scrub_value).filter(|&found| found).count() > 0
}

/// Completes "The reply is ..".
pub(crate) fn too_large(size: usize, room: usize) -> String {
    format!("{size} bytes long, and there is room for {room} (`Limits::reply_size`)")
}
