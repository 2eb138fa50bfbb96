//! Code that wraps every handler, completer and lister, on any transport.

mod rate_limit;

use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

pub use self::rate_limit::RateLimit;
use crate::base::sync::BoxFuture;
use crate::base::uri::{Encoding, expand};
use crate::model::invocation::{Invocation, Subject};
use crate::{Contents, Context, Link, Message, Result, ToolResult};

/// Wraps tool calls, resource reads, prompt requests, extensions' methods, and the functions that
/// complete an argument or list a template's members. Any async function from a [`Call`] to a `Result<Output>` is one;
/// add it with [`Server::middleware`](crate::Server::middleware) or
/// [`Group::middleware`](crate::Group::middleware).
///
/// ```
/// use mcp_runtime::{Call, Output, prelude::*};
///
/// async fn audit(call: Call) -> Result<Output> {
///     if call.arguments().get("force") == Some(&true.into()) {
///         return Err("`force` is switched off here.".into());
///     }
///     let name = call.name().to_owned();
///     let output = call.proceed().await;
///     eprintln!("{name} succeeded: {}", output.is_ok());
///     output
/// }
/// # let _ = server![].middleware(audit);
/// ```
///
/// Scopes are checked before it. From 2026-07-28 it runs in each round of a call that asks
/// questions, and is dropped with the handler when a round ends.
pub trait Middleware: Send + Sync + 'static {
    /// Refuses the call with an error, or awaits [`Call::proceed`] and returns its result or
    /// another of the same kind. It must not block.
    fn handle(&self, call: Call) -> impl Future<Output = Result<Output>> + Send;
}

impl<F, Handling> Middleware for F
where
    F: Fn(Call) -> Handling + Send + Sync + 'static,
    Handling: Future<Output = Result<Output>> + Send,
{
    fn handle(&self, call: Call) -> impl Future<Output = Result<Output>> + Send {
        self(call)
    }
}

/// Middleware with its type erased.
pub(crate) struct Layer {
    handle: Box<dyn Fn(Call) -> BoxFuture<Result<Output>> + Send + Sync>,
    /// For a group's layer, what tells it from the others, in the same way on every replica.
    pub(crate) name: OnceLock<String>,
}

impl Layer {
    pub(crate) fn new(middleware: impl Middleware) -> Arc<Self> {
        let middleware = Arc::new(middleware);
        let handle = Box::new(move |call| -> BoxFuture<_> {
            let middleware = middleware.clone();
            Box::pin(async move { middleware.handle(call).await })
        });
        Arc::new(Self { handle, name: OnceLock::new() })
    }
}

/// A request on its way to the author's code.
pub struct Call {
    invocation: Invocation,
    /// How many layers it has passed: first the server's, and then its groups'.
    passed: usize,
    arguments: OnceLock<Map<String, Value>>,
    canonical_uri: OnceLock<String>,
}

/// What a [`Call`] is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallKind {
    /// `tools/call`
    Tool,
    /// `resources/read`
    Resource,
    /// `prompts/get`
    Prompt,
    /// `completion/complete`, for an argument of a prompt or a template that has a completer
    Completion,
    /// `resources/list`, once for each template that lists its members
    Listing,
    /// A [`Method`](crate::Method) of an extension
    Method,
}

/// What a handler gave, for [`Middleware`] to read or edit. A handler's own error is an `Err` instead.
///
/// A tool's result must still fit its output schema when the outermost middleware returns.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Output {
    /// A tool's result.
    Tool(ToolResult),
    /// A resource's parts.
    Resource(Vec<Contents>),
    /// A prompt's messages.
    Prompt(Vec<Message>),
    /// A completer's suggestions.
    Completion(Vec<String>),
    /// A template's members.
    Listing(Vec<Link>),
    /// The result of an extension's method.
    Method(Map<String, Value>),
}

impl Call {
    pub(crate) fn new(invocation: Invocation) -> Self {
        Self { invocation, passed: 0, arguments: OnceLock::new(), canonical_uri: OnceLock::new() }
    }

    /// What the request is for.
    pub fn kind(&self) -> CallKind {
        self.invocation.subject.kind()
    }

    /// The tool's, prompt's or method's name, or the URI that is read. To complete or list for a
    /// resource, it is the template.
    ///
    /// A URI has one spelling here, however the client wrote it: the resource's own text, with each
    /// variable's decoded value in its place. Only characters that would end the variable are encoded.
    pub fn name(&self) -> &str {
        match &self.invocation.subject {
            Subject::Resource(ready, _) => self
                .canonical_uri
                .get_or_init(|| expand(&ready.resource.uri, self.arguments(), Encoding::Least)),
            subject => subject.name(),
        }
    }

    /// The arguments, or a URI's variables, converted as they will be for the handler: `"true"`
    /// for a `bool` is `true` here, and a UUID is in lower case with hyphens. Defaults are not filled in, and arguments that the handler
    /// will never get, because they are invalid, are as they came. For a completion they
    /// are the texts that the user has given so far.
    pub fn arguments(&self) -> &Map<String, Value> {
        self.arguments.get_or_init(|| self.invocation.converted_arguments())
    }

    /// The request, and through it the caller.
    pub fn context(&self) -> &Context {
        &self.invocation.context
    }

    /// Runs the remaining middleware, and the handler.
    ///
    /// # Errors
    /// Theirs, or that the arguments are invalid, the resource is not found or time ran out.
    pub async fn proceed(mut self) -> Result<Output> {
        let servers = &self.context().channel().core.middleware;
        let groups = &self.invocation.subject.item().about().middleware;
        let next = match servers.get(self.passed) {
            Some(layer) => Some(layer.upgrade().ok_or("The server is stopping.")?),
            None => groups.get(self.passed - servers.len()).cloned(),
        };
        let Some(next) = next else {
            #[cfg(feature = "tasks")]
            if self.context().planned_task().is_some_and(|task| !task.is_deferred) {
                Box::pin(self.invocation.start_task()).await?;
            }
            return self.invocation.run().await;
        };
        self.passed += 1;
        (next.handle)(self).await
    }

    /// Names the layer that has the call, in the same way on every replica.
    fn layer_name(&self) -> String {
        let servers = self.context().channel().core.middleware.len();
        let groups = &self.invocation.subject.item().about().middleware;
        let in_group = self.passed.checked_sub(servers + 1).and_then(|at| groups[at].name.get());
        in_group.cloned().unwrap_or_else(|| format!("server:{}", self.passed))
    }
}
