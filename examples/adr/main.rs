//! Keeps a project's Architecture Decision Records: tools, resources, prompts, completion and
//! subscriptions in one server.
//!
//! ```text
//! cargo run --example adr -- --root /path/to/project
//! ```
//!
//! To learn the framework, read this file and then `server.rs`. This one takes options, builds the
//! state and starts background work; that one has every tool, resource and prompt.
//!
//! The rest is ordinary Rust that you need not open: `folder` finds the records, `read` understands
//! one, `store` keeps a `catalog` of them fresh, `report` and `view` turn that into replies, `write`
//! changes files through `disk`, and `watch` notices changes.

mod catalog;
mod disk;
mod folder;
mod read;
mod report;
mod server;
mod store;
mod view;
mod watch;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use mcp_runtime::prelude::*;

use crate::server::Decisions;
use crate::store::Store;

/// A failure is a sentence for the model, which gives the cause and the remedy.
type Outcome<T> = Result<T, String>;

// These join the options that every server has, such as `--max-result`, and `install` passes them on.
#[derive(clap::Args)]
struct Options {
    /// The project [default: $CLAUDE_PROJECT_DIR, else the one around the working directory]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The folder of records, from the project [default: where its settings or its records are]
    // Not hinted as a path, or `install` would make it absolute from the working directory.
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::Other)]
    dir: Option<PathBuf>,
}

impl Options {
    fn open(self) -> Result<Store> {
        let is_chosen = self.root.is_some() || self.dir.is_some();
        let root = match self.root {
            Some(root) => root,
            // A host starts its servers wherever the user happens to be, which may be a subfolder.
            None => {
                let from_host =
                    std::env::var_os("CLAUDE_PROJECT_DIR").filter(|dir| !dir.is_empty());
                let start = std::path::absolute(from_host.unwrap_or(".".into()))?;
                folder::project_around(&start, self.dir.as_deref())
            }
        };
        Ok(Store::new(&root, self.dir.as_deref(), is_chosen)?)
    }
}

fn main() -> ExitCode {
    // The list is empty because the handlers are methods of `Decisions`, which needs the options.
    server![].description("Reads and writes a project's Architecture Decision Records.").run_with(
        |server, options: Options| {
            // An error here ends the program with its message.
            let store = Arc::new(options.open()?);
            let decisions = Decisions { store: store.clone() };
            // Read before serving, so that every later change is news. Requests report any failure.
            let seen = store.catalog().map(|catalog| catalog.adrs).unwrap_or_default();

            // Hosts put the instructions before the model at the start of a conversation.
            let server = server.instructions(decisions.instructions()).with(decisions);
            // Hosts cut a long result. This sends it in pages, with a tool that reads on.
            let server = server.paged();
            // The handle reaches clients from outside any request. Watching blocks, so it gets a thread.
            Ok(server.background(|handle| async move {
                std::thread::spawn(move || {
                    watch::run(&store, seen, |changed| server::announce(&handle, changed))
                });
            }))
        },
    )
}
