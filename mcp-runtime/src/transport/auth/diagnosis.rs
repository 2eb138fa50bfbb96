//! What `check-auth` finds out: whether clients can sign in at each issuer, and what the server
//! makes of a token. Reading an issuer blocks.

use serde_json::Value;

use super::authenticator::{self, Check};
use super::issuer::Issuer;
use super::signature::{Key, Token};
use super::{Auth, Authenticator, Method, Rejection, Source, claims};
use crate::SetupError;
use crate::base::json::one_or_many;

pub(crate) const MOST_TOKEN_BYTES: usize = authenticator::MOST_TOKEN_BYTES;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Level {
    Fine,
    /// Some clients cannot sign in, or need a person's help.
    Warning,
    /// No client that follows the specification can get in.
    Error,
}

/// What was found about one subject.
pub(crate) struct Report {
    pub(crate) subject: String,
    pub(crate) findings: Vec<(Level, String)>,
}

pub(crate) struct Diagnosis {
    auth: Auth,
    authenticator: Authenticator,
}

impl Diagnosis {
    pub(crate) fn new(auth: Auth) -> Result<Self, SetupError> {
        Ok(Self { authenticator: Authenticator::new(&auth)?, auth })
    }

    pub(crate) fn set_up(&self) -> Vec<Report> {
        let mut server = Report::on("This server");
        let scopes = self.auth.scopes.at_sign_in();
        match self.auth.resource() {
            Some(resource) if scopes.is_empty() => server.fine(format!(
                "Clients ask for a token for {resource}, and name no scope. If the issuer needs \
                 one, set `Auth::scopes` or `Auth::optional_scopes`."
            )),
            Some(resource) => server.fine(format!(
                "Clients ask for a token for {resource}, with the scopes: {}.",
                scopes.join(" ")
            )),
            None => server.fine("It names no issuer, so each client must be given its token."),
        }
        if self.auth.issuers().len() > 1 {
            server.warning("It has several issuers, and most clients sign in at the first.");
        }
        let issuers = self.auth.sources.iter().filter_map(|source| self.issuer(source, &scopes));
        [server].into_iter().chain(issuers).collect()
    }

    fn issuer(&self, source: &Source, scopes: &[String]) -> Option<Report> {
        let issuer = source.issuer(source.advertised.as_ref()?);
        let mut report = Report::on(format!("The issuer {}", issuer.url));
        match issuer.search(|place, metadata| Ok((place.to_owned(), metadata))) {
            Ok((place, metadata)) => {
                report.fine(format!("Its metadata is at {place}."));
                report.sign_in(&issuer, &metadata);
                report.scopes(&metadata, scopes);
            }
            Err(cause) => {
                report.error(format!("Clients will find no metadata: {cause}."));
                // Anything else would be looked up in the metadata, and fail in the same way.
                if source.keys.jwks_url.is_none() {
                    return Some(report);
                }
            }
        }
        match (&source.method, &self.authenticator.other) {
            (Method::Jwt(_), _) => report.keys(issuer.read_keys(source.keys.jwks_url.as_deref())),
            (_, Some((Check::Introspection(introspection), _))) => {
                match introspection.ask("not-a-token") {
                    Ok(_) => report.fine("It answers this server's questions about tokens."),
                    Err(cause) => report.error(format!("Tokens cannot be checked: {cause}.")),
                }
            }
            _ => {}
        }
        Some(report)
    }

    /// Checks a token as the server would. The report never holds the token.
    pub(crate) async fn token(&self, token: &str) -> Report {
        let mut report = Report::on("The token");
        match Token::parse(token) {
            Some(Token { claims, .. }) => {
                let telling = ["iss", "aud", "sub", "client_id", "azp", "scope", "scp"];
                let telling = telling.into_iter().chain(["roles", "permissions"]);
                let present = telling.filter(|name| claims.contains_key(*name));
                let shown: Vec<_> = present.map(|name| claims::show(&claims, name)).collect();
                report.fine(format!("It is a JWT, which says:\n{}", shown.join("\n")));
            }
            None => report.fine("It is opaque, or at least not a signed JWT."),
        }
        self.authenticator.upkeep().for_each(|work| drop(tokio::spawn(work)));
        let caller = match self.authenticator.decide(token).await {
            Ok(caller) => caller,
            Err(denial) => {
                report.error(match denial.rejection {
                    Rejection::Invalid(_) => format!("It gets 401. {denial}"),
                    Rejection::Unavailable(_) => format!("It gets 503: {denial}."),
                });
                return report;
            }
        };
        let (id, scopes) = (caller.id(), caller.scopes());
        report.fine(match caller.is_one_of_many() {
            true => format!("Its caller is {id:?}, with the scopes {scopes:?}."),
            false => format!("Its caller is {id:?}, with every scope."),
        });
        if let Some(left) = caller.time_left() {
            report.fine(format!("It expires in {} seconds.", left.as_secs()));
        }
        match self.auth.scopes.required.iter().all(|scope| caller.has_scope(scope)) {
            true => report.fine("It is accepted."),
            false => {
                report.error(format!("It gets 403. {}", self.authenticator.missing_scopes(&caller)))
            }
        }
        report
    }
}

