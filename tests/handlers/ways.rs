//! The four ways of serving, behind one client.

use std::net::TcpListener;
use std::sync::Arc;

use mcp_runtime::Caller;
use mcp_runtime::auth::{Auth, Rejection};
use mcp_runtime::testing::{self, TestClient};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::client::{Connection, Peer, Request};
use crate::support::{MODERN, PATIENCE, Wire};
use crate::tools::{Probe, server};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Stdio,
    Http,
    Mounted,
    TestClient,
}

pub const WAYS: [Way; 4] = [Way::Stdio, Way::Http, Way::Mounted, Way::TestClient];

pub struct Served {
    pub probe: Arc<Probe>,
    client: Client,
}

enum Client {
    Stdio(Wire),
    Http(Peer, #[expect(dead_code, reason = "it serves until it is dropped")] Serving),
    Test(Box<TestClient>),
}

struct Serving(Option<Runtime>);

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.take().unwrap().shutdown_background();
    }
}

/// A call that has been sent.
pub enum Started {
    Stdio(Value),
    Http(#[expect(dead_code, reason = "dropping it cancels the call")] Connection),
    Test(testing::Started),
}

async fn anybody(name: String) -> Result<Caller, Rejection> {
    Ok(Caller::new(name))
}

impl Served {
    pub fn new(way: Way) -> Self {
        let probe = Arc::<Probe>::default();
        let server = server(&probe).auth(Auth::new(anybody));
        let client = match way {
            Way::Stdio => Client::Stdio(Wire::serve(server)),
            Way::TestClient => Client::Test(
                TestClient::new(server).caller(Caller::new("ada")).patience(PATIENCE).into(),
            ),
            Way::Http | Way::Mounted => {
                let listener = TcpListener::bind("127.0.0.1:0").unwrap();
                let peer = Peer::new(listener.local_addr().unwrap(), MODERN);
                let mut runtime = tokio::runtime::Builder::new_multi_thread();
                let runtime = runtime.worker_threads(2).enable_all().build().unwrap();
                runtime.spawn(async move {
                    if way == Way::Http {
                        return server
                            .serve_http_until(listener, std::future::pending())
                            .await
                            .unwrap();
                    }
                    listener.set_nonblocking(true).unwrap();
                    let app = axum::Router::new().fallback_service(server.into_service().unwrap());
                    axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app)
                        .await
                        .unwrap();
                });
                Client::Http(peer, Serving(Some(runtime)))
            }
        };
        Self { probe, client }
    }

    /// The text of the result or of the error.
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let params = json!({"name": tool, "arguments": arguments});
        let reply = match &mut self.client {
            Client::Stdio(wire) => wire.request("tools/call", params),
            Client::Http(peer, _) => signed(peer.request("tools/call", params)).send().reply(),
            Client::Test(client) => {
                let response = client.call(tool, arguments);
                return if response.is_error() { response.error() } else { response.text() };
            }
        };
        let text = reply["result"]["content"][0]["text"].as_str();
        text.or(reply["error"]["message"].as_str()).unwrap_or_default().into()
    }

    pub fn start(&mut self, tool: &str, arguments: Value) -> Started {
        let params = json!({"name": tool, "arguments": arguments});
        match &mut self.client {
            Client::Stdio(wire) => Started::Stdio(wire.start("tools/call", params)),
            Client::Http(peer, _) => {
                Started::Http(signed(peer.request("tools/call", params)).start())
            }
            Client::Test(client) => Started::Test(client.start(tool, arguments)),
        }
    }

    pub fn cancel(&mut self, call: Started) {
        match (&mut self.client, call) {
            (Client::Stdio(wire), Started::Stdio(id)) => {
                wire.notify("notifications/cancelled", json!({"requestId": id}));
            }
            (Client::Test(client), Started::Test(call)) => client.cancel(call),
            (_, connection) => drop(connection),
        }
    }

    /// Asks on a new connection, where there are any.
    pub fn assert_healthy(&self) {
        if let Client::Http(peer, _) = &self.client {
            let url = format!("http://{}/health", peer.address);
            let agent = ureq::Agent::config_builder().proxy(None).timeout_global(Some(PATIENCE));
            assert_eq!(agent.build().new_agent().get(url).call().unwrap().status(), 200);
        }
    }
}

fn signed(request: Request) -> Request {
    request.with("Authorization", "Bearer ada")
}
