//! A handler's view of the request that it is serving.

mod offload;
mod question;
mod report;
mod rounds;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use tokio::sync::Notify;

pub use self::question::{Answer, Question, Root};
pub use self::report::{Amount, Level};
pub(crate) use self::rounds::Rounds;
use crate::base::budget::{Charge, NoRoom, SMALL};
use crate::base::json::member;
use crate::base::sync::lock;
use crate::model::channel::{Channel, Request};
use crate::protocol::envelope::meta_keys::{CAPABILITIES, CLIENT_INFO};
use crate::{Caller, Client, Handle, Outcome, Result, Revision, SetupError};

/// The request that a handler is serving: its client, its progress, and the way to ask the user.
///
/// A handler gets it by taking a `&Context` parameter. Clone it to move it into a task or thread;
/// once the request is answered or cancelled, nothing more is sent through it.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    channel: Arc<Channel>,
    /// JSON text, as are the next three.
    id: Box<str>,
    arguments: Option<Box<str>>,
    meta: Option<Box<str>>,
    progress_token: Option<Box<str>>,
    revision: Revision,
    log_level: Option<Level>,
    // Parsed on first use, since most handlers never look.
    client: OnceLock<Arc<Client>>,
    parsed_arguments: OnceLock<Map<String, Value>>,
    parsed_meta: OnceLock<Map<String, Value>>,
    /// Answered or cancelled. It changes only while `exchange` is locked.
    over: AtomicBool,
    cancelled: AtomicBool,
    /// Whether the author's code has looked at who is calling.
    personal: AtomicBool,
    has_rounds: AtomicBool,
    may_block: AtomicBool,
    conclusion: Notify,
    exchange: Mutex<Exchange>,
    /// Made on first use, since most handlers ask nothing.
    rounds: LazyLock<Box<Mutex<Rounds>>>,
    #[cfg(feature = "tasks")]
    task: OnceLock<Arc<crate::model::tasks::Task>>,
}

#[derive(Default)]
struct Exchange {
    /// Whether anything has waited on `conclusion`.
    is_awaited: bool,
    /// Wakes whatever polls the handler.
    driver: Option<Waker>,
    offer: offload::Offer,
    progress: report::Progress,
    /// Requests to the client that are unanswered, and when one last ended.
    open_questions: usize,
    last_answer: Option<Instant>,
    /// Why it is about to fail, where its reply will not show that.
    setback: Option<Outcome>,
    /// What the request holds in memory, and its charge for that.
    held: usize,
    charge: Charge,
}

impl Context {
    /// Which program is calling, which revision it speaks and what it can do.
    pub fn client(&self) -> &Client {
        let part = |key| member(self.0.meta.as_deref().unwrap_or("null"), key);
        let read = || Client::new(self.0.revision, part(CLIENT_INFO), part(CAPABILITIES));
        self.0.client.get_or_init(|| Arc::new(read()))
    }

    /// Who the request's credentials prove it is from. `None` over HTTP without authentication.
    pub fn caller(&self) -> Option<&Caller> {
        self.personal_channel().caller()
    }

    /// The request's `_meta`, as the client sent it.
    pub fn meta(&self) -> &Map<String, Value> {
        self.0.parsed_meta.get_or_init(|| parse_object(self.0.meta.as_deref()))
    }

    /// While completing one argument, the text that the user has already given for another.
    pub fn argument(&self, name: &str) -> Option<&str> {
        self.0
            .parsed_arguments
            .get_or_init(|| parse_object(self.0.arguments.as_deref()))
            .get(name)?
            .as_str()
    }

    /// The running server: add or remove items, or say that a resource changed.
    pub fn server(&self) -> &Handle {
        &self.0.channel.core.handle
    }

