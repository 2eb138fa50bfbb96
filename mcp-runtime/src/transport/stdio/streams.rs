//! Takes stdin and stdout for the protocol alone.

#![cfg_attr(unix, expect(unsafe_code, reason = "the standard library cannot tune or poll a pipe"))]

use std::fs::File;
use std::io::{self, Read, Write};

use super::writer::Output;
use crate::base::descriptors::{NOWHERE, copy_of, redirect};
use crate::base::stderr;

/// Returns private copies of stdin and stdout that child processes do not inherit. From then on,
/// the process's own stdin is empty and its stdout goes to stderr.
pub(super) fn claim() -> io::Result<(File, File)> {
    let (input, output) = (copy_of(io::stdin())?, copy_of(io::stdout())?);
    redirect(0, File::open(NOWHERE)?.into())?;
    stderr::guard();
    stderr::take_stdout()?;
    // A parent that shares its own event loop's streams hands them over non-blocking.
    #[cfg(unix)]
    for stream in [&input, &output].map(std::os::fd::AsRawFd::as_raw_fd) {
        use crate::base::descriptors::check;
        // SAFETY: these calls take no pointers, and both descriptors are open.
        unsafe {
            let flags = check(libc::fcntl(stream, libc::F_GETFL))?;
            check(libc::fcntl(stream, libc::F_SETFL, flags & !libc::O_NONBLOCK))?;
        }
    }
    Ok((input, output))
}

/// A stream whose pipe is enlarged once a message fills it, so that the two processes need not take
/// turns at each 64 KiB. Only then, because all of a user's pipes share one allowance.
pub(crate) struct Widening {
    file: File,
    has_tried: bool,
}

impl Widening {
    pub(crate) fn new(file: File) -> Self {
        Self { file, has_tried: false }
    }

    fn make_room_for(&mut self, bytes: usize) {
        if bytes >= 64 << 10 && !std::mem::replace(&mut self.has_tried, true) {
            // SAFETY: it takes no pointer, and only fails on a descriptor that is not a pipe.
            #[cfg(target_os = "linux")]
            unsafe {
                libc::fcntl(
                    std::os::fd::AsRawFd::as_raw_fd(&self.file),
                    libc::F_SETPIPE_SZ,
                    1 << 20,
                );
            }
        }
    }
}

impl Read for Widening {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&bytes| self.make_room_for(bytes))
    }
}

impl Write for Widening {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.make_room_for(bytes.len());
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Output for Widening {
    #[cfg(unix)]
    fn room(&self) -> usize {
        let fd = std::os::fd::AsRawFd::as_raw_fd(&self.file);
        let mut watch = libc::pollfd { fd, events: libc::POLLOUT, revents: 0 };
        // SAFETY: the pointer is to the one `pollfd` that the count says.
        unsafe { libc::poll(&mut watch, 1, 0) };
        // That much is all that being writable promises.
        if watch.revents == libc::POLLOUT { libc::PIPE_BUF } else { 0 }
    }
}
