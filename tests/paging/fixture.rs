//! A server with long results, of which only `query` asks to be paged.

use mcp_runtime::prelude::*;

#[data]
struct Row {
    id: usize,
    name: String,
    city: String,
}

#[data]
struct Rows {
    columns: Vec<String>,
    rows: Vec<Row>,
    total: usize,
}

/// Give numbered lines.
#[tool(read_only)]
fn log(lines: usize, #[arg(default = "all is well".into())] saying: String) -> String {
    (1..=lines).map(|number| format!("entry {number:07}: {saying}\n")).collect()
}

/// Give numbered rows.
#[tool(read_only, paged)]
fn query(total: usize) -> Rows {
    let row = |id| Row { id, name: format!("Customer {id:07}"), city: "Zürich".into() };
    let columns = ["id", "name", "city"].map(String::from).into();
    Rows { columns, rows: (0..total).map(row).collect(), total }
}

fn main() -> ExitCode {
    server![log, query].run()
}
