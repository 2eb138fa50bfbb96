//! The MCP endpoint: routes a request by its method, and winds the server down.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::request::Parts;
use http::{Method, StatusCode, header};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

#[cfg(feature = "auth")]
use super::bearer::Gate;
use super::lanes::Lanes;
use super::listener::ConnectionState;
use super::origins::{self, Guard};
use super::request::Accepts;
use super::response::{self, HttpFailure, Response};
use super::sessions::{Lease, SESSION_ID, Sessions};
use super::{Http, mcp_headers};
use crate::base::sync::{lock, race};
use crate::dispatch::Arrival;
use crate::model::core::Core;
use crate::model::outbox::Outbox;
use crate::model::sharing::{Edit, SessionNews};
use crate::protocol::revision::Feature;
use crate::transport::recorder::Tap;
use crate::transport::wind_down::{LAST_WORDS, Serving, Transport};
use crate::{Caller, SetupError};

pub(super) const HEALTH: &str = "/health";

pub(crate) struct Endpoint {
    pub(crate) core: Arc<Core>,
    pub(super) options: Http,
    pub(crate) sessions: Arc<Sessions>,
    #[cfg(feature = "auth")]
    pub(super) gate: Option<Gate>,
    guard: Guard,
    is_mounted: bool,
    /// Where a mounted server runs plain functions. A listener has lanes of its own.
    pub(super) lanes: Mutex<Lanes>,
    phase: watch::Sender<Phase>,
    pub(crate) serving: Serving,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Serving,
    /// Still serving, but asking the load balancer to look elsewhere.
    Leaving,
    /// Subscriptions end, and requests may finish.
    Draining,
    Stopped,
}

/// Held by each connection and request. The server has drained when none is left.
pub(super) struct Busy(watch::Receiver<Phase>);

impl Busy {
    pub(super) async fn until(&mut self, phase: Phase) {
        if self.0.wait_for(|now| *now >= phase).await.is_err() {
            std::future::pending().await
        }
    }
}

impl Endpoint {
    /// `address` is where the server listens, unless it is mounted in another app.
    pub(crate) fn start(
        serving: Serving,
        options: Http,
        address: Option<IpAddr>,
    ) -> Result<Arc<Self>, SetupError> {
        #[cfg(feature = "auth")]
        let gate = options.auth.as_ref().map(Gate::new).transpose()?;
        let core = serving.core.clone();
        let endpoint = Self {
            sessions: Arc::new(Sessions::new(core.clone(), options.sessions)),
            #[cfg(feature = "auth")]
            gate,
            guard: Guard::new(&options, address),
            is_mounted: address.is_none(),
            lanes: Mutex::new(Lanes::new(core.runtime.clone())),
            phase: watch::Sender::new(Phase::Serving),
            serving,
            core,
            options,
        };
        endpoint.check_access()?;
        #[cfg(feature = "auth")]
        let endpoint = endpoint.open_gate();
        Ok(Arc::new(endpoint))
    }

    #[cfg(feature = "auth")]
    fn open_gate(mut self) -> Self {
        if let Some(gate) = &self.gate {
            gate.authenticator.upkeep().for_each(|work| self.serving.spawn(work));
            if let Some(metadata) = &gate.metadata {
                self.guard.allow_host(&metadata.host);
            }
        }
        self
    }

    /// Without authentication, nobody could ever use an item that is only for some callers.
    fn check_access(&self) -> Result<(), SetupError> {
        let catalog = self.core.handle.catalog();
        match catalog.abouts().find(|about| !about.access.is_open()) {
            Some(about) if !self.options.authenticates() => Err(SetupError(format!(
                "`{}` ({}) has `scopes` or `visible_to`, but nothing says who calls over HTTP; add \
                 `Server::auth`, from the `auth` feature, or serve on stdio",
                about.name, about.origin
            ))),
            _ => Ok(()),
        }
    }

