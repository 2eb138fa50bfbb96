//! Collections of items, and the trait for whatever a server can be given.

use std::sync::Arc;

use super::{Prompt, Resource, Tool};
use crate::model::access::{Access, Caller};
use crate::model::middleware::{Layer, Middleware};

pub(crate) enum Item {
    Tool(Tool),
    Resource(Resource),
    Prompt(Prompt),
}

/// Tools, resources and prompts that are added to a server together.
/// [`group!`](crate::group) makes one from marked functions.
#[derive(Default)]
pub struct Group {
    pub(crate) items: Vec<Item>,
    // These reach the items when the group is added to another or to a server.
    prefix: Option<String>,
    access: Access,
    middleware: Vec<Arc<Layer>>,
}

impl Group {
    /// An empty group.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an item, another group, or a value with a [`#[handlers]`](macro@crate::handlers) block.
    #[must_use]
    pub fn with(mut self, handlers: impl Handlers) -> Self {
        self.items.append(&mut handlers.into_group().items);
        self
    }

    /// Puts `prefix` and `_` before the name of every item. Resources keep their URIs.
    ///
    /// ```
    /// # use mcp_runtime::prelude::*;
    /// /// Show the working tree's status.
    /// #[tool]
    /// fn status() {}
    ///
    /// let server = server![].with(group![status].prefix("git")); // the tool is `git_status`
    /// ```
    #[must_use]
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = Some(prefix.into());
        self
    }

    /// Adds these scopes to every item, as [`Tool::scopes`] does.
    #[must_use]
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.access.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Hides every item from some callers, as [`Tool::visible_to`] does.
    #[must_use]
    pub fn visible_to(mut self, rule: impl Fn(&Caller) -> bool + Send + Sync + 'static) -> Self {
        self.access.visibility.push(Arc::new(rule));
        self
    }

    /// Wraps the items of this group, inside the server's own middleware.
    #[must_use]
    pub fn middleware(mut self, middleware: impl Middleware) -> Self {
        self.middleware.push(Layer::new(middleware));
        self
    }

    /// Names each layer after the first item that it wraps, once the items have all their prefixes.
    pub(crate) fn name_layers(&self) {
        for item in &self.items {
            let (kind, name, about) = match item {
                Item::Tool(Tool { about, .. }) => ("tool", &about.name, about),
                Item::Prompt(Prompt { about, .. }) => ("prompt", &about.name, about),
                Item::Resource(Resource { about, uri, .. }) => ("resource", uri, about),
            };
            for (depth, layer) in about.middleware.iter().enumerate() {
                layer.name.get_or_init(|| format!("{kind}:{name}:{depth}"));
            }
        }
    }
}

/// What a server can be given: a [`Tool`], [`Resource`], [`Prompt`] or [`Group`], or a value (or
/// an `Arc` of one) whose type has a [`#[handlers]`](macro@crate::handlers) block.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no handlers to add",
    note = "for a value with methods, put `#[handlers]` on its `impl` block",
    note = "for a free function, write `group![name]`"
)]
pub trait Handlers {
    /// The items, in the order in which they are listed.
    fn into_group(self) -> Group;
}

/// Implemented by `#[handlers]`.
#[doc(hidden)]
pub trait Methods: Send + Sync + 'static {
    fn group(self: Arc<Self>) -> Group;
}

#[diagnostic::do_not_recommend]
impl<T: Methods> Handlers for T {
    fn into_group(self) -> Group {
        Arc::new(self).group()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Methods> Handlers for Arc<T> {
    fn into_group(self) -> Group {
        self.group()
    }
}

impl Handlers for Group {
    fn into_group(mut self) -> Group {
        for item in &mut self.items {
            let (Item::Tool(Tool { about, .. })
            | Item::Resource(Resource { about, .. })
            | Item::Prompt(Prompt { about, .. })) = item;
            if let Some(prefix) = &self.prefix {
                about.name = format!("{prefix}_{}", about.name);
            }
            about.access.scopes.extend_from_slice(&self.access.scopes);
            about.access.visibility.extend_from_slice(&self.access.visibility);
            about.middleware = [&self.middleware[..], &about.middleware].concat();
        }
        Group { items: self.items, ..Group::default() }
    }
}

macro_rules! single_items {
    ($($kind:ident),*) => {$(
        impl Handlers for $kind {
            fn into_group(self) -> Group {
                Group { items: vec![Item::$kind(self)], ..Group::default() }
            }
        }
    )*};
}

single_items!(Tool, Resource, Prompt);
