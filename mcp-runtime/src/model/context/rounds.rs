//! Questions from 2026-07-28: the handler runs once a round, and what it has learnt so far travels
//! with the client in a sealed `requestState`.

use std::collections::{HashMap, HashSet};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::Ordering;
use std::task::Poll;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Context;
use super::question::Inquiry;
use crate::base::sync::lock;
use crate::base::{json, seal};
use crate::protocol::revision::{Feature, Object};
use crate::{Result, schema};

/// Clients' results by question key, as JSON.
type Responses = HashMap<String, Box<RawValue>>;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Rounds {
    /// Names the whole exchange, for idempotency keys.
    exchange: Option<String>,
    /// How many keys have been made up. None is used twice, so a stale answer fits nothing.
    keys_made: u32,
    records: Vec<Record>,
    /// The results of finished `once` steps.
    steps: HashMap<String, Box<RawValue>>,
    /// Whether it came in sealed state, which proves that there was an earlier round.
    #[serde(skip)]
    is_later: bool,
    /// Whether a `once` step is waiting for a later round, in which its key will be settled.
    #[serde(skip)]
    awaits_key: bool,
    /// Answers that came with no state, and so with no proof of what was asked.
    #[serde(default)]
    unasked: Responses,
    /// The records that this run of the handler has reached, in that order.
    #[serde(skip)]
    claims: Vec<usize>,
    /// The `once` steps that are running, with the records that each has claimed.
    #[serde(skip)]
    running: HashMap<String, Vec<usize>>,
    /// The steps that have given this run of the handler their result.
    #[serde(skip)]
    passed: HashSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    key: String,
    /// The author's name for the question.
    name: Option<String>,
    /// The whole request: an answer counts for this text and no other.
    question: String,
    answer: Option<Box<RawValue>>,
    #[serde(skip)]
    usage: Usage,
}

/// What this run of the handler has done with a record.
#[derive(Default, Clone, Copy, PartialEq)]
enum Usage {
    #[default]
    Unreached,
    Claimed,
    /// The handler gave up waiting, or it was in a step that has finished and will not run again.
    Spent,
}

impl Record {
    fn is_open(&self) -> bool {
        self.usage == Usage::Claimed && self.answer.is_none()
    }
}

impl Rounds {
    /// Continues from an earlier round's opened state, if there was one.
    pub(crate) fn resume(state: Option<&[u8]>, mut responses: Responses) -> Option<Self> {
        let Some(state) = state else {
            return Some(Self { unasked: responses, ..Self::default() });
        };
        let mut rounds = Self { is_later: true, ..json::from_bytes(state)? };
        for record in rounds.records.iter_mut().filter(|record| record.answer.is_none()) {
            record.answer = responses.remove(&record.key);
        }
        rounds.records.retain(|record| record.answer.is_some());
        Some(rounds)
    }

    /// The index of the record for a question, which is made if this is a new one.
    fn claim(&mut self, inquiry: Inquiry) -> usize {
        let question = inquiry.to_request().to_string();
        let fits = |record: &Record| {
            record.usage == Usage::Unreached
                && record.question == question
                && record.name == inquiry.key
        };
        let index = self.records.iter().position(fits).unwrap_or_else(|| {
            let name = inquiry.key;
            let answer = name
                .as_ref()
                .filter(|_| !inquiry.needs_proof)
                .and_then(|name| self.unasked.remove(name));
            let key = self.fresh_key(name.as_deref());
            self.records.push(Record { key, name, question, answer, usage: Usage::Unreached });
            self.records.len() - 1
        });
        self.claims.push(index);
        self.records[index].usage = Usage::Claimed;
        index
    }

    fn fresh_key(&mut self, name: Option<&str>) -> String {
        match name {
            Some(name) if !self.records.iter().any(|record| record.key == name) => name.to_owned(),
            _ => {
                self.keys_made += 1;
                format!("{}#{}", name.unwrap_or("question"), self.keys_made)
            }
        }
    }

    fn any_unanswered(&self, claims: &[usize]) -> bool {
        claims.iter().any(|&index| self.records[index].is_open())
    }

    /// If the handler can go no further without the client, the questions to send and the state
    /// to seal. A step that is still at work is allowed to finish, or it would run twice.
    fn conclude(&mut self, empty: Object) -> Option<(Object, Vec<u8>)> {
        if !self.awaits_key && !self.any_unanswered(&self.claims)
            || !self.running.values().all(|claims| self.any_unanswered(claims))
        {
            return None;
        }
        let mut carried = std::mem::take(self);
        self.exchange.clone_from(&carried.exchange);
        if !carried.awaits_key {
            carried.unasked.clear();
        }
        carried.records.retain(|record| record.usage != Usage::Spent);
        // Named now, so that a round which is sent again gives its steps the same keys.
        carried.exchange.get_or_insert_with(seal::random_id);
        let open = carried.records.iter().filter(|record| record.is_open());
        let questions = open.fold(empty, |questions, record| {
            questions.set(&record.key, serde_json::from_str::<&RawValue>(&record.question).ok())
        });
        let mut state = Vec::new();
        json::write(&mut state, &carried);
        Some((questions, state))
    }
}

