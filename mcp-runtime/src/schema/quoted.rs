//! An integer that travels as a string.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Numeric;

/// The `format` of a [`Quoted`], by which a bare number is known to be safe to quote.
pub(crate) const FORMAT: &str = "integer";

/// An integer that is published and written as a string, as in `"9007199254740993"`.
///
/// Hosts written in JavaScript round bare integers from 2<sup>53</sup> up, so use it for 64-bit
/// ids, in arguments and results alike. A bare integer that cannot have been rounded is taken too.
///
/// ```
/// use mcp_runtime::Quoted;
/// use mcp_runtime::prelude::*;
///
/// /// Give the id that follows another.
/// #[tool]
/// fn next(id: Quoted<u64>) -> Quoted<u64> {
///     Quoted(id.0.saturating_add(1))
/// }
/// # let _ = server![next];
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quoted<T>(pub T);

impl<T> From<T> for Quoted<T> {
    fn from(integer: T) -> Self {
        Self(integer)
    }
}

impl<T: Display> Display for Quoted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Display> Serialize for Quoted<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Quoted<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(de::Error::custom)
    }
}

// Of the numbers, only integers are `Ord`.
impl<T: Numeric<Number: Ord>> JsonSchema for Quoted<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Quoted".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": "string", "format": FORMAT, "pattern": "^-?[0-9]+$"})
    }
}
