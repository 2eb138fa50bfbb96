//! How client and server introduce themselves: `server/discover`, or the handshake.

use std::sync::Arc;

use serde_json::Value;

use super::Dispatched;
use super::reply::Body;
use crate::base::json::object;
use crate::model::channel::Request;
use crate::model::item::Ready;
use crate::protocol::envelope::parse;
use crate::protocol::extensions::APPS;
use crate::protocol::failure::Failure;
use crate::protocol::revision::{Feature, Object};
use crate::{Client, Level, Revision};

pub(super) fn discover(request: Request<'_>) -> Result<Dispatched, Failure> {
    let (core, mut cache) = (request.core(), request.core().cache);
    cache.public &= (core.handle.catalog().extensions.values())
        .all(|extension| extension.about().access.visibility.is_empty());
    request
        .reply(Body::Discovery(introduce(&request).set("supportedVersions", Revision::ALL), cache))
}

pub(super) fn initialize(mut request: Request<'_>) -> Result<Dispatched, Failure> {
    let params = &request.params;
    let version: String = parse("protocolVersion", params.member("protocolVersion"))?;
    let revision = Revision::negotiate(&version);
    let client = Client::new(revision, params.member("clientInfo"), params.member("capabilities"));
    request.revision = revision;
    request.channel.session.set_handshake(Arc::new(client));
    let core = request.core();
    request.channel.session.watch_lists(&core.handle);
    let introduction = introduce(&request).set("protocolVersion", revision);
    request.reply(Body::Object(introduction.set("serverInfo", core.identity.describe(revision))))
}

pub(super) fn set_log_level(request: Request<'_>) -> Result<Dispatched, Failure> {
    let level: Level = parse("level", request.params.member("level"))?;
    if let Some(shared) = request.share(crate::model::sharing::Edit::LogLevel(level)) {
        return shared;
    }
    request.channel.session.set_log_level(level);
    request.reply(Body::Empty)
}

fn introduce(request: &Request<'_>) -> Object {
    let (core, revision) = (request.core(), request.revision);
    let changes = core.can_change;
    let catalog = core.handle.catalog();
    // Code that can reach the handle may add any kind of item later.
    let offers = |is_empty: bool, detail: Value| (changes || !is_empty).then_some(detail);
    let lists = object! {"listChanged": changes};
    let no_resources = catalog.resources.is_empty() && catalog.templates.is_empty();
    let nothing_to_complete = catalog.prompts.is_empty() && catalog.templates.is_empty();
    let has_apps = catalog.tools.values().any(|ready| ready.tool.ui.is_some());
    let extensions =
        revision.object().set_if(Feature::Stateless, APPS, has_apps.then(|| object! {}));
    #[cfg(feature = "tasks")]
    let extensions = extensions.set_if(
        Feature::Stateless,
        crate::model::tasks::EXTENSION,
        catalog.tools.values().any(|ready| ready.tool.task.is_some()).then(|| object! {}),
    );
    // Clients with a handshake look for an author's extensions in the same place.
    let extensions = (catalog.extensions.values())
        .filter(|ready| ready.about().access.shows(request.channel.caller()))
        .fold(extensions, |all, ready| all.set(&ready.about().name, ready.describe(revision)));
    let capabilities = revision
        .object()
        .set("tools", offers(catalog.tools.is_empty(), lists.clone()))
        .set(
            "resources",
            offers(no_resources, object! {"listChanged": changes, "subscribe": changes}),
        )
        .set("prompts", offers(catalog.prompts.is_empty(), lists))
        .set_if(
            Feature::CompletionsCapability,
            "completions",
            offers(nothing_to_complete, object! {}),
        )
        .set("logging", changes.then(|| object! {}))
        .set("extensions", extensions.unless_empty());
    revision.object().set("capabilities", capabilities).set("instructions", &core.instructions)
}
