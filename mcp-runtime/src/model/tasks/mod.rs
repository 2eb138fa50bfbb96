//! The tasks extension: a call that outlives its request.
//!
//! A task has three parts, so that the replica which is asked about it need not be the one that
//! runs it. Its [`Record`] is written to the [`Store`] by its runner alone, a [`Command`] travels
//! to the runner, and each save is announced as a [`Change::Task`](crate::model::changes::Change).

mod record;
mod runner;
#[cfg(feature = "redis")]
mod shared;
mod store;
mod task;
mod watch;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};

pub(crate) use self::record::{Record, Status};
pub(crate) use self::runner::Runner;
use self::store::{Memory, Store};
pub(crate) use self::task::Task;
pub(crate) use self::watch::Watch;
use crate::base::sync::lock;
use crate::dispatch::{Channel, Failure, FailureKind};
use crate::model::item::Ready;
use crate::model::slots::Slots;
use crate::{Caller, Server};

pub(crate) const EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// The wait before trying a store again that was unavailable.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// What a client wants of a running task. Obeying one twice does no more than obeying it once.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Command {
    /// Clients' results by question key.
    Answer(HashMap<String, Box<RawValue>>),
    Cancel,
}

/// A command, with a sender that is dropped once the record shows its effect.
type Order = (Command, oneshot::Sender<()>);

/// A server's tasks.
pub(crate) struct Tasks {
    store: Box<dyn Store>,
    /// The store again, if replicas share it.
    #[cfg(feature = "redis")]
    shared: Option<shared::RedisStore>,
    /// Those that run in this process, by id.
    running: Mutex<HashMap<String, RunningTask>>,
    /// Whether the server has stopped. Each runner holds a receiver until its last save.
    stopped: tokio::sync::watch::Sender<bool>,
    /// For requests about tasks, which must get through however many handlers are at work.
    pub(crate) request_slots: Slots,
}

struct RunningTask {
    owner: Option<String>,
    orders: mpsc::Sender<Order>,
}

impl Tasks {
    pub(crate) fn new(server: &Server) -> Arc<Self> {
        let limits = &server.limits;
        let store: Box<dyn Store> = Box::new(Memory::new(limits));
        #[cfg(feature = "redis")]
        let shared = server.handle.replicas().map(|it| shared::RedisStore::new(it.clone(), limits));
        #[cfg(feature = "redis")]
        let store = shared.clone().map_or(store, |shared| Box::new(shared));
        Arc::new(Self {
            store,
            #[cfg(feature = "redis")]
            shared,
            running: Mutex::default(),
            stopped: tokio::sync::watch::Sender::new(false),
            request_slots: Slots::new(limits.requests_in_flight, "requests_in_flight"),
        })
    }

    /// Fails the tasks that are running.
    pub(crate) fn stop(&self) {
        self.stopped.send_replace(true);
    }

    /// Waits until no task runs here, and each has saved its last record.
    pub(crate) async fn ended(&self) {
        self.stopped.closed().await;
    }

    /// Hands a command to the task, wherever it runs, and waits for its effect.
    pub(crate) async fn command(&self, id: &str, command: Command) -> Result<(), Failure> {
        let _not_here = self.command_here(id, command).await;
        #[cfg(feature = "redis")]
        if let (Err(command), Some(shared)) = (_not_here, &self.shared) {
            return shared.command(id, command).await;
        }
        Ok(())
    }

    /// Gives the command back unless the task runs in this process.
    pub(crate) async fn command_here(&self, id: &str, command: Command) -> Result<(), Command> {
        let orders = lock(&self.running).get(id).map(|running| running.orders.clone());
        let Some(orders) = orders else { return Err(command) };
        let (obeying, obeyed) = oneshot::channel();
        if orders.send((command, obeying)).await.is_ok() {
            let _ = obeyed.await;
        }
        Ok(())
    }

    /// Called once the task's runner has gone.
    fn release(&self, id: &str) {
        lock(&self.running).remove(id);
        #[cfg(feature = "redis")]
        if let Some(shared) = &self.shared {
            shared.release(id);
        }
    }
}

/// Refuses a caller who lacks a scope of the tool that `id` names, whether or not the task exists.
/// It needs no store, so HTTP can give its challenge before a response has begun.
pub(crate) fn check_scopes(channel: &Channel, id: &str) -> Result<(), Failure> {
    let tool =
        id.split_once('.').and_then(|(_, name)| channel.core.handle.catalog().tools.get(name));
    let access = tool.as_ref().map(|tool| &tool.about().access);
    let visible = access.filter(|access| access.shows(channel.caller()));
    visible.map_or(Ok(()), |access| access.check_scopes(channel.caller()))
}

/// The task with this id, if the caller may still use its tool. Another's task does not exist.
pub(crate) async fn find(channel: &Channel, id: &str) -> Result<Option<Arc<Record>>, Failure> {
    Ok(channel.core.tasks.store.load(id).await?.filter(|record| is_shown(channel, record)))
}

fn is_shown(channel: &Channel, record: &Record) -> bool {
    let (tool, caller) = (channel.core.handle.catalog().tools.get(&record.tool), channel.caller());
    record.owner.as_deref() == caller.map(Caller::id)
        && !record.has_expired()
        // A tool that has been removed took its rules with it, so they cannot be met.
        && tool.map_or(!record.is_restricted, |tool| tool.about().access.admits(caller))
}

/// Whether a caller who holds `own` of the `total` in use may take more. One of many may hold no
/// more than is left free, which always leaves some for a newcomer.
fn has_room(limit: usize, total: usize, own: usize, is_one_of_many: bool) -> bool {
    limit.saturating_sub(total) > if is_one_of_many { own } else { 0 }
}

fn full(limit: &str) -> Failure {
    let message = format!(
        "The server has no room for another task of yours (`Limits::{limit}`). Try again later."
    );
    Failure::new(FailureKind::Unavailable, message)
}
