//! The commands of a server's binary, as real processes.

mod bundle;
mod choosing;
mod commands;
#[cfg(windows)]
mod console;
mod embedded;
mod install;
mod install_remote;
mod install_variables;
mod options;
mod secrets;
#[path = "../support/mod.rs"]
mod support;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A home folder and a project, so that no test sees the real ones.
struct Sandbox {
    _folder: tempfile::TempDir,
    home: PathBuf,
    project: PathBuf,
}

#[derive(Debug)]
struct Run {
    code: Option<i32>,
    bytes: Vec<u8>,
    err: String,
}

impl Sandbox {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // On Windows, a canonical path starts with `\\?\`, and a working directory does not.
        let root =
            if cfg!(unix) { folder.path().canonicalize().unwrap() } else { folder.path().into() };
        let [home, project] = ["home", "my project"].map(|name| root.join(name));
        [&home, &project].into_iter().for_each(|path| std::fs::create_dir(path).unwrap());
        Self { _folder: folder, home, project }
    }

    fn command(&self, example: &str, args: &[&str]) -> Command {
        let mut command = support::example(example);
        command.args(args).current_dir(&self.project);
        for name in ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"] {
            command.env(name, &self.home);
        }
        let homes = ["CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "CLAUDE_CONFIG_DIR"];
        let others = ["XDG_CONFIG_HOME", "FLATPAK_XDG_CONFIG_HOME", "CLAUDE_PROJECT_DIR"];
        for name in homes.into_iter().chain(others) {
            command.env_remove(name);
        }
        command
    }

    fn fixture(&self, args: &[&str]) -> Run {
        self.typing("", args)
    }

    fn variant(&self, variant: &str, args: &[&str]) -> Run {
        run(self.command("cli-fixture", args).env("FIXTURE", variant), "")
    }

    fn typing(&self, input: &str, args: &[&str]) -> Run {
        run(&mut self.command("cli-fixture", args), input)
    }
}

fn run(command: &mut Command, input: &str) -> Run {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may end without reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let err = String::from_utf8(output.stderr).unwrap();
    Run { code: output.status.code(), bytes: output.stdout, err }
}

impl Run {
    /// What a successful run printed.
    #[track_caller]
    fn out(&self) -> &str {
        assert_eq!(self.code, Some(0), "{}", self.err);
        str::from_utf8(&self.bytes).unwrap()
    }

    #[track_caller]
    fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.bytes).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    fn fails(&self, code: i32, reason: &str) {
        let said = self.err.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(self.code == Some(code) && said.contains(reason), "{:?}: {said}", self.code);
    }
}

fn write(path: &Path, text: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}
