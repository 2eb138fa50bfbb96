//! A connection to the node that holds a server's keys, and the scripts that are run on it.

use std::sync::Arc;

use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue, RedisResult, ToRedisArgs};

/// The replicas' leases, which every script may read.
pub(super) const LEASES: &str = "replicas";
/// In place of a replica's id, addresses a message to all of them.
pub(super) const EVERYONE: &str = "all";

/// A call of a Lua script, which may touch only the keys that it is given.
///
/// The script follows `common.lua`. Its own keys start at `KEYS[3]`, and its arguments at `ARGV[2]`.
pub(super) struct Script {
    source: &'static str,
    keys: Vec<String>,
    arguments: Vec<Vec<u8>>,
}

impl Script {
    pub(super) fn new(source: &'static str) -> Self {
        Self { source, keys: vec![LEASES.into(), "nothing".into()], arguments: Vec::new() }
    }

    /// Adds a key, such as `task:ID`. The [`Link`] gives it its prefix, and so its hash slot.
    pub(super) fn key(mut self, name: impl Into<String>) -> Self {
        self.keys.push(name.into());
        self
    }

    pub(super) fn arg(mut self, argument: impl ToRedisArgs) -> Self {
        argument.write_redis_args(&mut self.arguments);
        self
    }
}

#[derive(Clone)]
pub(super) struct Link {
    pub(super) connection: MultiplexedConnection,
    /// Starts the name of every key and channel.
    pub(super) prefix: Arc<str>,
}

impl Link {
    pub(super) fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// The channel of one replica, or of [`EVERYONE`].
    pub(super) fn channel(&self, hearer: &str) -> String {
        format!("{}to:{hearer}", self.prefix)
    }

    fn command(&self, script: &Script) -> Cmd {
        let mut command = redis::cmd("EVAL");
        command.arg([include_str!("common.lua"), script.source].concat()).arg(script.keys.len());
        for name in &script.keys {
            command.arg(self.key(name));
        }
        command.arg(self.channel("")).arg(&script.arguments);
        command
    }

    pub(super) async fn run<T: FromRedisValue>(&mut self, script: &Script) -> RedisResult<T> {
        self.command(script).query_async(&mut self.connection).await
    }

    /// Runs several scripts in one round trip.
    pub(super) async fn run_all<T: FromRedisValue>(
        &mut self,
        scripts: Vec<Script>,
    ) -> RedisResult<Vec<T>> {
        let mut pipeline = redis::pipe();
        for script in scripts {
            pipeline.add_command(self.command(&script));
        }
        pipeline.query_async(&mut self.connection).await
    }

    pub(super) async fn publish(&mut self, hearer: &str, message: Vec<u8>) -> RedisResult<()> {
        Cmd::publish(self.channel(hearer), message).exec_async(&mut self.connection).await
    }

    /// Redis's `maxmemory-policy`, if it evicts. All our keys expire, so every such policy takes them.
    pub(super) async fn evicting_policy(&mut self) -> Option<String> {
        // Managed services refuse `CONFIG`. An ACL may refuse `INFO` too, which must not stop us.
        let info: String =
            redis::cmd("INFO").arg("memory").query_async(&mut self.connection).await.ok()?;
        let policy = info.lines().find_map(|line| line.strip_prefix("maxmemory_policy:"))?;
        (policy != "noeviction").then(|| policy.into())
    }
}
