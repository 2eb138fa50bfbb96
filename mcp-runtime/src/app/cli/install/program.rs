//! The file that an entry runs.
//!
//! Windows does not let a running program be replaced, so a host that ran cargo's own output would
//! make every later build fail. There the entry runs a copy beside it, `NAME.installed.exe`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

const MARK: &str = ".installed";

/// Whether two files are this program, in any folder and as a copy or not.
pub(super) fn is_same(one: &Path, other: &Path) -> bool {
    name(one) == name(other)
}

fn name(program: &Path) -> String {
    program.file_stem().unwrap_or_default().to_string_lossy().trim_end_matches(MARK).into()
}

/// Where the host's copy belongs, if it needs one. Cargo lists a program's sources beside it.
pub(super) fn copy_of(program: &Path) -> Option<PathBuf> {
    let needs_copy = cfg!(windows) && program.with_extension("d").is_file();
    needs_copy.then(|| program.with_file_name(format!("{}{MARK}.exe", name(program))))
}

/// Brings the copy up to date. One that is running cannot be replaced, but can be renamed.
pub(super) fn update(program: &Path, copy: &Path) -> io::Result<()> {
    if fs::read(copy).ok() == Some(fs::read(program)?) {
        return Ok(());
    }
    let [new, old] =
        ["new", "old"].map(|it| copy.with_extension(format!("{}.{it}", std::process::id())));
    fs::copy(program, &new)?;
    let _ = fs::rename(copy, old);
    fs::rename(new, copy)?;
    // Those that are still running stay until the next time.
    let start = format!("{}{MARK}.", name(program));
    for file in copy.parent().unwrap_or(copy).read_dir()?.flatten() {
        if file
            .file_name()
            .to_str()
            .is_some_and(|it| it.starts_with(&start) && it.ends_with(".old"))
        {
            let _ = fs::remove_file(file.path());
        }
    }
    Ok(())
}
