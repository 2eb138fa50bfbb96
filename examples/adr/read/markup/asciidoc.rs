//! AsciiDoc. Includes are not followed, and attributes are not substituted.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use regex::Captures;

use super::inline::{Inline, MOST_CELLS, Span, Table};
use super::{Row, is_ruled, rows};
use crate::read::line::{Kind, Lines};
use crate::read::pattern;

pub fn read(source: &str, range: Range<usize>, out: &mut Lines) {
    let inline = Inline {
        source,
        pattern: pattern!(
            r"(?x) &\#(?<number>[0-9]{1,7}); | \\(?<escaped>[*_`\#+|\[{<])
            | (?<hidden> \[\[[^\[\]]*\]\] | \[\.?line-through\]\#+[^\#]+\#+ | image:[^\s\[]*\[[^\[\]]*\] | \x20\+$ )
            | `\+?(?<code>[^`]+?)\+?`
            | (?: (?:xref|link):(?<path>[^\s\[]+) | (?<url>https?://[^\s\[]+) ) \[(?<text>[^\[\]]*)\]
            | <<(?<id>[^\s,<>]+) (?:,\s*(?<caption>[^<>]*))? >>
            | \[(?<label>[^\[\]]+)\] \((?<file>[^\s()]+)\)
            | \*\*(?<strong>[^*]+)\*\* | __(?<emphasis>[^_]+)__
            | (?:\[\.?[a-z][a-z.-]*\])? (?: \*([^\s*][^*]*)\* | _([^\s_][^_]*)_ | \#([^\s\#](?:[^\#]*[^\s\#])?)\# )
            | (?<term>:{2,4})(?:\s|$)"
        ),
        nests: true,
        interpret: &span,
    };
    let rows = rows(source, range);
    let mut reader = Reader { inline, rows: &rows, out, attributes: "", in_paragraph: false };
    let mut next = 0;
    while next < rows.len() {
        next = reader.block(next);
    }
}

fn span(found: &Captures, in_word: bool) -> Option<Span> {
    let any =
        |names: &[&str]| names.iter().find_map(|name| found.name(name).filter(|it| !it.is_empty()));
    Some(if let Some(number) = any(&["number"]) {
        Span::Text(char::from_u32(number.as_str().parse().ok()?)?.into())
    } else if let Some(escaped) = any(&["escaped"]) {
        Span::Text(escaped.as_str().into())
    } else if any(&["hidden"]).is_some() {
        Span::Hidden
    } else if let Some(term) = any(&["term"]) {
        Span::Text(found[0].replace(term.as_str(), ":"))
    } else if let Some(code) = any(&["code"]) {
        Span::Code(code.range())
    } else if let Some(target) = any(&["path", "url", "id", "file"]) {
        let text = any(&["text", "caption", "label"]).unwrap_or(target).range();
        // Antora names a page after its module or family: `adr:page$0001-a.adoc`.
        let page = pattern!(r"^([\w.@-]*:)*(\w+\$)?").replace(target.as_str(), "");
        let is_url = target.as_str().contains("://");
        Span::Link { text, target: if is_url { target.as_str().into() } else { page.into() } }
    } else if in_word && any(&["strong", "emphasis"]).is_none() {
        return None;
    } else {
        Span::Emphasis(found.iter().flatten().last()?.range())
    })
}

struct Reader<'a> {
    inline: Inline<'a>,
    rows: &'a [Row<'a>],
    out: &'a mut Lines,
    /// The line such as `[source,rust]` above the next block.
    attributes: &'a str,
    in_paragraph: bool,
}

impl Reader<'_> {
    /// Reads what begins at row `first`, and gives the row after it.
    fn block(&mut self, first: usize) -> usize {
        let row = &self.rows[first];
        let text = row.text;
        let is_delimiter = text.len() >= 4 && is_ruled(text) && row.indent == 0;
        if text.starts_with("//") && !is_delimiter {
            self.out.comments.push(row.at.clone());
            return first + 1;
        }
        let in_paragraph = std::mem::take(&mut self.in_paragraph);
        let attributes = std::mem::take(&mut self.attributes);
        let is_hidden =
            pattern!(r"^\[(source|literal|listing|pass|comment)\b").is_match(attributes);
        if pattern!(r"^\[.*\]$").is_match(text) {
            self.attributes = if text.starts_with("[[") { attributes } else { text };
        } else if text.is_empty() {
            self.out.end_line();
            self.out.depth = 0;
        } else if text.starts_with("|===") {
            return self.table(first, attributes);
        } else if text.starts_with("```") {
            return self.skip(first, attributes, |row| row.text == "```");
        } else if is_delimiter || text == "--" {
            if is_hidden || (is_delimiter && text.starts_with(['-', '.', '+', '/'])) {
                return self.skip(first, attributes, |row| row.text == text);
            }
        } else if matches!(text, "'''" | "---" | "***" | "* * *") {
            self.out.begin(Kind::Rule, row.at.clone());
            self.out.end_line();
        } else if pattern!(r"^(\+|<<<|[a-z]+::\S*\[.*\])$").is_match(text) {
            // A list's continuation, a page break or a macro such as `include::`.
        } else if let Some((level, words, last)) = self.heading_at(first).filter(|_| !in_paragraph)
        {
            let is_section = !pattern!(r"^\[(discrete|float)").is_match(attributes);
            if is_section {
                self.out.begin(Kind::Heading(level), row.at.start..self.rows[last].at.end);
                self.inline.read(words, self.out);
                self.out.end_line();
            }
            return last + 1;
        } else if pattern!(r"^\.[^\s.]").is_match(text) && !in_paragraph {
            // A block's title, as in `.Status`, lies between the block and its attributes.
            self.attributes = attributes;
            self.line(row.at.start + 1..row.at.end);
        } else if pattern!(r"^:\w[\w-]*:(\s|$)").is_match(text) {
            self.line(row.at.start + 1..row.at.end);
        } else if is_hidden {
            return self.skip(first, attributes, |row| row.text.is_empty());
        } else {
            return self.text(first, in_paragraph);
        }
        first + 1
    }

    /// The level, the text and the last row of `== Text`, or of text that is underlined.
    fn heading_at(&self, first: usize) -> Option<(usize, Range<usize>, usize)> {
        let row = self.rows.get(first).filter(|row| row.indent == 0)?;
        if let Some(found) = pattern!(r"^(={1,6}|#{1,6})\s+(.+?)(\s+=+)?$").captures(row.text) {
            let words = found.get(2)?;
            return Some((
                found[1].len(),
                row.at.start + words.start()..row.at.start + words.end(),
                first,
            ));
        }
        let under = self.rows.get(first + 1)?.text;
        let level = "=-~^+".find(under.chars().next()?)? + 1;
        let fits = under.len() > 2 && under.len().abs_diff(row.text.chars().count()) <= 1;
        (fits && is_ruled(under) && row.text.starts_with(char::is_alphanumeric))
            .then(|| (level, row.at.clone(), first + 1))
    }

    fn line(&mut self, at: Range<usize>) {
        self.out.end_line();
        self.inline.read(at, self.out);
        self.out.end_line();
    }

    /// One row of a paragraph or a list item.
    fn text(&mut self, first: usize, in_paragraph: bool) -> usize {
        let row = &self.rows[first];
        let item = pattern!(r"^(?:(\*+|\.+|-)|[0-9]+\.)\s+(\[[ x*]\]\s+)?").captures(row.text);
        let mut start = row.at.start;
        if let Some(item) = item {
            self.out.end_line();
            self.out.depth = item.get(1).map_or(1, |marker| marker.len());
            self.out.is_unticked = item.get(2).is_some_and(|task| task.as_str().starts_with("[ "));
            start += item[0].len();
        } else if in_paragraph {
            self.out.break_line(self.rows[first - 1].at.end..start);
        } else if row.indent > 0 {
            return self.skip(first, "", |row| row.text.is_empty());
        } else {
            self.out.end_line();
            let label = pattern!(r"^(NOTE|TIP|IMPORTANT|WARNING|CAUTION):\s+").find(row.text);
            start += label.map_or(0, |label| label.len());
        }
        self.inline.read(start..row.at.end, self.out);
        self.in_paragraph = true;
        first + 1
    }

    /// Passes over code or a comment, as far as the row that `closes` it.
    fn skip(&mut self, first: usize, attributes: &str, closes: impl Fn(&Row) -> bool) -> usize {
        let last = (first + 1..self.rows.len()).find(|nth| closes(&self.rows[*nth]));
        let last = last.unwrap_or(self.rows.len() - 1);
        if self.rows[first].text.starts_with("//") || attributes.starts_with("[comment") {
            self.out.comments.push(self.rows[first].at.start..self.rows[last].at.end);
        }
        self.out.end_line();
        last + 1
    }

    fn table(&mut self, first: usize, attributes: &str) -> usize {
        let (mut cells, mut spans) = (Vec::<Vec<Range<usize>>>::new(), Vec::new());
        let (mut columns, mut next) = (columns(attributes), first + 1);
        while let Some(row) = self.rows.get(next).filter(|row| row.text != self.rows[first].text) {
            next += 1;
            if row.text.starts_with("////") {
                next = self.skip(next - 1, "", |other| other.text == row.text);
                continue;
            } else if row.text.starts_with("//") {
                self.out.comments.push(row.at.clone());
                continue;
            }
            let mut start = row.at.start;
            // A bar may have the cell's style before it, as in `a|` or `2+|`.
            for bar in pattern!(r"\\\||(?:(?:^|\s)[0-9.+*<>^]*[adehlms]?)?\|").find_iter(row.text) {
                if bar.as_str() != r"\|" {
                    cells
                        .last_mut()
                        .into_iter()
                        .for_each(|it| it.push(start..row.at.start + bar.start()));
                    cells.push(Vec::new());
                    spans.push(spanned(bar.as_str()));
                    start = row.at.start + bar.end();
                }
            }
            cells.last_mut().into_iter().for_each(|cell| cell.push(start..row.at.end));
            let so_far = || spans.iter().map(|(across, _)| across).sum();
            columns = columns.or_else(|| Some(so_far()).filter(|count| *count > 0));
        }
        let table = self.rows[first].at.start..self.rows[next.min(self.rows.len() - 1)].at.end;
        self.inline.table(in_rows(cells, spans, columns.unwrap_or(1)), table, self.out);
        self.out.end_line();
        next + 1
    }
}

