//! A server that exports telemetry. `SUBSCRIBER` gives it a subscriber of its own.

use mcp_runtime::prelude::*;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use tracing_subscriber::prelude::*;

/// Repeat a text, inside a span of the author's.
#[tool]
fn echo(text: String) -> String {
    let url = "postgres://app:hunter2-in-url@db/app";
    let _span = tracing::info_span!("query", url, api_key = "by-its-name").entered();
    tracing::info!("echoing {text}");
    text
}

/// Fail, quoting the argument.
#[tool]
fn fail(text: String) -> Result<String> {
    Err(format!("No such note: {text}").into())
}

/// Panic, quoting the argument.
#[tool]
fn boom(text: String) -> String {
    panic!("{text}")
}

/// Never finish.
#[tool]
async fn wait(ctx: &Context) {
    ctx.progress(1, 2);
    std::future::pending().await
}

/// A note.
#[resource("note://{name}")]
fn note(name: String) -> String {
    name
}

/// An author's own exporter.
#[derive(Debug)]
struct Printer;

impl SpanExporter for Printer {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        for SpanData { name, span_context, parent_span_id, .. } in batch {
            eprintln!("exported {name} of {} under {parent_span_id}", span_context.trace_id());
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    match std::env::var("SUBSCRIBER").as_deref() {
        Ok("log") => tracing_subscriber::fmt().with_writer(std::io::stderr).init(),
        Ok(_) => {
            let provider = SdkTracerProvider::builder().with_simple_exporter(Printer).build();
            let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("own"));
            tracing_subscriber::registry().with(layer).init();
        }
        Err(_) => {}
    }
    let server = server![echo, fail, boom, wait, note].name("fixture").version("1.2.3");
    if std::env::var_os("WITHOUT_THE_LINE").is_some() { server } else { server.telemetry() }.run()
}
