//! From a token to its caller, by whichever methods the author chose.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use subtle::ConstantTimeEq;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::claims::{self, Rules};
use super::denial::{Denial, Warnings};
use super::introspection::{self, Introspection};
use super::jwt::{self, Jwt};
use super::mistakes::mistakes;
use super::signature::stated_claims;
use super::{Auth, Method, Refine, Rejection, Scopes, Source, Verdict, Verify};
use crate::base::secrets;
use crate::base::sync::{BoxFuture, race};
use crate::protocol::error::excerpt;
use crate::{Caller, SetupError};

pub(super) const MOST_TOKEN_BYTES: usize = 32 << 10;
const PATIENCE: Duration = Duration::from_secs(30);
const PANICKED: &str = "the verifier panicked";

pub(crate) struct Authenticator {
    /// A JWT goes to the one of these that its `iss` names.
    jwts: Vec<(Jwt, Vec<Refine>)>,
    /// Any other token goes here.
    pub(super) other: Option<(Check, Vec<Refine>)>,
    /// Each `iss` that any method accepts.
    issuers: Vec<String>,
    pub(crate) scopes: Scopes,
    /// The server's main runtime, as a connection's own is unfit for an author's code.
    runtime: Handle,
    warnings: Warnings,
}

pub(super) enum Check {
    Introspection(Arc<Introspection>),
    Token(String, Arc<Caller>),
    Custom(Verify),
}

impl Authenticator {
    pub(crate) fn new(auth: &Auth) -> Result<Self, SetupError> {
        SetupError::unless_empty(&mistakes(auth))?;
        let (mut jwts, mut other) = (Vec::new(), None);
        let has_several_issuers = auth.issuers().len() > 1;
        for source in &auth.sources {
            let rules = |oauth| Rules::new(oauth, source, has_several_issuers);
            let refiners = source.refiners.clone();
            let check = match &source.method {
                Method::Jwt(oauth) => {
                    jwts.push((
                        Jwt::new(source.issuer(oauth), &source.keys, rules(oauth)),
                        refiners,
                    ));
                    continue;
                }
                Method::Introspection(oauth, credentials) => {
                    secrets::remember(&credentials.secret);
                    Check::Introspection(Arc::new(Introspection::new(
                        source.issuer(oauth),
                        credentials.clone(),
                        rules(oauth),
                        auth.scopes.clone(),
                        source.memory.unwrap_or(introspection::USUAL_MEMORY),
                    )))
                }
                Method::Token(variable) => {
                    Check::Token(read_token(variable)?, Arc::new(Caller::with_every_scope("token")))
                }
                Method::Custom(verify) => Check::Custom(verify.clone()),
            };
            other = Some((check, refiners));
        }
        let (scopes, warnings) = (auth.scopes.clone(), Warnings::default());
        let issuers = auth.sources.iter().flat_map(Source::accepted_issuers).collect();
        Ok(Self { jwts, other, issuers, scopes, runtime: Handle::current(), warnings })
    }

    /// What must run for as long as the server does.
    pub(crate) fn upkeep(&self) -> impl Iterator<Item = BoxFuture<()>> {
        self.jwts.iter().map(|(jwt, _)| Box::pin(jwt.keys.clone().follow()) as BoxFuture<()>)
    }

    pub(crate) async fn identify(&self, token: &str) -> Result<Arc<Caller>, Rejection> {
        self.decide(token).await.map_err(|denial| {
            self.warnings.report(&denial);
            denial.rejection
        })
    }

    /// Warns of a caller who lacks a scope that every request needs. Unlike the lack of an item's
    /// scope, that is no step of a normal sign-in.
    pub(crate) fn report_missing_scopes(&self, caller: &Caller) {
        self.warnings.report(&self.missing_scopes(caller));
    }

    pub(super) fn missing_scopes(&self, caller: &Caller) -> Denial {
        let (came, required) = (excerpt(&format!("{:?}", caller.scopes())), &self.scopes.required);
        Denial::invalid("The token lacks a scope that every request needs.")
            .because(format!("It has {came}, and this server expects {required:?}."))
    }

