//! From what an issuer says of a token to its caller. JWTs and introspection share these rules.

use std::time::{Duration, SystemTime};

use serde_json::{Map, Value};

use super::denial::Denial;
use super::{OAuth, Source};
use crate::Caller;
use crate::base::json::one_or_many;
use crate::protocol::error::excerpt;

pub(super) type Claims = Map<String, Value>;

pub(super) const EXPIRED: &str = "The token has expired.";
/// Stands for any tenant, in the issuer that a family's metadata and keys name.
pub(super) const ANY_TENANT: &str = "{tenantid}";

/// How far the issuer's clock may be ahead, for a fresh token's `nbf`.
const LEEWAY: Duration = Duration::from_secs(60);

/// What issuers call the other things that they sign, in lower case and without `+jwt`.
const OTHER_TYPES: [&str; 14] = [
    "id",
    "id_token",
    "refresh",
    "refresh_token",
    "rt",
    "offline",
    "logout",
    "secevent",
    "dpop",
    "oauth-id-jag",
    "oauth-authz-req",
    "client-authentication",
    "token-introspection",
    "jwk-set",
];

#[derive(Clone, Default, PartialEq)]
pub(super) struct Options {
    /// Each claim that may name this server, with the name.
    pub(super) audiences: Vec<(String, String)>,
    pub(super) scope_claims: Vec<String>,
}

/// What one issuer's tokens must say.
pub(super) struct Rules {
    /// Each `iss` that is accepted, which is one for each tenant of a family.
    pub(super) issuers: Vec<String>,
    resource: String,
    options: Options,
    /// Whether a caller's id names the issuer, as two issuers may use the same `sub`.
    qualifies_ids: bool,
}

impl Rules {
    pub(super) fn new(oauth: &OAuth, source: &Source, has_other_issuers: bool) -> Self {
        // Clients differ on the final slash of the resource that they ask for.
        let bare = oauth.resource.trim_end_matches('/');
        let mut options = source.claims.clone();
        options
            .audiences
            .splice(..0, [bare.into(), format!("{bare}/")].map(|it| ("aud".into(), it)));
        Self {
            issuers: source.accepted_issuers(),
            resource: oauth.resource.clone(),
            options,
            qualifies_ids: has_other_issuers || source.tenants.is_some(),
        }
    }

    /// The token's `iss`, if it is one of those accepted.
    pub(super) fn issuer(&self, claims: &Claims) -> Option<&str> {
        let given = claims.get("iss")?.as_str()?;
        self.issuers.iter().find(|issuer| *issuer == given).map(String::as_str)
    }

    /// The caller of a token whose claims are known to come from `issuer`.
    pub(super) fn caller(&self, issuer: &str, claims: Claims) -> Result<Caller, Denial> {
        for name in ["typ", "token_use", "token_type"] {
            check_type(name, claims.get(name).and_then(Value::as_str))?;
        }
        self.check_audience(&claims)?;
        let (now, expiry) = (SystemTime::now(), time(&claims, "exp")?);
        if let Some(Ok(age)) = expiry.map(|expiry| now.duration_since(expiry)) {
            let evidence = format!("Its `exp` was {} seconds ago.", age.as_secs());
            return Err(Denial::invalid(EXPIRED).because(evidence));
        }
        let wait = time(&claims, "nbf")?.and_then(|start| start.duration_since(now).ok());
        if let Some(wait) = wait.filter(|wait| *wait > LEEWAY) {
            let evidence = format!("Its `nbf` is {} seconds ahead of this clock.", wait.as_secs());
            return Err(Denial::invalid("The token is not valid yet.").because(evidence));
        }
        check_unbound(&claims)?;
        // The client's id is no substitute: all the users of one app would become one caller.
        let subject = claims.get("sub").and_then(Value::as_str).filter(|id| !id.is_empty());
        let subject =
            subject.ok_or_else(|| Denial::invalid("The token has no `sub` to say whose it is."))?;
        // No issuer's URL has a `#`, so no choice of `sub` gives the id of another issuer's caller.
        let id = if self.qualifies_ids { format!("{issuer}#{subject}") } else { subject.into() };
        // A role is not split at spaces, or "former admin" would grant "admin".
        let rights = self.options.scope_claims.iter().filter_map(|name| find(&claims, name));
        let rights = rights.flat_map(one_or_many).filter_map(Value::as_str);
        let caller = Caller::new(id).with_scopes(scopes(&claims).chain(rights)).with_claims(claims);
        Ok(expiry.into_iter().fold(caller, Caller::with_expiry))
    }

