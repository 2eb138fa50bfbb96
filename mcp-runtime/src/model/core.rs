//! A server that is serving: what every request on every transport shares.

use std::sync::Weak;
use std::time::Duration;

use super::middleware::Layer;
use super::slots::Slots;
use crate::base::budget::Budget;
use crate::base::seal::Sealer;
use crate::base::watchdog::Watchdog;
use crate::protocol::revision::{Feature, Object};
use crate::schema::arguments::UnknownKeys;
use crate::{Cache, Handle, Icon, Limits, Revision};

#[derive(Default)]
pub(crate) struct Identity {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) title: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) website: Option<String>,
    pub(crate) icons: Vec<Icon>,
    /// The package in which `server![]` stands, and its features that are on, with commas between.
    #[cfg(all(debug_assertions, feature = "cli"))]
    pub(crate) features: Option<(&'static str, &'static str)>,
}

impl Identity {
    pub(crate) fn describe(&self, revision: Revision) -> Object {
        revision
            .object()
            .set("name", &self.name)
            .set("version", &self.version)
            .set_if(Feature::Titles, "title", &self.title)
            .set_if(Feature::Icons, "description", &self.description)
            .set_if(Feature::Icons, "websiteUrl", &self.website)
            .set_if(Feature::Icons, "icons", Some(&self.icons).filter(|icons| !icons.is_empty()))
    }
}

pub(crate) struct Core {
    pub(crate) identity: Identity,
    /// The server's name and version, as JSON.
    pub(crate) signature: String,
    pub(crate) instructions: Option<String>,
    pub(crate) page_size: usize,
    pub(crate) cache: Cache,
    pub(crate) limits: Limits,
    pub(crate) unknown_keys: UnknownKeys,
    pub(crate) middleware: Vec<Weak<Layer>>,
    pub(crate) observers: Weak<super::served::Observers>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) handle: Handle,
    /// Whether any of the author's code has the means to add an item or announce a change.
    pub(crate) can_change: bool,
    /// For what a handler's own threads need to have done later.
    pub(crate) runtime: tokio::runtime::Handle,
    pub(crate) watchdog: Watchdog,
    pub(crate) sealer: Sealer,
    pub(crate) budget: Budget,
    pub(crate) kept: super::paging::Kept,
    pub(crate) handler_slots: Slots,
    pub(crate) stream_slots: Slots,
    #[cfg(feature = "tasks")]
    pub(crate) tasks: std::sync::Arc<super::tasks::Tasks>,
}

impl Core {
    /// Waits until no handler is running. A plain one goes on after its request is cancelled, and
    /// may be halfway through a write.
    pub(crate) async fn handlers_finished(&self) {
        let all = u32::try_from(self.limits.requests_in_flight).expect("its range is checked");
        drop(self.handler_slots.acquire_many(all).await);
    }

    /// Says that async code of the author's is about to run.
    pub(crate) fn rouse_watchdog(&self) {
        self.watchdog.rouse(&self.runtime, &self.handler_slots, self.limits.requests_in_flight);
    }

    pub(crate) fn has_running_handlers(&self) -> bool {
        self.handler_slots.available_permits() < self.limits.requests_in_flight
    }
}
