//! Resources: data that hosts read by URI.

use std::panic::Location;

use serde_json::Value;

use super::{About, Cache, Handler, Main, Ready};
use crate::base::lists::Gather;
use crate::base::uri::{self, Capture, Template};
use crate::protocol::extensions::APP_MIME_TYPE;
use crate::protocol::revision::Object;
use crate::schema::arguments::Signature;
use crate::{Arguments, Contents, Context, Link, ResourceOutput, Result, Revision};

/// Data that hosts read by URI: one fixed URI, or all that match a template.
/// [`#[resource]`](macro@crate::resource) builds one; build it yourself for a resource that is
/// known only at run time.
///
/// ```
/// use mcp_runtime::{Arg, Resource};
///
/// let square = Resource::blocking("square://{n}", |mut args, _| {
///     Ok(args.take::<u32>("n")?.checked_pow(2).map(|square| square.to_string()))
/// })
/// .name("square")
/// .arg(Arg::<u32>::new("n"));
/// ```
pub struct Resource {
    pub(crate) about: About,
    pub(crate) handler: Main<Option<Vec<Contents>>>,
    pub(crate) uri: String,
    pub(crate) mime_type: Option<String>,
    pub(crate) cache: Cache,
    pub(crate) members: Option<Handler<(), Vec<Link>>>,
    any_path: bool,
}

impl Resource {
    /// A resource with an async handler, which must not block. Each variable of a template
    /// (`{x}`, `{+x}` or `{?a,b}`) needs an [`arg`](Self::arg).
    #[track_caller]
    pub fn new<T: ResourceOutput + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        uri: impl Into<String>,
        handler: impl Fn(Arguments, Context) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::of(uri.into(), Handler::future(handler, T::into_contents))
    }

    /// A resource with a plain handler, which may block.
    #[track_caller]
    pub fn blocking<T: ResourceOutput + 'static>(
        uri: impl Into<String>,
        handler: impl Fn(Arguments, Context) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self::of(uri.into(), Handler::blocking(handler, T::into_contents))
    }

    #[track_caller]
    fn of(uri: String, handler: Main<Option<Vec<Contents>>>) -> Self {
        let about = About::new(uri.clone(), Location::caller());
        Self {
            about,
            handler,
            uri,
            mime_type: None,
            cache: Cache::default(),
            members: None,
            any_path: false,
        }
    }

    shared_setters!(Resource);

    /// A short name. The default is the URI.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.about.name = name.into();
        self
    }

    /// The MIME type of what the handler returns. A `ui://` resource is an MCP App by default.
    #[must_use]
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_type = Some(mime_type.into());
        self
    }

    /// How long clients may reuse what they read.
    #[must_use]
    pub fn cache(mut self, cache: Cache) -> Self {
        self.cache = cache;
        self
    }

    /// Lets variables hold absolute paths, `..` segments and NUL. By default those are refused,
    /// so that a handler can safely join a variable to a folder.
    #[must_use]
    pub fn allow_any_path(mut self) -> Self {
        self.any_path = true;
        self
    }

    /// Lists a template's members among the server's resources.
    #[must_use]
    pub fn list<F: Future<Output = Result<Vec<Link>>> + Send + 'static>(
        mut self,
        members: impl Fn(Context) -> F + Send + Sync + 'static,
    ) -> Self {
        self.members = Some(Handler::future(move |(), context| members(context), Ok));
        self
    }

    completion_setter!();

    pub(crate) fn prepare(mut self) -> Result<ReadyResource, String> {
        let template = Template::parse(&self.uri)?;
        if self.uri.starts_with("ui://") {
            self.mime_type.get_or_insert_with(|| APP_MIME_TYPE.into());
        }
        let signature = self.about.signature(None, false)?;
        if let Some(name) =
            template.variables().find(|name| !signature.field_names().any(|known| known == *name))
        {
            return Err(format!(
                "no argument takes its variable `{name}`; declare one with that name"
            ));
        }
        if let Some(name) =
            signature.field_names().find(|name| !template.variables().any(|known| known == *name))
        {
            return Err(format!(
                "its URI has no variable for the argument `{name}`; add `{{{name}}}` to it"
            ));
        }
        let ready = ReadyResource { resource: self, signature, template };
        if ready.resource.members.is_some() && !ready.is_template() {
            return Err("only a template has members to list; remove `list`".into());
        }
        Ok(ready)
    }
}

pub(crate) struct ReadyResource {
    pub(crate) resource: Resource,
    signature: Signature,
    pub(crate) template: Template,
}

impl ReadyResource {
    pub(crate) fn is_template(&self) -> bool {
        self.template.variables().next().is_some()
    }

    /// A URI's variables as a JSON object of strings and lists of them.
    pub(crate) fn arguments(&self, captures: &[Capture<'_>]) -> Result<String, String> {
        let mut members: Vec<(&str, Value)> = Vec::new();
        for &(name, encoded) in captures {
            let decode = |encoded| {
                let explain =
                    |problem| format!("`{}` {problem}", crate::protocol::error::excerpt(name));
                let value = uri::decode(encoded).map_err(explain)?;
                if !self.resource.any_path {
                    uri::check_stays_inside(&value).map_err(explain)?;
                }
                Ok::<_, String>(Value::from(value))
            };
            if !self.signature.fields().iter().any(|field| field.is_list && field.name == name) {
                members.push((name, decode(encoded)?));
                continue;
            }
            // RFC 6570 writes a list with commas, and many clients repeat the key.
            let items =
                encoded.split(',').filter(|_| !encoded.is_empty()).map(decode).try_collect_vec()?;
            match members.iter_mut().find(|(earlier, _)| *earlier == name) {
                Some((_, Value::Array(earlier))) => earlier.extend(items),
                _ => members.push((name, items.into())),
            }
        }
        // Not through a map, so that any other repeated key is seen and refused.
        Ok(crate::base::json::join(members))
    }
}

impl Ready for ReadyResource {
    fn about(&self) -> &About {
        &self.resource.about
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn describe(&self, revision: Revision) -> Object {
        let Resource { about, uri, mime_type, .. } = &self.resource;
        about
            .describe(revision)
            .set("uriTemplate", self.is_template().then_some(uri))
            .set("uri", (!self.is_template()).then(|| uri::valid(uri)))
            .set("mimeType", mime_type)
    }
}
