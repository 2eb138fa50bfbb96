//! Collecting, joining and sorting that are quick to compile.
//!
//! The standard library compiles a dozen functions for each use of `collect`, and a whole sorting
//! algorithm for each use of `sort_by_key` and each collected map. Every user of this crate would
//! wait for those, so they are only for code whose speed matters.

use serde_json::{Map, Value};

pub(crate) trait Gather: Iterator + Sized {
    fn collect_vec(self) -> Vec<Self::Item> {
        let mut items = Vec::new();
        for item in self {
            items.push(item);
        }
        items
    }

    /// Stops at the first error.
    fn try_collect_vec<T, E>(self) -> Result<Vec<T>, E>
    where
        Self: Iterator<Item = Result<T, E>>,
    {
        let mut items = Vec::new();
        for item in self {
            items.push(item?);
        }
        Ok(items)
    }

    fn collect_map<K: Into<String>>(self) -> Map<String, Value>
    where
        Self: Iterator<Item = (K, Value)>,
    {
        let mut members = Map::new();
        for (key, value) in self {
            members.insert(key.into(), value);
        }
        members
    }

    fn join(self, separator: &str) -> String
    where
        Self::Item: AsRef<str>,
    {
        let (mut text, mut before) = (String::new(), "");
        for item in self {
            text += std::mem::replace(&mut before, separator);
            text += item.as_ref();
        }
        text
    }
}

impl<I: Iterator> Gather for I {}

/// Items with the same number keep their order.
pub(crate) fn sort_by_number<T>(items: &mut [T], number: impl Fn(&T) -> usize) {
    let mut places = ranks(items.len(), &|index| number(&items[index]));
    for index in 0..items.len() {
        while places[index] != index {
            let place = places[index];
            items.swap(index, place);
            places.swap(index, place);
        }
    }
}

/// Where each of `count` items belongs.
fn ranks(count: usize, number: &dyn Fn(usize) -> usize) -> Vec<usize> {
    let mut order = (0..count).map(|index| (number(index), index)).collect_vec();
    order.sort_unstable();
    let mut ranks = vec![0; count];
    for rank in 0..count {
        ranks[order[rank].1] = rank;
    }
    ranks
}
