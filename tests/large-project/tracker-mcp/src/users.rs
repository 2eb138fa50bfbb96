use mcp_runtime::prelude::*;
use tracker::{Api, Record};

pub fn all() -> mcp_runtime::Group {
    group![list, search, get, create, rename, delete].prefix("user").toolset("users")
}

/// List every user.
#[tool(read_only)]
fn list(api: &Api) -> Result<Vec<Record>> {
    api.search("user", "")
}

/// Find the users whose names hold a phrase.
#[tool(read_only)]
fn search(api: &Api, phrase: &str) -> Result<Vec<Record>> {
    api.search("user", phrase)
}

/// Get one user.
#[tool(read_only)]
fn get(api: &Api, id: u32) -> Result<Record> {
    api.get("user", id)
}

/// Create a user.
#[tool(destructive = false)]
fn create(api: &Api, name: String) -> Result<Record> {
    api.create("user", name)
}

/// Rename a user.
#[tool(idempotent)]
fn rename(api: &Api, id: u32, name: String) -> Result<()> {
    api.rename("user", id, name)
}

/// Delete a user.
#[tool(destructive)]
fn delete(api: &Api, id: u32) -> Result<()> {
    api.delete("user", id)
}
