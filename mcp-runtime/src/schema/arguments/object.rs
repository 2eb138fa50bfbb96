//! The walk over an object: unknown, repeated, missing and blank keys.

use std::borrow::Cow;

use super::UnknownKeys;
use super::expected::{expected, unknown_key};
use super::problems::Path;
use super::scalar::placeholder;
use super::walk::{Checked, Fit, Step, Walk};
use crate::base::json::Cursor;
use crate::schema::graph::{Id, Node, Object, Property, Rest};

/// serde_json gives keys that start like this a meaning of its own, which would dodge the schema.
const RESERVED: &str = "$serde_json::private::";

const REPEATED: &str = "this key appears more than once; send it once";

const ALIAS: &str = "an earlier variant has another name for this key, and would take it";

/// The keys met so far. A struct of ordinary size needs no allocation.
#[derive(Default)]
struct Seen<'a> {
    first_properties: u64,
    others: Vec<Cow<'a, str>>,
    required: usize,
}

impl<'g> Walk<'g> {
    /// `object` is a form of `node`, or its outline.
    pub(super) fn object(
        &mut self,
        node: &Node,
        object: &Object,
        cursor: &mut Cursor<'_>,
        at: &Path<'_>,
    ) -> Step {
        let mut seen = Seen::default();
        let mut next = 0;
        self.write("{");
        cursor.members(|cursor| {
            // Keys mostly come in the order in which they were declared.
            let (index, key) = match object.properties.get(next) {
                Some(Property { name, .. }) if object.has_plain_keys && cursor.eat_key(name) => {
                    (Some(next), Cow::Borrowed(name.as_str()))
                }
                _ => {
                    let key = cursor.key()?;
                    let unlisted = || object.position(node.fields.as_ref()?.taking(&key)?);
                    let index = object.position(&key).or_else(unlisted);
                    let name = index.map(|index| object.properties[index].name.as_str());
                    if name.is_some_and(|name| name != key) && !self.rewriting {
                        // Later steps know a key by its name only, so an alias needs a rewrite.
                        self.flaw(Fit::Loose, &Path::Key(at, &key), || ALIAS.into())?;
                    }
                    (index, name.map_or(key, Cow::Borrowed))
                }
            };
            let at = Path::Key(at, &key);
            match index.map(|index| &object.properties[index]) {
                Some(property) if self.means_absent(property, cursor) => {
                    if self.rewriting {
                        // Some hosts quote every value, null included.
                        if cursor.skip()? == r#""null""#
                            && self.graph[property.node].null_is_not_default()
                        {
                            self.write_key(&key);
                            self.write("null");
                        }
                    } else {
                        self.flaw(Fit::Loose, &at, || "is blank; leave it out".into())?;
                        self.value(property.node, cursor, &at)?;
                    }
                }
                Some(property) => {
                    seen.required += usize::from(property.required);
                    self.member(&key, property.node, cursor, &at)?;
                }
                None => self.other(node, object, &key, cursor, &at)?,
            }
            next = index.map_or(next, |index| index + 1);
            match index.filter(|index| *index < 64).map(|index| 1 << index) {
                Some(bit) if seen.first_properties & bit != 0 => {
                    self.flaw(Fit::No, &at, || REPEATED.into())?
                }
                Some(bit) => seen.first_properties |= bit,
                None => seen.others.push(key),
            }
            Step::Ok(())
        })?;
        self.write("}");
        if seen.others.is_empty() && seen.required == object.required && !self.rewriting {
            return Ok(());
        }
        self.repeated_and_missing(object, seen, at)
    }

    fn repeated_and_missing(&mut self, object: &Object, mut seen: Seen<'_>, at: &Path<'_>) -> Step {
        seen.others.sort_unstable();
        for run in seen.others.chunk_by(|a, b| a == b).filter(|run| run.len() > 1) {
            self.flaw(Fit::Loose, &Path::Key(at, &run[0]), || REPEATED.into())?;
        }
        let graph = self.graph;
        for (index, property) in
            object.properties.iter().enumerate().filter(|(_, property)| property.required)
        {
            let present = match index {
                ..64 => seen.first_properties & (1 << index) != 0,
                _ => seen.others.binary_search(&property.name.as_str().into()).is_ok(),
            };
            if !present {
                let text =
                    || format!("missing; expected {}", expected(graph, &graph[property.node], ""));
                self.flaw(Fit::No, &Path::Key(at, &property.name), text)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn member(&mut self, key: &str, id: Id, cursor: &mut Cursor<'_>, at: &Path<'_>) -> Step {
        if self.rewriting {
            self.write_key(key);
        }
        self.value(id, cursor, at)
    }

    #[inline(never)]
    fn write_key(&mut self, key: &str) {
        self.write(if self.out.ends_with('{') { "" } else { "," });
        self.write(&serde_json::Value::from(key).to_string());
        self.write(":");
    }

    /// Walks a member whose key is not a property.
    #[inline(never)]
    fn other(
        &mut self,
        node: &Node,
        object: &Object,
        key: &str,
        cursor: &mut Cursor<'_>,
        at: &Path<'_>,
    ) -> Step {
        self.spend_on_text(key)?;
        let rest = object.other(key);
        let fit = if rest == Rest::Denied { Fit::No } else { Fit::Loose };
        let of_a_sibling = || node.outline.as_ref().is_some_and(|all| all.called(key).is_some());
        let graph = self.graph;
        match rest {
            Rest::Holds(_) if key.starts_with(RESERVED) => {
                self.flaw(fit, at, || "this key is reserved".into())?
            }
            Rest::Holds(id) => return self.member(key, id, cursor, at),
            // Merged variants advertise each other's keys, so a blank one only means "not given".
            _ if of_a_sibling() => {
                if !(self.rewriting
                    && self.subject != Checked::Result
                    && placeholder(cursor).is_some())
                {
                    self.flaw(fit, at, || {
                        format!("belongs to another variant; this one is {}", object.keys(graph))
                    })?;
                }
            }
            Rest::Unknown if self.subject == Checked::Arguments(UnknownKeys::Ignore) => {}
            Rest::Unknown | Rest::Denied => self.flaw(fit, at, || unknown_key(object, key))?,
        }
        self.skip(cursor).map(drop)
    }
}
