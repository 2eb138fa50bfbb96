//! Every way of ending drops the handlers and then the state.

use std::time::Duration;

use serde_json::json;

use crate::support::{STOP_SIGNALS, eventually, is_running};
use crate::{Owner, WAYS, Way};

/// Waits for the fixture's child process, and gives its id.
fn child_of(owner: &Owner) -> u32 {
    eventually("the child starts", || owner.file("child").ends_with('\n'));
    owner.file("child").trim().parse().unwrap()
}

fn kept_child_of(owner: &Owner) -> u32 {
    owner.file("kept").trim().parse().unwrap()
}

#[track_caller]
fn assert_saved(owner: &Owner, ledger: &str) {
    assert_eq!(owner.file("stopped"), "with 0 bytes saved\n");
    assert_eq!(owner.file("ledger"), format!("{ledger}closed\n"));
    assert!(owner.file("audit").ends_with("\nclosed\n"), "{:?}", owner.file("audit"));
    assert_eq!(owner.file("watcher"), "watching\nclosed\n");
}

#[test]
fn a_signal_on_stdio_cancels_calls_ends_their_children_and_saves_the_state() {
    for signal in STOP_SIGNALS {
        let mut owner = Owner::start(Way::Stdio);
        owner.call("keep", json!({"line": "acknowledged"}));
        owner.send("tools/call", json!({"name": "supervise"}));
        let child = child_of(&owner);
        owner.signal(signal);
        assert!(
            owner.receive()["error"]["message"].as_str().unwrap().contains("The server stopped")
        );
        assert!(owner.exit().success(), "{signal}");
        assert_saved(&owner, "acknowledged\nsupervising\n");
        assert!(!is_running(child), "the child outlived {signal}");
    }
}

#[test]
fn a_signal_after_the_end_of_input_hurries_the_wind_down() {
    let mut owner = Owner::start(Way::Stdio);
    owner.send("tools/call", json!({"name": "supervise"}));
    let child = child_of(&owner);
    owner.stop();
    std::thread::sleep(Duration::from_millis(100));
    owner.signal("TERM");
    assert!(owner.exit().success());
    assert_saved(&owner, "supervising\n");
    assert!(!is_running(child));
}

#[test]
fn a_signal_winds_down_a_command() {
    let mut owner = Owner::spawn(|command| _ = command.args(["call", "supervise"]));
    let child = child_of(&owner);
    owner.signal("TERM");
    assert_eq!(owner.exit().code(), Some(130));
    assert_saved(&owner, "supervising\n");
    assert!(!is_running(child));
}

#[test]
fn a_signal_during_set_up_drops_what_that_has_opened() {
    for words in [&[][..], &["--http", "0"], &["list"]] {
        for variables in [None, Some(("TOKIO_MAIN", "1"))] {
            let mut owner = Owner::spawn(|command| {
                command.args(["--wait-at-start", "--child-in-state"]).args(words).envs(variables);
            });
            let children = [child_of(&owner), kept_child_of(&owner)];
            owner.signal("TERM");
            assert_eq!(owner.exit().code(), Some(130), "{words:?} {variables:?}");
            assert_eq!(owner.file("ledger"), "closed\n", "{words:?} {variables:?}");
            assert!(!children.into_iter().any(is_running), "{words:?} {variables:?}");
        }
    }
}

#[test]
fn set_up_that_fails_drops_state_that_holds_the_handle() {
    let mut owner =
        Owner::spawn(|command| _ = command.args(["--fail-to-start", "--child-in-state"]));
    assert_eq!(owner.exit().code(), Some(1));
    assert!(!is_running(kept_child_of(&owner)));
}

fn signalled_while_blocking(words: &[&str]) -> Owner {
    let owner = Owner::spawn(|command| _ = command.arg("--block-at-start").args(words));
    eventually("set-up blocks", || !owner.file("blocking").is_empty());
    owner.signal("TERM");
    owner
}

fn finishing_after_a_signal(words: &[&str]) -> Owner {
    let owner = signalled_while_blocking(words);
    // Nothing shows when the signal has been heard.
    std::thread::sleep(Duration::from_millis(200));
    std::fs::write(owner.folder.path().join("go"), "").unwrap();
    owner
}

#[test]
fn state_that_never_served_cannot_keep_the_process() {
    let mut owner = finishing_after_a_signal(&["--endless-drop", "--impatient"]);
    assert_eq!(owner.exit().code(), Some(1));
    assert!(owner.log().contains("still being dropped after 1s"));
}

#[test]
fn set_up_that_finishes_after_a_signal_is_wound_down_and_serves_nothing() {
    for words in [&[][..], &["--http", "0"], &["call", "keep", "line=unwanted"]] {
        let mut owner = finishing_after_a_signal(words);
        assert_eq!(owner.exit().code(), Some(130), "{words:?}");
        assert_eq!(owner.file("stopped"), "with 0 bytes saved\n", "{words:?}");
        assert_eq!(owner.file("ledger"), "closed\n", "{words:?}");
        assert!(!owner.log().contains("running on"), "{words:?}");
    }
}

