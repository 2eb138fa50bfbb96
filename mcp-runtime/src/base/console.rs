//! A standard stream that carries UTF-8, also when it is a Windows console.
//!
//! A console takes and gives bytes in its code page, which is seldom UTF-8 and belongs to the user's
//! shell too, so its text goes through the UTF-16 functions. `io::stdout()` does the same, but only
//! for the process's own streams, and these are private copies.

#![expect(unsafe_code, reason = "the standard library converts only for the process's own streams")]

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::ptr;

use windows_sys::Win32::Foundation::{ERROR_OPERATION_ABORTED, GetLastError, SetLastError};
use windows_sys::Win32::System::Console::{GetConsoleMode, ReadConsoleW, WriteConsoleW};

/// How many UTF-16 units are read, or bytes written, at a time. Old consoles refuse a long write.
const PIECE_SIZE: usize = 4096;
/// At the start of a line, it ends the input.
const CTRL_Z: char = '\x1a';

pub(crate) struct Stream {
    file: File,
    is_console: bool,
    /// The rest of a line that was typed.
    unread: VecDeque<u8>,
    /// The start of a character whose other bytes are yet to be written.
    unwritten: Vec<u8>,
}

impl From<File> for Stream {
    fn from(file: File) -> Self {
        // SAFETY: the handle is open, and the pointer is to a number. `is_terminal` would not do, as
        // it is also true of the pipes of Git Bash.
        let is_console = unsafe { GetConsoleMode(file.as_raw_handle(), &mut 0) } != 0;
        Self { file, is_console, unread: VecDeque::new(), unwritten: Vec::new() }
    }
}

impl Stream {
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command line asks"))]
    pub(crate) fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// It is empty at the end of the input.
    fn typed_line(&self) -> io::Result<String> {
        let (mut line, mut piece) = (Vec::new(), [0; PIECE_SIZE]);
        while line.last() != Some(&u16::from(b'\n')) {
            let (handle, mut length) = (self.file.as_raw_handle(), 0);
            // SAFETY: the handle is open, and the buffer has as many units as the call is told.
            let is_interrupted = unsafe {
                SetLastError(0);
                let buffer = piece.as_mut_ptr().cast();
                if ReadConsoleW(handle, buffer, PIECE_SIZE as u32, &mut length, ptr::null()) == 0 {
                    return Err(io::Error::last_os_error());
                }
                GetLastError() == ERROR_OPERATION_ABORTED
            };
            // Ctrl-C ends a read early, and must not pass for an answer.
            if length == 0 && !is_interrupted {
                break;
            }
            line.extend_from_slice(&piece[..length as usize]);
        }
        let line = String::from_utf16_lossy(&line);
        Ok(if line.starts_with(CTRL_Z) { String::new() } else { line })
    }

    fn show(&self, text: &str) -> io::Result<()> {
        let units: Vec<_> = text.encode_utf16().collect();
        let mut rest = &units[..];
        while !rest.is_empty() {
            let (handle, length, mut done) = (self.file.as_raw_handle(), rest.len() as u32, 0);
            // SAFETY: the handle is open, and the pointer and the length are one slice's.
            if unsafe { WriteConsoleW(handle, rest.as_ptr(), length, &mut done, ptr::null()) } == 0
            {
                return Err(io::Error::last_os_error());
            }
            rest = &rest[done as usize..];
        }
        Ok(())
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.is_console {
            return self.file.read(buffer);
        }
        if self.unread.is_empty() {
            self.unread = self.typed_line()?.into_bytes().into();
        }
        self.unread.read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_console {
            return self.file.write(bytes);
        }
        let taken = &bytes[..bytes.len().min(PIECE_SIZE)];
        let piece = [&std::mem::take(&mut self.unwritten), taken].concat();
        let mut chunks = piece.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            self.show(chunk.valid())?;
            let is_cut = str::from_utf8(chunk.invalid()).is_err_and(|it| it.error_len().is_none());
            if is_cut && chunks.peek().is_none() {
                self.unwritten = chunk.invalid().into();
            } else {
                // A child process or a native library may well print in the console's code page.
                self.file.write_all(chunk.invalid())?;
            }
        }
        Ok(taken.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
