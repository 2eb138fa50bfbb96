//! The smallest edits to a record's text, in its own style. Each is read back before it is trusted.

use std::ops::Range;

use crate::Outcome;
use crate::read::line::{Kind, whole_lines};
use crate::read::markup::{Markup, rst};
use crate::read::name::Name;
use crate::read::outline::{Field, Form, Outline};
use crate::read::record::Record;
use crate::read::words::Key;
use crate::read::{pattern, status};

/// Source to replace, and what with.
pub type Edit = (Range<usize>, String);

pub fn apply(source: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut text, mut copied) = (String::new(), 0);
    for (range, new) in edits {
        text.extend([&source[copied..range.start.max(copied)], &new]);
        copied = range.end.max(copied);
    }
    text + &source[copied..]
}

/// The outline's source with `edits` made, or `None` if one does not fit its cell.
pub fn edited(outline: &Outline, edits: Vec<Edit>) -> Option<String> {
    let mut all = Vec::new();
    for edit in edits {
        let realigned =
            if outline.markup == Markup::Rst { realign(outline, &edit)? } else { Vec::new() };
        all.push(edit);
        all.extend(realigned);
    }
    Some(apply(outline.source, all))
}

/// reStructuredText draws its tables and underlines, so text that changes in length takes them along.
fn realign(outline: &Outline, (range, new): &Edit) -> Option<Vec<Edit>> {
    let source = outline.source;
    let growth = rst::width(new) as isize - rst::width(&source[range.clone()]) as isize;
    // What lies between the two ends of a wrapped value includes the table's other columns.
    let is_wrapped = source[range.clone()].contains(['\r', '\n']);
    let is_drawn = |table: &Range<usize>| {
        source[table.clone()].starts_with(['+', '=']) && table.contains(&range.start)
    };
    let row = whole_lines(source, range);
    for line in outline.body().iter().filter(|_| growth != 0 || is_wrapped) {
        match &line.kind {
            Kind::Cell { table, .. } if is_drawn(table) => {
                // A history's new row comes drawn already.
                let is_entry =
                    |it: &Field| it.form == Form::Row && table.contains(&it.source.start);
                if new.contains(['\r', '\n']) && outline.fields.iter().any(is_entry) {
                    break;
                }
                let padding = pattern!(r" *\|| {2,}|$").find_at(&source[..row.end], range.end)?;
                let spaces = padding.as_str().trim_end_matches('|').len();
                let left =
                    if padding.is_empty() { 0 } else { spaces.checked_add_signed(-growth)? };
                let fits = !is_wrapped && !new.contains('\n') && (left > 0 || padding.is_empty());
                let at = padding.start()..padding.start() + spaces;
                return fits.then(|| vec![(at, " ".repeat(left))]);
            }
            Kind::Heading(_) if line.source.contains(&range.start) && !new.contains('\n') => {
                let width = rst::width(source[row].trim_end());
                let needed = width.saturating_add_signed(growth);
                let rules =
                    pattern!(r"(?mR)^[[:punct:]]+$").find_iter(&source[line.source.clone()]);
                // A rule that fitted exactly goes on fitting. Any other changes only if it must.
                let redrawn = |rule: regex::Match| {
                    let length = if rule.len() == width { needed } else { needed.max(rule.len()) };
                    let start = line.source.start + rule.start();
                    (start..start + rule.len(), rule.as_str()[..1].repeat(length))
                };
                return Some(rules.map(redrawn).collect());
            }
            _ => {}
        }
    }
    Some(Vec::new())
}

pub fn unix_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The line end in use at `at`.
pub fn line_end(source: &str, at: usize) -> &str {
    let ends = pattern!(r"\r\n|\r|\n");
    ends.find(&source[at..]).or_else(|| ends.find(source)).map_or("\n", |end| end.as_str())
}

