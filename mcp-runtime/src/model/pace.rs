//! Remembers whether a plain function was slow, so that its next call holds up no other request.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Beside this much work, a hop to the blocking pool and back is a few percent.
const SLOW: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(crate) struct Pace {
    was_slow: AtomicBool,
}

/// Times one call, until it is dropped.
pub(crate) struct Stopwatch<'a> {
    pace: &'a Pace,
    began: Instant,
}

impl Pace {
    /// Whether the last call to end was slow.
    pub(crate) fn was_slow(&self) -> bool {
        self.was_slow.load(Ordering::Relaxed)
    }

    pub(crate) fn time(&self) -> Stopwatch<'_> {
        Stopwatch { pace: self, began: Instant::now() }
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        let is_slow = self.began.elapsed() > SLOW;
        // A write on every call would make the cores fight over this memory.
        if is_slow != self.pace.was_slow() {
            self.pace.was_slow.store(is_slow, Ordering::Relaxed);
        }
    }
}
