use mcp_runtime::prelude::*;

use crate::db::Db;

#[data]
pub struct Note {
    /// The number by which other tools know it.
    pub id: u32,
    pub text: String,
}

#[data]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Newest,
    Oldest,
}

/// Keep a note for later conversations, such as a decision or a fact that was hard to find.
#[tool(destructive = false)]
pub fn remember(
    db: &Db,
    /// The note, written so that it makes sense by itself.
    #[arg(min_length = 1, max_length = 2000)]
    text: &str,
) -> Result<String> {
    let db = db.lock()?;
    if db.prepare("SELECT id FROM notes WHERE text = ?")?.exists([text])? {
        return Err("A note says that already. Use `search` to see what is known.".into());
    }
    db.execute("INSERT INTO notes (text) VALUES (?)", [text])?;
    Ok(format!("Kept as note {}.", db.last_insert_rowid()))
}

/// Find the notes that hold a phrase.
#[tool(read_only)]
pub fn search(
    db: &Db,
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
    let db = db.lock()?;
    let mut query = db.prepare(&format!(
        "SELECT id, text FROM notes WHERE instr(lower(text), lower(?))
        ORDER BY id {direction} LIMIT ?"
    ))?;
    let notes = query.query_map((phrase.unwrap_or(""), limit), |row| {
        Ok(Note { id: row.get(0)?, text: row.get(1)? })
    })?;
    Ok(notes.collect::<Result<_, _>>()?)
}
