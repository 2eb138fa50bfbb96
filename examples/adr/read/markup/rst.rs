//! reStructuredText, with Sphinx's links.

use std::collections::HashMap;
use std::ops::Range;

use regex::Captures;

use super::inline::{Inline, Span, Table};
use super::{Row, is_ruled, rows};
use crate::read::line::{Kind, Lines, one_line, trim};
use crate::read::pattern;
use crate::read::words::{self, Key};

/// The directives that hold ordinary text. Any other is skipped.
const PROSE: &str = "note warning important attention caution danger error hint tip admonition \
                     seealso topic sidebar container only meta";

pub fn read(source: &str, range: Range<usize>, out: &mut Lines) {
    let definitions = pattern!(r"(?m)^\s*\.\. _`?([^:`\n]+)`?:\s+([^\s.]\S*|\.+/\S+)");
    let targets: HashMap<_, _> = definitions
        .captures_iter(&source[range.clone()])
        .map(|found| (one_line(&found[1]).to_lowercase(), found[2].to_owned()))
        .collect();
    let inline = Inline {
        source,
        pattern: pattern!(
            r"(?x) \\(?<escaped>(?s:.)) | ``(?<code>[^`]+)``
            | \*\*(?<strong>[^\s*][^*]*)\*\* | \*(?<emphasis>[^\s*][^*]*)\*
            | (?::(?<role>[a-z:-]+):)? `(?<text>[^`<]*?) \s* (?:<(?<target>[^`<>]+)>)? `(?<link>__?)?
            | (?<word>[A-Za-z0-9]+(?:[-.][A-Za-z0-9]+)*)_(?-u:\b)"
        ),
        nests: false,
        interpret: &|found, in_word| span(found, in_word, &targets),
    };
    let rows = rows(source, range);
    let mut reader = Reader { inline, rows: &rows, out, styles: Vec::new(), lists: Vec::new() };
    let mut next = 0;
    while next < rows.len() {
        next = reader.block(next);
        reader.out.end_line();
    }
}

fn span(found: &Captures, in_word: bool, targets: &HashMap<String, String>) -> Option<Span> {
    if let Some(escaped) = found.name("escaped") {
        return Some(Span::Text(escaped.as_str().trim().to_owned()));
    }
    if in_word {
        return None;
    }
    if let Some(code) = found.name("code") {
        return Some(Span::Code(code.range()));
    }
    if let Some(inner) = found.name("strong").or(found.name("emphasis")) {
        return Some(Span::Emphasis(inner.range()));
    }
    let named = |name: &str| targets.get(&one_line(name).to_lowercase()).cloned();
    if let Some(word) = found.name("word") {
        return Some(Span::Link { text: word.range(), target: named(word.as_str())? });
    }
    let target = found.name("target");
    let text = found.name("text").filter(|text| !text.is_empty()).or(target)?;
    match found.name("role").map(|role| role.as_str()) {
        Some("strike" | "del") => Some(Span::Hidden),
        role if found.name("link").is_some() || matches!(role, Some("doc" | "ref" | "any")) => {
            let written = target.unwrap_or(text).as_str();
            let target = named(written.trim_end_matches('_')).unwrap_or_else(|| one_line(written));
            Some(Span::Link { text: text.range(), target })
        }
        _ => Some(Span::Emphasis(text.range())),
    }
}

struct Reader<'a> {
    inline: Inline<'a>,
    rows: &'a [Row<'a>],
    out: &'a mut Lines,
    /// Each heading's mark, and whether it is above the text too. The order of first use sets the level.
    styles: Vec<(u8, bool)>,
    /// The indent of the text of each list item that is still open.
    lists: Vec<usize>,
}

