#![doc = include_str!("../README.md")]
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | let the model call a function | [`#[tool]`](macro@tool) |
//! | offer data by URI | [`#[resource]`](macro@resource) |
//! | offer the user ready-made messages | [`#[prompt]`](macro@prompt) |
//! | keep state | [`Server::state`], or [`#[handlers]`](macro@handlers) and [`Server::with`] |
//! | take a value from each request | [`Inject`] |
//! | let users choose tools | [`Group::toolset`] and [`Server::tools`] |
//! | take or return your own types | [`#[data]`](macro@data) |
//! | take or return bytes, or other crates' types | [`Base64`], [`Json`] and [`Quoted`] |
//! | send a long result in pages | [`Tool::paged`], or `#[tool(paged)]` |
//! | fail with a message for the model | [`Error`] and [`Explain`] |
//! | report progress, or ask the user | [`Context`] |
//! | change the server while it serves | [`Handle`] |
//! | know or restrict who calls | [`Caller`] |
//! | open things at the start, and close them | `Server::run_with` and [`Server::on_stop`] |
//! | be one command of a larger program | `Cli` |
//! | wrap every call | [`Middleware`] |
//! | add methods to the protocol | [`Extension`] and [`Method`] |
//! | hear how each request ended | [`Server::observe`] |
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
//! | `skills` | The Skills extension, which serves a folder of skills: `skills::folder` and `skills::embed!` |
//! | `otel` | Traces and metrics by OTLP: `Server::telemetry` |
//! | `bundle` | The `bundle` command, which packs a server for Claude Desktop, npm and the MCP registry |
//! | `jsonschema` | Every JSON Schema keyword, in schemas that you supply yourself |

#![deny(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

// The layers, from the bottom. Each imports only from those before it, which `tests/layers.rs` checks.
mod base;

mod protocol;

mod schema;

mod model;

mod dispatch;

#[cfg(feature = "redis")]
mod replicas;

mod transport;

mod app;

pub use mcp_derive::{data, group, handlers, prompt, resource, server, tool};
pub use {schemars, serde, serde_json, tokio, tracing};

#[cfg(feature = "cli")]
pub use crate::app::cli::embedded::Cli;
#[doc(hidden)]
pub use crate::app::private as __private;
pub use crate::app::server::Server;
#[cfg(feature = "skills")]
pub use crate::app::skills;
pub use crate::app::testing;
pub use crate::base::limits::Limits;
pub use crate::model::access::Caller;
pub use crate::model::context::{Amount, Answer, Context, Inject, Level, Question, Root};
pub use crate::model::handle::Handle;
pub use crate::model::item::{Cache, Extension, Group, Handlers, Method, Prompt, Resource, Tool};
pub use crate::model::middleware::{Call, CallKind, Middleware, Output, RateLimit};
pub use crate::model::output::{PromptOutput, ResourceOutput, Structured, ToolOutput};
pub use crate::model::served::{Outcome, Served};
pub use crate::protocol::client::{Capability, Client};
pub use crate::protocol::content::{
    Block, Body, Content, Contents, Icon, Link, Message, Role, Theme, ToolResult, uri,
};
pub use crate::protocol::error::{Error, Explain, INTERNAL, Result, SetupError};
pub use crate::protocol::revision::Revision;
pub use crate::schema::arguments::{Arg, Argument, Arguments, Collection, Numeric, Textual};
pub use crate::schema::bytes::Base64;
pub use crate::schema::json::Json;
pub use crate::schema::quoted::Quoted;
#[cfg(feature = "auth")]
pub use crate::transport::auth;
#[cfg(feature = "http")]
pub use crate::transport::http::{Bind, Http, HttpBody, HttpService};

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
