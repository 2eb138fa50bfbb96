//! The items that a server offers, by name, with each listing serialized once.

use std::sync::{Arc, OnceLock};

use crate::base::grammar::check_name;
use crate::base::lists::Gather;
use crate::base::sync::Owner;
use crate::base::{json, uri};
use crate::model::changes::Change;
use crate::model::channel::Request;
use crate::model::choice::{Choice, Names};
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
    pub(crate) toolsets: Names,
    /// Whether tools are paged unless they say otherwise.
    pages_all: bool,
    /// The tools that are on and paged.
    paged: Names,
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
        for name in of_tools.cloned().chain(group.toolsets) {
            catalog.toolsets.insert(name);
        }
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
    pub(crate) fn choosable(&self) -> Names {
        let mut names = Names::default();
        for name in self.toolsets.iter().chain(self.tools.items.iter().map(|(name, _)| name)) {
            names.insert(name.clone());
        }
        names
    }

    /// Turns off the tools that `choice` leaves out, now and whenever more are added.
    pub(crate) fn choose(&mut self, choice: Choice) {
        self.choice = choice;
        self.review_tools();
        if self.tools.is_empty() && !self.tools_off.is_empty() {
            tracing::warn!("the choice of tools leaves none of them on");
        }
    }

    /// Says whether the tools that are on have changed.
    fn merge_tools(&mut self, tools: Shelf<ReadyTool>) -> bool {
        let mut has_changed = false;
        for (name, ready) in tools.items {
            self.paged.swap_remove(&name);
            // A replacement may belong on the other shelf than the tool that it replaces.
            if self.choice.allows(&ready.tool) {
                if ready.tool.paged.unwrap_or(self.pages_all) {
                    ready.paging.turn_on();
                    self.paged.insert(name.clone());
                }
                self.tools_off.remove(&name);
                self.tools.put(name, ready);
                has_changed = true;
            } else {
                has_changed |= self.tools.remove(&name).is_some();
                self.tools_off.put(name, ready);
            }
        }
        self.offer_read_more();
        has_changed
    }

    /// Applies a new choice, or a new default for paging, to the tools that are on.
    fn review_tools(&mut self) {
        let tools = std::mem::take(&mut self.tools);
        self.merge_tools(tools);
    }

    pub(crate) fn remove_tool(&mut self, name: &str) -> Option<Arc<ReadyTool>> {
        self.paged.swap_remove(name);
        self.tools.remove(name).inspect(|_| self.offer_read_more())
    }

    pub(crate) fn page_all(&mut self) {
        self.pages_all = true;
        self.review_tools();
    }

    fn offers_read_more(&self) -> bool {
        self.tools.get(READ_MORE).is_some_and(|ready| ready.tool.is_always_on)
    }

    /// The author's tool that has the name which paging needs.
    fn own_read_more(&self) -> Option<Arc<ReadyTool>> {
        self.tools.get(READ_MORE).filter(|ready| !ready.tool.is_always_on)
    }

    pub(crate) fn paging_mistake(&self) -> Option<String> {
        self.own_read_more().filter(|_| !self.paged.is_empty()).as_deref().map(name_is_needed)
    }

    /// Lists `read_more` last, for as long as a tool that is on is paged.
    fn offer_read_more(&mut self) {
        if self.own_read_more().is_some() {
            return self.paging_mistake().iter().for_each(|mistake| tracing::warn!("{mistake}"));
        }
        let offered = self.tools.remove(READ_MORE);
        if !self.paged.is_empty() {
            let ready = offered.unwrap_or_else(|| Arc::new(read_more()));
            self.tools.put(READ_MORE.into(), ready);
        }
    }

    /// Names each item of `other` whose name is taken here.
    pub(crate) fn clashes(&self, other: &Self) -> Vec<String> {
        if self.offers_read_more()
            && let Some(theirs) = other.own_read_more()
        {
            return vec![name_is_needed(&theirs)];
        }
        [
            self.tools.clashes("tool", &other.tools),
            self.tools_off.clashes("tool", &other.tools),
            self.prompts.clashes("prompt", &other.prompts),
            self.resources.clashes("resource", &other.resources),
            self.templates.clashes("resource", &other.templates),
            self.extensions.clashes("extension", &other.extensions),
            self.methods.clashes("method", &other.methods),
        ]
        .concat()
    }

    /// Takes over `other`'s items, each in the place of any with its key, and says which listings changed.
    pub(crate) fn merge(&mut self, other: Self) -> impl Iterator<Item = Change> + use<> {
        for name in other.toolsets {
            self.toolsets.insert(name);
        }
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
        let Self { tools, tools_off, prompts, resources, templates, extensions, methods, .. } =
            self;
        [
            tools.owners(),
            tools_off.owners(),
            prompts.owners(),
            resources.owners(),
            templates.owners(),
            extensions.owners(),
            methods.owners(),
        ]
        .concat()
    }

    /// What every item that is on says about itself.
    pub(crate) fn abouts(&self) -> impl Iterator<Item = &About> {
        let Self { tools, prompts, resources, templates, methods, extensions, .. } = self;
        [
            tools.abouts(),
            prompts.abouts(),
            resources.abouts(),
            templates.abouts(),
            methods.abouts(),
            extensions.abouts(),
        ]
        .concat()
        .into_iter()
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
    items: Vec<(String, Arc<T>)>,
    /// Where each key is in `items`.
    places: foldhash::HashMap<String, usize>,
    listings: [OnceLock<Arc<Listing>>; Revision::ALL.len()],
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { items: Vec::new(), places: Default::default(), listings: Default::default() }
    }
}

