//! The servers under test: how each is built and started.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::client::Era;
use crate::link::Transport;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Sdk {
    Ours,
    Rmcp,
    Turbomcp,
    TowerMcp,
    Typescript,
    /// Not an SDK: it replays our replies, and so shows about what the machine charges for them
    Floor,
}

impl Sdk {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ours => "mcp-runtime",
            Self::Rmcp => "rmcp",
            Self::Turbomcp => "turbomcp",
            Self::TowerMcp => "tower-mcp",
            Self::Typescript => "TypeScript",
            Self::Floor => "floor",
        }
    }

    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Ours | Self::Floor)
    }

    fn package(self) -> String {
        format!("bench-{}", if self == Self::Ours { "ours" } else { self.name() })
    }

    pub fn build(self) -> Result<()> {
        if self == Self::Typescript {
            let mut npm = Command::new("npm");
            npm.args(["ci", "--silent", "--ignore-scripts", "--no-audit", "--no-fund"]);
            return succeed(npm.current_dir(benches_dir().join("servers/typescript")));
        }
        if self == Self::Floor {
            Self::Ours.build()?;
        }
        build(&self.package())
    }

    /// The switches of each set-up that could be this SDK's fastest. Ours runs on its defaults.
    pub fn setups(self, transport: Transport, era: Era) -> &'static [&'static str] {
        match (self, transport, era) {
            (Self::Ours | Self::Typescript | Self::Floor, ..) => &[""],
            (Self::Rmcp, Transport::Http, Era::Legacy) => {
                &["--current-thread", "--multi-thread", "--sessions", "--sessions --multi-thread"]
            }
            (Self::TowerMcp, Transport::Stdio, _) => {
                &["--current-thread", "--multi-thread", "--sync"]
            }
            _ => &["--current-thread", "--multi-thread"],
        }
    }

    pub fn command(self, setup: &str) -> Command {
        if self == Self::Typescript {
            let mut node = Command::new("node");
            node.arg(benches_dir().join("servers/typescript/main.mjs"));
            node.env("NODE_ENV", "production");
            return node;
        }
        let mut command = binary(&self.package());
        command.args(setup.split_whitespace());
        command
    }
}

/// Builds a server by itself, so that no other's features reach its dependencies.
pub fn build(package: &str) -> Result<()> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--package", package]);
    succeed(cargo.current_dir(benches_dir()).env("CARGO_TARGET_DIR", target_dir()))
}

pub const BREADTH: &str = "bench-breadth";

/// The breadth server, with so many numbered tools, templates and prompts.
pub fn breadth_server(items: usize) -> Command {
    let mut command = binary(BREADTH);
    command.env("BENCH_ITEMS", items.to_string());
    command
}

pub fn benches_dir() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

pub fn target_dir() -> PathBuf {
    let driver = std::env::current_exe().expect("the driver's path");
    driver.ancestors().nth(2).expect("the driver is in target/release").into()
}

pub fn binary(name: &str) -> Command {
    Command::new(target_dir().join("release").join(name))
}

pub fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}
