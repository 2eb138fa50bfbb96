//! A `tracing` span for each request, in OpenTelemetry's terms for MCP. It never holds arguments.

use serde::Deserialize;
use tracing::field::Empty;
use tracing::{Instrument, Span};

use super::reply::{Body, Reply};
use super::{Dispatched, Method};
use crate::base::sync::BoxFuture;
use crate::model::channel::Request;
use crate::protocol::error::excerpt;
use crate::protocol::failure::Failure;

/// Serves a request inside its span, if anybody is listening for one.
pub(super) fn serve(
    name: &str,
    method: Method,
    request: Request<'_>,
) -> Result<Dispatched, Failure> {
    let span = open(name, &request);
    if span.is_disabled() {
        return method(request);
    }
    let _entered = span.enter();
    Ok(match method(request).inspect_err(|failure| close(Some(&failure.code().to_string())))? {
        Dispatched::Running(running) => {
            let traced = |running: BoxFuture<Option<Reply>>| async {
                let reply = running.await;
                close(reply.as_ref().map_or(Some("cancelled".into()), error_type).as_deref());
                reply
            };
            Dispatched::Running(running.map(|running| traced(running).instrument(span.clone())))
        }
        finished => {
            close(None);
            finished
        }
    })
}

fn open(method: &str, request: &Request<'_>) -> Span {
    #[derive(Deserialize, Default)]
    struct Parent {
        traceparent: Option<String>,
    }
    let params = &request.params;
    let name_in = |wanted: &str| params.name.as_deref().filter(|_| method == wanted).map(excerpt);
    let parent = || {
        params
            .meta
            .raw
            .and_then(|json| serde_json::from_str::<Parent>(json).ok())
            .unwrap_or_default()
    };
    let is_local = || request.channel.caller().is_some_and(|caller| caller.is_local());
    // The values are worked out only if the span is enabled.
    tracing::info_span!(
        "request",
        otel.name = name_in("tools/call")
            .or(name_in("prompts/get"))
            .map_or(method.into(), |name| format!("{method} {name}")),
        otel.kind = "server",
        mcp.method.name = method,
        mcp.protocol.version = request.revision.as_str(),
        jsonrpc.request.id = excerpt(request.id.trim_matches('"')),
        gen_ai.operation.name = (method == "tools/call").then_some("execute_tool"),
        gen_ai.tool.name = name_in("tools/call"),
        gen_ai.prompt.name = name_in("prompts/get"),
        // A query is a resource's arguments.
        mcp.resource.uri = params.uri.as_deref().and_then(|uri| uri.split('?').next()).map(excerpt),
        network.transport = if is_local() { "pipe" } else { "tcp" },
        traceparent = parent().traceparent.as_deref().map(excerpt),
        "error.type" = Empty,
        otel.status_code = Empty,
    )
}

fn error_type(reply: &Reply) -> Option<String> {
    match reply {
        Reply::Failure { failure, .. } => Some(failure.code().to_string()),
        Reply::Success { body: Body::Tool(result), .. } if result.is_error() => {
            Some("tool_error".into())
        }
        _ => None,
    }
}

fn close(error_type: Option<&str>) {
    if let Some(error_type) = error_type {
        Span::current().record("error.type", error_type).record("otel.status_code", "error");
    }
    tracing::info!("served");
}
