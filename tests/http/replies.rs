//! Statuses, streams, cancellation and batches.

use std::time::Duration;

use mcp_runtime::Http;
use serde_json::{Value, json};

use crate::client::{Peer, message};
use crate::fixture::{ERAS, Served};
use crate::support::{LEGACY, MODERN, REVISIONS};

#[test]
fn every_revision_is_served_as_plain_json_on_one_connection() {
    let served = Served::new();
    let mut connection = crate::client::Connection::to(served.address);
    for revision in REVISIONS {
        let call = served.peer(revision).call("describe", json!({}));
        let mut response = connection.submit(&call).response();
        assert!(!response.is_stream() && response.header("mcp-session-id").is_none());
        assert!(response.text().starts_with(revision));
        connection = response.connection;
    }
}

#[test]
fn errors_have_the_status_that_their_revision_expects() {
    let served = Served::new();
    for (revision, unknown, not_found) in [(LEGACY, 200, -32002), (MODERN, 404, -32602)] {
        let peer = served.peer(revision);
        assert_eq!(peer.request("nonsense", json!({})).send().fails(unknown, "nonsense"), -32601);
        assert_eq!(peer.call("nonsense", json!({})).send().fails(200, "Unknown tool"), -32602);
        let read = peer.request("resources/read", json!({"uri": "note://missing"}));
        assert_eq!(read.send().fails(200, "not found"), not_found);
        assert_eq!(peer.call("echo", json!({})).send().result()["isError"], true);
        for body in [&b""[..], b"{", b"hello", b"\xff"] {
            assert_eq!(peer.post("").body(body).send().fails(400, "The message is not"), -32700);
        }
        let mut response = peer.post(json!({"id": "x", "method": "ping"})).send();
        assert_eq!(
            (response.fails(400, "jsonrpc"), &response.reply()["id"]),
            (-32600, &json!("x"))
        );
        let accepted = peer.notify("notifications/unknown", json!({})).send();
        assert_eq!((accepted.status, &*accepted.body), (202, ""));
    }
    let answer = json!({"jsonrpc": "2.0", "id": 1, "result": {}});
    served.peer(MODERN).post(answer).send().fails(400, "inputResponses");
}

#[test]
fn a_missing_capability_keeps_its_status_even_after_progress() {
    let served = Served::new();
    let peer = Peer { capabilities: json!({}), ..served.peer(MODERN) };
    for accept in ["*/*", "text/event-stream"] {
        // On a loaded machine the handler can be held up for long enough that a stream begins.
        crate::support::eventually("the status is 400", || {
            let mut response = peer.call("confirm", json!({})).with("Accept", accept).send();
            assert_eq!(response.fails(response.status, "does not support"), -32021);
            response.status == 400
        });
    }
}

#[test]
fn progress_is_sent_at_once_and_ahead_of_the_reply() {
    let served = Served::new();
    for peer in ERAS.map(|revision| served.peer(revision)) {
        let call = peer.call("report_and_wait", json!({}));
        let mut response = call.send();
        assert_eq!(response.header("x-accel-buffering"), Some("no"));
        assert_eq!(response.event().unwrap()["params"]["progressToken"], "p");
        served.let_through(3);
        assert_eq!(response.text(), "passed");

        // Neither of these waits, so the reply is ready along with the progress.
        let messages = call.send().messages();
        assert_eq!(messages[0]["method"], "notifications/progress");
        assert_eq!((messages.len(), &messages[1]["id"]), (2, &json!(1)));
        assert!(!call.with("Accept", "application/json").send().is_stream());
    }
}

#[test]
fn a_silent_call_is_kept_alive_with_comments_alone() {
    let served = Served::with_options(Http::new().keep_alive(Duration::from_millis(10)));
    for peer in ["2025-06-18", MODERN].map(|revision| served.peer(revision)) {
        let call = peer.call("wait", json!({}));
        let json_only = call.clone().with("Accept", "application/json").start();
        served.until_waiting(1);
        let mut response = call.send();
        for _ in 0..3 {
            assert_eq!(response.block().unwrap(), ": keep-alive");
        }
        served.let_through(2);
        assert_eq!(response.messages().len(), 1);
        assert!(!json_only.response().is_stream());
    }
}