impl Reader<'_> {
    /// Reads what begins at row `first`, and gives the row after it.
    fn block(&mut self, first: usize) -> usize {
        let row = &self.rows[first];
        if row.text.is_empty() {
            return first + 1;
        }
        self.lists.retain(|indent| *indent <= row.indent);
        self.out.depth = self.lists.len();
        if let Some((text, last)) = self.heading_at(first) {
            let style = (self.rows[last].text.as_bytes()[0], text > first);
            if !self.styles.contains(&style) {
                self.styles.push(style);
            }
            let level = self.styles.iter().take_while(|other| **other != style).count() + 1;
            self.out.begin(Kind::Heading(level), row.at.start..self.rows[last].at.end);
            self.inline.read(self.rows[text].at.clone(), self.out);
            last + 1
        } else if row.text.len() >= 4 && is_ruled(row.text) {
            self.out.begin(Kind::Rule, row.at.clone());
            first + 1
        } else if pattern!(r"^\+(-+\+)+$").is_match(row.text) {
            self.grid_table(first)
        } else if pattern!(r"^=+( +=+)+$").is_match(row.text) {
            self.simple_table(first)
        } else if row.text == ".." || row.text.starts_with(".. ") {
            self.explicit(first)
        } else {
            self.paragraph(first)
        }
    }

    /// The rows of the text and the underline, if a heading begins at `first`.
    fn heading_at(&self, first: usize) -> Option<(usize, usize)> {
        let top = self.rows.get(first).filter(|row| row.indent == 0)?;
        let text = first + usize::from(is_ruled(top.text));
        let (words, under) = (self.rows.get(text)?.text, self.rows.get(text + 1)?);
        let fits = under.text.len() >= words.chars().count().min(4) && under.indent == 0;
        (fits && is_ruled(under.text) && !words.is_empty() && !is_ruled(words))
            .then_some((text, text + 1))
    }

    /// The first row from `from` on that `is_within` refuses.
    fn end(&self, from: usize, is_within: impl Fn(&Row) -> bool) -> usize {
        from + self.rows[from..].iter().take_while(|row| is_within(row)).count()
    }

    /// The first row from `from` on that has text at `indent` or less.
    fn indented_end(&self, from: usize, indent: usize) -> usize {
        self.end(from, |row| row.text.is_empty() || row.indent > indent)
    }

    /// A paragraph, a list item or a field such as `:Status: Accepted`.
    fn paragraph(&mut self, first: usize) -> usize {
        let (row, source) = (&self.rows[first], self.inline.source);
        let bullet = pattern!(r"^([-*+•|]|[0-9]+[.)]|#\.)(\s+|$)");
        let field = pattern!(r"^:[^:`\s][^:`]*:(\s+|$)");
        let marker = bullet.find(row.text).map_or(0, |marker| marker.len());
        let indent = row.indent + row.text[..marker].chars().count();
        if marker > 0 {
            self.lists.push(indent);
            self.out.depth += 1;
        }
        let label = field.find(&row.text[marker..]);
        let goes_on = |nth: &usize| {
            let next = &self.rows[*nth];
            let fits = if label.is_some() { next.indent > indent } else { next.indent == indent };
            let is_item = bullet.is_match(next.text) || field.is_match(next.text);
            fits && !next.text.is_empty() && !is_item && self.heading_at(*nth).is_none()
        };
        let end = first + 1 + (first + 1..self.rows.len()).take_while(goes_on).count();
        let mut at =
            row.at.start + marker + usize::from(label.is_some())..self.rows[end - 1].at.end;
        // A list may begin on its label's line, as in `:Tags: - a`.
        if let Some(label) = label
            && matches!(words::key(label.as_str()), Key::Status | Key::Tags)
            && let Some(item) = pattern!(r"^[-*+] +").find(&row.text[marker + label.end()..])
        {
            self.inline.read(at.start..at.start + label.as_str().trim_end().len() - 1, self.out);
            self.out.end_line();
            self.out.depth += 1;
            at.start += label.len() - 1 + item.len();
        }
        self.out.is_wrapped = label.is_some();
        self.inline.read(at.clone(), self.out);
        // What is indented after `::` is code.
        if source[at].ends_with("::") { self.indented_end(end, indent) } else { end }
    }

    /// A directive, a link's target, a footnote or a comment.
    fn explicit(&mut self, first: usize) -> usize {
        let row = &self.rows[first];
        let directive = pattern!(r"^\.\. +([\w:-]+?) ?::(\s+|$)").captures(row.text);
        let name = directive.as_ref().map(|found| found[1].to_lowercase());
        if let Some(found) =
            directive.filter(|_| PROSE.split(' ').any(|it| Some(it) == name.as_deref()))
        {
            self.inline.read(row.at.start + found[0].len()..row.at.end, self.out);
            let is_option = |next: &Row| next.indent > row.indent && next.text.starts_with(':');
            return if &found[1] == "meta" { first + 1 } else { self.end(first + 1, is_option) };
        }
        // Two dots alone before a blank line only end what came before.
        if row.text == ".." && self.rows.get(first + 1).is_none_or(|next| next.text.is_empty()) {
            return first + 1;
        }
        let end = self.indented_end(first + 1, row.indent);
        let at = trim(self.inline.source, row.at.start..self.rows[end - 1].at.end);
        match name.as_deref() {
            Some("list-table") => self.list_table(first + 1..end, at),
            // Its content is the table that it gives a caption.
            Some("table") => return self.end(first + 1, |next| !next.text.is_empty()),
            None if !pattern!(r"^\.\. +[_\[|]").is_match(row.text) => self.out.comments.push(at),
            _ => {}
        }
        end
    }

    fn list_table(&mut self, rows: Range<usize>, at: Range<usize>) {
        let (mut table, mut cell_indent) = (Table::new(), 0);
        for row in self.rows[rows].iter().filter(|row| !row.text.is_empty()) {
            let mut start = row.at.start;
            let bullet =
                |start| pattern!(r"^[*-](\s+|$)").find(&self.inline.source[start..row.at.end]);
            let mut indent = row.indent;
            if let Some(outer) = bullet(start).filter(|_| table.is_empty() || indent < cell_indent)
            {
                table.push(Vec::new());
                (start, indent) = (start + outer.len(), indent + outer.len());
                cell_indent = indent;
            }
            if let Some(inner) = bullet(start).filter(|_| indent == cell_indent) {
                table.last_mut().into_iter().for_each(|cells| cells.push(Vec::new()));
                start += inner.len();
            }
            let cell = table.last_mut().and_then(|cells| cells.last_mut());
            cell.into_iter().for_each(|cell| cell.push(start..row.at.end));
        }
        self.inline.table(table, at, self.out);
    }

    fn grid_table(&mut self, first: usize) -> usize {
        let end = self.end(first, |row| row.text.starts_with(['+', '|']));
        let mut table = Table::new();
        for row in &self.rows[first..end] {
            if row.text.starts_with('+') {
                table.push(Vec::new());
                continue;
            }
            let bars: Vec<_> =
                row.text.match_indices('|').map(|(at, _)| row.at.start + at).collect();
            let Some(cells) = table.last_mut() else { continue };
            cells.resize(cells.len().max(bars.len() - 1), Vec::new());
            cells
                .iter_mut()
                .zip(bars.windows(2))
                .for_each(|(cell, it)| cell.push(it[0] + 1..it[1]));
        }
        self.inline.table(table, self.rows[first].at.start..self.rows[end - 1].at.end, self.out);
        end
    }

    fn simple_table(&mut self, first: usize) -> usize {
        let (border, source) = (&self.rows[first], self.inline.source);
        let margin = border.at.start - border.start;
        let columns: Vec<_> =
            pattern!("=+").find_iter(border.text).map(|it| margin + it.start()).collect();
        let (mut table, mut end) = (Table::new(), first + 1);
        while let Some(row) = self.rows.get(end) {
            end += 1;
            if row.text.starts_with("==") && self.rows.get(end).is_none_or(|it| it.text.is_empty())
            {
                break;
            }
            if row.text.trim_matches(['=', '-', ' ']).is_empty() {
                continue;
            }
            // A row whose first column is blank goes on with the one above.
            if row.indent <= border.indent {
                table.push(vec![Vec::new(); columns.len()]);
            }
            let line = &source[row.start..row.at.end];
            let offset = |nth: usize| {
                let mut drawn = 0;
                let mut chars = line.char_indices().skip_while(|(_, c)| {
                    let is_before = columns.get(nth).is_none_or(|column| drawn < *column);
                    drawn += char_width(*c);
                    is_before
                });
                let at = chars.next();
                at.map_or(row.at.end, |(at, _)| row.start + at)
            };
            for (nth, cell) in table.last_mut().into_iter().flatten().enumerate() {
                cell.push(offset(nth)..offset(nth + 1));
            }
        }
        self.inline.table(table, border.at.start..self.rows[end - 1].at.end, self.out);
        end
    }
}

