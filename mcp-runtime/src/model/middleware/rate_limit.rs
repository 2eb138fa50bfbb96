//! A limit on each caller's rate of calls.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::{Call, CallKind, Middleware, Output};
use crate::Result;
use crate::base::sync::lock;
use crate::model::channel::Channel;

/// [`Middleware`] that limits how often each [`Caller`](crate::Caller) may call.
///
/// ```
/// use mcp_runtime::{RateLimit, prelude::*};
/// use std::time::Duration;
///
/// let server = server![].middleware(RateLimit::new(60, Duration::from_secs(60)));
/// ```
///
/// Each process counts for itself, and tells anonymous callers apart by their network address, so
/// those behind one proxy, or in an app that mounts the server, share an allowance.
///
/// A later round of a call that asks questions counts as a tenth of a call, and may overdraw the
/// allowance by as much again, so that the user's answers are not thrown away.
///
/// Hosts send completions and listings unasked, so those do not use up the calls. Completions have
/// an allowance of their own, and so has each template's lister, of as many as the calls.
pub struct RateLimit {
    calls: u32,
    completions: u32,
    period: Duration,
    started: Instant,
    /// When each caller's allowance will be whole again. Those past that need no entry.
    recovered: Mutex<HashMap<(Counted, Allowance), Duration>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Allowance {
    Calls,
    Completions,
    /// With the template.
    Listings(String),
}

#[derive(PartialEq, Eq, Hash)]
enum Counted {
    Caller(String),
    Address(Option<IpAddr>),
}

impl Counted {
    fn of(channel: &Channel) -> Self {
        // One IPv6 customer has a whole /64.
        let network = |peer: IpAddr| match peer.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        channel.caller().map_or(Self::Address(channel.peer.map(network)), |caller| {
            Self::Caller(caller.id().into())
        })
    }
}

impl RateLimit {
    /// Allows a burst of `calls`, and gives them back evenly over `period`.
    pub fn new(calls: u32, period: Duration) -> Self {
        let completions = calls.saturating_mul(10);
        Self { calls, completions, period, started: Instant::now(), recovered: Mutex::default() }
    }

    /// How many completions are allowed in the period. One comes with each keystroke, so the default
    /// is ten for each call.
    #[must_use]
    pub fn completions(mut self, completions: u32) -> Self {
        self.completions = completions;
        self
    }

    /// Counts a call, or says how long until one is allowed.
    fn admit(
        &self,
        caller: (Counted, Allowance),
        limit: u32,
        is_later_round: bool,
    ) -> Result<(), Duration> {
        let cost = self.period.checked_div(limit).ok_or(self.period)?;
        // Not free, since a client can send the same state again and again.
        let (cost, most) = match is_later_round {
            true => (cost / 10, self.period.saturating_mul(2)),
            false => (cost, self.period),
        };
        let now = self.started.elapsed();
        let mut recovered = lock(&self.recovered);
        let owed = recovered
            .get(&caller)
            .map_or(Duration::ZERO, |when| when.saturating_sub(now))
            .saturating_add(cost);
        if owed > most {
            return Err(owed - most);
        }
        if recovered.len() == recovered.capacity() {
            recovered.retain(|_, when| *when > now);
            let remaining = recovered.len();
            recovered.reserve(remaining);
        }
        recovered.insert(caller, now.saturating_add(owed));
        Ok(())
    }
}

impl Middleware for RateLimit {
    async fn handle(&self, call: Call) -> Result<Output> {
        let context = call.context();
        let (allowance, limit, what) = match call.kind() {
            CallKind::Completion => (Allowance::Completions, self.completions, "completions"),
            CallKind::Listing => (Allowance::Listings(call.name().into()), self.calls, "listings"),
            _ => (Allowance::Calls, self.calls, "calls"),
        };
        // Not `Context::caller`, since what is read does not depend on who was counted.
        let counted = (Counted::of(context.channel()), allowance);
        if let Err(wait) = self.admit(counted, limit, context.is_later_round()) {
            let (period, seconds) = (self.period, wait.as_millis().div_ceil(1000));
            return Err(format!(
                "Too many {what}: the limit is {limit} in {period:?}. Try again in {seconds} s."
            )
            .into());
        }
        call.proceed().await
    }
}
