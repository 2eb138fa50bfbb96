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
    if db.prepare("SELECT id FROM notes WHERE text = ?")?.exists([text])? {
        return Err("A note says that already. Use `search` to see what is known.".into());
    }
    db.execute("INSERT INTO notes (text) VALUES (?)", [text])?;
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
    let direction = match order {
        Order::Newest => "DESC",
        Order::Oldest => "ASC",
    };
    let db = open()?;
    let mut query = db.prepare(&format!(
        "SELECT id, text FROM notes WHERE instr(lower(text), lower(?))
        ORDER BY id {direction} LIMIT ?"
    ))?;
    let notes = query.query_map((phrase.unwrap_or(""), limit), |row| {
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
