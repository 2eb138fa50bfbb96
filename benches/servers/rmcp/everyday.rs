//! `ours-everyday` in rmcp. It has no paging, and its middleware is a `call_tool` of one's own.

mod serve;

use bench_work::{Changes, Package, Work, args};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};

struct Everyday {
    router: ToolRouter<Self>,
    work: &'static Work,
    is_audited: bool,
}

#[tool_router]
impl Everyday {
    /// Read a source file.
    #[tool(annotations(read_only_hint = true))]
    fn source(&self, Parameters(args): Parameters<args::Name>) -> Result<String, String> {
        self.work.source(&args.name)
    }

    /// Read the start of a source file.
    #[tool(annotations(read_only_hint = true))]
    fn head(&self, Parameters(args): Parameters<args::Head>) -> Result<String, String> {
        self.work.head(&args.name, args.lines)
    }

    /// Give all that the registry says of a package.
    #[tool(annotations(read_only_hint = true))]
    fn reply(&self, Parameters(args): Parameters<args::Name>) -> Result<CallToolResult, String> {
        // `Json` would first copy the value.
        self.work.reply(&args.name).map(CallToolResult::structured)
    }

    /// Look a package up in the database.
    #[tool(annotations(read_only_hint = true))]
    async fn query(
        &self,
        Parameters(args): Parameters<args::Name>,
    ) -> Result<Json<Package>, String> {
        self.work.query(args.name).await.map(Json)
    }

    /// Ask the backend about a package.
    #[tool(annotations(read_only_hint = true))]
    async fn fetch(
        &self,
        Parameters(args): Parameters<args::Name>,
    ) -> Result<Json<Package>, String> {
        self.work.fetch(&args.name).await.map(Json)
    }

    /// Say what some edits would change.
    #[tool(annotations(read_only_hint = true))]
    fn edit(&self, Parameters(args): Parameters<args::Edits>) -> Json<Changes> {
        Json(bench_work::apply(&args.edits))
    }
}

#[tool_handler(router = self.router, name = "everyday")]
impl ServerHandler for Everyday {
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut audited = None;
        if self.is_audited {
            let name = request.arguments.as_ref().and_then(|arguments| arguments.get("name"));
            self.work.admit(name).map_err(|refusal| ErrorData::invalid_params(refusal, None))?;
            audited = Some(request.name.to_string());
        }
        let response = self.router.call(ToolCallContext::new(self, request, context)).await;
        if let Some(tool) = audited {
            self.work.record(tool, response.is_ok());
        }
        response
    }
}

fn main() {
    let is_audited = bench_shared::token().is_some();
    serve::run(Everyday { router: Everyday::tool_router(), work: Work::leak(), is_audited });
}
