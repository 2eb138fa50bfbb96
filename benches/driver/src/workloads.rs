//! The rows of the comparison, and their targets.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::client::Era;
use crate::expect;
use crate::link::Transport;

#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Add,
    Echo,
    Summarize,
    Rows,
    List,
    Sleep,
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub title: &'static str,
    pub call: Call,
    pub transport: Transport,
    pub era: Era,
    pub connections: usize,
    /// Requests in flight on each connection.
    pub depth: usize,
    /// Puts `arguments` before `name`, and `params` before `method`.
    pub worst_order: bool,
    /// Whether it counts in the mean and the chart.
    pub is_headline: bool,
    /// How many times less CPU than the best peer a call should take.
    pub target: f64,
}

const fn stdio(name: &'static str, title: &'static str, call: Call, target: f64) -> Workload {
    let (transport, era) = (Transport::Stdio, Era::Modern);
    Workload {
        name,
        title,
        call,
        transport,
        era,
        connections: 1,
        depth: 1,
        worst_order: false,
        is_headline: true,
        target,
    }
}

const fn http(name: &'static str, title: &'static str, call: Call, connections: usize) -> Workload {
    Workload { transport: Transport::Http, connections, ..stdio(name, title, call, 3.0) }
}

const fn legacy(workload: Workload) -> Workload {
    Workload { era: Era::Legacy, ..workload }
}

const fn worst(name: &'static str, title: &'static str, call: Call) -> Workload {
    Workload { worst_order: true, is_headline: false, ..stdio(name, title, call, 1.0) }
}

/// A handler that really waits cannot finish on the thread that read its request.
const fn waiting(workload: Workload) -> Workload {
    Workload { is_headline: false, target: 2.0, ..workload }
}

pub const WORKLOADS: [Workload; 15] = [
    stdio("add", "stdio, `add`, one at a time", Call::Add, 2.5),
    Workload { depth: 32, ..stdio("add-32", "stdio, `add`, 32 in flight", Call::Add, 10.0) },
    legacy(stdio("add-2025", "stdio, `add`, one at a time, 2025-11-25", Call::Add, 2.5)),
    stdio("echo", "stdio, `echo` of 256 KB with escapes", Call::Echo, 2.0),
    stdio("summarize", "stdio, `summarize` of 500 orders", Call::Summarize, 3.0),
    stdio("rows", "stdio, `rows` of 500", Call::Rows, 3.0),
    stdio("list", "stdio, list 48 tools", Call::List, 4.0),
    http("http-add", "HTTP, `add`, 16 connections", Call::Add, 16),
    legacy(http("http-add-2025", "HTTP, `add`, 16 connections, 2025-11-25", Call::Add, 16)),
    http("http-rows", "HTTP, `rows` of 500, 4 connections", Call::Rows, 4),
    worst("echo-worst", "stdio, `echo`, keys in the worst order", Call::Echo),
    worst("summarize-worst", "stdio, `summarize`, keys in the worst order", Call::Summarize),
    waiting(stdio("sleep", "stdio, async `sleep` of 1 ms, one at a time", Call::Sleep, 2.0)),
    waiting(Workload {
        depth: 32,
        ..stdio("sleep-32", "stdio, async `sleep` of 1 ms, 32 in flight", Call::Sleep, 2.0)
    }),
    waiting(http("http-sleep", "HTTP, async `sleep` of 1 ms, 16 connections", Call::Sleep, 16)),
];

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

impl Call {
    pub fn method_and_params(self) -> (&'static str, Value) {
        let (name, arguments) = match self {
            Self::Add => ("add", json!({"a": 1234, "b": 5678})),
            Self::Echo => ("echo", json!({"text": long_text()})),
            Self::Summarize => ("summarize", json!({"orders": orders()})),
            Self::Rows => ("rows", json!({"n": 500})),
            Self::Sleep => ("sleep", json!({"ms": 1})),
            Self::List => return ("tools/list", json!({})),
        };
        ("tools/call", json!({"name": name, "arguments": arguments}))
    }

    pub fn check(self, result: &Value) -> Result<()> {
        match self {
            Self::Add => expect::text(result, 6912),
            Self::Echo => expect::text(result, long_text()),
            Self::Summarize => expect::structured(result, &json!({"count": 500, "total": 1250})),
            Self::Rows => expect::structured(result, &json!({"rows": orders()})),
            Self::Sleep => expect::text(result, "slept"),
            Self::List => check_tools(&result["tools"]),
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
