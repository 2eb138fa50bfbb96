//! Running the author's code: from its arguments to its output, within its time.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::task::unconstrained;

use super::pace::Pace;
use super::slots::Slot;
use crate::base::json;
use crate::base::json::object;
use crate::base::lists::Gather;
use crate::base::sync::race;
use crate::model::core::Core;
use crate::model::item::{Ready, ReadyMethod, ReadyPrompt, ReadyResource, ReadyTool};
use crate::protocol::error::{excerpt, log_failure};
use crate::protocol::failure::{Failure, FailureKind};
use crate::schema::arguments::UnknownKeys;
use crate::{Arguments, Call, CallKind, Caller, Context, Error, Output, Result, Revision};

/// What a request calls, reads or gets.
#[derive(Clone)]
pub(crate) enum Subject {
    Tool(Arc<ReadyTool>),
    Prompt(Arc<ReadyPrompt>),
    /// With the URI as the client wrote it.
    Resource(Arc<ReadyResource>, Arc<str>),
    Completion(Arc<Completing>),
    /// A template that lists its members.
    Listing(Arc<ReadyResource>),
    Method(Arc<ReadyMethod>),
}

/// An argument that has a completer, and what the user has typed for it.
pub(crate) struct Completing {
    pub(crate) item: Arc<dyn Ready>,
    /// The prompt's name, or the template.
    pub(crate) item_name: String,
    pub(crate) argument: String,
    pub(crate) typed: String,
}

impl Subject {
    pub(crate) fn item(&self) -> &dyn Ready {
        match self {
            Self::Tool(tool) => &**tool,
            Self::Prompt(prompt) => &**prompt,
            Self::Resource(resource, _) | Self::Listing(resource) => &**resource,
            Self::Completion(completing) => &*completing.item,
            Self::Method(method) => &**method,
        }
    }

