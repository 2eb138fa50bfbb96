//! How rmcp's servers are served.

use std::sync::Arc;

use bench_shared::{has_switch, serve_axum, serve_http};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt};

pub fn run(server: impl ServerHandler) {
    bench_shared::run(async {
        if has_switch("--http") {
            let server = Arc::new(server);
            // JSON responses are only to be had without sessions.
            let config = StreamableHttpServerConfig::default()
                .with_legacy_session_mode(has_switch("--sessions"))
                .with_json_response(true)
                .with_sse_retry(None);
            let sessions = Arc::new(LocalSessionManager::default());
            let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
            if has_switch("--axum") { serve_axum(service).await } else { serve_http(service).await }
        } else {
            let running = server.serve(rmcp::transport::io::stdio_pipes()).await.expect("a client");
            running.waiting().await.expect("a clean end");
        }
    });
}
