//! Reads lines and serves them, in place for as long as that is quick.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::doorbell::Doorbell;
use super::lines::{Line, Lines};
use super::writer::Writer;
use crate::dispatch::{Dispatched, Reply};
use crate::model::channel::{Channel, Decoded};
use crate::protocol::envelope::Incoming;
use crate::protocol::failure::Failure;
use crate::protocol::salvage::Salvage;
use crate::transport::hand_over::HandOver;
use crate::transport::in_place::{Errand, Inbox, Recipient, SLOW};

/// Replies are written once this much is queued, even if more input is waiting.
const BATCH_SIZE: usize = 32 << 10;
/// How long a request waits at the limit of requests in flight. After that requests are refused
/// until there is room, so that cancellations and answers behind them get through.
const WAIT_FOR_SLOT: Duration = Duration::from_secs(1);
/// A longer line's arguments would often outlast the hand-over, and then be decoded twice.
const LONGEST_DECODED_IN_PASSING: usize = 512 << 10;
/// How many unreadable lines are logged as warnings.
const WARNINGS: u32 = 20;

/// What the threads of one connection share.
pub(super) struct Pipes {
    pub(super) channel: Arc<Channel>,
    pub(super) writer: Writer,
    pub(super) inbox: Arc<Inbox<Arc<Self>>>,
    pub(super) hand_over: Arc<HandOver<Box<Reader>>>,
    /// Set once the server is winding down. The thread may be waiting for input, and cannot be woken.
    pub(super) is_stopped: AtomicBool,
}

/// The state that passes from one reading thread to the next.
pub(super) struct Reader {
    lines: Lines,
    doorbell: Option<Doorbell>,
    /// The line that is being decoded. A thread that takes over meanwhile serves it afresh.
    unserved: Option<Range<usize>>,
    turn: u64,
    /// This batch of input has already held a thread up, so the author's code that may block goes to
    /// the pool.
    hurried: bool,
    refusing: bool,
    warnings: u32,
}

impl Reader {
    pub(super) fn new(lines: Lines, doorbell: Option<Doorbell>) -> Box<Self> {
        Box::new(Self {
            lines,
            doorbell,
            unserved: None,
            turn: 0,
            hurried: false,
            refusing: false,
            warnings: 0,
        })
    }
}

impl Pipes {
    /// Starts a reading thread, and another whenever that one is held up.
    pub(super) fn start_reading(self: &Arc<Self>, first: Box<Reader>) -> io::Result<()> {
        let pipes = self.clone();
        self.hand_over.start(first, move |reader| pipes.read(reader), |it| it.hurried = true)
    }

    /// Serves lines until the input ends or, giving `None`, until another thread takes over.
    fn read(self: &Arc<Self>, mut reader: Box<Reader>) -> Option<()> {
        let _runtime = self.channel.core.runtime.enter();
        loop {
            while !self.is_stopped.load(Ordering::Acquire)
                && let Some(line) =
                    reader.unserved.take().map(Line::Whole).or_else(|| reader.lines.next())
            {
                match line {
                    Line::Whole(place) => reader = self.serve(reader, place)?,
                    Line::TooLong(id) => {
                        let failure = Failure::too_large(self.channel.core.limits.message_size);
                        self.refuse(&mut reader, id, &failure);
                    }
                }
                reader = self.flush(reader, BATCH_SIZE)?;
            }
            while let Some(errand) = self.inbox.pop() {
                let began = Instant::now();
                reader = self.poll(reader, errand)?;
                reader.hurried |= began.elapsed() > SLOW;
                reader = self.flush(reader, BATCH_SIZE)?;
            }
            reader = self.flush(reader, 1)?;
            if !self.wait(&mut reader) || self.is_stopped.load(Ordering::Acquire) {
                self.inbox.close();
                self.channel.session.close();
                return Some(());
            }
            reader.turn += 1;
            reader.hurried = false;
        }
    }

    /// Waits for input or for a woken request. False once all of the input has been served.
    fn wait(&self, Reader { lines, doorbell, .. }: &mut Reader) -> bool {
        let expects_a_wake = self.inbox.is_in_use()
            && self.channel.core.has_running_handlers()
            && !lines.has_ended();
        let has_input = doorbell.as_mut().filter(|_| expects_a_wake).and_then(|doorbell| {
            if self.inbox.poll_filled(&doorbell.waker).is_ready() {
                return Some(false);
            }
            let has_input = doorbell.wait();
            self.inbox.awake();
            has_input
        });
        match has_input {
            Some(has_input) => !has_input || lines.fill(),
            None => self.inbox.away(|| lines.fill()),
        }
    }

