//! All that a client can learn of a task, as plain data.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::seal;
use crate::base::wire::{self, member, raw_member};
use crate::model::item::About;
use crate::protocol::failure::Failure;
use crate::{Caller, Revision, ToolResult};

const POLL_INTERVAL_MS: u32 = 1000;
/// The largest integer that every JSON reader holds exactly.
const LONGEST_TTL_MS: u64 = (1 << 53) - 1;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    format: u32,
    /// Random digits, a dot and the tool's name, for the check of its scopes.
    pub(crate) id: String,
    /// The caller's id, unless they were anonymous.
    pub(crate) owner: Option<String>,
    pub(crate) tool: String,
    /// Whether the tool had scopes or was hidden from some.
    pub(crate) is_restricted: bool,
    created: Timestamp,
    updated: Timestamp,
    /// From `created`. It never changes, so a client can rely on the first that it saw.
    ttl_ms: u64,
    pub(crate) status: Status,
    pub(crate) message: Option<String>,
    /// The size of its request, which only the replica that runs it holds.
    #[serde(skip)]
    pub(crate) held: usize,
}

/// Where a task stands, with the JSON that goes with that.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Working,
    InputRequired(Box<RawValue>),
    Completed(Box<RawValue>),
    Failed(Box<RawValue>),
    Cancelled,
}

impl Status {
    pub(crate) fn completed(result: &ToolResult, revision: Revision, reply_size: usize) -> Self {
        Self::Completed(raw(|out| {
            out.push(b'{');
            // The rest of the record goes in the same reply.
            result.write_members(revision, reply_size.saturating_sub(2048), None, out);
            member(out, "resultType", "complete");
            wire::close(out, b'}');
        }))
    }

    pub(crate) fn failed(failure: &Failure) -> Self {
        Self::Failed(raw(|out| failure.write(out)))
    }

    pub(crate) fn is_final(&self) -> bool {
        !matches!(self, Self::Working | Self::InputRequired(_))
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::InputRequired(_) => "input_required",
            Self::Completed(_) => "completed",
            Self::Failed(_) => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    /// The member that only this status has, and its JSON.
    pub(crate) fn detail(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::InputRequired(questions) => Some(("inputRequests", questions.get())),
            Self::Completed(result) => Some(("result", result.get())),
            Self::Failed(error) => Some(("error", error.get())),
            Self::Working | Self::Cancelled => None,
        }
    }
}

pub(crate) fn raw(write: impl FnOnce(&mut Vec<u8>)) -> Box<RawValue> {
    let mut json = Vec::new();
    write(&mut json);
    let json = String::from_utf8(json).ok().and_then(|json| RawValue::from_string(json).ok());
    json.expect("the runtime writes JSON")
}

impl Record {
    /// Raise it with any change that an older server would misread.
    pub(crate) const FORMAT: u32 = 1;

    pub(crate) fn new(
        tool: &About,
        caller: Option<&Caller>,
        lifetime: Duration,
        held: usize,
    ) -> Self {
        let created = Timestamp::now();
        Self {
            format: Self::FORMAT,
            id: format!("{}.{}", seal::random_id(), tool.name),
            owner: caller.map(|caller| caller.id().to_owned()),
            tool: tool.name.clone(),
            is_restricted: !tool.access.is_open(),
            created,
            updated: created,
            ttl_ms: seal::milliseconds(lifetime).min(LONGEST_TTL_MS),
            status: Status::Working,
            message: None,
            held,
        }
    }

    /// The record that follows this one, unless a client would see no difference.
    pub(crate) fn next(&self, status: Status, message: Option<String>) -> Option<Self> {
        let is_same = self.shows(&status, message.as_deref());
        let updated = Timestamp::now().max(self.updated);
        (!is_same).then(|| Self { updated, status, message, ..self.clone() })
    }

    pub(crate) fn shows(&self, status: &Status, message: Option<&str>) -> bool {
        (status.name(), status.detail(), message)
            == (self.status.name(), self.status.detail(), self.message.as_deref())
    }

    /// Why a task fails that was found with no replica to run it.
    pub(crate) fn loss() -> Failure {
        let message = "The replica that ran the task was lost. It may have been partly done.";
        Failure::new(crate::protocol::failure::FailureKind::Internal, message)
    }

    pub(crate) fn lost(&self, when: Timestamp) -> Self {
        let (failure, updated) = (Self::loss(), when.max(self.updated));
        let status = Status::failed(&failure);
        Self { updated, status, message: Some(failure.message), ..self.clone() }
    }

    /// How much longer it must be kept.
    pub(crate) fn time_left(&self) -> Duration {
        let age = Timestamp::now().duration_since(self.created).try_into().unwrap_or_default();
        Duration::from_millis(self.ttl_ms).saturating_sub(age)
    }

    pub(crate) fn has_expired(&self) -> bool {
        self.time_left().is_zero()
    }

    pub(crate) fn write_members(&self, out: &mut Vec<u8>) {
        member(out, "taskId", &self.id);
        member(out, "status", self.status.name());
        if let Some(message) = &self.message {
            member(out, "statusMessage", message);
        }
        member(out, "createdAt", &format!("{:.3}", self.created));
        member(out, "lastUpdatedAt", &format!("{:.3}", self.updated));
        member(out, "ttlMs", &self.ttl_ms);
        member(out, "pollIntervalMs", &POLL_INTERVAL_MS);
        if let Some((name, json)) = self.status.detail() {
            raw_member(out, name, json);
        }
    }
}
