//! The subject of `benches/run breadth`: a little of everything. `BENCH_SETUP` names one more
//! feature to turn on, and `BENCH_SIZE` is its size. It requires JWTs from `BENCH_ISSUER`, opaque
//! tokens from `BENCH_OPAQUE_ISSUER`, or the token in `BENCH_TOKEN`, if one of those is set.

mod setups;
mod shapes;

use std::env;
use std::time::Duration;

use mcp_runtime::Caller;
use mcp_runtime::auth::Auth;
use mcp_runtime::prelude::*;

const URL: &str = "https://mcp.example.com/mcp";

#[data]
struct Line {
    sku: String,
    qty: u32,
}

#[data]
struct CheckedLine {
    #[schemars(length(min = 1, max = 20), pattern("^SKU-[0-9]+$"))]
    sku: String,
    #[schemars(range(min = 1, max = 100))]
    qty: u32,
}

/// Total the quantities.
#[tool(read_only)]
fn plain(lines: Vec<Line>) -> u32 {
    lines.iter().map(|line| line.qty).sum()
}

/// Total the quantities, asynchronously.
#[tool(read_only)]
async fn asynchronous(lines: Vec<Line>) -> u32 {
    plain(lines)
}

/// Total the quantities on another task and wait for it, as a tool that uses a connection pool does.
#[tool(read_only)]
async fn waiting(lines: Vec<Line>) -> Result<u32> {
    Ok(tokio::spawn(async { plain(lines) }).await?)
}

/// Total the quantities, unless the call is cancelled.
#[tool(read_only)]
fn with_context(lines: Vec<Line>, ctx: &Context) -> u32 {
    if ctx.is_cancelled() { 0 } else { plain(lines) }
}

/// Total the quantities of lines that meet their constraints.
#[tool(read_only)]
fn constrained(#[arg(min_items = 1)] lines: Vec<CheckedLine>) -> u32 {
    lines.iter().map(|line| line.qty).sum()
}

/// Total the quantities, as a task.
#[tool(read_only, task)]
async fn as_task(lines: Vec<Line>) -> u32 {
    plain(lines)
}

/// Say who is calling.
#[tool(read_only)]
fn whoami(caller: &Caller) -> String {
    caller.id().to_owned()
}

/// Report progress at each step.
#[tool(read_only)]
async fn progress(steps: u32, ctx: &Context) -> u32 {
    for done in 1..=steps {
        ctx.progress(done, steps);
    }
    steps
}

/// Ask questions one after another, and count the yeses.
#[tool(read_only)]
async fn ask(questions: u32, ctx: &Context) -> Result<u32> {
    let mut yeses = 0;
    for number in 0..questions {
        yeses += u32::from(ctx.confirm(format!("Take step {number}?")).await?);
    }
    Ok(yeses)
}

/// Tell subscribers that a resource has changed.
#[tool]
fn touch(uri: &str, ctx: &Context) -> &'static str {
    ctx.server().resource_changed(uri);
    "touched"
}

/// Block the thread for a while.
#[tool(read_only)]
fn block(ms: u64) -> &'static str {
    std::thread::sleep(Duration::from_millis(ms));
    "blocked"
}

/// So many bytes, each of them 7.
#[resource("blob://{bytes}", mime_type = "application/octet-stream")]
fn blob(bytes: usize) -> Vec<u8> {
    vec![7; bytes]
}

/// Suggests as many words as the number typed.
fn words(typed: &str) -> Vec<String> {
    (0..typed.parse().unwrap_or(0)).map(|number| format!("{typed}-{number}")).collect()
}

/// A conversation of so many messages.
#[prompt]
fn conversation(#[arg(complete = words)] messages: usize) -> Vec<Content> {
    (0..messages).map(|number| format!("Message {number}").into()).collect()
}

fn main() -> ExitCode {
    let tools = group![plain, asynchronous, waiting, with_context, constrained, as_task, whoami];
    let mut server = server![progress, ask, touch, block, blob, conversation].with(tools);
    // The largest blob is past what stdio sends by default.
    server = server.limits(|limits| limits.reply_size = Some(usize::MAX));
    if let Ok(issuer) = env::var("BENCH_ISSUER") {
        server = server.auth(Auth::jwt(issuer, URL).scopes(["mcp"]));
    } else if let Ok(issuer) = env::var("BENCH_OPAQUE_ISSUER") {
        server = server.auth(Auth::introspection(issuer, URL, "bench", "a secret").scopes(["mcp"]));
    } else if env::var_os("BENCH_TOKEN").is_some() {
        server = server.auth(Auth::token_from_env("BENCH_TOKEN"));
    }
    let size = env::var("BENCH_SIZE").map_or(0, |size| size.parse().expect("a number"));
    setups::apply(server, &env::var("BENCH_SETUP").unwrap_or_default(), size).run()
}
