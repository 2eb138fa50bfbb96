//! Builds the graph of a JSON Schema.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex_lite::Regex;
use serde_json::Value;

use super::defaults::WITHHELD;
use super::expand::{Alternative, Expander, TYPES, is_only};
use super::graph::{
    ALIASES, ANY, Choice, Count, Form, Graph, Id, Kind, List, MEMBER_ALIASES, Node, Object, Origin,
    Property, Rest, Rule, Text,
};
use super::number::{Numbers, key};
use super::order;
use super::sure::Sure;
use crate::base::json::{self, is_plain, object};
use crate::base::lists::Gather;

/// Recursive schemas that are combined with each other can yield new nodes without end.
const DEEPEST: usize = 200;

/// The node [`ANY`], which all graphs share.
pub(super) static ANY_NODE: LazyLock<Node> =
    LazyLock::new(|| Compiler::new(&Value::Null, Origin::Derived).build(&Value::Bool(true)));

impl Graph {
    pub(crate) fn new(document: &Value, origin: Origin) -> Self {
        let mut compiler = Compiler::new(document, origin);
        // Nothing refers to the root by its text, which is the whole document.
        let root = compiler.reserve();
        compiler.nodes[root] = compiler.build(document);
        compiler.nodes.shrink_to_fit();
        let mut graph =
            Self { nodes: compiler.nodes, root, origin, unchecked: compiler.expander.unchecked };
        for id in 0..graph.nodes.len() {
            graph.nodes[id].outline = graph.outline(id).map(Box::new);
        }
        graph
    }

    /// An object that takes the keys of all the node's object forms, and asks only what all ask.
    fn outline(&mut self, id: Id) -> Option<Object> {
        let objects = self[id].objects();
        objects.clone().nth(1)?;
        let (mut properties, mut tags) = (Vec::<Property>::new(), Vec::new());
        for Property { name, node, .. } in objects.clone().flat_map(|object| &object.properties) {
            if properties.iter().any(|property| property.name == *name) {
                continue;
            }
            let uses = objects.clone().filter_map(|object| object.property(name));
            let required =
                uses.clone().filter(|used| used.required).count() == objects.clone().count();
            let choices = uses.clone().map(|used| self[used.node].tag().cloned().ok_or(()));
            let node = match choices.try_collect_vec() {
                Ok(choices) => {
                    tags.push(Node { forms: [one_of(choices)].into(), ..Node::default() });
                    self.nodes.len() + tags.len() - 1
                }
                Err(()) if uses.clone().all(|used| used.node == *node) => *node,
                Err(()) => ANY,
            };
            let aliases = uses.flat_map(|used| used.aliases.clone()).collect_vec();
            properties.push(Property { name: name.clone(), aliases, node, required });
        }
        let open = objects.clone().any(Object::is_open);
        drop(objects);
        self.nodes.append(&mut tags);
        let rest = if open { Rest::Holds(ANY) } else { Rest::Unknown };
        Some(Object::new(properties, Vec::new(), rest).tallied())
    }
}

impl Object {
    fn new(properties: Vec<Property>, patterns: Vec<(Regex, Id)>, rest: Rest) -> Self {
        Self { properties, required: 0, patterns, rest, clash: None, has_plain_keys: false }
    }

    /// Works out what follows from the properties.
    fn tallied(mut self) -> Self {
        let properties = self.properties.iter();
        self.required = properties.clone().filter(|property| property.required).count();
        self.has_plain_keys = properties.map(|property| &property.name).all(|name| is_plain(name));
        self
    }
}

struct Compiler<'a> {
    expander: Expander<'a>,
    nodes: Vec<Node>,
    /// The node of each schema met so far, by its text. This is what closes cycles.
    known: HashMap<String, Id>,
    depth: usize,
}

impl<'a> Compiler<'a> {
    fn new(document: &'a Value, origin: Origin) -> Self {
        let expander = Expander { document, origin, unchecked: Vec::new(), open: Vec::new() };
        Self { expander, nodes: Vec::new(), known: HashMap::default(), depth: 0 }
    }

    fn node(&mut self, schema: &Value) -> Id {
        if schema == true {
            return ANY;
        }
        let text = String::from(Box::<str>::from(json::raw(schema)));
        if let Some(id) = self.known.get(&text) {
            return *id;
        }
        if self.depth == DEEPEST {
            self.expander.leave_unchecked(format!("schemas nested more than {DEEPEST} deep"));
            return ANY;
        }
        let id = self.reserve();
        self.known.insert(text, id);
        self.nodes[id] = self.build(schema);
        id
    }

