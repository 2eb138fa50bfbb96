//! `dev`, under a live connection to a project that the tests edit, and the record of the traffic.

mod building;
#[path = "../http/client.rs"]
#[allow(dead_code, reason = "these tests use a part of it")]
mod client;
mod editing;
mod project;
#[path = "../support/mod.rs"]
mod support;
mod traffic;

use std::path::Path;

use serde_json::Value;

/// The entries of a record of the traffic, which only its owner may read.
fn entries(file: &Path) -> Vec<Value> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    let text = std::fs::read_to_string(file).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
