//! What replicas share through Redis.
//!
//! Each replica hears every [`Notice`], in one order, and keeps its own copy of what sessions have
//! asked for, so a plain call never waits for Redis. `membership` keeps the connection and catches up
//! after losing it.
//!
//! To keep a new kind of thing, add a method to [`Sharing`] that gives [`Replicas::run`] a [`Script`].
//! Its keys then have the right prefix, slot and node. `charge` is the smallest example.

mod address;
mod home;
mod link;
mod membership;
mod notice;
mod pages;
mod sessions;
mod tasks;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use redis::{FromRedisValue, RedisError};
use tokio::sync::{Notify, Semaphore, mpsc, watch};
use tokio::time::timeout;

use self::address::Address;
use self::home::Prefixes;
use self::link::{EVERYONE, Link, Script};
pub(crate) use self::membership::Membership;
use self::notice::Message;
use self::notice::{Notice, read_versioned};
pub(crate) use self::tasks::RedisStore;
use crate::SetupError;
use crate::base::seal;
use crate::base::sync::{BoxFuture, lock};
use crate::model::changes::{Change, too_much_watched};
use crate::model::sharing::{Debit, Debited, Relaying, SessionNews, Sharing};
use crate::protocol::failure::{Failure, FailureKind};

/// How long Redis, or another replica, has to answer.
const PATIENCE: Duration = Duration::from_secs(2);
/// A replica that is silent for this long is taken for dead.
const LEASE: Duration = Duration::from_secs(6);
/// With more changes than this waiting to be sent, the others are told that anything may have changed.
const MOST_UNSENT: usize = 4096;
/// The largest answer, or other message, that passes between replicas.
const MOST_RELAYED: usize = 1 << 20;
/// How many KiB a replica may have sent and had no receipt for. Redis drops a subscriber that is
/// 32 MiB behind, or 8 MiB for long.
const WINDOW_KIB: usize = 2048;

/// This replica's way to reach the others.
pub(crate) struct Replicas {
    address: Address,
    prefixes: Prefixes,
    /// This process, among the replicas.
    id: String,
    /// The name under which it holds its tasks. Each connection takes a new one, so that a task
    /// which has ended here cannot come back to life when Redis returns with older data.
    lease: Mutex<String>,
    most_sessions: usize,
    state: watch::Sender<State>,
    unsent: Mutex<Unsent>,
    has_unsent: Notify,
    /// Notified after an edit of a session, which may have evicted others.
    may_have_evicted: Notify,
    /// Held while changes are on their way, so that a server which is stopping can wait for them.
    sending: tokio::sync::Mutex<()>,
    window: Arc<Semaphore>,
    tickets_made: AtomicU64,
    /// Where the receipts for each ticket go.
    tickets: Mutex<HashMap<u64, mpsc::UnboundedSender<bool>>>,
}

enum State {
    Starting,
    Up { link: Link, recovered: Option<Instant> },
    Down,
}

#[derive(Default)]
struct Unsent {
    changes: IndexSet<Change>,
    has_overflowed: bool,
}

impl Replicas {
    pub(crate) fn new(
        url: &str,
        name: &str,
        most_sessions: usize,
    ) -> Result<Arc<Self>, SetupError> {
        let address = Address::parse(url)?;
        Ok(Arc::new(Self {
            prefixes: Prefixes::new(name, address.database()),
            address,
            id: seal::random_id(),
            lease: Mutex::new(seal::random_id()),
            most_sessions,
            state: watch::Sender::new(State::Starting),
            unsent: Mutex::default(),
            has_unsent: Notify::new(),
            may_have_evicted: Notify::new(),
            sending: tokio::sync::Mutex::default(),
            window: Arc::new(Semaphore::new(WINDOW_KIB)),
            tickets_made: AtomicU64::new(0),
            tickets: Mutex::default(),
        }))
    }

