//! `tools/call`, `resources/read` and `prompts/get`: finds the item, and turns its output into a reply.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::Dispatched;
use super::reply::{Body, Outcome};
use super::running::Job;
use crate::base::{json, uri};
use crate::model::catalog::Shelf;
use crate::model::channel::{Channel, Decoded, Request};
use crate::model::invocation::{Subject, not_found, wrong_kind};
use crate::model::item::{Ready, ReadyResource};
use crate::model::paging;
use crate::protocol::envelope::Incoming;
use crate::protocol::error::excerpt;
use crate::protocol::failure::{Failure, FailureKind};
use crate::{Arguments, Cache, Caller, Contents, Context, Message, Output, ToolResult};

impl Channel {
    /// Parses a message, and in the same pass decodes the arguments of a call that is allowed. If
    /// that may take long, as the author's code may, it is given to `slowly`, which need not do it.
    pub(crate) fn parse_and_decode<'a>(
        &self,
        bytes: &'a [u8],
        decoded: &mut Option<Decoded>,
        slowly: &mut dyn FnMut(&mut dyn FnMut()),
    ) -> Result<Incoming<'a>, Failure> {
        Incoming::parse_with(bytes, &self.core.limits, &mut |name, cursor| {
            let tool = self.core.handle.catalog().tools.get(name);
            *decoded =
                tool.filter(|tool| tool.about().access.admits(self.caller())).and_then(|tool| {
                    let (signature, mut read) = (tool.signature(), None);
                    if signature.reads_quickly(cursor.rest()) {
                        read = signature.read_in_place(cursor);
                    } else {
                        // A `Deserialize` that panics does so again in the handler, where that is reported.
                        let mut decode = || signature.read_in_place(cursor);
                        slowly(&mut || {
                            read = catch_unwind(AssertUnwindSafe(&mut decode)).ok().flatten()
                        });
                    }
                    Some((tool, read?))
                });
            decoded.is_some()
        })
    }
}

pub(super) fn call_tool(mut request: Request<'_>) -> Result<Dispatched, Failure> {
    let (core, caller) = (&request.channel.core, request.channel.caller());
    let (tool, decoded) = match request.decoded.take() {
        Some((tool, arguments)) => (tool, Some(arguments)),
        None => (find("tool", &core.handle.catalog().tools, request.name()?, caller)?, None),
    };
    // Text is kept only if it is still to be decoded, or the author may look at it.
    let mut arguments = request.params.arguments;
    if !tool.sees_the_request(core) {
        request.kept_meta = None;
        arguments.take_if(|_| decoded.is_some());
    }
    invoke(&request, Subject::Tool(tool), arguments, decoded)
}

pub(super) fn get_prompt(request: Request<'_>) -> Result<Dispatched, Failure> {
    let prompt = find(
        "prompt",
        &request.core().handle.catalog().prompts,
        request.name()?,
        request.channel.caller(),
    )?;
    invoke(&request, Subject::Prompt(prompt), request.params.arguments, None)
}

pub(super) fn read_resource(request: Request<'_>) -> Result<Dispatched, Failure> {
    let (uri, revision, caller) = (request.uri()?, request.revision, request.channel.caller());
    let resolved = request.core().handle.catalog().resolve(&uri::normalize(uri));
    let visible = resolved.filter(|(ready, _)| ready.about().access.shows(caller));
    let (ready, variables) = visible.ok_or_else(|| not_found(uri, revision, None))?;
    ready.about().access.check_scopes(caller)?;
    let variables = variables.map_err(|cause| not_found(uri, revision, Some(&cause)))?;
    invoke(&request, Subject::Resource(ready, uri.into()), Some(&variables), None)
}

/// The item with this name, if the caller may use it.
pub(super) fn find<T: Ready>(
    kind: &str,
    shelf: &Shelf<T>,
    name: &str,
    caller: Option<&Caller>,
) -> Result<Arc<T>, Failure> {
    let item =
        shelf.get(name).filter(|item| item.about().access.shows(caller)).ok_or_else(|| {
            let hint =
                shelf.nearest(name, caller).map(|nearest| format!(" Did you mean `{nearest}`?"));
            Failure::invalid_params(format!(
                "Unknown {kind} `{}`.{}",
                excerpt(name),
                hint.unwrap_or_default()
            ))
        })?;
    item.about().access.check_scopes(caller).map(|()| item)
}

fn invoke(
    request: &Request<'_>,
    subject: Subject,
    arguments: Option<&str>,
    decoded: Option<Arguments>,
) -> Result<Dispatched, Failure> {
    let Job { context, .. } = Job::new(request, arguments)?;
    // Middleware may ask for the arguments as a tree, and a `Value` parameter does.
    let is_tree =
        subject.item().signature().takes_any_json || subject.has_middleware(request.core());
    let size = if is_tree { json::tree_size } else { json::items_size };
    context.hold(arguments.or(request.params.arguments).map_or(0, size))?;
    let is_retry = subject.resume(&context, request.params)?;
    #[cfg(feature = "tasks")]
    let plan = super::tasks::Plan::of(request, &subject, &context)?;
    let job = Job { context, subject: Some(subject.clone()) };
    let call = job.start(|context, slot| async move {
        let output = subject.invoke(&context, decoded, slot).await;
        let Subject::Tool(tool) = subject else {
            return outcome(subject, output?, &context, is_retry);
        };
        let mut result = tool_result(output)?;
        if paging::is_needed(&tool, &result, &context) {
            result = Box::pin(paging::first_page(tool, result, &context)).await;
        }
        Ok(Body::Tool(result))
    });
    #[cfg(feature = "tasks")]
    if let Some(plan) = plan {
        return call.map(|call| plan.follow(call));
    }
    call
}

fn tool_result(output: Result<Output, Failure>) -> Result<ToolResult, Failure> {
    match output {
        Ok(Output::Tool(result)) => Ok(result),
        Ok(_) => Err(wrong_kind()),
        // As a result, so that the model reads it and can try again.
        Err(failure)
            if matches!(failure.kind, FailureKind::Internal | FailureKind::InvalidParams) =>
        {
            Ok(ToolResult::error([failure.message]))
        }
        Err(failure) => Err(failure),
    }
}

fn outcome(subject: Subject, output: Output, context: &Context, is_retry: bool) -> Outcome {
    match (subject, output) {
        (Subject::Prompt(prompt), Output::Prompt(messages)) => {
            Ok(Body::Messages(prompt, Message::said(messages)))
        }
        (Subject::Resource(ready, uri), Output::Resource(parts)) => {
            let mut cache = if is_retry { Cache::default() } else { ready.resource.cache };
            cache.public &= ready.about().access.is_open() && !context.is_personal();
            Ok(Body::Contents(fill_in(parts, &ready, &uri), cache))
        }
        _ => Err(wrong_kind()),
    }
}

/// Gives each part what it leaves to its resource.
fn fill_in(mut parts: Vec<Contents>, ready: &ReadyResource, uri: &str) -> Vec<Contents> {
    for part in &mut parts {
        if part.uri.is_empty() {
            part.uri = uri.into();
        }
        part.mime_type = part.mime_type.take().or_else(|| ready.resource.mime_type.clone());
        for (key, value) in &ready.about().meta {
            part.meta.entry(key).or_insert_with(|| value.clone());
        }
    }
    parts
}
