//! Where records are kept, and the store that keeps them in this process's memory.

use std::collections::HashMap;
use std::future::ready;
use std::sync::{Arc, Mutex};

use super::{Command, Record, full};
use crate::Limits;
use crate::base::budget::has_room;
use crate::base::sync::{BoxFuture, lock};
use crate::protocol::failure::{Failure, FailureKind};

/// Keeps each record for its [`time_left`](Record::time_left).
pub(crate) trait Store: Send + Sync {
    /// Adds a record, which every replica can load once this returns. A failure refuses the call.
    /// An owner who `is_one_of_many` gets only a share of the room.
    fn create(&self, record: Arc<Record>, is_one_of_many: bool) -> BoxFuture<Result<(), Failure>>;

    /// Replaces a record. After [`FailureKind::Unavailable`] it is tried again; any other failure becomes
    /// the task's own.
    fn save(&self, record: Arc<Record>) -> BoxFuture<Result<(), Failure>>;

    fn load(&self, id: &str) -> BoxFuture<Result<Option<Arc<Record>>, Failure>>;

    /// Hands a command to the replica that runs the task, and waits for its effect.
    fn pass_on(&self, _id: &str, _: Command) -> BoxFuture<Result<(), Failure>> {
        Box::pin(ready(Ok(())))
    }

    /// Called once the task's runner has gone.
    fn release(&self, _id: &str) {}
}

pub(crate) struct Memory {
    most_tasks: usize,
    most_bytes: usize,
    contents: Arc<Mutex<Contents>>,
}

#[derive(Default)]
struct Contents {
    records: HashMap<String, Arc<Record>>,
    total: Usage,
    by_owner: HashMap<Option<String>, Usage>,
}

#[derive(Default, Clone, Copy)]
struct Usage {
    tasks: usize,
    bytes: usize,
}

/// Every record is charged for a small result from the start, so that saying why it failed
/// never needs more room.
pub(crate) fn weight(record: &Record) -> usize {
    let detail = record.status.detail().map_or(0, |(_, json)| json.len());
    let held = if record.status.is_final() { 0 } else { record.held };
    1024 + record.owner.as_ref().map_or(0, String::len) + held + detail.max(1024)
}

pub(crate) fn no_room_for_result() -> Failure {
    let message = "The tool ran, but the server has no room for its result or its questions \
                   (`Limits::task_bytes`).";
    Failure::new(FailureKind::Internal, message)
}

impl Contents {
    fn insert(&mut self, record: Arc<Record>) {
        self.remove(&record.id);
        for usage in [&mut self.total, self.by_owner.entry(record.owner.clone()).or_default()] {
            *usage = Usage { tasks: usage.tasks + 1, bytes: usage.bytes + weight(&record) };
        }
        self.records.insert(record.id.clone(), record);
    }

    fn remove(&mut self, id: &str) {
        let Some(record) = self.records.remove(id) else { return };
        let own = self.by_owner.entry(record.owner.clone()).or_default();
        for usage in [&mut self.total, &mut *own] {
            *usage = Usage { tasks: usage.tasks - 1, bytes: usage.bytes - weight(&record) };
        }
        if own.tasks == 0 {
            self.by_owner.remove(&record.owner);
        }
    }
}

impl Memory {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self { most_tasks: limits.tasks, most_bytes: limits.task_bytes, contents: Arc::default() }
    }

    fn add(&self, record: Arc<Record>, is_one_of_many: bool) -> Result<(), Failure> {
        let mut contents = lock(&self.contents);
        let total = contents.total;
        let own = contents.by_owner.get(&record.owner).filter(|_| is_one_of_many);
        let own = own.copied().unwrap_or_default();
        if !has_room(self.most_tasks - total.tasks, own.tasks) {
            return Err(full("tasks"));
        }
        // The other half is for the results of the tasks that are still running.
        if !has_room((self.most_bytes / 2).saturating_sub(total.bytes), own.bytes)
            || weight(&record) > self.most_bytes - total.bytes
        {
            return Err(full("task_bytes"));
        }
        let (id, lifetime) = (record.id.clone(), record.time_left());
        contents.insert(record);
        let contents = Arc::downgrade(&self.contents);
        tokio::spawn(async move {
            tokio::time::sleep(lifetime).await;
            if let Some(contents) = contents.upgrade() {
                lock(&contents).remove(&id);
            }
        });
        Ok(())
    }

    fn replace(&self, record: Arc<Record>) -> Result<(), Failure> {
        let mut contents = lock(&self.contents);
        // One that has expired must not come back, as nothing would remove it again.
        let Some(before) = contents.records.get(&record.id) else { return Ok(()) };
        let growth = weight(&record).saturating_sub(weight(before));
        if growth > self.most_bytes.saturating_sub(contents.total.bytes) {
            return Err(no_room_for_result());
        }
        contents.insert(record);
        Ok(())
    }
}

impl Store for Memory {
    fn create(&self, record: Arc<Record>, is_one_of_many: bool) -> BoxFuture<Result<(), Failure>> {
        Box::pin(ready(self.add(record, is_one_of_many)))
    }

    fn save(&self, record: Arc<Record>) -> BoxFuture<Result<(), Failure>> {
        Box::pin(ready(self.replace(record)))
    }

    fn load(&self, id: &str) -> BoxFuture<Result<Option<Arc<Record>>, Failure>> {
        Box::pin(ready(Ok(lock(&self.contents).records.get(id).cloned())))
    }
}
