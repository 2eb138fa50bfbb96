#![allow(unused_variables)]

use mcp_runtime::prelude::*;

/// Find.
#[tool]
fn find(query: &String) {}

fn main() -> ExitCode {
    server![find].run()
}
