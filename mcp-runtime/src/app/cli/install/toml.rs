//! Edits TOML by replacing spans of its text, so that comments and line endings stay.

use std::ops::Range;

use serde_json::{Value, json};
use toml_parser::parser::{Event, EventKind, RecursionGuard, ValidateWhitespace, parse_document};
use toml_parser::{ParseError, Source};

use crate::app::cli::Outcome;
use crate::base::json::object;

/// A `[header]` or a `key = value`, which may be inside an inline table.
struct Statement {
    /// From the document's root.
    keys: Vec<String>,
    /// From its first character to its last.
    span: Range<usize>,
    /// Where the value starts. A header has none.
    value_start: Option<usize>,
    /// Scalars are all read as text. A table is empty here, as its members are statements.
    value: Value,
    /// The header or inline table that it is in.
    parent: Option<usize>,
    /// The comma that goes with a member of an inline table.
    comma: Option<usize>,
}

struct Reader<'a> {
    source: Source<'a>,
    events: std::iter::Peekable<std::vec::IntoIter<Event>>,
    /// Where the last event ended.
    end: usize,
    statements: Vec<Statement>,
    error: Option<ParseError>,
}

fn parse(text: &str) -> Outcome<Vec<Statement>> {
    let source = Source::new(text);
    let (mut events, mut error) = (Vec::<Event>::new(), None::<ParseError>);
    let mut validated = ValidateWhitespace::new(&mut events, source);
    let tokens = source.lex().into_vec();
    parse_document(&tokens, &mut RecursionGuard::new(&mut validated, 64), &mut error);
    use EventKind::{Comment, KeySep, Newline, Whitespace};
    events.retain(|event| !matches!(event.kind(), Comment | KeySep | Newline | Whitespace));
    let events = events.into_iter().peekable();
    let mut reader = Reader { source, events, end: 0, statements: Vec::new(), error };
    let mut header = None;
    while let Some(event) = reader.events.peek().copied().filter(|_| reader.error.is_none()) {
        if event.kind() == EventKind::SimpleKey {
            reader.pair(header);
            continue;
        }
        reader.next();
        let keys = reader.keys();
        let value = if event.kind() == EventKind::ArrayTableOpen {
            json!([])
        } else {
            object! {}
        };
        let span = event.span().start()..reader.end;
        header = Some(reader.statements.len());
        let statement =
            Statement { keys, span, value_start: None, value, parent: None, comma: None };
        reader.statements.push(statement);
    }
    let Some(error) = reader.error else { return Ok(reader.statements) };
    let at = error.unexpected().or(error.context()).map_or(0, |span| span.start());
    Err(invalid(text, at, error.description()))
}

fn invalid(text: &str, at: usize, cause: &str) -> String {
    let line = text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1;
    format!("it is not valid TOML: {cause} on line {line}")
}

impl Reader<'_> {
    fn next(&mut self) -> Option<Event> {
        self.events.next().inspect(|event| self.end = event.span().end())
    }

    fn next_if(&mut self, kind: EventKind) -> Option<Event> {
        self.events.peek().filter(|event| event.kind() == kind)?;
        self.next()
    }

    /// Reads dotted keys, and the `=` or `]` after them.
    fn keys(&mut self) -> Vec<String> {
        let mut keys = Vec::new();
        while let Some(raw) = self.next_if(EventKind::SimpleKey).and_then(|it| self.source.get(it))
        {
            let mut key = String::new();
            raw.decode_key(&mut key, &mut self.error);
            keys.push(key);
        }
        self.next();
        keys
    }

    fn start(&mut self) -> usize {
        self.events.peek().map_or(self.end, |event| event.span().start())
    }

    fn pair(&mut self, parent: Option<usize>) -> usize {
        let (index, start) = (self.statements.len(), self.start());
        let mut keys = parent.map(|it| self.statements[it].keys.clone()).unwrap_or_default();
        keys.extend(self.keys());
        let (span, value_start, value) = (start..start, Some(self.start()), Value::Null);
        self.statements.push(Statement { keys, span, value_start, value, parent, comma: None });
        self.statements[index].value = self.value(index);
        self.statements[index].span.end = self.end;
        index
    }

    fn value(&mut self, owner: usize) -> Value {
        let Some(event) = self.next() else { return Value::Null };
        let is_open = |reader: &mut Self, close| {
            reader.next_if(close).is_none() && reader.events.peek().is_some()
        };
        match event.kind() {
            EventKind::ArrayOpen => {
                let mut items = Vec::new();
                while is_open(self, EventKind::ArrayClose) {
                    items.push(self.value(owner));
                    self.next_if(EventKind::ValueSep);
                }
                items.into()
            }
            EventKind::InlineTableOpen => {
                let mut comma = None;
                while is_open(self, EventKind::InlineTableClose) {
                    let member = self.pair(Some(owner));
                    comma = self.next_if(EventKind::ValueSep).map(|it| it.span().start()).or(comma);
                    self.statements[member].comma = comma;
                }
                object! {}
            }
            _ => {
                let mut text = String::new();
                let raw = self.source.get(event);
                let _ = raw.map(|raw| raw.decode_scalar(&mut text, &mut self.error));
                text.into()
            }
        }
    }
}

