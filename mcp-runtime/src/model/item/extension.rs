//! Extensions: what a server declares beyond the core protocol, and the methods that come with it.

use std::panic::Location;

use serde::Serialize;
use serde_json::{Map, Value};

use super::{About, Cache, Group, Handler, Handlers, Item, Main, Ready};
use crate::protocol::revision::Object;
use crate::schema::arguments::Signature;
use crate::{Arguments, Context, Explain, Result, Revision};

/// The requests that the protocol has in some revision, and those of the tasks extension.
pub(crate) const RESERVED_METHODS: [&str; 23] = [
    "completion/complete",
    "elicitation/create",
    "initialize",
    "logging/setLevel",
    "ping",
    "prompts/get",
    "prompts/list",
    "resources/list",
    "resources/read",
    "resources/subscribe",
    "resources/templates/list",
    "resources/unsubscribe",
    "roots/list",
    "sampling/createMessage",
    "server/discover",
    "subscriptions/listen",
    "tasks/cancel",
    "tasks/get",
    "tasks/list",
    "tasks/result",
    "tasks/update",
    "tools/call",
    "tools/list",
];

/// An addition to the protocol: an id that the server declares, and the [`Method`]s that it serves.
///
/// ```
/// use mcp_runtime::serde_json::json;
/// use mcp_runtime::{Arg, Extension, Method, prelude::*};
///
/// let count = Method::blocking("words/count", |mut params, _| {
///     let text: String = params.take("text")?;
///     Ok(json!({"words": text.split_whitespace().count()}))
/// })
/// .arg(Arg::<String>::new("text"));
///
/// let server = server![].with(Extension::new("com.example/words").method(count));
/// ```
///
/// Put it in a [`Group`] to give all of its methods scopes or middleware, or to hide it.
pub struct Extension {
    pub(crate) about: About,
    settings: Map<String, Value>,
    is_mutual: bool,
    methods: Vec<Method>,
}

impl Extension {
    /// An extension whose id is a domain of yours in reverse, a slash and a name.
    #[track_caller]
    pub fn new(id: impl Into<String>) -> Self {
        let about = About { uses_context: false, ..About::new(id.into(), Location::caller()) };
        Self { about, settings: Map::new(), is_mutual: false, methods: Vec::new() }
    }

    /// Adds an entry to the settings that are declared with the id. A null is left out.
    #[must_use]
    pub fn setting(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.settings.insert(key.into(), value.into());
        self
    }

    /// Adds a method.
    #[must_use]
    pub fn method(mut self, method: Method) -> Self {
        self.methods.push(method);
        self
    }

    /// Refuses the methods to a client that has not declared the extension too.
    #[must_use]
    pub fn mutual(mut self) -> Self {
        self.is_mutual = true;
        self
    }

    pub(crate) fn prepare(mut self) -> Result<ReadyExtension, String> {
        check_id(&self.about.name)?;
        Ok(ReadyExtension { signature: self.about.signature(None, false)?, extension: self })
    }
}

impl Handlers for Extension {
    fn into_group(mut self) -> Group {
        let client_needs = self.is_mutual.then(|| self.about.name.clone());
        let methods = std::mem::take(&mut self.methods).into_iter();
        let mut group = Group::new();
        group.items.push(Item::Extension(self));
        group.items.extend(
            methods.map(|it| Item::Method(Method { client_needs: client_needs.clone(), ..it })),
        );
        group
    }
}

/// An id follows the rules for a key of `_meta`, and must have the prefix.
fn check_id(id: &str) -> Result<(), String> {
    let is_word = |word: &str, inside: &str| {
        word.trim_matches(|c| inside.contains(c)) == word
            && word.chars().all(|c| c.is_ascii_alphanumeric() || inside.contains(c))
    };
    let is_label = |it: &str| it.starts_with(|c: char| c.is_ascii_alphabetic()) && is_word(it, "-");
    match id.split_once('/') {
        Some((prefix, name)) if prefix.split('.').all(is_label) && is_word(name, "-_.") => Ok(()),
        _ => Err("an id is a domain of yours in reverse, a slash and a name, such as \
                  `com.example/search`"
            .into()),
    }
}

/// A request that an [`Extension`] adds to the protocol.
///
/// Its [`arg`](Self::arg)s are the members of the request's `params`, and any other member is
/// ignored. Its handler returns the result: whatever serializes as a JSON object, or `()`.
pub struct Method {
    pub(crate) about: About,
    pub(crate) handler: Main<Map<String, Value>>,
    pub(crate) cache: Option<Cache>,
    /// The id of its extension, if the client must declare that.
    pub(crate) client_needs: Option<String>,
}

impl Method {
    /// A method with an async handler, which must not block.
    #[track_caller]
    pub fn new<T: Serialize + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        name: impl Into<String>,
        handler: impl Fn(Arguments, Context) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::of(name.into(), Handler::future(handler, members))
    }

    /// A method with a plain handler, which may block.
    #[track_caller]
    pub fn blocking<T: Serialize + 'static>(
        name: impl Into<String>,
        handler: impl Fn(Arguments, Context) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self::of(name.into(), Handler::blocking(handler, members))
    }

    #[track_caller]
    fn of(name: String, handler: Main<Map<String, Value>>) -> Self {
        let about = About::new(name, Location::caller());
        Self { about, handler, cache: None, client_needs: None }
    }

    call_setters!();

    /// Adds `ttlMs` and `cacheScope` to the result, which say how long clients may reuse it.
    #[must_use]
    pub fn cache(mut self, cache: Cache) -> Self {
        self.cache = Some(cache);
        self
    }

    pub(crate) fn prepare(mut self) -> Result<ReadyMethod, String> {
        let name = self.about.name.as_str();
        // Over HTTP, a header repeats the name.
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("name it in ASCII with no spaces, such as `search/query`".into());
        }
        if RESERVED_METHODS.contains(&name)
            || name.starts_with("notifications/")
            || name.starts_with("rpc.")
        {
            return Err("the protocol reserves that name; choose another".into());
        }
        let signature = self.about.signature(None, false)?;
        if signature.field_names().any(|name| name == "_meta") {
            return Err("`_meta` cannot be an argument; read it with `Context::meta`".into());
        }
        Ok(ReadyMethod { method: self, signature })
    }
}

fn members(result: impl Serialize) -> Result<Map<String, Value>> {
    let json = crate::schema::to_json(&result)?;
    let members: Option<_> = serde_json::from_str(&json)
        .explain("The method's result is not a JSON object. Return a struct, a map or `()`.")?;
    Ok(members.unwrap_or_default())
}

/// An extension's declaration. Its methods are items of their own.
pub(crate) struct ReadyExtension {
    extension: Extension,
    signature: Signature,
}

impl Ready for ReadyExtension {
    fn about(&self) -> &About {
        &self.extension.about
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn describe(&self, revision: Revision) -> Object {
        let settings = self.extension.settings.iter();
        settings.fold(revision.object(), |object, (key, value)| object.set(key, value))
    }
}

pub(crate) struct ReadyMethod {
    pub(crate) method: Method,
    signature: Signature,
}

impl Ready for ReadyMethod {
    fn about(&self) -> &About {
        &self.method.about
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn describe(&self, revision: Revision) -> Object {
        self.about().describe(revision)
    }
}