    pub(crate) fn kind(&self) -> CallKind {
        match self {
            Self::Tool(_) => CallKind::Tool,
            Self::Prompt(_) => CallKind::Prompt,
            Self::Resource(..) => CallKind::Resource,
            Self::Completion(_) => CallKind::Completion,
            Self::Listing(_) => CallKind::Listing,
            Self::Method(_) => CallKind::Method,
        }
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Resource(_, uri) => uri,
            Self::Completion(completing) => &completing.item_name,
            Self::Listing(ready) => &ready.resource.uri,
            _ => &self.item().about().name,
        }
    }

    /// See `Running::is_plain`.
    pub(crate) fn is_plain(&self, core: &Core) -> bool {
        #[cfg(feature = "tasks")]
        if matches!(self, Self::Tool(ready) if ready.tool.task.is_some()) {
            return false;
        }
        let timeout = self.item().about().timeout.or(core.timeout);
        self.blocks() && !self.has_middleware(core) && timeout.is_none()
    }

    pub(crate) fn has_middleware(&self, core: &Core) -> bool {
        !core.middleware.is_empty() || !self.item().about().middleware.is_empty()
    }

    fn blocks(&self) -> bool {
        match self {
            Self::Tool(ready) => ready.tool.handler.blocks(),
            Self::Prompt(ready) => ready.prompt.handler.blocks(),
            Self::Resource(ready, _) => ready.resource.handler.blocks(),
            Self::Method(ready) => ready.method.handler.blocks(),
            // The macros cannot see whether these are plain functions.
            Self::Completion(_) | Self::Listing(_) => true,
        }
    }

    fn pace(&self) -> &Pace {
        match self {
            Self::Completion(_) | Self::Listing(_) => &self.item().about().callback_pace,
            _ => &self.item().about().pace,
        }
    }

    /// Runs the middleware and the author's code. An error is logged, and cut to what the caller
    /// may see.
    pub(crate) async fn invoke(
        &self,
        context: &Context,
        decoded: Option<Arguments>,
        slot: Arc<Slot>,
    ) -> Result<Output, Failure> {
        let invocation = |decoded| Invocation {
            subject: self.clone(),
            context: context.clone(),
            decoded,
            _slot: slot,
        };
        // Not the URI that was read, which holds arguments.
        let logged_name = || match self {
            Self::Resource(ready, _) => &ready.resource.uri,
            _ => self.name(),
        };
        let output = if self.has_middleware(&context.channel().core) || context.may_become_a_task()
        {
            // Boxed, so that a plain call does not carry this future's size.
            Box::pin(Call::new(invocation(decoded)).proceed()).await
        } else if context.may_block() && !self.pace().was_slow() {
            self.call_handler(context, decoded).await
        } else {
            invocation(decoded).run().await
        };
        let output = output.and_then(|mut output| {
            if let (Self::Tool(ready), Output::Tool(result)) = (self, &mut output) {
                if result.is_error {
                    log_failure(logged_name(), &result.scrub(), None);
                }
                ready.hold_to_schema(result)?;
            }
            Ok(output)
        });
        output.map_err(|error| {
            let is_local = context.channel().caller().is_some_and(Caller::is_local);
            error.disclose(logged_name(), is_local, context.revision())
        })
    }

    async fn call_handler(&self, context: &Context, decoded: Option<Arguments>) -> Result<Output> {
        let arguments = match self {
            Self::Completion(_) | Self::Listing(_) => Arguments::default(),
            _ => decoded.map_or_else(|| self.read_arguments(context), Ok)?,
        };
        if context.is_cancelled() {
            return Err("The request was cancelled before it started.".into());
        }
        let (revision, context) = (context.revision(), context.clone());
        let _stopwatch = self.blocks().then(|| self.pace().time());
        match self {
            Self::Tool(ready) => {
                ready.conform(ready.tool.handler.call(arguments, context).await?).map(Output::Tool)
            }
            Self::Prompt(ready) => {
                ready.prompt.handler.call(arguments, context).await.map(Output::Prompt)
            }
            Self::Resource(ready, uri) => {
                let parts = ready.resource.handler.call(arguments, context).await?;
                parts.map(Output::Resource).ok_or_else(|| missing_resource(uri, revision, None))
            }
            Self::Method(ready) => {
                ready.method.handler.call(arguments, context).await.map(Output::Method)
            }
            Self::Completion(completing) => {
                let Completing { item, argument, typed, .. } = &**completing;
                let completer = item.about().completer(argument).expect("dispatch looked for it");
                completer.call(typed.clone(), context).await.map(Output::Completion)
            }
            Self::Listing(ready) => {
                let lister = ready.resource.members.as_ref().expect("dispatch looked for it");
                lister.call((), context).await.map(Output::Listing)
            }
        }
    }

    fn read_arguments(&self, context: &Context) -> Result<Arguments> {
        let read =
            self.item().signature().read(context.raw_arguments(), self.unknown_keys(context));
        read.map_err(|problems| {
            if let Self::Resource(_, uri) = self {
                return missing_resource(uri, context.revision(), Some(&problems.to_string()));
            }
            context.note_setback(crate::Outcome::Invalid);
            let message = format!("Invalid arguments for `{}`:\n{problems}", self.name());
            Error::invalid_argument(message).quoting_arguments("Invalid arguments.")
        })
    }

    fn unknown_keys(&self, context: &Context) -> UnknownKeys {
        let policy = context.channel().core.unknown_keys;
        match self {
            Self::Tool(tool) => tool.unknown_keys(policy),
            // A program writes these, and an extension grows by adding members.
            Self::Method(_) => UnknownKeys::Ignore,
            _ => policy,
        }
    }
}

/// A call that owns what it needs, so that it can pass through middleware or to another thread.
pub(crate) struct Invocation {
    pub(crate) subject: Subject,
    pub(crate) context: Context,
    /// The arguments, if they were well-formed enough to decode with the envelope.
    pub(crate) decoded: Option<Arguments>,
    /// Held to the end, as a blocking handler can outlive its request.
    pub(crate) _slot: Arc<Slot>,
}

