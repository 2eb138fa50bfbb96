//! The builder: tools, resources, prompts and extensions as values. The macros lower to it.

/// The setters that tools, resources and prompts share.
macro_rules! shared_setters {
    ($kind:ident) => {
        /// Says what the item is for. Models and people choose by it.
        #[must_use]
        pub fn description(mut self, description: impl Into<String>) -> Self {
            self.about.description = Some(description.into());
            self
        }

        /// A name for people to read.
        #[must_use]
        pub fn title(mut self, title: impl Into<String>) -> Self {
            self.about.title = Some(title.into());
            self
        }

        /// Adds an icon: an `https:` or `data:` URL, or an [`Icon`](crate::Icon).
        #[must_use]
        pub fn icon(mut self, icon: impl Into<crate::Icon>) -> Self {
            self.about.icons.push(icon.into());
            self
        }

        /// Adds an entry to the `_meta` that is listed with the item.
        #[must_use]
        pub fn meta(mut self, key: impl Into<String>, value: serde_json::Value) -> Self {
            self.about.meta.insert(key.into(), value);
            self
        }

        call_setters!();

        #[doc(hidden)]
        #[must_use]
        pub fn __ignores_context(mut self) -> Self {
            self.about.uses_context = false;
            self
        }

        #[doc(hidden)]
        #[must_use]
        pub fn __needs(mut self, needs: &[crate::model::state::Need]) -> Self {
            self.about.note(needs);
            self
        }

        /// Puts off the settings that read the state until the item is added to a server that has it.
        #[doc(hidden)]
        #[must_use]
        pub fn __later(
            mut self,
            finish: impl FnOnce(Self, &crate::Handle) -> Result<Self> + Send + Sync + 'static,
        ) -> Self {
            self.about.finish = Some(Box::new(|item, server| match item {
                super::Item::$kind(item) => finish(item, server).map(super::Item::$kind),
                _ => unreachable!("an item is finished by its own function"),
            }));
            self
        }
    };
}

/// The setters of all that can be called, which includes the methods of an extension.
macro_rules! call_setters {
    () => {
        /// Declares an argument, which the handler takes from its [`Arguments`](crate::Arguments).
        #[must_use]
        pub fn arg<T>(mut self, arg: crate::Arg<T>) -> Self {
            self.about.parameters.push(arg.into());
            self
        }

        /// Lets only callers with all of these scopes use the item. Others still see it listed, and
        /// are told which scopes to get. See [`Caller`](crate::Caller) for what holds on stdio.
        #[must_use]
        pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
            self.about.access.scopes.extend(scopes.into_iter().map(Into::into));
            self
        }

        /// Hides the item from callers for whom `rule`, which must be quick, is false. For them it
        /// does not exist.
        #[must_use]
        pub fn visible_to(
            mut self,
            rule: impl Fn(&crate::Caller) -> bool + Send + Sync + 'static,
        ) -> Self {
            self.about.access.visibility.push(std::sync::Arc::new(rule));
            self
        }

        /// Fails a request that takes longer than this, in place of the server's
        /// [`timeout`](crate::Server::timeout).
        #[must_use]
        pub fn timeout(mut self, limit: std::time::Duration) -> Self {
            self.about.timeout = Some(limit);
            self
        }
    };
}

/// The setter that prompts and resource templates share.
macro_rules! completion_setter {
    () => {
        /// Suggests values for an argument from what the user has typed. Enums and booleans
        /// complete without it.
        #[must_use]
        pub fn complete<F: Future<Output = Result<Vec<String>>> + Send + 'static>(
            mut self,
            argument: impl Into<String>,
            suggest: impl Fn(String, Context) -> F + Send + Sync + 'static,
        ) -> Self {
            self.about.completers.push((argument.into(), Handler::future(suggest, Ok)));
            self
        }
    };
}

mod extension;
mod group;
mod prompt;
mod resource;
mod task;
mod tool;

use std::panic::Location;
use std::time::Duration;

use serde_json::{Map, Value};

pub use self::extension::{Extension, Method};
pub(crate) use self::extension::{RESERVED_METHODS, ReadyExtension, ReadyMethod};
use self::group::Inherited;
pub use self::group::{Group, Handlers, Methods};
pub(crate) use self::group::{Item, Key};
pub use self::prompt::Prompt;
pub(crate) use self::prompt::ReadyPrompt;
pub(crate) use self::resource::ReadyResource;
pub use self::resource::Resource;
pub(crate) use self::tool::ReadyTool;
pub use self::tool::Tool;
use crate::base::sync::BoxFuture;
use crate::model::access::Access;
use crate::model::middleware::Layer;
use crate::model::pace::Pace;
use crate::model::state::{Need, StateType};
use crate::protocol::revision::{Feature, Object};
use crate::schema::arguments::{Parameter, Signature};
use crate::{Arguments, Context, Handle, Icon, Result, Revision};

type Finish = Box<dyn FnOnce(Item, &Handle) -> Result<Item> + Send + Sync>;

