//! Writes a graph out in the one shape that every host accepts. What that shape cannot say as a
//! keyword, it says in the description.

use serde_json::Value;

use super::graph::{
    ALIASES, Choice, Count, Form, Graph, Id, Keywords, Kind, List, Node, Object, Rule,
};
use super::restate::restate;
use super::{definition_name, order, pattern};
use crate::base::json::object;

/// Inlining can grow exponentially. Past this many nodes, the deepest named types become stubs.
const MOST_NODES: usize = 4000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    /// Null is accepted but not advertised.
    Input,
    /// Null stays, because clients validate results.
    Output,
}

/// The portable schema of a graph whose root is an object, or a union of objects.
pub(crate) fn publish(graph: &Graph, direction: Direction, keep_refs: bool) -> Value {
    let mut deepest = 32;
    loop {
        let definitions = keep_refs.then(Keywords::new);
        let mut writer =
            Writer { graph, direction, definitions, open: Vec::new(), deepest, written: 0 };
        writer.open.push(identity(graph, graph.root));
        let mut root = writer.root();
        if let Some(definitions) = writer.definitions.filter(|definitions| !definitions.is_empty())
        {
            root["$defs"] = definitions.into();
        }
        if writer.written <= MOST_NODES || deepest == 1 {
            return pattern::portable(root);
        }
        deepest -= 1;
    }
}

pub(super) struct Writer<'g> {
    pub graph: &'g Graph,
    direction: Direction,
    /// Present when references are kept.
    definitions: Option<Keywords>,
    /// The nodes that are being written, to notice a cycle.
    open: Vec<Id>,
    deepest: usize,
    written: usize,
}

