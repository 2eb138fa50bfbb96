//! What belongs to one caller, and for how long.

use std::time::{Duration, SystemTime};

use mcp_runtime::auth::{Auth, Rejection};
use mcp_runtime::{Caller, RateLimit};
use serde_json::json;

use crate::client::message;
use crate::fixture::{Served, eventually};
use crate::issuer::{Issuer, RESOURCE};
use crate::office::{ERAS, Office, serve};
use crate::support::{LEGACY, MODERN};

#[test]
fn a_session_is_its_callers_alone() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth());
    let ann = served.signed_in(LEGACY, &issuer.token(json!({})));
    let bob = ann.bearing(&issuer.token(json!({"sub": "bob"})));
    let mut call = ann.request("tools/call", json!({"name": "approve"})).send();
    let question = call.event().unwrap();
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}});
    let cancel = bob.notify("notifications/cancelled", json!({"requestId": 1}));
    for request in [bob.list(), bob.bare("GET"), bob.bare("DELETE"), bob.post(answer), cancel] {
        request.send().fails(404, "another caller's");
        request.without("Mcp-Session-Id").send();
    }
    // A refreshed token is the same caller.
    ann.bearing(&issuer.token(json!({"jti": "fresh"}))).approve(&question);
    assert_eq!(call.text(), "true");
}

/// A proxy sends everybody's requests down one connection.
#[test]
fn a_connection_gives_no_caller_the_session_of_the_last() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth());
    let ann = served.signed_in(LEGACY, &issuer.token(json!({})));
    let bob = ann.bearing(&issuer.token(json!({"sub": "bob"})));
    let requests = [
        ann.list(),
        bob.list(),
        ann.list(),
        ann.bare("DELETE"),
        ann.list().with("Connection", "close"),
    ];
    let connection = requests
        .iter()
        .fold(crate::client::Connection::to(served.address), |sent, next| sent.submit(next));
    let replies = String::from_utf8(connection.rest()).unwrap();
    let statuses: Vec<_> = replies.split("HTTP/1.1 ").skip(1).map(|reply| &reply[..3]).collect();
    assert_eq!(statuses, ["200", "404", "200", "200", "404"]);
}

#[test]
fn request_state_is_its_callers_alone() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth());
    let send = |claims, params| {
        served.signed_in(MODERN, &issuer.token(claims)).request("tools/call", params).send()
    };
    let round = send(json!({}), json!({"name": "approve"})).result();
    let key = round["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let answers = json!({key: {"action": "accept", "content": {"confirm": true}}});
    let retry = json!({"name": "approve", "inputResponses": answers, "requestState": round["requestState"]});
    send(json!({"sub": "bob"}), retry.clone()).fails(200, "requestState");
    assert_eq!(send(json!({"jti": "fresh"}), retry).text(), "true");
}

#[test]
fn each_caller_has_an_allowance_whatever_their_token() {
    let issuer = Issuer::start();
    let limit = RateLimit::new(2, Duration::from_secs(3600));
    let served =
        Served::with(|server| server.with(Office::default()).middleware(limit).auth(issuer.auth()));
    let is_allowed = |name: &str| {
        let token = issuer.token(json!({"sub": name, "jti": fastrand::u64(..)}));
        !served.whoami(&token).text().contains("Too many calls")
    };
    assert_eq!(["ann", "ann", "ann", "bob"].map(is_allowed), [true, true, false, true]);
}

