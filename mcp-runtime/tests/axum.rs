//! A server mounted in an axum app.

#![cfg(feature = "http")]

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use axum::routing::get;
use axum::{Extension, Router};
use http_body_util::BodyExt;
use mcp_runtime::prelude::*;
use mcp_runtime::serde_json::{Value, json};
use tower_service::Service;

#[derive(Clone)]
struct Tenant(&'static str);

/// Say who is calling.
#[tool]
fn whoami(ctx: &Context) -> String {
    format!("{:?} on {:?}", ctx.extension::<Tenant>().map(|it| it.0), ctx.header("Host"))
}

fn post(to: SocketAddr, host: &str, method: &str, mut params: Value) -> BufReader<TcpStream> {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
    let mut stream = TcpStream::connect(to).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let request = format!(
        "POST /api/tools HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\
         MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: {method}\r\nMcp-Name: whoami\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).unwrap();
    BufReader::new(stream)
}

#[test]
fn handlers_see_the_apps_extensions_and_the_app_can_stop() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let service = runtime.block_on(async { server![whoami].into_service() }).unwrap();
    let api = Router::new().route_service("/tools", service.clone());
    let app = Router::new().route("/", get("Home")).nest("/api", api);
    let app = app.layer(Extension(Tenant("acme")));
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(axum::serve(listener, app).into_future());

    let call = |host| {
        let response = post(address, host, "tools/call", json!({"name": "whoami"}));
        std::io::read_to_string(response).unwrap()
    };
    assert!(call("localhost").contains(r#"Some(\"acme\") on Some(\"localhost\")"#));
    assert!(call("other.example").starts_with("HTTP/1.1 403"));

    let filter = json!({"notifications": {"toolsListChanged": true}});
    let stream = post(address, "localhost", "subscriptions/listen", filter);
    let mut events = stream.lines().map(Result::unwrap).filter(|line| line.starts_with("data:"));
    assert!(events.next().unwrap().contains("acknowledged"));
    runtime.block_on(service.shutdown());
    assert!(events.next().unwrap().contains(r#""resultType":"complete""#));
    assert_eq!(events.next(), None);
    assert!(call("localhost").starts_with("HTTP/1.1 503"));
}

/// Report progress, and finish a little later.
#[tool]
async fn dawdle(ctx: &Context) -> &'static str {
    ctx.progress(1, 2);
    tokio::time::sleep(Duration::from_millis(20)).await;
    "Finished."
}

#[tokio::test]
async fn a_response_outlives_the_last_clone_of_its_service() {
    let params = json!({"name": "dawdle", "_meta": {"progressToken": 1}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let request = http::Request::post("/").header("Content-Type", "application/json");
    let mut service = server![dawdle].into_service().unwrap();
    let response = service.call(request.body(call.to_string()).unwrap()).await.unwrap();
    drop(service);
    let body = response.into_body().collect().await.unwrap().to_bytes();
    assert!(str::from_utf8(&body).unwrap().contains("Finished."));
}

#[test]
fn a_service_needs_a_runtime() {
    let error = server![whoami].into_service().err().unwrap();
    assert!(error.to_string().contains("needs a tokio runtime"));
}

#[cfg(feature = "auth")]
#[tokio::test]
async fn a_mounted_service_authenticates_and_answers_for_its_metadata_and_health() {
    use mcp_runtime::Caller;
    use mcp_runtime::auth::{Auth, Rejection};

    let verify = async |token: String| match &*token {
        "right" => Ok(Caller::new("ann")),
        _ => Err(Rejection::Invalid("Unknown.".into())),
    };
    let auth = Auth::new(verify).issuer("http://127.0.0.1:1", "https://a.example/api/tools");
    let service = server![whoami].auth(auth).into_service().unwrap();
    let mut app =
        Router::new().nest("/api", Router::new().route_service("/tools", service.clone()));
    for path in service.metadata_paths() {
        app = app.route_service(path, service.clone());
    }
    let mut app: Router = app.route_service("/health", service.clone());
    let mut send = async |method: &str, path: &str, token: &str| {
        let request = http::Request::builder().method(method).uri(path).header("Host", "a.example");
        let request = request.header("Content-Type", "application/json");
        let request = request.header("Authorization", format!("Bearer {token}"));
        let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}).to_string();
        app.call(request.body(ping).unwrap()).await.unwrap()
    };

    assert_eq!(send("POST", "/api/tools", "right").await.status(), 200);
    let refused = send("POST", "/api/tools", "wrong").await;
    let challenge = refused.headers()["www-authenticate"].to_str().unwrap();
    let path = challenge.split_once("https://a.example").unwrap().1.split('"').next().unwrap();
    let metadata = send("GET", path, "").await.into_body().collect().await.unwrap().to_bytes();
    assert!(str::from_utf8(&metadata).unwrap().contains("https://a.example/api/tools"));
    assert_eq!(send("GET", "/health", "").await.status(), 200);
    service.shutdown().await;
    assert_eq!(send("GET", "/health", "").await.status(), 503);
}
