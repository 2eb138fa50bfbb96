//! Replicas and Redis stop, die, hang and come back.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::Peer;
use crate::cluster::{Cluster, eventually, until_linked};
use crate::support::{LEGACY, MODERN, PATIENCE, text};
use crate::user::{NOTICES, POSTED, User, hear, hear_of_notices, hear_task_is};

const DOWN: &str = "Redis that the server's replicas share";
/// Longer than a replica's lease.
const LONG_OUTAGE: Duration = Duration::from_secs(8);

#[test]
#[ignore = "needs redis-server and nginx"]
fn no_call_fails_in_a_rolling_restart_under_load() {
    let mut cluster = Cluster::start();
    let (is_over, served, start) = (AtomicBool::new(false), AtomicUsize::new(0), Instant::now());
    let work = |user: Peer| {
        while !is_over.load(Relaxed) && start.elapsed() < PATIENCE {
            assert!(user.pin("Busy.").text().contains(POSTED));
            if user.revision == MODERN {
                let mut round = user.tool("compose", json!({})).send().result();
                (0..3).for_each(|_| round = user.next_round(&round).send().result());
                assert!(text(&round).contains(POSTED));
            }
            served.fetch_add(if user.revision == MODERN { 5 } else { 1 }, Relaxed);
        }
    };
    thread::scope(|scope| {
        for user in [MODERN, LEGACY, MODERN, LEGACY].map(|era| cluster.user(era)) {
            scope.spawn(move || work(user));
        }
        let more_calls = || {
            let before = served.load(Relaxed);
            eventually("more calls", || (served.load(Relaxed) > before + 200).then_some(()));
        };
        for replica in [0, 1, 2, 0, 1, 2] {
            more_calls();
            let user = cluster.at(replica, &cluster.user(MODERN));
            let task = user.schedule(1, false);
            assert!(cluster.replicas[replica].stop("TERM"));
            cluster.replicas[replica].start();
            user.until_task_is("completed", &task);
        }
        more_calls();
        is_over.store(true, Relaxed);
    });
    println!("{} calls were served through six restarts", served.into_inner());
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn the_tasks_of_a_killed_replica_fail_and_the_rest_goes_on() {
    let mut cluster = Cluster::start();
    let (user, older) = (cluster.user(MODERN), cluster.user(LEGACY));
    let [watched, polled, spared] = [0, 0, 1].map(|at| cluster.at(at, &user).schedule(600, false));
    let done = cluster.at(0, &user).schedule(0, false);
    user.until_task_is("completed", &done);
    let mut stream = cluster.at(2, &user).listen(json!({"taskIds": [watched]})).send();
    hear_task_is("working", &mut stream);

    cluster.replicas[0].stop("KILL");
    let killed = Instant::now();
    for user in [&user, &older].repeat(3) {
        assert!(user.pin("Still here.").text().contains(POSTED));
    }
    let failed = hear_task_is("failed", &mut stream);
    println!("a watcher heard of the failure after {:.1?}", killed.elapsed());
    assert!(failed["error"]["message"].as_str().unwrap().contains("replica that ran the task"));
    assert_eq!(user.until_task_is("failed", &watched)["lastUpdatedAt"], failed["lastUpdatedAt"]);
    user.until_task_is("failed", &polled);
    user.task("tasks/cancel", &polled).result();
    user.until_task_is("completed", &done);
    user.until_task_is("working", &spared);
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_task_that_was_reported_lost_stays_failed_when_its_replica_wakes() {
    let cluster = Cluster::start();
    let user = cluster.at(1, &cluster.user(MODERN));
    let task = cluster.at(0, &user).schedule(0, true);
    let asking = user.until_task_is("input_required", &task);
    cluster.replicas[0].signal("STOP");
    user.task("tasks/get", &task).result();
    // It answers nothing, since the replica will read it on waking.
    let stale = json!({"taskId": asking["taskId"], "inputResponses": {}});
    user.request("tasks/update", stale).send().fails(503, "did not respond");
    user.until_task_is("failed", &task);

    cluster.replicas[0].signal("CONT");
    let woken = cluster.at(0, &user);
    eventually("it rejoins", || {
        cluster.replicas[0].log().contains("available again").then_some(())
    });
    woken.answer_task(&asking).result();
    woken.until_task_is("completed", &woken.schedule(1, false));
    woken.until_task_is("failed", &task);
}

/// What holds while Redis is down.
fn only_plain_calls_work(user: &Peer, older: &Peer) {
    for _each_replica in 0..3 {
        for user in [user, older] {
            assert!(user.pin("In the dark.").text().contains(POSTED));
        }
        let round = user.tool("compose", json!({})).send().result();
        user.next_round(&round).send().result();
    }
    user.tool("schedule", json!({"text": "No.", "seconds": 0})).send().fails(503, DOWN);
    user.task("tasks/get", &json!("any.schedule")).fails(503, DOWN);
    user.listen(json!({"resourceSubscriptions": [NOTICES]})).send().fails(503, DOWN);
    older.request("resources/subscribe", json!({"uri": NOTICES})).send().fails(200, DOWN);
    older.request("logging/setLevel", json!({"level": "error"})).send().fails(200, DOWN);
    older.notify("notifications/cancelled", json!({"requestId": 7})).send().fails(503, DOWN);
    older.bare("DELETE").send().fails(503, DOWN);
    assert!(older.tool("compose", json!({})).send().text().contains(DOWN));
}

/// Takes Redis away with `fail`, and brings it back with `mend`.
fn outage(fail: impl FnOnce(&mut Cluster), mend: impl FnOnce(&mut Cluster)) {
    let mut cluster = Cluster::start();
    let [user, older, ended] = [MODERN, LEGACY, LEGACY].map(|era| cluster.user(era));
    ended.bare("DELETE").send();
    let (asking, finishing) = (user.schedule(0, true), user.schedule(2, false));
    let question = user.until_task_is("input_required", &asking);
    let mut watcher = user.listen(json!({"taskIds": [finishing]})).send();
    // Nothing changes this one, so only Redis's return can be why its subscribers are told.
    let quiet = "board://quiet";
    let mut streams = [&user, &older].map(|user| user.subscribe(quiet));
    older.request("resources/subscribe", json!({"uri": NOTICES})).send().result();
    let mut waiting = older.tool("compose", json!({})).send();
    waiting.event().unwrap();

    fail(&mut cluster);
    let failed = Instant::now();
    for user in [&user, &older].repeat(10) {
        assert!(user.pin("Unaware.").text().contains(POSTED));
    }
    println!("the first 20 plain calls took {:.1?}", failed.elapsed());
    assert!(waiting.text().contains(DOWN));
    cluster.until_linked(false);
    only_plain_calls_work(&user, &older);
    thread::sleep(LONG_OUTAGE.saturating_sub(failed.elapsed()));

    mend(&mut cluster);
    let mended = Instant::now();
    user.until_task_is("input_required", &asking);
    cluster.until_linked(true);
    println!("every replica was back after {:.1?}", mended.elapsed());
    for stream in &mut streams {
        hear(stream, |message| message["params"]["uri"] == quiet);
    }
    hear_task_is("completed", &mut watcher);
    user.answer_task(&question).result();
    user.until_task_is("completed", &asking);

    // A new replica knows only what Redis does.
    cluster.replicas[0].stop("KILL");
    cluster.replicas[0].start();
    until_linked(cluster.replicas[0].address, true);
    cluster.at(0, &ended).list().send().fails(404, "ended");
    let mut stream = cluster.at(0, &older).bare("GET").send();
    cluster.at(1, &user).pin("Back.").result();
    hear_of_notices(&mut stream);
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn all_recovers_when_redis_restarts_empty() {
    outage(|cluster| cluster.redis.kill(), |cluster| cluster.redis.start());
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn all_recovers_when_redis_restarts_with_its_data() {
    let save_and_stop = |cluster: &mut Cluster| {
        cluster.redis.query::<()>(&["SAVE"]);
        cluster.redis.kill();
    };
    outage(save_and_stop, |cluster| cluster.redis.start());
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn nothing_that_ended_comes_back_to_life_with_older_data() {
    let mut cluster = Cluster::start();
    let (user, older) = (cluster.user(MODERN), cluster.user(LEGACY));
    older.request("resources/subscribe", json!({"uri": NOTICES})).send().result();
    let (ended, running) = (user.schedule(600, false), user.schedule(0, true));
    cluster.redis.query::<()>(&["SAVE"]);
    user.task("tasks/cancel", &ended).result();
    older.bare("DELETE").send();
    cluster.redis.kill();
    cluster.redis.start();

    user.until_task_is("failed", &ended);
    user.until_task_is("input_required", &running);
    cluster.replicas[2].stop("KILL");
    cluster.replicas[2].start();
    until_linked(cluster.replicas[2].address, true);
    cluster.at(2, &older).list().send().fails(404, "ended");
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn all_recovers_when_redis_hangs() {
    outage(|cluster| cluster.redis.signal("STOP"), |cluster| cluster.redis.signal("CONT"));
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn replicas_start_before_redis() {
    let mut cluster = Cluster::new();
    cluster.start_without_redis();
    let user = cluster.user(MODERN);
    only_plain_calls_work(&user, &cluster.user(LEGACY));
    cluster.redis.start();
    cluster.until_linked(true);
    user.until_task_is("completed", &user.schedule(0, false));
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_watcher_hears_of_a_task_that_was_lost_with_both_its_replica_and_redis() {
    let mut cluster = Cluster::start();
    let user = cluster.at(1, &cluster.user(MODERN));
    let task = cluster.at(0, &user).schedule(600, false);
    let mut stream = user.listen(json!({"taskIds": [task]})).send();
    hear_task_is("working", &mut stream);
    cluster.redis.kill();
    cluster.replicas[0].stop("KILL");
    cluster.redis.start();
    hear_task_is("failed", &mut stream);
    user.task("tasks/get", &task).fails(200, "Unknown task");
}
