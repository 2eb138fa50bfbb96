//! `words`, a program that is not async, which gains `words mcp`.

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Count the words in a text.
    Count { text: String },
    /// Serve the counter to a model.
    Mcp(mcp_runtime::Cli),
}

fn main() -> ExitCode {
    match Command::parse() {
        Command::Count { text } => {
            println!("{}", mcp::count(&text));
            ExitCode::SUCCESS
        }
        Command::Mcp(cli) => mcp::run(cli),
    }
}

mod mcp {
    use mcp_runtime::prelude::*;

    /// Count the words in a text.
    #[tool(read_only)]
    pub fn count(
        /// The text.
        text: &str,
    ) -> usize {
        text.split_whitespace().count()
    }

    #[tokio::main]
    pub async fn run(cli: mcp_runtime::Cli) -> ExitCode {
        cli.run(server![count].description("Counts words.")).await
    }
}
