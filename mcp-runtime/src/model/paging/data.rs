//! Shortens JSON text to a given length, and sets aside what it leaves out.

use std::borrow::Cow;

use super::page::{Origin, Source, boundary};
use super::shape::Shape;
use crate::base::json::{self, Cursor};
use crate::base::limits::MOST_NESTING;
use crate::base::lists::Gather;
use crate::base::lists::sort_by_number;

/// A value of this length or less is never cut, so names and ids stay whole.
const SHORT: usize = 64;

/// An item of a list, or a member of an object.
struct Entry<'a> {
    index: usize,
    key: Option<Cow<'a, str>>,
    /// With its key.
    text: &'a str,
    value: &'a str,
}

impl Entry<'_> {
    /// What the entry takes beside its value: its key and a comma.
    fn overhead(&self) -> usize {
        self.text.len() - self.value.len() + 1
    }

    fn shape<'s>(&self, parent: &Shape<'s>) -> Shape<'s> {
        self.key.as_ref().map_or_else(|| parent.item(self.index), |key| parent.member(key))
    }
}

/// The entries of a list or an object, read as they are needed, since there may be millions.
fn entries(json: &str) -> impl Iterator<Item = Entry<'_>> {
    let (mut cursor, is_object) = (Cursor::new(json, usize::MAX), json.starts_with('{'));
    (0..).map_while(move |index| {
        cursor.skip_by(|rest| matches!(rest[0], b'{' | b'[' | b',').then_some(1))?;
        let start = cursor;
        let key = if is_object { Some(key(&mut cursor)?) } else { None };
        let value = cursor.skip().ok()?;
        Some(Entry { index, key, text: cursor.since(start), value })
    })
}

/// Reads a key and its colon. Unlike `Cursor::key`, it takes half of a surrogate pair.
fn key<'a>(cursor: &mut Cursor<'a>) -> Option<Cow<'a, str>> {
    let quoted = cursor.skip().ok()?;
    cursor.skip_by(|_| Some(1))?;
    Some(if quoted.contains('\\') {
        decode(quoted).into()
    } else {
        quoted[1..quoted.len() - 1].into()
    })
}

/// The entries that the schema demands.
fn demanded<'a>(json: &'a str, shape: &Shape<'_>) -> Vec<Entry<'a>> {
    let is_object = json.starts_with('{');
    let least = shape.least(if is_object { "minProperties" } else { "minItems" });
    let required = if is_object { shape.required() } else { Vec::new() };
    let is_required = |entry: &Entry| entry.key.as_deref().is_some_and(|it| required.contains(&it));
    let candidates = entries(json).take(if required.is_empty() { least } else { usize::MAX });
    candidates.filter(|entry| entry.index < least || is_required(entry)).collect_vec()
}

/// The least room in which a value still fits its shape.
pub(super) fn floor(json: &str, shape: &Shape<'_>, depth: usize) -> usize {
    let least = match json.as_bytes().first() {
        _ if json.len() <= SHORT || depth >= MOST_NESTING || shape.is_indivisible() => json.len(),
        // An escape takes up to six bytes.
        Some(b'"') => shape.least("minLength").saturating_mul(6).saturating_add(2),
        Some(b'[' | b'{') => demanded(json, shape).iter().fold(2, |sum, entry| {
            sum + entry.overhead() + floor(entry.value, &entry.shape(shape), depth + 1)
        }),
        _ => json.len(),
    };
    least.max(SHORT).min(json.len())
}

/// Data that has been shortened.
#[derive(Default)]
pub(super) struct Trimmed {
    pub(super) json: String,
    /// What was left out, in the data's order.
    pub(super) remainders: Vec<Source>,
}

impl Trimmed {
    /// `room` is at least the data's [`floor`].
    pub(super) fn new(json: &str, shape: &Shape<'_>, room: usize) -> Self {
        let mut trimmed = Self::default();
        trimmed.value(json, shape, room, "", 0);
        trimmed
    }

    /// `path` is the value's JSON Pointer.
    fn value(&mut self, json: &str, shape: &Shape<'_>, room: usize, path: &str, depth: usize) {
        if json.len() <= room {
            self.json += json;
        } else if json.starts_with('"') {
            self.string(json, shape, room, path);
        } else {
            self.container(json, shape, room, path, depth);
        }
    }

