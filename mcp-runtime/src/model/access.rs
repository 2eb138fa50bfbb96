//! Who is calling, and which items they may see and use.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::{Map, Value};

use crate::Result;
use crate::protocol::failure::Failure;

/// Who is calling, as their credentials prove. A handler takes it as `&Caller`.
///
/// On stdio and the command line there are no credentials: whoever started the process already has
/// its rights. So there the caller is `local`, and has every scope.
///
/// ```
/// use mcp_runtime::{Caller, prelude::*};
///
/// /// Say who is calling.
/// #[tool(scopes("profile"))]
/// fn whoami(caller: &Caller) -> String {
///     caller.id().to_owned()
/// }
/// # let _ = server![whoami];
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Caller {
    id: String,
    scopes: Vec<String>,
    claims: Map<String, Value>,
    expiry: Option<SystemTime>,
    has_every_scope: bool,
    is_local: bool,
}

impl Caller {
    /// A caller with no scopes. Sessions, tasks, request state and rate limits belong to the `id`,
    /// so no two people may share one.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            scopes: Vec::new(),
            claims: Map::new(),
            expiry: None,
            has_every_scope: false,
            is_local: false,
        }
    }

    pub(crate) fn local() -> Self {
        Self { is_local: true, ..Self::with_every_scope("local") }
    }

    pub(crate) fn with_every_scope(id: &str) -> Self {
        Self { has_every_scope: true, ..Self::new(id) }
    }

    /// Grants scopes.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Records what else the credentials say.
    #[must_use]
    pub fn with_claims(mut self, claims: Map<String, Value>) -> Self {
        self.claims = claims;
        self
    }

    /// Says when the credentials lapse, which ends the caller's subscriptions.
    #[must_use]
    pub fn with_expiry(mut self, expiry: SystemTime) -> Self {
        self.expiry = Some(expiry);
        self
    }

    /// A name that is the same in each of this caller's requests, such as a token's subject.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether the caller has a scope.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.has_every_scope || self.scopes.iter().any(|granted| granted == scope)
    }

    /// The scopes that the credentials name.
    pub fn scopes(&self) -> &[String] {
        &self.scopes
    }

    /// What else the credentials say, such as a token's `email`.
    pub fn claims(&self) -> &Map<String, Value> {
        &self.claims
    }

    /// When the credentials lapse, if they do.
    pub fn expiry(&self) -> Option<SystemTime> {
        self.expiry
    }

    /// How long until the credentials lapse, if they do.
    #[cfg(feature = "http")]
    pub(crate) fn time_left(&self) -> Option<std::time::Duration> {
        Some(self.expiry?.duration_since(SystemTime::now()).unwrap_or_default())
    }

    /// False for `local` and the static token's caller, who have the server to themselves.
    pub(crate) fn is_one_of_many(&self) -> bool {
        !self.has_every_scope
    }

    /// Whether this is the user who started the process, and not somebody over HTTP.
    pub fn is_local(&self) -> bool {
        self.is_local
    }
}

pub(crate) type Visibility = Arc<dyn Fn(&Caller) -> bool + Send + Sync>;

/// Who may see and use an item. A caller of `None` is an anonymous one.
#[derive(Default, Clone)]
pub(crate) struct Access {
    pub(crate) scopes: Vec<String>,
    pub(crate) visibility: Vec<Visibility>,
}

impl Access {
    pub(crate) fn is_open(&self) -> bool {
        self.scopes.is_empty() && self.visibility.is_empty()
    }

    /// Whether the item exists, as far as this caller can tell.
    pub(crate) fn shows(&self, caller: Option<&Caller>) -> bool {
        let passes = |rule: &Visibility| {
            caller.is_some_and(|caller| {
                catch_unwind(AssertUnwindSafe(|| rule(caller))).unwrap_or(false)
            })
        };
        self.visibility.iter().all(passes)
    }

    /// Refuses a caller who lacks a scope, naming all that the item needs.
    pub(crate) fn check_scopes(&self, caller: Option<&Caller>) -> Result<(), Failure> {
        if self.scopes.iter().all(|scope| caller.is_some_and(|caller| caller.has_scope(scope))) {
            return Ok(());
        }
        Err(Failure::insufficient_scope(&self.scopes))
    }

    pub(crate) fn admits(&self, caller: Option<&Caller>) -> bool {
        self.shows(caller) && self.check_scopes(caller).is_ok()
    }

    /// Scopes go into a quoted header, separated by spaces, so OAuth limits their characters.
    pub(crate) fn check(&self) -> Result<(), String> {
        let allowed = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
        match self.scopes.iter().find(|scope| scope.is_empty() || !scope.bytes().all(allowed)) {
            Some(scope) => Err(format!(
                "{scope:?} is not a scope; use ASCII with no space, quote or backslash"
            )),
            None => Ok(()),
        }
    }
}
