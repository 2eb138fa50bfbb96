//! Chooses how to convert a returned value, by its type.
//!
//! One trait cannot do it: an impl for all that is `Serialize` overlaps with those for `String`
//! and `Result`. Method lookup can, since it tries a receiver as it is before it adds a `&`. So
//! `(&probe).tool_kind()` finds the impl for `Probe<T>` if that applies, and else the one for
//! `&Probe<T>`. The last resort has no bound, and the method of the kind that it returns has, so
//! that an unusable type gets that bound's message and not "no method found".

use std::fmt::Display;
use std::future::{Ready, ready};
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    Contents, Error, Message, PromptOutput, ResourceOutput, Result, Structured, Tool, ToolOutput,
    ToolResult,
};

/// Stands for the type `T`.
pub struct Probe<T>(PhantomData<fn() -> T>);

pub fn probe<T>(_: &T) -> Probe<T> {
    Probe::NEW
}

impl<T> Probe<T> {
    pub const NEW: Self = Self(PhantomData);

    pub fn is_type_of(&self, _: &T) {}

    pub fn is_output_of(&self, _: &impl Future<Output = T>) {}
}

/// The traits that method lookup chooses between. Expansions import them all.
pub mod kinds {
    use super::{
        Data, Direct, Fallible, OptionalData, Own, Pending, Plain, Probe, Sendable, Special,
    };
    use crate::app::private::supplied::{
        InContext, Injected, Lent, LikeAnArgument, Mistaken, State, This, Typed, Wanted,
    };
    use crate::{Inject, ResourceOutput, ToolOutput};

    macro_rules! kinds {
        ($($name:ident::$method:ident -> $kind:ident for [$($generics:tt)*] $type:ty;)*) => {$(
            pub trait $name {
                fn $method(&self) -> $kind {
                    $kind
                }
            }

            impl<$($generics)*> $name for $type {}
        )*};
    }

    // The double underscores keep these from hiding a type of the user's.
    kinds! {
        __Future::future_kind -> Pending for [T: Future] Probe<T>;
        __NotFuture::future_kind -> Plain for [T] &Probe<T>;

        // Lookup starts from `&&&probe`, and tries these in the order in which they are written.
        __SpecialResult::result_kind -> Special for [T, E: super::SpecialError] &&Probe<Result<T, E>>;
        __OwnResult::result_kind -> Own for [T, E: Into<Sendable>] &&&Probe<Result<T, E>>;
        __Result::result_kind -> Fallible for [T, E] &Probe<Result<T, E>>;
        __NotResult::result_kind -> Plain for [T] Probe<T>;

        __ToolOutput::tool_kind -> Direct for [T: ToolOutput] Probe<T>;
        __ToolData::tool_kind -> Data for [T] &Probe<T>;

        // With three choices, lookup starts from `&&probe`, and ends by removing a `&`.
        __ResourceOutput::resource_kind -> Direct for [T: ResourceOutput] &Probe<T>;
        __OptionalData::resource_kind -> OptionalData for [T] &&Probe<Option<T>>;
        __ResourceData::resource_kind -> Data for [T] Probe<T>;

        // From `&&&wanted`, in this order. The first is alone at its step, so that a type which is
        // unknown after an earlier error is not reported again as ambiguous.
        __This::source_kind -> This for [S, const C: bool] &&Wanted<S, S, C>;
        __Typed::source_kind -> Typed for [S] &&&Wanted<str, S, true>;
        __Lent::source_kind -> Lent for [T: InContext, S, const C: bool] &&&Wanted<T, S, C>;
        __Injected::source_kind -> Injected for [T: Inject, S, const C: bool] &&&Wanted<T, S, C>;
        __Mistaken::source_kind -> Mistaken for [T: LikeAnArgument + ?Sized, S, const C: bool] &Wanted<T, S, C>;
        __State::source_kind -> State for [T: ?Sized, S, const C: bool] Wanted<T, S, C>;
    }
}

/// Neither a future nor a `Result`, whichever was asked.
pub struct Plain;

impl Plain {
    pub fn future<T>(self, value: T) -> Ready<T> {
        ready(value)
    }

    pub fn unwrap<T>(self, value: T) -> Result<T> {
        Ok(value)
    }

    pub fn inside<T>(self, probe: Probe<T>) -> Probe<T> {
        probe
    }
}

pub struct Pending;

