//! A client that shows tests exactly what goes over the wire.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use mcp_runtime::Server;
use serde_json::{Value, json};

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";
pub const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", LEGACY, MODERN];
/// Long enough for a busy machine. Only a failing test waits it out.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// One end of a stdio connection. It starts as a 2026-07-28 client with no capabilities.
pub struct Wire {
    input: Option<Box<dyn Write + Send>>,
    lines: Receiver<String>,
    process: Option<(Child, Option<JoinHandle<String>>)>,
    revision: String,
    capabilities: Value,
    next_id: u64,
    /// What arrived while `request` was waiting for its reply.
    pub notices: Vec<Value>,
}

impl Wire {
    /// Serves `server` in this process, over real pipes.
    pub fn serve(server: Server) -> Self {
        Self::serve_on(2, server)
    }

    /// The same, on a runtime with so many worker threads.
    pub fn serve_on(workers: usize, server: Server) -> Self {
        let (server_input, input) = std::io::pipe().unwrap();
        let (output, server_output) = std::io::pipe().unwrap();
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_multi_thread()
                .worker_threads(workers)
                .enable_all()
                .build()
                .unwrap();
            let outcome = runtime.block_on(server.serve(server_input, server_output));
            runtime.shutdown_background();
            outcome.unwrap();
        });
        Self::over(input, output)
    }

    /// The reason that `server` refuses to start.
    pub fn setup_error(server: Server) -> String {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime
            .block_on(server.serve(std::io::empty(), std::io::sink()))
            .expect_err("it started")
            .to_string()
    }

    /// Starts a server process, which is killed if the test does not `finish` it.
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut wire = Self::over(child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let stderr = child.stderr.take().unwrap();
        wire.process =
            Some((child, Some(thread::spawn(|| std::io::read_to_string(stderr).unwrap()))));
        wire
    }

    fn over(input: impl Write + Send + 'static, output: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(output).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
        Self {
            input: Some(Box::new(input)),
            lines,
            process: None,
            revision: MODERN.into(),
            capabilities: json!({}),
            next_id: 0,
            notices: Vec::new(),
        }
    }

    /// Speaks `revision` from now on, with a handshake if it has one.
    pub fn open(self, revision: &str) -> Self {
        self.open_with(revision, json!({}))
    }

    pub fn open_with(mut self, revision: &str, capabilities: Value) -> Self {
        (self.revision, self.capabilities) = (revision.into(), capabilities);
        if revision != MODERN {
            assert_eq!(self.introduce()["result"]["protocolVersion"], revision);
            self.notify("notifications/initialized", json!({}));
        }
        self
    }

    /// The reply to `initialize` or `server/discover`, whichever the revision has.
    pub fn introduce(&mut self) -> Value {
        if self.revision == MODERN {
            return self.request("server/discover", json!({}));
        }
        let params = json!({"protocolVersion": self.revision, "capabilities": self.capabilities, "clientInfo": client_info()});
        self.request("initialize", params)
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n"));
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// A request with a fresh id, and the `_meta` that the revision requires.
    pub fn message(&mut self, method: &str, mut params: Value) -> Value {
        if self.revision == MODERN {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
            meta["io.modelcontextprotocol/clientInfo"] = client_info();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        }
        self.next_id += 1;
        json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params})
    }

    /// Sends a request without waiting, and gives its id.
    pub fn start(&mut self, method: &str, params: Value) -> Value {
        let message = self.message(method, params);
        self.send(&message);
        message["id"].clone()
    }

    /// Sends a request and gives the whole reply.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params);
        self.reply_to(&id)
    }

    /// Sends a request that must succeed, and gives its result.
    #[track_caller]
    pub fn result(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.request(method, params);
        assert!(reply["result"].is_object(), "{reply}");
        reply["result"].take()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Calls a tool with arguments that are sent exactly as written, and gives the whole reply.
    pub fn call_raw(&mut self, tool: &str, arguments: &str) -> Value {
        let message = self.message("tools/call", json!({"name": tool, "arguments": "@arguments"}));
        self.write(message.to_string().replace(r#""@arguments""#, arguments) + "\n");
        self.reply_to(&message["id"])
    }

    pub fn reply_to(&mut self, id: &Value) -> Value {
        loop {
            match self.receive() {
                reply if reply["id"] == *id && reply.get("method").is_none() => return reply,
                other => self.notices.push(other),
            }
        }
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let line = self.receive_line().expect("the server closed its output");
        serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error}: {line}"))
    }

    /// The next line, or `None` at the end of the output.
    #[track_caller]
    pub fn receive_line(&mut self) -> Option<String> {
        let line = self.lines.recv_timeout(PATIENCE);
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "the server sent nothing");
        line.ok()
    }

    /// Ends the input, and gives every message that comes after.
    pub fn close(&mut self) -> Vec<Value> {
        self.input = None;
        std::iter::from_fn(|| self.receive_line())
            .map(|line| serde_json::from_str(&line).unwrap())
            .collect()
    }

    pub fn process_id(&self) -> u32 {
        self.process.as_ref().unwrap().0.id()
    }

    /// Waits for the process to end by itself, and gives its status and stderr.
    pub fn finish(&mut self) -> (ExitStatus, String) {
        let (child, stderr) = self.process.as_mut().unwrap();
        let start = Instant::now();
        loop {
            if let Some(status) = child.try_wait().unwrap() {
                return (status, stderr.take().unwrap().join().unwrap());
            }
            assert!(start.elapsed() < PATIENCE, "the server did not exit");
            thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        if let Some((child, _)) = &mut self.process {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

fn client_info() -> Value {
    json!({"name": "wire", "version": "1.2.3"})
}

/// The first text of a tool's result.
#[track_caller]
pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}
