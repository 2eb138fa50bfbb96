//! Bytes that travel as base64, and the check that keeps others from travelling as numbers.

use std::borrow::Cow;
use std::ops::Deref;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::graph::{Form, Graph, Rule};
use crate::base::binary;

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
/// command line, `data@file.png` gives it a file's bytes.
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
