//! From the JSON that a client sends to the typed values that a handler takes.
//!
//! A [`Signature`] compiles its parameters' schemas once. Well-formed arguments are checked by one
//! walk over their text and decoded straight from it. Only after a failure does the same walk run
//! again, to convert what converts without loss and to list every problem that is left.

mod arg;
mod contract;
mod decode;
mod digits;
mod expected;
mod object;
mod probe;
mod problems;
mod scalar;
mod signature;
mod survey;
mod trial;
mod union;
mod walk;

use std::any::{Any, type_name};
use std::fmt;
use std::sync::Arc;

pub(crate) use arg::Parameter;
pub use arg::{Arg, Argument, Collection, Numeric, Textual};
pub(crate) use contract::Supplied;
pub(crate) use signature::{Field, Signature};
pub(crate) use survey::Fields;
pub(crate) use trial::Trial;

pub(crate) use crate::schema::headers::Mirrored;

/// How deep arguments can nest, which is as deep as serde_json reads.
const LEVELS: usize = 128;

type Decoded = Box<dyn Any + Send>;

/// What to do with a key that no parameter takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UnknownKeys {
    Refuse,
    /// Except where a type or a supplied schema forbids them itself.
    Ignore,
}

/// The arguments of one call, already checked and decoded: one value for each [`Arg`].
#[derive(Default)]
pub struct Arguments {
    /// The name of each parameter; a flattened one has none.
    names: Arc<[Option<String>]>,
    values: Vec<Option<Decoded>>,
}

impl Arguments {
    /// Takes the value of the argument declared as `Arg::<T>::new(name)`.
    ///
    /// Fails only on a mistake in the handler: no such `Arg`, another type, or a second take.
    pub fn take<T: 'static>(&mut self, name: &str) -> crate::Result<T> {
        self.remove(Some(name))
    }

    /// Takes the value declared as `Arg::<T>::flatten()`. It fails as [`take`](Self::take) does.
    pub fn take_flattened<T: 'static>(&mut self) -> crate::Result<T> {
        self.remove(None)
    }

    fn remove<T: 'static>(&mut self, name: Option<&str>) -> crate::Result<T> {
        match self.find(name, <dyn Any + Send>::is::<T>).map(Decoded::downcast) {
            Some(Ok(value)) => Ok(*value),
            _ => Err(undeclared(name, type_name::<T>())),
        }
    }

    fn find(
        &mut self,
        name: Option<&str>,
        has_type: fn(&(dyn Any + Send)) -> bool,
    ) -> Option<Decoded> {
        let mut named =
            self.names.iter().zip(&mut self.values).filter(|(own, _)| own.as_deref() == name);
        named.find_map(|(_, value)| value.take_if(|value| has_type(&**value)))
    }
}

fn undeclared(name: Option<&str>, type_name: &str) -> crate::Error {
    let constructor = name.map_or("flatten()".into(), |name| format!("new({name:?})"));
    let remedy = format!("declare `.arg(Arg::<{type_name}>::{constructor})` and take it once");
    format!("the handler took an argument that it does not have; {remedy}").into()
}

impl fmt::Debug for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arguments").field("names", &self.names).finish_non_exhaustive()
    }
}
