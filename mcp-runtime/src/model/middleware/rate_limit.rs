//! A limit on each caller's rate of calls.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Serialize;
use tokio::time::timeout;

use super::{Call, CallKind, Middleware, Output};
use crate::Result;
use crate::base::sync::lock;
use crate::model::channel::Channel;
use crate::model::sharing::{Debit, Debited};

/// How long a call waits for the replicas' count, before it goes by this process's.
const PATIENCE: Duration = Duration::from_millis(500);
/// A longer period counts as this, so that Redis can hold any debt exactly.
const LONGEST_PERIOD: Duration = Duration::from_secs(50 * 365 * 24 * 3600);

/// [`Middleware`] that limits how often each [`Caller`](crate::Caller) may call.
///
/// ```
/// use mcp_runtime::{RateLimit, prelude::*};
/// use std::time::Duration;
///
/// let server = server![].middleware(RateLimit::new(60, Duration::from_secs(60)));
/// ```
///
/// Anonymous callers are told apart by their network address, so those behind one proxy, or in an
/// app that mounts the server, share an allowance.
///
/// Replicas that share Redis share the count, at one round trip for each call. Without Redis, or
/// while it is down, each process counts for itself.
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
    recovered: Mutex<HashMap<Account, Duration>>,
}

type Account = (Counted, Allowance);

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
enum Allowance {
    Calls,
    Completions,
    /// With the template.
    Listings(String),
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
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

    /// Counts a call, or says how long until one is allowed. A `&Call` would not be `Send`.
    async fn count(
        &self,
        call: &mut Call,
        allowance: Allowance,
        limit: u32,
    ) -> Result<(), Duration> {
        let (context, period) = (call.context(), self.period.min(LONGEST_PERIOD));
        let cost = period.checked_div(limit).ok_or(period)?;
        // Not free, since a client can send the same state again and again.
        let debit = match context.is_later_round() {
            true => Debit { cost: cost / 10, most: period * 2 },
            false => Debit { cost, most: period },
        };
        // Not `Context::caller`, since what is read does not depend on who was counted.
        let account = (Counted::of(context.channel()), allowance);
        let Some(replicas) = context.channel().core.handle.sharing() else {
            return self.admit(account, debit);
        };
        // Here first, so that a caller who is known to be over the limit costs Redis nothing.
        self.admit(account.clone(), debit)?;
        let name = (call.layer_name(), limit, period.as_secs_f64(), &account);
        let name = serde_json::to_string(&name).expect("numbers and text serialize");
        match timeout(PATIENCE, replicas.debit(&name, debit)).await {
            Ok(Ok(debited)) => self.adopt(account, debit, &debited),
            _ => Ok(()),
        }
    }

    /// Takes over the replicas' count, so that an outage does not give the caller a new allowance.
    fn adopt(&self, account: Account, debit: Debit, debited: &Debited) -> Result<(), Duration> {
        let shared = self.started.elapsed() + debited.owed;
        let mut recovered = lock(&self.recovered);
        let here = recovered.entry(account).or_default();
        if debited.is_allowed {
            *here = shared.max(*here);
            return Ok(());
        }
        *here = shared;
        Err((debited.owed + debit.cost).saturating_sub(debit.most))
    }

    /// Counts a call in this process.
    fn admit(&self, account: Account, Debit { cost, most }: Debit) -> Result<(), Duration> {
        let now = self.started.elapsed();
        let mut recovered = lock(&self.recovered);
        let owed = recovered.get(&account).map_or(Duration::ZERO, |when| when.saturating_sub(now));
        let owed = owed + cost;
        if owed > most {
            return Err(owed - most);
        }
        if recovered.len() == recovered.capacity() {
            recovered.retain(|_, when| *when > now);
            let remaining = recovered.len();
            recovered.reserve(remaining);
        }
        recovered.insert(account, now + owed);
        Ok(())
    }
}

impl Middleware for RateLimit {
    async fn handle(&self, mut call: Call) -> Result<Output> {
        let (allowance, limit, what) = match call.kind() {
            CallKind::Completion => (Allowance::Completions, self.completions, "completions"),
            CallKind::Listing => (Allowance::Listings(call.name().into()), self.calls, "listings"),
            _ => (Allowance::Calls, self.calls, "calls"),
        };
        if let Err(wait) = self.count(&mut call, allowance, limit).await {
            call.context().note_setback(crate::Outcome::RateLimited);
            let (period, seconds) = (self.period, wait.as_millis().div_ceil(1000));
            return Err(format!(
                "Too many {what}: the limit is {limit} in {period:?}. Try again in {seconds} s."
            )
            .into());
        }
        call.proceed().await
    }
}
