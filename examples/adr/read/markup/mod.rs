//! The three markups. Each has a reader that yields the same [`Lines`], and a way to keep text from
//! being taken for markup.
//!
//! The readers of reStructuredText and AsciiDoc are our own, and know only what can hold or hide a
//! record's fields. An edit needs byte positions, and the one crate that gives them, for AsciiDoc,
//! is a whole processor that everyone who runs any example would have to build.

pub mod asciidoc;
mod inline;
pub mod markdown;
pub mod rst;

use std::ops::Range;
use std::path::Path;

use super::line::{Lines, trim};

#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    Markdown,
    Rst,
    AsciiDoc,
}

impl Markup {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "md" | "markdown" | "mdx" => Some(Self::Markdown),
            "rst" | "rest" => Some(Self::Rst),
            "adoc" | "asciidoc" => Some(Self::AsciiDoc),
            _ => None,
        }
    }

    pub fn mime_type(self) -> &'static str {
        match self {
            Self::Markdown => "text/markdown",
            Self::Rst => "text/x-rst",
            Self::AsciiDoc => "text/asciidoc",
        }
    }

    /// The lines of `source[range]`, with offsets into `source`.
    pub fn read(self, source: &str, range: Range<usize>) -> Lines {
        let mut lines = Lines::default();
        match self {
            Self::Markdown => markdown::read(source, range, &mut lines),
            Self::Rst => rst::read(source, range, &mut lines),
            Self::AsciiDoc => asciidoc::read(source, range, &mut lines),
        }
        lines.end_line();
        lines
    }

    /// What shows as `text` in a heading, a paragraph or a table cell.
    pub fn escape(self, text: &str) -> String {
        let text = super::line::one_line(text);
        let plain = |part: &str| match self {
            Self::Markdown => markdown::escape(part),
            Self::Rst => rst::escape(part),
            Self::AsciiDoc => asciidoc::escape(part, &text),
        };
        // Paired backticks around plain words are code, which is what their author meant.
        let (mut escaped, mut copied) = (String::new(), 0);
        for code in super::pattern!(r"\B`\w([\w .:/-]*\w)?`\B").find_iter(&text) {
            let tick = if self == Self::Rst { "`" } else { "" };
            escaped.extend([&plain(&text[copied..code.start()]), tick, code.as_str(), tick]);
            copied = code.end();
        }
        escaped + &plain(&text[copied..])
    }
}

/// A line of source, without the white space at either end.
#[derive(Clone)]
struct Row<'a> {
    text: &'a str,
    at: Range<usize>,
    /// Where the line begins, before its indent.
    start: usize,
    indent: usize,
}

fn rows(source: &str, range: Range<usize>) -> Vec<Row<'_>> {
    let mut next = range.start;
    let row = |line: &str| {
        let start = next;
        next += line.len();
        let at = trim(source, start..start + line.trim_end().len());
        let indent = source[start..at.start].chars().map(|c| if c == '\t' { 8 } else { 1 }).sum();
        Row { text: &source[at.clone()], at, start, indent }
    };
    source[range].split_inclusive('\n').map(row).collect()
}

/// Whether `text` is one punctuation mark, repeated.
fn is_ruled(text: &str) -> bool {
    let mut bytes = text.bytes();
    bytes.next().is_some_and(|first| first.is_ascii_punctuation() && bytes.all(|it| it == first))
}
