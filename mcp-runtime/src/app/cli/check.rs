//! `check`: what some host would refuse, or a model would stumble on.

use std::process::ExitCode;

use clap::{ArgMatches, Command};
use serde_json::Value;

use super::terminal::{Terminal, count, items, members, plain, wrap};
use super::{JSON, Outcome, choice, flag, list};
use crate::base::json::object;
use crate::schema::restate::without_note;
use crate::transport::in_process::Notification;
use crate::transport::in_process::connection::{Connection, User, parse};

const STRICT: &str = "--strict";
/// Models' APIs take names this long, and Claude Code calls a tool `mcp__SERVER__TOOL`.
pub(super) const LONGEST_NAME: usize = 64;
pub(super) const LONGEST_IN_CURSOR: usize = 60;
/// OpenAI's API takes no more, from all of a host's servers together.
const MOST_TOOLS: usize = 128;
/// Claude Code cuts off descriptions and instructions here.
const LONGEST_DESCRIPTION: usize = 2048;

pub(super) fn command() -> Command {
    Command::new("check").about("Find what a host would refuse or a model would stumble on").args([
        flag(STRICT, "Fail on warnings too"),
        flag(JSON, "Print the findings and sizes as JSON"),
    ])
}

#[derive(Default)]
struct Findings {
    /// The item being checked.
    item: String,
    all: Vec<Value>,
}

/// Stands in for the user of a host that cannot ask questions.
struct Nobody;

impl User for Nobody {
    fn answer(&mut self, _: &str, _: &str) -> Outcome<Value> {
        Err("nobody can be asked".into())
    }

    fn notice(&mut self, _: Notification) {}
}

