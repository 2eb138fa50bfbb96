//! Restores the limits of fields whose type is a newtype.
//!
//! schemars applies `range`, `length` and `pattern` only to a schema that names its type, and so
//! leaves them out beside a `$ref`. They do appear when the type is described with no references.

use schemars::SchemaGenerator;
use serde_json::Value;

use super::graph::Keywords;
use super::{Describe, definition_name, each_pair};

const LIMITS: [&str; 7] =
    ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern"];

/// Adds the lost limits to `schema`, which `describe` made, and to the definitions that it uses.
pub(super) fn restore_limits(
    describe: Describe,
    schema: &mut Value,
    generator: &mut SchemaGenerator,
) {
    let is_newtype =
        |it: &Value| !["properties", "enum", "oneOf"].iter().any(|key| it.get(key).is_some());
    if generator.contract().is_deserialize() && generator.definitions().values().any(is_newtype) {
        let settings = generator.settings().clone().with(|it| it.inline_subschemas = true);
        let inlined = describe(&mut settings.into_generator());
        restore(schema, inlined.as_value(), generator.definitions_mut());
    }
}

fn restore(schema: &mut Value, inlined: &Value, definitions: &mut Keywords) {
    let Some(target) = content(schema)["$ref"].as_str() else {
        return each_pair(schema, inlined, &mut |own, twin| restore(own, twin, definitions));
    };
    let name = definition_name(target);
    // A definition is null while it is being visited, which ends the recursion of a recursive type.
    let Some(mut definition) = definitions.get_mut(&name).map(Value::take) else { return };
    let inlined = content(inlined);
    for keyword in LIMITS.into_iter().filter(|_| definition.is_object()) {
        if let Some(limit) = inlined.get(keyword).filter(|limit| **limit != definition[keyword]) {
            schema[keyword] = limit.clone();
        }
    }
    each_pair(&mut definition, inlined, &mut |own, twin| restore(own, twin, definitions));
    definitions[&name] = definition;
}

/// The schema inside an `Option`, or else the schema itself.
fn content(schema: &Value) -> &Value {
    match schema["anyOf"].as_array().map(Vec::as_slice) {
        Some([some, none]) if none["type"] == "null" => some,
        _ => schema,
    }
}