impl<T: Ready> Shelf<T> {
    pub(crate) fn get(&self, key: &str) -> Option<Arc<T>> {
        Some(self.items[*self.places.get(key)?].1.clone())
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Arc<T>> {
        self.items.iter().map(|(_, item)| item)
    }

    fn abouts(&self) -> Vec<&About> {
        self.items.iter().map(|(_, item)| item.about()).collect_vec()
    }

    fn owners(&self) -> Vec<Owner>
    where
        T: 'static,
    {
        self.items.iter().map(|(_, item)| item.clone() as Owner).collect_vec()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The name that a client most likely meant by one that is not here.
    pub(crate) fn nearest(&self, wrong: &str, caller: Option<&Caller>) -> Option<&str> {
        let visible = self.items.iter().filter(|(_, item)| {
            item.about().access.shows(caller) && !is_only_for_apps(item.about())
        });
        crate::base::spelling::nearest(wrong, &visible.map(|(name, _)| name.as_str()).collect_vec())
    }

    /// The entries that the caller may see, and that its client has a use for.
    pub(crate) fn listing(&self, request: &Request<'_>) -> Arc<Listing> {
        let whole = self.listings[request.revision as usize].get_or_init(|| {
            let mut listing =
                Listing { is_personal: differs_by_client(&self.abouts()), ..Listing::default() };
            listing.extend(self.values().map(|item| item.describe(request.revision)));
            Arc::new(listing)
        });
        if whole.is_personal {
            Arc::new(whole.part_for(request, &self.abouts()))
        } else {
            whole.clone()
        }
    }

    pub(crate) fn remove(&mut self, key: &str) -> Option<Arc<T>> {
        let place = self.places.remove(key)?;
        let (_, removed) = self.items.remove(place);
        for (later, _) in &self.items[place..] {
            *self.places.get_mut(later).expect("each item has a place") -= 1;
        }
        self.listings = Default::default();
        Some(removed)
    }

    fn insert(&mut self, kind: &str, key: String, item: Arc<T>) -> Result<(), String> {
        if let Some(clash) = self.clash(kind, &key, &item) {
            return Err(clash);
        }
        self.put(key, item);
        Ok(())
    }

    /// An item with a key that is here takes the place of the one that has it.
    fn put(&mut self, key: String, item: Arc<T>) {
        match *self.places.entry(key.clone()).or_insert(self.items.len()) {
            place if place < self.items.len() => self.items[place].1 = item,
            _ => self.items.push((key, item)),
        }
        self.listings = Default::default();
    }

    fn clash(&self, kind: &str, key: &str, item: &T) -> Option<String> {
        let (first, second) = (self.get(key)?.about().origin, item.about().origin);
        Some(format!(
            "{kind} `{key}` is defined twice, at {first} and at {second}; rename or remove one"
        ))
    }

    fn clashes(&self, kind: &str, other: &Self) -> Vec<String> {
        other.items.iter().filter_map(|(key, item)| self.clash(kind, key, item)).collect_vec()
    }

    fn merge(&mut self, other: Self) -> bool {
        let changed = !other.is_empty();
        for (key, item) in other.items {
            self.put(key, item);
        }
        changed
    }
}

fn differs_by_client(abouts: &[&About]) -> bool {
    abouts.iter().any(|about| !about.access.visibility.is_empty() || is_only_for_apps(about))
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

    /// `abouts` has an item for each entry.
    fn part_for(&self, request: &Request<'_>, abouts: &[&About]) -> Self {
        let mut part = Self { is_personal: true, ..Self::default() };
        let (caller, has_apps) = (request.channel.caller(), request.client_has_apps());
        for (index, about) in abouts.iter().enumerate() {
            if about.access.shows(caller) && (has_apps || !is_only_for_apps(about)) {
                part.starts.push(part.json.len());
                part.json.extend_from_slice(self.entries(&(index..index + 1)));
            }
        }
        part
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len()
    }

    pub(crate) fn entries(&self, range: &std::ops::Range<usize>) -> &[u8] {
        let start_of = |index: usize| self.starts.get(index).copied().unwrap_or(self.json.len());
        &self.json[start_of(range.start)..start_of(range.end)]
    }
}
