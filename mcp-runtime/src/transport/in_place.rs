//! Polls a request on the thread that read it, and again on whichever thread is cheapest to reach
//! once it has been woken. To spawn it at once would rouse a worker just to find it pending.
//!
//! The author's code sees no difference from being spawned: an async handler is polled within the
//! runtime and its budget, and a plain one runs outside both.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem::{replace, take};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use tokio::runtime::Handle;

use crate::base::sync::{BoxFuture, lock, poll_once};
use crate::dispatch::{Reply, Running};

/// A request that has waited more often than this is left to the runtime.
const MOST_POLLS: u8 = 8;
/// Beside a poll this slow a hop to another thread is cheap, and lets several requests work at once.
pub(crate) const SLOW: Duration = Duration::from_micros(250);

/// Where a request's reply goes.
pub(crate) trait Recipient: Send + 'static {
    fn deliver(self, reply: Option<Reply>);
}

/// A request with the recipient of its reply.
pub(crate) struct Errand<R> {
    running: Running,
    pub(crate) recipient: R,
    polls: u8,
}

impl<R: Recipient> Errand<R> {
    pub(crate) fn new(running: Running, recipient: R) -> Self {
        Self { running, recipient, polls: 0 }
    }

    fn spawn(self, runtime: &Handle) {
        let Self { running, recipient, .. } = self;
        runtime.spawn(Box::pin(async { recipient.deliver(running.await) }) as BoxFuture<()>);
    }
}

/// The requests that wait for one reading thread to poll them.
pub(crate) struct Inbox<R> {
    pub(crate) runtime: Handle,
    backlog: Mutex<Backlog<R>>,
    /// Whether the request that was last woken was sent here, and not to the runtime.
    is_in_use: AtomicBool,
}

struct Backlog<R> {
    errands: VecDeque<Errand<R>>,
    thread: Presence,
}

enum Presence {
    Working,
    Waiting(Waker),
    /// The thread is waiting for something else, and cannot be woken.
    Away,
    Gone,
}

impl<R: Recipient> Inbox<R> {
    pub(crate) fn new(runtime: Handle) -> Arc<Self> {
        let backlog = Backlog { errands: VecDeque::new(), thread: Presence::Working };
        Arc::new(Self { runtime, backlog: Mutex::new(backlog), is_in_use: AtomicBool::new(true) })
    }

    /// Whether the next wake is likely to come here. If one does although the thread is `away`, the
    /// runtime takes that request.
    pub(crate) fn is_in_use(&self) -> bool {
        self.is_in_use.load(Ordering::Relaxed)
    }

    /// Queues a request for the thread or, if that is not there, spawns it.
    pub(crate) fn push(&self, errand: Errand<R>) {
        let mut backlog = lock(&self.backlog);
        if let Presence::Away | Presence::Gone = backlog.thread {
            drop(backlog);
            return errand.spawn(&self.runtime);
        }
        backlog.errands.push_back(errand);
        let thread = replace(&mut backlog.thread, Presence::Working);
        drop(backlog);
        if let Presence::Waiting(waker) = thread {
            waker.wake();
        }
    }

    pub(crate) fn pop(&self) -> Option<Errand<R>> {
        lock(&self.backlog).errands.pop_front()
    }

    #[cfg(feature = "http")]
    pub(crate) fn len(&self) -> usize {
        lock(&self.backlog).errands.len()
    }

    /// Ready with true once there are requests, and with false once closed.
    pub(crate) fn poll_filled(&self, waker: &Waker) -> Poll<bool> {
        let mut backlog = lock(&self.backlog);
        match backlog.thread {
            Presence::Gone => Poll::Ready(false),
            _ if !backlog.errands.is_empty() => Poll::Ready(true),
            _ => {
                backlog.thread = Presence::Waiting(waker.clone());
                Poll::Pending
            }
        }
    }

