//! Starts another MCP server, and offers its tools.

use mcp_runtime::serde_json::{Map, Value};
use mcp_runtime::{Arg, Tool, ToolResult, prelude::*, tracing};
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{Peer, RoleClient, ServiceExt};
use tokio::{process::Command, sync::Mutex};

#[derive(clap::Args)]
struct Options {
    /// The other server's program.
    #[arg(long)]
    program: String,
    /// One of its arguments. Repeatable.
    #[arg(long, allow_hyphen_values = true)]
    arg: Vec<String>,
}

/// Calls go through clones of its `Peer`. Only closing needs the lock.
type Upstream = Mutex<RunningService<RoleClient, ()>>;

async fn call(peer: &Peer<RoleClient>, request: CallToolRequestParams) -> Result<ToolResult> {
    let result = peer.call_tool(request).await.explain("The other server failed.")?;
    ToolResult::from_protocol(&result)
}

fn forward(peer: Peer<RoleClient>, theirs: rmcp::model::Tool) -> Tool {
    let request = CallToolRequestParams::new(theirs.name.clone());
    let ours = Tool::new(theirs.name.clone(), move |mut arguments, _| {
        let (peer, request) = (peer.clone(), request.clone());
        async move { call(&peer, request.with_arguments(arguments.take_flattened()?)).await }
    });
    let hints = theirs.annotations.unwrap_or_default();
    ours.description(theirs.description.unwrap_or(theirs.name))
        .arg(Arg::<Map<String, Value>>::flatten())
        .input_schema(Value::Object((*theirs.input_schema).clone()))
        .read_only(hints.read_only_hint == Some(true))
}

fn main() -> ExitCode {
    let server = server![].description("Offers the tools of another MCP server.");
    server.run_with(async |mut server: Server, options: Options| {
        let mut command = Command::new(&options.program);
        command.args(&options.arg);
        let failure = format!("Cannot start {} as an MCP server.", options.program);
        let child = TokioChildProcess::new(command).explain(&failure)?;
        let client = ().serve(child).await.explain(&failure)?;
        for tool in client.list_all_tools().await? {
            // A tool that this SDK refuses is left out, where `with` would stop the server.
            if let Err(error) = server.handle().add(forward(client.peer().clone(), tool)) {
                tracing::warn!("{error}");
            }
        }
        Ok(server.state(Upstream::new(client)).on_stop(async |upstream: &Upstream| {
            upstream.lock().await.close().await?;
            Ok(())
        }))
    })
}
