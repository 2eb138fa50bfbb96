//! The layer that makes OpenTelemetry spans of `tracing`'s, and their last step before the exporter.

use std::borrow::Cow;
use std::time::Duration;

use opentelemetry::trace::{SpanBuilder, Status, Tracer};
use opentelemetry::{Context, Value};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{Span, SpanData, SpanExporter};
use tracing::level_filters::LevelFilter;
use tracing::subscriber::Interest;
use tracing::{Level, Metadata, Subscriber};
use tracing_subscriber::layer::{self, Filter, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::export::tracer;
use crate::base::secrets::{MASK, is_surely_secret, scrub};

/// For `run`'s subscriber, which is set before the author's set-up can call `Server::telemetry`. It
/// enables nothing until traces are exported.
pub(in crate::app) fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    tracing_opentelemetry::layer()
        .with_tracer(OnceExported)
        .with_location(false)
        .with_threads(false)
        .with_target(false)
        .with_tracked_inactivity(false)
        .with_error_fields_to_exceptions(false)
        .with_error_records_to_exceptions(false)
        .with_filter(OnceExported)
}

struct OnceExported;

impl OnceExported {
    /// No events, as a log line may quote an argument.
    fn takes(metadata: &Metadata<'_>) -> bool {
        metadata.is_span() && *metadata.level() <= Level::INFO && tracer().is_some()
    }
}

impl<S> Filter<S> for OnceExported {
    fn enabled(&self, metadata: &Metadata<'_>, _: &layer::Context<'_, S>) -> bool {
        Self::takes(metadata)
    }

    fn callsite_enabled(&self, metadata: &'static Metadata<'static>) -> Interest {
        if Self::takes(metadata) { Interest::always() } else { Interest::never() }
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(if tracer().is_some() { LevelFilter::INFO } else { LevelFilter::OFF })
    }
}

impl Tracer for OnceExported {
    type Span = Span;

    fn build_with_context(&self, builder: SpanBuilder, parent: &Context) -> Span {
        tracer()
            .expect("the filter lets no span by before that")
            .build_with_context(builder, parent)
    }
}

/// Takes the secrets out of spans, the author's included, on the exporter's thread.
#[derive(Debug)]
pub(super) struct Scrubbing<E>(pub(super) E);

impl<E: SpanExporter> SpanExporter for Scrubbing<E> {
    async fn export(&self, mut batch: Vec<SpanData>) -> OTelSdkResult {
        for span in &mut batch {
            scrub_in_place(&mut span.name);
            if let Status::Error { description } = &mut span.status {
                scrub_in_place(description);
            }
            for attribute in &mut span.attributes {
                let Value::String(text) = &mut attribute.value else { continue };
                if is_surely_secret(attribute.key.as_str(), text.as_str()) {
                    *text = MASK.into();
                } else if let Cow::Owned(scrubbed) = scrub(text.as_str()) {
                    *text = scrubbed.into();
                }
            }
        }
        self.0.export(batch).await
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.0.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

fn scrub_in_place(text: &mut Cow<'static, str>) {
    if let Cow::Owned(scrubbed) = scrub(text) {
        *text = scrubbed.into();
    }
}
