//! Real source files and real API replies, fetched once and kept in `target/bench/inputs/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::backend;
use crate::servers::{benches_dir, target_dir};

/// Each gives its source file that is nearest to `SOURCE_SIZE`, at the version in the lock file.
const CRATES: [&str; 6] = ["axum", "hyper", "indexmap", "regex-automata", "rmcp", "tokio"];
const SOURCE_SIZE: u64 = 50_000;
/// The registry says about 20 KB of each. That grows slowly, as it lists every version.
const PACKAGES: [(&str, &str); 5] = [
    ("eslint", "9.0.0"),
    ("express", "5.1.0"),
    ("jest", "29.7.0"),
    ("mocha", "10.4.0"),
    ("undici", "6.19.0"),
];

pub struct Input {
    pub name: &'static str,
    pub text: String,
}

#[derive(Default)]
pub struct Inputs {
    pub sources: Vec<Input>,
    pub replies: Vec<Input>,
    /// The URL of a backend that serves the replies.
    pub backend: String,
}

pub fn folder() -> PathBuf {
    target_dir().join("bench/inputs")
}

fn json_from(command: &mut Command) -> Result<Value> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn files_in(folder: &Path, found: &mut Vec<(u64, PathBuf)>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match path.metadata()? {
            facts if facts.is_dir() => files_in(&path, found)?,
            facts => found.push((facts.len().abs_diff(SOURCE_SIZE), path)),
        }
    }
    Ok(())
}

fn source(name: &str) -> Result<String> {
    let mut cargo = Command::new("cargo");
    let metadata =
        json_from(cargo.args(["metadata", "--format-version=1"]).current_dir(benches_dir()))?;
    let package =
        metadata["packages"].as_array().into_iter().flatten().find(|it| it["name"] == name);
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    let manifest = manifest.with_context(|| format!("`{name}` is not in the lock file"))?;
    let mut files = Vec::new();
    files_in(&Path::new(manifest).with_file_name("src"), &mut files)?;
    Ok(fs::read_to_string(&files.iter().min().context("no source files")?.1)?)
}

/// Without npm's indentation, as the registry sends it.
fn reply(name: &str, version: &str) -> Result<String> {
    let package = format!("{name}@{version}");
    let reply = json_from(Command::new("npm").args(["view", &package, "--json", "--silent"]))?;
    // Some versions of npm give a list, even of one.
    Ok(reply.get(0).unwrap_or(&reply).to_string())
}

fn kept(kind: &str, name: &'static str, fetch: impl FnOnce() -> Result<String>) -> Result<Input> {
    let path = folder().join(kind).join(name);
    if !path.exists() {
        fs::create_dir_all(folder().join(kind))?;
        fs::write(&path, fetch().with_context(|| format!("cannot get the input `{name}`"))?)?;
    }
    Ok(Input { name, text: fs::read_to_string(path)? })
}

impl Inputs {
    pub fn fetch() -> Result<Self> {
        let sources = CRATES.iter().map(|name| kept("sources", name, || source(name)));
        let replies = PACKAGES.iter().map(|(name, at)| kept("replies", name, || reply(name, at)));
        let replies = replies.collect::<Result<Vec<_>>>()?;
        let backend = backend::start(&replies)?;
        Ok(Self { sources: sources.collect::<Result<_>>()?, replies, backend })
    }

    /// Their names and sizes, for the report.
    pub fn describe(&self) -> String {
        let sizes = |inputs: &[Input]| {
            let sizes = inputs.iter().map(|it| format!("{} {}", it.name, it.text.len() / 1000));
            sizes.collect::<Vec<_>>().join(", ")
        };
        let (sources, replies) = (sizes(&self.sources), sizes(&self.replies));
        format!("Inputs, in KB: source files of {sources}; npm's replies for {replies}.")
    }
}
