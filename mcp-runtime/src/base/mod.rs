//! What knows nothing of MCP: JSON text, sealing, URIs, secrets, stderr and small async tools.

pub(crate) mod binary;
pub(crate) mod budget;
#[cfg(windows)]
mod console;
pub(crate) mod descriptors;
pub(crate) mod json;
pub(crate) mod limits;
pub(crate) mod lists;
#[cfg(any(feature = "http", feature = "otel"))]
pub(crate) mod loopback;
pub(crate) mod seal;
pub(crate) mod secrets;
pub(crate) mod spelling;
pub(crate) mod stderr;
pub(crate) mod sync;
#[cfg(any(feature = "auth", feature = "otel", feature = "redis"))]
pub(crate) mod tls;
pub(crate) mod uri;
pub(crate) mod watchdog;
pub(crate) mod wire;

pub(crate) mod grammar {
    mcp_derive::__grammar!();
}
