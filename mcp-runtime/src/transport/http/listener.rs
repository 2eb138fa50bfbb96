//! Accepts connections and serves HTTP/1.1 on them, until it is time to stop.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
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
        let mut served = JoinSet::new();
        race(async { drop(closed.await) }, accept(&shared, listener, &mut lanes, &mut served))
            .await;
        (served, lanes)
    });
    stop.await;
    endpoint.give_notice().await;
    drop(is_open);
    let (mut served, _lanes) = accepting.await.map_err(|error| failed(error.into()))?;
    let outcome = endpoint.shut_down().await;
    let _ = timeout(LAST_WORDS, served.shutdown()).await;
    // A verifier of the author's is in there, and may own state.
    run_on_pool(|| drop(endpoint)).await;
    outcome
}

async fn accept(
    endpoint: &Arc<Endpoint>,
    listener: TcpListener,
    lanes: &mut Lanes,
    served: &mut JoinSet<()>,
) {
    let (mut turned_away, mut has_warned) = (JoinSet::new(), false);
    loop {
        let accepted = listener.accept().await.and_then(|(stream, peer)| {
            let (lane, last_session) = (lanes.choose()?, LastOpened::default());
            Ok((stream.into_std()?, ConnectionState { peer: peer.ip(), lane, last_session }))
        });
        let (stream, state) = match accepted {
            Ok(accepted) => accepted,
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
            Err(error) => {
                if !std::mem::replace(&mut has_warned, true) {
                    tracing::warn!("cannot accept connections for now: {error}");
                }
                sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        has_warned = false;
        while served.try_join_next().or_else(|| turned_away.try_join_next()).is_some() {}
        let has_room = served.len() < endpoint.options.connections;
        let lane = state.lane.runtime.clone();
        let serving = serve(endpoint.clone(), stream, state, endpoint.busy(), has_room);
        if has_room {
            served.spawn_on(serving, &lane);
        } else if turned_away.len() < TURNED_AWAY {
            turned_away.spawn_on(async { drop(timeout(LINGER, serving).await) }, &lane);
        }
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
