//! Running a tool, resource or prompt: from its arguments to its output, within its time.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::reply::{Failure, Kind};
use super::running::Slot;
use crate::arguments::UnknownKeys;
use crate::error::excerpt;
use crate::item::{Ready, ReadyPrompt, ReadyResource, ReadyTool};
use crate::json::object;
use crate::sync::{can_block, on_pool, race};
use crate::{Arguments, CallKind, Context, Error, Output, Result, Revision, json};

/// What a request calls, reads or gets.
#[derive(Clone)]
pub(crate) enum Subject {
    Tool(Arc<ReadyTool>),
    Prompt(Arc<ReadyPrompt>),
    /// With the URI as the client wrote it.
    Resource(Arc<ReadyResource>, Arc<str>),
}

impl Subject {
    pub(crate) fn item(&self) -> &dyn Ready {
        match self {
            Self::Tool(tool) => &**tool,
            Self::Prompt(prompt) => &**prompt,
            Self::Resource(resource, _) => &**resource,
        }
    }

    pub(crate) fn kind(&self) -> CallKind {
        match self {
            Self::Tool(_) => CallKind::Tool,
            Self::Prompt(_) => CallKind::Prompt,
            Self::Resource(..) => CallKind::Resource,
        }
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Resource(_, uri) => uri,
            _ => &self.item().about().name,
        }
    }

    fn blocks(&self) -> bool {
        match self {
            Self::Tool(ready) => ready.tool.handler.blocks(),
            Self::Prompt(ready) => ready.prompt.handler.blocks(),
            Self::Resource(ready, _) => ready.resource.handler.blocks(),
        }
    }
}

pub(crate) struct Invocation {
    pub(crate) subject: Subject,
    pub(crate) context: Context,
    /// The arguments, if they were well-formed enough to decode with the envelope.
    pub(super) decoded: Option<Arguments>,
    /// Held to the end, as a blocking handler can outlive its request.
    pub(super) _slot: Slot,
}

impl Invocation {
    /// Becomes a task, unless the arguments are invalid: the call itself can say that.
    #[cfg(feature = "tasks")]
    pub(crate) async fn start_task(&mut self) -> Result<()> {
        self.decoded = Some(self.take_arguments()?);
        self.context.start_task().await;
        Ok(())
    }

    pub(crate) async fn run(self) -> Result<Output> {
        match self.subject.item().about().timeout.or(self.context.channel().core.timeout) {
            // The rare cases are boxed, so that every call does not carry their size.
            Some(limit) => Box::pin(self.run_within(limit)).await,
            None if self.subject.blocks() && !can_block() => {
                on_pool(Box::pin(self.call_handler())).await
            }
            None => self.call_handler().await,
        }
    }

    async fn run_within(self, limit: Duration) -> Result<Output> {
        let (context, blocks) = (self.context.clone(), self.subject.blocks());
        let work = Box::pin(self.call_handler());
        // In place, a plain handler would block the thread that has to notice the time.
        let work = async { if blocks { on_pool(work).await } else { work.await } };
        let overrun = async {
            context.overrun(limit).await;
            Err(format!(
                "This took longer than {limit:?} and was stopped. It may have been partly done."
            )
            .into())
        };
        race(work, overrun).await
    }

    async fn call_handler(mut self) -> Result<Output> {
        if self.context.is_cancelled() {
            return Err("The request was cancelled before it started.".into());
        }
        let arguments = self.take_arguments()?;
        let context = self.context.clone();
        match &self.subject {
            Subject::Tool(ready) => {
                ready.conform(ready.tool.handler.call(arguments, context).await?).map(Output::Tool)
            }
            Subject::Prompt(ready) => {
                ready.prompt.handler.call(arguments, context).await.map(Output::Prompt)
            }
            Subject::Resource(ready, uri) => {
                let parts = ready.resource.handler.call(arguments, context).await?;
                parts
                    .map(Output::Resource)
                    .ok_or_else(|| Error::protocol(not_found(uri, self.context.revision(), None)))
            }
        }
    }

    fn take_arguments(&mut self) -> Result<Arguments> {
        self.decoded.take().map_or_else(|| self.read_arguments(), Ok)
    }

    fn read_arguments(&self) -> Result<Arguments> {
        let signature = self.subject.item().signature();
        signature.read(self.context.raw_arguments(), self.unknown_keys()).map_err(|problems| {
            match &self.subject {
                Subject::Tool(_) | Subject::Prompt(_) => Error::invalid_argument(format!(
                    "Invalid arguments for `{}`:\n{problems}",
                    self.subject.name()
                )),
                Subject::Resource(_, uri) => Error::protocol(not_found(
                    uri,
                    self.context.revision(),
                    Some(&problems.to_string()),
                )),
            }
        })
    }

    pub(crate) fn converted_arguments(&self) -> Map<String, Value> {
        let raw = self.context.raw_arguments();
        let converted = self.subject.item().signature().convert(raw, self.unknown_keys());
        // One at a time, so that a value which `Value` cannot hold hides no other.
        let members = json::members(converted.as_deref().unwrap_or(raw)).unwrap_or_default();
        let read = |json: &str| json.parse().unwrap_or_else(|_| json.into());
        members.into_iter().map(|(key, json)| (key.into(), read(json))).collect()
    }

    fn unknown_keys(&self) -> UnknownKeys {
        let policy = self.context.channel().core.unknown_keys;
        match &self.subject {
            Subject::Tool(tool) => tool.unknown_keys(policy),
            _ => policy,
        }
    }
}

pub(super) fn not_found(uri: &str, revision: Revision, cause: Option<&str>) -> Failure {
    let cause = cause.map(|cause| format!("\n{cause}")).unwrap_or_default();
    Failure::new(
        Kind::ResourceNotFound(revision),
        format!("Resource not found: {}{cause}", excerpt(uri)),
    )
    .with_data(object! {"uri": uri})
}
