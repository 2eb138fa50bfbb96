//! The declaration of one parameter.

use std::borrow::Cow;
use std::collections::{BTreeSet, BinaryHeap, HashSet, LinkedList, VecDeque};
use std::fmt;
use std::marker::PhantomData;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::{self, DeserializeOwned, Deserializer, Visitor};
use serde_json::Value;

use super::Decoded;
use super::probe::{Ask, ask};
use crate::base::json::{Cursor, Malformed};
use crate::schema::defaults::{CONSTANT, WITHHELD};
use crate::schema::graph::Keywords;
use crate::schema::{Describe, headers, to_json};

/// A type that can be an argument: any that has `Deserialize` and `JsonSchema` and borrows nothing.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument",
    label = "clients cannot send this type",
    note = "put `#[data]` on your own type, or derive `Deserialize` and `JsonSchema` for it",
    note = "for a type from another crate, turn on its feature in `schemars`, or wrap it in `Json` (serde) or `Quoted` (`FromStr`)"
)]
pub trait Argument: DeserializeOwned + JsonSchema + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Argument for T {}

/// An argument that can have a `min` and a `max`. Implement it for a newtype around a number.
#[diagnostic::on_unimplemented(
    message = "`min` and `max` are for numbers, and `{Self}` is not one",
    label = "not a number",
    note = "limit text with `min_length` and `max_length`, and lists with `min_items` and `max_items`"
)]
pub trait Numeric {
    /// The type of the limits.
    type Number: Serialize;
}

/// An argument that can have a `min_length`, a `max_length` and a `pattern`. Implement it for a
/// newtype around a string.
#[diagnostic::on_unimplemented(
    message = "`min_length`, `max_length` and `pattern` are for text, and `{Self}` is not text",
    label = "not text",
    note = "limit numbers with `min` and `max`, and lists with `min_items` and `max_items`"
)]
pub trait Textual {}

/// An argument that can have `min_items` and `max_items`. Implement it for a newtype around a list.
#[diagnostic::on_unimplemented(
    message = "`min_items` and `max_items` are for lists and sets, and `{Self}` is neither",
    label = "not a list or a set",
    note = "limit numbers with `min` and `max`, and text with `min_length` and `max_length`"
)]
pub trait Collection {}

macro_rules! numeric {
    ($($type:ty => $number:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Numeric for $type {
            type Number = $number;
        }
    )*};
    ($($integer:ty)*) => {
        numeric!($($integer => $integer, NonZero<$integer> => $integer),*);
    };
}

macro_rules! mark {
    ($trait:ident: $([$($generics:tt)*] $type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $trait for $type {}
    )*};
}

numeric!(f32 => f32, f64 => f64);
numeric!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
mark!(Textual: [] String, [] Box<str>, [] Arc<str>, [] Cow<'_, str>, [] PathBuf, [] Box<Path>, [T: Textual] Option<T>);
mark!(Collection: [T] Vec<T>, [T] Box<[T]>, [T] Arc<[T]>, [T] VecDeque<T>, [T] LinkedList<T>);
mark!(Collection: [T] BinaryHeap<T>, [T] BTreeSet<T>, [T, S] HashSet<T, S>, [T: Collection] Option<T>);

#[diagnostic::do_not_recommend]
impl<T: Numeric> Numeric for Option<T> {
    type Number = T::Number;
}

/// One parameter of a tool, a prompt or a resource template, whose value is a `T`.
///
/// It is required unless `T` is an `Option` or it has a [`default`](Self::default). Its limits are
/// published in the schema and enforced before the handler runs.
///
/// ```
/// # use mcp_runtime::Arg;
/// let limit = Arg::<u32>::new("limit").description("The most notes to return.").default(20).max(100);
/// ```
#[must_use]
pub struct Arg<T> {
    parameter: Parameter,
    value: PhantomData<fn() -> T>,
}

impl<T> Arg<T> {
    /// A parameter with this name.
    pub fn new(name: &str) -> Self
    where
        T: Argument,
    {
        let mut arg = Self::flatten();
        arg.parameter.name = Some(name.into());
        arg
    }

    /// Makes the fields of `T` the parameters. `T` is a struct, an enum whose variants have fields
    /// or a tag, a map, or `serde_json::Value`.
    pub fn flatten() -> Self
    where
        T: Argument,
    {
        let parameter = Parameter::new(
            std::any::type_name::<T>(),
            SchemaGenerator::subschema_for::<T>,
            |cursor| Ok(Box::new(cursor.value::<T>()?)),
            || Some(Box::new(T::deserialize(Absent).ok()?)),
            ask::<T>,
        );
        Self { parameter, value: PhantomData }
    }

    /// Tells the model what the argument is for.
    pub fn description(self, description: impl Into<String>) -> Self {
        self.set("description", description.into().into())
    }

    /// Another name that is accepted for the argument, and not advertised.
    pub fn alias(mut self, name: &str) -> Self {
        self.parameter.aliases.push(name.into());
        self
    }

    /// The value to use when the argument is missing, or null for a type that cannot hold null.
    /// It is published, unless it or the argument's name looks like a secret.
    pub fn default(mut self, value: T) -> Self
    where
        T: Serialize,
    {
        self.parameter.default = self.parameter.set_json("default", to_json(&value));
        self.parameter.keywords.remove(WITHHELD);
        self.set(CONSTANT, true.into())
    }

    /// Like [`default`](Self::default), with a value that is computed for each call that needs it.
    /// It is not published, and not checked against the limits. `compute` must not block.
    pub fn default_with(mut self, compute: impl Fn() -> T + Send + Sync + 'static) -> Self
    where
        T: Send + 'static,
    {
        self.parameter.default = None;
        self.parameter.keywords.remove("default");
        self.parameter.compute = Some(Box::new(move || Box::new(compute())));
        self.set(WITHHELD, true.into())
    }

    /// The least value allowed.
    pub fn min(mut self, min: T::Number) -> Self
    where
        T: Numeric,
    {
        self.parameter.set_json("minimum", to_json(&min));
        self
    }

    /// The greatest value allowed.
    pub fn max(mut self, max: T::Number) -> Self
    where
        T: Numeric,
    {
        self.parameter.set_json("maximum", to_json(&max));
        self
    }

    /// The fewest characters allowed.
    pub fn min_length(self, characters: usize) -> Self
    where
        T: Textual,
    {
        self.set("minLength", characters.into())
    }

    /// The most characters allowed.
    pub fn max_length(self, characters: usize) -> Self
    where
        T: Textual,
    {
        self.set("maxLength", characters.into())
    }

    /// A regular expression that the text must contain. Anchor it with `^` and `$` to match all of it.
    pub fn pattern(self, pattern: &str) -> Self
    where
        T: Textual,
    {
        self.set("pattern", pattern.into())
    }

    /// The fewest items allowed.
    pub fn min_items(self, items: usize) -> Self
    where
        T: Collection,
    {
        self.set("minItems", items.into())
    }

    /// The most items allowed.
    pub fn max_items(self, items: usize) -> Self
    where
        T: Collection,
    {
        self.set("maxItems", items.into())
    }

    /// Asks HTTP clients to repeat the value in the header `Mcp-Param-{name}`, for proxies to route
    /// on. The argument must be a string, an integer or a boolean.
    pub fn header(self, name: &str) -> Self {
        self.set(headers::KEYWORD, name.into())
    }

    fn set(mut self, keyword: &str, value: Value) -> Self {
        self.parameter.keywords.insert(keyword.into(), value);
        self
    }
}

impl<T> fmt::Debug for Arg<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Arg").field(&self.parameter.name).finish_non_exhaustive()
    }
}

