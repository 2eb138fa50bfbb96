//! The tasks extension: a call that outlives its request.
//!
//! A task has three parts, so that the replica which is asked about it need not be the one that
//! runs it. Its [`Record`] is written to the [`Store`] by its runner alone, a [`Command`] travels
//! to the runner, and each save is announced as a [`Change::Task`](crate::model::changes::Change).

mod record;
pub(crate) mod store;
mod task;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};

pub(crate) use self::record::{Record, Status};
use self::store::{Memory, Store};
pub(crate) use self::task::Task;
use crate::Limits;
use crate::base::sync::lock;
use crate::model::slots::Slots;
use crate::protocol::failure::{Failure, FailureKind};

pub(crate) const EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// What a client wants of a running task. Obeying one twice does no more than obeying it once.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Command {
    /// Clients' results by question key.
    Answer(HashMap<String, Box<RawValue>>),
    Cancel,
}

/// A command, with a sender that is dropped once the record shows its effect.
pub(crate) type Order = (Command, oneshot::Sender<()>);

/// A server's tasks.
pub(crate) struct Tasks {
    pub(crate) store: Box<dyn Store>,
    /// Those that run in this process, by id.
    pub(crate) running: Mutex<HashMap<String, mpsc::Sender<Order>>>,
    /// Each running task holds a handler's slot too, and half of those stay free for other calls.
    pub(crate) running_slots: Slots,
    /// Whether the server has stopped. Each runner holds a receiver until its last save.
    pub(crate) stopped: tokio::sync::watch::Sender<bool>,
    /// For requests about tasks, which must get through however many handlers are at work.
    pub(crate) request_slots: Slots,
}

impl Tasks {
    /// Without a `store`, records are kept in memory.
    pub(crate) fn new(limits: &Limits, store: Option<Box<dyn Store>>) -> Arc<Self> {
        Arc::new(Self {
            store: store.unwrap_or_else(|| Box::new(Memory::new(limits))),
            running: Mutex::default(),
            running_slots: Slots::new(limits.requests_in_flight.div_ceil(2), "requests_in_flight"),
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
        match self.command_here(id, command).await {
            Ok(()) => Ok(()),
            Err(command) => self.store.pass_on(id, command).await,
        }
    }

    /// Gives the command back unless the task runs in this process.
    pub(crate) async fn command_here(&self, id: &str, command: Command) -> Result<(), Command> {
        let orders = lock(&self.running).get(id).cloned();
        let Some(orders) = orders else { return Err(command) };
        let (obeying, obeyed) = oneshot::channel();
        if orders.send((command, obeying)).await.is_ok() {
            let _ = obeyed.await;
        }
        Ok(())
    }

    /// Called once the task's runner has gone.
    pub(crate) fn release(&self, id: &str) {
        lock(&self.running).remove(id);
        self.store.release(id);
    }
}

pub(crate) fn full(limit: &str) -> Failure {
    let message = format!(
        "The server has no room for another task of yours (`Limits::{limit}`). Try again later."
    );
    Failure::new(FailureKind::Unavailable, message)
}
