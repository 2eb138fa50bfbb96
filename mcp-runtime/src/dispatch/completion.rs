//! `completion/complete`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Dispatched;
use super::calls::find;
use super::reply::Body;
use super::running::Job;
use crate::base::json::{object, tree_size};
use crate::base::lists::Gather;
use crate::base::uri;
use crate::model::channel::Request;
use crate::model::invocation::{Completing, Subject, wrong_kind};
use crate::model::item::Ready;
use crate::protocol::error::excerpt;
use crate::protocol::failure::Failure;
use crate::{Output, Revision};

/// The most values that the protocol allows in one reply.
const MOST_VALUES: usize = 100;

#[derive(Deserialize)]
struct Completion<'a> {
    #[serde(rename = "ref")]
    item: Reference,
    argument: Typed,
    #[serde(borrow)]
    context: Option<Filled<'a>>,
}

#[derive(Deserialize)]
struct Reference {
    r#type: String,
    name: Option<String>,
    uri: Option<String>,
}

#[derive(Deserialize)]
struct Typed {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Filled<'a> {
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

pub(super) fn complete(request: Request<'_>) -> Result<Dispatched, Failure> {
    let Completion { item, argument: Typed { name, value: typed }, context: filled } =
        request.params.parse()?;
    let caller = request.channel.caller();
    let catalog = request.core().handle.catalog();
    let (item_name, item): (_, Arc<dyn Ready>) = match (item.r#type.as_str(), item.name, item.uri) {
        ("ref/prompt", Some(name), _) => {
            (name.clone(), find("prompt", &catalog.prompts, &name, caller)?)
        }
        ("ref/resource", _, Some(uri)) => {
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
    let filled = filled.and_then(|filled| filled.arguments).map(RawValue::get);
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
