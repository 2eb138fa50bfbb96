//! One run of the server.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use base64::prelude::*;

use super::child::Child;
use super::sources::{Stamp, stamp};
use super::{Event, Source, log, spawn};
use crate::base::seal::{KEYS_VARIABLE, random};
use crate::base::secrets::scrub;

/// How long a server may take to end once its input has, which is over the usual `shutdown_time`.
const STOP_TIME: Duration = Duration::from_secs(15);
/// How many lines of its log explain why a server ended, and how many characters of each.
const LAST_LINES: (usize, usize) = (30, 400);

/// Starts the program as cargo last built it.
pub(super) struct Launcher {
    arguments: Vec<OsString>,
    /// The same for every run, so that a question asked by one build can be answered to the next.
    keys: OsString,
}

/// Dropping it kills the server.
pub(super) struct Process {
    pub(super) child: Child,
    /// After the child, which has to end before its file can be removed.
    #[cfg(windows)]
    _copy: super::copies::Temporary,
    /// Which build it is.
    pub(super) build: Stamp,
    /// Whether it has answered a request.
    pub(super) is_ready: bool,
    /// To the thread that writes, so that a server which does not read holds up nothing else.
    input: Option<Sender<Event>>,
    closed: Option<Instant>,
    pub(super) last_lines: Vec<String>,
}

impl Launcher {
    pub(super) fn new(arguments: Vec<OsString>) -> Self {
        let made = || BASE64_STANDARD.encode(random::<32>()).into();
        Self { arguments, keys: std::env::var_os(KEYS_VARIABLE).unwrap_or_else(made) }
    }

    pub(super) fn launch(&self, program: &Path, events: &Sender<Event>) -> io::Result<Process> {
        let build = stamp(program);
        #[cfg(windows)]
        let copy = super::copies::Temporary::copy_of(program)?;
        #[cfg(windows)]
        let program = &copy.0;
        let mut command = Command::new(program);
        command.args(&self.arguments).env(KEYS_VARIABLE, &self.keys).stdin(Stdio::piped());
        let mut child = Child::start(&mut command, events)?;
        let mut pipe = child.process.stdin.take().expect("piped");
        let (input, unsent) = mpsc::channel::<Event>();
        spawn(Box::new(move || {
            while let Ok((_, Some(line))) = unsent.recv()
                && pipe.write_all(&line).is_ok()
            {}
        }))?;
        Ok(Process {
            child,
            #[cfg(windows)]
            _copy: copy,
            build,
            is_ready: false,
            input: Some(input),
            closed: None,
            last_lines: Vec::new(),
        })
    }
}

impl Process {
    pub(super) fn send(&self, line: &[u8]) {
        if let Some(input) = &self.input {
            let _ = input.send((Source::Host, Some([line, b"\n"].concat())));
        }
    }

    pub(super) fn read_log(&mut self, line: &str) {
        if self.last_lines.len() == LAST_LINES.0 {
            self.last_lines.remove(0);
        }
        self.last_lines.push(scrub(line).chars().take(LAST_LINES.1).collect());
    }

    /// Ends its input, at which a server winds down.
    pub(super) fn close(&mut self) {
        self.input = None;
        self.closed.get_or_insert_with(Instant::now);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed.is_some()
    }

    pub(super) fn is_ending(&self) -> bool {
        self.is_closed() || self.child.is_ending()
    }

    /// How it ended, once it has. One that takes too long over that is killed.
    pub(super) fn ending(&mut self) -> Option<ExitStatus> {
        if self.closed.is_some_and(|when| when.elapsed() > STOP_TIME)
            && let Ok(None) = self.child.process.try_wait()
        {
            log(&format!("killing the server, which has not ended in {STOP_TIME:?}"));
            self.child.kill();
        }
        self.child.ending()
    }
}
