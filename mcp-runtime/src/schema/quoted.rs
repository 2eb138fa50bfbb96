//! A value that travels as a string.

use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::fmt::{self, Display};
use std::num::NonZero;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The `format` of a [`Quoted`] integer, by which a bare number is known to be safe to quote.
pub(crate) const FORMAT: &str = "integer";

/// A value that is published as a string: read with `FromStr`, and written with `Display`.
///
/// Use it for a type that has no serde, as in `Quoted<Version>`. The model is told the type's name,
/// and why a text did not parse.
///
/// Hosts written in JavaScript round bare integers from 2<sup>53</sup> up, so use it for 64-bit
/// ids too, in arguments and results alike. A bare integer that cannot have been rounded is taken too.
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
    fn from(value: T) -> Self {
        Self(value)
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

impl<T> JsonSchema for Quoted<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Quoted".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schema(typeid::of::<T>(), type_name::<T>())
    }
}

fn schema(id: TypeId, name: &str) -> Schema {
    macro_rules! is_one_of {
        ($($integer:ty)*) => {
            [$(TypeId::of::<$integer>(), TypeId::of::<NonZero<$integer>>()),*].contains(&id)
        };
    }
    if is_one_of!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize) {
        return schemars::json_schema!({"type": "string", "format": FORMAT, "pattern": "^-?[0-9]+$"});
    }
    let name = name.split('<').next().and_then(|path| path.rsplit("::").next());
    schemars::json_schema!({"type": "string", "format": name})
}
