use mcp_runtime::prelude::*;
use rusqlite::Connection;

/// Keep a note for later conversations, such as a decision or a fact that was hard to find.
#[tool(destructive = false)]
fn remember(
    /// The note, written so that it makes sense by itself.
    text: &str,
) -> Result<String> {
    let db = open()?;
    db.execute("INSERT INTO notes (text) VALUES (?)", [text])?;
    Ok(format!("Kept as note {}.", db.last_insert_rowid()))
}

/// Find the notes that hold a phrase.
#[tool(read_only)]
fn search(
    /// A word or phrase.
    phrase: &str,
) -> Result<Vec<String>> {
    let db = open()?;
    let mut query = db.prepare("SELECT text FROM notes WHERE instr(lower(text), lower(?))")?;
    Ok(query.query_map([phrase], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

fn open() -> Result<Connection> {
    let db = Connection::open("notes.db")?;
    db.execute_batch(
        "CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT)",
    )?;
    Ok(db)
}

fn main() -> ExitCode {
    server![remember, search].run()
}
