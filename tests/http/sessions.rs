//! Sessions, and streams of changes.

use mcp_runtime::{Http, Server, Tool};
use serde_json::json;

use crate::client::Peer;
use crate::fixture::{ERAS, Served, eventually};
use crate::support::{LEGACY, MODERN};

#[test]
fn a_session_remembers_its_client_and_a_request_without_one_is_still_served() {
    let served = Served::new();
    let describe = |peer: &Peer| peer.call("describe", json!({}));
    let (member, stranger) = (served.peer("2025-06-18"), Peer::new(served.address, LEGACY));
    assert_ne!(member.session, served.peer("2025-06-18").session);
    for (request, seen) in [
        (describe(&member).without("MCP-Protocol-Version"), r#"2025-06-18 Some("peer") None"#),
        (describe(&stranger), "2025-11-25 None None"),
        (describe(&stranger).without("MCP-Protocol-Version"), "2025-03-26 None None"),
    ] {
        assert_eq!(request.send().text(), seen);
    }
    let mut failed = stranger.request("initialize", json!({})).send();
    failed.fails(200, "protocolVersion");
    assert_eq!(failed.header("mcp-session-id"), None);
}

#[test]
fn a_session_remembers_the_clients_extensions_in_an_id_of_bounded_size() {
    let tool =
        Tool::blocking("extensions", |_, ctx| Ok(json!(ctx.client().extensions()).to_string()));
    let served = Served::with(|server| server.with(tool.description("Gives them.")));
    let kept = json!({"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"], "more": 1}});
    let mut capabilities = json!({"extensions": kept});
    capabilities["extensions"]["example.com/bulk"] = json!({"bulk": "x".repeat(20_000)});
    let peer = Peer { capabilities, ..Peer::new(served.address, LEGACY) }.open();
    assert!(peer.session.as_ref().unwrap().len() < 2000);
    assert_eq!(peer.call("extensions", json!({})).send().text(), kept.to_string());
}

#[test]
fn an_unknown_session_is_404_and_its_client_can_start_again() {
    let served = Served::new();
    let mut altered = served.peer(LEGACY).session.unwrap();
    altered.replace_range(40..41, if &altered[40..41] == "A" { "B" } else { "A" });
    let foreign = Served::new().peer(LEGACY).session.unwrap();
    for id in ["gone".into(), "é".into(), altered, foreign] {
        let peer = Peer { session: Some(id), ..Peer::new(served.address, LEGACY) };
        for request in [peer.list(), peer.bare("GET"), peer.bare("DELETE")] {
            request.send().fails(404, "Send `initialize`");
        }
        Peer { revision: MODERN, ..peer.clone() }.list().send().result();
        peer.open().list().send().result();
    }
}

#[test]
fn delete_ends_a_session_with_its_calls_and_its_stream() {
    let served = Served::new();
    let (peer, other) = (served.peer(LEGACY), served.peer(LEGACY));
    let (mut stream, call) = (peer.bare("GET").send(), peer.call("wait", json!({})).start());
    served.until_waiting(1);
    assert_eq!(peer.bare("DELETE").send().status, 200);
    served.until_waiting(0);
    assert!(stream.messages().is_empty() && call.response().messages().is_empty());
    peer.list().send().fails(404, "has ended");
    other.list().send().result();
}

#[test]
fn get_is_refused_at_once_where_nothing_could_come_of_it() {
    let served = Served::new();
    let in_session = Peer { revision: MODERN, ..served.peer(LEGACY) };
    for peer in [Peer::new(served.address, LEGACY), served.peer(MODERN), in_session] {
        for method in ["GET", "DELETE", "PUT"] {
            let response = peer.bare(method).with("Accept", "text/event-stream").send();
            assert_eq!((response.status, response.header("allow")), (405, Some("POST, OPTIONS")));
        }
    }
    served.peer(LEGACY).bare("GET").with("Accept", "application/json").send().fails(406, "Accept");

    let unchanging = Served::with(|_| Server::new("unchanging", "1"));
    let response = unchanging.peer(LEGACY).bare("GET").send();
    assert_eq!((response.status, response.header("allow")), (405, Some("POST, DELETE, OPTIONS")));
}

