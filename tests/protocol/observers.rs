//! `Server::observe` hears of every request once, however it ends.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::{Call, Caller, Output, RateLimit};
use serde_json::json;

use crate::every_capability;
use crate::support::{LEGACY, MODERN, PATIENCE, Wire};

/// Repeat a text.
#[tool]
fn echo(text: &str, times: Option<usize>) -> String {
    text.repeat(times.unwrap_or(1))
}

/// Fail.
#[tool]
fn fail() -> Result<()> {
    Err("No.".into())
}

/// Panic.
#[tool]
fn boom() {
    panic!("on purpose")
}

/// Never finish.
#[tool]
async fn wait() {
    std::future::pending().await
}

/// Run out of time.
#[tool(timeout = Duration::from_millis(20))]
async fn slow() {
    std::future::pending().await
}

/// Ask for a yes.
#[tool]
async fn ask(ctx: &Context) -> Result<String> {
    Ok(ctx.confirm("Go on?").await?.to_string())
}

/// Panic later.
#[prompt]
async fn broken() -> String {
    tokio::task::yield_now().await;
    panic!("on purpose")
}

/// A note.
#[resource("note://{length}")]
fn note(length: usize) -> Option<String> {
    (length > 0).then(|| "n".repeat(length))
}

struct Heard(Receiver<(String, Duration)>);

impl Heard {
    /// The next reports must be these, in any order.
    #[track_caller]
    fn expect<const N: usize>(&self, mut expected: [&str; N]) {
        let mut heard = expected.map(|it| self.0.recv_timeout(PATIENCE).expect(it).0);
        heard.sort();
        expected.sort_unstable();
        assert_eq!(heard, expected);
    }

    /// Ends the server, which must have nothing more to report and must drop its hook.
    #[track_caller]
    fn and_no_more(self, mut wire: Wire) {
        wire.close();
        assert_eq!(self.0.try_recv(), Err(TryRecvError::Disconnected));
    }
}

fn observed(change: impl FnOnce(Server) -> Server) -> (Wire, Heard) {
    let (sender, heard) = mpsc::channel();
    let server = change(server![echo, fail, boom, wait, slow, ask, broken, note]);
    let server = server.observe(move |request| {
        assert!(request.caller().is_some_and(Caller::is_local));
        let (method, item) = (request.method().unwrap_or("-"), request.item().unwrap_or("-"));
        let code = request.code().map(|code| format!(" {code}")).unwrap_or_default();
        let report = format!("{method} {item} {:?}{code}", request.outcome());
        let _ = sender.send((report, request.duration()));
    });
    (Wire::serve(server), Heard(heard))
}

#[test]
fn each_ending_has_its_outcome() {
    for revision in [LEGACY, MODERN] {
        let (wire, heard) = observed(|server| {
            server.limits(|it| (it.message_size, it.reply_size) = (1 << 16, Some(1 << 16)))
        });
        let mut wire = wire.open(revision);
        if revision == LEGACY {
            heard.expect(["initialize - Succeeded"]);
        }
        for (tool, arguments, expected) in [
            ("echo", json!({"text": "a"}), "tools/call echo Succeeded"),
            ("echo", json!({}), "tools/call echo Invalid"),
            ("echo", json!({"text": "a", "times": 1 << 17}), "tools/call echo TooLarge"),
            ("echo", json!({"text": "a".repeat(1 << 17)}), "- - TooLarge -32600"),
            ("fail", json!({}), "tools/call fail Failed"),
            ("boom", json!({}), "tools/call boom Panicked"),
            ("slow", json!({}), "tools/call slow TimedOut"),
            ("made_up", json!({}), "tools/call - NotFound -32602"),
        ] {
            wire.request("tools/call", json!({"name": tool, "arguments": arguments}));
            heard.expect([expected]);
        }
        let missing = if revision == LEGACY { -32002 } else { -32602 };
        let (note, prompt) = ("resources/read note://{length}", json!({"name": "broken"}));
        for (method, params, expected) in [
            ("tools/list", json!({}), "tools/list - Succeeded"),
            ("tools/call", json!({}), "tools/call - Invalid -32602"),
            ("made/up", json!({}), "- - NotFound -32601"),
            ("prompts/get", prompt, "prompts/get broken Panicked -32603"),
            ("resources/read", json!({"uri": "note://1"}), &format!("{note} Succeeded")),
            ("resources/read", json!({"uri": "note://0"}), &format!("{note} NotFound {missing}")),
            ("resources/read", json!({"uri": "note://99999"}), &format!("{note} TooLarge -32603")),
        ] {
            wire.request(method, params);
            heard.expect([expected]);
        }
        wire.write("{\"id\":99,nonsense\n");
        heard.expect(["- - Invalid -32700"]);
        wire.notify("notifications/made_up", json!({}));
        heard.and_no_more(wire);
    }
}

