//! A Redis that version 0.1.0 has used. That version ran only on a single node.

use serde_json::{Value, json};

use crate::client::Peer;
use crate::cluster::{Cluster, eventually};
use crate::nodes::Redis;
use crate::support::{LEGACY, MODERN};
use crate::user::{NOTICES, User, hear_of_notices};

const PREFIX: &str = "mcp:hosted:0:";

/// `fixtures/README.md` says how it was made.
fn fixture() -> Value {
    serde_json::from_str(include_str!("fixtures/redis-0.1.0.json")).unwrap()
}

fn restore(redis: &Redis) {
    let mut writing = redis::pipe();
    for (key, stored) in fixture()["keys"].as_object().unwrap() {
        let (kind, entries) = stored.as_object().unwrap().iter().next().unwrap();
        for (name, value) in entries.as_object().unwrap() {
            match kind.as_str() {
                "hash" => writing.hset(key, name, value.as_str().unwrap()),
                _ => writing.zadd(key, name, value.as_str().unwrap()),
            };
        }
    }
    writing.atomic().exec(&mut redis.connect(0)).unwrap();
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn the_tasks_and_sessions_that_0_1_0_wrote_still_open() {
    let (mut cluster, fixture) = (Cluster::on(Redis::single), fixture());
    cluster.redis.start();
    restore(&cluster.redis);
    cluster.start_without_redis();
    cluster.until_linked(true);

    let (user, mut completed) = (cluster.user(MODERN), fixture["completed_task"].clone());
    let mut shown = user.task("tasks/get", &completed["taskId"]).result();
    (shown["_meta"], completed["_meta"]) = (Value::Null, Value::Null);
    assert_eq!(shown, completed);

    let resume = |session: &str| Peer {
        session: fixture[session].as_str().map(String::from),
        ..cluster.user(LEGACY)
    };
    resume("ended_session").list().send().fails(404, "ended");
    let live = resume("live_session");
    let mut stream = live.bare("GET").send();
    assert_eq!(live.pin("Upgraded.").messages()[0]["method"], "notifications/message");
    hear_of_notices(&mut stream);

    // A replica of that version finds what this one writes.
    let task = user.schedule(0, false);
    let key = format!("{PREFIX}task:{}", task.as_str().unwrap());
    assert!(cluster.redis.query::<bool>(&["HEXISTS", &key, "record"]));
    assert_eq!(cluster.redis.keys("*{*"), [""; 0]);

    // Its lease is dated by the clock of the day when it was written.
    cluster.redis.query::<()>(&["ZADD", &format!("{PREFIX}replicas"), "0", &runner(&fixture)]);
    user.until_task_is("failed", &fixture["running_task"]);
}

fn runner(fixture: &Value) -> String {
    let key = format!("{PREFIX}task:{}", fixture["running_task"].as_str().unwrap());
    fixture["keys"][key]["hash"]["runner"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn replicas_that_reach_an_empty_redis_before_those_of_0_1_0_then_join_them() {
    let mut cluster = Cluster::on(Redis::single);
    cluster.redis.start();
    cluster.start_without_redis();
    cluster.until_linked(true);
    let (user, older) = (cluster.user(MODERN), cluster.user(LEGACY));
    let running = user.schedule(600, false);
    older.request("resources/subscribe", json!({"uri": NOTICES})).send().result();

    restore(&cluster.redis);
    eventually("every replica listens where 0.1.0 publishes", || {
        let (_, hearers): (String, u32) =
            cluster.redis.query(&["PUBSUB", "NUMSUB", &format!("{PREFIX}to:all")]);
        (hearers == 3).then_some(())
    });
    cluster.until_linked(true);
    user.until_task_is("completed", &fixture()["completed_task"]["taskId"]);
    user.until_task_is("working", &running);
    assert_eq!(cluster.redis.keys(&format!("{PREFIX}session:*")).len(), 2 + 1);
}
