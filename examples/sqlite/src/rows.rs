//! Runs a model's SQL, and carries SQLite's values through JSON without loss.

use mcp_runtime::{Base64, Quoted, data};
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, Error, Result, Statement, ToSql, ffi, params_from_iter};

/// A query can give rows without end, so one whose result takes more memory than this fails.
const MOST_BYTES: usize = 32 << 20;

#[data]
#[serde(untagged, expecting = "expected a plain value, or a valid `integer`, `real` or `base64`")]
pub enum Cell {
    Null,
    Boolean(bool),
    Integer(i64),
    Real(f64),
    Text(String),
    /// An integer from 2^53 up, which JavaScript would round if it were bare.
    Long {
        integer: Quoted<i64>,
    },
    /// "inf" or "-inf".
    Infinite {
        real: Quoted<f64>,
    },
    /// A blob.
    Blob {
        base64: Base64,
    },
}

impl From<ValueRef<'_>> for Cell {
    fn from(value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(n) if n.unsigned_abs() < 1 << 53 => Self::Integer(n),
            ValueRef::Integer(n) => Self::Long { integer: Quoted(n) },
            ValueRef::Real(x) if x.is_finite() => Self::Real(x),
            ValueRef::Real(x) => Self::Infinite { real: Quoted(x) },
            ValueRef::Text(bytes) => String::from_utf8(bytes.into())
                .map_or_else(|_| ValueRef::Blob(bytes).into(), Self::Text),
            ValueRef::Blob(bytes) => Self::Blob { base64: Base64(bytes.into()) },
        }
    }
}

impl ToSql for Cell {
    fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
        match self {
            Self::Null => rusqlite::types::Null.to_sql(),
            Self::Boolean(flag) => flag.to_sql(),
            Self::Integer(n) | Self::Long { integer: Quoted(n) } => n.to_sql(),
            Self::Real(x) | Self::Infinite { real: Quoted(x) } => x.to_sql(),
            Self::Text(text) => text.to_sql(),
            Self::Blob { base64 } => base64.0.to_sql(),
        }
    }
}

#[data]
pub struct Rows {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

pub fn select(connection: &Connection, sql: &str, params: &[Cell]) -> Result<Rows> {
    let mut statement = prepare(connection, sql)?;
    if !statement.readonly() {
        return Err(refusal("This statement writes, so it needs `execute`."));
    }
    let columns: Vec<_> = statement.column_names().into_iter().map(String::from).collect();
    let mut bytes = 0;
    let mut keep = |value: ValueRef<'_>| {
        bytes += size_of::<Cell>() + value.as_bytes().map_or(0, <[u8]>::len);
        let kept = (bytes <= MOST_BYTES).then(|| value.into());
        kept.ok_or_else(|| refusal("The result is too large. Add a LIMIT, or select less."))
    };
    let rows = statement.query_map(params_from_iter(params), |row| {
        (0..columns.len()).map(|column| keep(row.get_ref(column)?)).collect()
    });
    Ok(Rows { rows: rows?.collect::<Result<_>>()?, columns })
}

/// Runs a statement to its end, and gives the number of rows that it changed.
pub fn changes(connection: &Connection, sql: &str, params: &[Cell]) -> Result<u64> {
    let before = connection.total_changes();
    // `Statement::execute` would write and then fail, for a statement with `RETURNING`.
    let mut statement = prepare(connection, sql)?;
    let outcome: Result<()> = statement.query_map(params_from_iter(params), |_| Ok(()))?.collect();
    // After a statement such as `CREATE TABLE`, `changes` still counts an earlier one's rows.
    let count = if connection.total_changes() == before { 0 } else { connection.changes() };
    // `OR FAIL` keeps what it wrote before the conflict.
    outcome.map_err(|error| match count {
        0 => error,
        _ => refusal(&format!("{error}. Rows changed before that, which stay: {count}.")),
    })?;
    // An open transaction would take in later calls' writes, and lose them when the server ends.
    if !connection.is_autocommit() {
        connection.execute_batch("ROLLBACK")?;
        return Err(refusal("Each call is a transaction of its own, so leave this one out."));
    }
    Ok(count)
}

fn prepare<'a>(connection: &'a Connection, sql: &str) -> Result<Statement<'a>> {
    let statement = connection.prepare(sql)?;
    statement.expanded_sql().ok_or_else(|| refusal("The SQL has no statement."))?;
    Ok(statement)
}

fn refusal(message: &str) -> Error {
    Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_ERROR), Some(message.into()))
}
