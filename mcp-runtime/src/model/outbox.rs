//! Messages on their way to one client, as lines of JSON that a transport takes in bulk.

use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use tokio::sync::Notify;

use crate::base::sync::lock;

/// With this many bytes unsent, progress and log messages are dropped and change notes wait.
const CROWDED: usize = 256 << 10;

#[derive(Default)]
pub(crate) struct Outbox {
    queue: Mutex<Queue>,
    emptied: Notify,
}

#[derive(Default)]
struct Queue {
    lines: Vec<u8>,
    transport: Option<Waker>,
    closed: bool,
}

impl Outbox {
    /// Appends whole lines and wakes the transport.
    pub(crate) fn push(&self, write: impl FnOnce(&mut Vec<u8>)) {
        self.change(|queue| write(&mut queue.lines));
    }

    /// Appends whole lines for a transport that is about to take them anyway.
    pub(crate) fn push_quietly(&self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut lock(&self.queue).lines);
    }

    /// Has the transport take what is queued.
    pub(crate) fn wake(&self) {
        self.change(|_| {});
    }

    /// Says that nothing more will come.
    pub(crate) fn close(&self) {
        self.change(|queue| queue.closed = true);
    }

    fn change(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = lock(&self.queue);
        change(&mut queue);
        let transport = queue.transport.take();
        drop(queue);
        if let Some(transport) = transport {
            transport.wake();
        }
    }

    pub(crate) fn unsent(&self) -> usize {
        lock(&self.queue).lines.len()
    }

    pub(crate) fn is_crowded(&self) -> bool {
        self.unsent() >= CROWDED
    }

    /// Waits until the outbox is not crowded.
    pub(crate) async fn room(&self) {
        loop {
            let emptied = self.emptied.notified();
            if !self.is_crowded() {
                return;
            }
            emptied.await;
        }
    }

    /// Ready with true when there are lines to take, and with false once closed and empty.
    pub(crate) fn poll_lines(&self, context: &mut Context<'_>) -> Poll<bool> {
        let mut queue = lock(&self.queue);
        if queue.lines.is_empty() && !queue.closed {
            queue.transport = Some(context.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(!queue.lines.is_empty())
    }

    /// Swaps the lines for `empty`, whose allocation is used again.
    pub(crate) fn take(&self, empty: &mut Vec<u8>) {
        self.take_if_within(usize::MAX, empty);
    }

    /// Like `take`, but leaves the lines and gives false if they come to more than `most` bytes.
    pub(crate) fn take_if_within(&self, most: usize, empty: &mut Vec<u8>) -> bool {
        let mut queue = lock(&self.queue);
        if queue.lines.len() > most {
            return false;
        }
        std::mem::swap(&mut queue.lines, empty);
        drop(queue);
        if empty.len() >= CROWDED {
            self.emptied.notify_waiters();
        }
        true
    }
}
