//! Reading text, and replacing it so that a crash or a second server loses nothing.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use tempfile::NamedTempFile;

pub const LARGEST_FILE: u64 = 4 << 20;
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
/// Windows does not replace a file while it is being read, as by our watcher or a virus scanner.
const READER_PATIENCE: Duration = Duration::from_secs(2);
const STAGED_PREFIX: &str = ".adr-staged-";

/// A file's text, and how to turn text back into the same kind of bytes.
#[derive(PartialEq)]
pub struct Text {
    pub text: String,
    /// Some bytes were not text, so writing this back would change them.
    pub is_lossy: bool,
    byte_order_mark: Option<&'static Encoding>,
}

impl Text {
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let marked = || format!("\u{feff}{text}");
        match self.byte_order_mark {
            None => text.into(),
            Some(encoding) if encoding == UTF_16LE => {
                marked().encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(encoding) if encoding == UTF_16BE => {
                marked().encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Some(_) => marked().into(),
        }
    }
}

pub fn read(path: &Path) -> io::Result<Text> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > LARGEST_FILE {
        return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_FILE >> 20)));
    }
    let bytes = fs::read(path)?;
    let (text, _, is_lossy) = UTF_8.decode(&bytes);
    Ok(Text {
        text: text.into_owned(),
        is_lossy,
        byte_order_mark: Encoding::for_bom(&bytes).map(|(encoding, _)| encoding),
    })
}

/// Waits until no other server or thread is writing to `folder`. Dropping the file unlocks it, as does dying.
pub fn lock(folder: &Path) -> io::Result<File> {
    // Locking the folder itself leaves nothing in the repository, but Windows cannot do that.
    let file = if cfg!(unix) {
        File::open(folder)
    } else {
        OpenOptions::new().append(true).read(true).create(true).open(folder.join(".adr-lock"))
    }?;
    let deadline = Instant::now() + LOCK_PATIENCE;
    loop {
        match fs4::FileExt::try_lock(&file) {
            Ok(()) => return Ok(file),
            Err(fs4::TryLockError::Error(error)) => return Err(error),
            Err(_) if Instant::now() > deadline => {
                return Err(io::Error::other(
                    "another process has held its lock for 30 s; try again",
                ));
            }
            Err(_) => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}

/// Removes what a killed server staged in `folder`. Call it only while holding the lock.
pub fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGED_PREFIX) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Why the file at `path`, which reads as `old`, must be left as it is.
pub fn why_not_to_replace(path: &Path, old: &Text) -> Option<&'static str> {
    if fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Some("it is read-only");
    }
    old.is_lossy
        .then_some("it is not valid UTF-8, so some of it would be lost; save it as UTF-8 first")
}

/// A file's next content, complete on disk under a hidden name.
pub struct Staged {
    file: NamedTempFile,
    path: PathBuf,
    replaces: bool,
}

impl Staged {
    /// Stages a file that must not exist yet.
    pub fn new(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        // Opened by us, as tempfile's own files are private to their owner whatever the umask.
        let open = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
        let mut file = tempfile::Builder::new()
            .prefix(STAGED_PREFIX)
            .make_in(path.parent().unwrap_or(path), open)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(Self { file, path: path.to_owned(), replaces: false })
    }

    /// Stages `text` in place of `old`, with its encoding, owner and permissions. A link stays a link.
    pub fn replacing(path: &Path, old: &Text, text: &str) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let metadata = fs::metadata(&path)?;
        let staged = Self::new(&path, &old.encode(text))?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Anyone may keep the group, but only root can keep another's ownership.
            let _ = fchown(staged.file.as_file(), None, Some(metadata.gid()));
            let _ = fchown(staged.file.as_file(), Some(metadata.uid()), None);
        }
        staged.file.as_file().set_permissions(metadata.permissions())?;
        // Editors do not take our lock.
        if read(&path)? != *old {
            return Err(io::Error::other("it was edited just now; try again"));
        }
        Ok(Self { replaces: true, ..staged })
    }

    pub fn commit(self) -> io::Result<()> {
        let Self { mut file, path, replaces } = self;
        if !replaces {
            return Ok(file.persist_noclobber(path).map(drop)?);
        }
        let deadline = Instant::now() + READER_PATIENCE;
        while let Err(refusal) = file.persist(&path) {
            let may_be_open =
                cfg!(windows) && refusal.error.kind() == io::ErrorKind::PermissionDenied;
            if !may_be_open || Instant::now() > deadline {
                return Err(refusal.error);
            }
            file = refusal.file;
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }
}
