//! From a token to its caller, by whichever method the author chose.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use subtle::ConstantTimeEq;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::jwt::{self, Jwt};
use super::{Auth, Method, OAuth, Rejection, Verify, invalid, issuer};
use crate::base::sync::race;
use crate::model::access::Access;
use crate::{Caller, SetupError};

const MOST_TOKEN_BYTES: usize = 32 << 10;
const PATIENCE: Duration = Duration::from_secs(30);
const PANICKED: &str = "the verifier panicked";

pub(crate) struct Authenticator {
    check: Check,
    implied: Vec<(String, String)>,
}

enum Check {
    Jwt(Box<Jwt>),
    Token(String, Arc<Caller>),
    /// With the server's main runtime, as a connection's own is unfit for an author's code.
    Custom(Verify, Handle),
}

impl Authenticator {
    pub(crate) fn new(auth: &Auth) -> Result<Self, SetupError> {
        SetupError::unless_empty(&mistakes(auth))?;
        let check = match &auth.method {
            Method::Jwt(oauth) => Check::Jwt(Box::new(Jwt::new(oauth, &auth.jwt))),
            Method::Token(variable) => {
                Check::Token(read_token(variable)?, Arc::new(Caller::with_every_scope("token")))
            }
            Method::Custom(verify) => Check::Custom(verify.clone(), Handle::current()),
        };
        Ok(Self { check, implied: auth.implied.clone() })
    }

    /// Starts what must run for as long as the server does.
    pub(crate) fn start(&self, serving: &crate::transport::wind_down::Serving) {
        if let Check::Jwt(jwt) = &self.check {
            serving.spawn(Box::pin(jwt.keys.clone().follow()));
        }
    }

    pub(crate) async fn identify(&self, token: &str) -> Result<Arc<Caller>, Rejection> {
        if token.len() > MOST_TOKEN_BYTES {
            return Err(invalid(format!("The token is longer than {MOST_TOKEN_BYTES} bytes.")));
        }
        let unavailable = |cause: &str| Err(Rejection::Unavailable(cause.into()));
        let mut checking = pin!(self.check(token));
        let checking = poll_fn(|task| {
            catch_unwind(AssertUnwindSafe(|| checking.as_mut().poll(task)))
                .unwrap_or_else(|_| Poll::Ready(unavailable(PANICKED)))
        });
        let waiting = async {
            tokio::time::sleep(PATIENCE).await;
            tracing::warn!("cannot check a token: it took longer than {PATIENCE:?}");
            unavailable("it took too long")
        };
        let caller = race(checking, waiting).await?;
        match caller.time_left() {
            Some(Duration::ZERO) => Err(invalid(jwt::EXPIRED)),
            _ => Ok(caller),
        }
    }

    async fn check(&self, token: &str) -> Result<Arc<Caller>, Rejection> {
        match &self.check {
            Check::Jwt(jwt) => jwt.verify(token, |caller| self.widen(caller)).await,
            Check::Token(right, caller) => bool::from(right.as_bytes().ct_eq(token.as_bytes()))
                .then(|| caller.clone())
                .ok_or_else(|| invalid("The token is not this server's.")),
            Check::Custom(verify, runtime) => {
                let redact = |text: String| {
                    crate::base::secrets::scrub(&text.replace(token, "(token)")).into_owned()
                };
                // In a set, which stops it if the request is dropped.
                let mut verifying = JoinSet::new();
                verifying.spawn_on(verify(token.into()), runtime);
                let verdict = verifying.join_next().await.and_then(Result::ok);
                match verdict.unwrap_or_else(|| Err(Rejection::Unavailable(PANICKED.into()))) {
                    Ok(caller) => Ok(Arc::new(self.widen(caller))),
                    Err(Rejection::Invalid(reason)) => Err(invalid(redact(reason))),
                    Err(Rejection::Unavailable(cause)) => {
                        let cause = redact(cause);
                        tracing::warn!("cannot check a token: {cause}");
                        Err(Rejection::Unavailable(cause))
                    }
                }
            }
        }
    }

    /// Adds the scopes that the caller's own imply.
    fn widen(&self, mut caller: Caller) -> Caller {
        while let Some((_, narrow)) = (self.implied.iter())
            .find(|(broad, narrow)| caller.has_scope(broad) && !caller.has_scope(narrow))
        {
            caller = caller.with_scopes([narrow]);
        }
        caller
    }
}

fn read_token(variable: &str) -> Result<String, SetupError> {
    let value = std::env::var_os(variable).unwrap_or_default();
    // A secret that was kept in a file often ends with a line break.
    let token = value.to_string_lossy().trim().to_owned();
    crate::base::secrets::remember(&token);
    let fault = match &token {
        token if token.is_empty() => "is unset or empty",
        token if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            "has a space, or a character that is not ASCII"
        }
        _ => return Ok(token),
    };
    Err(SetupError(format!(
        "{variable} {fault}; set it to the token that callers must send, such as one from \
         `openssl rand -hex 32`"
    )))
}

fn mistakes(auth: &Auth) -> Vec<String> {
    let mut mistakes = Vec::new();
    if let Some(OAuth { issuer, resource }) = &auth.oauth {
        for (what, url, example) in [
            ("issuer", issuer, "https://login.example.com"),
            ("resource", resource, "https://mcp.example.com/mcp"),
        ] {
            if issuer::secure(url).is_none_or(|url| url.query().is_some()) {
                mistakes.push(format!(
                    "the {what} of `Auth` is `{url}`; write it like `{example}`, with no query or \
                     fragment, and with `http` only on loopback"
                ));
            }
        }
    }
    let jwt::Options { jwks_url, refresh, .. } = &auth.jwt;
    if let Some(url) = jwks_url.as_ref().filter(|url| issuer::secure(url).is_none()) {
        mistakes.push(format!("`Auth::jwks_url` is `{url}`; use `https`, or `http` on loopback"));
    }
    if refresh.is_zero() {
        mistakes.push("`Auth::key_refresh` is zero; a few minutes is usual".into());
    }
    if matches!(&auth.method, Method::Jwt(trusted) if auth.oauth.as_ref() != Some(trusted)) {
        let remedy = "remove it, or check several issuers' tokens in a `Verifier` of your own";
        mistakes.push(format!("`Auth::issuer` cannot add an issuer to `Auth::jwt`; {remedy}"));
    }
    if !matches!(auth.method, Method::Jwt(_)) && auth.jwt != jwt::Options::default() {
        let options = "`audience`, `jwks_url`, `key_refresh` and `key_grace`";
        mistakes.push(format!("{options} are only for `Auth::jwt`; remove them"));
    }
    let implied = auth.implied.iter().flat_map(|(broad, narrow)| [broad, narrow]);
    let scopes = auth.scopes.iter().chain(implied).cloned().collect();
    let checked = Access { scopes, ..Access::default() }.check();
    mistakes.extend(checked.err().map(|mistake| format!("in `Auth`, {mistake}")));
    mistakes
}
