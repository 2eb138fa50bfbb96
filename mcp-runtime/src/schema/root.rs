//! The root of a portable schema. Hosts refuse a union there, so variants merge into one object,
//! and descriptions say which keys go together.

use serde_json::Value;

use super::graph::{Graph, Id, Node, Object, Property};
use super::order;
use super::portable::{Writer, any_of, explain, require, variant};
use crate::base::json::object;
use crate::base::lists::Gather;

impl Writer<'_> {
    pub(super) fn root(&mut self) -> Value {
        let root = &self.graph[self.graph.root];
        let mut schema = object! {"type": "object", "properties": object! {}};
        let written = match (&root.outline, root.objects().next()) {
            (Some(outline), _) => self.merge(root, outline),
            (None, Some(only)) => self.object(only),
            (None, None) => return schema,
        };
        for (keyword, value) in written.as_object().into_iter().flatten() {
            schema[keyword] = value.clone();
        }
        schema
    }

    fn merge(&mut self, root: &Node, outline: &Object) -> Value {
        let graph = self.graph;
        let is_tag = |name: &str| uses(root, name).all(|used| graph[used.node].tag().is_some());
        let tags = outline
            .properties
            .iter()
            .map(|property| property.name.as_str())
            .filter(|name| is_tag(name))
            .collect_vec();
        let mut schema = object! {"type": "object"};
        let mut unexplained = false;
        for Property { name, node, required, .. } in &outline.properties {
            let mut property =
                if is_tag(name) { self.tag(root, name, *node) } else { self.shared(root, name) };
            let needed = |object: &Object| object.property(name).is_some_and(|used| used.required);
            let allowed = |object: &Object| object.property(name).is_some();
            let when = |test: &dyn Fn(&Object) -> bool| {
                tags.iter().find_map(|tag| condition(graph, root, tag, test))
            };
            let (everywhere, sometimes_needed) =
                (root.objects().all(allowed), !required && root.objects().any(needed));
            let hints = match (when(&allowed), when(&needed)) {
                _ if tags.contains(&name.as_str()) => Vec::new(),
                (Some(allowed), Some(needed)) if allowed == needed => {
                    vec![format!("Required when {needed}, and only then allowed.")]
                }
                (allowed, needed) => {
                    unexplained |= (!everywhere && allowed.is_none())
                        || (sometimes_needed && needed.is_none());
                    let allowed = allowed.map(|case| format!("Only when {case}."));
                    allowed
                        .into_iter()
                        .chain(needed.map(|case| format!("Required when {case}.")))
                        .collect_vec()
                }
            };
            hints.iter().for_each(|hint| explain(&mut property, hint));
            order::append(&mut schema, name, property);
        }
        require(&mut schema, outline);
        self.others(&mut schema, root.objects().flat_map(Object::others).collect_vec());
        if unexplained {
            let forms = root.forms.iter().filter_map(|form| {
                let doc = form.doc.as_ref().map(|doc| format!(" ({doc})")).unwrap_or_default();
                Some(form.object()?.keys(graph) + &doc)
            });
            explain(&mut schema, &format!("Has the keys of one of: {}.", forms.join("; ")));
        }
        schema
    }

    /// The `enum` of a tag's values, with the docs of their variants.
    fn tag(&mut self, root: &Node, name: &str, merged: Id) -> Value {
        let graph = self.graph;
        let mut schema = self.node(merged);
        for choice in graph[merged].forms.iter().flat_map(|form| &form.choices) {
            let mut nodes = uses(root, name).map(|used| &graph[used.node]);
            let own = nodes.find(|node| node.tag().is_some_and(|tag| tag.key == choice.key));
            if let Some(doc) = own.and_then(|node| node.note("description")?.as_str()) {
                explain(&mut schema, &variant(choice, doc));
            }
        }
        let strays = self.strays(root, name);
        any_of([schema].into_iter().chain(strays).collect_vec())
    }

    /// A property as any of the variants has it.
    fn shared(&mut self, root: &Node, name: &str) -> Value {
        let mut ids = uses(root, name).map(|used| used.node).collect_vec();
        ids.dedup();
        let mut branches = ids.into_iter().map(|id| self.node(id)).collect_vec();
        let mut docs = Vec::new();
        for branch in branches.iter_mut().filter_map(Value::as_object_mut) {
            docs.extend(branch.remove("description").filter(|doc| !docs.contains(doc)));
        }
        branches.extend(self.strays(root, name));
        let mut schema = any_of(branches);
        docs.iter().filter_map(Value::as_str).for_each(|doc| explain(&mut schema, doc));
        schema
    }

    /// What `name` may hold in variants that take it as a key of their map.
    fn strays(&mut self, root: &Node, name: &str) -> Vec<Value> {
        let lacking = root.objects().filter(|object| object.property(name).is_none());
        lacking.flat_map(Object::others).map(|id| self.node(id)).collect_vec()
    }
}

fn uses<'g>(root: &'g Node, name: &str) -> impl Iterator<Item = &'g Property> {
    root.objects().filter_map(move |object| object.property(name))
}

/// The values of `tag` that pick out the variants that pass `test`, if some do and some do not.
fn condition(
    graph: &Graph,
    root: &Node,
    tag: &str,
    test: &dyn Fn(&Object) -> bool,
) -> Option<String> {
    let value = |object: &Object| Some(graph[object.property(tag)?.node].tag()?.value.to_string());
    let mut values = Vec::new();
    for object in root.objects().filter(|object| test(object)) {
        values.extend(Some(value(object)?).filter(|value| !values.contains(value)));
    }
    let mut failing = root.objects().filter(|object| !test(object)).peekable();
    let decides = failing.peek().is_some()
        && failing.all(|object| value(object).is_none_or(|value| !values.contains(&value)));
    (decides && !values.is_empty()).then(|| format!("{tag} is {}", values.join(" or ")))
}

impl Object {
    /// Its keys in brief, as `{op: "add", n, note?}`.
    pub(crate) fn keys(&self, graph: &Graph) -> String {
        let key = |Property { name, node, required, .. }: &Property| match graph[*node].tag() {
            Some(tag) => format!("{name}: {}", tag.value),
            None if *required => name.clone(),
            None => format!("{name}?"),
        };
        format!("{{{}}}", self.properties.iter().map(key).join(", "))
    }
}
