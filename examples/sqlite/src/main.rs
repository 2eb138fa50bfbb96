//! A SQLite database for a model: a server that opens something at its start and closes it at its end.
//!
//! ```text
//! cargo run --example sqlite -- --db FILE
//! ```

mod db;
mod rows;

use std::path::PathBuf;

use mcp_runtime::{prelude::*, tracing, uri};

use crate::db::Db;
use crate::rows::{Cell, Rows, changes, select};

#[derive(clap::Args)]
struct Options {
    /// The database's file, which must exist.
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
}

#[tool(
    title = "Query the database",
    description = about_query(db)?,
    read_only,
    open_world = false,
    paged
)]
fn query(
    db: &Db,
    /// One SQLite statement, with a `?` for each value.
    sql: &str,
    /// The values, in order. Any can be null.
    params: Option<Vec<Cell>>,
    ctx: &Context,
) -> Result<Rows> {
    announce_tables(db, ctx);
    db.read(ctx, |connection| select(connection, sql, &params.unwrap_or_default()))
}

fn about_query(db: &Db) -> Result<String> {
    // Hosts cut long descriptions, so a large database names only its first tables.
    let tables = db.tables()?;
    let named = &tables[..tables.len().min(50)];
    let rest = if named.len() < tables.len() { ", and more in sqlite_schema" } else { "" };
    Ok(format!("Run SQL that only reads, and get its rows. The tables and views: {named:?}{rest}."))
}

/// Has `query` described afresh if the tables have changed, whichever program changed them.
fn announce_tables(db: &Db, ctx: &Context) {
    let announce = || -> Result<()> {
        if db.tables_changed()? {
            ctx.server().resource_list_changed();
            ctx.server().replace(group![query])?;
        }
        Ok(())
    };
    // A write that succeeded must not be reported as failed, or the model would repeat it.
    announce().unwrap_or_else(|error| tracing::warn!("Cannot announce the tables: {error:#}"));
}

/// Run SQL that changes data or tables, commit it, and get the number of rows that it changed.
#[tool(title = "Change the database", destructive, open_world = false)]
fn execute(
    db: &Db,
    /// One SQLite statement, with a `?` for each value.
    sql: &str,
    /// The values, in order. Any can be null.
    params: Option<Vec<Cell>>,
    ctx: &Context,
) -> Result<u64> {
    let count =
        db.write(ctx, |connection| changes(connection, sql, &params.unwrap_or_default()))?;
    announce_tables(db, ctx);
    Ok(count)
}

#[data]
struct Table {
    columns: Rows,
    foreign_keys: Rows,
    indexes: Rows,
}

/// Get the columns, keys and indexes of a table or view.
#[tool(title = "Describe a table", read_only, open_world = false)]
fn describe_table(
    db: &Db,
    /// Its name, without quotes.
    name: &str,
    ctx: &Context,
) -> Result<Table> {
    let table = db.read(ctx, |connection| {
        let ask = |sql| select(connection, sql, &[Cell::Text(name.into())]);
        Ok(Table {
            columns: ask("SELECT name, type, `notnull` AS not_null, dflt_value AS `default`,
                pk AS primary_key FROM pragma_table_xinfo(?)")?,
            foreign_keys: ask("SELECT id, `from`, `table`, `to`, on_update, on_delete
                FROM pragma_foreign_key_list(?)")?,
            indexes: ask("SELECT list.name, `unique`, partial, info.name AS `column`
                FROM pragma_index_list(?) list, pragma_index_info(list.name) info")?,
        })
    })?;
    if table.columns.rows.is_empty() {
        return Err(format!("There is no table {name:?}. sqlite_schema lists them all.").into());
    }
    Ok(table)
}

/// The SQL that creates a table or view, with its indexes and triggers.
// The name never becomes a path, so `/tmp` and `a/../b` are as good as any.
#[resource("sqlite://table/{name}", mime_type = "application/sql", list = links, allow_any_path)]
fn table(db: &Db, #[arg(complete = names)] name: &str, ctx: &Context) -> Result<Option<String>> {
    let sql = "SELECT group_concat(sql || ';', char(10) ORDER BY rowid) FROM sqlite_schema
        WHERE tbl_name = ? COLLATE NOCASE";
    db.read(ctx, |connection| connection.query_row(sql, [name], |row| row.get(0)))
}

fn links(db: &Db) -> Result<Vec<Link>> {
    // SQLite allows an empty name, which no URI can hold.
    let names = db.tables()?.into_iter().filter(|name| !name.is_empty());
    names.map(|name| Ok(Link::new(uri("sqlite://table/{name}", &name)?, name))).collect()
}

fn names(db: &Db, typed: &str) -> Result<Vec<String>> {
    let typed = typed.to_lowercase();
    Ok(db.tables()?.into_iter().filter(|name| name.to_lowercase().starts_with(&typed)).collect())
}

fn main() -> ExitCode {
    let server = server![query, execute, describe_table, table];
    server.description("Reads and changes a SQLite database.").run_with(
        async |server, options: Options| {
            let db = Db::open(options.db).await?;
            Ok(server.state(db).on_stop(async |db: &Db| db.close().await))
        },
    )
}
