//! Servers of the tests' own, whose names, limits and middleware `hosted` does not let one choose.

use mcp_runtime::Caller;
use mcp_runtime::auth::{Auth, Rejection};
use mcp_runtime::prelude::*;
use tempfile::TempDir;

use crate::client::Peer;
use crate::cluster::{KEY, until_linked};
use crate::nodes::Redis;
use crate::support::MODERN;
use crate::user::User;

/// Return so many bytes.
#[tool(task)]
fn fill(bytes: usize) -> String {
    "x".repeat(bytes)
}

/// Change many resources, the last of them this one.
#[tool]
fn flood(last: &str, ctx: &Context) {
    (0..50_000).for_each(|number| ctx.server().resource_changed(&format!("n://{number}")));
    ctx.server().resource_changed(last);
}

/// Answer at once.
#[tool]
pub fn greet() -> &'static str {
    "Hello."
}

async fn anybody(token: String) -> Result<Caller, Rejection> {
    Ok(Caller::new(token))
}

pub struct Servers {
    runtime: tokio::runtime::Runtime,
    pub redis: Redis,
    _folder: TempDir,
}

impl Servers {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut redis = Redis::new(&folder);
        redis.start();
        Self { runtime: tokio::runtime::Runtime::new().unwrap(), redis, _folder: folder }
    }

    /// Starts a replica, and gives a client of it.
    pub fn add(&self, change: impl FnOnce(Server) -> Server) -> Peer {
        let listener = self.runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let server = server![fill, flood, greet].name("small").auth(Auth::new(anybody));
        let server = change(server.secret_keys(KEY).redis(self.redis.url()));
        self.runtime.spawn(server.serve_http_until(listener, std::future::pending()));
        until_linked(address, true);
        Peer::user(address, MODERN)
    }
}
