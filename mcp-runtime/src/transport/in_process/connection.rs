//! The client's connection: its session, its requests, and the questions that come back.
//!
//! Every message crosses as JSON text. The client blocks the calling thread, which may be in async
//! code, but must not be one that the server's runtime needs.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{self, Poll};
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio::task::JoinHandle;

use super::Notification;
use super::ending::Ending;
use super::message::Message;
pub(crate) use super::profile::Profile;
use crate::base::json::{member, members, object, text_of};
use crate::base::lists::Gather;
use crate::base::sync::{BoxFuture, lock, thread_waker, wait};
use crate::dispatch::{Dispatched, Reply};
use crate::model::channel::Channel;
use crate::model::core::Core;
use crate::model::outbox::Outbox;
use crate::protocol::envelope::{Incoming, meta_keys};
use crate::protocol::revision::Feature;
use crate::transport::recorder::{Recorder, Side, Tap};
use crate::transport::wind_down::{Serving, Transport};
use crate::{Caller, Capability, SetupError};

/// A handler that never stops asking gets this many rounds.
const MOST_ROUNDS: usize = 1000;

/// Whoever is behind the client: a person at a terminal, or a test's script.
pub(crate) trait User {
    /// The result for a question, whose `params` are text so that a form keeps its order. An error
    /// ends the request.
    fn answer(&mut self, method: &str, params: &str) -> Result<Value, String>;
    fn notice(&mut self, notification: Notification);
}

/// The server's last word on a request: its `result` or its `error`, as it was written.
pub(crate) type Verdict = Result<Box<RawValue>, Box<RawValue>>;

pub(crate) struct Connection {
    pub(crate) core: Arc<Core>,
    pub(crate) profile: Profile,
    /// Opened by the first request.
    open: Option<OpenSession>,
    /// Declared for as long as a call needs it.
    pub(crate) extension: Option<&'static str>,
    last_id: u64,
    ending: Arc<Ending>,
    is_closed: bool,
    tap: Option<Tap>,
}

/// A request that has been sent.
#[derive(Debug)]
pub(crate) struct Sent {
    id: u64,
    /// The task that serves it, unless it was answered at once.
    work: Option<JoinHandle<()>>,
}

/// One session.
struct OpenSession {
    channel: Arc<Channel>,
    outbox: Arc<Outbox>,
    /// They forward changes. Polling them here puts a call's changes in hand with its reply.
    subscriptions: Vec<BoxFuture<()>>,
    received: VecDeque<Message>,
    /// Replies and questions that came while nobody was waiting for them.
    set_aside: Vec<Message>,
}

impl Connection {
    pub(crate) fn open(serving: Serving, profile: Profile) -> Self {
        Self {
            core: serving.core.clone(),
            profile,
            open: None,
            extension: None,
            last_id: 0,
            tap: serving.recorder.as_ref().map(Recorder::tap),
            ending: Ending::new(serving),
            is_closed: false,
        }
    }

    /// Has a signal wind the server down and end the process, whatever this thread is waiting for.
    #[cfg(feature = "cli")]
    pub(crate) fn obey(&self, signal: impl Future<Output = ()> + Send + 'static) {
        let ending = self.ending.clone();
        crate::base::sync::start_task(&self.core.runtime, async move {
            signal.await;
            ending.interrupt().await;
        });
    }

    /// Ends the session, so that the next request opens one with the profile as it then is.
    pub(crate) fn hang_up(&mut self) {
        let _inside = self.core.runtime.enter();
        self.open = None;
        self.ending.stop_reading();
        self.ending.cancel_requests();
    }

    /// Winds the server down, and waits for that.
    pub(crate) fn close(&mut self) -> Result<(), SetupError> {
        if std::mem::replace(&mut self.is_closed, true) {
            return Ok(());
        }
        self.hang_up();
        // A test is over, and a handler that it left blocked is not worth waiting for.
        let patience =
            if self.profile.is_test { Duration::ZERO } else { self.core.limits.shutdown_time };
        self.ending.finish(patience)
    }

    /// Sends a request, whose `params` are a JSON object, and answers questions until its reply.
    pub(crate) fn request(
        &mut self,
        method: &str,
        params: &str,
        user: &mut dyn User,
    ) -> Result<Verdict, String> {
        let sent = self.begin(method, params, user)?;
        self.complete(sent, method, params, user)
    }

