//! What clients can make a real process hold, on default settings.

// These use `ulimit` and `/proc`, which have no meaning on Windows.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code, reason = "these tests use a part of it")]
#[path = "../http/client.rs"]
mod client;

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use base64::prelude::*;
use serde_json::{Value, json};

use self::client::{Connection, Peer, Request, message};
use self::support::{LEGACY, MODERN, Mock, MockReply, Wire, eventually, example, text};

const LIMIT: &str = "`Limits::memory`";
/// Just under `Limits::message_size`.
const LARGEST: usize = (16 << 20) - 1024;

/// The fixture on HTTP, which dies if it allocates 1 GiB.
struct Process(Child, SocketAddr);

impl Process {
    fn start() -> Self {
        Self::trusting(None)
    }

    fn trusting(issuer: Option<&str>) -> Self {
        let mut child = Command::new("sh")
            .args(["-c", r#"ulimit -d 1048576 && exec "$0" --http 0"#])
            .arg(example("memory-fixture").get_program())
            // Each thread's stack counts against the cap, so their number must not vary.
            .env("TOKIO_WORKER_THREADS", "2")
            .envs(issuer.map(|issuer| ("ISSUER", issuer)))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut stderr, mut line) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        stderr.read_line(&mut line).unwrap();
        std::thread::spawn(move || std::io::copy(&mut stderr, &mut std::io::sink()));
        let url = line.split_once(" running on http://").expect(&line).1;
        Self(child, url.strip_suffix("/mcp\n").unwrap().parse().unwrap())
    }

    fn peer(&self, revision: &'static str) -> Peer {
        Peer::new(self.1, revision)
    }

    fn serves_small_requests(&self) {
        assert_eq!(self.peer(MODERN).call("add", json!({"a": 1, "b": 2})).send().text(), "3");
        let mut health = self.peer(MODERN).bare("GET");
        health.line = "GET /health".into();
        assert_eq!(health.send().status, 200);
    }

    #[track_caller]
    fn stayed_under(&self, megabytes: usize) {
        self.serves_small_requests();
        peaked_under(self.0.id(), megabytes);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
fn peaked_under(process: u32, megabytes: usize) {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak = line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() * 1024 / 1_000_000;
    println!("the process peaked at {peak} MB");
    assert!(peak < megabytes, "{peak} MB");
}

/// A list of about `bytes`, all of `item`.
fn list_of(item: &str, bytes: usize) -> String {
    format!("[{}{item}]", format!("{item},").repeat(bytes / (item.len() + 1) - 1))
}

/// The JSON that takes the most memory as a tree.
fn bushy(bytes: usize) -> String {
    list_of(r#"{"":0}"#, bytes)
}

/// Puts `json` where the request has the string `HERE`.
fn with(request: Request, json: &str) -> Request {
    request.replacing(r#""HERE""#, json)
}

fn bushy_handshake(process: &Process) -> Request {
    let peer = Peer { capabilities: json!({"x": "HERE"}), ..process.peer(LEGACY) };
    with(peer.initialize(), &bushy(LARGEST))
}

fn task(process: &Process, meta: &str) -> Request {
    let capabilities = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let peer = Peer { capabilities, ..process.peer(MODERN) };
    with(peer.request("tools/call", json!({"name": "wait", "_meta": {"x": "HERE"}})), meta)
}

fn repetitive_subscription(process: &Process) -> Request {
    let filter = json!({"notifications": {"resourceSubscriptions": "HERE"}});
    with(
        process.peer(MODERN).request("subscriptions/listen", filter),
        &list_of(r#""a:b""#, LARGEST),
    )
}

fn batch_of_listings(process: &Process) -> Request {
    let batch = (0..3500).map(|id| message(id, "tools/list", json!({})));
    process.peer("2025-03-26").post(Value::from_iter(batch))
}

/// Sends all but the last `withheld` bytes. The server may refuse and hang up before that.
fn send(process: &Process, request: &Request, withheld: usize) -> Connection {
    let mut connection = Connection::to(process.1);
    let _ = connection.write(request.head());
    let _ = connection.write(&request.body[..request.body.len() - withheld]);
    connection
}

#[test]
fn a_handshake_is_read_without_a_tree() {
    let process = Process::start();
    bushy_handshake(&process).send().result();
    process.stayed_under(100);
}

#[test]
fn a_tree_that_the_author_may_ask_for_is_refused_if_it_would_not_fit() {
    let (process, huge) = (Process::start(), bushy(LARGEST));
    let peer = process.peer(MODERN);
    let boastful = Peer { capabilities: json!({"x": "HERE"}), ..peer.clone() };
    let items = |tool| peer.call(tool, json!({"items": "HERE"}));
    for request in [boastful.call("inspect", json!({})), items("count"), items("audited")] {
        with(request.clone(), &huge).send().fails(503, LIMIT);
        with(request, &bushy(70_000)).send().result();
    }
    // Text is no tree, whatever it holds.
    assert_eq!(with(items("count"), &json!(bushy(4 << 20)).to_string()).send().text(), "0");
    process.stayed_under(150);
}

#[test]
fn typed_arguments_are_not_charged_as_a_tree() {
    let process = Process::start();
    let call = process.peer(MODERN).call("count_pairs", json!({"items": "HERE"}));
    assert_eq!(with(call, &bushy(1_400_000)).send().text(), "200000");
}

#[test]
fn a_token_waits_for_its_issuers_keys_as_text() {
    let issuer = Mock::start(|request| {
        let url = format!("http://{}", request.header("host").unwrap());
        MockReply::new(200, json!({"issuer": url, "jwks_uri": url, "keys": []}))
    });
    let process = Process::trusting(Some(&issuer.url));
    let claims = format!(r#"{{"iss":"{}","x":{}}}"#, issuer.url, bushy(23_000));
    let parts = [r#"{"alg":"ES256","kid":"new"}"#, &claims, "signature"];
    let token = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".");
    let request = Peer { token: Some(token), ..process.peer(MODERN) }.list();
    // The keys have just been read, so the rest have to wait for the next reading.
    request.send().fails(401, "keys");
    for connection in Vec::from_iter((0..100).map(|_| request.start())) {
        connection.response().fails(401, "keys");
    }
    peaked_under(process.0.id(), 100);
}

#[test]
fn typed_arguments_are_charged_for_their_items() {
    let process = Process::start();
    let capabilities = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    let call = Peer { capabilities, ..process.peer(MODERN) }.call("keep", json!({"items": "HERE"}));
    let call = with(call, &list_of(r#""a""#, 2_000_000));
    let started = (0..12).filter(|_| call.send().status == 200).count();
    assert!((3..8).contains(&started), "{started}");
    process.stayed_under(300);
}

#[test]
fn stdio_has_the_same_budget() {
    let mut wire =
        Wire::spawn(&mut example("memory-fixture")).open_with(LEGACY, json!({"elicitation": {}}));
    let huge = bushy(LARGEST);
    let call = json!({"name": "count", "arguments": {"items": "HERE"}});
    let call = wire.message("tools/call", call);
    wire.write(call.to_string().replace(r#""HERE""#, &huge) + "\n");
    assert!(wire.receive()["error"]["message"].as_str().unwrap().contains(LIMIT));

    wire.start("tools/call", json!({"name": "ask"}));
    let result = json!({"action": "accept", "content": {"confirm": true, "x": "HERE"}});
    let answer = json!({"jsonrpc": "2.0", "id": wire.receive()["id"], "result": result});
    wire.write(answer.to_string().replace(r#""HERE""#, &huge) + "\n");
    assert!(text(&wire.receive()["result"]).contains(LIMIT));
    peaked_under(wire.process_id(), 120);
}

#[test]
fn waiting_tasks_are_charged_for_their_requests() {
    let process = Process::start();
    for _ in 0..4 {
        task(&process, &bushy(4_000_000)).send().fails(503, LIMIT);
    }
    let smaller = task(&process, &bushy(400_000));
    let started = (0..30).filter(|_| smaller.send().status == 200).count();
    assert!((2..8).contains(&started), "{started}");
    process.stayed_under(256);
}

#[test]
fn a_subscription_cannot_repeat_a_uri_without_end() {
    let process = Process::start();
    repetitive_subscription(&process).send().fails(503, LIMIT);
    process.stayed_under(100);
}

#[test]
fn unread_replies_are_bounded_and_their_room_comes_back() {
    let process = Process::start();
    let batch = batch_of_listings(&process);
    let unread: Vec<_> = (0..30).map(|_| send(&process, &batch, 0)).collect();
    // Each has its reply once a byte of that has come.
    unread.iter().for_each(Connection::await_response);
    let large = process.peer(MODERN).call("fill", json!({"bytes": 20 << 20}));
    large.send().fails(200, LIMIT);
    process.stayed_under(400);
    drop(unread);
    eventually("a large reply fits again", || large.send().reply()["result"].is_object());
}

#[test]
fn unfinished_bodies_are_bounded_and_their_room_comes_back() {
    let process = Process::start();
    let request = with(
        process.peer(MODERN).request("tools/list", json!({"x": "HERE"})),
        &list_of(&"1".repeat(999), LARGEST),
    );
    let mut unfinished: Vec<_> = (0..100).map(|_| send(&process, &request, 1)).collect();
    unfinished.pop().unwrap().response().fails(503, LIMIT);
    process.stayed_under(400);
    drop(unfinished);
    eventually("a large body fits again", || send(&process, &request, 0).response().status == 200);
}

#[test]
#[ignore = "takes a minute"]
fn a_minute_of_every_load_at_once_leaves_the_server_answering() {
    let process = &Process::start();
    let end = Instant::now() + Duration::from_secs(60);
    // Each request, how many of its connections stay open, and how many bytes it withholds.
    let loads = [
        (bushy_handshake(process), 1, 0),
        (task(process, &bushy(4_000_000)), 4, 0),
        (repetitive_subscription(process), 4, 0),
        (batch_of_listings(process), 30, 0),
        (bushy_handshake(process), 100, 1),
    ];
    let mut slowest = Duration::ZERO;
    std::thread::scope(|scope| {
        for (request, most, withheld) in &loads {
            scope.spawn(move || {
                let mut open = std::collections::VecDeque::new();
                while Instant::now() < end {
                    let connection = send(process, request, *withheld);
                    if *withheld == 0 {
                        connection.await_response();
                    }
                    open.push_front(connection);
                    open.truncate(*most);
                    std::thread::sleep(Duration::from_millis(100));
                }
            });
        }
        while Instant::now() < end {
            let start = Instant::now();
            process.serves_small_requests();
            slowest = slowest.max(start.elapsed());
            std::thread::sleep(Duration::from_millis(50));
        }
    });
    // Printed and not asserted, since it depends on the build and on what else the machine does.
    println!("`add` and `/health` together took at most {slowest:?}");
    process.stayed_under(400);
}
