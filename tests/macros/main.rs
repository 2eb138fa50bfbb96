//! What the macros make of each way to write a handler, seen from the wire.
//!
//! The lints are part of the test: expansions must pass whatever a user turns on.

#![forbid(unsafe_code)]
#![deny(
    missing_docs,
    unused,
    unused_qualifications,
    missing_debug_implementations,
    clippy::pedantic
)]
#![allow(
    clippy::needless_pass_by_value,
    clippy::unused_self,
    clippy::unused_async,
    clippy::unnecessary_wraps
)]

mod arguments;
mod callbacks;
mod conditions;
mod data;
mod declarations;
mod returns;
mod scopes;
mod state;

#[path = "../support/mod.rs"]
#[allow(clippy::pedantic, missing_debug_implementations, unused_qualifications)]
mod support;

use mcp_runtime::{Handlers, Server};
use serde_json::{Value, json};
use support::{LEGACY, Wire};

struct Client(Wire);

impl Client {
    fn of(handlers: impl Handlers) -> Self {
        Self::connect(Server::new("test", "1.0.0").with(handlers))
    }

    fn connect(server: Server) -> Self {
        Client(Wire::serve(server).open(LEGACY))
    }

    /// The reply's result, or its error.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        let reply = self.0.request(method, params);
        reply.get("result").unwrap_or(&reply["error"]).clone()
    }

    fn list(&mut self, kind: &str) -> Vec<Value> {
        self.ask(&format!("{kind}/list"), json!({}))[kind].as_array().unwrap().clone()
    }

    fn names(&mut self, kind: &str) -> Vec<Value> {
        self.list(kind).iter().map(|item| item["name"].clone()).collect()
    }

    fn tool(&mut self, name: &str) -> Value {
        self.list("tools").into_iter().find(|tool| tool["name"] == name).unwrap()
    }

    fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.0.call(name, arguments)
    }

    /// The text of a call that succeeds.
    #[track_caller]
    fn text(&mut self, name: &str, arguments: Value) -> String {
        let result = self.call(name, arguments);
        assert!(result["isError"].is_null(), "{result}");
        support::text(&result).to_owned()
    }

    /// The text of a call that fails.
    #[track_caller]
    fn failure(&mut self, name: &str, arguments: Value) -> String {
        let result = self.call(name, arguments);
        assert_eq!(result["isError"], true, "{result}");
        support::text(&result).to_owned()
    }

    fn read(&mut self, uri: &str) -> Value {
        self.ask("resources/read", json!({"uri": uri}))
    }
}
