//! What is particular to handlers over HTTP. `tests/handlers` has what holds everywhere.

use std::sync::Barrier;
use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::{Http, RateLimit, Tool};
use serde_json::json;

use crate::fixture::{ERAS, Served};
use crate::support::MODERN;

/// No call can finish until all have started.
#[test]
fn blocked_functions_hold_up_no_other_connection() {
    const CALLS: usize = 100;
    let barrier = Barrier::new(CALLS);
    let meet = Tool::blocking("meet", move |_, _| Ok(barrier.wait().is_leader()))
        .description("Meet the others.");
    let served = Served::with(|server| server.with(meet));
    let calls: Vec<_> =
        (0..CALLS).map(|_| served.peer(MODERN).call("meet", json!({})).start()).collect();
    let leaders = calls
        .into_iter()
        .map(|call| call.response().text())
        .filter(|is_leader| is_leader == "true");
    assert_eq!(leaders.count(), 1);
}

#[test]
fn a_blocked_function_is_kept_alive_and_hears_of_a_disconnect() {
    let served = Served::with_options(Http::new().keep_alive(Duration::from_millis(20)));
    for era in ERAS {
        let mut response = served.peer(era).call("block", json!({})).send();
        assert!(response.block().unwrap().starts_with(':'));
        served.until_waiting(1);
        drop(response);
        served.until_waiting(0);
    }
}

#[test]
fn an_anonymous_caller_gets_no_new_allowance_by_reconnecting() {
    let served =
        Served::with(|server| server.middleware(RateLimit::new(1, Duration::from_secs(3600))));
    let call = || served.peer(MODERN).call("echo", json!({"text": "hi"})).send().text();
    assert_eq!(call(), "hi");
    assert!(call().contains("Too many calls"));
}

/// Give back a header of the request.
#[tool]
fn tenant(ctx: &Context) -> String {
    ctx.header("x-tenant").unwrap_or("none").into()
}

/// The map that held one request's headers goes on to its response, and to the next request.
#[test]
fn headers_stay_with_their_own_request() {
    let served = Served::with(|server| server.with(group![tenant]));
    for peer in ERAS.map(|era| served.peer(era)) {
        let call = |tool| peer.call(tool, json!({}));
        let mut first = peer.call("echo", json!({"text": "7"})).with("x-tenant", "first").send();
        assert_eq!((first.text(), first.header("x-tenant")), ("7".into(), None));
        let mut second = first.connection.submit(&call("tenant")).response();
        assert_eq!(second.text(), "none");
        let third = call("tenant").with("x-tenant", "third");
        assert_eq!(second.connection.submit(&third).response().text(), "third");
    }
}

#[test]
fn a_value_is_injected_from_a_header() {
    struct Key(String);

    impl mcp_runtime::Inject for Key {
        fn inject(ctx: &mcp_runtime::Context) -> mcp_runtime::Result<Self> {
            Ok(Self(ctx.header("X-Api-Key").ok_or("Send `X-Api-Key`.")?.into()))
        }
    }

    /// Give the key's length.
    #[mcp_runtime::tool]
    fn measure(key: &Key) -> usize {
        key.0.len()
    }

    let served = Served::with(|server| server.with(mcp_runtime::group![measure]));
    for revision in [crate::support::LEGACY, crate::support::MODERN] {
        let call =
            crate::client::Peer::new(served.address, revision).open().call("measure", json!({}));
        assert_eq!(call.send().result()["content"][0]["text"], "Send `X-Api-Key`.");
        assert_eq!(call.with("X-Api-Key", "four").send().text(), "4");
    }
}
