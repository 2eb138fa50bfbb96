#![allow(unused_variables)]

use mcp_runtime::prelude::*;

#[tool(description = format!("{:?}", ctx.client()))]
fn greet(ctx: &Context) {}

fn main() -> ExitCode {
    server![greet].run()
}
