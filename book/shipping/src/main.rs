//! The server that the recipes in this folder ship, as the package `greeter`.

use mcp_runtime::prelude::*;

// ANCHOR: options
#[derive(clap::Args)]
struct Account {
    /// Your key for the greeting service.
    #[arg(long, env = "API_KEY")]
    api_key: String,
}
// ANCHOR_END: options

/// Greet somebody.
#[tool(read_only)]
fn greet(account: &Account, name: &str) -> String {
    format!("Hello, {name}. Your key has {} characters.", account.api_key.chars().count())
}

fn main() -> ExitCode {
    server![greet].run_with(|server, account: Account| Ok(server.state(account)))
}
