//! JSON Schemas: what is enforced, and the simpler shape that is published.
//!
//! A schema is compiled once, at start-up, into a [`Graph`]. The `arguments` module checks values
//! against the graph, and `portable` and `form` write it out again in the shapes that hosts accept.

pub(crate) mod arguments;
pub(crate) mod bytes;
mod compile;
mod constraints;
pub(crate) mod defaults;
mod expand;
mod finite;
mod form;
pub(crate) mod graph;
pub(crate) mod headers;
pub(crate) mod json;
pub(crate) mod keys;
mod lint;
mod newtypes;
pub(crate) mod number;
pub(crate) mod order;
pub(crate) mod pattern;
pub(crate) mod portable;
pub(crate) mod quoted;
mod respell;
pub(crate) mod restate;
mod root;
mod sure;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value;

use crate::base::json::object;
pub(crate) use crate::schema::arguments::Supplied;
pub(crate) use finite::to_json;
use graph::{Graph, Keywords, Kind, Origin};
use portable::Direction;

/// `SchemaGenerator::subschema_for::<T>`, which is all the code that a type needs here.
pub(crate) type Describe = fn(&mut SchemaGenerator) -> Schema;

/// The schema of a structured result.
pub(crate) struct OutputSchema {
    /// Portable, with an object at its root.
    pub schema: Value,
    /// Whether the value must be sent as `{"result": value}`.
    pub wrapped: bool,
    /// A mistake in the type, for start-up to report.
    pub fault: Option<String>,
}

/// Describes what serde writes for a `T`.
pub(crate) fn output<T: JsonSchema + ?Sized>(keep_refs: bool) -> OutputSchema {
    describe_output(SchemaGenerator::subschema_for::<T>, keep_refs)
}

/// The `requestedSchema` of an elicitation form that asks for a `T`.
pub(crate) fn form<T: JsonSchema>() -> Result<Value, String> {
    form::describe(SchemaGenerator::subschema_for::<T>)
}

fn describe_output(describe: Describe, keep_refs: bool) -> OutputSchema {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let schema = order::describe(describe, &mut generator);
    let mut graph = Graph::new(&document(vec![schema.clone()], &generator), Origin::Derived);
    let forms = &graph[graph.root].forms;
    let wrapped = forms.is_empty() || forms.iter().any(|form| form.kind != Kind::Object);
    if wrapped {
        let wrapper = object! {"type": "object", "properties": object! {"result": schema}, "required": ["result"]};
        graph = Graph::new(&document(vec![wrapper], &generator), Origin::Derived);
    }
    OutputSchema {
        schema: portable::publish(&graph, Direction::Output, keep_refs),
        wrapped,
        fault: graph.lint_output().err(),
    }
}

/// What fits all of `schemas`, together with the definitions that they refer to.
pub(crate) fn document(schemas: Vec<Value>, generator: &SchemaGenerator) -> Value {
    let mut document = Keywords::new();
    if !generator.definitions().is_empty() {
        document.insert("$defs".into(), generator.definitions().clone().into());
    }
    document.insert("allOf".into(), schemas.into());
    document.into()
}

/// The key under `$defs` that a `$ref`, or its last segment, stands for.
fn definition_name(reference: &str) -> String {
    let segment = reference.rsplit('/').next().unwrap_or(reference);
    let name = percent_encoding::percent_decode_str(segment).decode_utf8_lossy();
    name.replace("~1", "/").replace("~0", "~")
}

/// Visits each member or item of `schema`, with the value that `twin` has in the same place.
fn each_pair(schema: &mut Value, twin: &Value, visit: &mut dyn FnMut(&mut Value, &Value)) {
    match schema {
        Value::Object(own) => own.iter_mut().for_each(|(key, own)| visit(own, &twin[key])),
        Value::Array(own) => own.iter_mut().enumerate().for_each(|(n, own)| visit(own, &twin[n])),
        _ => {}
    }
}
