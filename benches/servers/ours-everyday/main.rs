//! The subject of the everyday rows, written as the book has it and run on its defaults.
//!
//! With `BENCH_TOKEN` set it has authentication, middleware and paging. With `--axum` it is mounted
//! in an app.

use bench_shared::{has_switch, serve_axum, token};
use bench_work::Work;
use mcp_runtime::auth::Auth;
use mcp_runtime::prelude::*;
use mcp_runtime::serde_json::Value;
use mcp_runtime::{Call, Json, Output};

bench_work::define_data!(#[data]);

impl From<bench_work::Package> for Package {
    fn from(package: bench_work::Package) -> Self {
        let bench_work::Package { name, version, description, license } = package;
        Self { name, version, description, license }
    }
}

/// Read a source file.
#[tool(read_only)]
fn source(work: &Work, name: &str) -> Result<String> {
    Ok(work.source(name)?)
}

/// Read the start of a source file.
#[tool(read_only)]
fn head(work: &Work, name: &str, lines: usize) -> Result<String> {
    Ok(work.head(name, lines)?)
}

/// Give all that the registry says of a package.
#[tool(read_only)]
fn reply(work: &Work, name: &str) -> Result<Json<Value>> {
    Ok(Json(work.reply(name)?))
}

/// Look a package up in the database.
#[tool(read_only)]
async fn query(work: &Work, name: String) -> Result<Package> {
    Ok(work.query(name).await?.into())
}

/// Ask the backend about a package.
#[tool(read_only)]
async fn fetch(work: &Work, name: &str) -> Result<Package> {
    Ok(work.fetch(name).await?.into())
}

/// Say what some edits would change.
#[tool(read_only)]
fn edit(edits: Vec<Edit>) -> Changes {
    apply(&edits)
}

async fn audit(call: Call) -> Result<Output> {
    let context = call.context().clone();
    let work = context.state::<Work>()?;
    work.admit(call.arguments().get("name"))?;
    let tool = call.name().to_owned();
    let output = call.proceed().await;
    work.record(tool, output.is_ok());
    output
}

fn main() -> ExitCode {
    let work = Work::load().expect("the driver's inputs");
    let mut server = server![source, head, reply, query, fetch, edit].state(work);
    if token().is_some() {
        server = server.auth(Auth::token_from_env("BENCH_TOKEN")).middleware(audit).paged();
    }
    if !has_switch("--axum") {
        return server.run();
    }
    bench_shared::run(async { serve_axum(server.into_service().expect("a sound server")).await });
    ExitCode::SUCCESS
}
