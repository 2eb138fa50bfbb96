//! What the macros' expansions call. None of it is public API.
//!
//! A trait here often exists only so that an unmet bound has a message of its own.

#![allow(missing_debug_implementations)]

mod callbacks;
mod returns;
mod supplied;
mod values;

use std::sync::Arc;

pub use mcp_derive::__followed_by;

pub use self::callbacks::{call, completer, completions, links, lister};
pub use self::returns::{Probe, kinds, probe, prompt};
pub use self::supplied::{LikeAnArgument, NoSelf, Wanted, read_state};
pub use self::values::{
    AllOrNone, VariantAliases, arg, arg_named_context, arg_with_computed, arg_with_default,
    default, description, flattened, whole,
};
pub use crate::model::item::Methods;
pub use crate::schema::order::place;
use crate::{Arguments, Context, Group, Result, Server};

/// Implemented by the hidden struct beside each marked free function.
#[diagnostic::on_unimplemented(
    message = "no marked function of this name is declared here",
    label = "not found as a tool, resource or prompt",
    note = "check the spelling, and that the function has `#[tool]`, `#[resource(..)]` or `#[prompt]`",
    note = "list one from another module by its path, as in `math::add`, and make it `pub`; `use` is not enough",
    note = "add a value that has `#[handlers]` after the list, with `.with(value)`"
)]
pub trait Listed {
    fn add_to(group: Group) -> Group;
}

/// The closure only names the type.
pub fn add_listed<T: Listed>(group: Group, _: impl FnOnce(T) -> T) -> Group {
    T::add_to(group)
}

/// Tells `dev` which of a package's features to build with. A release build keeps nothing of this.
#[inline(always)]
pub fn with_features(server: Server, _package: &'static str, _features: &'static str) -> Server {
    #[cfg(all(debug_assertions, feature = "cli"))]
    let server = {
        let mut server = server;
        server.identity.features = Some((_package, _features));
        server
    };
    server
}

/// Turns a closure into a function pointer, so that the builder is compiled once for all of them.
pub fn function<T>(
    run: fn(Arguments, Context) -> Result<T>,
) -> fn(Arguments, Context) -> Result<T> {
    run
}

/// Like [`function`], for a method of `state`.
pub fn method<S: Methods, T: 'static>(
    state: &Arc<S>,
    run: fn(&Arc<S>, Arguments, Context) -> Result<T>,
) -> impl Fn(Arguments, Context) -> Result<T> + Send + Sync + 'static {
    let state = Arc::clone(state);
    move |arguments, context| run(&state, arguments, context)
}

/// A value for code that is type-checked and never run.
pub fn never<T>() -> T {
    unreachable!("only the type of this value is used")
}
