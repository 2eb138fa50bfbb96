//! Handlers that wait: they start on the reading thread, and end there or on one of tokio's.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Poll, Waker};
use std::time::Duration;

use mcp_runtime::prelude::*;
use serde_json::json;

use crate::support::{Wire, example, text};

fn waiting_server() -> Wire {
    Wire::spawn(&mut example("waiting-fixture"))
}

/// The wake may come during a poll, between two, or long after, and from any thread. There are
/// often more calls than may be in flight, so the reader also has to wait for a slot.
#[test]
fn every_way_of_waiting_ends_in_one_reply() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut wire = waiting_server();
    for _ in 0..60 {
        let (mut expected, longest) = (BTreeSet::new(), [3, 14][random.usize(..2)]);
        for _ in 0..random.usize(1..40) {
            let ways: Vec<_> = (0..random.usize(..longest)).map(|_| random.u8(..6)).collect();
            let id = wire.start("tools/call", json!({"name": "wait", "arguments": {"ways": ways}}));
            expected.insert((id.to_string(), ways.len().to_string()));
        }
        while !expected.is_empty() {
            let reply = wire.receive();
            assert!(expected.remove(&(reply["id"].to_string(), text(&reply["result"]).into())));
        }
    }
    assert!(wire.close().is_empty());
}

#[test]
fn a_woken_call_does_not_wait_for_the_rest_of_a_line() {
    let mut wire = waiting_server();
    let arguments = json!({"name": "wait", "arguments": {"ways": [54]}});
    let id = wire.start("tools/call", arguments.clone());
    let next = wire.message("tools/call", arguments);
    let line = format!("{next}\n");
    wire.write(&line[..20]);
    assert_eq!(text(&wire.reply_to(&id)["result"]), "1");
    wire.write(&line[20..]);
    assert_eq!(text(&wire.reply_to(&next["id"])["result"]), "1");
}

#[test]
fn a_call_that_is_woken_after_the_input_has_ended_is_answered() {
    let mut wire = waiting_server();
    wire.start("tools/call", json!({"name": "wait", "arguments": {"ways": [54, 4, 5]}}));
    let replies = wire.close();
    assert_eq!(Vec::from_iter(replies.iter().map(|reply| text(&reply["result"]))), ["3"]);
}

#[test]
fn a_woken_call_that_blocks_holds_up_neither_reading_nor_other_woken_calls() {
    let mut wire = waiting_server();
    let first = wire.start("tools/call", json!({"name": "meet"}));
    assert_eq!(text(&wire.call("wait", json!({"ways": [54]}))), "1");
    let second = wire.start("tools/call", json!({"name": "meet"}));
    let replies = [wire.receive(), wire.receive()];
    for id in [first, second] {
        assert!(replies.iter().any(|reply| reply["id"] == id && text(&reply["result"]) == "met"));
    }
}

/// One call wakes another, which then blocks its worker until the test lets it go.
struct Pair {
    bell: tokio::sync::Notify,
    release: Mutex<mpsc::Receiver<()>>,
}

#[handlers]
impl Pair {
    /// Block once the bell rings.
    #[tool]
    async fn hog(&self) {
        self.bell.notified().await;
        let _ = self.release.lock().unwrap().recv();
    }

    /// Ring the bell.
    #[tool]
    async fn ring(&self) -> &'static str {
        tokio::time::sleep(Duration::from_millis(20)).await;
        self.bell.notify_one();
        "rung"
    }
}

#[test]
fn a_finished_reply_does_not_wait_for_a_free_worker() {
    let (release, receiver) = mpsc::channel();
    let pair = Pair { bell: Default::default(), release: receiver.into() };
    let mut wire = Wire::serve_on(1, server![].with(pair));
    let hog = wire.start("tools/call", json!({"name": "hog"}));
    assert_eq!(text(&wire.call("ring", json!({}))), "rung");
    release.send(()).unwrap();
    assert!(wire.reply_to(&hog)["result"].is_object());
}

/// Keeps each call's waker and never uses it.
#[derive(Default)]
struct Hoard {
    wakers: Mutex<Vec<Waker>>,
    alive: Arc<()>,
}

#[handlers]
impl Hoard {
    /// Never finish.
    #[tool]
    async fn hang(&self) {
        let _alive = self.alive.clone();
        std::future::poll_fn(|task| {
            self.wakers.lock().unwrap().push(task.waker().clone());
            Poll::<()>::Pending
        })
        .await;
    }

    /// Wait until no call is left.
    #[tool]
    async fn settle(&self) -> &'static str {
        while Arc::strong_count(&self.alive) > 1 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        "settled"
    }
}

#[test]
fn a_call_that_is_never_woken_is_dropped_when_it_is_cancelled() {
    let mut wire = Wire::serve(server![].with(Hoard::default()));
    let id = wire.start("tools/call", json!({"name": "hang"}));
    wire.notify("notifications/cancelled", json!({"requestId": id}));
    assert_eq!(text(&wire.call("settle", json!({}))), "settled");
    assert!(wire.close().is_empty());
}

/// Not a test by itself: the next one runs this binary again to serve this tool.
#[test]
#[ignore = "started by `a_client_that_does_not_read_stalls_no_worker`"]
fn serve_a_tool_that_reports_on_stderr() {
    /// Wait, and say so.
    #[tool]
    async fn nap() -> String {
        tokio::time::sleep(Duration::from_millis(1)).await;
        eprintln!("woke");
        "z".repeat(3000)
    }
    if std::env::var_os("SERVE_NAP_TOOL").is_some() {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        runtime.block_on(server![nap].serve_stdio()).unwrap();
    }
}

#[test]
fn a_client_that_does_not_read_stalls_no_worker() {
    let mut server = Command::new(std::env::current_exe().unwrap());
    server.args(["--ignored", "--nocapture", "serve_a_tool_that_reports_on_stderr"]);
    assert_calls_finish_unread(server.env("SERVE_NAP_TOOL", "1"), "nap");
}

#[test]
fn a_client_that_does_not_read_stalls_no_woken_call() {
    assert_calls_finish_unread(&mut example("waiting-fixture"), "talk");
}

fn assert_calls_finish_unread(server: &mut Command, tool: &str) {
    // Their replies would fill a pipe several times over.
    const CALLS: usize = 100;
    let mut server =
        server.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut input, log) = (server.stdin.take().unwrap(), server.stderr.take().unwrap());
    let (sender, wakes) = mpsc::channel();
    let log = BufReader::new(log).lines().map_while(Result::ok);
    std::thread::spawn(move || log.filter(|it| it == "woke").try_for_each(|it| sender.send(it)));
    let call = Wire::serve(server![]).message("tools/call", json!({"name": tool}));
    let finished = (0..CALLS).take_while(|_| {
        writeln!(input, "{call}").is_ok() && wakes.recv_timeout(Duration::from_secs(20)).is_ok()
    });
    let finished = finished.count();
    drop(input);
    let replies = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
    let replies = replies.filter(|line| line.contains(&"z".repeat(3000))).count();
    assert!(server.wait().unwrap().success());
    assert_eq!((finished, replies), (CALLS, CALLS));
}
