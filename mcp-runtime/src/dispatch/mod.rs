//! From a message to its reply. Every transport calls this, and none of it waits: what takes
//! time is given back as a future.

mod calls;
mod completion;
mod extensions;
mod lifecycle;
mod lists;
mod parents;
mod reply;
mod rounds;
mod running;
mod subscriptions;
#[cfg(feature = "tasks")]
mod tasks;
mod trace;

use std::sync::{Arc, Mutex};

pub(crate) use self::reply::Reply;
use self::reply::{Addressee, Body};
pub(crate) use self::running::Running;
use self::trace::Watch;
#[cfg(feature = "http")]
pub(crate) use self::trace::{Arrival, is_watched};
use crate::base::json;
use crate::base::lists::Gather;
use crate::base::sync::{OwnedTask, lock, start_task};
use crate::model::channel::{Channel, Decoded, Request};
use crate::model::core::Core;
use crate::model::item::RESERVED_METHODS;
use crate::model::sharing::{Edit, Relaying, SessionNews};
use crate::protocol::envelope::{self, Envelope, Incoming, Params, meta_keys};
use crate::protocol::error::excerpt;
use crate::protocol::failure::{Failure, FailureKind, missing_meta};
use crate::protocol::revision::Feature;
use crate::protocol::salvage::Salvage;
use crate::{Client, Level, Revision};

pub(crate) enum Dispatched {
    /// A notification or a response, which gets no reply.
    Nothing,
    /// One of those that is for another replica, and is on its way there.
    Relaying(Relaying),
    Reply(Reply),
    Running(Running),
}

