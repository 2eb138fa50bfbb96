//! Measures MCP servers from the outside, as a client sees them.

mod backend;
mod breadth;
mod builds;
mod calls;
mod chart;
mod client;
mod commands;
mod compare;
mod expect;
mod features;
mod footprint;
mod guards;
mod inputs;
mod issuer;
mod link;
mod load;
mod operations;
mod process;
mod projects;
mod report;
mod servers;
mod shapes;
mod table;
mod workloads;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use crate::servers::Sdk;
use crate::workloads::Set;

const ROUNDS: u16 = 9;
const MILLIS: u64 = 150;

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// The same server in each SDK, under load
    Compare,
    /// Time to first reply, and the cost of building
    Footprint,
    /// Our other features, small and at ten times the size
    Breadth,
}

/// Measures MCP servers, prints Markdown, and keeps a copy in target/bench/.
#[derive(Parser)]
#[command(name = "benches/run", bin_name = "benches/run")]
struct Options {
    #[arg(default_value = "compare")]
    suite: Suite,
    /// Only these rows; `http-*` picks all that start so, and `everyday`, `protocol` or `harder` a table
    #[arg(short, long, value_delimiter = ',')]
    rows: Vec<String>,
    /// Only these servers, where SDKs are compared under load or on their first reply
    #[arg(short, long, value_delimiter = ',')]
    servers: Vec<Sdk>,
    /// Turns that each server gets on each row
    #[arg(short = 'n', long, default_value_t = ROUNDS, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Milliseconds in a turn
    #[arg(short, long, default_value_t = MILLIS, value_parser = clap::value_parser!(u64).range(1..=60_000))]
    millis: u64,
    /// Multiply the sizes of `breadth` by this
    #[arg(long, default_value_t = 1)]
    scale: usize,
    /// Use the servers as they were last built
    #[arg(long)]
    no_build: bool,
    /// Measure nothing, and copy this build of our servers into a folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "baseline")]
    save_baseline: Option<PathBuf>,
    /// Compare our servers with the saved ones, and with no others unless `--servers` names them
    #[arg(long, value_name = "FOLDER")]
    baseline: Option<PathBuf>,
}

impl Options {
    fn turn(&self) -> Duration {
        Duration::from_millis(self.millis)
    }

    fn servers(&self) -> Vec<Sdk> {
        let wanted = |sdk: &&Sdk| match self.baseline {
            Some(_) => **sdk == Sdk::Ours || self.servers.contains(sdk),
            None => self.servers.is_empty() || self.servers.contains(sdk),
        };
        let baseline = self.baseline.as_ref().map(|_| Sdk::Baseline);
        baseline.into_iter().chain(Sdk::value_variants().iter().filter(wanted).copied()).collect()
    }

    /// The chosen servers that are real ones.
    fn sdks(&self) -> Vec<Sdk> {
        self.servers().into_iter().filter(|&sdk| sdk != Sdk::Floor).collect()
    }

    fn wants(&self, row: &str) -> bool {
        self.rows.is_empty() || self.rows.iter().any(|pattern| matches(pattern, row))
    }

    /// Refuses a choice of rows that picks none of `known`.
    fn check_rows(&self, known: &[&str]) -> Result<()> {
        for pattern in &self.rows {
            let is_known = known.iter().any(|row| matches(pattern, row));
            ensure!(is_known, "there is no row `{pattern}`; choose from {}", known.join(", "));
        }
        Ok(())
    }

    fn build(&self, sdks: &[Sdk], set: Set) -> Result<()> {
        sdks.iter().filter(|_| !self.no_build).try_for_each(|sdk| sdk.build(set))
    }

    /// Saves a result, under another name if it is only a part of its suite, or a short run.
    fn save(&self, name: &str, contents: &str) -> Result<()> {
        let is_whole = self.rows.is_empty() && self.servers.is_empty() && self.baseline.is_none();
        let is_long = self.rounds >= ROUNDS && self.millis >= MILLIS && self.scale == 1;
        let prefix = if is_whole && is_long { "" } else { "partial-" };
        let folder = servers::target_dir().join("bench");
        std::fs::create_dir_all(&folder)?;
        let path = folder.join(format!("{prefix}{name}"));
        std::fs::write(&path, contents)?;
        eprintln!("Wrote {}", path.canonicalize()?.display());
        Ok(())
    }

    fn publish(&self, name: &str, markdown: &str) -> Result<()> {
        println!("\n{markdown}");
        self.save(name, markdown)
    }
}

fn matches(pattern: &str, row: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == row, |start| row.starts_with(start))
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(folder) = &options.save_baseline {
        return servers::save_baseline(folder, !options.no_build);
    }
    match options.suite {
        Suite::Compare => compare::run(&options),
        Suite::Footprint => footprint::run(&options),
        Suite::Breadth => breadth::run(&options),
    }
}
