//! Tools: functions that the model calls.

use std::panic::Location;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::{About, Handler, Main, Ready};
use crate::base::grammar::check_name;
use crate::base::json::object;
use crate::model::core::Core;
use crate::model::output::SchemaSource;
use crate::model::paging::Paging;
use crate::protocol::revision::{Feature, Object};
use crate::schema::arguments::{Signature, UnknownKeys};
use crate::schema::order::InOrder;
use crate::schema::{OutputSchema, Supplied, pattern};
use crate::{Arguments, Context, Result, Revision, ToolOutput, ToolResult};

/// A function that the model can call. [`#[tool]`](macro@crate::tool) builds one; build it
/// yourself for a tool that is known only at run time.
///
/// ```
/// use mcp_runtime::{Arg, Server, Tool};
///
/// let double = Tool::blocking("double", |mut args, _| Ok(2.0 * args.take::<f64>("n")?))
///     .description("Double a number.")
///     .arg(Arg::<f64>::new("n").description("The number to double."))
///     .read_only(true);
/// let server = Server::new("maths", "1.0.0").with(double);
/// ```
pub struct Tool {
    pub(crate) about: About,
    pub(crate) handler: Main<ToolResult>,
    pub(crate) output: SchemaSource,
    pub(crate) read_only: Option<bool>,
    destructive: Option<bool>,
    idempotent: Option<bool>,
    open_world: Option<bool>,
    input_schema: Option<Value>,
    output_schema: Option<Value>,
    keep_refs: bool,
    /// `None` leaves it to the server.
    pub(crate) paged: Option<bool>,
    /// For a tool of the runtime's own that other tools rely on, which no choice turns off.
    pub(crate) is_always_on: bool,
    /// The URI of the tool's MCP App.
    pub(crate) ui: Option<String>,
    #[cfg(feature = "tasks")]
    pub(crate) task: Option<super::task::TaskMode>,
}

