//! The folder as it is right now. Every request looks at the disk, and parses only what changed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use crate::catalog::{Adr, Catalog};
use crate::folder::{self, Folders, Format};
use crate::read::name::{Name, Scheme};
use crate::read::record::Record;
use crate::{Outcome, disk};

/// The coarsest clock of a common file system. Two edits this close may share a time stamp.
const CLOCK_TICK: Duration = Duration::from_secs(2);
const DEEPEST_FOLDER: usize = 8;

pub struct Store {
    root: PathBuf,
    dir: Option<PathBuf>,
    /// Whether the user named the project or the folder.
    is_chosen: bool,
    cache: Mutex<HashMap<OsString, Cached>>,
}

struct Cached {
    /// `None` until the file is old enough for its stamp to be trusted.
    stamp: Option<Stamp>,
    adr: Arc<Adr>,
}

#[derive(PartialEq)]
struct Stamp {
    len: u64,
    modified: SystemTime,
    /// Unlike `modified`, this moves when a tool restores a file's time or its permissions change.
    changed: SystemTime,
}

impl Stamp {
    fn settled(metadata: &Metadata, now: SystemTime) -> Option<Self> {
        let modified = metadata.modified().ok()?;
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            SystemTime::UNIX_EPOCH
                + Duration::new(
                    metadata.ctime().try_into().ok()?,
                    metadata.ctime_nsec().try_into().ok()?,
                )
        };
        #[cfg(not(unix))]
        let changed = modified;
        let age = now.duration_since(changed).unwrap_or_else(|ahead| ahead.duration());
        (age > CLOCK_TICK).then_some(Self { len: metadata.len(), modified, changed })
    }
}

