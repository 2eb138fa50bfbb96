//! A process whose output goes to the relay, line by line: a server, or cargo.

use std::io;
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use super::{Event, Source, read_lines};

/// How long to wait for the last output of a process that succeeded, and of one that failed. A
/// process that it started may keep the streams open for good.
const OUTPUT_TIME: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(2));

/// Dropping it kills the process.
pub(super) struct Child {
    pub(super) process: process::Child,
    /// Whether the relay has yet to reach the end of its stdout.
    has_output: bool,
    /// The same for its stderr, which a program may well close and run on.
    has_log: bool,
    exited: Option<Instant>,
}

impl Child {
    pub(super) fn start(command: &mut Command, events: &Sender<Event>) -> io::Result<Self> {
        let process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let mut child = Self { process, has_output: true, has_log: true, exited: None };
        let (id, process) = (child.id(), &mut child.process);
        read_lines(Box::new(process.stdout.take().expect("piped")), Source::Output(id), events)?;
        read_lines(Box::new(process.stderr.take().expect("piped")), Source::Log(id), events)?;
        Ok(child)
    }

    pub(super) fn id(&self) -> u32 {
        self.process.id()
    }

    /// Notes the end of a stream, which may be another process's.
    pub(super) fn note_end(&mut self, stream: Source) {
        self.has_output &= stream != Source::Output(self.id());
        self.has_log &= stream != Source::Log(self.id());
    }

    pub(super) fn is_ending(&self) -> bool {
        self.exited.is_some() || !self.has_output
    }

    /// How it ended, once it has and all that it wrote has been read.
    pub(super) fn ending(&mut self) -> Option<ExitStatus> {
        let status = self.process.try_wait().ok()??;
        let waited = self.exited.get_or_insert_with(Instant::now).elapsed();
        let patience = if status.success() { OUTPUT_TIME.0 } else { OUTPUT_TIME.1 };
        (!self.has_output && !self.has_log || waited > patience).then_some(status)
    }

    /// Sends SIGTERM to the process, or to the group that it leads.
    #[cfg(unix)]
    #[expect(unsafe_code, reason = "the standard library can only kill, and only one process")]
    pub(super) fn terminate(&mut self, is_for_group: bool) {
        if let Ok(None) = self.process.try_wait() {
            let id = self.id().cast_signed();
            // SAFETY: it takes no pointer, and the id is that of a child that has not been waited for.
            unsafe { libc::kill(if is_for_group { -id } else { id }, libc::SIGTERM) };
        }
    }

    pub(super) fn kill(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}
