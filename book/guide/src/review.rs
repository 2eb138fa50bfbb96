use mcp_runtime::prelude::*;

use crate::db::Db;

/// Read every note, oldest first. To look something up, use `search`.
#[tool(read_only, paged)]
pub fn read_all(db: &Db) -> Result<String> {
    let db = db.lock()?;
    let mut query = db.prepare("SELECT id || ': ' || text FROM notes ORDER BY id")?;
    let lines: Vec<String> = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    Ok(if lines.is_empty() { "There are no notes.".into() } else { lines.join("\n") })
}

/// The text of one note.
#[resource("note://{id}", list = links)]
pub fn note(db: &Db, id: u32) -> Result<Option<String>> {
    use rusqlite::OptionalExtension;

    let sql = "SELECT text FROM notes WHERE id = ?";
    Ok(db.lock()?.query_row(sql, [id], |row| row.get(0)).optional()?)
}

fn links(db: &Db) -> Result<Vec<Link>> {
    let db = db.lock()?;
    let mut query = db.prepare("SELECT id, substr(text, 1, 60) FROM notes ORDER BY id")?;
    let links = query.query_map([], |row| {
        let (id, start): (u32, String) = row.try_into()?;
        Ok(Link::new(format!("note://{id}"), start))
    })?;
    Ok(links.collect::<Result<_, _>>()?)
}

/// Look for notes that are out of date.
#[prompt]
pub fn tidy(
    /// What the notes are about.
    #[arg(default = "this project")]
    topic: &str,
) -> String {
    format!("Call read_all, and check each note on {topic}. Tell me which no longer hold.")
}
