//! Works out the cargo command that built this program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{log, manifest_of, sources};
use crate::app::cli::terminal::{items, plain};
use crate::app::cli::{Outcome, program};
use crate::model::core::Identity;

const RUSTC_SETTING: &str = "CARGO_BUILD_RUSTC";

pub(super) struct Project {
    pub(super) program: PathBuf,
    pub(super) manifest: PathBuf,
    pub(super) workspace: PathBuf,
    /// The target folder, and the folder for intermediate files if that is another.
    pub(super) outputs: [PathBuf; 2],
    /// If none were asked for, `read` finds those that this program has.
    pub(super) features: Option<Features>,
    /// Cargo's options for the target, the platform and the profile.
    selection: Vec<OsString>,
    /// Until `read` has succeeded, the paths above are guesses.
    unread: Option<Clues>,
}

/// What the program itself tells of its package.
struct Clues {
    kind: &'static str,
    sources: Vec<PathBuf>,
    /// The package in which `server![]` stands, and the features that it saw.
    seen: Option<(&'static str, &'static str)>,
}

#[derive(PartialEq)]
pub(super) struct Features {
    pub(super) named: Vec<String>,
    pub(super) has_defaults: bool,
}

impl Default for Features {
    fn default() -> Self {
        Self { named: Vec::new(), has_defaults: true }
    }
}

impl Project {
    /// `features` replace those that this program has.
    pub(super) fn find(server: &Identity, features: Option<Features>) -> Outcome<Self> {
        let program = program()?;
        let misplaced = || {
            format!(
                "`dev` must run where cargo built it, and {} is elsewhere; use `cargo run`",
                program.display()
            )
        };
        let sources = sources::named_beside(&program).ok_or_else(misplaced)?;
        let mut folders = program.ancestors().skip(1).peekable();
        let kind = folders.next_if(|it| it.ends_with("examples")).map_or("bin", |_| "example");
        let profile = folders.next().and_then(Path::file_name).ok_or_else(misplaced)?;
        let platform = folders.next_if(|it| is_platform(it)).and_then(Path::file_name);
        let target = folders.next().ok_or_else(misplaced)?;

        let name = program.file_stem().unwrap_or_default();
        let mut selection = vec![format!("--{kind}").into(), name.into()];
        selection.extend(["--target-dir".into(), target.into()]);
        selection.extend(platform.into_iter().flat_map(|it| ["--target".into(), it.into()]));
        if profile != "debug" {
            selection.extend(["--profile".into(), profile.into()]);
        }
        let workspace = target.parent().unwrap_or(target);
        Ok(Self {
            manifest: workspace.join("Cargo.toml"),
            workspace: workspace.into(),
            outputs: [target.into(), target.into()],
            features,
            selection,
            unread: Some(Clues { kind, sources, seen: server.features }),
            program,
        })
    }

    /// Asks cargo for the package, unless it has answered before. It cannot while a manifest is broken.
    pub(super) fn read(&mut self) -> Outcome<()> {
        let Some(Clues { kind, sources, seen }) = &self.unread else { return Ok(()) };
        let name = self.program.file_stem().unwrap_or_default();
        let is_this =
            |target: &Value| target["name"].as_str() == name.to_str() && target["kind"][0] == *kind;
        let is_builder = |package: &&Value| items(&package["targets"]).iter().any(is_this);
        let (package, metadata) = search(sources, |metadata| {
            let builders = || items(&metadata["packages"]).iter().filter(is_builder);
            // Two members may each have an example of this name.
            let is_source = |target: &Value| sources.contains(&path(&target["src_path"]));
            let has_source = |it: &&Value| {
                items(&it["targets"]).iter().any(|target| is_this(target) && is_source(target))
            };
            builders().find(has_source).or(builders().next()).cloned()
        })?;
        self.manifest = path(&package["manifest_path"]);
        self.workspace = path(&metadata["workspace_root"]);
        if let Some(intermediate) = metadata["build_directory"].as_str() {
            self.outputs[1] = intermediate.into();
        }
        self.features.get_or_insert_with(|| Features::of(*seen, &package));
        self.unread = None;
        Ok(())
    }

    pub(super) fn build_command(&self) -> Command {
        let mut command = cargo(&self.manifest, "build");
        command.args(&self.selection).args(["--message-format=json", "--color=never"]);
        if let Some(Features { named, has_defaults }) = &self.features {
            command.args((!has_defaults).then_some("--no-default-features"));
            command.args(named.iter().map(|feature| format!("--features={feature}")));
        }
        command
    }
}