    /// Sends a request, and does not wait.
    pub(crate) fn begin(
        &mut self,
        method: &str,
        params: &str,
        user: &mut dyn User,
    ) -> Result<Sent, String> {
        self.connect(user)?;
        self.start(method, params, Map::new())
    }

    /// Cancels a request, and waits until the server has let go of it.
    pub(crate) fn cancel(&mut self, Sent { id, work }: Sent) -> Result<(), String> {
        let params = object! {"requestId": id};
        let notice =
            object! {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params};
        self.send(&notice.to_string(), false);
        let (Some(work), patience) = (work, self.profile.patience.unwrap_or(Duration::MAX)) else {
            return Ok(());
        };
        let ended = wait(&self.core.runtime, async { tokio::time::timeout(patience, work).await });
        ended.map(drop).map_err(|_| format!("the handler was still running after {patience:?}"))
    }

    /// Takes up what was set aside while nobody waited for this request: its reply, and any question.
    pub(crate) fn resume(&mut self, sent: &Sent) {
        let Some(OpenSession { channel, received, set_aside, .. }) = &mut self.open else { return };
        // The question of a call that has been cancelled is not to be answered.
        let is_open =
            |id: &Value| id.as_str().is_some_and(|id| channel.session.expects_response(id));
        set_aside.retain(|it| it.method.is_none() || it.id.as_ref().is_some_and(is_open));
        let due = set_aside.extract_if(.., |message| !message.answers_other_than(sent.id));
        *received = due.chain(received.drain(..)).collect_vec().into();
    }

    /// Answers the questions of a request that was sent with these `params`, until its reply.
    pub(crate) fn complete(
        &mut self,
        mut sent: Sent,
        method: &str,
        params: &str,
        user: &mut dyn User,
    ) -> Result<Verdict, String> {
        for _ in 0..MOST_ROUNDS {
            let verdict = self.until(sent.id, user, |message| message.result.is_some())?;
            let result = verdict.as_ref().map_or("null", |json| json.get());
            let request_state = text_of(member(result, "requestState"));
            if request_state.is_none() {
                #[cfg(feature = "tasks")]
                if let (Err(refused), "tools/call", None) = (&verdict, method, self.extension) {
                    return self.call_as_task(params, refused.clone(), user);
                }
                return Ok(verdict);
            }
            let questions = members(member(result, "inputRequests")).unwrap_or_default();
            let mut answers = Map::new();
            answers.insert("inputResponses".into(), answer_all(questions, user)?);
            answers.insert("requestState".into(), request_state.into());
            sent = self.start(method, params, answers)?;
        }
        Err(format!("the server was still asking questions after {MOST_ROUNDS} rounds"))
    }

    /// Every entry of a listing, across its pages.
    pub(crate) fn list<T: DeserializeOwned>(
        &mut self,
        kind: &str,
        user: &mut dyn User,
    ) -> Result<Vec<T>, String> {
        let method = format!("{}/list", kind.replace("resourceTemplates", "resources/templates"));
        let (mut entries, mut params) = (Vec::new(), object! {});
        loop {
            let verdict = self.request(&method, &params.to_string(), user)?;
            let page = verdict.map_err(|error| refusal(&error))?;
            entries.extend(parse::<Vec<T>>(member(page.get(), kind))?);
            match parse(member(page.get(), "nextCursor"))? {
                Value::Null => return Ok(entries),
                cursor => params["cursor"] = cursor,
            }
        }
    }

    /// Asks to hear of changes to a resource, or else to the listings.
    pub(crate) fn subscribe(
        &mut self,
        uri: Option<&str>,
        user: &mut dyn User,
    ) -> Result<(), String> {
        self.connect(user)?;
        let (method, params) = match (self.profile.revision.has(Feature::Stateless), uri) {
            (false, None) => return Ok(()),
            (false, Some(uri)) => ("resources/subscribe", object! {"uri": uri}),
            (true, _) => {
                let is_lists = uri.is_none();
                let filter = object! {
                    "resourceSubscriptions": uri.as_slice(),
                    "toolsListChanged": is_lists,
                    "resourcesListChanged": is_lists,
                    "promptsListChanged": is_lists,
                };
                ("subscriptions/listen", object! {"notifications": filter})
            }
        };
        let sent = self.start(method, &params.to_string(), Map::new())?;
        let verdict = self.until(sent.id, user, |message| {
            message.result.is_some()
                || message.method.as_deref() == Some("notifications/subscriptions/acknowledged")
        })?;
        verdict.map(drop).map_err(|error| refusal(&error))
    }

