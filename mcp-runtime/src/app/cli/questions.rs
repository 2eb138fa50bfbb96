//! A server's questions, put to the user on stderr and answered on stdin, a line for each field.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::Outcome;
use super::list::shape;
use super::terminal::{Terminal, items, plain, say, wrap};
use crate::base::json::{member, members, object};
use crate::base::lists::Gather;
use crate::schema::Supplied;
use crate::schema::number::may_be_rounded;
use crate::transport::in_process::connection::{parse, sampled};

const DECLINE: &str = "/decline";

pub(super) fn ask(terminal: &mut Terminal, method: &str, json: &str) -> Outcome<Value> {
    let params: Value = parse(json)?;
    match method {
        "roots/list" => roots(),
        "sampling/createMessage" => {
            say("The server asks a model:");
            for message in items(&params["messages"]) {
                say(&wrap(message["content"]["text"].as_str().unwrap_or("(not text)"), 2));
            }
            let reply = terminal.read_line("Reply as the model");
            Ok(sampled(&reply.ok_or("the input ended before the model's reply was given")?))
        }
        _ => {
            say(&wrap(&plain(&params["message"]), 0));
            let Some(url) = params["url"].as_str() else {
                return fill_in(terminal, member(json, "requestedSchema"));
            };
            say(&format!("  {url}"));
            let field = object! {"type": "boolean", "title": "Will you open it?", "default": false};
            let answer =
                fill_in(terminal, &object! {"properties": object! {"open": field}}.to_string())?;
            let is_no = answer["content"]["open"] == false;
            Ok(object! {"action": if is_no { json!("decline") } else { answer["action"].clone() }})
        }
    }
}

fn fill_in(terminal: &mut Terminal, json: &str) -> Outcome<Value> {
    let (form, mut content): (Value, _) = (parse(json)?, Map::new());
    let names = members(member(json, "properties")).unwrap_or_default();
    let fields =
        names.iter().map(|(name, _)| (&**name, &form["properties"][&**name])).collect_vec();
    if fields.iter().any(|(_, field)| field["type"] != "boolean") {
        say(&format!("(Type {DECLINE} to refuse, or end the input to dismiss.)"));
    }
    let dismiss = || {
        say("The input ended, so the question is dismissed.");
        Ok(object! {"action": "cancel"})
    };
    if fields.is_empty() {
        // Even a form with nothing to fill in is not accepted unasked.
        let field = object! {"type": "boolean", "title": "Accept?", "default": false};
        let answer =
            fill_in(terminal, &object! {"properties": object! {"accept": field}}.to_string())?;
        let is_yes = answer["content"]["accept"] == true;
        return Ok(if is_yes {
            object! {"action": "accept", "content": object! {}}
        } else {
            object! {"action": "cancel"}
        });
    }
    for (name, field) in fields {
        let is_required = items(&form["required"]).iter().any(|required| required == name);
        if let Some(description) = field["description"].as_str() {
            say(&wrap(description, 2));
        }
        let hint = match (field["type"].as_str(), field.get("default")) {
            (Some("boolean"), Some(Value::Bool(true))) => "Y/n".into(),
            (Some("boolean"), Some(_)) => "y/N".into(),
            (Some("boolean"), None) => "y/n".into(),
            (_, None) if !is_required => format!("{}, optional", shape(field)),
            _ => shape(field),
        };
        let prompt = format!("  {} [{hint}]", field["title"].as_str().unwrap_or(name));
        let value = loop {
            let Some(line) = terminal.read_line(&prompt) else { return dismiss() };
            match (line.trim(), field.get("default")) {
                (DECLINE, _) => return Ok(object! {"action": "decline"}),
                ("", default) if default.is_some() || !is_required => break default.cloned(),
                _ => {}
            }
            match convert(name, field, &line) {
                Ok(value) => break Some(value),
                Err(problem) if terminal.is_interactive() => say(&wrap(&problem, 2)),
                // The next line was meant for the next field.
                Err(problem) => return Err(format!("the piped answer does not fit:\n{problem}")),
            }
        };
        content.extend(value.map(|value| (name.to_owned(), value)));
    }
    Ok(object! {"action": "accept", "content": content})
}

/// Reads a line as the field's type, by the rules that arguments follow.
fn convert(name: &str, field: &Value, line: &str) -> Outcome<Value> {
    let value = match (field["type"].as_str(), line.trim().to_lowercase().as_str()) {
        (Some("boolean"), "y" | "yes" | "true") => json!(true),
        (Some("boolean"), "n" | "no" | "false") => json!(false),
        (Some("boolean"), _) => return Err("Answer y or n.".into()),
        (Some("array"), _) => {
            line.split(',').map(str::trim).filter(|it| !it.is_empty()).collect_vec().into()
        }
        _ => json!(line),
    };
    // The server checks the answer too, so a schema that cannot be enforced here is left to it.
    let schema = Supplied::new(&object! {"type": "object", "properties": object! {name: field}});
    let Ok(schema) = schema else { return Ok(value) };
    let converted = schema.convert_arguments(&object! {name: value}.to_string());
    let converted = converted.map_err(|problems| problems.to_string())?;
    // The server would take such a number, once out of its quotes, for one that a host rounded.
    let json = member(&converted, name);
    if may_be_rounded(json) { Ok(json.into()) } else { parse(json) }
}

/// The working directory is the one root.
fn roots() -> Outcome<Value> {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_');
    let folder =
        std::env::current_dir().map_err(|error| format!("no working directory: {error}"))?;
    let path = super::options::unicode(folder.into())?.replace(std::path::MAIN_SEPARATOR, "/");
    let uri = format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED));
    Ok(object! {"roots": [object! {"uri": uri}]})
}
