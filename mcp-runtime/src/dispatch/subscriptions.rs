//! Asking to hear of changes: `subscriptions/listen`, or `resources/subscribe` in a session.

use serde::{Deserialize, Serialize};

use super::reply::Body;
use super::running::Job;
use super::{Dispatched, check_uri_length};
use crate::base::json::tree_size;
use crate::base::sync::race;
use crate::base::wire;
use crate::model::changes::{Change, Subscriber};
use crate::model::channel::Request;
use crate::model::sharing::Edit;
use crate::protocol::envelope::{meta_keys, parse};
use crate::protocol::failure::Failure;

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Filter {
    #[serde(skip_serializing_if = "Option::is_none")]
    tools_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompts_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resources_list_changed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_subscriptions: Option<Vec<String>>,
    #[cfg(feature = "tasks")]
    #[serde(skip_serializing_if = "Option::is_none")]
    task_ids: Option<Vec<String>>,
}

pub(super) fn listen(request: Request<'_>) -> Result<Dispatched, Failure> {
    let (job, filter) = (Job::new(&request, None)?, request.params.member("notifications"));
    job.context.hold(tree_size(filter))?;
    let mut filter: Filter = parse("notifications", filter)?;
    // The acknowledgement leaves out what the server has not declared, and so will never send.
    if !request.core().can_change {
        filter = Filter {
            #[cfg(feature = "tasks")]
            task_ids: filter.task_ids,
            ..Filter::default()
        };
    }
    #[cfg(feature = "tasks")]
    if let Some(ids) = &filter.task_ids {
        super::tasks::require(&request)?;
        super::tasks::Watch::check(request.channel, ids)?;
    }
    let no_stream = || {
        Failure::invalid_request(
            "`subscriptions/listen` needs a client that accepts `text/event-stream`.",
        )
    };
    let outbox = request.channel.outbox.clone().ok_or_else(no_stream)?;
    let subscriber = request.core().handle.subscribers().join();
    let lists = [
        (filter.tools_list_changed, Change::Tools),
        (filter.prompts_list_changed, Change::Prompts),
        (filter.resources_list_changed, Change::Resources),
    ];
    for (_, list) in lists.into_iter().filter(|(wanted, _)| *wanted == Some(true)) {
        subscriber.watch_list(list);
    }
    for uri in filter.resource_subscriptions.iter().flatten() {
        check(&request, &subscriber, uri)?;
        watch(&request, &subscriber, uri)?;
    }
    let meta = format!(r#"{{"{}":{}}}"#, meta_keys::SUBSCRIPTION, request.id);
    job.start_in(
        |core| &core.stream_slots,
        |context, _| async move {
            if let Some(replicas) = context.server().sharing() {
                replicas.reach().await?;
            }
            #[cfg(feature = "tasks")]
            let tasks = super::tasks::Watch::start(
                &context,
                filter.task_ids.as_mut().unwrap_or(&mut Vec::new()),
            )
            .await?;
            context.send(|out| {
                wire::message(out, None, "notifications/subscriptions/acknowledged", |out| {
                    wire::raw_member(out, "_meta", &meta);
                    wire::member(out, "notifications", &filter);
                });
            });
            let send_pending = || context.send(|out| subscriber.write_pending(Some(&meta), out));
            let forwarding = async {
                loop {
                    subscriber.ready(&outbox).await;
                    send_pending();
                }
            };
            #[cfg(feature = "tasks")]
            let forwarding = race(forwarding, tasks.forward(&context, &outbox, &meta));
            race(context.channel().session.closing(), forwarding).await;
            send_pending();
            Ok(Body::SubscriptionEnded)
        },
    )
}

pub(super) fn subscribe(request: Request<'_>) -> Result<Dispatched, Failure> {
    let subscriber = request.channel.session.subscriber(&request.core().handle);
    let uri = request.uri()?;
    check(&request, subscriber, uri)?;
    if subscriber.check_room(uri).is_ok()
        && let Some(shared) = request.share(Edit::Subscribe(uri.into()))
    {
        return shared;
    }
    watch(&request, subscriber, uri)?;
    request.reply(Body::Empty)
}

/// A URI that is hidden or not there can be watched, but its changes reach only those who may read it.
fn check(request: &Request<'_>, subscriber: &Subscriber, uri: &str) -> Result<(), Failure> {
    check_uri_length(uri)?;
    subscriber.charge_for(uri, &request.core().budget)?;
    let caller = request.channel.caller();
    let access = request.core().handle.access_to(&crate::base::uri::normalize(uri));
    if access.shows(caller) { access.check_scopes(caller) } else { Ok(()) }
}

fn watch(request: &Request<'_>, subscriber: &Subscriber, uri: &str) -> Result<(), Failure> {
    subscriber.watch_resource(uri, request.channel.caller.clone()).map_err(Failure::invalid_params)
}

pub(super) fn unsubscribe(request: Request<'_>) -> Result<Dispatched, Failure> {
    let uri = request.uri()?;
    if let Some(shared) = request.share(Edit::Unsubscribe(uri.into())) {
        return shared;
    }
    let subscriber = request.channel.session.subscriber(&request.core().handle);
    subscriber.unwatch_resource(uri);
    // It shrinks, unless the charge has yet to follow the last growth of the table.
    let _ = subscriber.charge_for("", &request.core().budget);
    request.reply(Body::Empty)
}