    fn serve(
        self: &Arc<Self>,
        mut reader: Box<Reader>,
        place: Range<usize>,
    ) -> Option<Box<Reader>> {
        let (buffer, turn) = (reader.lines.buffer.clone(), reader.turn);
        let line = &buffer[place.clone()];
        if line.trim_ascii().is_empty() {
            return Some(reader);
        }
        let may_be_slow = !reader.hurried && line.len() <= LONGEST_DECODED_IN_PASSING;
        reader.unserved = Some(place);
        let mut held = Some(reader);
        let mut decoded = None;
        let incoming = self.channel.parse_and_decode(line, &mut decoded, &mut |decode| {
            if may_be_slow {
                held = held.take().and_then(|reader| self.hand_over.step(reader, turn, decode));
            }
        });
        reader = held?;
        reader.unserved = None;
        let dispatched = self.dispatch(&mut reader, line, &incoming, decoded);
        // Let go before a handler can hold this thread up, or the next read would copy the buffer.
        drop(incoming);
        drop(buffer);
        match dispatched {
            Dispatched::Nothing | Dispatched::Relaying(_) => {}
            Dispatched::Reply(reply) => self.queue(&reply),
            Dispatched::Running(running) => {
                return self.poll(reader, Errand::new(running, self.clone()));
            }
        }
        Some(reader)
    }

    fn dispatch(
        &self,
        reader: &mut Reader,
        line: &[u8],
        incoming: &Result<Incoming<'_>, Failure>,
        decoded: Option<Decoded>,
    ) -> Dispatched {
        match incoming {
            Ok(Incoming::One(envelope)) => {
                if envelope.runs_a_handler() {
                    reader.refusing = !self.wait_for_slot(reader.refusing);
                } else if envelope.id.is_none() || envelope.method.is_none() {
                    // A cancellation or an answer is about to make room.
                    reader.refusing = false;
                }
                return self.channel.dispatch(envelope, decoded);
            }
            Ok(Incoming::Batch(messages)) => match self.channel.dispatch_batch(messages) {
                Ok(dispatched) => return dispatched,
                Err(failure) => messages.iter().for_each(|message| {
                    self.refuse(reader, Salvage::id_in(message.as_bytes()), &failure);
                }),
            },
            Err(failure) => self.refuse(reader, Salvage::id_in(line), failure),
        }
        Dispatched::Nothing
    }

    fn refuse(&self, reader: &mut Reader, id: Option<Box<str>>, failure: &Failure) {
        self.channel.report_refusal(failure);
        match id {
            Some(id) => self.queue(&Reply::failure(Some(id), failure.clone())),
            // An error with no id is invalid in older revisions, and a confused peer may answer it.
            None if reader.warnings < WARNINGS => {
                reader.warnings += 1;
                tracing::warn!("skipped a line that has no request id. {}", failure.message);
            }
            None => tracing::debug!("skipped a line that has no request id. {}", failure.message),
        }
    }

    /// Says whether a handler can start.
    fn wait_for_slot(&self, already_waited: bool) -> bool {
        let slots = &self.channel.core.handler_slots;
        let has_room = slots.available_permits() > 0;
        if has_room || already_waited {
            return has_room;
        }
        self.writer.outbox.wake();
        let slot = tokio::time::timeout(WAIT_FOR_SLOT, slots.acquire());
        self.inbox.away(|| self.channel.core.runtime.block_on(slot)).is_ok()
    }

    fn poll(&self, reader: Box<Reader>, errand: Errand<Arc<Self>>) -> Option<Box<Reader>> {
        let (turn, may_block) = (reader.turn, !reader.hurried);
        let mut finished = None;
        let reader = self.hand_over.step(reader, turn, || {
            finished = self.inbox.poll(errand, may_block).and_then(|(reply, _)| reply);
        });
        match (&finished, &reader) {
            (Some(reply), Some(_)) => self.queue(reply),
            (Some(reply), None) => self.send(reply),
            (None, _) => {}
        }
        reader
    }

    /// Writes the queued replies if they come to `least` bytes.
    fn flush(&self, reader: Box<Reader>, least: usize) -> Option<Box<Reader>> {
        let (unsent, turn) = (self.writer.outbox.unsent(), reader.turn);
        if unsent < least {
            Some(reader)
        } else if unsent < self.channel.core.limits.memory / 32 {
            self.hand_over.step(reader, turn, || self.writer.flush_or_delegate())
        } else {
            // The client is not reading, so its requests wait before its replies fill the budget.
            self.inbox.away(|| self.writer.flush());
            Some(reader)
        }
    }

    /// Queues a reply that the caller will flush.
    fn queue(&self, reply: &Reply) {
        self.writer
            .outbox
            .push_quietly(&self.channel.core.budget, |out| self.channel.write(reply, out));
    }

    pub(super) fn send(&self, reply: &Reply) {
        self.writer.outbox.push(&self.channel.core.budget, |out| self.channel.write(reply, out));
    }
}

impl Recipient for Arc<Pipes> {
    fn deliver(self, reply: Option<Reply>) {
        let Some(reply) = reply else { return };
        if self.channel.core.has_running_handlers() {
            // They may be about to finish too, and the writer's thread sends many replies at once.
            return self.send(&reply);
        }
        self.queue(&reply);
        self.writer.flush_without_waiting();
    }
}