#[test]
fn a_handler_never_sees_the_token() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth());
    let peer = served.signed_in(MODERN, &issuer.token(json!({})));
    let header = |name| peer.call("header", json!({"name": name})).send().text();
    assert_eq!([header("Authorization"), header("Mcp-Name")], ["None", r#"Some("header")"#]);
}

async fn verify(token: String) -> Result<Caller, Rejection> {
    let ann = Caller::new("ann").with_scopes(["broad"]);
    match &*token {
        "lasting" => Ok(ann),
        "blocking" => Ok(tokio::task::block_in_place(|| ann)),
        "fleeting" => Ok(ann.with_expiry(SystemTime::now() + Duration::from_secs(2))),
        "lapsed" => Ok(ann.with_expiry(SystemTime::UNIX_EPOCH)),
        "unlucky" => Err(Rejection::Unavailable("db.internal is down".into())),
        "wordy" => {
            Err(Rejection::Invalid(format!("Nö\r\n\", scope=\"all\" \\  {}", "x".repeat(9000))))
        }
        "fatal" => panic!("the verifier has a bug"),
        _ => Err(Rejection::Invalid(format!("Nobody has {token}."))),
    }
}

#[test]
fn a_verifier_decides_and_its_words_are_kept_safe() {
    let served = serve(Auth::new(verify).implies("broad", ["narrow"]));
    served.whoami("lapsed").fails(401, "expired");
    let mut unknown = served.whoami("hunter2");
    unknown.fails(401, "Nobody has (token).");
    let challenge = |description: &str| {
        format!(r#"Bearer realm="MCP", error="invalid_token", error_description="{description}""#)
    };
    assert_eq!(unknown.challenge(), challenge("Nobody has (token)."));
    let padding = "x".repeat(300 - 22);
    assert_eq!(
        served.whoami("wordy").challenge(),
        challenge(&format!("N?  ', scope?'all' ?  {padding}"))
    );
    for token in ["unlucky", "fatal"] {
        let mut response = served.whoami(token);
        response.fails(503, "cannot check tokens");
        assert!(!response.body.contains("db.internal"));
    }
    assert_eq!(served.whoami("lasting").text(), r#"ann ["broad", "narrow"]"#);
    served.whoami("blocking").result();

    let discoverable = serve(Auth::new(verify).issuer("http://127.0.0.1:1", RESOURCE));
    assert!(discoverable.whoami("hunter2").challenge().contains("resource_metadata"));
}

#[test]
fn streams_end_when_the_credentials_lapse_and_calls_do_not() {
    let served = serve(Auth::new(verify));
    let asker = served.signed_in(LEGACY, "fleeting");
    let mut call = asker.request("tools/call", json!({"name": "approve"})).send();
    let question = call.event().unwrap();
    let open = |token| ERAS.map(|era| served.signed_in(era, token).subscribe("office://menu"));
    let (lasting, [mut get, mut listen]) = (open("lasting"), open("fleeting"));
    assert_eq!((get.status, get.event()), (200, None));
    assert_eq!(listen.result()["resultType"], "complete");

    served.handle.resource_changed("office://menu");
    for mut stream in lasting {
        assert_eq!(stream.event().unwrap()["params"]["uri"], "office://menu");
    }
    asker.approve(&question);
    assert_eq!(call.text(), "true");
}

#[test]
fn one_caller_leaves_handlers_and_streams_for_the_others() {
    let served = Served::with(|server| {
        let server = server.auth(Auth::new(|name: String| async { Ok(Caller::new(name)) }));
        server.limits(|limits| (limits.requests_in_flight, limits.streams) = (8, 8))
    });
    let (ann, bob) = (served.signed_in("2025-03-26", "ann"), served.signed_in(MODERN, "bob"));
    let calls = (0..8).map(|id| message(id, "tools/call", json!({"name": "wait"})));
    let ann_calls = ann.post(calls.collect::<serde_json::Value>()).start();
    served.until_waiting(4);
    let bob_call = bob.call("wait", json!({})).start();
    served.until_waiting(5);
    served.let_through(5);
    assert_eq!(bob_call.response().text(), "passed");
    assert_eq!(ann_calls.response().reply().to_string().matches("for one caller").count(), 4);

    for revision in ERAS {
        let open = || served.signed_in(revision, "ann").subscribe("note://a");
        let mut streams = Vec::new();
        eventually("the last streams' places are free", || {
            streams.extend(Some(open()).filter(|stream| stream.status == 200));
            streams.len() == 4
        });
        open().fails(503, "for one caller (`Limits::streams`)");
        assert_eq!(bob.subscribe("note://a").status, 200);
    }
}
