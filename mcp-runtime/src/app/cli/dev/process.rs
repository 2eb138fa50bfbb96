//! One run of the server.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, process};

use base64::prelude::*;

use super::project::Project;
use super::sources::{Stamp, stamp};
use super::{Event, log, read_lines, spawn};
use crate::app::cli::Outcome;
use crate::base::seal::{KEYS_VARIABLE, random};
use crate::base::stderr;
use crate::base::sync::lock;

/// Windows does not let cargo replace a program that is running.
const RUNS_COPIES: bool = cfg!(windows);
/// How long a server may take to end once its input has, which is over the usual `shutdown_time`.
const STOP_TIME: Duration = Duration::from_secs(15);
/// How long to wait for the last output, which a process that the server started may keep open.
const OUTPUT_TIME: Duration = Duration::from_millis(250);
/// How many lines of its log explain why a server ended, and how many characters of each.
const LAST_LINES: (usize, usize) = (30, 400);

/// Starts the program as cargo last built it.
pub(super) struct Launcher {
    program: PathBuf,
    arguments: Vec<OsString>,
    /// The same for every run, so that a question asked by one build can be answered to the next.
    keys: OsString,
    copy: Option<PathBuf>,
}

/// Dropping it kills the server.
pub(super) struct Process {
    child: Child,
    /// Which build it is.
    pub(super) build: Stamp,
    /// Whether it has answered a request.
    pub(super) is_ready: bool,
    /// To the thread that writes, so that a server which does not read holds up nothing else.
    input: Option<Sender<Vec<u8>>>,
    closed: Option<Instant>,
    exited: Option<Instant>,
    pub(super) has_output: bool,
    /// Shared with the thread that reads the log, until the log ends.
    last_lines: Arc<Mutex<VecDeque<String>>>,
}

impl Launcher {
    pub(super) fn new(project: &Project, arguments: Vec<OsString>) -> Outcome<Self> {
        let program = project.program.clone();
        let failed = |error| format!("cannot make way for cargo at {}: {error}", program.display());
        let copy = RUNS_COPIES.then(|| step_aside(&program)).transpose().map_err(failed)?;
        let made = || BASE64_STANDARD.encode(random::<32>()).into();
        let keys = std::env::var_os(KEYS_VARIABLE).unwrap_or_else(made);
        Ok(Self { program, arguments, keys, copy })
    }

    pub(super) fn launch(&self, events: Sender<Event>) -> Outcome<Process> {
        let failed = |error| format!("{} cannot be run: {error}", self.program.display());
        let build = stamp(&self.program);
        if let Some(copy) = &self.copy {
            fs::copy(&self.program, copy).map_err(failed)?;
        }
        let mut command = Command::new(self.copy.as_ref().unwrap_or(&self.program));
        command.args(&self.arguments).env(KEYS_VARIABLE, &self.keys);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (input, unsent) = mpsc::channel::<Vec<u8>>();
        let mut process = Process {
            child: command.spawn().map_err(failed)?,
            build,
            is_ready: false,
            input: Some(input),
            closed: None,
            exited: None,
            has_output: true,
            last_lines: Arc::default(),
        };
        let (id, last_lines, child) =
            (process.id(), process.last_lines.clone(), &mut process.child);
        let mut pipe = child.stdin.take().expect("piped");
        spawn(move || drop(unsent.iter().try_for_each(|line| pipe.write_all(&line))))?;
        let output = child.stdout.take().expect("piped");
        read_lines(output, move |line| drop(events.send(Event::Server(id, line))))?;
        read_lines(child.stderr.take().expect("piped"), move |line| {
            let Some(line) = line.as_deref().map(String::from_utf8_lossy) else { return };
            stderr::say(&line);
            let mut last_lines = lock(&last_lines);
            if last_lines.len() == LAST_LINES.0 {
                last_lines.pop_front();
            }
            let line = crate::base::secrets::scrub(&line);
            last_lines.push_back(line.chars().take(LAST_LINES.1).collect());
        })?;
        Ok(process)
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        let _ = self.copy.as_ref().map(fs::remove_file);
    }
}

/// Moves this running program's file away, which Windows allows, and leaves in its place a copy that
/// cargo can replace. Gives the path from which to run the server.
fn step_aside(program: &Path) -> io::Result<PathBuf> {
    let folder = program.with_file_name("mcp-dev");
    fs::create_dir_all(&folder)?;
    // A `dev` cannot remove its own file. Those that are still running stay.
    folder.read_dir()?.flatten().for_each(|entry| drop(fs::remove_file(entry.path())));
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let [own, spare, server] = ["dev", "spare", "server"]
        .map(|role| folder.join(format!("{role}-{}-{name}", process::id())));
    fs::copy(program, &spare)?;
    fs::rename(program, own)?;
    fs::rename(spare, program).map(|()| server)
}

impl Process {
    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn send(&self, line: &[u8]) {
        let _ = self.input.as_ref().map(|input| input.send([line, b"\n"].concat()));
    }

    /// Ends its input, at which a server winds down.
    pub(super) fn close(&mut self) {
        self.input = None;
        self.closed.get_or_insert_with(Instant::now);
    }

    /// Passes on a signal, at which a server does not wait for its calls.
    pub(super) fn hurry(&mut self) {
        #[cfg(unix)]
        if let Ok(None) = self.child.try_wait() {
            super::terminate(self.id().cast_signed());
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed.is_some()
    }

    pub(super) fn is_ending(&self) -> bool {
        self.is_closed() || self.exited.is_some() || !self.has_output
    }

    /// How it ended, once it has and all that it wrote has been read.
    pub(super) fn ending(&mut self) -> Option<ExitStatus> {
        let Some(status) = self.child.try_wait().ok().flatten() else {
            if self.closed.is_some_and(|when| when.elapsed() > STOP_TIME) {
                log(&format!("killing the server, which has not ended in {STOP_TIME:?}"));
                let _ = self.child.kill().and_then(|()| self.child.wait());
            }
            return None;
        };
        // The log of a server that was told to end explains nothing, so nobody waits for it.
        let is_logged =
            self.is_closed() && status.success() || Arc::strong_count(&self.last_lines) == 1;
        let waited = self.exited.get_or_insert_with(Instant::now).elapsed();
        (!self.has_output && is_logged || waited > OUTPUT_TIME).then_some(status)
    }

    pub(super) fn last_words(&self) -> String {
        Vec::from(lock(&self.last_lines).clone()).join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
