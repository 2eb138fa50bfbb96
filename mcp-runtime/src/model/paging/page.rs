//! Packs text into pages at its line ends, and reads a page back.
//!
//! A page is kept as one string, in memory and in Redis alike: the text of its pieces, and then a
//! line with their [`Index`]. So `find` searches the text without parsing it.

use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};
use serde::{Deserialize, Serialize};

use super::Room;
use super::find::LONGEST_PHRASE;
use crate::base::json;
use crate::base::lists::Gather;
use crate::protocol::content::{Block, Body};
use crate::{Content, Revision};

/// About what a host that shows blocks as JSON puts around each.
pub(super) const FRAME: usize = 32;
/// The room that is set aside for a notice.
pub(super) const NOTICE: usize = 400;
/// A line is not split to fill less room than this.
const LEAST_FRAGMENT: usize = 200;

/// Where in the result some text comes from. Each string is a JSON Pointer into the data.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Origin {
    /// Counted from 1, if the result has several.
    Block(Option<usize>),
    String(String),
    /// One to a line, as `Members` are.
    Items(String),
    Members(String),
}

/// Text that is to be packed from `start` on.
pub(super) struct Source {
    pub(super) origin: Origin,
    pub(super) text: String,
    pub(super) start: usize,
    /// The number of the text's first line, or the index of its first item.
    pub(super) first: usize,
    /// The block that the text was taken out of, or a block that cannot be cut.
    pub(super) shell: Option<Content>,
}

impl Source {
    pub(super) fn of(mut block: Content, number: Option<usize>, room: Room) -> Self {
        // A link cannot be cut, so one that no page would hold goes as text.
        if let Block::Link(link) = &block.block
            && frame(&block) > room.bytes / 4
        {
            block.block = Block::Text(link.as_prose());
        }
        let text = match (text_mut(&mut block).map(std::mem::take), &block.block) {
            (None, Block::Link(link)) => link.as_prose(),
            (text, _) => text.unwrap_or_default(),
        };
        Self { origin: Origin::Block(number), text, start: 0, first: 1, shell: Some(block) }
    }
}

/// Whose a result is.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Label {
    pub(super) owner: Option<String>,
    pub(super) tool: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Index {
    pub(super) label: Label,
    /// How many pages the result has.
    pub(super) count: usize,
    /// How many characters follow this page.
    pub(super) left: usize,
    pieces: Vec<Piece>,
}

/// The part of a [`Source`] that is on one page.
#[derive(Serialize, Deserialize)]
pub(super) struct Piece {
    pub(super) origin: Origin,
    /// Of the line or item that it starts in.
    pub(super) number: usize,
    /// If it starts inside a line, the text is led by this many bytes of the page before, so that
    /// `find` sees a phrase that lies across the two.
    pub(super) lead: usize,
    /// With the lead.
    length: usize,
    pub(super) ends_inside_line: bool,
    /// As the protocol's JSON.
    shell: Option<Box<serde_json::value::RawValue>>,
}

pub(super) struct Page<'a> {
    text: &'a str,
    pub(super) index: Index,
}

impl<'a> Page<'a> {
    /// Fails for a page that another version of the server wrote.
    pub(super) fn read(kept: &'a str) -> Option<Self> {
        let (text, index) = kept.rsplit_once('\n')?;
        Some(Self { text, index: serde_json::from_str(index).ok()? })
    }

    /// Each piece with its text, lead included.
    pub(super) fn pieces(&self) -> impl Iterator<Item = (&Piece, &'a str)> {
        self.index.pieces.iter().scan(self.text, |rest, piece| {
            let text;
            (text, *rest) = rest.split_at_checked(piece.length)?;
            Some((piece, text))
        })
    }

