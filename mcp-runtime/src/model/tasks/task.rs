//! A task as its handler meets it: the moment that it starts, its progress and its questions.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serializer;
use serde_json::value::RawValue;
use tokio::sync::{Notify, oneshot, watch};

use super::Status;
use super::record::raw;
use crate::base::sync::lock;
use crate::protocol::error::excerpt;
use crate::{Context, Result};

/// What a call that may become a task shares with its runner.
pub(crate) struct Task {
    /// Whether the handler chooses when to start it.
    pub(crate) is_deferred: bool,
    phase: watch::Sender<Phase>,
    state: Mutex<State>,
    pub(crate) questions_changed: Notify,
    pub(crate) progressed: Notify,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Phase {
    Call,
    Wanted,
    Started,
}

#[derive(Default)]
struct State {
    progress: Option<(f64, Option<f64>, Option<String>)>,
    /// The unanswered requests by key.
    questions: IndexMap<String, (Box<RawValue>, oneshot::Sender<String>)>,
    /// No key is used twice, so a stale answer fits nothing.
    keys_made: u64,
    /// No more answers can come.
    is_closed: bool,
}

impl Context {
    /// Turns this call into a task, in a tool that is marked
    /// [`task_deferred`](crate::Tool::task_deferred). Questions before it are asked in the call,
    /// and those after it in the task.
    ///
    /// It does nothing if the client has no tasks, the tool is not marked, or the task has started.
    /// If the server has no room for a task, the call is refused and the handler goes no further.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    /// # async fn rebuild() {}
    ///
    /// /// Rebuild the index.
    /// #[tool(task_deferred)]
    /// async fn reindex(ctx: &Context) -> Result<&'static str> {
    ///     if !ctx.confirm("This takes an hour. Go ahead?").await? {
    ///         return Ok("Left as it was.");
    ///     }
    ///     ctx.start_task().await;
    ///     rebuild().await;
    ///     Ok("Rebuilt.")
    /// }
    /// # let _ = server![reindex];
    /// ```
    pub async fn start_task(&self) {
        if let Some(task) = self.planned_task() {
            task.enter(Phase::Wanted);
            task.until(Phase::Started).await;
        }
    }

    /// The task that this call has become.
    pub(crate) fn task(&self) -> Option<&Task> {
        self.planned_task().filter(|task| *task.phase.borrow() == Phase::Started)
    }
}

impl Task {
    pub(crate) fn new(is_deferred: bool) -> Self {
        Self {
            is_deferred,
            phase: watch::Sender::new(Phase::Call),
            state: Mutex::default(),
            questions_changed: Notify::new(),
            progressed: Notify::new(),
        }
    }

    /// Waits until the call is ready to become a task.
    pub(crate) async fn wanted(&self) {
        self.until(Phase::Wanted).await;
    }

    pub(crate) fn start(&self) {
        self.enter(Phase::Started);
    }

    fn enter(&self, phase: Phase) {
        self.phase.send_modify(|now| *now = if phase > *now { phase } else { *now });
    }

    async fn until(&self, phase: Phase) {
        let _ = self.phase.subscribe().wait_for(|now| *now >= phase).await;
    }

    pub(crate) fn report(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        if done.is_finite() {
            lock(&self.state).progress = Some((done, total, message.map(excerpt)));
            self.progressed.notify_one();
        }
    }

    /// Shows the client a request, and waits for its result as JSON.
    pub(crate) async fn ask(
        &self,
        name: Option<&str>,
        request: Box<RawValue>,
        patience: Duration,
    ) -> Result<String> {
        let (sender, answer) = oneshot::channel();
        let _asking = self.pose(name.unwrap_or("question"), request, sender);
        match tokio::time::timeout(patience, answer).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(_)) => Err("The question can no longer be answered.".into()),
            Err(_) => Err(format!("The question got no answer in {patience:?}.").into()),
        }
    }

    fn pose(
        &self,
        name: &str,
        request: Box<RawValue>,
        sender: oneshot::Sender<String>,
    ) -> Asking<'_> {
        let mut state = lock(&self.state);
        state.keys_made += 1;
        let key = format!("{name}#{}", state.keys_made);
        if !state.is_closed {
            state.questions.insert(key.clone(), (request, sender));
            self.questions_changed.notify_one();
        }
        Asking { task: self, key }
    }

    /// Answers for keys that are not open are ignored.
    pub(crate) fn answer(&self, answers: HashMap<String, Box<RawValue>>) {
        let mut state = lock(&self.state);
        for (key, answer) in answers {
            if let Some((_, sender)) = state.questions.shift_remove(&key) {
                let _ = sender.send(answer.get().to_owned());
            }
        }
    }

    /// Fails the open questions, and any that come later.
    pub(crate) fn close(&self) {
        let mut state = lock(&self.state);
        state.is_closed = true;
        state.questions.clear();
    }

    /// The status and status message of a task that is still running.
    pub(crate) fn describe(&self) -> (Status, Option<String>) {
        let State { progress, questions, .. } = &*lock(&self.state);
        let message = progress.as_ref().map(|(done, total, message)| {
            let amount = total.map_or_else(|| done.to_string(), |total| format!("{done}/{total}"));
            message.as_ref().map(|message| format!("{message} ({amount})")).unwrap_or(amount)
        });
        if questions.is_empty() {
            return (Status::Working, message);
        }
        let requests = questions.iter().map(|(key, (request, _))| (key, request));
        let write = |out: &mut Vec<u8>| {
            let written = serde_json::Serializer::new(out).collect_map(requests);
            written.expect("JSON text serializes");
        };
        (Status::InputRequired(raw(write)), message)
    }
}

/// Withdraws a question that the handler has stopped waiting for.
struct Asking<'a> {
    task: &'a Task,
    key: String,
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        if lock(&self.task.state).questions.shift_remove(&self.key).is_some() {
            self.task.questions_changed.notify_one();
        }
    }
}
