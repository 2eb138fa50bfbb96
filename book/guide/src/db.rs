use std::path::PathBuf;
use std::sync::Mutex;

use mcp_runtime::prelude::*;
use rusqlite::Connection;

pub type Db = Mutex<Connection>;

#[derive(clap::Args)]
pub struct Options {
    /// The file that holds the notes.
    #[arg(long, default_value = "notes.db")]
    pub db: PathBuf,
}

pub async fn set_up(server: Server, options: Options) -> Result<Server> {
    let db = Connection::open(&options.db).explain("Cannot open the notes. Check --db.")?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL;
        CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT)",
    )?;
    Ok(server.state(Db::new(db)))
}
