//! Records every message in a file, one JSON object a line, without its secrets.
//!
//! Each line is appended in one write, so several processes can share a file.

mod masking;
mod privacy;
mod tee;

use std::fs::File;
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use self::masking::Masker;
use self::privacy::open_privately;
pub(crate) use self::tee::Tee;
use crate::SetupError;
use crate::base::sync::lock;

pub(crate) struct Recorder {
    file: File,
    masker: Mutex<Masker>,
    /// Turns a session's id, which is a credential, into a label that is none.
    labels: RandomState,
    has_failed: AtomicBool,
}

/// Who sent a message.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Client,
    Server,
    /// `dev`, in the server's place.
    #[cfg(all(feature = "cli", debug_assertions))]
    Dev,
}

/// Records one conversation, within which a reply's id names its request.
#[derive(Clone)]
pub(crate) struct Tap {
    recorder: Arc<Recorder>,
    label: u32,
}

impl Recorder {
    pub(crate) fn open(path: &Path) -> Result<Arc<Self>, SetupError> {
        let failed = |error| format!("cannot record the traffic in {}: {error}", path.display());
        Ok(Arc::new(Self {
            file: open_privately(path).map_err(|error| SetupError(failed(error)))?,
            masker: Mutex::default(),
            labels: RandomState::new(),
            has_failed: AtomicBool::new(false),
        }))
    }

    /// Starts a conversation.
    pub(crate) fn tap(self: &Arc<Self>) -> Tap {
        self.tap_for(crate::base::seal::random::<8>())
    }

    /// Joins the conversation of a session.
    pub(crate) fn tap_for(self: &Arc<Self>, session: impl Hash) -> Tap {
        Tap { recorder: self.clone(), label: self.labels.hash_one(session) as u32 }
    }
}

impl Tap {
    pub(crate) fn record(&self, from: Side, message: &[u8]) {
        self.record_at(SystemTime::now(), from, message);
    }

    pub(crate) fn record_at(&self, time: SystemTime, from: Side, message: &[u8]) {
        let message = message.trim_ascii();
        if !message.is_empty() {
            self.write(time, from, message, message.len());
        }
    }

    /// `size` is that of the message for which `text` stands.
    fn write(&self, time: SystemTime, from: Side, text: &[u8], size: usize) {
        let Recorder { file, masker, has_failed, .. } = &*self.recorder;
        let time = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let (seconds, micros, label) = (time.as_secs(), time.subsec_micros(), self.label);
        let from = match from {
            Side::Client => "client",
            Side::Server => "server",
            #[cfg(all(feature = "cli", debug_assertions))]
            Side::Dev => "dev",
        };
        let mut masker = lock(masker);
        let (key, content) = masker.entry(&String::from_utf8_lossy(text));
        let line = format!(
            "{{\"time\":{seconds}.{micros:06},\"conversation\":\"{label:08x}\",\"from\":\"{from}\",\
             \"size\":{size},\"{key}\":{content}}}\n"
        );
        if let Err(error) = (&*file).write_all(line.as_bytes())
            && !has_failed.swap(true, Ordering::Relaxed)
        {
            tracing::warn!("messages are missing from the record of the traffic: {error}");
        }
    }
}
