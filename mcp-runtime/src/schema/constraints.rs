//! The keywords of one alternative. There are few, and most stay borrowed from the schema, so a
//! list is far cheaper to build than a JSON object.

use std::borrow::Cow;

use serde_json::Value;

#[derive(Clone, Default)]
pub(super) struct Constraints<'s>(Vec<(&'s str, Cow<'s, Value>)>);

impl<'s> Constraints<'s> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, keyword: &str) -> bool {
        self.get(keyword).is_some()
    }

    pub(super) fn get(&self, keyword: &str) -> Option<&Value> {
        self.0.iter().find(|(own, _)| *own == keyword).map(|(_, value)| &**value)
    }

    pub(super) fn get_mut(&mut self, keyword: &str) -> Option<&mut Value> {
        self.0.iter_mut().find(|(own, _)| *own == keyword).map(|(_, value)| value.to_mut())
    }

    pub(super) fn set(&mut self, keyword: &'s str, value: Cow<'s, Value>) {
        match self.0.iter_mut().find(|(own, _)| *own == keyword) {
            Some((_, old)) => *old = value,
            None => self.0.push((keyword, value)),
        }
    }

    pub(super) fn into_entries(self) -> impl Iterator<Item = (&'s str, Cow<'s, Value>)> {
        self.0.into_iter()
    }
}
