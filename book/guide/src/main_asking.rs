mod db;
mod forget;
mod notes;
mod review;

use mcp_runtime::prelude::*;

fn server() -> Server {
    server![
        notes::remember,
        notes::search,
        review::read_all,
        review::note,
        review::tidy,
        forget::forget
    ]
    .description("Keeps notes from one conversation to the next.")
    .instructions("Search the notes before you start on a task.")
}

fn main() -> ExitCode {
    server().run_with(db::set_up)
}
