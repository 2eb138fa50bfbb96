//! What managed services and clusters ask of us: declared keys, one slot, TLS, ACLs, failovers.

use std::collections::HashSet;
use std::process::Command;

use mcp_runtime::{Http, RateLimit};
use serde_json::json;
use tempfile::TempDir;

use crate::client::Peer;
use crate::cluster::{Service, eventually, free_address, replica, until_linked};
use crate::nodes::{PASSWORD, Redis};
use crate::small::Servers;
use crate::support::{LEGACY, MODERN};
use crate::user::{NOTICES, User, hear_of_notices};

fn start_replica(url: &str, folder: &TempDir) -> Service {
    let mut replica = replica(folder);
    replica.command.env("REDIS_URL", url);
    replica.start();
    replica
}

#[track_caller]
fn until_logged(replica: &Service, words: &str) {
    eventually(words, || replica.log().contains(words).then_some(()));
}

fn runs_a_task(replica: &Service) {
    until_linked(replica.address, true);
    let user = Peer::user(replica.address, MODERN);
    user.until_task_is("completed", &user.schedule(0, false));
}

#[test]
#[ignore = "needs redis-server"]
fn every_script_touches_only_the_keys_that_it_is_given_and_they_share_a_slot() {
    let servers = Servers::start();
    let mut monitor = servers.redis.connect(0);
    redis::cmd("MONITOR").exec(&mut monitor).unwrap();
    let user = servers.add(|server| {
        let limit = RateLimit::new(100, std::time::Duration::from_secs(60));
        server.name("{odd} name").http(Http::new().sessions(1)).middleware(limit)
    });
    let task = user.tool("fill", json!({"bytes": 1})).send().result()["taskId"].take();
    user.until_task_is("completed", &task);
    for ends in [false, false, true, true] {
        let older = Peer::user(user.address, LEGACY);
        older.subscribe(NOTICES);
        if ends {
            assert_eq!(older.bare("DELETE").send().status, 200);
        }
    }
    eventually("a sweep", || (servers.redis.keys("*:session:*").len() == 1).then_some(()));
    servers.redis.query::<()>(&["ECHO", "over"]);

    let (mut given, mut scripts, mut touches) = (Vec::new(), HashSet::new(), 0);
    loop {
        let line: String = redis::from_redis_value(monitor.recv_response().unwrap()).unwrap();
        let (source, command) = line.split_once("] \"").unwrap();
        let words: Vec<_> = command.strip_suffix('"').unwrap().split("\" \"").collect();
        match words[0] {
            "ECHO" => break,
            "EVAL" => {
                scripts.insert(words[1].to_owned());
                let keys = &words[3..3 + words[2].parse::<usize>().unwrap()];
                given = keys.iter().map(|key| key.to_string()).collect();
                let tag = |key: &&str| Some(key.split_once('{')?.1.split_once('}')?.0.to_owned());
                let tags: HashSet<_> = keys.iter().map(tag).collect();
                assert_eq!(tags, [Some("%7Bodd%7D%20name:0".into())].into(), "{line}");
            }
            "TIME" | "PUBLISH" => {}
            _ if source.ends_with("lua") => {
                assert!(given.contains(&words[1].into()), "{line}");
                touches += 1;
            }
            _ => {}
        }
    }
    assert!(touches > 100, "{touches}");
    // Each file but common.lua, and the script that only publishes.
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../mcp-runtime/src/replicas");
    let files = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let files = files.filter(|path| path.extension().is_some_and(|it| it == "lua"));
    assert_eq!(scripts.len(), files.count(), "this test must make every script run");
}

#[test]
#[ignore = "needs redis-server"]
fn a_policy_that_evicts_is_named_at_start_up_and_when_it_strikes() {
    let folder = tempfile::tempdir().unwrap();
    let mut redis = Redis::new(&folder);
    redis.start();
    let earlier = start_replica(&redis.url(), &folder);
    runs_a_task(&earlier);
    assert!(!earlier.log().contains("evict"));

    for policy in ["allkeys-lfu", "volatile-lru"] {
        redis.query::<()>(&["CONFIG", "SET", "maxmemory-policy", policy]);
        let replica = start_replica(&redis.url(), &folder);
        runs_a_task(&replica);
        let advice = format!("when it is full: its `maxmemory-policy` is `{policy}`; set it to");
        until_logged(&replica, &advice);
        assert_eq!(replica.log().matches(&advice).count(), 1);
    }

    redis.query::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    until_logged(&earlier, "may have evicted tasks and sessions too: its `maxmemory-policy` is");
    assert!(!earlier.log().contains("Redis is unavailable"));
}

#[test]
#[ignore = "needs redis-server"]
fn the_books_acl_is_enough_and_a_missing_channel_rule_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let mut redis = Redis::new(&folder);
    redis.start();
    let book = include_str!("../../book/src/replicas.md");
    let rule = book.lines().find(|line| line.starts_with("ACL SETUSER")).unwrap();
    let rule = rule.replace("PASSWORD", PASSWORD);
    let mut words: Vec<_> = rule.split(' ').collect();
    redis.query_all::<()>(&words);
    let url = redis.url().replace("//:", &format!("//{}:", words[2]));
    let replica = start_replica(&url, &folder);
    runs_a_task(&replica);
    let older = Peer::user(replica.address, LEGACY);
    let mut stream = older.subscribe(NOTICES);
    older.pin("Allowed.").result();
    hear_of_notices(&mut stream);
    assert_eq!(redis.query_all::<Vec<redis::Value>>(&["ACL", "LOG"]).concat(), []);

    // Without `INFO` it cannot check the policy, and works all the same.
    redis.query_all::<()>(&["ACL", "SETUSER", words[2], "-info"]);
    runs_a_task(&start_replica(&url, &folder));
    words.push("resetchannels");
    redis.query_all::<()>(&words);
    until_logged(&start_replica(&url, &folder), "its user needs the ACL rule `&mcp:hosted:0:*`");
}

