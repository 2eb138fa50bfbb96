//! Replicas that share only a key, and what stops one from starting.

use mcp_runtime::auth::Auth;
use mcp_runtime::{Caller, server};
use serde_json::json;

use crate::client::Peer;
use crate::cluster::{KEY, eventually, free_address, replica};
use crate::nodes::PASSWORD;
use crate::support::{LEGACY, MODERN, Wire, example, text};
use crate::user::{POSTED, TOKEN, User};

const NEW_KEY: &str = "BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBA=";

#[test]
fn sessions_and_rounds_outlive_restarts_and_a_rotation_of_keys() {
    let folder = tempfile::tempdir().unwrap();
    let mut replicas = [(); 2].map(|()| replica(&folder));
    replicas.iter_mut().for_each(|replica| replica.start());
    let addresses = [0, 1].map(|index| replicas[index].address);
    let oldest = Peer::user(addresses[0], LEGACY);
    let [at_first, at_second] = addresses.map(|address| Peer::user(address, MODERN));
    let mut slow_round = at_first.tool("compose", json!({})).send().result();

    for keys in [format!("{KEY},{NEW_KEY}"), format!("{NEW_KEY},{KEY}"), NEW_KEY.into()] {
        if keys != NEW_KEY {
            slow_round = at_second.next_round(&slow_round).send().result();
        }
        for replica in &mut replicas {
            replica.stop("KILL");
            replica.command.env("MCP_SECRET_KEYS", &keys);
            replica.start();
            // Halfway through each step too, either replica opens what the other seals.
            for [from, to] in [addresses, [addresses[1], addresses[0]]] {
                let moved = Peer { address: to, ..Peer::user(from, LEGACY) };
                assert!(moved.pin("Hello.").text().contains(POSTED));
                let mut round = Peer::user(from, MODERN).tool("compose", json!({})).send().result();
                for address in [to, from, to] {
                    round = Peer::user(address, MODERN).next_round(&round).send().result();
                }
                assert!(text(&round).contains(POSTED));
            }
        }
        if keys.starts_with(NEW_KEY) && keys != NEW_KEY {
            oldest.list().send().result();
            assert!(at_first.next_round(&slow_round).send().text().contains(POSTED));
        }
    }
    oldest.list().send().fails(404, "MCP_SECRET_KEYS");
    at_first.next_round(&slow_round).send().fails(200, "MCP_SECRET_KEYS");
}

#[test]
fn keys_in_code_take_the_place_of_the_variable() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let serve = |keys: &str| {
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let auth = Auth::new(async |_| Ok(Caller::new("token")));
        let server = server![crate::small::greet].name("hosted").auth(auth).secret_keys(keys);
        (address, runtime.spawn(server.serve_http_until(listener, std::future::pending())))
    };
    let folder = tempfile::tempdir().unwrap();
    let mut with_variable = replica(&folder);
    with_variable.start();
    let user = Peer::user(with_variable.address, LEGACY);
    let moved = |keys: &str| Peer { address: serve(keys).0, ..user.clone() }.list().send();
    // As a file might hold them.
    moved(&format!("\u{feff}{NEW_KEY}, {KEY}\r\n")).result();
    moved(NEW_KEY).fails(404, "does not share");

    for keys in ["", "c2hvcnQgb2YgMzIgYnl0ZXM=", &format!("{KEY},")] {
        let error = runtime.block_on(serve(keys).1).unwrap().unwrap_err().to_string();
        assert!(error.starts_with("`Server::secret_keys` must hold keys of 32 bytes"), "{error}");
    }
}

#[test]
fn redis_needs_shared_keys_and_a_url_but_only_over_http() {
    let hosted = |url: &str| {
        let mut command = example("hosted");
        command.env("MCP_TOKEN", TOKEN).env("REDIS_URL", url).env_remove("MCP_SECRET_KEYS");
        command
    };
    let address = free_address();
    let url = format!("redis://:{PASSWORD}@{address}");
    let (status, stderr) = Wire::spawn(hosted(&url).args(["--http", "0"])).finish();
    assert!(!status.success() && stderr.contains("MCP_SECRET_KEYS"), "{stderr}");
    for url in [String::new(), format!("http://:{PASSWORD}@{address}"), format!("{url}/first")] {
        let mut command = hosted(&url);
        command.env("MCP_SECRET_KEYS", KEY).args(["--http", "0"]);
        let (status, stderr) = Wire::spawn(&mut command).finish();
        assert!(!status.success() && stderr.contains("Redis URL must be"), "{stderr}");
        assert!(!stderr.contains(PASSWORD), "{stderr}");
    }
    assert!(
        text(&Wire::spawn(&mut hosted(&url)).call("post", json!({"text": "Hi."}))).contains(POSTED)
    );
}

#[test]
fn a_redis_that_never_answers_stops_no_plain_call() {
    let (folder, silent) =
        (tempfile::tempdir().unwrap(), std::net::TcpListener::bind("127.0.0.1:0"));
    let mut replica = replica(&folder);
    let url = format!("redis://:{PASSWORD}@{}", silent.as_ref().unwrap().local_addr().unwrap());
    replica.command.env("REDIS_URL", url).env("RUST_LOG", "trace");
    replica.start();
    for era in [MODERN, LEGACY] {
        assert!(Peer::user(replica.address, era).pin("Hello.").text().contains(POSTED));
    }
    Peer::user(replica.address, MODERN).task("tasks/get", &json!("a.schedule")).fails(503, "Redis");
    eventually("a warning", || replica.log().contains("Redis is unavailable").then_some(()));
    assert!(!replica.log().contains(PASSWORD));
}
