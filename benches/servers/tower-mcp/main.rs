//! `examples/bench.rs` in tower-mcp.

mod serve;

use bench_shared::{self as work, Rows, Summary, args};
use tower_mcp::{Error, McpRouter, ToolBuilder};

use crate::serve::{structured, text};

fn tool(name: &str, title: &str, description: &str) -> ToolBuilder {
    ToolBuilder::new(name).title(title).description(description).read_only()
}

fn router() -> McpRouter {
    let tools = [
        tool("add", "Add", "Add two integers.")
            .handler(async |args: args::Add| text(work::add(args.a, args.b).map_err(Error::tool)?))
            .build(),
        tool("echo", "Echo", "Give the text back.")
            .handler(async |args: args::Echo| text(args.text))
            .build(),
        tool("summarize", "Summarize", "Count orders and total their value.")
            .output_schema_for::<Summary>()
            .handler(async |args: args::Summarize| structured(work::summarize(&args.orders)))
            .build(),
        tool("rows", "Rows", "Make up some orders.")
            .output_schema_for::<Rows>()
            .handler(async |args: args::Count| structured(work::rows(args.n)))
            .build(),
        tool("print", "Print", "Write to standard output.")
            .handler(async |_: args::Nothing| text(work::print()))
            .build(),
        tool("panic", "Panic", "Panic.")
            .handler(async |_: args::Nothing| text(work::panic()))
            .build(),
        tool("block", "Block", "Block the thread for a while.")
            .handler(async |args: args::Wait| text(work::block(args.ms)))
            .build(),
        tool("sleep", "Sleep", "Wait for a while without blocking.")
            .handler(async |args: args::Wait| text(work::sleep(args.ms).await))
            .build(),
    ];
    let fillers = (0..40).map(|number| {
        tool(&format!("filler{number}"), "Filler", "Repeat a query and its limit.")
            .handler(async |args: args::Filler| text(work::filler(&args.query, args.limit)))
            .build()
    });
    let router = McpRouter::new().server_info("bench", "0.0.0");
    tools.into_iter().chain(fillers).fold(router, McpRouter::tool)
}

fn main() {
    serve::run(router(), |transport| transport);
}
