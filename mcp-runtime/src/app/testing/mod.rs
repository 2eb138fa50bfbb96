//! Test a server as a client sees it, in a plain `#[test]`.
//!
//! ```
//! use mcp_runtime::prelude::*;
//! use mcp_runtime::testing::{TestClient, json};
//!
//! /// Add two numbers.
//! #[tool]
//! fn add(a: f64, b: f64) -> f64 {
//!     a + b
//! }
//!
//! for mut client in TestClient::both_eras(|| server![add]) {
//!     assert_eq!(client.call("add", json!({"a": 2, "b": 3})).text(), "5");
//!     assert!(client.call("add", json!({"a": 2})).error().contains("`b`"));
//! }
//! ```

mod life;
mod script;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;
#[doc(no_inline)]
pub use serde_json::json;

use self::life::OwnRuntime;
use self::script::Script;
#[doc(no_inline)]
pub use crate::Capability;
use crate::schema::Supplied;
pub use crate::transport::in_process::Notification;
use crate::transport::in_process::connection::{Connection, Profile, Sent, named};
pub use crate::transport::in_process::response::Response;
use crate::{Answer, Caller, Revision, Server};

/// A client that runs a server in this process and speaks the real wire format to it.
///
/// It starts as the local user, in the newest revision, with every [`Capability`]. Its methods
/// block, and panic on what should fail a test. The server has a runtime of its own, so the client
/// needs none, and also works inside `#[tokio::test]`.
pub struct TestClient {
    connection: Connection,
    script: Script,
    /// It comes after the connection, which needs it to wind the server down.
    _runtime: OwnRuntime,
}

/// A call in flight, from [`TestClient::start`].
#[derive(Debug)]
#[must_use = "give it to `cancel` or `finish`"]
pub struct Started {
    sent: Sent,
    params: String,
    output_schema: Option<Value>,
}

impl TestClient {
    /// A stateless client (2026-07-28), and then one with a handshake (2025-11-25), each with a
    /// new server. Questions and subscriptions work quite differently in the two.
    pub fn both_eras(mut server: impl FnMut() -> Server) -> impl Iterator<Item = Self> {
        [Revision::V2026_07_28, Revision::V2025_11_25].into_iter().map(move |revision| {
            // Shown only if the test fails, to say in which era.
            println!("Testing under MCP {revision}.");
            Self::new(server()).revision(revision)
        })
    }

    /// Speaks this revision. Like the other settings, it starts a new session with the same server.
    #[must_use]
    pub fn revision(self, revision: Revision) -> Self {
        self.reconnect(|profile| profile.revision = revision)
    }

    /// Calls as somebody with these credentials, or with `None` as an anonymous client over HTTP.
    #[must_use]
    pub fn caller(self, caller: impl Into<Option<Caller>>) -> Self {
        self.reconnect(|profile| profile.caller = caller.into().map(Arc::new))
    }