/// What every item says about itself.
pub(crate) struct About {
    pub(crate) name: String,
    title: Option<String>,
    pub(crate) description: Option<String>,
    icons: Vec<Icon>,
    pub(crate) meta: Map<String, Value>,
    /// Moved into a [`Signature`] when the item is added to a server.
    parameters: Vec<Parameter>,
    completers: Vec<(String, Handler<String, Vec<String>>)>,
    pub(crate) origin: &'static Location<'static>,
    pub(crate) uses_context: bool,
    /// The state that its handler, completers and lister take.
    pub(crate) needs: Vec<StateType>,
    finish: Option<Finish>,
    /// Joins `access` and `middleware` when the item is added to a server.
    inherited: Inherited,
    /// Its own and its groups'. They mean something only for a tool.
    pub(crate) toolsets: Vec<String>,
    pub(crate) access: Access,
    /// From the item's groups, outermost first.
    pub(crate) middleware: Vec<std::sync::Arc<Layer>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) pace: Pace,
    /// Of its completers and its lister, whose speed says nothing of its handler's.
    pub(crate) callback_pace: Pace,
}

impl About {
    fn new(name: String, origin: &'static Location<'static>) -> Self {
        Self {
            name,
            title: None,
            description: None,
            icons: Vec::new(),
            meta: Map::new(),
            parameters: Vec::new(),
            completers: Vec::new(),
            origin,
            uses_context: true,
            needs: Vec::new(),
            finish: None,
            inherited: Inherited::default(),
            toolsets: Default::default(),
            access: Access::default(),
            middleware: Vec::new(),
            timeout: None,
            pace: Pace::default(),
            callback_pace: Pace::default(),
        }
    }

    fn note(&mut self, needs: &[Need]) {
        for need in needs {
            match need {
                Need::Nothing => {}
                Need::Request => self.uses_context = true,
                Need::State(state) => self.needs.push(*state),
            }
        }
    }

    fn signature(&mut self, supplied: Option<Value>, keep_refs: bool) -> Result<Signature, String> {
        self.access.check()?;
        let signature = Signature::new(std::mem::take(&mut self.parameters), supplied, keep_refs)?;
        let is_argument = |name: &str| signature.field_names().any(|known| known == name);
        match self.completers.iter().find(|(name, _)| !is_argument(name)) {
            Some((name, _)) => {
                Err(format!("it completes `{name}`, which is not one of its arguments"))
            }
            None => Ok(signature),
        }
    }

    pub(crate) fn completer(&self, argument: &str) -> Option<&Handler<String, Vec<String>>> {
        self.completers.iter().find(|(name, _)| name == argument).map(|(_, completer)| completer)
    }

    fn describe(&self, revision: Revision) -> Object {
        revision
            .object()
            .set("name", &self.name)
            .set_if(Feature::Titles, "title", &self.title)
            .set("description", &self.description)
            .set_if(Feature::Icons, "icons", Some(&self.icons).filter(|icons| !icons.is_empty()))
            .set_if(Feature::ItemMeta, "_meta", Some(&self.meta).filter(|meta| !meta.is_empty()))
    }
}

/// An item that has passed the start-up checks.
pub(crate) trait Ready: Send + Sync {
    fn about(&self) -> &About;
    fn signature(&self) -> &Signature;
    /// The item's entry in a listing.
    fn describe(&self, revision: Revision) -> Object;
}

/// An author's function, with its own types erased.
pub(crate) enum Handler<Input, Output> {
    Blocking(Box<dyn Fn(Input, Context) -> Result<Output> + Send + Sync>),
    Async(Box<dyn Fn(Input, Context) -> BoxFuture<Result<Output>> + Send + Sync>),
}

impl<Input: 'static, Output: 'static> Handler<Input, Output> {
    fn blocking<T: 'static>(
        function: impl Fn(Input, Context) -> Result<T> + Send + Sync + 'static,
        convert: fn(T) -> Result<Output>,
    ) -> Self {
        Self::Blocking(Box::new(move |input, context| function(input, context).and_then(convert)))
    }

    fn future<T: 'static, F: Future<Output = Result<T>> + Send + 'static>(
        function: impl Fn(Input, Context) -> F + Send + Sync + 'static,
        convert: fn(T) -> Result<Output>,
    ) -> Self {
        Self::Async(Box::new(move |input, context| {
            let future = function(input, context);
            Box::pin(async move { future.await.and_then(convert) })
        }))
    }

    pub(crate) fn blocks(&self) -> bool {
        matches!(self, Self::Blocking(_))
    }

    pub(crate) async fn call(&self, input: Input, context: Context) -> Result<Output> {
        match self {
            Self::Blocking(function) => function(input, context),
            Self::Async(function) => function(input, context).await,
        }
    }
}

type Main<Output> = Handler<Arguments, Output>;

/// How long a reply may be reused, and by whom. The default is not at all.
///
/// Only clients of 2026-07-28 and later receive it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cache {
    pub(crate) lifetime: Duration,
    pub(crate) public: bool,
}

impl Cache {
    /// The caller who asked may reuse the reply for `lifetime`.
    pub const fn private(lifetime: Duration) -> Self {
        Self { lifetime, public: false }
    }

    /// The reply is the same for everybody, so a shared gateway may reuse it for `lifetime` too.
    pub const fn public(lifetime: Duration) -> Self {
        Self { lifetime, public: true }
    }
}