    /// Fails at once while Redis is down, but waits for the first attempt to reach it.
    async fn link(&self) -> Result<Link, Failure> {
        let mut state = self.state.subscribe();
        match state.wait_for(|state| !matches!(state, State::Starting)).await.as_deref() {
            Ok(State::Up { link, .. }) => Ok(link.clone()),
            _ => Err(unreachable()),
        }
    }

    fn lease(&self) -> String {
        lock(&self.lease).clone()
    }

    /// Whether other replicas may still be putting back what Redis lost.
    fn is_recovering(&self) -> bool {
        matches!(*self.state.borrow(), State::Up { recovered: Some(at), .. } if at.elapsed() < LEASE)
    }

    async fn run<T: FromRedisValue>(&self, script: &Script) -> Result<T, Failure> {
        self.link().await?.run(script).await.map_err(failed)
    }

    fn write(&self, notice: Notice, ticket: Option<u64>) -> Vec<u8> {
        Message::write(&self.id, ticket, notice)
    }

    async fn publish(&self, hearer: &str, message: Vec<u8>) -> Result<(), Failure> {
        self.link().await?.publish(hearer, message).await.map_err(failed)
    }

    /// The other replica that asked a question, if the id is one that it could have made.
    fn asker<'a>(&self, question: &'a str) -> Option<&'a str> {
        let is_id = |part: &str| part.len() == self.id.len();
        let (random, asker) = question.split_once('.')?;
        (is_id(random) && is_id(asker) && asker != self.id).then_some(asker)
    }

    /// Tells the replicas that it may concern, and waits until they have acted. True if one held
    /// what it is about.
    async fn ask(self: &Arc<Self>, notice: Notice) -> Result<bool, Failure> {
        let hearer = match &notice {
            Notice::Answered { question, .. } => match self.asker(question) {
                Some(asker) => asker.to_owned(),
                None => return Ok(false),
            },
            _ => EVERYONE.to_owned(),
        };
        self.ask_by(notice, |message| {
            let script = Script::new("return publish(ARGV[2], ARGV[3], ARGV[4])");
            script.arg(hearer).arg(message).arg(seal::milliseconds(PATIENCE))
        })
        .await
    }

    /// `publishing` makes a script that publishes the message, and gives the receipts to wait for.
    async fn ask_by(
        self: &Arc<Self>,
        notice: Notice,
        publishing: impl FnOnce(Vec<u8>) -> Script,
    ) -> Result<bool, Failure> {
        let ticket = Ticket(self.clone(), self.tickets_made.fetch_add(1, Ordering::Relaxed));
        let message = self.write(notice, Some(ticket.1));
        // The margin is for what surrounds an answer.
        if message.len() > MOST_RELAYED + 1024 {
            return Err(Failure::invalid_params(format!("The message is {}.", too_large())));
        }
        // Rounded down, so that small messages never wait behind large ones.
        let room = self.window.clone().acquire_many_owned((message.len() >> 10) as u32).await;
        let (script, (sender, mut receipts)) = (publishing(message), mpsc::unbounded_channel());
        lock(&self.tickets).insert(ticket.1, sender);
        // Apart, so that a client cannot give the room back early by disconnecting.
        let asking = tokio::spawn(async move {
            let (_room, ticket) = (room, ticket);
            let hearers = usize::try_from(ticket.0.run::<i64>(&script).await?)
                .map_err(|_| Failure::invalid_params(too_much_watched()))?;
            let was_held = async {
                for _ in 0..hearers {
                    if receipts.recv().await == Some(true) {
                        return true;
                    }
                }
                false
            };
            // A replica that is stuck must not stop the others.
            Ok(timeout(PATIENCE, was_held).await.unwrap_or(false))
        });
        asking.await.map_err(|_| unreachable())?
    }

    /// Sends the changes that are queued. If that fails, they are made up for the next time.
    async fn send_changes(&self) -> Result<(), Failure> {
        let _turn = self.sending.lock().await;
        let notice = {
            let mut unsent = lock(&self.unsent);
            let changes = std::mem::take(&mut unsent.changes);
            match std::mem::take(&mut unsent.has_overflowed) {
                true => Notice::AnythingChanged,
                false if changes.is_empty() => return Ok(()),
                false => Notice::Changed(changes.into_iter().collect()),
            }
        };
        let mut message = self.write(notice, None);
        if message.len() > MOST_RELAYED {
            message = self.write(Notice::AnythingChanged, None);
        }
        let mut in_doubt = InDoubt(Some(self));
        self.publish(EVERYONE, message).await?;
        in_doubt.0 = None;
        Ok(())
    }
}

