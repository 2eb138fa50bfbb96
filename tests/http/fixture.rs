//! The server under test, in this process or as an example's.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, TcpListener};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, JoinHandle};

use mcp_runtime::prelude::*;
use mcp_runtime::{Handle, Http, Level};
use tokio::sync::{Semaphore, oneshot};

use crate::client::Peer;
pub use crate::support::eventually;
use crate::support::{LEGACY, MODERN};

pub const ERAS: [&str; 2] = [LEGACY, MODERN];

/// Holds calls of `wait` until the test lets them through.
pub struct Gate {
    waiting: AtomicUsize,
    passes: Semaphore,
}

struct Tools(Arc<Gate>);

#[data]
struct Place {
    #[schemars(extend("x-mcp-header" = "Zone"))]
    zone: String,
}

#[handlers]
impl Tools {
    /// Repeat text.
    #[tool]
    fn echo(text: String) -> String {
        text
    }

    /// Wait at the gate, and then repeat text.
    #[tool]
    async fn wait(&self, #[arg(default = "passed")] text: String) -> Result<String> {
        struct Waiting<'a>(&'a AtomicUsize);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, SeqCst);
            }
        }
        self.0.waiting.fetch_add(1, SeqCst);
        let _waiting = Waiting(&self.0.waiting);
        self.0.passes.acquire().await?.forget();
        Ok(text)
    }

    /// Report progress, and wait at the gate.
    #[tool]
    async fn report_and_wait(&self, ctx: &Context) -> Result<String> {
        ctx.progress(1, 2);
        self.wait("passed".into()).await
    }

    /// Block until cancelled.
    #[tool]
    fn block(&self, ctx: &Context) {
        self.0.waiting.fetch_add(1, SeqCst);
        eventually("the call is cancelled", || ctx.is_cancelled());
        self.0.waiting.fetch_sub(1, SeqCst);
    }

    /// Send a log message for debugging.
    #[tool]
    async fn debug(ctx: &Context) {
        ctx.log(Level::Debug, "detail");
    }

    /// Report progress, and ask.
    #[tool]
    async fn confirm(ctx: &Context) -> Result<bool> {
        ctx.progress(1, 2);
        ctx.confirm("Sure?").await
    }

    /// Describe the request.
    #[tool]
    fn describe(ctx: &Context) -> String {
        let client = ctx.client();
        format!("{} {:?} {:?}", client.revision(), client.name(), ctx.header("X-Tenant"))
    }

    /// Take arguments that are mirrored into headers.
    #[tool]
    fn route(
        #[arg(header = "Region")] region: Option<String>,
        #[arg(header = "Shard")] shard: Option<i64>,
        #[arg(header = "Dry")] dry: Option<bool>,
        place: Option<Place>,
    ) -> String {
        format!("{region:?} {shard:?} {dry:?} {:?}", place.map(|place| place.zone))
    }

    /// Give a long text.
    #[tool]
    fn flood(bytes: usize) -> String {
        "x".repeat(bytes)
    }

    /// A note.
    #[resource("note://{name}")]
    fn note(name: String) -> Option<String> {
        (name != "missing").then_some(name)
    }
}

/// A server in this process, which stops when dropped.
pub struct Served {
    pub address: SocketAddr,
    pub gate: Arc<Gate>,
    pub handle: Handle,
    stop: Option<oneshot::Sender<()>>,
    thread: JoinHandle<()>,
}

impl Served {
    pub fn new() -> Self {
        Self::with(|server| server)
    }

    pub fn with_options(options: Http) -> Self {
        Self::with(|server| server.http(options))
    }

    /// Serves the usual tools, on a server that `change` may alter or replace.
    pub fn with(change: impl FnOnce(Server) -> Server) -> Self {
        let gate = Arc::new(Gate { waiting: AtomicUsize::new(0), passes: Semaphore::new(0) });
        let mut server = Server::new("fixture", "1").with(Tools(gate.clone()));
        let handle = server.handle();
        let server = change(server);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(move || {
            let serving = server.serve_http_until(listener, async { drop(stopped.await) });
            runtime().block_on(serving).unwrap();
        });
        Self { address, gate, handle, stop: Some(stop), thread }
    }

    /// A client that has made its handshake, if its revision has one.
    pub fn peer(&self, revision: &'static str) -> Peer {
        Peer::new(self.address, revision).open()
    }

    #[track_caller]
    pub fn until_waiting(&self, calls: usize) {
        eventually("the calls at the gate", || self.gate.waiting.load(SeqCst) == calls);
    }

    pub fn let_through(&self, calls: usize) {
        self.gate.passes.add_permits(calls);
    }

    pub fn begin_stopping(&mut self) {
        self.stop = None;
    }

    #[track_caller]
    pub fn until_stopped(&self) {
        eventually("the server stops", || self.thread.is_finished());
    }
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap()
}

/// A server process, which is killed when dropped.
pub struct Process {
    pub child: Child,
    pub address: SocketAddr,
    #[cfg_attr(windows, allow(dead_code, reason = "it is only kept open"))]
    pub stderr: BufReader<ChildStderr>,
}

impl Process {
    /// Starts `command` on a free port, which it reads from the URL that the server prints.
    pub fn spawn(command: &mut Command) -> Self {
        let command = command.args(["--http", "0"]).stdin(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stderr, mut line) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        stderr.read_line(&mut line).unwrap();
        let url = line.split_once(" running on http://").expect(&line).1;
        Self { child, address: url.strip_suffix("/mcp\n").unwrap().parse().unwrap(), stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
