//! Divides a result into its first page and the pages that are kept.

use std::sync::Arc;

use serde_json::Value;

use super::cursor::Cursor;
use super::data::{Trimmed, floor, has_member};
use super::page::{self, Label, NOTICE, Origin, Packer, Page, Source};
use super::read_more::progress;
use super::shape::Shape;
use super::{MORE, Room};
use crate::base::json;
use crate::protocol::revision::Feature;
use crate::schema::Supplied;
use crate::{Content, Revision, ToolResult};

/// Clients refuse a success whose data does not fit the schema, so such a first page is an error.
const UNCUT: &str = "The call succeeded, so do not repeat it. Its data is too long, and no part of \
                     it fits the tool's output schema, so it follows as text.";

/// A first page that lacks its notice.
pub(super) struct Split {
    first: ToolResult,
    /// The member of the data that is to hold the notice.
    member: String,
    /// Whether the blocks need the notice. Without text of their own, they get a copy of the data.
    has_text: bool,
    /// Says which part this is. It is `None` if there is no other.
    progress: Option<String>,
}

impl Split {
    /// Also gives the pages after the first. `schema` is the published one, with its checker.
    pub(super) fn new(
        mut result: ToolResult,
        schema: Option<&(Value, Option<Supplied>)>,
        room: Room,
        revision: Revision,
        label: &Label,
    ) -> (Self, Vec<Arc<str>>) {
        let data = result.take_structured();
        let mut blocks = std::mem::take(&mut result.content);
        blocks.retain(|block| block.as_text() != Some(""));
        let mut has_text = blocks.iter().any(|block| block.as_text().is_some());
        let (mut member, mut remainders) = (MORE.to_owned(), Vec::new());
        let mut left = room.bytes - NOTICE;
        // An older client is sent only the tool's own text, if it has any.
        if let Some(data) = data.filter(|_| !has_text || revision.has(Feature::StructuredResults)) {
            // Only an object has a place for the notice.
            let data = if data.starts_with('{') { data } else { format!(r#"{{"result":{data}}}"#) };
            while has_member(&data, &member) {
                member.push('_');
            }
            // The blocks and the data share this page, as a host may show both.
            let shared = left - NOTICE;
            let wanted: usize =
                blocks.iter().map(|it| page::text_of(it).len() + page::frame(it)).sum();
            let copies = if has_text { 1 } else { 2 };
            let share = (shared - wanted.min(shared / 2)) / copies;
            let trimmed = within_schema(&data, schema, share, left, &member);
            let fits_schema = trimmed.is_some();
            let trimmed = trimmed.unwrap_or_else(|| Trimmed::new(&data, &Shape::FREE, share));
            remainders = trimmed.remainders;
            if fits_schema {
                left = shared.saturating_sub(copies * trimmed.json.len());
                result.structured = Some(trimmed.json);
            } else {
                blocks.insert(0, Content::text(trimmed.json));
                if !result.is_error {
                    blocks.insert(0, UNCUT.into());
                }
                (result.is_error, has_text) = (true, true);
            }
        }
        let lists = longest_list(&remainders);
        let (mut packer, is_numbered) = (Packer::new(room, left), blocks.len() > 1);
        for (block, number) in blocks.into_iter().zip(1..) {
            packer.add(Source::of(block, is_numbered.then_some(number), room));
        }
        packer.close_first();
        remainders.into_iter().for_each(|remainder| packer.add(remainder));
        let mut pages = packer.finish(label);
        let first = pages.remove(0);
        let first = Page::read(&first).expect("it has just been written");
        result.content = first.blocks();
        let progress = (!pages.is_empty()).then(|| progress(&first, 0) + &lists);
        (Self { first: result, member, has_text, progress }, pages)
    }

    /// `cursor` is `None` if the other pages could not be kept.
    pub(super) fn finish(self, cursor: Option<Cursor>) -> ToolResult {
        let Self { mut first, member, has_text, progress } = self;
        let Some(progress) = progress else { return first };
        let notice = match &cursor {
            Some(cursor) => format!("{progress} {}", super::read_more::invitation(cursor)),
            None => format!(
                "{progress} The rest is too large for the server to keep, and cannot be read. Call \
                 again only if that is safe, and ask for less."
            ),
        };
        if has_text || first.structured.is_none() {
            first.content.push(format!("[{notice}]").into());
        }
        first.structured = first.structured.map(|data| with_notice(&data, &member, &notice));
        // One that another server gave would lead nowhere here.
        first.meta.remove("nextCursor");
        cursor.iter().fold(first, |first, cursor| cursor.mark(first))
    }
}

/// Shortens `data` to `share`, or to at `most` if its schema demands that much.
fn within_schema(
    data: &str,
    schema: Option<&(Value, Option<Supplied>)>,
    share: usize,
    most: usize,
    member: &str,
) -> Option<Trimmed> {
    let shape = schema.map_or(Shape::FREE, |(schema, _)| Shape::of(schema));
    let room = Some(floor(data, &shape, 0).max(share)).filter(|room| *room <= most)?;
    let trimmed = Trimmed::new(data, &shape, room);
    let Some((_, Some(checker))) = schema else { return Some(trimmed) };
    // Data that did not fit to begin with is the author's to mend, and is sent as it would have been.
    let fits = checker.check(&with_notice(&trimmed.json, member, "")).is_ok();
    (fits || checker.check(data).is_err()).then_some(trimmed)
}

fn with_notice(object: &str, member: &str, notice: &str) -> String {
    let members = object.trim_end().strip_suffix('}').unwrap_or(object).trim_end();
    let comma = if members.ends_with('{') { "" } else { "," };
    format!(r#"{members}{comma}"{member}":{}}}"#, json::raw(notice))
}

/// Says how many items the longest list has lost, since a model would otherwise count those it sees.
fn longest_list(remainders: &[Source]) -> String {
    let longest = remainders.iter().max_by_key(|remainder| remainder.text.len());
    match longest.map(|remainder| (&remainder.origin, remainder)) {
        Some((Origin::Items(path), rest)) if path.len() <= 60 && json::is_plain(path) => {
            format!(" The list at {path} has {} more items.", page::lines(&rest.text))
        }
        _ => String::new(),
    }
}
