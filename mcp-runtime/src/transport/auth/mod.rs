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
mod issuer;
mod jwt;
mod keys;
mod signature;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::authenticator::Authenticator;
use crate::Caller;
use crate::base::sync::BoxFuture;

/// How callers over HTTP prove who they are. Set it with [`Server::auth`](crate::Server::auth). A mistake in it stops
/// the server from serving HTTP.
#[derive(Clone)]
#[must_use = "this does nothing until it is given to `Server::auth`"]
pub struct Auth {
    method: Method,
    pub(crate) oauth: Option<OAuth>,
    pub(crate) scopes: Vec<String>,
    /// Each scope, with one that it includes.
    implied: Vec<(String, String)>,
    jwt: jwt::Options,
}

#[derive(Clone)]
enum Method {
    Jwt(OAuth),
    /// The name of the variable that holds the token.
    Token(String),
    Custom(Verify),
}

/// A [`Verifier`] with its type erased.
type Verify = Arc<dyn Fn(String) -> BoxFuture<Result<Caller, Rejection>> + Send + Sync>;

/// Where clients get tokens, and what they ask for them for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct OAuth {
    pub(crate) issuer: String,
    pub(crate) resource: String,
}

impl Auth {
    /// Accepts the JSON Web Tokens that `issuer` signs for `resource`, and tells clients to get
    /// them there. Its keys are found through its metadata, and followed as they rotate.
    ///
    /// `issuer` is spelt exactly as in the tokens' `iss`. `resource` is the endpoint's URL as
    /// clients know it, which must be in their `aud`.
    pub fn jwt(issuer: impl Into<String>, resource: impl Into<String>) -> Self {
        let oauth = OAuth { issuer: issuer.into(), resource: resource.into() };
        Self { oauth: Some(oauth.clone()), ..Self::by(Method::Jwt(oauth)) }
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

    fn by(method: Method) -> Self {
        let (scopes, implied, jwt) = Default::default();
        Self { method, oauth: None, scopes, implied, jwt }
    }

    /// Tells clients to get tokens for `resource` from `issuer`, as [`Auth::jwt`] does. This is for
    /// a [`Verifier`] of OAuth tokens, which must itself check that they are for this server.
    /// Giving `Auth::jwt` a second issuer this way is a mistake.
    pub fn issuer(mut self, issuer: impl Into<String>, resource: impl Into<String>) -> Self {
        self.oauth = Some(OAuth { issuer: issuer.into(), resource: resource.into() });
        self
    }

    /// Scopes that every request needs. Clients ask for these when they first sign in, and for an
    /// item's own when they come to use it.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Gives whoever has the scope `broad` the `narrow` ones too, and all that those imply.
    pub fn implies(
        mut self,
        broad: &str,
        narrow: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.implied.extend(narrow.into_iter().map(|narrow| (broad.into(), narrow.into())));
        self
    }

    /// Also accepts JWTs with this `aud`, for an issuer that has its own name for this server.
    pub fn audience(mut self, audience: impl Into<String>) -> Self {
        self.jwt.audiences.push(audience.into());
        self
    }

    /// Reads the keys for JWTs from this URL, and not from the one in the issuer's metadata.
    pub fn jwks_url(mut self, url: impl Into<String>) -> Self {
        self.jwt.jwks_url = Some(url.into());
        self
    }

    /// How often the issuer's keys are read again, and so how long a withdrawn one may still be
    /// accepted. Default: 5 minutes.
    pub fn key_refresh(mut self, interval: Duration) -> Self {
        self.jwt.refresh = interval;
        self
    }

    /// How long past their refresh the keys are used while the issuer is down. After that,
    /// requests get 503. Default: 1 hour.
    pub fn key_grace(mut self, time: Duration) -> Self {
        self.jwt.grace = time;
        self
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Auth").field("oauth", &self.oauth).finish_non_exhaustive()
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

fn invalid(reason: impl Into<String>) -> Rejection {
    Rejection::Invalid(reason.into())
}