type Decode = fn(&mut Cursor<'_>) -> Result<Decoded, Malformed>;

/// An [`Arg`] without its type. The four functions are all the code that each type costs.
pub(crate) struct Parameter {
    /// A flattened parameter has none.
    pub(super) name: Option<String>,
    pub(super) type_name: &'static str,
    pub(super) describe: Describe,
    pub(super) decode: Decode,
    /// The value that serde gives a missing field of this type, if it gives one.
    pub(super) absent: fn() -> Option<Decoded>,
    pub(super) ask: Ask,
    pub(super) keywords: Keywords,
    pub(super) aliases: Vec<String>,
    /// As JSON, so that each call decodes a value of its own.
    pub(super) default: Option<String>,
    pub(super) compute: Option<Box<dyn Fn() -> Decoded + Send + Sync>>,
    /// A mistake in the declaration, kept for start-up to report.
    pub(super) fault: Option<String>,
}

impl Parameter {
    fn new(
        type_name: &'static str,
        describe: Describe,
        decode: Decode,
        absent: fn() -> Option<Decoded>,
        ask: Ask,
    ) -> Self {
        Self {
            name: None,
            type_name,
            describe,
            decode,
            absent,
            keywords: Keywords::new(),
            ask,
            aliases: Vec::new(),
            default: None,
            compute: None,
            fault: None,
        }
    }

    /// Going through text keeps an `f32` as short as its author wrote it.
    fn set_json(&mut self, keyword: &str, json: Result<String, String>) -> Option<String> {
        let json = json
            .map_err(|cause| {
                self.fault = Some(format!("its {keyword} cannot be written as JSON: {cause}"))
            })
            .ok()?;
        self.keywords.insert(keyword.into(), serde_json::from_str(&json).unwrap_or_default());
        Some(json)
    }

    /// Whether its type is made of the standard library's alone, and its default is not computed.
    pub(super) fn is_standard(&self) -> bool {
        let mut paths = self.type_name.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
        let is_standard = |path: &str| {
            path.split_once("::").is_none_or(|(home, _)| ["core", "alloc", "std"].contains(&home))
        };
        self.compute.is_none() && paths.all(is_standard)
    }

    /// The value when the client sends none.
    pub(super) fn fallback(&self) -> Option<Decoded> {
        match &self.default {
            Some(json) => (self.decode)(&mut Cursor::new(json, super::LEVELS)).ok(),
            None => self.compute.as_ref().map_or_else(self.absent, |compute| Some(compute())),
        }
    }
}

impl<T> From<Arg<T>> for Parameter {
    fn from(arg: Arg<T>) -> Self {
        arg.parameter
    }
}

/// A missing value, which only an `Option` accepts.
struct Absent;

impl<'de> Deserializer<'de> for Absent {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("missing"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
