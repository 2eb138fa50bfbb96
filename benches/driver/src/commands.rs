//! The rows of the breadth suite that run the server's command line, from its start to its exit.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::link::Transport;
use crate::process::{Process, children_cpu};
use crate::servers::{breadth_server, target_dir};
use crate::table::micros;
use crate::{expect, operations};

pub struct Invocation {
    pub name: &'static str,
    pub unit: &'static str,
    pub size: usize,
    setup: &'static str,
    /// Writes any file that the command reads, and gives its arguments.
    arguments: fn(usize) -> Result<Vec<String>>,
    exit_code: fn(usize) -> i32,
    check: fn(&[u8], usize) -> Result<()>,
}

fn words(line: &str) -> Result<Vec<String>> {
    Ok(line.split(' ').map(Into::into).collect())
}

fn count_lines(output: &[u8], holding: &str, wanted: usize) -> Result<()> {
    let lines = str::from_utf8(output)?.lines().filter(|line| line.contains(holding));
    expect::equal(&json!(lines.count()), &json!(wanted))
}

fn is_line(output: &[u8], wanted: impl Display) -> Result<()> {
    expect::equal(&json!(str::from_utf8(output)?), &json!(format!("{wanted}\n")))
}

/// The folder that commands run in, so that `install` edits no real settings.
fn folder() -> PathBuf {
    target_dir().join("bench/project")
}

const SETTINGS: &str = ".cursor/mcp.json";

fn write_settings(servers: usize) -> Result<()> {
    let entry =
        |number| (format!("other{number}"), json!({"command": "other", "args": ["--quiet"]}));
    let settings = json!({"mcpServers": (0..servers).map(entry).collect::<Value>()});
    fs::create_dir_all(folder().join(".cursor"))?;
    Ok(fs::write(folder().join(SETTINGS), format!("{settings:#}"))?)
}

fn write_traffic(calls: usize) -> Result<()> {
    let exchange = |id| {
        let params = json!({"name": "plain", "arguments": {"lines": []}});
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        let reply = json!({"jsonrpc": "2.0", "id": id, "result": {"content": []}});
        [("client", request), ("server", reply)].map(|(from, message)| {
            let (time, size) = (1.7e9 + id as f64, message.to_string().len());
            let line = json!({"time": time, "conversation": "1", "from": from, "size": size, "message": message});
            format!("{line}\n")
        })
    };
    Ok(fs::write(
        folder().join("traffic.jsonl"),
        (0..calls).flat_map(exchange).collect::<String>(),
    )?)
}

const LIST: Invocation = Invocation {
    name: "cli-list",
    unit: "tools, templates and prompts",
    size: 100,
    setup: "items",
    arguments: |_| words("list"),
    exit_code: |_| 0,
    check: |output, size| {
        let entries = str::from_utf8(output)?.lines().filter(|it| it.starts_with("  item"));
        expect::equal(&json!(entries.count()), &json!(3 * size))
    },
};

pub const INVOCATIONS: &[Invocation] = &[
    LIST,
    Invocation {
        name: "cli-call",
        arguments: |size| words(&format!("call item{} word=hello", size - 1)),
        check: |output, size| is_line(output, format!("{} hello", size - 1)),
        ..LIST
    },
    Invocation {
        name: "cli-check",
        arguments: |_| words("check"),
        // Hosts refuse more than 128 tools.
        exit_code: |size| (size > 128).into(),
        check: |output, size| count_lines(output, "warning: prompt item", size),
        ..LIST
    },
    Invocation {
        name: "cli-toolsets",
        unit: "toolsets listed",
        size: 500,
        setup: "toolsets",
        check: |output, size| count_lines(output, ": 1 tool", size),
        ..LIST
    },
    Invocation {
        name: "cli-pairs",
        unit: "arguments",
        size: 1000,
        setup: "shapes",
        arguments: |size| words(&format!("call quoted{}", " amounts=2".repeat(size))),
        check: |output, size| is_line(output, 2 * size),
        ..LIST
    },
    Invocation {
        name: "cli-read",
        unit: "bytes",
        size: 1_000_000,
        setup: "",
        arguments: |size| words(&format!("read blob://{size}")),
        check: operations::check_blob,
        ..LIST
    },
    Invocation {
        name: "cli-traffic",
        unit: "recorded calls",
        size: 1000,
        setup: "",
        arguments: |size| write_traffic(size).and_then(|()| words("traffic traffic.jsonl")),
        check: |output, size| count_lines(output, "tools/call plain", size),
        ..LIST
    },
    Invocation {
        name: "cli-install",
        unit: "servers in the settings",
        size: 200,
        setup: "",
        arguments: |size| write_settings(size).and_then(|()| words("install cursor")),
        check: |_, size| count_lines(&fs::read(folder().join(SETTINGS))?, "\"command\"", size + 1),
        ..LIST
    },
];

impl Invocation {
    /// The CPU and wall time of one checked run, in microseconds.
    pub fn time(&self, size: usize) -> Result<[f64; 2]> {
        fs::create_dir_all(folder())?;
        let mut command = breadth_server(self.setup, size);
        command.args((self.arguments)(size)?).current_dir(folder()).env("HOME", folder());
        let (before, began) = (children_cpu(), Instant::now());
        let (status, output) =
            Process::start(command, Transport::Stdio, Duration::ZERO)?.finish()?;
        let (wall, cpu) = (began.elapsed(), children_cpu() - before);
        ensure!(status.code() == Some((self.exit_code)(size)), "it ended with {status}");
        (self.check)(&output, size)?;
        Ok([cpu * 1e6, micros(wall)])
    }
}
