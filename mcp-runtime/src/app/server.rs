//! The server's settings, and the checks that it makes before serving.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::telemetry::Telemetry;
use crate::base::budget::Budget;
use crate::base::json::object;
use crate::base::seal::Sealer;
use crate::base::sync::{BoxFuture, Owner};
use crate::base::watchdog::Watchdog;
use crate::model::choice::Choice;
use crate::model::core::{Core, Identity};
use crate::model::item::About;
use crate::model::middleware::{Layer, Middleware};
use crate::model::slots::Slots;
use crate::schema::arguments::UnknownKeys;
use crate::transport::recorder::Recorder;
use crate::transport::stop_hooks::StopHooks;
use crate::transport::wind_down::Serving;
use crate::{Cache, Group, Handle, Handlers, Icon, Limits, SetupError};

type StateCheck = fn(&Handle) -> Result<(), SetupError>;

/// An MCP server. [`server!`](crate::server!) makes one from marked functions.
///
/// ```no_run
/// use mcp_runtime::prelude::*;
///
/// /// Add two numbers.
/// #[tool]
/// fn add(a: f64, b: f64) -> f64 {
///     a + b
/// }
///
/// fn main() -> ExitCode {
///     server![add].title("Calculator").instructions("Use it for exact arithmetic.").run()
/// }
/// ```
#[must_use = "a server does nothing until it is run"]
pub struct Server {
    pub(crate) identity: Identity,
    instructions: Option<String>,
    page_size: usize,
    cache: Cache,
    pub(crate) limits: Limits,
    #[cfg(feature = "http")]
    pub(crate) http: crate::Http,
    #[cfg(feature = "redis")]
    pub(crate) redis_url: Option<String>,
    #[cfg(feature = "tasks")]
    pub(crate) task_store: Option<Box<dyn crate::model::tasks::store::Store>>,
    pub(crate) secret_keys: Option<String>,
    unknown_keys: UnknownKeys,
    middleware: Vec<Arc<Layer>>,
    timeout: Option<Duration>,
    record: Option<PathBuf>,
    pub(crate) handle: Handle,
    has_lent_handle: bool,
    background: Vec<Box<dyn FnOnce(Handle) -> BoxFuture<()> + Send + Sync>>,
    pub(super) stop_hooks: StopHooks,
    pub(super) telemetry: Telemetry,
    /// For each stop hook, whether the state that it takes is there.
    pub(super) stop_checks: Vec<StateCheck>,
    /// What was given to `with`, from the first group that takes state which has yet to be given.
    pub(super) waiting: Vec<Group>,
    pub(super) choice: Choice,
    pub(super) mistakes: Vec<String>,
}