impl Writer<'_> {
    pub(super) fn node(&mut self, id: Id) -> Value {
        let node = &self.graph[id];
        self.written += 1;
        let mut schema = if node.any {
            self.any()
        } else {
            self.reference(node).unwrap_or_else(|| self.inline(id))
        };
        // A heading in a doc comment arrives as a title.
        let own =
            ["title", "description"].map(|keyword| node.note(keyword).and_then(Value::as_str));
        let hints = schema.as_object_mut().and_then(|schema| schema.remove("description"));
        for text in own.into_iter().flatten().chain(hints.as_ref().and_then(Value::as_str)) {
            explain(&mut schema, text);
        }
        let authors_text =
            schema.get("description").and_then(Value::as_str).unwrap_or_default().to_owned();
        if self.direction == Direction::Input && node.null_is_not_default() && !node.any {
            explain(&mut schema, "Send null for none; leave it out for the default.");
        }
        for (keyword, value) in &node.notes {
            let kept = match keyword.as_str() {
                // A result's defaults tell a client nothing, and are not vetted.
                "default" => self.direction == Direction::Input,
                "examples" | "deprecated" => true,
                other => other.starts_with("x-") && other != ALIASES,
            };
            if kept && !value.is_null() {
                schema[keyword] = value.clone();
            }
        }
        if self.direction == Direction::Input {
            restate(&mut schema, node, &authors_text);
        }
        schema
    }

    fn reference(&mut self, node: &Node) -> Option<Value> {
        let (name, target) = node
            .definition
            .as_ref()
            .filter(|_| node.admits(Kind::Object) || node.admits(Kind::List))?;
        let key = definition_name(name);
        if !self.definitions.as_ref()?.contains_key(&key) {
            self.definitions.as_mut()?.insert(key.clone(), Value::Null);
            let outer = std::mem::take(&mut self.open);
            let schema = self.inline(*target);
            self.open = outer;
            self.definitions.as_mut()?.insert(key, schema);
        }
        let mut branches = vec![object! {"$ref": format!("#/$defs/{name}")}];
        if self.direction == Direction::Output && node.admits(Kind::Null) {
            branches.push(object! {"type": "null"});
        }
        Some(any_of(branches))
    }

    fn inline(&mut self, id: Id) -> Value {
        let node = &self.graph[id];
        let identity = identity(self.graph, id);
        let recursive = self.open.contains(&identity);
        let too_large =
            self.open.len() >= self.deepest || (self.written > MOST_NODES && self.deepest > 1);
        let cut =
            recursive || (too_large && node.definition.is_some() && self.definitions.is_none());
        let hide_null = self.direction == Direction::Input && node.advertised().next().is_some();
        let forms = node.forms.iter().filter(|form| !(hide_null && form.kind == Kind::Null));
        self.open.push(identity);
        let branches = forms.map(|form| match form.kind {
            Kind::Object if cut => object! {"type": "object"},
            Kind::List if cut => object! {"type": "array", "items": self.any()},
            _ => self.form(form),
        });
        let mut schema = any_of(branches.collect());
        self.open.pop();
        if cut && (node.admits(Kind::Object) || node.admits(Kind::List)) {
            let name = node.definition.as_ref().map_or("value", |(name, _)| name);
            let hint = match recursive {
                true => format!("Recursive: the same shape as the enclosing {name}."),
                false => format!("A {name}, whose fields are left out to keep this schema small."),
            };
            explain(&mut schema, &hint);
        }
        schema
    }

    fn form(&mut self, form: &Form) -> Value {
        let mut schema = match &form.rule {
            Rule::List(list) => self.list(list),
            Rule::Object(object) => self.object(object),
            _ => scalar(form, &["date-time"]),
        };
        let variants =
            form.choices.iter().filter_map(|choice| Some(variant(choice, choice.doc.as_ref()?)));
        for text in form.doc.iter().cloned().chain(variants) {
            explain(&mut schema, &text);
        }
        if !form.unchecked.is_empty() {
            explain(
                &mut schema,
                &format!("Must also fit {}.", Value::from(form.unchecked.clone())),
            );
        }
        schema
    }

    fn list(&mut self, list: &List) -> Value {
        let mut items: Vec<_> = list.prefix.iter().map(|id| self.node(*id)).collect();
        let order: Vec<_> = items
            .iter()
            .map(|item| item["type"].as_str().unwrap_or("any of its forms").to_owned())
            .collect();
        if items.is_empty() || list.length.max.is_none_or(|max| max > items.len() as u64) {
            items.push(self.node(list.items));
        }
        let mixed = items.iter().any(|item| *item != items[0]);
        let mut schema = object! {"type": "array", "items": any_of(items)};
        limit(&mut schema, list.length, ["minItems", "maxItems"]);
        if list.unique {
            schema["uniqueItems"] = true.into();
        }
        if mixed {
            explain(&mut schema, &format!("Items in order: {}.", order.join(", ")));
        }
        schema
    }

    pub(super) fn object(&mut self, object: &Object) -> Value {
        let mut schema = object! {"type": "object"};
        for property in &object.properties {
            order::append(&mut schema, &property.name, self.node(property.node));
        }
        require(&mut schema, object);
        self.others(&mut schema, object.others().collect());
        for (pattern, _) in &object.patterns {
            explain(&mut schema, &format!("Keys match {pattern}."));
        }
        schema
    }

    /// Says what unlisted keys hold. Saying nothing already allows anything.
    pub(super) fn others(&mut self, schema: &mut Value, others: Vec<Id>) {
        if !others.is_empty() && !others.iter().any(|id| self.graph[*id].any) {
            schema["additionalProperties"] =
                any_of(others.into_iter().map(|id| self.node(id)).collect());
        }
    }

    /// Given `{}` for an input, some hosts send every value as a string.
    fn any(&self) -> Value {
        let union = |items: Option<Value>| {
            let scalars =
                ["string", "number", "boolean", "object"].map(|name| object! {"type": name});
            let list = items.map(|items| object! {"type": "array", "items": items});
            object! {"anyOf": scalars.into_iter().chain(list).collect::<Value>()}
        };
        match self.direction {
            Direction::Input => union(Some(union(Some(union(None))))),
            Direction::Output => object! {},
        }
    }
}

/// An id that is the same for a type wherever that type is used.
fn identity(graph: &Graph, id: Id) -> Id {
    graph[id].definition.as_ref().map_or(id, |(_, target)| *target)
}