impl Pending {
    /// Yields first, since the first poll is made where a plain function could block, and tokio
    /// could not make an async one yield there.
    pub async fn future<F: Future>(self, future: F) -> F::Output {
        tokio::task::yield_now().await;
        future.await
    }
}

type Sendable = Box<dyn std::error::Error + Send + Sync>;

/// A `Result` whose error type is not a `std::error::Error`, but holds one.
pub struct Special;

/// A `Result` whose error can be kept, for middleware to downcast.
pub struct Own;

/// Any other `Result`. Its error is kept as text.
pub struct Fallible;

impl Special {
    pub fn unwrap<T, E: SpecialError>(self, result: Result<T, E>) -> Result<T> {
        result.map_err(E::convert)
    }
}

impl Own {
    pub fn unwrap<T, E: Into<Sendable>>(self, result: Result<T, E>) -> Result<T> {
        result.map_err(|error| Error::keeping(error.into()))
    }
}

impl Fallible {
    pub fn unwrap<T, E: HasMessage>(self, result: Result<T, E>) -> Result<T> {
        result.map_err(|error| error.to_string().into())
    }
}

macro_rules! results {
    ($($kind:ident)*) => {$(
        impl $kind {
            pub fn inside<T, E>(self, _: Probe<Result<T, E>>) -> Probe<T> {
                Probe::NEW
            }
        }
    )*};
}

results!(Special Own Fallible);

pub trait SpecialError {
    fn convert(self) -> Error;
}

impl SpecialError for Error {
    fn convert(self) -> Error {
        self
    }
}

impl SpecialError for anyhow::Error {
    fn convert(self) -> Error {
        Error::new(self)
    }
}

impl SpecialError for Box<dyn std::error::Error> {
    fn convert(self) -> Error {
        Error::copying(&*self)
    }
}

#[diagnostic::on_unimplemented(
    message = "the error type `{Self}` has no message to send",
    label = "this error does not implement `Display`",
    note = "implement `Display` for it, or return `mcp_runtime::Result<T>`, whose error is made from any text"
)]
pub trait HasMessage: Display {}

#[diagnostic::do_not_recommend]
impl<E: Display> HasMessage for E {}

/// A type that converts itself.
pub struct Direct;

impl Direct {
    pub fn tool<T: ToolOutput>(self, output: T) -> Result<ToolResult> {
        output.into_result()
    }

    pub fn describe<T: ToolOutput>(self, mut tool: Tool, _: Probe<T>) -> Tool {
        tool.output = T::SCHEMA;
        tool
    }

    pub fn resource<T: ResourceOutput>(self, output: T) -> Result<Option<Vec<Contents>>> {
        output.into_contents()
    }
}

/// A type that is sent as JSON.
pub struct Data;

impl Data {
    pub fn tool<T: ToolData>(self, data: T) -> Result<ToolResult> {
        Structured::new(data).into_result()
    }

    pub fn describe<T: ToolData>(self, tool: Tool, _: Probe<T>) -> Tool {
        Direct.describe(tool, Probe::<Structured<T>>::NEW)
    }

    pub fn resource<T: ResourceData>(self, data: T) -> Result<Option<Vec<Contents>>> {
        Structured::new(data).into_contents()
    }
}

/// A resource's JSON, where `None` still means "not found".
pub struct OptionalData;

impl OptionalData {
    pub fn resource<T: ResourceData>(self, data: Option<T>) -> Result<Option<Vec<Contents>>> {
        data.map(Structured::new).into_contents()
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "neither content nor data with a schema",
    note = "if the type is yours, put `#[data]` on it (or derive `Serialize` and `JsonSchema`); if it has only `Serialize`, wrap it in `Json`",
    note = "a tool can also return text, a number, `()` or `Content`, and any of these in a `Result`"
)]
pub trait ToolData: Serialize + JsonSchema {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema> ToolData for T {}

#[diagnostic::on_unimplemented(
    message = "a resource cannot return `{Self}`",
    label = "neither contents nor data",
    note = "if the type is yours, put `#[data]` on it (or derive `Serialize`) to send it as JSON",
    note = "a resource can also return text, `Vec<u8>` or `Contents`, and any of these in an `Option` or a `Result`"
)]
pub trait ResourceData: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ResourceData for T {}

pub fn prompt<T: PromptOutput>(output: T) -> Result<Vec<Message>> {
    Ok(output.into_messages())
}
