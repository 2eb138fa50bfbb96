//! A cargo project for a test to edit. The tests take turns, and share a target folder that is kept
//! between runs, so only the first run compiles the dependencies.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Wire, text};

pub const SERVER: &str = r#"
use mcp_runtime::prelude::*;

const WORD: &str = "hello";

/// Greet.
#[tool]
fn greet() -> String {
    WORD.to_owned()
}

/// Say which process this is.
#[tool]
fn process() -> String {
    std::process::id().to_string()
}

/// End the process.
#[tool]
fn crash() {
    eprintln!("giving up");
    std::process::exit(7);
}

/// Writes the file `begun`, and replies once the file `go` is there.
#[tool]
fn linger() -> String {
    std::fs::write("begun", "").unwrap();
    for _ in (0..6000).take_while(|_| !std::path::Path::new("go").exists()) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    greet()
}

#[resource("note://word")]
fn word() -> String {
    greet()
}

fn main() -> ExitCode {
    server![greet, process, crash, linger, word].run()
}
"#;

pub struct Project {
    pub root: PathBuf,
    pub target: PathBuf,
    _turn: File,
}

impl Project {
    pub fn empty() -> Self {
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dev");
        fs::create_dir_all(&home).unwrap();
        let turn = File::create(home.join("turn")).unwrap();
        fs4::FileExt::lock(&turn).unwrap();
        let (root, target) = (home.join("my project"), home.join("own-target-dir"));
        let _ = fs::remove_dir_all(&root);
        let project = Self { root, target, _turn: turn };
        project.write("Cargo.lock", include_str!("../../Cargo.lock"));
        project
    }

    /// One package, called `edited`.
    pub fn new(main: &str) -> Self {
        let project = Self::empty();
        project.write("Cargo.toml", &(manifest("edited") + &workspace(&[])));
        project.write("src/main.rs", main);
        project
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.root.join(file)).unwrap();
        assert!(text.contains(old), "{old}");
        self.write(file, &text.replace(old, new));
    }

    pub fn has(&self, file: &str) -> bool {
        self.root.join(file).exists()
    }

    /// A command in the project's folder, whose builds stay out of this workspace's.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).env_remove("RUST_LOG").env_remove("CARGO_MANIFEST_DIR");
        command.env_remove("CARGO_PKG_NAME").env("CARGO_TERM_COLOR", "never");
        command.env("CARGO_NET_OFFLINE", "true").env("CARGO_BUILD_BUILD_DIR", &self.target);
        command
    }

    pub fn cargo(&self, subcommand: &str, options: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO"));
        command.args([subcommand, "--target-dir"]).arg(&self.target).args(options);
        command
    }

    #[track_caller]
    pub fn build(&self, options: &[&str]) {
        output(&mut self.cargo("build", options));
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.target.join("debug").join(name).with_extension(std::env::consts::EXE_EXTENSION)
    }

    /// Builds the package, and starts `dev` as a host would.
    pub fn dev(&self) -> Wire {
        self.build(&[]);
        let _ = fs::remove_file(self.record());
        Wire::spawn(self.command(self.program("edited")).arg("dev"))
    }

    pub fn record(&self) -> PathBuf {
        self.target.join("debug/edited.traffic.jsonl")
    }
}

pub fn manifest(name: &str) -> String {
    let runtime = json!(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("mcp-runtime"));
    format!(
        "[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n[dependencies]\n\
         mcp-runtime.path = {runtime}\n\
         clap = {{ version = '4', default-features = false, features = ['derive'] }}\n"
    )
}

pub fn workspace(members: &[&str]) -> String {
    format!("[workspace]\nresolver = '3'\nmembers = {members:?}\n[profile.dev]\ndebug = false\n")
}

/// What a command that must succeed prints.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The text of a call that must succeed.
#[track_caller]
pub fn answer(wire: &mut Wire, tool: &str) -> String {
    let result = wire.call(tool, json!({}));
    assert_ne!(result["isError"], true, "{result}");
    text(&result).into()
}

/// The text of a call that must fail.
#[track_caller]
pub fn complaint(wire: &mut Wire, tool: &str) -> String {
    let result = wire.call(tool, json!({}));
    assert_eq!(result["isError"], true, "{result}");
    text(&result).into()
}

/// Waits for a notification, which may have come already, and gives its parameters.
#[track_caller]
pub fn notice(wire: &mut Wire, method: &str) -> Value {
    loop {
        if let Some(index) = wire.notices.iter().position(|it| it["method"] == method) {
            return wire.notices.remove(index)["params"].take();
        }
        let next = wire.receive();
        wire.notices.push(next);
    }
}
