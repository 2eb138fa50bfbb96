//! A client in the server's own process, which the test client and the command line share.

pub(crate) mod connection;
mod ending;
mod message;
mod profile;
pub(crate) mod response;
#[cfg(feature = "tasks")]
mod tasks;

use serde_json::Value;

use crate::Level;

/// Something that a server sends unasked.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Notification {
    /// From [`Context::progress`](crate::Context::progress).
    Progress {
        /// How much is finished.
        done: f64,
        /// How much there is, if that is known.
        total: Option<f64>,
        /// A few words on the current step.
        message: Option<String>,
    },
    /// From [`Context::log`](crate::Context::log).
    Log {
        /// How severe it is.
        level: Level,
        /// What was logged.
        data: Value,
    },
    /// The resource with this URI changed. It needs [`subscribe`](crate::testing::TestClient::subscribe).
    ResourceChanged(String),
    /// The list of resources changed.
    ResourceListChanged,
    /// The list of tools changed.
    ToolListChanged,
    /// The list of prompts changed.
    PromptListChanged,
}
