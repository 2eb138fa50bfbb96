//! Finds where a server's keys are: under which prefix, and on which node of a cluster.
//!
//! All the keys share one hash slot, so one node holds them, and nothing is routed key by key. When
//! the slot moves, the next heartbeat fails, and the replica looks for it again.

use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, RedisResult, Value};
use tokio::task::JoinSet;

use super::address::{Address, Node};
use super::link::LEASES;
use super::sessions::{ENDED, LIVE};
use crate::Result;

/// Any node that is up can say where the slot is, so a few are enough.
const MOST_KNOWN_NODES: usize = 8;

pub(super) struct Prefixes {
    /// The untagged one and then a hash tag, which puts every key in one slot.
    tagged: Arc<str>,
    /// That of version 0.1.0. A Redis that holds keys under it goes on with it, so that what is
    /// stored still opens, and replicas of both versions work together.
    pub(super) untagged: Arc<str>,
}

impl Prefixes {
    pub(super) fn new(server: &str, database: i64) -> Self {
        // Channels are common to all of a Redis's databases.
        let name = format!("{}:{database}", utf8_percent_encode(server, NON_ALPHANUMERIC));
        Self {
            tagged: format!("mcp:{name}:{{{name}}}:").into(),
            untagged: format!("mcp:{name}:").into(),
        }
    }

    /// The prefix that this Redis calls for, or `None` for a cluster, where it must be the tagged one.
    pub(super) async fn in_use(
        &self,
        connection: &mut MultiplexedConnection,
    ) -> RedisResult<Option<Arc<str>>> {
        let indexes = [LEASES, "tasks", LIVE, ENDED];
        let indexes = indexes.map(|name| format!("{}{name}", self.untagged));
        match Cmd::exists(&indexes).query_async(connection).await {
            Ok(0_usize) => Ok(Some(self.tagged.clone())),
            Ok(_) => Ok(Some(self.untagged.clone())),
            Err(error) if error.code() == Some("CROSSSLOT") => Ok(None),
            Err(error) => Err(error),
        }
    }
}

pub(super) struct Home {
    /// `None` is the node that the URL names.
    pub(super) node: Option<Node>,
    pub(super) prefix: Arc<str>,
    pub(super) is_in_cluster: bool,
}

impl Home {
    /// Asks the node that the URL names, and failing that the `known` ones, which it updates.
    pub(super) async fn find(
        address: &Address,
        prefixes: &Prefixes,
        known: &mut Vec<Node>,
    ) -> Result<Self> {
        let mut found = Self::ask(None, address, prefixes).await;
        for node in known.iter() {
            if found.is_err() {
                found = Self::ask(Some(node), address, prefixes).await.or(found);
            }
        }
        let (home, nodes) = found?;
        *known = nodes;
        Ok(home)
    }

    /// Also gives some nodes of the cluster.
    async fn ask(
        node: Option<&Node>,
        address: &Address,
        prefixes: &Prefixes,
    ) -> Result<(Self, Vec<Node>)> {
        let mut drivers = JoinSet::new();
        let connection =
            &mut address.connect(node, AsyncConnectionConfig::new(), &mut drivers).await?;
        if let Some(prefix) = prefixes.in_use(connection).await? {
            return Ok((Self { node: node.cloned(), prefix, is_in_cluster: false }, Vec::new()));
        }
        let prefix = prefixes.tagged.clone();
        let node = match Cmd::exists(format!("{prefix}{LEASES}")).exec_async(connection).await {
            Ok(()) => node.cloned(),
            Err(error) => match error.redirect_node().and_then(|(node, _)| Node::parse(node)) {
                Some(owner) => Some(owner),
                None => return Err(error.into()),
            },
        };
        Ok((Self { node, prefix, is_in_cluster: true }, nodes(connection).await))
    }
}

/// Empty if the cluster will not say. The URL's node must then be up for a replica to connect.
async fn nodes(connection: &mut MultiplexedConnection) -> Vec<Node> {
    let ranges =
        redis::cmd("CLUSTER").arg("SLOTS").query_async::<Vec<Vec<Value>>>(connection).await;
    let mut nodes = Vec::new();
    // A range is its first and last slots, and then each node that has it.
    for entry in ranges.unwrap_or_default().iter().flatten() {
        if let Some([Value::BulkString(host), Value::Int(port), ..]) = entry.as_sequence() {
            let node = Node::parse(&format!("{}:{port}", String::from_utf8_lossy(host)));
            nodes.extend(node.filter(|node| !nodes.contains(node)));
        }
    }
    nodes.truncate(MOST_KNOWN_NODES);
    nodes
}
