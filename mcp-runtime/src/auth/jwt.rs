//! Checks a JSON Web Token, and reads its caller from its claims.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use jsonwebtoken::crypto::{CryptoProvider, aws_lc};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Header, Validation, dangerous};
use serde_json::{Map, Value};

use super::keys::{KeySet, Keys};
use super::{OAuth, Rejection, invalid};
use crate::Caller;
use crate::json::one_or_many;

pub(super) const EXPIRED: &str = "The token has expired.";
const MALFORMED: &str = "The token is not a signed JWT.";

type Claims = Map<String, Value>;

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
    rules: Validation,
}

impl Jwt {
    pub(super) fn new(oauth: &OAuth, options: &Options) -> Self {
        // The library has no default if another crate turns on its second provider.
        if CryptoProvider::try_get_default().is_none() {
            let _ = aws_lc::DEFAULT_PROVIDER.install_default();
        }
        // Clients differ on the final slash of the resource that they ask for.
        let bare = oauth.resource.trim_end_matches('/');
        let mut rules = Validation::default();
        rules.set_audience(&[&[bare.into(), format!("{bare}/")], &options.audiences[..]].concat());
        rules.set_issuer(&[&oauth.issuer]);
        rules.set_required_spec_claims(&["iss", "aud", "exp"]);
        // The leeway is for a fresh token's `nbf`. `Authenticator` holds a caller to its expiry.
        (rules.validate_nbf, rules.leeway) = (true, 60);
        Self { keys: Arc::new(Keys::new(&oauth.issuer, options)), oauth: oauth.clone(), rules }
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
            let header = jsonwebtoken::decode_header(token).map_err(|_| invalid(MALFORMED))?;
            if header.alg.family() == AlgorithmFamily::Hmac {
                return Err(self.explain(&ErrorKind::InvalidAlgorithm));
            }
            if let Some(set) = set
                && let Some(claims) = self.decode(token, &header, &set)?
            {
                let caller = Arc::new(finish(caller(claims)?));
                set.remember(token, &caller);
                return Ok(caller);
            }
            // Another issuer's token is no reason to trouble this one.
            let unproven: Claims =
                dangerous::insecure_decode_claims(token).map_err(|_| invalid(MALFORMED))?;
            if unproven.get("iss").is_none_or(|issuer| *issuer != self.oauth.issuer) {
                return Err(self.explain(&ErrorKind::InvalidIssuer));
            }
            self.keys.after(&reading, arrived).await?;
        }
    }

    /// `None` if the key that signed the token may be one that is not in `set`.
    fn decode(
        &self,
        token: &str,
        header: &Header,
        set: &KeySet,
    ) -> Result<Option<Claims>, Rejection> {
        let rules = Validation { algorithms: vec![header.alg], ..self.rules.clone() };
        let mut fault = None;
        for key in set.keys.iter().filter(|key| header.kid.is_none() || key.id == header.kid) {
            if !key.algorithms.contains(&header.alg) {
                fault.get_or_insert(ErrorKind::InvalidAlgorithm);
                continue;
            }
            match jsonwebtoken::decode(token, &key.public, &rules).map_err(|it| it.into_kind()) {
                Ok(decoded) => return Ok(Some(decoded.claims)),
                Err(kind @ ErrorKind::InvalidSignature) => fault = Some(kind),
                Err(kind) => return Err(self.explain(&kind)),
            }
        }
        fault.filter(|_| header.kid.is_some()).map_or(Ok(None), |kind| Err(self.explain(&kind)))
    }

    /// In words of our own, since the library's may quote the token.
    fn explain(&self, fault: &ErrorKind) -> Rejection {
        let OAuth { issuer, resource } = &self.oauth;
        invalid(match fault {
            ErrorKind::ExpiredSignature => EXPIRED.into(),
            ErrorKind::ImmatureSignature => "The token is not valid yet.".into(),
            ErrorKind::InvalidIssuer => format!("The token's issuer is not `{issuer}`."),
            ErrorKind::InvalidAudience => format!("The token's audience is not `{resource}`."),
            ErrorKind::InvalidSignature => "The token's signature is wrong.".into(),
            ErrorKind::InvalidAlgorithm => {
                "The token's algorithm is not that of its issuer's public key.".into()
            }
            ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim) => {
                format!("The token has no valid `{claim}`.")
            }
            _ => MALFORMED.into(),
        })
    }
}

fn caller(claims: Claims) -> Result<Caller, Rejection> {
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
    let seconds = claims.get("exp").and_then(Value::as_f64);
    let expiry = seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since))
        .ok_or_else(|| invalid("The token has no valid `exp`."))?;
    Ok(Caller::new(subject).with_scopes(scopes).with_expiry(expiry).with_claims(claims))
}
