//! Decides which defaults may be published.
//!
//! schemars calls a field's default function while it describes a type, and keeps no record of
//! where the value came from. It may be a key from a file, or the time. So a value is published
//! only if it shows by itself that it is neither.

use schemars::transform::{RecursiveTransform, Transform};
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use super::{Describe, document};
use crate::base::lists::Gather;
use crate::base::secrets::{is_surely_secret, scrub};

/// The note that stands for a default whose value is not published.
pub(crate) const WITHHELD: &str = "$withheld";

/// The note beside a default that the author gave as a value.
pub(crate) const CONSTANT: &str = "$constant";

/// A reading of the clock in seconds is above this, and holds still between two looks.
const LARGEST_NUMBER: f64 = 1e9;

/// Withholds the defaults in `schema`, which describes `types`, that may be computed or secret.
pub(crate) fn vet(schema: &mut Value, types: impl Iterator<Item = Describe>) {
    // The types are described again, to see which of their defaults hold still.
    let again = std::cell::LazyCell::new(|| Evidence::of(types));
    each_schema(schema, |schema| {
        for (name, property) in properties(schema) {
            let is_stated = property.remove(CONSTANT).is_some();
            let Some(default) = property.get("default") else { continue };
            let examples = property.get("examples").and_then(Value::as_array);
            let is_public = examples.is_some_and(|examples| examples.contains(default))
                || (is_stated || again.defaults.contains(&(name.clone(), default.clone())))
                    && is_harmless(name, default, is_stated, &|text| again.has_word(text));
            if !is_public {
                property.remove("default");
                property.insert(WITHHELD.into(), true.into());
            }
        }
    });
}

/// `is_listed` tells whether the schema publishes a text anyway, as a variant or a field's name.
fn is_harmless(
    name: &str,
    value: &Value,
    is_stated: bool,
    is_listed: &dyn Fn(&str) -> bool,
) -> bool {
    let is_open = |name: &str, text: &str| !is_surely_secret(name, text) && scrub(text) == text;
    let may_show = |name: &str, text: &str| {
        text.is_empty() || (is_stated && is_open(name, text)) || is_listed(text)
    };
    match value {
        Value::Null | Value::Bool(_) => true,
        Value::Number(number) => {
            let (text, size) = (number.to_string(), number.as_f64().unwrap_or(f64::MAX).abs());
            let is_a_variable = || size >= 1000.0 && std::env::vars_os().any(|(_, it)| it == *text);
            (is_stated || size < LARGEST_NUMBER && !is_a_variable()) && is_open(name, &text)
        }
        Value::String(text) => may_show(name, text),
        Value::Array(items) => {
            items.iter().all(|item| is_harmless(name, item, is_stated, is_listed))
        }
        Value::Object(members) => members.iter().all(|(key, member)| {
            may_show("", key) && is_harmless(&format!("{name}_{key}"), member, is_stated, is_listed)
        }),
    }
}

#[derive(Default)]
struct Evidence {
    /// Each property that has a default, with that default.
    defaults: Vec<(String, Value)>,
    /// The names of variants and fields.
    words: Vec<Value>,
}

impl Evidence {
    fn of(types: impl Iterator<Item = Describe>) -> Self {
        let mut generator = SchemaGenerator::default();
        let schemas = types.map(|describe| describe(&mut generator).to_value()).collect_vec();
        let mut found = Self::default();
        each_schema(&mut document(schemas, &generator), |schema| {
            let members = schema.get("enum").and_then(Value::as_array).into_iter().flatten();
            found.words.extend(members.chain(schema.get("const")).cloned());
            for (name, property) in properties(schema) {
                found.words.push(name.as_str().into());
                found
                    .defaults
                    .extend(property.remove("default").map(|value| (name.clone(), value)));
            }
        });
        found
    }

    fn has_word(&self, text: &str) -> bool {
        self.words.iter().any(|word| word == text)
    }
}

fn each_schema(document: &mut Value, visit: impl FnMut(&mut Schema)) {
    if let Ok(schema) = document.try_into() {
        RecursiveTransform(visit).transform(schema);
    }
}

fn properties(schema: &mut Schema) -> impl Iterator<Item = (&String, &mut Schema)> {
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    properties.into_iter().flatten().filter_map(|(name, it)| Some((name, it.try_into().ok()?)))
}
