//! Asking the client: forms, web pages, its model and its folders, in every revision.

use std::path::PathBuf;
use std::pin::Pin;
use std::task::{self, Poll};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Context;
use crate::base::json::{object, one_or_many};
use crate::base::lists::Gather;
use crate::base::sync::{BoxFuture, lock};
use crate::base::{json, seal, wire};
use crate::protocol::revision::{Feature, Object};
use crate::schema::arguments::{Signature, UnknownKeys};
use crate::schema::order::InOrder;
use crate::{Arg, Capability, Error, Message, PromptOutput, Result, schema};

/// What the user did with a question. Declining is an ordinary outcome, and not an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer<T> {
    /// The user answered.
    Accepted(T),
    /// The user said no.
    Declined,
    /// The user closed the question without choosing.
    Dismissed,
}

impl<T> Answer<T> {
    /// The answer, if the user gave one.
    pub fn accepted(self) -> Option<T> {
        match self {
            Self::Accepted(answer) => Some(answer),
            Self::Declined | Self::Dismissed => None,
        }
    }
}

/// A folder that the user is working in.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Root {
    /// A `file:` URI.
    pub uri: String,
    /// A name for people to read.
    pub name: Option<String>,
}

impl Root {
    /// The folder's absolute path, decoded: `file:///my%20work` is `/my work`. It is `None` if the
    /// URI is not a `file:` URI with no host but `localhost`.
    pub fn path(&self) -> Option<PathBuf> {
        crate::base::uri::local_path(&self.uri)
    }
}

/// A question for the client. Await it for the answer; questions that are joined go out together.
///
/// From 2026-07-28 the handler is dropped here and runs again from the top once the answer has
/// come. So ask first and act last, or wrap an earlier step in [`Context::once`].
///
/// The result is an error if the client lacks the capability, does not answer in time, or sends an
/// answer that does not fit.
#[must_use = "a question is not asked until it is awaited"]
pub struct Question<T> {
    unsent: Option<(Context, Result<Inquiry>, Interpret<T>)>,
    sent: Option<BoxFuture<Result<T>>>,
}

type Interpret<T> = Box<dyn FnOnce(&str) -> Result<T> + Send>;

pub(super) struct Inquiry {
    needs: Capability,
    params: Object,
    pub(super) key: Option<String>,
    /// Whether an answer counts only if the server provably asked this very question.
    pub(super) needs_proof: bool,
}

impl Inquiry {
    fn new(needs: Capability, params: Object) -> Self {
        Self { needs, params, key: None, needs_proof: false }
    }

    /// As an entry of `inputRequests`.
    pub(super) fn to_request(&self) -> Box<RawValue> {
        #[derive(Serialize)]
        struct Request<'a> {
            method: &'a str,
            params: &'a Object,
        }
        json::raw(&Request { method: self.method(), params: &self.params })
    }

    fn method(&self) -> &'static str {
        match self.needs {
            Capability::Forms | Capability::Urls => "elicitation/create",
            Capability::Sampling => "sampling/createMessage",
            Capability::Roots => "roots/list",
            Capability::Apps => unreachable!("no question needs an App"),
        }
    }
}

impl<T> Question<T> {
    /// Names the question, so that a client which knows the name can send the answer unasked.
    /// That never holds for [`Context::confirm`].
    pub fn key(self, key: impl Into<String>) -> Self {
        self.amend(|inquiry| Inquiry { key: Some(key.into()), ..inquiry })
    }

    fn amend(mut self, change: impl FnOnce(Inquiry) -> Inquiry) -> Self {
        self.unsent =
            self.unsent.map(|(context, inquiry, read)| (context, inquiry.map(change), read));
        self
    }
}

impl Question<String> {
    /// Suggests a system prompt for [`Context::sample`].
    pub fn system_prompt(self, prompt: impl Into<String>) -> Self {
        self.amend(|inquiry| Inquiry {
            params: inquiry.params.set("systemPrompt", prompt.into()),
            ..inquiry
        })
    }
}

impl<T: 'static> Future for Question<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<Result<T>> {
        if let Some((context, inquiry, interpret)) = self.unsent.take() {
            self.sent = Some(Box::pin(async move {
                let answer = context.inquire(inquiry?).await?;
                let charge = context.channel().core.budget.charge(json::tree_size(&answer));
                let _charge = charge.map_err(
                    |_| "The server has no room to read the client's answer (`Limits::memory`).",
                )?;
                interpret(&answer)
            }));
        }
        self.sent.as_mut().map_or(Poll::Pending, |sent| sent.as_mut().poll(task))
    }
}

