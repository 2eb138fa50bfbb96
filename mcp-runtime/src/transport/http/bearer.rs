//! The HTTP side of authentication: bearer tokens in, and challenges and metadata out.

use std::sync::Arc;

use http::header::{self, HeaderMap, HeaderValue};
use http::request::Parts;
use http::{Method, StatusCode, Uri};

use super::origins;
use super::request::JSON;
use super::response::{self, HttpFailure, Response};
use crate::base::json::object;
use crate::model::access::Access;
use crate::protocol::failure::Failure;
use crate::transport::auth::{Auth, Authenticator, Rejection};
use crate::{Caller, SetupError};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";
const MOST_DESCRIPTION_CHARS: usize = 300;

pub(super) struct Gate {
    pub(super) authenticator: Authenticator,
    /// What every request needs.
    access: Access,
    pub(super) metadata: Option<Metadata>,
}

/// The document that tells a client where to sign in (RFC 9728).
pub(super) struct Metadata {
    /// The host in the server's public URL.
    pub(super) host: String,
    pub(super) paths: Vec<String>,
    url: String,
    json: String,
}

impl Gate {
    pub(super) fn new(auth: &Auth) -> Result<Self, SetupError> {
        let authenticator = Authenticator::new(auth)?;
        let scopes = &authenticator.scopes;
        let describe = |resource| Metadata::new(resource, &auth.issuers(), &scopes.at_sign_in());
        Ok(Self {
            access: Access { scopes: scopes.required.clone(), ..Access::default() },
            metadata: auth.resource().map(describe),
            authenticator,
        })
    }

    /// Finds the request's caller, and takes the token out so that no handler can pass it on.
    pub(super) async fn admit(&self, headers: &mut HeaderMap) -> Result<Arc<Caller>, HttpFailure> {
        let refuse = |status, error: Option<&str>, message: &str| {
            let scopes = self.authenticator.scopes.at_sign_in();
            let challenge = self.challenge(error.map(|code| (code, message)), &scopes);
            HttpFailure::new(status, message).with_challenge(challenge)
        };
        if headers.get_all(header::AUTHORIZATION).iter().nth(1).is_some() {
            let message = "The header `Authorization` is repeated.";
            return Err(refuse(StatusCode::BAD_REQUEST, Some("invalid_request"), message));
        }
        let credentials = headers.remove(header::AUTHORIZATION);
        let Some(token) = credentials.as_ref().and_then(bearer_token) else {
            let message = "This server needs a token, in the header `Authorization: Bearer ...`.";
            return Err(refuse(StatusCode::UNAUTHORIZED, None, message));
        };
        let caller = self.authenticator.identify(token).await.map_err(|why| match why {
            Rejection::Invalid(reason) => {
                refuse(StatusCode::UNAUTHORIZED, Some("invalid_token"), &reason)
            }
            Rejection::Unavailable(_) => HttpFailure::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The server cannot check tokens just now. Try again shortly, with the same one.",
            ),
        })?;
        self.access.check_scopes(Some(&caller)).map_err(|failure| {
            self.authenticator.report_missing_scopes(&caller);
            self.step_up(failure, Some(&caller))
        })?;
        Ok(caller)
    }

    /// Turns a `FailureKind::InsufficientScope` into the refusal that has a client ask for more.
    pub(super) fn step_up(&self, failure: Failure, caller: Option<&Caller>) -> HttpFailure {
        let required: Vec<_> = failure.required_scopes().into_iter().flatten().collect();
        let scopes = self.authenticator.scopes.at_step_up(&required, caller);
        let challenge = self.challenge(Some(("insufficient_scope", &failure.message)), &scopes);
        HttpFailure::of(StatusCode::FORBIDDEN, failure).with_challenge(challenge)
    }

    /// `error` is OAuth's code, and a sentence for people.
    fn challenge(&self, error: Option<(&str, &str)>, scopes: &[String]) -> HeaderValue {
        let (scopes, description) = (scopes.join(" "), error.map(|(_, text)| quotable(text)));
        let parameters = [
            // A challenge needs at least one parameter.
            ("realm", self.metadata.is_none().then_some("MCP")),
            ("error", error.map(|(code, _)| code)),
            ("scope", Some(&*scopes).filter(|scopes| !scopes.is_empty())),
            ("resource_metadata", self.metadata.as_ref().map(|metadata| &*metadata.url)),
            ("error_description", description.as_deref()),
        ];
        let quoted = |(name, value): (&str, Option<&str>)| Some(format!("{name}=\"{}\"", value?));
        let parameters: Vec<_> = parameters.into_iter().filter_map(quoted).collect();
        let challenge = format!("Bearer {}", parameters.join(", "));
        challenge.try_into().expect("scopes and URLs are checked before they get here")
    }
}

/// The start of `text`, in the characters that RFC 6750 allows. `=` goes too, since clients find a
/// parameter by searching the whole header for `name=`.
fn quotable(text: &str) -> String {
    let fit = |c| match c {
        '"' => '\'',
        '\\' | '=' => '?',
        ' '..='~' => c,
        _ if c.is_whitespace() => ' ',
        _ => '?',
    };
    text.chars().take(MOST_DESCRIPTION_CHARS).map(fit).collect()
}

fn bearer_token(credentials: &HeaderValue) -> Option<&str> {
    let (scheme, token) = credentials.to_str().ok()?.trim_ascii().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_ascii())
}

impl Metadata {
    fn new(resource: &str, issuers: &[&str], scopes: &[String]) -> Self {
        let uri: Uri = resource.parse().expect("the authenticator checked it");
        let path = uri.path().trim_end_matches('/');
        let root = resource.trim_end_matches('/').strip_suffix(path).unwrap_or(resource);
        let mut paths = vec![format!("{WELL_KNOWN}{path}"), WELL_KNOWN.into()];
        paths.dedup();
        let mut json = object! {
            "resource": resource,
            "authorization_servers": issuers,
            "bearer_methods_supported": ["header"],
        };
        // Clients ask for all that is listed, so the scopes of single items are left to step-up.
        if !scopes.is_empty() {
            json["scopes_supported"] = scopes.into();
        }
        let (host, url) = (uri.host().unwrap_or_default().into(), format!("{root}{}", paths[0]));
        Self { host, paths, url, json: json.to_string() }
    }

    /// Answers a request for the document, which is public: any page may read it.
    pub(super) fn serve(&self, request: &Parts) -> Option<Response> {
        let path = request.uri.path().trim_end_matches('/');
        self.paths.iter().find(|known| *known == path)?;
        let mut response = match request.method {
            Method::OPTIONS => origins::preflight(&request.headers),
            _ => response::document(request, StatusCode::OK, JSON, &self.json),
        };
        response::set(&mut response, header::ACCESS_CONTROL_ALLOW_ORIGIN, "*");
        Some(response)
    }
}