#[test]
fn one_change_reaches_subscribers_of_both_eras() {
    let served = Served::new();
    let mut streams = ERAS.map(|revision| served.peer(revision).subscribe("note://a"));
    served.handle.resource_changed("note://b");
    served.handle.resource_changed("note://a");
    for stream in &mut streams {
        assert_eq!(stream.event().unwrap()["params"]["uri"], "note://a");
    }
    served.handle.add(Tool::blocking("new", |_, _| Ok(())).description("New.")).unwrap();
    assert_eq!(streams[0].event().unwrap()["method"], "notifications/tools/list_changed");
}

#[test]
fn a_new_stream_replaces_the_old_even_at_the_limit() {
    let served = Served::with(|server| server.limits(|limits| limits.streams = 1));
    let peer = served.peer(LEGACY);
    let mut old = peer.subscribe("note://a");
    for revision in ERAS {
        let mut refused = served.peer(revision).subscribe("note://a");
        refused.fails(503, "Limits::streams");
        assert_eq!(refused.header("retry-after"), Some("1"));
    }
    let mut new = peer.bare("GET").send();
    assert!(old.messages().is_empty());
    served.handle.resource_changed("note://a");
    assert_eq!(new.event().unwrap()["params"]["uri"], "note://a");
    drop(new);
    for revision in [MODERN, LEGACY] {
        let other = served.peer(revision);
        eventually("the stream's place is free", || other.subscribe("note://a").status == 200);
    }
}

#[test]
fn a_change_between_two_streams_is_not_lost() {
    let served = Served::new();
    let peer = served.peer(LEGACY);
    peer.request("resources/subscribe", json!({"uri": "note://a"})).send().result();
    served.handle.resource_changed("note://a");
    assert_eq!(peer.bare("GET").send().event().unwrap()["params"]["uri"], "note://a");
}

#[test]
fn a_full_table_forgets_only_the_settings_of_the_longest_idle() {
    let served = Served::with_options(Http::new().sessions(2));
    let debugging = || {
        let peer = served.peer(LEGACY);
        peer.request("logging/setLevel", json!({"level": "debug"})).send().result();
        peer
    };
    let gets_logs = |peer: &Peer| peer.call("debug", json!({})).send().messages().len() == 2;
    let (listening, ended) = (debugging(), debugging());
    let _ended_stream = ended.bare("GET").send();
    let mut stream = listening.subscribe("note://a");
    let working = debugging();
    let call = working.call("wait", json!({})).start();
    served.until_waiting(1);
    let [oldest, older, newest] = [debugging(), debugging(), debugging()];
    // Sessions that ask for nothing take no place, and neither does one that has ended.
    assert_eq!(ended.bare("DELETE").send().status, 200);
    for _ in 0..5 {
        assert!(!gets_logs(&served.peer(LEGACY)));
    }
    assert_eq!(
        [&listening, &working, &oldest, &older, &newest].map(gets_logs),
        [true, true, false, true, true]
    );
    oldest.list().send().result();
    served.handle.resource_changed("note://a");
    assert!(stream.event().is_some());
    served.let_through(1);
    assert_eq!(call.response().text(), "passed");
}

#[test]
fn idle_sessions_are_bounded_in_bytes_and_the_largest_are_forgotten() {
    let served = Served::new();
    let subscribed = |uris: usize| {
        let peer = served.peer(LEGACY);
        peer.request("logging/setLevel", json!({"level": "debug"})).send().result();
        for number in 0..uris {
            let uri = format!("note://{number}/{}", "a".repeat(16_000));
            peer.request("resources/subscribe", json!({"uri": uri})).send().result();
        }
        peer
    };
    let is_kept = |peer: &Peer| peer.call("debug", json!({})).send().messages().len() == 2;
    let (modest, large) = (subscribed(1), [(); 70].map(|()| subscribed(16)));
    assert!(is_kept(&modest));
    // Each takes half a MiB, of 32.
    let kept = large.iter().filter(|peer| is_kept(peer)).count();
    assert!((60..=65).contains(&kept), "{kept}");
}

#[test]
fn the_latest_ended_sessions_are_remembered_in_bounded_room() {
    let served = Served::with_options(Http::new().sessions(2));
    let peers: Vec<_> = (0..5).map(|_| served.peer(LEGACY)).collect();
    for peer in &peers {
        assert_eq!(peer.bare("DELETE").send().status, 200);
    }
    let statuses: Vec<_> = peers.iter().map(|peer| peer.list().send().status).collect();
    assert_eq!((statuses[0], &statuses[3..]), (200, &[404, 404][..]));
}
