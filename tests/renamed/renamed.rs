//! The macros work in a package that knows mcp-runtime by another name.

use my_mcp::prelude::*;
use my_mcp::testing::{TestClient, json};

#[data]
struct Size {
    width: u32,
}

#[data]
#[serde(tag = "kind")]
enum Shape {
    #[serde(alias = "square")]
    Square {
        #[serde(flatten)]
        size: Option<Size>,
    },
}

/// Give a shape back.
#[tool(meta("owner" = "tests"))]
fn echo(#[arg(flatten)] shape: Shape) -> Shape {
    shape
}

/// Ask for a poem.
#[cfg(test)]
#[prompt]
async fn poem(#[arg(default = 4, min = 1)] lines: u8) -> String {
    format!("Write {lines} lines.")
}

struct Notes;

#[handlers]
impl Notes {
    /// A note.
    #[resource("note://{name}")]
    fn note(&self, name: String) -> String {
        name
    }
}

#[test]
fn each_macro_finds_the_renamed_crate() {
    let mut client = TestClient::new(server![echo].with(group![poem]).with(Notes));
    let square = json!({"kind": "Square", "width": 2});
    assert_eq!(client.call("echo", &square).data::<my_mcp::serde_json::Value>(), square);
    assert_eq!(client.prompt("poem", ()).text(), "Write 4 lines.");
    assert_eq!(client.read("note://a").text(), "a");
}
