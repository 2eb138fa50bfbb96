//! `--record`, `Server::record` and `traffic`.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::SystemTime;

use mcp_runtime::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::Peer;
use crate::project::output;
use crate::support::{LEGACY, MODERN, Wire, example, text};
use crate::{assert_has, entries};

/// Repeat a value.
#[tool]
fn echo(value: Value) -> String {
    value.to_string()
}

/// Sign in.
#[tool]
fn sign_in(password: &str) -> String {
    format!("Signed in with {password}.")
}

/// Report progress, and ask.
#[tool]
async fn ask(ctx: &Context) -> Result<bool> {
    ctx.progress(1, 2);
    ctx.confirm("Go on?").await
}

fn file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("traffic.jsonl");
    (folder, file)
}

fn show(file: &Path, options: &[&str]) -> String {
    output(example("toolkit").arg("traffic").arg(file).args(options))
}

#[test]
fn every_line_on_stdio_is_recorded_with_its_time_and_size() {
    let (_folder, file) = file();
    // A file that is there already is made private, and added to.
    std::fs::write(&file, "{}\n").unwrap();
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let start = now();
    let mut wire = Wire::spawn(example("toolkit").arg("--record").arg(&file));
    let arguments = json!({"operation": "multiply", "a": 42, "b": 7});
    let call = wire.message("tools/call", json!({"name": "calculate", "arguments": arguments}));
    wire.write(format!("\r\n{call}\r\n"));
    let line = wire.receive_line().unwrap();
    wire.write(b"not \xff JSON");
    wire.close();

    let [_, request, reply, stray] = &entries(&file)[..] else { panic!("{:?}", entries(&file)) };
    assert_eq!((&request["from"], &request["message"]), (&json!("client"), &call));
    assert_eq!((&reply["from"], &reply["size"]), (&json!("server"), &json!(line.len())));
    assert_eq!(reply["message"], line.parse::<Value>().unwrap());
    assert_eq!(stray["text"], "not \u{fffd} JSON");
    let time = |entry: &Value| entry["time"].as_f64().unwrap();
    assert!([start, time(request), time(reply), now()].is_sorted());
    let head = format!("client  tools/call calculate  (ok, {} B, ", line.len());
    assert_has(&show(&file, &[]), &[&head, &format!("> {arguments}\n    < 42 multiply 7 = 294\n")]);
}

#[test]
fn a_command_is_recorded_and_an_entry_keeps_the_option() {
    let (folder, file) = file();
    let run = |words: &[&str]| {
        let mut command = example("toolkit");
        output(command.args(words).args(["--record", "traffic.jsonl"]).current_dir(&folder))
    };
    run(&["call", "calculate", "operation=add", "a=1", "b=2"]);
    assert_has(&show(&file, &[]), &["tools/call calculate", "< 1 add 2 = 3"]);
    let entry: Value = run(&["install", "cursor", "--print"]).parse().unwrap();
    let option = entry["mcpServers"]["toolkit"]["args"][0].as_str().unwrap();
    let named = Path::new(option.strip_prefix("--record=").unwrap());
    assert_eq!(named.canonicalize().unwrap(), file.canonicalize().unwrap());
}

