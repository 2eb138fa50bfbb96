use mcp_runtime::prelude::*;
use rusqlite::Connection;

#[data]
struct Note {
    /// The number by which other tools know it.
    id: u32,
    text: String,
}

#[data]
#[serde(rename_all = "lowercase")]
enum Order {
    Newest,
    Oldest,
}

/// Keep a note for later conversations, such as a decision or a fact that was hard to find.
#[tool(destructive = false)]
fn remember(
    /// The note, written so that it makes sense by itself.
    #[arg(min_length = 1, max_length = 2000)]
    text: &str,
) -> Result<String> {
    let db = open()?;
    let sql = "INSERT INTO notes (text) SELECT ?1 WHERE ?1 NOT IN (SELECT text FROM notes)";
    if db.execute(sql, [text])? == 0 {
        return Err("A note says that already. Use `search` to see what is known.".into());
    }
    Ok(format!("Kept as note {}.", db.last_insert_rowid()))
}

/// Find the notes that hold a phrase.
#[tool(read_only)]
fn search(
    /// A word or phrase. Leave it out to match every note.
    phrase: Option<&str>,
    /// Which notes come first.
    #[arg(default = Order::Newest)]
    order: Order,
    /// The most notes to give.
    #[arg(default = 10, min = 1, max = 50)]
    limit: u32,
) -> Result<Vec<Note>> {
    let sign = match order {
        Order::Newest => -1,
        Order::Oldest => 1,
    };
    let db = open()?;
    let mut query = db.prepare(
        "SELECT id, text FROM notes WHERE instr(lower(text), lower(?)) ORDER BY id * ? LIMIT ?",
    )?;
    let notes = query.query_map((phrase.unwrap_or(""), sign, limit), |row| {
        Ok(Note { id: row.get(0)?, text: row.get(1)? })
    })?;
    Ok(notes.collect::<Result<_, _>>()?)
}

fn open() -> Result<Connection> {
    let db = Connection::open("notes.db").explain("Cannot open notes.db in this folder.")?;
    db.execute_batch(
        "CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT)",
    )?;
    Ok(db)
}

fn main() -> ExitCode {
    server![remember, search].instructions("Search the notes before you start on a task.").run()
}
