//! A model always writes Markdown. This turns it into reStructuredText or AsciiDoc, in which none of
//! its text can become a directive, an include or one of the record's own sections.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeStream};

use crate::Outcome;
use crate::read::line::one_line;
use crate::read::markup::{Markup, asciidoc, rst};
use crate::read::pattern;

/// Each level indents all that it holds, so the work grows with the square of the depth.
const DEEPEST: usize = 32;

/// An element that is still open, and what it holds so far.
#[derive(Default)]
struct Open<'a> {
    tag: Option<Tag<'a>>,
    blocks: Vec<String>,
    /// The rows of a table.
    rows: Vec<Vec<String>>,
    inline: String,
    /// The same as `inline`, with no markup and no escapes.
    plain: String,
    has_marks: bool,
    ends_with_mark: bool,
    /// Where in `inline` the latest code begins, while it has AsciiDoc's single backticks.
    single_code: Option<usize>,
}

struct Converter<'a> {
    markdown: &'a str,
    is_rst: bool,
    top: Open<'a>,
    outer: Vec<Open<'a>>,
}

pub fn from_markdown(markup: Markup, markdown: &str) -> Outcome<String> {
    let is_rst = markup == Markup::Rst;
    let mut it = Converter { markdown, is_rst, top: Open::default(), outer: Vec::new() };
    for event in TextMergeStream::new(Parser::new_ext(markdown, Options::ENABLE_TABLES)) {
        match event {
            Event::Start(_) if it.outer.len() > DEEPEST => {
                return Err("A section's lists or quotes are nested too deeply.".into());
            }
            Event::Start(tag) => {
                let inner = Open { tag: Some(tag), ..Open::default() };
                it.outer.push(std::mem::replace(&mut it.top, inner));
            }
            Event::End(_) => it.close(),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => it.text(&text),
            Event::SoftBreak | Event::HardBreak => it.text("\n"),
            Event::Code(code) => it.code(code.trim()),
            _ => {}
        }
    }
    it.end_paragraph();
    Ok(it.top.blocks.join("\n\n"))
}

