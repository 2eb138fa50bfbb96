//! The W3C trace context that a request comes with, in its `_meta` or its HTTP headers.

use crate::base::json::member;
use crate::model::channel::Channel;

/// The W3C's version 00 has 55 characters, and later ones may add to it.
const LONGEST_PARENT: usize = 128;
/// What the W3C asks everybody to pass on. Each span in the queue has a copy.
const LONGEST_STATE: usize = 512;

#[derive(Clone)]
pub(super) struct Parents {
    message: Option<Parent>,
    transport: Option<Parent>,
}

#[derive(Clone)]
struct Parent {
    traceparent: String,
    #[cfg_attr(not(feature = "otel"), expect(dead_code))]
    tracestate: Option<String>,
}

impl Parent {
    /// `value` gives what a key has, if that is text of at most so many bytes.
    fn read(value: impl Fn(&str, usize) -> Option<String>) -> Option<Self> {
        let traceparent = value("traceparent", LONGEST_PARENT)?;
        Some(Self { traceparent, tracestate: value("tracestate", LONGEST_STATE) })
    }
}

impl Parents {
    /// `meta` is JSON text.
    pub(super) fn of(_channel: &Channel, meta: Option<&str>) -> Self {
        let message = Parent::read(|key, most| {
            let json = Some(member(meta?, key)).filter(|json| json.len() <= most + 2)?;
            serde_json::from_str(json).ok()
        });
        #[cfg(feature = "http")]
        if let Some(request) = &_channel.request {
            return Self { message, ..Self::over(&request.headers) };
        }
        Self { message, transport: None }
    }

    #[cfg(feature = "http")]
    pub(super) fn over(headers: &http::HeaderMap) -> Self {
        let transport = Parent::read(|name, most| {
            let lines = headers.get_all(name).iter().flat_map(|line| line.to_str());
            Some(Vec::from_iter(lines).join(",")).filter(|text| (1..=most).contains(&text.len()))
        });
        Self { message: None, transport }
    }

    /// What the log and the span show, which must not be a way to write other text there.
    pub(super) fn traceparent(&self) -> Option<&str> {
        let text = &self.message.as_ref().or(self.transport.as_ref())?.traceparent;
        text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit()).then_some(text)
    }
}

#[cfg(feature = "otel")]
mod otel {
    use opentelemetry::Context;
    use opentelemetry::propagation::{Extractor, TextMapPropagator};
    use opentelemetry::trace::{SpanContext, TraceContextExt};
    use opentelemetry_sdk::propagation::TraceContextPropagator;
    use tracing_opentelemetry::OpenTelemetrySpanExt;

    use super::{Parent, Parents};

    impl Extractor for Parent {
        fn get(&self, key: &str) -> Option<&str> {
            match key {
                "traceparent" => Some(&self.traceparent),
                "tracestate" => self.tracestate.as_deref(),
                _ => None,
            }
        }

        fn keys(&self) -> Vec<&str> {
            vec!["traceparent", "tracestate"]
        }
    }

    fn span_of(context: &Context) -> Option<SpanContext> {
        Some(context.span().span_context().clone()).filter(SpanContext::is_valid)
    }

    impl Parents {
        /// Makes `span` a child of the client's, under whichever layer exports it. If none does, this
        /// gives the parent back.
        ///
        /// The message's context wins, as the conventions say, and the transport's becomes a link.
        pub(in crate::dispatch) fn adopt(&self, span: &tracing::Span) -> Option<Context> {
            let remote = |parent: &Option<Parent>| {
                let propagator = TraceContextPropagator::new();
                span_of(&propagator.extract_with_context(&Context::new(), parent.as_ref()?))
            };
            // An app that mounts the server may already have continued the header's trace.
            let ambient = span_of(&Context::current());
            let is_continued = |header: &SpanContext| {
                ambient.as_ref().is_some_and(|ambient| ambient.trace_id() == header.trace_id())
            };
            let header = remote(&self.transport).filter(|header| !is_continued(header));
            let mut candidates = [remote(&self.message), header, ambient].into_iter().flatten();
            let parent = candidates.next();
            let context = match parent.clone() {
                Some(parent) if parent.is_remote() => {
                    let context = Context::new().with_remote_span_context(parent);
                    let _ = span.set_parent(context.clone());
                    context
                }
                _ => Context::current(),
            };
            let is_another = |other: &SpanContext| Some(other) != parent.as_ref();
            candidates.filter(is_another).for_each(|other| span.add_link(other));
            span_of(&span.context()).is_none().then_some(context)
        }
    }
}
