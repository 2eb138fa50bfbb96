//! A message from the server, as the client reads it.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Notification;
use super::connection::parse;
use crate::Level;

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: Option<Value>,
    pub(super) method: Option<String>,
    #[serde(default)]
    pub(super) params: Box<RawValue>,
    pub(super) result: Option<Box<RawValue>>,
    pub(super) error: Option<Box<RawValue>>,
}

impl Message {
    /// Whether this is the reply to some request that is not `id`.
    pub(super) fn answers_other_than(&self, id: u64) -> bool {
        self.method.is_none() && self.id.as_ref().is_some_and(|own| *own != id)
    }

    pub(super) fn notification(self) -> Option<Notification> {
        let mut params: Value = parse(self.params.get()).ok()?;
        let text = |key: &str| params[key].as_str().map(String::from);
        Some(match self.method.as_deref()?.strip_prefix("notifications/")? {
            "progress" => Notification::Progress {
                done: params["progress"].as_f64()?,
                total: params["total"].as_f64(),
                message: text("message"),
            },
            "message" => Notification::Log {
                level: Level::deserialize(&params["level"]).ok()?,
                data: params["data"].take(),
            },
            "resources/updated" => Notification::ResourceChanged(text("uri")?),
            "resources/list_changed" => Notification::ResourceListChanged,
            "tools/list_changed" => Notification::ToolListChanged,
            "prompts/list_changed" => Notification::PromptListChanged,
            _ => return None,
        })
    }
}