    pub(super) async fn decide(&self, token: &str) -> Result<Arc<Caller>, Denial> {
        if token.len() > MOST_TOKEN_BYTES {
            let reason = format!("The token is longer than {MOST_TOKEN_BYTES} bytes.");
            return Err(Denial::invalid(reason));
        }
        let mut checking = pin!(self.check(token));
        let checking = poll_fn(|task| {
            catch_unwind(AssertUnwindSafe(|| checking.as_mut().poll(task)))
                .unwrap_or_else(|_| Poll::Ready(Err(Denial::unavailable(PANICKED))))
        });
        let waiting = async {
            tokio::time::sleep(PATIENCE).await;
            Err(Denial::unavailable(format!("it took longer than {PATIENCE:?}")))
        };
        race(checking, waiting).await
    }

    async fn check(&self, token: &str) -> Result<Arc<Caller>, Denial> {
        let (caller, refiners) = self.verify(token).await?;
        let mut caller = unexpired(caller)?;
        for refine in refiners {
            let refined = self.run(refine(Caller::clone(&caller)), token).await?;
            caller = unexpired(Arc::new(inherit(refined, &caller)))?;
        }
        Ok(caller)
    }

    /// Gives the token to the one method that it is for.
    async fn verify(&self, token: &str) -> Result<(Arc<Caller>, &[Refine]), Denial> {
        for (jwt, refiners) in &self.jwts {
            if let Some(caller) = jwt.recall(token) {
                return Ok((caller, refiners));
            }
        }
        let mut denial = None;
        if !self.jwts.is_empty()
            && let Some(stated) = stated_claims(token)
        {
            for (jwt, refiners) in &self.jwts {
                if let Some(issuer) = jwt.rules.issuer(&stated) {
                    drop(stated);
                    return Ok((jwt.verify(token, issuer, &self.scopes).await?, refiners));
                }
            }
            denial = Some(claims::wrong_issuer(&stated, &self.issuers));
        }
        let Some((check, refiners)) = &self.other else {
            return Err(denial.unwrap_or_else(|| {
                let remedy = "If the issuer's tokens are opaque, use `Auth::introspection`.";
                Denial::invalid(jwt::MALFORMED).because(remedy.into())
            }));
        };
        let caller = match check {
            Check::Introspection(introspection) => {
                introspection.verify(token, &self.issuers).await?
            }
            Check::Token(right, caller) => bool::from(right.as_bytes().ct_eq(token.as_bytes()))
                .then(|| caller.clone())
                .ok_or_else(|| Denial::invalid("The token is not this server's."))?,
            Check::Custom(verify) => Arc::new(self.run(verify(token.into()), token).await?),
        };
        Ok((caller, refiners))
    }

    /// Runs the author's code, and takes the token out of whatever it says.
    async fn run(&self, verifying: Verdict, token: &str) -> Result<Caller, Denial> {
        let redact = |text: String| secrets::scrub(&text.replace(token, "(token)")).into_owned();
        // In a set, which stops it if the request is dropped.
        let mut running = JoinSet::new();
        running.spawn_on(verifying, &self.runtime);
        let verdict = running.join_next().await.and_then(Result::ok);
        let verdict = verdict.ok_or_else(|| Denial::unavailable(PANICKED))?;
        verdict.map(|caller| self.scopes.widen(caller)).map_err(|rejection| {
            Denial::authored(match rejection {
                Rejection::Invalid(reason) => Rejection::Invalid(redact(reason)),
                Rejection::Unavailable(cause) => Rejection::Unavailable(redact(cause)),
            })
        })
    }
}

fn unexpired(caller: Arc<Caller>) -> Result<Arc<Caller>, Denial> {
    match caller.time_left() {
        Some(Duration::ZERO) => Err(Denial::invalid(claims::EXPIRED)),
        _ => Ok(caller),
    }
}

/// A caller that the author made anew still has the token's claims, and lasts no longer than it.
fn inherit(mut refined: Caller, original: &Caller) -> Caller {
    if refined.claims().is_empty() {
        refined = refined.with_claims(original.claims().clone());
    }
    let expiry = refined.expiry().into_iter().chain(original.expiry()).min();
    expiry.into_iter().fold(refined, Caller::with_expiry)
}

fn read_token(variable: &str) -> Result<String, SetupError> {
    let value = std::env::var_os(variable).unwrap_or_default();
    // A secret that was kept in a file often ends with a line break.
    let token = value.to_string_lossy().trim().to_owned();
    secrets::remember(&token);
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