impl Context {
    /// Runs a step once, however many rounds the handler's questions take, and gives its result in
    /// each. A step that fails is not remembered, and one that itself asks a question runs again
    /// up to that question.
    ///
    /// A client can still send a round again, so the step is given an idempotency key that is the
    /// same each time. Pass it to whatever must not act twice. A first round carries nothing from
    /// which to make that key, so from 2026-07-28 it ends here, and the step runs in the second.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    /// # async fn reserve_seat(_: String) -> Result<u32> { Ok(14) }
    ///
    /// /// Book a seat.
    /// #[tool]
    /// async fn book(ctx: &Context) -> Result<String> {
    ///     let seat = ctx.once("reserve", |key| reserve_seat(key)).await?;
    ///     let kept = ctx.confirm(format!("Keep seat {seat}?")).await?;
    ///     Ok(format!("Seat {seat} kept: {kept}"))
    /// }
    /// # let _ = server![book];
    /// ```
    ///
    /// # Errors
    /// The step's own, or that its result is not JSON or another step has this `name`.
    pub async fn once<T: Serialize + DeserializeOwned, F: Future<Output = Result<T>>>(
        &self,
        name: &str,
        step: impl FnOnce(String) -> F,
    ) -> Result<T> {
        if self.revision().has(Feature::Stateless)
            && self.0.has_rounds.load(Ordering::Relaxed)
            && !self.is_task()
            && !self.is_later_round()
        {
            lock(&self.0.rounds).awaits_key = true;
            self.wake_driver();
            self.concluded().await;
            return Err("The request ended before the step could run.".into());
        }
        let key = {
            let mut rounds = lock(&self.0.rounds);
            if rounds.running.contains_key(name) || rounds.passed.contains(name) {
                let remedy = "give each its own name, and in a loop put the item in the name";
                return Err(format!("Two `once` steps are named `{name}`; {remedy}.").into());
            }
            if let Some(result) =
                rounds.steps.get(name).map(|json| serde_json::from_str(json.get()))
            {
                rounds.passed.insert(name.to_owned());
                return Ok(result?);
            }
            rounds.running.insert(name.to_owned(), Vec::new());
            format!("{}-{name}", rounds.exchange.get_or_insert_with(seal::random_id))
        };
        let running = Step { context: self, name };
        let mut future = pin!(step(key));
        let result = poll_fn(|task| running.noting_claims(|| future.as_mut().poll(task))).await?;
        running.finish(RawValue::from_string(schema::to_json(&result)?)?);
        Ok(result)
    }

    /// The answer from an earlier round. Without one this stays pending, and dispatch ends the
    /// round: an error in its place could be swallowed by the handler.
    pub(super) async fn answer_from_rounds(&self, inquiry: Inquiry) -> Result<String> {
        if !self.0.has_rounds.load(Ordering::Relaxed) {
            let who = "only a tool, a resource or a prompt can ask the client";
            return Err(format!("In MCP {}, {who}.", self.revision()).into());
        }
        let index = {
            let mut rounds = lock(&self.0.rounds);
            let index = rounds.claim(inquiry);
            if let Some(answer) = &rounds.records[index].answer {
                return Ok(answer.get().to_owned());
            }
            index
        };
        let _unanswered = Unanswered { context: self, index };
        // The question may come from a task that the handler spawned, which must not wait for ever.
        self.wake_driver();
        let patience = self.channel().core.limits.answer_time;
        Err(match tokio::time::timeout(patience, self.concluded()).await {
            Ok(()) => "The request ended before the question was answered.".into(),
            Err(_) => format!("The question was not sent, as a `once` step beside it did not finish in {patience:?}.").into(),
        })
    }

    /// Says that the request is one which a round can end.
    pub(crate) fn allow_rounds(&self) {
        self.0.has_rounds.store(true, Ordering::Relaxed);
    }

    pub(crate) fn resume(&self, rounds: Rounds) {
        *lock(&self.0.rounds) = rounds;
    }

    pub(crate) fn is_later_round(&self) -> bool {
        lock(&self.0.rounds).is_later
    }

    /// See [`Rounds::conclude`].
    pub(crate) fn conclude_round(&self) -> Option<(Object, Vec<u8>)> {
        lock(&self.0.rounds).conclude(self.revision().object())
    }
}

/// Withdraws a question that the handler drops before the round ends.
struct Unanswered<'a> {
    context: &'a Context,
    index: usize,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(record) = lock(&self.context.0.rounds).records.get_mut(self.index) {
            record.usage = Usage::Spent;
        }
    }
}

/// A `once` step in progress.
struct Step<'a> {
    context: &'a Context,
    name: &'a str,
}

impl Step<'_> {
    fn noting_claims<T>(&self, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let before = lock(&self.context.0.rounds).claims.len();
        let outcome = poll();
        let Rounds { running, claims, .. } = &mut *lock(&self.context.0.rounds);
        if let (Some(own), Some(new)) = (running.get_mut(self.name), claims.get(before..)) {
            own.extend(new);
        }
        outcome
    }

    fn finish(self, result: Box<RawValue>) {
        let Rounds { running, records, steps, passed, .. } = &mut *lock(&self.context.0.rounds);
        for &index in running.get(self.name).into_iter().flatten() {
            records[index].usage = Usage::Spent;
        }
        steps.insert(self.name.to_owned(), result);
        passed.insert(self.name.to_owned());
    }
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        if lock(&self.context.0.rounds).running.remove(self.name).is_some() {
            self.context.wake_driver();
        }
    }
}
