//! The parameters of one handler, checked and compiled at start-up.

use std::sync::{Arc, OnceLock};

use schemars::SchemaGenerator;
use serde_json::Value;

use super::contract::{Contract, Supplied};
use super::survey::survey;
use super::walk::Checked;
use super::{Mirrored, Parameter, UnknownKeys};
use crate::base::json::object;
use crate::base::lists::Gather;
use crate::schema::graph::{ALIASES, Form, Graph, Keywords, Kind, Node, Object, Origin, Rule};
use crate::schema::portable::{Direction, publish};
use crate::schema::{defaults, document, headers, keys, order, pattern};

/// A top-level argument, as prompts and the command line list it.
pub(crate) struct Field {
    pub name: String,
    pub description: Option<String>,
    pub required: bool,
    pub is_list: bool,
    /// Whether it, or each of its items, is bytes in base64.
    #[cfg_attr(
        not(feature = "cli"),
        expect(dead_code, reason = "only the command line reads files")
    )]
    pub is_bytes: bool,
    /// The members of an enum, or `true` and `false`.
    pub choices: Vec<String>,
}

/// A parameter, and the keys whose values go to it.
pub(super) struct Position {
    pub parameter: Parameter,
    pub keys: Vec<String>,
    /// Whether it also takes the keys that no parameter lists.
    pub open: bool,
    /// Whether serde enforces all of its schema, so that it needs no walk.
    pub plain: bool,
}

pub(crate) struct Signature {
    pub(super) slots: Vec<Position>,
    pub(super) names: Arc<[Option<String>]>,
    /// What the parameters take. Without flattening, its root has one property for each slot.
    pub(super) contract: Contract,
    pub(super) supplied: Option<Supplied>,
    /// Whether each argument can be checked and decoded by itself, as it comes.
    pub(super) independent: bool,
    /// Whether some part takes any JSON, as a `Value` does.
    pub(crate) takes_any_json: bool,
    /// Whether decoding runs no pattern and none of the author's code.
    pub(super) is_quick: bool,
    /// What is published in place of the derived schema.
    supplied_schema: Option<Value>,
    keep_refs: bool,
    /// Whether any key is published in another spelling.
    is_respelt: bool,
    fields: OnceLock<Vec<Field>>,
    mirrored: Vec<Mirrored>,
}

impl Signature {
    /// Fails with a message for start-up.
    pub(crate) fn new(
        parameters: Vec<Parameter>,
        supplied: Option<Value>,
        keep_refs: bool,
    ) -> Result<Self, String> {
        let enforced = supplied.as_ref().map(Supplied::new).transpose()?;
        let mut generator = SchemaGenerator::default();
        let (mut slots, mut parts) =
            (Vec::<Position>::with_capacity(parameters.len()), Parts::default());
        for parameter in parameters {
            let (name, type_name) = (parameter.name.clone(), parameter.type_name);
            let label = || match &name {
                Some(name) => format!("the argument `{name}`"),
                None => format!("the flattened `{type_name}`"),
            };
            let slot = Position::new(parameter, &mut generator, &mut parts)
                .map_err(|fault| format!("{}: {fault}", label()))?;
            if let Some(key) =
                slot.keys.iter().find(|key| slots.iter().any(|earlier| earlier.keys.contains(key)))
            {
                return Err(format!("two arguments are named `{key}`; rename one"));
            }
            if slot.open && slots.iter().any(|earlier| earlier.open) {
                return Err(format!(
                    "{} takes every other key, and so does an earlier one; keep one of them",
                    label()
                ));
            }
            slots.push(slot);
        }
        if let Some(supplied) = &enforced {
            parts.push(untaken(supplied.graph(), &slots));
        }
        let mut schema = document(parts.finish(), &generator);
        defaults::vet(&mut schema, slots.iter().map(|slot| slot.parameter.describe));
        let mut contract = Contract::new(&schema, Origin::Derived)?;
        slots.iter().for_each(|slot| slot.survey(&mut contract.graph));
        let respelt = match supplied {
            None => keys::accept_published(&mut contract.graph)?,
            Some(_) => Vec::new(),
        };
        let graph = &contract.graph;
        graph.lint(supplied.is_none())?;

        let independent = enforced.is_none()
            && contract.is_walked()
            && slots.iter().all(|slot| slot.parameter.name.is_some());
        let properties = graph[graph.root].objects().flat_map(|root| &root.properties);
        let mut is_quick = independent;
        for (slot, property) in slots.iter_mut().zip(properties).filter(|_| independent) {
            let node = &graph[property.node];
            slot.plain = is_flat(graph, node, Form::is_enforced_by_serde);
            is_quick &=
                is_flat(graph, node, Form::is_quick_to_check) && slot.parameter.is_standard();
        }
        let may_mirror = supplied.is_some()
            || graph.nodes.iter().any(|node| node.notes.contains_key(headers::KEYWORD));
        let mut signature = Self {
            is_quick,
            takes_any_json: graph.has_any(),
            names: slots.iter().map(|slot| slot.parameter.name.clone()).collect_vec().into(),
            slots,
            contract,
            supplied: enforced,
            independent,
            supplied_schema: supplied.map(pattern::portable),
            keep_refs,
            is_respelt: !respelt.is_empty(),
            fields: OnceLock::new(),
            mirrored: Vec::new(),
        };
        if may_mirror {
            signature.mirrored = headers::mirrored(&signature.publish())?;
        }
        if let Some(key) =
            signature.mirrored.iter().flat_map(|it| &it.path).find(|key| respelt.contains(key))
        {
            return Err(format!(
                "`{key}` stands for a key that hosts refuse, which would get past the check of its `header`; rename the key"
            ));
        }
        signature.drop_unseen_aliases()?;
        Ok(signature)
    }

