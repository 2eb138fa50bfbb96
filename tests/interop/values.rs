//! A server with values that JavaScript handles badly, for `values.mjs`.

use std::sync::Mutex;

use mcp_runtime::prelude::*;
use mcp_runtime::serde_json::json;
use mcp_runtime::{Arg, Quoted, Tool};

const FIRST_ID: u64 = 1 << 53;

struct Table(Mutex<Vec<u64>>);

#[data]
struct Row {
    bare: u64,
    id: Quoted<u64>,
}

#[handlers]
impl Table {
    /// List the rows.
    #[tool]
    fn rows(&self) -> Result<Vec<Row>> {
        Ok(self.0.lock()?.iter().map(|&id| Row { bare: id, id: Quoted(id) }).collect())
    }

    /// Delete a row by a plain integer.
    #[tool]
    fn delete_bare(&self, id: u64) -> Result<()> {
        self.0.lock()?.retain(|row| *row != id);
        Ok(())
    }

    /// Delete a row.
    #[tool]
    fn delete(&self, id: Quoted<u64>) -> Result<()> {
        self.delete_bare(id.0)
    }
}

#[data]
struct Ticket {
    #[schemars(pattern(r"^[A-Z]+\-[0-9]+$"))]
    key: String,
    #[schemars(pattern("(?i)^open$"))]
    state: String,
    #[schemars(pattern("^(?P<year>[0-9]{4})$"))]
    year: String,
}

/// Repeat a ticket.
#[tool]
fn ticket(#[arg(flatten)] ticket: Ticket) -> Ticket {
    ticket
}

/// Add two tools whose `text` has this pattern: `derived_NAME` and `supplied_NAME`.
#[tool]
fn define(name: &str, pattern: &str, ctx: &Context) -> Result<()> {
    let tool =
        |kind| Tool::blocking(format!("{kind}_{name}"), |_, _| Ok(())).description("Checks.");
    let schema =
        json!({"type": "object", "properties": {"text": {"type": "string", "pattern": pattern}}});
    ctx.server().add(tool("derived").arg(Arg::<String>::new("text").pattern(pattern)))?;
    ctx.server().add(tool("supplied").input_schema(schema))?;
    Ok(())
}

#[data]
struct Page {
    text: String,
}

/// Give this many KiB of text, in a struct.
#[tool]
fn page(kib: usize) -> Page {
    Page { text: "x".repeat(kib << 10) }
}

/// Write an object of this program's own, whose keys are given out of order.
#[tool]
fn own_object() -> String {
    json!({"b": 1, "a": 2}).to_string()
}

fn main() -> ExitCode {
    let table = Table(Mutex::new(vec![FIRST_ID, FIRST_ID + 1]));
    server![ticket, define, page, own_object].with(table).run()
}
