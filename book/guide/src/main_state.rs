mod db;
mod notes;

use mcp_runtime::prelude::*;

fn server() -> Server {
    server![notes::remember, notes::search]
        .description("Keeps notes from one conversation to the next.")
        .instructions("Search the notes before you start on a task.")
}

fn main() -> ExitCode {
    server().run_with(db::set_up)
}
