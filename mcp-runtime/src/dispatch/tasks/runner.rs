//! Attends a task from its creation to its end, and is the only writer of its record.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::Instrument;

use super::RETRY_PAUSE;
use crate::base::sync::{lock, race};
use crate::model::changes::Change;
use crate::model::item::About;
use crate::model::session::Detached;
use crate::model::slots::Slot;
use crate::model::tasks::{Command, Order, Record, Status, Task, full};
use crate::protocol::error::excerpt;
use crate::protocol::failure::{Failure, FailureKind};
use crate::{Caller, Context};

/// Progress alone is saved no more often than this.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct Runner {
    context: Context,
    task: Arc<Task>,
    /// As last saved.
    record: Arc<Record>,
    orders: mpsc::Receiver<Order>,
    stopped: watch::Receiver<bool>,
    /// Whether the store was unavailable for the last change.
    is_behind: bool,
    /// How long it may run, and the setting that says so.
    allowance: (Duration, &'static str),
    _slot: Slot,
}

enum Event {
    Finished(Status),
    /// It must end as failed, for this reason.
    Halted(String),
    Ordered(Order),
    Changed,
}

impl Runner {
    /// Finds room for a task, and stores its first record.
    pub(crate) async fn create(
        context: Context,
        task: Arc<Task>,
        tool: &About,
        held: usize,
    ) -> Result<Self, Failure> {
        let (core, caller) = (&context.channel().core, context.channel().caller());
        let (tasks, limits) = (core.tasks.clone(), &core.limits);
        let allowance = tool
            .timeout
            .map_or((limits.task_time, "`Limits::task_time`"), |own| (own, "the tool's `timeout`"));
        let lifetime = allowance.0.saturating_add(limits.task_retention);
        let record = Arc::new(Record::new(tool, caller, lifetime, held));
        let is_one_of_many = caller.is_some_and(Caller::is_one_of_many);
        let (sender, orders) = mpsc::channel(1);
        let slot = tasks.running_slots.take(context.channel().caller.as_ref());
        let _slot = slot.map_err(|_| full("requests_in_flight"))?;
        lock(&tasks.running).insert(record.id.clone(), sender);
        let stopped = tasks.stopped.subscribe();
        let runner =
            Self { context, task, record, orders, stopped, is_behind: false, allowance, _slot };
        tasks.store.create(runner.record.clone(), is_one_of_many).await?;
        Ok(runner)
    }

    /// Takes `work` away from its request, and gives the record to reply with.
    pub(crate) fn start(self, work: impl Future<Output = Status> + Send + 'static) -> Arc<Record> {
        let record = self.record.clone();
        let detached = self.context.channel().session.detach(&self.context);
        self.task.start();
        // Without the id, which is all that an anonymous caller needs to read the result.
        let span = tracing::info_span!(parent: None, "task", gen_ai.tool.name = record.tool);
        span.follows_from(tracing::Span::current());
        // Apart, so that a slow store does not hold up the handler, nor the handler a cancellation.
        let work = tokio::spawn(work.instrument(span.clone()));
        tokio::spawn(self.attend(work, detached).instrument(span));
        record
    }

