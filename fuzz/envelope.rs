//! Any bytes: the server writes only JSON, goes on serving, and answers every plain request.

#![no_main]

use std::sync::LazyLock;

use mcp_fuzz::Harness;
use mcp_runtime::prelude::*;
use serde_json::Value;

/// Give the text back.
#[tool]
fn echo(text: String, list: Option<Vec<u16>>) -> String {
    format!("{text} {list:?}")
}

/// Ask.
#[tool]
async fn ask(ctx: &Context) -> Result<bool> {
    ctx.progress(1, 2);
    // Only a stateless question is answered at once, with `input_required`.
    Ok(ctx.client().revision() == mcp_runtime::Revision::V2026_07_28
        && ctx.confirm("Sure?").await?)
}

#[prompt]
fn greet(loud: bool) -> String {
    loud.to_string()
}

static SERVER: LazyLock<Harness> = LazyLock::new(|| {
    Harness::new(
        server![echo, ask, greet]
            .limits(|limits| (limits.message_size, limits.streams) = (2000, 0)),
    )
});

#[data]
#[serde(deny_unknown_fields)]
struct Request {
    jsonrpc: Value,
    id: u32,
    method: String,
    params: Value,
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let is_one_object = bytes.starts_with(b"{") && !bytes.contains(&b'\n');
    // The id of a refused message is found only under its plain spelling.
    let is_plain = is_one_object && !bytes.windows(4).any(|four| four == br"\u00");
    if let (true, Ok(Request { id, .. })) = (is_plain, serde_json::from_slice(bytes)) {
        SERVER.until(bytes, |line| line.starts_with(&format!(r#"{{"jsonrpc":"2.0","id":{id},"#)));
    } else {
        let ping = br#"{"jsonrpc":"2.0","id":"still here","method":"ping"}"#;
        SERVER.until(&[bytes, b"\n", ping].concat(), |line| line.contains("still here"));
    }
});
