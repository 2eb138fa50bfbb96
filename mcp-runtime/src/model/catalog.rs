//! The items that a server offers, by name, with each listing serialized once.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use crate::base::sync::Owner;
use crate::base::{json, uri};
use crate::model::changes::Change;
use crate::model::channel::Request;
use crate::model::item::{About, Item, Ready, ReadyPrompt, ReadyResource, ReadyTool};
use crate::protocol::revision::Object;
use crate::{Caller, Group, Revision};

#[derive(Default)]
pub(crate) struct Catalog {
    pub(crate) tools: Shelf<ReadyTool>,
    pub(crate) prompts: Shelf<ReadyPrompt>,
    /// Keyed by normalized URI, as `templates` is.
    pub(crate) resources: Shelf<ReadyResource>,
    pub(crate) templates: Shelf<ReadyResource>,
}

impl Catalog {
    /// Runs the start-up checks on a group.
    pub(crate) fn prepare(group: Group, mistakes: &mut Vec<String>) -> Self {
        group.name_layers();
        let mut catalog = Self::default();
        for item in group.items {
            mistakes.extend(catalog.insert(item).err());
        }
        catalog
    }

    fn insert(&mut self, item: Item) -> Result<(), String> {
        let blame = |kind: &'static str, name: &str, about: &About| {
            let (name, origin) = (name.to_owned(), about.origin);
            move |mistake| format!("{kind} `{name}` ({origin}): {mistake}")
        };
        match item {
            Item::Tool(tool) => {
                let blame = blame("tool", &tool.about.name, &tool.about);
                self.tools.insert(
                    "tool",
                    tool.about.name.clone(),
                    Arc::new(tool.prepare().map_err(blame)?),
                )
            }
            Item::Prompt(prompt) => {
                let blame = blame("prompt", &prompt.about.name, &prompt.about);
                self.prompts.insert(
                    "prompt",
                    prompt.about.name.clone(),
                    Arc::new(prompt.prepare().map_err(blame)?),
                )
            }
            Item::Resource(resource) => {
                let blame = blame("resource", &resource.uri, &resource.about);
                let key = uri::normalize(&resource.uri).into_owned();
                let ready = resource.prepare().map_err(blame)?;
                let shelf =
                    if ready.is_template() { &mut self.templates } else { &mut self.resources };
                shelf.insert("resource", key, Arc::new(ready))
            }
        }
    }

    /// Names each item of `other` whose name is taken here.
    pub(crate) fn clashes(&self, other: &Self) -> Vec<String> {
        let tools = self.tools.clashes("tool", &other.tools);
        let prompts = self.prompts.clashes("prompt", &other.prompts);
        let resources = self.resources.clashes("resource", &other.resources);
        let templates = self.templates.clashes("resource", &other.templates);
        tools.chain(prompts).chain(resources).chain(templates).collect()
    }

    /// Takes over `other`'s items and says which listings changed.
    pub(crate) fn merge(&mut self, other: Self) -> impl Iterator<Item = Change> + use<> {
        let changes = [
            (self.tools.merge(other.tools), Change::Tools),
            (self.prompts.merge(other.prompts), Change::Prompts),
            (
                self.resources.merge(other.resources) | self.templates.merge(other.templates),
                Change::Resources,
            ),
        ];
        changes.into_iter().filter_map(|(changed, change)| changed.then_some(change))
    }

    /// Names each tool whose MCP App is not one of the resources.
    pub(crate) fn missing_apps(&self) -> impl Iterator<Item = String> {
        self.tools.values().filter_map(|ready| {
            let is_served = |uri: &&str| uri.starts_with("ui://") && self.resolve(&uri::normalize(uri)).is_some();
            let uri = ready.tool.ui.as_deref().filter(|uri| !is_served(uri))?;
            let About { name, origin, .. } = ready.about();
            Some(format!("tool `{name}` ({origin}): its `ui` is `{uri}`; add a resource with that URI, which must start with `ui://`"))
        })
    }

    pub(crate) fn into_owners(self) -> Vec<Owner> {
        let tools = self.tools.items.into_values().map(|it| it as Owner);
        let prompts = self.prompts.items.into_values().map(|it| it as Owner);
        let resources =
            self.resources.items.into_values().chain(self.templates.items.into_values());
        tools.chain(prompts).chain(resources.map(|it| it as Owner)).collect()
    }

    /// What every item says about itself.
    pub(crate) fn abouts(&self) -> impl Iterator<Item = &About> {
        let tools = self.tools.values().map(|tool| tool.about());
        let prompts = self.prompts.values().map(|prompt| prompt.about());
        let resources = self.resources.values().chain(self.templates.values());
        tools.chain(prompts).chain(resources.map(|resource| resource.about()))
    }

    /// The fixed resource at a normalized URI, or else the most specific template that matches it,
    /// with its variables.
    pub(crate) fn resolve(
        &self,
        uri: &str,
    ) -> Option<(Arc<ReadyResource>, Result<String, String>)> {
        if let Some(fixed) = self.resources.get(uri) {
            return Some((fixed, Ok("{}".into())));
        }
        let matches = self
            .templates
            .values()
            .filter_map(|ready| Some((ready, ready.template.captures(uri)?)));
        let (ready, captures) =
            matches.min_by_key(|(ready, _)| std::cmp::Reverse(ready.template.specificity()))?;
        Some((ready.clone(), ready.arguments(&captures)))
    }
}