/// How many columns and rows the cell after `bar` takes, as in `2+|` or `.3+|`.
fn spanned(bar: &str) -> (usize, usize) {
    const LONGEST: usize = 16;
    let found = pattern!(r"([0-9]*)(?:\.([0-9]+))?[+*]").captures(bar);
    let count = |group| found.as_ref()?.get(group)?.as_str().parse().ok();
    [1, 2].map(|group| count(group).unwrap_or(1).clamp(1, LONGEST)).into()
}

/// `cells` in their rows, with a blank where an earlier cell's span leaves a gap.
fn in_rows(cells: Vec<Vec<Range<usize>>>, spans: Vec<(usize, usize)>, columns: usize) -> Table {
    // The first row in which each column is free again.
    let mut free = HashMap::new();
    let (mut rows, mut place) = (BTreeMap::<_, Vec<_>>::new(), 0);
    let spans = spans.into_iter().take(MOST_CELLS).chain(std::iter::repeat((1, 1)));
    for (parts, (across, down)) in cells.into_iter().zip(spans) {
        while free.get(&(place % columns)).is_some_and(|row| *row > place / columns) {
            place += 1;
        }
        let (row, column) = (place / columns, place % columns);
        place += across.min(columns - column);
        free.extend((column..column + across).map(|column| (column, row + down)));
        let cells = rows.entry(row).or_default();
        cells.resize(column, Vec::new());
        cells.push(parts);
    }
    rows.into_values().collect()
}

