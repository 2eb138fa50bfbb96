//! A real process that owns things: how it ends, what it logs, and what it does to stderr.

#[allow(dead_code, reason = "the HTTP tests use the rest")]
#[path = "../http/client.rs"]
mod client;
mod secrets;
mod stderr;
mod stopping;
#[path = "../support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStderr, ChildStdout, Command, ExitStatus, Stdio};

use client::Peer;
use serde_json::{Value, json};
use support::{MODERN, eventually, example};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Stdio,
    Http,
}

const WAYS: [Way; 2] = [Way::Stdio, Way::Http];

/// The fixture's process. Nothing reads its stderr until a test does.
struct Owner {
    child: Child,
    folder: TempDir,
    peer: Option<Peer>,
    stdout: Option<BufReader<ChildStdout>>,
    stderr: Option<BufReader<ChildStderr>>,
}

impl Owner {
    fn start(way: Way) -> Self {
        Self::start_with(way, |_| {})
    }

    fn start_with(way: Way, change: impl FnOnce(&mut Command)) -> Self {
        let mut owner = Self::spawn(|command| {
            change(if way == Way::Http { command.args(["--http", "0"]) } else { command });
        });
        let mut banner = String::new();
        owner.stderr.as_mut().unwrap().read_line(&mut banner).unwrap();
        assert!(banner.contains("running on"), "{banner}");
        owner.peer = banner.split_once("http://").map(|(_, url)| {
            Peer::new(url.strip_suffix("/mcp\n").unwrap().parse().unwrap(), MODERN)
        });
        owner
    }

    fn spawn(change: impl FnOnce(&mut Command)) -> Self {
        let (folder, mut command) = (TempDir::new().unwrap(), example("owner-fixture"));
        command.arg("--folder").arg(folder.path()).env("SHOP_TOKEN", "t0k/en value+1");
        change(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let mut child = command.spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let (stdout, stderr) = (stdout.map(BufReader::new), stderr.map(BufReader::new));
        Self { child, folder, peer: None, stdout, stderr }
    }

    /// Sends a request on stdio, and does not wait.
    fn send(&mut self, method: &str, mut params: Value) {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{}\n", client::message(1, method, params)).as_bytes()).unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        if let Some(peer) = &self.peer {
            return peer.request(method, params).send().reply();
        }
        self.send(method, params);
        self.receive()
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.stdout.as_mut().unwrap().read_line(&mut line).unwrap();
        line.parse().unwrap()
    }

    /// The text of a tool's result.
    fn call(&mut self, tool: &str, arguments: Value) -> String {
        let reply = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(reply["result"].is_object(), "{reply}");
        reply["result"]["content"][0]["text"].as_str().unwrap_or_default().into()
    }

    fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }

    fn signal(&self, name: &str) {
        support::signal(name, self.child.id());
    }

    /// Asks it to stop in the usual way for its transport.
    fn stop(&mut self) {
        if self.peer.is_some() { self.signal("TERM") } else { self.child.stdin = None }
    }

    fn exit(&mut self) -> ExitStatus {
        eventually("the process exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    /// All that is left on stderr, up to the process's end.
    fn log(&mut self) -> String {
        std::io::read_to_string(self.stderr.take().unwrap()).unwrap()
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