    fn reserve(&mut self) -> Id {
        self.nodes.push(Node::default());
        self.nodes.len() - 1
    }

    fn build(&mut self, schema: &Value) -> Node {
        self.depth += 1;
        let expansion = self.expander.expand(schema);
        let mut forms = Vec::new();
        for alternative in &expansion.alternatives {
            let types = TYPES.iter().filter(|name| alternative.allows(name));
            for name in types.filter(|name| **name != "integer" || !alternative.allows("number")) {
                if let Some(form) = self.form(alternative, name) {
                    add_form(&mut forms, form);
                }
            }
        }
        let definition = reference(schema).map(|target| {
            let name = target.rsplit('/').next().unwrap_or(target);
            (name.to_owned(), self.node(&object! {"$ref": target}))
        });
        self.depth -= 1;
        let any = expansion
            .alternatives
            .iter()
            .any(|one| one.keywords.is_empty() && one.unchecked.is_empty());
        let untagged = expansion.untagged && self.expander.origin == Origin::Derived;
        let (notes, sure) = (expansion.notes, Sure::of(&forms));
        Node { forms: forms.into(), notes, any, untagged, definition, sure, ..Node::default() }
    }

    /// What `alternative` asks of values of the named type, unless it allows none.
    fn form(&mut self, alternative: &Alternative, name: &str) -> Option<Form> {
        let keywords = &alternative.keywords;
        let text = |keyword: &str| keywords.get(keyword).and_then(Value::as_str);
        let count = |min: &str, max: &str| {
            let [min, max] =
                [min, max].map(|keyword| keywords.get(keyword).and_then(Value::as_u64));
            Count { min, max }
        };
        let kind = match name {
            "null" => Kind::Null,
            "boolean" => Kind::Boolean,
            "string" => Kind::Text,
            "array" => Kind::List,
            "object" => Kind::Object,
            _ => Kind::Number,
        };
        let members = alternative.list("enum");
        let of_kind = members
            .into_iter()
            .flatten()
            .filter(|value| Kind::of(value.to_string().bytes().next()) == kind);
        let aliases = |member: &Value| {
            names(keywords.get(MEMBER_ALIASES).and_then(|all| all.get(member.as_str()?)))
        };
        let mut choices = of_kind
            .map(|value| Choice {
                value: value.clone(),
                key: key(value),
                aliases: aliases(value),
                title: None,
                doc: None,
            })
            .collect_vec();
        let mut doc = alternative.doc.clone();
        match &mut choices[..] {
            [] if members.is_some() => return None,
            [only] => (only.title, only.doc) = (alternative.title.clone(), doc.take()),
            _ => {}
        }
        let mut unchecked = alternative.unchecked.clone();
        let rule = match kind {
            Kind::Null | Kind::Boolean => Rule::None,
            Kind::Number => {
                let format = text("format").filter(|_| self.expander.origin == Origin::Derived);
                let takes_text = self.expander.origin == Origin::Derived
                    && keywords.has("type")
                    && alternative.allows("string");
                Rule::Number(Numbers::new(
                    keywords,
                    name == "integer",
                    format,
                    keywords.has("not"),
                    takes_text,
                ))
            }
            Kind::Text => {
                let pattern = text("pattern").and_then(|pattern| self.regex(pattern));
                if let (Some(written), None) = (text("pattern"), &pattern) {
                    unchecked.insert("pattern".into(), written.into());
                }
                Rule::Text(Text {
                    length: count("minLength", "maxLength"),
                    pattern,
                    format: text("format").map(Into::into),
                })
            }
            Kind::List => Rule::List(List {
                prefix: alternative
                    .list("prefixItems")
                    .into_iter()
                    .flatten()
                    .map(|item| self.node(item))
                    .collect_vec(),
                items: keywords.get("items").map_or(ANY, |items| self.node(items)),
                length: count("minItems", "maxItems"),
                unique: keywords.get("uniqueItems").is_some_and(|unique| unique == true),
            }),
            Kind::Object => Rule::Object(self.object(alternative)),
        };
        Some(Form { kind, rule, choices, doc, named: alternative.named, unchecked })
    }

