//! Learns a schema from a type's `Deserialize`.
//!
//! A [`Tracer`] leads serde down one path into the type, and stops it there with an error that says
//! what it asked for. Fields are entered one at a time, so most of a type is found with no value built.

use std::any::type_name;
use std::fmt::{self, Display};

use schemars::SchemaGenerator;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Expected, Visitor};
use serde_json::{Map, Value};

use crate::base::json::{object, strings};
use crate::base::lists::Gather;
use crate::schema::{Describe, order};

/// Past these, a part of the type is published as any value.
const DEEPEST: usize = 24;
const MOST_PARTS: usize = 4000;

type Names = &'static [&'static str];
type Ask = fn(Tracer<'_>) -> Shape;

pub(super) fn ask<T: DeserializeOwned>(tracer: Tracer<'_>) -> Shape {
    T::deserialize(tracer).err().unwrap_or(Shape::Unknown)
}

pub(super) fn schema(ask: Ask, generator: &mut SchemaGenerator) -> Value {
    Survey { ask, generator, path: Vec::new(), open: Vec::new(), parts: 0 }.here()
}

/// What serde asked for at the end of a path.
#[derive(Debug)]
pub(super) enum Shape {
    Scalar(Describe),
    /// With what its visitor says that it expects.
    Text(String),
    Optional,
    List,
    Tuple(usize),
    Map,
    /// These have their visitor's type name, by which recursion is noticed.
    Struct(&'static str, Names),
    Enum(&'static str, Names),
    UnitVariant,
    /// Why a struct refused the sample.
    Refusal(String),
    Unknown,
}

enum Step {
    /// Into an option, or into the item of a list or a tuple that follows these made-up ones.
    After(Vec<Value>),
    /// Into a field, a variant, or the value of a map.
    Key(&'static str),
}

struct Survey<'a> {
    ask: Ask,
    generator: &'a mut SchemaGenerator,
    path: Vec<Step>,
    /// The structs and enums that the path is inside.
    open: Vec<&'static str>,
    parts: usize,
}

impl Survey<'_> {
    fn shape(&self, sample: Option<&Map<String, Value>>) -> Shape {
        (self.ask)(Tracer { path: &self.path, sample })
    }

    fn below(&mut self, step: Step) -> Value {
        self.path.push(step);
        let schema = self.here();
        self.path.pop();
        schema
    }

    /// The schema at the end of the path. A unit variant has none, and gives null.
    fn here(&mut self) -> Value {
        self.parts += 1;
        match self.shape(None) {
            Shape::UnitVariant => Value::Null,
            _ if self.path.len() > DEEPEST || self.parts > MOST_PARTS => true.into(),
            Shape::Scalar(describe) => describe(self.generator).to_value(),
            Shape::Text(expected) if expected == "a string" => object! {"type": "string"},
            Shape::Text(expected) => object! {"type": "string", "format": expected},
            Shape::Optional => match self.below(Step::After(Vec::new())) {
                any @ Value::Bool(_) => any,
                some => object! {"anyOf": [some, object! {"type": "null"}]},
            },
            Shape::List => object! {"type": "array", "items": self.below(Step::After(Vec::new()))},
            Shape::Tuple(length) => {
                let mut items = Vec::new();
                for _ in 0..length {
                    items.push(self.below(Step::After(items.iter().map(sample).collect_vec())));
                }
                object! {"type": "array", "prefixItems": items, "minItems": length, "maxItems": length}
            }
            Shape::Map => {
                object! {"type": "object", "additionalProperties": self.below(Step::Key("0"))}
            }
            Shape::Struct(name, fields) => self.inside(name, |survey| survey.fields(fields)),
            Shape::Enum(name, variants) => self.inside(name, |survey| survey.variants(variants)),
            Shape::Refusal(_) | Shape::Unknown => true.into(),
        }
    }

    fn inside(&mut self, name: &'static str, describe: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.open.contains(&name) {
            return true.into();
        }
        self.open.push(name);
        let schema = describe(self);
        self.open.pop();
        schema
    }

    /// serde names one missing field at a time, so each is filled in to find the next. If a type
    /// refuses its made-up value, the later fields stay optional here, and serde asks for them itself.
    fn fields(&mut self, fields: Names) -> Value {
        let mut schema = object! {"type": "object"};
        for field in fields {
            order::append(&mut schema, field, self.below(Step::Key(field)));
        }
        let (mut given, mut required) = (Map::new(), Vec::new());
        while let Shape::Refusal(refusal) = self.shape(Some(&given))
            && let Some(&field) =
                fields.iter().find(|it| refusal == format!("missing field `{it}`"))
            && given.insert(field.into(), sample(&schema["properties"][field])).is_none()
        {
            // The `content` of a tagged enum is any value, and only some variants require it.
            required.extend(schema["properties"][field].is_object().then_some(field));
        }
        schema["required"] = required.into();
        schema
    }

    fn variants(&mut self, variants: Names) -> Value {
        let forms = variants.iter().map(|&name| match self.below(Step::Key(name)) {
            Value::Null => object! {"type": "string", "enum": [name]},
            content => {
                let properties = object! {name: content};
                object! {"type": "object", "properties": properties, "required": [name], "additionalProperties": false}
            }
        });
        object! {"oneOf": forms.collect_vec()}
    }
}

/// A value that fits a schema which the survey made.
fn sample(schema: &Value) -> Value {
    let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    match schema["type"].as_str() {
        Some("string") => listed("enum").next().cloned().unwrap_or_else(|| "1".into()),
        Some("integer" | "number") => 1.into(),
        Some("boolean") => false.into(),
        Some("array") => listed("prefixItems").map(sample).collect_vec().into(),
        Some("object") => {
            let required = strings(schema.get("required"));
            required.map(|name| (name, sample(&schema["properties"][name]))).collect_map().into()
        }
        _ => listed("oneOf").next().map_or(Value::Null, sample),
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tracer<'a> {
    path: &'a [Step],
    /// Members for the struct at the end of the path to read.
    sample: Option<&'a Map<String, Value>>,
}

impl Tracer<'_> {
    /// Goes on, unless the path ends here.
    fn unless_at(self, shape: Shape) -> Result<Self, Shape> {
        if self.path.is_empty() { Err(shape) } else { Ok(self) }
    }

    fn advanced(self) -> Self {
        Self { path: self.path.get(1..).unwrap_or_default(), ..self }
    }

    fn key<'de, K: DeserializeSeed<'de>>(self, seed: K) -> Result<K::Value, Shape> {
        match self.path {
            [Step::Key(key), ..] => seed.deserialize(StrDeserializer::new(key)),
            _ => Err(Shape::Unknown),
        }
    }
}

macro_rules! scalars {
    ($($method:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
            Err(Shape::Scalar(SchemaGenerator::subschema_for::<$type>))
        }
    )*};
}