    /// A supplied schema and the check of a header go by the name alone, so an alias would pass
    /// them unseen.
    fn drop_unseen_aliases(&mut self) -> Result<(), String> {
        let (supplied, mirrored) = (self.supplied.is_some(), &self.mirrored);
        let is_watched =
            |name: &String| supplied || mirrored.iter().any(|it| it.path.contains(name));
        let aliased = self.slots.iter().filter(|slot| !slot.parameter.aliases.is_empty());
        if let Some(name) = aliased.flat_map(|slot| &slot.parameter.name).find(|it| is_watched(it))
        {
            return Err(format!(
                "an alias of `{name}` would get past the check of its `header` or `input_schema`; remove the alias"
            ));
        }
        for form in self.contract.graph.nodes.iter_mut().flat_map(|node| &mut node.forms) {
            form.choices.iter_mut().filter(|_| supplied).for_each(|choice| choice.aliases.clear());
            if let Rule::Object(object) = &mut form.rule {
                let watched = object.properties.iter_mut().filter(|it| is_watched(&it.name));
                watched.for_each(|property| property.aliases.clear());
            }
        }
        Ok(())
    }

    /// The portable input schema, or the supplied one. A listing keeps it as text, which
    /// takes far less memory.
    pub(crate) fn publish(&self) -> Value {
        let derived = || publish(&self.contract.graph, Direction::Input, self.keep_refs);
        let mut schema = self.supplied_schema.clone().unwrap_or_else(derived);
        if self.is_respelt {
            keys::respell(&mut schema);
        }
        schema
    }

    /// The top-level arguments in declared order, flattened ones included.
    pub(crate) fn fields(&self) -> &[Field] {
        self.fields.get_or_init(|| fields(self.listed(), &self.publish()))
    }

    /// The names of the [`fields`](Self::fields), for less work.
    pub(crate) fn field_names(&self) -> impl Iterator<Item = &str> {
        let graph = self.listed();
        graph[graph.root].properties().map(|property| property.name.as_str())
    }

    fn listed(&self) -> &Graph {
        self.supplied.as_ref().map_or(&self.contract.graph, Supplied::graph)
    }

    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP has headers"))]
    pub(crate) fn mirrored(&self) -> &[Mirrored] {
        &self.mirrored
    }
}

/// The schemas that the arguments must all fit. A run of named parameters makes one.
#[derive(Default)]
struct Parts {
    finished: Vec<Value>,
    properties: Keywords,
    order: Vec<Value>,
    required: Vec<Value>,
}

impl Parts {
    fn push(&mut self, part: Value) {
        if !self.properties.is_empty() {
            self.end_run(Keywords::new());
        }
        self.finished.push(part);
    }

    fn end_run(&mut self, mut part: Keywords) {
        part.insert("properties".into(), std::mem::take(&mut self.properties).into());
        part.insert(order::KEYWORD.into(), std::mem::take(&mut self.order).into());
        part.insert("required".into(), std::mem::take(&mut self.required).into());
        self.finished.push(part.into());
    }

    fn finish(mut self) -> Vec<Value> {
        let mut last = Keywords::new();
        last.insert("type".into(), "object".into());
        self.end_run(last);
        self.finished
    }
}

impl Position {
    /// Also adds the parameter's schema to `parts`.
    fn new(
        mut parameter: Parameter,
        generator: &mut SchemaGenerator,
        parts: &mut Parts,
    ) -> Result<Self, String> {
        if let Some(fault) = parameter.fault.take() {
            return Err(fault);
        }
        let own = order::describe(parameter.describe, generator);
        let Some(name) = parameter.name.clone() else {
            let (slot, part) = Self::flattened(parameter, own, generator)?;
            parts.push(part);
            return Ok(slot);
        };
        if !parameter.aliases.is_empty() {
            parameter.keywords.insert(ALIASES.into(), parameter.aliases.clone().into());
        }
        let schema = narrowed(own, std::mem::take(&mut parameter.keywords));
        if let Some(default) = &parameter.default {
            let contract =
                Contract::new(&document(vec![schema.clone()], generator), Origin::Derived)?;
            let checked = contract.rewrite(Checked::Arguments(UnknownKeys::Ignore), default, true);
            // Limits that contradict each other have a better message of their own.
            if let (Err(problems), Ok(())) = (
                checked.and_then(|(_, problems)| problems.into_result()),
                contract.graph.lint(false),
            ) {
                return Err(format!(
                    "its default does not fit its own schema ({problems}); change the default or the limit"
                ));
            }
            if parameter.fallback().is_none() {
                return Err(format!(
                    "its default is written as {default}, which its type cannot read back; make `Serialize` and `Deserialize` agree"
                ));
            }
        }
        let is_required = parameter.compute.is_none() && parameter.fallback().is_none();
        parts.required.extend(is_required.then(|| name.as_str().into()));
        parts.order.push(name.as_str().into());
        parts.properties.insert(name.clone(), schema);
        let keys = [name].into_iter().chain(parameter.aliases.clone()).collect_vec();
        Ok(Self { parameter, keys, open: false, plain: false })
    }

