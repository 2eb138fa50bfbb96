//! The protocol's messages and values. It knows no server.

pub(crate) mod client;
pub(crate) mod content;
pub(crate) mod envelope;
pub(crate) mod error;
pub(crate) mod extensions;
pub(crate) mod failure;
pub(crate) mod revision;
pub(crate) mod salvage;
