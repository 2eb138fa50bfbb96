//! The four listings, and their pages.

use std::sync::Arc;

use super::Dispatched;
use super::reply::{Body, Outcome};
use super::running::Job;
use crate::model::catalog::{Catalog, Listing, Shelf};
use crate::model::channel::Request;
use crate::model::core::Core;
use crate::model::invocation::{Subject, wrong_kind};
use crate::model::item::Ready;
use crate::protocol::envelope::parse;
use crate::protocol::failure::Failure;
use crate::{Cache, Output};

pub(super) fn tools(request: Request<'_>) -> Result<Dispatched, Failure> {
    list(&request, "tools", |catalog| &catalog.tools)
}

pub(super) fn prompts(request: Request<'_>) -> Result<Dispatched, Failure> {
    list(&request, "prompts", |catalog| &catalog.prompts)
}

pub(super) fn templates(request: Request<'_>) -> Result<Dispatched, Failure> {
    list(&request, "resourceTemplates", |catalog| &catalog.templates)
}

/// The fixed resources, and then the members of each template that lists them.
pub(super) fn resources(request: Request<'_>) -> Result<Dispatched, Failure> {
    let catalog = request.core().handle.catalog();
    let mut listers: Vec<_> = catalog
        .templates
        .values()
        .filter(|ready| ready.resource.members.is_some())
        .cloned()
        .collect();
    let mut listing = catalog.resources.listing(&request);
    drop(catalog);
    let cursor = cursor(&request)?;
    if listers.is_empty() {
        return request.reply(page(request.core(), "resources", listing, cursor)?);
    }
    // Members' names are the template's data, so they need its scopes.
    listers.retain(|ready| ready.about().access.admits(request.channel.caller()));
    Job::new(&request, None)?.start(|context, slot| async move {
        let revision = context.revision();
        for ready in listers {
            let mime_type = ready.resource.mime_type.clone();
            let listed = Subject::Listing(ready).invoke(&context, None, slot.clone()).await?;
            let Output::Listing(members) = listed else { return Err(wrong_kind()) };
            Arc::make_mut(&mut listing).extend(members.into_iter().map(|mut link| {
                link.mime_type = link.mime_type.or_else(|| mime_type.clone());
                link.describe(revision)
            }));
        }
        Arc::make_mut(&mut listing).is_personal = true;
        page(&context.channel().core, "resources", listing, cursor)
    })
}

fn list<T: Ready>(
    request: &Request<'_>,
    key: &'static str,
    shelf: fn(&Catalog) -> &Shelf<T>,
) -> Result<Dispatched, Failure> {
    let core = request.core();
    let listing = shelf(&core.handle.catalog()).listing(request);
    request.reply(page(core, key, listing, cursor(request)?)?)
}

fn cursor(request: &Request<'_>) -> Result<Option<String>, Failure> {
    request.params.cursor.map(|json| parse("cursor", json)).transpose()
}

/// A cursor is the index of its page's first entry.
fn page(core: &Core, key: &'static str, listing: Arc<Listing>, cursor: Option<String>) -> Outcome {
    let is_issued = |start: &usize| {
        *start > 0 && start.is_multiple_of(core.page_size) && *start < listing.len()
    };
    let invalid =
        || Failure::invalid_params("The cursor is invalid or out of date. List again without one.");
    let start =
        cursor.map_or(Ok(0), |cursor| cursor.parse().ok().filter(is_issued).ok_or_else(invalid))?;
    let range = start..listing.len().min(start.saturating_add(core.page_size));
    let cache = Cache { public: core.cache.public && !listing.is_personal, ..core.cache };
    Ok(Body::Page { key, listing, range, cache })
}