#[test]
fn a_cancellation_and_a_stop_have_the_time_until_then() {
    let (mut wire, heard) = observed(|it| it.limits(|it| it.shutdown_time = Duration::ZERO));
    let id = wire.start("tools/call", json!({"name": "wait"}));
    wire.start("tools/call", json!({"name": "wait"}));
    wire.request("tools/list", json!({}));
    heard.expect(["tools/list - Succeeded"]);
    let pause = Duration::from_millis(50);
    std::thread::sleep(pause);
    wire.notify("notifications/cancelled", json!({"requestId": id}));
    let cancelled = heard.0.recv_timeout(PATIENCE).unwrap();
    wire.close();
    for (report, duration) in [cancelled, heard.0.recv_timeout(PATIENCE).unwrap()] {
        assert!(
            report == "tools/call wait Cancelled" && duration >= pause,
            "{report} {duration:?}"
        );
    }
}

#[test]
fn limits_are_told_from_failures() {
    let (mut wire, heard) = observed(|server| {
        let server = server.middleware(RateLimit::new(1, Duration::from_secs(3600)));
        server.limits(|limits| limits.requests_in_flight = 1)
    });
    let id = wire.start("tools/call", json!({"name": "wait"}));
    wire.request("tools/call", json!({"name": "fail"}));
    heard.expect(["tools/call fail Unavailable -32603"]);
    wire.notify("notifications/cancelled", json!({"requestId": id}));
    heard.expect(["tools/call wait Cancelled"]);
    wire.request("tools/call", json!({"name": "fail"}));
    heard.expect(["tools/call fail RateLimited"]);
    heard.and_no_more(wire);
}

#[test]
fn a_question_a_subscription_and_a_recovered_timeout_are_no_failures() {
    let recover = async |call: Call| {
        let fallback = Output::Tool(mcp_runtime::ToolResult::new(["From the cache."]));
        Ok(call.proceed().await.unwrap_or(fallback))
    };
    let (wire, heard) = observed(|server| server.middleware(recover));
    let mut wire = wire.open_with(MODERN, every_capability());
    wire.call("ask", json!({}));
    wire.call("slow", json!({}));
    let id = wire.start("subscriptions/listen", json!({"notifications": {}}));
    wire.notify("notifications/cancelled", json!({"requestId": id}));
    heard.expect([
        "tools/call ask InputRequired",
        "tools/call slow Succeeded",
        "subscriptions/listen - Succeeded",
    ]);
    heard.and_no_more(wire);
}

#[test]
fn each_request_of_a_batch_is_reported_and_a_hook_that_panics_harms_nothing() {
    let (wire, heard) = observed(|server| server.observe(|_| panic!("on purpose")));
    let mut wire = wire.open("2025-03-26");
    let boom = wire.message("tools/call", json!({"name": "boom"}));
    let batch = json!([boom, wire.message("ping", json!({})), {"id": 9}]);
    wire.send(&batch);
    assert_eq!(wire.receive().as_array().unwrap().len(), 3);
    heard.expect([
        "initialize - Succeeded",
        "tools/call boom Panicked",
        "ping - Succeeded",
        "- - Invalid -32600",
    ]);
    heard.and_no_more(wire);
}

#[test]
fn the_test_client_is_observed_and_can_end_while_it_subscribes() {
    let (sender, heard) = mpsc::channel();
    let server = server![note].background(async |_| {}).observe(move |request| {
        let _ = sender.send((request.item().map(String::from), request.outcome()));
    });
    let mut client = mcp_runtime::testing::TestClient::new(server);
    client.subscribe("note://1");
    let _ = client.read("note://0");
    drop(client);
    let read = (Some("note://{length}".into()), mcp_runtime::Outcome::NotFound);
    assert!(heard.try_iter().any(|report| report == read));
}
