//! What is kept in Redis: its format, its bounds, and who can reach it.

use std::time::Duration;

use mcp_runtime::Http;
use mcp_runtime::prelude::*;
use serde_json::{Value, json};

use crate::client::Peer;
use crate::cluster::{Cluster, eventually, replica};
use crate::nodes::{PASSWORD, Redis};
use crate::small::Servers;
use crate::support::{LEGACY, MODERN, text};
use crate::user::{NOTICES, User, hear, hear_of_notices};

const PREFIX: &str = "mcp:hosted:0:{hosted:0}:";

#[test]
#[ignore = "needs redis-server and nginx"]
fn tasks_stored_in_format_1_still_open_and_an_unknown_format_is_named() {
    let cluster = Cluster::start();
    let user = cluster.user(MODERN);
    let plant = |stored: &Value| {
        let key = format!("{PREFIX}task:{}", stored["id"].as_str().unwrap());
        cluster.redis.query::<()>(&["HSET", &key, "record", &stored.to_string(), "runner", ""]);
        user.task("tasks/get", &stored["id"])
    };
    let cases: Vec<Value> = serde_json::from_str(include_str!("fixtures/tasks-1.json")).unwrap();
    assert_eq!(cases.len(), 5);
    for case in cases {
        let mut shown = plant(&case["stored"]).result();
        shown.as_object_mut().unwrap().retain(|key, _| key != "_meta" && key != "resultType");
        assert_eq!(shown, case["shown"]);
    }
    plant(&json!({"format": 2, "id": "new.schedule"})).fails(200, "format 2, from another version");
    plant(&json!({"format": 1, "id": "torn.schedule"})).fails(200, "damaged");
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_message_in_format_1_is_obeyed_and_an_unknown_format_is_logged() {
    let cluster = Cluster::start();
    let mut stream = cluster.at(0, &cluster.user(MODERN)).subscribe(NOTICES);
    for format in [2, 1] {
        let notice = json!({"changed": [{"resource": NOTICES}]});
        let message = json!({"format": format, "from": "other", "ticket": null, "notice": notice});
        cluster.redis.query::<()>(&["PUBLISH", &format!("{PREFIX}to:all"), &message.to_string()]);
    }
    hear_of_notices(&mut stream);
    let words = "format 2, from another version";
    eventually(words, || cluster.replicas[0].log().contains(words).then_some(()));
}

#[test]
#[ignore = "needs redis-server"]
fn the_password_stays_out_of_the_log_even_if_redis_repeats_it() {
    let folder = tempfile::tempdir().unwrap();
    let (mut strict, mut old) = (Redis::single(&folder), Redis::single(&folder));
    // As before version 6, it quotes the arguments of the `HELLO` that it does not know.
    old.nodes[0].command.args(["--rename-command", "HELLO", ""]);
    [&mut strict, &mut old].into_iter().for_each(Redis::start);
    for url in [strict.url().replace(PASSWORD, &format!("{PASSWORD}-not")), old.url()] {
        let mut replica = replica(&folder);
        replica.command.env("REDIS_URL", url).env("RUST_LOG", "trace");
        replica.start();
        eventually("a warning", || replica.log().contains("refused the connection").then_some(()));
        assert!(!replica.log().contains(PASSWORD));
    }
}

fn start(user: &Peer, bytes: usize) -> crate::client::Response {
    user.tool("fill", json!({"bytes": bytes})).send()
}

#[test]
#[ignore = "needs redis-server"]
fn the_number_of_tasks_is_bounded_across_replicas_and_shared_fairly() {
    let servers = Servers::start();
    let [one, two] = [(); 2].map(|()| {
        servers.add(|server| {
            server.limits(|limits| {
                limits.tasks = 4;
                (limits.task_time, limits.task_retention) =
                    (Duration::from_secs(5), Duration::ZERO);
            })
        })
    });
    let first = start(&one, 1).result()["taskId"].take();
    start(&two, 1).result();
    start(&one, 1).fails(503, "Limits::tasks");
    let newcomer = Peer { token: Some("newcomer".into()), ..two.clone() };
    start(&newcomer, 1).result();
    newcomer.task("tasks/get", &first).fails(200, "Unknown task");
    newcomer.task("tasks/cancel", &first).fails(200, "Unknown task");

    eventually("tasks expire", || (start(&two, 1).status == 200).then_some(()));
    two.task("tasks/get", &first).fails(200, "Unknown task");
    let left = || servers.redis.keys("*task*");
    eventually("nothing is left in Redis", || left().is_empty().then_some(()));
}

#[test]
#[ignore = "needs redis-server"]
fn the_bytes_of_tasks_are_bounded_across_replicas() {
    let servers = Servers::start();
    let [one, two] = [(); 2].map(|()| servers.add(|it| it.limits(|it| it.task_bytes = 64 << 10)));
    let padded = json!({"name": "fill", "arguments": {"bytes": 1}, "x": "x".repeat(64 << 10)});
    one.request("tools/call", padded).send().fails(503, "Limits::task_bytes");
    let failed = two.until_task_is("failed", &start(&one, 100_000).result()["taskId"]);
    assert!(failed["statusMessage"].as_str().unwrap().contains("Limits::task_bytes"));
    let fitting = two.until_task_is("completed", &start(&one, 40_000).result()["taskId"]);
    assert_eq!(text(&fitting["result"]).len(), 40_000);
    start(&two, 1).fails(503, "Limits::task_bytes");
}

#[test]
#[ignore = "needs redis-server"]
fn a_task_that_can_no_longer_be_seen_is_not_reported_lost() {
    /// Report progress for ever.
    #[tool(task, visible_to = |_| true)]
    async fn tick(ctx: &Context) {
        for done in 0_u32.. {
            ctx.progress_with(done, u32::MAX, "Ticking");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
    let servers = Servers::start();
    let mut handle = None;
    let user = servers.add(|mut server| {
        handle = Some(server.handle());
        server.with(mcp_runtime::group![tick]).with(mcp_runtime::group![tick].prefix("b"))
    });
    let [gone, kept] =
        ["tick", "b_tick"].map(|tool| user.tool(tool, json!({})).send().result()["taskId"].take());
    let mut stream = user.listen(json!({"taskIds": [gone, kept]})).send();
    hear(&mut stream, |message| message["params"]["taskId"] == gone);
    assert!(handle.unwrap().remove_tool("tick"));
    for _ in 0..20 {
        assert_eq!(stream.event().unwrap()["params"]["status"], "working");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn the_sessions_in_redis_are_bounded() {
    let servers = Servers::start();
    let address = servers.add(|server| server.http(Http::new().sessions(3))).address;
    for number in 0..20 {
        let user = Peer::user(address, LEGACY);
        user.request("resources/subscribe", json!({"uri": NOTICES})).send().result();
        if number % 2 == 0 {
            assert_eq!(user.bare("DELETE").send().status, 200);
        }
    }
    let kept = || servers.redis.keys("*:session:*").len();
    eventually("the oldest are deleted", || (kept() == 3 + 3).then_some(()));
}

#[test]
#[ignore = "needs redis-server"]
fn a_flood_of_changes_loses_none_and_another_server_hears_nothing() {
    let servers = Servers::start();
    let [one, two] = [(); 2].map(|()| servers.add(|server| server));
    let mut strangers = vec![servers.add(|server| server.name("other"))];
    // A cluster has one database.
    if !servers.redis.is_cluster() {
        strangers.push(servers.add(|server| server.redis(servers.redis.url() + "/1")));
    }
    let filter = json!({"resourceSubscriptions": [NOTICES, "own://change"]});
    let unheard: Vec<_> = strangers.iter().map(|it| it.listen(filter.clone()).send()).collect();
    let mut stream = two.subscribe(NOTICES);
    one.tool("flood", json!({"last": NOTICES})).send().result();
    hear_of_notices(&mut stream);

    let task = start(&one, 1).result()["taskId"].take();
    for (stranger, mut stream) in strangers.iter().zip(unheard) {
        stranger.task("tasks/get", &task).fails(200, "Unknown task");
        stranger.tool("flood", json!({"last": "own://change"})).send().result();
        let first = hear(&mut stream, |message| message["params"]["uri"].is_string());
        assert_eq!(first["params"]["uri"], "own://change");
    }
}
