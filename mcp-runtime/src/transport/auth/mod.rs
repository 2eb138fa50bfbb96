//! Authentication over HTTP, as an OAuth resource server.
//!
//! ```no_run
//! use mcp_runtime::{Caller, auth::Auth, prelude::*};
//!
//! /// Say who is calling.
//! #[tool(scopes("profile"))]
//! fn whoami(caller: &Caller) -> String {
//!     caller.id().to_owned()
//! }
//!
//! fn main() -> ExitCode {
//!     let auth = Auth::jwt("https://login.example.com", "https://mcp.example.com/mcp");
//!     server![whoami].auth(auth).run()
//! }
//! ```

mod authenticator;
mod claims;
mod denial;
#[cfg(feature = "cli")]
pub(crate) mod diagnosis;
mod introspection;
mod issuer;
mod jwt;
mod keys;
mod memory;
mod mistakes;
mod scopes;
mod signature;
mod source;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::authenticator::Authenticator;
use self::introspection::Credentials;
use self::scopes::Scopes;
use self::source::{Method, OAuth, Refine, Source, Verdict, Verify};
use crate::Caller;

/// How callers over HTTP prove who they are. Set it with [`Server::auth`](crate::Server::auth).
/// A mistake in it stops the server from serving HTTP.
#[derive(Clone)]
#[must_use = "this does nothing until it is given to `Server::auth`"]
pub struct Auth {
    /// Never empty.
    sources: Vec<Source>,
    scopes: Scopes,
}

/// Where tokens come from.
impl Auth {
    /// Accepts the JSON Web Tokens that `issuer` signs for `resource`, and tells clients to get
    /// them there. Its keys are found through its metadata, and followed as they rotate.
    ///
    /// `issuer` is spelt exactly as in the tokens' `iss`. `resource` is the endpoint's URL as
    /// clients know it, which must be in their `aud`.
    pub fn jwt(issuer: impl Into<String>, resource: impl Into<String>) -> Self {
        Self::by(Method::Jwt(OAuth { issuer: issuer.into(), resource: resource.into() }))
    }

    /// Like [`Auth::jwt`], for opaque tokens: the server asks the issuer about each one (RFC 7662).
    /// `client_id` and `client_secret` are what the issuer gave this server for that.
    pub fn introspection(
        issuer: impl Into<String>,
        resource: impl Into<String>,
        client_id: impl Into<String>,
        client_secret: impl Into<String>,
    ) -> Self {
        let oauth = OAuth { issuer: issuer.into(), resource: resource.into() };
        // A secret that was kept in a file often ends with a line break.
        let secret = client_secret.into().trim().into();
        Self::by(Method::Introspection(oauth, Credentials { id: client_id.into(), secret }))
    }

    /// Accepts the one token that is in this environment variable. Whoever has it is the caller
    /// `token`, and has every scope.
    pub fn token_from_env(variable: impl Into<String>) -> Self {
        Self::by(Method::Token(variable.into()))
    }

    /// Accepts the tokens that your own [`Verifier`] does.
    pub fn new(verifier: impl Verifier) -> Self {
        let verifier = Arc::new(verifier);
        Self::by(Method::Custom(Arc::new(move |token| {
            let verifier = verifier.clone();
            Box::pin(async move { verifier.verify(&token).await })
        })))
    }

    /// Also accepts the tokens that `other` does. A JWT goes to the [`Auth::jwt`] that its `iss`
    /// names, and any other token to the one [`Auth::introspection`] or [`Auth::new`].
    ///
    /// With more than one issuer, a [`Caller::id`] is `ISSUER#SUB`. A setting that is made after
    /// this applies to both sides, and [`scopes`](Self::scopes),
    /// [`optional_scopes`](Self::optional_scopes), [`scope_prefix`](Self::scope_prefix) and
    /// [`implies`](Self::implies) always do.
    pub fn or(mut self, other: Self) -> Self {
        self.sources.extend(other.sources);
        self.scopes.merge(other.scopes);
        self
    }

