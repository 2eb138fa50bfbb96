//! Asks the issuer about a token (RFC 7662). However many requests bring the same one, the issuer
//! is asked once, and its answer is remembered for a while.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::claims::{self, Claims, Rules};
use super::denial::Denial;
use super::issuer::{self, Issuer};
use super::memory::Memory;
use super::scopes::Scopes;
use super::signature::stated_claims;
use crate::Caller;
use crate::base::json::one_or_many;
use crate::base::sync::lock;

pub(super) const USUAL_MEMORY: Duration = Duration::from_secs(60);
/// A token that is new may not have reached every node of its issuer, so a no is soon forgotten.
const REFUSAL_MEMORY: Duration = Duration::from_secs(5);
/// What a refusal is taken to hold, so that short tokens cannot make for very many entries.
const REFUSAL_BYTES: usize = 512;
const MOST_AT_ONCE: usize = 16;

type Verdict = Result<Arc<Caller>, Denial>;
type Pending = watch::Receiver<Option<Verdict>>;

/// This server's own registration with the issuer.
#[derive(Clone)]
pub(super) struct Credentials {
    pub(super) id: String,
    pub(super) secret: String,
}

pub(super) struct Introspection {
    issuer: Issuer,
    credentials: Credentials,
    rules: Rules,
    scopes: Scopes,
    memory: Duration,
    endpoint: Mutex<Option<Arc<Endpoint>>>,
    accepted: Memory<(Arc<Caller>, Instant)>,
    /// Kept apart, so that made-up tokens cannot push out good ones.
    refused: Memory<(Denial, Instant)>,
    pending: Mutex<HashMap<String, Pending>>,
    slots: Arc<Semaphore>,
}

struct Endpoint {
    url: String,
    /// Kept for its connections.
    agent: ureq::Agent,
    takes_basic: bool,
}

impl Introspection {
    pub(super) fn new(
        issuer: Issuer,
        credentials: Credentials,
        rules: Rules,
        scopes: Scopes,
        memory: Duration,
    ) -> Self {
        Self {
            issuer,
            credentials,
            rules,
            scopes,
            memory,
            endpoint: Mutex::default(),
            accepted: Memory::new(),
            refused: Memory::new(),
            pending: Mutex::default(),
            slots: Arc::new(Semaphore::new(MOST_AT_ONCE)),
        }
    }

    /// The caller may have expired since it was remembered. `issuers` are all of the server's, for
    /// the log.
    pub(super) async fn verify(self: &Arc<Self>, token: &str, issuers: &[String]) -> Verdict {
        if let Some(verdict) = self.recall(token) {
            return verdict;
        }
        // An issuer is never shown a token that says it is another's.
        if let Some(claims) = stated_claims(token)
            && claims.contains_key("iss")
            && self.rules.issuer(&claims).is_none()
        {
            return Err(claims::wrong_issuer(&claims, issuers));
        }
        let mut slot = None;
        let mut answer = loop {
            {
                let mut pending = lock(&self.pending);
                // The answer may have come during the wait for the lock or a slot.
                if let Some(verdict) = self.recall(token) {
                    return verdict;
                }
                if let Some(answer) = pending.get(token) {
                    break answer.clone();
                }
                if let Some(slot) = slot.take() {
                    let answer = self.clone().start(token.into(), slot)?;
                    pending.insert(token.into(), answer.clone());
                    break answer;
                }
            }
            slot = self.slots.clone().acquire_owned().await.ok();
        };
        drop(slot);
        let verdict = answer.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        verdict.unwrap_or_else(|| Err(Denial::unavailable("introspection panicked")))
    }

    fn recall(&self, token: &str) -> Option<Verdict> {
        let accepted = self.accepted.recall(token).filter(|(_, at)| at.elapsed() < self.memory);
        accepted.map(|(caller, _)| Ok(caller)).or_else(|| {
            let (denial, at) = self.refused.recall(token)?;
            (at.elapsed() < self.memory.min(REFUSAL_MEMORY)).then_some(Err(denial))
        })
    }

