//! A host's settings file: read, changed one value at a time, and replaced in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{jsonc, toml};
use crate::app::cli::Outcome;

/// VS Code's list of what it asks the user for. The `id` of each item serves as its key.
pub(super) const INPUTS: &str = "inputs";

#[derive(Clone, Copy)]
pub(super) enum Format {
    Json,
    Toml,
}

pub(super) struct Document {
    format: Format,
    /// Without a byte order mark.
    pub(super) text: String,
    /// The file's whole text, if there is a file.
    original: Option<String>,
    /// With links followed, so that a link stays one.
    target: PathBuf,
}

impl Document {
    pub(super) fn empty(format: Format) -> Self {
        Self { format, text: String::new(), original: None, target: PathBuf::new() }
    }

    pub(super) fn open(format: Format, path: &Path) -> Outcome<Self> {
        if let (Ok(target), Ok(false)) = (path.read_link(), path.try_exists()) {
            let target = target.display();
            return Err(format!(
                "it links to {target}, which is missing; create that or remove the link"
            ));
        }
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        let original = read(&target)?;
        let text = original.as_deref().unwrap_or_default().trim_start_matches('\u{feff}').into();
        Ok(Self { format, text, original, target })
    }

    /// The value under these keys, or null.
    pub(super) fn get(&self, keys: &[&str]) -> Outcome<Value> {
        let mut value = match self.format {
            Format::Json => jsonc::read(&self.text),
            Format::Toml => toml::read(&self.text),
        }?;
        for (depth, key) in keys.iter().enumerate() {
            value = match value {
                Value::Object(mut members) => members.remove(*key).unwrap_or_default(),
                Value::Array(items) if keys[..depth] == [INPUTS] => {
                    items.into_iter().find(|item| item["id"] == *key).unwrap_or_default()
                }
                Value::Null => break,
                _ if depth == 0 => return Err("it does not hold settings by name".into()),
                _ => {
                    return Err(format!(
                        "`{}` does not hold settings by name",
                        keys[..depth].join(".")
                    ));
                }
            };
        }
        Ok(value)
    }

    /// Sets a value, or with null removes it, and leaves every other byte as it is.
    pub(super) fn set(&mut self, keys: &[&str], value: &Value) -> Outcome<()> {
        if self.get(keys)? == *value {
            return Ok(());
        }
        self.text = match (self.format, value) {
            (Format::Json, _) => jsonc::set(&self.text, keys, value),
            (Format::Toml, Value::Null) => toml::remove(&self.text, keys),
            (Format::Toml, _) => toml::set(&self.text, keys, value),
        }?;
        if self.get(keys).ok().as_ref() == Some(value) {
            return Ok(());
        }
        Err(format!("`{}` is written in a way that cannot be edited safely", keys.join(".")))
    }

    /// With the byte order mark, if the file had one.
    pub(super) fn whole_text(&self) -> String {
        let has_mark = self.original.as_ref().is_some_and(|text| text.starts_with('\u{feff}'));
        [if has_mark { "\u{feff}" } else { "" }, &self.text].concat()
    }

    pub(super) fn is_changed(&self) -> bool {
        self.original.as_deref().unwrap_or_default().trim_start_matches('\u{feff}') != self.text
    }

    /// Whether other users of the machine may read the file.
    pub(super) fn is_shared(&self) -> bool {
        #[cfg(unix)]
        return self
            .target
            .metadata()
            .is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o044 != 0);
        #[cfg(not(unix))]
        false
    }

    /// A file keeps its permissions. A new one that `is_private` is for its owner alone.
    pub(super) fn save(&self, is_private: bool) -> Outcome<()> {
        let existing = self.target.metadata().ok();
        if existing.as_ref().is_some_and(|file| file.permissions().readonly()) {
            return Err(
                "it is read-only; make it writable, or copy the entry from `--print`".into()
            );
        }
        let mut draft = self.target.clone().into_os_string();
        draft.push(format!(".{}.tmp", std::process::id()));
        let saved =
            self.write(draft.as_ref(), existing, is_private).map_err(|error| error.to_string());
        let saved = saved.and_then(|()| {
            if read(&self.target)? != self.original {
                return Err("another program has just changed it; try again".into());
            }
            fs::rename(&draft, &self.target).map_err(|error| error.to_string())
        });
        saved.inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    fn write(&self, draft: &Path, like: Option<fs::Metadata>, is_private: bool) -> io::Result<()> {
        draft.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = File::options();
        if is_private || like.is_some() {
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let mut file = options.write(true).create_new(true).open(draft)?;
        if let Some(like) = like {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Under `sudo` the file would become root's. Anybody else may not give it away.
                let _ = fchown(&file, Some(like.uid()), Some(like.gid()));
            }
            file.set_permissions(like.permissions())?;
        }
        file.write_all(self.whole_text().as_bytes())?;
        file.sync_all()
    }
}

fn read(path: &Path) -> Outcome<Option<String>> {
    fs::read_to_string(path).map(Some).or_else(|error| match error.kind() {
        io::ErrorKind::NotFound => Ok(None),
        io::ErrorKind::InvalidData => Err("it is not UTF-8 text; save it as UTF-8".into()),
        _ => Err(error.to_string()),
    })
}
