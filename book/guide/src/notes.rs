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
    let sql = "INSERT INTO notes (text) SELECT ?1 WHERE ?1 NOT IN (SELECT text FROM notes)";
    if db.execute(sql, [text])? == 0 {
        return Err("A note says that already. Use `search` to see what is known.".into());
    }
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
    let sign = match order {
        Order::Newest => -1,
        Order::Oldest => 1,
    };
    let db = db.lock()?;
    let mut query = db.prepare(
        "SELECT id, text FROM notes WHERE instr(lower(text), lower(?)) ORDER BY id * ? LIMIT ?",
    )?;
    let notes = query.query_map((phrase.unwrap_or(""), sign, limit), |row| {
        Ok(Note { id: row.get(0)?, text: row.get(1)? })
    })?;
    Ok(notes.collect::<Result<_, _>>()?)
}
