//! Takes the secrets out of a message and leaves it JSON, with its order and its digits.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use serde_json::Value;

use crate::base::json::{self, Cursor, Malformed};
use crate::base::secrets::{MASK, is_surely_secret, scrub};

/// A message that nests deeper is recorded as text.
const LEVELS: usize = 160;
/// How many of the latest values that were masked for their names are looked for in other text.
const REMEMBERED: usize = 64;
/// A shorter value would be found by chance.
const REMEMBERED_SIZES: RangeInclusive<usize> = 8..=8192;

#[derive(Default)]
pub(super) struct Masker {
    /// A handler may well repeat an argument in its result, under no name at all.
    latest: VecDeque<String>,
}

/// What the keys around a value say of it.
#[derive(Clone, Copy)]
enum Place<'a> {
    /// The key that it is under, as words.
    Under(&'a str),
    /// Somewhere below a key that names a secret, such as `credentials`.
    Below(&'a str),
    /// In a schema, where a key such as `password` only declares one.
    Schema,
}

impl Masker {
    /// The key and the value of the member that holds `text` in the record.
    pub(super) fn entry(&mut self, text: &str) -> (&'static str, String) {
        match self.document(text.trim_start_matches('\u{feff}'), LEVELS) {
            Some(json) => ("message", json),
            None => ("text", Value::from(self.prose(text)).to_string()),
        }
    }

    fn document(&mut self, text: &str, levels: usize) -> Option<String> {
        let mut checked = Cursor::new(text, levels);
        matches!(checked.peek(), Some(b'{' | b'[')).then_some(())?;
        checked.raw().and_then(|_| checked.end()).ok()?;
        self.value(&mut Cursor::new(text, levels), Place::Under("")).ok()
    }

    fn value(&mut self, cursor: &mut Cursor<'_>, place: Place<'_>) -> Result<String, Malformed> {
        let text = match cursor.peek() {
            Some(b'{') => return self.object(cursor, place),
            Some(b'[') => {
                let mut items = Vec::new();
                cursor.array(|cursor| self.value(cursor, place).map(|item| items.push(item)))?;
                return Ok(format!("[{}]", items.join(",")));
            }
            Some(b't' | b'f' | b'n') => return cursor.skip().map(Into::into),
            Some(b'"') => {
                let text = cursor.string()?;
                match self.is_named_secret(place, &text) {
                    true => MASK.into(),
                    false => self.string(&text, cursor.levels_left()),
                }
            }
            _ => match cursor.skip()? {
                number if self.is_named_secret(place, number) => MASK.into(),
                number if scrub(number) != number => MASK.into(),
                number => return Ok(number.into()),
            },
        };
        Ok(Value::String(text).to_string())
    }

    fn object(&mut self, cursor: &mut Cursor<'_>, place: Place<'_>) -> Result<String, Malformed> {
        let mut members = Vec::new();
        cursor.object(|key, cursor| {
            let name = as_words(&key);
            let inner = match (place, &*key) {
                (Place::Below(outer) | Place::Under(outer), _) if names_a_secret(outer) => {
                    Place::Below(outer)
                }
                (Place::Schema, _) | (_, "inputSchema" | "outputSchema" | "requestedSchema") => {
                    Place::Schema
                }
                (_, "progressToken") => Place::Under(""),
                (_, "requestState") => Place::Under("token"),
                _ => Place::Under(&name),
            };
            let value = self.value(cursor, inner)?;
            members.push((self.prose(&key), value));
            Ok::<_, Malformed>(())
        })?;
        Ok(json::join(members))
    }

    /// A result's text often repeats its structured data, so JSON in a string is masked as JSON.
    fn string(&mut self, text: &str, levels: usize) -> String {
        let masked = self.document(text, levels).filter(|json| json.contains(MASK));
        masked.unwrap_or_else(|| self.prose(text))
    }

    fn prose(&self, text: &str) -> String {
        let repeated = self.latest.iter().filter(|secret| text.contains(*secret));
        let text = repeated.fold(text.to_owned(), |text, secret| text.replace(secret, MASK));
        scrub(&text).into()
    }

    fn is_named_secret(&mut self, place: Place<'_>, value: &str) -> bool {
        let (Place::Under(name) | Place::Below(name)) = place else { return false };
        if !is_surely_secret(name, value) {
            return false;
        }
        if REMEMBERED_SIZES.contains(&value.len()) && !self.latest.iter().any(|it| it == value) {
            self.latest.push_front(value.into());
            self.latest.truncate(REMEMBERED);
        }
        true
    }
}

/// Whether a key names a secret even if its value is short, unlike the `key` of a map's entry.
fn names_a_secret(name: &str) -> bool {
    is_surely_secret(name, "1")
}

/// Parts the words of `apiKey` and `maxTokens`.
fn as_words(key: &str) -> String {
    let mut words = String::new();
    for letter in key.chars() {
        words.extend((letter.is_uppercase() && words.ends_with(char::is_lowercase)).then_some('_'));
        words.push(letter);
    }
    words
}