/// `word`, which is ASCII, in the letter case of `like`.
pub fn cased(word: &str, like: &str) -> String {
    let like: String =
        like.chars().skip_while(|c| !c.is_alphabetic()).take_while(|c| c.is_alphabetic()).collect();
    match like.chars().filter(|c| c.is_uppercase()).count() {
        0 => word.to_owned(),
        1..=3 => word[..1].to_uppercase() + &word[1..],
        _ => word.to_uppercase(),
    }
}

/// The list marker that `line` begins with.
pub fn bullet(line: &str) -> char {
    line.trim_start().chars().next().filter(|c| "*+".contains(*c)).unwrap_or('-')
}

pub fn first_right(
    name: &Name,
    candidates: impl IntoIterator<Item = String>,
    is_right: impl Fn(&Record) -> bool,
) -> Outcome<String> {
    let mut candidates = candidates.into_iter();
    candidates
        .find(|text| is_right(&Record::read(name, text)))
        .ok_or_else(|| "no small edit suits its layout, so edit it by hand".into())
}

/// A new field beside the record's others. `data` is the value as front matter would have it.
pub fn add_field(outline: &Outline, label: &str, value: &str, data: &str) -> Edit {
    let neighbours = outline
        .fields
        .iter()
        .rev()
        .filter(|field| matches!(field.key, Key::Status | Key::Date | Key::Tags));
    let beside = neighbours.filter_map(|field| sibling(outline, field, label, value)).next();
    beside.unwrap_or_else(|| match &outline.front {
        Some(front) => insert(
            outline.source,
            // In TOML, a key after `[extra]` would belong to that table.
            front.tables.first().map_or(front.close, |table| table.start),
            &format!("{label}{} {data}\n", if front.is_toml { " =" } else { ":" }),
        ),
        None => {
            let (open, close) = match outline.markup {
                Markup::Markdown => ("**", "**"),
                Markup::Rst => (":", ""),
                Markup::AsciiDoc => ("*", "*"),
            };
            under_title(outline, &format!("{open}{}:{close} {value}", cased(label, "A")))
        }
    })
}

/// A string that YAML and TOML both read as `text`.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Puts `link` in the field with this label, if the record has one.
pub fn fill(outline: &Outline, key: Key, link: &str) -> Option<Edit> {
    let field = outline.fields(key).next()?;
    match (status::is_placeholder(outline.text(field)), field.form) {
        (true, Form::FrontMatter) => Some(overwrite(outline, field, &quoted(link))),
        (true, _) => Some(overwrite(outline, field, link)),
        (false, Form::FrontMatter) => None,
        (false, _) if outline.source[field.source.clone()].contains(link) => {
            Some((0..0, String::new()))
        }
        (false, _) => Some((field.source.start..field.source.start, format!("{link}, "))),
    }
}

/// Replaces a field's whole value, keeping its quotes.
pub fn overwrite(outline: &Outline, field: &Field, value: &str) -> Edit {
    let (source, range) = (outline.source, field.source.clone());
    let quote = source[range.clone()]
        .chars()
        .next()
        .filter(|c| field.form == Form::FrontMatter && "\"'".contains(*c));
    let value = match quote {
        Some(quote) if !value.starts_with(['"', '[']) => format!("{quote}{value}{quote}"),
        _ => value.to_owned(),
    };
    let space = |touches: bool| if range.is_empty() && touches { " " } else { "" };
    let before = space(!source[..range.start].ends_with(' '));
    let after = space(source[range.end..].starts_with(|c: char| !c.is_whitespace()));
    (range, format!("{before}{value}{after}"))
}

