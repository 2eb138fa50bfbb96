//! What a server process sends by OTLP. Build the example `telemetry-fixture` first.

#[allow(dead_code, reason = "the transport's own tests use the rest")]
#[path = "../../../tests/http/client.rs"]
mod client;
#[allow(dead_code, reason = "the transport's own tests use the rest")]
#[path = "../../../tests/http/fixture.rs"]
mod fixture;
#[path = "../../../tests/support/mod.rs"]
mod support;

mod collectors;
mod jaeger;
mod metrics;
mod receiver;
mod spans;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::Wire;

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const CLIENT_SPAN: &str = "00f067aa0ba902b7";

fn traceparent(span: &str) -> String {
    format!("00-{TRACE}-{span}-01")
}

/// The fixture, with none of the variables that this machine may have.
fn sending_to(endpoint: &str) -> Command {
    let mut command = support::example("telemetry-fixture");
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("OTEL_")) {
        command.env_remove(name);
    }
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
    command
}

/// The parameters of a call that is part of the client's trace.
fn traced(tool: &str) -> Value {
    let meta = json!({"traceparent": traceparent(CLIENT_SPAN), "tracestate": "a=1,b=2"});
    json!({"name": tool, "arguments": {"text": "an-argument"}, "_meta": meta})
}

/// Ends the server, which must exit with success, and gives its log.
#[track_caller]
fn stop(mut wire: Wire) -> String {
    wire.close();
    let (status, log) = wire.finish();
    assert!(status.success(), "{log}");
    log
}

/// Runs the server for one traced call, and gives its log.
#[track_caller]
fn call_once(command: &mut Command) -> String {
    let mut wire = Wire::spawn(command);
    assert_eq!(support::text(&wire.result("tools/call", traced("echo"))), "an-argument");
    stop(wire)
}
