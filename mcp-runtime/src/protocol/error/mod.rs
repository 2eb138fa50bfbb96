//! What handlers and set-up return when they fail.

mod chain;
mod disclosure;
mod setup;

use std::any::Any;
use std::borrow::Cow;
use std::error::Error as StdError;
use std::fmt;
use std::ops::Deref;

use self::chain::{Cause, Mark};
pub(crate) use self::disclosure::log_failure;
pub use self::setup::SetupError;
use crate::Capability;
use crate::base::secrets;
use crate::protocol::failure::{Failure, FailureKind};

/// A `Result` in which `?` works on text and on any error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The message of an error that only the log explains. As the message of a variant of your own
/// error type, it keeps that variant's causes from every caller.
///
/// ```
/// use mcp_runtime::INTERNAL;
///
/// #[derive(Debug, thiserror::Error)]
/// enum NotesError {
///     #[error("There is no note {0}.")]
///     Missing(u32),
///     #[error("{INTERNAL}")]
///     Disk(#[from] std::io::Error),
/// }
/// ```
pub const INTERNAL: &str = "The server had an internal error.";

/// A handler's failure, with its causes.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// Read a port number.
/// #[tool]
/// fn port(text: &str) -> Result<u16> {
///     match text.parse().explain("A port is a number from 1 to 65535.")? {
///         0 => Err("Port 0 is reserved.".into()),
///         port => Ok(port),
///     }
/// }
/// # let _ = server![port];
/// ```
///
/// | Made from | The local user's model sees | Any other caller sees |
/// |---|---|---|
/// | Text | The text | The text |
/// | [`explain`](Explain::explain), [`Error::new`], or the error type that a handler returns | Its message and causes | Its message |
/// | Any other error, by `?` | Its message and causes | That the call failed |
/// | [`internal`](Explain::internal) | That the call failed | That the call failed |
///
/// What is withheld is logged, under a reference that the caller gets. Secrets are removed from
/// both; see [`Server::secret`](crate::Server::secret).
///
/// `?` turns this type into an `anyhow::Error`, a `Box<dyn Error + Send + Sync>`, or a `#[from]`
/// variant of a `thiserror` enum, and it keeps its meaning there. `{:#}` shows it with its causes.
pub struct Error(Box<Cause>);

impl Error {
    /// An error of your own type, whose message any caller may read and which middleware can
    /// [downcast](Self::downcast_ref). A marked function's own error type is converted this way.
    pub fn new(error: impl Into<Box<dyn StdError + Send + Sync>> + 'static) -> Self {
        let mut error = Some(error);
        // The usual conversion of an `anyhow::Error` would hide the type inside it.
        let wrapped = (&mut error as &mut dyn Any).downcast_mut::<Option<anyhow::Error>>();
        Self::keeping(match wrapped.and_then(Option::take) {
            Some(wrapped) => wrapped.reallocate_into_boxed_dyn_error_without_backtrace(),
            None => error.expect("only an `anyhow::Error` is taken").into(),
        })
    }

    /// An error that blames the client's arguments. From a resource or a prompt it is the
    /// protocol's "invalid params" and not "internal error"; from a tool it is like any other.
    pub fn invalid_argument(message: impl Into<String>) -> Self {
        Self::protocol(Failure::invalid_params(message))
    }

    /// A JSON-RPC error with a code that an [`Extension`](crate::Extension) defines. From a tool it
    /// goes to the host, and not to the model.
    pub fn with_code(code: i32, message: impl Into<String>) -> Self {
        Self::protocol(Failure::new(FailureKind::Other(code), message))
    }

    /// The error's own message, without its causes, and with any secrets still in it.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What the client lacks, when a question failed for that reason.
    pub fn missing_capability(&self) -> Option<Capability> {
        self.0.marks().find_map(|mark| match mark {
            Mark::Missing(capability) => Some(*capability),
            _ => None,
        })
    }

    /// The error that the handler returned, or the first of its causes that is a `T`.
    ///
    /// An error that `?` converted into this type is kept as text alone, because `?` also accepts
    /// errors that borrow, such as a poisoned lock. Use [`Error::new`] to keep its type.
    pub fn downcast_ref<T: StdError + 'static>(&self) -> Option<&T> {
        self.0.find()
    }

    pub(crate) fn keeping(original: Box<dyn StdError + Send + Sync>) -> Self {
        Self(Box::new(Cause::keeping(original)))
    }

    /// Like `keeping`, for an error that cannot be sent to another thread.
    pub(crate) fn copying(error: &dyn StdError) -> Self {
        Self(Box::new(Cause::copy(error)))
    }

    pub(crate) fn protocol(failure: Failure) -> Self {
        Self::from(failure.message.clone()).marked(Mark::Protocol(failure))
    }

    pub(crate) fn missing(capability: Capability, message: String) -> Self {
        Self::from(message).marked(Mark::Missing(capability))
    }

    /// For the runtime's own refusals, which quote arguments. The log gets `summary` in their place.
    pub(crate) fn quoting_arguments(self, summary: &'static str) -> Self {
        self.marked(Mark::QuotesArguments(summary))
    }

    fn marked(mut self, mark: Mark) -> Self {
        self.0.mark(mark);
        self
    }

    fn converted(error: &dyn StdError, is_text: bool) -> Self {
        let error = Self::copying(error);
        // A mark shows that this was an `Error` before, which has only passed through another type.
        if is_text || error.0.own_marks().next().is_some() {
            return error;
        }
        error.marked(Mark::Unexplained)
    }
}

// This bound admits errors that borrow, and is the reason that `Error` is not a `StdError` itself.
impl<'a, E: Into<Box<dyn StdError + 'a>>> From<E> for Error {
    fn from(error: E) -> Self {
        let texts = [typeid::of::<&str>(), typeid::of::<String>(), typeid::of::<Cow<'_, str>>()];
        Self::converted(&*error.into(), texts.contains(&typeid::of::<E>()))
    }
}

impl From<Error> for Box<dyn StdError + Send + Sync> {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl From<Error> for anyhow::Error {
    fn from(error: Error) -> Self {
        Self::new(*error.0)
    }
}

impl Deref for Error {
    type Target = dyn StdError + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match f.alternate() {
            true => f.write_str(&chain::join(self.0.messages())),
            false => f.write_str(self.message()),
        }
    }
}

// `main` and `unwrap` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&secrets::scrub(&format!("{self:#}")))
    }
}

/// Says what the model may learn of an error. The prelude has it.
pub trait Explain<T> {
    /// Gives every caller `message`, and keeps the error as its cause.
    ///
    /// # Errors
    /// If this is one.
    fn explain(self, message: impl fmt::Display) -> Result<T>;

    /// Keeps the error from every caller, the local user's model too. Only the log has it.
    ///
    /// # Errors
    /// If this is one.
    fn internal(self) -> Result<T>;
}

impl<T, E: Into<Error>> Explain<T> for Result<T, E> {
    fn explain(self, message: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Error(Box::new(error.into().0.behind(message.to_string()))))
    }

    fn internal(self) -> Result<T> {
        self.explain(INTERNAL)
    }
}

/// The start of a client's text, short enough to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    first_characters(text, 120)
}

pub(crate) fn first_characters(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
