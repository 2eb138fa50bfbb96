//! How turbomcp's servers are served.

use std::os::fd::AsFd;

use bench_shared::{has_switch, serve_router};
use tokio::io::BufReader;
use tokio::net::unix::pipe;
use turbomcp::http::{HttpConfig, router};
use turbomcp::{DefaultCodec, LegacySessionAdapter, McpServerCore, VersionDispatcher};
use turbomcp_transport_stdio::LineTransport;

/// Standard input and output on the reactor. `run_stdio` would hop to the blocking pool for each
/// read and write, which rmcp and tower-mcp avoid.
fn pipes() -> std::io::Result<(pipe::Receiver, pipe::Sender)> {
    let input = pipe::Receiver::from_owned_fd(std::io::stdin().as_fd().try_clone_to_owned()?)?;
    let output = pipe::Sender::from_owned_fd(std::io::stdout().as_fd().try_clone_to_owned()?)?;
    Ok((input, output))
}

pub async fn serve(dispatcher: VersionDispatcher<impl McpServerCore>) {
    if has_switch("--http") {
        return serve_router(router(dispatcher, HttpConfig::new())).await;
    }
    let (input, output) = pipes().expect("pipes as standard input and output");
    // A whole pipe's worth for each read.
    let input = BufReader::with_capacity(64 << 10, input);
    let lines = LineTransport::new(input, output, DefaultCodec::default());
    turbomcp::serve(lines, LegacySessionAdapter::new(dispatcher)).await.expect("a clean end");
}