/// The items of one kind, in the order in which they were added.
pub(crate) struct Shelf<T> {
    items: IndexMap<String, Arc<T>, foldhash::fast::RandomState>,
    listings: [OnceLock<Arc<Listing>>; Revision::ALL.len()],
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { items: IndexMap::default(), listings: Default::default() }
    }
}

impl<T: Ready> Shelf<T> {
    pub(crate) fn get(&self, key: &str) -> Option<Arc<T>> {
        self.items.get(key).cloned()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Arc<T>> {
        self.items.values()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The name that a client most likely meant by one that is not here.
    pub(crate) fn nearest(&self, wrong: &str, caller: Option<&Caller>) -> Option<&str> {
        let visible = self.items.iter().filter(|(_, item)| {
            item.about().access.shows(caller) && !is_only_for_apps(item.about())
        });
        crate::base::spelling::nearest(wrong, visible.map(|(name, _)| name.as_str()))
    }

    /// The entries that the caller may see, and that its client has a use for.
    pub(crate) fn listing(&self, request: &Request<'_>) -> Arc<Listing> {
        let (revision, caller) = (request.revision, request.channel.caller());
        let whole = self.listings[revision as usize].get_or_init(|| {
            let is_personal = self
                .values()
                .map(|item| item.about())
                .any(|about| !about.access.visibility.is_empty() || is_only_for_apps(about));
            let mut listing = Listing { is_personal, ..Listing::default() };
            listing.extend(self.values().map(|item| item.describe(revision)));
            Arc::new(listing)
        });
        if !whole.is_personal {
            return whole.clone();
        }
        let mut part = Listing { is_personal: true, ..Listing::default() };
        let has_apps = request.client_has_apps();
        let is_shown =
            |about: &About| about.access.shows(caller) && (has_apps || !is_only_for_apps(about));
        for (index, _) in self.values().enumerate().filter(|(_, item)| is_shown(item.about())) {
            part.starts.push(part.json.len());
            part.json.extend_from_slice(whole.entries(&(index..index + 1)));
        }
        Arc::new(part)
    }

    pub(crate) fn remove(&mut self, key: &str) -> Option<Arc<T>> {
        let removed = self.items.shift_remove(key)?;
        self.listings = Default::default();
        Some(removed)
    }

    fn insert(&mut self, kind: &str, key: String, item: Arc<T>) -> Result<(), String> {
        if let Some(clash) = self.clash(kind, &key, &item) {
            return Err(clash);
        }
        self.items.insert(key, item);
        Ok(())
    }

    fn clash(&self, kind: &str, key: &str, item: &T) -> Option<String> {
        let (first, second) = (self.items.get(key)?.about().origin, item.about().origin);
        Some(format!(
            "{kind} `{key}` is defined twice, at {first} and at {second}; rename or remove one"
        ))
    }

    fn clashes(&self, kind: &str, other: &Self) -> impl Iterator<Item = String> {
        other.items.iter().filter_map(move |(key, item)| self.clash(kind, key, item))
    }

    fn merge(&mut self, other: Self) -> bool {
        let changed = !other.is_empty();
        if changed {
            self.items.extend(other.items);
            self.listings = Default::default();
        }
        changed
    }
}

/// Whether a tool's `meta` keeps it from the model. A host with no Apps would not know to hide it.
fn is_only_for_apps(about: &About) -> bool {
    let visibility = about.meta.get("ui").and_then(|settings| settings["visibility"].as_array());
    visibility.is_some_and(|users| !users.iter().any(|user| user == "model"))
}

/// Serialized entries, each followed by a comma, of which any run can be sent as a page.
#[derive(Default, Clone)]
pub(crate) struct Listing {
    json: Vec<u8>,
    starts: Vec<usize>,
    /// Whether it may depend on who is asking, so that no gateway may share it.
    pub(crate) is_personal: bool,
}

impl Listing {
    pub(crate) fn extend(&mut self, entries: impl Iterator<Item = Object>) {
        for entry in entries {
            self.starts.push(self.json.len());
            json::write(&mut self.json, &entry);
            self.json.push(b',');
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len()
    }

    pub(crate) fn entries(&self, range: &std::ops::Range<usize>) -> &[u8] {
        let start_of = |index: usize| self.starts.get(index).copied().unwrap_or(self.json.len());
        &self.json[start_of(range.start)..start_of(range.end)]
    }
}