    /// Hands over the notifications that have come, after waiting for one until `deadline`.
    pub(crate) fn listen(&mut self, mut deadline: Instant, user: &mut dyn User) {
        while let Some(message) = self.receive(Some(deadline)) {
            self.pass_over(message, user);
            deadline = Instant::now();
        }
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.open.is_some()
    }

    fn connect(&mut self, user: &mut dyn User) -> Result<(), String> {
        if self.is_connected() {
            return Ok(());
        }
        let outbox = Arc::new(Outbox::default());
        let mut channel = Channel::local(self.core.clone(), outbox.clone());
        channel.caller = self.profile.caller.clone();
        #[cfg(feature = "http")]
        {
            channel.request = self.profile.request();
        }
        if !self.profile.is_test || !channel.caller().is_some_and(Caller::is_local) {
            channel.reply_size = self.core.limits.reply_size.unwrap_or(usize::MAX);
        }
        *lock(&self.ending.session) = channel.session.clone();
        let changes = channel.session.clone().forward_changes(self.core.clone(), outbox.clone());
        self.open = Some(OpenSession {
            channel: Arc::new(channel),
            outbox,
            subscriptions: vec![Box::pin(changes)],
            received: VecDeque::new(),
            set_aside: Vec::new(),
        });
        if self.profile.revision.has(Feature::Handshake) {
            let introduction = object! {
                "protocolVersion": self.profile.revision,
                "capabilities": self.capabilities(),
                "clientInfo": client_info(),
            };
            let greeted = self.request("initialize", &introduction.to_string(), user)?;
            greeted.map_err(|error| refusal(&error))?;
            self.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#, false);
            let level = object! {"level": self.profile.log_level}.to_string();
            self.request("logging/setLevel", &level, user)?.map_err(|error| refusal(&error))?;
        }
        Ok(())
    }

    fn capabilities(&self) -> Value {
        let mut offered = Vec::from(Capability::ALL);
        offered.retain(|capability| !self.profile.withheld.contains(capability));
        let mut declared = Capability::declare(&offered);
        if let Some(extension) = self.extension {
            declared["extensions"][extension] = object! {};
        }
        declared
    }

