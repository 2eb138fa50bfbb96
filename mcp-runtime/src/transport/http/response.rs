//! From a reply to a response: plain JSON, or an event stream once there is more to send.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::request::Parts;
use http::{Method, StatusCode};
use http_body::{Frame, SizeHint};
use tokio::time::{Instant, Sleep, sleep};

use super::request::{Accepts, EVENTS, JSON};
use crate::Outcome;
use crate::base::budget::{Charge, SMALL};
use crate::base::sync::BoxFuture;
use crate::dispatch::{Arrival, Reply};
use crate::model::core::Core;
use crate::model::outbox::Outbox;
use crate::protocol::failure::{Failure, FailureKind};
use crate::transport::recorder::{Side, Tap};

pub(super) type Response = http::Response<HttpBody>;

/// The body of a response from an [`HttpService`](crate::HttpService): JSON, or a stream of events.
pub struct HttpBody {
    whole: Bytes,
    stream: Option<Box<Stream>>,
}

impl HttpBody {
    /// Records its messages, now or as they are sent.
    pub(super) fn record(&mut self, tap: Tap) {
        record(&tap, &self.whole);
        if let Some(stream) = &mut self.stream {
            stream.tap = Some(tap);
        }
    }
}

/// Records the messages in lines of JSON, or in events.
fn record(tap: &Tap, lines: &[u8]) {
    let lines = lines.split(|byte| *byte == b'\n');
    let data = lines.map(|line| line.strip_prefix(b"data: ").unwrap_or(line));
    data.filter(|it| matches!(it, [b'{' | b'[', ..])).for_each(|it| tap.record(Side::Server, it));
}

impl http_body::Body for HttpBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut task::Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let data = match &mut self.stream {
            Some(stream) => ready!(stream.poll_events(task)),
            None => Some(std::mem::take(&mut self.whole)).filter(|whole| !whole.is_empty()),
        };
        Poll::Ready(data.map(|data| Ok(Frame::data(data))))
    }

    fn is_end_stream(&self) -> bool {
        self.size_hint().exact() == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        let whole = SizeHint::with_exact(self.whole.len() as u64);
        if self.stream.is_some() { SizeHint::new() } else { whole }
    }
}

/// The reply that is to come, or `None` if its request is cancelled.
pub(super) type Replying = BoxFuture<Option<Reply>>;

/// A request that is turned away before dispatch.
pub(super) struct HttpFailure {
    status: StatusCode,
    failure: Failure,
    /// The request's id, as JSON, if its body was read.
    pub(super) id: Option<Box<str>>,
    challenge: Option<HeaderValue>,
    /// Whether it got as far as its method, and so has been reported.
    pub(super) is_reported: bool,
}

impl HttpFailure {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let kind = if status.is_server_error() {
            FailureKind::Unavailable
        } else {
            FailureKind::InvalidRequest
        };
        Self::of(status, Failure::new(kind, message))
    }

    pub(super) fn of(status: StatusCode, failure: Failure) -> Self {
        Self { status, failure, id: None, challenge: None, is_reported: false }
    }

    pub(super) fn unavailable(failure: Failure) -> Self {
        Self::of(StatusCode::SERVICE_UNAVAILABLE, failure)
    }

    #[cfg(feature = "auth")]
    pub(super) fn with_challenge(self, challenge: HeaderValue) -> Self {
        Self { challenge: Some(challenge), ..self }
    }

    /// Like `into_response`, and tells whoever is watching.
    pub(super) fn report(self, core: &Core, arrival: Option<&Arrival>) -> Response {
        if let Some(arrival) = arrival.filter(|_| !self.is_reported) {
            let outcome = match self.status {
                StatusCode::UNAUTHORIZED => Outcome::Unauthenticated,
                StatusCode::FORBIDDEN => Outcome::Forbidden,
                _ => Outcome::of(&self.failure),
            };
            arrival.report_refusal(core, outcome, &self.failure);
        }
        self.into_response(core)
    }

    pub(super) fn into_response(self, core: &Core) -> Response {
        tracing::debug!("refused a request with {}. {}", self.status, self.failure.message);
        let body = line(&Reply::failure(self.id, self.failure), core);
        let mut response = whole(self.status, HeaderMap::new(), JSON, body);
        response.headers_mut().extend(self.challenge.map(|it| (header::WWW_AUTHENTICATE, it)));
        response
    }
}

