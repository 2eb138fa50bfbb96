//! Checks that a JSON Web Token comes from its issuer.

use std::sync::Arc;
use std::time::Instant;

use super::claims::{self, ANY_TENANT, Rules};
use super::denial::Denial;
use super::issuer::Issuer;
use super::keys::{self, KeySet, Keys};
use super::scopes::Scopes;
use super::signature::{Algorithm, Key, Token};
use crate::Caller;

pub(super) const MALFORMED: &str = "The token is not a signed JWT.";
const WRONG_ALGORITHM: &str = "The token's algorithm is not that of its issuer's public key.";

pub(super) struct Jwt {
    pub(super) keys: Arc<Keys>,
    pub(super) rules: Rules,
}

impl Jwt {
    pub(super) fn new(issuer: Issuer, options: &keys::Options, rules: Rules) -> Self {
        Self { keys: Arc::new(Keys::new(issuer, options)), rules }
    }

    /// The caller of a token that was verified before. It may have expired since.
    pub(super) fn recall(&self, token: &str) -> Option<Arc<Caller>> {
        self.keys.current().1?.verified.recall(token)
    }

    /// `issuer` is the token's `iss`, and one that `rules` accepts.
    pub(super) async fn verify(
        &self,
        token: &str,
        issuer: &str,
        scopes: &Scopes,
    ) -> Result<Arc<Caller>, Denial> {
        let arrived = Instant::now();
        loop {
            let (reading, set) = self.keys.current();
            if let Some(caller) = self.verify_by(set.as_deref(), token, issuer, scopes)? {
                return Ok(caller);
            }
            self.keys.after(&reading, arrived).await?;
        }
    }

    /// `None` if the token must wait for other keys. It waits as text, since anybody can send one
    /// whose claims take a hundred times as much memory once parsed.
    fn verify_by(
        &self,
        set: Option<&KeySet>,
        text: &str,
        issuer: &str,
        scopes: &Scopes,
    ) -> Result<Option<Arc<Caller>>, Denial> {
        let token = Token::parse(text).ok_or_else(|| {
            let evidence = "It is damaged, or has a `crit` or an `alg` that this server lacks.";
            Denial::invalid(MALFORMED).because(evidence.into())
        })?;
        if token.header.alg == Algorithm::SharedSecret {
            return Err(Denial::invalid(WRONG_ALGORITHM));
        }
        claims::check_type("typ", token.header.typ.as_deref())?;
        let Some(set) = set else { return Ok(None) };
        if !self.is_signed(&token, issuer, set)? {
            return Ok(None);
        }
        if !token.claims.contains_key("exp") {
            return Err(claims::lacks("exp"));
        }
        let caller = Arc::new(scopes.widen(self.rules.caller(issuer, token.claims)?));
        set.verified.remember(text, caller.clone(), 0);
        Ok(Some(caller))
    }

    /// `false` if the key that signed the token may be one that is not in `set`.
    fn is_signed(&self, token: &Token<'_>, issuer: &str, set: &KeySet) -> Result<bool, Denial> {
        let named = &token.header.kid;
        let mut keys = set.keys.iter().filter(|key| named.is_none() || key.id == *named);
        // A family shares one key set, in which a key may be for one tenant alone.
        let may_sign = |key: &Key| {
            let owner = key.issuer.as_ref().filter(|_| self.keys.issuer.is_family);
            owner.is_none_or(|owner| owner == issuer || owner.contains(ANY_TENANT))
        };
        if keys.clone().any(|key| may_sign(key) && key.has_signed(token)) {
            Ok(true)
        } else if named.is_none() || keys.clone().next().is_none() {
            Ok(false)
        } else if !keys.clone().any(may_sign) {
            Err(Denial::invalid("The token is signed with another tenant's key."))
        } else if keys.any(|key| key.algorithms.contains(&token.header.alg)) {
            Err(Denial::invalid("The token's signature is wrong."))
        } else {
            Err(Denial::invalid(WRONG_ALGORITHM))
        }
    }
}
