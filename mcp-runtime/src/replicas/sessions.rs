//! Sessions across replicas: their edits, kept in Redis and copied by every replica.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use redis::{Cmd, RedisResult};

use super::link::{EVERYONE, Link, Script};
use super::notice::Message;
use super::{Notice, PATIENCE, Replicas};
use crate::base::{seal, uri};
use crate::model::changes::WATCHED_BYTES;
use crate::model::session::IDLE_BYTES;
use crate::model::sharing::{Edit, SessionTable};
use crate::protocol::failure::Failure;

/// How many sessions are read or written in one round trip.
const PAGE: usize = 128;
pub(super) const LIVE: &str = "sessions";
pub(super) const ENDED: &str = "ended";
const EVICTED: &str = "sessions-evicted";

impl Replicas {
    /// Records an edit, and waits until every replica, this one too, has made it.
    pub(crate) async fn edit(self: &Arc<Self>, session: u128, edit: Edit) -> Result<(), Failure> {
        let notice = Notice::Edited { session, edit: edit.clone() };
        let recording = |message| self.recording(session, &edit, message, EVERYONE);
        self.ask_by(notice, recording).await.map(drop)
    }

    fn recording(&self, session: u128, edit: &Edit, message: Vec<u8>, hearer: &str) -> Script {
        let (action, field) = match edit {
            Edit::Subscribe(uri) => ("set", format!("uri:{}", uri::normalize(uri))),
            Edit::Unsubscribe(uri) => ("remove", format!("uri:{}", uri::normalize(uri))),
            Edit::LogLevel(_) => ("set", "level".into()),
            Edit::End => ("end", "end".into()),
        };
        let script = Script::new(include_str!("session.lua")).key(key_of(session)).key(LIVE);
        let script = script.key(ENDED).key("session-sizes").key("session-usage").key(EVICTED);
        let script = script.arg(session).arg(self.most_sessions).arg(IDLE_BYTES).arg(WATCHED_BYTES);
        script.arg(action).arg(field).arg(message).arg(hearer).arg(seal::milliseconds(PATIENCE))
    }

    /// Makes `table` agree with Redis on the sessions that Redis knows. Gives whether each ended.
    pub(super) async fn load_sessions(
        &self,
        link: &mut Link,
        table: &dyn SessionTable,
    ) -> RedisResult<HashMap<u128, bool>> {
        let mut listing = redis::pipe();
        for index in [LIVE, ENDED] {
            listing.zrange(link.key(index), 0, -1);
        }
        // Not a transaction, which Redis refuses when it is full.
        let indexes: [Vec<u128>; 2] = listing.query_async(&mut link.connection).await?;
        let ids = indexes.concat();
        let mut unreadable = None;
        for page in ids.chunks(PAGE) {
            let mut reading = redis::pipe();
            for &id in page {
                reading.hvals(link.key(&key_of(id)));
            }
            let stored: Vec<Vec<Vec<u8>>> = reading.query_async(&mut link.connection).await?;
            for (&id, messages) in page.iter().zip(stored) {
                match messages.iter().map(|json| Message::read(json)).collect() {
                    Ok(messages) => replace(table, id, messages),
                    Err(cause) => unreadable = Some(cause),
                }
            }
        }
        if let Some(cause) = unreadable {
            tracing::error!("ignored a session in Redis that is {cause}");
        }
        let [live, ended] = indexes.map(Vec::into_iter);
        Ok(live.map(|id| (id, false)).chain(ended.map(|id| (id, true))).collect())
    }

    /// Loads the sessions, and puts back those that Redis lacks.
    pub(super) async fn reconcile_sessions(
        &self,
        link: &mut Link,
        table: &dyn SessionTable,
    ) -> RedisResult<()> {
        let known = self.load_sessions(link, table).await?;
        let mut missing = table.remembered();
        missing.retain(|(id, edits)| {
            known.get(id).is_none_or(|has_ended| !has_ended && matches!(edits[..], [Edit::End]))
        });
        for page in missing.chunks(PAGE) {
            let mut writing = Vec::new();
            for &(session, ref edits) in page {
                for edit in edits {
                    let message = self.write(Notice::Edited { session, edit: edit.clone() }, None);
                    writing.push(self.recording(session, edit, message, ""));
                }
            }
            link.run_all::<()>(writing).await?;
        }
        if missing.is_empty() {
            return Ok(());
        }
        link.publish(EVERYONE, self.write(Notice::SessionsRestored, None)).await
    }
}

/// Deletes the sessions that were evicted to make room. The script that evicts them cannot, as
/// their keys are not known before it runs.
pub(super) async fn sweep(link: &mut Link) -> RedisResult<()> {
    loop {
        let listing = Cmd::srandmember_multiple(link.key(EVICTED), PAGE as isize);
        let evicted: Vec<u128> = listing.query_async(&mut link.connection).await?;
        if evicted.is_empty() {
            return Ok(());
        }
        let script = Script::new(include_str!("sweep.lua")).key(EVICTED).key(LIVE).key(ENDED);
        let script = evicted.into_iter().fold(script, |script, id| script.key(key_of(id)).arg(id));
        link.run::<()>(&script).await?;
    }
}

fn key_of(session: u128) -> String {
    format!("session:{session}")
}

fn replace(table: &dyn SessionTable, id: u128, messages: Vec<Message>) {
    let edits = messages.into_iter().filter_map(|message| match message.notice {
        Notice::Edited { edit, .. } => Some(edit),
        _ => None,
    });
    let edits: Vec<_> = edits.collect();
    let wanted: HashSet<_> = edits.iter().filter_map(Edit::subscription).collect();
    for held in table.find(id).map(|session| session.edits()).unwrap_or_default() {
        if let Some(uri) = held.subscription().filter(|uri| !wanted.contains(uri)) {
            table.edit(id, Edit::Unsubscribe(uri.into()));
        }
    }
    edits.into_iter().for_each(|edit| table.edit(id, edit));
}
