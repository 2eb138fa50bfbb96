//! `#[cfg]` and `#[cfg_attr]`. Here `test` holds.

use crate::Client;
use mcp_runtime::prelude::*;
use serde_json::json;

/// Is absent.
#[tool]
#[cfg(not(test))]
fn absent(value: Missing) {}

/// Is present.
#[cfg_attr(test, tool(title = "Present"))]
fn present(
    #[cfg(not(test))] gone: Missing,
    #[cfg(test)]
    #[cfg_attr(test, arg(default = 4), doc = "Kept.")]
    #[cfg_attr(not(test), arg(default = 5))]
    kept: u8,
) -> u8 {
    kept
}

struct Platform;

#[handlers]
impl Platform {
    /// One of two.
    #[cfg(test)]
    #[tool]
    fn which(&self, #[cfg(not(test))] gone: Missing) -> &'static str {
        "test"
    }

    /// The other.
    #[tool]
    #[cfg(not(test))]
    fn which(&self) -> Missing {}

    /// Is marked conditionally.
    #[cfg_attr(test, cfg_attr(test, tool))]
    fn marked(&self) -> u8 {
        self.unmarked()
    }

    #[cfg_attr(not(test), tool)]
    fn unmarked(&self) -> u8 {
        1
    }

    #[resource("os://{name}")]
    fn os(#[cfg(test)] name: String, #[cfg(not(test))] name: Missing) -> String {
        name
    }
}

#[test]
fn free_functions_and_their_parameters_follow_conditions() {
    let mut client = Client::connect(server![
        #[cfg(not(test))]
        absent,
        #[cfg(test)]
        present
    ]);
    assert_eq!(client.names("tools"), ["present"]);
    assert_eq!(
        client.tool("present")["inputSchema"]["properties"]["kept"]["description"],
        "Kept. (default 4)"
    );
    assert_eq!(client.text("present", json!({})), "4");
}

#[test]
fn methods_and_their_parameters_follow_conditions() {
    let mut client = Client::of(Platform);
    assert_eq!(client.names("tools"), ["which", "marked"]);
    assert_eq!(client.text("which", json!({})), "test");
    assert_eq!(client.read("os://x")["contents"][0]["text"], "x");
}