#[test]
#[ignore = "needs redis-server and openssl"]
fn tls_works_with_a_certificate_that_is_trusted() {
    let folder = tempfile::tempdir().unwrap();
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \
                   -out cert.pem -subj /CN=redis -addext subjectAltName=DNS:localhost \
                   -addext basicConstraints=critical,CA:FALSE";
    let made = Command::new("openssl").args(request.split(' ')).current_dir(&folder).output();
    assert!(made.unwrap().status.success());
    let (mut redis, mut port) = (Redis::new(&folder), 0);
    redis.configure("--tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no");
    redis.configure("--tls-ca-cert-file cert.pem --tls-cluster yes");
    for node in &mut redis.nodes {
        port = free_address().port();
        node.command.args(["--tls-port", &port.to_string()]);
    }
    redis.start();

    // A cluster redirects to an address, which the certificate does not name.
    let url = format!("rediss://:{PASSWORD}@localhost:{port}");
    let mut trusting = replica(&folder);
    trusting.command.env("SSL_CERT_FILE", folder.path().join("cert.pem")).env("REDIS_URL", &url);
    trusting.start();
    runs_a_task(&trusting);
    until_logged(&start_replica(&url, &folder), "certificate");
}

#[test]
#[ignore = "needs redis-server"]
fn replicas_follow_their_slot_to_another_node() {
    let folder = tempfile::tempdir().unwrap();
    let mut redis = Redis::cluster(3, &folder);
    redis.start();
    let replicas = [(); 2].map(|()| start_replica(&redis.url(), &folder));
    replicas.iter().for_each(runs_a_task);
    let [one, two] = [0, 1].map(|at| Peer::user(replicas[at].address, MODERN));
    let (done, asking) = (one.schedule(0, false), one.schedule(0, true));
    two.until_task_is("completed", &done);
    let question = two.until_task_is("input_required", &asking);

    let slot = redis.query::<u16>(&["CLUSTER", "KEYSLOT", &redis.keys("*")[0]]).to_string();
    let ids = redis.query_all::<String>(&["CLUSTER", "MYID"]);
    redis.query_at::<()>(1, &["CLUSTER", "SETSLOT", &slot, "IMPORTING", &ids[0]]);
    redis.query::<()>(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &ids[1]]);
    let port = redis.nodes[1].address.port().to_string();
    // `KEYS` would leave out those that have expired, which hold the slot until they are deleted.
    eventually("the slot is empty", || {
        let keys: Vec<String> = redis.query(&["CLUSTER", "GETKEYSINSLOT", &slot, "100"]);
        for key in &keys {
            redis.query::<()>(&["MIGRATE", "127.0.0.1", &port, key, "0", "9000", "AUTH", PASSWORD]);
        }
        keys.is_empty().then_some(())
    });
    for node in [1, 0, 2] {
        redis.query_at::<()>(node, &["CLUSTER", "SETSLOT", &slot, "NODE", &ids[1]]);
    }

    replicas.iter().for_each(|replica| until_logged(replica, "available again"));
    two.until_task_is("completed", &done);
    two.answer_task(&question).result();
    two.until_task_is("completed", &asking);
}

#[test]
#[ignore = "needs redis-server"]
fn replicas_outlive_the_node_that_their_url_names() {
    let folder = tempfile::tempdir().unwrap();
    let mut redis = Redis::cluster(4, &folder);
    redis.start();
    let primary: String = redis.query(&["CLUSTER", "MYID"]);
    redis.query_at::<()>(3, &["CLUSTER", "REPLICATE", &primary]);
    let replicas = [(); 2].map(|()| start_replica(&redis.url_of(0), &folder));
    replicas.iter().for_each(runs_a_task);
    let [one, two] = [0, 1].map(|at| Peer::user(replicas[at].address, MODERN));
    let done = one.schedule(0, false);
    two.until_task_is("completed", &done);
    let key = redis.keys(&format!("*{}", done.as_str().unwrap())).remove(0);
    eventually("the standby has the result", || {
        let mut reading = redis::pipe();
        reading.cmd("READONLY").ignore().hget(&key, "runner");
        let (runner,): (String,) = reading.query(&mut redis.connect(3)).ok()?;
        runner.is_empty().then_some(())
    });

    redis.nodes[0].stop("KILL");
    redis.query_at::<()>(3, &["CLUSTER", "FAILOVER", "TAKEOVER"]);
    replicas.iter().for_each(|replica| until_logged(replica, "available again"));
    two.until_task_is("completed", &done);
    let mut stream = two.subscribe(NOTICES);
    one.pin("After the failover.").result();
    hear_of_notices(&mut stream);
}
