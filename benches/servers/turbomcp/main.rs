//! `examples/bench.rs` in turbomcp.

mod serve;

use bench_shared::{self as work, Order, Rows, Summary};
use turbomcp::prelude::*;

#[derive(Clone)]
struct Bench;

macro_rules! bench_with_fillers {
    ($($filler:ident)*) => {
        #[server(name = "bench", version = "0.0.0")]
        impl Bench {
            #[tool(title = "Add", description = "Add two integers.", read_only)]
            async fn add(&self, a: i64, b: i64) -> McpResult<String> {
                work::add(a, b).map_err(McpError::invalid_params)
            }

            #[tool(title = "Echo", description = "Give the text back.", read_only)]
            async fn echo(&self, text: String) -> String {
                text
            }

            #[tool(title = "Summarize", description = "Count orders and total their value.", read_only)]
            async fn summarize(&self, orders: Vec<Order>) -> Json<Summary> {
                Json(work::summarize(&orders))
            }

            #[tool(title = "Rows", description = "Make up some orders.", read_only)]
            async fn rows(&self, n: u32) -> Json<Rows> {
                Json(work::rows(n))
            }

            #[tool(title = "Print", description = "Write to standard output.", read_only)]
            async fn print(&self) -> String {
                work::print()
            }

            #[tool(title = "Panic", description = "Panic.", read_only)]
            async fn panic(&self) -> String {
                work::panic()
            }

            #[tool(title = "Block", description = "Block the thread for a while.", read_only)]
            async fn block(&self, ms: u64) -> String {
                work::block(ms)
            }

            #[tool(title = "Sleep", description = "Wait for a while without blocking.", read_only)]
            async fn sleep(&self, ms: u64) -> String {
                work::sleep(ms).await
            }

            $(
                #[tool(title = "Filler", description = "Repeat a query and its limit.", read_only)]
                async fn $filler(&self, query: String, limit: Option<u32>) -> String {
                    work::filler(&query, limit)
                }
            )*
        }
    };
}

bench_with_fillers! {
    filler0 filler1 filler2 filler3 filler4 filler5 filler6 filler7 filler8 filler9
    filler10 filler11 filler12 filler13 filler14 filler15 filler16 filler17 filler18 filler19
    filler20 filler21 filler22 filler23 filler24 filler25 filler26 filler27 filler28 filler29
    filler30 filler31 filler32 filler33 filler34 filler35 filler36 filler37 filler38 filler39
}

fn main() {
    work::run(async { serve::serve(Bench.into_server().build()).await });
}