    /// Makes the issuer a family, such as Entra's `/organizations/v2.0`, and accepts only these
    /// tenants of it. A tenant's `iss` has its id as the first part of the path, where the family's
    /// metadata has `{tenantid}`. A [`Caller::id`] is then `ISSUER#SUB`.
    pub fn tenants(self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let ids: Vec<String> = ids.into_iter().map(Into::into).collect();
        self.set(|source| source.tenants.get_or_insert_default().extend(ids.clone()))
    }

    /// Tells clients to get tokens for `resource` from `issuer`, as [`Auth::jwt`] does. This is for
    /// a [`Verifier`] of OAuth tokens, which must itself check that they are for this server. To
    /// accept a second issuer, use [`or`](Self::or).
    pub fn issuer(self, issuer: impl Into<String>, resource: impl Into<String>) -> Self {
        let oauth = OAuth { issuer: issuer.into(), resource: resource.into() };
        self.set(|source| source.advertised = Some(oauth.clone()))
    }

    /// Has your own code look at each caller whose token has passed, to refuse it or to change its
    /// id or scopes. So a verifier of your own needs no code for keys and signatures.
    ///
    /// It runs for every request, as a [`Verifier`] does. The caller that it gives lasts no longer
    /// than the token, and has the token's claims unless it has some of its own.
    ///
    /// ```
    /// use mcp_runtime::Caller;
    /// use mcp_runtime::auth::{Auth, Rejection};
    ///
    /// async fn staff_only(caller: Caller) -> Result<Caller, Rejection> {
    ///     match caller.claims().get("org_id") {
    ///         Some(org) if org == "org_staff" => Ok(caller.with_scopes(["notes:write"])),
    ///         _ => Err(Rejection::Invalid("Sign in with your staff account.".into())),
    ///     }
    /// }
    /// let auth = Auth::jwt("https://login.example.com", "https://mcp.example.com/mcp");
    /// let auth = auth.refine(staff_only);
    /// ```
    pub fn refine<F>(self, refine: impl Fn(Caller) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Caller, Rejection>> + Send,
    {
        let refine = Arc::new(refine);
        let refine: Refine = Arc::new(move |caller| {
            let refine = refine.clone();
            Box::pin(async move { refine(caller).await })
        });
        self.set(|source| source.refiners.push(refine.clone()))
    }

    fn by(method: Method) -> Self {
        Self { sources: vec![Source::new(method)], scopes: Scopes::default() }
    }

    fn set(mut self, change: impl FnMut(&mut Source)) -> Self {
        self.sources.iter_mut().for_each(change);
        self
    }

    /// Where clients are told to sign in, with no repeats.
    pub(crate) fn issuers(&self) -> Vec<&str> {
        let all = self.sources.iter().filter_map(|it| Some(&*it.advertised.as_ref()?.issuer));
        all.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// What clients ask for tokens for, if there is an issuer.
    pub(crate) fn resource(&self) -> Option<&str> {
        self.sources.iter().find_map(|source| Some(&*source.advertised.as_ref()?.resource))
    }
}

/// What a token must say, and what it grants.
impl Auth {
    /// Also accepts tokens with this `aud`, for an issuer that has its own name for this server.
    pub fn audience(self, audience: impl Into<String>) -> Self {
        self.audience_in("aud", audience)
    }

    /// Also accepts tokens that have `audience` in another claim, such as Cognito's `client_id`,
    /// unless their `aud` is another resource's URL. The client must be one for this server alone.
    pub fn audience_in(self, claim: &str, audience: impl Into<String>) -> Self {
        let audience = audience.into();
        self.set(|source| source.claims.audiences.push((claim.into(), audience.clone())))
    }

    /// Scopes that every request needs. Clients ask for these when they first sign in, and for an
    /// item's own when they come to use it.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.required.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Scopes that clients also ask for when they first sign in, and that a token may lack.
    pub fn optional_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.optional.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Tells clients to ask for each scope with this before it, for an issuer such as Entra, which
    /// is asked for `api://ID/read` and writes `read` in the token. OpenID Connect's own scopes,
    /// such as `openid` and `profile`, get no prefix.
    pub fn scope_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.scopes.prefix = Some(prefix.into());
        self
    }

    /// Also counts the entries of this claim, such as `roles` or `permissions`, as scopes. A name
    /// that starts with `/` is a JSON pointer, as in `/realm_access/roles`.
    pub fn scopes_from(self, claim: &str) -> Self {
        self.set(|source| source.claims.scope_claims.push(claim.into()))
    }

    /// Gives whoever has the scope `broad` the `narrow` ones too, and all that those imply.
    pub fn implies(
        mut self,
        broad: &str,
        narrow: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.scopes.implied.extend(narrow.into_iter().map(|narrow| (broad.into(), narrow.into())));
        self
    }
}

/// How the issuer is followed.
impl Auth {
    /// Reads the keys for JWTs from this URL, and not from the one in the issuer's metadata.
    pub fn jwks_url(self, url: impl Into<String>) -> Self {
        let url = url.into();
        self.set(|source| source.keys.jwks_url = Some(url.clone()))
    }

