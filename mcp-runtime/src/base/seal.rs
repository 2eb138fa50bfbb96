//! Tokens that a client carries for the server, and can neither read nor alter.

use std::time::{Duration, SystemTime};

use base64::prelude::*;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};

use crate::base::lists::Gather;

/// Comma-separated keys of 32 bytes in base64. The first seals, and all of them open.
pub(crate) const KEYS_VARIABLE: &str = "MCP_SECRET_KEYS";

pub(crate) struct Sealer(Vec<XChaCha20Poly1305>);

pub(crate) enum Unopened {
    /// Altered, sealed under another key, or bound to something else.
    Foreign,
    Expired,
}

impl Sealer {
    /// Uses the keys that were `given` in code, or else those in the environment, or else one that
    /// lasts as long as the process.
    pub(crate) fn new(given: Option<&str>) -> Result<Self, String> {
        let (source, keys) = match (given, std::env::var_os(KEYS_VARIABLE)) {
            (Some(keys), _) => ("`Server::secret_keys`", keys.to_owned()),
            (None, Some(keys)) => (KEYS_VARIABLE, keys.to_string_lossy().into_owned()),
            (None, None) => return Ok(Self(vec![XChaCha20Poly1305::new(&random::<32>().into())])),
        };
        let cipher = |key: &str| {
            super::secrets::remember(key);
            XChaCha20Poly1305::new_from_slice(&BASE64_STANDARD.decode(key).ok()?).ok()
        };
        let keys = keys.trim_start_matches('\u{feff}').split(',').map(str::trim);
        keys.map(|key| cipher(key).ok_or(())).try_collect_vec().map(Self).map_err(|()| {
            format!(
                "{source} must hold keys of 32 bytes in base64, separated by commas; \
                 `openssl rand -base64 32` makes one"
            )
        })
    }

    /// Seals `contents` so that they open only with the same `binding`, for `lifetime`.
    pub(crate) fn seal(&self, contents: &[u8], binding: &[u8], lifetime: Duration) -> String {
        let expiry = milliseconds(since_epoch().saturating_add(lifetime));
        let message = [&expiry.to_be_bytes(), contents].concat();
        let nonce = random::<24>();
        let sealed = self.0[0].encrypt(&nonce.into(), Payload { msg: &message, aad: binding });
        BASE64_URL_SAFE_NO_PAD
            .encode([&nonce[..], &sealed.expect("the message is under 256 GB")].concat())
    }

    pub(crate) fn open(&self, token: &str, binding: &[u8]) -> Result<Vec<u8>, Unopened> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(token).map_err(|_| Unopened::Foreign)?;
        let (&nonce, sealed) = bytes.split_first_chunk::<24>().ok_or(Unopened::Foreign)?;
        let open = |key: &XChaCha20Poly1305| {
            key.decrypt(&nonce.into(), Payload { msg: sealed, aad: binding }).ok()
        };
        let message = self.0.iter().find_map(open).ok_or(Unopened::Foreign)?;
        let (&expiry, contents) = message.split_first_chunk().ok_or(Unopened::Foreign)?;
        if milliseconds(since_epoch()) > u64::from_be_bytes(expiry) {
            return Err(Unopened::Expired);
        }
        Ok(contents.to_vec())
    }
}

/// A name that nobody can guess, in hexadecimal.
pub(crate) fn random_id() -> String {
    format!("{:032x}", u128::from_ne_bytes(random()))
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}
