//! What one caller can make the replicas pass on or keep, and what a full or slow part spares.

use std::thread;

use serde_json::{Value, json};

use crate::client::{Peer, message};
use crate::cluster::{Cluster, eventually, until_linked};
use crate::support::{LEGACY, MODERN};
use crate::user::{NOTICES, User, hear_of_notices};

const TOO_LARGE: &str = "that can pass between the server's replicas";

/// A response of `bytes`, which escaping would double.
fn response(id: &Value, bytes: usize) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"x":"{}"}}}}"#, r#"\""#.repeat(bytes / 2))
}

/// Subscribes to `count` URIs of 16,000 bytes at once, and gives those that were accepted.
fn subscribe_to_many(user: &Peer, count: u32) -> Vec<String> {
    let uri = |id: u32| format!("n://{id:03}/{}", "a".repeat(15_992));
    let batch = (0..count).map(|id| message(id, "resources/subscribe", json!({"uri": uri(id)})));
    let replies = user.post(batch.collect::<Value>()).send().reply();
    let accepted = replies.as_array().unwrap().iter().filter(|reply| match &reply["error"] {
        Value::Null => true,
        error => !error["message"].as_str().unwrap().contains("Unsubscribe from some"),
    });
    accepted.map(|reply| uri(reply["id"].as_u64().unwrap() as u32)).collect()
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn stray_responses_do_not_disturb_another_sessions_question() {
    let cluster = Cluster::start();
    let (user, other) = (cluster.user(LEGACY), cluster.at(1, &cluster.user(LEGACY)));
    let mut call = cluster.at(0, &user).tool("compose", json!({})).send();
    let question = call.event().unwrap();
    let traffic = |way: &str| cluster.redis.statistic(&format!("total_net_{way}_bytes"));

    let before = traffic("input");
    for (id, bytes) in [(&json!("nope"), 900_000), (&question["id"], 15_000_000)] {
        assert_eq!(other.post(response(id, bytes)).send().status, 202);
    }
    assert!(traffic("input") - before < 900_000);

    let before = traffic("output");
    let stray = other.post(response(&question["id"], 1_000_000));
    thread::scope(|scope| {
        (0..40).for_each(|_| _ = scope.spawn(|| assert_eq!(stray.send().status, 202)));
    });
    // Each went to one replica, at its own size.
    assert!((40_000_000..50_000_000).contains(&(traffic("output") - before)));
    cluster.at(2, &user).answer(&question);
    assert_eq!(call.event().unwrap()["params"]["message"], "Mark it as urgent?");
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn what_is_too_large_to_pass_on_is_refused_by_name() {
    let cluster = Cluster::start();
    let (older, user) = (cluster.user(LEGACY), cluster.user(MODERN));
    let mut call = cluster.at(0, &older).tool("compose", json!({})).send();
    let answer = response(&call.event().unwrap()["id"], 1 << 20);
    assert_eq!(cluster.at(1, &older).post(answer).send().status, 202);
    assert!(call.text().contains(TOO_LARGE));

    let large = "x".repeat(2 << 20);
    older
        .notify("notifications/cancelled", json!({"requestId": large}))
        .send()
        .fails(413, TOO_LARGE);
    let task = cluster.at(0, &user).schedule(0, true);
    let update = json!({"taskId": task, "inputResponses": {"key": {"x": large}}});
    cluster.at(1, &user).request("tasks/update", update).send().fails(200, TOO_LARGE);
    user.answer_task(&user.until_task_is("input_required", &task)).result();
    user.until_task_is("completed", &task);
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn subscriptions_that_race_past_the_limit_are_refused() {
    let cluster = Cluster::start();
    let user = cluster.user("2025-03-26");
    let accepted = subscribe_to_many(&user, 200);
    assert_eq!(accepted.len(), 16);
    let keys = cluster.redis.keys("*:session:*");
    assert_eq!(cluster.redis.query::<usize>(&["HLEN", &keys[0]]), 16);
    // One that is repeated takes no more room, and one that is ended gives its room back.
    let send = |method, uri: &str| user.request(method, json!({"uri": uri})).send().result();
    send("resources/subscribe", &accepted[0]);
    send("resources/unsubscribe", &accepted[0]);
    send("resources/subscribe", &accepted[0].replace("n://", "m://"));
    assert!(cluster.replicas.iter().all(|replica| !replica.log().contains("is dropped")));
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn the_largest_sessions_make_room_in_redis() {
    let mut cluster = Cluster::start();
    let modest = cluster.user(LEGACY);
    modest.request("resources/subscribe", json!({"uri": NOTICES})).send().result();
    for _ in 0..90 {
        assert_eq!(subscribe_to_many(&cluster.user("2025-03-26"), 16).len(), 16);
    }
    // Each takes half a MiB, of 32.
    let kept = || cluster.redis.keys("*:session:*").len();
    eventually("some are deleted", || (60..=66).contains(&kept()).then_some(()));
    cluster.replicas[0].stop("KILL");
    cluster.replicas[0].start();
    until_linked(cluster.replicas[0].address, true);
    let mut stream = cluster.at(0, &modest).bare("GET").send();
    modest.pin("Kept.").result();
    hear_of_notices(&mut stream);
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_full_redis_refuses_only_what_is_new() {
    let mut cluster = Cluster::start();
    let (user, older) = (cluster.user(MODERN), cluster.user(LEGACY));
    let [near, far, lost] = [0, 1, 2].map(|at| cluster.at(at, &user).schedule(600, false));
    cluster.redis.query::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    // That it is found lost takes many heartbeats.
    cluster.replicas[2].stop("KILL");
    cluster.replicas[2].start();
    until_linked(cluster.replicas[2].address, true);
    user.until_task_is("failed", &lost);
    for task in [near, far] {
        cluster.at(0, &user).task("tasks/cancel", &task).result();
        assert_eq!(user.task("tasks/get", &task).result()["status"], "cancelled");
    }
    user.tool("schedule", json!({"text": "No.", "seconds": 0})).send().fails(503, "Redis");
    older.request("resources/subscribe", json!({"uri": NOTICES})).send().fails(200, "Redis");
    assert_eq!(older.bare("DELETE").send().status, 200);
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_stalled_replica_is_soon_not_waited_for() {
    let cluster = Cluster::start();
    let user = cluster.at(0, &cluster.user(LEGACY));
    cluster.replicas[1].signal("STOP");
    eventually("requests end before the wait for a receipt would", || {
        let start = std::time::Instant::now();
        user.request("logging/setLevel", json!({"level": "info"})).send().result();
        assert_eq!(user.subscribe(NOTICES).status, 200);
        (start.elapsed().as_secs() < 2).then_some(())
    });
}