/// The settings, apart from what is inside lists of tables.
pub(super) fn read(text: &str) -> Outcome<Value> {
    let (mut root, mut headers) = (object! {}, std::collections::HashSet::new());
    for Statement { keys, span, value_start, value, .. } in parse(text)? {
        let twice = || invalid(text, span.start, &format!("`{}` is defined twice", keys.join(".")));
        let mut place = Some(&mut root);
        for key in &keys {
            place = match place {
                Some(table @ (Value::Object(_) | Value::Null)) => Some(&mut table[key]),
                Some(Value::Array(_)) | None => None,
                Some(_) => return Err(twice()),
            };
        }
        let Some(place) = place else { continue };
        let is_header = value_start.is_none();
        let is_first = is_header && headers.insert(keys.clone());
        match place {
            Value::Null => *place = value,
            Value::Object(_) if is_first && value.is_object() => {}
            Value::Array(_) if is_header && value.is_array() => {}
            _ => return Err(twice()),
        }
    }
    Ok(root)
}

/// Sets a member of a server's entry, which the first two keys name.
pub(super) fn set(text: &str, keys: &[&str], value: &Value) -> Outcome<String> {
    let statements = parse(text)?;
    let is_crlf = text.rfind('\n').is_some_and(|last| text[..last].ends_with('\r'));
    let newline = if is_crlf { "\r\n" } else { "\n" };
    let pair = |depth: usize| format!("{} = {}", dotted(&keys[depth..]), literal(value));
    let holders = statements.iter().enumerate().filter(|(_, it)| starts_with(keys, &it.keys));
    let holder = holders.max_by_key(|(_, it)| it.keys.len());
    let sibling = statements.iter().rfind(|it| {
        it.value_start.is_some()
            && it.parent == holder.map(|(index, _)| index)
            && starts_with(&it.keys, &keys[..2])
    });
    let depth = holder.map_or(0, |(_, it)| it.keys.len());
    let below = |line: &Statement| {
        let at = line_end(text, line.span.end);
        (at..at, format!("{newline}{}", pair(depth)))
    };
    let (span, replacement) = match (holder.map(|(_, it)| (it, it.value_start)), sibling) {
        (Some((it, Some(start))), _) if depth == keys.len() => (start..it.span.end, literal(value)),
        (Some((_, Some(start))), _) => {
            let index = holder.map(|(index, _)| index);
            match statements.iter().rfind(|it| it.parent == index) {
                Some(last) => (last.span.end..last.span.end, format!(", {}", pair(depth))),
                None => (start + 1..start + 1, format!(" {} ", pair(depth))),
            }
        }
        (_, Some(sibling)) => below(sibling),
        (Some((header, _)), None) if depth >= 2 => below(header),
        _ => {
            let table = format!("[{}]{newline}{}", dotted(&keys[..2]), pair(2));
            (
                text.len()..text.len(),
                match text.chars().last() {
                    None => format!("{table}{newline}"),
                    Some('\n') => format!("{newline}{table}{newline}"),
                    Some(_) => format!("{newline}{newline}{table}"),
                },
            )
        }
    };
    Ok([&text[..span.start], &replacement, &text[span.end..]].concat())
}

/// Removes everything under `keys`. Comments on lines of their own stay.
pub(super) fn remove(text: &str, keys: &[&str]) -> Outcome<String> {
    let mut text = text.to_owned();
    loop {
        let statements = parse(&text)?;
        let is_doomed = |it: &Statement| starts_with(&it.keys, keys);
        let inline_table = |it: &Statement| {
            it.parent.map(|index| &statements[index]).filter(|it| it.value_start.is_some())
        };
        let goes_alone =
            |it: &&Statement| is_doomed(it) && !inline_table(it).is_some_and(is_doomed);
        let Some(last) = statements.iter().rfind(goes_alone) else { return Ok(text) };
        let Range { start, end } = last.span;
        if inline_table(last).is_some() {
            let mut spans = [text[..start].trim_end_matches(' ').len()..end, 0..0];
            spans[1] = last.comma.map_or(0..0, |at| at..at + 1);
            spans.sort_by_key(|span| std::cmp::Reverse(span.start));
            spans.into_iter().for_each(|span| text.replace_range(span, ""));
            continue;
        }
        // A line goes with the line break before it, and a header with a blank line too.
        let mut before = text[..start].trim_end_matches([' ', '\t']);
        for _ in 0..if last.value_start.is_none() { 2 } else { 1 } {
            before = before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before);
        }
        let mut after = &text[line_end(&text, end)..];
        if before.is_empty() {
            after = after.trim_start_matches(['\r', '\n']);
        }
        text = [before, after].concat();
    }
}

fn starts_with(keys: &[impl AsRef<str>], start: &[impl AsRef<str>]) -> bool {
    keys.len() >= start.len() && keys.iter().zip(start).all(|(a, b)| a.as_ref() == b.as_ref())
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