    /// On a thread of its own: handlers can fill the blocking pool, and exit waits for that pool.
    fn start(
        self: Arc<Self>,
        token: String,
        slot: OwnedSemaphorePermit,
    ) -> Result<Pending, Denial> {
        let (sender, answer) = watch::channel(None);
        let work = move || {
            let verdict = self.decide(&token);
            lock(&self.pending).remove(&token);
            sender.send_replace(Some(verdict));
            drop(slot);
        };
        let spawned = crate::base::sync::spawn(std::thread::Builder::new(), Box::new(work));
        spawned.map(|()| answer).map_err(|error| Denial::unavailable(error.to_string()))
    }

    fn decide(&self, token: &str) -> Verdict {
        let asked = Instant::now();
        let answer = self.ask(token).map_err(Denial::unavailable)?;
        let size = serde_json::to_string(&answer).map_or(0, |json| json.len());
        let verdict = self.caller(answer).map(|caller| Arc::new(self.scopes.widen(caller)));
        match &verdict {
            Ok(caller) => self.accepted.remember(token, (caller.clone(), asked), size),
            Err(denial) => self.refused.remember(token, (denial.clone(), asked), REFUSAL_BYTES),
        }
        verdict
    }

    fn caller(&self, mut claims: Claims) -> Result<Caller, Denial> {
        if claims.remove("active") != Some(true.into()) {
            return Err(Denial::invalid("The token's issuer says that it is not active."));
        }
        // Some issuers write a null for what they leave out.
        claims.retain(|_, value| !value.is_null());
        claims.entry("iss").or_insert_with(|| self.issuer.url.clone().into());
        match self.rules.issuer(&claims) {
            Some(issuer) => self.rules.caller(issuer, claims),
            None => Err(claims::wrong_issuer(&claims, &self.rules.issuers)),
        }
    }

    /// What the issuer says of a token. This blocks.
    pub(super) fn ask(&self, token: &str) -> Result<Claims, String> {
        let known = lock(&self.endpoint).clone();
        let endpoint = known.map_or_else(|| Endpoint::find(&self.issuer).map(Arc::new), Ok)?;
        let answer = endpoint.ask(token, &self.credentials);
        // After a failure the metadata is read again, in case the endpoint has moved.
        *lock(&self.endpoint) = answer.is_ok().then_some(endpoint);
        answer
    }
}

impl Endpoint {
    fn find(issuer: &Issuer) -> Result<Self, String> {
        let (url, metadata) = issuer.find("introspection_endpoint")?;
        let methods = one_or_many(&metadata["introspection_endpoint_auth_methods_supported"]);
        let has = |method: &str| methods.iter().any(|it| it == method);
        let takes_basic = has("client_secret_basic") || !has("client_secret_post");
        // A redirect would take the token and the secret somewhere else.
        Ok(Self { agent: issuer::agent(&url, 0)?, url, takes_basic })
    }

    fn ask(&self, token: &str, Credentials { id, secret }: &Credentials) -> Result<Claims, String> {
        const RESERVED: &AsciiSet =
            &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
        let mut request = self.agent.post(&self.url);
        let mut form = vec![("token", token), ("token_type_hint", "access_token")];
        if self.takes_basic {
            let [id, secret] = [id, secret].map(|text| utf8_percent_encode(text, RESERVED));
            let encoded = BASE64_STANDARD.encode(format!("{id}:{secret}"));
            request = request.header("Authorization", format!("Basic {encoded}"));
        } else {
            form.extend([("client_id", &**id), ("client_secret", secret)]);
        }
        let url = &self.url;
        let response = request.send_form(form);
        if let Err(ureq::Error::StatusCode(status @ (400 | 401 | 403))) = response {
            return Err(format!(
                "{url} answered {status}; check the client id and secret of `Auth::introspection`"
            ));
        }
        match issuer::read_json(url, response)? {
            Value::Object(mut claims) if claims.get("active").is_some_and(Value::is_boolean) => {
                // Some issuers repeat the token, as its id, and handlers must not see it.
                claims.retain(|_, value| value != token);
                Ok(claims)
            }
            _ => Err(format!("{url} gave an answer with no `active`")),
        }
    }
}
