use mcp_runtime::prelude::*;

use crate::{Api, Record};

pub fn all() -> mcp_runtime::Group {
    group![list, search, get, create, rename, delete].prefix("milestone").toolset("milestones")
}

/// List every milestone.
#[tool(read_only)]
fn list(api: &Api) -> Result<Vec<Record>> {
    api.search("milestone", "")
}

/// Find the milestones whose names hold a phrase.
#[tool(read_only)]
fn search(api: &Api, phrase: &str) -> Result<Vec<Record>> {
    api.search("milestone", phrase)
}

/// Get one milestone.
#[tool(read_only)]
fn get(api: &Api, id: u32) -> Result<Record> {
    api.get("milestone", id)
}

/// Create a milestone.
#[tool(destructive = false)]
fn create(api: &Api, name: String) -> Result<Record> {
    api.create("milestone", name)
}

/// Rename a milestone.
#[tool(idempotent)]
fn rename(api: &Api, id: u32, name: String) -> Result<()> {
    api.rename("milestone", id, name)
}

/// Delete a milestone.
#[tool(destructive)]
fn delete(api: &Api, id: u32) -> Result<()> {
    api.delete("milestone", id)
}