impl From<Failure> for HttpFailure {
    fn from(failure: Failure) -> Self {
        Self::of(StatusCode::BAD_REQUEST, failure)
    }
}

/// How one request is to be answered.
pub(super) struct Responder<'a> {
    pub(super) core: &'a Arc<Core>,
    pub(super) accepts: Accepts,
    pub(super) is_stateless: bool,
    pub(super) keep_alive: Duration,
    /// Empty, for the response to fill.
    pub(super) headers: HeaderMap,
}

impl Responder<'_> {
    /// Waits for the reply, unless something must be sent before it.
    pub(super) async fn wait(self, mut running: Replying, outbox: Option<Arc<Outbox>>) -> Response {
        let Some(outbox) = outbox else { return self.finish(running.await, None) };
        let mut silence = None;
        let finished = poll_fn(|task| {
            if let Poll::Ready(reply) = running.as_mut().poll(task) {
                return Poll::Ready(Some(reply));
            }
            if outbox.poll_lines(task).is_pending() {
                let silence = silence.get_or_insert_with(|| Box::pin(sleep(self.keep_alive)));
                ready!(silence.as_mut().poll(task));
            }
            Poll::Ready(None)
        });
        let Some(reply) = finished.await else {
            return stream(self.core.clone(), running, outbox, self.keep_alive);
        };
        self.finish(reply, Some(&outbox))
    }

    /// The whole response. `outbox` holds the lines that come before the reply, and a request that
    /// was cancelled has no reply.
    pub(super) fn finish(self, reply: Option<Reply>, outbox: Option<&Outbox>) -> Response {
        let Some(reply) = reply else {
            return match self.accepts.events {
                true => whole(StatusCode::OK, self.headers, EVENTS, Bytes::new()),
                false => empty(StatusCode::ACCEPTED),
            };
        };
        let (status, mut earlier) = (self.status(&reply), Vec::new());
        if let Some(outbox) = outbox {
            outbox.take(&mut earlier);
        }
        // Clients read an error status's body as JSON, and the status matters more than progress.
        if status != StatusCode::OK || self.accepts.json && earlier.is_empty() {
            return whole(status, self.headers, JSON, line(&reply, self.core));
        }
        write(&reply, self.core, &mut earlier);
        whole(status, self.headers, EVENTS, charged(events(&earlier), self.core))
    }

    /// A client with a handshake takes 404 for the end of its session, and any other error status
    /// for a broken connection.
    fn status(&self, reply: &Reply) -> StatusCode {
        let Reply::Failure { failure, .. } = reply else { return StatusCode::OK };
        match failure.kind {
            FailureKind::Unparsable
            | FailureKind::InvalidRequest
            | FailureKind::InvalidMeta
            | FailureKind::HeaderMismatch
            | FailureKind::MissingCapability
            | FailureKind::UnsupportedVersion => StatusCode::BAD_REQUEST,
            FailureKind::UnknownMethod if self.is_stateless => StatusCode::NOT_FOUND,
            FailureKind::Unavailable if self.is_stateless => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::OK,
        }
    }
}

fn line(reply: &Reply, core: &Core) -> Bytes {
    let mut line = Vec::with_capacity(512);
    write(reply, core, &mut line);
    charged(line, core)
}

/// Bytes that count twice against the budget, for a buffer that grew by doubling, until the
/// connection has sent them.
fn charged(mut bytes: Vec<u8>, core: &Core) -> Bytes {
    struct Unsent(Vec<u8>, Charge);
    impl AsRef<[u8]> for Unsent {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    // A reply that was refused has left its room behind.
    bytes.shrink_to(SMALL.max(2 * bytes.len()));
    if bytes.len() <= SMALL {
        return bytes.into();
    }
    let mut unsent = Unsent(bytes, Charge::default());
    core.budget.force(&mut unsent.1, 2 * unsent.0.len());
    Bytes::from_owner(unsent)
}

fn write(reply: &Reply, core: &Core, out: &mut Vec<u8>) {
    reply.write_line(core, core.limits.reply_size.unwrap_or(usize::MAX), out);
}

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(HttpBody { whole: Bytes::new(), stream: None });
    *response.status_mut() = status;
    response
}

