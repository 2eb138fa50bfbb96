//! Reads an issuer's key set over the network. Everything here blocks.

use std::io::Read;
use std::time::Duration;

use http::Uri;
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

use crate::protocol::error::excerpt;
use crate::transport::http::{Origin, names_loopback};

/// For each document.
const TIMEOUT: Duration = Duration::from_secs(5);
const MOST_BYTES: usize = 1 << 20;

/// The URL, if it is `https` or on loopback, and fit to quote in a header.
pub(super) fn secure(url: &str) -> Option<Uri> {
    let is_plain = url.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\#".contains(&byte));
    let uri: Uri = url.parse().ok().filter(|_| is_plain)?;
    let scheme = uri.scheme_str()?;
    // This refuses a user name, and a port that is not one.
    Origin::parse(&format!("{scheme}://{}", uri.authority()?))?;
    (scheme == "https" || scheme == "http" && is_local(&uri)).then_some(uri)
}

fn is_local(uri: &Uri) -> bool {
    uri.host().is_some_and(names_loopback)
}

/// The entries of the key set at `jwks_url`, or else of the one that the issuer's metadata names.
pub(super) fn read_keys(issuer: &str, jwks_url: Option<&str>) -> Result<Vec<Value>, String> {
    let url = jwks_url.map_or_else(|| discover(issuer), |url| Ok(url.into()))?;
    match get(&url)?.get_mut("keys").map(Value::take) {
        Some(Value::Array(keys)) => Ok(keys),
        _ => Err(format!("{url} is not a key set, as it has no `keys`")),
    }
}

fn discover(issuer: &str) -> Result<String, String> {
    let uri = secure(issuer).expect("it was checked at start-up");
    let path = uri.path().trim_end_matches('/');
    let root = issuer.trim_end_matches('/').strip_suffix(path).unwrap_or(issuer);
    let mut places = vec![
        format!("{root}/.well-known/oauth-authorization-server{path}"),
        format!("{root}/.well-known/openid-configuration{path}"),
        format!("{root}{path}/.well-known/openid-configuration"),
    ];
    places.dedup();
    let jwks_url = |place: &str| {
        let metadata = get(place)?;
        let text = |key: &str| metadata[key].as_str().ok_or(format!("{place} has no `{key}`"));
        let (named, url) = (text("issuer")?, text("jwks_uri")?);
        if named != issuer {
            return Err(format!("{place} is for the issuer {:?}, not {issuer:?}", excerpt(named)));
        }
        // A remote issuer has no business sending this server to its own loopback.
        match secure(url).filter(|keys| is_local(&uri) || !is_local(keys)) {
            Some(_) => Ok(url.to_owned()),
            None => Err(format!("{place} has keys at {:?}, not a remote https URL", excerpt(url))),
        }
    };
    let mut faults = Vec::new();
    let found = places.iter().find_map(|place| jwks_url(place).map_err(|it| faults.push(it)).ok());
    found.ok_or_else(|| faults.join("; "))
}

fn get(url: &str) -> Result<Value, String> {
    let mut tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    if url.parse().is_ok_and(|uri: Uri| uri.scheme_str() == Some("https")) {
        tls = tls.unversioned_rustls_crypto_provider(crate::base::tls::provider()?);
    }
    let config =
        ureq::Agent::config_builder().timeout_global(Some(TIMEOUT)).tls_config(tls.build());
    let config = match url.parse().is_ok_and(|uri| is_local(&uri)) {
        true => config.proxy(None).max_redirects(0),
        false => config.https_only(true).max_redirects(3),
    };
    let read = || -> Result<Value, Box<dyn std::error::Error>> {
        let request = config.build().new_agent().get(url).header("Accept", "application/json");
        // Counted here, as the user's own features of ureq may have it decompressed.
        let mut body = Vec::new();
        request
            .call()?
            .into_body()
            .into_reader()
            .take(MOST_BYTES as u64 + 1)
            .read_to_end(&mut body)?;
        if body.len() > MOST_BYTES {
            return Err(format!("it is larger than {MOST_BYTES} bytes").into());
        }
        Ok(serde_json::from_slice(&body)?)
    };
    read().map_err(|error| format!("{url}: {error}"))
}