impl<'de> Deserializer<'de> for Tracer<'_> {
    type Error = Shape;

    scalars! {
        deserialize_bool bool, deserialize_char char, deserialize_unit (), deserialize_f32 f32, deserialize_f64 f64,
        deserialize_i8 i8, deserialize_i16 i16, deserialize_i32 i32, deserialize_i64 i64, deserialize_i128 i128,
        deserialize_u8 u8, deserialize_u16 u16, deserialize_u32 u32, deserialize_u64 u64, deserialize_u128 u128
    }

    serde::forward_to_deserialize_any! { bytes byte_buf unit_struct identifier ignored_any }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
        Err(Shape::Unknown)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        Err(Shape::Text((&visitor as &dyn Expected).to_string()))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_some(self.unless_at(Shape::Optional)?.advanced())
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Shape> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_seq(Items { tracer: self.unless_at(Shape::List)?, given: 0 })
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Shape> {
        self.unless_at(Shape::Tuple(length))?.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Shape> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_map(self.unless_at(Shape::Map)?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Shape> {
        if let ([], Some(sample)) = (self.path, self.sample) {
            let refusal = Value::Object(sample.clone()).deserialize_map(visitor).err();
            return Err(refusal.map_or(Shape::Unknown, |error| Shape::Refusal(error.to_string())));
        }
        visitor.visit_map(self.unless_at(Shape::Struct(type_name::<V>(), fields))?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Shape> {
        visitor.visit_enum(self.unless_at(Shape::Enum(type_name::<V>(), variants))?)
    }
}

/// Gives made-up items up to the one that the path enters.
struct Items<'a> {
    tracer: Tracer<'a>,
    given: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Shape;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Shape> {
        self.given += 1;
        match self.tracer.path {
            [Step::After(earlier), ..] if self.given <= earlier.len() => seed
                .deserialize(earlier[self.given - 1].clone())
                .map(Some)
                .map_err(|_| Shape::Unknown),
            _ => seed.deserialize(self.tracer.advanced()).and(Err(Shape::Unknown)),
        }
    }
}

impl<'de> de::MapAccess<'de> for Tracer<'_> {
    type Error = Shape;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Shape> {
        self.key(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Shape> {
        seed.deserialize(self.advanced()).and(Err(Shape::Unknown))
    }
}

impl<'de> de::EnumAccess<'de> for Tracer<'_> {
    type Error = Shape;
    type Variant = Self;

    fn variant_seed<K: DeserializeSeed<'de>>(self, seed: K) -> Result<(K::Value, Self), Shape> {
        Ok((self.key(seed)?, self.advanced()))
    }
}

impl<'de> de::VariantAccess<'de> for Tracer<'_> {
    type Error = Shape;

    fn unit_variant(self) -> Result<(), Shape> {
        Err(Shape::UnitVariant)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Shape> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Shape> {
        self.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Shape> {
        self.deserialize_struct("", fields, visitor)
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Shape {}

impl de::Error for Shape {
    fn custom<T: Display>(_: T) -> Self {
        Self::Unknown
    }
}