impl Features {
    /// Those that `server![]` saw, less those that follow from `default`, which an edit may change.
    fn of(seen: Option<(&str, &str)>, package: &Value) -> Self {
        let declared = &package["features"];
        let seen = seen.filter(|(owner, _)| package["name"] == *owner);
        let Some((_, seen)) = seen else {
            if declared.as_object().is_some_and(|all| all.keys().any(|name| name != "default")) {
                log("building with the default features, as no `server![]` in this package says \
                     which are on; name any others with `dev --features`");
            }
            return Self::default();
        };
        let seen: Vec<_> = seen.split_terminator(',').collect();
        let has_defaults = seen.contains(&"default") || declared["default"].is_null();
        let (mut implied, mut next) = (Vec::from_iter(has_defaults.then_some("default")), 0);
        while let Some(feature) = implied.get(next).copied() {
            for enabled in items(&declared[feature]) {
                // `serde/derive` also turns on a feature called `serde`.
                let enabled = enabled.as_str().and_then(|it| it.split('/').next());
                implied.extend(enabled.filter(|it| !implied.contains(it)));
            }
            next += 1;
        }
        let named = seen.into_iter().filter(|feature| !implied.contains(feature));
        Self { named: named.map(Into::into).collect(), has_defaults }
    }
}

/// Asks cargo about each workspace that holds a source, until `pick` finds the package in one.
fn search(sources: &[PathBuf], pick: impl Fn(&Value) -> Option<Value>) -> Outcome<(Value, Value)> {
    let running = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let (mut asked, mut complaint) = (Vec::new(), None);
    for file in running.iter().chain(sources) {
        let Some(manifest) = manifest_of(file).filter(|it| !asked.contains(it)) else { continue };
        let mut command = cargo(&manifest, "metadata");
        let output = command.args(["--no-deps", "--format-version=1"]).output();
        let output = output.map_err(|error| format!("cannot run cargo: {error}"))?;
        let metadata = serde_json::from_slice(&output.stdout).unwrap_or(Value::Null);
        if let Some(package) = pick(&metadata) {
            return Ok((package, metadata));
        }
        if !output.status.success() {
            complaint.get_or_insert(String::from_utf8_lossy(&output.stderr).trim().to_owned());
        }
        asked.push(manifest);
    }
    let cause = complaint.unwrap_or("If it has moved or been renamed, build it again.".into());
    Err(format!("cannot find the package that this program was built from.\n{cause}"))
}

/// The cargo that started this program, or else that built it. A host's `PATH` may have another, or
/// none.
fn own_cargo() -> Option<PathBuf> {
    let cargo = std::env::var_os("CARGO").or(option_env!("CARGO").map(Into::into));
    cargo.map(PathBuf::from).filter(|cargo| cargo.is_file())
}

fn cargo(manifest: &Path, subcommand: &str) -> Command {
    let mut command = Command::new(own_cargo().unwrap_or("cargo".into()));
    command.arg(subcommand).stdin(Stdio::null());
    command.current_dir(manifest.parent().unwrap_or(manifest));
    // Build scripts watch `RUSTC`, so setting that would make this build and the user's undo each other.
    command.env(RUSTC_SETTING, rustc());
    // Most hosts drop these, and with other homes cargo would fetch and build everything again.
    for (name, home) in
        [("CARGO_HOME", option_env!("CARGO_HOME")), ("RUSTUP_HOME", option_env!("RUSTUP_HOME"))]
    {
        let is_wanted = |home: &&str| std::env::var_os(name).is_none() && Path::new(home).is_dir();
        command.envs(home.filter(is_wanted).map(|home| (name, home)));
    }
    // `cargo run` sets these, and build scripts that watch them would run again in each other build.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|it| text.starts_with(it)) {
            command.env_remove(&name);
        }
    }
    command
}

fn rustc() -> OsString {
    let name = format!("rustc{}", std::env::consts::EXE_SUFFIX);
    let own = own_cargo().map(|cargo| cargo.with_file_name(&name));
    let own = own.filter(|rustc| rustc.is_file()).map(OsString::from);
    std::env::var_os(RUSTC_SETTING).or(own).unwrap_or(name.into())
}

/// Whether this is the folder that `--target` adds, and not a target folder with dashes in its name.
fn is_platform(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_listed = || {
        let list = Command::new(rustc()).arg("--print=target-list").output();
        list.is_ok_and(|list| String::from_utf8_lossy(&list.stdout).lines().any(|it| it == name))
    };
    name.contains('-') && is_listed()
}

fn path(value: &Value) -> PathBuf {
    plain(value).into()
}
