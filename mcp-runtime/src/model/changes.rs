//! Change notifications. A subscriber holds at most one pending note for each thing that it
//! watches, so a slow one costs no more memory than a quick one and holds up nobody.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::Notify;

use crate::base::budget::{Budget, Charge, NoRoom};
use crate::base::sync::lock;
use crate::base::{uri, wire};
use crate::model::access::{Access, Caller};
use crate::model::outbox::Outbox;

/// How much URI text one subscriber may watch, in bytes.
pub(crate) const WATCHED_BYTES: usize = 256 << 10;

pub(crate) fn too_much_watched() -> String {
    format!("One subscriber may watch {WATCHED_BYTES} bytes of URIs. Unsubscribe from some.")
}

#[derive(Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "redis", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "redis", serde(rename_all = "snake_case"))]
pub(crate) enum Change {
    Tools,
    Prompts,
    Resources,
    /// The contents at a normalized URI.
    Resource(String),
    /// The record of the task with this id.
    #[cfg(feature = "tasks")]
    Task(String),
}

#[derive(Default)]
pub(crate) struct Subscribers(Mutex<Vec<Weak<Subscriber>>>);

impl Subscribers {
    /// A subscriber that hears of changes until it is dropped.
    pub(crate) fn join(&self) -> Arc<Subscriber> {
        let subscriber = Arc::<Subscriber>::default();
        let mut all = lock(&self.0);
        if all.len() == all.capacity() {
            all.retain(|subscriber| subscriber.strong_count() > 0);
            // Room for as many again, so that sweeping costs each newcomer a constant amount.
            let alive = all.len();
            all.reserve(alive);
        }
        all.push(Arc::downgrade(&subscriber));
        subscriber
    }

    pub(crate) fn publish(&self, change: &Change, access: &Access) {
        lock(&self.0).retain(|subscriber| {
            subscriber.upgrade().inspect(|alive| alive.note(change, access)).is_some()
        });
    }
}

#[derive(Default)]
pub(crate) struct Subscriber {
    interests: Mutex<Interests>,
    charge: Mutex<Charge>,
    noted: Notify,
}

#[derive(Default)]
struct Interests {
    watched: HashMap<Change, Watched>,
    watched_bytes: usize,
    /// What has changed and not been sent, each once, oldest first.
    pending: VecDeque<Change>,
    /// Who last asked to watch a resource.
    caller: Option<Arc<Caller>>,
    /// For a session that replicas share, whether its stream has yet to come here. Until then any
    /// change is noted, since the stream's caller is checked against the notes as it arrives.
    awaits_stream: Option<bool>,
}

#[derive(Default)]
struct Watched {
    /// For a resource, its URI as the client spelt it.
    uri: Option<String>,
    is_pending: bool,
}

impl Interests {
    fn take_note(&mut self) -> Option<Change> {
        let change = self.pending.pop_front()?;
        self.watched.get_mut(&change)?.is_pending = false;
        Some(change)
    }

    /// Gives what `uri` stands for, and how many bytes would be watched with it.
    fn room_for(&self, uri: &str) -> Result<(Change, usize), String> {
        let change = Change::Resource(uri::normalize(uri).into_owned());
        let replaced =
            self.watched.get(&change).and_then(|it| it.uri.as_ref()).map_or(0, String::len);
        let bytes = self.watched_bytes - replaced + uri.len();
        if bytes > WATCHED_BYTES {
            return Err(too_much_watched());
        }
        Ok((change, bytes))
    }

    fn watch(&mut self, uri: &str) -> Result<(), String> {
        let (change, bytes) = self.room_for(uri)?;
        self.watched_bytes = bytes;
        self.watched.entry(change).or_default().uri = Some(uri.to_owned());
        Ok(())
    }
}

impl Subscriber {
    pub(crate) fn watch_list(&self, list: Change) {
        lock(&self.interests).watched.entry(list).or_default();
    }

    /// Watches a task, and notes it as changed.
    #[cfg(feature = "tasks")]
    pub(crate) fn watch_task(&self, id: String) {
        let change = Change::Task(id);
        lock(&self.interests).watched.entry(change.clone()).or_default();
        self.note(&change, &Access::default());
    }

    /// The oldest note, for a subscriber that writes its own notifications.
    #[cfg(feature = "tasks")]
    pub(crate) fn take_note(&self) -> Option<Change> {
        lock(&self.interests).take_note()
    }

    pub(crate) fn check_room(&self, uri: &str) -> Result<(), String> {
        lock(&self.interests).room_for(uri).map(drop)
    }

