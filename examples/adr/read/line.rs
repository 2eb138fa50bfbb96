//! What every markup is read into: lines of plain text that remember where in the source they came from.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::pattern;

/// A stretch of plain text and the source that it came from.
#[derive(Clone)]
pub struct Stretch {
    pub text: Range<usize>,
    pub source: Range<usize>,
}

#[derive(Clone)]
pub struct Link {
    pub at: Stretch,
    pub target: String,
}

#[derive(Clone, Default, PartialEq)]
pub enum Kind {
    #[default]
    Text,
    Heading(usize),
    Cell {
        table: Range<usize>,
        row: usize,
        column: usize,
    },
    Rule,
}

/// A heading, a table cell, or one line of a paragraph or list item.
#[derive(Clone, Default)]
pub struct Line {
    pub kind: Kind,
    pub text: String,
    pub source: Range<usize>,
    /// How many lists enclose it.
    pub depth: usize,
    pub links: Vec<Link>,
    pieces: Vec<Stretch>,
    /// Emphasis and links, whose two ends must be kept or replaced together.
    marks: Vec<Stretch>,
}

impl Line {
    /// The source of part of the text, without the emphasis or link that wraps all of it.
    pub fn source_within(&self, text: &Range<usize>) -> Range<usize> {
        self.source_of(text, |mark| mark.start > text.start || mark.end < text.end)
    }

    /// The source of part of the text, with the emphasis and links that begin in it.
    pub fn source_around(&self, text: &Range<usize>) -> Range<usize> {
        self.source_of(text, |mark| mark.start >= text.start)
    }

    fn source_of(
        &self,
        text: &Range<usize>,
        takes: impl Fn(&Range<usize>) -> bool,
    ) -> Range<usize> {
        let overlaps =
            |stretch: &&Stretch| stretch.text.start < text.end && text.start < stretch.text.end;
        let pieces = self.pieces.iter().filter(overlaps).map(|piece| {
            // An entity is shorter as text than as source, and cannot be split.
            if piece.text.len() != piece.source.len() {
                return piece.source.clone();
            }
            piece.source.start + text.start.saturating_sub(piece.text.start)
                ..piece.source.end - piece.text.end.saturating_sub(text.end)
        });
        let marks = self.marks.iter().filter(overlaps).filter(|mark| takes(&mark.text));
        pieces
            .chain(marks.map(|mark| mark.source.clone()))
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .unwrap_or(self.source.end..self.source.end)
    }

    fn push(&mut self, text: &str, source: Range<usize>) {
        let start = self.text.len();
        self.text.push_str(text);
        if self.kind == Kind::Text {
            self.source =
                self.pieces.first().map_or(source.start, |first| first.source.start)..source.end;
        }
        self.pieces.push(Stretch { text: start..self.text.len(), source });
    }
}

/// A document's lines, as a markup's reader builds them. Code blocks, comments, images, struck-out
/// text and unticked tasks yield none.
#[derive(Default)]
pub struct Lines {
    pub lines: Vec<Line>,
    /// The source of each comment.
    pub comments: Vec<Range<usize>>,
    /// How many lists enclose what comes next.
    pub depth: usize,
    /// Whether the line being read is a task that is not ticked.
    pub is_unticked: bool,
    /// Whether the line being read goes on past a line break.
    pub is_wrapped: bool,
    line: Line,
    /// Where in the line's text each unclosed mark began, and its target if it is a link.
    open: Vec<(usize, Option<String>)>,
}

impl Lines {
    /// Starts a heading, a cell or a rule. Text needs no start.
    pub fn begin(&mut self, kind: Kind, source: Range<usize>) {
        self.end_line();
        self.line = Line { kind, source, ..Line::default() };
    }

    pub fn push(&mut self, text: &str, source: Range<usize>) {
        if !text.is_empty() {
            self.line.push(text, source);
        }
    }

    /// Starts emphasis, or with a `target` a link.
    pub fn open_mark(&mut self, target: Option<String>) {
        self.open.push((self.line.text.len(), target));
    }

    /// Ends the latest mark, all of which is `source`.
    pub fn close_mark(&mut self, source: Range<usize>) {
        let (start, target) = self.open.pop().unwrap_or_default();
        let mark = Stretch { text: start..self.line.text.len(), source };
        self.line.source.end = self.line.source.end.max(mark.source.end);
        self.line.links.extend(target.map(|target| Link { at: mark.clone(), target }));
        self.line.marks.push(mark);
    }

    /// A line break within a paragraph, a heading or a cell.
    pub fn break_line(&mut self, at: Range<usize>) {
        let goes_on = self.is_wrapped
            || self.line.kind != Kind::Text
            || self.open.iter().any(|(_, target)| target.is_some())
            || pattern!(r"(?i-u)(super[sc]eded|replaced) +by$").is_match(&self.line.text);
        if goes_on {
            self.line.push(" ", at);
        } else {
            self.end_line();
            self.open.iter_mut().for_each(|(start, _)| *start = 0);
        }
    }

    pub fn end_line(&mut self) {
        self.is_wrapped = false;
        let line = Line { depth: self.depth, ..std::mem::take(&mut self.line) };
        let blank = line.kind == Kind::Text && line.text.trim().is_empty();
        if !blank && !std::mem::take(&mut self.is_unticked) {
            self.lines.push(line);
        }
    }
}

/// `range` without the white space at either end of `text[range]`.
pub fn trim(text: &str, range: Range<usize>) -> Range<usize> {
    let start = range.end - text[range.clone()].trim_start().len();
    start..start + text[range].trim().len()
}

/// The whole source lines that `range` touches, without the last line end.
pub fn whole_lines(source: &str, range: &Range<usize>) -> Range<usize> {
    let last = range.start + source[range.clone()].trim_end_matches(['\r', '\n']).len();
    let start = source[..range.start].rfind(['\r', '\n']).map_or(0, |at| at + 1);
    start..source[last..].find(['\r', '\n']).map_or(source.len(), |at| last + at)
}

/// `text` on one line, with single spaces, composed accents and no control characters.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").nfc().collect()
}
