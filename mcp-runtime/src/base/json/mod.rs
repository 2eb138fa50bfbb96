//! JSON as text: reading it in place, and writing it.
//!
//! Replies are written with `wire`, which allocates nothing. [`join`] puts together JSON that must
//! keep its digits and its order, and [`object!`] makes a `Value` that is still to be looked into.

mod cursor;
mod extent;
pub(crate) mod literal;

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::budget::SMALL;
use crate::base::lists::Gather;

pub(crate) use self::cursor::Cursor;
pub(crate) use self::extent::{is_in_word, is_plain, string_length};
pub(crate) use self::literal::object;

/// Why text could not be read as JSON.
#[derive(Debug)]
pub(crate) enum Malformed {
    Expected(&'static str),
    Value(serde_json::Error),
    TooDeep,
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expected(what) => write!(f, "expected {what}"),
            Self::Value(error) => f.write_str(&cause(error)),
            Self::TooDeep => {
                f.write_str("nested deeper than the server's limit, `Limits::nesting`")
            }
        }
    }
}

/// An error's message without its position, which counts from the value and would mislead.
pub(crate) fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    message.strip_suffix(&position).unwrap_or(&message).to_owned()
}

/// The members of valid JSON, if it is an object, with their values as text.
pub(crate) fn members(json: &str) -> Option<Vec<(Cow<'_, str>, &str)>> {
    let mut members = Vec::new();
    let mut cursor = Cursor::new(json, usize::MAX);
    cursor.object(|key, cursor| cursor.skip().map(|value| members.push((key, value)))).ok()?;
    cursor.end().ok().map(|()| members)
}

/// The object that has these members, whose values are JSON already. It undoes [`members`].
pub(crate) fn join(
    members: impl IntoIterator<Item = (impl AsRef<str>, impl fmt::Display)>,
) -> String {
    let members = members.into_iter();
    let members = members.map(|(key, json)| format!("{}:{json}", Value::from(key.as_ref())));
    format!("{{{}}}", members.join(","))
}

/// One member of valid JSON as text. It is `null` if it is missing, or if it is repeated, since a
/// gateway might then have read another value than we do.
pub(crate) fn member<'a>(json: &'a str, name: &str) -> &'a str {
    optional_member(json, name).ok().flatten().unwrap_or("null")
}

/// A member that may be left out or `null`. A repeated one is an error, or it would get the default.
pub(crate) fn optional_member<'a>(json: &'a str, name: &str) -> Result<Option<&'a str>, String> {
    let (mut found, mut is_repeated) = (None, false);
    let _ = Cursor::new(json, usize::MAX).object(|key, cursor| {
        cursor.skip().map(|value| is_repeated |= key == name && found.replace(value).is_some())
    });
    if is_repeated {
        return Err(format!("the key `{name}` appears twice"));
    }
    Ok(found.filter(|value| *value != "null"))
}

/// The items of a valid array as text, or any other value by itself.
#[cfg(feature = "cli")]
pub(crate) fn items(json: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let listed = Cursor::new(json, usize::MAX).array(|it| it.skip().map(|item| items.push(item)));
    if listed.is_ok() { items } else { vec![json] }
}

/// The text of a JSON string, and `None` for any other value.
pub(crate) fn text_of(json: &str) -> Option<String> {
    serde_json::from_str(json).ok()
}

/// About the most memory that valid JSON takes as a `Value`, which can be a hundred times its text.
pub(crate) fn tree_size(json: &str) -> usize {
    // A map's first node has room for eleven members, and a list starts with four places.
    json.len().saturating_add(weigh(json, |mark| match mark {
        b'"' => 32,
        b'{' => 640,
        b'[' => 128,
        b',' | b':' => 64,
        _ => 0,
    }))
}

/// About what the items of valid JSON take as lists, maps and structs, beyond their text.
pub(crate) fn items_size(json: &str) -> usize {
    // Short text is not worth a look, as the most that it could take is never charged for.
    if json.len() <= SMALL / 64 {
        return json.len() * 64;
    }
    // Commas in strings make this too high, but it is far quicker than finding the strings.
    match memchr::memchr_iter(b',', json.as_bytes()).count().saturating_mul(64) {
        roughly @ ..=1_000_000 => roughly,
        _ => weigh(json, |mark| if b",{[".contains(&mark) { 64 } else { 0 }),
    }
}

/// Adds up the `cost` of each byte outside a string, and of each string by its opening quote.
fn weigh(json: &str, cost: fn(u8) -> usize) -> usize {
    let (mut rest, mut size) = (json.as_bytes(), 0_usize);
    while let Some(&byte) = rest.first() {
        let length = if byte == b'"' { string_length(rest).unwrap_or(rest.len()) } else { 1 };
        (rest, size) = (&rest[length..], size.saturating_add(cost(byte)));
    }
    size
}

/// Valid JSON, indented for people. Unlike a `Value`, it keeps the order of keys and every digit.
#[cfg(feature = "cli")]
pub(crate) fn pretty(json: &str) -> String {
    let (mut cursor, mut out, mut depth) = (Cursor::new(json, 0), String::new(), 0_usize);
    while let Some(byte) = cursor.peek() {
        let is_punctuation = b"{}[],:".contains(&byte);
        let token = if is_punctuation { cursor.skip_by(|_| Some(1)) } else { cursor.skip().ok() };
        let Some(token) = token else { break };
        let (has_opened, closes) = (out.ends_with(['{', '[']), matches!(byte, b'}' | b']'));
        depth -= usize::from(closes);
        if has_opened != closes || out.ends_with(',') {
            out.extend(["\n", &"  ".repeat(depth)]);
        }
        out.push_str(if byte == b':' { ": " } else { token });
        depth += usize::from(matches!(byte, b'{' | b'['));
    }
    out
}

/// The next value in a form that does not depend on key order, spacing or escapes.
pub(crate) fn canonical(
    cursor: &mut Cursor<'_>,
    spell_number: fn(&str) -> String,
) -> Result<String, Malformed> {
    Ok(match cursor.peek() {
        Some(b'{') => {
            let mut parts = Vec::<Cow<str>>::new();
            cursor.object(|key, cursor| {
                let value = canonical(cursor, spell_number);
                value.map(|value| parts.push(format!("{}:{value}", Value::from(key)).into()))
            })?;
            parts.sort_unstable();
            format!("{{{}}}", parts.iter().join(","))
        }
        Some(b'[') => {
            let mut items = String::new();
            cursor
                .array(|it| canonical(it, spell_number).map(|item| items.extend([&item, ","])))?;
            format!("[{}]", items.trim_end_matches(','))
        }
        Some(b'"') => Value::from(cursor.string()?).to_string(),
        Some(b't' | b'f' | b'n') => cursor.skip()?.into(),
        _ => spell_number(cursor.skip()?),
    })
}

/// The items of an array, or any other value by itself.
pub(crate) fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The strings in a list. Any other value has none.
pub(crate) fn strings(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).map_or(&[][..], Vec::as_slice).iter().filter_map(Value::as_str)
}

/// Reads a whole document. Going by way of text spares the binary a second copy of the parser.
pub(crate) fn from_bytes<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Option<T> {
    serde_json::from_str(str::from_utf8(bytes).ok()?).ok()
}

/// Appends one of the runtime's own values, all of which serialize, as JSON.
pub(crate) fn write(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("the runtime's own values serialize");
}

/// One of the runtime's own values as JSON, whose keys stay in the order in which it writes them.
pub(crate) fn raw(value: &(impl Serialize + ?Sized)) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("the runtime's own values serialize")
}
