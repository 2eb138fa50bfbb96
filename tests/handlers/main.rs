//! One table of what handlers do, run against every way of serving them.

#[allow(dead_code, reason = "the HTTP tests use the rest")]
#[path = "../http/client.rs"]
mod client;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod ways;

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;
use support::eventually;
use ways::{Served, WAYS, Way};

/// Each tool, with words from what a call of it gives.
const BEHAVIOURS: [(&str, &str); 17] = [
    ("timed_waiting", "took longer than"),
    ("timed_blocking", "took longer than"),
    ("timed_spending", "took longer than"),
    ("timed_locking", "took longer than"),
    ("timed_receiving", "took longer than"),
    ("wrapped_waiting", "the middleware gave up"),
    ("wrapped_blocking", "the middleware gave up"),
    ("wrapped_spending", "the middleware gave up"),
    ("wrapped_locking", "the middleware gave up"),
    ("wrapped_receiving", "the middleware gave up"),
    ("panics", "panicked"),
    ("panics_later", "panicked"),
    ("wrapped_panics", "panicked"),
    ("waits_on_the_runtime", "7"),
    ("wrapped_waits_on_the_runtime", "7"),
    ("timed_waits_on_the_runtime", "7"),
    ("blocks_in_place", "7"),
];

#[test]
fn every_behaviour_has_the_same_outcome_and_leaves_nothing_running() {
    for way in WAYS {
        let mut served = Served::new(way);
        for (tool, outcome) in BEHAVIOURS {
            let text = served.call(tool, json!({}));
            assert!(text.contains(outcome), "{way:?}, {tool}: {text}");
            eventually(tool, || served.probe.running.load(SeqCst) == 0);
        }
    }
}

#[test]
fn a_cancelled_handler_stops_whatever_it_is_doing() {
    for way in WAYS {
        for tool in ["waiting", "blocking", "spending", "locking", "receiving"] {
            let mut served = Served::new(way);
            let (probe, call) = (served.probe.clone(), served.start(tool, json!({})));
            eventually("it starts", || probe.running.load(SeqCst) == 1);
            served.cancel(call);
            eventually(&format!("{way:?}, {tool}"), || probe.running.load(SeqCst) == 0);
        }
    }
}

/// Each of these holds its thread until the test ends, so an answer shows that nothing waited for it.
#[test]
fn code_that_blocks_holds_up_no_other_request() {
    let stalls = [
        ("holds", json!({})),
        ("holds_at_once", json!({})),
        ("holds_after_waiting", json!({})),
        ("holds_after_a_thread", json!({})),
        ("decodes", json!({"value": "holds"})),
        ("decodes_for_async", json!({"value": "holds"})),
    ];
    for way in WAYS {
        for (tool, arguments) in stalls.clone() {
            let mut served = Served::new(way);
            let _call = served.start(tool, arguments);
            eventually("it starts", || tools::HELD.load(SeqCst) > 0);
            assert_eq!(served.call("blocks_in_place", json!({})), "7", "{way:?}, {tool}");
            served.assert_healthy();
            tools::release();
        }
    }
}

#[test]
fn a_plain_function_that_was_slow_leaves_the_reading_thread_until_it_is_quick() {
    for (way, tool) in [
        (Way::Stdio, "thread_after"),
        (Way::Stdio, "wrapped_thread_after"),
        (Way::Http, "thread_after"),
        (Way::Mounted, "thread_after"),
    ] {
        let mut served = Served::new(way);
        let mut runs_in_place = |millis| served.call(tool, json!({"millis": millis})) == "mcp";
        runs_in_place(5);
        // By then a lane no longer sends every plain function to the pool.
        std::thread::sleep(tools::SLOW);
        assert!(!runs_in_place(5), "{way:?}, {tool}");
        eventually("it is back", || runs_in_place(0));
    }
}

#[test]
fn a_reading_thread_that_was_held_up_takes_over_again_later() {
    for way in [Way::Stdio, Way::Http] {
        let (mut served, mut readers) = (Served::new(way), Vec::new());
        eventually("a thread reads again after another", || {
            let mut call = |millis| served.call("thread_id_after", json!({"millis": millis}));
            // A quick call and then a pause let the slow one start in place.
            call(0);
            std::thread::sleep(tools::SLOW);
            readers.extend(Some(call(50)).filter(|thread| thread.starts_with("mcp ")));
            readers.dedup();
            readers.split_last().is_some_and(|(last, earlier)| earlier.contains(last))
        });
    }
}

#[test]
fn arguments_are_not_decoded_for_a_caller_who_may_not_call() {
    for way in WAYS.into_iter().filter(|way| *way != Way::Stdio) {
        let text = Served::new(way).call("scoped", json!({"value": "counts"}));
        assert!(text.contains("needs credentials"), "{way:?}: {text}");
    }
    for way in WAYS {
        let text = Served::new(way).call("hidden", json!({"value": "counts"}));
        assert!(text.contains("Unknown tool"), "{way:?}: {text}");
    }
    assert_eq!(tools::DECODED.load(SeqCst), 0);
}

#[test]
fn a_call_that_is_slow_to_decode_runs_once_and_can_be_cancelled() {
    let mut served = Served::new(Way::Stdio);
    assert_eq!(served.call("decodes", json!({"value": "slow"})), "1");
    let call = served.start("decodes", json!({"value": "slow"}));
    served.cancel(call);
    std::thread::sleep(3 * tools::SLOW);
    assert_eq!(served.call("decodes", json!({"value": "quick"})), "2");
}
