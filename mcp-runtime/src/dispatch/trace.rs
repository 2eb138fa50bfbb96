//! Follows each request to its end, for its `tracing` span and the observers. The span is in
//! OpenTelemetry's terms for MCP, and never holds arguments.

use std::cell::OnceCell;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use tracing::field::Empty;
use tracing::level_filters::{LevelFilter, STATIC_MAX_LEVEL};
use tracing::{Instrument, Span};

use super::Dispatched;
use super::parents::Parents;
use super::reply::{Body, Reply};
use crate::base::secrets::scrub;
use crate::base::uri;
use crate::model::channel::Channel;
use crate::model::core::Core;
use crate::model::item::{About, Ready};
use crate::model::served::Observers;
use crate::protocol::envelope::Params;
use crate::protocol::error::{excerpt, first_characters};
use crate::protocol::failure::{Failure, FailureKind};
use crate::{Caller, Context, Outcome, Revision, Served};

/// How much of a client's text is searched for secrets, which is far more than is shown.
const MOST_SCRUBBED: usize = 2048;

const SUBSCRIPTION: &str = "subscriptions/listen";

/// Whether anybody may want to hear of requests. This is all that a server without them pays.
#[inline]
pub(crate) fn is_watched(core: &Core) -> bool {
    core.observers.strong_count() > 0
        || STATIC_MAX_LEVEL >= LevelFilter::INFO && LevelFilter::current() >= LevelFilter::INFO
}

/// One request that somebody wants to hear of. It reports when it is dropped, so no ending escapes
/// it: with the reply once that is written, or else as a cancellation.
pub(crate) struct Watch {
    served: Served,
    began: Instant,
    /// Whether it names a tool or prompt that the caller cannot see.
    is_stray: bool,
    /// Set if the reply did not fit, with the code of the error that took its place.
    overflow: OnceLock<Option<i32>>,
    span: Span,
    observers: Weak<Observers>,
    /// Has the wind-down wait for this report. A subscription has none, since a client that has
    /// stopped reading may keep it for any time.
    _lease: Option<Arc<Observers>>,
}

/// What is known of a request at its start.
struct Opening {
    served: Served,
    parents: Parents,
    /// The client's own text, which only the span shows.
    id: Option<String>,
    stray_name: Option<String>,
}

impl Opening {
    /// `method` must be one that the server has.
    fn new(method: Option<&str>, caller: Option<&Arc<Caller>>, parents: Parents) -> Self {
        let is_subscription = method == Some(SUBSCRIPTION);
        let served = Served {
            method: method.map(Into::into),
            item: None,
            revision: None,
            caller: caller.cloned(),
            outcome: if is_subscription { Outcome::Succeeded } else { Outcome::Cancelled },
            code: None,
            duration: Duration::ZERO,
            #[cfg(feature = "otel")]
            untraced: None,
        };
        Self { served, parents, id: None, stray_name: None }
    }

    fn name_in(&self, method: &str) -> Option<&str> {
        let stray = self.stray_name.as_deref().filter(|_| self.served.method() == Some(method));
        self.served.item_of(method).or(stray)
    }
}

impl Watch {
    #[inline]
    pub(super) fn request(
        channel: &Channel,
        method: &str,
        id: &str,
        params: &Params<'_>,
        revision: Option<Revision>,
    ) -> Option<Box<Self>> {
        if !is_watched(&channel.core) {
            return None;
        }
        let shown = |text: &str| excerpt(&scrub(&first_characters(text, MOST_SCRUBBED)));
        Self::open(&channel.core, Instant::now(), || {
            let parents = Parents::of(channel, params.meta.raw);
            let is_known = super::method(method).is_some()
                || super::extensions::find(channel, method).is_some();
            let mut opening =
                Opening::new(is_known.then_some(method), channel.caller.as_ref(), parents);
            opening.served.item = item(channel, method, params);
            // A handshake is what settles the revision.
            opening.served.revision = revision.filter(|_| method != "initialize");
            opening.id = Some(shown(id.trim_matches('"')));
            if matches!(method, "tools/call" | "prompts/get") && opening.served.item.is_none() {
                opening.stray_name = params.name.as_deref().map(shown);
            }
            opening
        })
    }

    /// `describe` is called only if the span is enabled or there are observers.
    fn open(core: &Core, began: Instant, describe: impl Fn() -> Opening) -> Option<Box<Self>> {
        let described = OnceCell::new();
        let it = || described.get_or_init(&describe);
        let span = tracing::info_span!(
            "request",
            otel.name = it().served.span_name(),
            otel.kind = "server",
            mcp.method.name = it().served.method_name(),
            mcp.protocol.version = it().served.revision.map(Revision::as_str),
            jsonrpc.request.id = it().id.as_deref(),
            gen_ai.operation.name = it().served.operation(),
            gen_ai.tool.name = it().name_in("tools/call"),
            gen_ai.prompt.name = it().name_in("prompts/get"),
            // The template, because the URI that was read holds arguments.
            mcp.resource.uri = it().served.item_of("resources/read"),
            network.transport = it().served.transport(),
            traceparent = it().parents.traceparent(),
            "error.type" = Empty,
            rpc.response.status_code = Empty,
            otel.status_code = Empty,
        );
        if span.is_disabled() && core.observers.strong_count() == 0 {
            return None;
        }
        let opening = described.into_inner().unwrap_or_else(describe);
        let (served, is_stray) = (opening.served, opening.stray_name.is_some());
        #[cfg(feature = "otel")]
        let served = Served { untraced: opening.parents.adopt(&span), ..served };
        let (observers, overflow) = (core.observers.clone(), OnceLock::new());
        let _lease = observers.upgrade().filter(|_| served.method() != Some(SUBSCRIPTION));
        Some(Box::new(Self { served, began, is_stray, overflow, span, observers, _lease }))
    }

