//! A server that owns things: buffered files, a runtime, child processes and keys.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::{Call, Middleware, Output};

#[derive(clap::Args)]
struct Options {
    #[arg(long)]
    folder: PathBuf,
    #[arg(short = 'k', default_value = "a-default-key")]
    api_key: String,
    #[arg(long)]
    fail_to_start: bool,
    #[arg(long)]
    fail_to_stop: bool,
    #[arg(long)]
    exit_at_start: bool,
    #[arg(long)]
    impatient: bool,
    /// Keep a child process in state that also holds the server's handle.
    #[arg(long)]
    child_in_state: bool,
    /// Open a journal, start a child process, and wait for work that blocks for minutes.
    #[arg(long)]
    wait_at_start: bool,
    /// Block until the file `go` exists, after set-up's last `.await`.
    #[arg(long)]
    block_at_start: bool,
    /// Keep state whose drop never ends.
    #[arg(long)]
    endless_drop: bool,
}

/// Its lines reach the file only when it is dropped. Like a blocking client, it owns a runtime.
struct Journal {
    runtime: tokio::runtime::Runtime,
    file: Mutex<BufWriter<File>>,
}

impl Journal {
    fn open(path: PathBuf) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        Ok(Self { runtime, file: Mutex::new(BufWriter::new(File::create(path)?)) })
    }

    fn note(&self, line: &str) -> Result<()> {
        Ok(writeln!(self.file.lock()?, "{line}")?)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        // Both panic in the wrong place: the first in async code, the second with no runtime.
        self.runtime.block_on(async {});
        if let Ok(servers) = tokio::runtime::Handle::try_current() {
            servers.block_on(async { tokio::time::sleep(Duration::from_millis(1)).await });
            self.note("closed").unwrap();
        }
        println!("a journal was closed");
    }
}

impl Middleware for Journal {
    async fn handle(&self, call: Call) -> Result<Output> {
        self.note(call.name())?;
        call.proceed().await
    }
}

struct EndlessDrop;

impl Drop for EndlessDrop {
    fn drop(&mut self) {
        std::thread::sleep(Duration::from_secs(600));
    }
}

/// Kills its process when it is dropped, as tokio's `kill_on_drop` does.
struct Child(std::process::Child);

impl Child {
    /// Leaves its id in the file.
    fn start(file: PathBuf) -> Result<Self> {
        let mut command = std::process::Command::new(std::env::current_exe()?);
        // `DETACHED_PROCESS`, or else the Ctrl-C that is meant for the server would end it.
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 8);
        let child = Self(command.env("SLEEP", "1").spawn()?);
        std::fs::write(file, format!("{}\n", child.0.id()))?;
        Ok(child)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Ledger {
    journal: Journal,
    options: Options,
}

#[handlers]
impl Ledger {
    /// Keep a line.
    #[tool]
    fn keep(&self, line: &str) -> Result<()> {
        self.journal.note(line)
    }

    /// Keep a line, start a child process and wait.
    #[tool]
    async fn supervise(&self) -> Result<()> {
        self.journal.note("supervising")?;
        let _child = Child::start(self.options.folder.join("child"))?;
        std::future::pending().await
    }

    /// Print between two steps.
    #[tool]
    fn transfer(&self, lines: u32) -> &'static str {
        for line in 0..lines {
            // Padded first, since `eprintln!` would write each zero by itself.
            let line = format!("{line:0100}");
            println!("debited {line}");
            eprintln!("credited {line}");
        }
        "transferred"
    }

    /// Call a web service with a key in its URL.
    #[tool]
    async fn fetch(&self, service: &str) -> Result<String> {
        let response = reqwest::get(format!("{service}/x?q=1&api_key=made-up")).await?;
        Ok(response.error_for_status()?.text().await?)
    }

    /// The same, as a resource.
    #[resource("fetch://{port}")]
    async fn fetched(&self, port: u16) -> Result<String> {
        self.fetch(&format!("http://127.0.0.1:{port}")).await
    }

    /// Fail with the secret variable and the secret option.
    #[tool]
    fn blurt(&self, panic: bool) -> Result<()> {
        let text = format!("{} and {} failed", std::env::var("SHOP_TOKEN")?, self.options.api_key);
        if panic { panic!("{text}") } else { Err(text.into()) }
    }

