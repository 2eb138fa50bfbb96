//! The requests of each workload, and the replies that they must get.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::expect;
use crate::inputs::{Input, Inputs};

#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Source,
    Head,
    Reply,
    Query,
    Fetch,
    Edit,
    Add,
    Echo,
    Summarize,
    Rows,
    List,
    Sleep,
}

pub enum Wanted {
    Text(String),
    Structured(Value),
    Tools,
}

impl Wanted {
    pub fn check(&self, result: &Value) -> Result<()> {
        match self {
            Self::Text(text) => expect::text(result, text),
            Self::Structured(data) => expect::structured(result, data),
            Self::Tools => check_tools(&result["tools"]),
        }
    }
}

/// One request of a workload.
pub struct Case {
    pub method: &'static str,
    pub params: Value,
    pub wanted: Wanted,
}

fn tool(name: &str, arguments: Value, wanted: Wanted) -> Case {
    Case { method: "tools/call", params: json!({"name": name, "arguments": arguments}), wanted }
}

/// Like source code: quotes, backslashes, tabs and newlines, and a little that is not ASCII.
fn long_text() -> String {
    let line = "\tprintln!(\"Order {id} for the café is saved in C:\\orders\\{id}.json\");\n";
    line.repeat((256_usize << 10).div_ceil(line.len()))
}

fn orders() -> Vec<Value> {
    (0..500)
        .map(|id| json!({"id": id, "sku": format!("SKU-{id}"), "qty": 2, "price": 1.25}))
        .collect()
}

fn head(Input { name, text }: &Input) -> Case {
    let start = text.lines().take(100).flat_map(|line| [line, "\n"]).collect();
    tool("head", json!({"name": name, "lines": 100}), Wanted::Text(start))
}

/// Forty edits of four kinds, spread over a file and made of its own lines.
fn edits(source: &Input) -> Case {
    let lines: Vec<_> = source.text.lines().collect();
    let (mut edits, mut added, mut touched, mut last) = (Vec::new(), 0, 0, 0);
    for number in 0..40 {
        let line = number * lines.len() / 41;
        let (old, new, count) = (lines[line], lines[line + 1], number % 5 + 1);
        let (edit, bytes, lines) = match number % 4 {
            0 => (json!({"kind": "move", "line": line, "count": count, "to": line / 2}), 0, count),
            1 => (json!({"kind": "delete", "line": line, "count": count}), 0, count),
            2 => (json!({"kind": "insert", "line": line, "text": new}), new.len(), 1),
            _ => {
                let edit = json!({"kind": "replace", "line": line, "old": old, "new": new});
                (edit, new.len().saturating_sub(old.len()), 1)
            }
        };
        edits.push(edit);
        (added, touched, last) = (added + bytes, touched + lines, line);
    }
    let changes = json!({"bytes_added": added, "lines_touched": touched, "last_line": last});
    tool("edit", json!({"edits": edits}), Wanted::Structured(changes))
}

fn summary(reply: Value) -> Value {
    ["name", "version", "description", "license"]
        .map(|key| (key, reply[key].clone()))
        .into_iter()
        .collect()
}

impl Call {
    /// The requests to send, in turn.
    pub fn cases(self, inputs: &Inputs) -> Result<Vec<Case>> {
        use Wanted::{Structured, Text};
        let sources = |case: fn(&Input) -> Case| Ok(inputs.sources.iter().map(case).collect());
        let replies = |name: &str, part: fn(Value) -> Value| {
            let case = |it: &Input| {
                Ok(tool(name, json!({"name": it.name}), Structured(part(it.text.parse()?))))
            };
            inputs.replies.iter().map(case).collect()
        };
        let only = |name, arguments, wanted| Ok(vec![tool(name, arguments, wanted)]);
        match self {
            Self::Source => {
                sources(|it| tool("source", json!({"name": it.name}), Text(it.text.clone())))
            }
            Self::Head => sources(head),
            Self::Edit => sources(edits),
            Self::Reply => replies("reply", |whole| whole),
            Self::Query => replies("query", summary),
            Self::Fetch => replies("fetch", summary),
            Self::Add => only("add", json!({"a": 1234, "b": 5678}), Text("6912".into())),
            Self::Echo => only("echo", json!({"text": long_text()}), Text(long_text())),
            Self::Summarize => {
                let summary = Structured(json!({"count": 500, "total": 1250}));
                only("summarize", json!({"orders": orders()}), summary)
            }
            Self::Rows => only("rows", json!({"n": 500}), Structured(json!({"rows": orders()}))),
            Self::Sleep => only("sleep", json!({"ms": 1}), Text("slept".into())),
            Self::List => {
                Ok(vec![Case { method: "tools/list", params: json!({}), wanted: Wanted::Tools }])
            }
        }
    }
}

fn check_tools(tools: &Value) -> Result<()> {
    expect::length(tools, 48)?;
    let named: [(&str, &[&str]); 8] = [
        ("add", &["a", "b"]),
        ("echo", &["text"]),
        ("summarize", &["orders"]),
        ("rows", &["n"]),
        ("print", &[]),
        ("panic", &[]),
        ("block", &["ms"]),
        ("sleep", &["ms"]),
    ];
    let fillers = (0..40).map(|n| (format!("filler{n}"), &["query", "limit"][..]));
    for (name, arguments) in named.map(|(name, it)| (name.into(), it)).into_iter().chain(fillers) {
        let is_listed = tools.as_array().into_iter().flatten().any(|tool| {
            tool["name"] == name
                && tool["title"].is_string()
                && tool["description"].is_string()
                && tool["annotations"]["readOnlyHint"] == true
                && tool["inputSchema"]["type"] == "object"
                && arguments.iter().all(|it| tool["inputSchema"]["properties"][it].is_object())
                && (tool["outputSchema"].is_object() == ["summarize", "rows"].contains(&&*name))
        });
        ensure!(is_listed, "`{name}` is not listed in full");
    }
    Ok(())
}
