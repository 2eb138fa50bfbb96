//! Status notifications for the tasks that a `subscriptions/listen` names.

use std::collections::HashMap;
use std::sync::Arc;

use super::{RETRY_PAUSE, Record, check_scopes, find, is_shown};
use crate::Context;
use crate::base::wire;
use crate::model::changes::{Change, Subscriber};
use crate::model::channel::Channel;
use crate::model::outbox::Outbox;
use crate::protocol::failure::{Failure, FailureKind};

/// How many tasks one subscription may name.
const MOST: usize = 1024;

/// Like any subscriber it holds one note for each task, so a slow client skips to the latest status.
pub(crate) struct Watch(Arc<Subscriber>);

impl Watch {
    /// The refusals that need no store.
    pub(crate) fn check(channel: &Channel, ids: &[String]) -> Result<(), Failure> {
        if ids.len() > MOST {
            return Err(Failure::invalid_params(format!("A subscription may name {MOST} tasks.")));
        }
        ids.iter().try_for_each(|id| check_scopes(channel, id))
    }

    /// Watches those of `ids` that the caller may see, and removes the others from the list.
    pub(crate) async fn start(context: &Context, ids: &mut Vec<String>) -> Result<Self, Failure> {
        let subscriber = context.server().subscribers().join();
        for id in std::mem::take(ids) {
            if !ids.contains(&id) && find(context.channel(), &id).await?.is_some() {
                // Noted at once, as the task may have ended before the client came to listen.
                subscriber.watch_task(id.clone());
                ids.push(id);
            }
        }
        Ok(Self(subscriber))
    }

    /// Sends notifications until dropped. `meta` is the `_meta` of each, as JSON.
    pub(crate) async fn forward(&self, context: &Context, outbox: &Outbox, meta: &str) {
        // What was last sent of each task, or `None` once that was its end.
        let mut sent: HashMap<String, Option<Arc<Record>>> = HashMap::new();
        loop {
            self.0.ready(outbox).await;
            let Some(Change::Task(id)) = self.0.take_note() else { continue };
            let last = match sent.get(&id) {
                Some(None) => continue,
                last => last.and_then(Option::as_deref),
            };
            let record = match (context.channel().core.tasks.store.load(&id).await, last) {
                (Ok(Some(record)), _) => record,
                (Err(failure), _) if failure.kind == FailureKind::Unavailable => {
                    self.0.watch_task(id);
                    tokio::time::sleep(RETRY_PAUSE).await;
                    continue;
                }
                // Redis lost the record, and no replica is left to put it back.
                (Ok(None), Some(last)) if context.server().sharing().is_some() => {
                    Arc::new(last.lost(jiff::Timestamp::now()))
                }
                (Ok(None) | Err(_), _) => continue,
            };
            if !is_shown(context.channel(), &record)
                || last.is_some_and(|last| last.shows(&record.status, record.message.as_deref()))
            {
                continue;
            }
            context.send(|out| {
                wire::message(out, None, "notifications/tasks", |out| {
                    wire::raw_member(out, "_meta", meta);
                    record.write_members(out);
                });
            });
            sent.insert(id, (!record.status.is_final()).then_some(record));
        }
    }
}
