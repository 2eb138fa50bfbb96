//! An issuer on loopback. It signs without the library that the server verifies with.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair};
use aws_lc_rs::{hmac, rsa};
use base64::prelude::*;
use mcp_runtime::auth::Auth;
use serde_json::{Value, json};

use crate::support::{Mock, MockReply};

pub const RESOURCE: &str = "https://mcp.example.com/mcp";

pub struct Key {
    pub header: Value,
    pub jwk: Value,
    sign: Sign,
}

type Sign = Box<dyn Fn(&[u8]) -> Vec<u8> + Send + Sync>;

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

impl Key {
    pub fn new(algorithm: &str, id: &str) -> Self {
        let (mut jwk, sign): (Value, Sign) = match algorithm {
            "ES256" | "ES384" => {
                let (curve, kind) = match algorithm {
                    "ES256" => ("P-256", &signature::ECDSA_P256_SHA256_FIXED_SIGNING),
                    _ => ("P-384", &signature::ECDSA_P384_SHA384_FIXED_SIGNING),
                };
                let pair = EcdsaKeyPair::generate(kind).unwrap();
                let point = &pair.public_key().as_ref()[1..];
                let (x, y) = point.split_at(point.len() / 2);
                let jwk = json!({"kty": "EC", "crv": curve, "x": encode(x), "y": encode(y)});
                let random = SystemRandom::new();
                (jwk, Box::new(move |text| pair.sign(&random, text).unwrap().as_ref().into()))
            }
            "EdDSA" => {
                let pair = Ed25519KeyPair::generate().unwrap();
                let jwk = json!({"kty": "OKP", "crv": "Ed25519", "x": encode(pair.public_key())});
                (jwk, Box::new(move |text| pair.sign(text).as_ref().into()))
            }
            "RS256" | "RS384" | "RS512" | "PS256" | "PS384" | "PS512" => {
                let pair = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap();
                let public = rsa::PublicKeyComponents::<Vec<u8>>::from(pair.public_key());
                let padding: &'static signature::RsaSignatureEncoding = match algorithm {
                    "RS256" => &signature::RSA_PKCS1_SHA256,
                    "RS384" => &signature::RSA_PKCS1_SHA384,
                    "RS512" => &signature::RSA_PKCS1_SHA512,
                    "PS384" => &signature::RSA_PSS_SHA384,
                    "PS512" => &signature::RSA_PSS_SHA512,
                    _ => &signature::RSA_PSS_SHA256,
                };
                let sign = move |text: &[u8]| {
                    let mut signature = vec![0; 256];
                    pair.sign(padding, &SystemRandom::new(), text, &mut signature).unwrap();
                    signature
                };
                (
                    json!({"kty": "RSA", "n": encode(public.n), "e": encode(public.e)}),
                    Box::new(sign),
                )
            }
            _ => panic!("no keys for {algorithm}"),
        };
        jwk["kid"] = id.into();
        Self { header: json!({"alg": algorithm, "kid": id}), jwk, sign }
    }

    pub fn shared_secret(secret: &[u8], id: &str) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
        Self {
            header: json!({"alg": "HS256", "kid": id}),
            jwk: json!({"kty": "oct", "kid": id, "k": encode(secret)}),
            sign: Box::new(move |text| hmac::sign(&key, text).as_ref().into()),
        }
    }

    pub fn sign(&self, claims: &Value) -> String {
        self.sign_as(&self.header, claims)
    }

    pub fn sign_as(&self, header: &Value, claims: &Value) -> String {
        let text = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
        format!("{text}.{}", encode((self.sign)(text.as_bytes())))
    }
}

pub struct Issuer {
    pub url: String,
    pub key: Key,
    pub mock: Mock,
    /// The status and body at `/keys`.
    keys: Arc<Mutex<(u16, String)>>,
}

impl Issuer {
    pub fn start() -> Self {
        Self::with("", "/.well-known/oauth-authorization-server", json!({}))
    }

    /// An issuer at `path`, whose metadata is at `place` and has `changes`.
    pub fn with(path: &'static str, place: &'static str, changes: Value) -> Self {
        let keys = Arc::new(Mutex::new((0, String::new())));
        let served = keys.clone();
        let mock = Mock::start(move |request| {
            let root = format!("http://{}", request.header("host").unwrap());
            let metadata = json!({"issuer": root.clone() + path, "jwks_uri": root + "/keys"});
            let (status, body) = served.lock().unwrap().clone();
            match &*request.target {
                "/keys" => MockReply::new(status, body),
                target if target == place => MockReply::new(200, merge(metadata, &changes)),
                _ => MockReply::new(404, ""),
            }
        });
        let issuer =
            Self { url: mock.url.clone() + path, key: Key::new("ES256", "first"), mock, keys };
        issuer.publish([&issuer.key]);
        issuer
    }

    pub fn publish<'a>(&self, keys: impl IntoIterator<Item = &'a Key>) {
        self.answer(200, json!({"keys": Vec::from_iter(keys.into_iter().map(|key| &key.jwk))}));
    }

    pub fn answer(&self, status: u16, body: impl ToString) {
        *self.keys.lock().unwrap() = (status, body.to_string());
    }

    pub fn readings(&self) -> usize {
        self.mock.requests().iter().filter(|request| request.target == "/keys").count()
    }

    pub fn auth(&self) -> Auth {
        Auth::jwt(&self.url, RESOURCE)
    }

    /// The claims of a good token for `ann`, with `changes`.
    pub fn claims(&self, changes: Value) -> Value {
        merge(
            json!({"iss": self.url, "aud": RESOURCE, "sub": "ann", "exp": now() + 3600}),
            &changes,
        )
    }

    pub fn token(&self, changes: Value) -> String {
        self.key.sign(&self.claims(changes))
    }
}

/// A null removes its member.
pub fn merge(mut object: Value, changes: &Value) -> Value {
    let members = object.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    object
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}