/// A table from cells that are already in `markup`.
pub fn table(markup: Markup, rows: &[Vec<String>], has_header: bool) -> String {
    let (head, row): (_, fn(&Vec<String>) -> String) = if markup == Markup::Rst {
        let option = if has_header { "\n   :header-rows: 1" } else { "" };
        (format!(".. list-table::{option}\n"), |cells| {
            format!("   * - {}", cells.join("\n     - "))
        })
    } else {
        let option = if has_header { "%header," } else { "" };
        let columns = rows.first().map_or(1, Vec::len);
        (format!("[{option}cols=\"{columns}*\"]\n|==="), |cells| {
            format!("| {}", cells.join("\n| "))
        })
    };
    let foot = if markup == Markup::Rst { "" } else { "\n|===" };
    let text = format!("{head}\n{}{foot}", rows.iter().map(row).collect::<Vec<_>>().join("\n\n"));
    text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

impl Converter<'_> {
    fn escape(&self, text: &str) -> String {
        if self.is_rst { rst::escape(text) } else { asciidoc::escape(text, self.markdown) }
    }

    fn text(&mut self, text: &str) {
        // A mark ends only before a space or closing punctuation.
        let closing = if self.is_rst { ".,:;!?)]}/-'\"" } else { ".,:;!?)]}/-" };
        let touches = !text.starts_with(|c: char| c.is_whitespace() || closing.contains(c));
        if std::mem::take(&mut self.top.ends_with_mark) && touches {
            self.separate(false);
        }
        self.top.single_code = None;
        self.top.inline += &self.escape(text);
        self.top.plain += text;
    }

    /// Parts a mark from the word beside it, invisibly. AsciiDoc's doubled marks need no parting.
    fn separate(&mut self, before_link: bool) {
        self.double_code();
        if self.is_rst || before_link {
            self.top.inline += if self.is_rst { r"\ " } else { "{empty}" };
        }
    }

    fn double_code(&mut self) {
        if let Some(start) = self.top.single_code.take() {
            self.top.inline.insert(start, '`');
            self.top.inline.push('`');
        }
    }

    /// Whether a mark that began here would touch a word.
    fn is_in_word(&self) -> bool {
        self.top.inline.ends_with(|c: char| !c.is_whitespace() && !"([{/-".contains(c))
    }

    fn mark(&mut self, marked: &str, plain: &str) {
        if self.is_in_word() {
            self.separate(marked.starts_with("link:"));
        }
        self.top.inline += marked;
        self.top.plain += plain;
        (self.top.has_marks, self.top.ends_with_mark) = (true, true);
    }

    fn code(&mut self, code: &str) {
        if code.is_empty() || code.contains('`') {
            self.text(code);
        } else if self.is_rst {
            self.mark(&format!("``{code}``"), code);
        } else {
            // Even in code, AsciiDoc makes arrows, dashes and the like of these.
            let replaced = pattern!(r"[-=]>|<[-=]|\.\.\.|\((C|R|TM)\)|\b--\b|\b'\pL");
            let escaped = self.escape(code);
            let escaped = replaced.replace_all(&escaped, r"\$0").replace(" -- ", r" \-- ");
            // A quotation mark and a backtick together would make a curved quotation mark.
            if self.top.inline.ends_with(['"', '\'']) {
                let quote = self.top.inline.pop().map_or(0, u32::from);
                self.top.inline += &format!("&#{quote};");
            }
            // To AsciiDoc, the underscores of emphasis are part of a word.
            let touches = self.is_in_word() || self.top.tag == Some(Tag::Emphasis);
            self.mark(&format!("`{escaped}`"), code);
            self.top.single_code = Some(self.top.inline.len() - escaped.len() - 2);
            if touches {
                self.double_code();
            }
        }
    }

    fn end_paragraph(&mut self) {
        let escape = if self.is_rst { rst::escape_start } else { asciidoc::escape_start };
        let inline = std::mem::take(&mut self.top.inline);
        let lines: Vec<_> =
            inline.lines().map(str::trim).filter(|it| !it.is_empty()).map(escape).collect();
        self.top.blocks.extend((!lines.is_empty()).then(|| lines.join("\n")));
        (self.top.ends_with_mark, self.top.single_code) = (false, None);
    }

    fn close(&mut self) {
        let inline = one_line(&self.top.inline);
        self.end_paragraph();
        let done = std::mem::replace(&mut self.top, self.outer.pop().unwrap_or_default());
        let plain = one_line(&done.plain);
        match &done.tag {
            Some(Tag::Emphasis | Tag::Strong) if inline.is_empty() => {}
            // Marks do not nest in reStructuredText, and a link matters more than its emphasis.
            Some(Tag::Emphasis | Tag::Strong) if self.is_rst && done.has_marks => {
                self.mark(&inline, &plain)
            }
            Some(tag @ (Tag::Emphasis | Tag::Strong)) => {
                let mark = if *tag == Tag::Strong {
                    "**"
                } else if self.is_rst {
                    "*"
                } else {
                    "__"
                };
                self.mark(&format!("{mark}{inline}{mark}"), &plain);
            }
            Some(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.link(dest_url, &plain)
            }
            Some(Tag::TableCell) => self.top.blocks.push(done.blocks.concat()),
            Some(Tag::TableHead | Tag::TableRow) => self.top.rows.push(done.blocks),
            _ => {
                self.end_paragraph();
                let block = if self.is_rst {
                    rst_block(&done, &inline)
                } else {
                    self.asciidoc_block(&done, &inline)
                };
                // Without a comment between them, AsciiDoc joins two lists or nests the second.
                if let Some(above) = self.top.blocks.last_mut()
                    && !self.is_rst
                    && matches!(done.tag, Some(Tag::List(_)))
                    && self.top.tag != Some(Tag::Item)
                    && is_list(above)
                {
                    *above += "\n\n//";
                }
                self.top.blocks.extend(Some(block).filter(|block| !block.is_empty()));
            }
        }
    }

    fn link(&mut self, url: &str, text: &str) {
        if url.is_empty() {
            return self.text(text);
        }
        let url = pattern!(r"[\x00-\x20<>`\[\]{}|\\*^]|_$")
            .replace_all(url, |found: &regex::Captures| format!("%{:02X}", found[0].as_bytes()[0]));
        let link = if self.is_rst {
            format!(
                "`{} <{url}>`__",
                self.escape(if text.is_empty() { "link" } else { text }).replace('<', r"\<")
            )
        } else {
            format!("link:{url}[{}]", self.escape(text).replace(']', "&#93;").replace('=', "&#61;"))
        };
        self.mark(&link, text);
    }

    fn asciidoc_block(&self, done: &Open, inline: &str) -> String {
        let all = done.blocks.join("\n\n");
        // A fence that no line within matches.
        let fence = |mark: &str, within: &str| {
            let fences = within
                .lines()
                .filter(|line| line.trim().trim_matches(|c| mark.contains(c)).is_empty());
            mark.repeat(fences.map(|line| line.len() + 1).max().unwrap_or(0).max(4))
        };
        match &done.tag {
            Some(Tag::Heading { .. }) if !inline.is_empty() => format!("[discrete]\n=== {inline}"),
            Some(Tag::CodeBlock(kind)) => {
                // These are obeyed even within code.
                let code = pattern!(r"(?m)^(include|ifn?def|ifeval|endif)::")
                    .replace_all(done.plain.trim_end(), r"\$0");
                let style = language(kind).map(|it| format!("[source,{it}]\n")).unwrap_or_default();
                format!("{style}{0}\n{code}\n{0}", fence("-", &code))
            }
            Some(Tag::BlockQuote(_)) => format!("{0}\n{all}\n{0}", fence("_", &all)),
            Some(Tag::Item) => {
                let lists = self
                    .outer
                    .iter()
                    .chain([&self.top])
                    .filter(|it| matches!(it.tag, Some(Tag::List(_))));
                let marker =
                    if matches!(self.top.tag, Some(Tag::List(Some(_)))) { "." } else { "*" };
                let mut item = marker.repeat(lists.count());
                for (nth, block) in done.blocks.iter().enumerate() {
                    let follows_list = nth > 0 && is_list(&done.blocks[nth - 1]);
                    let is_list = is_list(block);
                    let is_text = !is_list && !pattern!(r"^(\[|----|____)").is_match(block);
                    item += match (nth, is_text, is_list) {
                        (0, true, _) => " ",
                        (0, _, true) => " {empty}\n",
                        (0, ..) => " {empty}\n+\n",
                        // The blank line leaves the inner list, and only text keeps a second from nesting.
                        (_, _, true) if follows_list => "\n\n+\n{empty}\n\n",
                        _ if follows_list => "\n\n+\n",
                        (1, _, true) if !item.contains("\n+\n") => "\n",
                        (_, _, true) => "\n\n",
                        _ => "\n+\n",
                    };
                    item += block;
                }
                if done.blocks.is_empty() { item + " {empty}" } else { item }
            }
            Some(Tag::List(first)) => {
                let start = first.filter(|first| *first != 1).map(|it| format!("[start={it}]\n"));
                start.unwrap_or_default() + &done.blocks.join("\n")
            }
            Some(Tag::Table(_)) => table(Markup::AsciiDoc, &done.rows, true),
            _ => all,
        }
    }
}