/// A field written just as `field` is, after it.
pub fn sibling(outline: &Outline, field: &Field, label: &str, value: &str) -> Option<Edit> {
    let source = outline.source;
    let is_row = field.form == Form::Cell && outline.markup == Markup::Markdown;
    if !(field.form == Form::Line || is_row) || field.source.is_empty() {
        return None;
    }
    let own = whole_lines(source, &(field.label.start..field.source.end));
    let (before, between, after) = (
        &source[own.start..field.label.start],
        source.get(field.label.end..field.source.start)?,
        &source[field.source.end..own.end],
    );
    if before.contains(char::is_alphanumeric)
        || between.contains(char::is_alphanumeric)
        || (field.form == Form::Cell && between.contains(['\r', '\n']))
    {
        return None;
    }
    // Closing emphasis and a line break or the cell's end, but no comment or further field.
    let closing = pattern!(r"^[*_]*([ |\\]*(<br ?/?>)?$)?").find(after);
    let after = closing.map_or("", |closing| closing.as_str());
    let touches = |other: &Field| {
        other.form == Form::Line
            && other.block != own
            && (adjacent(source, &other.block, &own) || adjacent(source, &own, &other.block))
    };
    // AsciiDoc runs lines together unless they end in ` +`, which a paragraph's last line does not.
    let is_broken =
        |text: &str| outline.markup == Markup::AsciiDoc && text.trim_end().ends_with(" +");
    let after = if is_broken(&source[own.clone()]) { " +" } else { after };
    let is_last = is_broken(&source[..own.start]) && after != " +";
    let is_tight = field.form == Form::Cell
        || pattern!(r"^\s*([-*+]\s|[>:])").is_match(before)
        || (outline.fields.iter().any(touches) && !is_last);
    let gap = line_end(source, own.end).repeat(if is_tight { 1 } else { 2 });
    let label = cased(label, &source[field.label.clone()]);
    let end = block_end(source, field.block.end, indent(&source[field.block.clone()]), false);
    Some((end..end, format!("{gap}{before}{label}{between}{value}{after}")))
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The end of all that belongs to the line that ends at `end`: what is indented beyond `margin` and,
/// if it `wraps`, the rest of its paragraph.
pub fn block_end(source: &str, mut end: usize, margin: usize, wraps: bool) -> usize {
    let lines = pattern!(r"^(?:\r\n|\r|\n)((?:[ \t]*[\r\n])*)([ \t]*\S[^\r\n]*)");
    let goes_on = pattern!(r"^\s*([\pL(]|\*{2,}\s)");
    while let Some(next) = lines.captures(&source[end..]) {
        let is_wrapped = wraps && next[1].is_empty() && goes_on.is_match(&next[2]);
        if !is_wrapped && indent(&next[2]) <= margin {
            break;
        }
        end += next[0].len();
    }
    end
}

/// Whether `second` begins on the line after `first`.
pub fn adjacent(source: &str, first: &Range<usize>, second: &Range<usize>) -> bool {
    matches!(source.get(first.end..second.start), Some("\n" | "\r\n" | "\r"))
}

pub fn under_title(outline: &Outline, text: &str) -> Edit {
    let source = outline.source;
    match outline
        .title()
        .map(|title| &title.source)
        .or(outline.front.as_ref().map(|front| &front.source))
    {
        // An AsciiDoc header, with its author and attributes, lasts until a blank line.
        Some(above) if outline.markup == Markup::AsciiDoc => {
            let header = pattern!(r"^(\r?\n[^\s=].*)*").find(&source[above.end..]);
            paragraph(source, &(above.start..above.end + header.map_or(0, |it| it.len())), text)
        }
        Some(above) => paragraph(source, above, text),
        None => insert(source, 0, &format!("{text}\n\n")),
    }
}

/// `text` set off by blank lines, after the lines of `above`.
pub fn paragraph(source: &str, above: &Range<usize>, text: &str) -> Edit {
    let at = whole_lines(source, above).end;
    let is_followed = pattern!(r"^(\r\n|\r|\n)[ \t]*\S").is_match(&source[at..]);
    insert(source, at, &format!("\n\n{text}{}", if is_followed { "\n" } else { "" }))
}

pub fn append(source: &str, text: &str) -> Edit {
    let text =
        if source.ends_with(['\r', '\n']) { format!("\n{text}\n") } else { format!("\n\n{text}") };
    insert(source, source.len(), &text)
}

pub fn insert(source: &str, at: usize, text: &str) -> Edit {
    (at..at, text.replace('\n', line_end(source, at)))
}
