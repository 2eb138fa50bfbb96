//! The connections, what each may do, and who sees their errors.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use mcp_runtime::prelude::*;
use mcp_runtime::tokio::task::spawn_blocking;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, ErrorCode, OpenFlags};

/// The pragmas whose argument says what to look at. Any other's changes a setting.
const REPORTS: &str = "table_info table_xinfo table_list index_info index_xinfo index_list \
    foreign_key_list foreign_key_check integrity_check quick_check";
/// The pragmas that store a number in the file. A setting would stay on the connection for later
/// calls, and some, such as `journal_mode = OFF`, let a cancelled write damage the database.
const STORED: &str = "user_version application_id";

pub struct Db {
    path: PathBuf,
    /// The one connection that can write. It closes last, and so removes the `-wal` file.
    writer: Mutex<Option<Connection>>,
    known_tables: Mutex<Vec<String>>,
}

impl Db {
    pub async fn open(path: PathBuf) -> Result<Self> {
        let failure = format!("Cannot open the database {}.", path.display());
        let opened = spawn_blocking(move || -> Result<Self> {
            // This also keeps SQLite from giving `:memory:` or `file:..` a meaning of their own.
            let path = path.canonicalize()?;
            let writer = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            let known_tables = Mutex::new(tables(&writer)?);
            Ok(Self { path, writer: Mutex::new(Some(writer)), known_tables })
        });
        opened.await?.explain(failure)
    }

    pub async fn close(&self) -> Result<()> {
        let Some(writer) = self.writer.lock()?.take() else { return Ok(()) };
        // Closing copies the `-wal` file into the database, which can take a while.
        let closed = spawn_blocking(move || {
            // The writer learns only by reading that another program has turned WAL on.
            let _ = tables(&writer);
            writer.close().map_err(|(_, error)| error)
        });
        Ok(closed.await??)
    }

    /// Lends a connection that cannot write. Each call has its own, so a slow one holds up no other.
    pub fn read<T>(&self, ctx: &Context, work: impl Work<T>) -> Result<T> {
        run(&self.reader()?, ctx, work)
    }

    pub fn write<T>(&self, ctx: &Context, work: impl Work<T>) -> Result<T> {
        run(self.writer.lock()?.as_ref().ok_or("The database is closed.")?, ctx, work)
    }

    pub fn tables(&self) -> Result<Vec<String>> {
        tables(&self.reader()?).or_else(blame)
    }

    /// Whether the tables differ from when this was last asked.
    pub fn tables_changed(&self) -> Result<bool> {
        let mut known = self.known_tables.lock()?;
        Ok(std::mem::replace(&mut *known, self.tables()?) != *known)
    }

    fn reader(&self) -> Result<Connection> {
        connect(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY).or_else(blame)
    }
}

pub trait Work<T>: FnOnce(&Connection) -> rusqlite::Result<T> {}
impl<T, F: FnOnce(&Connection) -> rusqlite::Result<T>> Work<T> for F {}

fn connect(path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, flags)?;
    let reads_only = flags.contains(OpenFlags::SQLITE_OPEN_READ_ONLY);
    // Opening read-only protects only this file. `ATTACH` and `VACUUM INTO` reach others, and some
    // pragmas act on the whole process as soon as they are parsed.
    connection.authorizer(Some(move |asked: AuthContext<'_>| match asked.action {
        // A plain `VACUUM` attaches a temporary file, which has no name.
        AuthAction::Attach { filename: "" } if !reads_only => Authorization::Allow,
        // An `ATTACH` whose file is computed arrives as `Unknown`.
        AuthAction::Attach { .. } | AuthAction::Unknown { .. } => Authorization::Deny,
        AuthAction::Pragma { pragma_name: name, pragma_value: Some(_) } => {
            let is_in = |list: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(name));
            let is_allowed = is_in(REPORTS) || (!reads_only && is_in(STORED));
            if is_allowed { Authorization::Allow } else { Authorization::Deny }
        }
        // A temporary table would take the writes meant for a real one, and no query would see it.
        AuthAction::Insert { .. } if asked.database_name == Some("temp") => Authorization::Deny,
        _ => Authorization::Allow,
    }))?;
    Ok(connection)
}

/// Does the work, unless or until the call is cancelled.
fn run<T>(connection: &Connection, ctx: &Context, work: impl Work<T>) -> Result<T> {
    if ctx.is_cancelled() {
        return Err("The call was cancelled.".into());
    }
    let ctx = ctx.clone();
    connection.progress_handler(1000, Some(move || ctx.is_cancelled()))?;
    let outcome = work(connection);
    connection.progress_handler(0, None::<fn() -> bool>)?;
    outcome.or_else(blame)
}

fn tables(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT name FROM sqlite_schema
        WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name";
    connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}

/// A mistake in the SQL goes to the model, which can mend it. A fault of the disk goes to the log.
fn blame<T>(error: rusqlite::Error) -> Result<T> {
    use ErrorCode::*;
    match error.sqlite_error_code() {
        Some(SystemIoFailure | DiskFull | CannotOpen | DatabaseCorrupt | NotADatabase) => {
            Err(error).internal()
        }
        Some(AuthorizationForStatementDenied) => {
            Err("No tool can reach another file, change a setting or make anything temporary."
                .into())
        }
        _ => Err(error.to_string().into()),
    }
}
