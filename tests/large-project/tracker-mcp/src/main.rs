mod teams;
mod users;

use mcp_runtime::prelude::*;
use tracker::{Api, issues, labels, milestones};

fn main() -> ExitCode {
    server![]
        .description("An issue tracker.")
        .with(issues::all())
        .with(labels::all())
        .with(milestones::all())
        .with(group![].with(teams::all()).with(users::all()).toolset("admin"))
        .off_by_default(["admin"])
        .state(Api::default())
        .run()
}
