//! Serves [Agent Skills](https://agentskills.io) through the protocol's Skills extension.
//!
//! ```no_run
//! use mcp_runtime::{prelude::*, skills};
//!
//! fn main() -> ExitCode {
//!     server![].with(skills::folder("/srv/skills")).run()
//! }
//! ```
//!
//! A skill is a folder with a `SKILL.md` in it, at any depth. [`folder`] reads skills from disk, and
//! [`embed!`] puts them in the binary. Either way they are checked before the server starts and
//! then served from memory, so no request reaches the disk and every digest fits its file.

// This module uses only what any crate can, and so shows how an extension is written.

mod frontmatter;
mod library;
mod disk {
    mcp_derive::__skill_files!();
}

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

pub use mcp_derive::embed;
use serde_json::{Value, json};

use self::library::{Library, MOST_BYTES};
use crate::{Arg, Arguments, Cache, Error, Extension, Group, Method, Resource, Result};

/// The entries in one page of a listing.
const PAGE_SIZE: usize = 500;

/// Serves the skills in a folder, as they are now. To serve them afresh, give a second call's result
/// to [`Handle::replace`](crate::Handle::replace).
///
/// Names that begin with a dot are left out, and so are files that belong to no skill.
///
/// # Errors
/// If a file cannot be read, a symbolic link leads out of the folder, or a skill is invalid.
#[track_caller]
pub fn folder(path: impl AsRef<Path>) -> Result<Group> {
    let read = |(name, path): (String, std::path::PathBuf)| {
        let mut bytes = Vec::new();
        // One byte too many is enough for the skill to be refused.
        let read = File::open(&path).and_then(|it| it.take(MOST_BYTES + 1).read_to_end(&mut bytes));
        read.map(|_| (name, bytes)).map_err(|error| disk::unreadable(&path, error))
    };
    let found = disk::skill_files(path.as_ref())?.into_iter();
    files(found.map(read).collect::<Result<Vec<_>, _>>()?)
}

/// Serves skills that come from elsewhere, such as a database. Each file has a path and its bytes.
///
/// ```
/// let text = "---\nname: greet\ndescription: Greet a new user.\n---\nSay hello.";
/// let skills = mcp_runtime::skills::files([("greet/SKILL.md", text.as_bytes())]).unwrap();
/// ```
///
/// # Errors
/// If a path is not plain and relative, a file belongs to no skill, or a skill is invalid.
#[track_caller]
pub fn files(
    files: impl IntoIterator<Item = (impl Into<String>, impl Into<Cow<'static, [u8]>>)>,
) -> Result<Group> {
    let files = files.into_iter().map(|(path, bytes)| (path.into(), bytes.into()));
    Ok(serve(&Arc::new(Library::new(files.collect())?)))
}

#[track_caller]
fn serve(library: &Arc<Library>) -> Group {
    let method = |name: &str, answer: fn(&Library, Arguments) -> Result<Value>| {
        let library = library.clone();
        Method::blocking(name, move |params, _| answer(&library, params)).cache(Cache::default())
    };
    let (uri, cursor) = (|| Arg::<String>::new("uri"), || Arg::<Option<String>>::new("cursor"));
    let extension = Extension::new("io.modelcontextprotocol/skills")
        .setting("directoryRead", true)
        .method(method("skills/list", list).arg(cursor()))
        .method(method("skills/get", get).arg(uri()))
        .method(method("resources/directory/read", read_directory).arg(uri()).arg(cursor()));

    let (readable, listed) = (library.clone(), library.clone());
    let files = Resource::blocking("skill://{+path}", move |mut variables, _| {
        Ok(readable.contents(&variables.take::<String>("path")?))
    })
    .name("skills")
    .description("A file of a skill. Paths in a SKILL.md are relative to the folder that it is in.")
    .arg(Arg::<String>::new("path"))
    .list(move |_| std::future::ready(Ok(listed.links())));
    Group::new().with(extension).with(files)
}

fn list(library: &Library, params: Arguments) -> Result<Value> {
    page("skills", library.entries().collect(), params)
}

fn get(library: &Library, mut params: Arguments) -> Result<Value> {
    let unknown = "No skill has that URI. Give the URI of a SKILL.md, as `skills/list` does.";
    let entry = library.entry(&params.take::<String>("uri")?);
    Ok(json!({"skill": entry.ok_or_else(|| Error::invalid_argument(unknown))?}))
}

fn read_directory(library: &Library, mut params: Arguments) -> Result<Value> {
    let unknown = "No directory has that URI. A skill's is its URI without `/SKILL.md`.";
    let children = library.children(&params.take::<String>("uri")?);
    page("resources", children.ok_or_else(|| Error::invalid_argument(unknown))?, params)
}

/// A cursor is the index of its page's first entry.
fn page(key: &str, entries: Vec<impl serde::Serialize>, mut params: Arguments) -> Result<Value> {
    let cursor: Option<String> = params.take("cursor")?;
    let mut later = (PAGE_SIZE..entries.len()).step_by(PAGE_SIZE);
    let start = cursor.map_or(Some(0), |cursor| later.find(|start| start.to_string() == cursor));
    let invalid = "The cursor is invalid or out of date. List again without one.";
    let start = start.ok_or_else(|| Error::invalid_argument(invalid))?;
    let mut page = json!({key: entries[start..entries.len().min(start + PAGE_SIZE)]});
    if let Some(next) = later.next() {
        page["nextCursor"] = next.to_string().into();
    }
    Ok(page)
}
