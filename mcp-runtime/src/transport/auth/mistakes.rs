//! What is wrong with an `Auth`, as far as can be told without asking an issuer.

use std::collections::HashSet;

use super::{Auth, Method, OAuth, Source, claims, issuer, keys};

pub(super) fn mistakes(auth: &Auth) -> Vec<String> {
    let mut mistakes = Vec::new();
    for source in &auth.sources {
        check_urls(source, &mut mistakes);
        check_settings(source, &mut mistakes);
        check_tenants(source, &mut mistakes);
    }
    check_together(auth, &mut mistakes);
    mistakes.extend(auth.scopes.check().err().map(|mistake| format!("in `Auth`, {mistake}")));
    mistakes.dedup();
    mistakes
}

fn check_urls(source: &Source, mistakes: &mut Vec<String>) {
    if let Some(OAuth { issuer, resource }) = &source.advertised {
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
        if issuer.contains(claims::ANY_TENANT) {
            mistakes.push(format!(
                "the issuer of `Auth` is `{issuer}`; give the URL that all tenants share, such as \
                 Entra's with `organizations`, and name those allowed with `Auth::tenants`"
            ));
        }
    }
    if let Some(url) = source.keys.jwks_url.as_ref().filter(|url| issuer::secure(url).is_none()) {
        mistakes.push(format!("`Auth::jwks_url` is `{url}`; use `https`, or `http` on loopback"));
    }
}

fn check_settings(source: &Source, mistakes: &mut Vec<String>) {
    let Source { method, claims, keys, .. } = source;
    let trusted = method.trusted();
    let credentials = match method {
        Method::Introspection(_, credentials) => Some(credentials),
        _ => None,
    };
    let checks = [
        (keys.refresh.is_zero(), "`Auth::key_refresh` is zero; a few minutes is usual"),
        (
            trusted.is_some() && trusted != source.advertised.as_ref(),
            "`Auth::issuer` cannot add an issuer to one that is trusted; join them with `Auth::or`",
        ),
        (
            !matches!(method, Method::Jwt(_))
                && (*keys != keys::Options::default() || source.tenants.is_some()),
            "`tenants`, `jwks_url`, `key_refresh` and `key_grace` are only for `Auth::jwt`; remove \
             them, or set them before `or`",
        ),
        (
            trusted.is_none() && *claims != claims::Options::default(),
            "`audience`, `audience_in` and `scopes_from` are only for `Auth::jwt` and \
             `Auth::introspection`; remove them, or set them before `or`",
        ),
        (
            credentials.is_none() && source.memory.is_some(),
            "`introspection_cache` is only for `Auth::introspection`; remove it, or set it before \
             `or`",
        ),
        (
            credentials.is_some_and(|it| it.id.is_empty() || it.secret.is_empty()),
            "the client id or secret of `Auth::introspection` is empty; register this server with \
             the issuer to get them",
        ),
        (
            claims.audiences.iter().any(|(claim, name)| claim.is_empty() || name.is_empty()),
            "an audience of `Auth` is empty; give the issuer's name for this server",
        ),
        (
            claims.audiences.iter().any(|(claim, _)| claim == "iss"),
            "`Auth::audience_in` has the claim `iss`, which would accept the issuer's tokens for \
             every other server too; use a claim that names this one",
        ),
    ];
    mistakes.extend(checks.into_iter().filter(|(is_made, _)| *is_made).map(|(_, it)| it.into()));
}

fn check_tenants(source: &Source, mistakes: &mut Vec<String>) {
    let (Some(tenants), Method::Jwt(oauth)) = (&source.tenants, &source.method) else { return };
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    if tenants.is_empty() {
        mistakes.push("`Auth::tenants` is empty, so nobody could sign in; name a tenant".into());
    }
    for id in tenants.iter().filter(|id| id.is_empty() || !id.bytes().all(is_plain)) {
        mistakes.push(format!("`Auth::tenants` has {id:?}; give a tenant's id, as in its `iss`"));
    }
    if source.issuer(oauth).of_tenant("").is_none() {
        mistakes.push(format!(
            "`Auth::tenants` needs an issuer with a path, and `{}` has none; join separate issuers \
             with `Auth::or`",
            oauth.issuer
        ));
    }
}

fn check_together(auth: &Auth, mistakes: &mut Vec<String>) {
    let (jwts, others): (Vec<_>, Vec<_>) =
        auth.sources.iter().partition(|source| matches!(source.method, Method::Jwt(_)));
    if others.len() > 1 {
        mistakes.push(
            "`Auth::or` joins more than one method that is not `Auth::jwt`, and an opaque token \
             does not say which it is for; tell them apart in one `Verifier`"
                .into(),
        );
    }
    if !jwts.is_empty() && others.iter().any(|source| matches!(source.method, Method::Token(_))) {
        mistakes.push(
            "`Auth::token_from_env` is for a server with one caller, so `Auth::or` cannot join it; \
             check the token in a `Verifier`, which gives it an id and scopes"
                .into(),
        );
    }
    let mut seen = HashSet::new();
    for source in jwts {
        let issuers: HashSet<_> = source.accepted_issuers().into_iter().collect();
        if let Some(issuer) = issuers.intersection(&seen).next() {
            mistakes.push(format!("`Auth::or` has the issuer `{issuer}` twice; remove one"));
        }
        seen.extend(issuers);
    }
    let mut resources =
        auth.sources.iter().filter_map(|it| Some(&*it.advertised.as_ref()?.resource));
    if let Some(first) = resources.next()
        && let Some(other) = resources.find(|other| *other != first)
    {
        mistakes.push(format!(
            "`Auth::or` has the resources `{first}` and `{other}`; give each issuer the endpoint's \
             one URL, and any other name with `Auth::audience`"
        ));
    }
}
