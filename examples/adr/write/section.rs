//! The text of a section is Markdown, but for a line that would hide or pass for the record's structure.

use pulldown_cmark::{Event, Parser, Tag};

use super::edit::apply;
use super::layout::SECTIONS;
use crate::read::line::{Kind, whole_lines};
use crate::read::markup::Markup;
use crate::read::outline::Outline;
use crate::read::pattern;
use crate::read::words::{self, Key};

/// The lowest level, so that no heading in the text counts as nested in it.
const OPENING: &str = "###### Context\n\n";
/// Escaping one line can uncover another. Text that needs more than this fails to read back.
const MOST_ROUNDS: usize = 10;

/// `text` with each heading lowered that would be a second title, context, decision or consequences.
pub fn lower_rivals(text: &str) -> String {
    let lines = Markup::Markdown.read(text, 0..text.len()).lines;
    let lowered = lines.iter().filter_map(|line| {
        let is_section = SECTIONS.iter().any(|(key, _)| *key == words::key(&line.text));
        let is_rival =
            line.kind == Kind::Heading(1) || (line.kind == Kind::Heading(2) && is_section);
        let marked = pattern!(r"^(?:#+[ \t]+(.*)|(.+)\n[=-]+)");
        let found = marked.captures(&text[line.source.clone()]).filter(|_| is_rival)?;
        let title = found.get(1).or(found.get(2))?.as_str();
        Some((line.source.start..line.source.start + found[0].len(), format!("### {title}")))
    });
    apply(text, lowered.collect())
}

/// `text` with a backslash on each such line.
pub fn tame(text: String) -> String {
    let mut text = format!("{OPENING}{text}");
    for _ in 0..MOST_ROUNDS {
        let mut lines = unclosed(&text).map_or_else(|| field_openers(&text), |line| vec![line]);
        lines.retain(|line| *line >= OPENING.len());
        lines.sort_unstable();
        lines.dedup();
        if lines.is_empty() {
            break;
        }
        for line in lines.into_iter().rev() {
            let mark = text[line..].find(['#', '`', '~', '<', '-', '=', '_', '*']);
            text.insert(line + mark.unwrap_or(0), '\\');
        }
    }
    text.split_off(OPENING.len())
}

/// Where a fence or a comment begins that would swallow the next section.
fn unclosed(text: &str) -> Option<usize> {
    let followed = format!("{text}\n\n# Next");
    Parser::new(&followed).into_offset_iter().find_map(|(event, at)| {
        let is_raw = matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock));
        (is_raw && at.end == followed.len()).then_some(at.start)
    })
}

/// Where the marks are of the headings and rules that make what follows them a field.
fn field_openers(text: &str) -> Vec<usize> {
    let outline = Outline::parse(Markup::Markdown, text);
    let openers: Vec<_> = outline
        .body()
        .iter()
        .filter(|line| matches!(line.kind, Kind::Heading(_) | Kind::Rule))
        .collect();
    let fields = outline.fields.iter().filter(|field| field.key != Key::Other);
    let above = fields.filter_map(|field| {
        openers[..openers.partition_point(|line| line.source.start <= field.label.start)]
            .last()
            .copied()
    });
    let headings = outline.field_headings.iter().map(|(_, line)| &outline.body()[*line]);
    // An underlined heading has its mark on its last line.
    let last_line = |end: usize| text[..end].rfind('\n').map_or(0, |at| at + 1);
    above.chain(headings).map(|line| last_line(whole_lines(text, &line.source).end)).collect()
}