    /// What anybody may read under any host name, such as a probe that knows only an address.
    pub(super) fn public(&self, request: &Parts) -> Option<Response> {
        if request.uri.path().trim_end_matches('/') == HEALTH {
            let (status, body) = match self.phase() {
                Phase::Serving => (StatusCode::OK, "serving\n"),
                _ => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
            };
            return Some(response::document(request, status, "text/plain", body));
        }
        #[cfg(feature = "auth")]
        return self.gate.as_ref()?.metadata.as_ref()?.serve(request);
        #[cfg(not(feature = "auth"))]
        None
    }

    pub(super) async fn respond(
        self: &Arc<Self>,
        request: http::Request<impl http_body::Body>,
        state: Option<&ConnectionState>,
    ) -> Response {
        let (request, body) = request.into_parts();
        if let Some(response) = self.public(&request) {
            return response;
        }
        let arrival = Arrival::of(&self.core, &request.headers);
        let tap = self.serving.recorder.as_ref().map(|recorder| {
            let session = request.headers.get(&SESSION_ID);
            Box::new(session.map_or_else(|| recorder.tap(), |id| recorder.tap_for(id)))
        });
        let (origin, routed) = match self.guard.admit(&request) {
            Ok(origin) => (origin, self.route(request, body, state, tap.as_deref()).await),
            Err(refusal) => (None, Err(refusal)),
        };
        let mut response =
            routed.unwrap_or_else(|refusal| refusal.report(&self.core, arrival.as_deref()));
        if let Some(origin) = origin {
            origins::share_with(origin, response.headers_mut());
        }
        if let Some(tap) = tap {
            response.body_mut().record(*tap);
        }
        response
    }

