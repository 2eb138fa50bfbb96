//! The macros of `mcp-runtime`. Depend on that crate, which re-exports them.

// `parse` turns tokens into the `model`, `check` applies the rules that need no types, and `expand`
// lowers the model to mcp-runtime's builder, with the help of that crate's `__private` module.

#![deny(missing_docs)]

mod cfg;
mod check;
mod errors;
mod expand;
mod grammar;
mod keys;
mod model;
mod parse;
mod runtime;
mod skill_files;

use model::Kind;
use proc_macro::TokenStream;

/// Makes a function a tool, which the model can call.
///
/// The doc comment is the description, the parameters are the arguments, and the function stays
/// callable as it is. It may be `async`; if it is not, it may block. List a free function in
/// [`server!`], and put a method in a [`#[handlers]`](macro@handlers) block.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// Repeat a text.
/// #[tool(title = "Repeat", read_only)]
/// fn repeat(
///     /// What to repeat.
///     #[arg(min_length = 1)]
///     text: &str,
///     #[arg(default = 2, max = 100)] times: usize,
/// ) -> String {
///     text.repeat(times)
/// }
///
/// assert_eq!(repeat("ab", 2), "abab");
/// let server = server![repeat];
/// ```
///
/// # Keys
///
/// | Key | Meaning |
/// |---|---|
/// | `name = ".."` | The name that clients use. The default is the function's. |
/// | `title = ".."` | A name for people to read. |
/// | `description = ".."` | Replaces the doc comment. |
/// | `icon = ".."` | A URL or an `Icon`. Repeatable. |
/// | `meta("key" = JSON, ..)` | Entries of `_meta`. |
/// | `scopes("..", ..)` | The scopes that a caller needs. |
/// | `visible_to = function` | Hides the item from callers for whom this `fn(&Caller) -> bool` is false. |
/// | `timeout = Duration` | Fails a call that takes longer, in place of the server's timeout. |
/// | `toolset = ".."` | A set of tools that users can turn on or off by this name. |
/// | `read_only`, `destructive`, `idempotent`, `open_world` | Hints for hosts. Each also takes `= false`. |
/// | `input_schema = ..`, `output_schema = ..` | A `Value` that is published untouched, and enforced. |
/// | `keep_refs` | Publishes nested types with `$ref`. |
/// | `paged` | Sends a long result in pages, which the model follows with `read_more`. Also takes `= false`. |
/// | `ui = "ui://.."` | Shows the result in the MCP App at that resource. |
/// | `task` | Runs as a task for clients that have them. Needs the feature `tasks`. |
/// | `task_required` | Like `task`, and refuses other clients. |
/// | `task_deferred` | Like `task`, from where the handler awaits `Context::start_task`. |
///
/// A value can read `self` and the parameters that are state, as in `description = db.describe()`.
///
/// # Parameters
///
/// An owned type, `&str`, `&Path` and `&[T]` are arguments, and an `Option` of one is optional. Any
/// other reference is supplied by the server: `&Context`, `&Caller`, a type that implements `Inject`,
/// or else the value of that type that was given to `Server::state`. `#[arg(..)]` takes:
///
/// | Key | Meaning |
/// |---|---|
/// | `default = ..` | The value when none is sent. A constant is published; any other is computed for each call. |
/// | `alias = ".."` | Another name that is accepted, and not advertised. Repeatable. |
/// | `min = ..`, `max = ..` | Limits of a number. |
/// | `min_length = ..`, `max_length = ..`, `pattern = ".."` | Limits of a text. |
/// | `min_items = ..`, `max_items = ..` | Limits of a list. |
/// | `name = ".."`, `description = ".."` | Replace the parameter's name and doc comment. |
/// | `flatten` | Makes the type's fields the arguments. |
/// | `header = ".."` | Tools only: HTTP clients repeat the value in `Mcp-Param-{..}`. |
/// | `complete = function` | [Prompts](macro@prompt) and resources only: suggests values. |
///
/// # Results
///
/// Text, a number, a `bool`, `()` and `Content` are sent as content. Any other type with
/// [`#[data]`](macro@data) is structured output, with its schema. Each may be in a `Result` whose
/// error implements `Display`; the model reads that error.
#[proc_macro_attribute]
pub fn tool(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand::function(Kind::Tool, keys.into(), item.into()).into()
}

/// Makes a function a resource, which hosts read by URI.
///
/// The URI is fixed, or a template with `{name}`, `{+name}` (may hold slashes) and `{?a,b}` (a
/// query). Each variable goes to the parameter of the same name.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// const DAYS: [&str; 2] = ["Saturday", "Sunday"];
///
/// /// One day of the weekend.
/// #[resource("day://{index}", mime_type = "text/plain", list = days)]
/// fn day(index: usize) -> Option<&'static str> {
///     DAYS.get(index).copied()
/// }
///
/// fn days() -> impl Iterator<Item = Link> {
///     DAYS.iter().enumerate().map(|(index, name)| Link::new(format!("day://{index}"), *name))
/// }
///
/// let server = server![day];
/// ```
///
/// It returns text, bytes, `Contents`, or any other `Serialize` type as JSON. Each may be in an
/// `Option`, whose `None` is "not found", and that in a `Result`.
///
/// Parameters, and the keys from `name` to `timeout`, are those of
/// [`#[tool]`](macro@tool). The other keys are:
///
/// | Key | Meaning |
/// |---|---|
/// | `mime_type = ".."` | The type of what it returns. |
/// | `cache = ..` | A `Cache`: how long clients may reuse what they read. |
/// | `list = function` | Lists a template's members as `Link`s. It may take `&self`, state and `&Context`. |
/// | `allow_any_path` | Lets variables hold absolute paths, `..` segments and NUL. |
#[proc_macro_attribute]
pub fn resource(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand::function(Kind::Resource, keys.into(), item.into()).into()
}

