//! What a server answered, and the ways in which a test looks at it.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::connection::{Verdict, parse};
use crate::base::json;
use crate::base::lists::Gather;
use crate::model::paging;

/// A failing test shows this many characters of the answer.
const SHOWN: usize = 2000;

/// The server's answer to one request.
///
/// Each method states what the test expects. If the answer is of another kind, it panics with the
/// request and the answer.
#[must_use = "a failed request fails the test only if you look at it; call `.ok()` at least"]
pub struct Response {
    /// The request, in words.
    request: String,
    /// The `result` or the `error`, with its numbers as they were written.
    pub(crate) raw: Box<RawValue>,
    json: Value,
    is_refusal: bool,
    pub(crate) questions: Vec<String>,
}

impl Response {
    pub(crate) fn new(request: String, verdict: Verdict) -> Self {
        let is_refusal = verdict.is_err();
        let (Ok(raw) | Err(raw)) = verdict;
        // Read one by one, so that a structured result too deep for a `Value` costs only itself.
        let members = json::members(raw.get()).into_iter().flatten();
        let json = members
            .map(|(key, json)| (key, parse::<Value>(json).unwrap_or_default()))
            .collect_map()
            .into();
        Self { request, raw, json, is_refusal, questions: Vec::new() }
    }

    /// Whether the request failed: as a tool's error, which a model reads, or as the protocol's.
    pub fn is_error(&self) -> bool {
        self.is_refusal || self.json["isError"] == true
    }

    /// Expects success.
    #[track_caller]
    pub fn ok(&self) -> &Self {
        if self.is_error() {
            self.fail(format_args!("failed: {}", self.message()));
        }
        self
    }

    /// Expects a failure, and gives its message.
    #[track_caller]
    pub fn error(&self) -> String {
        if !self.is_error() {
            self.fail("succeeded, and the test expected an error");
        }
        self.message()
    }

    /// Expects success, and gives the text of a tool's result, a resource or a prompt's messages.
    /// Several parts are joined by newlines.
    #[track_caller]
    pub fn text(&self) -> String {
        if self.ok().texts().is_empty() && !self.parts().is_empty() {
            self.fail("gave no text");
        }
        self.message()
    }

    /// Expects success, and gives the first image, audio or binary resource.
    #[track_caller]
    pub fn bytes(&self) -> Vec<u8> {
        match self.ok().parts().into_iter().find_map(binary) {
            Some(bytes) => bytes,
            None => self.fail("gave no binary content"),
        }
    }

    /// Expects success, and gives the value that the handler returned: a tool's structured result,
    /// or else the text read as JSON. Of a paged result, it gives the part in the first page.
    #[track_caller]
    pub fn data<T: DeserializeOwned>(&self) -> T {
        let mut json = self.ok().structured().map_or_else(|| self.message(), String::from);
        if let Some(members) = self.next_cursor().and(json::members(&json)) {
            json = json::join(members.into_iter().filter(|(key, _)| key != paging::MORE));
        }
        // A value that is not an object travels as `{"result": value}`.
        let inner =
            json::members(&json).filter(|all| all.len() == 1).and_then(|all| find(&all, "result"));
        match inner.and_then(|inner| parse(inner).ok()).map_or_else(|| parse(&json), Ok) {
            Ok(value) => value,
            Err(cause) => {
                self.fail(format_args!("gave no `{}`: {cause}", std::any::type_name::<T>()))
            }
        }
    }

    /// The reply's `result`, or its `error` if the protocol refused the request.
    pub fn json(&self) -> &Value {
        &self.json
    }

    /// The text of each question that the server asked on the way.
    pub fn questions(&self) -> &[String] {
        &self.questions
    }

    /// The cursor for `read_more`, if this is a page of a long result and not its last.
    pub fn next_cursor(&self) -> Option<&str> {
        self.json["_meta"]["nextCursor"].as_str().filter(|text| paging::is_cursor(text))
    }

    pub(crate) fn structured(&self) -> Option<&str> {
        find(&json::members(self.raw.get())?, "structuredContent")
    }

    /// Each block of content, whatever the method.
    pub(crate) fn parts(&self) -> Vec<&Value> {
        let all = ["content", "contents", "messages"].map(|key| self.json[key].as_array());
        all.into_iter().flatten().flatten().map(content).collect_vec()
    }

    fn texts(&self) -> Vec<&str> {
        self.parts().into_iter().filter_map(|part| part["text"].as_str()).collect_vec()
    }

    fn message(&self) -> String {
        self.json["message"].as_str().map_or_else(|| self.texts().join("\n"), String::from)
    }

    #[track_caller]
    pub(crate) fn fail(&self, how: impl fmt::Display) -> ! {
        let answer = self.raw.get();
        let cut = if answer.chars().nth(SHOWN).is_some() { "…" } else { "" };
        panic!("{} {how}\nThe server answered: {answer:.SHOWN$}{cut}", self.request)
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.request, self.raw)
    }
}

/// The block inside a message or an embedded resource, or else the block itself.
pub(crate) fn content(part: &Value) -> &Value {
    part.get("content").or(part.get("resource")).map_or(part, content)
}

/// The bytes of a block, unless it is text or a link.
pub(crate) fn binary(part: &Value) -> Option<Vec<u8>> {
    let encoded = part.get("data").or(part.get("blob"))?.as_str()?;
    base64::engine::general_purpose::STANDARD.decode(encoded).ok()
}

fn find<'a>(members: &[(Cow<'_, str>, &'a str)], name: &str) -> Option<&'a str> {
    members.iter().find(|(key, _)| key == name).map(|(_, json)| *json)
}
