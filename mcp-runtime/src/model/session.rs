//! What the server remembers of one client between messages.
//!
//! On stdio a session lasts as long as the process, and over HTTP for as long as it is busy or worth
//! keeping. A stateless client leaves nothing in it but its requests in flight.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::{Notify, oneshot};

use crate::base::json::text_of;
use crate::base::lists::Gather;
use crate::base::sync::lock;
use crate::model::changes::{Change, Subscriber};
use crate::model::core::Core;
use crate::model::outbox::Outbox;
use crate::{Client, Context, Handle, Level};

/// A client's response to a request of the server's: the result as JSON, or the error's message.
pub(crate) type ClientAnswer = Result<String, String>;

/// How much memory sessions may take together in Redis.
#[cfg(feature = "redis")]
pub(crate) const IDLE_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Session {
    state: Mutex<State>,
    subscriber: OnceLock<Arc<Subscriber>>,
    /// Signalled when the session starts closing, and each time it falls idle after that.
    winding_down: Notify,
    /// How replicas name it, if they share it.
    pub(crate) shared_id: OnceLock<u128>,
}

#[derive(Default)]
struct State {
    handshake: Option<Arc<Client>>,
    log_level: Option<Level>,
    /// Keyed by the context's address, since a careless client may repeat an id.
    in_flight: foldhash::HashMap<usize, Context>,
    questions: HashMap<String, oneshot::Sender<ClientAnswer>>,
    /// How many of its calls have become tasks that are still running.
    detached: usize,
    closing: bool,
}

/// Keeps a closing session from being finished while one of its tasks runs.
#[cfg(feature = "tasks")]
pub(crate) struct Detached(Arc<Session>);

#[cfg(feature = "tasks")]
impl Drop for Detached {
    fn drop(&mut self) {
        lock(&self.0.state).detached -= 1;
        self.0.winding_down.notify_waiters();
    }
}

impl Session {
    /// The client, if it introduced itself with `initialize`.
    pub(crate) fn handshake(&self) -> Option<Arc<Client>> {
        lock(&self.state).handshake.clone()
    }

    pub(crate) fn set_handshake(&self, client: Arc<Client>) {
        lock(&self.state).handshake = Some(client);
    }

    pub(crate) fn log_level(&self) -> Option<Level> {
        lock(&self.state).log_level
    }

    pub(crate) fn set_log_level(&self, level: Level) {
        lock(&self.state).log_level = Some(level);
    }

    /// Where `resources/subscribe` records its URIs.
    pub(crate) fn subscriber(&self, server: &Handle) -> &Subscriber {
        self.subscriber.get_or_init(|| server.subscribers().join())
    }

    /// A client with a handshake hears of changes to the listings without asking.
    pub(crate) fn watch_lists(&self, server: &Handle) {
        for list in [Change::Tools, Change::Prompts, Change::Resources] {
            self.subscriber(server).watch_list(list);
        }
    }

    /// Sends the session's change notifications, until dropped.
    pub(crate) async fn forward_changes(self: Arc<Self>, core: Arc<Core>, outbox: Arc<Outbox>) {
        let subscriber = self.subscriber(&core.handle);
        loop {
            subscriber.ready(&outbox).await;
            outbox.push(&core.budget, |out| subscriber.write_pending(None, out));
        }
    }

    /// Whether a client that may come back has asked for something that its handshake does not record.
    #[cfg(feature = "http")]
    pub(crate) fn is_worth_keeping(&self) -> bool {
        let is_subscribed = self.subscriber.get().is_some_and(|it| it.watches_a_resource());
        let state = lock(&self.state);
        !state.closing && (is_subscribed || state.log_level.is_some())
    }

    /// About how much memory it takes.
    #[cfg(feature = "http")]
    pub(crate) fn weight(&self) -> usize {
        self.subscriber.get().map_or(0, |subscriber| subscriber.weight())
    }

    /// What it has asked for, as the edits that would make another replica agree.
    #[cfg(feature = "redis")]
    pub(crate) fn edits(&self) -> Vec<super::sharing::Edit> {
        use super::sharing::Edit;
        let uris = self.subscriber.get().map(|it| it.resources()).unwrap_or_default();
        uris.into_iter()
            .map(Edit::Subscribe)
            .chain(self.log_level().map(Edit::LogLevel))
            .collect_vec()
    }

    pub(crate) fn begin(&self, request: &Context) {
        lock(&self.state).in_flight.insert(request.address(), request.clone());
    }

    pub(crate) fn end(&self, request: &Context) {
        let mut state = lock(&self.state);
        state.in_flight.remove(&request.address());
        if state.closing && state.in_flight.is_empty() {
            self.winding_down.notify_waiters();
        }
    }

    /// Ends a request whose handler goes on as a task, beyond the reach of `notifications/cancelled`.
    #[cfg(feature = "tasks")]
    pub(crate) fn detach(self: &Arc<Self>, request: &Context) -> Detached {
        lock(&self.state).detached += 1;
        self.end(request);
        Detached(self.clone())
    }

    /// The requests in flight for which `wanted` holds.
    pub(crate) fn in_flight(&self, wanted: impl Fn(&Context) -> bool) -> Vec<Context> {
        lock(&self.state)
            .in_flight
            .values()
            .filter(|request| wanted(request))
            .cloned()
            .collect_vec()
    }

    /// Cancels every request in flight, and gives those that had no reply yet.
    pub(crate) fn cancel_all(&self) -> Vec<Context> {
        self.in_flight(|_| true).into_iter().filter(Context::cancel).collect_vec()
    }

    /// Cancels the requests whose id is this JSON, and says whether there were any.
    pub(crate) fn cancel(&self, id: &str) -> bool {
        let is_same = |other: &str| {
            let is_escaped = other.contains('\\') || id.contains('\\');
            other == id
                || is_escaped && text_of(other).is_some_and(|other| Some(other) == text_of(id))
        };
        let requests = self.in_flight(|request| is_same(request.id()));
        for request in &requests {
            if request.cancel() {
                self.end(request);
            }
        }
        !requests.is_empty()
    }

    /// Awaits the client's response to the request `id`. The sender is dropped if none can come.
    pub(crate) fn expect_response(&self, id: &str) -> oneshot::Receiver<ClientAnswer> {
        let (sender, receiver) = oneshot::channel();
        let mut state = lock(&self.state);
        if !state.closing {
            state.questions.insert(id.to_owned(), sender);
        }
        receiver
    }

    pub(crate) fn expects_response(&self, id: &str) -> bool {
        lock(&self.state).questions.contains_key(id)
    }

    /// Stops expecting a response, and gives the way to deliver it if it was still expected.
    pub(crate) fn take_question(&self, id: &str) -> Option<oneshot::Sender<ClientAnswer>> {
        lock(&self.state).questions.remove(id)
    }

    /// No more will come from the client: questions fail at once, and subscriptions end.
    pub(crate) fn close(&self) {
        let mut state = lock(&self.state);
        state.closing = true;
        state.questions.clear();
        self.winding_down.notify_waiters();
    }

    pub(crate) async fn closing(&self) {
        self.until(|state| state.closing).await;
    }

    /// Waits until the session is closed and has no request in flight or task running.
    pub(crate) async fn finished(&self) {
        self.until(|state| state.closing && state.in_flight.is_empty() && state.detached == 0)
            .await;
    }

    async fn until(&self, reached: fn(&State) -> bool) {
        loop {
            let signalled = self.winding_down.notified();
            if reached(&lock(&self.state)) {
                return;
            }
            signalled.await;
        }
    }
}
