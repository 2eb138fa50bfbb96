//! Edits TOML by replacing the spans that toml_edit finds. Its own writer would change line
//! endings, regroup dotted keys and drop the comments above a table that is removed.

use std::ops::Range;

use serde_json::{Value, json};
use toml_edit::{Document, Item, TableLike};

use crate::app::cli::Outcome;

fn parse(text: &str) -> Outcome<Document<&str>> {
    Document::parse(text).map_err(|error| {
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
    Ok(to_json(parse(text)?.as_item(), text))
}

fn to_json(item: &Item, text: &str) -> Value {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(key, item)| (key, to_json(item, text))).collect();
    }
    match item.as_value() {
        Some(toml_edit::Value::Array(items)) => {
            items.iter().map(|item| to_json(&Item::Value(item.clone()), text)).collect()
        }
        Some(scalar) => scalar.as_str().unwrap_or(&text[span(item)]).into(),
        None => json!([]),
    }
}

/// Sets a member of a server's entry, which the first two keys name.
pub(super) fn set(text: &str, keys: &[&str], value: &Value) -> Outcome<String> {
    let document = parse(text)?;
    let is_crlf = text.rfind('\n').is_some_and(|last| text[..last].ends_with('\r'));
    let newline = if is_crlf { "\r\n" } else { "\n" };
    let pair = |depth: usize| format!("{} = {}", dotted(&keys[depth..]), literal(value));
    let mut along = (0..=keys.len()).filter_map(|n| Some((n, find(&document, &keys[..n])?)));
    let (depth, holder) = along.rfind(|it| is_written(it.1)).unwrap_or((0, document.as_item()));
    // Where the holder's last pair ends. Under a header, only the entry's own pairs count.
    let own = keys.get(depth..2).filter(|_| holder.is_table()).unwrap_or_default();
    let pairs = holder.as_table_like().map(TableLike::get_values).unwrap_or_default().into_iter();
    let pairs = pairs.filter(|(path, _)| path.iter().zip(own).all(|(key, own)| key.get() == *own));
    let last = pairs.filter_map(|(_, value)| Some(value.span()?.end)).max();
    let inside = span(holder).start + 1;
    let (span, replacement) = match (holder.is_value(), last) {
        (true, _) if depth == keys.len() => (span(holder), literal(value)),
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
    while let Some((key, parents)) = keys.split_last() {
        let document = parse(&text)?;
        let Some(parent) = find(&document, parents) else { break };
        let Some(last) = parent.get(key).and_then(last_written) else { break };
        let Range { start, end } = span(last);
        if parent.is_inline_table() {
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
        for _ in 0..if last.is_value() { 1 } else { 2 } {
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

fn find<'a>(document: &'a Document<&str>, keys: &[&str]) -> Option<&'a Item> {
    keys.iter().try_fold(document.as_item(), |item, key| item.get(key))
}

/// Whether the item is a value or has a header, and is not only implied by longer keys.
fn is_written(item: &Item) -> bool {
    let is_dotted = item.as_table_like().is_some_and(TableLike::is_dotted);
    !is_dotted && !item.as_table().is_some_and(|table| table.is_implicit())
}

/// The header or value that comes last in the text, among `item` and what is under it.
fn last_written(item: &Item) -> Option<&Item> {
    if let Some(tables) = item.as_array_of_tables() {
        return last_written(item.get(tables.len().checked_sub(1)?)?);
    }
    let table = item.as_table_like().filter(|_| item.is_table() || !is_written(item));
    let inner = table.into_iter().flat_map(TableLike::iter).filter_map(|it| last_written(it.1));
    inner.chain(is_written(item).then_some(item)).max_by_key(|item| span(item).start)
}

/// Where a value or a table's header is.
fn span(item: &Item) -> Range<usize> {
    item.span().unwrap_or_default()
}

fn line_end(text: &str, from: usize) -> usize {
    text[from..].find(['\r', '\n']).map_or(text.len(), |length| from + length)
}

fn dotted(keys: &[&str]) -> String {
    let quoted = |key: &&str| match crate::app::cli::check::is_portable(key) {
        true => key.to_string(),
        false => literal(&json!(key)),
    };
    keys.iter().map(quoted).collect::<Vec<_>>().join(".")
}

/// JSON's strings are TOML's, once the delete character is escaped.
fn literal(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string().replace('\u{7f}', "\\u007f"),
    }
}