impl Context {
    /// Asks the user a yes-or-no question. Only an explicit yes to this very text gives `true`.
    ///
    /// ```
    /// use mcp_runtime::prelude::*;
    ///
    /// /// Delete a file.
    /// #[tool(destructive)]
    /// async fn delete(path: String, ctx: &Context) -> Result<&'static str> {
    ///     if !ctx.confirm(format!("Delete {path}?")).await? {
    ///         return Ok("Kept.");
    ///     }
    ///     std::fs::remove_file(path)?;
    ///     Ok("Deleted.")
    /// }
    /// # let _ = server![delete];
    /// ```
    pub fn confirm(&self, message: impl Into<String>) -> Question<bool> {
        // A field to tick, because some hosts accept a form that has none without showing it.
        let field = object! {"type": "boolean", "title": "Yes, go ahead", "default": false};
        let form = object! {"type": "object", "properties": object! {"confirm": field}, "required": ["confirm"]};
        let is_yes = |content: &str| Ok(parse::<Value>(content)?["confirm"] == true);
        self.question(self.form(message.into(), Ok(form)), move |json| {
            Ok(elicited(json, is_yes)? == Answer::Accepted(true))
        })
        .amend(|inquiry| Inquiry { needs_proof: true, ..inquiry })
    }

    /// Asks the user to fill in a form with the fields of `T`: text, numbers, booleans, enums and
    /// lists of enums. Never ask for a password or key this way; use [`open_url`](Self::open_url).
    pub fn ask<T: DeserializeOwned + JsonSchema + Send + 'static>(
        &self,
        message: impl Into<String>,
    ) -> Question<Answer<T>> {
        self.fill_in(message.into(), schema::form::<T>(), None)
    }

    /// Like [`ask`](Self::ask), for a form that is known only at run time. `schema` is the
    /// protocol's `requestedSchema`, and the answer is checked against it.
    pub fn ask_with_schema(
        &self,
        message: impl Into<String>,
        schema: Value,
    ) -> Question<Answer<Value>> {
        self.fill_in(message.into(), Ok(schema::pattern::portable(schema.clone())), Some(schema))
    }

    /// Asks the user to open a web page, for a sign-in or payment that must not pass through the
    /// client. Accepting means that they agreed to go there, and not that they have finished.
    pub fn open_url(
        &self,
        message: impl Into<String>,
        url: impl Into<String>,
    ) -> Question<Answer<()>> {
        let params = self
            .revision()
            .object()
            .set("mode", "url")
            .set("message", message.into())
            .set("url", crate::base::uri::valid(&url.into()));
        let params = params.set_if(Feature::Handshake, "elicitationId", seal::random_id());
        self.question(Ok(Inquiry::new(Capability::Urls, params)), |json| elicited(json, |_| Ok(())))
    }

    /// Asks the client's model for text. The protocol has deprecated this.
    pub fn sample(&self, prompt: impl PromptOutput, max_tokens: u32) -> Question<String> {
        let messages = Message::said(prompt.into_messages()).into_iter().map(|message| {
            let mut out = Vec::new();
            message.write(self.revision(), &mut out);
            json::from_bytes::<Box<RawValue>>(&out)
        });
        let params = self.revision().object().set("messages", messages.collect_vec());
        let inquiry = Inquiry::new(Capability::Sampling, params.set("maxTokens", max_tokens));
        self.question(Ok(inquiry), |json| {
            let content = &parse::<Value>(json)?["content"];
            let blocks = one_or_many(content);
            let texts = blocks.iter().filter_map(|block| block["text"].as_str()).collect_vec();
            if texts.is_empty() {
                Err("The client's model answered without text.".into())
            } else {
                Ok(texts.concat())
            }
        })
    }

    /// Asks for the folders that the user is working in. The protocol has deprecated this.
    pub fn roots(&self) -> Question<Vec<Root>> {
        self.question(Ok(Inquiry::new(Capability::Roots, self.revision().object())), |json| {
            parse(json::member(json, "roots"))
        })
    }

    fn question<T>(
        &self,
        inquiry: Result<Inquiry>,
        interpret: impl FnOnce(&str) -> Result<T> + Send + 'static,
    ) -> Question<T> {
        Question { unsent: Some((self.clone(), inquiry, Box::new(interpret))), sent: None }
    }

    fn form(&self, message: String, schema: Result<Value, String>) -> Result<Inquiry> {
        let mut schema = schema?;
        if self.client().supports(Capability::Forms) {
            self.revision().adapt_form(&mut schema)?;
        }
        let params = self.revision().object().set_if(Feature::UrlQuestions, "mode", "form");
        Ok(Inquiry::new(
            Capability::Forms,
            params.set("message", message).set("requestedSchema", InOrder(&schema)),
        ))
    }

    fn fill_in<T: DeserializeOwned + JsonSchema + Send + 'static>(
        &self,
        message: String,
        form: Result<Value, String>,
        supplied: Option<Value>,
    ) -> Question<Answer<T>> {
        // Made now, so that a form that cannot be read back is never shown.
        let signature = Signature::new(vec![Arg::<T>::flatten().into()], supplied, false);
        let form = form.and_then(|form| signature.as_ref().map(|_| form).map_err(String::clone));
        self.question(self.form(message, form), |json| {
            elicited(json, |content| {
                let fields = signature?.read(content, UnknownKeys::Ignore);
                fields
                    .map_err(|problems| {
                        format!("The user's answer does not fit the form:\n{problems}")
                    })?
                    .take_flattened()
            })
        })
    }

    /// Gets the client's result for an inquiry, as JSON.
    async fn inquire(&self, inquiry: Inquiry) -> Result<String> {
        if !self.client().supports(inquiry.needs) {
            let message = format!(
                "This needs to {}, which the client does not support (it speaks MCP {}, without the capability {}). Calling again will not help, so tell the user.",
                inquiry.needs.purpose(),
                self.revision(),
                Capability::declare(&[inquiry.needs]),
            );
            return Err(Error::missing(inquiry.needs, message));
        }
        #[cfg(feature = "tasks")]
        if let Some(task) = self.task() {
            let patience = self.channel().core.limits.answer_time;
            return task.ask(inquiry.key.as_deref(), inquiry.to_request(), patience).await;
        }
        if self.revision().has(Feature::Handshake) {
            if let Some(replicas) = self.channel().sharing() {
                // The answer may land on any replica, and without Redis would never get here.
                let outage = async { Err(replicas.outage().await.message.into()) };
                return crate::base::sync::race(outage, self.request(&inquiry)).await;
            }
            self.request(&inquiry).await
        } else {
            self.answer_from_rounds(inquiry).await
        }
    }

    /// Sends a request on the stream of the request that is being served, and waits.
    async fn request(&self, inquiry: &Inquiry) -> Result<String> {
        lock(&self.0.exchange).open_questions += 1;
        let id = self.channel().sharing().map_or_else(seal::random_id, |it| it.question_id());
        let pending = Pending { context: self, id };
        let response = self.channel().session.expect_response(&pending.id);
        let write = |out: &mut _| {
            wire::message(out, Some(&pending.id), inquiry.method(), |out| {
                wire::members(out, &inquiry.params)
            })
        };
        if !self.send(write) {
            let causes = "the request is over, the question is larger than `Limits::reply_size`, or \
                          the client does not accept `text/event-stream`";
            return Err(format!("The question cannot reach the client: {causes}.").into());
        }
        let patience = self.channel().core.limits.answer_time;
        match tokio::time::timeout(patience, response).await {
            Ok(Ok(response)) => {
                Ok(response.map_err(|cause| format!("The client refused the question: {cause}"))?)
            }
            Ok(Err(_)) => Err("The session ended before the question was answered.".into()),
            Err(_) => Err(format!("The question got no answer in {patience:?}.").into()),
        }
    }
}

/// Withdraws a request to the client if it is dropped unanswered.
struct Pending<'a> {
    context: &'a Context,
    id: String,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let mut exchange = lock(&self.context.0.exchange);
        exchange.open_questions -= 1;
        exchange.last_answer = Some(std::time::Instant::now());
        drop(exchange);
        if self.context.channel().session.take_question(&self.id).is_some() {
            self.context.send(|out| {
                wire::message(out, None, "notifications/cancelled", |out| {
                    wire::member(out, "requestId", &self.id)
                });
            });
        }
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| malformed(&json::cause(&error)))
}

fn malformed(cause: &str) -> Error {
    format!("The client's answer is malformed: {cause}.").into()
}

fn elicited<T>(json: &str, read: impl FnOnce(&str) -> Result<T>) -> Result<Answer<T>> {
    let content = json::optional_member(json, "content").map_err(|cause| malformed(&cause))?;
    match json::text_of(json::member(json, "action")).as_deref() {
        Some("accept") => read(content.unwrap_or("{}")).map(Answer::Accepted),
        Some("decline") => Ok(Answer::Declined),
        Some("cancel") => Ok(Answer::Dismissed),
        _ => Err(malformed("it needs one `action`, which is `accept`, `decline` or `cancel`")),
    }
}
