//! The values that handlers share, found by their type.

use std::any::{Any, type_name};
use std::ops::Deref;
use std::sync::Arc;

use super::item::Item;
use crate::base::lists::Gather;
use crate::base::sync::Owner;

/// What was given to `Server::state`. A server has few, so a search is as quick as a map.
#[derive(Default)]
pub(crate) struct States(Vec<Entry>);

struct Entry {
    type_name: &'static str,
    /// An `Arc<T>`, which is `Sized` and so can be downcast to, even where `T` is a trait object.
    typed: Box<dyn Any + Send + Sync>,
    /// The same `Arc`, for the wind-down.
    owner: Owner,
}

impl States {
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        let value = Arc::new(value);
        self.0.push(Entry {
            type_name: type_name::<T>(),
            typed: Box::new(value.clone()),
            owner: value,
        });
    }

    /// Whether a `T` would be a second value of one type, counting `Db` and `Arc<Db>` as one.
    pub(crate) fn has_like<T: 'static>(&self) -> bool {
        self.get::<T>().is_some() || self.0.iter().any(|entry| entry.typed.is::<T>())
    }

    /// The `T` that was given, as it is or in an `Arc`.
    pub(crate) fn get<T: ?Sized + 'static>(&self) -> Option<Held<T>> {
        self.0.iter().find_map(|Entry { typed, .. }| {
            let plain = typed.downcast_ref().cloned().map(Held::Plain);
            plain.or_else(|| typed.downcast_ref().cloned().map(Held::InArc))
        })
    }

    /// Says that there is no state of a type, and what there is.
    pub(crate) fn lacks(&self, type_name: &str) -> String {
        let given = self.0.iter().map(|entry| format!("`{}`", entry.type_name)).collect_vec();
        let given = if given.is_empty() {
            String::new()
        } else {
            format!(" (it has {})", given.join(", "))
        };
        format!("the server has no state of type `{type_name}`{given}; add it with `Server::state`")
    }

    /// One mistake for each type that some of `items` take, and that is not here.
    pub(crate) fn missing<'a>(&self, items: impl Iterator<Item = &'a Item>) -> Vec<String> {
        let mut unmet = Vec::<(&str, &Item, usize)>::new();
        for item in items {
            let needs = item.about().needs.iter().filter(|need| !(need.is_met)(self));
            let types = needs.map(|need| (need.type_name)()).collect_vec();
            for (type_name, _, others) in &mut unmet {
                *others += usize::from(types.contains(type_name));
            }
            for type_name in types {
                if unmet.iter().all(|(known, ..)| *known != type_name) {
                    unmet.push((type_name, item, 0));
                }
            }
        }
        unmet
            .iter()
            .map(|(type_name, first, others)| self.explain(type_name, first, *others))
            .collect_vec()
    }

    fn explain(&self, type_name: &str, first_taker: &Item, other_takers: usize) -> String {
        let others = match other_takers {
            0 => String::new(),
            1 => ", as does 1 other item".into(),
            count => format!(", as do {count} other items"),
        };
        format!(
            "{}: it takes `&{type_name}`{others}, but {}. If clients are to send it, take it by \
             value, without the `&`",
            first_taker.label(),
            self.lacks(type_name),
        )
    }

    /// The last that was added comes first, as it may depend on the others.
    pub(crate) fn into_owners(self) -> impl Iterator<Item = Owner> {
        self.0.into_iter().rev().map(|entry| entry.owner)
    }
}

/// A piece of state that is in use, which the wind-down waits for.
#[allow(missing_debug_implementations, reason = "only the macros' output sees it")]
pub enum Held<T: ?Sized> {
    Plain(Arc<T>),
    /// The author gave an `Arc<T>`.
    InArc(Arc<Arc<T>>),
}

impl<T: ?Sized> Held<T> {
    pub(crate) fn into_arc(self) -> Arc<T> {
        match self {
            Self::Plain(value) => value,
            Self::InArc(shared) => Arc::clone(&shared),
        }
    }
}

impl<T: ?Sized> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Plain(value) => value,
            Self::InArc(shared) => shared,
        }
    }
}

/// What the server must have, or keep, to supply one parameter of a function.
#[derive(Debug, Clone, Copy)]
pub enum Need {
    Nothing,
    /// The whole request, and with it the means to change the server.
    Request,
    State(StateType),
}

#[derive(Debug, Clone, Copy)]
pub struct StateType {
    type_name: fn() -> &'static str,
    is_met: fn(&States) -> bool,
}

impl StateType {
    pub(crate) fn of<T: ?Sized + 'static>() -> Self {
        Self { type_name: type_name::<T>, is_met: |states| states.get::<T>().is_some() }
    }
}
