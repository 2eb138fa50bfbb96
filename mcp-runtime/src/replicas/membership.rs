//! Keeps a replica connected: holds its lease, acts on notices, and catches up after an outage.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redis::{AsyncConnectionConfig, Cmd, PushInfo, PushKind, RedisResult, Value};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::address::Node;
use super::home::Home;
use super::link::{EVERYONE, Link, Script};
use super::notice::Message;
use super::{LEASE, Notice, PATIENCE, RedisStore, Replicas, State, sessions};
use crate::Result;
use crate::base::seal::{milliseconds, random_id};
use crate::base::sync::{lock, race};
use crate::model::changes::Change;
use crate::model::core::Core;
use crate::model::sharing::SessionTable;

const HEARTBEAT: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// A replica that falls this many KiB behind connects afresh, and catches up that way.
const MOST_UNREAD_KIB: usize = 32 << 10;

/// A message, with its room in the inbox.
type Unread = (Vec<u8>, OwnedSemaphorePermit);

/// What a replica has learnt of Redis, which outlasts a connection.
#[derive(Default)]
struct Learnt {
    nodes: Vec<Node>,
    evicting_policy: Option<String>,
}

pub(crate) struct Membership {
    pub(crate) replicas: Arc<Replicas>,
    pub(crate) tasks: RedisStore,
    pub(crate) core: Arc<Core>,
    pub(crate) sessions: Box<dyn SessionTable>,
}

impl Membership {
    /// Runs for as long as the server serves.
    pub(crate) async fn keep(self) {
        // Nothing may wait for a first attempt that will never finish.
        struct Ended(Arc<Replicas>);
        impl Drop for Ended {
            fn drop(&mut self) {
                self.0.state.send_replace(State::Down);
            }
        }
        let _ended = Ended(self.replicas.clone());
        let (mut last_cause, mut learnt) = (None, Learnt::default());
        loop {
            let ending = self.attend(&mut learnt).await;
            let was_up = matches!(self.replicas.state.send_replace(State::Down), State::Up { .. });
            *lock(&self.replicas.lease) = random_id();
            let cause = Some(match ending {
                Ok(Evicted(policy)) => format!(
                    "Redis has dropped this replica's lease, and may have evicted tasks and \
                     sessions too: {}",
                    eviction_advice(&policy)
                ),
                Err(error) => {
                    format!("Redis is unavailable, and only plain calls are served: {error:?}")
                }
            });
            if let Some(cause) = cause.as_ref().filter(|_| was_up || cause != last_cause) {
                tracing::warn!("{cause}");
            }
            last_cause = cause;
            sleep(RECONNECT_PAUSE).await;
        }
    }

    /// Connects, catches up, and serves until something fails.
    async fn attend(&self, learnt: &mut Learnt) -> Result<Evicted> {
        let replicas = &self.replicas;
        let home = Home::find(&replicas.address, &replicas.prefixes, &mut learnt.nodes).await?;
        let ((sender, inbox), broken) = (mpsc::unbounded_channel(), Arc::new(Notify::new()));
        let mut drivers = JoinSet::new();
        // Two, as Redis cuts off a subscriber that is sent much at once, such as a large result.
        let mut listener =
            self.connect(&home, sender.clone(), broken.clone(), &mut drivers).await?;
        let mut link = self.connect(&home, sender, broken.clone(), &mut drivers).await?;
        let policy = link.evicting_policy().await;
        if let Some(policy) = policy.as_ref().filter(|_| policy != learnt.evicting_policy) {
            let advice = eviction_advice(policy);
            tracing::error!("Redis will evict tasks and sessions when it is full: {advice}");
        }
        learnt.evicting_policy = policy;
        // First, so that whatever changes while it catches up is heard afterwards.
        for channel in [EVERYONE, &replicas.id].map(|hearer| link.channel(hearer)) {
            listener.connection.subscribe(channel).await.map_err(|error| match error.code() {
                Some("NOPERM") => {
                    format!("its user needs the ACL rule `&{}*`", replicas.prefixes.untagged)
                }
                _ => error.to_string(),
            })?;
        }
        listener.run::<()>(&self.renewal("joining")).await?;
        let serving = async {
            self.tasks.restore(&self.core.tasks, &mut link).await?;
            replicas.reconcile_sessions(&mut link, &*self.sessions).await?;
            let is_back = matches!(*replicas.state.borrow(), State::Down);
            let recovered = is_back.then(Instant::now);
            self.core.handle.note_all(|_| true);
            replicas.state.send_replace(State::Up { link: link.clone(), recovered });
            if is_back {
                tracing::warn!("Redis is available again");
            }
            let upkeep = race(self.probe(&home, link.clone()), self.sweep(link.clone()));
            let Err(error) =
                race(self.listen(inbox, link), race(self.send_changes(), upkeep)).await;
            Err(error)
        };
        let lost = async {
            broken.notified().await;
            Err("the connection was lost".into())
        };
        race(lost, race(self.hold_lease(listener), serving)).await
    }

