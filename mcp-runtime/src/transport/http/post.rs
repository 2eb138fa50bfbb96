//! Serves a POST: finds the message's session, dispatches it and waits for the reply.

use std::net::IpAddr;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use http::request::Parts;
use http::{HeaderMap, StatusCode};

use super::endpoint::{Busy, Endpoint, Phase, lapse};
use super::listener::ConnectionState;
use super::mcp_headers;
use super::request::{self, Accepts};
use super::response::{self, HttpFailure, Replying, Responder, Response};
use super::sessions::{LastOpened, Lease, SESSION_ID};
use crate::base::sync::{lock, race, run_on_pool};
use crate::dispatch::{Dispatched, Reply, is_watched};
use crate::model::channel::Channel;
use crate::model::item::Ready;
use crate::model::session::Session;
use crate::protocol::envelope::Incoming;
use crate::protocol::failure::{Failure, FailureKind};
use crate::protocol::revision::Feature;
use crate::protocol::salvage::Salvage;
use crate::transport::recorder::{Side, Tap};
use crate::{Caller, Client};

/// A longer body is parsed on the pool, where it holds up no other connection.
const LONGEST_PARSED_IN_PLACE: usize = 2 << 20;

/// A message that has been dispatched.
struct Exchange {
    channel: Arc<Channel>,
    lease: Option<Lease>,
    /// JSON text. A batch has none.
    id: Option<Box<str>>,
    is_stateless: bool,
    is_handshake: bool,
    is_subscription: bool,
    /// Empty. If it is the request's, the response and then the next request use its allocation.
    spare_headers: HeaderMap,
}

impl Endpoint {
    pub(super) async fn post(
        self: &Arc<Self>,
        request: Parts,
        body: impl http_body::Body,
        caller: Option<Arc<Caller>>,
        state: Option<&ConnectionState>,
        busy: Busy,
        tap: Option<&Tap>,
    ) -> Result<Response, HttpFailure> {
        request::require_json(&request.headers)?;
        let accepts = Accepts::of(&request.headers);
        if !accepts.json && !accepts.events {
            let message = "`Accept` must allow `application/json` or `text/event-stream`.";
            return Err(HttpFailure::new(StatusCode::NOT_ACCEPTABLE, message));
        }
        let (core, options) = (&self.core, &self.options);
        let (body, charge) = request::read_body(body, core, options.body_time).await?;
        if let Some(tap) = tap {
            tap.record(Side::Client, &body);
        }
        let (peer, is_long) = (state.map(|it| it.peer), body.len() > LONGEST_PARSED_IN_PLACE);
        let dispatch = move |endpoint: &Self, last: Option<&LastOpened>| {
            let _charge = charge;
            endpoint.dispatch(request, &body, caller, peer, last, accepts).map_err(|mut refusal| {
                refusal.id = Salvage::id_in(&body);
                refusal
            })
        };
        let (mut exchange, dispatched) = if is_long {
            let endpoint = self.clone();
            Box::pin(run_on_pool(move || dispatch(&endpoint, None))).await?
        } else {
            dispatch(self, state.map(|state| &state.last_session))?
        };
        let responder = Responder {
            core,
            accepts,
            is_stateless: exchange.is_stateless,
            keep_alive: options.keep_alive,
            headers: std::mem::take(&mut exchange.spare_headers),
        };
        Ok(match dispatched {
            Dispatched::Nothing => response::empty(StatusCode::ACCEPTED),
            Dispatched::Relaying(relaying) => match relaying.await {
                Ok(()) => response::empty(StatusCode::ACCEPTED),
                Err(failure) if failure.kind == FailureKind::Unavailable => {
                    return Err(HttpFailure::unavailable(failure));
                }
                Err(failure) => {
                    return Err(HttpFailure::of(StatusCode::PAYLOAD_TOO_LARGE, failure));
                }
            },
            Dispatched::Reply(reply) => {
                let mut response = responder.finish(Some(reply), None);
                if exchange.is_handshake
                    && let Some(client) = exchange.channel.session.handshake()
                {
                    let id = self.sessions.issue(&client, exchange.channel.caller());
                    response.headers_mut().insert(&SESSION_ID, id);
                }
                response
            }
            Dispatched::Running(running) => {
                // In the author's app, a lane is only a cheaper way than the pool to leave the runtime.
                let lent =
                    (state.is_none() && running.is_plain).then(|| lock(&self.lanes).choose());
                let (lane, running) = match &lent {
                    Some(Ok(lane)) => (Some(lane), running.in_current_span()),
                    _ => (state.filter(|_| !exchange.is_subscription).map(|it| &it.lane), running),
                };
                let running = match lane {
                    Some(lane) => match lane.start_request(running, &exchange.channel).await {
                        Break(reply) => {
                            return Ok(responder.finish(reply, exchange.channel.outbox.as_deref()));
                        }
                        Continue(rest) => rest,
                    },
                    None => Box::pin(running),
                };
                let outbox = exchange.channel.outbox.clone();
                responder.wait(Box::pin(exchange.attend(running, busy)), outbox).await
            }
        })
    }

