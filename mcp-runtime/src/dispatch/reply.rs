//! Replies, and the one place that adds what a revision requires of every result.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::running::InFlight;
use super::trace::Watch;
use crate::base::budget::SMALL;
use crate::base::seal;
use crate::base::wire::{self, close, key, list_member, member, raw_member};
use crate::model::catalog::Listing;
use crate::model::core::Core;
use crate::model::item::Ready;
use crate::protocol::envelope::meta_keys;
use crate::protocol::failure::{Failure, FailureKind};
use crate::protocol::revision::{Feature, Object};
use crate::{Cache, Contents, Message, Revision, ToolResult};

/// What a reply takes around its result, beside the id and the server's name and version.
const ENVELOPE_SIZE: usize = 256;

pub(crate) type Outcome = Result<Body, Failure>;

/// What a successful reply holds.
pub(crate) enum Body {
    Empty,
    Object(Object),
    Discovery(Object, Cache),
    /// The result of an extension's method, with its `_meta`.
    Method(Map<String, Value>, Option<Cache>),
    Page {
        key: &'static str,
        listing: Arc<Listing>,
        range: Range<usize>,
        cache: Cache,
    },
    Tool(ToolResult),
    Contents(Vec<Contents>, Cache),
    Messages(Arc<dyn Ready>, Vec<Message>),
    InputRequired {
        /// `None` if the round ends only so that the next has state.
        questions: Option<Object>,
        state: String,
    },
    SubscriptionEnded,
    #[cfg(feature = "tasks")]
    Task {
        record: Arc<crate::model::tasks::Record>,
        is_new: bool,
    },
}

pub(crate) enum Reply {
    Success { to: Addressee, revision: Revision, body: Body },
    Failure { to: Option<Addressee>, failure: Failure },
    Batch(Vec<Reply>),
}

/// The request that a reply answers.
pub(crate) enum Addressee {
    /// JSON text.
    Id(Box<str>),
    /// Keeps the request in flight until its reply has been queued.
    InFlight(InFlight),
    /// The watch reports when the reply is dropped, which is after it has been written.
    Watched(Box<(Box<Watch>, Addressee)>),
}

impl Addressee {
    fn id(&self) -> &str {
        match self {
            Self::Id(id) => id,
            Self::InFlight(request) => request.id(),
            Self::Watched(watched) => watched.1.id(),
        }
    }

    fn overflowed(&self, code: Option<i32>) {
        if let Self::Watched(watched) = self {
            watched.0.overflowed(code);
        }
    }
}

impl Reply {
    pub(super) fn new(to: Addressee, revision: Revision, outcome: Outcome) -> Self {
        match outcome {
            Ok(body) => Self::Success { to, revision, body },
            Err(failure) => Self::Failure { to: Some(to), failure },
        }
    }

    pub(crate) fn failure(id: Option<Box<str>>, failure: Failure) -> Self {
        Self::Failure { to: id.map(Addressee::Id), failure }
    }

    pub(super) fn watched_by(self, watch: Box<Watch>) -> Self {
        let watched = |to| Addressee::Watched(Box::new((watch, to)));
        match self {
            Self::Success { to, revision, body } => {
                Self::Success { to: watched(to), revision, body }
            }
            Self::Failure { to, failure } => Self::Failure { to: to.map(watched), failure },
            batch @ Self::Batch(_) => batch,
        }
    }

    pub(super) fn scopes_lacking(&self) -> Option<impl Iterator<Item = &str>> {
        let Self::Failure { failure, .. } = self else { return None };
        failure.required_scopes()
    }

    /// Writes the reply as one line of at most `most` bytes, for which the budget has room.
    pub(crate) fn write_line(&self, core: &Core, most: usize, out: &mut Vec<u8>) {
        self.write_within(core, most, out.len(), out);
        out.push(b'\n');
    }

    /// `line` is where the line began, which for a batch's reply is before the earlier ones.
    fn write_within(&self, core: &Core, most: usize, line: usize, out: &mut Vec<u8>) {
        let start = out.len();
        self.write(core, most, usize::MAX, out);
        // A tool's result, which may be long, has had its own escaped in order to be weighed.
        let is_escaped = matches!(self, Self::Success { to, body: Body::Tool(_), .. }
            if to.id().is_ascii() && core.signature.is_ascii());
        if !is_escaped {
            wire::escape_line_separators(out, start);
        }
        let size = out.len() - start;
        // A batch's replies have each been weighed, and a refusal is no smaller than a short reply.
        let is_exempt = size <= ENVELOPE_SIZE || matches!(self, Self::Batch(_));
        // A buffer that grows by doubling may take twice its length.
        let fits = |length| length <= SMALL || core.budget.fits(2 * length);
        if size <= most && (is_exempt || fits(out.len() - line)) {
            return;
        }
        out.truncate(start);
        let to = match self {
            Self::Success { to, .. } => Some(to),
            Self::Failure { to, .. } => to.as_ref(),
            Self::Batch(replies) => return self.write(core, most, most / replies.len() - 1, out),
        };
        let message = if size > most {
            format!("The reply is {}.", crate::protocol::content::too_large(size, most))
        } else {
            format!(
                "The request ran, but its reply of {size} bytes has no room (`Limits::memory`)."
            )
        };
        tracing::warn!("a request failed. {message}");
        let failure = Failure::new(FailureKind::Internal, message);
        to.into_iter().for_each(|to| to.overflowed(Some(failure.code())));
        Self::failure(to.map(|to| to.id().into()), failure).write(core, most, most, out);
    }

