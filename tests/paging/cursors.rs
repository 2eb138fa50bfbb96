//! Whose a cursor is, and how long it lasts.

use std::time::Duration;

use mcp_runtime::testing::TestClient;
use mcp_runtime::{Arg, Caller, Tool, ToolResult};
use serde_json::json;

use crate::reader::*;
use crate::support::eventually;

const GONE: &str = "That cursor has expired, or is not yours.";

fn long() -> Tool {
    giving(ToolResult::new([numbered(900)]))
}

fn start(client: &mut TestClient) -> String {
    cursor(client.call("long", ()).json()).unwrap()
}

#[test]
fn an_altered_or_unknown_cursor_is_refused() {
    let mut client = TestClient::new(server(long(), SMALLEST));
    let good = start(&mut client);
    let slips = (0..good.len()).flat_map(|at| {
        ["", "1", "2", "é"].map(|other| format!("{}{other}{}", &good[..at], &good[at + 1..]))
    });
    for bad in slips.filter(|bad| *bad != good).chain(["".into(), "2".into(), "-".repeat(99)]) {
        assert!(more(&mut client, &bad).error().contains("Copy it exactly"), "{bad}");
    }
    more(&mut client, &format!(" \"{good}\"\n")).ok();
    let mut restarted = TestClient::new(server(long(), SMALLEST));
    assert!(more(&mut restarted, &good).error().starts_with(GONE));
}

#[test]
fn a_cursor_works_only_for_its_caller() {
    let mut client = TestClient::new(server(long(), SMALLEST)).caller(Caller::new("ada"));
    let adas = start(&mut client);
    for other in [Some(Caller::new("bob")), None] {
        client = client.caller(other);
        assert!(more(&mut client, &adas).error().starts_with(GONE));
        let search = client.call("read_more", json!({"cursor": adas, "find": "line"}));
        assert!(search.error().starts_with(GONE));
    }
    more(&mut client.caller(Caller::new("ada")), &adas).ok();
}

#[test]
fn a_cursor_does_not_outlive_the_right_to_its_tool() {
    let ada = |scopes: &[&str]| Caller::new("ada").with_scopes(scopes.iter().copied());
    let tool = long().scopes(["read"]).visible_to(|caller| caller.has_scope("staff"));
    let other = Tool::blocking("other", |_, _| Ok(())).description("Do nothing.");
    let mut server = server(tool, SMALLEST).with(other);
    let handle = server.handle();
    let mut client = TestClient::new(server).caller(ada(&["read", "staff"]));
    let cursor = start(&mut client);

    client = client.caller(ada(&["staff"]));
    assert!(more(&mut client, &cursor).error().contains("read"));
    client = client.caller(ada(&["read"]));
    assert!(more(&mut client, &cursor).error().contains("no longer available"));
    client = client.caller(ada(&["read", "staff"]));
    more(&mut client, &cursor).ok();
    handle.remove_tool("long");
    assert!(more(&mut client, &cursor).error().contains("no longer available"));
}

#[test]
fn a_cursor_expires() {
    let server = server(long(), SMALLEST).limits(|it| it.cursor_time = Duration::from_millis(50));
    let mut client = TestClient::new(server);
    let cursor = start(&mut client);
    eventually("the cursor expires", || more(&mut client, &cursor).is_error());
    assert!(more(&mut client, &cursor).error().contains("call the tool that gave it again"));
}

/// A server that keeps 1 MiB of results.
fn small_server() -> TestClient {
    let tool = Tool::blocking("long", |mut it, _| Ok("x".repeat(it.take::<usize>("kib")? << 10)));
    let tool = tool.description("Give text.").arg(Arg::<usize>::new("kib"));
    TestClient::new(server(tool, 24_000).limits(|limits| limits.memory = 3 << 20))
}

fn keep(client: &mut TestClient, kib: usize) -> Option<String> {
    cursor(client.call("long", json!({"kib": kib})).ok().json())
}

#[test]
fn a_result_too_large_to_keep_says_so_and_pushes_nothing_out() {
    let mut client = small_server();
    let earlier = keep(&mut client, 100).unwrap();
    let page = client.call("long", json!({"kib": 1100}));
    assert!(page.text().len() <= 24_000 && cursor(page.json()).is_none());
    assert!(page.text().contains("The rest is too large for the server to keep"));
    more(&mut client, &earlier).ok();
}

#[test]
fn a_result_that_others_leave_no_room_for_pushes_nothing_out() {
    let mut client = small_server();
    for name in ["ada", "bob"] {
        client = client.caller(Caller::new(name));
        keep(&mut client, 400).unwrap();
    }
    client = client.caller(Caller::new("cy"));
    let earlier = [(); 2].map(|()| keep(&mut client, 80).unwrap());
    assert_eq!(keep(&mut client, 500), None);
    earlier.iter().for_each(|cursor| _ = more(&mut client, cursor).ok());
}

#[test]
fn whoever_keeps_the_most_loses_what_they_read_longest_ago() {
    let mut client = small_server().caller(Caller::new("ada"));
    let adas = keep(&mut client, 200).unwrap();
    client = client.caller(Caller::new("bob"));
    let [in_use, idle] = [(); 2].map(|()| keep(&mut client, 300).unwrap());
    for _ in 0..10 {
        more(&mut client, &in_use).ok();
        keep(&mut client, 300).unwrap();
    }
    assert!(more(&mut client, &idle).error().starts_with(GONE));
    assert_eq!(keep(&mut client, 950), None);
    more(&mut client.caller(Caller::new("ada")), &adas).ok();
}

#[test]
fn what_is_kept_leaves_less_memory_for_the_rest() {
    let echo = Tool::blocking("echo", |_, _| Ok(())).description("Take text.");
    let echo = echo.arg(Arg::<String>::new("text"));
    let large = giving(ToolResult::new(["x".repeat(950 << 10)]));
    let server = server(large, 24_000).with(echo).limits(|limits| limits.memory = 3 << 20);
    let mut client = TestClient::new(server);
    let request = json!({"text": "x".repeat(650 << 10)});
    client.call("echo", &request).ok();
    start(&mut client);
    assert!(client.call("echo", &request).error().contains("`Limits::memory`"));
}
