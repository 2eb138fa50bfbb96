//! An OAuth issuer on loopback, which lasts as long as the driver. It also stands in for an
//! OpenTelemetry collector.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

use anyhow::{Context, Result};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::prelude::*;
use serde_json::{Value, json};

pub static ISSUER: LazyLock<Issuer> = LazyLock::new(|| Issuer::start().expect("an issuer"));

/// How many batches of spans have come.
pub static TRACE_EXPORTS: AtomicUsize = AtomicUsize::new(0);

pub struct Issuer {
    pub url: String,
    key: EcdsaKeyPair,
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

impl Issuer {
    fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}", listener.local_addr()?);
        let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING)?;
        let (x, y) = key.public_key().as_ref()[1..].split_at(32);
        let jwk = json!({"kty": "EC", "crv": "P-256", "kid": "1", "x": encode(x), "y": encode(y)});
        // One document serves as both the metadata and the key set.
        let document = json!({"issuer": url, "jwks_uri": format!("{url}/keys"), "introspection_endpoint": format!("{url}/introspect"), "keys": [jwk]});
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|socket| _ = answer(socket, &document));
        });
        Ok(Self { url, key })
    }

    /// A token that the server must ask about. The issuer keeps nothing, and reads the answer from it.
    pub fn opaque_token(&self, user: &str, groups: usize) -> String {
        format!("{user}-{groups}")
    }

    /// An ES256 token for `user`. Its signature is random, so no two tokens are the same.
    pub fn token(&self, user: &str, groups: usize) -> Result<String> {
        let claims = claims(&self.url, user, groups)?;
        let header = json!({"alg": "ES256", "kid": "1"});
        let text = [header, claims].map(|part| encode(part.to_string())).join(".");
        let signature = self.key.sign(&SystemRandom::new(), text.as_bytes())?;
        Ok(format!("{text}.{}", encode(signature)))
    }
}

/// What is said of `user`, who is in so many groups.
fn claims(issuer: &str, user: &str, groups: usize) -> Result<Value> {
    Ok(json!({
        "iss": issuer,
        "aud": "https://mcp.example.com/mcp",
        "sub": user,
        "exp": SystemTime::UNIX_EPOCH.elapsed()?.as_secs() + 24 * 60 * 60,
        "scope": "mcp",
        "groups": (0..groups).map(|number| format!("group-{number}")).collect::<Value>(),
    }))
}

fn introspect(issuer: &str, form: &str) -> Option<Value> {
    let (user, groups) =
        form.split('&').find_map(|it| it.strip_prefix("token="))?.split_once('-')?;
    let mut answer = claims(issuer, user, groups.parse().ok()?).ok()?;
    answer["active"] = true.into();
    Some(answer)
}

fn answer(mut socket: TcpStream, document: &Value) -> Result<()> {
    let mut reader = BufReader::new(&socket);
    let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: Vec<_> = head.map(|line| line.to_lowercase()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or(0)).read_to_end(&mut body)?;
    let reply = match head.first().and_then(|line| line.split(' ').nth(1)).context("no path")? {
        "/introspect" => {
            let issuer = document["issuer"].as_str().context("no issuer")?;
            introspect(issuer, str::from_utf8(&body)?)
                .unwrap_or(json!({"active": false}))
                .to_string()
        }
        "/v1/traces" => {
            TRACE_EXPORTS.fetch_add(1, Relaxed);
            String::new()
        }
        "/v1/metrics" => String::new(),
        _ => document.to_string(),
    };
    let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nconnection: close";
    Ok(socket.write_all(format!("{head}\r\n\r\n{reply}").as_bytes())?)
}
