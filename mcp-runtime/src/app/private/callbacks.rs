//! Adapts the functions that `complete = ..` and `list = ..` name, whose signatures a macro cannot see.
//!
//! Every parameter is a reference, and there are at most five. A function's are first turned into
//! five `Wanted`s, so that the expansion can choose each one's source as it does for a handler.

use std::fmt::Display;

use super::supplied::{Unused, Wanted};
use crate::{Link, Result};

/// `ARITY` keeps the impls from overlapping.
pub trait Callback<Inputs, Output, const ARITY: u8> {
    fn call(self, inputs: Inputs) -> Output;
}

macro_rules! arities {
    ($($arity:literal: ($($value:ident: $type:ident),*) $($unused:ident)*;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, $($type: ?Sized,)* R, F: FnOnce($(&'a $type),*) -> R>
            Callback<($(&'a $type,)* $(&'a $unused,)*), R, $arity> for F
        {
            fn call(self, ($($value,)* ..): ($(&'a $type,)* $(&'a $unused,)*)) -> R {
                self($($value),*)
            }
        }
    )*};
}

arities! {
    0: () Unused Unused Unused Unused Unused;
    1: (a: A) Unused Unused Unused Unused;
    2: (a: A, b: B) Unused Unused Unused;
    3: (a: A, b: B, c: C) Unused Unused;
    4: (a: A, b: B, c: C, d: D) Unused;
    5: (a: A, b: B, c: C, d: D, e: E);
}

#[diagnostic::on_unimplemented(
    message = "this function cannot complete an argument",
    label = "its parameters do not fit",
    note = "write `fn ids(typed: &str) -> Vec<String>`; it may also take `&self`, state and a `&Context`, up to five references in all"
)]
pub trait Completer<Inputs, Output, const ARITY: u8> {}

#[diagnostic::on_unimplemented(
    message = "this function cannot list a template's members",
    label = "its parameters do not fit",
    note = "write `fn all() -> Vec<Link>`; it may take `&self`, state and a `&Context`, up to five references in all"
)]
pub trait Lister<Inputs, Output, const ARITY: u8> {}

macro_rules! parameters {
    ($($name:ident: $trait:ident, $completes:literal;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<I, R, const ARITY: u8, F: Callback<I, R, ARITY>> $trait<I, R, ARITY> for F {}

        /// The function's parameters. `this` only names the type of `self`.
        #[allow(clippy::type_complexity)]
        pub fn $name<'a, A, B, C, D, E, S, R, const ARITY: u8>(
            _function: impl $trait<(&'a A, &'a B, &'a C, &'a D, &'a E), R, ARITY>,
            _this: &S,
        ) -> (
            Wanted<A, S, $completes>,
            Wanted<B, S, $completes>,
            Wanted<C, S, $completes>,
            Wanted<D, S, $completes>,
            Wanted<E, S, $completes>,
        )
        where
            A: ?Sized + 'a,
            B: ?Sized + 'a,
            C: ?Sized + 'a,
            D: ?Sized + 'a,
            E: ?Sized + 'a,
        {
            (Wanted::NEW, Wanted::NEW, Wanted::NEW, Wanted::NEW, Wanted::NEW)
        }
    )*};
}

parameters! {
    completer: Completer, true;
    lister: Lister, false;
}

pub fn call<I, R, const ARITY: u8>(function: impl Callback<I, R, ARITY>, inputs: I) -> R {
    function.call(inputs)
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of suggestions",
    label = "this function returns it",
    note = "return a `Vec` or an iterator of text, or of anything else that implements `Display`"
)]
pub trait Suggestions: IntoIterator<Item: Display> {}

#[diagnostic::do_not_recommend]
impl<T: IntoIterator<Item: Display>> Suggestions for T {}

pub fn completions(suggestions: impl Suggestions) -> Result<Vec<String>> {
    Ok(suggestions.into_iter().map(|suggestion| suggestion.to_string()).collect())
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of links",
    label = "this function returns it",
    note = "return a `Vec` or an iterator of `Link`"
)]
pub trait Links: IntoIterator<Item: Into<Link>> {}

#[diagnostic::do_not_recommend]
impl<T: IntoIterator<Item: Into<Link>>> Links for T {}

pub fn links(members: impl Links) -> Result<Vec<Link>> {
    Ok(members.into_iter().map(Into::into).collect())
}
