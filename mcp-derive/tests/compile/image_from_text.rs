use mcp_runtime::prelude::*;

fn main() {
    Content::image(String::from("AQID"), "image/png");
}
