//! The skills' files in memory, and how the extension describes them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::frontmatter;
use crate::{Contents, Link};

/// How large a skill every host must accept.
pub(super) const MOST_BYTES: u64 = 16 << 20;
const MOST_FILES: usize = 512;

const SCHEME: &str = "skill://";

pub(super) struct Library {
    /// By path, with `/` between its segments.
    files: BTreeMap<String, File>,
    /// Each skill's entry, by the path of its `SKILL.md`.
    skills: BTreeMap<String, Value>,
}

struct File {
    bytes: Cow<'static, [u8]>,
    digest: String,
    is_text: bool,
    mime_type: &'static str,
}

impl File {
    fn new(path: &str, bytes: Cow<'static, [u8]>) -> Self {
        let hex: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        let is_text = !bytes.contains(&0) && str::from_utf8(&bytes).is_ok();
        // The table takes a script in TypeScript for a video.
        let guess = mime_guess::from_path(path).first_raw();
        let guess = guess.filter(|it| !(is_text && it.starts_with("video/")));
        let usual = if is_text { "text/plain" } else { "application/octet-stream" };
        Self { bytes, digest: format!("sha256:{hex}"), is_text, mime_type: guess.unwrap_or(usual) }
    }
}

impl Library {
    /// Fails with a line for each mistake.
    pub(super) fn new(files: Vec<(String, Cow<'static, [u8]>)>) -> Result<Self, String> {
        let mut library = Self { files: BTreeMap::new(), skills: BTreeMap::new() };
        let mut mistakes = Vec::new();
        let mut blame = |path: &str, why: &str| mistakes.push(format!("skills: `{path}`: {why}"));
        for (path, bytes) in files {
            let is_plain = |name: &str| !["", ".", ".."].contains(&name);
            if !path.split('/').all(is_plain) || path.contains(['\\', '\0']) {
                blame(&path, "a path is names with `/` between them, and has no `..` or `\\`");
            } else if library.files.insert(path.clone(), File::new(&path, bytes)).is_some() {
                blame(&path, "it is given twice");
            }
        }
        for path in library.files.keys() {
            let is_skill = |end| library.files.contains_key(&format!("{}/SKILL.md", &path[..end]));
            if let Some(folder) = path.strip_suffix("/SKILL.md") {
                match library.describe_skill(folder, path) {
                    Ok(entry) => drop(library.skills.insert(path.clone(), entry)),
                    Err(why) => blame(path, &why),
                }
            } else if !path.match_indices('/').any(|(end, _)| is_skill(end)) {
                blame(path, "it belongs to no skill; put it in a folder that has a SKILL.md");
            }
        }
        if mistakes.is_empty() { Ok(library) } else { Err(mistakes.join("\n")) }
    }

    fn describe_skill(&self, folder: &str, path: &str) -> Result<Value, String> {
        let files: Vec<_> = self.below(folder).collect();
        let size: u64 = files.iter().map(|(_, file)| file.bytes.len() as u64).sum();
        if files.len() > MOST_FILES || size > MOST_BYTES {
            return Err(format!(
                "hosts need not load a skill of over {MOST_FILES} files or {} MiB; split or trim it",
                MOST_BYTES >> 20
            ));
        }
        let frontmatter = frontmatter::read(&self.files[path].bytes, last_segment(folder))?;
        let resources = files.iter().map(
            |(path, file)| json!({"uri": uri(path), "digest": file.digest, "size": file.bytes.len()}),
        );
        let resources: Value = resources.collect();
        Ok(json!({"uri": uri(path), "frontmatter": frontmatter, "resources": resources}))
    }

    /// The files in a folder, at any depth.
    fn below(&self, folder: &str) -> impl Iterator<Item = (&String, &File)> {
        let prefix = format!("{folder}/");
        self.files.range(prefix.clone()..).take_while(move |(path, _)| path.starts_with(&prefix))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Value> {
        self.skills.values()
    }

    pub(super) fn entry(&self, uri: &str) -> Option<&Value> {
        self.skills.get(&*path_in(uri)?)
    }

    /// Each `SKILL.md`, for `resources/list`. The other files would crowd out the server's own.
    pub(super) fn links(&self) -> Vec<Link> {
        let link = |path: &String| {
            let (name, description) = self.label(path);
            let file = &self.files[path];
            let link = Link::new(uri(path), name).description(description.unwrap_or_default());
            link.mime_type(file.mime_type).size(file.bytes.len() as u64)
        };
        self.skills.keys().map(link).collect()
    }

    /// What is directly in a directory, or `None` if there is no such directory.
    pub(super) fn children(&self, directory: &str) -> Option<Vec<Value>> {
        let folder = path_in(directory)?;
        let mut children = BTreeMap::new();
        for (path, file) in self.below(&folder) {
            let start = folder.len() + 1;
            let child = path[start..].find('/').map_or(&**path, |end| &path[..start + end]);
            children.entry(child).or_insert_with(|| {
                let (name, description) = self.label(child);
                let mut resource =
                    json!({"uri": uri(child), "name": name, "mimeType": "inode/directory"});
                if child == path {
                    resource["mimeType"] = file.mime_type.into();
                    resource["size"] = file.bytes.len().into();
                }
                if let Some(description) = description {
                    resource["description"] = description.into();
                }
                resource
            });
        }
        (!children.is_empty()).then(|| children.into_values().collect())
    }

    /// A resource's name and description. A `SKILL.md` has those of its skill.
    fn label<'a>(&'a self, path: &'a str) -> (&'a str, Option<&'a str>) {
        let field = |key| self.skills.get(path)?["frontmatter"].get(key)?.as_str();
        (field("name").unwrap_or(last_segment(path)), field("description"))
    }

    /// A file's exact bytes, with any BOM and CRLF, since hosts check them against the digest.
    pub(super) fn contents(&self, path: &str) -> Option<Contents> {
        let file = self.files.get(path)?;
        let contents = match file.is_text {
            true => Contents::text("", String::from_utf8_lossy(&file.bytes)),
            false => Contents::bytes("", &*file.bytes),
        };
        Some(contents.mime_type(file.mime_type))
    }
}

fn last_segment(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, last)| last)
}

fn uri(path: &str) -> String {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    format!("{SCHEME}{}", utf8_percent_encode(path, ENCODED))
}

fn path_in(uri: &str) -> Option<Cow<'_, str>> {
    let (scheme, path) = uri.split_at_checked(SCHEME.len())?;
    percent_decode_str(path).decode_utf8().ok().filter(|_| scheme.eq_ignore_ascii_case(SCHEME))
}