impl Store {
    /// A relative `dir` is taken from `root`.
    pub fn new(root: &Path, dir: Option<&Path>, is_chosen: bool) -> Outcome<Self> {
        let root = root
            .canonicalize()
            .map_err(|error| format!("cannot open the project {}: {error}", root.display()))?;
        if !root.is_dir() {
            return Err(format!("the project {} is not a folder", folder::display(&root)));
        }
        Ok(Self {
            dir: dir.map(|dir| folder::resolve(&root.join(dir))),
            root,
            is_chosen,
            cache: Mutex::default(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn may_create(&self) -> Outcome<()> {
        if self.is_chosen || folder::is_project(&self.root) {
            return Ok(());
        }
        Err(format!(
            "The server was started in {}, which is not a project. Ask the user to add --root DIR \
             to its arguments in the host's settings.",
            folder::display(&self.root)
        ))
    }

    pub fn folders(&self) -> Outcome<Folders> {
        self.dir.clone().map_or_else(|| Folders::find(&self.root), |dir| Ok(Folders::one(dir)))
    }

    pub fn catalog(&self) -> Outcome<Catalog> {
        let mut catalog = Catalog::new(self.folders()?);
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let mut before = std::mem::take(&mut *cache);
        cache.reserve(before.len());
        let now = SystemTime::now();

        for folder in catalog.folders.paths.clone().iter().filter(|folder| folder.exists()) {
            if !folder.is_dir() {
                return Err(format!("the ADR folder {} is a file", folder::display(folder)));
            }
            let depth = if catalog.folders.is_recursive(folder) { DEEPEST_FOLDER } else { 1 };
            for entry in folder::walk(folder, depth) {
                let entry = match entry {
                    Ok(entry)
                        if entry.file_type().is_dir()
                            || cache.contains_key(entry.path().as_os_str()) =>
                    {
                        continue;
                    }
                    Ok(entry) => entry,
                    Err(error) => {
                        let shown = self.show(error.path().unwrap_or(folder));
                        let cause = error.io_error().map_or(error.to_string(), ToString::to_string);
                        catalog.problems.push(format!("{shown} was not read: {cause}"));
                        continue;
                    }
                };
                let stamp = entry
                    .path()
                    .metadata()
                    .ok()
                    .and_then(|metadata| Stamp::settled(&metadata, now));
                let adr = match before.remove(entry.path().as_os_str()) {
                    Some(cached)
                        if stamp.is_some() && cached.stamp == stamp && !entry.path_is_symlink() =>
                    {
                        Some(cached.adr)
                    }
                    stale => self.load(&entry, stale.map(|stale| stale.adr), &mut catalog),
                };
                if let Some(adr) = adr {
                    catalog.add(&adr);
                    cache.insert(entry.into_path().into(), Cached { stamp, adr });
                }
            }
        }
        drop(cache);
        Ok(catalog.finish())
    }

    /// Reads one file, and keeps `stale` if its text is the same. A failure is noted in `catalog`.
    fn load(
        &self,
        entry: &walkdir::DirEntry,
        stale: Option<Arc<Adr>>,
        catalog: &mut Catalog,
    ) -> Option<Arc<Adr>> {
        let path = entry.path();
        let shown = || self.show(path);
        if entry.path_is_symlink() && path.is_dir() {
            catalog
                .problems
                .push(format!("{} is a link to a folder, which is not followed", shown()));
            return None;
        }
        let (name, format) = folder::name_of(path, entry.depth())?;
        let text = match format {
            Format::Other => {
                Err("only Markdown, reStructuredText and AsciiDoc are read".to_owned())
            }
            Format::Readable if entry.path_is_symlink() => match path.canonicalize() {
                // A second name for a record that is listed anyway.
                Ok(target)
                    if catalog.folders.lists(&target)
                        && folder::name_of(&target, entry.depth().max(2)).is_some_and(
                            |(other, _)| {
                                other.scheme != Scheme::Plain || name.scheme == Scheme::Plain
                            },
                        ) =>
                {
                    catalog.skipped.push(name);
                    return None;
                }
                Ok(target)
                    if !target.starts_with(&self.root)
                        && !self.dir.as_ref().is_some_and(|dir| target.starts_with(dir)) =>
                {
                    Err("it is a link that leads out of the project".to_owned())
                }
                _ => disk::read(path).map_err(|error| error.to_string()),
            },
            Format::Readable => disk::read(path).map_err(|error| error.to_string()),
        };
        match text {
            Ok(text) => Some(stale.filter(|stale| stale.content == text).unwrap_or_else(|| {
                let record = Record::read(&name, &text.text);
                let is_record = is_record(&name, &record);
                Arc::new(Adr {
                    file: file_name(path, &name),
                    shown: shown(),
                    path: path.to_owned(),
                    name,
                    record,
                    is_record,
                    content: text,
                })
            })),
            Err(error) => {
                if !name.is_template() {
                    catalog.problems.push(format!("{} was not read: {error}", shown()));
                }
                catalog.skipped.push(name);
                None
            }
        }
    }

    /// `path` from the project's root, with forward slashes on every system.
    pub fn show(&self, path: &Path) -> String {
        let below = path.strip_prefix(&self.root).ok().filter(|it| !it.as_os_str().is_empty());
        folder::display(below.unwrap_or(path))
            .to_string()
            .replace(std::path::MAIN_SEPARATOR, "/")
            .replace(char::is_control, "?")
    }
}

fn is_record(name: &Name, record: &Record) -> bool {
    // Whatever it is called, number 0 with its status still to be chosen is a template.
    let is_form = record.is_unfilled && name.number().is_some_and(|(number, _)| number == 0);
    !name.is_template() && !is_form && (name.scheme != Scheme::Plain || record.reads_as_decision())
}

/// The file's name, and for `0007-slug/README.md` its folder's too.
fn file_name(path: &Path, name: &Name) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let file = if file.starts_with(&name.stem) {
        file.into_owned()
    } else {
        format!("{}/{file}", name.stem)
    };
    file.replace(char::is_control, "?")
}