    fn object(&mut self, alternative: &Alternative) -> Object {
        let keywords = &alternative.keywords;
        let entries =
            |keyword: &str| keywords.get(keyword).and_then(Value::as_object).into_iter().flatten();
        let supplied = self.expander.origin == Origin::Supplied;
        let mut rest = match keywords.get("additionalProperties") {
            Some(Value::Bool(false)) => Rest::Denied,
            Some(schema) => Rest::Holds(self.node(schema)),
            None if supplied || !keywords.has("type") => Rest::Holds(ANY),
            None => Rest::Unknown,
        };
        let mut patterns = Vec::new();
        for (pattern, schema) in entries("patternProperties") {
            match self.regex(pattern) {
                Some(regex) => patterns.push((regex, self.node(schema))),
                None => rest = Rest::Holds(ANY),
            }
            // The graph gives a key one schema, where JSON Schema gives it every one that matches.
            if supplied && entries("patternProperties").chain(entries("properties")).count() > 1 {
                self.expander.leave_unchecked("`patternProperties` beside other keys".into());
            }
        }
        let property = |(name, schema): (&String, &Value)| Property {
            name: name.clone(),
            aliases: names(schema.get(ALIASES)),
            node: self.node(schema),
            required: false,
        };
        let properties = order::sorted(keywords.get("properties"), keywords.get(order::KEYWORD));
        let properties = properties.into_iter().map(property).collect_vec();
        let mut object = Object::new(properties, patterns, rest);
        for name in json::strings(keywords.get("required")) {
            match object.properties.iter_mut().find(|property| property.name == name) {
                Some(property) if property.required => object.clash = Some(name.into()),
                Some(property) => property.required = true,
                None => {
                    let node = match object.other(name) {
                        Rest::Holds(node) => node,
                        Rest::Unknown => ANY,
                        Rest::Denied => self.node(&Value::Bool(false)),
                    };
                    object.properties.push(Property {
                        name: name.into(),
                        aliases: Vec::new(),
                        node,
                        required: true,
                    });
                }
            }
        }
        object.tallied()
    }

    fn regex(&mut self, pattern: &str) -> Option<Regex> {
        let unchecked =
            |error| self.expander.leave_unchecked(format!("the pattern `{pattern}` ({error})"));
        Regex::new(pattern).map_err(unchecked).ok()
    }
}

fn names(list: Option<&Value>) -> Vec<String> {
    json::strings(list).map(Into::into).collect_vec()
}

/// Adds a form. Unit variants, which schemars lists apart when they have docs, become one `enum`.
fn add_form(forms: &mut Vec<Form>, mut form: Form) {
    let is_enum = |form: &Form| {
        let free = matches!(&form.rule, Rule::Text(text) if !text.is_constrained());
        free && !form.choices.is_empty() && form.doc.is_none()
    };
    match forms.iter_mut().rfind(|earlier| earlier.kind == form.kind) {
        Some(earlier) if is_enum(earlier) && is_enum(&form) => {
            form.choices.retain(|new| earlier.choices.iter().all(|old| old.key != new.key));
            earlier.choices.append(&mut form.choices);
        }
        _ => forms.push(form),
    }
}

fn one_of(all: Vec<Choice>) -> Form {
    let mut choices: Vec<Choice> = Vec::new();
    for choice in all {
        if choices.iter().all(|earlier| earlier.key != choice.key) {
            choices.push(choice);
        }
    }
    let rule = Rule::Text(Text::default());
    Form { kind: Kind::Text, rule, choices, doc: None, named: false, unchecked: Default::default() }
}

/// The target of a schema that is only a reference, perhaps optional and with notes.
fn reference(schema: &Value) -> Option<&str> {
    let notes = [
        "description",
        "title",
        "default",
        "examples",
        "deprecated",
        "readOnly",
        "writeOnly",
        "$defs",
        ALIASES,
        WITHHELD,
    ];
    let mut keywords =
        schema.as_object()?.iter().filter(|(keyword, _)| !notes.contains(&keyword.as_str()));
    let (keyword, value) = keywords.next().filter(|_| keywords.next().is_none())?;
    match (keyword.as_str(), value.as_array().map(Vec::as_slice)) {
        ("$ref", _) => value.as_str(),
        ("allOf", Some([only])) => reference(only),
        ("anyOf", Some([some, none])) if is_only(none, "type", "null") => reference(some),
        _ => None,
    }
}
