//! Types that have serde and no `JsonSchema`.

mod trace;

use std::any::type_name;
use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Makes an argument, a field or a result of a type that has serde and no `JsonSchema`.
///
/// ```
/// use mcp_runtime::Json;
/// use mcp_runtime::prelude::*;
/// # mod other_crate {
/// #     #[derive(mcp_runtime::serde::Serialize, mcp_runtime::serde::Deserialize)]
/// #     #[serde(crate = "mcp_runtime::serde")]
/// #     pub struct Query { pub limit: u32 }
/// # }
///
/// /// Widen a query.
/// #[tool]
/// fn widen(query: Json<other_crate::Query>) -> Json<other_crate::Query> {
///     Json(other_crate::Query { limit: query.0.limit.saturating_mul(2) })
/// }
/// # let _ = server![widen];
/// ```
///
/// An argument's schema is what the type's `Deserialize` asks for: its fields, variants and their
/// types. Where serde asks for any value, as inside a tagged or untagged enum, so does the schema,
/// and the type alone checks it. A result needs only `Serialize`, and has no output schema.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Json<T>(pub T);

impl<T> From<T> for Json<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T: DeserializeOwned> JsonSchema for Json<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        type_name::<Self>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        // What a type reads says nothing sure about what it writes.
        if generator.contract().is_serialize() {
            return true.into();
        }
        trace::schema(trace::ask::<T>, generator).try_into().expect("it is an object or `true`")
    }
}
