//! What a server needs from the other replicas, whatever carries it between them.

#![cfg_attr(not(feature = "redis"), allow(dead_code, reason = "only replicas use all of this"))]

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::changes::Change;
use super::session::{ClientAnswer, Session};
use crate::Level;
use crate::base::sync::BoxFuture;
use crate::protocol::failure::Failure;

/// Something that the replicas are doing, which fails if they cannot be reached.
pub(crate) type Relaying = BoxFuture<Result<(), Failure>>;

/// This replica's way to the others. Their shared tasks are a `tasks::Store`.
pub(crate) trait Sharing: Send + Sync {
    /// Queues a change for the others' subscribers.
    fn announce(&self, change: &Change);

    /// Sends the changes that are queued.
    fn flush(&self) -> Relaying;

    /// Fails if the others cannot be reached just now.
    fn reach(&self) -> Relaying;

    /// Waits until the others cannot be reached, and gives the error that says so.
    fn outage(&self) -> BoxFuture<Failure>;

    /// An id for a question of this replica's, by which the others know where its answer goes.
    fn question_id(&self) -> String;

    /// Tells the replicas that it may concern, and waits until they have acted.
    fn tell(&self, session: u128, news: SessionNews) -> Relaying;

    /// Counts a call against an allowance that the replicas share.
    fn debit(&self, account: &str, debit: Debit) -> BoxFuture<Result<Debited, Failure>>;

    /// Gives the others the pages of a long result, for `lifetime`.
    fn keep_pages(&self, id: &str, pages: Arc<[Arc<str>]>, lifetime: Duration) -> Relaying;

    /// The pages at these indexes, up to the first that is not there.
    fn load_pages(
        &self,
        id: &str,
        indexes: Range<usize>,
    ) -> BoxFuture<Result<Vec<Arc<str>>, Failure>>;

    fn drop_pages(&self, id: &str) -> Relaying;
}

/// What a call costs. A debt is a length of time, and is paid off as time passes.
#[derive(Clone, Copy)]
pub(crate) struct Debit {
    pub(crate) cost: Duration,
    /// A call that would take the debt past this is refused, and costs nothing.
    pub(crate) most: Duration,
}

pub(crate) struct Debited {
    pub(crate) is_allowed: bool,
    /// The debt afterwards.
    pub(crate) owed: Duration,
}

pub(crate) enum SessionNews {
    /// Every replica makes the edit, this one too.
    Edited(Edit),
    /// This replica has the session's one stream from now on.
    Streaming,
    /// An answer to the question with this id, which is not waiting here.
    Answered(String, ClientAnswer),
    /// A cancellation of the request with this id, as JSON, which is not running here.
    Cancelled(String),
}

/// A change to what is remembered of a session. Making one twice does no more than making it once.
#[derive(Clone)]
#[cfg_attr(feature = "redis", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "redis", serde(rename_all = "snake_case"))]
pub(crate) enum Edit {
    /// With the URI as the client spelt it.
    Subscribe(String),
    Unsubscribe(String),
    LogLevel(Level),
    End,
}

/// A replica's own copy of the sessions.
pub(crate) trait SessionTable: Send + Sync {
    fn find(&self, id: u128) -> Option<Arc<Session>>;

    fn edit(&self, id: u128, edit: Edit);

    /// Ends the session's stream, if it is here.
    fn oust(&self, id: u128);

    /// Every session that is remembered, as the edits that would make it.
    fn remembered(&self) -> Vec<(u128, Vec<Edit>)>;
}