    fn survey(&self, graph: &mut Graph) {
        let (root, Parameter { name, ask, .. }) = (graph.root, &self.parameter);
        let Some(name) = name else {
            return survey(graph, root, *ask, (!self.open).then_some(&self.keys));
        };
        let node = graph[root].properties().find(|it| it.name == *name).map(|it| it.node);
        node.into_iter().for_each(|node| survey(graph, node, *ask, None));
    }

    fn flattened(
        parameter: Parameter,
        own: Value,
        generator: &SchemaGenerator,
    ) -> Result<(Self, Value), String> {
        let keywords = parameter.keywords.keys().map(|keyword| match keyword.as_str() {
            defaults::CONSTANT | defaults::WITHHELD => "default",
            other => other,
        });
        let mut settings = keywords.chain(parameter.aliases.iter().map(|_| "alias"));
        if let Some(keyword) = settings.find(|keyword| *keyword != "description") {
            return Err(format!(
                "it has no key of its own for `{keyword}` to apply to; put that on one of its fields"
            ));
        }
        let graph = Graph::new(&document(vec![own.clone()], generator), Origin::Derived);
        let root = &graph[graph.root];
        if !root.any
            && (root.objects().next().is_none()
                || root.advertised().any(|form| form.kind != Kind::Object))
        {
            let remedy =
                r#"give it a name instead, or give an enum a tag with `#[serde(tag = "..")]`"#;
            return Err(format!("it is not always a JSON object; {remedy}"));
        }
        let keys = root.properties().map(|property| property.name.clone()).collect_vec();
        let open = root.objects().any(Object::is_open);
        let part = match (parameter.absent)() {
            _ if own == true => object! {"additionalProperties": true},
            Some(_) => object! {"anyOf": [own, object! {}]},
            None => own,
        };
        Ok((Self { parameter, keys, open, plain: false }, part))
    }
}

/// A type's schema, under what a parameter says of itself.
fn narrowed(own: Value, mut keywords: Keywords) -> Value {
    if keywords.is_empty() {
        return own;
    }
    keywords.insert("allOf".into(), vec![own].into());
    keywords.into()
}

/// Lets through the keys that a supplied schema lists and no parameter takes.
fn untaken(supplied: &Graph, slots: &[Position]) -> Value {
    let mut part = object! {"properties": object! {}};
    if slots.is_empty() {
        part["additionalProperties"] = true.into();
    }
    for property in supplied[supplied.root].objects().flat_map(|root| &root.properties) {
        if !slots.iter().any(|slot| slot.open || slot.keys.contains(&property.name)) {
            part["properties"][&property.name] = true.into();
        }
    }
    part
}

/// Whether `node` takes only scalars that pass `test`, or a list of them with no rule of its own.
fn is_flat(graph: &Graph, node: &Node, test: fn(&Form) -> bool) -> bool {
    node.forms.iter().all(|form| match &form.rule {
        Rule::List(list) if form.choices.is_empty() => {
            let is_free = list.prefix.is_empty() && !list.unique && !list.length.is_limited();
            is_free && graph[list.items].forms.iter().all(test)
        }
        _ => test(form),
    })
}

fn fields(graph: &Graph, published: &Value) -> Vec<Field> {
    let fields = graph[graph.root].properties().map(|property| {
        let node = &graph[property.node];
        let all = &published["properties"];
        let schema = all.get(&property.name).unwrap_or(&all[&*keys::published(&property.name)]);
        let description = schema.get("description").or(node.note("description"));
        let choices = node.advertised().filter(|_| !node.any).flat_map(|form| match form.kind {
            Kind::Boolean if form.choices.is_empty() => vec!["true".into(), "false".into()],
            _ => form
                .choices
                .iter()
                .map(|choice| {
                    choice.value.as_str().map_or_else(|| choice.value.to_string(), Into::into)
                })
                .collect_vec(),
        });
        Field {
            name: property.name.clone(),
            description: description.and_then(Value::as_str).map(Into::into),
            required: property.required,
            is_list: schema["type"] == "array",
            is_bytes: node.forms.iter().any(|form| graph.is_base64(form)),
            choices: choices.collect_vec(),
        }
    });
    fields.collect_vec()
}
