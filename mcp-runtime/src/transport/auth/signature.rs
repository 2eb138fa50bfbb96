//! The parts of a signed JWT, and the public keys that check them.
//!
//! The `jsonwebtoken` crate picks its cryptography by crate feature, for the whole program, so
//! using it here would make a user's own calls of it panic.

use aws_lc_rs::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey};
use base64::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::claims::Claims;
use crate::base::json;

/// The algorithms that have a public key. `none` is not among them.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum Algorithm {
    RS256,
    RS384,
    RS512,
    PS256,
    PS384,
    PS512,
    ES256,
    ES384,
    EdDSA,
    /// Known only to be refused: anybody who can check such a signature can make one.
    #[serde(rename = "HS256", alias = "HS384", alias = "HS512")]
    SharedSecret,
}

#[derive(Deserialize)]
pub(super) struct Header {
    pub(super) alg: Algorithm,
    pub(super) kid: Option<String>,
    pub(super) typ: Option<String>,
    /// Extensions that must be understood, as none is here.
    crit: Option<Value>,
}

/// A JWT whose signature has not been checked.
pub(super) struct Token<'a> {
    pub(super) header: Header,
    pub(super) claims: Claims,
    signed: &'a str,
    signature: Vec<u8>,
}

impl<'a> Token<'a> {
    pub(super) fn parse(token: &'a str) -> Option<Self> {
        let (signed, signature) = token.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let header = json::from_bytes(&decode(header)?).filter(|it: &Header| it.crit.is_none())?;
        let claims = json::from_bytes(&decode(claims)?)?;
        Some(Self { header, claims, signed, signature: decode(signature)? })
    }
}

/// What a JWT says of itself, even if this server cannot check its kind of signature.
pub(super) fn stated_claims(token: &str) -> Option<Claims> {
    json::from_bytes(&decode(token.split('.').nth(1)?)?)
}

pub(super) struct Key {
    pub(super) id: Option<String>,
    /// Whose tokens the key signs, where the set says.
    pub(super) issuer: Option<String>,
    pub(super) algorithms: Vec<Algorithm>,
    /// RSA's modulus and exponent, a point's coordinates, or Ed25519's one part.
    parts: Vec<Vec<u8>>,
}

impl Key {
    /// Reads an entry of a key set. It is `None` for a key of another kind or purpose. That
    /// includes a shared secret, with which anybody who read the set could sign.
    pub(super) fn new(entry: &Value) -> Option<Self> {
        use Algorithm::*;
        let text = |member: &str| entry[member].as_str();
        let (fitting, parts): (&[_], &[_]) = match (text("kty")?, text("crv")) {
            ("RSA", _) => (&[RS256, RS384, RS512, PS256, PS384, PS512], &["n", "e"]),
            ("EC", Some("P-256")) => (&[ES256], &["x", "y"]),
            ("EC", Some("P-384")) => (&[ES384], &["x", "y"]),
            ("OKP", Some("Ed25519")) => (&[EdDSA], &["x"]),
            _ => return None,
        };
        let stated = &entry["alg"];
        let is_stated =
            |it: &Algorithm| stated.is_null() || Algorithm::deserialize(stated).ok() == Some(*it);
        let algorithms: Vec<_> = fitting.iter().copied().filter(is_stated).collect();
        let verifies = text("use").is_none_or(|purpose| purpose == "sig")
            && entry["key_ops"].as_array().is_none_or(|uses| uses.iter().any(|it| it == "verify"));
        let parts = parts.iter().map(|part| decode(text(part)?)).collect::<Option<_>>()?;
        let [id, issuer] = ["kid", "issuer"].map(|member| text(member).map(Into::into));
        (verifies && !algorithms.is_empty()).then_some(Self { id, issuer, algorithms, parts })
    }

    /// Whether this key signed `token`, with an algorithm that is one of its own.
    pub(super) fn has_signed(&self, token: &Token<'_>) -> bool {
        let (message, signature) = (token.signed.as_bytes(), &token.signature[..]);
        let rsa = |padding| {
            let key = RsaPublicKeyComponents { n: &self.parts[0], e: &self.parts[1] };
            key.verify(padding, message, signature).is_ok()
        };
        let curve = |algorithm: &'static dyn signature::VerificationAlgorithm, prefix: &[u8]| {
            let point = [prefix, &self.parts.concat()].concat();
            UnparsedPublicKey::new(algorithm, point).verify(message, signature).is_ok()
        };
        const UNCOMPRESSED: &[u8] = &[4];
        self.algorithms.contains(&token.header.alg)
            && match token.header.alg {
                Algorithm::RS256 => rsa(&signature::RSA_PKCS1_2048_8192_SHA256),
                Algorithm::RS384 => rsa(&signature::RSA_PKCS1_2048_8192_SHA384),
                Algorithm::RS512 => rsa(&signature::RSA_PKCS1_2048_8192_SHA512),
                Algorithm::PS256 => rsa(&signature::RSA_PSS_2048_8192_SHA256),
                Algorithm::PS384 => rsa(&signature::RSA_PSS_2048_8192_SHA384),
                Algorithm::PS512 => rsa(&signature::RSA_PSS_2048_8192_SHA512),
                Algorithm::ES256 => curve(&signature::ECDSA_P256_SHA256_FIXED, UNCOMPRESSED),
                Algorithm::ES384 => curve(&signature::ECDSA_P384_SHA384_FIXED, UNCOMPRESSED),
                Algorithm::EdDSA => curve(&signature::ED25519, &[]),
                Algorithm::SharedSecret => false,
            }
    }
}

fn decode(part: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(part).ok()
}