impl Tool {
    /// A tool with an async handler, which must not block. It also needs a description.
    #[track_caller]
    pub fn new<T: ToolOutput + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        name: impl Into<String>,
        handler: impl Fn(Arguments, Context) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::of(name.into(), Handler::future(handler, T::into_result), T::SCHEMA)
    }

    /// A tool with a plain handler, which may block. It also needs a description.
    #[track_caller]
    pub fn blocking<T: ToolOutput + 'static>(
        name: impl Into<String>,
        handler: impl Fn(Arguments, Context) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self::of(name.into(), Handler::blocking(handler, T::into_result), T::SCHEMA)
    }

    #[track_caller]
    fn of(name: String, handler: Main<ToolResult>, output: SchemaSource) -> Self {
        Self {
            about: About::new(name, Location::caller()),
            handler,
            output,
            read_only: None,
            destructive: None,
            idempotent: None,
            open_world: None,
            input_schema: None,
            output_schema: None,
            keep_refs: false,
            paged: None,
            is_always_on: false,
            ui: None,
            #[cfg(feature = "tasks")]
            task: None,
        }
    }

    shared_setters!(Tool);

    /// Puts the tool in a set that users can [turn on or off](crate::Server::tools) by one name.
    #[must_use]
    pub fn toolset(mut self, name: impl Into<String>) -> Self {
        self.about.toolsets.push(name.into());
        self
    }

    /// Says whether the tool changes nothing. Hosts assume that it does change things.
    #[must_use]
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.read_only = Some(read_only);
        self
    }

    /// Says whether the tool may delete or overwrite, and not only add. Hosts assume that it may.
    #[must_use]
    pub fn destructive(mut self, destructive: bool) -> Self {
        self.destructive = Some(destructive);
        self
    }

    /// Says whether repeating a call has no further effect. Hosts assume that it has one.
    #[must_use]
    pub fn idempotent(mut self, idempotent: bool) -> Self {
        self.idempotent = Some(idempotent);
        self
    }

    /// Says whether the tool reaches outside systems, such as the web. Hosts assume that it does.
    #[must_use]
    pub fn open_world(mut self, open_world: bool) -> Self {
        self.open_world = Some(open_world);
        self
    }

    /// Publishes this JSON Schema in place of the generated one, and enforces it. Only a pattern
    /// that JavaScript might refuse is published differently.
    #[must_use]
    pub fn input_schema(mut self, schema: Value) -> Self {
        self.input_schema = Some(schema);
        self
    }

    /// Publishes this JSON Schema of an object likewise, and fails a result that does not fit it.
    #[must_use]
    pub fn output_schema(mut self, schema: Value) -> Self {
        self.output_schema = Some(schema);
        self
    }

    /// Publishes nested types with `$ref`, which describes recursive types in full but which
    /// several hosts refuse.
    #[must_use]
    pub fn keep_refs(mut self) -> Self {
        self.keep_refs = true;
        self
    }

    /// Sends a result that is longer than [`Limits::max_result`](crate::Limits::max_result) in
    /// pages, which the model reads or searches with a further tool, `read_more`. The handler runs
    /// once. `false` exempts the tool from [`Server::paged`](crate::Server::paged).
    #[must_use]
    pub fn paged(mut self, paged: bool) -> Self {
        self.paged = Some(paged);
        self
    }

    /// Shows the tool's result in an MCP App: the HTML page of this server's `ui://` resource.
    /// Hosts without that extension see an ordinary tool.
    #[must_use]
    pub fn ui(mut self, uri: impl Into<String>) -> Self {
        self.ui = Some(uri.into());
        self
    }

    pub(crate) fn prepare(mut self) -> Result<ReadyTool, String> {
        check_name(&self.about.name)?;
        if self.about.description.as_deref().is_none_or(|text| text.trim().is_empty()) {
            return Err("it has no description, and models choose tools by that; add one".into());
        }
        if let Some(uri) = &self.ui {
            // The author's own `meta` may hold the extension's other settings.
            let settings =
                self.about.meta.entry("ui").or_insert_with(|| object! {}).as_object_mut();
            settings
                .ok_or("its `meta` entry `ui` must be an object")?
                .insert("resourceUri".into(), json!(uri));
        }
        let takes_nothing = self.about.parameters.is_empty() && self.input_schema.is_none();
        let signature = self.about.signature(self.input_schema.take(), self.keep_refs)?;
        let (output, supplied_output) = match self.output_schema.take() {
            Some(schema) => {
                let supplied = Supplied::new(&schema)?;
                (
                    Some(OutputSchema {
                        schema: pattern::portable(schema),
                        wrapped: false,
                        fault: None,
                    }),
                    Some(supplied),
                )
            }
            None => (self.output.0.map(|generate| generate(self.keep_refs)), None),
        };
        if let Some(fault) = output.as_ref().and_then(|output| output.fault.as_ref()) {
            return Err(format!("in its result, {fault}"));
        }
        let keys_are_harmless = takes_nothing && self.read_only == Some(true);
        Ok(ReadyTool {
            tool: self,
            signature,
            output,
            supplied_output,
            published_output: OnceLock::new(),
            keys_are_harmless,
            paging: Paging::default(),
        })
    }
}

pub(crate) struct ReadyTool {
    pub(crate) tool: Tool,
    signature: Signature,
    output: Option<OutputSchema>,
    supplied_output: Option<Supplied>,
    /// A derived schema as it is published. It is compiled when a result first needs checking.
    published_output: OnceLock<Result<Supplied, String>>,
    /// No key can be a misspelt argument, and the call changes nothing.
    keys_are_harmless: bool,
    pub(crate) paging: Paging,
}

impl ReadyTool {
    pub(crate) fn unknown_keys(&self, servers_policy: UnknownKeys) -> UnknownKeys {
        if self.keys_are_harmless { UnknownKeys::Ignore } else { servers_policy }
    }

