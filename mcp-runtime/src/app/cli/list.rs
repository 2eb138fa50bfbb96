//! `list`: what the server offers.

use std::process::ExitCode;

use clap::{ArgMatches, Command};
use serde_json::Value;
use serde_json::value::RawValue;

use super::terminal::{Terminal, items, plain, wrap};
use super::{JSON, Outcome, choice, flag, revision};
use crate::base::json::{self, member, members, object};
use crate::schema::restate::without_note;
use crate::transport::in_process::connection::{Connection, parse};

const SECTIONS: [(&str, &str); 4] = [
    ("tools", "Tools"),
    ("resources", "Resources"),
    ("resourceTemplates", "Resource templates"),
    ("prompts", "Prompts"),
];

pub(super) fn command() -> Command {
    Command::new("list")
        .about("Show the tools, resources and prompts")
        .args([flag(JSON, "Print the listings as hosts get them"), revision()])
        .arg(super::http::header())
}

/// The four listings, as the text of one object. A `Value` would lose the order of arguments.
pub(super) fn listings(
    connection: &mut Connection,
    terminal: &mut Terminal,
) -> Outcome<Box<RawValue>> {
    let mut listings = connection.profile.revision.object();
    for (key, _) in SECTIONS {
        listings = listings.set(key, connection.list::<Box<RawValue>>(key, terminal)?);
    }
    Ok(json::raw(&listings))
}

pub(super) fn run(
    connection: &mut Connection,
    matches: &ArgMatches,
    terminal: &mut Terminal,
) -> Outcome {
    let listings = listings(connection, terminal)?;
    if matches.get_flag(JSON) {
        return terminal.print(&json::pretty(listings.get())).map(|()| ExitCode::SUCCESS);
    }
    let identity = &connection.core.identity;
    let mut lines = vec![wrap(&format!("{} {}", identity.name, identity.version), 0)];
    lines.extend(identity.description.as_ref().map(|description| wrap(description, 0)));
    let preamble = lines.len();
    for (key, heading) in SECTIONS {
        for (index, entry) in
            parse::<Vec<&RawValue>>(member(listings.get(), key))?.iter().enumerate()
        {
            lines.push(if index == 0 { format!("\n{heading}:") } else { String::new() });
            describe(entry.get(), &mut lines)?;
        }
    }
    if lines.len() == preamble {
        lines.push("\nIt has no tools, resources or prompts.".into());
    }
    lines.extend(choice::describe(&choice::costs(connection)).map(|costs| format!("\n{costs}")));
    terminal.print(&lines.join("\n")).map(|()| ExitCode::SUCCESS)
}

/// What a person types to use an entry.
pub(super) fn name(entry: &Value) -> String {
    plain(entry.get("uri").or(entry.get("uriTemplate")).unwrap_or(&entry["name"]))
}

fn describe(json: &str, lines: &mut Vec<String>) -> Outcome<()> {
    let entry: &Value = &parse(json)?;
    let hints = [("readOnlyHint", "read-only"), ("destructiveHint", "destructive")];
    let hints = hints.into_iter().filter(|(key, _)| entry["annotations"][key] == true);
    let mut notes: Vec<_> = hints.map(|(_, note)| note).collect();
    notes.extend(entry.get("outputSchema").map(|_| "structured result"));
    notes.extend(entry["mimeType"].as_str());
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    lines.push(wrap(&format!("{}{notes}", name(entry)), 2));
    let summary = entry["description"].as_str().or(entry["title"].as_str());
    lines.extend(summary.map(|summary| wrap(summary, 4)));
    fields(member(json, "inputSchema"), &entry["inputSchema"], 4, lines);
    for argument in items(&entry["arguments"]) {
        let schema = object! {"type": "string", "description": argument["description"]};
        field(&plain(&argument["name"]), &schema, argument["required"] == true, 4, lines);
    }
    Ok(())
}

/// `json` is the text of `schema`, and gives the order.
fn fields(json: &str, schema: &Value, indent: usize, lines: &mut Vec<String>) {
    for (name, json) in members(member(json, "properties")).unwrap_or_default() {
        let is_required = items(&schema["required"]).iter().any(|required| required == &*name);
        let property = &schema["properties"][&*name];
        field(&name, property, is_required, indent, lines);
        match property.get("items") {
            Some(item) => fields(member(json, "items"), item, indent + 4, lines),
            None => fields(json, property, indent + 4, lines),
        }
    }
}

fn field(name: &str, schema: &Value, is_required: bool, indent: usize, lines: &mut Vec<String>) {
    let optional = if is_required || schema.get("default").is_some() { "" } else { ", optional" };
    lines.push(wrap(&format!("- {name}: {}{optional}", shape(schema)), indent));
    let description = schema["description"].as_str().map(without_note).filter(|it| !it.is_empty());
    lines.extend(description.map(|text| wrap(text, indent + 4)));
}

/// A schema in a few words, such as "integer, 1 to 16, default 3".
pub(super) fn shape(schema: &Value) -> String {
    let union = schema.get("anyOf").or(schema.get("oneOf")).map(items);
    let mut words = vec![match (schema.get("enum"), union, schema.get("const")) {
        (Some(choices), ..) => items(choices).iter().map(plain).collect::<Vec<_>>().join(" | "),
        (_, Some(forms), _) => forms.iter().map(shape).collect::<Vec<_>>().join(" | "),
        (.., Some(only)) => plain(only),
        _ if schema["type"] == "array" => match shape(&schema["items"]) {
            item if item.contains(' ') => format!("list of ({item})"),
            item => format!("list of {item}"),
        },
        _ => schema.get("format").or(schema.get("type")).map_or("any".into(), plain),
    }];
    words.extend(match (schema.get("minimum"), schema.get("maximum")) {
        (Some(least), Some(most)) => Some(format!("{least} to {most}")),
        (Some(least), None) => Some(format!("at least {least}")),
        (None, most) => most.map(|most| format!("at most {most}")),
    });
    words.extend(schema.get("default").map(|default| format!("default {default}")));
    words.join(", ")
}
