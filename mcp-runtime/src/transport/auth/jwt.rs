//! Checks a JSON Web Token, and reads its caller from its claims.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;

use super::keys::{KeySet, Keys};
use super::signature::{Algorithm, Claims, Token};
use super::{OAuth, Rejection, invalid};
use crate::Caller;
use crate::base::json::one_or_many;

pub(super) const EXPIRED: &str = "The token has expired.";
const MALFORMED: &str = "The token is not a signed JWT.";
const WRONG_ALGORITHM: &str = "The token's algorithm is not that of its issuer's public key.";

/// How far the issuer's clock may be ahead, for a fresh token's `nbf`.
const LEEWAY: Duration = Duration::from_secs(60);

#[derive(Clone, PartialEq)]
pub(super) struct Options {
    pub(super) audiences: Vec<String>,
    pub(super) jwks_url: Option<String>,
    pub(super) refresh: Duration,
    pub(super) grace: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let (refresh, grace) = (Duration::from_secs(300), Duration::from_secs(3600));
        Self { audiences: Vec::new(), jwks_url: None, refresh, grace }
    }
}

pub(super) struct Jwt {
    pub(super) keys: Arc<Keys>,
    oauth: OAuth,
    audiences: Vec<String>,
}

impl Jwt {
    pub(super) fn new(oauth: &OAuth, options: &Options) -> Self {
        // Clients differ on the final slash of the resource that they ask for.
        let bare = oauth.resource.trim_end_matches('/');
        let audiences = [&[bare.into(), format!("{bare}/")], &options.audiences[..]].concat();
        Self { keys: Arc::new(Keys::new(&oauth.issuer, options)), oauth: oauth.clone(), audiences }
    }

    /// The caller may have expired since it was remembered.
    pub(super) async fn verify(
        &self,
        token: &str,
        finish: impl FnOnce(Caller) -> Caller,
    ) -> Result<Arc<Caller>, Rejection> {
        let arrived = Instant::now();
        loop {
            let (reading, set) = self.keys.current();
            if let Some(caller) = set.as_ref().and_then(|set| set.recall(token)) {
                return Ok(caller);
            }
            let parsed = Token::parse(token).ok_or_else(|| invalid(MALFORMED))?;
            if parsed.header.alg == Algorithm::SharedSecret {
                return Err(invalid(WRONG_ALGORITHM));
            }
            // Before any reading of the keys: another issuer's token is no reason to trouble this one.
            expect(
                &parsed.claims,
                "iss",
                "issuer",
                std::slice::from_ref(&self.oauth.issuer),
                &self.oauth.issuer,
            )?;
            if let Some(set) = set
                && is_signed(&parsed, &set)?
            {
                expect(&parsed.claims, "aud", "audience", &self.audiences, &self.oauth.resource)?;
                let caller = Arc::new(finish(caller(parsed.claims)?));
                set.remember(token, &caller);
                return Ok(caller);
            }
            self.keys.after(&reading, arrived).await?;
        }
    }
}

/// `false` if the key that signed the token may be one that is not in `set`.
fn is_signed(token: &Token<'_>, set: &KeySet) -> Result<bool, Rejection> {
    let named = &token.header.kid;
    let mut keys = set.keys.iter().filter(|key| named.is_none() || key.id == *named);
    if keys.clone().any(|key| key.has_signed(token)) {
        Ok(true)
    } else if named.is_none() || keys.clone().next().is_none() {
        Ok(false)
    } else if keys.any(|key| key.algorithms.contains(&token.header.alg)) {
        Err(invalid("The token's signature is wrong."))
    } else {
        Err(invalid(WRONG_ALGORITHM))
    }
}

/// Checks that a claim, which is one text or several, has one that is `accepted`.
fn expect(
    claims: &Claims,
    name: &str,
    meaning: &str,
    accepted: &[String],
    usual: &str,
) -> Result<(), Rejection> {
    let given = claims.get(name).map(one_or_many).filter(|all| all.iter().all(Value::is_string));
    if given.ok_or_else(|| lacks(name))?.iter().any(|text| accepted.iter().any(|it| text == it)) {
        return Ok(());
    }
    Err(invalid(format!("The token's {meaning} is not `{usual}`.")))
}

fn lacks(claim: &str) -> Rejection {
    invalid(format!("The token has no valid `{claim}`."))
}

fn time(claims: &Claims, name: &str) -> Result<SystemTime, Rejection> {
    let seconds = claims.get(name).and_then(Value::as_f64);
    let since = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    since.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since)).ok_or_else(|| lacks(name))
}

fn caller(claims: Claims) -> Result<Caller, Rejection> {
    let (now, expiry) = (SystemTime::now(), time(&claims, "exp")?);
    if expiry <= now {
        return Err(invalid(EXPIRED));
    }
    if claims.contains_key("nbf") && time(&claims, "nbf")? > now + LEEWAY {
        return Err(invalid("The token is not valid yet."));
    }
    // The client's id is no substitute: all the users of one app would become one caller.
    let subject = claims.get("sub").and_then(Value::as_str).filter(|id| !id.is_empty());
    let subject = subject.ok_or_else(|| invalid("The token has no `sub` to say whose it is."))?;
    if claims.get("cnf").is_some_and(|binding| binding.get("jkt").is_some()) {
        return Err(invalid("The token is bound to a DPoP key, so it is not a bearer token."));
    }
    // Issuers differ on the claim's name, and on whether it is a list or spaced text.
    let granted = ["scope", "scp"].into_iter().filter_map(|name| claims.get(name));
    let texts = granted.flat_map(one_or_many);
    let scopes = texts.filter_map(Value::as_str).flat_map(str::split_ascii_whitespace);
    Ok(Caller::new(subject).with_scopes(scopes).with_expiry(expiry).with_claims(claims))
}