    pub(crate) fn output_schema(&self) -> Option<&Value> {
        self.output.as_ref().map(|output| &output.schema)
    }

    /// Whether the author's code can look at more of a request than its decoded arguments. Paging
    /// does too, to learn whether the client draws the tool's App.
    pub(crate) fn sees_the_request(&self, core: &Core) -> bool {
        let About { uses_context, middleware, .. } = self.about();
        *uses_context
            || !middleware.is_empty()
            || !core.middleware.is_empty()
            || self.tool.ui.is_some()
    }

    /// Makes a handler's result agree with the published output schema.
    pub(crate) fn conform(&self, mut result: ToolResult) -> Result<ToolResult> {
        let Some(output) = self.output.as_ref().filter(|_| !result.is_error()) else {
            return Ok(result);
        };
        let json = result
            .structured
            .as_mut()
            .ok_or("The tool has an output schema but returned no structured data.")?;
        if output.wrapped {
            *json = format!(r#"{{"result":{json}}}"#);
        }
        if let Some(schema) = &self.supplied_output {
            schema.check(json).map_err(|problems| {
                format!("The tool ran, but its result does not fit its output schema:\n{problems}")
            })?;
        } else if cfg!(debug_assertions)
            && let Ok(Err(problems)) = self.checker(output).map(|schema| schema.check(json))
        {
            tracing::warn!(
                "The result of `{}` does not fit its output schema, so some hosts will refuse it. \
                Give each custom serializer a `#[schemars(with = \"..\")]` that says what it writes.\n{}",
                self.about().name,
                crate::base::secrets::scrub(&problems.to_string()),
            );
        }
        result.checked_by.0 = std::ptr::from_ref(self).addr();
        Ok(result)
    }

    /// Holds to the output schema what [`conform`](Self::conform) has not seen: a result that
    /// middleware made or edited, and a failure's data, which some clients check too.
    pub(crate) fn hold_to_schema(&self, result: &mut ToolResult) -> Result<()> {
        let is_checked = result.checked_by.0 == std::ptr::from_ref(self).addr();
        let Some(output) = self.output.as_ref().filter(|_| !is_checked) else { return Ok(()) };
        let checked = match result.structured() {
            Some(json) => self
                .checker(output)
                .and_then(|schema| schema.check(json).map_err(|it| it.to_string())),
            None => Err("it has no structured data".into()),
        };
        match checked {
            Ok(()) => {}
            Err(_) if result.is_error => result.demote_structured(),
            Err(problems) => {
                let heading = "The tool may have run, but middleware gave a result that does not fit its output schema";
                return Err(format!("{heading}:\n{problems}").into());
            }
        }
        Ok(())
    }

    fn checker(&self, output: &OutputSchema) -> Result<&Supplied, String> {
        let published = || self.published_output.get_or_init(|| Supplied::new(&output.schema));
        self.supplied_output
            .as_ref()
            .map_or_else(|| published().as_ref().map_err(String::clone), Ok)
    }
}

impl Ready for ReadyTool {
    fn about(&self) -> &About {
        &self.tool.about
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn describe(&self, revision: Revision) -> Object {
        let tool = &self.tool;
        let widened = self.output_schema().and_then(|schema| self.paging.widen(schema));
        let hints = revision
            .object()
            // The only place for a title until tools had one of their own.
            .set("title", tool.about.title.as_ref().filter(|_| !revision.has(Feature::Titles)))
            .set("readOnlyHint", tool.read_only)
            .set("destructiveHint", tool.destructive)
            .set("idempotentHint", tool.idempotent)
            .set("openWorldHint", tool.open_world);
        tool.about
            .describe(revision)
            .set("inputSchema", InOrder(&self.signature.publish()))
            .set_if(
                Feature::StructuredResults,
                "outputSchema",
                widened.as_ref().or(self.output_schema()).map(InOrder),
            )
            .set_if(Feature::ToolHints, "annotations", hints.unless_empty())
    }
}
