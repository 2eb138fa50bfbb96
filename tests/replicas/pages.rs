//! A long result, read through other replicas than the one that made it.

use serde_json::{Value, json};

use crate::client::Peer;
use crate::cluster::Cluster;
use crate::support::{LEGACY, MODERN};
use crate::user::User;

/// Fills the board, and gives the first page of it.
fn first_page(user: &Peer) -> Value {
    for nth in 0..100 {
        user.pin(&format!("<{nth}>{}", "é".repeat(490))).result();
    }
    user.tool("read", json!({})).send().result()
}

fn next(user: &Peer, page: &Value) -> Value {
    user.tool("read_more", json!({"cursor": page["_meta"]["nextCursor"]})).send().result()
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn a_cursor_works_on_every_replica_even_after_its_own_has_died() {
    let mut cluster = Cluster::start();
    let user = cluster.user(LEGACY);
    let first = first_page(&cluster.at(0, &user));
    cluster.replicas[0].stop("KILL");

    let (mut page, mut whole, mut turns) = (first.clone(), first["content"].to_string(), 0);
    while page["_meta"]["nextCursor"].is_string() {
        page = next(&cluster.at(1 + turns % 2, &user), &page);
        (whole, turns) = (whole + &page["content"].to_string(), turns + 1);
    }
    let numbers = whole.split('<').skip(1).map(|rest| rest.split_once('>').unwrap().0.parse());
    assert_eq!(numbers.collect::<Result<Vec<_>, _>>(), Ok(Vec::from_iter((0..100).rev())));
    assert!(turns > 2);

    let search = json!({"cursor": first["_meta"]["nextCursor"], "find": "<3>"});
    let found = cluster.at(2, &user).tool("read_more", search).send().result();
    assert!(found["content"][0]["text"].as_str().unwrap().starts_with("\"/result\"[96]: "));
    let keys: Vec<String> = cluster.redis.query(&["KEYS", "*pages:*"]);
    assert!((1..=1800).contains(&cluster.redis.query::<i64>(&["TTL", &keys[0]])));

    // The replicas here have one token, so the page itself is made to be another caller's.
    let page: String = cluster.redis.query(&["HGET", &keys[0], "0"]);
    let others = page.replace(r#""owner":""#, r#""owner":"not "#);
    cluster.redis.query::<()>(&["HSET", &keys[0], "0", &others]);
    assert!(next(&cluster.at(1, &user), &first).to_string().contains("is not yours"));
}

#[test]
#[ignore = "needs redis-server and nginx"]
fn without_redis_a_cursor_works_where_it_was_given() {
    let mut cluster = Cluster::new();
    cluster.start_without_redis();
    let user = cluster.user(MODERN);
    let first = first_page(&cluster.at(0, &user));
    assert!(next(&cluster.at(0, &user), &first).to_string().contains("[Part 2 of"));
    let cursor = json!({"cursor": first["_meta"]["nextCursor"]});
    assert_eq!(cluster.at(1, &user).tool("read_more", cursor).send().status, 503);
}
