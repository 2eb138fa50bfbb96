//! The items that a server offers, by name, with each listing serialized once.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use crate::base::grammar::check_name;
use crate::base::sync::Owner;
use crate::base::{json, uri};
use crate::model::changes::Change;
use crate::model::channel::Request;
use crate::model::choice::Choice;
use crate::model::item::{
    About, Item, Key, Ready, ReadyExtension, ReadyMethod, ReadyPrompt, ReadyResource, ReadyTool,
};
use crate::model::paging::{READ_MORE, read_more};
use crate::protocol::revision::Object;
use crate::{Caller, Group, Handle, Revision};

#[derive(Default)]
pub(crate) struct Catalog {
    pub(crate) tools: Shelf<ReadyTool>,
    /// The tools that `choice` leaves out. No request looks here.
    pub(crate) tools_off: Shelf<ReadyTool>,
    choice: Choice,
    /// Every toolset that has been named, in order.
    pub(crate) toolsets: Vec<String>,
    /// Whether tools are paged unless they say otherwise.
    pages_all: bool,
    pub(crate) prompts: Shelf<ReadyPrompt>,
    /// Keyed by normalized URI, as `templates` is.
    pub(crate) resources: Shelf<ReadyResource>,
    pub(crate) templates: Shelf<ReadyResource>,
    pub(crate) extensions: Shelf<ReadyExtension>,
    pub(crate) methods: Shelf<ReadyMethod>,
}

impl Catalog {
    /// Runs the start-up checks on a group.
    pub(crate) fn prepare(group: Group, server: &Handle, mistakes: &mut Vec<String>) -> Self {
        group.name_layers();
        let mut catalog = Self::default();
        mistakes.extend(group.mistakes);
        for item in group.items {
            mistakes.extend(catalog.insert(item, server).err());
        }
        let of_tools = catalog.tools.values().flat_map(|ready| &ready.about().toolsets);
        catalog.note_toolsets(of_tools.cloned().chain(group.toolsets).collect());
        for name in &catalog.toolsets {
            mistakes.extend(check_name(name).err().map(|why| format!("toolset `{name}`: {why}")));
        }
        catalog
    }

    fn insert(&mut self, item: Item, server: &Handle) -> Result<(), String> {
        let (Key::Tool(key)
        | Key::Resource(key)
        | Key::Prompt(key)
        | Key::Extension(key)
        | Key::Method(key)) = item.key();
        let label = item.label();
        let blame = |mistake| format!("{label}: {mistake}");
        match item.finish(server).map_err(blame)? {
            Item::Tool(tool) => {
                self.tools.insert("tool", key, Arc::new(tool.prepare().map_err(blame)?))
            }
            Item::Prompt(prompt) => {
                self.prompts.insert("prompt", key, Arc::new(prompt.prepare().map_err(blame)?))
            }
            Item::Extension(extension) => self.extensions.insert(
                "extension",
                key,
                Arc::new(extension.prepare().map_err(blame)?),
            ),
            Item::Method(method) => {
                self.methods.insert("method", key, Arc::new(method.prepare().map_err(blame)?))
            }
            Item::Resource(resource) => {
                let ready = resource.prepare().map_err(blame)?;
                let shelf =
                    if ready.is_template() { &mut self.templates } else { &mut self.resources };
                shelf.insert("resource", key, Arc::new(ready))
            }
        }
    }

    fn note_toolsets(&mut self, names: Vec<String>) {
        for name in names {
            if !self.toolsets.contains(&name) {
                self.toolsets.push(name);
            }
        }
    }

    /// The item with this key, whether it is on or off.
    pub(crate) fn find(&self, key: &Key) -> Option<Arc<dyn Ready>> {
        Some(match key {
            Key::Tool(name) => self.tools.get(name).or_else(|| self.tools_off.get(name))?,
            Key::Resource(uri) => self.resources.get(uri).or_else(|| self.templates.get(uri))?,
            Key::Prompt(name) => self.prompts.get(name)?,
            Key::Extension(id) => self.extensions.get(id)?,
            Key::Method(name) => self.methods.get(name)?,
        })
    }

    /// The names that a choice can match.
    pub(crate) fn choosable(&self) -> Vec<&str> {
        self.toolsets.iter().chain(self.tools.items.keys()).map(String::as_str).collect()
    }

    /// Turns off the tools that `choice` leaves out, now and whenever more are added.
    pub(crate) fn choose(&mut self, choice: Choice) {
        self.choice = choice;
        let tools = std::mem::take(&mut self.tools);
        self.merge_tools(tools);
        if self.tools.is_empty() && !self.tools_off.is_empty() {
            tracing::warn!("the choice of tools leaves none of them on");
        }
    }

