//! The files that the program is built from, and whether any has changed.
//!
//! They are polled, which needs no dependency and works on every file system. It also lets a request
//! that follows a save by a microsecond see that save.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::manifest_of;
use super::project::Project;

/// A file's time of change and its length.
pub(super) type Stamp = Option<(SystemTime, u64)>;

pub(super) struct Sources {
    /// Files, and folders that a build script watches whole.
    roots: BTreeSet<PathBuf>,
    /// Folders in which every Rust file is watched.
    suspects: BTreeSet<PathBuf>,
    /// Folders that builds write to.
    outputs: [PathBuf; 2],
    /// Each file's stamp, and a hash of its contents. A build script that rewrites a file with the
    /// same text would otherwise start build after build.
    files: BTreeMap<PathBuf, (Stamp, u64)>,
}

impl Sources {
    pub(super) fn new(project: &Project) -> Self {
        let outputs = project.outputs.clone();
        let (roots, suspects, files) = Default::default();
        let mut sources = Self { roots, suspects, outputs, files };
        sources.learn(project, &[], SystemTime::now());
        sources
    }

    /// Whether any file differs from what it was at the last look.
    pub(super) fn have_changed(&mut self) -> bool {
        let before = self.look();
        let hashes =
            |files: &BTreeMap<_, (Stamp, u64)>| Vec::from_iter(files.values().map(|it| it.1));
        !before.keys().eq(self.files.keys()) || hashes(&before) != hashes(&self.files)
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
        // After `cargo clean` there is no list until a build succeeds.
        if let Some(named) = named_beside(&project.program) {
            let named: Vec<_> = named.iter().map(|file| project.workspace.join(file)).collect();
            self.roots = named.iter().filter_map(|file| manifest_of(file)).collect();
            self.roots.extend(named);
        }
        let blamed = blamed.iter().map(|file| project.workspace.join(file));
        self.suspects = blamed.filter_map(|file| Some(file.parent()?.into())).collect();
        self.roots.extend(["Cargo.toml", "Cargo.lock"].map(|name| project.workspace.join(name)));
        self.roots.insert(project.manifest.clone());
        let (before, now) = (self.look(), SystemTime::now());
        has_changed
            || self.files.iter().any(|(file, (stamp, hash))| match before.get(file) {
                Some((_, old)) => old != hash,
                None => stamp.is_some_and(|(time, _)| (started..=now).contains(&time)),
            })
    }

    /// Brings `files` up to date, and gives what it was.
    fn look(&mut self) -> BTreeMap<PathBuf, (Stamp, u64)> {
        let roots = self.roots.iter().map(|path| (path.clone(), false));
        let suspects = self.suspects.iter().map(|path| (path.clone(), true));
        let (mut unseen, mut files) = (Vec::from_iter(roots.chain(suspects)), BTreeMap::new());
        while let Some((path, is_for_rust)) = unseen.pop() {
            if self.outputs.iter().any(|output| path.starts_with(output)) {
                continue;
            }
            if path.is_dir() {
                // Hidden files are editors' and git's, and a link may lead in a circle.
                let entries = path.read_dir().into_iter().flatten().flatten().filter(|entry| {
                    !entry.file_name().to_string_lossy().starts_with('.')
                        && entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir())
                });
                unseen.extend(entries.map(|entry| (entry.path(), is_for_rust)));
                continue;
            }
            if is_for_rust && path.extension().is_none_or(|extension| extension != "rs") {
                continue;
            }
            let stamp = stamp(&path);
            let known = self.files.get(&path).filter(|(old, _)| *old == stamp).copied();
            let seen = known.unwrap_or_else(|| (stamp, hash(&path)));
            files.insert(path, seen);
        }
        std::mem::replace(&mut self.files, files)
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