    /// Fail with the values of some variables.
    #[tool]
    fn quote(&self, names: Vec<String>) -> Result<()> {
        Err(names.iter().map(std::env::var).collect::<Result<Vec<_>, _>>()?.join(" ").into())
    }

    /// Fail with causes that name a database and a file.
    #[tool]
    fn orders(&self) -> anyhow::Result<()> {
        let cause = anyhow::anyhow!("cannot read /etc/shop/client.pem");
        Err(cause.context("postgres://shop:hunter2@db.internal/orders").context("No orders now."))
    }
}

/// Block for ever.
#[tool]
fn stuck() {
    std::thread::sleep(Duration::from_secs(600));
}

/// End the process without winding down.
#[tool]
fn die(abort: bool) {
    eprintln!("last words");
    if abort { std::process::abort() } else { std::process::exit(3) }
}

/// A task that set-up spawns, as a pool does, which answers only while its runtime lives.
struct Connection(tokio::sync::mpsc::Sender<tokio::sync::oneshot::Sender<()>>);

impl Connection {
    async fn open() -> Result<Self> {
        let connection = tokio::sync::mpsc::channel(1);
        let (connection, mut requests) = (Self(connection.0), connection.1);
        tokio::spawn(async move {
            while let Some(reply) = requests.recv().await {
                let _ = reply.send(());
            }
        });
        connection.ping().await.map(|()| connection)
    }

    async fn ping(&self) -> Result<()> {
        let (reply, replied) = tokio::sync::oneshot::channel();
        self.0.send(reply).await?;
        Ok(replied.await?)
    }
}

fn main() -> ExitCode {
    if std::env::var_os("SLEEP").is_some() {
        std::thread::sleep(Duration::from_secs(120));
        return ExitCode::SUCCESS;
    }
    if std::env::var_os("TOKIO_MAIN").is_some() {
        return tokio::runtime::Runtime::new().unwrap().block_on(async { serve() });
    }
    serve()
}

fn serve() -> ExitCode {
    server![stuck, die].run_with(async |mut server, options: Options| {
        if options.child_in_state {
            let keeper = (server.handle(), Child::start(options.folder.join("kept"))?);
            server = server.state(keeper);
        }
        if options.endless_drop {
            server = server.state(EndlessDrop);
        }
        if options.exit_at_start {
            println!("printed");
            eprintln!("last words");
            std::process::exit(3);
        }
        if options.fail_to_start {
            let refusal = std::io::Error::other(format!("{} was refused", options.api_key));
            return Err(refusal).explain("Cannot sign in.");
        }
        if options.wait_at_start {
            let _journal = Journal::open(options.folder.join("ledger"))?;
            let _child = Child::start(options.folder.join("child"))?;
            tokio::task::spawn_blocking(|| std::thread::sleep(Duration::from_secs(600))).await?;
        }
        let patience = Duration::from_secs(if options.impatient { 1 } else { 60 });
        let server = server.limits(|limits| limits.shutdown_time = patience);
        let (folder, key) = (options.folder.clone(), options.api_key.clone());
        let fails = options.fail_to_stop;
        let server = server.state(Connection::open().await?);
        if options.block_at_start {
            std::fs::write(options.folder.join("blocking"), "yes")?;
            while !options.folder.join("go").exists() {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        let server = server.on_stop(async move |connection: &Connection| {
            connection.ping().await?;
            let (ledger, stopped) = (folder.join("ledger"), folder.join("stopped"));
            // The ledger is empty until it is dropped.
            let note = format!("with {} bytes saved\n", ledger.metadata()?.len());
            File::options().append(true).create(true).open(stopped)?.write_all(note.as_bytes())?;
            if fails { Err(format!("{key} cannot sign out").into()) } else { Ok(()) }
        });
        let open = |name| Journal::open(options.folder.join(name));
        let (journal, audit, watcher) = (open("ledger")?, open("audit")?, open("watcher")?);
        let watch = |_| async move {
            watcher.note("watching").unwrap();
            std::future::pending().await
        };
        Ok(server.middleware(audit).background(watch).with(Ledger { journal, options }))
    })
}