impl Invocation {
    /// Becomes a task, unless the arguments are invalid: the call itself can say that.
    #[cfg(feature = "tasks")]
    pub(crate) async fn start_task(&mut self) -> Result<()> {
        self.decode().await?;
        self.context.start_task().await;
        Ok(())
    }

    pub(crate) async fn run(self) -> Result<Output> {
        let about = self.subject.item().about();
        match about.timeout.or(self.context.channel().core.timeout) {
            // The rare cases are boxed, so that every call does not carry their size.
            Some(limit) => Box::pin(self.run_within(limit)).await,
            None => self.run_apart().await,
        }
    }

    /// Keeps all that may block out of the request's own future.
    async fn run_apart(mut self) -> Result<Output> {
        if self.subject.blocks() {
            let is_slow = self.subject.pace().was_slow();
            return self.context.clone().offload(Box::pin(self.call_handler()), is_slow).await;
        }
        self.decode().await?;
        self.call_handler().await
    }

    /// A type's own `Deserialize`, or a pattern, may take any time.
    async fn decode(&mut self) -> Result<()> {
        if self.decoded.is_some() {
            return Ok(());
        }
        if self.subject.item().signature().reads_quickly(self.context.raw_arguments()) {
            self.decoded = Some(self.subject.read_arguments(&self.context)?);
        } else {
            let (subject, context, slot) =
                (self.subject.clone(), self.context.clone(), self._slot.clone());
            let read = Box::pin(async move {
                let _held = slot;
                subject.read_arguments(&context)
            });
            self.decoded = Some(self.context.offload(read, false).await?);
        }
        Ok(())
    }

    async fn run_within(self, limit: Duration) -> Result<Output> {
        let (context, began) = (self.context.clone(), std::time::Instant::now());
        let overrun = async {
            context.overrun(limit, began).await;
            Err(format!(
                "This took longer than {limit:?} and was stopped. It may have been partly done."
            )
            .into())
        };
        // A handler that has spent tokio's whole budget must not starve its own timer.
        race(self.run_apart(), unconstrained(overrun)).await
    }

    async fn call_handler(self) -> Result<Output> {
        self.subject.call_handler(&self.context, self.decoded).await
    }

    pub(crate) fn converted_arguments(&self) -> Map<String, Value> {
        let raw = self.context.raw_arguments();
        if let Subject::Completion(completing) = &self.subject {
            let mut given: Map<_, _> = raw.parse().unwrap_or_default();
            given.insert(completing.argument.clone(), completing.typed.as_str().into());
            return given;
        }
        let unknown_keys = self.subject.unknown_keys(&self.context);
        let converted = self.subject.item().signature().convert(raw, unknown_keys);
        // One at a time, so that a value which `Value` cannot hold hides no other.
        let members = json::members(converted.as_deref().unwrap_or(raw)).unwrap_or_default();
        let read = |json: &str| json.parse().unwrap_or_else(|_| json.into());
        members.into_iter().map(|(key, json)| (key, read(json))).collect_map()
    }
}

fn missing_resource(uri: &str, revision: Revision, cause: Option<&str>) -> Error {
    Error::protocol(not_found(uri, revision, cause)).quoting_arguments("Resource not found.")
}

pub(crate) fn not_found(uri: &str, revision: Revision, cause: Option<&str>) -> Failure {
    let cause = cause.map(|cause| format!("\n{cause}")).unwrap_or_default();
    Failure::new(
        FailureKind::ResourceNotFound(revision),
        format!("Resource not found: {}{cause}", excerpt(uri)),
    )
    .with_data(object! {"uri": uri})
}

pub(crate) fn wrong_kind() -> Failure {
    Failure::new(
        FailureKind::Internal,
        "Middleware returned another kind of `Output` than the call's.",
    )
}