/// Whether `block` is an AsciiDoc list.
fn is_list(block: &str) -> bool {
    pattern!(r"^(\[start=[0-9]+\]\n)?[*.]+ ").is_match(block)
}

fn rst_block(done: &Open, inline: &str) -> String {
    let all = done.blocks.join("\n\n");
    let indented = |text: &str, width: usize| {
        let line = |line: &str| format!("{:width$}{line}", "").trim_end().to_owned();
        text.lines().map(line).collect::<Vec<_>>().join("\n")
    };
    match &done.tag {
        Some(Tag::Heading { .. }) if !inline.is_empty() => {
            format!(".. rubric:: {}", rst::escape_start(inline))
        }
        Some(Tag::CodeBlock(_)) if done.plain.trim().is_empty() => String::new(),
        Some(Tag::CodeBlock(kind)) => {
            let opening = language(kind).map_or("::".into(), |it| format!(".. code:: {it}"));
            format!("{opening}\n\n{}", indented(done.plain.trim_end(), 3))
        }
        // The empty comment keeps the quote from joining the block above it.
        Some(Tag::BlockQuote(_)) if !all.is_empty() => format!("..\n\n{}", indented(&all, 3)),
        Some(Tag::Item) if all.is_empty() => r"\ ".into(),
        Some(Tag::List(first)) => {
            let item = |(nth, item): (u64, &String)| {
                let marker = first.map_or("- ".into(), |first| format!("{}. ", first + nth));
                format!("{marker}{}", indented(item, marker.len()).trim_start())
            };
            let is_tight = done.blocks.iter().all(|item| !item.contains("\n\n"));
            (0..).zip(&done.blocks).map(item).collect::<Vec<_>>().join(if is_tight {
                "\n"
            } else {
                "\n\n"
            })
        }
        Some(Tag::Table(_)) => table(Markup::Rst, &done.rows, done.rows.len() > 1),
        _ => all,
    }
}

fn language<'a>(kind: &'a CodeBlockKind) -> Option<&'a str> {
    let CodeBlockKind::Fenced(info) = kind else { return None };
    pattern!(r"^[A-Za-z][A-Za-z0-9+#-]*").find(info).map(|name| name.as_str())
}
