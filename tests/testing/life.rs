//! Set-up, stop hooks, and async streams.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_runtime::Level;
use mcp_runtime::prelude::*;
use mcp_runtime::testing::{Notification, TestClient, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::runtime::Handle;

#[derive(Clone, Default)]
struct Events(Arc<Mutex<Vec<&'static str>>>);

impl Events {
    fn note(&self, event: &'static str) {
        self.0.lock().unwrap().push(event);
    }

    fn on_drop(&self, event: &'static str) -> Noted {
        Noted(self.clone(), event)
    }

    fn all(&self) -> Vec<&'static str> {
        self.0.lock().unwrap().clone()
    }
}

struct Noted(Events, &'static str);

impl Drop for Noted {
    fn drop(&mut self) {
        self.0.note(self.1);
    }
}

/// Work until cancelled, and then take a while to finish.
#[tool]
fn work(state: &Noted, ctx: &Context) {
    ctx.log(Level::Info, "begun");
    while !ctx.is_cancelled() {
        std::thread::sleep(Duration::from_millis(1));
    }
    std::thread::sleep(Duration::from_millis(30));
    state.0.note("handler");
}

/// Say whether this is the runtime on which set-up ran.
#[tool]
async fn is_same_runtime(runtime: &Handle) -> bool {
    runtime.id() == Handle::current().id()
}

/// Repeat some text.
#[tool]
fn repeat(text: &str) -> String {
    text.into()
}

fn hooked(events: &Events) -> Server {
    server![work, repeat]
        .on_stop(async |it: &Noted| it.0.note("hook"))
        .state(events.on_drop("state"))
}

#[test]
fn hooks_run_last_first_between_the_handlers_and_the_state() {
    let events = Events::default();
    let (task, later) = (events.on_drop("task"), events.clone());
    let server = hooked(&events).on_stop(async move || later.note("later hook"));
    let mut client = TestClient::new(server.background(|_| async move {
        let _task = task;
        std::future::pending().await
    }));
    let _call = client.start("work", ());
    client.wait_for(Notification::Log { level: Level::Info, data: json!("begun") });
    client.stop().unwrap();
    let mut all = events.all();
    all[..2].sort_unstable();
    assert_eq!(all, ["handler", "task", "later hook", "hook", "state"]);
}

#[test]
fn a_hook_that_goes_wrong_is_named_and_stops_no_other() {
    let events = Events::default();
    let server = hooked(&events)
        .limits(|limits| limits.shutdown_time = Duration::from_secs(1))
        .on_stop(async || Err("redis://a:hunter2@db is down".into()))
        .on_stop(async || assert!(std::hint::black_box(false), "a hook's panic"))
        .on_stop(async || std::future::pending::<()>().await)
        .on_stop(async || std::thread::sleep(Duration::from_secs(30)));
    let error = TestClient::new(server).stop().unwrap_err().to_string();
    let causes: Vec<_> = error.lines().map(|line| line.split_once("hook ").unwrap().1).collect();
    let late = "was still running after 1s (`Limits::shutdown_time`)";
    assert_eq!(causes, [late, late, "panicked", "failed: redis://a:[redacted]@db is down"]);
    assert_eq!(events.all(), ["hook", "state"]);
}

#[test]
fn a_server_that_cannot_start_still_runs_its_hooks() {
    let events = Events::default();
    let error = TestClient::set_up(async { Ok(hooked(&events).page_size(0)) }).unwrap_err();
    assert!(error.to_string().starts_with("`page_size` is 0"), "{error}");
    assert_eq!(events.all(), ["hook", "state"]);

    let error = TestClient::set_up(async { Ok(server![].on_stop(async |_: &Noted| ())) });
    let error = error.unwrap_err().to_string();
    assert!(
        error.starts_with("`on_stop`: the server has no state") && error.lines().count() == 1,
        "{error}"
    );
}

#[tokio::test]
async fn set_up_runs_on_the_runtime_that_serves_and_its_errors_lose_their_secrets() {
    let client = TestClient::set_up(async {
        tokio::time::sleep(Duration::from_millis(1)).await;
        Ok(server![is_same_runtime].state(tokio::spawn(async { Handle::current() }).await?))
    });
    assert!(client.unwrap().call("is_same_runtime", ()).data::<bool>());

    let refusal = std::io::Error::other("redis://a:hunter2@db is down");
    let error = TestClient::set_up(async { Err(refusal).explain("No cache.") }).unwrap_err();
    assert_eq!(error.to_string(), "No cache. Cause: redis://a:[redacted]@db is down");
}

#[tokio::test]
async fn async_streams_are_served_and_shut_down() {
    let (events, (client, served)) = (Events::default(), tokio::io::duplex(64));
    let ((input, output), (replies, mut requests)) =
        (tokio::io::split(served), tokio::io::split(client));
    let serving = tokio::spawn(hooked(&events).serve_async(input, output));
    let text = "much longer than the stream's buffer ".repeat(1000);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": "repeat", "arguments": {"text": text}, "_meta": meta});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    requests.write_all(format!("{request}\n").as_bytes()).await.unwrap();
    requests.shutdown().await.unwrap();
    let mut replies = BufReader::new(replies).lines();
    assert!(replies.next_line().await.unwrap().unwrap().contains(&text));
    assert_eq!(replies.next_line().await.unwrap(), None);
    serving.await.unwrap().unwrap();
    assert_eq!(events.all(), ["hook", "state"]);
}

#[tokio::test]
async fn serving_that_is_dropped_lets_go_of_its_streams_and_runs_its_hooks() {
    let (events, (mut client, served)) = (Events::default(), tokio::io::duplex(64));
    let (input, output) = tokio::io::split(served);
    let serving = hooked(&events).serve_async(input, output);
    tokio::time::timeout(Duration::from_millis(20), serving).await.unwrap_err();
    let ended = async {
        assert_eq!(client.read(&mut [0]).await.unwrap(), 0);
        while events.all().len() < 2 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), ended).await.unwrap();
    assert_eq!(events.all(), ["hook", "state"]);
}
