//! Splits input into lines, holding no more than one message's worth of it.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use crate::protocol::salvage::Salvage;

const READ_SIZE: usize = 64 << 10;
/// A buffer that one huge line has grown beyond this is given back.
const KEPT_SIZE: usize = 1 << 20;

pub(super) enum Line {
    /// Where it is in the buffer, until the next `fill`.
    Whole(Range<usize>),
    /// A line over the limit, with the id that was found in it.
    TooLong(Option<Box<str>>),
}

pub(super) struct Lines {
    input: Box<dyn Read + Send>,
    limit: usize,
    /// Shared, so that a thread which is held up in one line does not keep the others from being read.
    pub(super) buffer: Arc<Vec<u8>>,
    /// `buffer[start..end]` is unread, and has no line end before `searched`.
    start: usize,
    searched: usize,
    end: usize,
    /// Present while the rest of a line that is too long goes by.
    skipping: Option<Salvage>,
    ended: bool,
}

impl Lines {
    pub(super) fn new(input: Box<dyn Read + Send>, limit: usize) -> Self {
        Self {
            input,
            limit,
            buffer: Arc::new(vec![0; READ_SIZE]),
            start: 0,
            searched: 0,
            end: 0,
            skipping: None,
            ended: false,
        }
    }

    /// The next line that has already been read. The last needs no line end.
    pub(super) fn next(&mut self) -> Option<Line> {
        let found = memchr::memchr(b'\n', &self.buffer[self.searched..self.end])
            .map(|at| self.searched + at);
        let is_last = self.ended && (self.start < self.end || self.skipping.is_some());
        let place = self.start..found.unwrap_or(self.end);
        let line = &self.buffer[place.clone()];
        self.searched = found.map_or(self.end, |at| at + 1);
        if self.skipping.is_some() || line.strip_suffix(b"\r").unwrap_or(line).len() > self.limit {
            self.skipping.get_or_insert_default().feed(line);
            self.start = self.searched;
        }
        if found.is_none() && !is_last {
            return None;
        }
        self.start = self.searched;
        Some(
            self.skipping
                .take()
                .map_or(Line::Whole(place), |salvage| Line::TooLong(salvage.finish())),
        )
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended
    }

    /// Waits for more input. False once all of it has been handed out.
    pub(super) fn fill(&mut self) -> bool {
        if self.ended {
            return false;
        }
        let buffer = Arc::make_mut(&mut self.buffer);
        if self.start > 0 {
            buffer.copy_within(self.start..self.end, 0);
            (self.searched, self.end) = (self.searched - self.start, self.end - self.start);
            self.start = 0;
        }
        if buffer.len() > KEPT_SIZE && self.end < READ_SIZE {
            buffer.truncate(self.end);
            buffer.shrink_to(2 * READ_SIZE);
        }
        if buffer.len() < self.end + READ_SIZE {
            buffer.resize(self.end + READ_SIZE, 0);
        }
        match self.input.read(&mut buffer[self.end..]) {
            Ok(0) => self.ended = true,
            Ok(count) => self.end += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => {
                tracing::warn!("cannot read from the client: {error}");
                self.ended = true;
            }
        }
        true
    }
}
