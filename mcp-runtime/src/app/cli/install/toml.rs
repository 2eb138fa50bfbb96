//! Edits TOML by replacing the spans that its parser finds. toml_edit's writer would change line
//! endings, regroup dotted keys and drop the comments above a table that is removed.

use std::ops::Range;

use serde_json::{Value, json};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::app::cli::Outcome;
use crate::base::lists::Gather;

/// A table's span is its header, its braces, or else the part of a longer key that implies it.
type Item<'a> = Spanned<DeValue<'a>>;

#[derive(Clone, Copy, PartialEq)]
enum Written {
    AsValue,
    AsHeader,
    /// The root, a list of tables that have headers, or a table that longer keys imply.
    Not,
}

fn parse(text: &str) -> Outcome<Item<'_>> {
    let root = DeTable::parse(text).map(|root| Item::new(0..0, DeValue::Table(root.into_inner())));
    root.map_err(|error| {
        let span = error.span().unwrap_or_default();
        let line = text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1;
        let cause = match (error.message(), text.get(span)) {
            ("duplicate key", Some(key)) => format!("`{key}` is defined twice"),
            (message, _) => message.into(),
        };
        format!("it is not valid TOML: {cause} on line {line}")
    })
}

/// The settings. Scalars are all read as text, and a list of tables as an empty list.
pub(super) fn read(text: &str) -> Outcome<Value> {
    Ok(to_json(&parse(text)?, text))
}

fn to_json(item: &Item<'_>, text: &str) -> Value {
    match item.get_ref() {
        DeValue::Table(table) => table
            .iter()
            .map(|(key, item)| (&**key.get_ref(), to_json(item, text)))
            .collect_map()
            .into(),
        DeValue::Array(_) if written(item, text) == Written::Not => json!([]),
        DeValue::Array(items) => items.iter().map(|item| to_json(item, text)).collect_vec().into(),
        scalar => scalar.as_str().unwrap_or(&text[item.span()]).into(),
    }
}

/// Sets a member of a server's entry, which the first two keys name.
pub(super) fn set(text: &str, keys: &[&str], value: &Value) -> Outcome<String> {
    let document = parse(text)?;
    let is_crlf = text.rfind('\n').is_some_and(|last| text[..last].ends_with('\r'));
    let newline = if is_crlf { "\r\n" } else { "\n" };
    let pair = |depth: usize| format!("{} = {}", dotted(&keys[depth..]), literal(value));
    let mut along = (0..=keys.len()).filter_map(|n| Some((n, find(&document, &keys[..n])?)));
    let (depth, holder) =
        along.rfind(|it| written(it.1, text) != Written::Not).unwrap_or((0, &document));
    let is_value = written(holder, text) == Written::AsValue;
    // Under a header, only the entry's own pairs count.
    let last =
        end_of_pairs(holder, keys.get(depth..2).filter(|_| !is_value).unwrap_or_default(), text);
    let inside = holder.span().start + 1;
    let (span, replacement) = match (is_value, last) {
        (true, _) if depth == keys.len() => (holder.span(), literal(value)),
        (true, Some(end)) => (end..end, format!(", {}", pair(depth))),
        (true, None) => (inside..inside, format!(" {} ", pair(depth))),
        _ if depth == keys.len() => {
            return Err(format!("`{}` is a table; remove it", keys.join(".")));
        }
        _ if last.is_some() || depth >= 2 => {
            let at = line_end(text, last.unwrap_or(inside));
            (at..at, format!("{newline}{}", pair(depth)))
        }
        _ => {
            let table = format!("[{}]{newline}{}", dotted(&keys[..2]), pair(2));
            let table = match text.chars().last() {
                None => format!("{table}{newline}"),
                Some('\n') => format!("{newline}{table}{newline}"),
                Some(_) => format!("{newline}{newline}{table}"),
            };
            (text.len()..text.len(), table)
        }
    };
    Ok([&text[..span.start], &replacement, &text[span.end..]].concat())
}

