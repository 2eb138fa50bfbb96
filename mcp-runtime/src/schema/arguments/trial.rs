//! Finds the keys that serde would drop.
//!
//! serde makes a flattened `Option` `None` if its struct is incomplete or wrong, and discards the
//! error. schemars does not show which keys belong to such a struct. So the value is read with one
//! key changed at a time, and the errors that serde discards are counted.

use std::cell::Cell;
use std::collections::HashSet;

use super::probe::{Ask, NO_FIELD, Probe, Question, identity};
use super::problems::Path;
use super::walk::{Fit, Step, Walk};
use crate::base::json::{Cursor, join, members};
use crate::base::lists::{Gather, sort_by_number};
use crate::schema::graph::{ANY, Graph, Id, Kind, Object, Property, Rest, Rule};

const DROPPED: &str = "would be ignored, as it belongs to a group of keys in which one is missing \
    or invalid; send the whole group, or none of it";

/// Whether the node, or one inside it, has a key that is optional for no visible reason. That is
/// how schemars shows a required key of a flattened `Option`.
pub(super) fn may_drop_keys(graph: &Graph, start: Id) -> bool {
    let is_suspect = |Property { node, required, .. }: &Property| {
        !required && !graph[*node].admits(Kind::Null) && !graph[*node].has_default()
    };
    let (mut seen, mut pending) = (vec![false; graph.nodes.len()], vec![start]);
    while let Some(id) = pending.pop() {
        let is_new = id != ANY && !std::mem::replace(&mut seen[id], true);
        for form in if is_new { &graph[id].forms[..] } else { &[] } {
            match &form.rule {
                Rule::Object(object) if object.properties.iter().any(is_suspect) => return true,
                Rule::Object(object) => pending
                    .extend(object.properties.iter().map(|it| it.node).chain(object.others())),
                Rule::List(list) => pending.extend(list.prefix.iter().chain([&list.items])),
                _ => {}
            }
        }
    }
    false
}

/// The way to read one object of the arguments by itself.
pub(crate) struct Trial {
    pub(super) ask: Ask,
    pub(super) node: Id,
    pub(super) path: Vec<String>,
    /// The type's own keys, where it shares the object with other parameters.
    pub(super) only: Option<Vec<String>>,
    /// The tag of an enum that also has a `content`. serde copies the content if it comes first.
    pub(super) tag: Option<&'static str>,
}

impl Trial {
    /// Notes each key that would be dropped from `json`, an object that fits the schema.
    pub(super) fn run(&self, walk: &mut Walk<'_>, json: &str, at: &Path<'_>) -> Step {
        let Some(discarded @ 1..) = self.discarded(walk, json)? else { return Ok(()) };
        let mut search =
            Search { trial: self, walk, whole: json, discarded, tried: HashSet::new() };
        search.object(self.node, json, at)
    }

    fn is_own(&self, key: &str) -> bool {
        self.only.as_ref().is_none_or(|own| own.iter().any(|it| it == key))
    }

    /// Whether serde copies the value under `key`, as it does that of a key that is no field. Errors
    /// are counted only in a copy, and any other value has a trial of its own.
    fn copies(&self, key: &str) -> bool {
        let identity = |name| identity(self.ask, &self.path, name);
        self.tag.is_some() || identity(key) == identity(NO_FIELD)
    }

    /// How many errors serde discards as it reads `json`, unless it fails.
    fn discarded(&self, walk: &mut Walk<'_>, json: &str) -> Step<Option<usize>> {
        walk.spend_on_text(json)?;
        let all = members(json).unwrap_or_default();
        let mut own = all
            .iter()
            .map(|(key, json)| (&**key, *json))
            .filter(|it| self.is_own(it.0))
            .collect_vec();
        sort_by_number(&mut own, |member| (Some(member.0) == self.tag).into());
        let count = Cell::new(None);
        let _ = (self.ask)(Probe { path: &self.path, question: Question::Read(&own, &count) });
        Ok(count.get())
    }
}

struct Search<'a, 'g> {
    trial: &'a Trial,
    walk: &'a mut Walk<'g>,
    whole: &'a str,
    /// The errors that are discarded from the value as it was sent.
    discarded: usize,
    /// Objects of one type with the same keys are tried once, so that a long list costs little.
    tried: HashSet<(Id, Vec<String>)>,
}

impl Search<'_, '_> {
    /// `json` is a slice of the whole.
    fn value(&mut self, id: Id, json: &str, at: &Path<'_>) -> Step {
        let mut forms = self.walk.graph[id].forms.iter().filter(|form| form.kind == Kind::List);
        match (json.as_bytes()[0], forms.next().map(|form| &form.rule), forms.next()) {
            _ if id == ANY => Ok(()),
            (b'{', ..) => self.object(id, json, at),
            (b'[', Some(Rule::List(list)), None) => {
                let mut count = 0;
                Cursor::new(json, usize::MAX).array(|cursor| {
                    let item = *list.prefix.get(count).unwrap_or(&list.items);
                    count += 1;
                    self.value(item, cursor.skip()?, &Path::Index(at, count - 1))
                })
            }
            _ => Ok(()),
        }
    }

    fn object(&mut self, id: Id, json: &str, at: &Path<'_>) -> Step {
        let graph = self.walk.graph;
        let sent = members(json).unwrap_or_default();
        let holds = |object: &Object, key: &str| match object
            .property(key)
            .map_or(object.other(key), |it| Rest::Holds(it.node))
        {
            Rest::Holds(id) => Some(id),
            Rest::Unknown | Rest::Denied => None,
        };
        let fits = |object: &&Object| {
            sent.iter().all(|(key, json)| {
                let is_tag =
                    |key: &str| Cursor::new(json, 0).string().is_ok_and(|text| text == key);
                holds(object, key)
                    .is_some_and(|id| graph[id].tag().is_none_or(|tag| is_tag(&tag.key)))
            })
        };
        let Some(form) = graph[id].objects().find(fits) else { return Ok(()) };
        let is_new = self.tried.insert((id, sent.iter().map(|it| it.0.to_string()).collect_vec()));
        let is_whole = json.len() == self.whole.len();
        for member @ (key, value) in sent.iter().filter(|it| !is_whole || self.trial.is_own(&it.0))
        {
            let at = Path::Key(at, key);
            let is_needed = |object: &Object| object.property(key).is_some_and(|it| it.required);
            if is_new && form.property(key).is_some() && !graph[id].objects().all(is_needed) {
                // If serde uses this key, repeating it (in a struct) or removing it (in an enum) makes
                // a new error. If neither does, the key's group has failed already and is dropped.
                let twice = join(sent.iter().chain([member]).cloned());
                let gone = join(sent.iter().filter(|other| other.0 != *key).cloned());
                if self.replaced(json, &twice)? == Some(self.discarded)
                    && self.replaced(json, &gone)?.is_some_and(|count| count <= self.discarded)
                {
                    self.walk.flaw(Fit::Loose, &at, || DROPPED.into())?;
                    continue;
                }
            }
            if !is_whole || self.trial.copies(key) {
                self.value(holds(form, key).unwrap_or(ANY), value, &at)?;
            }
        }
        Ok(())
    }

    /// The errors that are discarded when `other` stands in place of the object `json`.
    fn replaced(&mut self, json: &str, other: &str) -> Step<Option<usize>> {
        let start = json.as_ptr().addr() - self.whole.as_ptr().addr();
        let (before, after) = (&self.whole[..start], &self.whole[start + json.len()..]);
        self.trial.discarded(self.walk, &[before, other, after].concat())
    }
}