    async fn route(
        self: &Arc<Self>,
        request: Parts,
        body: impl http_body::Body,
        state: Option<&ConnectionState>,
        tap: Option<&Tap>,
    ) -> Result<Response, HttpFailure> {
        let busy = self.busy();
        if self.phase() == Phase::Stopped {
            return Err(HttpFailure::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The server has stopped.",
            ));
        }
        let path = &self.options.path;
        if !self.is_mounted
            && request.uri.path().trim_end_matches('/') != path.trim_end_matches('/')
        {
            let message = format!("Nothing is here. The MCP endpoint is `{path}`.");
            return Err(HttpFailure::new(StatusCode::NOT_FOUND, message));
        }
        if request.method == Method::OPTIONS {
            return Ok(origins::preflight(&request.headers));
        }
        let (request, caller) = self.authenticate(request).await?;
        if request.method == Method::POST {
            return self.post(request, body, caller, state, busy, tap).await;
        }
        let has_sessions = mcp_headers::revision(&request.headers)?.has(Feature::Handshake);
        let token = request.headers.get(&SESSION_ID).filter(|_| has_sessions);
        let lease =
            token.map(|token| self.sessions.open(token, caller.as_deref(), None)).transpose()?;
        match (&request.method, lease) {
            (&Method::GET, Some(lease)) if self.core.can_change => {
                self.stream_changes(&request, lease, caller, busy).await
            }
            (&Method::DELETE, Some(lease)) => {
                if let Some(replicas) = self.core.handle.sharing() {
                    let ending = replicas.tell(lease.id, SessionNews::Edited(Edit::End));
                    ending.await.map_err(HttpFailure::unavailable)?;
                }
                lease.end();
                Ok(response::empty(StatusCode::OK))
            }
            (_, lease) => Ok(self.wrong_method(lease.is_some())),
        }
    }

    async fn authenticate(
        &self,
        request: Parts,
    ) -> Result<(Parts, Option<Arc<Caller>>), HttpFailure> {
        #[cfg(feature = "auth")]
        if let Some(gate) = &self.gate {
            let mut request = request;
            // Boxed, so that a server without authentication does not carry this future's size.
            let caller = Box::pin(gate.admit(&mut request.headers)).await?;
            return Ok((request, Some(caller)));
        }
        Ok((request, None))
    }

    fn wrong_method(&self, has_session: bool) -> Response {
        let allowed = match has_session {
            false => "POST, OPTIONS",
            true if self.core.can_change => "GET, POST, DELETE, OPTIONS",
            true => "POST, DELETE, OPTIONS",
        };
        let message = "This is an MCP endpoint (Streamable HTTP). Send it messages with POST.";
        let mut response =
            HttpFailure::new(StatusCode::METHOD_NOT_ALLOWED, message).into_response(&self.core);
        response::set(&mut response, header::ALLOW, allowed);
        response
    }

    /// The stream on which a session hears of changes.
    async fn stream_changes(
        &self,
        request: &Parts,
        lease: Lease,
        caller: Option<Arc<Caller>>,
        mut busy: Busy,
    ) -> Result<Response, HttpFailure> {
        if !Accepts::of(&request.headers).events {
            let message = "GET opens a stream, so `Accept` must allow `text/event-stream`.";
            return Err(HttpFailure::new(StatusCode::NOT_ACCEPTABLE, message));
        }
        if let Some(replicas) = self.core.handle.sharing() {
            // It opens even while Redis is down, as clients soon stop trying to reopen a stream.
            let _ = replicas.tell(lease.id, SessionNews::Streaming).await;
        }
        let replaced = lease.claim_stream(caller.as_ref()).map_err(HttpFailure::unavailable)?;
        let (server, outbox) = (self.core.handle.clone(), Arc::<Outbox>::default());
        lease.session.watch_lists(&server);
        lease.session.subscriber(&server).pass_to(caller.clone(), &server);
        let forwarding = lease.session.clone().forward_changes(self.core.clone(), outbox.clone());
        // A tuple drops in order, even if the stream is never polled.
        let mut claim = (replaced, lease);
        let running = Box::pin(async move {
            let (replaced, lease) = &mut claim;
            let ending = race(lease.session.closing(), busy.until(Phase::Draining));
            let ousted = race(async { drop(replaced.await) }, lapse(caller.as_deref()));
            race(ousted, race(forwarding, ending)).await;
            None
        });
        Ok(response::stream(self.core.clone(), running, outbox, self.options.keep_alive))
    }

    pub(super) fn busy(&self) -> Busy {
        Busy(self.phase.subscribe())
    }

    pub(super) fn phase(&self) -> Phase {
        *self.phase.borrow()
    }

    fn enter(&self, phase: Phase) {
        self.phase.send_modify(|now| *now = phase.max(*now));
    }

    /// Fails the health check, and waits for a load balancer to see that.
    pub(crate) async fn give_notice(&self) {
        self.enter(Phase::Leaving);
        if !self.options.stop_notice.is_zero() {
            sleep(self.options.stop_notice).await;
        }
    }

    pub(super) async fn shut_down(&self) -> Result<(), SetupError> {
        // A deployment that signals a server gives it time, so nothing hurries the requests.
        let time = self.core.limits.shutdown_time;
        let outcome = self.serving.wind_down(self, time, std::future::pending()).await;
        // The app may keep its clones of the service, and these threads should not stay with them.
        *lock(&self.lanes) = Lanes::new(self.core.runtime.clone());
        outcome
    }
}

impl Transport for Endpoint {
    fn stop_reading(&self) {
        self.enter(Phase::Draining);
    }

    async fn answered(&self) {
        self.phase.closed().await;
    }

    fn cancel_requests(&self) {
        self.enter(Phase::Stopped);
    }

    /// One client of many that does not read is no failure of the server's.
    async fn flush(&self, _: Duration) -> Result<(), SetupError> {
        let _ = timeout(LAST_WORDS, self.answered()).await;
        Ok(())
    }
}

/// Waits until the caller's credentials lapse, which may be never.
pub(super) async fn lapse(caller: Option<&Caller>) {
    match caller.and_then(Caller::time_left) {
        Some(time) => Box::pin(sleep(time)).await,
        None => std::future::pending().await,
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        // A response can outlive the last clone of a service, and may finish.
        self.enter(Phase::Draining);
    }
}
