//! `call`, `read` and `prompt`.

use std::io::Read;
use std::process::ExitCode;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Arg, ArgMatches, Command};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::terminal::{Terminal, count, items, plain, say};
use super::{JSON, Outcome, flag, option, revision, value, values};
use crate::base::json::object;
use crate::base::lists::Gather;
use crate::model::item::Ready;
use crate::model::paging::READ_MORE;
use crate::schema::arguments::Field;
use crate::schema::keys;
use crate::transport::in_process::connection::{Connection, named, parse};
use crate::transport::in_process::response::{Response, binary, content};

const SUBJECT: &str = "<SUBJECT>";
const PAIRS: &str = "<PAIRS>";
const ARGS: &str = "--args";
const BINARY: &str = "--binary";

pub(super) fn commands() -> [Command; 3] {
    let command = |name, about, subject: &'static str, help: &'static str| {
        Command::new(name).about(about).args([
            Arg::new(SUBJECT).value_name(subject).help(help).required(true),
            flag(JSON, "Print the result as the server sent it"),
            flag(BINARY, "Write only the images, audio and other bytes, as they are")
                .conflicts_with(JSON),
            revision(),
            super::http::header(),
        ])
    };
    let arguments = || {
        [
            Arg::new(PAIRS).value_name("KEY=VALUE").num_args(0..).help(
                "An argument. Repeat a key for a list. KEY:=JSON gives any JSON, and KEY@FILE a \
             file's text or bytes",
            ),
            option(ARGS, "JSON", "The arguments as a JSON object, or @FILE, or - for stdin"),
        ]
    };
    [
        command("call", "Call a tool", "TOOL", "The tool's name").args(arguments()),
        command("read", "Read a resource", "URI", "The resource's URI"),
        command("prompt", "Get a prompt's messages", "NAME", "The prompt's name").args(arguments()),
    ]
}

pub(super) fn run(
    command: &str,
    connection: &mut Connection,
    matches: &ArgMatches,
    terminal: &mut Terminal,
) -> Outcome {
    let subject = value(matches, SUBJECT).unwrap_or_default();
    let most = connection.core.limits.message_size;
    let (method, mut params) = match command {
        "call" => {
            let tools = connection.list::<Value>("tools", terminal)?;
            let tool = tools.iter().find(|tool| tool["name"] == subject).unwrap_or(&Value::Null);
            let ready = connection.core.handle.catalog().tools.get(subject);
            if ready.as_ref().is_some_and(|ready| ready.tool.is_always_on) {
                return Err(format!(
                    "a cursor ends with the command that printed it, so `{READ_MORE}` has nothing to \
                     read here; `call` prints every page by itself"
                ));
            }
            let arguments =
                arguments(matches, &tool["inputSchema"], fields(ready.as_deref()), most, terminal)?;
            ("tools/call", named(subject, &arguments))
        }
        "prompt" => {
            let ready = connection.core.handle.catalog().prompts.get(subject);
            let arguments =
                arguments(matches, &Value::Null, fields(ready.as_deref()), most, terminal)?;
            ("prompts/get", named(subject, &arguments))
        }
        _ => ("resources/read", object! {"uri": subject}.to_string()),
    };
    let mut code = ExitCode::SUCCESS;
    loop {
        let verdict = connection.request(method, &params, terminal);
        // Stderr may lead to the same file as the output, where questions belong before the result.
        crate::base::stderr::flush();
        terminal.clear_progress();
        let response = Response::new(method.into(), verdict?);
        if matches.get_flag(JSON) {
            terminal.print(response.raw.get())?;
        } else if !response.is_error() {
            show(&response, matches.get_flag(BINARY), terminal)?;
        } else if response.next_cursor().is_some() {
            say(&format!("error: {}", response.error()));
        } else {
            return Err(response.error());
        }
        if response.is_error() {
            code = ExitCode::FAILURE;
        }
        // A cursor ends with this process, so the next command could not follow it.
        let Some(cursor) = response.next_cursor() else { return Ok(code) };
        params = named(READ_MORE, &object! {"cursor": cursor}.to_string());
    }
}

fn fields(item: Option<&impl Ready>) -> &[Field] {
    item.map_or(&[], |item| item.signature().fields())
}

