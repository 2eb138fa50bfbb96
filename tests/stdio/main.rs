//! stdio under bad input, bad handlers and bad clients.

mod concurrency;
mod input;
mod lifecycle;
#[path = "../support/mod.rs"]
mod support;
mod waiting;

use serde_json::json;
use support::{Wire, example, text};

fn bench() -> Wire {
    Wire::spawn(&mut example("bench"))
}

#[track_caller]
fn assert_serving(wire: &mut Wire) {
    assert_eq!(text(&wire.call("add", json!({"a": 2, "b": 3}))), "5");
}

/// The most memory that a process has held, in megabytes.
#[cfg(target_os = "linux")]
fn peak_megabytes(process_id: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process_id}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}
