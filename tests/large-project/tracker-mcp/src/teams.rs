use mcp_runtime::prelude::*;
use tracker::{Api, Record};

pub fn all() -> mcp_runtime::Group {
    group![list, search, get, create, rename, delete].prefix("team").toolset("teams")
}

/// List every team.
#[tool(read_only)]
fn list(api: &Api) -> Result<Vec<Record>> {
    api.search("team", "")
}

/// Find the teams whose names hold a phrase.
#[tool(read_only)]
fn search(api: &Api, phrase: &str) -> Result<Vec<Record>> {
    api.search("team", phrase)
}

/// Get one team.
#[tool(read_only)]
fn get(api: &Api, id: u32) -> Result<Record> {
    api.get("team", id)
}

/// Create a team.
#[tool(destructive = false)]
fn create(api: &Api, name: String) -> Result<Record> {
    api.create("team", name)
}

/// Rename a team.
#[tool(idempotent)]
fn rename(api: &Api, id: u32, name: String) -> Result<()> {
    api.rename("team", id, name)
}

/// Delete a team.
#[tool(destructive)]
fn delete(api: &Api, id: u32) -> Result<()> {
    api.delete("team", id)
}