#[test]
fn set_up_that_blocks_cannot_keep_the_process_after_a_signal() {
    assert_eq!(signalled_while_blocking(&[]).exit().code(), Some(130));
}

#[test]
fn state_that_owns_a_runtime_is_dropped_where_it_may_block() {
    for way in WAYS {
        let mut owner = Owner::start(way);
        owner.call("keep", json!({"line": "kept"}));
        owner.stop();
        assert_eq!(
            owner.log(),
            "a journal was closed\n".repeat(if way == Way::Http { 0 } else { 3 })
        );
        assert!(owner.exit().success(), "{way:?}");
        assert_saved(&owner, "kept\n");
    }
    let mut owner = Owner::spawn(|command| _ = command.args(["call", "keep", "line=kept"]));
    assert!(owner.exit().success());
    assert_saved(&owner, "kept\n");
}

#[test]
fn state_that_owns_a_runtime_does_not_hide_a_failure_to_listen() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let mut owner = Owner::spawn(|command| _ = command.args(["--http", &address]));
    assert!(owner.log().starts_with("error: cannot listen"));
    assert_eq!(owner.exit().code(), Some(1));
    assert!(owner.file("stopped").starts_with("with"));
}

#[test]
fn a_stop_hook_that_fails_is_a_failure_and_the_state_is_still_saved() {
    let said = "error: the server's `on_stop` hook failed: [redacted] cannot sign out\n";
    for way in WAYS {
        let mut owner = Owner::start_with(way, |command| _ = command.arg("--fail-to-stop"));
        owner.call("keep", json!({"line": "kept"}));
        owner.stop();
        assert!(owner.log().ends_with(said), "{way:?}");
        assert_eq!(owner.exit().code(), Some(1));
        assert_saved(&owner, "kept\n");
    }
    let mut owner = Owner::spawn(|command| _ = command.args(["list", "--fail-to-stop"]));
    assert!(owner.log().ends_with(said));
    assert_eq!(owner.exit().code(), Some(1));
}

#[test]
fn a_stuck_function_holds_up_no_other_state_and_a_second_signal_ends_the_process() {
    let mut owner = Owner::start(Way::Stdio);
    owner.send("tools/call", json!({"name": "stuck"}));
    owner.call("keep", json!({"line": "kept"}));
    owner.signal("INT");
    eventually("the ledger is saved", || owner.file("ledger") == "kept\nclosed\n");
    owner.signal("TERM");
    assert_eq!(owner.exit().code(), Some(if cfg!(unix) { 128 + 15 } else { 130 }));
}

#[test]
fn state_that_a_stuck_function_keeps_from_being_dropped_is_a_failure() {
    let mut owner = Owner::start_with(Way::Stdio, |command| _ = command.arg("--impatient"));
    owner.send("tools/call", json!({"name": "stuck"}));
    owner.stop();
    assert!(owner.log().contains("so its state was not dropped"));
    assert_eq!(owner.exit().code(), Some(1));
}

// `nohup` has no meaning on Windows.
#[cfg(unix)]
#[test]
fn a_hang_up_stops_a_server_over_http_unless_it_runs_under_nohup() {
    use std::process::{Command, Stdio};

    let mut owner = Owner::start(Way::Http);
    owner.call("keep", json!({"line": "kept"}));
    owner.signal("HUP");
    assert!(owner.exit().success());
    assert_saved(&owner, "kept\n");

    let mut owner = Owner::start_with(Way::Http, |command| {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"trap "" HUP; exec "$0" "$@""#]);
        shell.arg(command.get_program()).args(command.get_args()).stderr(Stdio::piped());
        *command = shell;
    });
    owner.signal("HUP");
    std::thread::sleep(Duration::from_millis(500));
    assert_eq!(owner.call("transfer", json!({"lines": 0})), "transferred");
}

#[test]
fn a_client_that_leaves_is_no_failure() {
    let mut owner = Owner::start(Way::Stdio);
    owner.call("keep", json!({"line": "kept"}));
    owner.stdout = None;
    owner.send("tools/list", json!({}));
    owner.stop();
    assert!(owner.exit().success());
    assert_saved(&owner, "kept\n");
}

// `/dev/full` has no meaning on Windows or macOS.
#[cfg(target_os = "linux")]
#[test]
fn a_reply_that_cannot_be_written_is_a_failure() {
    let full = || std::fs::File::create("/dev/full").unwrap();
    let mut owner = Owner::start_with(Way::Stdio, |command| _ = command.stdout(full()));
    owner.send("tools/call", json!({"name": "keep", "arguments": {"line": "kept"}}));
    assert!(owner.log().contains("error: cannot write the output (No space left"));
    assert_eq!(owner.exit().code(), Some(1));
    assert_saved(&owner, "kept\n");

    let listed = crate::support::example("workshop").arg("list").stdout(full()).output().unwrap();
    assert!(String::from_utf8(listed.stderr).unwrap().contains("cannot write the output"));
    assert_eq!(listed.status.code(), Some(1));
}
