//! The Redis that a test runs against.
//!
//! `REDIS_SERVER` names the program, such as `valkey-server`. If `REDIS_CLUSTER` is set, a test that
//! does not choose for itself gets a cluster of three nodes.

use std::env;
use std::process::Command;

use redis::{Connection, FromRedisValue};
use tempfile::TempDir;

use crate::cluster::{Service, eventually, free_address};
use crate::support::PATIENCE;

pub const PASSWORD: &str = "opens-sesame";

/// Keeps nothing on disk unless it is told to.
///
/// In a cluster the first node has nearly every slot, and so the tests' keys. The URL names the
/// last, so a replica has to be redirected.
pub struct Redis {
    pub nodes: Vec<Service>,
    /// The port on which each node of a cluster hears from the others.
    buses: Vec<u16>,
    is_formed: bool,
}

impl Redis {
    /// The kind that the environment asks for. No constructor starts it.
    pub fn new(folder: &TempDir) -> Self {
        match env::var_os("REDIS_CLUSTER") {
            Some(_) => Self::cluster(3, folder),
            None => Self::single(folder),
        }
    }

    pub fn single(folder: &TempDir) -> Self {
        Self { nodes: vec![node(folder)], buses: Vec::new(), is_formed: false }
    }

    /// Nodes beyond the third get no slots.
    pub fn cluster(size: usize, folder: &TempDir) -> Self {
        let buses: Vec<_> = (0..size).map(|_| free_address().port()).collect();
        let nodes = buses.iter().map(|bus| {
            let mut node = node(folder);
            // The long timeout keeps a test's outage from starting a failover.
            let options = format!(
                "--cluster-enabled yes --cluster-port {bus} --cluster-config-file {bus}.conf \
                 --cluster-node-timeout 120000 --masterauth {PASSWORD} --repl-diskless-sync-delay 0"
            );
            node.command.args(options.split(' '));
            node
        });
        Self { nodes: nodes.collect(), buses, is_formed: false }
    }

    pub fn is_cluster(&self) -> bool {
        !self.buses.is_empty()
    }

    /// Adds options, separated by spaces, for every node.
    pub fn configure(&mut self, options: &str) {
        self.nodes.iter_mut().for_each(|node| _ = node.command.args(options.split(' ')));
    }

    pub fn start(&mut self) {
        self.nodes.iter_mut().for_each(Service::start);
        if !self.is_cluster() {
            return;
        }
        if !std::mem::replace(&mut self.is_formed, true) {
            self.form();
        }
        let known = format!("cluster_known_nodes:{}", self.nodes.len());
        eventually("the cluster is whole", || {
            let states = self.query_all::<String>(&["CLUSTER", "INFO"]);
            let is_whole = |state: &String| state.contains("state:ok") && state.contains(&known);
            states.iter().all(is_whole).then_some(())
        });
    }

    fn form(&self) {
        for (at, [first, last]) in [["2", "16383"], ["0", "0"], ["1", "1"]].iter().enumerate() {
            self.query_at::<()>(at, &["CLUSTER", "ADDSLOTSRANGE", first, last]);
            self.query_at::<()>(at, &["CLUSTER", "SET-CONFIG-EPOCH", &(at + 1).to_string()]);
        }
        for (at, (node, bus)) in self.nodes.iter().zip(&self.buses).enumerate() {
            let (port, bus) = (node.address.port().to_string(), bus.to_string());
            for earlier in 0..at {
                self.query_at::<()>(earlier, &["CLUSTER", "MEET", "127.0.0.1", &port, &bus]);
            }
        }
    }

    pub fn kill(&mut self) {
        self.nodes.iter_mut().for_each(|node| _ = node.stop("KILL"));
    }

    pub fn signal(&self, name: &str) {
        self.nodes.iter().for_each(|node| node.signal(name));
    }

    pub fn url(&self) -> String {
        self.url_of(self.nodes.len() - 1)
    }

    pub fn url_of(&self, node: usize) -> String {
        format!("redis://:{PASSWORD}@{}", self.nodes[node].address)
    }

    pub fn connect(&self, node: usize) -> Connection {
        let client = redis::Client::open(self.url_of(node)).unwrap();
        // It refuses commands while it loads its data.
        eventually("Redis answers", || {
            let mut connection = client.get_connection().ok()?;
            connection.set_read_timeout(Some(PATIENCE)).unwrap();
            redis::Cmd::ping().exec(&mut connection).ok().map(|()| connection)
        })
    }

    /// Asks the node that has the keys.
    #[track_caller]
    pub fn query<T: FromRedisValue>(&self, words: &[&str]) -> T {
        self.query_at(0, words)
    }

    #[track_caller]
    pub fn query_at<T: FromRedisValue>(&self, node: usize, words: &[&str]) -> T {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut self.connect(node)).unwrap()
    }

    pub fn query_all<T: FromRedisValue>(&self, words: &[&str]) -> Vec<T> {
        (0..self.nodes.len()).map(|node| self.query_at(node, words)).collect()
    }

    pub fn keys(&self, pattern: &str) -> Vec<String> {
        self.query(&["KEYS", pattern])
    }

    /// A number from `INFO`, of the node that has the keys.
    pub fn statistic(&self, name: &str) -> u64 {
        let info: String = self.query(&["INFO"]);
        let value = info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.unwrap().parse().unwrap()
    }
}

fn node(folder: &TempDir) -> Service {
    let program = env::var_os("REDIS_SERVER").unwrap_or("redis-server".into());
    let (mut command, address) = (Command::new(program), free_address());
    let port = address.port();
    command.args(["--bind", "127.0.0.1", "--port", &port.to_string()]);
    command.args(["--dbfilename", &format!("{port}.rdb")]);
    command.args(["--save", "", "--requirepass", PASSWORD, "--dir"]).arg(folder.path());
    Service::new(command, address, folder)
}
