//! Sessions for clients with a handshake. The id is a sealed token that holds the client, so any
//! replica can serve it. The table has only the sessions that are busy or have asked for something.

#[cfg(feature = "redis")]
mod shared;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use http::{HeaderName, HeaderValue, StatusCode};
use tokio::sync::oneshot;

use super::response::HttpFailure;
use crate::base::sync::lock;
use crate::base::{json, seal};
use crate::model::core::Core;
use crate::model::session::Session;
use crate::model::slots::Slot;
use crate::protocol::failure::Failure;
use crate::{Caller, Client};

pub(super) static SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

const DAY: Duration = Duration::from_secs(24 * 3600);
/// Long, because some clients never start a new session.
const TOKEN_LIFETIME: Duration = DAY.saturating_mul(365);

type Id = u128;

pub(crate) struct Sessions {
    core: Arc<Core>,
    most: usize,
    table: Mutex<Table>,
}

/// The token that a connection last sent. Its next is usually the same, and need not be unsealed.
#[derive(Default)]
pub(super) struct LastOpened(Mutex<Option<Opened>>);

struct Opened {
    token: Box<[u8]>,
    caller: Option<Box<str>>,
    id: Id,
    client: Arc<Client>,
}

#[derive(Default)]
struct Table {
    entries: HashMap<Id, Entry>,
    /// The entries that have no lease, oldest first, with their weights.
    idle: BTreeMap<(Instant, Id), usize>,
    idle_bytes: usize,
    /// When the first set is full it replaces the second.
    ended: [HashSet<Id>; 2],
}

#[derive(Default)]
struct Entry {
    session: Arc<Session>,
    leases: usize,
    idle_since: Option<Instant>,
    /// The stream of change notifications, which ends when the sender is dropped.
    stream: Option<(oneshot::Sender<()>, Slot)>,
}

impl Sessions {
    pub(super) fn new(core: Arc<Core>, most: usize) -> Self {
        Self { core, most, table: Mutex::default() }
    }

    /// A token opens only on this server, and for the caller who got it.
    fn binding(&self, caller: Option<&Caller>) -> Vec<u8> {
        let mut binding = Vec::new();
        json::write(&mut binding, &("session", &self.core.identity.name, caller.map(Caller::id)));
        binding
    }

    /// The id of a new session.
    pub(super) fn issue(&self, client: &Client, caller: Option<&Caller>) -> HeaderValue {
        let mut contents = seal::random::<{ size_of::<Id>() }>().to_vec();
        json::write(&mut contents, &client.to_handshake());
        let token = self.core.sealer.seal(&contents, &self.binding(caller), TOKEN_LIFETIME);
        token.try_into().expect("base64 is valid in a header")
    }

    /// `last` is the connection's, if the server accepted it itself.
    pub(super) fn open(
        self: &Arc<Self>,
        token: &HeaderValue,
        caller: Option<&Caller>,
        last: Option<&LastOpened>,
    ) -> Result<Lease, HttpFailure> {
        self.lease_for(token, caller, last.unwrap_or(&LastOpened::default())).ok_or_else(|| {
            let message = format!(
                "The session has ended, is another caller's, or comes from a server that does not \
                 share this one's {}. Send `initialize` to start another.",
                seal::KEYS_VARIABLE
            );
            HttpFailure::new(StatusCode::NOT_FOUND, message)
        })
    }

    fn lease_for(
        self: &Arc<Self>,
        token: &HeaderValue,
        caller: Option<&Caller>,
        last: &LastOpened,
    ) -> Option<Lease> {
        let mut last = lock(&last.0);
        last.take_if(|it| {
            *it.token != *token.as_bytes() || it.caller.as_deref() != caller.map(Caller::id)
        });
        if last.is_none() {
            *last = self.unseal(token, caller);
        }
        let opened = last.as_ref()?;
        let lease = self.lease(opened.id)?;
        lease.session.set_handshake(opened.client.clone());
        Some(lease)
    }