type Method = fn(Request<'_>) -> Result<Dispatched, Failure>;

/// How a request is to be served.
struct Route {
    serve: Method,
    revision: Revision,
    handshake: Option<Arc<Client>>,
    log_level: Option<Level>,
}

/// A method, and what a revision must have for it to exist.
fn method(name: &str) -> Option<(Method, Option<Feature>)> {
    use Feature::{Handshake, Stateless};
    Some(match name {
        "tools/call" => (calls::call_tool, None),
        "resources/read" => (calls::read_resource, None),
        "prompts/get" => (calls::get_prompt, None),
        "tools/list" => (lists::tools, None),
        "resources/list" => (lists::resources, None),
        "resources/templates/list" => (lists::templates, None),
        "prompts/list" => (lists::prompts, None),
        "completion/complete" => (completion::complete, None),
        "server/discover" => (lifecycle::discover, Some(Stateless)),
        "subscriptions/listen" => (subscriptions::listen, Some(Stateless)),
        "initialize" => (lifecycle::initialize, Some(Handshake)),
        "ping" => (|request| request.reply(Body::Empty), Some(Handshake)),
        "logging/setLevel" => (lifecycle::set_log_level, Some(Handshake)),
        "resources/subscribe" => (subscriptions::subscribe, Some(Handshake)),
        "resources/unsubscribe" => (subscriptions::unsubscribe, Some(Handshake)),
        #[cfg(feature = "tasks")]
        "tasks/get" => (tasks::get, None),
        #[cfg(feature = "tasks")]
        "tasks/update" => (tasks::update, None),
        #[cfg(feature = "tasks")]
        "tasks/cancel" => (tasks::cancel, None),
        _ => return None,
    })
}

impl Channel {
    /// Writes a reply as one line that this client can take.
    pub(crate) fn write(&self, reply: &Reply, out: &mut Vec<u8>) {
        reply.write_line(&self.core, self.reply_size, out);
    }

    pub(crate) fn dispatch(
        self: &Arc<Self>,
        envelope: &Envelope<'_>,
        decoded: Option<Decoded>,
    ) -> Dispatched {
        match (envelope.method.as_deref(), envelope.id) {
            (Some(method), Some(id)) => self.request(method, id, &envelope.params, decoded),
            (Some("notifications/cancelled"), None) => {
                self.cancel(&envelope.params).map_or(Dispatched::Nothing, Dispatched::Relaying)
            }
            (None, Some(id)) => {
                self.deliver(id, envelope).map_or(Dispatched::Nothing, Dispatched::Relaying)
            }
            (_, None) => Dispatched::Nothing,
        }
    }

    /// Runs a batch's messages side by side, and replies to them together.
    pub(crate) fn dispatch_batch(
        self: &Arc<Self>,
        messages: &[&str],
    ) -> Result<Dispatched, Failure> {
        if !self.session.handshake().is_some_and(|client| client.revision().has(Feature::Batches)) {
            return Err(Failure::invalid_request(
                "Only MCP 2025-03-26 has batches. Send each message on its own.",
            ));
        }
        if messages.is_empty() {
            return Err(Failure::invalid_request("A batch needs at least one message."));
        }
        let (mut replies, mut running, mut relaying) = (Vec::new(), Vec::new(), Vec::new());
        for message in messages {
            let refuse = |failure| {
                self.report_refusal(&failure);
                match Salvage::id_in(message.as_bytes()) {
                    Some(id) => Dispatched::Reply(Reply::failure(Some(id), failure)),
                    None => Dispatched::Nothing,
                }
            };
            // A subscription in a batch would never be ended when its caller's token lapses.
            let stands_alone =
                |method: &str| matches!(method, "initialize" | "subscriptions/listen");
            match match Incoming::parse(message.as_bytes(), &self.core.limits) {
                Ok(Incoming::One(envelope))
                    if !envelope.method.as_deref().is_some_and(stands_alone) =>
                {
                    self.dispatch(&envelope, None)
                }
                Ok(_) => refuse(Failure::invalid_request(
                    "A batch cannot hold `initialize`, `subscriptions/listen` or another batch.",
                )),
                Err(failure) => refuse(failure),
            } {
                Dispatched::Nothing => {}
                Dispatched::Relaying(message) => relaying.push(message),
                Dispatched::Reply(reply) => replies.push(reply),
                Dispatched::Running(request) => running.push(request),
            }
        }
        // No handler has started yet, and none may, since the client will send all of it again.
        let mut lacking = Vec::new();
        for scope in replies.iter().filter_map(Reply::scopes_lacking).flatten() {
            if !lacking.contains(&scope) {
                lacking.push(scope);
            }
        }
        if !lacking.is_empty() {
            return Err(Failure::insufficient_scope(&lacking));
        }
        let relaying = async {
            for message in relaying {
                message.await?;
            }
            Ok(())
        };
        if running.is_empty() && replies.is_empty() {
            return Ok(Dispatched::Relaying(Box::pin(relaying)));
        }
        let (runtime, replies) = (self.core.runtime.clone(), Arc::new(Mutex::new(replies)));
        Ok(Dispatched::Running(Running::batch(async move {
            let start = |request: Running| {
                let replies = replies.clone();
                OwnedTask(start_task(&runtime, async move {
                    if let Some(reply) = request.await {
                        lock(&replies).push(reply);
                    }
                }))
            };
            let tasks = running.into_iter().map(start).collect_vec();
            // The requests keep their replies, whatever becomes of the other messages.
            let _: Result<(), Failure> = relaying.await;
            for mut task in tasks {
                let _ = (&mut task.0).await;
            }
            let replies = std::mem::take(&mut *lock(&replies));
            (!replies.is_empty()).then_some(Reply::Batch(replies))
        })))
    }

    fn request(
        self: &Arc<Self>,
        name: &str,
        id: &str,
        params: &Params<'_>,
        decoded: Option<Decoded>,
    ) -> Dispatched {
        let route = self.route(name, params);
        let revision = route.as_ref().ok().map(|route| route.revision);
        let watch = Watch::request(self, name, id, params, revision);
        let serve = || {
            let served = route.and_then(|Route { serve, revision, handshake, log_level }| {
                serve(Request {
                    channel: self,
                    method: name,
                    id,
                    params,
                    kept_meta: params.meta.raw,
                    decoded,
                    revision,
                    handshake,
                    log_level,
                })
            });
            served.unwrap_or_else(|failure| {
                Dispatched::Reply(Reply::failure(Some(id.into()), failure))
            })
        };
        match watch {
            None => serve(),
            Some(watch) => watch.follow(serve),
        }
    }

    fn route(self: &Arc<Self>, name: &str, params: &Params<'_>) -> Result<Route, Failure> {
        let unknown = |detail: &str| {
            Failure::new(
                FailureKind::UnknownMethod,
                format!("Unknown method `{}`{detail}.", excerpt(name)),
            )
        };
        let stated = params.meta.version.as_deref();
        let stated = stated
            .map(|name| Revision::parse(name).ok_or_else(|| Failure::unsupported_version(name)))
            .transpose()?;
        debug_assert!(method(name).is_none() || RESERVED_METHODS.contains(&name));
        let added = || extensions::find(self, name).map(|_| (extensions::serve as Method, None));
        let (serve, needs) = method(name).or_else(added).ok_or_else(|| unknown(""))?;
        let is_stateless = stated.is_some_and(|revision| revision.has(Feature::Stateless));
        let handshake = if is_stateless { None } else { self.session.handshake() };
        let revision = match (handshake.as_ref().map(|client| client.revision()).or(stated), needs)
        {
            (_, Some(Feature::Stateless)) if stated.is_none() => {
                return Err(missing_meta(meta_keys::VERSION));
            }
            (Some(revision), _) => revision,
            (None, Some(Feature::Handshake)) => Revision::negotiate(""),
            (None, _) => return Err(missing_meta(meta_keys::VERSION)),
        };
        if is_stateless && !params.meta.capabilities.is_some_and(|json| json.starts_with('{')) {
            return Err(missing_meta(meta_keys::CAPABILITIES));
        }
        if needs.is_some_and(|feature| !revision.has(feature)) {
            return Err(unknown(&format!(" in MCP {revision}")));
        }
        let log_level = params
            .meta
            .log_level
            .map(|json| envelope::parse(meta_keys::LOG_LEVEL, json))
            .transpose()?;
        Ok(Route { serve, revision, handshake, log_level })
    }

    fn cancel(&self, params: &Params<'_>) -> Option<Relaying> {
        let id = Some(params.member("requestId")).filter(|id| envelope::is_id(id))?;
        if self.session.cancel(id) {
            return None;
        }
        tracing::debug!("a cancellation names no request that is running here");
        self.tell_replicas(SessionNews::Cancelled(id.into()))
    }

    /// Hands a response to the question that waits for it.
    fn deliver(&self, id: &str, envelope: &Envelope<'_>) -> Option<Relaying> {
        let question = json::text_of(id)?;
        let refusal = || {
            let message = json::member(envelope.error.unwrap_or("null"), "message");
            json::text_of(message).map_or("it gave no reason".into(), |it| excerpt(&it))
        };
        let response = envelope.result.map(Into::into).ok_or_else(refusal);
        if let Some(waiting) = self.session.take_question(&question) {
            let _ = waiting.send(response);
            return None;
        }
        tracing::debug!("a response answers no question that is waiting here");
        self.tell_replicas(SessionNews::Answered(question, response))
    }
}

impl Request<'_> {
    fn core(&self) -> &Core {
        &self.channel.core
    }

    fn reply(&self, body: Body) -> Result<Dispatched, Failure> {
        Ok(Dispatched::Reply(Reply::new(Addressee::Id(self.id.into()), self.revision, Ok(body))))
    }

    /// Has every replica make an edit, if the session is shared.
    fn share(&self, edit: Edit) -> Option<Result<Dispatched, Failure>> {
        let editing = self.channel.tell_replicas(SessionNews::Edited(edit))?;
        let work = |_, _| async move { editing.await.map(|()| Body::Empty) };
        Some(running::Job::new(self, None).and_then(|job| job.start(work)))
    }

    fn name(&self) -> Result<&str, Failure> {
        self.params
            .name
            .as_deref()
            .ok_or_else(|| Failure::invalid_params("`params` needs a `name` string."))
    }

    fn uri(&self) -> Result<&str, Failure> {
        let uri = self
            .params
            .uri
            .as_deref()
            .ok_or_else(|| Failure::invalid_params("`params` needs a `uri` string."))?;
        check_uri_length(uri).map(|()| uri)
    }
}

fn check_uri_length(uri: &str) -> Result<(), Failure> {
    let most = crate::base::uri::MAX_LENGTH;
    if uri.len() > most {
        Err(Failure::invalid_params(format!("A URI may be {most} bytes long.")))
    } else {
        Ok(())
    }
}
