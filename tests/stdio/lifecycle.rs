//! The process's streams, its start and its end.

use std::io::Write;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use mcp_runtime::prelude::*;
use serde_json::json;

use crate::support::{LEGACY, PATIENCE, Wire, example, text};
use crate::{assert_serving, bench};

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}"#;

#[test]
fn one_piped_line_is_answered_and_the_process_exits() {
    let mut wire = Wire::spawn(&mut example("workshop"));
    wire.write(format!("{INITIALIZE}\n"));
    assert_eq!(wire.close()[0]["result"]["serverInfo"]["name"], "workshop");
    let (status, log) = wire.finish();
    assert!(status.success());
    assert_eq!(log, "workshop MCP server running on stdio\n");
}

#[test]
fn calls_from_a_file_are_answered_after_it_ends() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let call = |id, name| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": {"ms": 200}}});
    write!(file, "{INITIALIZE}\n{}\n{}", call(2, "sleep"), call(3, "block")).unwrap();
    let output = example("bench").stdin(file.reopen().unwrap()).output().unwrap();
    let replies = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success() && replies.contains("slept") && replies.contains("blocked"),
        "{replies}"
    );
}

#[test]
fn print_cannot_touch_the_protocol() {
    let mut wire = bench();
    assert_eq!(text(&wire.call("print", json!({}))), "printed");
    assert_serving(&mut wire);
    assert!(wire.close().is_empty());
    assert!(wire.finish().1.contains("noise"));
}

/// Not a test by itself: the next one runs this binary again to serve these tools.
#[test]
#[ignore = "started by `a_child_process_gets_neither_stream`"]
fn serve_a_tool_that_starts_a_child() {
    /// Run a program that reads its input, and writes to every descriptor that it may have.
    #[tool]
    fn child() -> Result<bool> {
        let script = "cat; for fd in 1 3 4 5 6 7 8 9; do (echo from the child >&$fd) 2>/dev/null; done; true";
        let [shell, words @ ..] = match cfg!(unix) {
            true => ["sh", "-c", script],
            false => ["cmd", "/c", "set /p line= & echo from the child& exit 0"],
        };
        Ok(std::process::Command::new(shell).args(words).status()?.success())
    }
    if std::env::var_os("SERVE_CHILD_TOOL").is_some() {
        println!("\nready");
        tokio::runtime::Runtime::new().unwrap().block_on(server![child].serve_stdio()).unwrap();
    }
}

#[test]
fn a_child_process_gets_neither_stream() {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command
        .args(["--ignored", "--nocapture", "serve_a_tool_that_starts_a_child"])
        .env("SERVE_CHILD_TOOL", "1");
    let mut wire = Wire::spawn(&mut command);
    while wire.receive_line().unwrap() != "ready" {}
    let mut wire = wire.open(LEGACY);
    let call = wire.start("tools/call", json!({"name": "child"}));
    let ping = wire.start("ping", json!({}));
    let replies = [wire.receive(), wire.receive()];
    assert!(replies.iter().any(|reply| reply["id"] == ping));
    assert_eq!(text(&replies.iter().find(|reply| reply["id"] == call).unwrap()["result"]), "true");
    assert!(wire.close().is_empty());
    assert!(wire.finish().1.contains("from the child"));
}

#[test]
fn a_broken_pipe_ends_the_process_with_its_input_open() {
    let mut server = example("bench")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    drop(server.stdout.take());
    let mut input = server.stdin.take().unwrap();
    // Another test's child may hold a copy of the pipe for a moment, so one reply may not break it.
    while writeln!(input, "{INITIALIZE}").is_ok() {
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(server.wait().unwrap().success());
}

#[test]
fn the_end_of_input_is_not_held_up_by_stuck_calls_or_background_tasks() {
    /// Never finish.
    #[tool]
    fn stuck() {
        std::thread::sleep(Duration::from_secs(600));
    }
    let server = server![stuck].background(|_| std::future::pending());
    let mut wire =
        Wire::serve(server.limits(|limits| limits.shutdown_time = Duration::from_millis(500)));
    let id = wire.start("tools/call", json!({"name": "stuck"}));
    let [reply] = &wire.close()[..] else { panic!("one reply") };
    assert_eq!(reply["id"], id);
    assert!(reply["error"]["message"].as_str().unwrap().contains("shutdown_time"));
}

#[test]
fn a_cancelled_function_finishes_its_work_before_serving_ends() {
    let (sender, events) = mpsc::channel();
    let save = mcp_runtime::Tool::blocking("save", move |_, _| {
        sender.send("began")?;
        std::thread::sleep(Duration::from_millis(500));
        Ok(sender.send("ended")?)
    });
    let mut wire = Wire::serve(server![].with(save.description("Save.")));
    let id = wire.start("tools/call", json!({"name": "save"}));
    assert_eq!(events.recv_timeout(PATIENCE), Ok("began"));
    wire.notify("notifications/cancelled", json!({"requestId": id}));
    wire.close();
    assert_eq!(events.try_recv(), Ok("ended"));
}

#[test]
fn replies_that_are_never_read_are_reported_as_lost() {
    let (_unread, output) = std::io::pipe().unwrap();
    let server = server![]
        .instructions("x".repeat(4 << 20))
        .limits(|limits| limits.shutdown_time = Duration::ZERO);
    let outcome = tokio::runtime::Runtime::new()
        .unwrap()
        .block_on(server.serve(INITIALIZE.as_bytes(), output));
    assert!(outcome.unwrap_err().to_string().contains("replies are lost"));
}

#[test]
fn state_is_dropped_when_serving_ends() {
    struct Journal(mpsc::Sender<&'static str>);
    #[handlers]
    impl Journal {
        /// Do nothing.
        #[tool]
        fn idle(&self) {}
    }
    impl Drop for Journal {
        fn drop(&mut self) {
            self.0.send("saved").unwrap();
        }
    }
    let (sender, saved) = mpsc::channel();
    let mut server = server![].with(Journal(sender));
    let _outliving = server.handle();
    let mut wire = Wire::serve(server);
    wire.call("idle", json!({}));
    wire.close();
    assert_eq!(saved.recv_timeout(PATIENCE), Ok("saved"));
}

#[test]
fn the_handshake_forgives_any_order() {
    let mut wire = bench();
    let mut ask = |line: &str| {
        wire.write(format!("{line}\n"));
        wire.receive()
    };
    assert_eq!(ask(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#)["result"], json!({}));
    assert_eq!(
        ask(r#"{"jsonrpc":"2.0","id":1,"method":"server/discover"}"#)["error"]["code"],
        -32602
    );
    assert_eq!(ask(INITIALIZE)["result"]["protocolVersion"], LEGACY);
    assert_eq!(
        ask(r#"{"jsonrpc":"2.0","id":1,"method":"logging/setLevel","params":{"level":"info"}}"#)["result"],
        json!({})
    );
    assert_eq!(
        ask(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#)["result"]["tools"]
            .as_array()
            .unwrap()
            .len(),
        48
    );
}

#[test]
fn a_client_can_fall_back_to_the_handshake_after_probing() {
    let mut wire = bench();
    assert!(wire.introduce()["result"]["supportedVersions"].is_array());
    assert_serving(&mut wire.open("2025-06-18"));
}
