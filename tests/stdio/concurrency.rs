//! Every request gets exactly one reply, whatever else is going on.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use mcp_runtime::prelude::*;
use serde_json::{Value, json};

use crate::support::{LEGACY, Wire, text};
use crate::{assert_serving, bench};

fn call(name: &str, arguments: Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

#[derive(Default)]
struct Gate {
    open: Mutex<bool>,
    opened: Condvar,
}

#[handlers]
impl Gate {
    /// Block until the gate opens.
    #[tool]
    fn wait(&self) {
        drop(self.opened.wait_while(self.open.lock().unwrap(), |open| !*open));
    }

    /// Open the gate.
    #[tool]
    fn open(&self) {
        *self.open.lock().unwrap() = true;
        self.opened.notify_all();
    }

    /// Block for a moment.
    #[tool]
    fn dawdle(&self) {
        std::thread::sleep(Duration::from_millis(3));
    }

    /// Never finish.
    #[tool]
    async fn hang(&self) {
        std::future::pending::<()>().await;
    }

    /// Finish soon.
    #[tool]
    async fn nap(&self) {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

#[test]
fn twenty_thousand_pipelined_calls_get_one_reply_each() {
    let mut wire = bench();
    let lines: String = (1..=20_000)
        .map(|n| match n % 100 {
            0 => call("sleep", json!({"ms": 1})),
            50 => call("block", json!({"ms": 15})),
            _ => call("add", json!({"a": n, "b": n})),
        })
        .map(|params| format!("{}\n", wire.message("tools/call", params)))
        .collect();
    wire.write(lines);
    let replies = wire.close();
    let mut answered = BTreeSet::new();
    for reply in &replies {
        let id = reply["id"].as_u64().unwrap();
        assert!(answered.insert(id), "{id} was answered twice");
        assert!(id % 50 == 0 || text(&reply["result"]) == (2 * id).to_string());
    }
    assert_eq!(answered, (1..=20_000).collect());
}

#[test]
fn large_replies_to_requests_written_in_two_pieces_all_arrive() {
    let mut wire = bench();
    for _ in 0..200 {
        let line = format!("{}\n", wire.message("tools/call", call("rows", json!({"n": 300}))));
        wire.write(&line[..40]);
        wire.write(&line[40..]);
    }
    let replies = wire.close();
    assert!(
        replies
            .iter()
            .all(|reply| reply["result"]["structuredContent"]["rows"][299]["sku"] == "SKU-299")
    );
    let ids: BTreeSet<_> = replies.iter().map(|reply| reply["id"].as_u64().unwrap()).collect();
    assert_eq!((replies.len(), ids.len()), (200, 200));
}

/// The calls can only finish if the server reads past all of them while they block.
#[test]
fn blocked_functions_hold_up_no_other_request() {
    let mut wire = Wire::serve(server![].with(Gate::default()));
    for _ in 0..300 {
        wire.start("tools/call", call("wait", json!({})));
    }
    wire.call("open", json!({}));
    let late = wire.close();
    assert!(late.iter().all(|reply| reply["result"].is_object()));
    assert_eq!(wire.notices.len() + late.len(), 300);
}

#[test]
fn many_briefly_blocking_calls_do_not_all_go_first() {
    let mut wire = Wire::serve(server![].with(Gate::default())).open(LEGACY);
    let lines: String = (0..600)
        .map(|_| format!("{}\n", wire.message("tools/call", json!({"name": "dawdle"}))))
        .collect();
    // In the same write, as a narrow pipe would give the calls time to finish first.
    let ping = wire.message("ping", json!({}));
    wire.write(format!("{lines}{ping}\n"));
    wire.reply_to(&ping["id"]);
    assert!(wire.notices.len() < 600, "the ping waited for every one");
}

#[test]
fn a_finished_reply_does_not_wait_behind_a_blocked_call() {
    let mut wire = Wire::serve(server![].with(Gate::default())).open(LEGACY);
    let (ping, wait) =
        (wire.message("ping", json!({})), wire.message("tools/call", json!({"name": "wait"})));
    wire.write(format!("{ping}\n{wait}\n"));
    assert_eq!(wire.receive()["id"], ping["id"]);
    wire.call("open", json!({}));
}

#[test]
fn calls_beyond_the_limit_wait_while_others_finish() {
    let mut wire =
        Wire::serve(server![].with(Gate::default()).limits(|limits| limits.requests_in_flight = 4));
    (0..100).for_each(|_| drop(wire.start("tools/call", call("nap", json!({})))));
    assert_eq!(wire.close().iter().filter(|reply| reply["result"].is_object()).count(), 100);
}

#[test]
fn a_server_stuck_at_its_limit_refuses_calls_and_still_hears_cancellations() {
    let mut wire =
        Wire::serve(server![].with(Gate::default()).limits(|limits| limits.requests_in_flight = 2));
    let first = wire.start("tools/call", call("hang", json!({})));
    wire.start("tools/call", call("hang", json!({})));
    let refusal = wire.request("tools/call", call("nap", json!({})));
    assert!(refusal["error"]["message"].as_str().unwrap().contains("requests_in_flight"));
    wire.notify("notifications/cancelled", json!({"requestId": first}));
    assert!(wire.request("tools/call", call("nap", json!({})))["result"].is_object());
}

#[test]
fn a_panic_fails_one_call() {
    let mut wire = bench();
    let result = wire.call("panic", json!({}));
    assert_eq!(result["isError"], true);
    assert!(text(&result).contains("panicked") && !text(&result).contains("always"));
    assert_serving(&mut wire);
    wire.close();
    assert!(wire.finish().1.contains("this tool always panics"));
}

#[test]
fn a_panic_anywhere_in_the_authors_code_is_contained() {
    #[data]
    #[serde(from = "u8")]
    struct Fragile(u8);
    impl From<u8> for Fragile {
        fn from(_: u8) -> Self {
            panic!("while decoding")
        }
    }
    /// Panic while decoding.
    #[tool]
    fn decode(value: Fragile) -> u8 {
        value.0
    }
    /// Panic after waiting.
    #[tool]
    async fn later(i: usize) -> u8 {
        tokio::task::yield_now().await;
        [1, 2][i]
    }
    #[resource("test://broken")]
    fn broken() -> String {
        panic!("while reading")
    }
    let mut wire = Wire::serve(server![decode, later, broken]);
    assert_eq!(wire.call("decode", json!({"value": 1}))["isError"], true);
    assert_eq!(wire.call("later", json!({"i": 9}))["isError"], true);
    assert_eq!(
        wire.request("resources/read", json!({"uri": "test://broken"}))["error"]["code"],
        -32603
    );
    assert_eq!(text(&wire.call("later", json!({"i": 1}))), "2");
}

/// With no address space for another stack, no thread can take over from a blocked one.
/// `prlimit` has no meaning on Windows or macOS.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs prlimit"]
fn a_server_that_cannot_start_a_thread_goes_on_when_the_call_returns() {
    let mut wire = bench();
    assert_serving(&mut wire);
    let status = std::fs::read_to_string(format!("/proc/{}/status", wire.process_id())).unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")).unwrap();
    let bytes = (size.trim_end_matches("kB").trim().parse::<u64>().unwrap() + 4096) * 1024;
    let limit = [format!("--pid={}", wire.process_id()), format!("--as={bytes}")];
    assert!(std::process::Command::new("prlimit").args(limit).status().unwrap().success());
    assert_eq!(text(&wire.call("block", json!({"ms": 300}))), "blocked");
    wire.write("{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"ping\"}\n");
    assert_eq!(wire.receive()["result"], json!({}));
}

#[test]
fn a_client_that_does_not_read_meets_back_pressure() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    const CALLS: usize = 2000;
    let mut server = crate::example("bench")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut input, sent) = (server.stdin.take().unwrap(), Arc::new(AtomicUsize::new(0)));
    let line = format!(
        "{}\n",
        Wire::serve(server![])
            .message("tools/call", call("echo", json!({"text": "x".repeat(64_000)})))
    );
    let counter = sent.clone();
    std::thread::spawn(move || {
        for _ in 0..CALLS {
            input.write_all(line.as_bytes()).unwrap();
            counter.fetch_add(1, Ordering::Relaxed);
        }
    });
    let mut before = 0;
    while before == 0 || before != sent.load(Ordering::Relaxed) {
        before = sent.load(Ordering::Relaxed);
        std::thread::sleep(Duration::from_millis(500));
    }
    assert!(before < CALLS / 4, "it took {before} calls without a reply being read");
    #[cfg(target_os = "linux")]
    assert!(crate::peak_megabytes(server.id()) < 80);
    assert_eq!(BufReader::new(server.stdout.take().unwrap()).lines().count(), CALLS);
    assert!(server.wait().unwrap().success());
}
