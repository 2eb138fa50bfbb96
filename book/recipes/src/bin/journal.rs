//! `journal`, a program with a database and commands of its own, which gains `journal mcp`.

use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clap::{Parser, Subcommand};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool};

/// Keeps a journal.
#[derive(Parser)]
struct Program {
    /// The database's file, which is created if it is missing.
    #[arg(long, global = true, default_value = "journal.db")]
    db: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Add entries.
    Add { entries: Vec<String> },
    /// Serve the journal to a model.
    Mcp(mcp_runtime::Cli),
}

async fn connect(path: &Path) -> anyhow::Result<SqlitePool> {
    let file = SqliteConnectOptions::new().filename(path).create_if_missing(true);
    let pool = SqlitePool::connect_with(file.journal_mode(SqliteJournalMode::Wal)).await;
    let pool = pool.context("Cannot open the journal.")?;
    let schema = "CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, text TEXT)";
    sqlx::query(schema).execute(&pool).await?;
    Ok(pool)
}

#[tokio::main]
async fn main() -> anyhow::Result<std::process::ExitCode> {
    let Program { db, command } = Program::parse();
    match command {
        Command::Add { entries } => {
            let pool = connect(&db).await?;
            for entry in entries {
                let insert = sqlx::query("INSERT INTO entries (text) VALUES (?)");
                insert.bind(entry).execute(&pool).await?;
            }
            pool.close().await;
            Ok(std::process::ExitCode::SUCCESS)
        }
        Command::Mcp(cli) => Ok(mcp::run(cli, &db).await),
    }
}

// A module of its own keeps the prelude's `Result` and `Context` apart from the program's.
mod mcp {
    use std::path::Path;

    use mcp_runtime::prelude::*;
    use sqlx::SqlitePool;

    #[data]
    struct Entry {
        id: u32,
        text: String,
    }

    /// Find the entries that hold a phrase, oldest first.
    #[tool(read_only, open_world = false, paged)]
    async fn search(
        pool: &SqlitePool,
        /// The phrase. Leave it out for every entry.
        phrase: Option<&str>,
    ) -> Result<Vec<Entry>> {
        let sql = "SELECT id, text FROM entries WHERE instr(lower(text), lower(?)) ORDER BY id";
        let query = sqlx::query_as(sql).bind(phrase.unwrap_or(""));
        let rows = query.fetch_all(pool).await.internal()?;
        Ok(rows.into_iter().map(|(id, text)| Entry { id, text }).collect())
    }

    async fn set_up(server: Server, db: &Path) -> Result<Server> {
        let pool = crate::connect(db).await?;
        Ok(server.state(pool).on_stop(async |pool: &SqlitePool| pool.close().await))
    }

    pub async fn run(cli: mcp_runtime::Cli, db: &Path) -> ExitCode {
        let server = server![search].description("Searches the user's journal.");
        // `()` takes the place of options, as `mcp` has none of its own.
        cli.run_with(server, |server, ()| set_up(server, db)).await
    }
}
