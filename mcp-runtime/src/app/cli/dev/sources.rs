//! The files that the program is built from, and whether any has changed.
//!
//! They are polled, which needs no dependency and works on every file system. It also lets a request
//! that follows a save by a microsecond see that save.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::manifest_of;
use super::project::Project;

/// A file's time of change and its length.
pub(super) type Stamp = Option<(SystemTime, u64)>;

pub(super) struct Sources {
    /// Files, and folders that a build script watches whole.
    roots: Vec<PathBuf>,
    /// Folders in which every Rust file is watched.
    suspects: Vec<PathBuf>,
    /// Folders that builds write to.
    outputs: [PathBuf; 2],
    /// Each file's stamp, and a hash of its contents. A build script that rewrites a file with the
    /// same text would otherwise start build after build.
    files: HashMap<PathBuf, (Stamp, u64)>,
}

impl Sources {
    pub(super) fn new(project: &Project) -> Self {
        let (roots, suspects, outputs, files) = Default::default();
        let mut sources = Self { roots, suspects, outputs, files };
        sources.learn(project, &[], SystemTime::now());
        sources
    }

    /// Whether any file differs from what it was at the last look.
    pub(super) fn have_changed(&mut self) -> bool {
        let known = self.files.len();
        self.look(&|_| true) || self.files.len() != known
    }

    /// Takes up the list that a build has left. One that failed leaves the old list, so the folders of
    /// the files that it `blamed` are watched too. Says whether a file has changed since it `started`.
    pub(super) fn learn(
        &mut self,
        project: &Project,
        blamed: &[PathBuf],
        started: SystemTime,
    ) -> bool {
        let has_changed = self.have_changed();
        self.outputs.clone_from(&project.outputs);
        // After `cargo clean` there is no list until a build succeeds.
        if let Some(named) = named_beside(&project.program) {
            self.roots.clear();
            for file in named {
                let file = project.workspace.join(file);
                self.roots.extend(manifest_of(&file).filter(|it| !self.roots.contains(it)));
                self.roots.push(file);
            }
            self.roots.push(project.workspace.join("Cargo.toml"));
            self.roots.push(project.workspace.join("Cargo.lock"));
            self.roots.push(project.manifest.clone());
        }
        self.suspects.clear();
        for file in blamed {
            let folder = project.workspace.join(file).parent().map(PathBuf::from);
            self.suspects.extend(folder.filter(|it| !self.suspects.contains(it)));
        }
        let is_recent = |time| (started..=SystemTime::now()).contains(&time);
        self.look(&|stamp| stamp.is_some_and(|(time, _)| is_recent(time))) || has_changed
    }

    /// Brings `files` up to date, and says whether one has other contents. `counts` judges those that
    /// are seen for the first time.
    fn look(&mut self, counts: &dyn Fn(Stamp) -> bool) -> bool {
        let (before, mut has_changed) = (std::mem::take(&mut self.files), false);
        for (mut unseen, is_for_rust) in
            [(self.roots.clone(), false), (self.suspects.clone(), true)]
        {
            while let Some(path) = unseen.pop() {
                if self.outputs.iter().any(|output| path.starts_with(output)) {
                    continue;
                }
                if path.is_dir() {
                    list(&path, &mut unseen);
                } else if !is_for_rust || path.extension().is_some_and(|it| it == "rs") {
                    let (stamp, old) = (stamp(&path), before.get(&path));
                    let hash =
                        old.filter(|old| old.0 == stamp).map_or_else(|| hash(&path), |it| it.1);
                    has_changed |= old.map_or_else(|| counts(stamp), |old| old.1 != hash);
                    self.files.insert(path, (stamp, hash));
                }
            }
        }
        has_changed
    }
}

/// Adds a folder's entries. Hidden files are editors' and git's, and a link may lead in a circle.
fn list(folder: &Path, paths: &mut Vec<PathBuf>) {
    let Ok(mut entries) = folder.read_dir() else { return };
    while let Some(Ok(entry)) = entries.next() {
        if !entry.file_name().to_string_lossy().starts_with('.')
            && entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir())
        {
            paths.push(entry.path());
        }
    }
}

pub(super) fn stamp(file: &Path) -> Stamp {
    let metadata = file.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

fn hash(file: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(&std::fs::read(file).unwrap_or_default());
    hasher.finish()
}

/// The files in the dep-info that cargo writes beside a program. It is a rule for make, in which a
/// space in a path has a backslash before it.
pub(super) fn named_beside(program: &Path) -> Option<Vec<PathBuf>> {
    let text = std::fs::read_to_string(program.with_extension("d")).ok()?;
    let rule = text.lines().next()?.replace("\\ ", "\0");
    Some(rule.split(' ').skip(1).map(|word| word.replace('\0', " ").into()).collect())
}
