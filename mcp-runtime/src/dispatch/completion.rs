//! `completion/complete`.

use std::sync::Arc;

use super::Dispatched;
use super::calls::find;
use super::reply::Body;
use super::running::Job;
use crate::base::json::{member, object, optional_member, text_of, tree_size};
use crate::base::lists::Gather;
use crate::base::uri;
use crate::model::channel::Request;
use crate::model::invocation::{Completing, Subject, wrong_kind};
use crate::model::item::Ready;
use crate::protocol::envelope::parse;
use crate::protocol::error::excerpt;
use crate::protocol::failure::Failure;
use crate::{Output, Revision};

/// The most values that the protocol allows in one reply.
const MOST_VALUES: usize = 100;

pub(super) fn complete(request: Request<'_>) -> Result<Dispatched, Failure> {
    let (item, argument) = (request.params.member("ref"), request.params.member("argument"));
    let name: String = parse("argument.name", member(argument, "name"))?;
    let typed: String = parse("argument.value", member(argument, "value"))?;
    let [kind, prompt, uri] = ["type", "name", "uri"].map(|key| text_of(member(item, key)));
    let caller = request.channel.caller();
    let catalog = request.core().handle.catalog();
    let (item_name, item): (_, Arc<dyn Ready>) = match (kind.as_deref(), prompt, uri) {
        (Some("ref/prompt"), Some(name), _) => {
            (name.clone(), find("prompt", &catalog.prompts, &name, caller)?)
        }
        (Some("ref/resource"), _, Some(uri)) => {
            let key = uri::normalize(&uri);
            let shelf = if catalog.resources.get(&key).is_some() {
                &catalog.resources
            } else {
                &catalog.templates
            };
            let ready = find("resource template", shelf, &key, caller)?;
            (ready.resource.uri.clone(), ready)
        }
        _ => {
            let needs = "the type `ref/prompt` and a `name`, or `ref/resource` and a `uri`";
            return Err(Failure::invalid_params(format!("`ref` needs {needs}.")));
        }
    };
    drop(catalog);
    let Some(field) = item.signature().fields().iter().find(|field| field.name == name) else {
        return Err(Failure::invalid_params(format!(
            "`{}` has no argument `{}`.",
            item.about().name,
            excerpt(&name)
        )));
    };
    if item.about().completer(&name).is_none() {
        let typed = typed.to_lowercase();
        let choices =
            field.choices.iter().filter(|choice| choice.to_lowercase().starts_with(&typed));
        return request.reply(suggestions(request.revision, choices.cloned().collect_vec()));
    }
    let filled = optional_member(request.params.json(), "context")
        .and_then(|context| optional_member(context.unwrap_or("{}"), "arguments"))
        .map_err(|cause| Failure::invalid_params(format!("Invalid `context`: {cause}.")))?;
    let job = Job::new(&request, filled)?;
    job.context.hold(filled.map_or(0, tree_size))?;
    let subject =
        Subject::Completion(Arc::new(Completing { item, item_name, argument: name, typed }));
    job.start(|context, slot| async move {
        match subject.invoke(&context, None, slot).await? {
            Output::Completion(values) => Ok(suggestions(context.revision(), values)),
            _ => Err(wrong_kind()),
        }
    })
}

fn suggestions(revision: Revision, mut values: Vec<String>) -> Body {
    let total = values.len();
    values.truncate(MOST_VALUES);
    let completion = object! {"values": values, "total": total, "hasMore": total > MOST_VALUES};
    Body::Object(revision.object().set("completion", completion))
}
