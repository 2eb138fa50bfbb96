//! What replicas say to each other.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{MOST_RELAYED, too_large};
use crate::base::json;
use crate::model::changes::Change;
use crate::model::session::ClientAnswer;
use crate::model::sharing::Edit;
use crate::model::tasks::Command;

#[derive(Serialize, Deserialize)]
pub(super) struct Message {
    format: u32,
    pub(super) from: String,
    /// Present if the sender waits for a [`Notice::Receipt`] from each hearer.
    pub(super) ticket: Option<u64>,
    pub(super) notice: Notice,
}

impl Message {
    /// Raise it with any change that an older server would misread.
    const FORMAT: u32 = 1;

    pub(super) fn write(from: &str, ticket: Option<u64>, notice: Notice) -> Vec<u8> {
        let mut out = Vec::new();
        json::write(&mut out, &Self { format: Self::FORMAT, from: from.into(), ticket, notice });
        out
    }

    pub(super) fn read(json: &[u8]) -> Result<Self, String> {
        read_versioned(json, Self::FORMAT)
    }
}

/// A session is named by the random part of its token, which no client can see or choose.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Notice {
    Changed(Vec<Change>),
    AnythingChanged,
    /// A replica's lease has run out, and its tasks with it.
    ReplicaLost,
    Edited {
        session: u128,
        edit: Edit,
    },
    /// The sender has put back sessions that Redis had lost.
    SessionsRestored,
    /// The sender has the session's one stream from now on.
    Streaming {
        session: u128,
    },
    Answered {
        session: u128,
        question: String,
        response: Result<Box<RawValue>, String>,
    },
    /// `request` is the id as JSON.
    Cancelled {
        session: u128,
        request: String,
    },
    Commanded {
        task: String,
        command: Command,
    },
    Receipt {
        ticket: u64,
        was_held: bool,
    },
}

impl Notice {
    /// An answer that is too large fails its question, which would otherwise go on waiting.
    pub(crate) fn answered(session: u128, question: String, response: ClientAnswer) -> Self {
        let response = response.and_then(|json| match json.len() {
            ..=MOST_RELAYED => RawValue::from_string(json).map_err(|error| json::cause(&error)),
            _ => Err(format!("its answer is {}", too_large())),
        });
        Self::Answered { session, question, response }
    }
}

impl Edit {
    pub(super) fn subscription(&self) -> Option<&str> {
        if let Self::Subscribe(uri) = self { Some(uri) } else { None }
    }
}

/// Reads an object whose `format` is `known`. An error completes "It is ..", and quotes nothing.
pub(crate) fn read_versioned<T: DeserializeOwned>(json: &[u8], known: u32) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let damaged = |_| "damaged".to_owned();
    match serde_json::from_slice::<Versioned>(json).map_err(damaged)?.format {
        format if format == known => serde_json::from_slice(json).map_err(damaged),
        format => Err(format!(
            "in format {format}, from another version of the server; this one reads format {known}"
        )),
    }
}