/// Removes everything under `keys`, from the end. Comments on lines of their own stay.
pub(super) fn remove(text: &str, keys: &[&str]) -> Outcome<String> {
    let mut text = text.to_owned();
    loop {
        let document = parse(&text)?;
        let Some(last) = find(&document, keys).and_then(|it| last_written(it, &text)) else {
            break;
        };
        let Range { start, end } = last.span();
        let is_value = |item: &Item<'_>| written(item, &text) == Written::AsValue;
        if (0..keys.len()).any(|depth| find(&document, &keys[..depth]).is_some_and(is_value)) {
            // A member goes with the comma after it, or else with the one before it.
            let start = text[..start].rfind([',', '{', '\n']).map_or(0, |mark| mark + 1);
            let (before, after) = (&text[..start], &text[end..]);
            text = match after.trim_start().strip_prefix(',') {
                Some(after) => [before, after].concat(),
                None => [before.strip_suffix(',').unwrap_or(before), after].concat(),
            };
            continue;
        }
        // A line goes with the line break before it, and a header with a blank line too.
        let mut before = &text[..text[..start].rfind('\n').map_or(0, |at| at + 1)];
        for _ in 0..if is_value(last) { 1 } else { 2 } {
            before = before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before);
        }
        let mut after = &text[line_end(&text, end)..];
        if before.is_empty() {
            after = after.trim_start_matches(['\r', '\n']);
        }
        text = [before, after].concat();
    }
    Ok(text)
}

fn find<'a>(document: &'a Item<'a>, keys: &[&str]) -> Option<&'a Item<'a>> {
    keys.iter().try_fold(document, |item, key| item.get_ref().get(*key))
}

/// How the item itself stands in the text.
fn written(item: &Item<'_>, text: &str) -> Written {
    match (item.get_ref(), text[item.span()].as_bytes()) {
        (DeValue::Table(_), [b'{', ..]) => Written::AsValue,
        (DeValue::Table(_), [b'[', ..]) => Written::AsHeader,
        (DeValue::Table(_), _) => Written::Not,
        (DeValue::Array(items), _)
            if items.iter().any(|it| written(it, text) == Written::AsHeader) =>
        {
            Written::Not
        }
        _ => Written::AsValue,
    }
}

/// Where the last of a table's `key = value` pairs ends, among those whose key starts with `start`.
fn end_of_pairs(table: &Item<'_>, start: &[&str], text: &str) -> Option<usize> {
    let mut last = None;
    for (key, item) in table.get_ref().as_table()? {
        last = last.max(match written(item, text) {
            _ if start.first().is_some_and(|first| first != key.get_ref()) => None,
            Written::AsValue => Some(item.span().end),
            Written::AsHeader => None,
            Written::Not => end_of_pairs(item, start.get(1..).unwrap_or_default(), text),
        });
    }
    last
}

/// The header or value that comes last in the text, among `item` and what is under it.
fn last_written<'a>(item: &'a Item<'a>, text: &str) -> Option<&'a Item<'a>> {
    let (table, mut last) = match (item.get_ref(), written(item, text)) {
        (DeValue::Array(tables), Written::Not) => return last_written(tables.last()?, text),
        (DeValue::Table(table), Written::Not) => (table, None),
        (DeValue::Table(table), Written::AsHeader) => (table, Some(item)),
        _ => return Some(item),
    };
    for inner in table.values().filter_map(|it| last_written(it, text)) {
        last = last.filter(|last| last.span().start > inner.span().start).or(Some(inner));
    }
    last
}

fn line_end(text: &str, from: usize) -> usize {
    text[from..].find(['\r', '\n']).map_or(text.len(), |length| from + length)
}

fn dotted(keys: &[&str]) -> String {
    let quoted = |key: &&str| match crate::app::cli::check::is_portable(key) {
        true => key.to_string(),
        false => literal(&json!(key)),
    };
    keys.iter().map(quoted).join(".")
}

/// JSON's strings are TOML's, once the delete character is escaped.
fn literal(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(literal).join(", "))
        }
        _ => value.to_string().replace('\u{7f}', "\\u007f"),
    }
}
