//! A real server process: its command line, signals, replicas and memory.

use serde_json::json;

use crate::client::Peer;
use crate::fixture::{Process, eventually};
use crate::support::{LEGACY, MODERN, example};

/// What the server says as it refuses to start.
fn refusal(arguments: &[&str]) -> String {
    let mut wire = crate::support::Wire::spawn(example("conformance").args(arguments));
    let (status, stderr) = wire.finish();
    assert!(!status.success(), "{stderr}");
    stderr
}

#[test]
fn the_command_line_sets_the_address_and_the_guards() {
    let options = ["--allow-host", "a.example,b.example", "--allow-origin", "https://c.example"];
    let process = Process::spawn(example("conformance").args(options));
    assert!(process.address.ip().is_loopback());
    let list = Peer::new(process.address, MODERN).list();
    list.clone().with("Host", "b.example").with("Origin", "https://c.example").send().result();
    list.with("Host", "c.example").send().fails(403, "host");

    let taken = process.address.to_string();
    assert!(refusal(&["--http", &taken]).contains(&format!("cannot listen on `{taken}`")));
    for address in ["127.0.0.1", "99999", ""] {
        assert!(refusal(&["--http", address]).contains("such as `127.0.0.1:8080`"), "{address}");
    }
    assert!(refusal(&["--allow-host", "a.example"]).contains("--http"));
}

#[test]
fn listening_beyond_loopback_takes_the_operators_word() {
    for address in ["0.0.0.0:0", "[::]:0"] {
        assert!(refusal(&["--http", address]).contains("--allow-unauthenticated"));
    }
    // With the flag it gets as far as binding. The port is taken, so nothing is ever exposed.
    if cfg!(target_os = "linux") {
        let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("0.0.0.0:{}", taken.local_addr().unwrap().port());
        assert!(refusal(&["--http", &address, "--allow-unauthenticated"]).contains("in use"));
    }
}

