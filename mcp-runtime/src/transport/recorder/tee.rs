//! A stream whose lines are recorded as they pass.

use std::io::{self, Read, Write};
use std::time::SystemTime;

use super::{Side, Tap};

pub(crate) struct Tee<S> {
    stream: S,
    tap: Tap,
    /// Of a longer line, only the size is recorded.
    limit: usize,
    line: Vec<u8>,
    size: usize,
}

impl<S> Tee<S> {
    pub(crate) fn new(stream: S, tap: Tap, limit: usize) -> Self {
        Self { stream, tap, limit, line: Vec::new(), size: 0 }
    }

    fn pass(&mut self, from: Side, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let text = piece.strip_suffix(b"\n").unwrap_or(piece);
            self.size += text.len();
            if self.size <= self.limit {
                self.line.extend_from_slice(text);
            }
            if text.len() < piece.len() {
                self.end_line(from);
            }
        }
    }

    fn end_line(&mut self, from: Side) {
        let (line, size) = (std::mem::take(&mut self.line), std::mem::take(&mut self.size));
        if size <= self.limit {
            self.tap.record(from, &line);
        } else {
            self.tap.write(SystemTime::now(), from, b"(longer than `Limits::message_size`)", size);
        }
    }
}

impl<S: Read> Read for Tee<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(buffer)?;
        match length {
            0 => self.end_line(Side::Client),
            _ => self.pass(Side::Client, &buffer[..length]),
        }
        Ok(length)
    }
}

impl<S: Write> Write for Tee<S> {
    /// Records first, so that a message is in the file before the client can answer it.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pass(Side::Server, bytes);
        self.stream.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
