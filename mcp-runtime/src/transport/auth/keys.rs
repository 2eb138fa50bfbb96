//! An issuer's keys, as they rotate. One task does all the reading, so however many requests name
//! an unknown key, the issuer is asked once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::sleep;

use super::denial::Denial;
use super::issuer::Issuer;
use super::memory::Memory;
use super::signature::Key;
use crate::Caller;
use crate::base::sync::race;

/// The least time between two readings.
const PAUSE: Duration = Duration::from_secs(3);

#[derive(Clone, PartialEq)]
pub(super) struct Options {
    pub(super) jwks_url: Option<String>,
    pub(super) refresh: Duration,
    pub(super) grace: Duration,
}

impl Default for Options {
    fn default() -> Self {
        let (refresh, grace) = (Duration::from_secs(300), Duration::from_secs(3600));
        Self { jwks_url: None, refresh, grace }
    }
}

pub(super) struct Keys {
    pub(super) issuer: Issuer,
    options: Options,
    latest: watch::Sender<Reading>,
    wanted: Notify,
}

/// What is known after an attempt to read the keys.
#[derive(Default, Clone)]
pub(super) struct Reading {
    began: Option<Instant>,
    has_failed: bool,
    /// The last set that was read, and when.
    set: Option<(Arc<KeySet>, Instant)>,
}

pub(super) struct KeySet {
    entries: Vec<Value>,
    pub(super) keys: Vec<Key>,
    /// Tokens that these keys signed. Being here, they are forgotten as soon as a key is withdrawn.
    pub(super) verified: Memory<Arc<Caller>>,
}

impl Keys {
    pub(super) fn new(issuer: Issuer, options: &Options) -> Self {
        let (latest, wanted) = Default::default();
        Self { issuer, options: options.clone(), latest, wanted }
    }

    /// The latest reading, and its keys unless they are too old to trust.
    pub(super) fn current(&self) -> (Reading, Option<Arc<KeySet>>) {
        let reading = self.latest.borrow().clone();
        let lifetime = self.options.refresh.saturating_add(self.options.grace);
        let set = reading.set.as_ref().filter(|(_, read)| read.elapsed() < lifetime);
        let set = set.map(|(set, _)| set.clone());
        (reading, set)
    }

    /// Waits for the reading after one that lacked a token's key. A token is refused only by a
    /// reading that began after it `arrived`, so a new key never costs anybody their sign-in.
    pub(super) async fn after(&self, lacking: &Reading, arrived: Instant) -> Result<(), Denial> {
        if lacking.has_failed {
            return Err(Denial::unavailable(format!(
                "the keys of {} cannot be read",
                self.issuer.url
            )));
        }
        if lacking.began >= Some(arrived) {
            return Err(Denial::invalid("The token is not signed by any of its issuer's keys."));
        }
        let mut readings = self.latest.subscribe();
        self.wanted.notify_one();
        let _ = readings.wait_for(|reading| reading.began != lacking.began).await;
        Ok(())
    }

    /// Keeps the keys up to date, until it is dropped.
    pub(super) async fn follow(self: Arc<Self>) {
        let pause = PAUSE.min(self.options.refresh);
        loop {
            let (began, before) = (Some(Instant::now()), self.latest.borrow().clone());
            let outcome = self.clone().read().await;
            let has_failed = outcome.is_err();
            let set = match outcome {
                Ok(entries) => {
                    let same = before.set.map(|(set, _)| set).filter(|set| set.entries == entries);
                    Some((same.unwrap_or_else(|| Arc::new(KeySet::new(entries))), Instant::now()))
                }
                Err(cause) => {
                    if !before.has_failed {
                        tracing::warn!(
                            "cannot read the issuer's keys, and will keep trying: {cause}"
                        );
                    }
                    before.set
                }
            };
            self.latest.send_replace(Reading { began, has_failed, set });
            sleep(pause).await;
            if !has_failed {
                let awaited = async {
                    while self.latest.receiver_count() == 0 {
                        self.wanted.notified().await;
                    }
                };
                race(awaited, sleep(self.options.refresh - pause)).await;
            }
        }
    }

    /// On a thread of its own: handlers can fill the blocking pool, and exit waits for that pool.
    async fn read(self: Arc<Self>) -> Result<Vec<Value>, String> {
        let (sender, outcome) = oneshot::channel();
        let read = move || sender.send(self.issuer.read_keys(self.options.jwks_url.as_deref()));
        std::thread::Builder::new().spawn(read).map_err(|error| error.to_string())?;
        outcome.await.map_err(|error| error.to_string())?
    }
}

impl KeySet {
    fn new(entries: Vec<Value>) -> Self {
        let keys: Vec<_> = entries.iter().filter_map(Key::new).collect();
        if keys.is_empty() {
            tracing::warn!("the issuer has no RSA, P-256, P-384 or Ed25519 key for signatures");
        }
        Self { entries, keys, verified: Memory::new() }
    }
}
