//! Lanes: threads that each serve a share of the connections, and start their handlers in place.
//!
//! A hop to the blocking pool and back costs more than a whole small call, but a plain handler may
//! not run inside a runtime: it could stall it, or panic by waiting on it. So a lane alternates. It
//! drives its own small runtime until requests are waiting, steps out, and polls each once as stdio
//! does. If that turns out slow, a [`HandOver`] has another thread step in. Handlers see only the
//! server's main runtime.

use std::future::poll_fn;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::oneshot;
use tokio::sync::oneshot::error::TryRecvError;

use super::response::Replying;
use crate::dispatch::{Reply, Running};
use crate::model::channel::Channel;
use crate::transport::hand_over::HandOver;
use crate::transport::in_place::{Errand, Inbox, Recipient, SLOW};

/// After a handler this slow, a thread of the pool helps with the requests that are waiting.
const WORTH_HELP: Duration = Duration::from_micros(50);
/// After a slow handler, the pool is used for this many times as long as it took, up to `LONGEST_HURRY`.
const HURRY_FACTOR: u32 = 20;
const LONGEST_HURRY: Duration = Duration::from_secs(1);

/// The lanes, started as connections come. Dropping this stops them.
pub(super) struct Lanes {
    started: Vec<Arc<Lane>>,
    most: usize,
    handlers: Handle,
}

impl Lanes {
    pub(super) fn new(handlers: Handle) -> Self {
        // One core is left for slow and waiting handlers. A lane that has to share its core, or that
        // has too little to do, spends much of its time being woken.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { started: Vec::new(), most: (cores - 1).max(1), handlers }
    }

    /// The lane with the fewest connections. Each holds its lane, which is how they are counted.
    pub(super) fn choose(&mut self) -> io::Result<Arc<Lane>> {
        let quietest = self.started.iter().min_by_key(|lane| Arc::strong_count(lane));
        match quietest
            .filter(|lane| self.started.len() == self.most || Arc::strong_count(lane) == 1)
        {
            Some(lane) => Ok(lane.clone()),
            None => {
                Lane::start(self.handlers.clone()).inspect(|lane| self.started.push(lane.clone()))
            }
        }
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        for lane in &self.started {
            lane.stop();
        }
    }
}

pub(super) struct Lane {
    /// Where the lane's connections are spawned.
    pub(super) runtime: Handle,
    inbox: Arc<Inbox<Connection>>,
}

/// The connection that waits for a reply.
struct Connection {
    reply: oneshot::Sender<Option<Reply>>,
    /// Dropped to let the connection go on: once the first poll is over, or has proved slow.
    hold: Option<oneshot::Sender<()>>,
}

impl Recipient for Connection {
    fn deliver(self, reply: Option<Reply>) {
        let _ = self.reply.send(reply);
    }
}

impl Lane {
    fn start(handlers: Handle) -> io::Result<Arc<Self>> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let lane = Self { runtime: runtime.handle().clone(), inbox: Inbox::new(handlers) };
        let driver = Arc::new(Driver {
            runtime: Some(runtime),
            inbox: lane.inbox.clone(),
            hand_over: HandOver::new(),
            helpers: Arc::default(),
        });
        let first = Turn {
            number: 0,
            holds: Vec::new(),
            finished: Vec::new(),
            hurried_until: Instant::now(),
        };
        let hurry = |turn: &mut Turn| turn.hurried_until = Instant::now() + LONGEST_HURRY / 4;
        let hand_over = driver.hand_over.clone();
        hand_over
            .start(first, move |turn| driver.drive(turn), hurry)
            .inspect_err(|_| lane.stop())?;
        Ok(Arc::new(lane))
    }

    fn stop(&self) {
        self.inbox.close();
    }

    /// Starts a request, and gives its reply or else what is left of it. Dropping either future
    /// cancels it.
    pub(super) async fn start_request(
        &self,
        running: Running,
        channel: &Arc<Channel>,
    ) -> ControlFlow<Option<Reply>, Replying> {
        let ((reply, mut finished), (hold, released)) = (oneshot::channel(), oneshot::channel());
        self.inbox.push(Errand::new(running, Connection { reply, hold: Some(hold) }));
        let mut abandoned = Abandoned(Some(channel.clone()));
        let _ = released.await;
        match finished.try_recv() {
            Err(TryRecvError::Empty) => ControlFlow::Continue(Box::pin(async move {
                let reply = finished.await;
                abandoned.disarm();
                reply.ok().flatten()
            })),
            reply => {
                abandoned.disarm();
                ControlFlow::Break(reply.ok().flatten())
            }
        }
    }
}

