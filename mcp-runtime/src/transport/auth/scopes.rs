//! The scopes that apply to the whole server, and the names under which clients ask for them.

use indexmap::IndexSet;

use super::claims;
use crate::Caller;
use crate::model::access::Access;

/// OpenID Connect's own scopes, which have the same names at every issuer.
const STANDARD: [&str; 6] = ["openid", "profile", "email", "address", "phone", REFRESH];
/// The specification leaves it to clients to ask for this one.
const REFRESH: &str = "offline_access";
/// Of granted scopes in one challenge. nginx takes 4 KiB of response headers by default.
const MOST_GRANTED_BYTES: usize = 2048;

#[derive(Clone, Default)]
pub(crate) struct Scopes {
    pub(crate) required: Vec<String>,
    pub(super) optional: Vec<String>,
    /// Each scope, with one that it includes.
    pub(super) implied: Vec<(String, String)>,
    pub(super) prefix: Option<String>,
}

impl Scopes {
    pub(super) fn merge(&mut self, other: Self) {
        self.required.extend(other.required);
        self.optional.extend(other.optional);
        self.implied.extend(other.implied);
        self.prefix = self.prefix.take().or(other.prefix);
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let implied = self.implied.iter().flat_map(|(broad, narrow)| [broad, narrow]);
        check(self.required.iter().chain(&self.optional).chain(implied).chain(&self.prefix))
    }

    /// Adds the scopes that the caller's own imply.
    pub(super) fn widen(&self, mut caller: Caller) -> Caller {
        while let Some((_, narrow)) = (self.implied.iter())
            .find(|(broad, narrow)| caller.has_scope(broad) && !caller.has_scope(narrow))
        {
            caller = caller.with_scopes([narrow]);
        }
        caller
    }

    /// What a client asks for when it first signs in.
    pub(crate) fn at_sign_in(&self) -> Vec<String> {
        self.names(self.required.iter().chain(&self.optional).map(String::as_str))
    }

    /// What a client asks for to get the `needed` scopes. Some ask for just what they are told, and
    /// would lose one scope in gaining another, so this has those that `caller` was granted too.
    pub(crate) fn at_step_up(&self, needed: &[&str], caller: Option<&Caller>) -> Vec<String> {
        let granted: Vec<_> = match caller {
            // An issuer would refuse a request for a role, so only the token's own scopes count.
            Some(caller) if caller.claims().contains_key("iss") => {
                claims::scopes(caller.claims()).collect()
            }
            Some(caller) => caller.scopes().iter().map(String::as_str).collect(),
            None => Vec::new(),
        };
        let mut bytes = 0;
        let granted =
            granted.into_iter().filter(|scope| *scope != REFRESH && check([scope]).is_ok());
        let granted = granted.take_while(|scope| {
            bytes += self.name(scope).len() + 1;
            bytes <= MOST_GRANTED_BYTES
        });
        let required = self.required.iter().map(String::as_str);
        self.names(required.chain(needed.iter().copied()).chain(granted))
    }

    fn names<'a>(&self, scopes: impl Iterator<Item = &'a str>) -> Vec<String> {
        scopes.map(|scope| self.name(scope)).collect::<IndexSet<_>>().into_iter().collect()
    }

    fn name(&self, scope: &str) -> String {
        match &self.prefix {
            Some(prefix) if !STANDARD.contains(&scope) && !scope.starts_with(prefix) => {
                format!("{prefix}{scope}")
            }
            _ => scope.into(),
        }
    }
}

fn check(scopes: impl IntoIterator<Item = impl ToString>) -> Result<(), String> {
    let scopes = scopes.into_iter().map(|scope| scope.to_string()).collect();
    Access { scopes, ..Access::default() }.check()
}