    fn string(&mut self, json: &str, shape: &Shape<'_>, room: usize, path: &str) {
        let text = decode(json);
        let mut used = 2;
        let is_beyond = |byte: u8| {
            used += match byte {
                b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
                ..0x20 => 6,
                _ => 1,
            };
            used > room
        };
        let most = boundary(&text, text.bytes().position(is_beyond).unwrap_or(text.len()));
        let is_enough = |end: &usize| {
            *end > most / 2 && text[..*end].chars().count() >= shape.least("minLength")
        };
        let start = text[..most].rfind('\n').map(|at| at + 1).filter(is_enough).unwrap_or(most);
        self.json += json::raw(&text[..start]).get();
        if start < text.len() {
            let origin = Origin::String(path.into());
            self.remainders.push(Source { origin, text, start, first: 1, shell: None });
        }
    }

    fn container(&mut self, json: &str, shape: &Shape<'_>, room: usize, path: &str, depth: usize) {
        let kept = share_out(choose(json, shape, room - 2, depth), room - 2);
        self.json += &json[..1];
        for (nth, (entry, room)) in kept.iter().enumerate() {
            self.json += if nth == 0 { "" } else { "," };
            self.json += &entry.text[..entry.overhead() - 1];
            let step = match &entry.key {
                Some(key) => key.replace('~', "~0").replace('/', "~1"),
                None => entry.index.to_string(),
            };
            let path = format!("{path}/{step}");
            self.value(entry.value, &entry.shape(shape), *room, &path, depth + 1);
        }
        let is_object = json.starts_with('{');
        self.json.push(if is_object { '}' } else { ']' });

        let (mut text, mut shown) = (String::new(), kept.iter().peekable());
        for entry in entries(json) {
            if shown.next_if(|(shown, _)| shown.index == entry.index).is_none() {
                text.extend([entry.text, "\n"]);
            }
        }
        if !text.is_empty() {
            let origin = if is_object { Origin::Members } else { Origin::Items }(path.into());
            self.remainders.push(Source { origin, text, start: 0, first: kept.len(), shell: None });
        }
    }
}

/// The entries that stay, in order, each with the least room for its value.
fn choose<'a>(
    json: &'a str,
    shape: &Shape<'_>,
    room: usize,
    depth: usize,
) -> Vec<(Entry<'a>, usize)> {
    let floor = |entry: &Entry| floor(entry.value, &entry.shape(shape), depth + 1);
    // An object with few long members is a record: all stay, and the long ones are cut inside.
    if json.starts_with('{') {
        let mut left = room;
        let members = entries(json).map(|entry| {
            let least = floor(&entry).max(entry.value.len().min(room / 8));
            left = left.checked_sub(entry.overhead() + least).ok_or(())?;
            Ok::<_, ()>((entry, least))
        });
        if let Ok(members) = members.try_collect_vec() {
            return members;
        }
    }
    // Anything else is cut between its entries.
    let mut kept = demanded(json, shape);
    let demanded = kept.iter().map(|entry| entry.index).collect_vec();
    let mut used: usize = kept.iter().map(|entry| entry.text.len() + 1).sum();
    for entry in entries(json).filter(|entry| demanded.binary_search(&entry.index).is_err()) {
        used += entry.text.len() + 1;
        // The start of a first entry that is too long says more than an empty list does.
        if used <= room || kept.is_empty() && entry.overhead() + floor(&entry) <= room {
            kept.push(entry);
        }
        if used > room {
            break;
        }
    }
    sort_by_number(&mut kept, |entry| entry.index);
    let with_least = |entry: Entry<'a>| {
        let least = if used <= room { entry.value.len() } else { floor(&entry) };
        (entry, least)
    };
    kept.into_iter().map(with_least).collect_vec()
}

/// Adds the spare room to each entry's least. The shortest stay whole, and the rest share equally.
fn share_out(mut kept: Vec<(Entry<'_>, usize)>, room: usize) -> Vec<(Entry<'_>, usize)> {
    let taken = kept.iter().map(|(entry, least)| entry.overhead() + least).sum();
    let (mut spare, count) = (room.saturating_sub(taken), kept.len());
    sort_by_number(&mut kept, |(entry, least)| entry.value.len() - least);
    for (nth, (entry, own)) in kept.iter_mut().enumerate() {
        let wanted = entry.value.len() - *own;
        let given = if wanted <= spare { wanted } else { spare / (count - nth) };
        (*own, spare) = (*own + given, spare - given);
    }
    sort_by_number(&mut kept, |(entry, _)| entry.index);
    kept
}

/// A JSON string's text. Another server's may hold half of a surrogate pair, which is replaced.
fn decode(json: &str) -> String {
    struct Lossy;
    impl serde::de::Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    serde::Deserializer::deserialize_bytes(&mut serde_json::Deserializer::from_str(json), Lossy)
        .expect("structured data is valid JSON")
}

/// Whether an object has a member of this name.
pub(super) fn has_member(json: &str, name: &str) -> bool {
    entries(json).any(|entry| entry.key.as_deref() == Some(name))
}
