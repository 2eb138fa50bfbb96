//! `ours-everyday` in tower-mcp. It has no paging, and its middleware is a tower layer.

mod serve;

use std::convert::Infallible;

use bench_work::{Changes, Package, Work, args};
use tower::ServiceExt;
use tower::layer::layer_fn;
use tower_mcp::{
    CallToolResult, Error, JsonRpcError, McpRequest, McpRouter, RouterRequest, RouterResponse,
    ToolBuilder,
};

use crate::serve::{structured, text};

fn router(work: &'static Work) -> McpRouter {
    let tool = |name, about| ToolBuilder::new(name).description(about).read_only();
    let tools = [
        tool("source", "Read a source file.")
            .handler(move |args: args::Name| async move {
                text(work.source(&args.name).map_err(Error::tool)?)
            })
            .build(),
        tool("head", "Read the start of a source file.")
            .handler(move |args: args::Head| async move {
                text(work.head(&args.name, args.lines).map_err(Error::tool)?)
            })
            .build(),
        tool("reply", "Give all that the registry says of a package.")
            .handler(move |args: args::Name| async move {
                // `structured` would copy the value.
                let value = work.reply(&args.name).map_err(Error::tool)?;
                let mut result = CallToolResult::text(serde_json::to_string(&value)?);
                result.structured_content = Some(value);
                Ok(result)
            })
            .build(),
        tool("query", "Look a package up in the database.")
            .output_schema_for::<Package>()
            .handler(move |args: args::Name| async move {
                structured(work.query(args.name).await.map_err(Error::tool)?)
            })
            .build(),
        tool("fetch", "Ask the backend about a package.")
            .output_schema_for::<Package>()
            .handler(move |args: args::Name| async move {
                structured(work.fetch(&args.name).await.map_err(Error::tool)?)
            })
            .build(),
        tool("edit", "Say what some edits would change.")
            .output_schema_for::<Changes>()
            .handler(async |args: args::Edits| structured(bench_work::apply(&args.edits)))
            .build(),
    ];
    tools.into_iter().fold(McpRouter::new().server_info("everyday", "0.0.0"), McpRouter::tool)
}

async fn audit(
    work: &Work,
    router: McpRouter,
    request: RouterRequest,
) -> Result<RouterResponse, Infallible> {
    let McpRequest::CallTool(call) = &request.inner else { return router.oneshot(request).await };
    if let Err(refusal) = work.admit(call.arguments.get("name")) {
        let inner = Err(JsonRpcError::invalid_params(refusal));
        return Ok(RouterResponse { id: request.id, inner });
    }
    let tool = call.name.clone();
    let response = router.oneshot(request).await?;
    work.record(tool, !response.is_error());
    Ok(response)
}

fn main() {
    let work = Work::leak();
    let audited = layer_fn(move |router: McpRouter| {
        tower::service_fn(move |request| audit(work, router.clone(), request))
    });
    serve::run(router(work), move |transport| match bench_shared::token() {
        Some(_) => transport.layer(audited),
        None => transport,
    });
}