/// The schema of a null, boolean, number or string, keeping only the `formats` given.
pub(super) fn scalar(form: &Form, formats: &[&str]) -> Value {
    let mut schema = object! {"type": if form.kind == Kind::Null { "null" } else { "boolean" }};
    let members = || form.choices.iter().map(|choice| choice.value.clone());
    match &form.rule {
        Rule::Number(numbers) => {
            schema["type"] = if numbers.is_integer() { "integer" } else { "number" }.into();
            for bound in &numbers.bounds {
                schema[bound.keyword] = bound.value.clone();
            }
            if numbers.nonzero {
                explain(&mut schema, "Not 0.");
            }
        }
        Rule::Text(text) => {
            schema["type"] = "string".into();
            limit(&mut schema, text.length, ["minLength", "maxLength"]);
            if let Some(pattern) = &text.pattern {
                schema["pattern"] = pattern.as_str().into();
            }
            match text.format.as_deref() {
                Some(format) if formats.contains(&format) => schema["format"] = format.into(),
                Some(format) => explain(&mut schema, &format!("Format: {}.", format_hint(format))),
                None => {}
            }
        }
        _ => {}
    }
    match form.kind {
        _ if form.choices.is_empty() => {}
        Kind::Null => {}
        Kind::Text => schema["enum"] = members().collect(),
        _ => {
            let members: Vec<_> = members().map(|member| member.to_string()).collect();
            explain(&mut schema, &format!("One of {}.", members.join(", ")));
        }
    }
    schema
}

/// A format in words, for those whose name alone would leave a model guessing.
pub(crate) fn format_hint(format: &str) -> &str {
    match format {
        "date" => "date, as 2030-12-31",
        "date-time" => "date and time, as 2030-12-31T23:59:00Z",
        "partial-date-time" => "date and time with no offset, as 2030-12-31T23:59:00",
        "partial-time" => "time, as 23:59:00",
        "zoned-date-time" => {
            "date and time with a zone, as 2030-12-31T23:59:00+01:00[Europe/Paris]"
        }
        "duration" => "ISO 8601 duration, as PT1H30M",
        super::quoted::FORMAT => "integer, in quotes",
        super::bytes::FORMAT => "bytes in base64",
        other => other,
    }
}

pub(super) fn variant(choice: &Choice, doc: &str) -> String {
    format!("{}: {doc}", choice.value.as_str().unwrap_or(&choice.key))
}

/// Lists the required properties of `object`, if it has any.
pub(super) fn require(schema: &mut Value, object: &Object) {
    if object.required > 0 {
        let required = object.properties.iter().filter(|property| property.required);
        schema["required"] = required.map(|property| property.name.as_str()).collect();
    }
}

pub(super) fn limit(schema: &mut Value, count: Count, keywords: [&str; 2]) {
    for (keyword, limit) in keywords.into_iter().zip([count.min, count.max]) {
        if let Some(limit) = limit {
            schema[keyword] = limit.into();
        }
    }
}

/// Adds a sentence to the description.
pub(super) fn explain(schema: &mut Value, text: &str) {
    schema["description"] = match schema.get("description").and_then(Value::as_str) {
        Some(earlier) if earlier.ends_with(['.', '!', '?', ':']) => format!("{earlier} {text}"),
        Some(earlier) => format!("{earlier}. {text}"),
        None => text.into(),
    }
    .into();
}

/// One flat union of the distinct branches, or the only one.
pub(super) fn any_of(branches: Vec<Value>) -> Value {
    let mut distinct = Vec::new();
    for branch in branches {
        let nested = branch
            .as_object()
            .filter(|schema| schema.len() == 1)
            .and_then(|schema| schema.get("anyOf")?.as_array());
        for branch in nested.map_or(std::slice::from_ref(&branch), Vec::as_slice) {
            if !distinct.contains(branch) {
                distinct.push(branch.clone());
            }
        }
    }
    match distinct.len() {
        0 => object! {"type": "null", "description": "No value is possible here."},
        1 => distinct.remove(0),
        _ if distinct.contains(&object! {}) => object! {},
        _ => object! {"anyOf": distinct},
    }
}
