//! The tasks extension's requests: a call that becomes a task, and `tasks/*`.

mod runner;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::task::unconstrained;

use self::runner::Runner;
pub(super) use self::watch::Watch;
use super::reply::{Body, Reply};
use super::running::{InFlight, Job};
use super::{Dispatched, rounds};
use crate::base::sync::race;
use crate::model::channel::{Channel, Request};
use crate::model::invocation::Subject;
use crate::model::item::{Ready, ReadyTool};
use crate::model::tasks::{Command, EXTENSION, Record, Status, Task};
use crate::protocol::error::excerpt;
use crate::protocol::failure::{Failure, FailureKind};
use crate::protocol::revision::Feature;
use crate::{Caller, Context};

/// The wait before trying a store again that was unavailable.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Refuses a request that does not declare the extension.
pub(super) fn require(request: &Request<'_>) -> Result<(), Failure> {
    if request.revision.has(Feature::Stateless) {
        return super::extensions::require(request, EXTENSION);
    }
    let message = format!(
        "This needs a client of MCP 2026-07-28 or later that declares the extension `{EXTENSION}`."
    );
    // These revisions have no error for a missing capability, and 2025-11-25 names this one.
    Err(Failure::new(FailureKind::UnknownMethod, message))
}

/// A call that may become a task.
pub(super) struct Plan {
    tool: Arc<ReadyTool>,
    task: Arc<Task>,
    context: Context,
    /// Stands for the request, once the task has taken `context` with it.
    stand_in: Context,
    /// The size of the request, which the task holds while it runs.
    held: usize,
}

impl Plan {
    pub(super) fn of(
        request: &Request<'_>,
        subject: &Subject,
        context: &Context,
    ) -> Result<Option<Self>, Failure> {
        let Subject::Tool(tool) = subject else { return Ok(None) };
        let Some(mode) = tool.tool.task else { return Ok(None) };
        if let Err(failure) = require(request) {
            return if mode.is_required { Err(failure) } else { Ok(None) };
        }
        let task = Arc::new(Task::new(mode.is_deferred));
        context.plan_task(task.clone());
        let (stand_in, held) = (Context::new(request, None), request.size());
        Ok(Some(Self { tool: tool.clone(), task, context: context.clone(), stand_in, held }))
    }

    /// Runs the call as any other until it wants its task, and then moves it there whole, with the
    /// middleware that it is inside.
    pub(super) fn follow(self, call: Dispatched) -> Dispatched {
        let Dispatched::Running(call) = call else { return call };
        let Self { tool, task, context, stand_in, held } = self;
        Dispatched::Running(call.map(|mut call| async move {
            let wanted = async {
                task.wanted().await;
                None
            };
            if let Some(reply) =
                race(async { Some(call.as_mut().await) }, unconstrained(wanted)).await
            {
                return reply;
            }
            let runner = Runner::create(context.clone(), task, tool.about(), held).await;
            let is_awaited = !context.is_over();
            let in_flight = InFlight::begin(stand_in);
            let outcome = runner.map(|runner| {
                let reply_size = context.channel().reply_size;
                let record = runner.start(async move { final_status(call.await, reply_size) });
                Body::Task { record, is_new: true }
            });
            is_awaited.then(|| in_flight.reply(outcome))
        }))
    }
}

/// How a task ends, from what its call would have replied.
fn final_status(reply: Option<Reply>, reply_size: usize) -> Status {
    match reply {
        None => Status::Cancelled,
        Some(Reply::Success { body: Body::Tool(result), revision, .. }) => {
            Status::completed(&result, revision, reply_size)
        }
        Some(Reply::Failure { failure, .. }) => Status::failed(&failure),
        Some(_) => Status::failed(&Failure::new(
            FailureKind::Internal,
            "The tool started its task before an earlier question was answered.",
        )),
    }
}

pub(super) fn get(request: Request<'_>) -> Result<Dispatched, Failure> {
    serve(&request, || Ok(None))
}

pub(super) fn update(request: Request<'_>) -> Result<Dispatched, Failure> {
    let missing = || Failure::invalid_params("`params` needs an `inputResponses` object.");
    serve(&request, || {
        let answers = rounds::responses(request.params.input_responses.ok_or_else(missing)?)?;
        Ok(Some(Command::Answer(answers)))
    })
}

pub(super) fn cancel(request: Request<'_>) -> Result<Dispatched, Failure> {
    serve(&request, || Ok(Some(Command::Cancel)))
}

/// Finds the request's task, and gives it the command or else describes it.
fn serve(
    request: &Request<'_>,
    command: impl FnOnce() -> Result<Option<Command>, Failure>,
) -> Result<Dispatched, Failure> {
    #[derive(Deserialize)]
    struct Named {
        #[serde(rename = "taskId")]
        id: String,
    }
    require(request)?;
    let job = Job::new(request, None)?;
    let (Named { id }, command) = (request.params.parse()?, command()?);
    check_scopes(request.channel, &id)?;
    job.start_in(
        |core| &core.tasks.request_slots,
        |context, _| async move {
            let record = find(context.channel(), &id).await?.ok_or_else(|| {
                Failure::invalid_params(format!(
                    "Unknown task `{}`. It may have expired.",
                    excerpt(&id)
                ))
            })?;
            let Some(command) = command else { return Ok(Body::Task { record, is_new: false }) };
            context.channel().core.tasks.command(&id, command).await?;
            Ok(Body::Empty)
        },
    )
}

/// Refuses a caller who lacks a scope of the tool that `id` names, whether or not the task exists.
/// It needs no store, so HTTP can give its challenge before a response has begun.
fn check_scopes(channel: &Channel, id: &str) -> Result<(), Failure> {
    let tool =
        id.split_once('.').and_then(|(_, name)| channel.core.handle.catalog().tools.get(name));
    let access = tool.as_ref().map(|tool| &tool.about().access);
    let visible = access.filter(|access| access.shows(channel.caller()));
    visible.map_or(Ok(()), |access| access.check_scopes(channel.caller()))
}

/// The task with this id, if the caller may still use its tool. Another's task does not exist.
async fn find(channel: &Channel, id: &str) -> Result<Option<Arc<Record>>, Failure> {
    Ok(channel.core.tasks.store.load(id).await?.filter(|record| is_shown(channel, record)))
}

fn is_shown(channel: &Channel, record: &Record) -> bool {
    let (tool, caller) = (channel.core.handle.catalog().tools.get(&record.tool), channel.caller());
    record.owner.as_deref() == caller.map(Caller::id)
        && !record.has_expired()
        // A tool that has been removed took its rules with it, so they cannot be met.
        && tool.map_or(!record.is_restricted, |tool| tool.about().access.admits(caller))
}
