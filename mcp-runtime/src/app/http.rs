//! Serving over HTTP, with the authentication and the replicas that go with it.

use std::net::IpAddr;
use std::sync::Arc;

use super::signals;
#[cfg(feature = "redis")]
use crate::base::seal::KEYS_VARIABLE;
use crate::base::stderr;
#[cfg(feature = "redis")]
use crate::replicas::{Membership, RedisStore, Replicas};
use crate::transport::http::{Endpoint, listen};
use crate::{Bind, Http, HttpService, Server, SetupError};

impl Server {
    /// Sets how the server behaves over HTTP, in place of any options from an earlier call. The
    /// command line adds to these options.
    pub fn http(mut self, options: Http) -> Self {
        let _earlier = std::mem::replace(&mut self.http, options);
        #[cfg(feature = "auth")]
        {
            self.http.auth = _earlier.auth;
        }
        self
    }

    /// Serves HTTP on your own tokio runtime, as `--http` does, and prints its URL on stderr.
    ///
    /// SIGTERM, SIGHUP or Ctrl-C lets the requests in flight finish, and a second one ends the
    /// process. The signals stay caught for the rest of the process.
    ///
    /// ```no_run
    /// # async fn serve(server: mcp_runtime::Server) -> Result<(), mcp_runtime::SetupError> {
    /// server.serve_http("127.0.0.1:8080").await
    /// # }
    /// ```
    ///
    /// # Errors
    /// If an item or setting is invalid, the address cannot be bound, or it is beyond loopback
    /// with neither authentication nor [`Http::allow_unauthenticated`].
    pub async fn serve_http(self, on: impl Into<Bind>) -> Result<(), SetupError> {
        self.serve_http_until(on, signals::catch()?).await
    }

    /// Like [`serve_http`](Self::serve_http), but it stops when `stop` is ready, and leaves signals
    /// to you.
    ///
    /// # Errors
    /// As for `serve_http`.
    pub async fn serve_http_until(
        self,
        on: impl Into<Bind>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), SetupError> {
        let listening = match self.check() {
            Ok(()) => on.into().listen(&self.http).await,
            Err(error) => Err(error),
        };
        let (listener, address) = match listening {
            Ok(listening) => listening,
            Err(error) => return Err(self.abandon(error).await),
        };
        let (name, path) = (self.identity.name.clone(), self.http.path.clone());
        let endpoint = self.launch(|server| server.start_endpoint(Some(address.ip()))).await?;

        stderr::say(&format!("{name} MCP server running on http://{address}{path}"));
        listen(endpoint, listener, stop).await
    }

    /// Starts the server as a `tower::Service`, to mount in an app of your own. The app chooses
    /// the path.
    ///
    /// # Errors
    /// If an item or setting is invalid, or no tokio runtime is running.
    pub fn into_service(self) -> Result<HttpService, SetupError> {
        if tokio::runtime::Handle::try_current().is_err() {
            return Err(SetupError(
                "`into_service` needs a tokio runtime; call it from an `async fn`".into(),
            ));
        }
        self.start_endpoint(None).map(HttpService)
    }

    /// Requires a bearer token with every HTTP request, which also lets the server listen beyond
    /// loopback. It changes nothing on stdio, where the [`Caller`](crate::Caller) is whoever started the process.
    #[cfg(feature = "auth")]
    pub fn auth(mut self, auth: crate::auth::Auth) -> Self {
        self.http.auth = Some(auth);
        self
    }

    /// Shares change notifications, sessions, tasks and rate limits with the replicas that have the
    /// same name and Redis. `url` is `redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]`, or
    /// `rediss://` for TLS. For a cluster it names any node.
    ///
    /// It applies over HTTP, where the server then needs `MCP_SECRET_KEYS` or
    /// [`secret_keys`](Self::secret_keys) to start. It does not need Redis to be up: plain calls
    /// work without it.
    ///
    /// ```
    /// # let server = mcp_runtime::Server::new("files", "1.0.0");
    /// let server = server.redis("redis://cache.example.com");
    /// ```
    #[cfg(feature = "redis")]
    pub fn redis(mut self, url: impl Into<String>) -> Self {
        self.redis_url = Some(url.into());
        self
    }

    fn start_endpoint(self, address: Option<IpAddr>) -> Result<Arc<Endpoint>, SetupError> {
        let options = self.http.clone();
        #[cfg(feature = "redis")]
        if let Some(url) = &self.redis_url {
            if self.secret_keys.is_none() && std::env::var_os(KEYS_VARIABLE).is_none() {
                return Err(SetupError(format!(
                    "replicas that share a Redis must share a key too; give each the same \
                     {KEYS_VARIABLE} or `Server::secret_keys`, from `openssl rand -base64 32`"
                )));
            }
            let replicas = Replicas::new(url, &self.identity.name, options.sessions)?;
            let tasks = RedisStore::new(replicas.clone(), &self.limits);
            let mut server = self;
            server.handle.share_with(replicas.clone());
            server.task_store = Some(Box::new(tasks.clone()));
            let endpoint = Endpoint::start(server.start()?, options, address)?;
            let (core, sessions) = (endpoint.core.clone(), Box::new(endpoint.sessions.clone()));
            endpoint.serving.spawn(Box::pin(Membership { replicas, tasks, core, sessions }.keep()));
            return Ok(endpoint);
        }
        Endpoint::start(self.start()?, options, address)
    }
}
