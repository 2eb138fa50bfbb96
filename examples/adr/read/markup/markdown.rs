//! Markdown, through pulldown-cmark.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::read::line::{Kind, Lines};
use crate::read::pattern;

pub fn read(source: &str, range: Range<usize>, out: &mut Lines) {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut hidden, mut code) = (0, Vec::new());
    let (mut table, mut row, mut column) = (0..0, 0, 0);
    for (event, at) in Parser::new_ext(&source[range.clone()], options).into_offset_iter() {
        let at = at.start + range.start..at.end + range.start;
        match &event {
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                let comments = pattern!(r"(?s)<!--.*?(-->|\z)").find_iter(&source[at.clone()]);
                out.comments.extend(comments.map(|it| at.start + it.start()..at.start + it.end()));
            }
            Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => code.push(at.clone()),
            _ => {}
        }
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::Image { .. } | Tag::Strikethrough) => hidden += 1,
            Event::End(TagEnd::CodeBlock | TagEnd::Image | TagEnd::Strikethrough) => hidden -= 1,
            _ if hidden > 0 => {}
            Event::TaskListMarker(ticked) => out.is_unticked = !ticked,
            Event::Text(text) => out.push(&text, at),
            Event::Code(code) => out.push(&format!("`{code}`"), at),
            Event::InlineHtml(html) if pattern!(r"(?i-u)^<br\b").is_match(&html) => {
                out.break_line(at)
            }
            // `Vec<T>` parses as HTML, but its author meant text.
            Event::InlineHtml(html) if !is_markup(&html) => out.push(&html, at),
            Event::InlineHtml(_) => {}
            Event::SoftBreak | Event::HardBreak => out.break_line(at),
            Event::Start(Tag::Emphasis | Tag::Strong) => out.open_mark(None),
            Event::Start(Tag::Link { dest_url, .. }) => out.open_mark(Some(dest_url.into_string())),
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => out.close_mark(at),
            block => {
                out.end_line();
                match block {
                    Event::Start(Tag::Heading { level, .. }) => {
                        out.begin(Kind::Heading(level as usize), at)
                    }
                    Event::Rule => out.begin(Kind::Rule, at),
                    Event::Start(Tag::List(_)) => out.depth += 1,
                    Event::End(TagEnd::List(_)) => out.depth -= 1,
                    Event::Start(Tag::Table(_)) => (table, row, column) = (at, 0, 0),
                    Event::Start(Tag::TableRow) => (row, column) = (row + 1, 0),
                    Event::Start(Tag::TableCell) => {
                        out.begin(Kind::Cell { table: table.clone(), row, column }, at);
                        column += 1;
                    }
                    _ => {}
                }
            }
        }
    }
    // An unused link definition is a comment by custom, and `{/* */}` is one in MDX.
    let customary = pattern!(r"(?m)^\[[^\]\n]*\]: (#|<>) .*|\{/\*[^*]*\*/\}");
    for found in customary.find_iter(&source[range.clone()]) {
        let at = range.start + found.start()..range.start + found.end();
        let earlier = &code[..code.partition_point(|code| code.start <= at.start)];
        if earlier.last().is_none_or(|code| code.end <= at.start) {
            out.comments.push(at);
        }
    }
}

fn is_markup(html: &str) -> bool {
    pattern!(r"(?i-u)^<(!|/|(a|b|i|u|em|strong|span|font|img|code|kbd|mark|small|sub|sup)\b)")
        .is_match(html)
}

pub fn escape(text: &str) -> String {
    let special = pattern!(r"[\\`*\[\]<|~]|\b_+|_+\b|&[#a-zA-Z0-9]+;|#$");
    let escaped = special.replace_all(text, |found: &regex::Captures| match &found[0] {
        run if run.starts_with('_') => run.replace('_', r"\_"),
        other => format!(r"\{other}"),
    });
    escaped.into_owned()
}
