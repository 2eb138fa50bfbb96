//! `dev` with a stand-in for cargo, which is quick, and works where no compiler does.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::assert_has;
use crate::project::{answer, complaint, notice, output};
use crate::support::{LEGACY, MODERN, Wire, eventually, example, is_running, text};

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(TempDir::with_prefix("my project").unwrap());
        fs::write(project.0.path().join("Cargo.toml"), "").unwrap();
        project.save("hello greet");
        output(example("dev-fixture").arg("build").current_dir(&project.0));
        project
    }

    fn save(&self, source: &str) {
        let [new, file] = ["new.txt", "source.txt"].map(|name| self.0.path().join(name));
        fs::write(&new, source).unwrap();
        eventually("nobody is reading the file", || fs::rename(&new, &file).is_ok());
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("target/debug")
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(self.folder().join("edited"));
        command.args(words).env("CARGO", example("dev-fixture").get_program());
        command.env_remove("CARGO_MANIFEST_DIR");
        command
    }

    fn dev(&self) -> Wire {
        Wire::spawn(&mut self.command(&["dev"]))
    }

    /// The programs that `dev` has copied or renamed, which it does only on Windows.
    fn copies(&self) -> Vec<PathBuf> {
        let folders = [self.folder(), self.folder().join("deps")];
        let files =
            folders.iter().flat_map(|it| it.read_dir().unwrap()).map(|it| it.unwrap().path());
        let is_copy = |name: &OsStr| name.to_string_lossy().contains("mcp-dev");
        files.filter(|file| file.file_name().is_some_and(is_copy)).collect()
    }
}

#[test]
fn a_running_program_is_rebuilt_broken_and_mended() {
    for revision in [LEGACY, MODERN] {
        let project = Project::new();
        let wire = &mut project.dev().open(revision);
        if revision == MODERN {
            wire.start(
                "subscriptions/listen",
                json!({"notifications": {"toolsListChanged": true}}),
            );
        }
        assert_eq!(answer(wire, "greet"), "hello");
        project.save("goodbye greet");
        assert_eq!(answer(wire, "greet"), "goodbye");
        project.save("goodbye greet wave");
        notice(wire, "notifications/tools/list_changed");
        assert_eq!(answer(wire, "wave"), "goodbye");
        project.save("goodbye? greet wave");
        assert_has(&complaint(wire, "greet"), &["does not build", "stray `?`"]);
        project.save("welcome greet");
        assert_eq!(answer(wire, "greet"), "welcome");

        let server = answer(wire, "process").parse().unwrap();
        assert!(is_running(server));
        wire.close();
        let (status, log) = wire.finish();
        assert!(status.success() && !is_running(server), "{log}");
        println!("{log}");
        // Only the two names of `dev`'s own file are left.
        assert_eq!(project.copies().len(), if cfg!(windows) { 2 } else { 0 });
    }
}

#[test]
fn traffic_can_be_followed_before_dev_starts_and_while_it_builds() {
    let project = Project::new();
    let nothing = project.command(&["traffic"]).output().unwrap();
    assert_has(&String::from_utf8_lossy(&nothing.stderr), &["`dev` has recorded nothing yet"]);
    let mut follower = Wire::spawn(&mut project.command(&["traffic", "--follow"]));
    let mut wire = project.dev();
    assert_eq!(answer(&mut wire, "greet"), "hello");
    while follower.receive_line().unwrap() != "    < hello" {}
    // This one runs from the file that the next build replaces.
    let mut second = Wire::spawn(&mut project.command(&["traffic", "--follow"]));
    project.save("goodbye greet");
    assert_eq!(answer(&mut wire, "greet"), "goodbye");
    while second.receive_line().unwrap() != "    < goodbye" {}
}

#[test]
fn a_call_that_crashes_the_server_is_shown_once_with_its_arguments() {
    let project = Project::new();
    let mut wire = project.dev();
    let crashed = wire.call("crash", json!({"why": "asked"}));
    assert_has(text(&crashed), &["crashed", "7", "giving up, as asked"]);
    assert_eq!(answer(&mut wire, "greet"), "hello");
    let shown = output(&mut project.command(&["traffic"]));
    assert_eq!(shown.matches("tools/call crash").count(), 1, "{shown}");
    assert_has(&shown, &["    > {\"why\":\"asked\"}\n    < The server crashed"]);
}

#[test]
fn a_dev_that_is_killed_leaves_no_server_and_a_later_one_removes_its_files() {
    let project = Project::new();
    let mut wire = project.dev();
    let server = answer(&mut wire, "process").parse().unwrap();
    drop(wire);
    eventually("the server ends", || !is_running(server));

    let left = project.copies();
    assert_eq!(left.len(), if cfg!(windows) { 3 } else { 0 });
    let earlier = std::time::SystemTime::now() - std::time::Duration::from_secs(120);
    for file in &left {
        let age = || fs::File::options().write(true).open(file)?.set_modified(earlier);
        eventually("the file is free", || age().is_ok());
    }
    assert_eq!(answer(&mut project.dev(), "greet"), "hello");
    assert!(!left.iter().any(|file| file.exists()), "{left:?}");
}
