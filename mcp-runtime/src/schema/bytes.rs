//! Bytes that travel as base64, and the check that keeps others from travelling as numbers.

use std::borrow::Cow;
use std::io;
use std::ops::Deref;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::graph::{Form, Graph, Rule};
use crate::base::binary;
use crate::protocol::content::FileBytes;

/// The `format` of a [`Base64`], which is the one that the protocol and OpenAPI use.
pub(crate) const FORMAT: &str = "byte";

/// A list of `u8` that can be no longer than this is taken to be meant as numbers, like a colour.
const MOST_NUMBERS: u64 = 64;

/// Bytes that are published and written as a string in base64, in arguments and results alike.
///
/// ```
/// use mcp_runtime::Base64;
/// use mcp_runtime::prelude::*;
///
/// /// Measure a file.
/// #[tool]
/// fn size(data: Base64) -> usize {
///     data.len()
/// }
/// # let _ = server![size];
/// ```
///
/// It also reads the alphabet for URLs, missing padding, line breaks and a `data:` URL. On the
/// command line, `data@file.png` gives it a file's bytes. `text.parse()` decodes the same forms.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Base64(pub Vec<u8>);

impl Deref for Base64 {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Base64 {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for Base64 {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl From<Base64> for Vec<u8> {
    fn from(bytes: Base64) -> Self {
        bytes.0
    }
}

impl FileBytes for Base64 {}

impl FromStr for Base64 {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        Ok(Self(binary::decode(text)?))
    }
}

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        binary::decode(&String::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}

impl JsonSchema for Base64 {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Base64".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": "string", "format": FORMAT})
    }
}

impl Graph {
    /// Whether `form` is a [`Base64`], or a list of them.
    pub(crate) fn is_base64(&self, form: &Form) -> bool {
        let is_one = |form: &Form| matches!(&form.rule, Rule::Text(text) if text.format.as_deref() == Some(FORMAT));
        is_one(form)
            || matches!(&form.rule, Rule::List(list) if self[list.items].forms.iter().any(is_one))
    }

    /// Refuses a `Vec<u8>` or its like, which a model would have to write or read number by number.
    pub(super) fn refuse_bare_bytes(&self, form: &Form, place: &str) -> Result<(), String> {
        let Rule::List(list) = &form.rule else { return Ok(()) };
        let is_byte = matches!(&self[list.items].forms[..], [Form { rule: Rule::Number(numbers), .. }]
            if numbers.is_integer() && numbers.bounds.iter().map(|bound| &bound.value).eq([&0, &255]));
        if !is_byte || list.unique || list.length.max.is_some_and(|most| most <= MOST_NUMBERS) {
            return Ok(());
        }
        Err(format!(
            "{place} would travel as a list of numbers, one for each byte; for bytes use `mcp_runtime::Base64`, \
             and for numbers use `u16` or allow at most {MOST_NUMBERS} items"
        ))
    }
}

/// Refuses the same in a value that has no schema to show it, and that is written as `json`.
pub(crate) fn refuse_written_bytes(value: &impl Serialize, json: &str) -> Result<(), String> {
    // Only JSON with a long run of numbers, which covers a whole piece, is worth writing again.
    let is_run = |piece: &[u8]| piece.iter().all(|byte| matches!(byte, b'0'..=b'9' | b','));
    if !json.as_bytes().chunks_exact(MOST_NUMBERS as usize).any(is_run) {
        return Ok(());
    }
    let mut counter = serde_json::Serializer::with_formatter(io::sink(), ByteCounter(0));
    value.serialize(&mut counter).map_err(|error| error.to_string())
}

/// Counts the `u8`s of the list that is being written, and fails when there are too many.
struct ByteCounter(u64);

impl serde_json::ser::Formatter for ByteCounter {
    fn write_u8<W: io::Write + ?Sized>(&mut self, _: &mut W, _: u8) -> io::Result<()> {
        self.0 += 1;
        if self.0 <= MOST_NUMBERS {
            return Ok(());
        }
        Err(io::Error::other(
            "The tool did run, but its result holds bytes that would travel as a list of numbers; for \
             bytes use `mcp_runtime::Base64`, and for numbers return `serde_json::to_value` of the result",
        ))
    }

    fn begin_array<W: io::Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.0 = 0;
        Ok(())
    }

    fn end_array<W: io::Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.begin_array(writer)
    }

    fn begin_object_key<W: io::Write + ?Sized>(&mut self, _: &mut W, _: bool) -> io::Result<()> {
        self.0 = 0;
        Ok(())
    }
}
