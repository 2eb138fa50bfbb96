//! The order in which fields were declared.
//!
//! A JSON object in serde_json is sorted by key, unless `preserve_order` is on, and that feature
//! would change the user's own objects. So a schema lists the order of its `properties` under a
//! keyword of this crate's own, which [`InOrder`] applies and leaves out.

use std::cell::Cell;

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{Schema, SchemaGenerator};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Describe;
use super::graph::Keywords;
use crate::base::json::{object, strings};
use crate::base::lists::{Gather, sort_by_number};

/// Beside `properties`: their names.
pub(crate) const KEYWORD: &str = "$order";

/// In a field's schema, until [`settle`] takes it: how many fields were described before it.
const PLACE: &str = "$place";

thread_local! {
    /// The next place, while [`describe`] runs. schemars hands a transform nothing but the schema.
    static NEXT_PLACE: Cell<Option<u64>> = const { Cell::new(None) };
}

/// The transform that `#[data]` puts on each field. It leaves the user's own schemas as they are.
pub fn place(field: &mut Schema) {
    if let Some(place) = NEXT_PLACE.get() {
        NEXT_PLACE.set(Some(place + 1));
        field.insert(PLACE.into(), place.into());
    }
}

/// A type's schema. It, and each definition that it adds to `generator`, lists its fields' order
/// and has all of their limits.
pub(crate) fn describe(describe: Describe, generator: &mut SchemaGenerator) -> Value {
    let outer = NEXT_PLACE.replace(Some(0));
    let mut schema = describe(generator).to_value();
    NEXT_PLACE.set(None);
    super::newtypes::restore_limits(describe, &mut schema, generator);
    NEXT_PLACE.set(outer);
    let mut is_sure = settle(&mut schema);
    for definition in generator.definitions_mut().values_mut() {
        is_sure &= settle(definition);
    }
    if !is_sure && generator.contract().is_deserialize() {
        // A type's schema for serializing lists even its optional fields in `required`, in order.
        let mut writing = SchemaSettings::draft2020_12().for_serialize().into_generator();
        follow(&mut schema, describe(&mut writing).as_value());
        for (name, written) in writing.definitions() {
            generator
                .definitions_mut()
                .get_mut(name)
                .into_iter()
                .for_each(|own| follow(own, written));
        }
    }
    schema
}

/// Gives each object in `schema` its order, and says whether that is known for every field.
fn settle(schema: &mut Value) -> bool {
    let Ok(schema) = <&mut Schema>::try_from(schema) else { return true };
    let mut is_sure = true;
    if schema.get(KEYWORD).is_none()
        && let Some(properties) = schema.get("properties").and_then(Value::as_object)
    {
        let place = |name: &&str| properties[*name][PLACE].as_u64().map(|it| it as usize);
        let mut names = properties.keys().map(String::as_str).collect_vec();
        if !maps_keep_order() {
            names.retain(|name| place(name).is_some());
            sort_by_number(&mut names, |name| place(name).unwrap_or_default());
            weave(&mut names, strings(schema.get("required")));
            is_sure = names.len() >= properties.len() || properties.len() == 1;
        }
        let names = names.into();
        schema.insert(KEYWORD.into(), names);
    }
    schema.remove(PLACE);
    let mut inner = |inner: &mut Schema| {
        let mut value = std::mem::take(inner).to_value();
        is_sure &= settle(&mut value);
        *inner = value.try_into().unwrap_or_default();
    };
    transform_subschemas(&mut inner, schema);
    is_sure
}

/// Completes the orders in `schema` from `written`, the same type's schema for serializing.
fn follow(schema: &mut Value, written: &Value) {
    if let Some(order) = schema.get(KEYWORD) {
        let mut names = strings(Some(order)).collect_vec();
        weave(&mut names, strings(written.get("required")));
        schema[KEYWORD] = names.into();
    }
    super::each_pair(schema, written, &mut follow);
}

/// Adds to `names` each of `sequence` that it lacks, after the one that precedes it there.
fn weave<'a>(names: &mut Vec<&'a str>, sequence: impl Iterator<Item = &'a str>) {
    let mut next = 0;
    for name in sequence {
        next = 1 + names.iter().position(|known| *known == name).unwrap_or_else(|| {
            names.insert(next, name);
            next
        });
    }
}

/// Whether some crate of the program has turned `preserve_order` on.
fn maps_keep_order() -> bool {
    let probe = object! {"b": 0, "a": 0};
    probe.as_object().and_then(|probe| probe.keys().next()).is_some_and(|first| first == "b")
}

/// `properties` in the `order` given, and then those that it does not name.
pub(super) fn sorted<'a>(
    properties: Option<&'a Value>,
    order: Option<&Value>,
) -> Vec<(&'a String, &'a Value)> {
    let mut sorted = properties.and_then(Value::as_object).into_iter().flatten().collect_vec();
    sort_by_number(&mut sorted, |(name, _)| {
        strings(order).position(|listed| listed == *name).unwrap_or(usize::MAX)
    });
    sorted
}

/// Adds a property after those that a schema has.
pub(crate) fn append(schema: &mut Value, name: &str, property: Value) {
    schema["properties"][name] = property;
    match &mut schema[KEYWORD] {
        Value::Array(names) => names.push(name.into()),
        none => *none = vec![name].into(),
    }
}

/// Serializes a schema as clients get it.
pub(crate) struct InOrder<'a>(pub &'a Value);

impl Serialize for InOrder<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(InOrder)),
            Value::Object(keywords) => {
                let shown = keywords.keys().filter(|keyword| *keyword != KEYWORD);
                serializer.collect_map(shown.map(|keyword| (keyword, Keyword(keywords, keyword))))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

/// The value of one keyword of a schema.
struct Keyword<'a>(&'a Keywords, &'a str);

impl Serialize for Keyword<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (value, order) = (&self.0[self.1], self.0.get(KEYWORD));
        if self.1 != "properties" || order.is_none() {
            return InOrder(value).serialize(serializer);
        }
        let properties = sorted(Some(value), order).into_iter();
        serializer.collect_map(properties.map(|(name, schema)| (name, InOrder(schema))))
    }
}
