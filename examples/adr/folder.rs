//! Where a project keeps its records.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::read::markup::Markup;
use crate::read::name::{Name, Scheme};
use crate::read::record::Record;
use crate::read::{front_matter, pattern, words};
use crate::{Outcome, disk};

const USUAL: [&str; 7] = [
    "docs/adr",
    "doc/adr",
    "docs/adrs",
    "docs/decisions",
    "docs/architecture/decisions",
    "docs/architecture-decisions",
    "adr",
];
/// In a huge project, the search for an unusual folder gives up.
const MOST_ENTRIES_SEARCHED: usize = 20_000;
const DEEPEST_SEARCH: usize = 4;

#[derive(Clone, PartialEq)]
pub struct Folders {
    /// New records go in the first, unless it is a span or they supersede one elsewhere.
    pub paths: Vec<PathBuf>,
    /// The first is the project itself, most of whose sub-folders hold other things.
    top_only: bool,
    /// The first was chosen only because it holds all the folders that have records.
    pub is_span: bool,
    pub log4brains: bool,
}

impl Folders {
    pub fn one(path: PathBuf) -> Self {
        Self { paths: vec![path], top_only: false, is_span: false, log4brains: false }
    }

    /// Whether the records in `folder` include those in its sub-folders.
    pub fn is_recursive(&self, folder: &Path) -> bool {
        !self.top_only || folder != self.paths[0]
    }

    pub fn lists(&self, file: &Path) -> bool {
        self.paths.iter().any(|folder| {
            file.parent() == Some(folder) || (self.is_recursive(folder) && file.starts_with(folder))
        })
    }

    /// The folders that `root`'s settings name, else one that has records or awaits them, else `docs/adr`.
    pub fn find(root: &Path) -> Outcome<Self> {
        let found = Self::declared(root)?.or_else(|| is_project(root).then(|| search(root))?);
        let mut folders =
            found.unwrap_or_else(|| Self::one(unused(root).unwrap_or(root.join(USUAL[0]))));
        for path in &mut folders.paths {
            *path = resolve(path);
            if !path.starts_with(root) {
                return Err(format!(
                    "the ADR folder {} is outside the project; to use it, name it with --dir",
                    display(path)
                ));
            }
        }
        Ok(folders)
    }

    /// The folders that `root`'s settings name, else the usual one that has records.
    fn declared(root: &Path) -> Outcome<Option<Self>> {
        Ok(Some(if let Some(text) = setting(root, ".adr-dir")? {
            Self::one(root.join(text.trim().replace('\\', "/")))
        } else if let Some(text) = setting(root, ".log4brains.yml")? {
            let scalars = front_matter::scalars(&text)
                .map_err(|error| format!(".log4brains.yml is not valid YAML: {error}"))?;
            let mut paths: Vec<_> = scalars
                .windows(2)
                .filter(|pair| pair[0] == "adrFolder")
                .map(|pair| root.join(&pair[1]))
                .collect();
            // The project's own folder lies above its packages', whichever is listed first.
            paths.sort_by_key(|path| path.components().count());
            if paths.is_empty() {
                return Err(
                    ".log4brains.yml names no adrFolder; add one, or start the server with --dir"
                        .into(),
                );
            }
            Self { paths, top_only: false, is_span: false, log4brains: true }
        } else if let Some(path) = adr_j(root, "docPath")? {
            Self::one(path)
        } else {
            let mut usual = USUAL.iter().map(|folder| root.join(folder));
            return Ok(usual.find(|folder| has_records(folder)).map(Self::one));
        }))
    }
}

/// The project that holds `start`: the nearest folder that has records, or that has `dir`, up to the
/// repository's root. If none has, it is that root.
pub fn project_around(start: &Path, dir: Option<&Path>) -> PathBuf {
    let start = resolve(start);
    let outward = || start.ancestors().take_while(|folder| is_project(folder));
    let repository =
        outward().find(|folder| [".git", ".hg", ".jj"].iter().any(|it| folder.join(it).exists()));
    let mut candidates = outward().take_while(|folder| match repository {
        Some(root) => folder.starts_with(root),
        None => *folder == start || !is_shared(folder),
    });
    // A search from a folder with no sign of records of its own would find a neighbouring package's.
    let own = |root: &Path| {
        let has_sign = root == start
            || likely(root).any(|folder| has_records(&folder))
            || holds_decisions(&walk(root, 1).flatten().collect::<Vec<_>>());
        has_sign.then(|| search(root))?
    };
    let first_folder = |root: &Path| match dir {
        Some(dir) => Some(root.join(dir)).filter(|folder| folder.is_dir()),
        None => match Folders::declared(root) {
            Ok(found) => found.or_else(|| own(root)).map(|mut it| it.paths.swap_remove(0)),
            Err(_) => Some(root.to_owned()),
        },
    };
    let nearest = candidates.find_map(|root| Some((root, first_folder(root)?)));
    let outer = match &nearest {
        None => repository,
        Some(_) if dir.is_some() => None,
        // `docs`, with `adr` in it, looks like a project, and so does `decisions/storage`. But those are
        // the records of the one around it.
        Some((inner, folder)) => {
            let claims = |root: &&Path| {
                let declared = Folders::declared(root).ok().flatten();
                let found = declared.or_else(|| (inner == folder).then(|| own(root))?);
                found.is_some_and(|found| {
                    found.paths.iter().any(|it| resolve(folder).starts_with(resolve(it)))
                })
            };
            candidates.filter(claims).last()
        }
    };
    outer.or(nearest.as_ref().map(|(root, _)| *root)).unwrap_or(&start).to_owned()
}

