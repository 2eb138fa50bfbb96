//! Progress and log messages: sent ahead of the reply, and thinned if the client falls behind.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Context;
use crate::base::sync::{BoxFuture, lock, race};
use crate::base::wire::{self, member, raw_member};
use crate::model::outbox::Outbox;
use crate::protocol::revision::Feature;

/// After this many reports, a request's progress is thinned to one in each `INTERVAL`.
const UNTHINNED: u32 = 100;
const INTERVAL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Progress {
    /// The latest report.
    done: Option<f64>,
    total: Option<f64>,
    message: Option<String>,
    is_unsent: bool,
    /// Whether a task is waiting to send the latest report.
    is_scheduled: bool,
    sent: u32,
    last_sent: Option<Instant>,
}

/// A number that measures progress: any primitive integer or float.
pub trait Amount: Copy {
    /// The number as the protocol carries it.
    fn to_f64(self) -> f64;
}

macro_rules! amounts {
    ($($type:ty)*) => {$(
        impl Amount for $type {
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}

amounts!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

/// How severe a log message is, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Detail for tracking down a fault.
    Debug,
    /// Ordinary operation.
    Info,
    /// Normal, but worth a look.
    Notice,
    /// Something may be wrong.
    Warning,
    /// An operation failed.
    Error,
    /// A part of the system failed.
    Critical,
    /// Somebody must act now.
    Alert,
    /// The system is unusable.
    Emergency,
}

impl Context {
    /// Reports that `done` out of `total` is finished; give `None` if the total is unknown.
    ///
    /// Call it as often as you like. It never waits, sends nothing unless the client asked for
    /// progress, skips a report that does not advance, and thins out a flood. The latest report
    /// always arrives. In a task, the latest report is the status message.
    pub fn progress<N: Amount>(&self, done: N, total: impl Into<Option<N>>) {
        self.report(done.to_f64(), total.into().map(N::to_f64), None);
    }

    /// Like [`progress`](Self::progress), with a few words on the current step.
    pub fn progress_with<N: Amount>(&self, done: N, total: impl Into<Option<N>>, message: &str) {
        self.report(done.to_f64(), total.into().map(N::to_f64), Some(message));
    }

    fn report(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        let total = total.filter(|total| total.is_finite());
        #[cfg(feature = "tasks")]
        if let Some(task) = self.task() {
            return task.report(done, total, message);
        }
        let (Some(_), Some(outbox)) = (&self.0.progress_token, &self.0.channel.outbox) else {
            return;
        };
        // Held until the report is queued, so that reports from two threads stay in order.
        let progress = &mut lock(&self.0.exchange).progress;
        if self.is_over() || !done.is_finite() || progress.done.is_some_and(|before| done <= before)
        {
            return;
        }
        (progress.done, progress.total, progress.is_unsent) = (Some(done), total, true);
        progress.message = message.map(Into::into);
        let is_due = progress.sent < UNTHINNED
            || Some(done) == total
            || progress.last_sent.is_none_or(|when| when.elapsed() >= INTERVAL);
        if is_due && !outbox.is_crowded() {
            self.send_progress(progress);
        } else if !std::mem::replace(&mut progress.is_scheduled, true) {
            self.0.channel.core.runtime.spawn(self.clone().send_progress_later(outbox.clone()));
        }
    }

    fn send_progress_later(self, outbox: Arc<Outbox>) -> BoxFuture<()> {
        Box::pin(async move {
            tokio::time::sleep(INTERVAL).await;
            race(outbox.room(), self.concluded()).await;
            let progress = &mut lock(&self.0.exchange).progress;
            progress.is_scheduled = false;
            if !self.is_over() {
                self.send_progress(progress);
            }
        })
    }

    /// Sends the latest report, if it is still to be sent.
    pub(super) fn send_progress(&self, progress: &mut Progress) {
        let (true, Some(done), Some(token)) =
            (progress.is_unsent, progress.done, &self.0.progress_token)
        else {
            return;
        };
        (progress.is_unsent, progress.last_sent) = (false, Some(Instant::now()));
        progress.sent = progress.sent.saturating_add(1);
        self.queue(|out| {
            wire::message(out, None, "notifications/progress", |out| {
                raw_member(out, "progressToken", token);
                raw_member(out, "progress", &done.to_string());
                if let Some(total) = progress.total {
                    raw_member(out, "total", &total.to_string());
                }
                if let Some(message) = &progress.message
                    && self.0.revision.has(Feature::ProgressMessages)
                {
                    member(out, "message", message);
                }
            });
        });
    }

    /// Sends a log message to the client, if it asked for messages of this level.
    ///
    /// The protocol has deprecated these. For your own logs use `tracing`, which goes to stderr.
    pub fn log(&self, level: Level, data: impl Serialize) {
        let threshold = match self.0.revision.has(Feature::Handshake) {
            true => self.0.channel.session.log_level().or(Some(Level::Info)),
            false => self.0.log_level,
        };
        let has_room = || self.0.channel.outbox.as_ref().is_some_and(|outbox| !outbox.is_crowded());
        if threshold.is_none_or(|threshold| level < threshold) || !has_room() || self.is_task() {
            return;
        }
        match crate::schema::to_json(&data) {
            Ok(data) => drop(self.send(|out| {
                wire::message(out, None, "notifications/message", |out| {
                    member(out, "level", &level);
                    raw_member(out, "data", &data);
                });
            })),
            Err(cause) => tracing::warn!("a log message for the client is not JSON: {cause}"),
        }
    }
}
