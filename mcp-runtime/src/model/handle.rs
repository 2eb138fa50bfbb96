//! Changing a server while it serves.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::base::sync::{Owner, drop_soon};
use crate::base::uri;
use crate::model::access::Access;
use crate::model::catalog::Catalog;
use crate::model::changes::{Change, Subscribers};
use crate::model::item::Ready;
use crate::model::sharing::Sharing;
use crate::{Handlers, SetupError};

/// Changes a server while it serves, and tells the clients that asked to hear of it.
///
/// Get one from [`Context::server`](crate::Context::server) in a handler, or from
/// [`Server::background`](crate::Server::background) or [`Server::handle`](crate::Server::handle).
/// It is cheap to clone, works from any thread, and never waits for a client or for Redis.
///
/// With replicas, adding and removing items changes this process alone.
#[derive(Clone)]
pub struct Handle(Arc<Shared>);

#[derive(Default)]
struct Shared {
    catalog: RwLock<Catalog>,
    subscribers: Subscribers,
    sharing: std::sync::OnceLock<Box<dyn Sharing>>,
}

impl Handle {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Adds tools, resources or prompts.
    ///
    /// # Errors
    /// If any is invalid or has a name that is taken, none is added.
    pub fn add(&self, handlers: impl Handlers) -> Result<(), SetupError> {
        let mut mistakes = Vec::new();
        let additions = Catalog::prepare(handlers.into_group(), &mut mistakes);
        let mut catalog = self.catalog_mut();
        mistakes.extend(catalog.clashes(&additions));
        SetupError::unless_empty(&mistakes)?;
        let changes = catalog.merge(additions);
        drop(catalog);
        changes.for_each(|change| self.announce(&change));
        Ok(())
    }

    /// Removes a tool, and says whether it was there. Calls in flight finish.
    pub fn remove_tool(&self, name: &str) -> bool {
        self.remove(Change::Tools, |catalog| catalog.tools.remove(name))
    }

    /// Removes a prompt, and says whether it was there.
    pub fn remove_prompt(&self, name: &str) -> bool {
        self.remove(Change::Prompts, |catalog| catalog.prompts.remove(name))
    }

    /// Removes the resource with this URI or template, and says whether it was there.
    pub fn remove_resource(&self, uri: &str) -> bool {
        let key = uri::normalize(uri);
        self.remove(Change::Resources, |catalog| {
            catalog.resources.remove(&key).or_else(|| catalog.templates.remove(&key))
        })
    }

    /// Tells the subscribers of `uri` that it is worth reading again.
    pub fn resource_changed(&self, uri: &str) {
        self.announce(&Change::Resource(uri::normalize(uri).into_owned()));
    }

    /// Tells clients that a template has gained or lost members.
    pub fn resource_list_changed(&self) {
        self.announce(&Change::Resources);
    }

    /// Tells the subscribers of every replica.
    pub(crate) fn announce(&self, change: &Change) {
        self.note(change);
        if let Some(replicas) = self.sharing() {
            replicas.announce(change);
        }
    }

    /// Tells the subscribers of this process. A task's watchers are checked as they load it.
    pub(crate) fn note(&self, change: &Change) {
        self.subscribers().publish(change, &self.audience(change));
    }

    /// Who may hear of a change.
    pub(crate) fn audience(&self, change: &Change) -> Access {
        match change {
            Change::Resource(uri) => self.access_to(uri),
            _ => Access::default(),
        }
    }

    /// Who may read a normalized URI.
    pub(crate) fn access_to(&self, uri: &str) -> Access {
        self.catalog()
            .resolve(uri)
            .map(|(ready, _)| ready.about().access.clone())
            .unwrap_or_default()
    }

    fn remove<T: Send + 'static>(
        &self,
        change: Change,
        take: impl FnOnce(&mut Catalog) -> Option<T>,
    ) -> bool {
        // Dropped after the lock is released, since it runs the author's destructors.
        let removed = take(&mut self.catalog_mut());
        removed.map(drop_soon).inspect(|()| self.announce(&change)).is_some()
    }

    /// Removes every item, so that the author's state can be dropped before the process ends.
    pub(crate) fn take_items(&self) -> Vec<Owner> {
        std::mem::take(&mut *self.catalog_mut()).into_owners()
    }

    pub(crate) fn catalog(&self) -> RwLockReadGuard<'_, Catalog> {
        self.0.catalog.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn catalog_mut(&self) -> RwLockWriteGuard<'_, Catalog> {
        self.0.catalog.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn subscribers(&self) -> &Subscribers {
        &self.0.subscribers
    }

    pub(crate) fn sharing(&self) -> Option<&dyn Sharing> {
        self.0.sharing.get().map(Box::as_ref)
    }
}

#[cfg(feature = "redis")]
impl Handle {
    pub(crate) fn share_with(&self, replicas: impl Sharing + 'static) {
        let _ = self.0.sharing.set(Box::new(replicas));
    }

    /// Tells this process's subscribers of everything that they watch and that `may_have_changed`.
    pub(crate) fn note_all(&self, may_have_changed: fn(&Change) -> bool) {
        self.subscribers().note_all(self, may_have_changed);
    }
}
