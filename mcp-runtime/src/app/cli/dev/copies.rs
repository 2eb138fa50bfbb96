//! Keeps running programs out of cargo's way on Windows, which lets nobody replace or remove one.
//!
//! The server runs from a copy, and a program that is running already, such as `dev` itself, is
//! renamed. Both stay in the program's folder, where it may look for libraries and other files.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;

use super::log;
use super::project::Project;
use crate::base::seal::random;

/// Is in the name of each file that is made here.
const MARK: &str = ".mcp-dev-";
/// A newer copy may be one that another `dev` is about to start.
const LEFT_OVER_AFTER: Duration = Duration::from_secs(60);

/// A file that is removed when this is dropped.
pub(super) struct Temporary(pub(super) PathBuf);

impl Temporary {
    pub(super) fn copy_of(program: &Path) -> io::Result<Self> {
        let copy = Self(unused_name(program));
        // `fs::copy` would keep the program's time, and the copy would pass for one that is left over.
        io::copy(&mut File::open(program)?, &mut File::create(&copy.0)?)?;
        Ok(copy)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// Frees the names that a build writes to, and removes the files that an earlier `dev` has left.
pub(super) fn make_way(project: &Project) {
    let (program, [target, intermediate]) = (&project.program, &project.outputs);
    let folder = program.parent().unwrap_or(program);
    // The program is a hard link to the file that the linker writes, which so is running too.
    let linked = intermediate.join(folder.strip_prefix(target).unwrap_or(folder));
    let linked = if folder.ends_with("examples") { linked } else { linked.join("deps") };
    let name = |file: &Path| file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let crate_name = |file: &Path| name(file).replace('-', "_");
    for folder in [folder, &linked] {
        for file in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            if file.extension() != Some(OsStr::new("exe")) {
                continue;
            }
            if name(&file).contains(MARK) {
                remove_if_left_over(&file);
            } else if crate_name(&file).starts_with(&crate_name(program))
                && is_running(&file)
                && let Err(error) = step_aside(&file)
            {
                log(&format!("cannot make way for cargo at {}: {error}", file.display()));
            }
        }
    }
}

fn is_running(file: &Path) -> bool {
    let error = File::options().write(true).open(file).err();
    error.and_then(|error| error.raw_os_error()) == Some(ERROR_SHARING_VIOLATION.cast_signed())
}

/// Renames a running program, and leaves a copy in its place. That has the same time, so cargo and
/// `dev` take it for the same build.
fn step_aside(program: &Path) -> io::Result<()> {
    let spare = Temporary(unused_name(program).with_extension("tmp"));
    fs::copy(program, &spare.0)?;
    fs::rename(program, unused_name(program))?;
    fs::rename(&spare.0, program)
}

/// A `dev` cannot remove its own file, and one that is killed leaves its server's too.
fn remove_if_left_over(file: &Path) {
    let age = file.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
    if age > Some(LEFT_OVER_AFTER) && !is_running(file) {
        let _ = fs::remove_file(file);
    }
}

/// A name is never used twice, as Windows may hold on to a file for a moment after its program ends.
fn unused_name(program: &Path) -> PathBuf {
    let mut name = program.file_stem().unwrap_or_default().to_owned();
    name.push(format!("{MARK}{:08x}.exe", u32::from_ne_bytes(random())));
    program.with_file_name(name)
}