    /// Leaves the requests to the runtime while the thread waits for something else.
    pub(crate) fn away<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.set(Presence::Away);
        let outcome = wait();
        self.set(Presence::Working);
        outcome
    }

    /// Says that the thread no longer needs the waker that it left.
    pub(crate) fn awake(&self) {
        self.set(Presence::Working);
    }

    /// Leaves all requests to the runtime from now on.
    pub(crate) fn close(&self) {
        self.set(Presence::Gone);
    }

    fn set(&self, presence: Presence) {
        let mut backlog = lock(&self.backlog);
        if let Presence::Gone = backlog.thread {
            return;
        }
        let is_closing = matches!(presence, Presence::Gone);
        let is_stranded = !matches!(presence, Presence::Working) && !backlog.errands.is_empty();
        let stranded = if is_stranded { take(&mut backlog.errands) } else { VecDeque::new() };
        let thread = replace(&mut backlog.thread, presence);
        drop(backlog);
        stranded.into_iter().for_each(|errand| errand.spawn(&self.runtime));
        if is_closing && let Presence::Waiting(waker) = thread {
            waker.wake();
        }
    }

    /// Polls a request on this thread, and gives its reply and recipient if that finishes it. Work
    /// that may be slow goes elsewhere unless this thread `may_block`.
    pub(crate) fn poll(
        self: &Arc<Self>,
        mut errand: Errand<R>,
        may_block: bool,
    ) -> Option<(Option<Reply>, R)> {
        let Errand { running, polls, .. } = &mut errand;
        let is_first = *polls == 0;
        // All that is left of a plain function's request, after the pool, is to take its result.
        let is_slow = !may_block && !running.is_plain;
        if is_slow && !is_first {
            errand.spawn(&self.runtime);
            return None;
        }
        *polls = if is_slow { MOST_POLLS } else { *polls + 1 };
        if let Some(context) = running.context.as_ref()
            && (may_block && is_first && running.is_plain)
        {
            context.allow_blocking();
            if let Poll::Ready(reply) = poll_once(running) {
                return Some((reply, errand.recipient));
            }
        }
        let context = running.context.clone().filter(|_| may_block);
        let dormant = Arc::new(Dormant { inbox: self.clone(), state: Mutex::new(State::Polling) });
        let waker = Waker::from(dormant.clone());
        loop {
            let mut poll = |_: &mut Context<'_>| {
                Poll::Ready(Pin::new(&mut errand.running).poll(&mut Context::from_waker(&waker)))
            };
            // Without tokio's budget, a handler that only awaits what is ready would never yield.
            let mut poll = || self.runtime.block_on(poll_fn(&mut poll));
            let (progress, work) = match &context {
                Some(context) => context.offering(poll),
                None => (poll(), None),
            };
            if let Poll::Ready(reply) = progress {
                // A call that has become a task goes on after its reply, and may have left work.
                if let Some((context, work)) = context.zip(work) {
                    context.send_to_pool(work);
                }
                return Some((reply, errand.recipient));
            }
            if work.is_some() {
                // This thread is about to block, so a timer or a cancellation needs another.
                errand.polls = MOST_POLLS;
            }
            dormant.keep(errand);
            let mut reclaimed = None;
            work?(&mut || reclaimed = dormant.reclaim());
            errand = reclaimed?;
            // The work's own wake-up is answered by the next poll.
            *lock(&dormant.state) = State::Polling;
        }
    }
}

/// A request that lives in its own waker, which its context holds. Only a wake breaks that cycle, so
/// a transport that stops must cancel its requests.
struct Dormant<R> {
    inbox: Arc<Inbox<R>>,
    state: Mutex<State<R>>,
}

enum State<R> {
    Polling,
    Kept(Errand<R>),
    Woken,
}

impl<R: Recipient> Dormant<R> {
    fn keep(&self, errand: Errand<R>) {
        let mut state = lock(&self.state);
        if let State::Polling = *state {
            *state = State::Kept(errand);
        } else {
            drop(state);
            self.resume(errand);
        }
    }

    /// Takes the request back, unless a wake has already done so.
    fn reclaim(&self) -> Option<Errand<R>> {
        match replace(&mut *lock(&self.state), State::Woken) {
            State::Kept(errand) => Some(errand),
            State::Polling | State::Woken => None,
        }
    }

    /// One of tokio's workers can run what it wakes without rousing anybody. From any other thread,
    /// spawning rouses two workers and then whoever writes, where the inbox rouses one thread.
    fn resume(&self, errand: Errand<R>) {
        let is_for_runtime = errand.polls >= MOST_POLLS || tokio::runtime::worker_index().is_some();
        self.inbox.is_in_use.store(!is_for_runtime, Ordering::Relaxed);
        if is_for_runtime {
            errand.spawn(&self.inbox.runtime);
        } else {
            self.inbox.push(errand);
        }
    }
}

impl<R: Recipient> Wake for Dormant<R> {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if let Some(errand) = self.reclaim() {
            self.resume(errand);
        }
    }
}