    /// Sends an HTTP header for [`Context::header`](crate::Context::header) to find, in place of any
    /// of the same name. It authenticates nobody: [`caller`](Self::caller) says who calls.
    #[cfg(feature = "http")]
    #[must_use]
    #[track_caller]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Err(cause) = self.connection.profile.set_header(name, value) {
            panic!("{cause}");
        }
        self.reconnect(|_| {})
    }

    /// Withholds a capability, as a host that lacks it would.
    #[must_use]
    pub fn without(self, capability: Capability) -> Self {
        self.reconnect(|profile| profile.withheld.push(capability))
    }

    /// How long the server may stay silent before the test fails. The default is a minute.
    #[must_use]
    pub fn patience(self, patience: Duration) -> Self {
        self.reconnect(|profile| profile.patience = Some(patience))
    }

    /// Calls a tool. `arguments` is [`json!`], a struct, or `()` for none.
    ///
    /// It panics if a successful result does not fit the tool's published `outputSchema`.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: impl Serialize) -> Response {
        let call = self.start(tool, arguments);
        self.checked(call)
    }

    /// Calls a tool, and follows `read_more` to the end of its result. It gives a response for each page.
    #[track_caller]
    pub fn pages(&mut self, tool: &str, arguments: impl Serialize) -> Vec<Response> {
        let mut pages = vec![self.call(tool, arguments)];
        while let Some(cursor) = pages.last().and_then(Response::next_cursor) {
            let page = self.call(crate::model::paging::READ_MORE, json!({"cursor": cursor}));
            pages.push(page);
        }
        pages
    }

    /// Calls a tool and does not wait, so that the test can make other requests meanwhile.
    #[track_caller]
    pub fn start(&mut self, tool: &str, arguments: impl Serialize) -> Started {
        // Looked up first, since a call may remove its own tool.
        let listed = self.tools().into_iter().find(|listed| listed["name"] == tool);
        let output_schema = listed.and_then(|listed| listed.get("outputSchema").cloned());
        let params = named(tool, &to_json(&arguments));
        Started { sent: self.begin("tools/call", &params), params, output_schema }
    }

    /// Cancels a call as a host does. By the time this returns, an async handler has been dropped,
    /// and a plain one can see that it is cancelled. A handler that had not begun never will.
    #[track_caller]
    pub fn cancel(&mut self, call: Started) {
        let what = format!("cancelling {}", describe("tools/call", &call.params));
        self.attempt(&what, |connection, _| connection.cancel(call.sent));
        self.listen(Instant::now());
    }

    /// Answers a call's questions and waits for its reply, which is checked as in [`call`](Self::call).
    #[track_caller]
    pub fn finish(&mut self, call: Started) -> Response {
        self.connection.resume(&call.sent);
        self.checked(call)
    }

    #[track_caller]
    fn checked(&mut self, Started { sent, params, output_schema }: Started) -> Response {
        let response = self.complete(sent, "tools/call", &params);
        if let Some(schema) = output_schema.as_ref().filter(|_| !response.is_error()) {
            let checked = Supplied::new(schema).and_then(|schema| {
                let json = response.structured().ok_or("there is no `structuredContent`")?;
                schema.check(json).map_err(|problems| problems.to_string())
            });
            if let Err(problems) = checked {
                response.fail(format_args!("does not keep to its `outputSchema`:\n{problems}"));
            }
        }
        response
    }

    /// Reads a resource.
    #[track_caller]
    pub fn read(&mut self, uri: &str) -> Response {
        self.request("resources/read", json!({"uri": uri}))
    }

    /// Gets a prompt. Hosts send every argument of a prompt as a string.
    #[track_caller]
    pub fn prompt(&mut self, name: &str, arguments: impl Serialize) -> Response {
        self.exchange("prompts/get", &named(name, &to_json(&arguments)))
    }

    /// Sends any other request, such as `completion/complete`. The client adds `_meta`.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: impl Serialize) -> Response {
        self.exchange(method, &to_json(&params))
    }

    /// The tools that this caller sees, as they are published.
    #[track_caller]
    pub fn tools(&mut self) -> Vec<Value> {
        self.attempt("tools/list", |connection, script| connection.list("tools", script))
    }

    /// The resources that this caller sees, and then the templates.
    #[track_caller]
    pub fn resources(&mut self) -> Vec<Value> {
        self.attempt("resources/list", |connection, script| {
            let fixed = connection.list("resources", script)?;
            Ok([fixed, connection.list("resourceTemplates", script)?].concat())
        })
    }

    /// The resource templates that this caller sees.
    #[track_caller]
    pub fn templates(&mut self) -> Vec<Value> {
        self.attempt("resources/templates/list", |connection, script| {
            connection.list("resourceTemplates", script)
        })
    }

    /// The prompts that this caller sees.
    #[track_caller]
    pub fn prompts(&mut self) -> Vec<Value> {
        self.attempt("prompts/list", |connection, script| connection.list("prompts", script))
    }

    /// Scripts the answer to a question of the next request. Answers are used in order, and a
    /// question with no answer, or an answer with no question, fails the test.
    ///
    /// | The handler calls | Answer with |
    /// |---|---|
    /// | `confirm` | `true` or `false` |
    /// | `ask` | the form's struct, or `json!` |
    /// | `open_url` | `()` |
    /// | `sample` | the model's text |
    /// | `roots` | a list of URIs |
    #[track_caller]
    pub fn answer(&mut self, value: impl Serialize) -> &mut Self {
        let value = serde_json::to_value(value).expect("an answer must be JSON");
        self.script.answers.push_back(Answer::Accepted(value));
        self
    }

    /// Scripts the user's refusal to answer a question.
    pub fn decline(&mut self) -> &mut Self {
        self.script.answers.push_back(Answer::Declined);
        self
    }

    /// Scripts the user's closing a question without choosing.
    pub fn dismiss(&mut self) -> &mut Self {
        self.script.answers.push_back(Answer::Dismissed);
        self
    }

    /// Asks to hear when a resource changes. Changes to the listings are always heard.
    #[track_caller]
    pub fn subscribe(&mut self, uri: &str) {
        let what = format!("subscribing to {uri}");
        self.attempt(&what, |connection, script| connection.subscribe(Some(uri), script));
    }

    /// Takes the notifications that have come, which include all that finished requests caused.
    #[track_caller]
    pub fn notifications(&mut self) -> Vec<Notification> {
        self.listen(Instant::now());
        std::mem::take(&mut self.script.notifications)
    }

    /// Waits for a notification, such as one from a background task, and takes it.
    #[track_caller]
    pub fn wait_for(&mut self, wanted: Notification) {
        let (start, patience) = (Instant::now(), self.connection.profile.patience);
        let patience = patience.unwrap_or_default();
        loop {
            let heard = &mut self.script.notifications;
            if let Some(index) = heard.iter().position(|each| *each == wanted) {
                return drop(heard.remove(index));
            }
            assert!(start.elapsed() < patience, "no {wanted:?} in {patience:?}, only {heard:?}");
            self.listen(Instant::now() + Duration::from_millis(100));
        }
    }

    #[track_caller]
    fn listen(&mut self, deadline: Instant) {
        self.attempt("listening", |connection, script| {
            connection.listen(deadline, script);
            Ok(())
        });
    }

    fn reconnect(mut self, change: impl FnOnce(&mut Profile)) -> Self {
        self.connection.hang_up();
        change(&mut self.connection.profile);
        self
    }

    #[track_caller]
    fn exchange(&mut self, method: &str, params: &str) -> Response {
        let sent = self.begin(method, params);
        self.complete(sent, method, params)
    }

    #[track_caller]
    fn begin(&mut self, method: &str, params: &str) -> Sent {
        self.attempt(&describe(method, params), |it, script| it.begin(method, params, script))
    }

    #[track_caller]
    fn complete(&mut self, sent: Sent, method: &str, params: &str) -> Response {
        let request = describe(method, params);
        let verdict =
            self.attempt(&request, |it, script| it.complete(sent, method, params, script));
        // Changes are merged while they wait, so each request's are collected before the next.
        self.listen(Instant::now());
        let revision = self.connection.profile.revision;
        let mut response = Response::new(format!("{request} (MCP {revision})"), verdict);
        response.questions = std::mem::take(&mut self.script.questions);
        if let Some(unused) = std::mem::take(&mut self.script.answers).front() {
            response.fail(format_args!("asked no question for the scripted answer {unused:?}"));
        }
        response
    }

    #[track_caller]
    fn attempt<T>(
        &mut self,
        what: &str,
        work: impl FnOnce(&mut Connection, &mut Script) -> Result<T, String>,
    ) -> T {
        let Self { connection, script, .. } = self;
        let ready =
            if connection.is_connected() { Ok(()) } else { connection.subscribe(None, script) };
        match ready.and_then(|()| work(connection, script)) {
            Ok(done) => done,
            Err(cause) => panic!("{what} (MCP {}): {cause}", connection.profile.revision),
        }
    }
}

fn describe(method: &str, params: &str) -> String {
    format!("{method} {}", crate::protocol::error::excerpt(params))
}

#[track_caller]
fn to_json(value: &impl Serialize) -> String {
    match crate::schema::to_json(value) {
        Ok(json) if json == "null" => "{}".into(),
        Ok(json) => json,
        Err(cause) => panic!("the test's value is not JSON: {cause}"),
    }
}
