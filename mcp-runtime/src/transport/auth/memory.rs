//! What has been found out about tokens, within a bound.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::base::sync::lock;

/// How much text, of tokens and of what is known about them, one `Memory` stands for.
const MOST_BYTES: usize = 4 << 20;

/// The entries by token, and their total size.
pub(super) struct Memory<T>(Mutex<(HashMap<String, T>, usize)>);

impl<T: Clone> Memory<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(super) fn recall(&self, token: &str) -> Option<T> {
        lock(&self.0).0.get(token).cloned()
    }

    /// `size` is what `value` holds beyond what the token itself says. When the memory is full it
    /// is emptied, and each token that is still in use is checked once more.
    pub(super) fn remember(&self, token: &str, value: T, size: usize) {
        let (entries, bytes) = &mut *lock(&self.0);
        let size = token.len() + size;
        if *bytes + size > MOST_BYTES {
            (*entries, *bytes) = Default::default();
        }
        *bytes += size;
        entries.insert(token.into(), value);
    }
}
