//! The protocol's messages and values. It knows no server.

pub(crate) mod content;
pub(crate) mod error;
pub(crate) mod revision;
