//! A tool's finished result, and how it is fitted into a reply.

use super::Content;
use crate::Revision;
use crate::base::wire::{close, key, member, quoted_json_member, raw_member};
use crate::protocol::revision::Feature;

/// A tool's finished result. Return one to report a failure with more than a message.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolResult {
    content: Vec<Content>,
    /// JSON text with no white space. It stands in for `content` when that is empty.
    pub(crate) structured: Option<String>,
    is_error: bool,
}

impl ToolResult {
    /// A success. Empty text is left out, since some models' providers refuse it.
    pub fn new(content: impl IntoIterator<Item = impl Into<Content>>) -> Self {
        let content = content.into_iter().map(Into::into).filter(|block| !block.is_empty());
        Self { content: content.collect(), ..Self::default() }
    }

    /// A failure, for the model to read and recover from.
    pub fn error(content: impl IntoIterator<Item = impl Into<Content>>) -> Self {
        Self { is_error: true, ..Self::new(content) }
    }

    /// Whether this is a failure.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// The blocks of content. There are none if structured data stands in for them.
    pub fn content(&self) -> &[Content] {
        &self.content
    }

    /// The structured data, as JSON text.
    pub fn structured(&self) -> Option<&str> {
        self.structured.as_deref()
    }

    /// Takes the secrets out of a failure's text, and gives that text.
    pub(crate) fn scrub(&mut self) -> String {
        let texts = self.content.iter_mut().filter_map(Content::text_mut).map(|text| {
            *text = crate::base::secrets::scrub(text).into_owned();
            text.as_str()
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// Writes the result in at most `room` bytes: whole, or without its text copy, or as a failure.
    pub(crate) fn write_members(&self, revision: Revision, room: usize, out: &mut Vec<u8>) {
        let start = out.len();
        let mut attempt = |result: &Self, data: Option<&str>| {
            result.write_with(data, revision, out);
            crate::base::wire::escape_line_separators(out, start);
            let size = out.len() - start;
            if size > room {
                out.truncate(start);
                return Err(size);
            }
            Ok(())
        };
        let Err(mut size) = attempt(self, self.structured()) else { return };
        if self.content.is_empty() && revision.has(Feature::StructuredResults) {
            let notice = "The result is in `structuredContent`. It is too large to repeat as text.";
            match attempt(&Self::new([notice]), self.structured()) {
                Ok(()) => return,
                Err(smaller) => size = smaller,
            }
        }
        let message = format!(
            "The tool did run, but its result is {}. Repeat the call only if that is safe, and ask for less.",
            too_large(size, room)
        );
        tracing::warn!(target: "mcp_runtime::call", "{message}");
        Self::error([message]).write_with(None, revision, out);
    }

    fn write_with(&self, data: Option<&str>, revision: Revision, out: &mut Vec<u8>) {
        key(out, "content");
        out.push(b'[');
        for content in &self.content {
            content.write(revision, out);
            out.push(b',');
        }
        if let (Some(json), []) = (data, self.content.as_slice()) {
            out.extend_from_slice(br#"{"type":"text","#);
            quoted_json_member(out, "text", json);
            close(out, b'}');
        }
        close(out, b']');
        out.push(b',');
        if let Some(json) = data.filter(|_| revision.has(Feature::StructuredResults)) {
            raw_member(out, "structuredContent", json);
        }
        if self.is_error {
            member(out, "isError", &true);
        }
    }
}

/// Completes "The reply is ..".
pub(crate) fn too_large(size: usize, room: usize) -> String {
    format!("{size} bytes long, and there is room for {room} (`Limits::reply_size`)")
}