    /// How often the issuer's keys are read again, and so how long a withdrawn one may still be
    /// accepted. Default: 5 minutes.
    pub fn key_refresh(self, interval: Duration) -> Self {
        self.set(|source| source.keys.refresh = interval)
    }

    /// How long past their refresh the keys are used while the issuer is down. After that,
    /// requests get 503. Default: 1 hour.
    pub fn key_grace(self, time: Duration) -> Self {
        self.set(|source| source.keys.grace = time)
    }

    /// How long the issuer's answer about an opaque token is remembered, and so how long a revoked
    /// one may still be accepted. With zero, every request asks. Default: 1 minute.
    pub fn introspection_cache(self, time: Duration) -> Self {
        self.set(|source| source.memory = Some(time))
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Auth")
            .field("issuers", &self.issuers())
            .field("resource", &self.resource())
            .finish_non_exhaustive()
    }
}

/// Finds out whose a bearer token is. Any async function from a `String` to a
/// `Result<Caller, Rejection>` is one.
///
/// ```
/// use mcp_runtime::auth::{Auth, Rejection};
/// use mcp_runtime::{Caller, prelude::*};
///
/// async fn api_key(token: String) -> Result<Caller, Rejection> {
///     match owner_of(&token).await {
///         Ok(Some(user)) => Ok(Caller::new(user).with_scopes(["notes:read"])),
///         Ok(None) => Err(Rejection::Invalid("The key is unknown.".into())),
///         Err(error) => Err(Rejection::Unavailable(error.to_string())),
///     }
/// }
/// # async fn owner_of(_: &str) -> std::io::Result<Option<String>> { Ok(None) }
/// let server = server![].auth(Auth::new(api_key));
/// ```
pub trait Verifier: Send + Sync + 'static {
    /// Runs for every request, so that a revoked token stops at once. It runs on the same runtime
    /// as async handlers, must not block, and has 30 seconds.
    fn verify(&self, token: &str) -> impl Future<Output = Result<Caller, Rejection>> + Send;
}

impl<F, Verifying> Verifier for F
where
    F: Fn(String) -> Verifying + Send + Sync + 'static,
    Verifying: Future<Output = Result<Caller, Rejection>> + Send,
{
    fn verify(&self, token: &str) -> impl Future<Output = Result<Caller, Rejection>> + Send {
        self(token.to_owned())
    }
}

/// Why a [`Verifier`] gives no caller. If the text quotes the token, that is taken out.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rejection {
    /// The token is no good. The client gets 401 with this text, and signs in again.
    Invalid(String),
    /// The token cannot be checked for now. The client gets 503 and keeps it; the text is logged.
    Unavailable(String),
}
