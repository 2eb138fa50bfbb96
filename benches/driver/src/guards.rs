//! Proves that a server's guards are on, before it is timed with them.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::client::{Client, Era};
use crate::process::Process;

/// The bearer token of a guarded server.
pub const TOKEN: &str = "5f0c7a1e9b3d48c2a6e07d915b4c83f2e1a09c7d6b5348f0a2c9e7d1b6f04a83";

/// Makes sure that the server checks tokens, by changing the end of a good one.
pub fn refuse_forgery(process: &Process, token: &str) -> Result<()> {
    let mut link = process.link()?;
    link.token = Some(format!("{}AAAAAA", &token[..token.len() - 6]));
    let refusal = Client::open(link, Era::Modern).err().context("a forged token was accepted")?;
    ensure!(refusal.to_string().contains(" 401 "), "a forged token got: {refusal}");
    Ok(())
}

/// Makes sure that an everyday server checks tokens and runs its middleware, and that it cuts the
/// long source file named in `paged`.
pub fn check(process: &Process, paged: Option<&str>) -> Result<()> {
    refuse_forgery(process, TOKEN)?;
    let mut link = process.link()?;
    link.token = Some(TOKEN.into());
    let mut client = Client::open(link, Era::Modern)?;
    if let Some(name) = paged {
        let page = client.call_tool("source", json!({"name": name}))?;
        ensure!(page["_meta"]["nextCursor"].is_string(), "a long result was not paged");
    }
    // Each SDK refuses in its own way: with a result, a JSON-RPC error or an HTTP status.
    let refusal = client.call_tool("source", json!({"name": ".hidden"}));
    let refusal = refusal.map_or_else(|error| error.to_string(), |result| result.to_string());
    ensure!(refusal.contains("off limits"), "the middleware let a call through: {refusal}");
    Ok(())
}
