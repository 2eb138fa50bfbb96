//! Drives a handler to its reply, through cancellation, panics and the end of a round.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};

use super::Dispatched;
use super::reply::{Addressee, Body, Outcome, Reply};
use crate::base::json::tree_size;
use crate::base::sync::BoxFuture;
use crate::model::channel::Request;
use crate::model::core::Core;
use crate::model::invocation::Subject;
use crate::model::slots::{Slot, Slots};
use crate::protocol::failure::{Failure, FailureKind};
use crate::{Context, ToolResult};

/// A request at work. It ends with `None` if it was cancelled, and dropping it cancels it.
///
/// A transport spawns it or, on a thread of its own, polls it through an `in_place::Inbox`.
pub(crate) struct Running {
    future: BoxFuture<Option<Reply>>,
    /// `None` for a batch.
    pub(crate) context: Option<Context>,
    /// Whether it is only a call of a plain function, with no middleware, timeout or task around it.
    pub(crate) is_plain: bool,
}

impl Running {
    pub(super) fn batch(future: impl Future<Output = Option<Reply>> + Send + 'static) -> Self {
        Self { future: Box::pin(future), context: None, is_plain: false }
    }

    /// The same request, which keeps this thread's span wherever it runs.
    #[cfg(feature = "http")]
    pub(crate) fn in_current_span(self) -> Self {
        let span = tracing::Span::current();
        if span.is_none() { self } else { self.map(|it| tracing::Instrument::instrument(it, span)) }
    }

    /// The same request, inside another future.
    pub(super) fn map<F: Future<Output = Option<Reply>> + Send + 'static>(
        self,
        wrap: impl FnOnce(BoxFuture<Option<Reply>>) -> F,
    ) -> Self {
        Self { future: Box::pin(wrap(self.future)), ..self }
    }
}

impl Future for Running {
    type Output = Option<Reply>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Option<Reply>> {
        self.future.as_mut().poll(task)
    }
}

/// A request's place in its session's table.
pub(crate) struct InFlight(Context);

impl InFlight {
    pub(super) fn begin(context: Context) -> Self {
        context.channel().session.begin(&context);
        Self(context)
    }

    /// The request's id, as JSON.
    pub(super) fn id(&self) -> &str {
        self.0.id()
    }

    pub(super) fn reply(self, outcome: Outcome) -> Reply {
        let revision = self.0.revision();
        Reply::new(Addressee::InFlight(self), revision, outcome)
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.cancel();
        self.0.channel().session.end(&self.0);
    }
}

/// A request that takes work.
pub(super) struct Job {
    pub(super) context: Context,
    /// What is being called, if it is something that may ask questions.
    pub(super) subject: Option<Subject>,
}

impl Job {
    /// Charges for the request's text, what is decoded from it, and the trees that its `_meta` and
    /// answers may become. `Context::meta` cannot fail, so the refusal has to come now.
    pub(super) fn new(request: &Request<'_>, arguments: Option<&str>) -> Result<Self, Failure> {
        let (context, params) = (Context::new(request, arguments), request.params);
        let trees =
            [request.kept_meta, params.input_responses].into_iter().flatten().map(tree_size);
        context.hold(trees.fold(request.size() + params.size(), usize::saturating_add))?;
        Ok(Self { context, subject: None })
    }

    /// Starts `work`, if fewer than the limit are running.
    pub(super) fn start<F: Future<Output = Outcome> + Send + 'static>(
        self,
        work: impl FnOnce(Context, Arc<Slot>) -> F,
    ) -> Result<Dispatched, Failure> {
        self.start_in(|core| &core.handler_slots, work)
    }

    pub(super) fn start_in<F: Future<Output = Outcome> + Send + 'static>(
        self,
        slots: impl FnOnce(&Core) -> &Slots,
        work: impl FnOnce(Context, Arc<Slot>) -> F,
    ) -> Result<Dispatched, Failure> {
        let Self { context, subject } = self;
        let channel = context.channel();
        let slot = Arc::new(slots(&channel.core).take(channel.caller.as_ref())?);
        let work = Some(Box::pin(work(context.clone(), slot.clone())) as BoxFuture<_>);
        let is_plain = subject.as_ref().is_some_and(|subject| subject.is_plain(&channel.core));
        if !is_plain {
            channel.core.rouse_watchdog();
        }
        let in_flight = Some(InFlight::begin(context.clone()));
        let future = Box::pin(Driven { in_flight, subject, work, _slot: slot });
        Ok(Dispatched::Running(Running { future, context: Some(context), is_plain }))
    }
}

/// A job that has started. The options are empty once it has ended.
struct Driven {
    in_flight: Option<InFlight>,
    subject: Option<Subject>,
    work: Option<BoxFuture<Outcome>>,
    _slot: Arc<Slot>,
}

impl Future for Driven {
    type Output = Option<Reply>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Option<Reply>> {
        let Self { in_flight, subject, work, .. } = &mut *self;
        let InFlight(context) = in_flight.as_ref().expect("it is not polled once ready");
        let attempt = Attempt { context, subject: subject.as_ref() };
        let step = || {
            // Dropped in here when it is over, since a destructor can panic too.
            let mut current = work.take().expect("it is not polled once ready");
            let progress = attempt.step(&mut current, task);
            *work = progress.is_pending().then_some(current);
            progress
        };
        let progress = catch_unwind(AssertUnwindSafe(step));
        let outcome = ready!(progress.unwrap_or_else(|_| Poll::Ready(attempt.panicked())));
        Poll::Ready(in_flight.take().zip(outcome).map(|(request, outcome)| request.reply(outcome)))
    }
}

/// One poll of a job.
struct Attempt<'a> {
    context: &'a Context,
    subject: Option<&'a Subject>,
}

impl Attempt<'_> {
    fn step(
        &self,
        work: &mut BoxFuture<Outcome>,
        task: &mut task::Context<'_>,
    ) -> Poll<Option<Outcome>> {
        let context = self.context;
        if context.is_over() {
            return Poll::Ready(None);
        }
        if let Poll::Ready(outcome) = work.as_mut().poll(task) {
            return Poll::Ready(context.conclude().then_some(outcome));
        }
        context.set_driver(task.waker());
        match self.subject.and_then(|subject| subject.input_required(context)) {
            Some(questions) => Poll::Ready(context.cancel().then_some(questions)),
            None if context.is_over() => Poll::Ready(None),
            None => Poll::Pending,
        }
    }

    fn panicked(&self) -> Option<Outcome> {
        // The panic's own message may hold anything, so it goes only to stderr.
        let message = "The handler panicked. The server's log has the details.";
        self.context.note_setback(crate::Outcome::Panicked);
        self.context.cancel().then(|| match self.subject {
            Some(Subject::Tool(_)) if !self.context.is_task() => {
                Ok(Body::Tool(ToolResult::error([message])))
            }
            _ => Err(Failure::new(FailureKind::Internal, message)),
        })
    }
}
