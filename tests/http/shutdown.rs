//! Stopping with work in flight.

use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use mcp_runtime::Server;
use serde_json::json;

use crate::client::Peer;
use crate::fixture::{ERAS, Served, eventually, runtime};
use crate::support::{LEGACY, MODERN, PATIENCE};

#[test]
fn calls_finish_streams_end_and_state_is_dropped() {
    let mut served = Served::with(|server| server.limits(|it| it.shutdown_time = PATIENCE * 2));
    let peers = ERAS.map(|revision| served.peer(revision));
    let calls = peers.each_ref().map(|peer| peer.call("wait", json!({})).start());
    let [mut legacy, mut modern] = peers.each_ref().map(|peer| peer.subscribe("note://a"));
    let idle = peers[0].list().send().connection;
    served.until_waiting(2);

    served.begin_stopping();
    assert!(legacy.messages().is_empty());
    assert_eq!(modern.result()["_meta"]["io.modelcontextprotocol/subscriptionId"], 1);
    assert!(idle.rest().is_empty());
    eventually("the port is closed", || TcpStream::connect(served.address).is_err());

    served.let_through(2);
    for call in calls {
        assert_eq!(call.response().text(), "passed");
    }
    served.until_stopped();
    assert_eq!(Arc::strong_count(&served.gate), 1, "the handlers outlived the server");
}

#[test]
fn connections_that_were_still_queued_at_the_port_are_answered() {
    // The stop races with the first accept, so one round could pass by luck.
    for _ in 0..10 {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let peer = Peer::new(listener.local_addr().unwrap(), MODERN);
        let queued = [(); 20].map(|()| peer.request("server/discover", json!({})).start());
        let serving = Server::new("s", "1").serve_http_until(listener, async {});
        runtime().block_on(serving).unwrap();
        for connection in queued {
            assert_eq!(connection.response().status, 200);
        }
    }
}

#[test]
fn a_call_that_outlasts_the_shutdown_gets_an_error() {
    let brief = Duration::from_millis(50);
    let mut served = Served::with(|server| server.limits(|limits| limits.shutdown_time = brief));
    let calls = ["wait", "report_and_wait", "block"]
        .map(|tool| served.peer(MODERN).call(tool, json!({})).start());
    served.until_waiting(3);
    served.begin_stopping();
    for call in calls {
        assert_eq!(call.response().fails(200, "Limits::shutdown_time"), -32603);
    }
    served.until_stopped();
    served.until_waiting(0);
}

#[test]
fn a_question_whose_answer_can_no_longer_come_fails_at_once() {
    let mut served = Served::with(|server| server.limits(|it| it.shutdown_time = PATIENCE * 2));
    let mut call = served.peer(LEGACY).request("tools/call", json!({"name": "confirm"})).send();
    assert_eq!(call.event().unwrap()["method"], "elicitation/create");
    served.begin_stopping();
    assert_eq!(call.result()["isError"], true);
}
