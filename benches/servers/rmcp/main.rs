//! `examples/bench.rs` in rmcp.

mod serve;

use bench_shared::{self as work, Rows, Summary, args};
use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};

struct Bench {
    router: ToolRouter<Self>,
}

#[tool_router]
impl Bench {
    /// Add two integers.
    #[tool(title = "Add", annotations(read_only_hint = true))]
    fn add(&self, Parameters(args): Parameters<args::Add>) -> Result<String, String> {
        Ok(work::add(args.a, args.b)?)
    }

    /// Give the text back.
    #[tool(title = "Echo", annotations(read_only_hint = true))]
    fn echo(&self, Parameters(args): Parameters<args::Echo>) -> String {
        args.text
    }

    /// Count orders and total their value.
    #[tool(title = "Summarize", annotations(read_only_hint = true))]
    fn summarize(&self, Parameters(args): Parameters<args::Summarize>) -> Json<Summary> {
        Json(work::summarize(&args.orders))
    }

    /// Make up some orders.
    #[tool(title = "Rows", annotations(read_only_hint = true))]
    fn rows(&self, Parameters(args): Parameters<args::Count>) -> Json<Rows> {
        Json(work::rows(args.n))
    }

    /// Write to standard output.
    #[tool(title = "Print", annotations(read_only_hint = true))]
    fn print(&self) -> String {
        work::print()
    }

    /// Panic.
    #[tool(title = "Panic", annotations(read_only_hint = true))]
    fn panic(&self) -> String {
        work::panic()
    }

    /// Block the thread for a while.
    #[tool(title = "Block", annotations(read_only_hint = true))]
    fn block(&self, Parameters(args): Parameters<args::Wait>) -> String {
        work::block(args.ms)
    }

    /// Wait for a while without blocking.
    #[tool(title = "Sleep", annotations(read_only_hint = true))]
    async fn sleep(&self, Parameters(args): Parameters<args::Wait>) -> String {
        work::sleep(args.ms).await
    }
}

impl Bench {
    /// Repeat a query and its limit.
    #[tool(title = "Filler", annotations(read_only_hint = true))]
    fn filler(&self, Parameters(args): Parameters<args::Filler>) -> String {
        work::filler(&args.query, args.limit)
    }
}

// Left to its default, the macro would build the router again for every request.
#[tool_handler(router = self.router, name = "bench")]
impl ServerHandler for Bench {}

fn main() {
    let mut router = Bench::tool_router();
    for number in 0..40 {
        let mut tool = Bench::filler_tool_attr();
        tool.name = format!("filler{number}").into();
        router.add_route(ToolRoute::new(tool, Bench::filler));
    }
    serve::run(Bench { router });
}
