//! The methods that an author's extensions add, and whether a client has an extension.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Dispatched;
use super::reply::{Body, Outcome};
use super::running::Job;
use crate::base::json::{self, member, object};
use crate::model::channel::{Channel, Request};
use crate::model::invocation::{Subject, wrong_kind};
use crate::model::item::{Ready, ReadyMethod};
use crate::protocol::envelope::meta_keys;
use crate::protocol::failure::{Failure, FailureKind};
use crate::protocol::revision::Feature;
use crate::{Context, Output};

/// The method with this name, if it exists for this channel's caller.
pub(super) fn find(channel: &Channel, name: &str) -> Option<Arc<ReadyMethod>> {
    let ready = channel.core.handle.catalog().methods.get(name)?;
    ready.about().access.shows(channel.caller()).then_some(ready)
}

pub(super) fn serve(request: Request<'_>) -> Result<Dispatched, Failure> {
    // It was there when the request was routed, and only the server's end removes a method.
    let ready = find(request.channel, request.method).ok_or_else(Failure::stopping)?;
    ready.about().access.check_scopes(request.channel.caller())?;
    if let Some(id) = &ready.method.client_needs {
        require(&request, id)?;
    }
    let params = request.params.without_meta();
    let job = Job::new(&request, Some(&params))?;
    let subject = Subject::Method(ready.clone());
    if ready.signature().takes_any_json || subject.has_middleware(request.core()) {
        job.context.hold(json::tree_size(&params))?;
    }
    job.start(|context, slot| async move {
        match subject.invoke(&context, None, slot).await? {
            Output::Method(members) => result(&ready, members, &context),
            _ => Err(wrong_kind()),
        }
    })
}

/// Refuses a client that has not declared the extension `id`.
pub(super) fn require(request: &Request<'_>, id: &str) -> Result<(), Failure> {
    let stated = member(request.params.meta.capabilities.unwrap_or("null"), "extensions");
    let is_declared = match &request.handshake {
        Some(client) => client.extensions().contains_key(id),
        None => member(stated, id).starts_with('{'),
    };
    if is_declared {
        return Ok(());
    }
    let message = format!("This needs a client that declares the extension `{id}`.");
    if !request.revision.has(Feature::Stateless) {
        // These revisions have no error for a missing capability.
        return Err(Failure::new(FailureKind::UnknownMethod, message));
    }
    let mut data = object! {};
    data["requiredCapabilities"]["extensions"][id] = object! {};
    Err(Failure::new(FailureKind::MissingCapability, message).with_data(data))
}

fn result(ready: &ReadyMethod, mut members: Map<String, Value>, context: &Context) -> Outcome {
    let refuse = |why: String| {
        let message = format!("The result of `{}` {why}.", ready.about().name);
        tracing::warn!("a request failed. {message}");
        Err(Failure::new(FailureKind::Internal, message))
    };
    // A `cacheScope` of the handler's own could let a gateway share what is for one caller.
    let reserved = ["resultType", "ttlMs", "cacheScope"];
    if let Some(key) = reserved.into_iter().find(|key| members.contains_key(*key)) {
        return refuse(format!("has `{key}`, which the server adds; see `Method::cache`"));
    }
    let mut meta = match members.remove("_meta") {
        None | Some(Value::Null) => Map::new(),
        Some(Value::Object(meta)) => meta,
        Some(_) => return refuse("has a `_meta` that is not an object".into()),
    };
    if context.revision().has(Feature::Stateless) {
        let server = json::from_bytes(context.channel().core.signature.as_bytes());
        meta.insert(meta_keys::SERVER_INFO.into(), server.unwrap_or_default());
    }
    if !meta.is_empty() {
        members.insert("_meta".into(), meta.into());
    }
    let mut cache = ready.method.cache;
    if let Some(cache) = &mut cache {
        cache.public &= ready.about().access.is_open() && !context.is_personal();
    }
    Ok(Body::Method(members, cache))
}