/// Whether the metadata's list under `key` has `entry`, or `None` if there is no such list.
fn lists(metadata: &Value, key: &str, entry: &str) -> Option<bool> {
    Some(one_or_many(metadata.get(key)?).iter().any(|it| it == entry))
}

impl Report {
    fn on(subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), findings: Vec::new() }
    }

    fn fine(&mut self, text: impl Into<String>) {
        self.findings.push((Level::Fine, text.into()));
    }

    fn warning(&mut self, text: impl Into<String>) {
        self.findings.push((Level::Warning, text.into()));
    }

    fn error(&mut self, text: impl Into<String>) {
        self.findings.push((Level::Error, text.into()));
    }

    /// What a client needs of the metadata, to register and to get a token.
    fn sign_in(&mut self, issuer: &Issuer, metadata: &Value) {
        if issuer.is_family {
            self.warning(
                "Its metadata names no single issuer, so a client that checks the name refuses \
                 it. Such a client must be set up with its own tenant's issuer.",
            );
        }
        for key in ["authorization_endpoint", "token_endpoint"] {
            if metadata[key].as_str().is_none() {
                self.error(format!("It has no `{key}`, so clients cannot sign in."));
            }
        }
        if lists(metadata, "response_types_supported", "code") != Some(true) {
            self.error("Its `response_types_supported` lacks `code`, which clients sign in with.");
        }
        if lists(metadata, "code_challenge_methods_supported", "S256") != Some(true) {
            self.error(
                "Its `code_challenge_methods_supported` lacks `S256`, so a client that follows \
                 the specification refuses to sign in. Turn on PKCE at the issuer.",
            );
        }
        let takes_documents = metadata["client_id_metadata_document_supported"] == true;
        match (takes_documents, metadata["registration_endpoint"].is_string()) {
            (true, true) => self.fine("Clients register by metadata document, or dynamically."),
            (true, false) => self.fine("Clients register by metadata document."),
            (false, true) => self.fine("Clients register dynamically."),
            (false, false) => self.warning(
                "It has neither `client_id_metadata_document_supported` nor a \
                 `registration_endpoint`. Register each client yourself, and give its users the id.",
            ),
        }
        if lists(metadata, "token_endpoint_auth_methods_supported", "none") == Some(false) {
            self.warning(
                "Its `token_endpoint_auth_methods_supported` lacks `none`, so a client that has no \
                 secret may be refused.",
            );
        }
        if lists(metadata, "grant_types_supported", "refresh_token") == Some(false) {
            self.warning(
                "Its `grant_types_supported` lacks `refresh_token`, so users must sign in again \
                 whenever a token expires.",
            );
        }
    }

    fn scopes(&mut self, metadata: &Value, asked: &[String]) {
        let is_unlisted = |scope: &&str| lists(metadata, "scopes_supported", scope) == Some(false);
        let unlisted: Vec<_> = asked.iter().map(String::as_str).filter(is_unlisted).collect();
        if !unlisted.is_empty() {
            self.warning(format!(
                "Its `scopes_supported` lacks {}. Not every issuer lists all its scopes, so make \
                 sure that it knows these.",
                unlisted.join(" ")
            ));
        }
    }

    fn keys(&mut self, entries: Result<Vec<Value>, String>) {
        match entries.map(|entries| entries.iter().filter_map(Key::new).count()) {
            Ok(0) => self.error("It has no RSA, P-256, P-384 or Ed25519 key for signatures."),
            Ok(count) => self.fine(format!("This server can use {count} of its keys.")),
            Err(cause) => self.error(format!("Its keys cannot be read: {cause}.")),
        }
    }
}