    pub(super) fn blocks(&self) -> Vec<Content> {
        let mut blocks = Vec::new();
        for (piece, text) in self.pieces() {
            let text = &text[piece.lead..];
            let Some(shell) = &piece.shell else {
                blocks.extend(
                    [heading(&piece.origin, piece.number, piece.lead > 0), text.into()]
                        .map(Content::text),
                );
                continue;
            };
            let mut block = Content::parse(shell.get()).unwrap_or("".into());
            text_mut(&mut block).into_iter().for_each(|own| text.clone_into(own));
            blocks.push(block);
        }
        blocks
    }

    pub(super) fn ends_inside_line(&self) -> bool {
        self.index.pieces.last().is_some_and(|piece| piece.ends_inside_line)
    }
}

/// Says where in the data the next block belongs.
fn heading(origin: &Origin, number: usize, starts_inside_line: bool) -> String {
    let inside = if starts_inside_line { " inside" } else { "" };
    match origin {
        Origin::Block(_) => String::new(),
        Origin::String(path) => format!("[The string at {} goes on:]", quoted(path)),
        Origin::Items(path) => {
            format!(
                "[The list at {} goes on from{inside} index {number}, an item to a line:]",
                quoted(path)
            )
        }
        Origin::Members(path) => {
            let place = if starts_inside_line { " from inside a member" } else { "" };
            format!("[The object at {} goes on{place}, a member to a line:]", quoted(path))
        }
    }
}

/// A path on one line, and without the middle of one that is very long.
pub(super) fn quoted(path: &str) -> String {
    let path = json::raw(path).to_string();
    match path.len() {
        ..=200 => path,
        length => {
            format!("{}…{}", &path[..boundary(&path, 95)], &path[boundary(&path, length - 95)..])
        }
    }
}

pub(super) struct Packer {
    /// What a page after the first may hold, beside its notice.
    whole: Room,
    /// What is left on the last page.
    left: Room,
    /// Each page's text, pieces and count of characters.
    pages: Vec<(String, Vec<Piece>, usize)>,
}

impl Packer {
    /// The first page has room for only `first` bytes.
    pub(super) fn new(room: Room, first: usize) -> Self {
        let whole = Room { bytes: room.bytes - NOTICE, lines: room.lines - 4, ..room };
        Self { whole, left: Room { bytes: first, ..whole }, pages: vec![Default::default()] }
    }

    /// Keeps whatever is added from now on off the first page.
    pub(super) fn close_first(&mut self) {
        if self.pages.len() == 1 {
            self.left.lines = 0;
        }
    }

    pub(super) fn add(&mut self, source: Source) {
        let Source { origin, text, mut start, first, mut shell } = source;
        let is_whole = shell.as_mut().is_some_and(|block| text_mut(block).is_none());
        let media = shell.as_ref().map_or(0, media_size);
        let frame =
            shell.as_ref().map_or(2 * FRAME + heading(&origin, usize::MAX, true).len(), frame);
        let shell = shell.map(|block| {
            let mut json = Vec::new();
            block.write(Revision::ALL[0], &mut json);
            json::from_bytes(&json).expect("a block is written as JSON")
        });
        let mut number = first + lines(&text[..start]);
        loop {
            let is_fresh = self.pages.len() > 1 && self.pages[self.pages.len() - 1].1.is_empty();
            let has_room = self.left.lines > 2 && frame < self.left.bytes;
            let has_room =
                has_room && (media <= self.left.media || self.left.media == self.whole.media);
            let length = match (has_room || is_fresh, is_whole) {
                (false, _) => None,
                (true, true) => Some(text.len()),
                (true, false) => self.fitting(&text[start..], frame, is_fresh),
            };
            if let Some(length) = length {
                let (end, shown) = (start + length, &text[start..start + length]);
                let is_inside_line = start > 0 && !text[..start].ends_with('\n');
                let from =
                    if is_inside_line { start.saturating_sub(4 * LONGEST_PHRASE) } else { start };
                let from = boundary(&text, from);
                let (page, pieces, characters) = self.pages.last_mut().expect("there is a first");
                *page += &text[from..end];
                *characters += shown.chars().count();
                pieces.push(Piece {
                    origin: origin.clone(),
                    number,
                    lead: start - from,
                    length: end - from,
                    ends_inside_line: end < text.len() && !shown.ends_with('\n'),
                    shell: Option::clone(&shell),
                });
                let (cost, lines) = (if is_whole { 0 } else { length }, lines(shown));
                self.left.bytes = self.left.bytes.saturating_sub(frame + cost);
                self.left.lines = self.left.lines.saturating_sub(lines + 2);
                self.left.media = self.left.media.saturating_sub(media);
                (start, number) = (end, number + lines);
                if start == text.len() {
                    return;
                }
            }
            self.pages.push(Default::default());
            self.left = self.whole;
        }
    }