    fn unseal(&self, token: &HeaderValue, caller: Option<&Caller>) -> Option<Opened> {
        let contents = self.core.sealer.open(token.to_str().ok()?, &self.binding(caller)).ok()?;
        let (&id, client) = contents.split_first_chunk()?;
        Some(Opened {
            token: token.as_bytes().into(),
            caller: caller.map(|caller| caller.id().into()),
            id: Id::from_be_bytes(id),
            client: Arc::new(Client::from_handshake(client)?),
        })
    }

    /// Any session but one that has ended.
    fn lease(self: &Arc<Self>, id: Id) -> Option<Lease> {
        let Table { entries, idle, idle_bytes, ended } = &mut *lock(&self.table);
        if ended.iter().any(|ended| ended.contains(&id)) {
            return None;
        }
        let entry = entries.entry(id).or_default();
        if self.core.handle.sharing().is_some() {
            entry.session.shared_id.get_or_init(|| id);
        }
        if let Some(since) = entry.idle_since.take() {
            *idle_bytes -= idle.remove(&(since, id)).unwrap_or(0);
        }
        entry.leases += 1;
        Some(Lease { sessions: self.clone(), id, session: entry.session.clone() })
    }
}

/// Keeps a session in the table while a request or a stream uses it.
pub(super) struct Lease {
    sessions: Arc<Sessions>,
    pub(super) id: Id,
    pub(super) session: Arc<Session>,
}

impl Lease {
    /// Becomes the session's one stream, in place of any other, unless too many are open. The
    /// receiver is woken when this one is replaced in turn; drop it before the lease.
    pub(super) fn claim_stream(
        &self,
        caller: Option<&Arc<Caller>>,
    ) -> Result<oneshot::Receiver<()>, Failure> {
        let mut table = lock(&self.sessions.table);
        let stream = &mut table.entries.get_mut(&self.id).expect("its lease keeps it").stream;
        let slot = match stream.take() {
            Some((_, slot)) => slot,
            None => self.sessions.core.stream_slots.take(caller)?,
        };
        let (sender, replaced) = oneshot::channel();
        *stream = Some((sender, slot));
        Ok(replaced)
    }

    /// Ends the session, and everything that it has in flight.
    pub(super) fn end(self) {
        let mut table = lock(&self.sessions.table);
        if table.ended[0].len() >= self.sessions.most {
            table.ended[1] = std::mem::take(&mut table.ended[0]);
        }
        table.ended[0].insert(self.id);
        drop(table);
        self.session.cancel_all();
        self.session.close();
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Table { entries, idle, idle_bytes, .. } = &mut *lock(&self.sessions.table);
        let Some(entry) = entries.get_mut(&self.id) else { return };
        entry.stream.take_if(|(sender, _)| sender.is_closed());
        entry.leases -= 1;
        if entry.leases > 0 {
            return;
        }
        if !self.session.is_worth_keeping() {
            entries.remove(&self.id);
            return;
        }
        let (now, weight) = (Instant::now(), self.session.weight());
        entry.idle_since = Some(now);
        idle.insert((now, self.id), weight);
        *idle_bytes += weight;
        // A shared session that is idle here may have its stream on another replica.
        let may_age = self.session.shared_id.get().is_none();
        // A forgotten session goes on working, without its subscriptions and log level.
        while let Some((&oldest, _)) = idle.first_key_value() {
            let forgotten = if idle.len() > self.sessions.most || may_age && now - oldest.0 > DAY {
                oldest
            } else if *idle_bytes > self.sessions.core.limits.memory / 8 {
                // Idle sessions never give their charge back, so they get only a part of the budget.
                // The largest, so that a few greedy sessions cannot push out the many small ones.
                idle.iter().max_by_key(|(_, weight)| **weight).map_or(oldest, |(key, _)| *key)
            } else {
                break;
            };
            *idle_bytes -= idle.remove(&forgotten).unwrap_or(0);
            entries.remove(&forgotten.1);
        }
    }
}
