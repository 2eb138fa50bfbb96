//! Calls in flight, and headers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use mcp_runtime::auth::{Auth, Rejection};
use mcp_runtime::prelude::*;
use mcp_runtime::testing::{Notification, TestClient, json};
use mcp_runtime::{Caller, Level};
use tokio::sync::Semaphore;

struct Gate {
    open: Semaphore,
    dropped: Arc<AtomicUsize>,
}

struct Counted<'a>(&'a AtomicUsize);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, SeqCst);
    }
}

#[handlers]
impl Gate {
    /// Wait until the gate opens.
    #[tool]
    async fn wait(&self, name: String, ctx: &Context) -> Result<String> {
        let _counted = Counted(&self.dropped);
        ctx.log(Level::Info, &name);
        drop(self.open.acquire().await?);
        Ok(name)
    }

    /// Open the gate.
    #[tool]
    fn open(&self) -> &'static str {
        self.open.add_permits(1);
        "opened"
    }
}

/// Ask at once.
#[tool]
async fn asks(ctx: &Context) -> Result<bool> {
    let say = async { ctx.log(Level::Info, "asked") };
    tokio::join!(biased; ctx.confirm("Sure?"), say).0
}

/// Show a header.
#[tool]
fn header(name: &str, ctx: &Context) -> String {
    ctx.header(name).unwrap_or("none").into()
}

fn logged(text: &str) -> Notification {
    Notification::Log { level: Level::Info, data: json!(text) }
}

fn server(dropped: &Arc<AtomicUsize>) -> Server {
    server![asks, header].with(Gate { open: Semaphore::new(0), dropped: dropped.clone() })
}

#[test]
fn a_cancelled_handler_is_gone_and_other_calls_get_their_own_replies() {
    let dropped = Arc::default();
    for mut client in TestClient::both_eras(|| server(&dropped)) {
        dropped.store(0, SeqCst);
        let [a, b, c] = ["a", "b", "c"].map(|name| client.start("wait", json!({"name": name})));
        let unknown = client.start("unknown", ());
        ["a", "b", "c"].into_iter().for_each(|name| client.wait_for(logged(name)));
        client.cancel(b);
        assert_eq!(dropped.load(SeqCst), 1);
        assert_eq!(client.call("open", ()).text(), "opened");
        assert_eq!(client.finish(c).text(), "c");
        assert!(client.finish(unknown).error().contains("Unknown tool"));
        assert_eq!(client.finish(a).text(), "a");
    }
}

#[test]
fn a_call_that_is_asking_can_be_cancelled_or_finished() {
    for mut client in TestClient::both_eras(|| server(&Arc::default())) {
        let call = client.start("asks", ());
        client.wait_for(logged("asked"));
        client.cancel(call);
        let call = client.start("asks", ());
        client.wait_for(logged("asked"));
        let response = client.answer(true).finish(call);
        assert!(response.data::<bool>());
        assert_eq!(response.questions(), ["Sure?"]);
    }
}

#[test]
fn headers_reach_handlers() {
    for client in TestClient::both_eras(|| server![header]) {
        let client = client.header("X-Tenant", "first").header("Authorization", "Bearer b");
        let mut client = client.header("x-tenant", "ünï");
        let mut shown = |name| client.call("header", json!({"name": name})).text();
        assert_eq!(
            ["X-Tenant", "authorization", "other"].map(&mut shown),
            ["ünï", "Bearer b", "none"]
        );
    }
}

#[test]
#[should_panic = "use `TestClient::caller`"]
fn a_token_is_not_passed_off_as_authentication() {
    let auth = Auth::new(async |name: String| Ok::<_, Rejection>(Caller::new(name)));
    let _ = TestClient::new(server![header].auth(auth)).header("Authorization", "Bearer ada");
}
