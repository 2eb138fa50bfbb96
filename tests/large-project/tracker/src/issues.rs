use mcp_runtime::prelude::*;

use crate::{Api, Record};

pub fn all() -> mcp_runtime::Group {
    group![list, search, get, create, rename, delete].prefix("issue").toolset("issues")
}

/// List every issue.
#[tool(read_only)]
fn list(api: &Api) -> Result<Vec<Record>> {
    api.search("issue", "")
}

/// Find the issues whose names hold a phrase.
#[tool(read_only)]
fn search(api: &Api, phrase: &str) -> Result<Vec<Record>> {
    api.search("issue", phrase)
}

/// Get one issue.
#[tool(read_only)]
fn get(api: &Api, id: u32) -> Result<Record> {
    api.get("issue", id)
}

/// Create an issue.
#[tool(destructive = false)]
fn create(api: &Api, name: String) -> Result<Record> {
    api.create("issue", name)
}

/// Rename an issue.
#[tool(idempotent)]
fn rename(api: &Api, id: u32, name: String) -> Result<()> {
    api.rename("issue", id, name)
}

/// Delete an issue.
#[tool(destructive)]
fn delete(api: &Api, id: u32) -> Result<()> {
    api.delete("issue", id)
}