impl Server {
    /// A server with nothing to offer yet.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            identity: Identity {
                name: name.into(),
                version: version.into(),
                ..Identity::default()
            },
            instructions: None,
            page_size: usize::MAX,
            cache: Cache::default(),
            limits: Limits::default(),
            #[cfg(feature = "http")]
            http: crate::Http::new(),
            #[cfg(feature = "redis")]
            redis_url: None,
            #[cfg(feature = "tasks")]
            task_store: None,
            secret_keys: None,
            unknown_keys: UnknownKeys::Refuse,
            middleware: Vec::new(),
            timeout: None,
            record: None,
            handle: Handle::new(),
            has_lent_handle: false,
            background: Vec::new(),
            stop_hooks: StopHooks::default(),
            stop_checks: Vec::new(),
            waiting: Vec::new(),
            choice: Choice::default(),
            telemetry: Telemetry::default(),
            mistakes: Vec::new(),
        }
    }

    /// Adds a value with a [`#[handlers]`](macro@crate::handlers) block, a group, or a single item.
    /// A mistake in one, such as a name that is taken, stops the server from starting.
    pub fn with(mut self, handlers: impl Handlers) -> Self {
        self.waiting.push(handlers.into_group());
        self.add_waiting()
    }

    /// The name by which hosts know the server. The default is the binary's.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.identity.name = name.into();
        self
    }

    /// The server's version. The default is the package's.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.identity.version = version.into();
        self
    }

    /// A name for people to read.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.identity.title = Some(title.into());
        self
    }

    /// Says what the server is for. It is also the default for [`instructions`](Self::instructions).
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.identity.description = Some(description.into());
        self
    }

    /// The URL of the server's home page.
    pub fn website(mut self, url: impl Into<String>) -> Self {
        self.identity.website = Some(crate::base::uri::valid(&url.into()).into());
        self
    }

    /// Adds an icon: an `https:` or `data:` URL, or an [`Icon`].
    pub fn icon(mut self, icon: impl Into<Icon>) -> Self {
        self.identity.icons.push(icon.into());
        self
    }

    /// Tells the model when and how to use the server. Hosts put it in the system prompt, and
    /// Codex shows its models nothing else at first. The default is the description.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    /// Splits listings into pages. By default each is one page, as some hosts read only the first.
    pub fn page_size(mut self, entries: usize) -> Self {
        self.page_size = entries;
        self
    }

    /// Sends every tool's long results in pages, as [`Tool::paged`](crate::Tool::paged) does for one.
    pub fn paged(self) -> Self {
        self.handle.catalog_mut().page_all();
        self
    }

    /// How long clients may reuse the listings. Each resource has its own setting for its contents.
    pub fn cache(mut self, cache: Cache) -> Self {
        self.cache = cache;
        self
    }

    /// Changes some of the [`Limits`].
    ///
    /// ```
    /// # let server = mcp_runtime::Server::new("files", "1.0.0");
    /// let server = server.limits(|limits| limits.message_size = 64 << 20);
    /// ```
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    /// Ignores argument keys that a handler does not take, for hosts that add their own. By
    /// default they are refused, so that a misspelt `dry_run` cannot run for real.
    pub fn ignore_unknown_arguments(mut self) -> Self {
        self.unknown_keys = UnknownKeys::Ignore;
        self
    }

    /// Wraps every handler, completer and lister. The first that is added is the outermost.
    pub fn middleware(mut self, middleware: impl Middleware) -> Self {
        self.middleware.push(Layer::new(middleware));
        self
    }

    /// Keeps a value out of every error and the log, such as a key that was read from a file.
    ///
    /// These are kept out without being named: a URL's password, the value of a query parameter,
    /// variable or option with a name such as `api_key` or `TOKEN`, and well-known kinds of token.
    pub fn secret(self, value: impl AsRef<str>) -> Self {
        crate::base::secrets::remember(value.as_ref());
        self
    }

    /// The keys that seal session ids and request state, in place of `MCP_SECRET_KEYS` and in the
    /// same form: each is 32 bytes in base64, with commas between. The first seals, and all open.
    ///
    /// Replicas must share them. Keys in any other form stop the server from starting.
    ///
    /// ```no_run
    /// # let server = mcp_runtime::Server::new("files", "1.0.0");
    /// let server = server.secret_keys(std::fs::read_to_string("/run/secrets/mcp-keys")?);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn secret_keys(mut self, keys: impl Into<String>) -> Self {
        self.secret_keys = Some(keys.into());
        self
    }

    /// Fails a handler, completer or lister that takes longer than this, unless its item has a
    /// `timeout` of its own. Each answer from the user starts the time afresh. The default is none.
    ///
    /// It stops counting when a call becomes a task, which has `Limits::task_time` instead.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Adds every message to this file, as `--record` does: one JSON object a line, with its time and
    /// without [secrets](Self::secret) or HTTP headers. The `traffic` command shows the file.
    ///
    /// On Unix only its owner may read it. Nothing limits its size, and each message waits for the
    /// write, so this is for finding faults. A file that cannot be opened stops the server from starting.
    pub fn record(mut self, file: impl Into<PathBuf>) -> Self {
        self.record = Some(file.into());
        self
    }

    /// Runs a task for as long as the server serves, such as one that watches files and calls
    /// [`Handle::resource_changed`].
    pub fn background<F: Future<Output = ()> + Send + 'static>(
        mut self,
        task: impl FnOnce(Handle) -> F + Send + Sync + 'static,
    ) -> Self {
        self.background.push(Box::new(|handle| Box::pin(task(handle))));
        self.has_lent_handle = true;
        self
    }

    /// A handle for code outside the server, such as the other routes of a web application.
    pub fn handle(&mut self) -> Handle {
        self.has_lent_handle = true;
        self.handle.clone()
    }

    pub(crate) fn check(&self) -> Result<(), SetupError> {
        let mut mistakes = self.mistakes.clone();
        mistakes.extend(self.handle.missing_state(self.waiting.iter().flat_map(|it| &it.items)));
        // An item that is refused or waiting would be reported again, as one that is not there.
        if mistakes.is_empty() {
            let catalog = self.handle.catalog();
            mistakes.extend(catalog.missing_apps().chain(catalog.paging_mistake()));
            mistakes.extend(self.choice.mistakes(&catalog.choosable()));
        }
        mistakes.extend(self.limits.mistakes());
        let unmet = self.stop_checks.iter().filter_map(|check| check(&self.handle).err());
        mistakes.extend(unmet.map(|cause| format!("`on_stop`: {cause}")));
        #[cfg(feature = "http")]
        mistakes.extend(self.http.mistakes());
        mistakes.extend(
            (self.page_size == 0)
                .then(|| "`page_size` is 0; a page needs at least one entry".into()),
        );
        SetupError::unless_empty(&mistakes)
    }

    /// Checks the server and starts its background tasks.
    pub(crate) fn start(self) -> Result<Serving, SetupError> {
        self.check()?;
        crate::base::secrets::environment_changed();
        self.handle.catalog_mut().choose(self.choice);
        let has_context = |about: &About| about.uses_context || !about.middleware.is_empty();
        let can_change = self.has_lent_handle
            || !self.middleware.is_empty()
            || self.handle.catalog().abouts().any(has_context);
        let recorder = self.record.as_deref().map(Recorder::open).transpose()?;
        let Identity { name, version, .. } = &self.identity;
        let (observers, flush) = self.telemetry.start(&self.identity);
        let core = Core {
            // Sent with every result, so it leaves out the icons, which can be large.
            signature: object! {"name": name, "version": version}.to_string(),
            sealer: Sealer::new(self.secret_keys.as_deref()).map_err(SetupError)?,
            budget: Budget::new(self.limits.memory),
            kept: Default::default(),
            handler_slots: Slots::new(self.limits.requests_in_flight, "requests_in_flight"),
            stream_slots: Slots::new(self.limits.streams, "streams"),
            #[cfg(feature = "tasks")]
            tasks: crate::model::tasks::Tasks::new(&self.limits, self.task_store),
            instructions: self.instructions.or_else(|| self.identity.description.clone()),
            identity: self.identity,
            page_size: self.page_size,
            cache: self.cache,
            limits: self.limits,
            unknown_keys: self.unknown_keys,
            middleware: self.middleware.iter().map(Arc::downgrade).collect(),
            observers: observers.as_ref().map(Arc::downgrade).unwrap_or_default(),
            timeout: self.timeout,
            handle: self.handle,
            can_change,
            watchdog: Watchdog::default(),
            runtime: tokio::runtime::Handle::current(),
        };
        let middleware = self.middleware.into_iter().map(|it| it as Owner);
        let middleware = middleware.chain(observers.map(|it| it as Owner)).collect();
        let mut serving = Serving::new(core, middleware, self.stop_hooks, flush);
        serving.recorder = recorder;
        for task in self.background {
            serving.spawn(task(serving.core.handle.clone()));
        }
        Ok(serving)
    }
}
