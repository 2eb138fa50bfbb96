//! As much of a message as the relay needs. Whether it is valid is for the server to say.

use std::time::SystemTime;

use serde_json::Value;

use crate::base::json::{items, join, member, text_of};

pub(super) struct Message {
    pub(super) json: String,
    /// When it arrived.
    pub(super) time: SystemTime,
    /// JSON text, which is `null` in a notification.
    pub(super) id: String,
    /// Empty in a reply.
    pub(super) method: String,
    /// Whether a server has had it, and so has recorded it.
    pub(super) is_forwarded: bool,
}

impl Message {
    /// The messages of a line: one, or a batch's.
    pub(super) fn all_in(line: &[u8]) -> Vec<Self> {
        let text = String::from_utf8_lossy(line);
        let read = |json: &str| Self {
            json: json.into(),
            time: SystemTime::now(),
            id: member(json, "id").into(),
            method: text_of(member(json, "method")).unwrap_or_default(),
            is_forwarded: false,
        };
        items(text.trim_start_matches('\u{feff}').trim()).into_iter().map(read).collect()
    }

    pub(super) fn is_request(&self) -> bool {
        self.id != "null" && !self.method.is_empty()
    }

    pub(super) fn is_reply(&self) -> bool {
        self.id != "null" && self.method.is_empty()
    }

    /// The id of the request that it cancels.
    pub(super) fn cancelled_id(&self) -> Option<&str> {
        (self.method == "notifications/cancelled").then(|| self.param("requestId"))
    }

    pub(super) fn is_success(&self) -> bool {
        member(&self.json, "error") == "null"
    }

    /// Whether an older build must not serve it. That goes for the author's own methods too.
    pub(super) fn needs_new_code(&self) -> bool {
        let starts = ["initialize", "server/", "ping", "logging/", "subscriptions/", "tasks/"];
        let ends = ["/list", "/subscribe", "/unsubscribe"];
        !starts.iter().any(|start| self.method.starts_with(start))
            && !ends.iter().any(|end| self.method.ends_with(end))
    }

    /// The message with no parameter but its `name`.
    pub(super) fn outline(&self) -> String {
        let name = Some(("name", self.param("name"))).filter(|(_, name)| *name != "null");
        compose(Some(&self.id), &self.method, &join(name))
    }

    pub(super) fn params(&self) -> &str {
        member(&self.json, "params")
    }

    /// JSON text, which is `null` if the parameter is absent.
    pub(super) fn param(&self, name: &str) -> &str {
        member(self.params(), name)
    }

    pub(super) fn meta(&self, key: &str) -> &str {
        member(self.param("_meta"), key)
    }
}

/// Takes the request with this id out of a list.
pub(super) fn take(requests: &mut Vec<Message>, id: &str) -> Option<Message> {
    Some(requests.remove(requests.iter().position(|request| request.id == id)?))
}

/// A request, or without an id a notification. `id` and `params` are JSON text.
pub(super) fn compose(id: Option<&str>, method: &str, params: &str) -> String {
    let id = id.map(|id| format!(r#""id":{id},"#)).unwrap_or_default();
    let method = Value::from(method);
    format!(r#"{{"jsonrpc":"2.0",{id}"method":{method},"params":{params}}}"#)
}
