#![allow(unused_variables)]

use mcp_runtime::prelude::*;

struct Count(std::cell::Cell<u32>);

/// Count.
#[tool]
fn count(count: &Count) {}

fn main() -> ExitCode {
    server![count].run()
}