pub(super) fn run(
    connection: &mut Connection,
    matches: &ArgMatches,
    terminal: &mut Terminal,
) -> Outcome {
    let listings: Value = parse(list::listings(connection, terminal)?.get())?;
    let (core, tools) = (&connection.core, items(&listings["tools"]));
    let mut findings = Findings { item: format!("server {}", core.identity.name), all: Vec::new() };
    findings.server(&core.identity.name, core.instructions.as_deref(), tools.len());
    for tool in tools {
        findings.tool(&core.identity.name, tool);
    }
    for (key, kind) in [("resourceTemplates", "template"), ("prompts", "prompt")] {
        for entry in items(&listings[key]) {
            findings.item = format!("{kind} {}", list::name(entry));
            findings.described("it", entry);
            for argument in items(&entry["arguments"]) {
                findings.described(&format!("`{}`", plain(&argument["name"])), argument);
            }
            if kind == "prompt" {
                findings.prompt(connection, entry);
            }
        }
    }
    let errors = findings.all.iter().filter(|finding| finding["level"] == "error").count();
    let warnings = findings.all.len() - errors;
    let size = |value: &Value| value.to_string().len();
    let bytes = size(&listings["tools"]);
    let costs = choice::costs(connection);
    let report = if matches.get_flag(JSON) {
        let report = object! {
            "findings": findings.all, "tools": tools.len(), "bytes": bytes, "toolsets": costs
        };
        format!("{report:#}")
    } else {
        let mut lines = Vec::new();
        for finding in &findings.all {
            let [level, item, problem] =
                ["level", "item", "problem"].map(|key| plain(&finding[key]));
            lines.push(format!(
                "{}\n{}\n",
                wrap(&format!("{level}: {item}"), 0),
                wrap(&problem, 2)
            ));
        }
        let largest = tools.iter().max_by_key(|tool| size(tool)).filter(|_| tools.len() > 1);
        let largest =
            largest.map(|tool| format!(" The largest is {} ({}).", list::name(tool), size(tool)));
        let listed = count(tools.len(), "tool");
        lines.push(wrap(
            &format!("The listing of {listed} is {bytes} bytes.{}", largest.unwrap_or_default()),
            0,
        ));
        lines.extend(choice::describe(&costs));
        lines.push(format!("{}, {}.", count(errors, "error"), count(warnings, "warning")));
        lines.join("\n")
    };
    terminal.print(&report)?;
    let fails = errors > 0 || warnings > 0 && matches.get_flag(STRICT);
    Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Findings {
    /// Some host refuses it.
    fn error(&mut self, problem: String) {
        self.all.push(object! {"level": "error", "item": self.item, "problem": problem});
    }

    /// It works, but less well.
    fn warning(&mut self, problem: String) {
        self.all.push(object! {"level": "warning", "item": self.item, "problem": problem});
    }

    fn server(&mut self, name: &str, instructions: Option<&str>, tools: usize) {
        if !is_portable(name) {
            self.error("Hosts put the name into tools' names, which allow only letters, digits, `_` and `-`. Change it with `Server::name`.".into());
        } else if name.contains('_') {
            self.warning(
                "Gemini CLI's rules misread a server name with `_`. Use `-`, with `Server::name`."
                    .into(),
            );
        }
        if tools > MOST_TOOLS {
            self.error(format!("It has {tools} tools, and OpenAI's models take {MOST_TOOLS}. Merge some, or put some in a toolset that is off by default."));
        }
        if instructions.is_none_or(|text| text.trim().is_empty()) {
            self.warning("Nothing says what the server is for, so Codex shows its models only the name. Add `Server::description` or `Server::instructions`.".into());
        }
        self.brief("instructions", instructions.unwrap_or_default());
    }

    fn tool(&mut self, server: &str, tool: &Value) {
        let name = list::name(tool);
        self.item = format!("tool {name}");
        let prefixed = format!("mcp__{server}__{name}");
        if !is_portable(&name) {
            self.error("Hosts allow only letters, digits, `_` and `-` in its name.".into());
        }
        if prefixed.len() > LONGEST_NAME {
            self.error(format!(
                "Claude Code calls it `{prefixed}`, which is {} characters, and models take \
                 {LONGEST_NAME}. Cursor allows the server's and the tool's names {LONGEST_IN_CURSOR} \
                 together. Shorten either.",
                prefixed.len()
            ));
        }
        self.described("it", tool);
        self.brief("description", tool["description"].as_str().unwrap_or_default());
        let input = &tool["inputSchema"];
        if let Some(keyword) = ["oneOf", "anyOf", "allOf"].iter().find(|it| input.get(it).is_some())
        {
            self.error(format!("Its input schema has `{keyword}` at the root, which Anthropic's and OpenAI's models refuse. Merge the forms into one object."));
        }
        if input.get("properties").is_none() {
            self.error("Its input schema has no `properties`, which OpenAI's models refuse. Add an empty one.".into());
        }
        for (name, property) in members(&input["properties"]) {
            self.described(&format!("`{name}`"), property);
        }
        self.schema(input, "arguments", true);
        if let Some(output) = tool.get("outputSchema") {
            self.schema(output, "result", false);
        }
    }

    /// Fetches a prompt as opencode does: once, with `$1`, `$2` and so on for its arguments.
    fn prompt(&mut self, connection: &mut Connection, prompt: &Value) {
        let names = items(&prompt["arguments"]).iter().map(|argument| plain(&argument["name"]));
        let arguments: Value = names.zip(1..).map(|(name, n)| (name, format!("${n}"))).collect();
        let params = object! {"name": prompt["name"], "arguments": arguments};
        let verdict = connection.request("prompts/get", &params.to_string(), &mut Nobody);
        let Some(result) = verdict.ok().and_then(|it| parse::<Value>(it.ok()?.get()).ok()) else {
            return self.warning("It fails as opencode fetches it: with `$1`, `$2` and so on for its arguments, and no way to ask the user. Take text, and write it into the prompt.".into());
        };
        let messages = items(&result["messages"]);
        if messages.len() != 1 || messages[0]["content"]["type"] != "text" {
            self.warning(
                "Gemini CLI reads only its first message, which must be text. Return one `String`."
                    .into(),
            );
        }
    }

    fn described(&mut self, what: &str, entry: &Value) {
        if entry["description"].as_str().is_none_or(|text| without_note(text).trim().is_empty()) {
            self.warning(format!("Nothing says what {what} is for. Give it a doc comment."));
        }
    }

    fn brief(&mut self, what: &str, text: &str) {
        let length = text.chars().count();
        if length > LONGEST_DESCRIPTION {
            self.warning(format!("Claude Code reads only {LONGEST_DESCRIPTION} of the {length} characters in its {what}."));
        }
    }

    /// Walks the places that hold schemas, so that a property named `format` is not the keyword.
    fn schema(&mut self, schema: &Value, path: &str, is_input: bool) {
        let has = |keyword: &str| schema.get(keyword).is_some();
        let forms: Vec<_> =
            ["anyOf", "oneOf", "allOf"].iter().flat_map(|it| items(&schema[it])).collect();
        let is_nullable = items(&schema["type"]).iter().any(|kind| kind == "null")
            || forms.iter().any(|form| form["type"] == "null")
            || has("nullable");
        let is_typed = ["type", "enum", "const", "$ref"].into_iter().any(has) || !forms.is_empty();
        let pattern = schema["pattern"].as_str().unwrap_or_default();
        let looks_around = ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|it| pattern.contains(it));
        let is_nested = path != "arguments";
        let errors = [
            (
                schema.is_boolean(),
                "is a bare `true` or `false`, for which Claude Code drops every tool. Give it a type",
            ),
            (
                has("$schema"),
                "has `$schema`, and each value of that breaks some host. Leave it out",
            ),
            (
                is_input && schema["type"] == "array" && !schema["items"].is_object(),
                "is an array with no `items` object, which VS Code refuses. Add one",
            ),
            (
                is_input && looks_around,
                "has a pattern with lookaround, which OpenAI's models refuse. Check that in the handler",
            ),
            (is_input && has("const"), "has `const`, which Gemini refuses. Use an `enum` of one"),
            (
                is_input && schema["type"].is_array(),
                "has a list of types, which Cursor and Gemini refuse. Give it one type",
            ),
        ];
        let warnings = [
            (
                has("$ref"),
                "has `$ref`, which several hosts do not follow. Write the type out in place",
            ),
            (
                is_input && !is_typed && schema.is_object(),
                "has no type, so Claude Code sends it as a string. Give it one",
            ),
            (
                is_input && is_nested && !forms.is_empty() && !schema["type"].is_array(),
                "has several forms, which Codex and Gemini may flatten or refuse. Prefer one type",
            ),
            (
                is_input && is_nullable && forms.is_empty() && !schema["type"].is_array(),
                "has `nullable`, which is not JSON Schema. Leave it out of `required` instead",
            ),
            (
                is_input && schema.get("format").is_some_and(|format| format != "date-time"),
                "has a `format` other than `date-time`, which some models refuse. Say it in the description",
            ),
            (
                is_input && items(&schema["enum"]).iter().any(|it| !it.is_string()),
                "has an `enum` that is not all strings, which Gemini refuses",
            ),
            (
                is_input && schema["additionalProperties"] == false,
                "has `additionalProperties: false`, which older Gemini models refuse",
            ),
        ];
        for (_, problem) in errors.into_iter().filter(|(applies, _)| *applies) {
            self.error(format!("`{path}` {problem}."));
        }
        for (_, problem) in warnings.into_iter().filter(|(applies, _)| *applies) {
            self.warning(format!("`{path}` {problem}."));
        }
        for (name, property) in members(&schema["properties"]) {
            if is_input && (!is_portable(name) || name.len() > LONGEST_NAME) {
                self.error(format!("`{path}` has the key `{name}`, and hosts allow only {LONGEST_NAME} letters, digits, `_` and `-`."));
            }
            self.schema(property, &format!("{path}.{name}"), is_input);
        }
        for (name, definition) in members(&schema["$defs"]).chain(members(&schema["definitions"])) {
            self.schema(definition, &format!("$defs.{name}"), is_input);
        }
        let inner = schema.get("items").filter(|it| !it.is_array()).into_iter();
        let others = schema.get("additionalProperties").filter(|it| it.is_object());
        for each in inner.chain(items(&schema["prefixItems"])).chain(others) {
            self.schema(each, &format!("{path}[]"), is_input);
        }
        for form in forms {
            self.schema(form, path, is_input);
        }
    }
}

pub(super) fn is_portable(name: &str) -> bool {
    !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
