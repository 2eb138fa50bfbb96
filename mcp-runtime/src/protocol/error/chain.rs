//! An error's messages, from the outermost to its first cause, and the marks that give them meaning.
//!
//! A mark is a cause of its own, just behind the message that it is about. That is the one place
//! where it stays visible when the error passes through `#[error(transparent)]` or a boxed error.

use std::error::Error as StdError;
use std::fmt;
use std::iter::successors;
use std::sync::Arc;

use crate::Capability;
use crate::protocol::failure::Failure;

/// An error type whose `source` leads in a circle is followed this far.
const MOST_CAUSES: usize = 32;

#[derive(Clone)]
pub(super) struct Cause {
    pub(super) message: String,
    mark: Option<Mark>,
    next: Option<Box<Cause>>,
    /// The error that this was copied from, if it could be kept.
    original: Option<Arc<dyn StdError + Send + Sync>>,
}

#[derive(Clone)]
pub(super) enum Mark {
    /// The message is another crate's, and nobody wrote it for a caller to read.
    Unexplained,
    /// With what to log in its place.
    QuotesArguments(&'static str),
    Missing(Capability),
    /// The protocol has an error of its own for this.
    Protocol(Failure),
}

impl Cause {
    pub(super) fn copy(error: &dyn StdError) -> Self {
        Self::copy_some(error, MOST_CAUSES)
    }

    fn copy_some(error: &dyn StdError, most: usize) -> Self {
        let next = error.source().filter(|_| most > 0).map(|source| {
            let ours = source.downcast_ref::<Self>().cloned();
            Box::new(ours.unwrap_or_else(|| Self::copy_some(source, most - 1)))
        });
        Self { message: error.to_string(), mark: None, next, original: None }
    }

    pub(super) fn keeping(original: Box<dyn StdError + Send + Sync>) -> Self {
        let copy = Self::copy(&*original);
        Self { original: Some(original.into()), ..copy }
    }

    /// Makes this the cause of a new message.
    pub(super) fn behind(self: Box<Self>, message: String) -> Self {
        Self { message, mark: None, next: Some(self), original: None }
    }

    pub(super) fn mark(&mut self, mark: Mark) {
        // Only another crate's report of the chain shows these words.
        let message = match mark {
            Mark::Unexplained => "unexpected error",
            Mark::QuotesArguments(_) => "invalid arguments",
            Mark::Missing(_) => "unsupported by the client",
            Mark::Protocol(_) => "request refused",
        };
        let (message, next) = (message.into(), self.next.take());
        self.next = Some(Box::new(Self { message, mark: Some(mark), next, original: None }));
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |cause| cause.next.as_deref())
    }

    pub(super) fn messages(&self) -> impl Iterator<Item = &str> {
        self.chain().filter(|cause| cause.mark.is_none()).map(|cause| &*cause.message)
    }

    /// The marks of this message and of all its causes.
    pub(super) fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.chain().filter_map(|cause| cause.mark.as_ref())
    }

    /// The marks of this message alone.
    pub(super) fn own_marks(&self) -> impl Iterator<Item = &Mark> {
        self.chain().skip(1).map_while(|cause| cause.mark.as_ref())
    }

    /// The `Debug` form of the handler's own error, which is all that some variants have to say.
    pub(super) fn details(&self) -> Option<String> {
        self.original.as_ref().map(|original| format!("{original:?}"))
    }

    pub(super) fn find<T: StdError + 'static>(&self) -> Option<&T> {
        self.chain().find_map(|cause| {
            let original: &(dyn StdError + 'static) = cause.original.as_deref()?;
            successors(Some(original), |&error| error.source()).take(MOST_CAUSES).find_map(
                |error| error.downcast_ref().or_else(|| error.downcast_ref::<Self>()?.find()),
            )
        })
    }
}

/// Messages as one text. Many errors repeat their cause in their own message, and it is said once.
pub(super) fn join<'a>(messages: impl Iterator<Item = &'a str>) -> String {
    messages.fold(String::new(), |text, message| {
        if text.is_empty() {
            message.into()
        } else if text.ends_with(message) || text.contains(&format!(": {message}")) {
            text
        } else if text.ends_with(['.', '?', '!']) {
            format!("{text} Cause: {message}")
        } else {
            format!("{text}: {message}")
        }
    })
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::base::secrets::scrub(&join(self.messages())))
    }
}

impl StdError for Cause {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.next.as_deref()?)
    }
}
