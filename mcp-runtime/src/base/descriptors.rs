//! Copies and redirects the process's standard streams.

#![expect(unsafe_code, reason = "the standard library cannot redirect the standard streams")]

use std::fs::File;
use std::io;

/// The device that is empty to read, and drops what is written.
pub(crate) const NOWHERE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

/// A copy of a standard stream, for text that a person may read or type.
#[cfg(unix)]
pub(crate) type TextStream = File;
#[cfg(windows)]
pub(crate) type TextStream = super::console::Stream;

#[cfg(unix)]
type Owned = std::os::fd::OwnedFd;
#[cfg(windows)]
type Owned = std::os::windows::io::OwnedHandle;

/// A private copy of a standard stream, which child processes do not inherit.
#[cfg(unix)]
pub(crate) fn copy_of(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
pub(crate) fn copy_of(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

/// Makes the standard stream `descriptor` lead to `target`.
#[cfg(unix)]
pub(crate) fn redirect(descriptor: u8, target: Owned) -> io::Result<()> {
    // SAFETY: it takes no pointer. `dup2` replaces a descriptor in one step, so no other thread sees
    // it closed.
    check(unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&target), descriptor.into()) })
        .map(drop)
}

/// Both the system's standard handle and the C runtime's descriptor are redirected, since Rust uses
/// the first and native libraries the second.
#[cfg(windows)]
pub(crate) fn redirect(descriptor: u8, target: Owned) -> io::Result<()> {
    use std::os::windows::io::IntoRawHandle;

    use windows_sys::Win32::System::Console::{
        STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle,
    };

    let stream = [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE][usize::from(descriptor)];
    // SAFETY: the C runtime takes over a handle that nothing else owns, and the handle that it gives
    // back for `descriptor` stays open for the rest of the process.
    unsafe {
        let source = check(libc::open_osfhandle(target.into_raw_handle() as isize, 0))?;
        check(libc::dup2(source, descriptor.into()))?;
        libc::close(source);
        if SetStdHandle(stream, libc::get_osfhandle(descriptor.into()) as _) == 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

pub(crate) fn check(status: libc::c_int) -> io::Result<libc::c_int> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}
