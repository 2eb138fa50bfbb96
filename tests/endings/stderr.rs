//! stderr that is unread, closed or slow.

use std::io::Read;
use std::time::Duration;

use serde_json::json;

use crate::{Owner, WAYS, Way};

#[test]
fn an_unread_log_holds_up_neither_calls_nor_the_exit() {
    for way in WAYS {
        let mut owner = Owner::start_with(way, |command| _ = command.env("RUST_LOG", "info"));
        for _ in 0..600 {
            assert_eq!(owner.call("transfer", json!({"lines": 0})), "transferred");
        }
        assert!(owner.call("blurt", json!({"panic": true})).contains("panicked"));
        owner.stop();
        assert!(owner.exit().success(), "{way:?}");
    }
}

#[test]
fn unread_prints_are_dropped_oldest_first_and_counted() {
    const LINES: usize = 40_000;
    let mut owner = Owner::start(Way::Stdio);
    assert_eq!(owner.call("transfer", json!({"lines": LINES})), "transferred");
    owner.call("blurt", json!({"panic": true}));
    owner.stop();
    let log = owner.log();
    let counts = log.lines().filter_map(|line| line.strip_prefix('[')?.split_once(" lines were"));
    let dropped: usize = counts.map(|(count, _)| count.parse::<usize>().unwrap()).sum();
    let shown = log.lines().filter(|line| line.contains("ited 0")).count();
    assert!(dropped > LINES / 2 && (shown + dropped).abs_diff(2 * LINES) < 5, "{shown} {dropped}");
    assert!(log.contains("panicked at") && log.ends_with("a journal was closed\n"));
}

#[test]
fn a_slow_reader_gets_the_last_lines() {
    let mut owner = Owner::start(Way::Stdio);
    owner.call("transfer", json!({"lines": 15_000}));
    owner.stop();
    // Under Wine a full pipe holds 256 KiB, and smaller reads may not get through it in time.
    let mut piece = [0; if cfg!(windows) { 32 << 10 } else { 8 << 10 }];
    let (mut stderr, mut log) = (owner.stderr.take().unwrap(), Vec::new());
    while let length @ 1.. = stderr.read(&mut piece).unwrap() {
        log.extend_from_slice(&piece[..length]);
        std::thread::sleep(Duration::from_millis(10));
    }
    let end = String::from_utf8_lossy(&log[log.len() - 300..]);
    assert!(end.ends_with("a journal was closed\n"), "after {} bytes: {end}", log.len());
}

#[test]
fn a_print_cannot_fail_when_stderr_is_closed() {
    let mut owner = Owner::start(Way::Stdio);
    owner.stderr = None;
    for _ in 0..3 {
        assert_eq!(owner.call("transfer", json!({"lines": 1000})), "transferred");
    }
    owner.stop();
    assert!(owner.exit().success());

    let mut owner = Owner::spawn(|command| _ = command.args(["call", "transfer", "lines=1000"]));
    owner.stderr = None;
    assert_eq!(std::io::read_to_string(owner.stdout.take().unwrap()).unwrap(), "transferred\n");
}

#[test]
fn the_last_lines_arrive_when_set_up_exits() {
    let mut owner = Owner::spawn(|command| _ = command.arg("--exit-at-start"));
    assert_eq!(owner.log(), "printed\nlast words\n");
    assert_eq!(owner.exit().code(), Some(3));
}

#[test]
#[cfg_attr(windows, ignore = "Windows runs nothing before it ends the threads that pass stderr on")]
fn the_last_lines_arrive_when_the_process_exits_or_aborts_at_once() {
    for abort in [false, true] {
        let mut owner = Owner::start(Way::Stdio);
        owner.send("tools/call", json!({"name": "die", "arguments": {"abort": abort}}));
        assert_eq!(owner.log(), "last words\n");
        assert!(!owner.exit().success());
    }
}

/// The tests' own dependency on tracing-subscriber turns its colours on, as a user's would.
#[test]
fn no_colour_goes_to_a_pipe() {
    let mut owner = Owner::start_with(Way::Stdio, |command| _ = command.env_remove("NO_COLOR"));
    owner.call("blurt", json!({"panic": false}));
    owner.stop();
    let log = owner.log();
    assert!(log.contains("WARN") && !log.contains('\u{1b}'), "{log:?}");
}
