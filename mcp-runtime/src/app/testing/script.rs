//! The user whom a test plays: answers written ahead, and a record of what the server said.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::Notification;
use crate::Answer;
use crate::base::lists::Gather;
use crate::transport::in_process::connection::{User, parse, sampled};

#[derive(Default)]
pub(super) struct Script {
    pub(super) answers: VecDeque<Answer<Value>>,
    pub(super) questions: Vec<String>,
    pub(super) notifications: Vec<Notification>,
}

impl User for Script {
    fn answer(&mut self, method: &str, params: &str) -> Result<Value, String> {
        let params: Value = parse(params)?;
        let last_message = params["messages"].as_array().and_then(|messages| messages.last());
        let text = last_message.map_or(&params["message"], |message| &message["content"]["text"]);
        let question = text.as_str().unwrap_or(method);
        self.questions.push(question.into());
        let answer = self.answers.pop_front().ok_or_else(|| {
            let remedy = "call `answer`, `decline` or `dismiss` before the request";
            format!("the server asked {question:?}, and the test has no answer left; {remedy}")
        })?;
        let fields = params["requestedSchema"]["properties"].as_object();
        let only_field = fields.filter(|fields| fields.len() == 1).and_then(|it| it.keys().next());
        Ok(match (method, answer, only_field) {
            ("sampling/createMessage", Answer::Accepted(Value::String(text)), _) => sampled(&text),
            ("roots/list", Answer::Accepted(Value::Array(uris)), _) => {
                json!({"roots": uris.iter().map(|uri| json!({"uri": uri})).collect_vec()})
            }
            ("elicitation/create", Answer::Declined, _) => json!({"action": "decline"}),
            ("elicitation/create", Answer::Dismissed, _) => json!({"action": "cancel"}),
            ("elicitation/create", Answer::Accepted(Value::Null), None) if fields.is_none() => {
                json!({"action": "accept"})
            }
            ("elicitation/create", Answer::Accepted(Value::Object(form)), _) => {
                // A form has no nulls: a field that is `None` is left empty.
                let filled = form.into_iter().filter(|(_, value)| !value.is_null());
                json!({"action": "accept", "content": filled.collect_map()})
            }
            ("elicitation/create", Answer::Accepted(value), Some(field)) => {
                json!({"action": "accept", "content": {field: value}})
            }
            (_, answer, _) => {
                let forms =
                    "a form takes its fields, a web page `()`, a model text, and roots a list";
                return Err(format!("{answer:?} cannot answer {question:?}: {forms}"));
            }
        })
    }

    fn notice(&mut self, notification: Notification) {
        self.notifications.push(notification);
    }
}