/// Whether anyone may put files in `folder`, as in `/tmp`.
fn is_shared(folder: &Path) -> bool {
    #[cfg(unix)]
    return folder
        .metadata()
        .is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o002 != 0);
    #[cfg(not(unix))]
    return folder == resolve(&std::env::temp_dir());
}

/// The team's templates for a record in `folder`, the likeliest first.
pub fn templates(root: &Path, folders: &Folders, folder: &Path) -> Vec<PathBuf> {
    let named = adr_j(root, "templateFile").ok().flatten().map(|path| resolve(&path));
    let mut found: Vec<_> = named.into_iter().filter(|path| path.starts_with(root)).collect();
    for folder in
        folder.ancestors().take_while(|it| folders.paths.iter().any(|top| it.starts_with(top)))
    {
        let entries = WalkDir::new(folder).max_depth(2).into_iter().filter_entry(|entry| {
            entry.depth() == 0
                || entry.file_type().is_file()
                || (entry.file_type().is_dir() && holds_templates(entry))
        });
        let mut own: Vec<_> = entries
            .flatten()
            .filter(|entry| {
                let Some((name, _)) =
                    name_of(entry.path(), 1).filter(|_| entry.file_type().is_file())
                else {
                    return false;
                };
                // adr-tools' `templates/init.md` is its first record. A project's own `templates` are for other things.
                let is_filed = entry.depth() == 2 && name.stem != "init";
                let is_zero = name.number().is_some_and(|(number, _)| number == 0);
                let is_ours = folders.is_recursive(folder)
                    || (entry.depth() == 1 && !name.stem.contains(char::is_uppercase));
                is_ours
                    && (is_filed
                        || name.is_template()
                        || (is_zero && read(entry.path(), &name).is_some_and(|it| it.is_unfilled)))
            })
            .map(DirEntry::into_path)
            .collect();
        own.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
        found.extend(own);
    }
    found
}

fn holds_templates(entry: &DirEntry) -> bool {
    words::is_template_folder(&entry.file_name().to_string_lossy())
}

/// Some hosts start a server in `/` or at home, where any records found are a stranger's.
pub fn is_project(root: &Path) -> bool {
    root.parent().is_some() && std::env::home_dir().is_none_or(|home| resolve(&home) != root)
}

/// `path` without links or dots, though its last parts may not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut resolved, part| {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            _ => resolved.push(part),
        }
        if resolved.has_root() { resolved.canonicalize().unwrap_or(resolved) } else { resolved }
    })
}

/// `path` as people write it, without the `\\?\` that `canonicalize` adds on Windows.
///
/// The prefix goes only here. A long path needs it, and would not start with a root that had lost it.
pub fn display(path: &Path) -> std::path::Display<'_> {
    dunce::simplified(path).display()
}

/// Everything under `folder` but hidden files, templates and other people's code.
pub fn walk(
    folder: &Path,
    depth: usize,
) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    WalkDir::new(folder).min_depth(1).max_depth(depth).into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        let is_foreign = ["node_modules", "target", "vendor", "third_party"]
            .iter()
            .any(|it| name.eq_ignore_ascii_case(it));
        let is_skipped = entry.file_type().is_dir() && (is_foreign || holds_templates(entry));
        !name.starts_with('.') && !is_skipped
    })
}

/// How a file in the folder is written.
#[derive(PartialEq)]
pub enum Format {
    Readable,
    /// We cannot read it, but its number is taken.
    Other,
}

/// The name of a file that may be a record. In `0007-slug/README.md`, the folder has the name.
pub fn name_of(path: &Path, depth: usize) -> Option<(Name, Format)> {
    let markup = Markup::of(path);
    let format = match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        _ if markup.is_some() => Format::Readable,
        "org" | "txt" => Format::Other,
        _ => return None,
    };
    let parse = |stem: &str| Name::parse(stem).written_in(markup.unwrap_or(Markup::Markdown));
    let mut name = parse(&path.file_stem()?.to_string_lossy());
    if name.is_index() {
        name = parse(&path.parent()?.file_name()?.to_string_lossy());
        // `2024/` and `01-storage/` are categories.
        let is_category = name.number().is_some() && (name.id.len() < 3 || name.slug().is_empty());
        return (depth > 1 && !is_category && format == Format::Readable).then_some((name, format));
    }
    (format == Format::Readable || name.scheme != Scheme::Plain).then_some((name, format))
}

fn setting(root: &Path, file: &str) -> Outcome<Option<String>> {
    let path = root.join(file);
    let text = path.is_file().then(|| disk::read(&path)).transpose();
    Ok(text.map_err(|error| format!("cannot read {file}: {error}"))?.map(|text| text.text))
}

