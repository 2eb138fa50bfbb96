//! Seals and opens `requestState`, bound to the call that it belongs to.

use std::collections::HashMap;

use serde_json::value::RawValue;

use super::reply::{Body, Outcome};
use crate::base::json;
use crate::base::json::Cursor;
use crate::base::seal::{KEYS_VARIABLE, Unopened};
use crate::model::context::Rounds;
use crate::model::invocation::Subject;
use crate::protocol::envelope::{Params, parse};
use crate::protocol::failure::Failure;
use crate::protocol::revision::Feature;
use crate::{Caller, Context};

impl Subject {
    /// Gives `context` the answers that came with the request. Says whether there were any.
    pub(super) fn resume(&self, context: &Context, params: &Params<'_>) -> Result<bool, Failure> {
        context.allow_rounds();
        let is_retry = params.request_state.is_some() || params.input_responses.is_some();
        if !is_retry || !context.revision().has(Feature::Stateless) {
            return Ok(false);
        }
        let responses = responses(params.input_responses.unwrap_or("{}"))?;
        let refuse = |why: &str| {
            Failure::invalid_params(format!(
                "`requestState` {why}. Send the request again without it."
            ))
        };
        let open = |token: &str| {
            let token: String = parse("requestState", token)?;
            context.channel().core.sealer.open(&token, &self.binding(context)).map_err(|unopened| match unopened {
                Unopened::Expired => refuse("has expired"),
                Unopened::Foreign => refuse(&format!(
                    "was altered, belongs to another request, or comes from a server that does not share this one's {KEYS_VARIABLE}"
                )),
            })
        };
        let state = params.request_state.map(open).transpose()?;
        context.resume(
            Rounds::resume(state.as_deref(), responses)
                .ok_or_else(|| refuse("is from another version of the server"))?,
        );
        Ok(true)
    }

    /// The reply that ends this round, if the handler is waiting for the client.
    pub(super) fn input_required(&self, context: &Context) -> Option<Outcome> {
        let (questions, state) = context.conclude_round()?;
        let core = &context.channel().core;
        let state = core.sealer.seal(&state, &self.binding(context), core.limits.answer_time);
        Some(Ok(Body::InputRequired { questions: questions.unless_empty(), state }))
    }

    fn binding(&self, context: &Context) -> Vec<u8> {
        let channel = context.channel();
        let (server, caller) = (&channel.core.identity.name, channel.caller().map(Caller::id));
        let mut binding = Vec::new();
        json::write(&mut binding, &(server, caller, self.kind() as u8, self.name()));
        // A client may reorder and respace the arguments between rounds. Numbers keep their digits.
        let arguments = context.raw_arguments();
        let mut cursor = Cursor::new(arguments, channel.core.limits.nesting);
        let canonical = json::canonical(&mut cursor, str::to_owned);
        binding.extend_from_slice(canonical.as_deref().unwrap_or(arguments).as_bytes());
        binding
    }
}

/// Reads `inputResponses`.
pub(super) fn responses(json: &str) -> Result<HashMap<String, Box<RawValue>>, Failure> {
    let responses: HashMap<String, Box<RawValue>> = parse("inputResponses", json)?;
    if !responses.values().all(|response| response.get().starts_with('{')) {
        return Err(Failure::invalid_params(
            "Each entry of `inputResponses` must be a result object.",
        ));
    }
    Ok(responses)
}
