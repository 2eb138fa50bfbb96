//! Collections of items, and the trait for whatever a server can be given.

use std::sync::Arc;

use super::{About, Extension, Method, Prompt, Resource, Tool};
use crate::Handle;
use crate::base::uri;
use crate::model::access::{Access, Caller};
use crate::model::middleware::{Layer, Middleware};

pub(crate) enum Item {
    Tool(Tool),
    Resource(Resource),
    Prompt(Prompt),
    Extension(Extension),
    Method(Method),
}

/// What a server finds an item by.
pub(crate) enum Key {
    Tool(String),
    /// A normalized URI or template.
    Resource(String),
    Prompt(String),
    Extension(String),
    Method(String),
}

impl Item {
    pub(crate) fn about(&self) -> &About {
        let (Self::Tool(Tool { about, .. })
        | Self::Resource(Resource { about, .. })
        | Self::Prompt(Prompt { about, .. })
        | Self::Extension(Extension { about, .. })
        | Self::Method(Method { about, .. })) = self;
        about
    }

    fn about_mut(&mut self) -> &mut About {
        let (Self::Tool(Tool { about, .. })
        | Self::Resource(Resource { about, .. })
        | Self::Prompt(Prompt { about, .. })
        | Self::Extension(Extension { about, .. })
        | Self::Method(Method { about, .. })) = self;
        about
    }

    pub(crate) fn key(&self) -> Key {
        match self {
            Self::Tool(tool) => Key::Tool(tool.about.name.clone()),
            Self::Resource(resource) => Key::Resource(uri::normalize(&resource.uri).into_owned()),
            Self::Prompt(prompt) => Key::Prompt(prompt.about.name.clone()),
            Self::Extension(extension) => Key::Extension(extension.about.name.clone()),
            Self::Method(method) => Key::Method(method.about.name.clone()),
        }
    }

    fn kind_and_name(&self) -> (&'static str, &str) {
        match self {
            Self::Tool(tool) => ("tool", &tool.about.name),
            Self::Resource(resource) => ("resource", &resource.uri),
            Self::Prompt(prompt) => ("prompt", &prompt.about.name),
            Self::Extension(extension) => ("extension", &extension.about.name),
            Self::Method(method) => ("method", &method.about.name),
        }
    }

    /// Its kind, name and place in the source, to begin a mistake with.
    pub(crate) fn label(&self) -> String {
        let (kind, name) = self.kind_and_name();
        format!("{kind} `{name}` ({})", self.about().origin)
    }

    /// Applies the settings that read the server's state, and those of the item's groups.
    pub(crate) fn finish(mut self, server: &Handle) -> Result<Self, String> {
        if let Some(finish) = self.about_mut().finish.take() {
            self = finish(self, server).map_err(|error| format!("{error:#}"))?;
        }
        let About { access, middleware, inherited, .. } = self.about_mut();
        access.scopes.extend_from_slice(&inherited.access.scopes);
        access.visibility.extend_from_slice(&inherited.access.visibility);
        middleware.clone_from(&inherited.middleware);
        Ok(self)
    }

    /// Keeps what the groups of the `old` item gave it, unless this one's groups give their own.
    /// A replacement would otherwise open a guarded item to everybody, or turn on one that is off.
    pub(crate) fn succeed(&mut self, old: &About) {
        fn keep<T: Clone>(new: &mut Vec<T>, old: &[T]) {
            if new.is_empty() {
                new.extend_from_slice(old);
            }
        }
        let About { inherited, toolsets, .. } = self.about_mut();
        keep(&mut inherited.access.scopes, &old.inherited.access.scopes);
        keep(&mut inherited.access.visibility, &old.inherited.access.visibility);
        keep(&mut inherited.middleware, &old.inherited.middleware);
        toolsets.retain(|name| !old.toolsets.contains(name));
        toolsets.extend_from_slice(&old.toolsets);
    }
}

/// What an item has from the groups that it is in.
#[derive(Default)]
pub(super) struct Inherited {
    access: Access,
    /// Outermost first.
    middleware: Vec<Arc<Layer>>,
}

/// Tools, resources and prompts that are added to a server together.
/// [`group!`](crate::group) makes one from marked functions.
#[derive(Default)]
pub struct Group {
    pub(crate) items: Vec<Item>,
    /// The toolsets of the groups inside this one, which may have no tools yet.
    pub(crate) toolsets: Vec<String>,
    /// Why a part of it could not be built.
    pub(crate) mistakes: Vec<String>,
    // These reach the items when the group is added to another or to a server.
    prefix: Option<String>,
    toolset: Option<String>,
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
        let mut inner = handlers.into_group();
        self.items.append(&mut inner.items);
        self.toolsets.append(&mut inner.toolsets);
        self.mistakes.append(&mut inner.mistakes);
        self
    }

    /// Puts `prefix` and `_` before the name of every item. Resources keep their URIs, and
    /// extensions their ids and methods.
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

    /// Puts every tool in a set that users can [turn on or off](crate::Server::tools) by this name.
    /// An empty group declares a toolset whose tools are added while serving.
    #[must_use]
    pub fn toolset(mut self, name: impl Into<String>) -> Self {
        self.toolset = Some(name.into());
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
            let (kind, name) = item.kind_and_name();
            for (depth, layer) in item.about().inherited.middleware.iter().enumerate() {
                layer.name.get_or_init(|| format!("{kind}:{name}:{depth}"));
            }
        }
    }
}

/// What a server can be given: a [`Tool`], [`Resource`], [`Prompt`], [`Extension`] or [`Group`],
/// or a value (or an `Arc` of one) whose type has a [`#[handlers]`](macro@crate::handlers) block.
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
            let takes_prefix = !matches!(item, Item::Extension(_) | Item::Method(_));
            let about = item.about_mut();
            if let Some(prefix) = self.prefix.as_ref().filter(|_| takes_prefix) {
                about.name = format!("{prefix}_{}", about.name);
            }
            about.toolsets.extend(self.toolset.clone());
            let Inherited { access, middleware } = &mut about.inherited;
            access.scopes.extend_from_slice(&self.access.scopes);
            access.visibility.extend_from_slice(&self.access.visibility);
            *middleware = [&self.middleware[..], middleware].concat();
        }
        self.toolsets.extend(self.toolset);
        Group {
            items: self.items,
            toolsets: self.toolsets,
            mistakes: self.mistakes,
            ..Group::default()
        }
    }
}

/// An error stops the server from starting, as a mistake in an item does.
#[diagnostic::do_not_recommend]
impl<T: Handlers, E: std::fmt::Display> Handlers for Result<T, E> {
    fn into_group(self) -> Group {
        let failed = |error| Group { mistakes: vec![format!("{error:#}")], ..Group::default() };
        self.map_or_else(failed, T::into_group)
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