    /// Says whether the tools that are on have changed.
    fn merge_tools(&mut self, mut tools: Shelf<ReadyTool>) -> bool {
        let (mut off, mut has_lost_one) = (Shelf::default(), false);
        for (name, ready) in std::mem::take(&mut tools.items) {
            // A replacement may belong on the other shelf than the tool that it replaces.
            if self.choice.allows(&ready.tool) {
                self.tools_off.remove(&name);
                tools.items.insert(name, ready);
            } else {
                has_lost_one |= self.tools.remove(&name).is_some();
                off.items.insert(name, ready);
            }
        }
        self.tools_off.merge(off);
        let has_changed = self.tools.merge(tools) | has_lost_one;
        if has_changed {
            self.offer_read_more();
        }
        has_changed
    }

    pub(crate) fn remove_tool(&mut self, name: &str) -> Option<Arc<ReadyTool>> {
        self.tools.remove(name).inspect(|_| self.offer_read_more())
    }

    pub(crate) fn page_all(&mut self) {
        self.pages_all = true;
        self.offer_read_more();
    }

    fn paged_tools(&self) -> impl Iterator<Item = &Arc<ReadyTool>> {
        self.tools.values().filter(|ready| ready.tool.paged.unwrap_or(self.pages_all))
    }

    /// The author's tool that has the name which paging needs.
    fn own_read_more(&self) -> Option<Arc<ReadyTool>> {
        self.tools.get(READ_MORE).filter(|ready| !ready.tool.is_always_on)
    }

    pub(crate) fn paging_mistake(&self) -> Option<String> {
        self.paged_tools().next().and(self.own_read_more()).as_deref().map(name_is_needed)
    }

    /// Lists `read_more` last, for as long as a tool that is on is paged.
    fn offer_read_more(&mut self) {
        if self.own_read_more().is_some() {
            return self.paging_mistake().iter().for_each(|mistake| tracing::warn!("{mistake}"));
        }
        let offered = self.tools.remove(READ_MORE);
        if self.paged_tools().inspect(|ready| ready.paging.turn_on()).count() > 0 {
            let ready = offered.unwrap_or_else(|| Arc::new(read_more()));
            self.tools.items.insert(READ_MORE.into(), ready);
            self.tools.listings = Default::default();
        }
    }

    /// Names each item of `other` whose name is taken here.
    pub(crate) fn clashes(&self, other: &Self) -> Vec<String> {
        if self.tools.get(READ_MORE).is_some_and(|ready| ready.tool.is_always_on)
            && let Some(theirs) = other.own_read_more()
        {
            return vec![name_is_needed(&theirs)];
        }
        let tools = self.tools.clashes("tool", &other.tools);
        let tools = tools.chain(self.tools_off.clashes("tool", &other.tools));
        let prompts = self.prompts.clashes("prompt", &other.prompts);
        let resources = self.resources.clashes("resource", &other.resources);
        let templates = self.templates.clashes("resource", &other.templates);
        let extensions = self.extensions.clashes("extension", &other.extensions);
        let extensions = extensions.chain(self.methods.clashes("method", &other.methods));
        tools.chain(prompts).chain(resources).chain(templates).chain(extensions).collect()
    }

    /// Takes over `other`'s items, each in the place of any with its key, and says which listings changed.
    pub(crate) fn merge(&mut self, other: Self) -> impl Iterator<Item = Change> + use<> {
        self.note_toolsets(other.toolsets);
        self.extensions.merge(other.extensions);
        self.methods.merge(other.methods);
        let changes = [
            (self.merge_tools(other.tools), Change::Tools),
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
        let tools = self.tools.items.into_values().chain(self.tools_off.items.into_values());
        let tools = tools.map(|it| it as Owner);
        let prompts = self.prompts.items.into_values().map(|it| it as Owner);
        let resources =
            self.resources.items.into_values().chain(self.templates.items.into_values());
        let extensions = self.extensions.items.into_values().map(|it| it as Owner);
        let methods = self.methods.items.into_values().map(|it| it as Owner);
        let resources = resources.map(|it| it as Owner);
        tools.chain(prompts).chain(resources).chain(extensions).chain(methods).collect()
    }

    /// What every item that is on says about itself.
    pub(crate) fn abouts(&self) -> impl Iterator<Item = &About> {
        let tools = self.tools.values().map(|tool| tool.about());
        let prompts = self.prompts.values().map(|prompt| prompt.about());
        let resources = self.resources.values().chain(self.templates.values());
        let resources = resources.map(|resource| resource.about());
        let methods = self.methods.values().map(|method| method.about());
        let extensions = self.extensions.values().map(|extension| extension.about());
        tools.chain(prompts).chain(resources).chain(methods).chain(extensions)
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

fn name_is_needed(own: &ReadyTool) -> String {
    let origin = own.about().origin;
    format!("tool `{READ_MORE}` ({origin}): paging needs that name; rename the tool")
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