/// Makes a function a prompt, which the user picks, often as a slash command.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// /// Ask for a translation.
/// #[prompt]
/// fn translate(text: &str, #[arg(complete = languages)] into: &str) -> String {
///     format!("Translate into {into}:\n\n{text}")
/// }
///
/// fn languages(typed: &str) -> Vec<&str> {
///     ["French", "German"].into_iter().filter(|name| name.starts_with(typed)).collect()
/// }
///
/// let server = server![translate];
/// ```
///
/// It returns text, `Content`, a `Message`, or a `Vec` of one of those, optionally in a `Result`.
/// Parameters, and the keys from `name` to `timeout`, are those of
/// [`#[tool]`](macro@tool).
///
/// A `complete` function takes what has been typed as a `&str`, and `&self`, state or `&Context` if
/// it likes. It may be `async`, and returns anything that iterates over `Display` items,
/// optionally in a `Result`.
#[proc_macro_attribute]
pub fn prompt(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand::function(Kind::Prompt, keys.into(), item.into()).into()
}

/// Registers every marked method of an `impl` block. The value is their shared state.
///
/// ```
/// use mcp_runtime::prelude::*;
/// use std::sync::atomic::{AtomicU64, Ordering};
///
/// #[derive(Default)]
/// struct Counter(AtomicU64);
///
/// #[handlers]
/// impl Counter {
///     /// Add one to the count, and give the new count.
///     #[tool]
///     fn count(&self) -> u64 {
///         self.0.fetch_add(1, Ordering::Relaxed) + 1
///     }
/// }
///
/// let server = server![].with(Counter::default());
/// ```
///
/// Calls run at the same time, so the type is `Send + Sync` and a method takes `&self`,
/// `self: &Arc<Self>`, `self: Arc<Self>` or no `self`. A type has one such block, which may be generic.
#[proc_macro_attribute]
pub fn handlers(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand::handlers(keys.into(), item.into()).into()
}

/// Lets a struct or an enum be an argument or a result, with no further dependency.
///
/// It derives `Serialize`, `Deserialize` and `JsonSchema` and changes nothing else. Doc comments
/// become descriptions. Put `#[serde(..)]` and `#[schemars(..)]` below it. A field with a custom
/// serializer needs `#[schemars(with = "..")]`, to say what its JSON looks like.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// #[data]
/// #[derive(Debug, Clone)]
/// #[serde(rename_all = "camelCase")]
/// struct Order {
///     /// The product's code.
///     product_code: String,
///     #[schemars(range(min = 1))]
///     quantity: u32,
/// }
/// ```
#[proc_macro_attribute]
pub fn data(keys: TokenStream, item: TokenStream) -> TokenStream {
    expand::data(keys.into(), item.into()).into()
}

/// Makes a `Server` of marked free functions, which are listed as in [`group!`].
///
/// Its name is that of your binary, or else your package, and its version is your package's.
///
/// ```no_run
/// use mcp_runtime::prelude::*;
///
/// /// Add two numbers.
/// #[tool]
/// fn add(a: f64, b: f64) -> f64 {
///     a + b
/// }
///
/// fn main() -> ExitCode {
///     server![add].run()
/// }
/// ```
#[proc_macro]
pub fn server(list: TokenStream) -> TokenStream {
    expand::server(list.into()).into()
}

/// Makes a `Group` of marked free functions, to add to a server with `with`.
///
/// Name a function from another module by its path, since `use` is not enough. An entry may have
/// a `#[cfg(..)]`.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// mod math {
///     /// Negate a number.
///     #[mcp_runtime::tool]
///     pub fn negate(n: f64) -> f64 {
///         -n
///     }
/// }
///
/// /// Give the id of the server's process.
/// #[cfg(debug_assertions)]
/// #[tool]
/// fn pid() -> u32 {
///     std::process::id()
/// }
///
/// let server = server![].with(group![math::negate, #[cfg(debug_assertions)] pid]);
/// ```
#[proc_macro]
pub fn group(list: TokenStream) -> TokenStream {
    expand::group(list.into()).into()
}

/// Expands to the rules for names and URI templates, which both crates apply.
#[doc(hidden)]
#[proc_macro]
pub fn __grammar(_: TokenStream) -> TokenStream {
    include_str!("grammar.rs").parse().expect("this crate compiles the same file")
}

/// Expands to its item and then to its own tokens.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn __followed_by(tokens: TokenStream, item: TokenStream) -> TokenStream {
    TokenStream::from_iter([item, tokens])
}

/// Puts a folder of skills in the binary, and serves it as `skills::folder` would. The path is
/// relative to the package's `Cargo.toml`. It needs the feature `skills`.
///
/// ```text
/// server![].with(mcp_runtime::skills::embed!("skills"))
/// ```
///
/// Cargo builds again when an embedded file changes. For it to see a new one too, have `build.rs`
/// print `cargo::rerun-if-changed=skills`.
#[proc_macro]
pub fn embed(folder: TokenStream) -> TokenStream {
    expand::embed(folder.into()).into()
}

/// Gives mcp-runtime the walk that `embed!` makes.
#[doc(hidden)]
#[proc_macro]
pub fn __skill_files(_: TokenStream) -> TokenStream {
    include_str!("skill_files.rs").parse().expect("this crate compiles the same file")
}
