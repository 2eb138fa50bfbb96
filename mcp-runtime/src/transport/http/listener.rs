//! Accepts connections and serves HTTP/1.1 on them, until it is time to stop.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::{StatusCode, header};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::bind::BACKLOG;
use super::endpoint::{Busy, Endpoint, Phase};
use super::lanes::{Lane, Lanes};
use super::response::{self, HttpFailure};
use super::sessions::LastOpened;
use super::socket::Socket;
use crate::SetupError;
use crate::base::sync::{race, run_on_pool};
use crate::transport::wind_down::LAST_WORDS;

/// How many connections over the limit are told so at once. Any more are just closed.
const TURNED_AWAY: usize = 64;
/// The most that a connection reads at once, outside the budget. Its headers must fit in this.
const BUFFER_SIZE: usize = 128 << 10;
/// How long a refused client has to finish sending and read the refusal.
const LINGER: Duration = Duration::from_secs(5);
/// How long an idle connection stays open once the server is stopping, for a request on its way.
const GRACE: Duration = Duration::from_millis(250);
/// The wait after a failure to accept, which usually means that descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// What is known of a connection that the server accepted itself, and an app did not.
pub(super) struct ConnectionState {
    pub(super) peer: IpAddr,
    pub(super) lane: Arc<Lane>,
    pub(super) last_session: LastOpened,
}

/// Serves connections until `stop` is ready, and then winds the server down.
pub(crate) async fn listen(
    endpoint: Arc<Endpoint>,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> Result<(), SetupError> {
    let failed = |error| SetupError(format!("cannot accept connections: {error}"));
    let mut lanes = Lanes::new(endpoint.core.runtime.clone());
    // Accepted on a lane, where no handler can hold that up.
    let first = lanes.choose().map_err(failed)?.runtime.clone();
    let listener = listener.into_std().and_then(|listener| {
        let _inside = first.enter();
        TcpListener::from_std(listener)
    });
    let (listener, shared) = (listener.map_err(failed)?, endpoint.clone());
    let (is_open, closed) = oneshot::channel::<()>();
    let accepting = first.spawn(async move {
        let mut connections =
            Connections { lanes, served: JoinSet::new(), turned_away: JoinSet::new() };
        race(async { drop(closed.await) }, connections.accept(&shared, &listener)).await;
        for (stream, peer) in close(listener) {
            let _ = connections.admit(&shared, stream, peer);
        }
        connections
    });
    stop.await;
    endpoint.give_notice().await;
    drop(is_open);
    let mut connections = accepting.await.map_err(|error| failed(error.into()))?;
    let outcome = endpoint.shut_down().await;
    let _ = timeout(LAST_WORDS, connections.end()).await;
    // A verifier of the author's is in there, and may own state.
    run_on_pool(|| drop(endpoint)).await;
    outcome
}

/// Closes the port, and gives the connections that were queued at it. The system would reset them,
/// and their clients could not tell whether a call had run.
fn close(listener: TcpListener) -> Vec<(std::net::TcpStream, SocketAddr)> {
    // Unlike tokio's, this listener asks the system even if no event has come yet.
    let Ok(listener) = listener.into_std() else { return Vec::new() };
    let mut queued = Vec::new();
    for _ in 0..BACKLOG {
        match listener.accept() {
            Ok(accepted) => queued.push(accepted),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
            // A client that has given up is an error here, and others may be behind it.
            Err(_) => {}
        }
    }
    drop(listener);
    queued.retain(|(stream, _)| stream.set_nonblocking(true).is_ok());
    queued
}

/// The open connections, and the lanes that they run on.
struct Connections {
    served: JoinSet<()>,
    turned_away: JoinSet<()>,
    lanes: Lanes,
}

impl Connections {
    async fn accept(&mut self, endpoint: &Arc<Endpoint>, listener: &TcpListener) {
        let mut has_warned = false;
        loop {
            let accepted = listener.accept().await;
            match accepted.and_then(|(stream, peer)| self.admit(endpoint, stream.into_std()?, peer))
            {
                Ok(()) => has_warned = false,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    if !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!("cannot accept connections for now: {error}");
                    }
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    fn admit(
        &mut self,
        endpoint: &Arc<Endpoint>,
        stream: std::net::TcpStream,
        peer: SocketAddr,
    ) -> io::Result<()> {
        let Self { served, turned_away, lanes } = self;
        let (lane, last_session) = (lanes.choose()?, LastOpened::default());
        while served.try_join_next().or_else(|| turned_away.try_join_next()).is_some() {}
        let has_room = served.len() < endpoint.options.connections;
        let runtime = lane.runtime.clone();
        let state = ConnectionState { peer: peer.ip(), lane, last_session };
        let serving = serve(endpoint.clone(), stream, state, endpoint.busy(), has_room);
        if has_room {
            served.spawn_on(serving, &runtime);
        } else if turned_away.len() < TURNED_AWAY {
            turned_away.spawn_on(async { drop(timeout(LINGER, serving).await) }, &runtime);
        }
        Ok(())
    }

    async fn end(&mut self) {
        self.served.shutdown().await;
        self.turned_away.shutdown().await;
    }
}

async fn serve(
    endpoint: Arc<Endpoint>,
    stream: std::net::TcpStream,
    state: ConnectionState,
    mut busy: Busy,
    has_room: bool,
) {
    let Ok(stream) = TcpStream::from_std(stream) else { return };
    let (endpoint, state, was_refused) = (&endpoint, &state, &AtomicBool::new(false));
    let service = service_fn(|request: http::Request<_>| async move {
        let mut response = if has_room {
            endpoint.respond(request, Some(state)).await
        } else if let Some(response) = endpoint.public(&request.into_parts().0) {
            // A liveness probe that failed here would restart a server for being busy.
            response
        } else {
            let message = "The server is at its limit (`Http::connections`). Try again shortly.";
            HttpFailure::new(StatusCode::SERVICE_UNAVAILABLE, message).into_response(&endpoint.core)
        };
        let status = response.status();
        was_refused.store(!status.is_success(), Ordering::Relaxed);
        let is_cut_off =
            matches!(status, StatusCode::PAYLOAD_TOO_LARGE | StatusCode::REQUEST_TIMEOUT);
        if is_cut_off || !has_room || endpoint.phase() > Phase::Serving {
            response::set(&mut response, header::CONNECTION, "close");
        }
        Ok::<_, Infallible>(response)
    });
    let mut socket = Socket::new(stream, endpoint.options.idle_time);
    {
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .max_buf_size(BUFFER_SIZE)
                .header_read_timeout(endpoint.options.idle_time)
                .serve_connection(TokioIo::new(&mut socket), service)
        );
        let stopping = async {
            busy.until(Phase::Draining).await;
            sleep(GRACE).await;
            None
        };
        let outcome = match race(async { Some(connection.as_mut().await) }, stopping).await {
            Some(outcome) => outcome,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = outcome {
            return tracing::debug!("a connection ended: {error}");
        }
    }
    // Closing on a body that is still arriving resets the connection, and can destroy the refusal.
    if was_refused.load(Ordering::Relaxed) {
        let _ = timeout(LINGER, race(socket.discard_input(), busy.until(Phase::Draining))).await;
    }
}
