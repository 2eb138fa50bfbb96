//! Bookmarks in a database.

use std::path::PathBuf;

use mcp_runtime::prelude::*;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool};

#[derive(clap::Args)]
struct Options {
    /// The database's file, which is created if it is missing.
    #[arg(long)]
    db: PathBuf,
}

#[data]
struct Bookmark {
    url: String,
    title: String,
}

/// Keep a bookmark.
#[tool(destructive = false, open_world = false)]
async fn add(
    pool: &SqlitePool,
    /// The page's address.
    url: &str,
    /// What to call it.
    title: &str,
) -> Result<&'static str> {
    let insert = sqlx::query("INSERT INTO bookmarks VALUES (?, ?)").bind(url).bind(title);
    match insert.execute(pool).await {
        Err(sqlx::Error::Database(error)) if error.is_unique_violation() => {
            Err(format!("{url} has a bookmark already.").into())
        }
        outcome => outcome.map(|_| "Kept.").internal(),
    }
}

/// Find the bookmarks whose titles hold a phrase, newest first.
#[tool(read_only, open_world = false)]
async fn search(
    pool: &SqlitePool,
    /// The phrase.
    phrase: &str,
    /// The most bookmarks to give.
    #[arg(default = 20, min = 1, max = 100)]
    limit: u32,
) -> Result<Vec<Bookmark>> {
    let sql = "SELECT url, title FROM bookmarks WHERE instr(lower(title), lower(?))
        ORDER BY rowid DESC LIMIT ?";
    let rows = sqlx::query_as(sql).bind(phrase).bind(limit).fetch_all(pool).await.internal()?;
    Ok(rows.into_iter().map(|(url, title)| Bookmark { url, title }).collect())
}

fn main() -> ExitCode {
    let server = server![add, search].description("Keeps the user's bookmarks.");
    server.run_with(async |server, options: Options| {
        let file = SqliteConnectOptions::new().filename(options.db).create_if_missing(true);
        let pool = SqlitePool::connect_with(file.journal_mode(SqliteJournalMode::Wal)).await;
        let pool = pool.explain("Cannot open the database.")?;
        let schema = "CREATE TABLE IF NOT EXISTS bookmarks (url TEXT UNIQUE, title TEXT)";
        sqlx::query(schema).execute(&pool).await?;
        Ok(server.state(pool).on_stop(async |pool: &SqlitePool| pool.close().await))
    })
}
