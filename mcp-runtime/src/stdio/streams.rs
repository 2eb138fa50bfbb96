//! Takes stdin and stdout for the protocol alone.

#![expect(unsafe_code, reason = "the standard library cannot redirect the standard streams")]

use std::fs::File;
use std::io::{self, Read, Write};

use super::writer::Output;

/// Returns private copies of stdin and stdout that child processes do not inherit. From then on,
/// the process's own stdin is empty and its stdout goes to stderr.
#[cfg(unix)]
pub(super) fn claim() -> io::Result<(File, File)> {
    use std::os::fd::{AsFd, AsRawFd};

    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let null = File::open("/dev/null")?;
    // SAFETY: these calls take no pointers, and every descriptor is open: Rust opens 0, 1 and 2
    // before `main`. `dup2` replaces a descriptor in one step, so no other thread sees it closed.
    unsafe {
        check(libc::dup2(null.as_raw_fd(), libc::STDIN_FILENO))?;
        check(libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO))?;
        // A parent that shares its own event loop's streams hands them over non-blocking.
        for stream in [input.as_raw_fd(), output.as_raw_fd()] {
            let flags = check(libc::fcntl(stream, libc::F_GETFL))?;
            check(libc::fcntl(stream, libc::F_SETFL, flags & !libc::O_NONBLOCK))?;
        }
    }
    Ok((input, output))
}

/// As on Unix. Both the system's standard handles and the C runtime's descriptors are redirected,
/// since Rust uses the first and native libraries the second.
#[cfg(windows)]
pub(super) fn claim() -> io::Result<(File, File)> {
    use std::os::windows::io::{AsHandle, IntoRawHandle};

    use windows_sys::Win32::System::Console::{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle};

    let input = File::from(io::stdin().as_handle().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_handle().try_clone_to_owned()?);
    let null = || File::options().read(true).write(true).open("NUL");
    // A host may start the server with no stderr.
    let log =
        io::stderr().as_handle().try_clone_to_owned().and_then(|handle| match handle.as_handle() {
            borrowed if std::os::windows::io::AsRawHandle::as_raw_handle(&borrowed).is_null() => {
                null()
            }
            _ => Ok(File::from(handle)),
        });
    for (file, descriptor, stream) in
        [(null()?, 0, STD_INPUT_HANDLE), (log.or_else(|_| null())?, 1, STD_OUTPUT_HANDLE)]
    {
        // SAFETY: the C runtime takes over a handle that nothing else owns, and the handle that
        // it gives back for `descriptor` stays open for the rest of the process.
        unsafe {
            let source = check(libc::open_osfhandle(file.into_raw_handle() as isize, 0))?;
            check(libc::dup2(source, descriptor))?;
            libc::close(source);
            if SetStdHandle(stream, libc::get_osfhandle(descriptor) as _) == 0 {
                return Err(io::Error::last_os_error());
            }
        }
    }
    Ok((input, output))
}

/// A stream whose pipe is enlarged once a message fills it, so that the two processes need not take
/// turns at each 64 KiB. Only then, because all of a user's pipes share one allowance.
pub(super) struct Widening {
    file: File,
    has_tried: bool,
}

impl Widening {
    pub(super) fn new(file: File) -> Self {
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

fn check(status: libc::c_int) -> io::Result<libc::c_int> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}

/// Makes a signal end the process even as a container's first, for which the kernel ignores
/// signals that have no handler.
pub(crate) fn obey_signals() {
    #[cfg(unix)]
    if std::process::id() == 1 {
        extern "C" fn exit(signal: libc::c_int) {
            // SAFETY: `_exit` may be called from a signal handler.
            unsafe { libc::_exit(128 + signal) }
        }
        for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
            // SAFETY: the handler has the right type, and only exits.
            unsafe {
                libc::signal(signal, exit as extern "C" fn(libc::c_int) as libc::sighandler_t)
            };
        }
    }
}
