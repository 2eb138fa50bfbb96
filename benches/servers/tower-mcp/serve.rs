//! How tower-mcp's servers write results, and are served.

use bench_shared::{has_switch, serve_router};
use serde::Serialize;
use tower_mcp::{
    CallToolResult, Error, HttpTransport, McpRouter, StdioTransport, SyncStdioTransport,
};

pub fn text(text: String) -> Result<CallToolResult, Error> {
    Ok(CallToolResult::text(text))
}

/// `CallToolResult::from_serialize` would indent the text, which is slower and longer.
pub fn structured(value: impl Serialize) -> Result<CallToolResult, Error> {
    let mut result = CallToolResult::text(serde_json::to_string(&value)?);
    result.structured_content = Some(serde_json::to_value(value)?);
    Ok(result)
}

pub fn run(
    router: McpRouter,
    layers: impl FnOnce(HttpTransport) -> HttpTransport + Send + 'static,
) {
    if has_switch("--sync") {
        return SyncStdioTransport::new(router).run_blocking().expect("a clean end");
    }
    bench_shared::run(async {
        if has_switch("--http") {
            let transport = layers(HttpTransport::new(router).stamp_server_info(false));
            serve_router(transport.into_router_at("/mcp")).await;
        } else {
            StdioTransport::new(router).run().await.expect("a clean end");
        }
    });
}
