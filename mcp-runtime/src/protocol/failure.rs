//! The protocol's errors. A handler's own [`Error`](crate::Error) becomes one as it is sent.

use serde_json::Value;

use crate::Revision;
use crate::base::budget::NoRoom;
use crate::base::json::object;
use crate::base::lists::Gather;
use crate::base::wire::{close, member};

/// A JSON-RPC error.
#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) message: String,
    pub(crate) data: Option<Box<Value>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FailureKind {
    Unparsable,
    InvalidRequest,
    TooLarge,
    UnknownMethod,
    InvalidParams,
    /// The per-request metadata is missing or malformed.
    InvalidMeta,
    ResourceNotFound(Revision),
    Internal,
    /// A limit on concurrent work is reached, or the server is stopping.
    Unavailable,
    /// The data has `requiredScopes`.
    InsufficientScope,
    MissingCapability,
    UnsupportedVersion,
    /// A code that an extension defines.
    Other(i32),
    #[cfg(feature = "http")]
    HeaderMismatch,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), data: None }
    }

    pub(crate) fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }

    pub(crate) fn unparsable(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Unparsable, message)
    }

    pub(crate) fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(FailureKind::InvalidRequest, message)
    }

    pub(crate) fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(FailureKind::InvalidParams, message)
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        Self::new(
            FailureKind::TooLarge,
            format!(
                "The message is larger than the server's limit of {limit} bytes (`Limits::message_size`)."
            ),
        )
    }

    /// Not `Unavailable`, whose status would invite a retry of work that is partly done.
    pub(crate) fn stopping() -> Self {
        let message = "The server stopped before the request finished, at a signal or after \
                       `Limits::shutdown_time`. It may have been partly done.";
        Self::new(FailureKind::Internal, message)
    }

    pub(crate) fn insufficient_scope(scopes: &[impl AsRef<str>]) -> Self {
        let scopes = scopes.iter().map(AsRef::as_ref).collect_vec();
        let message = format!("This needs credentials with these scopes: {}.", scopes.join(", "));
        Self::new(FailureKind::InsufficientScope, message)
            .with_data(object! {"requiredScopes": scopes})
    }

    /// All the scopes that the request needs, if it failed for lack of some.
    pub(crate) fn required_scopes(&self) -> Option<impl Iterator<Item = &str>> {
        Some(self.data.as_ref()?["requiredScopes"].as_array()?.iter().filter_map(Value::as_str))
    }

    pub(crate) fn unsupported_version(requested: &str) -> Self {
        let requested = crate::protocol::error::excerpt(requested);
        Self::new(
            FailureKind::UnsupportedVersion,
            format!("Unsupported protocol version `{requested}`."),
        )
        .with_data(object! {"supported": Revision::ALL, "requested": requested})
    }

    pub(crate) fn code(&self) -> i32 {
        match self.kind {
            FailureKind::Unparsable => -32700,
            FailureKind::InvalidRequest
            | FailureKind::TooLarge
            | FailureKind::InsufficientScope => -32600,
            FailureKind::UnknownMethod => -32601,
            FailureKind::InvalidParams | FailureKind::InvalidMeta => -32602,
            FailureKind::ResourceNotFound(revision) => revision.resource_not_found_code(),
            FailureKind::Internal | FailureKind::Unavailable => -32603,
            #[cfg(feature = "http")]
            FailureKind::HeaderMismatch => -32020,
            FailureKind::MissingCapability => -32021,
            FailureKind::UnsupportedVersion => -32022,
            FailureKind::Other(code) => code,
        }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        out.push(b'{');
        member(out, "code", &self.code());
        member(out, "message", &self.message);
        if let Some(data) = &self.data {
            member(out, "data", data);
        }
        close(out, b'}');
    }
}

impl From<NoRoom> for Failure {
    fn from(NoRoom(bytes): NoRoom) -> Self {
        let message = format!(
            "The server has no room for the {bytes} bytes that this takes in memory \
             (`Limits::memory`). Send less, or try again shortly."
        );
        Self::new(FailureKind::Unavailable, message)
    }
}

pub(crate) fn missing_meta(key: &str) -> Failure {
    let message = format!(
        "The request's `_meta` needs `{key}`. A client from before 2026-07-28 sends `initialize` first instead."
    );
    Failure::new(FailureKind::InvalidMeta, message)
}
