//! Keeps web pages away from the server, except those that it allows.
//!
//! An origin is never trusted for matching `Host`: after DNS rebinding, an attacker's does.

use std::net::IpAddr;

use http::header::{self, HeaderMap, HeaderValue};
use http::request::Parts;
use http::{StatusCode, Uri};

use super::Http;
use super::response::{self, HttpFailure, Response};
use crate::base::loopback::{address_in, is_loopback, names_loopback};
use crate::protocol::error::excerpt;

pub(super) struct Guard {
    /// The names allowed besides loopback's. `None` allows every one, here and in `origins`.
    hosts: Option<Vec<String>>,
    origins: Option<Vec<Origin>>,
    is_local: bool,
}

impl Guard {
    /// A mounted service does not know its address, and gets the rules of loopback.
    pub(super) fn new(options: &Http, address: Option<IpAddr>) -> Self {
        let Http { hosts, origins, .. } = options;
        let is_local = address.is_none_or(is_loopback);
        let is_limited = |list: &[String]| !list.iter().any(|entry| entry == "*");
        Self {
            hosts: (is_limited(hosts) && (is_local || !hosts.is_empty()))
                .then(|| hosts.iter().filter_map(|host| host_name(host)).map(Into::into).collect()),
            origins: is_limited(origins)
                .then(|| origins.iter().filter_map(|origin| Origin::parse(origin)).collect()),
            is_local,
        }
    }

    /// Accepts the server's public name, without narrowing a guard that accepts every name.
    #[cfg(feature = "auth")]
    pub(super) fn allow_host(&mut self, host: &str) {
        if let Some(hosts) = &mut self.hosts {
            hosts.extend(host_name(host).map(Into::into));
        }
    }

    /// Gives the request's origin, if a web page sent it.
    pub(super) fn admit(&self, request: &Parts) -> Result<Option<HeaderValue>, HttpFailure> {
        let values = |name| {
            let values = request.headers.get_all(name).into_iter();
            values.map(|value| value.to_str().unwrap_or("(not ASCII)"))
        };
        let refuse = |what: &str, value: &str| {
            let value = excerpt(value);
            let remedy = format!("`--allow-{what}` or `Http::allow_{what}`");
            let message = format!("The {what} `{value}` is not allowed. Allow it with {remedy}.");
            Err(HttpFailure::new(StatusCode::FORBIDDEN, message))
        };
        // HTTP/2 names the host in the URI.
        let mut hosts = values(header::HOST).chain(request.uri.host());
        if let Some(host) = hosts.find(|host| !self.allows_host(host)) {
            return refuse("host", host);
        }
        let Some(first) = request.headers.get(header::ORIGIN) else { return Ok(None) };
        if let Some(origin) = values(header::ORIGIN).find(|origin| !self.allows_origin(origin)) {
            return refuse("origin", origin);
        }
        Ok(Some(first.clone()))
    }

    fn allows_host(&self, host: &str) -> bool {
        let Some(allowed) = &self.hosts else { return true };
        host_name(host).is_some_and(|name| {
            names_loopback(name) || allowed.iter().any(|each| each.eq_ignore_ascii_case(name))
        })
    }

    fn allows_origin(&self, origin: &str) -> bool {
        let Some(allowed) = &self.origins else { return true };
        Origin::parse(origin).is_some_and(|origin| {
            self.is_local && names_loopback(&origin.host) || allowed.contains(&origin)
        })
    }
}

/// An origin in the one spelling that is compared.
#[derive(PartialEq)]
pub(crate) struct Origin {
    scheme: String,
    host: String,
    port: Option<u16>,
}

impl Origin {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let uri: Uri = text.to_ascii_lowercase().parse().ok()?;
        let (scheme, host) = (uri.scheme_str()?, host_name(uri.authority()?.as_str())?);
        let port =
            uri.port_u16().filter(|&port| !matches!((scheme, port), ("http", 80) | ("https", 443)));
        let is_bare = uri.path() == "/" && uri.query().is_none();
        is_bare.then(|| Self { scheme: scheme.into(), host: host.into(), port })
    }
}

/// The name or address in `name`, `name:port` or `[address]:port`.
pub(super) fn host_name(host: &str) -> Option<&str> {
    let without_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = without_port.map_or(host, |(name, _)| name);
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    let is_valid = !name.is_empty() && name.bytes().all(in_name) || address_in(name).is_some();
    is_valid.then(|| name.strip_suffix('.').unwrap_or(name))
}

/// Tells a browser what an allowed page may send.
pub(super) fn preflight(request: &HeaderMap) -> Response {
    let mut response = response::empty(StatusCode::NO_CONTENT);
    let headers = response.headers_mut();
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static("GET, POST, DELETE"),
    );
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("7200"));
    // No fixed list could cover `Mcp-Param-*`.
    for asked in request.get_all(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.append(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    response
}

/// Lets the page at `origin` read a response.
pub(super) fn share_with(origin: HeaderValue, response: &mut HeaderMap) {
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    response.insert(
        header::ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("Mcp-Session-Id, WWW-Authenticate, Retry-After"),
    );
    response.insert(header::VARY, HeaderValue::from_static("Origin"));
}

// Here, because a test from outside would have to open a port to the network.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beyond_loopback_any_host_is_allowed_until_one_is_named_and_no_origin_is() {
        let guard = |options| Guard::new(&options, Some([0, 0, 0, 0].into()));
        let (open, named) = (guard(Http::new()), guard(Http::new().allow_host("a.example")));
        assert!(open.allows_host("b.example"));
        assert!(named.allows_host("a.example") && !named.allows_host("b.example"));
        assert!(!open.allows_origin("http://localhost") && !open.allows_origin("http://b.example"));
    }
}