    fn dispatch(
        &self,
        request: Parts,
        body: &[u8],
        caller: Option<Arc<Caller>>,
        peer: Option<IpAddr>,
        last: Option<&LastOpened>,
        accepts: Accepts,
    ) -> Result<(Exchange, Dispatched), HttpFailure> {
        let (core, headers) = (&self.core, &request.headers);
        let incoming = Incoming::parse(body, &core.limits)?;
        let tool = match &incoming {
            Incoming::One(message) if message.calls_a_tool() => message.params.name.as_ref(),
            _ => None,
        };
        // A complaint about a hidden tool's headers would show that it exists.
        let tool = tool.and_then(|name| core.handle.catalog().tools.get(name));
        let tool = tool.filter(|tool| tool.about().access.shows(caller.as_deref()));
        let (revision, id, method) = match &incoming {
            Incoming::One(message) => (
                mcp_headers::check(headers, message, tool.as_deref())?,
                message.id.map(Into::into),
                message.method.as_deref(),
            ),
            Incoming::Batch(_) => (mcp_headers::check_batch(headers)?, None, None),
        };
        let is_handshake = method == Some("initialize");
        let is_subscription = method == Some("subscriptions/listen");
        let is_stateless = revision.has(Feature::Stateless);
        let may_have_session = !is_stateless && !is_handshake;
        let token = headers.get(&SESSION_ID).filter(|_| may_have_session);
        let lease =
            token.map(|token| self.sessions.open(token, caller.as_deref(), last)).transpose()?;
        // A message with no session gets one to itself, so it can reach no other client's request.
        let session = lease.as_ref().map_or_else(Arc::<Session>::default, |it| it.session.clone());
        if may_have_session && lease.is_none() {
            session.set_handshake(Arc::new(Client::new(revision, "null", "null")));
        }
        let mut channel = Channel::new(core.clone(), session, accepts.events.then(Arc::default));
        (channel.caller, channel.peer) = (caller, peer);
        let mut spare_headers = HeaderMap::new();
        if tool.is_some_and(|tool| !tool.sees_the_request(core)) && !is_watched(core) {
            // Letting go of the headers also frees the connection's read buffer for reuse.
            spare_headers = request.headers;
            spare_headers.clear();
        } else {
            channel.request = Some(request);
        }
        let channel = Arc::new(channel);
        let dispatched = match &incoming {
            Incoming::One(message) => Ok(channel.dispatch(message, None)),
            Incoming::Batch(messages) => channel.dispatch_batch(messages),
        };
        #[cfg(feature = "auth")]
        if let Err(failure) | Ok(Dispatched::Reply(Reply::Failure { failure, .. })) = &dispatched
            && let Some(gate) = self.gate.as_ref().filter(|_| failure.required_scopes().is_some())
        {
            let mut refusal = gate.step_up(failure.clone(), channel.caller());
            refusal.is_reported = true;
            return Err(refusal);
        }
        Ok((
            Exchange {
                channel,
                lease,
                id,
                is_stateless,
                is_handshake,
                is_subscription,
                spare_headers,
            },
            dispatched?,
        ))
    }
}

impl Exchange {
    /// Runs the request for as long as the server lets it.
    ///
    /// A disconnect drops this, which cancels the request in every revision. Those with a handshake
    /// advise against that so that a client can resume the stream, but no stream here is resumable:
    /// the work would go on with nobody to hear of it or answer its questions.
    async fn attend(self, running: Replying, mut busy: Busy) -> Option<Reply> {
        let Self { channel, lease: _lease, id, is_subscription, .. } = self;
        let stopping = async {
            // A call that was allowed may finish. A subscription has its session to itself.
            let subscriber = channel.caller().filter(|_| is_subscription);
            race(busy.until(Phase::Draining), lapse(subscriber)).await;
            channel.session.close();
            busy.until(Phase::Stopped).await;
            Some(Reply::failure(id, Failure::stopping()))
        };
        race(running, tokio::task::unconstrained(stopping)).await
    }
}
