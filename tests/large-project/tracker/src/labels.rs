use mcp_runtime::prelude::*;

use crate::{Api, Record};

pub fn all() -> mcp_runtime::Group {
    group![list, search, get, create, rename, delete].prefix("label").toolset("labels")
}

/// List every label.
#[tool(read_only)]
fn list(api: &Api) -> Result<Vec<Record>> {
    api.search("label", "")
}

/// Find the labels whose names hold a phrase.
#[tool(read_only)]
fn search(api: &Api, phrase: &str) -> Result<Vec<Record>> {
    api.search("label", phrase)
}

/// Get one label.
#[tool(read_only)]
fn get(api: &Api, id: u32) -> Result<Record> {
    api.get("label", id)
}

/// Create a label.
#[tool(destructive = false)]
fn create(api: &Api, name: String) -> Result<Record> {
    api.create("label", name)
}

/// Rename a label.
#[tool(idempotent)]
fn rename(api: &Api, id: u32, name: String) -> Result<()> {
    api.rename("label", id, name)
}

/// Delete a label.
#[tool(destructive)]
fn delete(api: &Api, id: u32) -> Result<()> {
    api.delete("label", id)
}
