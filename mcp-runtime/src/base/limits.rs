//! The bounds on what a client can make a server hold or wait for.

use std::time::Duration;

/// Beyond this, serde_json stops decoding to protect the stack.
pub(crate) const MOST_NESTING: usize = 128;

/// The TypeScript clients hold 10 MiB, which must also take the start of the next message.
pub(crate) const STDIO_REPLY_SIZE: usize = (10 << 20) - (128 << 10);

/// A page of a result needs room for its notices.
pub(crate) const SMALLEST_PAGE: usize = 2000;

/// The bounds on what a client can make the server hold or wait for. Set them with
/// [`Server::limits`](crate::Server::limits).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Limits {
    /// How many bytes may be held for all clients together: their messages, what is parsed from
    /// them, their subscriptions and the replies that they have not read. Whatever would take more
    /// than it leaves free is refused, unless it is small. Default: 256 MiB.
    pub memory: usize,
    /// The largest message from a client, in bytes. Default: 16 MiB.
    pub message_size: usize,
    /// The largest message to a client, in bytes. Past it, a structured result is sent without its
    /// copy as text, and if that is not enough the request fails. The default, `None`, is no limit
    /// over HTTP, and on stdio just under the 10 MiB at which TypeScript hosts hang up.
    pub reply_size: Option<usize>,
    /// The longest page of a [paged](crate::Tool::paged) tool's result, in characters, each of
    /// which counts as its bytes in UTF-8. At least 2,000. Default: 24,000.
    pub max_result: usize,
    /// How long the rest of a paged result is kept. Default: 30 minutes.
    pub cursor_time: Duration,
    /// How deep a message's objects and arrays may nest, from 8 to 128. Default: 64.
    pub nesting: usize,
    /// How many handlers may run at once, and how many requests a batch may hold. Default: 4,096.
    pub requests_in_flight: usize,
    /// How many streams of change notifications may be open at once. Default: 4,096.
    pub streams: usize,
    /// How long the user has to answer a question. Default: 15 minutes.
    pub answer_time: Duration,
    /// How long requests in flight have to finish once the server is stopping. Default: 10 seconds.
    pub shutdown_time: Duration,
    /// How many tasks may be kept at once, running or ended. Default: 10,000.
    #[cfg(feature = "tasks")]
    pub tasks: usize,
    /// How many bytes of tasks may be kept: their requests while they run, and their results. New
    /// tasks are refused from half of this, which leaves room for results. Default: 256 MiB.
    #[cfg(feature = "tasks")]
    pub task_bytes: usize,
    /// How long a task may run, unless its tool has a `timeout`. Default: 1 hour.
    #[cfg(feature = "tasks")]
    pub task_time: Duration,
    /// How long a task is kept beyond the time that it may run. Default: 1 hour.
    #[cfg(feature = "tasks")]
    pub task_retention: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 256 << 20,
            message_size: 16 << 20,
            reply_size: None,
            max_result: 24_000,
            cursor_time: Duration::from_secs(30 * 60),
            nesting: 64,
            requests_in_flight: 4096,
            streams: 4096,
            answer_time: Duration::from_secs(15 * 60),
            shutdown_time: Duration::from_secs(10),
            #[cfg(feature = "tasks")]
            tasks: 10_000,
            #[cfg(feature = "tasks")]
            task_bytes: 256 << 20,
            #[cfg(feature = "tasks")]
            task_time: Duration::from_secs(60 * 60),
            #[cfg(feature = "tasks")]
            task_retention: Duration::from_secs(60 * 60),
        }
    }
}

impl Limits {
    pub(crate) fn mistakes(&self) -> impl Iterator<Item = String> {
        let ranges = [
            ("memory", self.memory, 1 << 20..=usize::MAX),
            ("message_size", self.message_size, 256..=isize::MAX as usize),
            ("reply_size", self.reply_size.unwrap_or(usize::MAX), 4096..=usize::MAX),
            ("max_result", self.max_result, SMALLEST_PAGE..=usize::MAX),
            ("nesting", self.nesting, 8..=MOST_NESTING),
            ("requests_in_flight", self.requests_in_flight, 1..=1 << 24),
            ("streams", self.streams, 0..=1 << 24),
            #[cfg(feature = "tasks")]
            ("tasks", self.tasks, 1..=1 << 24),
            #[cfg(feature = "tasks")]
            ("task_bytes", self.task_bytes, 16 << 10..=isize::MAX as usize),
        ];
        ranges.into_iter().filter(|(_, value, range)| !range.contains(value)).map(
            |(name, value, range)| {
                format!(
                    "`Limits::{name}` is {value}; choose from {} to {}",
                    range.start(),
                    range.end()
                )
            },
        )
    }
}
