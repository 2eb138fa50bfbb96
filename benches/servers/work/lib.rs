//! What the everyday tools do. Every Rust server and the floor call this same code.
//!
//! The driver names the folder of inputs in `BENCH_INPUTS`, and its HTTP backend in `BENCH_BACKEND`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, mpsc};
use std::{env, fs, thread};

use anyhow::Context;
use serde_json::Value;
use tokio::sync::oneshot;

pub type Result<T> = std::result::Result<T, String>;

/// Defines the tools' data with an SDK's own attribute, and the function that applies edits.
#[macro_export]
macro_rules! define_data {
    (#[$data:meta]) => {
        #[$data]
        pub struct Package {
            pub name: String,
            pub version: String,
            pub description: String,
            pub license: String,
        }

        #[$data]
        #[serde(tag = "kind", rename_all = "snake_case")]
        pub enum Edit {
            Insert { line: u32, text: String },
            Replace { line: u32, old: String, new: String },
            Delete { line: u32, count: u32 },
            Move { line: u32, count: u32, to: u32 },
        }

        #[$data]
        pub struct Changes {
            pub bytes_added: usize,
            pub lines_touched: u32,
            pub last_line: u32,
        }

        pub fn apply(edits: &[Edit]) -> Changes {
            let mut changes = Changes { bytes_added: 0, lines_touched: 0, last_line: 0 };
            for edit in edits {
                let (bytes, lines, line) = match edit {
                    Edit::Insert { line, text } => (text.len(), 1, line),
                    Edit::Replace { line, old, new } => {
                        (new.len().saturating_sub(old.len()), 1, line)
                    }
                    Edit::Delete { line, count } => (0, *count, line),
                    Edit::Move { line, count, to } => (0, *count, line.max(to)),
                };
                changes.bytes_added += bytes;
                changes.lines_touched += lines;
                changes.last_line = changes.last_line.max(*line);
            }
            changes
        }
    };
}

define_data!(#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]);

/// Argument structs, for the SDKs whose tools take one.
pub mod args {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    pub struct Name {
        pub name: String,
    }

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    pub struct Head {
        pub name: String,
        pub lines: usize,
    }

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    pub struct Edits {
        pub edits: Vec<super::Edit>,
    }
}

type Query = (String, oneshot::Sender<Result<Package>>);

pub struct Work {
    sources: HashMap<String, String>,
    replies: HashMap<String, String>,
    worker: mpsc::Sender<Query>,
    client: reqwest::Client,
    backend: String,
    /// How many calls of each tool have failed and succeeded.
    outcomes: Mutex<HashMap<String, [u64; 2]>>,
}

fn read_folder(folder: &Path) -> anyhow::Result<HashMap<String, String>> {
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry?;
        Ok((entry.file_name().to_string_lossy().into(), fs::read_to_string(entry.path())?))
    };
    fs::read_dir(folder).with_context(|| format!("cannot list {folder:?}"))?.map(read).collect()
}

fn find<'a, T>(all: &'a HashMap<String, T>, name: &str) -> Result<&'a T> {
    all.get(name).ok_or_else(|| format!("There is no `{name}`."))
}

/// A thread that owns its data and answers queries in turn, as a database connection does.
fn start_worker(replies: &HashMap<String, String>) -> anyhow::Result<mpsc::Sender<Query>> {
    let parse = |(name, json): (&String, &String)| Ok((name.clone(), serde_json::from_str(json)?));
    let table: HashMap<_, Package> = replies.iter().map(parse).collect::<anyhow::Result<_>>()?;
    let (worker, queries) = mpsc::channel::<Query>();
    thread::spawn(move || {
        for (name, answer) in queries {
            _ = answer.send(find(&table, &name).map(|row| Package {
                name: row.name.clone(),
                version: row.version.clone(),
                description: row.description.clone(),
                license: row.license.clone(),
            }));
        }
    });
    Ok(worker)
}

impl Work {
    pub fn load() -> anyhow::Result<Self> {
        let inputs = env::var("BENCH_INPUTS").context("BENCH_INPUTS")?;
        let replies = read_folder(&Path::new(&inputs).join("replies"))?;
        Ok(Self {
            sources: read_folder(&Path::new(&inputs).join("sources"))?,
            worker: start_worker(&replies)?,
            replies,
            client: reqwest::Client::builder().no_proxy().build()?,
            backend: env::var("BENCH_BACKEND").context("BENCH_BACKEND")?,
            outcomes: Mutex::default(),
        })
    }

    /// Loads it for the life of the program.
    pub fn leak() -> &'static Self {
        Box::leak(Box::new(Self::load().expect("the driver's inputs")))
    }

    pub fn source(&self, name: &str) -> Result<String> {
        find(&self.sources, name).cloned()
    }

    pub fn head(&self, name: &str, lines: usize) -> Result<String> {
        Ok(find(&self.sources, name)?.split_inclusive('\n').take(lines).collect())
    }

    /// Parses an API's reply, as a tool does with the body that it has just received.
    pub fn reply(&self, name: &str) -> Result<Value> {
        serde_json::from_str(find(&self.replies, name)?).map_err(|error| error.to_string())
    }

    pub async fn query(&self, name: String) -> Result<Package> {
        let (answer, answered) = oneshot::channel();
        self.worker.send((name, answer)).map_err(|error| error.to_string())?;
        answered.await.map_err(|error| error.to_string())?
    }

    pub async fn fetch(&self, name: &str) -> Result<Package> {
        let request = self.client.get(format!("{}/{name}", self.backend));
        let package = async { request.send().await?.error_for_status()?.json().await };
        package.await.map_err(|error: reqwest::Error| error.to_string())
    }

    /// What the middleware does before a call, with its `name` argument.
    pub fn admit(&self, name: Option<&Value>) -> Result<()> {
        match name.and_then(Value::as_str) {
            Some(name) if name.starts_with('.') => Err("Hidden files are off limits.".into()),
            _ => Ok(()),
        }
    }

    /// What the middleware does after a call.
    pub fn record(&self, tool: String, has_succeeded: bool) {
        let mut outcomes = self.outcomes.lock().expect("no holder panics");
        outcomes.entry(tool).or_default()[usize::from(has_succeeded)] += 1;
    }
}
