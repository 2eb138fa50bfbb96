//! Divides a handler's error between the caller and the log.

use tracing::subscriber::NoSubscriber;

use super::chain::{Mark, join};
use super::{Error, INTERNAL, first_characters};
use crate::base::json::object;
use crate::base::seal;
use crate::base::secrets::scrub;
use crate::protocol::failure::{Failure, FailureKind};
use crate::protocol::revision::Feature;
use crate::{Capability, Revision};

/// The log has this many characters of an error.
const MOST_LOGGED: usize = 8192;

impl Error {
    /// Logs the failure of the item `name`, and gives what its caller may learn of it.
    pub(crate) fn disclose(self, name: &str, is_local: bool, revision: Revision) -> Failure {
        let (whole, shown) = (join(self.0.messages()), self.shown(is_local));
        let reference =
            (shown != whole || shown == INTERNAL).then(|| seal::random_id().split_off(20));
        let summary = self.0.marks().find_map(|mark| match mark {
            Mark::QuotesArguments(summary) if reference.is_none() => Some(*summary),
            _ => None,
        });
        let details = self.0.details().filter(|_| whole == INTERNAL);
        log_failure(name, summary.or(details.as_deref()).unwrap_or(&whole), reference.as_deref());

        let mut message = scrub(&shown).into_owned();
        if message.trim().is_empty() {
            message = "The call failed, and gave no reason.".into();
        }
        if let Some(reference) = reference {
            message += &format!(" (Reference {reference} in the server's log.)");
        }
        let meaning = self.0.marks().find_map(|mark| match mark {
            Mark::Protocol(failure) => Some(failure.clone()),
            Mark::Missing(capability) if revision.has(Feature::Stateless) => {
                let data = object! {"requiredCapabilities": Capability::declare(&[*capability])};
                Some(Failure::new(FailureKind::MissingCapability, "").with_data(data))
            }
            _ => None,
        });
        Failure { message, ..meaning.unwrap_or_else(|| Failure::new(FailureKind::Internal, "")) }
    }

    fn shown(&self, is_local: bool) -> String {
        let is_unexplained = self.0.own_marks().any(|mark| matches!(mark, Mark::Unexplained));
        match (is_local, is_unexplained) {
            (true, _) => {
                let internal = self.0.messages().position(|message| message.contains(INTERNAL));
                join(self.0.messages().take(internal.map_or(usize::MAX, |index| index + 1)))
            }
            (false, true) => INTERNAL.into(),
            (false, false) => self.message().into(),
        }
    }
}

/// Logs that a call failed. It has a `reference` if its caller was told less than this.
pub(crate) fn log_failure(name: &str, error: &str, reference: Option<&str>) {
    // Scrubbed first, because the start of a secret would no longer be recognized.
    let (name, error) = (scrub(name), first_characters(&scrub(error), MOST_LOGGED));
    let (name, error) = (&*name, &*error);
    match reference {
        None => tracing::warn!(target: "mcp_runtime::call", name, error, "a call failed"),
        // In a program that has no log, such as a test, the reference would lead nowhere.
        Some(reference) if tracing::dispatcher::get_default(|log| log.is::<NoSubscriber>()) => {
            crate::base::stderr::say(&format!(
                "{name:?} failed (reference {reference}): {error:?}"
            ));
        }
        Some(reference) => {
            tracing::error!(target: "mcp_runtime::call", name, reference, error, "a call failed");
        }
    }
}
