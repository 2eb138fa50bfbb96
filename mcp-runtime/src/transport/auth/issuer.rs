//! Reads an issuer's documents over the network. Everything here blocks.

use std::io::Read;
use std::time::Duration;

use http::Uri;
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

use super::claims::ANY_TENANT;
use crate::base::loopback::names_loopback;
use crate::protocol::error::excerpt;
use crate::transport::http::Origin;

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

/// An issuer whose URL is `secure`.
#[derive(Clone)]
pub(super) struct Issuer {
    pub(super) url: String,
    /// Whether the URL stands for many tenants, each of which has its own `iss`.
    pub(super) is_family: bool,
}

impl Issuer {
    /// The URL's origin, and its path without a final slash.
    fn parts(&self) -> (&str, &str) {
        let url = self.url.trim_end_matches('/');
        url.split_at(url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at))
    }

    /// A tenant's `iss`, which has its id as the first part of the path. `None` if there is no path.
    pub(super) fn of_tenant(&self, tenant: &str) -> Option<String> {
        let (root, path) = self.parts();
        let shared = path.split('/').nth(1)?;
        Some(format!("{root}/{tenant}{}", &self.url[root.len() + 1 + shared.len()..]))
    }

    /// The entries of the key set at `jwks_url`, or else of the one that the metadata names.
    pub(super) fn read_keys(&self, jwks_url: Option<&str>) -> Result<Vec<Value>, String> {
        let url = match jwks_url {
            Some(url) => url.into(),
            None => self.find("jwks_uri")?.0,
        };
        match get(&url)?.get_mut("keys").map(Value::take) {
            Some(Value::Array(keys)) => Ok(keys),
            _ => Err(format!("{url} is not a key set, as it has no `keys`")),
        }
    }

    /// The URL that the metadata has under `key`, and that metadata.
    pub(super) fn find(&self, key: &str) -> Result<(String, Value), String> {
        let is_remote = secure(&self.url).is_some_and(|issuer| !is_local(&issuer));
        self.search(|place, metadata| {
            let url = metadata[key].as_str().ok_or(format!("{place} has no `{key}`"))?;
            // A remote issuer has no business sending this server to its own loopback.
            match secure(url).filter(|url| !(is_remote && is_local(url))) {
                Some(_) => Ok((url.to_owned(), metadata)),
                None => {
                    Err(format!("{place} has `{key}` {:?}, not a remote https URL", excerpt(url)))
                }
            }
        })
    }

    /// Tries the places where metadata may be, in the order that clients do, until `take` accepts
    /// a document that is this issuer's.
    pub(super) fn search<T>(
        &self,
        take: impl Fn(&str, Value) -> Result<T, String>,
    ) -> Result<T, String> {
        let (root, path) = self.parts();
        let mut places = vec![
            format!("{root}/.well-known/oauth-authorization-server{path}"),
            format!("{root}/.well-known/openid-configuration{path}"),
            format!("{root}{path}/.well-known/openid-configuration"),
        ];
        places.dedup();
        let mut faults = Vec::new();
        for place in &places {
            let own = get(place).and_then(|metadata| self.check_name(place, metadata));
            match own.and_then(|metadata| take(place, metadata)) {
                Ok(found) => return Ok(found),
                Err(fault) => faults.push(fault),
            }
        }
        Err(faults.join("; "))
    }

    fn check_name(&self, place: &str, metadata: Value) -> Result<Value, String> {
        let named = metadata["issuer"].as_str().ok_or(format!("{place} has no `issuer`"))?;
        let family = self.of_tenant(ANY_TENANT).filter(|_| self.is_family);
        let expected = family.as_ref().unwrap_or(&self.url);
        let remedy = match named {
            _ if named == expected => return Ok(metadata),
            _ if self.is_family => "`Auth::tenants` needs the URL that all tenants share",
            _ if named.contains(ANY_TENANT) => "name the allowed tenants with `Auth::tenants`",
            _ => "spell the issuer as its metadata does",
        };
        Err(format!("{place} is for the issuer {:?}, not {expected:?} ({remedy})", excerpt(named)))
    }
}

/// A client for `url`, which follows at most so many redirects, and none on loopback.
pub(super) fn agent(url: &str, redirects: u32) -> Result<ureq::Agent, String> {
    let mut tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    if url.parse().is_ok_and(|uri: Uri| uri.scheme_str() == Some("https")) {
        tls = tls.unversioned_rustls_crypto_provider(crate::base::tls::provider()?);
    }
    let config = ureq::Agent::config_builder().timeout_global(Some(TIMEOUT));
    let config = config.accept("application/json").tls_config(tls.build());
    let config = match url.parse().is_ok_and(|uri| is_local(&uri)) {
        true => config.proxy(None).max_redirects(0),
        false => config.https_only(true).max_redirects(redirects),
    };
    Ok(config.build().new_agent())
}

fn get(url: &str) -> Result<Value, String> {
    read_json(url, agent(url, 3)?.get(url).call())
}

pub(super) fn read_json(
    url: &str,
    response: Result<http::Response<ureq::Body>, ureq::Error>,
) -> Result<Value, String> {
    let read = || -> Result<Value, Box<dyn std::error::Error>> {
        // Counted here, as the user's own features of ureq may have it decompressed.
        let mut body = Vec::new();
        response?.into_body().into_reader().take(MOST_BYTES as u64 + 1).read_to_end(&mut body)?;
        if body.len() > MOST_BYTES {
            return Err(format!("it is larger than {MOST_BYTES} bytes").into());
        }
        Ok(serde_json::from_slice(&body)?)
    };
    read().map_err(|error| format!("{url}: {error}"))
}
