//! `list`: what the server offers.

use std::process::ExitCode;

use clap::{ArgMatches, Command};
use serde_json::Value;

use super::terminal::{Terminal, items, members, plain, wrap};
use super::{JSON, Outcome, flag, revision};
use crate::json::object;
use crate::local::connection::Connection;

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
}

/// The four listings, in one object.
pub(super) fn listings(connection: &mut Connection, terminal: &mut Terminal) -> Outcome<Value> {
    SECTIONS.into_iter().map(|(key, _)| Ok((key, connection.list(key, terminal)?))).collect()
}

pub(super) fn run(
    connection: &mut Connection,
    matches: &ArgMatches,
    terminal: &mut Terminal,
) -> Outcome {
    let listings = listings(connection, terminal)?;
    if matches.get_flag(JSON) {
        return terminal.print(&format!("{listings:#}")).map(|()| ExitCode::SUCCESS);
    }
    let identity = &connection.core.identity;
    let mut lines = vec![wrap(&format!("{} {}", identity.name, identity.version), 0)];
    lines.extend(identity.description.as_ref().map(|description| wrap(description, 0)));
    for (key, heading) in SECTIONS {
        for (index, entry) in items(&listings[key]).iter().enumerate() {
            lines.push(if index == 0 { format!("\n{heading}:") } else { String::new() });
            describe(entry, &mut lines);
        }
    }
    if members(&listings).all(|(_, entries)| items(entries).is_empty()) {
        lines.push("\nIt has no tools, resources or prompts.".into());
    }
    terminal.print(&lines.join("\n")).map(|()| ExitCode::SUCCESS)
}

/// What a person types to use an entry.
pub(super) fn name(entry: &Value) -> String {
    plain(entry.get("uri").or(entry.get("uriTemplate")).unwrap_or(&entry["name"]))
}

fn describe(entry: &Value, lines: &mut Vec<String>) {
    let hints = [("readOnlyHint", "read-only"), ("destructiveHint", "destructive")];
    let hints = hints.into_iter().filter(|(key, _)| entry["annotations"][key] == true);
    let mut notes: Vec<_> = hints.map(|(_, note)| note).collect();
    notes.extend(entry.get("outputSchema").map(|_| "structured result"));
    notes.extend(entry["mimeType"].as_str());
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    lines.push(wrap(&format!("{}{notes}", name(entry)), 2));
    let summary = entry["description"].as_str().or(entry["title"].as_str());
    lines.extend(summary.map(|summary| wrap(summary, 4)));
    fields(&entry["inputSchema"], 4, lines);
    for argument in items(&entry["arguments"]) {
        let schema = object! {"type": "string", "description": argument["description"]};
        field(&plain(&argument["name"]), &schema, argument["required"] == true, 4, lines);
    }
}

fn fields(schema: &Value, indent: usize, lines: &mut Vec<String>) {
    for (name, property) in members(&schema["properties"]) {
        let is_required = items(&schema["required"]).iter().any(|required| required == name);
        field(name, property, is_required, indent, lines);
    }
}

fn field(name: &str, schema: &Value, is_required: bool, indent: usize, lines: &mut Vec<String>) {
    let optional = if is_required || schema.get("default").is_some() { "" } else { ", optional" };
    lines.push(wrap(&format!("- {name}: {}{optional}", shape(schema)), indent));
    lines.extend(schema["description"].as_str().map(|text| wrap(text, indent + 4)));
    fields(schema.get("items").unwrap_or(schema), indent + 4, lines);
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
