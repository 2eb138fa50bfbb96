//! The Streamable HTTP transport, for every revision on one endpoint.
//!
//! A request passes `listener` (or the author's own app), `origins`, `endpoint`, `bearer` and `post`,
//! and its reply leaves through `response`.

#[cfg(feature = "auth")]
mod bearer;
mod bind;
mod endpoint;
mod lanes;
mod listener;
mod mcp_headers;
mod options;
mod origins;
mod post;
mod request;
mod response;
mod sessions;
mod socket;

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{self, Poll};

pub use self::bind::Bind;
pub(crate) use self::endpoint::Endpoint;
pub(crate) use self::listener::listen;
pub use self::options::Http;
#[cfg(feature = "auth")]
pub(crate) use self::origins::Origin;
pub use self::response::HttpBody;
use crate::Context;
use crate::base::sync::BoxFuture;

/// A server as a `tower::Service`, from [`Server::into_service`](crate::Server::into_service). Clones share the one server.
///
/// ```
/// # async fn mount(server: mcp_runtime::Server) -> Result<(), mcp_runtime::SetupError> {
/// let app: axum::Router = axum::Router::new().route_service("/mcp", server.into_service()?);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct HttpService(pub(crate) Arc<Endpoint>);

impl HttpService {
    /// Ends subscriptions, gives requests in flight [`Limits::shutdown_time`] to finish, and drops
    /// the handlers. Await it when your app stops, or open streams will keep the app waiting.
    ///
    /// [`Limits::shutdown_time`]: crate::Limits::shutdown_time
    pub async fn shutdown(&self) {
        self.0.give_notice().await;
        if let Err(error) = self.0.shut_down().await {
            tracing::error!("{error}");
        }
    }

    /// The paths at which clients look for where to sign in. Route them to this service too, from
    /// the app's root.
    ///
    /// ```
    /// # fn mount(service: mcp_runtime::HttpService) {
    /// let mut app: axum::Router = axum::Router::new().route_service("/mcp", service.clone());
    /// for path in service.metadata_paths() {
    ///     app = app.route_service(path, service.clone());
    /// }
    /// # }
    /// ```
    #[cfg(feature = "auth")]
    pub fn metadata_paths(&self) -> &[String] {
        let metadata = self.0.gate.as_ref().and_then(|gate| gate.metadata.as_ref());
        metadata.map_or(&[], |metadata| &metadata.paths)
    }
}

impl<B: http_body::Body + Send + 'static> tower_service::Service<http::Request<B>> for HttpService {
    type Response = http::Response<HttpBody>;
    type Error = Infallible;
    type Future = BoxFuture<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        let endpoint = self.0.clone();
        Box::pin(async move { Ok(endpoint.respond(request, None).await) })
    }
}

impl Context {
    /// A header of the HTTP request, by its name in any case. `None` on stdio, and if the header is
    /// absent or is not UTF-8. A server that authenticates keeps `Authorization` to itself.
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.personal_channel().request.as_ref()?.headers.get(name)?.as_bytes()).ok()
    }

    /// A value that your app's middleware put in the HTTP request's extensions. `None` on stdio.
    pub fn extension<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.personal_channel().request.as_ref()?.extensions.get()
    }
}
