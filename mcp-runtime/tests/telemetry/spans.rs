//! Whose child a request's span is, and what it holds.

use serde_json::json;

use crate::client::Peer;
use crate::fixture::Process;
use crate::receiver::Receiver;
use crate::support::{LEGACY, MODERN, Wire, eventually};
use crate::{CLIENT_SPAN, TRACE, call_once, sending_to, stop, traced, traceparent};

#[test]
fn a_request_is_a_child_of_its_traceparent_and_the_parent_of_the_authors_spans() {
    for revision in [LEGACY, MODERN] {
        let receiver = Receiver::start();
        let mut wire = Wire::spawn(&mut sending_to(&receiver.url)).open(revision);
        wire.result("tools/call", traced("echo"));
        assert_eq!(stop(wire), "fixture MCP server running on stdio\n");
        let (request, query) = (receiver.span("tools/call echo"), receiver.span("query"));
        assert_eq!([&request.trace, &request.parent], [TRACE, CLIENT_SPAN]);
        assert_eq!([&query.trace, &query.parent], [TRACE, &request.id]);
        assert!(request.is_server && !request.is_error && request.state == "a=1,b=2");
        for (key, value) in [
            ("mcp.method.name", "tools/call"),
            ("mcp.protocol.version", revision),
            ("gen_ai.operation.name", "execute_tool"),
            ("gen_ai.tool.name", "echo"),
            ("network.transport", "pipe"),
        ] {
            assert_eq!(request.attributes[key], value);
        }
        assert_eq!(request.resource["service.name"], "fixture");
        assert_eq!(request.resource["service.version"], "1.2.3");
    }
}

#[test]
fn over_http_the_header_is_the_parent_unless_the_message_has_one() {
    let (receiver, gateway) = (Receiver::start(), "1111111111111111");
    let mut command = sending_to(&receiver.url);
    let server = Process::spawn(command.env("OTEL_BSP_SCHEDULE_DELAY", "10"));
    let peer = Peer::new(server.address, MODERN);
    let header = traceparent(gateway);
    peer.call("echo", json!({"text": "a"})).with("traceparent", &header).send().result();
    peer.request("tools/call", traced("fail")).with("traceparent", &header).send().result();
    let foreign = peer.list().with("traceparent", &header).with("Origin", "https://example.com");
    assert_eq!(foreign.send().status, 403);
    eventually("the spans", || receiver.spans().len() == 4);

    let (echo, fail) = (receiver.span("tools/call echo"), receiver.span("tools/call fail"));
    assert_eq!([&echo.trace, &echo.parent], [TRACE, gateway]);
    assert!(echo.links.is_empty() && echo.attributes["network.transport"] == "tcp");
    assert_eq!((&*fail.parent, &fail.links[..]), (CLIENT_SPAN, &[gateway.to_owned()][..]));
    assert!(fail.is_error && fail.attributes["error.type"] == "tool_error");
    let refused = receiver.span("tools/list");
    assert_eq!([&refused.parent, &refused.attributes["error.type"]], [gateway, "forbidden"]);
}

#[test]
fn an_authors_own_layer_gets_the_parent_too_and_nothing_is_sent_twice() {
    let exported = format!("exported tools/call echo of {TRACE} under {CLIENT_SPAN}");
    for has_the_line in [true, false] {
        let receiver = Receiver::start();
        let mut command = sending_to(&receiver.url);
        command.env("SUBSCRIBER", "layer");
        let log = call_once(command.envs((!has_the_line).then_some(("WITHOUT_THE_LINE", "1"))));
        assert_eq!(log.matches(&exported).count(), 1, "{log}");
        assert!(receiver.spans().is_empty());
        assert_eq!(receiver.series().len(), usize::from(has_the_line));
    }
}

#[test]
fn requests_are_traced_beside_an_authors_own_log() {
    let receiver = Receiver::start();
    let mut wire = Wire::spawn(sending_to(&receiver.url).env("SUBSCRIBER", "log"));
    wire.result("tools/call", traced("boom"));
    stop(wire);
    let span = receiver.span("tools/call boom");
    assert_eq!([&span.trace, &span.parent], [TRACE, CLIENT_SPAN]);
    assert!(span.is_server && span.is_error && span.attributes["error.type"] == "panic");
    assert!(span.start < span.end);
}

#[test]
fn a_bad_traceparent_starts_a_trace_and_an_unsampled_one_is_only_counted() {
    let receiver = Receiver::start();
    let mut wire = Wire::spawn(&mut sending_to(&receiver.url));
    let zero = traceparent("0000000000000000");
    let bad = [json!("00-é-1"), json!(7), json!({}), json!(zero), json!("0".repeat(100_000))];
    for parent in bad.iter().chain([&json!(format!("00-{TRACE}-{CLIENT_SPAN}-00"))]) {
        wire.result("tools/list", json!({"_meta": {"traceparent": parent, "tracestate": [1]}}));
    }
    stop(wire);
    let spans = receiver.spans();
    assert_eq!(spans.len(), bad.len());
    assert!(spans.iter().all(|span| span.parent.is_empty() && span.trace != TRACE), "{spans:?}");
    assert_eq!(receiver.series()[0].count, 6);
}

#[test]
fn no_argument_or_secret_is_sent() {
    let receiver = Receiver::start();
    let mut command = sending_to(&receiver.url);
    let mut wire = Wire::spawn(command.env("RUST_LOG", "trace").env("API_KEY", "from-a-variable"));
    for tool in ["echo", "fail", "boom", "from-a-variable"] {
        wire.request("tools/call", traced(tool));
    }
    wire.call("echo", json!({"an-argument": "an-argument"}));
    wire.result("resources/read", json!({"uri": "note://an-argument"}));
    wire.request("resources/read", json!({"uri": "other://an-argument"}));
    stop(wire);
    assert_eq!(receiver.spans().len(), 8);
    let sent = Vec::from_iter(receiver.posts().into_iter().flat_map(|post| post.body));
    let sent = String::from_utf8_lossy(&sent);
    assert!(sent.contains("note://{name}") && sent.contains("postgres://app:[redacted]@db/app"));
    for private in ["an-argument", "from-a-variable", "hunter2-in-url", "by-its-name"] {
        assert!(!sent.contains(private), "{private}");
    }
}
