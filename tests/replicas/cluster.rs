//! Redis, nginx and replicas of `hosted`, on free loopback ports and in a folder of their own.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::client::Peer;
use crate::nodes::Redis;
use crate::support::{MODERN, PATIENCE, example};
use crate::user::{TOKEN, User};

pub const KEY: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for this: {what}");
        sleep(Duration::from_millis(20));
    }
}

/// A port below those that the system hands out, so that it stays free while its server restarts.
pub fn free_address() -> SocketAddr {
    static GIVEN: Mutex<Vec<u16>> = Mutex::new(Vec::new());
    let mut given = GIVEN.lock().unwrap();
    let address = eventually("a free port", || {
        let port = Some(fastrand::u16(20_000..32_000)).filter(|port| !given.contains(port))?;
        TcpListener::bind(("127.0.0.1", port)).ok()?.local_addr().ok()
    });
    given.push(address.port());
    address
}

/// A server that can be stopped and started again at one address. Dropping it stops it.
pub struct Service {
    pub address: SocketAddr,
    pub command: Command,
    child: Option<Child>,
    log: PathBuf,
    /// The signal that ends it, with any processes of its own.
    ending: &'static str,
}

impl Service {
    pub fn new(command: Command, address: SocketAddr, folder: &TempDir) -> Self {
        let log = folder.path().join(format!("{}.log", address.port()));
        Self { address, command, child: None, log, ending: "KILL" }
    }

    pub fn start(&mut self) {
        let log = File::options().create(true).append(true).open(&self.log).unwrap();
        self.command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        let program = self.command.get_program().to_owned();
        let child = self.command.spawn().unwrap_or_else(|error| panic!("{program:?}: {error}"));
        let child = self.child.insert(child);
        eventually("a server listens", || {
            assert!(child.try_wait().unwrap().is_none(), "{:?}", fs::read_to_string(&self.log));
            TcpStream::connect(self.address).ok()
        });
    }

    pub fn id(&self) -> u32 {
        self.child.as_ref().unwrap().id()
    }

    pub fn signal(&self, name: &str) {
        crate::support::signal(name, self.id());
        // On a busy machine, its other threads run on until one of them takes the signal. Only
        // Linux has this file.
        let state = || fs::read_to_string(format!("/proc/{}/status", self.id()));
        if name == "STOP" && state().is_ok() {
            eventually("it stops", || state().unwrap().contains("State:\tT").then_some(()));
        }
    }

    /// Signals it and waits for its end. True if that was a success.
    pub fn stop(&mut self, signal: &str) -> bool {
        match signal {
            "KILL" => self.child.as_mut().unwrap().kill().unwrap(),
            _ => self.signal(signal),
        }
        self.child.take().unwrap().wait().unwrap().success()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        if self.child.is_some() {
            self.stop(self.ending);
        }
        if std::thread::panicking() {
            eprintln!("--- {:?} at {}\n{}", self.command.get_program(), self.address, self.log());
        }
    }
}

/// A replica with no Redis, not yet started.
pub fn replica(folder: &TempDir) -> Service {
    let (mut command, address) = (example("hosted"), free_address());
    command
        .args(["--http", &address.to_string()])
        .env_remove("OAUTH_ISSUER")
        .env_remove("REDIS_URL");
    command.env("MCP_TOKEN", TOKEN).env("MCP_SECRET_KEYS", KEY).env("CALLS_PER_MINUTE", "10000000");
    command.env("BOARD_FILE", folder.path().join("board.json"));
    Service::new(command, address, folder)
}

fn nginx(replicas: &[Service], folder: &TempDir) -> Service {
    let (address, path) = (free_address(), folder.path().join("nginx.conf"));
    let addresses = [address].into_iter().chain(replicas.iter().map(|replica| replica.address));
    let mut settings = include_str!("../../examples/hosted.nginx.conf").to_owned();
    for (port, address) in (8080..).zip(addresses) {
        let example = format!("127.0.0.1:{port}");
        assert!(settings.contains(&example));
        settings = settings.replace(&example, &address.to_string());
    }
    fs::write(&path, settings).unwrap();
    // Debian puts it outside an ordinary user's path.
    let debian = "/usr/sbin/nginx";
    let mut command = Command::new(if fs::exists(debian).unwrap() { debian } else { "nginx" });
    command.arg("-p").arg(folder.path()).args(["-e", "stderr", "-c"]).arg(path);
    let mut service = Service::new(command, address, folder);
    service.ending = "TERM";
    service
}

pub struct Cluster {
    pub nginx: Service,
    pub replicas: [Service; 3],
    pub redis: Redis,
    _folder: TempDir,
}

impl Cluster {
    /// Not yet started.
    pub fn new() -> Self {
        Self::on(Redis::new)
    }

    pub fn on(redis: fn(&TempDir) -> Redis) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (redis, mut replicas) = (redis(&folder), [(); 3].map(|()| replica(&folder)));
        for replica in &mut replicas {
            replica.command.env("REDIS_URL", redis.url());
        }
        Self { nginx: nginx(&replicas, &folder), replicas, redis, _folder: folder }
    }

    pub fn start() -> Self {
        let mut cluster = Self::new();
        cluster.redis.start();
        cluster.start_without_redis();
        cluster.until_linked(true);
        cluster
    }

    pub fn start_without_redis(&mut self) {
        self.replicas.iter_mut().for_each(Service::start);
        self.nginx.start();
    }

    /// Waits until every replica has found Redis to be up, or to be down.
    pub fn until_linked(&self, is_up: bool) {
        for replica in &self.replicas {
            until_linked(replica.address, is_up);
        }
    }

    /// A client that goes through nginx.
    pub fn user(&self, revision: &'static str) -> Peer {
        Peer::user(self.nginx.address, revision)
    }

    /// The same client, going straight to one replica.
    pub fn at(&self, replica: usize, user: &Peer) -> Peer {
        Peer { address: self.replicas[replica].address, ..user.clone() }
    }
}

pub fn until_linked(replica: SocketAddr, is_up: bool) {
    let listen = Peer::user(replica, MODERN).listen(serde_json::json!({}));
    eventually("a replica notices Redis", || {
        ((listen.send().status == 200) == is_up).then_some(())
    });
}
