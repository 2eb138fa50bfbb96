//! A scratch project with a server running in it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{LEGACY, Wire, example, text};

pub struct Project {
    pub wire: Wire,
    pub root: TempDir,
}

pub fn serve(root: &Path) -> Wire {
    Wire::spawn(example("adr").arg("--root").arg(root)).open(LEGACY)
}

/// The arguments of `create_adr`, with `more` laid over them.
pub fn draft(title: &str, more: Value) -> Value {
    let mut arguments =
        json!({"title": title, "context": "Why.", "decision": "What.", "consequences": "So."});
    arguments.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    arguments
}

/// A record in the layout of adr-tools.
pub fn record(title: &str) -> String {
    format!(
        "# {title}\n\nDate: 2020-01-02\n\n## Status\n\nAccepted\n\n## Context\n\nA.\n\n## Decision\n\nB.\n"
    )
}

pub fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

impl Project {
    pub fn empty() -> Self {
        let root = TempDir::new().unwrap();
        Self { wire: serve(root.path()), root }
    }

    /// A project whose records are `0001-case.md` and so on.
    pub fn numbered(texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let project = Self::empty();
        for (nth, text) in texts.into_iter().enumerate() {
            project.write(&format!("{:04}-case.md", nth + 1), text);
        }
        project
    }

    /// A path from `docs/adr`, or with a leading slash from the root.
    pub fn path(&self, file: &str) -> PathBuf {
        self.root
            .path()
            .join(file.strip_prefix('/').map_or(format!("docs/adr/{file}"), String::from))
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), content).unwrap();
    }

    /// Removes a file or a folder. On Windows that must wait while the server's watcher reads it.
    #[track_caller]
    pub fn remove(&self, file: &str) {
        let path = self.path(file);
        assert!(path.exists(), "{file}");
        crate::support::eventually("it is removed", || {
            let _ = if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
            !path.exists()
        });
    }

    /// The file's text, with the date of a record made today as `TODAY`.
    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        let today = jiff::Zoned::now().date();
        let text = fs::read_to_string(self.path(file)).unwrap();
        text.replace(&today.to_string(), "TODAY")
            .replace(&today.yesterday().unwrap().to_string(), "TODAY")
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.wire.call(tool, arguments.clone());
        assert_ne!(result["isError"], true, "{arguments}: {result}");
        text(&result).to_owned()
    }

    #[track_caller]
    pub fn refuses(&mut self, tool: &str, arguments: Value, cause: &str) {
        let result = self.wire.call(tool, arguments);
        assert!(result["isError"] == true && text(&result).contains(cause), "{result}");
    }

    /// Creates a record, and gives its file's name.
    #[track_caller]
    pub fn create(&mut self, title: &str, more: Value) -> String {
        let reply = self.call("create_adr", draft(title, more));
        reply.lines().next().unwrap().strip_prefix("Created ADR: ").unwrap().to_owned()
    }

    #[track_caller]
    pub fn set_status(&mut self, id: usize, status: &str) -> String {
        self.call("update_adr_status", json!({"id": id, "status": status}))
    }

    #[track_caller]
    pub fn list(&mut self, arguments: Value) -> Value {
        serde_json::from_str(&self.call("list_adrs", arguments)).unwrap()
    }

    /// One field of every record.
    #[track_caller]
    pub fn column(&mut self, field: &str) -> Vec<Value> {
        let listing = self.list(json!({"limit": 1000}));
        listing["adrs"].as_array().unwrap().iter().map(|adr| adr[field].clone()).collect()
    }

    #[track_caller]
    pub fn resource(&mut self, uri: &str) -> String {
        self.wire.result("resources/read", json!({"uri": uri}))["contents"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The graph's edges, as the ids of the newer and the older record.
    pub fn edges(&mut self) -> Vec<String> {
        let graph = self.call("export_adrs", json!({"format": "graph"}));
        let id = |node: &str| {
            graph.split(&format!(" {node}[\"")).nth(1).unwrap().split(':').next().unwrap()
        };
        let edges = graph.lines().filter_map(|line| line.trim().split_once(" -->|supersedes| "));
        edges.map(|(new, old)| format!("{}>{}", id(new), id(old))).collect()
    }
}
