//! Small servers in crates of their own, written as a user would write them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::client::{Client, Era};
use crate::expect;
use crate::link::Transport;
use crate::process::{Process, children_cpu};
use crate::servers::{benches_dir, succeed, target_dir};

/// A server's source, in which `TOOLS` stands for its tools and `NAMES` for their names, and a
/// tool's, in which `NAME` stands for its name and `EXTRA` for a number that an edit changes.
struct Source {
    server: &'static str,
    tool: &'static str,
}

const OURS: Source = Source {
    server: "use mcp_runtime::prelude::*;
TOOLS
fn main() -> ExitCode { server![NAMES].run() }
",
    tool: "
/// Add two numbers.
#[tool]
fn NAME(a: i64, b: i64) -> String { (a + b + EXTRA).to_string() }
",
};

const RMCP: Source = Source {
    server: r#"#![allow(non_camel_case_types)]
use rmcp::{ServiceExt, handler::server::wrapper::Parameters, schemars, tool, tool_router};
struct Server;
macro_rules! arguments { ($($name:ident),*) => {$(
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct $name { a: i64, b: i64 }
)*} }
arguments!(NAMES);
#[tool_router(server_handler)]
impl Server { TOOLS }
#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Server.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
"#,
    tool: "
/// Add two numbers.
#[tool]
fn NAME(&self, Parameters(args): Parameters<NAME>) -> String { (args.a + args.b + EXTRA).to_string() }
",
};

/// Cargo compiles a dependency incrementally only if it is given by path, as ours alone is here.
const AS_IF_FETCHED: &str = "[profile.dev.package.'*']\nincremental = false\n";

pub struct Project {
    pub name: &'static str,
    source: Source,
    dependencies: &'static str,
}

pub const PROJECTS: [Project; 3] = [
    Project {
        name: "footprint-rmcp",
        source: RMCP,
        // The version is the one in the lock file that each project starts from.
        dependencies: r#"rmcp = { version = "*", features = ["transport-io"] }
serde = { version = "1", features = ["derive"] }
tokio = { version = "1", features = ["macros", "rt-multi-thread"] }"#,
    },
    Project {
        name: "footprint-default",
        source: OURS,
        dependencies: "mcp-runtime = { path = RUNTIME }",
    },
    Project {
        name: "footprint-minimal",
        source: OURS,
        dependencies: "mcp-runtime = { path = RUNTIME, default-features = false }",
    },
];

impl Project {
    pub fn folder(&self) -> PathBuf {
        target_dir().join("bench").join(self.name)
    }

    /// Writes the crate with one tool, and downloads what it needs.
    pub fn create(&self) -> Result<()> {
        fs::create_dir_all(self.folder().join("src"))?;
        let runtime = json!(benches_dir().join("../mcp-runtime").canonicalize()?).to_string();
        let manifest = format!(
            "[workspace]\n[package]\nname = \"{}\"\nedition = \"2024\"\n[dependencies]\n{}\n{AS_IF_FETCHED}",
            self.name,
            self.dependencies.replace("RUNTIME", &runtime),
        );
        fs::write(self.folder().join("Cargo.toml"), manifest)?;
        fs::copy(benches_dir().join("Cargo.lock"), self.folder().join("Cargo.lock"))?;
        self.write_tools(1, 0)?;
        succeed(&mut self.cargo("fetch"))
    }

    /// Writes `count` tools, the first of which adds `extra` to its sum.
    pub fn write_tools(&self, count: usize, extra: u16) -> Result<()> {
        let names: Vec<_> = (0..count).map(|number| format!("add{number}")).collect();
        let tools = names.iter().enumerate().map(|(place, name)| {
            let extra = if place == 0 { extra } else { 0 };
            self.source.tool.replace("NAME", name).replace("EXTRA", &extra.to_string())
        });
        let server = self.source.server.replace("NAMES", &names.join(", "));
        let server = server.replace("TOOLS", &tools.collect::<String>());
        Ok(fs::write(self.folder().join("src/main.rs"), server)?)
    }

    /// Cargo on its defaults, with a target directory of this crate's own.
    pub fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = Command::new("cargo");
        cargo.arg("--quiet").args(arguments.split(' ')).current_dir(self.folder());
        cargo.env("CARGO_TARGET_DIR", self.folder().join("target"));
        cargo.env_remove("CARGO_INCREMENTAL").env("RUSTC_WRAPPER", "");
        cargo
    }

    /// The CPU-seconds of a debug build, whose server must then add `extra`.
    pub fn timed_build(&self, extra: u16) -> Result<f64> {
        let before = children_cpu();
        succeed(&mut self.cargo("build"))?;
        let used = children_cpu() - before;
        check_server(Command::new(self.folder().join("target/debug").join(self.name)), extra)?;
        Ok(used)
    }
}

pub fn check_server(command: Command, extra: u16) -> Result<()> {
    let process = Process::start(command, Transport::Stdio, Duration::ZERO)?;
    let mut client = Client::open(process.link()?, Era::Modern)?;
    let result = client.call_tool("add0", json!({"a": 2, "b": 3}));
    drop(process);
    expect::text(&result?, 5 + u32::from(extra))
}
