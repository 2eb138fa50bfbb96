//! Follows a tool that runs only as a task, so that it can be called like any other.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Notification;
use super::connection::{Connection, User, Verdict, answer_all, parse};
use crate::Level;
use crate::base::json::{members, object};
use crate::model::tasks::EXTENSION;

const POLL_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    task_id: String,
    status: String,
    status_message: Option<String>,
    #[serde(default)]
    input_requests: Box<RawValue>,
    result: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
}

impl Connection {
    /// Repeats a call that was `refused` for want of the extension. Any other refusal stands.
    pub(super) fn call_as_task(
        &mut self,
        params: &str,
        refused: Box<RawValue>,
        user: &mut dyn User,
    ) -> Result<Verdict, String> {
        let error: Value = parse(refused.get())?;
        if error["data"]["requiredCapabilities"]["extensions"][EXTENSION].is_null() {
            return Ok(Err(refused));
        }
        self.extension = Some(EXTENSION);
        let verdict = self.follow(params, user);
        self.extension = None;
        verdict
    }

    fn follow(&mut self, params: &str, user: &mut dyn User) -> Result<Verdict, String> {
        let mut verdict = self.request("tools/call", params, user)?;
        let (mut last_message, mut last_news) = (None, Instant::now());
        let mut answered = Vec::new();
        while let Some(task) = verdict.as_ref().ok().and_then(|it| parse::<Task>(it.get()).ok()) {
            if let Some(end) = task.result.map(Ok).or(task.error.map(Err)) {
                return Ok(end);
            } else if task.status == "cancelled" {
                return Err("the task was cancelled".into());
            }
            if let Some(news) = task.status_message.filter(|it| Some(it) != last_message.as_ref()) {
                user.notice(Notification::Log { level: Level::Info, data: json!(news) });
                (last_message, last_news) = (Some(news), Instant::now());
            }
            let mut questions = members(task.input_requests.get()).unwrap_or_default();
            questions.retain(|(key, _)| !answered.contains(&key.to_string()));
            if !questions.is_empty() {
                answered.extend(questions.iter().map(|(key, _)| key.to_string()));
                let answers = answer_all(questions, user)?;
                let update = object! {"taskId": task.task_id, "inputResponses": answers};
                if let Err(error) = self.request("tasks/update", &update.to_string(), user)? {
                    return Ok(Err(error));
                }
                last_news = Instant::now();
            }
            if let Some(patience) = self.profile.patience.filter(|it| last_news.elapsed() > *it) {
                return Err(format!("the task said nothing for {patience:?}"));
            }
            std::thread::sleep(POLL_INTERVAL);
            verdict =
                self.request("tasks/get", &object! {"taskId": task.task_id}.to_string(), user)?;
        }
        Ok(verdict)
    }
}
