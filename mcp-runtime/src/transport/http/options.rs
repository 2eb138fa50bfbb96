//! The settings of the HTTP transport.

use std::time::Duration;

use super::origins;

/// How a server behaves over HTTP. Set it with [`Server::http`](crate::Server::http).
///
/// ```
/// use mcp_runtime::{Http, Server};
///
/// let behind_a_proxy = Http::new().allow_host("mcp.example.com");
/// let server = Server::new("notes", "1.0.0").http(behind_a_proxy);
/// ```
#[derive(Debug, Clone)]
#[must_use = "options do nothing until they are given to `Server::http`"]
pub struct Http {
    pub(crate) path: String,
    pub(super) hosts: Vec<String>,
    pub(super) origins: Vec<String>,
    pub(super) unauthenticated: bool,
    #[cfg(feature = "auth")]
    pub(crate) auth: Option<crate::transport::auth::Auth>,
    pub(super) connections: usize,
    pub(crate) sessions: usize,
    pub(super) idle_time: Duration,
    pub(super) body_time: Duration,
    pub(super) keep_alive: Duration,
    pub(super) stop_notice: Duration,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            path: "/mcp".into(),
            hosts: Vec::new(),
            origins: Vec::new(),
            unauthenticated: false,
            #[cfg(feature = "auth")]
            auth: None,
            connections: 8192,
            sessions: 4096,
            // Longer than the minute for which proxies reuse a connection, so they close it first.
            idle_time: Duration::from_secs(75),
            body_time: Duration::from_secs(60),
            keep_alive: Duration::from_secs(15),
            stop_notice: Duration::ZERO,
        }
    }
}

impl Http {
    /// The defaults, which suit a server on loopback.
    pub fn new() -> Self {
        Self::default()
    }

    /// The endpoint's path. Default: `/mcp`. A mounted service answers wherever it is mounted.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.path = path.into();
        self
    }

    /// Accepts requests for this host name on any port, such as the name of a proxy in front of the
    /// server, or for any name with `*`. Loopback names are always accepted.
    ///
    /// A server that listens beyond loopback accepts every name until one is given.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Lets web pages from this origin call the server: `https://app.example.com`, or `*` for every
    /// page on the web. Pages on loopback may, unless the server listens beyond loopback.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Lets a server with no authentication listen beyond loopback, where anybody who can reach it
    /// can call its tools.
    pub fn allow_unauthenticated(mut self) -> Self {
        self.unauthenticated = true;
        self
    }

    /// How many connections may be open at once; more get 503. Default: 8,192.
    pub fn connections(mut self, most: usize) -> Self {
        self.connections = most;
        self
    }

    /// How many idle sessions keep their subscriptions and log level, and how many ended sessions
    /// are remembered. Other sessions take no memory, and have no limit. Default: 4,096.
    ///
    /// Idle sessions also keep at most 32 MiB together, beyond which the largest are forgotten.
    pub fn sessions(mut self, most: usize) -> Self {
        self.sessions = most;
        self
    }

    /// How long a connection may take to send its next request's headers, or go without reading a
    /// reply that is waiting. Default: 75 seconds.
    pub fn idle_time(mut self, time: Duration) -> Self {
        self.idle_time = time;
        self
    }

    /// How long a request's body may take to arrive. Default: 60 seconds.
    pub fn body_time(mut self, time: Duration) -> Self {
        self.body_time = time;
        self
    }

    /// How long a call or stream may be silent before the server sends a comment, so that proxies
    /// and clients keep waiting. Default: 15 seconds.
    pub fn keep_alive(mut self, interval: Duration) -> Self {
        self.keep_alive = interval;
        self
    }

    /// How long the server goes on serving once it is told to stop, while `/health` answers 503, so
    /// that a load balancer can turn away from it first. Default: none.
    pub fn stop_notice(mut self, time: Duration) -> Self {
        self.stop_notice = time;
        self
    }

    pub(super) fn authenticates(&self) -> bool {
        #[cfg(feature = "auth")]
        return self.auth.is_some();
        #[cfg(not(feature = "auth"))]
        false
    }

    pub(crate) fn mistakes(&self) -> Vec<String> {
        let mut mistakes = Vec::new();
        let mut require =
            |holds: bool, mistake: String| mistakes.extend((!holds).then_some(mistake));
        let path = &self.path;
        require(
            path.starts_with('/') && path.parse::<http::Uri>().is_ok_and(|uri| uri.path() == path),
            format!("`Http::path` is `{path}`; write it like `/mcp`"),
        );
        require(
            path.trim_end_matches('/') != super::endpoint::HEALTH,
            format!(
                "`Http::path` is `{path}`, where the server reports its health; choose another"
            ),
        );
        for host in &self.hosts {
            require(
                host == "*" || origins::host_name(host).is_some(),
                format!("cannot allow the host `{host}`; write it like `mcp.example.com`, or `*`"),
            );
        }
        for origin in &self.origins {
            require(
                origin == "*" || origins::Origin::parse(origin).is_some(),
                format!(
                    "cannot allow the origin `{origin}`; write it like `https://app.example.com`, or `*`"
                ),
            );
        }
        for (name, most) in [("connections", self.connections), ("sessions", self.sessions)] {
            require(most > 0, format!("`Http::{name}` is 0; allow at least one"));
        }
        let sensible = Duration::from_millis(1)..=Duration::from_secs(365 * 24 * 3600);
        for (name, time) in [
            ("idle_time", self.idle_time),
            ("body_time", self.body_time),
            ("keep_alive", self.keep_alive),
        ] {
            require(
                sensible.contains(&time),
                format!("`Http::{name}` is {time:?}; choose from a millisecond to a year"),
            );
        }
        mistakes
    }
}
