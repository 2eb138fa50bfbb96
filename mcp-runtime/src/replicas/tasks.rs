//! The store that replicas share, and commands for a task that another replica runs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use redis::RedisResult;

use super::link::{Link, Script};
use super::{Notice, Replicas, read_versioned};
use crate::Limits;
use crate::base::sync::{BoxFuture, lock};
use crate::base::{json, seal};
use crate::model::tasks::store::{Store, no_room_for_result, weight};
use crate::model::tasks::{Command, Record, Tasks, full};
use crate::protocol::failure::{Failure, FailureKind};

#[derive(Clone)]
pub(crate) struct RedisStore {
    replicas: Arc<Replicas>,
    most_tasks: usize,
    most_bytes: usize,
    /// The tasks that run here as last saved, to put back if Redis loses them.
    unfinished: Arc<Mutex<HashMap<String, Arc<Record>>>>,
}

impl RedisStore {
    pub(crate) fn new(replicas: Arc<Replicas>, limits: &Limits) -> Self {
        let (most_tasks, most_bytes) = (limits.tasks, limits.task_bytes);
        Self { replicas, most_tasks, most_bytes, unfinished: Arc::default() }
    }

    fn saving(&self, action: &str, record: &Record, is_one_of_many: bool) -> Script {
        let (mut stored, mut owner) = (Vec::new(), Vec::new());
        json::write(&mut stored, record);
        json::write(&mut owner, &record.owner);
        let runner = if record.status.is_final() { String::new() } else { self.replicas.lease() };
        let script = Script::new(include_str!("save.lua")).key(key_of(&record.id));
        let script = script.key("tasks").key("task-charges").key("task-usage");
        let script = script.arg(action).arg(&record.id).arg(stored).arg(runner).arg(owner);
        let script = script.arg(weight(record)).arg(seal::milliseconds(record.time_left()));
        script.arg(self.most_tasks).arg(self.most_bytes).arg(is_one_of_many)
    }

    fn put(
        &self,
        action: &'static str,
        record: Arc<Record>,
        is_one_of_many: bool,
    ) -> BoxFuture<Result<(), Failure>> {
        let this = self.clone();
        Box::pin(async move {
            let lease = this.replicas.lease();
            let saving = this.saving(action, &record, is_one_of_many);
            match this.replicas.run::<String>(&saving).await?.as_str() {
                "saved" => drop(lock(&this.unfinished).insert(record.id.clone(), record.clone())),
                "lost" => return Err(Record::loss()),
                limit if action == "create" => return Err(full(limit)),
                _ => return Err(no_room_for_result()),
            }
            // If the link was made afresh meanwhile, `restore` may have missed this record.
            if lease == this.replicas.lease() { Ok(()) } else { this.save(record).await }
        })
    }

    /// Passes a command to the replica that runs the task, unless the task has ended.
    async fn command(&self, id: &str, command: Command) -> Result<(), Failure> {
        let is_obeyed = self.replicas.ask(Notice::Commanded { task: id.into(), command }).await?;
        if is_obeyed || self.load(id).await?.is_none_or(|record| record.status.is_final()) {
            return Ok(());
        }
        let message = "The replica that runs the task did not respond. Try again shortly.";
        Err(Failure::new(FailureKind::Unavailable, message))
    }
}

fn key_of(task: &str) -> String {
    format!("task:{task}")
}

impl Store for RedisStore {
    fn create(&self, record: Arc<Record>, is_one_of_many: bool) -> BoxFuture<Result<(), Failure>> {
        self.put("create", record, is_one_of_many)
    }

    fn save(&self, record: Arc<Record>) -> BoxFuture<Result<(), Failure>> {
        self.put("save", record, false)
    }

    fn pass_on(&self, id: &str, command: Command) -> BoxFuture<Result<(), Failure>> {
        let (this, id) = (self.clone(), id.to_owned());
        Box::pin(async move { this.command(&id, command).await })
    }

    fn release(&self, id: &str) {
        lock(&self.unfinished).remove(id);
    }

    fn load(&self, id: &str) -> BoxFuture<Result<Option<Arc<Record>>, Failure>> {
        let replicas = self.replicas.clone();
        let script = Script::new(include_str!("load.lua")).key(key_of(id));
        let script = script.arg(Timestamp::now().to_string());
        Box::pin(async move {
            let (stored, lost): (Option<Vec<u8>>, Option<String>) = replicas.run(&script).await?;
            let Some(stored) = stored else {
                // "Unknown" is final for a client, and the task's replica may be about to save it.
                let message = "Redis has just come back, and may yet be given the task again. \
                               Try again shortly.";
                let early = replicas.is_recovering();
                return if early {
                    Err(Failure::new(FailureKind::Unavailable, message))
                } else {
                    Ok(None)
                };
            };
            let record: Record = read_versioned(&stored, Record::FORMAT).map_err(|cause| {
                Failure::new(FailureKind::Internal, format!("The task's record is {cause}."))
            })?;
            Ok(Some(Arc::new(match lost {
                Some(when) => record.lost(when.parse().unwrap_or_default()),
                None => record,
            })))
        })
    }
}

impl RedisStore {
    /// Saves this replica's tasks again, and stops those that were given up for lost meanwhile.
    pub(super) async fn restore(&self, tasks: &Arc<Tasks>, link: &mut Link) -> RedisResult<()> {
        let records: Vec<_> = lock(&self.unfinished).values().cloned().collect();
        for page in records.chunks(64) {
            let saving = page.iter().map(|record| self.saving("restore", record, false));
            let verdicts: Vec<String> = link.run_all(saving.collect()).await?;
            for (record, _) in page.iter().zip(verdicts).filter(|(_, verdict)| verdict == "lost") {
                let (tasks, id) = (tasks.clone(), record.id.clone());
                tokio::spawn(async move { tasks.command_here(&id, Command::Cancel).await });
            }
        }
        Ok(())
    }
}
