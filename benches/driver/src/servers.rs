//! The servers under test: how each is built and started.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::client::Era;
use crate::link::Transport;
use crate::workloads::{Serving, Set, Workload};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Sdk {
    Ours,
    /// Another build of ours, which `--baseline` names
    #[value(skip)]
    Baseline,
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
            Self::Baseline => "baseline",
            Self::Rmcp => "rmcp",
            Self::Turbomcp => "turbomcp",
            Self::TowerMcp => "tower-mcp",
            Self::Typescript => "TypeScript",
            Self::Floor => "floor",
        }
    }

    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Ours | Self::Baseline | Self::Floor)
    }

    /// The name of its program for the rows of `set`.
    pub fn program(self, set: Set) -> String {
        let suffix = if set == Set::Everyday { "-everyday" } else { "" };
        match self {
            Self::Floor => "bench-floor".into(),
            Self::Ours | Self::Baseline => format!("bench-ours{suffix}"),
            _ => format!("bench-{}{suffix}", self.name()),
        }
    }

    pub fn build(self, set: Set) -> Result<()> {
        match self {
            Self::Baseline => Ok(()),
            Self::Ours => build(&self.program(set)),
            Self::Floor => Self::Ours.build(set).and_then(|()| build(&self.program(set))),
            Self::Typescript => {
                let mut npm = Command::new("npm");
                npm.args(["ci", "--silent", "--ignore-scripts", "--no-audit", "--no-fund"]);
                succeed(npm.current_dir(benches_dir().join("servers/typescript")))
            }
            // A peer's one package has both of its programs.
            _ => build(&self.program(Set::Protocol)),
        }
    }

    /// The switches of each set-up that could be this SDK's fastest; none if it cannot take part.
    /// Ours runs on its defaults, except where an app chooses the scheduler.
    pub fn setups(self, workload: &Workload) -> &'static [&'static str] {
        let is_mounted = workload.serving == Serving::Mounted;
        match (self, workload.transport, workload.era) {
            (Self::Typescript, ..) if is_mounted => &[],
            (Self::Ours | Self::Baseline, ..) if !is_mounted => &[""],
            (Self::Typescript | Self::Floor, ..) => &[""],
            (Self::Rmcp, Transport::Http, Era::Legacy) => {
                &["--current-thread", "--multi-thread", "--sessions", "--sessions --multi-thread"]
            }
            (Self::TowerMcp, Transport::Stdio, _) => {
                &["--current-thread", "--multi-thread", "--sync"]
            }
            _ => &["--current-thread", "--multi-thread"],
        }
    }

    pub fn command(self, setup: &str, set: Set, baseline: Option<&Path>) -> Command {
        let mut command = match (self, baseline) {
            (Self::Baseline, Some(folder)) => Command::new(folder.join(self.program(set))),
            (Self::Typescript, _) => {
                let script = if set == Set::Everyday { "everyday.mjs" } else { "main.mjs" };
                let mut node = Command::new("node");
                node.arg(benches_dir().join("servers/typescript").join(script));
                node.env("NODE_ENV", "production");
                node
            }
            _ => binary(&self.program(set)),
        };
        if self == Self::Floor {
            command.arg("--replay").arg(binary(&Self::Ours.program(set)).get_program());
        }
        command.args(setup.split_whitespace());
        command
    }
}

/// Builds our servers and copies them into `folder`, for a later `--baseline`.
pub fn save_baseline(folder: &Path, should_build: bool) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for set in [Set::Everyday, Set::Protocol] {
        if should_build {
            Sdk::Ours.build(set)?;
        }
        let program = Sdk::Ours.program(set);
        let copied = std::fs::copy(binary(&program).get_program(), folder.join(&program));
        copied.with_context(|| format!("cannot copy {program} into {}", folder.display()))?;
    }
    Ok(())
}

/// Builds a server by itself, so that no other's features reach its dependencies.
pub fn build(package: &str) -> Result<()> {
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--package", package]);
    succeed(cargo.current_dir(benches_dir()).env("CARGO_TARGET_DIR", target_dir()))
}

pub const BREADTH: &str = "bench-breadth";

/// The breadth server, with one of the set-ups in its `setups.rs`.
pub fn breadth_server(setup: &str, size: usize) -> Command {
    let mut command = binary(BREADTH);
    command.env("BENCH_SETUP", setup).env("BENCH_SIZE", size.to_string());
    command
}

/// Where the breadth server records its traffic.
pub fn record_path() -> PathBuf {
    target_dir().join("bench/traffic.jsonl")
}

/// That file, emptied.
pub fn new_record() -> Result<PathBuf> {
    std::fs::create_dir_all(target_dir().join("bench"))?;
    std::fs::write(record_path(), "")?;
    Ok(record_path())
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
