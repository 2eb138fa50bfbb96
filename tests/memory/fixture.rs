//! A server with default limits, whose tools look at each part of a request.

use std::process::ExitCode;

use mcp_runtime::auth::Auth;
use mcp_runtime::prelude::*;
use mcp_runtime::{Call, Output, Tool};
use serde_json::Value;

/// Add two numbers.
#[tool]
fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Say how many keys `_meta` has, and whether the client has a name.
#[tool]
fn inspect(ctx: &Context) -> String {
    format!("{} {:?}", ctx.meta().len(), ctx.client().name())
}

/// Count the items of any JSON.
#[tool]
fn count(items: Value) -> usize {
    items.as_array().map_or(0, Vec::len)
}

/// Count typed items.
#[tool]
fn count_pairs(items: Vec<std::collections::HashMap<String, u8>>) -> usize {
    items.len()
}

/// Hold a list of words for ever, as a task.
#[tool(task)]
async fn keep(items: Vec<String>) -> usize {
    std::future::pending::<()>().await;
    items.len()
}

/// Ask for a yes.
#[tool]
async fn ask(ctx: &Context) -> Result<bool> {
    ctx.confirm("Go on?").await
}

/// Wait for ever, as a task.
#[tool(task)]
async fn wait(ctx: &Context) {
    let _ = (ctx.client(), ctx.meta());
    std::future::pending().await
}

/// Give this many bytes.
#[tool]
fn fill(bytes: usize) -> String {
    "x".repeat(bytes)
}

/// Do nothing, behind middleware.
#[tool]
fn audited() {}

async fn audit(call: Call) -> Result<Output> {
    let _ = call.arguments();
    call.proceed().await
}

fn main() -> ExitCode {
    let server = server![add, inspect, count, count_pairs, keep, ask, wait, fill]
        .with(group![audited].middleware(audit))
        .with(
            Tool::new("wordy", |_, _| async { Ok("Done.") })
                .description("This makes a listing of 12 KB. ".repeat(350)),
        );
    match std::env::var("ISSUER") {
        Ok(issuer) => server.auth(Auth::jwt(issuer, "https://mcp.example.com/mcp")).run(),
        Err(_) => server.run(),
    }
}