/// How many columns `[cols="1,3"]`, `[cols="2*"]` or `[cols=2]` declares.
fn columns(attributes: &str) -> Option<usize> {
    let found = pattern!(r#"cols=(?:"([^"]*)"|([^,\]]*))"#).captures(attributes)?;
    let specs = found.get(1).or(found.get(2))?.as_str();
    let count = |spec: &str| spec.split_once('*').and_then(|(n, _)| n.trim().parse::<u8>().ok());
    let listed = specs.split([',', ';']).map(|spec| usize::from(count(spec).unwrap_or(1))).sum();
    Some(specs.parse().unwrap_or(listed)).filter(|columns| *columns > 0)
}

/// `text` with character references, as a backslash escapes only where the markup would have applied.
/// A mark that has no partner in `whole`, of which `text` is a part, stays as it is.
pub fn escape(text: &str, whole: &str) -> String {
    let special =
        pattern!(r"([*`#^~+]+|\b_+|_+\b)|[\\|\[]|\{[\w:-]+\}|<<|&#?\w+;|::+(\s|$)|;;|\(\(|=$");
    let escaped = special.replace_all(text, |found: &Captures| {
        let (mark, rest) = found[0].split_at(1);
        let is_alone = || {
            whole.split(mark).filter(|part| !part.is_empty()).nth(2).is_none()
                && whole.matches(mark).count() == found[0].len()
                && found[0].len() < 3
                && !whole.ends_with(" +")
        };
        match found.get(1) {
            Some(run) if is_alone() => run.as_str().to_owned(),
            Some(run) => run.as_str().chars().map(reference).collect(),
            None if rest.starts_with(':') => found[0].replace(':', &reference(':')),
            None => mark.chars().map(reference).collect::<String>() + rest,
        }
    });
    escaped.into_owned()
}

/// `line`, kept from opening a list, a heading, a macro or the like.
pub fn escape_start(line: &str) -> String {
    let opens = pattern!(
        r"^([-=.:/'<>,!]|[*#+]+(\s|$)|([0-9]+|[A-Za-z]|(?i:[ivx]+))[.)]\s|[A-Z]+:\s|\w+::)"
    )
    .is_match(line);
    let mut chars = line.chars();
    chars
        .next()
        .filter(|_| opens)
        .map_or(line.to_owned(), |first| reference(first) + chars.as_str())
}

fn reference(c: char) -> String {
    format!("&#{};", c as u32)
}
