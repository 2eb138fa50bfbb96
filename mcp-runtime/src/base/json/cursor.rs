//! Steps through JSON text, so that each member can go straight to the type that wants it.
//!
//! The cursor reads only the punctuation of objects and arrays. Values are serde_json's work.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Malformed;
use super::extent::{
    UNCLOSED_STRING, container_length, is_in_word, plain_string_length, simple_length,
    string_length,
};

/// A position in JSON text. Copy it to come back to that position.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    /// Always at the start of a character.
    at: usize,
    levels_left: usize,
}

impl<'a> Cursor<'a> {
    /// Starts at the beginning of `text`, which may nest `levels` objects and arrays deep.
    pub(crate) fn new(text: &'a str, levels: usize) -> Self {
        Self { text, at: 0, levels_left: levels }
    }

    /// Skips white space and shows the next byte.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                byte @ b'!'.. => return Some(byte),
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// The text between an earlier copy of this cursor and here.
    #[inline]
    pub(crate) fn since(&self, earlier: Self) -> &'a str {
        self.text[earlier.at..self.at].trim_ascii_start()
    }

    /// Reads the next value as a `T`. The nesting limit is not applied inside it.
    pub(crate) fn value<T: Deserialize<'a>>(&mut self) -> Result<T, Malformed> {
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter();
        let value = values.next().ok_or(Malformed::Expected("a value"))?;
        let value = value.map_err(Malformed::Value)?;
        self.at += values.byte_offset();
        Ok(value)
    }

    /// Returns the text of the next value, having checked its syntax and nesting.
    pub(crate) fn raw(&mut self) -> Result<&'a str, Malformed> {
        // An id, which most messages have, is not worth starting serde_json for.
        if let Some(text) = self.skip_by(simple_length) {
            return Ok(text);
        }
        let mut start = *self;
        self.value::<IgnoredAny>()?;
        let text = self.since(start);
        // Text with few brackets, such as one long string, cannot nest too deep.
        if text.len() > 2 * self.levels_left
            && text.starts_with(['{', '['])
            && memchr::memchr2_iter(b'{', b'[', text.as_bytes()).nth(self.levels_left).is_some()
        {
            start.skip()?;
        }
        Ok(text)
    }

    /// Returns the text of the next value. It checks the nesting and little else, so it suits text
    /// that serde_json has read or is about to read.
    pub(crate) fn skip(&mut self) -> Result<&'a str, Malformed> {
        let (first, bytes) = (self.peek(), self.bytes());
        let length = match first {
            Some(b'{' | b'[') => container_length(bytes, self.levels_left)?,
            Some(b'"') => string_length(bytes).ok_or(UNCLOSED_STRING)?,
            _ => match bytes.iter().take_while(|&&byte| is_in_word(byte)).count() {
                0 => return Err(Malformed::Expected("a value")),
                length => length,
            },
        };
        self.at += length;
        Ok(&self.text[self.at - length..self.at])
    }

    /// Skips the next value if `measure` can tell its length from the bytes that start with it.
    #[inline(always)]
    pub(crate) fn skip_by(
        &mut self,
        measure: impl FnOnce(&[u8]) -> Option<usize>,
    ) -> Option<&'a str> {
        self.peek()?;
        let (start, length) = (self.at, measure(self.bytes())?);
        self.at += length;
        Some(&self.text[start..start + length])
    }

    /// The text that has not been read yet.
    pub(crate) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// How many more objects and arrays may open here.
    pub(crate) fn levels_left(&self) -> usize {
        self.levels_left
    }

    /// Reads a string, borrowing it unless it holds an escape.
    #[inline(always)]
    pub(crate) fn string(&mut self) -> Result<Cow<'a, str>, Malformed> {
        if self.peek() == Some(b'"')
            && let Some(length) = plain_string_length(self.bytes())
        {
            self.at += length;
            return Ok(Cow::Borrowed(&self.text[self.at - length + 1..self.at - 1]));
        }
        self.escaped_string().map(Cow::Owned)
    }

    #[cold]
    fn escaped_string(&mut self) -> Result<String, Malformed> {
        if self.peek() == Some(b'"') { self.value() } else { Err(Malformed::Expected("a string")) }
    }

    /// Reads a key and its colon.
    #[inline(always)]
    pub(crate) fn key(&mut self) -> Result<Cow<'a, str>, Malformed> {
        let key = self.string()?;
        self.expect(b':', "`:` after a key")?;
        Ok(key)
    }

    /// Reads a key and its colon if they are exactly `"name":`. `name` must be [plain](super::is_plain).
    #[inline(always)]
    pub(crate) fn eat_key(&mut self, name: &str) -> bool {
        let found = matches!(
            self.bytes().get(..name.len() + 3),
            Some([b'"', key @ .., b'"', b':']) if key == name.as_bytes()
        );
        self.at += if found { name.len() + 3 } else { 0 };
        found
    }

    /// Walks an object. `member` gets each key and must read that key's value.
    #[inline]
    pub(crate) fn object<E: From<Malformed>>(
        &mut self,
        mut member: impl FnMut(Cow<'a, str>, &mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        self.members(|cursor| member(cursor.key()?, cursor))
    }

    /// Walks an object. `member` must read one key and its value each time.
    #[inline]
    pub(crate) fn members<E: From<Malformed>>(
        &mut self,
        member: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        self.expect(b'{', "an object")?;
        self.sequence(b'}', member)
    }

    /// Walks an array. `item` must read one value each time.
    #[inline]
    pub(crate) fn array<E: From<Malformed>>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        self.expect(b'[', "an array")?;
        self.sequence(b']', item)
    }

    /// Checks that only white space is left.
    pub(crate) fn end(&mut self) -> Result<(), Malformed> {
        self.peek().map_or(Ok(()), |_| Err(Malformed::Expected("nothing after the value")))
    }

    #[inline]
    fn sequence<E: From<Malformed>>(
        &mut self,
        close: u8,
        mut entry: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(inside) = self.levels_left.checked_sub(1) else {
            return Err(Malformed::TooDeep.into());
        };
        self.levels_left = inside;
        if !self.eat(close) {
            // With one call to it, `entry` is compiled into the loop.
            loop {
                entry(self)?;
                if !self.eat(b',') {
                    break;
                }
            }
            self.expect(close, "`,` or a closing bracket")?;
        }
        self.levels_left += 1;
        Ok(())
    }

    #[inline]
    fn bytes(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.text.as_bytes().get(self.at) == Some(&punctuation)
            || self.peek() == Some(punctuation);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn expect(&mut self, punctuation: u8, what: &'static str) -> Result<(), Malformed> {
        if self.eat(punctuation) { Ok(()) } else { Err(Malformed::Expected(what)) }
    }
}