    async fn attend(mut self, work: JoinHandle<Status>, _detached: Detached) {
        let (context, task) = (self.context.clone(), self.task.clone());
        let lost = |_| failed("The handler was lost. The server's log has the details.".into());
        let mut work = pin!(async { work.await.unwrap_or_else(lost) });
        let mut halt = pin!(self.halt());
        let mut progress_due = Instant::now();
        loop {
            let finished = async { Event::Finished(work.as_mut().await) };
            let halted = async { Event::Halted(halt.as_mut().await) };
            let event = race(race(finished, halted), self.next_event(progress_due)).await;
            let (ending, _obeying) = match event {
                Event::Finished(status) => (Some(status), None),
                Event::Halted(why) => (Some(stop(&context, &mut work, failed(why)).await), None),
                Event::Ordered((Command::Cancel, obeying)) => {
                    (Some(stop(&context, &mut work, Status::Cancelled).await), Some(obeying))
                }
                Event::Ordered((Command::Answer(answers), obeying)) => {
                    task.answer(answers);
                    (None, Some(obeying))
                }
                Event::Changed => (None, None),
            };
            let is_ending = ending.is_some();
            let (status, message) = ending.map_or_else(|| task.describe(), explained);
            if let Err(failure) = self.save(status, message).await {
                tracing::warn!("a task's record was not saved: {}", failure.message);
                let (status, message) = explained(Status::failed(&failure));
                let _ = self.save(status, message).await;
                break;
            }
            if is_ending {
                break;
            }
            progress_due = Instant::now() + PROGRESS_INTERVAL;
        }
    }

    /// Waits until the task may run no longer, and says why.
    fn halt(&self) -> impl Future<Output = String> + use<> {
        let (mut stopped, (limit, setting)) = (self.stopped.clone(), self.allowance);
        let (session, task) = (self.context.channel().session.clone(), self.task.clone());
        let overrun = async move {
            sleep(limit).await;
            format!("The task took longer than {limit:?} ({setting}).")
        };
        let stopping = async move {
            let _ = stopped.wait_for(|stopped| *stopped).await;
            "The server stopped before the task finished.".to_owned()
        };
        let deserted = async move {
            session.closing().await;
            task.close();
            pending().await
        };
        async { race(race(overrun, stopping), deserted).await + " It may have been partly done." }
    }

    async fn next_event(&mut self, progress_due: Instant) -> Event {
        let progressed = async {
            sleep_until(progress_due).await;
            if self.is_behind {
                return sleep(RETRY_PAUSE).await;
            }
            self.task.progressed.notified().await;
        };
        let changed = async {
            race(self.task.questions_changed.notified(), progressed).await;
            Event::Changed
        };
        let ordered =
            async { Event::Ordered(self.orders.recv().await.expect("its sender is in the table")) };
        race(ordered, changed).await
    }

    async fn save(&mut self, status: Status, message: Option<String>) -> Result<(), Failure> {
        // A save that seemed to fail may have happened, so after one even the old record is saved.
        let doubted = std::mem::take(&mut self.is_behind).then(|| self.record.clone());
        let Some(record) = self.record.next(status, message).map(Arc::new).or(doubted) else {
            return Ok(());
        };
        let core = &self.context.channel().core;
        while let Err(failure) = core.tasks.store.save(record.clone()).await {
            if failure.kind == FailureKind::Unavailable && !record.status.is_final() {
                // Not tried again here, where the task could be neither cancelled nor timed out.
                self.is_behind = true;
                return Ok(());
            }
            if failure.kind != FailureKind::Unavailable
                || record.has_expired()
                || *self.stopped.borrow()
            {
                return Err(failure);
            }
            sleep(RETRY_PAUSE).await;
        }
        core.handle.announce(&Change::Task(record.id.clone()));
        self.record = record;
        Ok(())
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.context.channel().core.tasks.release(&self.record.id);
        // A runner that never started leaves the call to be refused.
        if self.context.task().is_some() {
            self.context.cancel();
            self.task.close();
        }
    }
}

/// Stops the handler and gives `status`, unless the handler has just finished by itself.
async fn stop(context: &Context, work: impl Future<Output = Status>, status: Status) -> Status {
    if context.cancel() { status } else { work.await }
}

fn failed(message: String) -> Status {
    Status::failed(&Failure::new(FailureKind::Internal, message))
}

/// A final status with its message: progress is stale by now, and a failure gives its cause.
fn explained(status: Status) -> (Status, Option<String>) {
    let error = match &status {
        Status::Failed(error) => error.get().parse().unwrap_or_default(),
        _ => Value::Null,
    };
    (status, error["message"].as_str().map(excerpt))
}
