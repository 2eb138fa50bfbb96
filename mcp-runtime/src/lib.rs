//! Write a [Model Context Protocol](https://modelcontextprotocol.io) server from ordinary
//! functions.
//!
//! ```no_run
//! use mcp_runtime::prelude::*;
//!
//! /// Add two numbers.
//! #[tool]
//! fn add(a: f64, b: f64) -> f64 {
//!     a + b
//! }
//!
//! fn main() -> ExitCode {
//!     server![add].run()
//! }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | let the model call a function | [`#[tool]`](macro@tool) |
//! | offer data by URI | [`#[resource]`](macro@resource) |
//! | offer the user ready-made messages | [`#[prompt]`](macro@prompt) |
//! | keep state | [`#[handlers]`](macro@handlers) and [`Server::with`] |
//! | take or return your own types | [`#[data]`](macro@data) |
//! | fail with a message for the model | [`Error`] and [`Explain`] |
//! | report progress, or ask the user | [`Context`] |
//! | change the server while it serves | [`Handle`] |
//! | know or restrict who calls | [`Caller`] |
//! | wrap every call | [`Middleware`] |
//! | test the server | [`testing`] |
//! | do without macros | [`Tool`], [`Resource`], [`Prompt`] and [`Arg`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` (default) | The command line of [`Server::run`] |
//! | `log` (default) | [`Server::run`] sends `tracing` to stderr |
//! | `http` | The Streamable HTTP transport: `--http`, `Server::serve_http` and `Server::into_service` |
//! | `auth` | Authentication over HTTP |
//! | `tasks` | Tools that run as long tasks |
//! | `redis` | Replicas that share notifications, sessions and tasks: `Server::redis` |
//! | `bundle` | The `bundle` command, which packs a server for one-click install |
//! | `jsonschema` | Every JSON Schema keyword, in schemas that you supply yourself |

#![deny(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod access;
mod arguments;
#[cfg(feature = "auth")]
pub mod auth;
mod catalog;
mod changes;
#[cfg(feature = "cli")]
mod cli;
mod content;
mod context;
mod debug;
mod descriptors;
mod dispatch;
mod error;
mod handle;
#[cfg(feature = "http")]
mod http;
mod in_place;
mod item;
mod json;
mod limits;
mod local;
mod middleware;
mod outbox;
mod relay;
#[cfg(feature = "redis")]
mod replicas;
mod revision;
mod run;
mod schema;
mod seal;
mod secrets;
mod server;
mod session;
mod signals;
mod slots;
mod stderr;
mod stdio;
mod sync;
#[cfg(feature = "tasks")]
mod tasks;
pub mod testing;
#[cfg(any(feature = "auth", feature = "redis"))]
mod tls;
mod uri;
mod watchdog;
mod wind_down;
mod wire;

mod grammar {
    mcp_derive::__grammar!();
}

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use mcp_derive::{data, group, handlers, prompt, resource, server, tool};
pub use {schemars, serde, serde_json, tokio, tracing};

pub use crate::access::Caller;
pub use crate::arguments::{Arg, Argument, Arguments, Collection, Numeric, Textual};
pub use crate::content::{
    Content, Contents, Link, Message, PromptOutput, ResourceOutput, Role, Structured, ToolOutput,
    ToolResult,
};
pub use crate::context::{
    Amount, Answer, Capability, Client, Context, Inject, Level, Question, Root,
};
pub use crate::error::{Error, Explain, INTERNAL, Result, SetupError};
pub use crate::handle::Handle;
#[cfg(feature = "http")]
pub use crate::http::{Bind, Http, HttpService};
pub use crate::item::{Cache, Group, Handlers, Icon, Prompt, Resource, Theme, Tool};
pub use crate::limits::Limits;
pub use crate::middleware::{Call, CallKind, Middleware, Output, RateLimit};
pub use crate::revision::Revision;
pub use crate::schema::quoted::Quoted;
pub use crate::server::Server;

/// What most servers need: `use mcp_runtime::prelude::*;`.
pub mod prelude {
    #[doc(no_inline)]
    pub use std::process::ExitCode;

    #[doc(no_inline)]
    pub use mcp_derive::{data, group, handlers, prompt, resource, server, tool};

    #[doc(no_inline)]
    pub use crate::{
        Answer, Content, Contents, Context, Explain, Link, Message, Result, Server, Structured,
    };
}