#[test]
fn any_replica_with_the_key_serves_any_session_or_round() {
    let (old, new) = ("A".repeat(43) + "=", "B".repeat(42) + "A=");
    let replica = |keys: &str| Process::spawn(example("conformance").env("MCP_SECRET_KEYS", keys));
    let first = replica(&old);
    let in_session = Peer::new(first.address, LEGACY).open();
    let tool = "test_streaming_elicitation";
    let round = Peer::new(first.address, MODERN).call(tool, json!({})).send().result();
    drop(first);

    let (rotated, keyless) = (replica(&format!("{new},{old}")), replica(&new));
    let moved = Peer { address: rotated.address, ..in_session.clone() };
    let mut call = moved.request("tools/call", json!({"name": tool})).send();
    moved.approve(&call.event().unwrap());
    assert_eq!(call.text(), "true");
    Peer { address: keyless.address, ..in_session }.list().send().fails(404, "MCP_SECRET_KEYS");

    let key = round["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let answers = json!({key: {"action": "accept", "content": {"confirm": true}}});
    let retry =
        json!({"name": tool, "inputResponses": answers, "requestState": round["requestState"]});
    assert_eq!(
        Peer::new(rotated.address, MODERN).request("tools/call", retry).send().text(),
        "true"
    );
}

#[test]
fn a_session_id_of_the_first_format_still_opens() {
    // Sealed with a key of zeros and no expiry, for a client that has forms and names no extensions.
    let id = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXQigdrQ_Onl4iAytmnAnF5NuSGlBoLtQwQBMHea2JLF0PqqLcbu7Ec1krzCS4RwCInK8Ipr13OHIFn5LTPkag3zErzwdYRMSRS-svc0ZXqR6JBIyATsd9wo-4ZgQCiMs0KoJZMO7rilq13vpFYfzqrQ";
    let server =
        Process::spawn(example("conformance").env("MCP_SECRET_KEYS", "A".repeat(43) + "="));
    let peer = Peer { session: Some(id.into()), ..Peer::new(server.address, LEGACY) };
    let mut call = peer.request("tools/call", json!({"name": "test_streaming_elicitation"})).send();
    peer.approve(&call.event().unwrap());
    assert_eq!(call.text(), "true");
}

#[test]
fn a_signal_lets_the_call_in_flight_finish() {
    for signal in ["TERM", "INT"] {
        let mut process = Process::spawn(&mut example("conformance"));
        let peer = Peer::new(process.address, MODERN);
        let mut stream = peer.subscribe("test://watched-resource");
        let mut call = peer.call("test_tool_with_progress", json!({})).send();
        crate::support::signal(signal, process.child.id());
        assert_eq!(call.text(), "Done.");
        stream.result();
        eventually("the process exits", || process.child.try_wait().unwrap().is_some());
        assert!(process.child.wait().unwrap().success());
    }
}

// A limit on descriptors has no meaning on Windows.
#[cfg(unix)]
mod descriptors {
    use std::io::BufRead;
    use std::process::Command;

    use super::*;
    use crate::client::Connection;

    fn with_descriptor_limit(option: &str) -> Process {
        let script = format!(r#"ulimit {option} 40 && exec "$0" "$@""#);
        Process::spawn(
            Command::new("sh").args(["-c", &script]).arg(example("conformance").get_program()),
        )
    }

    #[test]
    fn a_low_soft_limit_on_descriptors_is_raised() {
        let process = with_descriptor_limit("-Sn");
        let list = Peer::new(process.address, MODERN).list();
        let held: Vec<_> = (0..60).map(|_| list.send()).collect();
        assert!(held.iter().all(|response| response.status == 200));
    }

    #[test]
    fn the_server_outlives_running_out_of_descriptors() {
        let mut process = with_descriptor_limit("-n");
        let held: Vec<_> = (0..60).map(|_| Connection::to(process.address)).collect();
        let mut warning = String::new();
        process.stderr.read_line(&mut warning).unwrap();
        assert!(warning.contains("cannot accept connections"), "{warning}");
        drop(held);
        Peer::new(process.address, MODERN).list().send().result();
    }
}

// These measure through `/proc`, which has no meaning on Windows or macOS.
#[cfg(target_os = "linux")]
mod memory {
    use super::*;
    use crate::client::Connection;

    /// The most memory that the process has held, in kilobytes.
    fn peak(process: &Process) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", process.child.id()));
        let status = status.unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim().trim_end_matches(" kB").parse().unwrap()
    }

    #[test]
    fn sessions_that_are_never_deleted_take_no_memory() {
        let process = Process::spawn(&mut example("conformance"));
        let first = Peer::new(process.address, LEGACY).open();
        let (mut connection, before) = (Connection::to(process.address), peak(&process));
        for _ in 0..10_000 {
            let response = connection.submit(&first.initialize()).response();
            let session = response.header("mcp-session-id").map(String::from);
            let ping = Peer { session, ..first.clone() }.request("ping", json!({}));
            let response = response.connection.submit(&ping).response();
            assert_eq!(response.status, 200);
            connection = response.connection;
        }
        let added = peak(&process).saturating_sub(before);
        println!("10,000 sessions added {added} kB");
        assert!(added < 2000);
        first.list().send().result();
    }

    #[test]
    fn a_huge_chunked_body_is_refused_in_little_memory() {
        let process = Process::spawn(&mut example("conformance"));
        let peer = Peer::new(process.address, MODERN);
        let (mut connection, megabyte) = (Connection::to(process.address), vec![b' '; 1 << 20]);
        connection.write(peer.list().chunked().head()).unwrap();
        // The server may hang up before the end.
        let _ = (0..200).try_for_each(|_| connection.write_chunk(&megabyte));
        connection.response().fails(413, "Limits::message_size");
        println!("a body of 200 MB peaked at {} kB", peak(&process));
        assert!(peak(&process) < 100_000);
        peer.list().send().result();
    }
}
