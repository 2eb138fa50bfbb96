//! Changing a server while it serves.

use std::any::type_name;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::base::lists::Gather;
use crate::base::sync::{Owner, drop_soon};
use crate::base::uri;
use crate::model::access::Access;
use crate::model::catalog::Catalog;
use crate::model::changes::{Change, Subscribers};
use crate::model::item::{Item, Ready};
use crate::model::sharing::Sharing;
use crate::model::state::{Held, States};
use crate::{Group, Handlers, SetupError};

/// Changes a server while it serves, and tells the clients that asked to hear of it.
///
/// Get one from [`Context::server`](crate::Context::server) in a handler, or from
/// [`Server::background`](crate::Server::background) or [`Server::handle`](crate::Server::handle).
/// It is cheap to clone, works from any thread, and never waits for a client or for Redis.
///
/// With replicas, adding, replacing and removing items changes this process alone.
#[derive(Clone)]
pub struct Handle(Arc<Shared>);

#[derive(Default)]
struct Shared {
    catalog: RwLock<Catalog>,
    states: RwLock<States>,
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
    /// If any is invalid, has a name that is taken or takes state that the server lacks, none is
    /// added.
    pub fn add(&self, handlers: impl Handlers) -> Result<(), SetupError> {
        let (additions, mut mistakes) = self.prepare(handlers.into_group())?;
        let catalog = self.catalog_mut();
        mistakes.extend(catalog.clashes(&additions));
        SetupError::unless_empty(&mistakes)?;
        self.merge(catalog, additions);
        Ok(())
    }

    /// Puts each item in the place of the one with its name or URI, in one step, so that it does
    /// not move in the listing and no call misses it. Keys that read the state read it afresh.
    /// Calls in flight finish with the old item.
    ///
    /// It keeps the old one's toolsets. It also keeps the scopes, `visible_to` rules and middleware
    /// that the old one had from its groups, each unless its own groups give it some.
    ///
    /// # Errors
    /// If any is invalid, has nothing to replace or takes state that the server lacks, none is
    /// replaced.
    pub fn replace(&self, handlers: impl Handlers) -> Result<(), SetupError> {
        self.replace_group(handlers.into_group())
    }

    fn replace_group(&self, mut group: Group) -> Result<(), SetupError> {
        let places = group.items.iter().map(|item| (item.key(), item.label())).collect_vec();
        for (item, (key, _)) in group.items.iter_mut().zip(&places) {
            if let Some(old) = self.catalog().find(key) {
                item.succeed(old.about());
            }
        }
        let (replacements, mut mistakes) = self.prepare(group)?;
        // Dropped after the lock is released, since that runs the author's destructors.
        let mut replaced = Vec::new();
        let catalog = self.catalog_mut();
        for (key, label) in &places {
            match catalog.find(key) {
                Some(old) => replaced.push(old),
                None => mistakes.push(format!(
                    "{label}: there is none to replace; use `add`, or give it its group's prefix"
                )),
            }
        }
        SetupError::unless_empty(&mistakes)?;
        self.merge(catalog, replacements);
        drop_soon(replaced);
        Ok(())
    }

    /// The items that pass the start-up checks, and the mistakes of the rest. It runs the author's
    /// code, so it holds no lock.
    fn prepare(&self, group: Group) -> Result<(Catalog, Vec<String>), SetupError> {
        SetupError::unless_empty(&self.missing_state(group.items.iter()))?;
        let mut mistakes = Vec::new();
        Ok((Catalog::prepare(group, self, &mut mistakes), mistakes))
    }

    fn merge(&self, mut catalog: RwLockWriteGuard<'_, Catalog>, additions: Catalog) {
        let changes = catalog.merge(additions);
        drop(catalog);
        changes.for_each(|change| self.announce(&change));
    }

    /// The value of this type that was given to [`Server::state`](crate::Server::state), as it is
    /// or in an `Arc`. A handler takes it as a parameter instead, which start-up checks.
    ///
    /// # Errors
    /// If there is none, or the server has stopped.
    pub fn state<T: ?Sized + Send + Sync + 'static>(&self) -> Result<Arc<T>, SetupError> {
        self.hold_state().map(Held::into_arc)
    }

    /// Removes a tool, and says whether it was there. Calls in flight finish.
    pub fn remove_tool(&self, name: &str) -> bool {
        let off = self.catalog_mut().tools_off.remove(name);
        off.map(drop_soon).is_some()
            || self.remove(Change::Tools, |catalog| catalog.remove_tool(name))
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

    /// Removes every item and then the state, so that they can be dropped before the process ends.
    pub(crate) fn take_items(&self) -> Vec<Owner> {
        let mut owners = std::mem::take(&mut *self.catalog_mut()).into_owners();
        owners.extend(std::mem::take(&mut *self.states_mut()).into_owners());
        owners
    }

    pub(crate) fn hold_state<T: ?Sized + 'static>(&self) -> Result<Held<T>, SetupError> {
        let states = self.states();
        states.get().ok_or_else(|| SetupError(states.lacks(type_name::<T>())))
    }

    pub(crate) fn missing_state<'a>(&self, items: impl Iterator<Item = &'a Item>) -> Vec<String> {
        self.states().missing(items)
    }

    fn states(&self) -> RwLockReadGuard<'_, States> {
        self.0.states.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn states_mut(&self) -> RwLockWriteGuard<'_, States> {
        self.0.states.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn catalog(&self) -> RwLockReadGuard<'_, Catalog> {
        self.0.catalog.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn catalog_mut(&self) -> RwLockWriteGuard<'_, Catalog> {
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