    /// How much of `text` goes on the last page. A page that `is_fresh` always takes some.
    fn fitting(&self, text: &str, frame: usize, is_fresh: bool) -> Option<usize> {
        let least = if is_fresh { LEAST_FRAGMENT } else { 0 };
        let room = self.left.bytes.saturating_sub(frame).max(least);
        let (bytes, most_lines) = (text.as_bytes(), self.left.lines - 2);
        let window = &bytes[..room.min(bytes.len())];
        if memchr_iter(b'\n', window).count() >= most_lines {
            return memchr_iter(b'\n', window).nth(most_lines - 1).map(|at| at + 1);
        } else if bytes.len() <= room {
            return Some(bytes.len());
        }
        let end = memrchr(b'\n', window).map_or(0, |at| at + 1);
        // Only a line that no page could hold is split.
        let longest = self.whole.bytes.saturating_sub(frame).max(LEAST_FRAGMENT);
        let next = bytes.get(end..=end + longest);
        if room - end >= LEAST_FRAGMENT
            && next.is_some_and(|it| memchr(b'\n', &it[..longest]).is_none())
        {
            let end = boundary(text, room);
            return Some(end - usize::from(bytes[end - 1..].starts_with(b"\r\n")));
        }
        (end > 0).then_some(end)
    }

    /// Every page, as it is kept.
    pub(super) fn finish(self, label: &Label) -> Vec<Arc<str>> {
        let count = self.pages.len();
        let mut left = self.pages.iter().map(|(_, _, characters)| characters).sum();
        let write = |(text, pieces, characters): (String, _, usize)| {
            left -= characters;
            let index = json::raw(&Index { label: label.clone(), count, left, pieces });
            [&text, "\n", index.get()].concat().into()
        };
        self.pages.into_iter().map(write).collect_vec()
    }
}

/// The text that can be cut: a block's own, or an embedded resource's.
pub(super) fn text_of(block: &Content) -> &str {
    match &block.block {
        Block::Resource(contents) => contents.as_text(),
        _ => block.as_text(),
    }
    .unwrap_or_default()
}

fn text_mut(block: &mut Content) -> Option<&mut String> {
    match &mut block.block {
        Block::Text(text) => Some(text),
        Block::Resource(contents) => match &mut contents.body {
            Body::Text(text) => Some(text),
            Body::Bytes(_) => None,
        },
        _ => None,
    }
}

/// What a block takes of a page, beside the text that can be cut.
pub(super) fn frame(block: &Content) -> usize {
    match &block.block {
        Block::Link(link) => 3 * FRAME + link.as_prose().len() + link.name.len(),
        Block::Resource(contents) => 3 * FRAME + contents.uri.len(),
        _ => FRAME,
    }
}

pub(super) fn media_size(block: &Content) -> usize {
    match &block.block {
        Block::Image { data, .. } | Block::Audio { data, .. } => data.len(),
        Block::Resource(contents) => match &contents.body {
            Body::Bytes(data) => data.len(),
            Body::Text(_) => 0,
        },
        _ => 0,
    }
}

/// How many line ends `text` has.
pub(super) fn lines(text: &str) -> usize {
    memchr_iter(b'\n', text.as_bytes()).count()
}

/// The start of the character that the byte `at` is in.
pub(super) fn boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0)
}