#[test]
fn secrets_are_left_out_and_the_rest_is_as_it_was_sent() {
    let (_folder, file) = file();
    let server = server![echo, sign_in, ask].secret("line\"one\nof-a-key").record(&file);
    let mut wire = Wire::serve(server).open_with(MODERN, json!({"elicitation": {}}));
    let secrets = json!({
        "apiKey": "hush-1", "pin": 90817, "credentials": {"list": ["hush-2"]},
        "url": "postgres://ada:hush-3@db/x", "note": "is line\"one\nof-a-key here",
        "header": "Bearer hush4hush4hush4", "nested": r#"{"client_secret": "hush-5"}"#,
    });
    assert_has(text(&wire.call("echo", json!({"value": secrets}))), &["hush-1", "hush-5"]);
    assert_has(text(&wire.call("sign_in", json!({"password": "hush hush"}))), &["hush hush"]);
    let state = wire.call("ask", json!({}))["requestState"].take();
    let plain = r#"{"z":1.10,"maxTokens":4096,"key":"colour","progressToken":"p","big":123456789012345678901234567890}"#;
    wire.call_raw("echo", &format!(r#"{{"value":{plain}}}"#));
    let listing = wire.request("tools/list", json!({}));

    let recorded = std::fs::read_to_string(&file).unwrap();
    for secret in ["hush", ":90817", "of-a-key", state.as_str().unwrap()] {
        assert!(!recorded.contains(secret), "{secret} is in {recorded}");
    }
    assert_has(&recorded, &[plain, "postgres://ada:[redacted]@db/x", "Signed in with [redacted]."]);
    assert_eq!(entries(&file).pop().unwrap()["message"], listing);
}

#[test]
fn any_line_makes_one_entry() {
    let (_folder, file) = file();
    let server = server![echo].limits(|limits| limits.message_size = 4096).record(&file);
    let (mut wire, mut random) = (Wire::serve(server), fastrand::Rng::with_seed(7));
    let pieces =
        ["{", "}", "[", "]", "\"", "\\", ":", ",", "1", "é", "\"token\"", "\"\\ud800\"", "null"];
    let mut line = || (0..random.usize(1..9)).map(|_| random.choice(pieces).unwrap()).collect();
    let mut lines: Vec<String> = (0..2000).map(|_| line()).collect();
    lines.extend(["[".repeat(2000) + &"]".repeat(2000), "x".repeat(100_000)]);
    wire.write(lines.join("\n") + "\n");
    wire.close();
    let sent = entries(&file).into_iter().filter(|entry| entry["from"] == "client");
    let sizes: Vec<_> = sent.map(|entry| entry["size"].as_u64().unwrap() as usize).collect();
    assert_eq!(sizes, Vec::from_iter(lines.iter().map(String::len)));
    assert_has(&show(&file, &["--full"]), &["not JSON  (100.0 kB)"]);
}

#[test]
fn http_is_recorded_without_its_headers() {
    let (_folder, file) = file();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, runtime) =
        (listener.local_addr().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let server = server![echo, ask].record(&file);
    runtime.spawn(server.serve_http_until(listener, std::future::pending()));
    let token = Some("hush".to_owned());
    let [old, new] =
        [LEGACY, MODERN].map(|it| Peer { token: token.clone(), ..Peer::new(address, it) }.open());

    // Another client uses the same id while the first one's call waits.
    let mut stream = old.call("ask", json!({})).send();
    let [_progress, question] = [stream.event(), stream.event()].map(Option::unwrap);
    new.call("echo", json!({"value": "between"})).send().result();
    old.approve(&question);
    stream.event().unwrap();
    assert_eq!(new.list().with("Origin", "https://other.example").send().status, 403);

    let recorded = std::fs::read_to_string(&file).unwrap();
    assert!(!recorded.contains("hush") && !recorded.contains(&old.session.unwrap()));
    assert_eq!(entries(&file).len(), 11);
    let shown = show(&file, &[]);
    let heads = shown.lines().filter_map(|line| line.get(14..).filter(|_| !line.starts_with(' ')));
    let heads: Vec<_> = heads.map(|head| head.split(',').next().unwrap()).collect();
    assert_has(
        &heads.join("\n"),
        &[
            "client  initialize  (ok\n",
            "server  notifications/progress",
            "client  tools/call echo  (ok\nserver  elicitation/create  (ok\nclient  tools/call ask  (ok\n",
            "server  reply  (error -32600",
        ],
    );
}

#[test]
fn traffic_pairs_each_request_with_its_ending() {
    let (_folder, file) = file();
    let today = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86_400;
    let entry = |seconds: f64, from: &str, message: Value| {
        let time = (today - 3) as f64 * 86_400.0 + 3723.0 + seconds;
        json!({"time": time, "conversation": "a", "from": from, "size": 1500, "message": message})
    };
    let call = |id: u8| json!({"id": id, "method": "tools/call", "params": {"name": "f", "arguments": {"n": id}}});
    let content = json!([{"type": "text", "text": "a\nb\u{1b}[2J"}, {"type": "image", "mimeType": "image/png"}]);
    let lines = [
        entry(0.0, "client", json!([call(1), call(2), call(3), call(4)])),
        entry(0.25, "server", json!({"id": 2, "result": {"content": content, "isError": true}})),
        entry(
            0.5,
            "client",
            json!({"method": "notifications/cancelled", "params": {"requestId": 3}}),
        ),
        entry(
            2.5,
            "server",
            json!({"id": 1, "error": {"code": -32602, "message": "x".repeat(300)}}),
        ),
    ];
    let text = lines.map(|line| format!("{line}\r\n")).concat();
    std::fs::write(&file, format!("\u{feff}{text}{{\"time\": 17")).unwrap();
    let expected = format!(
        r#"days ago, UTC
01:02:03.000  client  tools/call f  (tool error, 1.5 kB, 250.0 ms)
    > {{"n":2}}
    < a\nb\u001b[2J\n[image/png]
01:02:03.000  client  tools/call f  (cancelled, 500.0 ms)
    > {{"n":3}}
01:02:03.000  client  tools/call f  (error -32602, 1.5 kB, 2.50 s)
    > {{"n":1}}
    < {}…
01:02:03.000  client  tools/call f  (no reply)
    > {{"n":4}}
"#,
        "x".repeat(200)
    );
    assert_eq!(show(&file, &[])[2..], expected);
    assert_has(&show(&file, &["--full"]), &[&"x".repeat(300), "    >       \"n\": 1\n"]);
}

#[test]
fn traffic_follows_a_growing_file() {
    let (_folder, file) = file();
    let mut wire = Wire::serve(server![echo].record(&file));
    wire.call("echo", json!({"value": 1}));
    let mut command = example("toolkit");
    let mut follower =
        Wire::spawn(command.args(["traffic", "--follow"]).arg(&file).stdin(Stdio::null()));
    while follower.receive_line().unwrap() != "    < 1" {}
    wire.call("echo", json!({"value": 2}));
    while follower.receive_line().unwrap() != "    < 2" {}
}

#[test]
fn a_file_that_cannot_be_used_is_named() {
    let (folder, file) = file();
    assert_has(
        &Wire::setup_error(server![echo].record(folder.path())),
        &["cannot record the traffic in"],
    );
    let complaint = || {
        let run = example("toolkit").arg("traffic").arg(&file).output().unwrap();
        assert_eq!(run.status.code(), Some(1));
        String::from_utf8(run.stderr).unwrap()
    };
    assert_has(&complaint(), &["cannot read", "traffic.jsonl"]);
    std::fs::write(&file, "some notes\n").unwrap();
    assert_has(&complaint(), &["is not a file that `--record` wrote"]);
}
