//! The schema of an elicitation form, which is narrower than any other: one flat object.

use schemars::SchemaGenerator;
use serde_json::Value;

use super::graph::{Choice, Form, Graph, Kind, Node, Origin, Rule};
use super::portable::{explain, limit, require, scalar};
use super::{Describe, defaults, document, order};
use crate::base::json::object;
use crate::base::lists::Gather;

pub(super) fn describe(describe: Describe) -> Result<Value, String> {
    let mut generator = SchemaGenerator::default();
    let mut schema = document(vec![order::describe(describe, &mut generator)], &generator);
    defaults::vet(&mut schema, std::iter::once(describe));
    let graph = Graph::new(&schema, Origin::Derived);
    let object =
        only_form(&graph[graph.root]).and_then(Form::object).filter(|object| !object.is_open());
    let object = object.ok_or("a form is a struct with named fields; put the value in one")?;
    let mut form = object! {"type": "object", "properties": object! {}};
    for property in &object.properties {
        let field = field(&graph, &graph[property.node]).ok_or_else(|| {
            let holds = "strings, numbers, booleans, enums without data and lists of such enums";
            format!("a form cannot hold the field `{}`: it holds only {holds}; change the field's type, or flatten it", property.name)
        })?;
        order::append(&mut form, &property.name, field);
    }
    require(&mut form, object);
    Ok(form)
}

fn only_form(node: &Node) -> Option<&Form> {
    let mut forms = node.advertised();
    forms.next().filter(|_| forms.next().is_none())
}

fn field(graph: &Graph, node: &Node) -> Option<Value> {
    let form = only_form(node)?;
    let mut schema = match &form.rule {
        Rule::Object(_) => return None,
        Rule::List(list) => {
            let item = only_form(&graph[list.items])
                .filter(|item| item.kind == Kind::Text && !item.choices.is_empty())?;
            let items = titled(item)
                .map_or_else(|| scalar(item, &[]), |options| object! {"anyOf": options});
            let mut schema = object! {"type": "array", "items": items};
            limit(&mut schema, list.length, ["minItems", "maxItems"]);
            schema
        }
        _ => match titled(form) {
            Some(options) => object! {"type": "string", "oneOf": options},
            None => scalar(form, &["email", "uri", "date", "date-time"]),
        },
    };
    let mut take = |keyword: &str| schema.as_object_mut()?.remove(keyword);
    let mut hints = vec![node.note("description").cloned(), take("description")];
    // Forms have no keywords for these. The answer is checked against them all the same.
    for (keyword, words) in
        [("pattern", "match"), ("exclusiveMinimum", "be above"), ("exclusiveMaximum", "be below")]
    {
        hints.push(take(keyword).map(|value| format!("Must {words} {value}.").into()));
    }
    hints.iter().flatten().filter_map(Value::as_str).for_each(|hint| explain(&mut schema, hint));
    for keyword in ["title", "default", "enumNames"] {
        if let Some(value) = node.note(keyword) {
            schema[keyword] = value.clone();
        }
    }
    Some(schema)
}

/// The options of an enum, if any variant has a title or a doc comment to label it with.
fn titled(form: &Form) -> Option<Value> {
    let label = |choice: &Choice| choice.title.clone().or_else(|| choice.doc.clone());
    let option = |choice: &Choice| object! {"const": choice.value, "title": label(choice).unwrap_or_else(|| choice.key.clone())};
    let labelled =
        form.kind == Kind::Text && form.choices.iter().any(|choice| label(choice).is_some());
    labelled.then(|| form.choices.iter().map(option).collect_vec().into())
}
