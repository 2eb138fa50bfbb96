//! `mytool`, a program with commands of its own, one of which is an MCP server.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use mcp_runtime::prelude::*;

/// Keeps a list of words.
#[derive(Parser)]
struct Program {
    /// The file that holds the list.
    #[arg(long, global = true, default_value = "words.txt")]
    file: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print how many words there are.
    Count,
    /// Serve the list to a model.
    Mcp(mcp_runtime::Cli<McpOptions>),
}

#[derive(Args)]
struct McpOptions {
    /// The most words that one search gives.
    #[arg(long, default_value_t = 20)]
    most: usize,
}

struct Words(Vec<String>);

impl Words {
    async fn load(file: PathBuf) -> Result<Self> {
        let text = tokio::task::spawn_blocking(|| std::fs::read_to_string(file)).await?;
        Ok(Self(text.explain("Cannot read the list.")?.lines().map(String::from).collect()))
    }
}

/// Find the words that start with some letters.
#[tool(read_only)]
fn search(
    words: &Words,
    options: &McpOptions,
    /// The letters.
    start: &str,
) -> Vec<String> {
    words.0.iter().filter(|word| word.starts_with(start)).take(options.most).cloned().collect()
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let Program { file, command } = Program::parse();
    match command {
        Command::Count => {
            println!("{}", Words::load(file).await?.0.len());
            Ok(ExitCode::SUCCESS)
        }
        Command::Mcp(cli) => {
            let server = server![search].name("mytool").description("Searches a list of words.");
            let served = cli.run_with(server, async |server, options| {
                Ok(server.state(Words::load(file).await?).state(options))
            });
            Ok(served.await)
        }
    }
}
