//! The trial start: runs the server once as a host will, since a host hides why one fails.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Outcome;
use super::terminal::{items, plain, say, wrap};
use crate::Revision;
use crate::base::json::object;

/// How long the server may take to start, list its tools and stop.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long to wait for the last output, which a process that the server started may keep open.
const OUTPUT_TIME: Duration = Duration::from_secs(2);

/// Whether every host passes on this variable of its own. The TypeScript SDK, which Claude Desktop
/// uses, passes on no others.
pub(super) fn is_basic(name: &str) -> bool {
    #[rustfmt::skip]
    let basic: &[&str] = if cfg!(windows) {
        &[
            "APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATH", "PROCESSOR_ARCHITECTURE",
            "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
        ]
    } else {
        &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
    };
    basic.iter().any(|it| it.eq_ignore_ascii_case(name))
}

/// Starts the server, and gives the names of its tools. It gets the variables that `command` sets,
/// and those of this process that `is_inherited` picks. A failure is the server's own words.
pub(super) fn start(command: &mut Command, is_inherited: fn(&str) -> bool) -> Outcome<Vec<String>> {
    for (name, _) in std::env::vars_os() {
        let is_set = command.get_envs().any(|(set, _)| set.eq_ignore_ascii_case(&name));
        if !is_set && !is_inherited(&name.to_string_lossy()) {
            command.env_remove(name);
        }
    }
    let program = command.get_program().display().to_string();
    let failed = |error| format!("  cannot run {program}: {error}");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(failed)?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("piped");
    let log = child.stderr.take().expect("piped");
    let tools = in_background(move || list_tools(input, output)).map_err(failed)?;
    let said = in_background(move || io::read_to_string(log).ok()).map_err(failed)?;

    let started = Instant::now();
    let has_failed = loop {
        if let Some(status) = child.try_wait().map_err(failed)? {
            break !status.success();
        }
        if started.elapsed() > PATIENCE {
            say(&format!("warning: the server takes over {PATIENCE:?} to start and stop"));
            child.kill().and_then(|()| child.wait()).map_err(failed)?;
            break false;
        }
        thread::sleep(Duration::from_millis(5));
    };
    if has_failed {
        let said = said.recv_timeout(OUTPUT_TIME).ok().flatten().unwrap_or_default();
        return Err(wrap(&crate::base::secrets::scrub(said.trim()), 2));
    }
    Ok(tools.recv_timeout(OUTPUT_TIME).ok().flatten().unwrap_or_default())
}

fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<Receiver<T>> {
    let (sender, receiver) = mpsc::channel();
    let work = Box::new(move || drop(sender.send(work())));
    crate::base::sync::spawn(thread::Builder::new(), work).map(|()| receiver)
}

/// Returning closes the server's input, which stops it.
fn list_tools(mut input: ChildStdin, output: ChildStdout) -> Option<Vec<String>> {
    let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
    let messages = lines.filter_map(|line| serde_json::from_slice::<Value>(&line).ok());
    let mut results =
        messages.filter(|it| it["method"].is_null()).map(|mut it| it["result"].take());
    let mut id = 0;
    let mut ask = |method: &str, params: Value| {
        id += 1;
        let request = object! {"jsonrpc": "2.0", "id": id, "method": method, "params": params};
        input.write_all(format!("{request}\n").as_bytes()).ok()?;
        results.next()
    };
    let greeting = object! {
        "protocolVersion": Revision::V2025_11_25.as_str(),
        "capabilities": object! {},
        "clientInfo": object! {"name": "trial-start", "version": "1"},
    };
    ask("initialize", greeting)?;
    let (mut names, mut params) = (Vec::new(), object! {});
    loop {
        let page = ask("tools/list", params)?;
        names.extend(items(&page["tools"]).iter().map(|tool| plain(&tool["name"])));
        let Some(cursor) = page["nextCursor"].as_str() else { return Some(names) };
        params = object! {"cursor": cursor};
    }
}
