//! Exchanges whose parts land on different replicas.

use std::collections::HashSet;

use serde_json::json;

use crate::client::{Peer, Response};
use crate::cluster::{Cluster, until_linked};
use crate::support::{LEGACY, MODERN, text};
use crate::user::{NOTICES, POSTED, User, hear, hear_of_notices, hear_task_is};

fn replica(response: &Response) -> String {
    response.header("x-replica").unwrap().into()
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn three_rounds_of_questions_cross_replicas() {
    let cluster = Cluster::start();
    let user = cluster.user(MODERN);
    let (mut response, mut askers) = (user.tool("compose", json!({})).send(), HashSet::new());
    for _ in 0..3 {
        askers.insert(replica(&response));
        response = user.next_round(&response.result()).send();
    }
    assert!(response.text().contains(POSTED));
    assert_eq!(askers.len(), 3);
    assert!(user.tool("read", json!({})).send().text().contains("Urgent: Fire drill."));
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn an_older_clients_answers_reach_the_replica_that_asked() {
    let cluster = Cluster::start();
    let user = cluster.user(LEGACY);
    let (mut call, mut answered) = (user.tool("compose", json!({})).send(), HashSet::new());
    for _ in 0..3 {
        let response = user.answer(&call.event().unwrap());
        assert_eq!(response.status, 202);
        answered.insert(replica(&response));
    }
    assert!(call.text().contains(POSTED));
    assert_eq!(answered.len(), 3);
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn answers_and_cancellations_count_only_in_their_own_session() {
    let cluster = Cluster::start();
    let (user, other) = (cluster.user(LEGACY), cluster.user(LEGACY));
    let cancel = |user: &Peer| {
        let sent = cluster.at(1, user).notify("notifications/cancelled", json!({"requestId": 1}));
        assert_eq!(sent.send().status, 202);
    };
    let mut call = cluster.at(0, &user).tool("compose", json!({})).send();
    let question = call.event().unwrap();
    let refusal = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}});
    assert_eq!(cluster.at(1, &other).post(refusal).send().status, 202);
    cancel(&other);

    cluster.at(2, &user).answer(&question);
    assert_eq!(call.event().unwrap()["params"]["message"], "Mark it as urgent?");
    cancel(&user);
    assert_eq!(call.event(), None);
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_task_is_followed_answered_and_cancelled_from_any_replica() {
    let cluster = Cluster::start();
    let user = cluster.user(MODERN);
    // In round robin these land on each replica in turn, so every pairing comes up.
    let ids = [(); 3].map(|()| user.schedule(0, true));
    let elsewhere = cluster.at(1, &user);
    for id in &ids {
        let mut stream = cluster.at(2, &user).listen(json!({"taskIds": [id]})).send();
        elsewhere.answer_task(&hear_task_is("input_required", &mut stream)).result();
        let ended = hear_task_is("completed", &mut stream);
        assert!(text(&ended["result"]).contains(POSTED));
        let polls = [(); 3].map(|()| user.task("tasks/get", id));
        assert_eq!(polls.iter().map(replica).collect::<HashSet<_>>().len(), 3);
        polls.into_iter().for_each(|mut poll| assert_eq!(poll.result()["result"], ended["result"]));
    }
    for id in [(); 3].map(|()| user.schedule(600, false)) {
        for _twice in 0..2 {
            elsewhere.task("tasks/cancel", &id).result();
            assert_eq!(user.task("tasks/get", &id).result()["status"], "cancelled");
        }
    }
    user.task("tasks/get", &json!("none.schedule")).fails(200, "Unknown task");
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn subscribers_hear_of_a_change_on_another_replica() {
    let cluster = Cluster::start();
    for revision in [MODERN, LEGACY] {
        let user = cluster.user(revision);
        // For the older client, subscribing, the stream and the change each have their own replica.
        let mut stream = user.subscribe(NOTICES);
        let posted = user.pin("News.");
        assert_ne!(replica(&stream), replica(&posted));
        hear_of_notices(&mut stream);
    }
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_session_is_the_same_on_every_replica_even_a_new_one() {
    let mut cluster = Cluster::start();
    let (user, ended) = (cluster.user(LEGACY), cluster.user(LEGACY));
    let first = cluster.at(0, &user);
    assert_eq!(first.pin("Quiet.").messages().len(), 1);
    first.request("logging/setLevel", json!({"level": "debug"})).send().result();
    first.request("resources/subscribe", json!({"uri": NOTICES})).send().result();
    let mut doomed = cluster.at(1, &ended).tool("compose", json!({})).send();
    doomed.event().unwrap();
    assert_eq!(cluster.at(0, &ended).bare("DELETE").send().status, 200);
    assert_eq!(doomed.event(), None);

    cluster.replicas[2].stop("KILL");
    cluster.replicas[2].start();
    until_linked(cluster.replicas[2].address, true);
    let mut streams: Vec<Response> = Vec::new();
    for replica in 0..3 {
        let user = cluster.at(replica, &user);
        let mut stream = user.bare("GET").send();
        // A session has one stream, so this ends the one before.
        streams.pop().map(|mut ousted| ousted.messages());
        assert_eq!(user.pin("Loud.").messages()[0]["method"], "notifications/message");
        hear_of_notices(&mut stream);
        streams.push(stream);
        cluster.at(replica, &ended).list().send().fails(404, "ended");
    }

    first.request("resources/unsubscribe", json!({"uri": NOTICES})).send().result();
    let mut stream = cluster.at(1, &user).bare("GET").send();
    cluster.at(1, &user).pin("Unheard.").result();
    first.bare("DELETE").send();
    assert_eq!(stream.event(), None);
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_task_that_is_watched_reports_progress_from_another_replica() {
    let cluster = Cluster::start();
    let user = cluster.user(MODERN);
    let id = cluster.at(0, &user).schedule(600, false);
    let mut stream = cluster.at(1, &user).listen(json!({"taskIds": [id]})).send();
    let progress = |message: &serde_json::Value| message["params"]["statusMessage"].clone();
    let first = progress(&hear(&mut stream, |message| progress(message).is_string()));
    assert_ne!(progress(&stream.event().unwrap()), first);
}
