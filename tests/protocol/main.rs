//! What goes over the wire in each revision.

mod changes;
mod choosing;
mod completion;
mod errors;
mod extensions;
mod guards;
mod lists;
mod middleware;
mod observers;
mod progress;
mod questions;
mod replacing;
mod replies;
mod resources;
mod results;
mod revisions;
mod rounds;
#[path = "../support/mod.rs"]
mod support;
mod tracing_spans;
mod uris;

use serde_json::{Value, json};
use support::Wire;

fn every_capability() -> Value {
    json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}})
}

fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

/// Makes a request, and answers its questions in whichever way the revision asks them. Gives the
/// final reply and the questions.
fn converse(
    wire: &mut Wire,
    method: &str,
    mut params: Value,
    mut answer: impl FnMut(&Value) -> Value,
) -> (Value, Vec<Value>) {
    let mut questions = Vec::new();
    let mut answer = |question: &Value| {
        questions.push(question.clone());
        assert!(questions.len() < 20, "the questions do not end");
        answer(question)
    };
    let mut id = wire.start(method, params.clone());
    loop {
        let message = wire.receive();
        if message["result"]["resultType"] == "input_required" {
            let asked = message["result"]["inputRequests"].as_object().into_iter().flatten();
            params["inputResponses"] =
                asked.map(|(key, question)| (key, answer(question))).collect();
            params["requestState"] = message["result"]["requestState"].clone();
            id = wire.start(method, params.clone());
        } else if message["id"] == id {
            return (message, questions);
        } else if message.get("id").is_some() {
            wire.send(&json!({"jsonrpc": "2.0", "id": message["id"], "result": answer(&message)}));
            continue;
        }
        wire.notices.push(message);
    }
}
