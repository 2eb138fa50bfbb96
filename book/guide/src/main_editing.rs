mod db;
mod forget;
mod notes;
mod review;
#[cfg(test)]
mod tests;

use mcp_runtime::prelude::*;

/// Count the notes.
#[tool(read_only)]
fn count(db: &db::Db) -> Result<u32> {
    Ok(db.lock()?.query_row("SELECT count(*) FROM notes", [], |row| row.get(0))?)
}

fn server() -> Server {
    server![
        notes::remember,
        notes::search,
        review::read_all,
        review::note,
        review::tidy,
        forget::forget,
        count
    ]
    .description("Keeps notes from one conversation to the next.")
    .instructions("Search the notes before you start on a task.")
}

fn main() -> ExitCode {
    server().run_with(db::set_up)
}
