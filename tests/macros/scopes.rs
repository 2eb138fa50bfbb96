//! State, modules, and the names that surround an expansion.

use crate::Client;
use mcp_runtime::prelude::*;
use serde_json::json;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

#[derive(Default)]
struct Counter(AtomicU8);

#[handlers]
impl Counter {
    const STEP: u8 = 2;

    /// Counts.
    #[tool]
    fn by_reference(&self, #[arg(default = Self::STEP)] step: u8) -> u8 {
        self.0.fetch_add(step, Relaxed) + step
    }

    /// Counts.
    #[tool]
    fn by_borrowed_arc(self: &Arc<Self>) -> u8 {
        self.by_reference(1)
    }

    /// Counts.
    #[mcp_runtime::tool]
    async fn by_arc(self: Arc<Self>) -> Result<u8> {
        Ok(tokio::spawn(async move { self.by_reference(1) }).await?)
    }

    /// Shares a name with the hidden trait's method.
    #[tool]
    fn group() -> u8 {
        Self::STEP
    }
}

#[test]
fn every_receiver_shares_one_state() {
    let counter = Arc::new(Counter::default());
    let mut client = Client::of(Arc::clone(&counter));
    let texts = ["by_reference", "by_borrowed_arc", "by_arc", "group"]
        .map(|name| client.text(name, json!({})));
    assert_eq!(texts, ["2", "3", "4", "2"]);
    assert_eq!(counter.by_reference(0), 4);
}

struct Labelled<'a, T, const N: usize>(&'a str, T);

#[handlers]
impl<T, const N: usize> Labelled<'_, T, N>
where
    T: Display + mcp_runtime::Argument,
{
    /// Shows.
    #[tool]
    async fn show(&self, other: T) -> String {
        format!("{} {} {other} {N}", self.0, self.1)
    }
}

#[test]
fn a_block_may_be_generic() {
    assert_eq!(Client::of(Labelled::<u8, 3>("n", 1)).text("show", json!({"other": 2})), "n 1 2 3");
}

/// A namesake of a module, which is a namesake of a tool.
#[tool]
fn search() -> &'static str {
    "outer"
}

mod search {
    use std::fs;

    /// Shares its name with an import.
    #[mcp_runtime::tool]
    pub(super) fn fs() -> bool {
        fs::exists(env!("CARGO_MANIFEST_DIR")).unwrap()
    }

    /// Shares its name with a function of the parent.
    #[mcp_runtime::tool(name = "inner")]
    pub fn search() -> &'static str {
        "inner"
    }
}

#[test]
fn functions_are_listed_by_path_and_stay_callable() {
    let mut client = Client::of(group![self::search, search::fs, crate::scopes::search::search,]);
    assert_eq!(
        ["search", "fs", "inner"].map(|name| client.text(name, json!({}))),
        [search(), "true", search::search()]
    );
}

#[allow(dead_code, non_camel_case_types, reason = "the names only have to be in the way")]
mod hostile {
    struct Result;
    struct Option;
    struct String;
    struct Vec;
    struct Arc;
    struct Ok;
    struct Some;
    struct Send;
    struct Tool;
    struct Group;
    struct kinds;
    mod std {}
    mod core {}
    mod serde {}

    fn probe(typed: &str) -> [&str; 1] {
        [typed]
    }

    /// Uses the names that glue would like.
    #[mcp_runtime::tool]
    pub fn args(args: u8, ctx: &[u16], state: &str, item: &mcp_runtime::Context) -> usize {
        usize::from(args) + ctx.len() + state.len() + item.argument("none").map_or(0, str::len)
    }

    pub struct State;

    #[mcp_runtime::handlers]
    impl State {
        #[mcp_runtime::prompt]
        async fn ctx<'a>(&self, #[arg(complete = probe, default = "x")] this: &'a str) -> &'a str {
            this
        }
    }

    pub fn all() -> mcp_runtime::Server {
        mcp_runtime::server![args].with(State)
    }
}

#[test]
fn expansions_rely_on_no_name_in_scope() {
    let mut client = Client::connect(hostile::all());
    assert_eq!(client.text("args", json!({"args": 1, "ctx": [0, 0], "state": "abcd"})), "7");
    assert_eq!(
        client.ask("prompts/get", json!({"name": "ctx"}))["messages"][0]["content"]["text"],
        "x"
    );
}