/// Cancels a channel's requests, which other threads are running, if its connection goes first.
struct Abandoned(Option<Arc<Channel>>);

impl Abandoned {
    fn disarm(&mut self) {
        self.0 = None;
    }
}

impl Drop for Abandoned {
    fn drop(&mut self) {
        let Some(channel) = &self.0 else { return };
        for request in
            channel.session.in_flight(|request| std::ptr::eq(request.channel(), &**channel))
        {
            request.cancel();
        }
    }
}

/// What the threads of one lane share.
struct Driver {
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
    inbox: Arc<Inbox<Connection>>,
    hand_over: Arc<HandOver<Turn>>,
    /// A thread that helps holds a clone.
    helpers: Arc<()>,
}

/// The state that passes from one driving thread to the next.
struct Turn {
    number: u64,
    holds: Vec<oneshot::Sender<()>>,
    finished: Vec<(Option<Reply>, Connection)>,
    /// Until then, plain handlers go to the pool.
    hurried_until: Instant,
}

impl Driver {
    /// Drives the lane until it stops or, giving `None`, until another thread takes over.
    fn drive(&self, mut turn: Turn) -> Option<()> {
        let _handlers = self.inbox.runtime.enter();
        loop {
            let mut now = Instant::now();
            while let Some(mut errand) = self.inbox.pop() {
                turn.holds.extend(errand.recipient.hold.take());
                let (number, may_block) = (turn.number, now >= turn.hurried_until);
                let mut finished = None;
                let poll = || finished = self.inbox.poll(errand, may_block);
                let Some(kept) = self.hand_over.step(turn, number, poll) else {
                    finished.into_iter().for_each(|(reply, connection)| connection.deliver(reply));
                    return None;
                };
                turn = kept;
                turn.finished.extend(finished);
                let began = std::mem::replace(&mut now, Instant::now());
                if may_block && now - began > SLOW {
                    turn.hurried_until = now + LONGEST_HURRY.min((now - began) * HURRY_FACTOR);
                } else if may_block && now - began > WORTH_HELP {
                    self.call_for_help();
                }
            }
            let has_jobs = self.runtime.as_ref()?.block_on(async {
                // In here, waking a connection takes no system call.
                turn.finished.drain(..).for_each(|(reply, connection)| connection.deliver(reply));
                turn.holds.clear();
                poll_fn(|task| self.inbox.poll_filled(task.waker())).await
            });
            if !has_jobs {
                self.hand_over.stop();
                return Some(());
            }
            turn.number += 1;
        }
    }

    /// Has one more thread poll the waiting requests, until there are none.
    fn call_for_help(&self) {
        if self.inbox.len() < 2 || Arc::strong_count(&self.helpers) > 1 {
            return;
        }
        let (inbox, helping) = (self.inbox.clone(), self.helpers.clone());
        let help = move || {
            let _helping = helping;
            while let Some(mut errand) = inbox.pop() {
                errand.recipient.hold = None;
                inbox.poll(errand, true).into_iter().for_each(|(reply, to)| to.deliver(reply));
            }
        };
        self.inbox.runtime.spawn_blocking(Box::new(help) as Box<dyn FnOnce() + Send>);
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // An ordinary drop would panic if this is inside another runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