/// How many columns `text` takes in a table or above a heading's rule.
pub fn width(text: &str) -> usize {
    text.chars().map(char_width).sum()
}

/// Combining accents take no column, and East Asian characters and emoji take two.
fn char_width(c: char) -> usize {
    match c {
        '\u{300}'..='\u{36f}' => 0,
        '\u{1100}'..='\u{115f}'
        | '\u{2e80}'..='\u{a4cf}'
        | '\u{ac00}'..='\u{d7a3}'
        | '\u{f900}'..='\u{faff}'
        | '\u{ff01}'..='\u{ff60}'
        | '\u{1f300}'..='\u{3fffd}'
        | '⌛'
        | '⏳'
        | '⚪'
        | '⚫'
        | '⛔'
        | '✅'
        | '❌'
        | '❓'
        | '❗'
        | '⭐' => 2,
        _ => 1,
    }
}

pub fn escape(text: &str) -> String {
    pattern!(r"[\\`*|]|_\b|::$").replace_all(text, r"\$0").into_owned()
}

/// `line`, kept from opening a list, a directive or the like.
pub fn escape_start(line: &str) -> String {
    let opens = pattern!(r"^([-+•‣⁃.:/>=#(~^_]|([0-9]+|[A-Za-z]|(?i:[ivxlcdm]+))[.)](\s|$))")
        .is_match(line)
        || is_ruled(line);
    if opens && !line.starts_with('\\') { format!(r"\{line}") } else { line.to_owned() }
}
