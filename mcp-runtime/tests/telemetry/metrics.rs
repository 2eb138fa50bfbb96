//! The histogram of durations, and its labels.

use std::time::Duration;

use serde_json::json;

use crate::receiver::{Receiver, Series};
use crate::support::Wire;
use crate::{sending_to, stop, traced};

/// Each series as its count, method, tool and error.
fn summary(receiver: &Receiver) -> Vec<String> {
    let describe = |Series { labels, count, .. }: Series| {
        let label = |key| labels.get(key).map_or("-", String::as_str);
        let labels = ["mcp.method.name", "gen_ai.tool.name", "error.type"].map(label);
        format!("{count} {}", labels.join(" "))
    };
    let mut summary = Vec::from_iter(receiver.series().into_iter().map(describe));
    summary.sort();
    summary
}

#[test]
fn a_panic_and_a_cancellation_arrive_with_their_outcomes() {
    let receiver = Receiver::start();
    let mut wire = Wire::spawn(&mut sending_to(&receiver.url));
    for tool in ["echo", "echo", "fail", "boom"] {
        wire.result("tools/call", traced(tool));
    }
    let id = wire.start("tools/call", json!({"name": "wait", "_meta": {"progressToken": 1}}));
    assert_eq!(wire.receive()["method"], "notifications/progress");
    std::thread::sleep(Duration::from_millis(100));
    wire.notify("notifications/cancelled", json!({"requestId": id}));
    stop(wire);
    let expected = [
        "1 tools/call boom panic",
        "1 tools/call fail tool_error",
        "1 tools/call wait cancelled",
        "2 tools/call echo -",
    ];
    assert_eq!(summary(&receiver), expected);
    for series in receiver.series() {
        assert_eq!([&series.name, &series.unit], ["mcp.server.operation.duration", "s"]);
        let least = if series.labels["gen_ai.tool.name"] == "wait" { 0.1 } else { 0.0 };
        assert!(least < series.sum && series.sum < 100.0, "{series:?}");
    }
    for (name, error) in [("tools/call boom", "panic"), ("tools/call wait", "cancelled")] {
        let span = receiver.span(name);
        assert!(span.is_error && span.attributes["error.type"] == error, "{span:?}");
    }
}

#[test]
fn names_that_a_client_made_up_make_no_series_and_name_no_span() {
    let receiver = Receiver::start();
    let mut wire = Wire::spawn(&mut sending_to(&receiver.url));
    for name in (0..50).map(|number| format!("made-up-{number}")) {
        wire.request(&name, json!({}));
        wire.request("tools/call", json!({"name": name}));
        wire.request("prompts/get", json!({"name": name}));
        wire.result("resources/read", json!({"uri": format!("note://{name}")}));
        let mut unsupported = wire.message("tools/list", json!({}));
        unsupported["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = name.into();
        wire.send(&unsupported);
        wire.receive();
    }
    stop(wire);
    let expected = [
        "50 _OTHER - -32601",
        "50 prompts/get - -32602",
        "50 resources/read - -",
        "50 tools/call - -32602",
        "50 tools/list - -32022",
    ];
    assert_eq!(summary(&receiver), expected);
    let spans = receiver.spans();
    assert!(spans.len() == 250 && spans.iter().all(|span| !span.name.contains("made-up")));
}
