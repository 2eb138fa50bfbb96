//! `--tools`, `--no-tools`, `--read-only` and `--max-result`, and what each toolset costs.

use clap::{Arg, ArgAction, value_parser};
use serde::Serialize;

use super::options::Given;
use super::terminal::{count, wrap};
use super::{flag, option};
use crate::Server;
use crate::base::json;
use crate::base::limits::SMALLEST_PAGE;
use crate::base::lists::Gather;
use crate::model::choice::Effect;
use crate::model::item::Ready;
use crate::transport::in_process::connection::Connection;

const TOOLS: &str = "--tools";
const NO_TOOLS: &str = "--no-tools";
const READ_ONLY: &str = "--read-only";
const MAX_RESULT: &str = "--max-result";
/// About what models' tokenizers make of JSON with English in it.
const BYTES_PER_TOKEN: usize = 4;

/// They are not `global`, because clap would then forget those before a command if more follow it.
pub(super) fn arguments() -> [Arg; 4] {
    let only = "Offer only these tools and toolsets, separated by commas. `*` matches any text, and \
                `default` is all that is on without this option";
    [
        option(TOOLS, "NAMES", only).action(ArgAction::Append),
        option(NO_TOOLS, "NAMES", "Leave out these tools and toolsets").action(ArgAction::Append),
        flag(READ_ONLY, "Offer only the tools that change nothing"),
        option(MAX_RESULT, "CHARACTERS", "Send a tool's result in pages if it is longer than this")
            .value_parser(value_parser!(u32).range(SMALLEST_PAGE as i64..)),
    ]
}

pub(super) fn is_choice(option: &Arg) -> bool {
    [TOOLS, NO_TOOLS, READ_ONLY, MAX_RESULT].contains(&option.get_id().as_str())
}

/// Narrows the server's tools and their results to what the user chose. If the process ends after
/// `one_call`, nobody could follow a cursor, so the result is whole unless a page is asked for.
pub(super) fn apply(mut server: Server, given: &Given<'_>, one_call: bool) -> Server {
    let uses = |id| given.uses.iter().filter(move |used| used.option.get_id() == id);
    for (id, effect) in [(TOOLS, Effect::Only), (NO_TOOLS, Effect::Never)] {
        if let Some(first) = uses(id).next() {
            let names = uses(id).flat_map(|used| &used.values).map(|it| it.to_string_lossy());
            server.choice.add(effect, &first.name(), names);
        }
    }
    server.choice.is_read_only |= uses(READ_ONLY).any(|used| !used.is_default);
    match uses(MAX_RESULT)
        .filter_map(|used| used.values.first()?.to_str()?.parse().ok())
        .next_back()
    {
        Some(most) => server.paged().limits(|limits| limits.max_result = most),
        None if one_call => server.limits(|limits| limits.max_result = usize::MAX),
        None => server,
    }
}

/// A toolset's part of the listing, if all of it were on.
#[derive(Serialize)]
pub(super) struct Cost {
    /// None for the tools that are in no toolset.
    name: Option<String>,
    tools: usize,
    /// How many of them are on.
    on: usize,
    bytes: usize,
}

/// Empty for a server without toolsets.
pub(super) fn costs(connection: &Connection) -> Vec<Cost> {
    let catalog = connection.core.handle.catalog();
    if catalog.toolsets.is_empty() {
        return Vec::new();
    }
    // The last is for the tools that are in no toolset.
    let names = catalog.toolsets.iter().cloned().map(Some).chain([None]);
    let mut costs = names.map(|name| Cost { name, tools: 0, on: 0, bytes: 0 }).collect_vec();
    for (shelf, is_on) in [(&catalog.tools, true), (&catalog.tools_off, false)] {
        for tool in shelf.values() {
            // Each entry has a comma after it.
            let bytes = json::raw(&tool.describe(connection.profile.revision)).get().len() + 1;
            let toolsets = tool.about().toolsets.iter();
            let mut places =
                toolsets.filter_map(|name| catalog.toolsets.get_index_of(name)).collect_vec();
            if places.is_empty() {
                places.push(catalog.toolsets.len());
            }
            // A tool and its group may both name a toolset.
            for (_, &place) in
                places.iter().enumerate().filter(|(at, it)| !places[..*at].contains(it))
            {
                costs[place].tools += 1;
                costs[place].on += usize::from(is_on);
                costs[place].bytes += bytes;
            }
        }
    }
    costs.pop_if(|rest| rest.tools == 0);
    costs
}

/// The costs as a paragraph, if there are any.
pub(super) fn describe(costs: &[Cost]) -> Option<String> {
    let line = |Cost { name, tools, on, bytes }: &Cost| {
        let state = match *on {
            on if on == *tools => String::new(),
            0 => " (off)".into(),
            on => format!(" ({on} on)"),
        };
        let (name, tools) = (name.as_deref().unwrap_or("in no toolset"), count(*tools, "tool"));
        let tokens = bytes.div_ceil(BYTES_PER_TOKEN);
        wrap(&format!("{name}: {tools}{state}, {bytes} bytes, about {tokens} tokens"), 2)
    };
    let lines = costs.iter().map(line).collect_vec();
    (!lines.is_empty()).then(|| format!("Toolsets:\n{}", lines.join("\n")))
}
