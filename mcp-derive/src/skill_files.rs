// Finds the files in a folder of skills. mcp-runtime compiles this file too, so that a folder which
// is embedded and one which is read at start-up hold the same files.

use std::path::{Path, PathBuf};

/// Each file of each skill in `folder`: its path in a URI, and where it is on disk.
pub(crate) fn skill_files(folder: &Path) -> Result<Vec<(String, PathBuf)>, String> {
    let whole = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
    let root = folder.canonicalize().map_err(|error| unreadable(&whole, error))?;
    // A folder that is itself a skill gives the skill its name.
    let name = whole.file_name().or(root.file_name()).unwrap_or_default().to_string_lossy();
    let prefix = if root.join("SKILL.md").is_file() { format!("{name}/") } else { String::new() };
    let mut files = Vec::new();
    walk(&mut vec![root], &prefix, false, &mut files)?;
    Ok(files)
}

pub(crate) fn unreadable(path: &Path, error: std::io::Error) -> String {
    format!("cannot read skills from {}: {error}", path.display())
}

/// `trail` holds the real paths of the folders from the root to the one that is read.
fn walk(
    trail: &mut Vec<PathBuf>,
    prefix: &str,
    is_within_skill: bool,
    files: &mut Vec<(String, PathBuf)>,
) -> Result<(), String> {
    let folder = trail[trail.len() - 1].clone();
    let mut names = folder
        .read_dir()
        .and_then(|entries| entries.map(|it| Ok(it?.file_name())).collect::<Result<Vec<_>, _>>())
        .map_err(|error| unreadable(&folder, error))?;
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    names.sort();
    let is_skill = is_within_skill || names.iter().any(|name| name == "SKILL.md");
    for name in names {
        let path = folder.join(&name);
        let refuse = |why: &str| Err(format!("{} {why}", path.display()));
        let Some(name) = name.to_str() else { return refuse("has a name that is not Unicode") };
        let real = path.canonicalize().map_err(|error| unreadable(&path, error))?;
        let Ok(inside) = real.strip_prefix(&trail[0]) else {
            return refuse("is a link that leads out of the folder of skills; put a copy there");
        };
        // Kubernetes mounts a folder as links into one whose name starts with two dots.
        let is_hidden = |name: &[u8]| name.starts_with(b".") && !name.starts_with(b"..");
        if inside.iter().any(|name| is_hidden(name.as_encoded_bytes())) {
            return refuse("is a link to a hidden file or folder; put a copy there");
        } else if trail.contains(&real) {
            return refuse("is a link to a folder that holds it; remove it");
        } else if real.is_dir() {
            trail.push(real);
            walk(trail, &format!("{prefix}{name}/"), is_skill, files)?;
            trail.pop();
        } else if is_skill && real.is_file() {
            files.push((format!("{prefix}{name}"), real));
        } else if !is_skill && name.eq_ignore_ascii_case("SKILL.md") {
            return refuse("makes no skill unless it is named `SKILL.md`; rename it");
        }
    }
    Ok(())
}
