//! Why a token was not accepted, and the warnings that tell the server's operator.

use std::collections::HashMap;
use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::Rejection;
use crate::base::sync::lock;

/// The least time between two warnings of one kind.
const QUIET: Duration = Duration::from_secs(60);

/// A [`Rejection`], with what only the operator is told.
#[derive(Clone)]
pub(super) struct Denial {
    pub(super) rejection: Rejection,
    /// What came and what was expected.
    evidence: String,
    /// Whether the words are an author's, which may differ for every token.
    is_authored: bool,
}

impl Denial {
    /// `reason` goes to the client, and must quote nothing from the token.
    pub(super) fn invalid(reason: impl Into<String>) -> Self {
        Self { is_authored: false, ..Self::authored(Rejection::Invalid(reason.into())) }
    }

    pub(super) fn unavailable(cause: impl Into<String>) -> Self {
        Self { is_authored: false, ..Self::authored(Rejection::Unavailable(cause.into())) }
    }

    pub(super) fn authored(rejection: Rejection) -> Self {
        Self { rejection, evidence: String::new(), is_authored: true }
    }

    pub(super) fn because(self, evidence: String) -> Self {
        Self { evidence, ..self }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Rejection::Invalid(text) | Rejection::Unavailable(text)) = &self.rejection;
        let gap = if self.evidence.is_empty() { "" } else { " " };
        write!(f, "{text}{gap}{}", self.evidence)
    }
}

/// Anybody can send bad tokens, so warnings are limited. Each kind has its own limit, so that a
/// scanner's junk does not hide a wrong audience.
#[derive(Default)]
pub(super) struct Warnings {
    /// For each kind, when it was last logged, and how many have been left out since.
    kinds: Mutex<HashMap<String, (Option<Instant>, u64)>>,
}

impl Warnings {
    pub(super) fn report(&self, denial: &Denial) {
        let (what, kind) = match &denial.rejection {
            Rejection::Invalid(reason) if !denial.is_authored => ("refused a token", &**reason),
            Rejection::Invalid(_) => ("refused a token", "by the author's code"),
            Rejection::Unavailable(_) => ("cannot check a token", "unavailable"),
        };
        match self.is_due(kind) {
            Some(0) => tracing::warn!("{what}: {denial}"),
            Some(more) => tracing::warn!("{what}: {denial} ({more} more since the last warning)"),
            None => tracing::debug!("{what}: {denial}"),
        }
    }

    /// If a warning of this kind is due, how many were left out before it.
    fn is_due(&self, kind: &str) -> Option<u64> {
        let mut kinds = lock(&self.kinds);
        let (last, left_out) = kinds.entry(kind.into()).or_default();
        if last.is_some_and(|last| last.elapsed() < QUIET) {
            *left_out += 1;
            return None;
        }
        *last = Some(Instant::now());
        Some(std::mem::take(left_out))
    }
}