    /// The server's [state](crate::Server::state) of this type, for middleware, an [`Inject`] type
    /// or a handler that is built by hand.
    ///
    /// # Errors
    /// If there is none, or the server has stopped.
    pub fn state<T: ?Sized + Send + Sync + 'static>(&self) -> Result<Arc<T>, SetupError> {
        self.server().state()
    }

    /// Whether the request was cancelled or ran out of time. A plain `fn` checks this as it works;
    /// an `async fn` need not, because it is dropped at its next `.await`.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::Acquire)
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled), for tasks that a handler has spawned.
    pub async fn cancelled(&self) {
        self.concluded().await;
        if !self.is_cancelled() {
            std::future::pending().await
        }
    }
}

fn parse_object(json: Option<&str>) -> Map<String, Value> {
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

impl Context {
    pub(crate) fn new(request: &Request<'_>, arguments: Option<&str>) -> Self {
        Self(Arc::new(Shared {
            channel: request.channel.clone(),
            id: request.id.into(),
            arguments: arguments.map(Into::into),
            meta: request.kept_meta.map(Into::into),
            progress_token: request.params.meta.progress_token.map(Into::into),
            revision: request.revision,
            log_level: request.log_level,
            client: request.handshake.clone().map(OnceLock::from).unwrap_or_default(),
            parsed_arguments: OnceLock::new(),
            parsed_meta: OnceLock::new(),
            over: AtomicBool::new(false),
            cancelled: AtomicBool::new(false),
            personal: AtomicBool::new(false),
            has_rounds: AtomicBool::new(false),
            may_block: AtomicBool::new(false),
            conclusion: Notify::new(),
            exchange: Mutex::default(),
            rounds: LazyLock::default(),
            #[cfg(feature = "tasks")]
            task: OnceLock::new(),
        }))
    }

    /// Charges for `bytes` more, for as long as any clone of this context lives.
    pub(crate) fn hold(&self, bytes: usize) -> Result<(), NoRoom> {
        if bytes > SMALL {
            let Exchange { held, charge, .. } = &mut *lock(&self.0.exchange);
            self.channel().core.budget.resize(charge, held.saturating_add(bytes))?;
            *held += bytes;
        }
        Ok(())
    }

    pub(crate) fn note_setback(&self, outcome: Outcome) {
        lock(&self.0.exchange).setback = Some(outcome);
    }

    pub(crate) fn setback(&self) -> Option<Outcome> {
        lock(&self.0.exchange).setback
    }

    pub(crate) fn channel(&self) -> &Channel {
        &self.0.channel
    }

    /// The channel, for showing the author something that tells callers apart.
    pub(crate) fn personal_channel(&self) -> &Channel {
        self.0.personal.store(true, Ordering::Relaxed);
        &self.0.channel
    }

    pub(crate) fn is_personal(&self) -> bool {
        self.0.personal.load(Ordering::Relaxed)
    }

    pub(crate) fn id(&self) -> &str {
        &self.0.id
    }

    pub(crate) fn revision(&self) -> Revision {
        self.0.revision
    }

    pub(crate) fn raw_arguments(&self) -> &str {
        self.0.arguments.as_deref().unwrap_or("{}")
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    #[cfg(feature = "tasks")]
    pub(crate) fn plan_task(&self, task: Arc<crate::model::tasks::Task>) {
        let _ = self.0.task.set(task);
    }

    /// The task that this call has become, or may yet.
    #[cfg(feature = "tasks")]
    pub(crate) fn planned_task(&self) -> Option<&crate::model::tasks::Task> {
        self.0.task.get().map(Arc::as_ref)
    }

    pub(crate) fn is_task(&self) -> bool {
        #[cfg(feature = "tasks")]
        return self.task().is_some();
        #[cfg(not(feature = "tasks"))]
        false
    }

    pub(crate) fn may_become_a_task(&self) -> bool {
        #[cfg(feature = "tasks")]
        return self.planned_task().is_some();
        #[cfg(not(feature = "tasks"))]
        false
    }

    /// Sends lines ahead of the reply. False if the request is over, its channel cannot stream, or
    /// the lines are too long.
    pub(crate) fn send(&self, write: impl FnOnce(&mut Vec<u8>)) -> bool {
        // Held throughout, so that nothing can slip in behind the reply.
        let _exchange = lock(&self.0.exchange);
        !self.is_over() && self.queue(write)
    }

    /// The caller holds the lock on `exchange`.
    fn queue(&self, write: impl FnOnce(&mut Vec<u8>)) -> bool {
        let Channel { outbox: Some(outbox), reply_size, .. } = self.channel() else { return false };
        let mut fits = true;
        outbox.push(&self.channel().core.budget, |out| {
            let start = out.len();
            write(out);
            fits = out.len() - start <= *reply_size;
            if !fits {
                out.truncate(start);
            }
        });
        if !fits {
            tracing::warn!("a message was not sent, as it is larger than `Limits::reply_size`");
        }
        fits
    }

    /// Claims the right to reply, which only one caller gets.
    pub(crate) fn conclude(&self) -> bool {
        self.end(false)
    }

    /// Like `conclude`, and also stops the handler.
    pub(crate) fn cancel(&self) -> bool {
        !self.is_over() && self.end(true)
    }

    fn end(&self, cancelled: bool) -> bool {
        let mut exchange = lock(&self.0.exchange);
        if self.is_over() {
            return false;
        }
        if cancelled {
            self.0.cancelled.store(true, Ordering::Release);
        } else {
            self.send_progress(&mut exchange.progress);
        }
        self.0.over.store(true, Ordering::Release);
        let (driver, is_awaited) =
            (exchange.driver.take().filter(|_| cancelled), exchange.is_awaited);
        drop(exchange);
        if is_awaited {
            self.0.conclusion.notify_waiters();
        }
        if let Some(driver) = driver {
            driver.wake();
        }
        true
    }

    async fn concluded(&self) {
        let conclusion = self.0.conclusion.notified();
        lock(&self.0.exchange).is_awaited = true;
        if !self.is_over() {
            conclusion.await;
        }
    }

    pub(crate) fn is_over(&self) -> bool {
        self.0.over.load(Ordering::Acquire)
    }

    /// Waits until the handler has worked for `limit`, and tells it to stop. An answer restarts the
    /// clock, as a new round does from 2026-07-28.
    pub(crate) async fn overrun(&self, limit: Duration, began: Instant) {
        let mut left = limit.saturating_sub(began.elapsed());
        while !left.is_zero() {
            tokio::time::sleep(left).await;
            let exchange = lock(&self.0.exchange);
            left = match exchange.last_answer {
                _ if exchange.open_questions > 0 => limit,
                Some(answered) => limit.saturating_sub(answered.elapsed()),
                None => Duration::ZERO,
            };
        }
        // A task's runner keeps its time.
        if self.is_task() {
            return std::future::pending().await;
        }
        self.note_setback(Outcome::TimedOut);
        self.0.cancelled.store(true, Ordering::Release);
    }

    pub(crate) fn set_driver(&self, waker: &Waker) {
        lock(&self.0.exchange).driver = Some(waker.clone());
    }

    fn wake_driver(&self) {
        let driver = lock(&self.0.exchange).driver.take();
        if let Some(driver) = driver {
            driver.wake();
        }
    }
}

/// A value of your own that is made from each request, and not from the model's arguments. Handlers,
/// completers and listers take it by reference.
///
/// ```
/// use mcp_runtime::{Inject, prelude::*};
///
/// struct Locale(String);
///
/// impl Inject for Locale {
///     fn inject(ctx: &Context) -> Result<Self> {
///         let locale = ctx.meta().get("example.com/locale").and_then(|it| it.as_str());
///         Ok(Self(locale.ok_or("This host does not say its locale.")?.to_owned()))
///     }
/// }
///
/// /// Give the user's locale.
/// #[tool]
/// fn locale(locale: &Locale) -> &str {
///     &locale.0
/// }
/// # let _ = server![locale];
/// ```
pub trait Inject: Sized {
    /// Makes the value, just before the function that takes it is called. That function may be
    /// `async`, so this must not block.
    ///
    /// # Errors
    /// The request fails with this error, and the function does not run.
    fn inject(context: &Context) -> Result<Self>;
}