    /// Serves the request inside its span.
    pub(super) fn follow(self: Box<Self>, serve: impl FnOnce() -> Dispatched) -> Dispatched {
        match self.span.in_scope(serve) {
            Dispatched::Reply(reply) => Dispatched::Reply(self.join(reply, None)),
            Dispatched::Running(running) => {
                let context = running.context.clone();
                Dispatched::Running(running.map(|running| async move {
                    let reply = running.instrument(self.span.clone()).await?;
                    Some(self.join(reply, context.as_ref().and_then(Context::setback)))
                }))
            }
            Dispatched::Nothing | Dispatched::Relaying(_) => unreachable!("a request has a reply"),
        }
    }

    /// Goes along with the reply. A `setback` counts only if no middleware has recovered from it.
    fn join(mut self: Box<Self>, reply: Reply, setback: Option<Outcome>) -> Reply {
        self.served.outcome = match &reply {
            Reply::Failure { failure, .. } => {
                self.served.code = Some(failure.code());
                let is_unknown = self.is_stray && failure.kind == FailureKind::InvalidParams;
                setback.unwrap_or(if is_unknown { Outcome::NotFound } else { Outcome::of(failure) })
            }
            Reply::Success { body: Body::Tool(result), .. } if result.is_error() => {
                setback.unwrap_or(Outcome::Failed)
            }
            Reply::Success { body: Body::InputRequired { .. }, .. } => Outcome::InputRequired,
            _ => Outcome::Succeeded,
        };
        reply.watched_by(self)
    }

    /// Notes that the reply did not fit, and that an error with this code was sent instead.
    pub(super) fn overflowed(&self, code: Option<i32>) {
        let _ = self.overflow.set(code);
    }

    fn refuse(mut self, outcome: Outcome, failure: &Failure) {
        (self.served.outcome, self.served.code) = (outcome, Some(failure.code()));
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let Self { served, span, .. } = self;
        served.duration = self.began.elapsed();
        if let Some(code) = self.overflow.take() {
            (served.outcome, served.code) = (Outcome::TooLarge, code);
        }
        let _entered = span.enter();
        if !span.is_disabled() {
            if let Some(error_type) = served.error_type() {
                span.record("error.type", error_type).record("otel.status_code", "error");
                span.record("rpc.response.status_code", served.code.map(|code| code.to_string()));
            }
            tracing::info!("served");
        }
        if let Some(observers) = self.observers.upgrade() {
            observers.show(served);
        }
    }
}

/// The author's own name for what the request is about, if the caller can see it.
fn item(channel: &Channel, method: &str, params: &Params<'_>) -> Option<Box<str>> {
    let catalog = || channel.core.handle.catalog();
    let shows = |about: &About| about.access.shows(channel.caller());
    if method == "resources/read" {
        let asked = params.uri.as_deref().filter(|asked| asked.len() <= uri::MAX_LENGTH)?;
        let (ready, _) = catalog().resolve(&uri::normalize(asked))?;
        return shows(ready.about()).then(|| ready.resource.uri.as_str().into());
    }
    let name = params.name.as_deref()?;
    let found: Arc<dyn Ready> = match method {
        "tools/call" => catalog().tools.get(name)?,
        "prompts/get" => catalog().prompts.get(name)?,
        _ => return None,
    };
    shows(found.about()).then(|| name.into())
}

impl Channel {
    /// Reports a message that is turned away before it reaches a method.
    pub(crate) fn report_refusal(&self, failure: &Failure) {
        let describe = || Opening::new(None, self.caller.as_ref(), Parents::of(self, None));
        if let Some(watch) = Watch::open(&self.core, Instant::now(), describe) {
            watch.refuse(Outcome::of(failure), failure);
        }
    }
}

/// What a report needs of an HTTP request, in case it is turned away before dispatch.
#[cfg(feature = "http")]
pub(crate) struct Arrival {
    began: Instant,
    method: Option<http::HeaderValue>,
    parents: Parents,
}

#[cfg(feature = "http")]
impl Arrival {
    pub(crate) fn of(core: &Core, headers: &http::HeaderMap) -> Option<Box<Self>> {
        is_watched(core).then(|| {
            let (method, parents) = (headers.get("mcp-method").cloned(), Parents::over(headers));
            Box::new(Self { began: Instant::now(), method, parents })
        })
    }

    pub(crate) fn report_refusal(&self, core: &Core, outcome: Outcome, failure: &Failure) {
        let method = self.method.as_ref().and_then(|method| method.to_str().ok());
        let method = method.filter(|name| super::method(name).is_some());
        let describe = || Opening::new(method, None, self.parents.clone());
        if let Some(watch) = Watch::open(core, self.began, describe) {
            watch.refuse(outcome, failure);
        }
    }
}
