//! Emphasis, code and links within a paragraph of reStructuredText or AsciiDoc.

use std::ops::Range;

use regex::{Captures, Regex};

use crate::read::line::{Kind, Lines, trim};
use crate::read::pattern;

/// What a match of a markup's pattern stands for. Its ranges are those of the match's groups.
pub enum Span {
    Text(String),
    Hidden,
    Code(Range<usize>),
    Emphasis(Range<usize>),
    Link { text: Range<usize>, target: String },
}

/// A table's rows, each a list of cells, each a list of stretches of source.
pub type Table = Vec<Vec<Vec<Range<usize>>>>;

/// Real marks nest two or three deep, and this bounds the stack.
const DEEPEST: usize = 8;
/// No table of fields is larger, and this bounds the blank cells that even out its rows.
pub const MOST_CELLS: usize = 1000;

pub struct Inline<'a> {
    pub source: &'a str,
    pub pattern: &'a Regex,
    /// Whether there may be marks within emphasis.
    pub nests: bool,
    /// Gets a match and whether it touches a word on either side. `None` leaves it as text.
    pub interpret: &'a dyn Fn(&Captures, bool) -> Option<Span>,
}

impl Inline<'_> {
    pub fn read(&self, range: Range<usize>, out: &mut Lines) {
        self.read_nested(range, 0, out);
    }

    /// Reads the table that lies `at`, with the same number of cells in every row.
    pub fn table(&self, mut rows: Table, at: Range<usize>, out: &mut Lines) {
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        // One cell that spans the table is a caption.
        rows.retain(|cells| cells.len() > 1 || cells.len() == columns);
        let is_small = rows.len().saturating_mul(columns) <= MOST_CELLS;
        for (row, cells) in rows.iter().enumerate() {
            let mut end = cells.iter().flatten().next().map_or(at.start, |part| part.start);
            for column in 0..if is_small { columns } else { cells.len() } {
                let blank = end..end;
                let parts = cells.get(column).filter(|parts| !parts.is_empty());
                let parts = parts.map_or(std::slice::from_ref(&blank), Vec::as_slice);
                end = parts[parts.len() - 1].end;
                self.cell(Kind::Cell { table: at.clone(), row, column }, parts, out);
            }
        }
    }

    /// Reads a table's cell as one line, from the `parts` of it that each line of source holds.
    fn cell(&self, kind: Kind, parts: &[Range<usize>], out: &mut Lines) {
        let Some(first) = parts.first() else { return };
        let filled = parts.iter().map(|part| trim(self.source, part.clone()));
        let filled: Vec<_> = filled.filter(|part| !part.is_empty()).collect();
        let all = filled.first().zip(filled.last()).map(|(first, last)| first.start..last.end);
        out.begin(kind, all.unwrap_or(first.start..first.start));
        for (nth, part) in filled.iter().enumerate() {
            let bullet =
                pattern!(r"^[-*] +").find(&self.source[part.clone()]).map_or(0, |it| it.len());
            if nth > 0 {
                out.push(if bullet > 0 { ", " } else { " " }, part.start..part.start);
            }
            self.read(part.start + bullet..part.end, out);
        }
    }

    fn read_nested(&self, range: Range<usize>, depth: usize, out: &mut Lines) {
        let text = &self.source[..range.end];
        let (mut copied, mut from) = (range.start, range.start);
        while let Some(found) = self.pattern.captures_at(text, from).filter(|_| depth < DEEPEST) {
            let at = found.get_match().range();
            let in_word = text[range.start..at.start].ends_with(char::is_alphanumeric)
                || text[at.end..].starts_with(char::is_alphanumeric);
            let Some(span) = (self.interpret)(&found, in_word) else {
                from = at.start + text[at.start..].chars().next().map_or(1, char::len_utf8);
                continue;
            };
            self.plain(copied..at.start, out);
            (copied, from) = (at.end, at.end);
            let (inner, target) = match span {
                Span::Text(text) => {
                    out.push(&text, at);
                    continue;
                }
                Span::Hidden => continue,
                Span::Code(code) => {
                    out.open_mark(None);
                    out.push("`", at.start..code.start);
                    self.plain(code.clone(), out);
                    out.push("`", code.end..at.end);
                    out.close_mark(at);
                    continue;
                }
                Span::Emphasis(inner) => (inner, None),
                Span::Link { text, target } => (text, Some(target)),
            };
            let is_link = target.is_some();
            out.open_mark(target);
            if is_link || !self.nests {
                self.plain(inner, out);
            } else {
                self.read_nested(inner, depth + 1, out);
            }
            out.close_mark(at);
        }
        self.plain(copied..range.end, out);
    }

    fn plain(&self, range: Range<usize>, out: &mut Lines) {
        let mut start = range.start;
        for gap in pattern!(r"[ \t\r]*\n\s*").find_iter(&self.source[range.clone()]) {
            let gap = range.start + gap.start()..range.start + gap.end();
            out.push(&self.source[start..gap.start], start..gap.start);
            start = gap.end;
            out.break_line(gap);
        }
        out.push(&self.source[start..range.end], start..range.end);
    }
}