    /// Sends a request, with `added` and its `_meta` after the members of `params`.
    fn start(
        &mut self,
        method: &str,
        params: &str,
        mut added: Map<String, Value>,
    ) -> Result<Sent, String> {
        let members = params.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let members = members.ok_or("a request's parameters must be a JSON object")?.trim();
        self.last_id += 1;
        let mut meta = object! {"progressToken": self.last_id};
        if self.profile.revision.has(Feature::Stateless) {
            meta[meta_keys::VERSION] = json!(self.profile.revision);
            meta[meta_keys::CAPABILITIES] = self.capabilities();
            meta[meta_keys::CLIENT_INFO] = client_info();
            meta[meta_keys::LOG_LEVEL] = json!(self.profile.log_level);
        }
        added.insert("_meta".into(), meta);
        let (id, name, added) = (self.last_id, json!(method), Value::Object(added).to_string());
        let (comma, added) = (if members.is_empty() { "" } else { "," }, &added[1..]);
        let params = format!("{{{members}{comma}{added}");
        let request = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{name},"params":{params}}}"#);
        let most = self.core.limits.message_size;
        if request.len() > most {
            return Err(crate::protocol::failure::Failure::too_large(most).message);
        }
        Ok(Sent { id, work: self.send(&request, method == "subscriptions/listen") })
    }

    fn send(&mut self, message: &str, is_subscription: bool) -> Option<JoinHandle<()>> {
        let (open, runtime) = (self.open.as_mut()?, &self.core.runtime);
        let _inside = runtime.enter();
        self.tap.iter().for_each(|tap| tap.record(Side::Client, message.as_bytes()));
        let (channel, outbox) = (open.channel.clone(), open.outbox.clone());
        let post =
            move |reply: Reply| outbox.push(&channel.core.budget, |out| channel.write(&reply, out));
        match match Incoming::parse(message.as_bytes(), &self.core.limits) {
            Ok(Incoming::One(envelope)) => open.channel.dispatch(&envelope, None),
            Ok(Incoming::Batch(_)) => unreachable!("this client sends no batches"),
            Err(failure) => {
                open.channel.report_refusal(&failure);
                Dispatched::Reply(Reply::failure(None, failure))
            }
        } {
            Dispatched::Nothing | Dispatched::Relaying(_) => {}
            Dispatched::Reply(reply) => post(reply),
            Dispatched::Running(running) => {
                let work: BoxFuture<()> =
                    Box::pin(async move { running.await.into_iter().for_each(post) });
                if is_subscription {
                    open.subscriptions.push(work);
                } else {
                    return Some(runtime.spawn(work));
                }
            }
        }
        None
    }

    /// Serves the server's messages until one fails the request `id` or is `wanted`.
    fn until(
        &mut self,
        id: u64,
        user: &mut dyn User,
        wanted: fn(&Message) -> bool,
    ) -> Result<Verdict, String> {
        loop {
            let patience = self.profile.patience;
            let deadline = patience.and_then(|patience| Instant::now().checked_add(patience));
            let silence =
                || format!("the server said nothing for {:?}", patience.unwrap_or_default());
            let message = self.receive(deadline).ok_or_else(silence)?;
            if message.answers_other_than(id) {
                self.pass_over(message, user);
            } else if let Some(error) = message.error {
                return Ok(Err(error));
            } else if wanted(&message) {
                return Ok(Ok(message.result.unwrap_or_default()));
            } else if let (Some(id), Some(method)) = (&message.id, &message.method) {
                let result = user.answer(method, message.params.get())?;
                self.send(
                    &object! {"jsonrpc": "2.0", "id": id, "result": result}.to_string(),
                    false,
                );
            } else {
                self.pass_over(message, user);
            }
        }
    }

    /// Hands over a notification, and sets anything else aside.
    fn pass_over(&mut self, message: Message, user: &mut dyn User) {
        let Some(OpenSession { set_aside, .. }) = &mut self.open else { return };
        if message.id.is_some() {
            set_aside.push(message);
        } else if let Some(notification) = message.notification() {
            user.notice(notification);
        }
    }

    fn receive(&mut self, deadline: Option<Instant>) -> Option<Message> {
        let (open, _inside) = (self.open.as_mut()?, self.core.runtime.enter());
        let waker = thread_waker();
        let task = &mut task::Context::from_waker(&waker);
        loop {
            if let Some(message) = open.received.pop_front() {
                return Some(message);
            }
            open.subscriptions.retain_mut(|each| {
                // The surrounding test's task may have spent its budget, which would stall these.
                std::pin::pin!(tokio::task::unconstrained(each)).poll(task).is_pending()
            });
            if open.outbox.poll_lines(task) == Poll::Ready(true) {
                let mut lines = Vec::new();
                open.outbox.take(&mut lines);
                for line in str::from_utf8(&lines).unwrap_or_default().lines() {
                    self.tap.iter().for_each(|tap| tap.record(Side::Server, line.as_bytes()));
                    open.received.extend(parse::<Message>(line));
                }
                continue;
            }
            match deadline {
                Some(end) => thread::park_timeout(end.checked_duration_since(Instant::now())?),
                None => thread::park(),
            }
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            assert!(!self.profile.is_test || thread::panicking(), "{error}");
        }
    }
}

/// The `inputResponses` for some `inputRequests`.
pub(crate) fn answer_all(
    questions: Vec<(Cow<'_, str>, &str)>,
    user: &mut dyn User,
) -> Result<Value, String> {
    let mut answers = object! {};
    for (key, question) in questions {
        let method: String = parse(member(question, "method"))?;
        answers[&*key] = user.answer(&method, member(question, "params"))?;
    }
    Ok(answers)
}

fn client_info() -> Value {
    object! {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")}
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    serde_json::from_str(json).map_err(|error| error.to_string())
}

/// The message of a JSON-RPC error.
fn refusal(error: &RawValue) -> String {
    text_of(member(error.get(), "message")).unwrap_or_default()
}

/// The parameters of a call or a prompt request. `arguments` is JSON text.
pub(crate) fn named(name: &str, arguments: &str) -> String {
    format!(r#"{{"name":{},"arguments":{arguments}}}"#, json!(name))
}

/// A model's reply, as the result of `sampling/createMessage`.
pub(crate) fn sampled(text: &str) -> Value {
    object! {"role": "assistant", "content": object! {"type": "text", "text": text}, "model": "none"}
}
