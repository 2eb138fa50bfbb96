//! Runs a server as the driver's switches say.

use std::convert::Infallible;
use std::error::Error;

use axum::Router;
use axum::response::IntoResponse;
use axum::serve::ListenerExt;
use hyper::body::{Body, Incoming};
use hyper::header::AUTHORIZATION;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tower::Service;

/// Whether the driver passed this switch.
pub fn has_switch(switch: &str) -> bool {
    std::env::args().any(|argument| argument == switch)
}

/// The token that callers must bring. A server that has one also turns its middleware on.
pub fn token() -> Option<String> {
    std::env::var("BENCH_TOKEN").ok()
}

/// Runs `server` on the runtime that the switches choose.
pub fn run(server: impl Future<Output = ()> + Send + 'static) {
    let mut builder = match has_switch("--multi-thread") {
        true => Builder::new_multi_thread(),
        false => Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().build().expect("a runtime");
    // On a worker, the server wakes its tasks without crossing threads.
    runtime.block_on(runtime.spawn(server)).expect("the server does not panic");
}

/// Listens at the address that follows `--http`, and prints the URL.
async fn listen() -> TcpListener {
    let address = std::env::args().skip_while(|argument| argument != "--http").nth(1);
    let listener = TcpListener::bind(address.expect("an address after --http"));
    let listener = listener.await.expect("a free address");
    eprintln!("http://{}/mcp", listener.local_addr().expect("a bound address"));
    listener
}

/// Serves an axum app that has these routes beside one of its own.
async fn serve_app(routes: Router) {
    let app = Router::new().route("/", axum::routing::get("An app.")).merge(routes);
    let listener = listen().await.tap_io(|socket| socket.set_nodelay(true).expect("TCP_NODELAY"));
    axum::serve(listener, app).await.expect("a listener");
}

/// Serves an axum app that has `service` at `/mcp`.
pub async fn serve_axum<S>(service: S)
where
    S: Service<axum::extract::Request, Response: IntoResponse, Error = Infallible, Future: Send>,
    S: Clone + Send + Sync + 'static,
{
    serve_app(Router::new().route_service("/mcp", service)).await;
}

/// Serves a peer whose SDK gives an axum router, alone or merged into an app.
pub async fn serve_router(router: Router) {
    if has_switch("--axum") { serve_app(router).await } else { serve_http(router).await }
}

/// Serves a peer straight on hyper, which is less work than `axum::serve`. A token is checked here,
/// by one comparison, as no SDK's own check can do less.
pub async fn serve_http<S, B>(service: S)
where
    S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible, Future: Send>,
    S: Clone + Send + 'static,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Default + Send + 'static,
{
    let bearer = token().map(|token| format!("Bearer {token}").leak().as_bytes());
    let listener = listen().await;
    loop {
        let (socket, _) = listener.accept().await.expect("a connection");
        socket.set_nodelay(true).expect("TCP_NODELAY");
        let service = TowerToHyperService::new(service.clone());
        let guarded = service_fn(move |request: Request<Incoming>| {
            let given = || request.headers().get(AUTHORIZATION).map(|value| value.as_bytes());
            let is_allowed = bearer.is_none_or(|it| it.ct_eq(given().unwrap_or_default()).into());
            let response = is_allowed.then(|| service.call(request));
            async move {
                let Some(response) = response else {
                    let mut refusal = Response::default();
                    *refusal.status_mut() = StatusCode::UNAUTHORIZED;
                    return Ok(refusal);
                };
                response.await
            }
        });
        let connection = http1::Builder::new().serve_connection(TokioIo::new(socket), guarded);
        tokio::spawn(async { connection.await.is_ok() });
    }
}