    fn check_audience(&self, claims: &Claims) -> Result<(), Denial> {
        let audiences = &self.options.audiences;
        let stated = texts(claims, "aud");
        // One client may get tokens for several resources, so a URI in `aud` overrules other claims.
        let names_a_resource =
            stated.iter().flatten().any(|name| name.contains("://") || name.starts_with("urn:"));
        let matches = |(claim, name): &(String, String)| {
            (claim == "aud" || !names_a_resource)
                && texts(claims, claim).is_some_and(|given| given.contains(&name.as_str()))
        };
        if audiences.iter().any(matches) {
            return Ok(());
        }
        let mut names: Vec<_> = audiences.iter().map(|(claim, _)| claim.as_str()).collect();
        names.extend(["client_id", "azp"].into_iter().filter(|name| claims.contains_key(*name)));
        names.sort_unstable();
        names.dedup();
        let came: Vec<_> = names.iter().map(|name| show(claims, name)).collect();
        // The first is the resource, and the second is that with a slash.
        let wanted = audiences[..1].iter().chain(&audiences[2..]);
        let wanted: Vec<_> = wanted.map(|(claim, name)| format!("`{claim}` {name:?}")).collect();
        let denial = match stated {
            Some(_) => Denial::invalid(format!("The token's audience is not `{}`.", self.resource)),
            None => lacks("aud"),
        };
        Err(denial.because(format!(
            "It has {}, and this server expects {}. Have the issuer name this server, or give its \
             own name for it to `Auth::audience` or `Auth::audience_in`.",
            came.join(" and "),
            wanted.join(" or ")
        )))
    }
}

/// The scopes that the client was granted. Issuers differ on the claim's name, and on whether it
/// is a list or spaced text.
pub(super) fn scopes(claims: &Claims) -> impl Iterator<Item = &str> {
    let granted = ["scope", "scp"].into_iter().filter_map(|name| claims.get(name));
    granted.flat_map(one_or_many).filter_map(Value::as_str).flat_map(str::split_ascii_whitespace)
}

/// Refuses what `field` marks as something other than an access token. An unknown type passes,
/// since most issuers give their access tokens no type of their own.
pub(super) fn check_type(field: &str, stated: Option<&str>) -> Result<(), Denial> {
    let Some(stated) = stated else { return Ok(()) };
    let name = stated.to_ascii_lowercase();
    match OTHER_TYPES.contains(&name.trim_start_matches("application/").trim_end_matches("+jwt")) {
        true => Err(Denial::invalid("The token is not a bearer access token.")
            .because(format!("It has `{field}` {:?}.", excerpt(stated)))),
        false => Ok(()),
    }
}

/// A bound token is meant to be useless without its key, and this server checks no proof of that.
fn check_unbound(claims: &Claims) -> Result<(), Denial> {
    let bond = match claims.get("cnf").and_then(Value::as_object) {
        Some(binding) if binding.contains_key("jkt") => "a DPoP key",
        Some(binding) if binding.contains_key("x5t#S256") => "a certificate",
        Some(binding) if !binding.is_empty() => "a key",
        _ => return Ok(()),
    };
    Err(Denial::invalid(format!("The token is bound to {bond}, so it is not a bearer token.")))
}

pub(super) fn wrong_issuer(claims: &Claims, accepted: &[String]) -> Denial {
    let accepted: Vec<_> = accepted.iter().map(|issuer| format!("{issuer:?}")).collect();
    let (shown, rest) = accepted.split_at(accepted.len().min(5));
    let rest = if rest.is_empty() { String::new() } else { format!(" or {} more", rest.len()) };
    // The client is not told who is accepted, as the tenants of a family are nobody else's business.
    let denial = match texts(claims, "iss") {
        Some(_) => Denial::invalid("The token's issuer is not one that this server accepts."),
        None => lacks("iss"),
    };
    let came = show(claims, "iss");
    denial.because(format!("It has {came}, and this server expects {}{rest}.", shown.join(" or ")))
}

pub(super) fn lacks(claim: &str) -> Denial {
    Denial::invalid(format!("The token has no valid `{claim}`."))
}

/// A claim for the log: short, and as JSON, so that it cannot start a line of its own.
pub(super) fn show(claims: &Claims, name: &str) -> String {
    match find(claims, name) {
        Some(value) => format!("`{name}` {}", excerpt(&value.to_string())),
        None => format!("no `{name}`"),
    }
}

/// The claim with this name, or at this JSON pointer.
fn find<'a>(claims: &'a Claims, name: &str) -> Option<&'a Value> {
    let Some(path) = name.strip_prefix('/') else { return claims.get(name) };
    let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    claims.get(&first.replace("~1", "/").replace("~0", "~"))?.pointer(rest)
}

/// A claim that is one text or several.
fn texts<'a>(claims: &'a Claims, name: &str) -> Option<Vec<&'a str>> {
    one_or_many(find(claims, name)?).iter().map(Value::as_str).collect()
}

fn time(claims: &Claims, name: &str) -> Result<Option<SystemTime>, Denial> {
    let Some(seconds) = claims.get(name) else { return Ok(None) };
    let since = seconds.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = since.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since));
    time.map(Some).ok_or_else(|| lacks(name))
}