    async fn connect(
        &self,
        home: &Home,
        inbox: mpsc::UnboundedSender<Unread>,
        broken: Arc<Notify>,
        drivers: &mut JoinSet<()>,
    ) -> Result<Link> {
        let room = Arc::new(Semaphore::new(MOST_UNREAD_KIB));
        let hear = move |mut push: PushInfo| {
            let is_broken = match (push.kind, push.data.pop()) {
                (PushKind::Message, Some(Value::BulkString(json))) => {
                    let room = room.clone().try_acquire_many_owned((json.len() >> 10) as u32 + 1);
                    room.ok().is_none_or(|room| inbox.send((json, room)).is_err())
                }
                (kind, _) => kind == PushKind::Disconnection,
            };
            if is_broken {
                broken.notify_one();
            }
            Ok::<(), Infallible>(())
        };
        let config = AsyncConnectionConfig::new().set_push_sender(hear);
        let connection = self.replicas.address.connect(home.node.as_ref(), config, drivers).await?;
        Ok(Link { connection, prefix: home.prefix.clone() })
    }

    fn renewal(&self, role: &str) -> Script {
        let script = Script::new(include_str!("lease.lua")).arg(self.replicas.lease());
        script.arg(milliseconds(LEASE)).arg(milliseconds(PATIENCE)).arg(role)
    }

    async fn hold_lease(&self, mut listener: Link) -> Result<Evicted> {
        let joined = Instant::now();
        loop {
            sleep(HEARTBEAT).await;
            // After an outage, the others get a whole lease in which to come back.
            let role = if joined.elapsed() > LEASE { "judging" } else { "holding" };
            match listener.run(&self.renewal(role)).await? {
                ..0_i64 => {
                    let evicted = listener.evicting_policy().await.map(Evicted);
                    return Ok(evicted.ok_or("it had dropped this replica's lease")?);
                }
                0 => {}
                _ => {
                    let message = self.replicas.write(Notice::ReplicaLost, None);
                    listener.publish(EVERYONE, message).await?;
                }
            }
        }
    }

    /// Notices a connection that has hung, and other replicas that use the other prefix.
    async fn probe(&self, home: &Home, mut link: Link) -> Result<Infallible> {
        loop {
            sleep(HEARTBEAT).await;
            if home.is_in_cluster {
                Cmd::ping().exec_async(&mut link.connection).await?;
            } else if self.replicas.prefixes.in_use(&mut link.connection).await?
                != Some(link.prefix.clone())
            {
                return Err("the keys of version 0.1.0 have appeared in it, or gone".into());
            }
        }
    }

    async fn sweep(&self, mut link: Link) -> Result<Infallible> {
        loop {
            sessions::sweep(&mut link).await?;
            self.replicas.may_have_evicted.notified().await;
        }
    }

    async fn send_changes(&self) -> Result<Infallible> {
        loop {
            self.replicas
                .send_changes()
                .await
                .map_err(|_| "it did not take a change notification")?;
            self.replicas.has_unsent.notified().await;
        }
    }

    async fn listen(
        &self,
        mut inbox: mpsc::UnboundedReceiver<Unread>,
        mut link: Link,
    ) -> Result<Infallible> {
        let mut has_complained = false;
        while let Some((json, _room)) = inbox.recv().await {
            match Message::read(&json) {
                Ok(message) => self.act(message, &mut link).await?,
                Err(cause) if !std::mem::replace(&mut has_complained, true) => {
                    tracing::error!("ignoring a replica's messages, as one is {cause}");
                }
                Err(_) => {}
            }
        }
        Err("the connection was lost".into())
    }

    async fn act(
        &self,
        Message { from, ticket, notice, .. }: Message,
        link: &mut Link,
    ) -> RedisResult<()> {
        let (replicas, server, sessions) = (&self.replicas, &self.core.handle, &*self.sessions);
        let (is_own, mut was_held, mut order) = (from == replicas.id, false, None);
        match notice {
            Notice::Edited { session, edit } => {
                sessions.edit(session, edit);
                if is_own {
                    replicas.may_have_evicted.notify_one();
                }
            }
            Notice::ReplicaLost => server.note_all(|change| matches!(change, Change::Task(_))),
            Notice::Receipt { ticket, was_held } => {
                lock(&replicas.tickets).get(&ticket).map(|receipts| receipts.send(was_held));
            }
            // The sender has done the rest for itself.
            _ if is_own => {}
            Notice::Changed(changes) => changes.iter().for_each(|change| server.note(change)),
            Notice::AnythingChanged => server.note_all(|_| true),
            Notice::SessionsRestored => drop(replicas.load_sessions(link, sessions).await?),
            Notice::Streaming { session } => sessions.oust(session),
            Notice::Answered { session, question, response } => {
                let question = sessions.find(session).and_then(|it| it.take_question(&question));
                let response = response.map(|json| json.get().into());
                was_held = question.is_some_and(|question| question.send(response).is_ok());
            }
            Notice::Cancelled { session, request } => {
                was_held = sessions.find(session).is_some_and(|session| session.cancel(&request));
            }
            Notice::Commanded { task, command } => order = Some((task, command)),
        }
        let Some(ticket) = ticket else { return Ok(()) };
        let (replicas, tasks) = (replicas.clone(), self.core.tasks.clone());
        // Apart, so that no notice waits for another's receipt.
        tokio::spawn(timeout(PATIENCE, async move {
            if let Some((task, command)) = order {
                was_held = tasks.command_here(&task, command).await.is_ok();
            }
            let receipt = Notice::Receipt { ticket, was_held };
            replicas.publish(&from, replicas.write(receipt, None)).await
        }));
        Ok(())
    }
}

/// A lease has gone from a Redis with this policy of eviction.
struct Evicted(String);

fn eviction_advice(policy: &str) -> String {
    format!("its `maxmemory-policy` is `{policy}`; set it to `noeviction`")
}
