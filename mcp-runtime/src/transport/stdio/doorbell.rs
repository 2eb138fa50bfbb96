//! Lets the reading thread wait for input and for a woken request at once.

#![cfg_attr(unix, expect(unsafe_code, reason = "the standard library cannot poll a pipe"))]

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::Arc;
use std::task::{Wake, Waker};

pub(crate) struct Doorbell {
    input: File,
    rings: PipeReader,
    /// Ends a wait.
    pub(super) waker: Waker,
}

struct Button(PipeWriter);

impl Wake for Button {
    fn wake(self: Arc<Self>) {
        let _ = (&self.0).write_all(&[0]);
    }
}

impl Doorbell {
    /// `None` where a thread cannot wait for both.
    pub(crate) fn beside(input: &File) -> Option<Self> {
        let (rings, button) = cfg!(unix).then(io::pipe)?.ok()?;
        Some(Self { input: input.try_clone().ok()?, rings, waker: Arc::new(Button(button)).into() })
    }

    /// Waits, and says whether the input can now be read without waiting. It gives `None` for an
    /// input that cannot be watched, such as a terminal on macOS.
    pub(super) fn wait(&mut self) -> Option<bool> {
        let [has_input, has_rung] = readable(&self.input, &self.rings)?;
        if has_rung {
            let _ = self.rings.read(&mut [0; 16]);
        }
        Some(has_input)
    }
}

#[cfg(unix)]
fn readable(input: &File, rings: &PipeReader) -> Option<[bool; 2]> {
    use std::os::fd::AsRawFd;

    let watch = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    let mut watched = [input.as_raw_fd(), rings.as_raw_fd()].map(watch);
    // SAFETY: the pointer is to the two `pollfd`s that the count says.
    unsafe { libc::poll(watched.as_mut_ptr(), 2, -1) };
    let readable = watched.map(|it| it.revents & (libc::POLLIN | libc::POLLHUP) != 0);
    readable.contains(&true).then_some(readable)
}

#[cfg(not(unix))]
fn readable(_: &File, _: &PipeReader) -> Option<[bool; 2]> {
    None
}
