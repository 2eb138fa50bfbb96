//! The span of each request, as the log shows it.

use serde_json::json;

use crate::support::{Wire, example};

#[test]
fn a_span_has_the_conventional_names_and_no_arguments() {
    let parent = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";
    let mut wire = Wire::spawn(example("bench").env("RUST_LOG", "trace"));
    wire.result(
        "tools/call",
        json!({"name": "echo", "arguments": {"text": "s3cret"}, "_meta": {"traceparent": parent}}),
    );
    wire.call("add", json!({"a": "s3cret"}));
    wire.request("resources/read", json!({"uri": "doc://s3cret?key=s3cret"}));
    wire.request(
        "tools/call",
        json!({"name": "x\nforged line", "_meta": {"traceparent": "s3cret"}}),
    );
    wire.close();
    let log = wire.finish().1;
    let served: Vec<_> = log.lines().filter(|line| line.ends_with("served")).collect();
    let traceparent = format!("traceparent=\"{parent}\"");
    let expected: [&[&str]; 4] = [
        &[
            r#"otel.name="tools/call echo""#,
            r#"mcp.method.name="tools/call""#,
            r#"gen_ai.tool.name="echo""#,
            r#"jsonrpc.request.id="1""#,
            r#"mcp.protocol.version="2026-07-28""#,
            &traceparent,
        ],
        &[r#"error.type="tool_error""#],
        &[r#"otel.name="resources/read""#, r#"error.type="-32602""#],
        &[r#"otel.name="tools/call" "#, r#"gen_ai.tool.name="x\nforged line""#],
    ];
    assert_eq!(served.len(), expected.len(), "{log}");
    for (line, parts) in served.iter().zip(expected) {
        assert!(parts.iter().all(|part| line.contains(part)), "{line}");
    }
    assert!(!served[0].contains("error") && !log.contains("s3cret"), "{log}");
}