    /// `share` is the room for each reply of a batch.
    fn write(&self, core: &Core, most: usize, share: usize, out: &mut Vec<u8>) {
        let open = |id: Option<&str>, out: &mut Vec<u8>| {
            out.extend_from_slice(br#"{"jsonrpc":"2.0","#);
            if let Some(id) = id {
                raw_member(out, "id", id);
            }
        };
        match self {
            Self::Success { to, revision, body } => {
                let id = to.id();
                open(Some(id), out);
                out.extend_from_slice(br#""result":{"#);
                let room = most.saturating_sub(id.len() + core.signature.len() + ENVELOPE_SIZE);
                body.write_members(to, *revision, room, core, out);
                if revision.has(Feature::Stateless) {
                    body.write_stateless_members(id, *revision, core, out);
                }
                close(out, b'}');
                out.push(b'}');
            }
            Self::Failure { to, failure } => {
                open(to.as_ref().map(Addressee::id), out);
                key(out, "error");
                failure.write(out);
                out.push(b'}');
            }
            Self::Batch(replies) => {
                let line = out.len();
                out.push(b'[');
                for reply in replies {
                    reply.write_within(core, share, line, out);
                    out.push(b',');
                }
                close(out, b']');
            }
        }
    }
}

impl Body {
    fn write_members(
        &self,
        to: &Addressee,
        revision: Revision,
        room: usize,
        core: &Core,
        out: &mut Vec<u8>,
    ) {
        match self {
            Self::Empty | Self::SubscriptionEnded => {}
            Self::Object(object) | Self::Discovery(object, _) => wire::members(out, object),
            Self::Method(members, _) => wire::members(out, members),
            Self::Page { key: name, listing, range, .. } => {
                key(out, name);
                out.push(b'[');
                out.extend_from_slice(listing.entries(range));
                close(out, b']');
                out.push(b',');
                if range.end < listing.len() {
                    member(out, "nextCursor", &range.end.to_string());
                }
            }
            #[cfg(feature = "tasks")]
            Self::Task { record, .. } => record.write_members(out),
            Self::Tool(result) => {
                let server = revision.has(Feature::Stateless).then_some(&*core.signature);
                if !result.write_members(revision, room, server, out) {
                    to.overflowed(None);
                }
            }
            Self::Contents(parts, _) => {
                list_member(out, "contents", parts, |part, out| part.write(revision, out))
            }
            Self::Messages(prompt, messages) => {
                if let Some(description) = &prompt.about().description {
                    member(out, "description", description);
                }
                list_member(out, "messages", messages, |message, out| message.write(revision, out));
            }
            Self::InputRequired { questions, state } => {
                if let Some(questions) = questions {
                    member(out, "inputRequests", questions);
                }
                member(out, "requestState", state);
            }
        }
    }

    fn write_stateless_members(
        &self,
        id: &str,
        revision: Revision,
        core: &Core,
        out: &mut Vec<u8>,
    ) {
        let result_type = match self {
            Self::InputRequired { .. } => r#""input_required""#,
            #[cfg(feature = "tasks")]
            Self::Task { is_new: true, .. } => r#""task""#,
            _ => r#""complete""#,
        };
        raw_member(out, "resultType", result_type);
        let cache = match self {
            Self::Method(_, cache) => cache.as_ref(),
            Self::Page { cache, .. } | Self::Contents(_, cache) | Self::Discovery(_, cache) => {
                Some(cache)
            }
            _ => None,
        };
        if let Some(cache) = cache {
            member(out, "ttlMs", &seal::milliseconds(cache.lifetime));
            member(out, "cacheScope", if cache.public { "public" } else { "private" });
        }
        if matches!(self, Self::Method(..))
            || matches!(self, Self::Tool(result) if !result.meta.is_empty())
        {
            return;
        }
        out.extend_from_slice(br#""_meta":{"#);
        match self {
            Self::Discovery(..) => {
                member(out, meta_keys::SERVER_INFO, &core.identity.describe(revision))
            }
            _ => raw_member(out, meta_keys::SERVER_INFO, &core.signature),
        }
        if let Self::SubscriptionEnded = self {
            raw_member(out, meta_keys::SUBSCRIPTION, id);
        }
        close(out, b'}');
    }
}