/// Answers a request for something that can only be read.
pub(super) fn document(
    request: &Parts,
    status: StatusCode,
    media_type: &'static str,
    body: &str,
) -> Response {
    if !matches!(request.method, Method::GET | Method::HEAD) {
        let mut response = empty(StatusCode::METHOD_NOT_ALLOWED);
        set(&mut response, header::ALLOW, "GET, HEAD");
        return response;
    }
    let mut response = whole(status, HeaderMap::new(), media_type, body.to_owned().into());
    set(&mut response, header::CACHE_CONTROL, "no-cache");
    response
}

fn whole(
    status: StatusCode,
    headers: HeaderMap,
    media_type: &'static str,
    body: Bytes,
) -> Response {
    let mut response = empty(status);
    *response.headers_mut() = headers;
    response.body_mut().whole = body;
    set(&mut response, header::CONTENT_TYPE, media_type);
    if status == StatusCode::SERVICE_UNAVAILABLE {
        set(&mut response, header::RETRY_AFTER, "1");
    }
    response
}

pub(super) fn set(response: &mut Response, name: HeaderName, value: &'static str) {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
}

/// Sends what arrives in `outbox`, and then the reply. Dropping the response cancels the work.
pub(super) fn stream(
    core: Arc<Core>,
    running: Replying,
    outbox: Arc<Outbox>,
    keep_alive: Duration,
) -> Response {
    // Something is sent at once, since some proxies hold the headers back until then.
    let silence = Box::pin(sleep(Duration::ZERO));
    let stream = Stream { core, running: Some(running), outbox, silence, keep_alive, tap: None };
    let mut response =
        Response::new(HttpBody { whole: Bytes::new(), stream: Some(Box::new(stream)) });
    set(&mut response, header::CONTENT_TYPE, EVENTS);
    set(&mut response, header::CACHE_CONTROL, "no-store, no-transform");
    set(&mut response, HeaderName::from_static("x-accel-buffering"), "no");
    response
}

struct Stream {
    core: Arc<Core>,
    running: Option<Replying>,
    outbox: Arc<Outbox>,
    silence: Pin<Box<Sleep>>,
    keep_alive: Duration,
    tap: Option<Tap>,
}

impl Stream {
    fn poll_events(&mut self, task: &mut task::Context<'_>) -> Poll<Option<Bytes>> {
        let Self { core, running, outbox, silence, keep_alive, tap } = self;
        if let Some(Poll::Ready(reply)) = running.as_mut().map(|work| work.as_mut().poll(task)) {
            *running = None;
            if let Some(reply) = reply {
                outbox.push_quietly(&core.budget, |out| write(&reply, core, out));
            }
            outbox.close();
        }
        let data = match outbox.poll_lines(task) {
            Poll::Ready(false) => return Poll::Ready(None),
            Poll::Ready(true) => {
                let mut lines = Vec::new();
                outbox.take(&mut lines);
                tap.iter().for_each(|tap| record(tap, &lines));
                charged(events(&lines), core)
            }
            Poll::Pending => {
                ready!(silence.as_mut().poll(task));
                Bytes::from_static(b": keep-alive\n\n")
            }
        };
        silence.as_mut().reset(Instant::now() + *keep_alive);
        Poll::Ready(Some(data))
    }
}

/// One event for each line. They have no ids, so no client tries to resume a stream.
fn events(lines: &[u8]) -> Vec<u8> {
    let (mut events, mut start) = (Vec::with_capacity(lines.len() + 64), 0);
    for end in memchr::memchr_iter(b'\n', lines) {
        events.extend_from_slice(b"event: message\ndata: ");
        events.extend_from_slice(&lines[start..=end]);
        events.push(b'\n');
        start = end + 1;
    }
    events
}
