//! Messages on their way to one client, as lines of JSON that a transport takes in bulk.

use std::mem::{swap, take};
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use tokio::sync::Notify;

use crate::base::budget::{Budget, Charge};
use crate::base::sync::lock;

/// With this many bytes unsent, or more than fit in the budget, log messages are dropped, and
/// progress and change notes wait.
const CROWDED: usize = 256 << 10;

#[derive(Default)]
pub(crate) struct Outbox {
    queue: Mutex<Queue>,
    emptied: Notify,
}

#[derive(Default)]
struct Queue {
    lines: Vec<u8>,
    charge: Charge,
    is_crowded: bool,
    transport: Option<Waker>,
    closed: bool,
}

impl Queue {
    fn append(&mut self, budget: &Budget, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.lines);
        budget.force(&mut self.charge, self.lines.len());
        self.is_crowded = self.lines.len() >= CROWDED || !budget.fits(self.lines.len());
    }
}

impl Outbox {
    /// Appends whole lines and wakes the transport.
    pub(crate) fn push(&self, budget: &Budget, write: impl FnOnce(&mut Vec<u8>)) {
        self.change(|queue| queue.append(budget, write));
    }

    /// Appends whole lines for a transport that is about to take them anyway.
    pub(crate) fn push_quietly(&self, budget: &Budget, write: impl FnOnce(&mut Vec<u8>)) {
        lock(&self.queue).append(budget, write);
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
        lock(&self.queue).is_crowded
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

    /// Swaps the lines for `empty`, whose allocation is used again, and gives their charge.
    pub(crate) fn take(&self, empty: &mut Vec<u8>) -> Charge {
        self.take_if_within(usize::MAX, empty).unwrap_or_default()
    }

    /// Like `take`, but leaves the lines if they come to more than `most` bytes.
    pub(crate) fn take_if_within(&self, most: usize, empty: &mut Vec<u8>) -> Option<Charge> {
        let mut queue = lock(&self.queue);
        if queue.lines.len() > most {
            return None;
        }
        swap(&mut queue.lines, empty);
        let (charge, was_crowded) = (take(&mut queue.charge), take(&mut queue.is_crowded));
        drop(queue);
        if was_crowded {
            self.emptied.notify_waiters();
        }
        Some(charge)
    }
}
