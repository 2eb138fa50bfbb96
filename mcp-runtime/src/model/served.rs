//! What is known of a request once it is over, and the author's hooks that are shown it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use crate::protocol::failure::{Failure, FailureKind};
use crate::{Caller, Revision};

/// A request that is over, as [`Server::observe`](crate::Server::observe) shows it.
///
/// It holds no arguments and no text that the client chose, so its method, item and outcome are
/// safe as the labels of a metric.
#[derive(Debug)]
pub struct Served {
    pub(crate) method: Option<Box<str>>,
    pub(crate) item: Option<Box<str>>,
    pub(crate) revision: Option<Revision>,
    pub(crate) caller: Option<Arc<Caller>>,
    pub(crate) outcome: Outcome,
    pub(crate) code: Option<i32>,
    pub(crate) duration: Duration,
    /// The parent for a span, if no layer has made an OpenTelemetry span of this request.
    #[cfg(feature = "otel")]
    pub(crate) untraced: Option<opentelemetry::Context>,
}

/// How a request ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It got its result, or became a task. A subscription that the client ends is a success too.
    Succeeded,
    /// A round ended with questions, and the answers will come as another request.
    InputRequired,
    /// The handler or a middleware returned an error.
    Failed,
    /// The handler or a middleware panicked.
    Panicked,
    /// The handler outlasted its timeout.
    TimedOut,
    /// The client cancelled it or disconnected, or the server stopped first.
    Cancelled,
    /// There is no such method, tool, prompt or resource, or it is hidden from the caller.
    NotFound,
    /// The message or its arguments are malformed.
    Invalid,
    /// It had no valid token.
    Unauthenticated,
    /// The caller lacks a scope, or the request's origin or host is not allowed.
    Forbidden,
    /// A [`RateLimit`](crate::RateLimit) refused it.
    RateLimited,
    /// The message or its reply is too large.
    TooLarge,
    /// A limit on work or memory is reached, or the issuer or Redis is down.
    Unavailable,
}

impl Served {
    /// The method, such as `tools/call`. `None` if the server has no such method, or refused the
    /// request without learning it.
    pub fn method(&self) -> Option<&str> {
        self.method.as_deref()
    }

    /// The name of the tool or prompt, or the resource's URI or template, if the server has it.
    pub fn item(&self) -> Option<&str> {
        self.item.as_deref()
    }

    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The code of the JSON-RPC error that the client was sent. A tool's own error has none.
    pub fn code(&self) -> Option<i32> {
        self.code
    }

    /// The time from the parsed message to the written reply.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Who sent it. `None` if anonymous, or refused before its message was dispatched.
    pub fn caller(&self) -> Option<&Caller> {
        self.caller.as_deref()
    }

    /// The revision that it was served in, if that was settled.
    pub fn revision(&self) -> Option<Revision> {
        self.revision
    }
}

/// The values of OpenTelemetry's attributes, for spans and metrics alike.
impl Served {
    pub(crate) fn method_name(&self) -> &str {
        self.method().unwrap_or("_OTHER")
    }

    pub(crate) fn span_name(&self) -> String {
        match self.item_of("tools/call").or(self.item_of("prompts/get")) {
            Some(item) => format!("{} {item}", self.method_name()),
            None => self.method_name().into(),
        }
    }

    pub(crate) fn item_of(&self, method: &str) -> Option<&str> {
        self.item().filter(|_| self.method() == Some(method))
    }

    pub(crate) fn operation(&self) -> Option<&'static str> {
        (self.method() == Some("tools/call")).then_some("execute_tool")
    }

    pub(crate) fn transport(&self) -> &'static str {
        if self.caller().is_some_and(Caller::is_local) { "pipe" } else { "tcp" }
    }

    /// The conventions' value, except where that would hide a cause that an operator acts on.
    pub(crate) fn error_type(&self) -> Option<String> {
        let name = match self.outcome {
            Outcome::Succeeded | Outcome::InputRequired => return None,
            Outcome::Failed | Outcome::NotFound | Outcome::Invalid => {
                return Some(self.code.map_or("tool_error".into(), |code| code.to_string()));
            }
            Outcome::Panicked => "panic",
            Outcome::TimedOut => "timeout",
            Outcome::Cancelled => "cancelled",
            Outcome::Unauthenticated => "unauthenticated",
            Outcome::Forbidden => "forbidden",
            Outcome::RateLimited => "rate_limited",
            Outcome::TooLarge => "too_large",
            Outcome::Unavailable => "unavailable",
        };
        Some(name.into())
    }
}

impl Outcome {
    pub(crate) fn of(failure: &Failure) -> Self {
        match failure.kind {
            FailureKind::UnknownMethod | FailureKind::ResourceNotFound(_) => Self::NotFound,
            FailureKind::Internal | FailureKind::Other(_) => Self::Failed,
            FailureKind::Unavailable => Self::Unavailable,
            FailureKind::InsufficientScope => Self::Forbidden,
            FailureKind::TooLarge => Self::TooLarge,
            _ => Self::Invalid,
        }
    }
}

pub(crate) type Observer = Box<dyn Fn(&Served) + Send + Sync>;

/// The hooks of one server.
#[derive(Default)]
pub(crate) struct Observers(pub(crate) Vec<Observer>);

impl Observers {
    pub(crate) fn show(&self, served: &Served) {
        for observer in &self.0 {
            // The panic is printed, and must not take down a thread that other requests need.
            let _ = catch_unwind(AssertUnwindSafe(|| observer(served)));
        }
    }
}
