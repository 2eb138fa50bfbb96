//! Keeps a replica connected: holds its lease, acts on notices, and catches up after an outage.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, PushInfo, PushKind, RedisError, RedisResult, Value};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::notice::Message;
use super::{LEASE, Notice, PATIENCE, RedisStore, Replicas, State};
use crate::base::seal::{milliseconds, random_id};
use crate::base::sync::{lock, race};
use crate::model::changes::Change;
use crate::model::core::Core;
use crate::model::sharing::SessionTable;
use crate::{Error, Result};

const HEARTBEAT: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// A replica that falls this many KiB behind connects afresh, and catches up that way.
const MOST_UNREAD_KIB: usize = 32 << 10;

/// A message, with its room in the inbox.
type Unread = (Vec<u8>, OwnedSemaphorePermit);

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
        let mut last_cause = None;
        loop {
            let Err(error) = self.attend().await;
            let was_up = matches!(self.replicas.state.send_replace(State::Down), State::Up { .. });
            *lock(&self.replicas.lease) = random_id();
            let cause = Some(format!("{error:?}"));
            if was_up || cause != last_cause {
                tracing::warn!("Redis is unavailable, and only plain calls are served: {error:?}");
            }
            last_cause = cause;
            sleep(RECONNECT_PAUSE).await;
        }
    }

    /// Connects, catches up, and serves until something fails.
    async fn attend(&self) -> Result<Infallible> {
        let replicas = &self.replicas;
        let ((sender, inbox), broken) = (mpsc::unbounded_channel(), Arc::new(Notify::new()));
        let mut drivers = JoinSet::new();
        // Two, as Redis cuts off a subscriber that is sent much at once, such as a large result.
        let mut listener = self.connect(sender.clone(), broken.clone(), &mut drivers).await?;
        let mut connection = self.connect(sender, broken.clone(), &mut drivers).await?;
        // First, so that whatever changes while it catches up is heard afterwards.
        for channel in [replicas.common_channel(), replicas.channel_of(&replicas.id)] {
            listener.subscribe(channel).await?;
        }
        self.renewal("joining").exec_async(&mut listener).await?;
        let serving = async {
            self.tasks.restore(&self.core.tasks, &mut connection).await?;
            replicas.reconcile_sessions(&mut connection, &*self.sessions).await?;
            let is_back = matches!(*replicas.state.borrow(), State::Down);
            let recovered = is_back.then(Instant::now);
            self.core.handle.note_all(|_| true);
            replicas.state.send_replace(State::Up { connection: connection.clone(), recovered });
            if is_back {
                tracing::warn!("Redis is available again");
            }
            let probed = probe(connection.clone());
            race(self.listen(inbox, connection), race(self.send_changes(), probed)).await
        };
        let lost = async {
            broken.notified().await;
            Err("the connection was lost".into())
        };
        race(lost, race(self.hold_lease(listener), serving)).await
    }

    async fn connect(
        &self,
        inbox: mpsc::UnboundedSender<Unread>,
        broken: Arc<Notify>,
        drivers: &mut JoinSet<()>,
    ) -> Result<MultiplexedConnection> {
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
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE))
            .set_push_sender(hear);
        self.replicas.address.connect(config, drivers).await.map_err(refusal)
    }

    fn renewal(&self, role: &str) -> Cmd {
        let mut script = self.replicas.script(include_str!("lease.lua"));
        script.arg(self.replicas.lease()).arg(milliseconds(LEASE)).arg(milliseconds(PATIENCE));
        script.arg(role);
        script
    }

    async fn hold_lease(&self, mut listener: MultiplexedConnection) -> Result<Infallible> {
        let joined = Instant::now();
        loop {
            sleep(HEARTBEAT).await;
            // After an outage, the others get a whole lease in which to come back.
            let role = if joined.elapsed() > LEASE { "judging" } else { "holding" };
            match self.renewal(role).query_async(&mut listener).await? {
                ..0_i64 => return Err("it had dropped this replica's lease".into()),
                0 => {}
                _ => {
                    let message = self.replicas.write(Notice::ReplicaLost, None);
                    let publishing = Cmd::publish(self.replicas.common_channel(), message);
                    publishing.exec_async(&mut listener).await?;
                }
            }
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
        mut connection: MultiplexedConnection,
    ) -> Result<Infallible> {
        let mut has_complained = false;
        while let Some((json, _room)) = inbox.recv().await {
            match Message::read(&json) {
                Ok(message) => self.act(message, &mut connection).await?,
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
        connection: &mut MultiplexedConnection,
    ) -> RedisResult<()> {
        let (replicas, server, sessions) = (&self.replicas, &self.core.handle, &*self.sessions);
        let (is_own, mut was_held, mut order) = (from == replicas.id, false, None);
        match notice {
            Notice::Edited { session, edit } => sessions.edit(session, edit),
            Notice::ReplicaLost => server.note_all(|change| matches!(change, Change::Task(_))),
            Notice::Receipt { ticket, was_held } => {
                lock(&replicas.tickets).get(&ticket).map(|receipts| receipts.send(was_held));
            }
            // The sender has done the rest for itself.
            _ if is_own => {}
            Notice::Changed(changes) => changes.iter().for_each(|change| server.note(change)),
            Notice::AnythingChanged => server.note_all(|_| true),
            Notice::SessionsRestored => drop(replicas.load_sessions(connection, sessions).await?),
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
            replicas.publish(replicas.channel_of(&from), receipt).await
        }));
        Ok(())
    }
}

/// Notices a connection that has hung.
async fn probe(mut connection: MultiplexedConnection) -> Result<Infallible> {
    loop {
        sleep(HEARTBEAT).await;
        Cmd::ping().exec_async(&mut connection).await?;
    }
}

/// Why a connection was not made. Redis's own words are left out: they can repeat the password.
fn refusal(error: RedisError) -> Error {
    if error.is_io_error() {
        return error.into();
    }
    let kind = error.code().unwrap_or(error.category());
    format!("it refused the connection ({kind}); check the URL, and that it is Redis 6 or later")
        .into()
}
