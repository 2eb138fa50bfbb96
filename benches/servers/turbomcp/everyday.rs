//! `ours-everyday` in turbomcp. It has no paging, and its middleware is a tower service.

mod serve;

use bench_work::{Changes, Edit, Package, Work};
use tower::ServiceExt;
use turbomcp::http::{HttpConfig, router};
use turbomcp::prelude::*;
use turbomcp::{JsonRpcMessage, JsonRpcResponse, mcp_to_jsonrpc_error, methods};

#[derive(Clone)]
struct Everyday(&'static Work);

#[server(name = "everyday", version = "0.0.0")]
impl Everyday {
    #[tool(description = "Read a source file.", read_only)]
    async fn source(&self, name: String) -> McpResult<String> {
        self.0.source(&name).map_err(McpError::invalid_params)
    }

    #[tool(description = "Read the start of a source file.", read_only)]
    async fn head(&self, name: String, lines: usize) -> McpResult<String> {
        self.0.head(&name, lines).map_err(McpError::invalid_params)
    }

    #[tool(description = "Give all that the registry says of a package.", read_only)]
    async fn reply(&self, name: String) -> McpResult<neutral::CallToolResult> {
        // `Json` would first copy the value.
        let value = self.0.reply(&name).map_err(McpError::invalid_params)?;
        let mut result = neutral::CallToolResult::text(value.to_string());
        result.structured_content = Some(value);
        Ok(result)
    }

    #[tool(description = "Look a package up in the database.", read_only)]
    async fn query(&self, name: String) -> McpResult<Json<Package>> {
        self.0.query(name).await.map(Json).map_err(McpError::invalid_params)
    }

    #[tool(description = "Ask the backend about a package.", read_only)]
    async fn fetch(&self, name: String) -> McpResult<Json<Package>> {
        self.0.fetch(&name).await.map(Json).map_err(McpError::invalid_params)
    }

    #[tool(description = "Say what some edits would change.", read_only)]
    async fn edit(&self, edits: Vec<Edit>) -> Json<Changes> {
        Json(bench_work::apply(&edits))
    }
}

fn main() {
    let work = Work::leak();
    bench_shared::run(async move {
        let dispatcher = Everyday(work).into_server().build();
        if bench_shared::token().is_none() {
            return serve::serve(dispatcher).await;
        }
        let audited = tower::service_fn(move |message: JsonRpcMessage| {
            let dispatcher = dispatcher.clone();
            async move {
                let (id, params) = match &message {
                    JsonRpcMessage::Request(call)
                        if call.method == methods::request::TOOLS_CALL =>
                    {
                        (&call.id, call.params.as_ref())
                    }
                    _ => return dispatcher.oneshot(message).await,
                };
                if let Err(refusal) = work.admit(params.map(|it| &it["arguments"]["name"])) {
                    let error = mcp_to_jsonrpc_error(&McpError::invalid_params(refusal));
                    return Ok(Some(JsonRpcResponse::error(id.clone(), error).into()));
                }
                let tool = params.and_then(|it| it["name"].as_str()).unwrap_or_default().to_owned();
                let response = dispatcher.oneshot(message).await;
                work.record(tool, response.is_ok());
                response
            }
        });
        bench_shared::serve_router(router(audited, HttpConfig::new())).await;
    });
}
