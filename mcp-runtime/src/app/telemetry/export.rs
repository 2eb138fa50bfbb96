//! The process's OpenTelemetry providers, and what they are told of each request.

use std::error::Error;
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, SystemTime};

use opentelemetry::metrics::{Histogram, MeterProvider};
use opentelemetry::trace::{Span, SpanBuilder, SpanKind, Status, TracerProvider};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::{
    MetricExporter, Protocol, SpanExporter, WithExportConfig, WithHttpConfig,
};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::resource::{EnvResourceDetector, TelemetryResourceDetector};
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};

use super::collector::Collector;
use super::settings::{Signal, variable};
use super::spans::Scrubbing;
use crate::base::secrets::scrub;
use crate::base::{seal, sync};
use crate::model::core::Identity;
use crate::{Revision, Served};

/// How long a server that stops waits for the collector.
const FLUSH_TIME: Duration = Duration::from_secs(2);

/// In seconds, from the conventions for MCP.
const BUCKETS: [f64; 14] =
    [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];

/// One for the process, as the variables and the subscriber are. It is never dropped, since a
/// provider that is dropped waits for its collector.
static EXPORT: OnceLock<Export> = OnceLock::new();

pub(super) struct Export {
    traces: Option<(SdkTracerProvider, SdkTracer)>,
    metrics: Option<(SdkMeterProvider, Histogram<f64>)>,
}

/// Starts the exporters unless an earlier server has. `None` if the variables ask for neither.
pub(super) fn start(identity: &Identity) -> Option<&'static Export> {
    let export = EXPORT.get_or_init(|| {
        let resource = resource(identity);
        Export {
            traces: if_wanted(Signal::TRACES, |collector| traces(collector, &resource)),
            metrics: if_wanted(Signal::METRICS, |collector| metrics(collector, &resource)),
        }
    });
    // The layer's filter has a new answer.
    tracing::callsite::rebuild_interest_cache();
    (export.traces.is_some() || export.metrics.is_some()).then_some(export)
}

pub(super) fn tracer() -> Option<&'static SdkTracer> {
    EXPORT.get()?.traces.as_ref().map(|(_, tracer)| tracer)
}

type Built<T> = Result<T, Box<dyn Error>>;

/// A wrong setting is only a warning, because the variables are often set for a whole machine.
fn if_wanted<T>(signal: Signal, build: impl FnOnce(Collector) -> Built<T>) -> Option<T> {
    let attempt = || signal.is_wanted()?.then(|| build(Collector::new(signal)?)).transpose();
    let built: Built<Option<T>> = attempt();
    built.unwrap_or_else(|error| {
        tracing::warn!("{} are not sent: {}", signal.name(), scrub(&error.to_string()));
        None
    })
}

/// The server's own name and version, under whatever the variables say.
fn resource(identity: &Identity) -> Resource {
    let named = variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name));
    Resource::builder_empty()
        .with_service_name(identity.name.clone())
        .with_attribute(KeyValue::new("service.version", identity.version.clone()))
        // Without it, the counts of two processes would be taken for one series.
        .with_attribute(KeyValue::new("service.instance.id", seal::random_id()))
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(named)
        .build()
}

fn scope() -> InstrumentationScope {
    InstrumentationScope::builder(env!("CARGO_PKG_NAME"))
        .with_version(env!("CARGO_PKG_VERSION"))
        .build()
}

fn traces(collector: Collector, resource: &Resource) -> Built<(SdkTracerProvider, SdkTracer)> {
    let exporter = SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
    let provider = SdkTracerProvider::builder()
        .with_batch_exporter(Scrubbing(exporter.with_http_client(collector).build()?))
        .with_resource(resource.clone())
        .build();
    let tracer = provider.tracer_with_scope(scope());
    Ok((provider, tracer))
}

fn metrics(collector: Collector, resource: &Resource) -> Built<(SdkMeterProvider, Histogram<f64>)> {
    let exporter = MetricExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
    let provider = SdkMeterProvider::builder()
        .with_periodic_exporter(exporter.with_http_client(collector).build()?)
        .with_resource(resource.clone())
        .build();
    let durations = (provider.meter_with_scope(scope()))
        .f64_histogram("mcp.server.operation.duration")
        .with_description("How long the server took over an MCP request.")
        .with_unit("s")
        .with_boundaries(BUCKETS.into())
        .build();
    Ok((provider, durations))
}

impl Export {
    pub(super) fn record(&self, served: &Served) {
        let labels = labels(served);
        if let Some((_, durations)) = &self.metrics {
            durations.record(served.duration.as_secs_f64(), &labels);
        }
        // The program has no subscriber, or one of its own that exports nothing.
        if let Some(((_, tracer), parent)) = self.traces.as_ref().zip(served.untraced.as_ref()) {
            let template = served.item_of("resources/read");
            let template = template.map(|uri| KeyValue::new("mcp.resource.uri", uri.to_owned()));
            let mut span = SpanBuilder::from_name(served.span_name())
                .with_kind(SpanKind::Server)
                .with_start_time(SystemTime::now() - served.duration)
                .with_attributes(labels.into_iter().chain(template))
                .start_with_context(tracer, parent);
            if served.error_type().is_some() {
                span.set_status(Status::error(""));
            }
        }
    }
}

/// Each has few values, since a `Served` holds no name that a client made up.
fn labels(served: &Served) -> Vec<KeyValue> {
    let (error_type, code) = (served.error_type(), served.code.map(|code| code.to_string()));
    let labels = [
        ("mcp.method.name", Some(served.method_name())),
        ("mcp.protocol.version", served.revision.map(Revision::as_str)),
        ("gen_ai.operation.name", served.operation()),
        ("gen_ai.tool.name", served.item_of("tools/call")),
        ("gen_ai.prompt.name", served.item_of("prompts/get")),
        ("network.transport", Some(served.transport())),
        ("error.type", error_type.as_deref()),
        ("rpc.response.status_code", code.as_deref()),
    ];
    let present = |(key, value): (_, Option<&str>)| Some(KeyValue::new(key, value?.to_owned()));
    labels.into_iter().filter_map(present).collect()
}

/// Sends what is waiting when it is dropped, and blocks for at most `FLUSH_TIME`.
pub(super) struct Flush(pub(super) &'static Export);

impl Drop for Flush {
    fn drop(&mut self) {
        let Export { traces, metrics } = self.0;
        let (sender, flushed) = mpsc::channel::<()>();
        // On threads that can be left behind, because a provider's own flush takes no time limit.
        let apart = |flush: Box<dyn FnOnce() + Send>| {
            let sender = sender.clone();
            let work = Box::new(move || {
                flush();
                drop(sender);
            });
            let _ = sync::spawn(std::thread::Builder::new(), work);
        };
        traces.iter().for_each(|(provider, _)| apart(Box::new(|| drop(provider.force_flush()))));
        metrics.iter().for_each(|(provider, _)| apart(Box::new(|| drop(provider.force_flush()))));
        drop(sender);
        if flushed.recv_timeout(FLUSH_TIME) == Err(mpsc::RecvTimeoutError::Timeout) {
            tracing::warn!("the collector did not take the last telemetry within {FLUSH_TIME:?}");
        }
    }
}
