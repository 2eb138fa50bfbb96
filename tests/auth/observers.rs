//! `Server::observe` hears once of each request that HTTP refuses or loses.

use std::sync::mpsc::{self, RecvTimeoutError};

use serde_json::json;

use crate::client::{Peer, message};
use crate::fixture::Served;
use crate::issuer::Issuer;
use crate::office::Office;
use crate::support::{MODERN, PATIENCE};

#[test]
fn refusals_and_disconnects_are_each_reported_once() {
    let (issuer, (sender, heard)) = (Issuer::start(), mpsc::channel());
    let mut served = Served::with(|server| {
        let server = server.with(Office::default()).auth(issuer.auth().scopes(["office"]));
        server.limits(|limits| limits.message_size = 1 << 12).observe(move |request| {
            let [method, item] = [request.method(), request.item()].map(|it| it.unwrap_or("-"));
            let who = if request.caller().is_some() { "known" } else { "unknown" };
            let _ = sender.send(format!("{method} {item} {:?} {who}", request.outcome()));
        })
    });
    let next = || heard.recv_timeout(PATIENCE).unwrap();
    let token = issuer.token(json!({"scope": "office"}));
    let (stranger, member) = (Peer::new(served.address, MODERN), served.signed_in(MODERN, &token));
    let outsider = stranger.bearing(&issuer.token(json!({})));
    let foreign = member.list().with("Origin", "https://example.com");
    let long = member.call("count", json!({"a": "a".repeat(1 << 12)}));
    for (request, status, expected) in [
        (member.call("count", json!({})), 200, "tools/call count Succeeded known"),
        (stranger.list(), 401, "tools/list - Unauthenticated unknown"),
        (stranger.request("made/up", json!({})), 401, "- - Unauthenticated unknown"),
        (outsider.list(), 403, "tools/list - Forbidden unknown"),
        (foreign, 403, "tools/list - Forbidden unknown"),
        (member.call("pay", json!({})), 403, "tools/call pay Forbidden known"),
        (member.call("dismiss", json!({})), 200, "tools/call - NotFound known"),
        (long, 413, "tools/call - TooLarge unknown"),
        (member.post("{"), 400, "- - Invalid unknown"),
    ] {
        assert_eq!((request.send().status, &*next()), (status, expected));
    }

    let old = served.signed_in("2025-03-26", &token);
    assert_eq!(next(), "initialize - Succeeded known");
    let batch = json!([message(1, "tools/call", json!({"name": "pay"}))]);
    assert_eq!((old.post(batch).send().status, &*next()), (403, "tools/call pay Forbidden known"));

    let waiting = member.call("wait", json!({})).start();
    served.until_waiting(1);
    drop(waiting);
    assert_eq!(next(), "tools/call wait Cancelled known");

    served.begin_stopping();
    assert_eq!(heard.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
}
