//! Supplies the parameters that are references: the context, the caller, `Inject` types and state.
//!
//! `(&&&wanted).source_kind()` chooses by the parameter's type, in the way that `returns` explains.

use std::marker::PhantomData;
use std::ops::Deref;

use crate::model::state::{Held, Need, StateType};
use crate::{Caller, Context, Handle, Inject, Result};

/// Stands for a parameter `&T`. In a completer or lister, `S` is the type of `self`.
pub struct Wanted<T: ?Sized, S = NoSelf, const COMPLETES: bool = false>(PhantomData<fn(&T, &S)>);

impl<T: ?Sized, S, const COMPLETES: bool> Wanted<T, S, COMPLETES> {
    pub const NEW: Self = Self(PhantomData);
}

/// The `self` of a free function.
pub struct NoSelf;

/// Fills the places after a completer's or lister's last parameter.
pub struct Unused;

/// How one parameter is supplied.
pub struct Source<T: ?Sized, S> {
    pub need: Need,
    get: for<'a> fn(&'a S, &'a str, &'a Context) -> Result<Supplied<'a, T>>,
}

impl<T: ?Sized, S> Clone for Source<T, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized, S> Copy for Source<T, S> {}

impl<T: ?Sized, S> Source<T, S> {
    pub fn get<'a>(
        self,
        this: &'a S,
        typed: &'a str,
        context: &'a Context,
    ) -> Result<Supplied<'a, T>> {
        (self.get)(this, typed, context)
    }
}

pub enum Supplied<'a, T: ?Sized> {
    Borrowed(&'a T),
    Made(Box<T>),
    State(Held<T>),
}

impl<T: ?Sized> Deref for Supplied<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Borrowed(value) => value,
            Self::Made(value) => value,
            Self::State(value) => value,
        }
    }
}

/// The `&self` of a completer or lister.
pub struct This;

impl This {
    pub fn source<S, const C: bool>(self, _: Wanted<S, S, C>) -> Source<S, S> {
        Source { need: Need::Nothing, get: |this, _, _| Ok(Supplied::Borrowed(this)) }
    }
}

/// What the user has typed, for a completer.
pub struct Typed;

impl Typed {
    pub fn source<S>(self, _: Wanted<str, S, true>) -> Source<str, S> {
        Source { need: Need::Nothing, get: |_, typed, _| Ok(Supplied::Borrowed(typed)) }
    }
}

/// A part of the request, which is lent without a copy.
pub struct Lent;

pub trait InContext {
    const NEED: Need = Need::Request;

    fn find(context: &Context) -> Result<&Self>;
}

impl InContext for Context {
    fn find(context: &Context) -> Result<&Self> {
        Ok(context)
    }
}

impl InContext for Caller {
    fn find(context: &Context) -> Result<&Self> {
        Ok(context
            .caller()
            .ok_or("This needs to know its caller, and the server has no authentication.")?)
    }
}

impl InContext for Unused {
    const NEED: Need = Need::Nothing;

    fn find(_: &Context) -> Result<&Self> {
        Ok(&Unused)
    }
}

impl Lent {
    pub fn source<T: InContext, S, const C: bool>(self, _: Wanted<T, S, C>) -> Source<T, S> {
        Source { need: T::NEED, get: |_, _, context| T::find(context).map(Supplied::Borrowed) }
    }
}

pub struct Injected;

impl Injected {
    pub fn source<T: Inject, S, const C: bool>(self, _: Wanted<T, S, C>) -> Source<T, S> {
        Source {
            need: Need::Request,
            get: |_, _, context| Ok(Supplied::Made(Box::new(T::inject(context)?))),
        }
    }
}

/// A type that clients send, behind a `&` that would silently make it state.
pub struct Mistaken;

/// `#[data]` implements it too.
pub trait LikeAnArgument {}

macro_rules! like_arguments {
    ($($type:ty)*) => {$( impl LikeAnArgument for $type {} )*};
}

like_arguments!(str String std::path::PathBuf crate::Base64 bool char f32 f64);
like_arguments!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

impl<T> LikeAnArgument for Vec<T> {}

impl<T> LikeAnArgument for Option<T> {}

#[diagnostic::on_unimplemented(
    message = "this function cannot take `&{Self}`",
    label = "a reference asks for the server's state, and this type is one that clients send",
    note = "for an argument, take `{Self}` by value; only `&str`, `&Path` and `&[T]` can be borrowed",
    note = "for state, give `Server::state` an `Arc<{Self}>`, and take `&Arc<{Self}>`"
)]
pub trait NotLikeAnArgument {}

impl Mistaken {
    pub fn source<T: NotLikeAnArgument + ?Sized, S, const C: bool>(
        self,
        _: Wanted<T, S, C>,
    ) -> Source<T, S> {
        unreachable!("no type meets the bound")
    }
}

pub struct State;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the server's state",
    label = "calls run at the same time and share this, so it must be `Send` and `Sync`",
    note = "keep what changes in a `Mutex` or an atomic; a trait object needs `trait Name: Send + Sync`"
)]
pub trait Shareable: Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + Send + Sync + 'static> Shareable for T {}

impl State {
    pub fn source<T: Shareable + ?Sized, S, const C: bool>(
        self,
        _: Wanted<T, S, C>,
    ) -> Source<T, S> {
        Source {
            need: Need::State(StateType::of::<T>()),
            // The item was added only once its state was there, so the wind-down has taken it.
            get: |_, _, context| match context.server().hold_state() {
                Ok(state) => Ok(Supplied::State(state)),
                Err(_) => Err("The server is stopping.".into()),
            },
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "a key cannot read this parameter",
    label = "this belongs to a request, and keys are evaluated before there is one",
    note = "keys can read `self` and the parameters that are the server's state"
)]
pub trait KnownAtStartUp {}

#[diagnostic::do_not_recommend]
impl KnownAtStartUp for State {}

/// Its parameter has been reported already.
#[diagnostic::do_not_recommend]
impl KnownAtStartUp for Mistaken {}

/// The state that a key such as `description` reads.
pub fn read_state<T: ?Sized + 'static>(
    _: impl KnownAtStartUp,
    _: Wanted<T>,
    server: &Handle,
) -> Result<Held<T>> {
    Ok(server.hold_state()?)
}
