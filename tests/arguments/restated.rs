//! Limits and defaults are also in descriptions, as Codex shows a model nothing else of them.

use mcp_runtime::prelude::*;
use mcp_runtime::testing::TestClient;
use serde_json::Value;

#[data]
struct Inner {
    #[schemars(range(max = 9))]
    depth: i64,
}

/// Do nothing.
#[tool]
#[expect(clippy::too_many_arguments, unused_variables, reason = "only the schema matters")]
fn limited(
    /// How many
    #[arg(min = 1, max = 100, default = 20)]
    both: u32,
    /// From 1 to 1,000, and 20 by default.
    #[arg(min = 1, max = 1000, default = 20)]
    said: u32,
    /// Up to 100 of them.
    #[arg(max = 10)]
    other_number: i64,
    /// Any byte.
    natural: u8,
    #[arg(min = 0.5, default = 2.0)] fraction: f64,
    #[arg(max_length = 1, default = "a")] text: String,
    #[arg(min_items = 2)] list: Vec<String>,
    pair: [bool; 2],
    inner: Inner,
) -> Inner {
    inner
}

#[test]
fn what_the_author_has_not_said_is_added() {
    let mut client = TestClient::new(server![limited]);
    let tool: Value = client.tools().remove(0);
    let arguments = &tool["inputSchema"]["properties"];
    for (name, description) in [
        ("both", "How many. (from 1 to 100; default 20)"),
        ("said", "From 1 to 1,000, and 20 by default."),
        ("other_number", "Up to 100 of them. (at most 10)"),
        ("natural", "Any byte."),
        ("fraction", "(at least 0.5; default 2)"),
        ("text", r#"(at most 1 character; default "a")"#),
        ("list", "(at least 2 items)"),
        ("pair", "(exactly 2 items)"),
    ] {
        assert_eq!(arguments[name]["description"], description);
    }
    assert_eq!(arguments["inner"]["properties"]["depth"]["description"], "(at most 9)");
    assert_eq!(tool["outputSchema"]["properties"]["depth"].get("description"), None);
}