/// The arguments as JSON. Values stay strings, which the server converts as it does a model's.
fn arguments(
    matches: &ArgMatches,
    schema: &Value,
    fields: &[Field],
    most: usize,
    terminal: &mut Terminal,
) -> Outcome<String> {
    let mut read = |source: &str, is_bytes: bool| {
        let (mut bytes, limit) = (Vec::new(), (most as u64).saturating_add(1));
        let mut read = |from: &mut dyn Read| from.take(limit).read_to_end(&mut bytes);
        let length = match source {
            "-" => read(&mut terminal.input),
            _ => std::fs::File::open(source).and_then(|mut file| read(&mut file)),
        };
        match length.map_err(|error| format!("cannot read {source}: {error}"))? {
            length if length > most => {
                Err(crate::protocol::failure::Failure::too_large(most).message)
            }
            _ if is_bytes => Ok(BASE64_STANDARD.encode(bytes)),
            _ => match str::from_utf8(&bytes) {
                Ok(text) => Ok(text.trim_start_matches('\u{feff}').to_owned()),
                Err(_) => {
                    Err(format!("cannot read {source}: it is not UTF-8, and text is expected here"))
                }
            },
        }
    };
    let is_bytes = |key: &str| {
        fields
            .iter()
            .any(|field| field.is_bytes && keys::published(&field.name) == keys::published(key))
    };
    let whole = match value(matches, ARGS).unwrap_or("{}") {
        "-" => read("-", false)?,
        json => json.strip_prefix('@').map_or_else(|| Ok(json.into()), |file| read(file, false))?,
    };
    let needs_object = "`--args` needs a JSON object";
    let whole = parse::<&RawValue>(&whole).map_err(|cause| format!("{needs_object}: {cause}"))?;
    let whole = crate::base::json::members(whole.get()).ok_or(needs_object)?;
    let mut listed: Vec<(&str, Vec<String>)> = Vec::new();
    for pair in values(matches, PAIRS) {
        let at = pair.find(['=', '@']).filter(|at| *at > 0);
        let at = at.ok_or_else(|| format!("`{pair}` is not an argument; write KEY=VALUE"))?;
        let (key, text) = (&pair[..at], &pair[at + 1..]);
        let (key, json) = match key.strip_suffix(':') {
            _ if pair[at..].starts_with('@') => {
                (key, json!(read(text, is_bytes(key))?).to_string())
            }
            Some(key) => {
                let json = parse::<&RawValue>(text);
                (key, json.map_err(|cause| format!("`{key}:=` needs JSON: {cause}"))?.to_string())
            }
            None => (key, json!(text).to_string()),
        };
        match listed.iter_mut().find(|(earlier, _)| *earlier == key) {
            Some((_, given)) => given.push(json),
            None => listed.push((key, vec![json])),
        }
    }
    let kept = whole.iter().filter(|(key, _)| listed.iter().all(|(own, _)| own != key));
    let mut members = kept.map(|(key, json)| (key.to_string(), json.to_string())).collect_vec();
    for (key, given) in &listed {
        let is_whole_list = |json: &String| {
            let inner = parse::<String>(json).unwrap_or_else(|_| json.clone());
            json == "null" || parse::<Vec<&RawValue>>(&inner).is_ok()
        };
        let is_list = schema["properties"][key]["type"] == "array";
        let json = match &given[..] {
            [one] if !is_list || is_whole_list(one) => one.clone(),
            _ => format!("[{}]", given.join(",")),
        };
        members.push((key.to_string(), json));
    }
    Ok(crate::base::json::join(members))
}

fn show(response: &Response, only_binary: bool, terminal: &mut Terminal) -> Outcome<()> {
    let (result, parts) = (response.json(), response.parts());
    let bytes = parts.iter().copied().filter_map(binary).collect_vec();
    let is_piped_file = !terminal.is_watched() && parts.len() == 1 && result["messages"].is_null();
    if only_binary && bytes.is_empty() {
        return Err("the result has no binary content; leave out `--binary`".into());
    } else if only_binary || is_piped_file && !bytes.is_empty() {
        return terminal.write(&bytes.concat());
    } else if is_piped_file && let Some(text) = result["contents"][0]["text"].as_str() {
        return terminal.write(text.as_bytes());
    }
    let messages = items(&result["messages"]);
    let mut blocks = parts.into_iter().map(describe).collect_vec();
    if messages.len() > 1 {
        let with_role = |it: &Value| format!("[{}]\n{}", plain(&it["role"]), describe(content(it)));
        blocks = vec![messages.iter().map(with_role).join("\n\n")];
    }
    // A structured result's text is one long line, which people read better unfolded.
    if let ([text], Some(data)) = (&mut blocks[..], response.structured())
        && terminal.is_watched()
        && [data, crate::base::json::member(data, "result")].contains(&text.as_str())
    {
        *text = crate::base::json::pretty(text);
    }
    blocks.iter().try_for_each(|block| terminal.print(block))?;
    if !bytes.is_empty() {
        say("To save the binary content, add `--binary > FILE`.");
    }
    Ok(())
}

fn describe(part: &Value) -> String {
    match (part["text"].as_str(), binary(part)) {
        (Some(text), _) => text.into(),
        (_, Some(bytes)) => {
            let kind = part["mimeType"].as_str().unwrap_or("binary");
            format!("[{kind}, {}]", count(bytes.len(), "byte"))
        }
        _ => format!("[link: {}]", plain(&part["uri"])),
    }
}