    pub(crate) fn watch_resource(
        &self,
        uri: &str,
        caller: Option<Arc<Caller>>,
    ) -> Result<(), String> {
        let mut interests = lock(&self.interests);
        interests.watch(uri)?;
        interests.caller = caller;
        Ok(())
    }

    pub(crate) fn unwatch_resource(&self, uri: &str) {
        let change = Change::Resource(uri::normalize(uri).into_owned());
        let mut interests = lock(&self.interests);
        let Some(Watched { uri, is_pending }) = interests.watched.remove(&change) else { return };
        interests.watched_bytes -= uri.unwrap_or_default().len();
        if is_pending {
            interests.pending.retain(|pending| *pending != change);
        }
    }

    #[cfg(feature = "http")]
    pub(crate) fn watches_a_resource(&self) -> bool {
        lock(&self.interests).watched_bytes > 0
    }

    /// About how much memory it takes. Each URI is kept both as it was spelt and normalized.
    pub(crate) fn weight(&self) -> usize {
        let interests = lock(&self.interests);
        2 * interests.watched_bytes + 128 * interests.watched.capacity()
    }

    /// Charges for what it watches, and for `uri` besides.
    pub(crate) fn charge_for(&self, uri: &str, budget: &Budget) -> Result<(), NoRoom> {
        let bytes = self.weight() + 2 * uri.len();
        budget.resize(&mut lock(&self.charge), bytes)
    }

    /// Hands the subscriptions to new credentials, which may be allowed less than the old.
    #[cfg(feature = "http")]
    pub(crate) fn pass_to(&self, caller: Option<Arc<Caller>>, server: &crate::Handle) {
        let mut interests = lock(&self.interests);
        let Interests { watched, pending, .. } = &mut *interests;
        pending.retain(|change| {
            let is_kept = server.audience(change).admits(caller.as_deref());
            watched.get_mut(change).into_iter().for_each(|it| it.is_pending = is_kept);
            is_kept
        });
        (interests.caller, interests.awaits_stream) = (caller, Some(false));
    }

    fn note(&self, change: &Change, access: &Access) {
        let Interests { watched, pending, caller, awaits_stream, .. } = &mut *lock(&self.interests);
        if let Some(Watched { is_pending: is_pending @ false, .. }) = watched.get_mut(change)
            && (*awaits_stream == Some(true) || access.admits(caller.as_deref()))
        {
            *is_pending = true;
            pending.push_back(change.clone());
            self.noted.notify_one();
        }
    }

    /// Waits until there are notes, and room for them in `outbox`.
    pub(crate) async fn ready(&self, outbox: &Outbox) {
        while lock(&self.interests).pending.is_empty() {
            self.noted.notified().await;
        }
        outbox.room().await;
    }

    /// Writes the pending notes as notifications. `meta` is the `_meta` of each, as JSON.
    pub(crate) fn write_pending(&self, meta: Option<&str>, out: &mut Vec<u8>) {
        let mut interests = lock(&self.interests);
        while let Some(change) = interests.take_note() {
            let method = match change {
                Change::Tools => "notifications/tools/list_changed",
                Change::Prompts => "notifications/prompts/list_changed",
                Change::Resources => "notifications/resources/list_changed",
                Change::Resource(_) => "notifications/resources/updated",
                // Its notification holds the record, which takes time to load.
                #[cfg(feature = "tasks")]
                Change::Task(_) => continue,
            };
            wire::message(out, None, method, |out| {
                if let Some(meta) = meta {
                    wire::raw_member(out, "_meta", meta);
                }
                if let Some(uri) = &interests.watched[&change].uri {
                    wire::member(out, "uri", uri);
                }
            });
        }
    }
}

#[cfg(feature = "redis")]
impl Subscribers {
    pub(crate) fn note_all(&self, server: &crate::Handle, may_have_changed: fn(&Change) -> bool) {
        let all: Vec<_> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        for subscriber in all {
            let watched: Vec<_> = lock(&subscriber.interests).watched.keys().cloned().collect();
            for change in watched.into_iter().filter(may_have_changed) {
                subscriber.note(&change, &server.audience(&change));
            }
        }
    }
}

#[cfg(feature = "redis")]
impl Subscriber {
    /// Watches a resource that a shared session asked some replica for, which checked the request.
    pub(crate) fn watch_for_session(&self, uri: &str) {
        let mut interests = lock(&self.interests);
        interests.awaits_stream.get_or_insert(true);
        if let Err(cause) = interests.watch(uri) {
            tracing::warn!("a subscription that another replica accepted is dropped. {cause}");
        }
    }

    /// The watched URIs, as the client spelt them.
    pub(crate) fn resources(&self) -> Vec<String> {
        lock(&self.interests).watched.values().filter_map(|it| it.uri.clone()).collect()
    }
}
