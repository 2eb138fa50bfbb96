//! A server that makes text from its author's data, for the tests of `bundle` and of its launcher.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use mcp_runtime::Tool;
use mcp_runtime::prelude::*;

#[derive(clap::Args)]
struct Options {
    /// Your pass to the archive, which is printed on the back of the card that you were sent by post.
    #[arg(long, env = "PASS")]
    pass: String,
    /// The proxy to use.
    #[arg(long, env = "ARCHIVE_PROXY")]
    proxy: Option<String>,
    /// A file that names a table.
    #[arg(long, env = "TABLES")]
    tables: Option<PathBuf>,
    /// How far to shift the hours.
    #[arg(long, default_value_t = -1, allow_negative_numbers = true)]
    shift: i8,
    #[arg(long)]
    needs_variable: bool,
}

struct Archive {
    options: Options,
    table: String,
    /// Only one process may have the archive open.
    _lock: Option<File>,
}

#[handlers]
impl Archive {
    #[tool(description = format!("Query the table {}.", self.table))]
    fn query(&self) -> String {
        format!("{} {}", self.options.pass, self.options.shift)
    }
}

/// Give the id of this process,
/// and of no other.
///
/// A manifest has only the first paragraph.
#[tool]
fn pid() -> u32 {
    std::process::id()
}

/// End the process.
#[tool]
fn exit(code: i32) {
    std::process::exit(code)
}

fn main() -> ExitCode {
    let server = server![pid, exit].name("Packed").version("1.2.0");
    server.description("An archive.").run_with(|mut server, options: Options| {
        if options.needs_variable {
            std::env::var("NEEDED").map_err(|_| "NEEDED is not set")?;
        }
        let lock = options.tables.as_ref().map(File::open).transpose()?;
        lock.as_ref().map(fs4::FileExt::try_lock).transpose()?;
        let table = lock.as_ref().map(std::io::read_to_string).transpose()?.unwrap_or_default();
        if !table.is_empty() {
            let count =
                Tool::blocking(format!("count_{table}"), |_, _| Ok(0)).description("Count.");
            server = server.with(count).title(&table).description(format!("Serves {table}."));
        }
        let server = server.on_stop(async || {
            // Longer than a second signal would allow.
            let is_slow = std::env::var_os("STOP_SLOWLY").is_some();
            tokio::time::sleep(Duration::from_millis(if is_slow { 900 } else { 0 })).await;
            eprintln!("stopped in good order");
        });
        Ok(server.with(Archive { options, table, _lock: lock }))
    })
}