/// A path among adr-j's settings, which are Java properties.
fn adr_j(root: &Path, key: &str) -> Outcome<Option<PathBuf>> {
    let text = setting(root, ".adr/config.properties")?.unwrap_or_default();
    let value =
        text.lines().find_map(|line| line.trim().strip_prefix(key)?.trim_start().strip_prefix('='));
    let unescaped = value.map(|value| value.trim().replace(r"\\", "/").replace('\\', ""));
    Ok(unescaped.filter(|path| !path.is_empty()).map(|path| root.join(path)))
}

/// A folder with a telling name, nearest the root; else the one that spans all numbered decisions.
fn search(root: &Path) -> Option<Folders> {
    let is_ours = |folder: &Path| {
        let is_sample = ["test", "tests", "testdata", "fixtures", "examples"]
            .iter()
            .any(|name| folder.ends_with(name));
        !is_sample && !folder.join(".git").exists()
    };
    let mut queue = VecDeque::from([(root.to_owned(), 0)]);
    let mut holders = Vec::new();
    let mut budget = MOST_ENTRIES_SEARCHED;
    while let Some((folder, depth)) = queue.pop_front() {
        if depth > 0 && is_telling(&folder) && has_records(&folder) {
            return Some(Folders::one(folder));
        }
        let mut entries: Vec<_> = walk(&folder, 1).flatten().take(budget).collect();
        budget -= entries.len();
        entries.sort_by(|a, b| a.file_name().cmp(b.file_name()));
        if holds_decisions(&entries) {
            holders.push(folder);
        }
        let below = entries.into_iter().filter(|entry| {
            depth < DEEPEST_SEARCH && entry.file_type().is_dir() && is_ours(entry.path())
        });
        queue.extend(below.map(|entry| (entry.into_path(), depth + 1)));
    }
    let span = holders
        .first()?
        .ancestors()
        .find(|span| holders.iter().all(|holder| holder.starts_with(span)))?;
    if span != root {
        return Some(Folders { is_span: true, ..Folders::one(span.to_owned()) });
    }
    let mut paths: Vec<_> = holders
        .iter()
        .filter_map(|holder| Some(root.join(holder.strip_prefix(root).ok()?.iter().next()?)))
        .chain([root.to_owned()])
        .collect();
    paths.sort();
    paths.dedup();
    Some(Folders { paths, top_only: true, is_span: true, log4brains: false })
}

fn is_telling(folder: &Path) -> bool {
    let telling = pattern!(
        r"(?i-u)^(\d+[-_])?(adrs?|(architectur(e|al)[-_ ]|design[-_ ])?decision(s|[-_ ]records?|[-_ ]log))$"
    );
    folder.file_name().is_some_and(|name| telling.is_match(&name.to_string_lossy()))
}

/// The usual folders that exist, and then those with a telling name in `root` or its documentation.
fn likely(root: &Path) -> impl Iterator<Item = PathBuf> {
    let parents = [root.join("docs"), root.join("doc"), root.to_owned()];
    let entries = parents.iter().flat_map(|parent| walk(parent, 1).flatten());
    let mut telling: Vec<_> =
        entries.map(DirEntry::into_path).filter(|it| is_telling(it)).collect();
    telling.sort();
    USUAL.iter().map(|folder| root.join(folder)).chain(telling).filter(|folder| folder.is_dir())
}

/// A folder that the team has made for its first record, at best with a template or an index in it.
fn unused(root: &Path) -> Option<PathBuf> {
    // Outside the documentation, `adr` or `decisions` may be a package of code.
    let is_code = |folder: &Path| {
        let mut files = walk(folder, 3).flatten().filter(|entry| entry.file_type().is_file());
        folder.parent() == Some(root) && files.any(|file| Markup::of(file.path()).is_none())
    };
    likely(root).filter(|folder| !is_code(folder)).min_by_key(|it| walk(it, 1).next().is_none())
}

/// Where a folder's name is no evidence, a number alone does not make a record.
fn holds_decisions(entries: &[DirEntry]) -> bool {
    let numbered = entries.iter().filter_map(named).filter(|(_, name)| name.number().is_some());
    numbered.take(5).any(|(path, name)| {
        name.stem.to_lowercase().starts_with("adr") || reads_as_decision(path, &name)
    })
}

fn has_records(folder: &Path) -> bool {
    walk(folder, 3).flatten().any(|entry| {
        named(&entry).is_some_and(|(path, name)| {
            name.scheme != Scheme::Plain || reads_as_decision(path, &name)
        })
    })
}

fn named(entry: &DirEntry) -> Option<(&Path, Name)> {
    let (name, _) = name_of(entry.path(), entry.depth())?;
    (!name.is_template()).then_some((entry.path(), name))
}

fn reads_as_decision(path: &Path, name: &Name) -> bool {
    read(path, name).is_some_and(|record| record.reads_as_decision())
}

fn read(path: &Path, name: &Name) -> Option<Record> {
    Some(Record::read(name, &disk::read(path).ok()?.text))
}
