//! Learns at start-up what a type's schema does not say: its aliases, and where it may drop keys.

use super::probe::{Answer, Ask, NO_FIELD, Probe, Question, identity};
use super::trial::{Trial, may_drop_keys};
use crate::base::lists::Gather;
use crate::schema::graph::{ANY, Form, Graph, Id, Kind, Node, Object, Property, Rule};

/// Adds to the graph what the type at `start` tells of itself and of the types inside it.
/// `known` holds the keys of a flattened parameter, unless it also takes all others.
pub(super) fn survey(graph: &mut Graph, start: Id, ask: Ask, known: Option<&[String]>) {
    let mut seen = vec![false; graph.nodes.len()];
    let mut pending = vec![(start, Vec::<String>::new())];
    while let Some((id, path)) = pending.pop() {
        if id == ANY || std::mem::replace(&mut seen[id], true) {
            continue;
        }
        // The root also holds the keys of the other parameters.
        let only = known.filter(|_| id == start);
        let has_names = |form: &Form| form.kind == Kind::Object || !form.choices.is_empty();
        let answer = graph[id]
            .forms
            .iter()
            .any(has_names)
            .then(|| ask(Probe { path: &path, question: Question::Names }).err());
        let mut tag = None;
        let (is_copied, flattens) = match answer.flatten() {
            Some(Answer::Names(names)) => {
                let identities =
                    names.iter().filter_map(|name| Some((identity(ask, &path, name)?, *name)));
                add_aliases(&mut graph.nodes[id].forms, &identities.collect_vec());
                // Of the types that list their fields, only an enum with `tag` and `content` copies.
                let is_tag = |name: &&str| {
                    graph[id].objects().all(|it| {
                        it.property(name).is_some_and(|it| graph[it.node].tag().is_some())
                    })
                };
                tag = names
                    .first()
                    .copied()
                    .filter(|name| names.len() == 2 && graph[id].outline.is_some() && is_tag(name));
                (tag.is_some(), false)
            }
            Some(Answer::Copies { flattens }) => (true, flattens),
            _ => (false, false),
        };
        let is_map = flattens && graph[id].properties().next().is_none();
        // `#[data]` shows a flattened `Option` as a choice between forms.
        if is_copied && !is_map && (flattens && graph[id].untagged || may_drop_keys(graph, id)) {
            let (path, only) = (path.clone(), only.map(<[_]>::to_vec));
            graph.nodes[id].trials.push(Trial { ask, node: id, path, only, tag });
        }
        if flattens && !is_map && only.is_none() && graph[id].objects().any(Object::is_open) {
            graph.nodes[id].fields = Some(Box::new(Fields::new(ask, &path, &graph[id])));
        }
        let below = |key: &str| path.iter().cloned().chain([key.into()]).collect_vec();
        for form in graph[id].forms.iter().filter(|_| flattens || !is_copied) {
            match &form.rule {
                Rule::List(list) if list.prefix.is_empty() => {
                    pending.push((list.items, path.clone()))
                }
                Rule::Object(object) => {
                    let own = object
                        .properties
                        .iter()
                        .filter(|it| only.is_none_or(|own| own.contains(&it.name)));
                    pending.extend(own.map(|property| (property.node, below(&property.name))));
                    pending.extend(object.others().map(|id| (id, below("0"))));
                }
                _ => {}
            }
        }
    }
}

/// The fields of a struct that flattens a map. serde does not list their aliases, so it is asked
/// about each key that would otherwise pass for one of the map's.
pub(crate) struct Fields {
    ask: Ask,
    path: Vec<String>,
    names: Vec<(u64, String)>,
}

impl Fields {
    fn new(ask: Ask, path: &[String], node: &Node) -> Self {
        let named = |it: &Property| Some((identity(ask, path, &it.name)?, it.name.clone()));
        let mut names = node.properties().filter_map(named).collect_vec();
        // The keys of whatever is flattened share the identity of a key that is no field.
        names.retain(|(own, _)| Some(*own) != identity(ask, path, NO_FIELD));
        Self { ask, path: path.into(), names }
    }

    /// The name of the field that serde would give `key` to.
    pub(super) fn taking(&self, key: &str) -> Option<&str> {
        let wanted = identity(self.ask, &self.path, key)?;
        self.names.iter().rfind(|(own, _)| *own == wanted).map(|(_, name)| name.as_str())
    }
}

/// Names of one identity are one field or variant. The schema has one of them, and the rest are aliases.
fn add_aliases(forms: &mut [Form], names: &[(u64, &str)]) {
    let mut listed: Vec<(&String, &mut Vec<String>)> = Vec::new();
    for Form { choices, rule, .. } in forms {
        listed.extend(choices.iter_mut().map(|choice| (&choice.key, &mut choice.aliases)));
        if let Rule::Object(Object { properties, .. }) = rule {
            listed.extend(properties.iter_mut().map(|it| (&it.name, &mut it.aliases)));
        }
    }
    for group in names.chunk_by(|a, b| a.0 == b.0) {
        let mut owners =
            listed.iter_mut().filter(|(own, _)| group.iter().any(|it| it.1 == *own)).collect_vec();
        // A hand-written `Deserialize` may give all of its names one identity.
        if owners.iter().any(|owner| owner.0 != owners[0].0) {
            continue;
        }
        for (own, aliases) in &mut owners {
            aliases.extend(group.iter().map(|it| it.1.to_owned()).filter(|name| name != *own));
        }
    }
}