#[test]
fn a_disconnect_cancels_the_call() {
    let served = Served::new();
    for peer in ERAS.map(|revision| served.peer(revision)) {
        for tool in ["wait", "report_and_wait", "block"] {
            let connection = peer.call(tool, json!({})).start();
            served.until_waiting(1);
            drop(connection);
            served.until_waiting(0);
        }
    }
}

#[test]
fn a_cancelled_call_stops_and_gets_no_reply() {
    let served = Served::new();
    let peer = served.peer(LEGACY);
    let call = peer.post(message(0, "tools/call", json!({"name": "wait"})));
    for (accept, status) in [("*/*", 200), ("application/json", 202)] {
        let connection = call.clone().with("Accept", accept).start();
        served.until_waiting(1);
        for _ in 0..2 {
            let cancel = peer.notify("notifications/cancelled", json!({"requestId": 0}));
            assert_eq!(cancel.send().status, 202);
        }
        let response = connection.response();
        assert_eq!((response.status, &*response.body), (status, ""));
        served.until_waiting(0);
    }
}

#[test]
fn clients_with_the_same_id_reach_only_their_own_calls() {
    let served = Served::new();
    let peers = || [served.peer(LEGACY), Peer::new(served.address, LEGACY), served.peer(MODERN)];
    let callers = peers().into_iter().chain(peers()).enumerate();
    let calls: Vec<_> = callers
        .map(|(n, peer)| peer.call("wait", json!({"text": n.to_string()})).start())
        .collect();
    served.until_waiting(6);
    for stranger in peers() {
        let cancel = stranger.notify("notifications/cancelled", json!({"requestId": 1}));
        assert_eq!(cancel.send().status, 202);
    }
    served.let_through(6);
    for (n, call) in calls.into_iter().enumerate() {
        assert_eq!(call.response().text(), n.to_string());
    }
}

#[test]
fn a_question_goes_out_on_its_calls_stream_and_only_that_session_can_answer() {
    let served = Served::new();
    let peer = served.peer(LEGACY);
    let _unrelated = peer.bare("GET").send();
    let mut call = peer.request("tools/call", json!({"name": "confirm"})).send();
    let question = call.event().unwrap();
    assert_eq!(question["method"], "elicitation/create");
    let no = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}});
    assert_eq!(served.peer(LEGACY).post(no).send().status, 202);
    peer.approve(&question);
    assert_eq!(call.text(), "true");
}

#[test]
fn a_question_with_no_way_to_the_client_fails_at_once() {
    let served = Served::new();
    let call = |peer: Peer| peer.call("confirm", json!({}));
    for (request, cause) in [
        (call(Peer::new(served.address, LEGACY)), "does not support"),
        (call(served.peer(LEGACY)).with("Accept", "application/json"), "text/event-stream"),
    ] {
        let result = request.send().result();
        assert!(result["isError"] == true && result.to_string().contains(cause), "{result}");
    }
}

#[test]
fn batches_are_for_2025_03_26_alone() {
    let served = Served::new();
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let echo = json!({"name": "echo", "arguments": {"text": "hi"}});
    let batch =
        json!([message(1, "ping", json!({})), notification, message(2, "tools/call", echo)]);
    let peer = served.peer("2025-03-26");
    let unversioned = peer.post(&batch).without("MCP-Protocol-Version");
    for request in [peer.post(&batch), unversioned.without("Mcp-Session-Id")] {
        let replies = request.send().reply();
        let ids: Vec<&Value> = replies.as_array().unwrap().iter().map(|it| &it["id"]).collect();
        assert_eq!(ids, [1, 2]);
    }
    assert_eq!(peer.post(json!([notification])).send().status, 202);
    peer.post("[]").send().fails(400, "at least one");
    peer.post(&batch).with("Mcp-Method", "ping").send().fails(400, "Mcp-Method");
    for revision in ERAS {
        served.peer(revision).post(&batch).send().fails(400, "Only MCP 2025-03-26");
    }
}

#[test]
fn an_event_holds_no_character_that_some_clients_take_for_a_line_end() {
    let served = Served::new();
    let call = served.peer(MODERN).call("echo", json!({"text": "a\u{2028}b\u{2029}\u{85}"}));
    let event = call.with("Accept", "text/event-stream").send().block().unwrap();
    assert!(event.contains(r#""a\u2028b\u2029\u0085""#), "{event}");
}
