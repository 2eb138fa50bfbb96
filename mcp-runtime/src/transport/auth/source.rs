//! One way to check tokens, with its settings. An `Auth` has one or more.

use std::sync::Arc;
use std::time::Duration;

use super::introspection::Credentials;
use super::issuer::Issuer;
use super::{Rejection, claims, keys};
use crate::Caller;
use crate::base::sync::BoxFuture;

/// A run of the author's code.
pub(super) type Verdict = BoxFuture<Result<Caller, Rejection>>;
/// A `Verifier` with its type erased.
pub(super) type Verify = Arc<dyn Fn(String) -> Verdict + Send + Sync>;
/// What `Auth::refine` was given, with its type erased.
pub(super) type Refine = Arc<dyn Fn(Caller) -> Verdict + Send + Sync>;

#[derive(Clone)]
pub(super) struct Source {
    pub(super) method: Method,
    /// What clients are told.
    pub(super) advertised: Option<OAuth>,
    pub(super) tenants: Option<Vec<String>>,
    pub(super) claims: claims::Options,
    pub(super) keys: keys::Options,
    /// How long an answer of introspection is remembered.
    pub(super) memory: Option<Duration>,
    pub(super) refiners: Vec<Refine>,
}

#[derive(Clone)]
pub(super) enum Method {
    Jwt(OAuth),
    Introspection(OAuth, Credentials),
    /// The name of the variable that holds the token.
    Token(String),
    Custom(Verify),
}

/// Where clients get tokens, and what they ask for them for.
#[derive(Clone, PartialEq)]
pub(super) struct OAuth {
    pub(super) issuer: String,
    pub(super) resource: String,
}

impl Method {
    /// The issuer whose word is taken.
    pub(super) fn trusted(&self) -> Option<&OAuth> {
        match self {
            Self::Jwt(oauth) | Self::Introspection(oauth, _) => Some(oauth),
            Self::Token(_) | Self::Custom(_) => None,
        }
    }
}

impl Source {
    pub(super) fn new(method: Method) -> Self {
        let (tenants, claims, keys, memory, refiners) = Default::default();
        let advertised = method.trusted().cloned();
        Self { method, advertised, tenants, claims, keys, memory, refiners }
    }

    pub(super) fn issuer(&self, oauth: &OAuth) -> Issuer {
        Issuer { url: oauth.issuer.clone(), is_family: self.tenants.is_some() }
    }

    /// Each `iss` that a token may have.
    pub(super) fn accepted_issuers(&self) -> Vec<String> {
        let Some(issuer) = self.method.trusted().map(|oauth| self.issuer(oauth)) else {
            return Vec::new();
        };
        match &self.tenants {
            Some(tenants) => tenants.iter().filter_map(|id| issuer.of_tenant(id)).collect(),
            None => vec![issuer.url],
        }
    }
}
