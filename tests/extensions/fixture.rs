//! Serves the skills in the folder that `SKILLS` names, or else the ones that it was built with.

use mcp_runtime::prelude::*;
use mcp_runtime::skills;

fn main() -> ExitCode {
    let embedded = || skills::embed!("extensions/skills");
    server![].with(std::env::var_os("SKILLS").map_or_else(embedded, skills::folder)).run()
}
