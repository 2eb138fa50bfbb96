//! Adapts the functions that `complete = ..` and `list = ..` name, whose signatures a macro cannot see.
//!
//! `FORM` numbers the accepted parameter lists, which keeps their impls from overlapping.

use std::fmt::Display;

use crate::{Context, Link, Result};

/// The state of a free function.
pub struct NoState;

#[diagnostic::on_unimplemented(
    message = "this function cannot complete an argument",
    label = "its parameters do not fit",
    note = "write `fn ids(&self, typed: &str) -> Vec<String>`; `&self` is optional, and a `&Context` may follow"
)]
pub trait Completer<Inputs, Output, const FORM: u8> {
    fn call(self, inputs: Inputs) -> Output;
}

#[diagnostic::on_unimplemented(
    message = "this function cannot list a template's members",
    label = "its parameters do not fit",
    note = "write `fn all(&self) -> Vec<Link>`; `&self` is optional, and a `&Context` may follow"
)]
pub trait Lister<Inputs, Output, const FORM: u8> {
    fn call(self, inputs: Inputs) -> Output;
}

macro_rules! forms {
    ($trait:ident of $inputs:ty { $($form:literal: $pattern:pat => ($($value:ident: $type:ty),*);)* }) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, S, R, F: FnOnce($($type),*) -> R> $trait<$inputs, R, $form> for F {
            fn call(self, $pattern: $inputs) -> R {
                self($($value),*)
            }
        }
    )*};
}

forms!(Completer of (&'a S, &'a str, &'a Context) {
    0: (_, typed, _) => (typed: &'a str);
    1: (_, typed, context) => (typed: &'a str, context: &'a Context);
    2: (state, typed, _) => (state: &'a S, typed: &'a str);
    3: (state, typed, context) => (state: &'a S, typed: &'a str, context: &'a Context);
});

forms!(Lister of (&'a S, &'a Context) {
    0: _ => ();
    1: (_, context) => (context: &'a Context);
    2: (state, _) => (state: &'a S);
    3: (state, context) => (state: &'a S, context: &'a Context);
});

pub fn complete<I, R, const FORM: u8>(function: impl Completer<I, R, FORM>, inputs: I) -> R {
    function.call(inputs)
}

pub fn list<I, R, const FORM: u8>(function: impl Lister<I, R, FORM>, inputs: I) -> R {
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