impl Sharing for Arc<Replicas> {
    fn announce(&self, change: &Change) {
        let mut unsent = lock(&self.unsent);
        if unsent.changes.len() < MOST_UNSENT {
            unsent.changes.insert(change.clone());
        } else if !unsent.changes.contains(change) {
            unsent.has_overflowed = true;
        }
        self.has_unsent.notify_one();
    }

    fn flush(&self) -> Relaying {
        let this = self.clone();
        Box::pin(async move { this.send_changes().await })
    }

    fn reach(&self) -> Relaying {
        let this = self.clone();
        Box::pin(async move { this.link().await.map(drop) })
    }

    fn outage(&self) -> BoxFuture<Failure> {
        let mut state = self.state.subscribe();
        Box::pin(async move {
            let _ = state.wait_for(|state| matches!(state, State::Down)).await;
            unreachable()
        })
    }

    fn question_id(&self) -> String {
        format!("{}.{}", seal::random_id(), self.id)
    }

    fn tell(&self, session: u128, news: SessionNews) -> Relaying {
        let this = self.clone();
        Box::pin(async move {
            let notice = match news {
                SessionNews::Edited(edit) => return this.edit(session, edit).await,
                SessionNews::Streaming => Notice::Streaming { session },
                SessionNews::Answered(question, answer) => {
                    Notice::answered(session, question, answer)
                }
                SessionNews::Cancelled(request) => Notice::Cancelled { session, request },
            };
            this.ask(notice).await.map(drop)
        })
    }

    fn debit(&self, account: &str, debit: Debit) -> BoxFuture<Result<Debited, Failure>> {
        let script = Script::new(include_str!("rate.lua")).key(format!("rate:{account}"));
        let script = script.arg(debit.cost.as_micros()).arg(debit.most.as_micros());
        let this = self.clone();
        Box::pin(async move {
            let (is_allowed, owed) = this.run(&script).await?;
            Ok(Debited { is_allowed, owed: Duration::from_micros(owed) })
        })
    }

    fn keep_pages(&self, id: &str, pages: Arc<[Arc<str>]>, lifetime: Duration) -> Relaying {
        Box::pin(self.clone().upload_pages(id.into(), pages, lifetime))
    }

    fn load_pages(
        &self,
        id: &str,
        indexes: Range<usize>,
    ) -> BoxFuture<Result<Vec<Arc<str>>, Failure>> {
        Box::pin(self.clone().download_pages(id.into(), indexes))
    }

    fn drop_pages(&self, id: &str) -> Relaying {
        Box::pin(self.clone().delete_pages(id.into()))
    }
}

struct Ticket(Arc<Replicas>, u64);

impl Drop for Ticket {
    fn drop(&mut self) {
        lock(&self.0.tickets).remove(&self.1);
    }
}

/// Changes that may not have been sent, if this is dropped as it is.
struct InDoubt<'a>(Option<&'a Replicas>);

impl Drop for InDoubt<'_> {
    fn drop(&mut self) {
        if let Some(replicas) = self.0 {
            lock(&replicas.unsent).has_overflowed = true;
        }
    }
}

fn too_large() -> String {
    format!("larger than the {MOST_RELAYED} bytes that can pass between the server's replicas")
}

fn failed(error: RedisError) -> Failure {
    tracing::warn!("a Redis command failed: {error}");
    unreachable()
}

fn unreachable() -> Failure {
    let message = "This needs the Redis that the server's replicas share, which is unavailable. \
                   Try again shortly.";
    Failure::new(FailureKind::Unavailable, message)
}
