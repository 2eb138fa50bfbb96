//! One run of `cargo build`.

use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Sender};
use std::time::{Instant, SystemTime};

use serde_json::Value;

use super::project::Project;
use super::{Event, lines, read_lines, spawn};
use crate::app::cli::Outcome;
use crate::app::cli::terminal::{count, items};
use crate::base::stderr;

/// How many bytes of errors a model is given. The first errors matter most.
const LONGEST_REPORT: usize = 12_000;

/// Dropping it stops cargo and the compilers.
pub(super) struct Build {
    cargo: Child,
    pub(super) started: (Instant, SystemTime),
}

/// What cargo said.
#[derive(Default)]
pub(super) struct Report {
    errors: Vec<String>,
    /// The files in which the errors are.
    pub(super) blamed: Vec<PathBuf>,
    /// Cargo's own words, for when no compiler has complained.
    log: String,
}

impl Build {
    pub(super) fn start(project: &Project, events: Sender<Event>) -> Outcome<Self> {
        let mut command = project.build_command();
        // On Windows, cargo itself sees to it that its children end with it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let started = (Instant::now(), SystemTime::now());
        let cargo = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let cargo = cargo.map_err(|error| format!("Cargo cannot be run: {error}"))?;
        let mut build = Self { cargo, started };
        let (output, log) =
            build.cargo.stdout.take().zip(build.cargo.stderr.take()).expect("piped");
        let (sender, logged) = mpsc::channel();
        read_lines(log, move |line| {
            if let Some(line) = line.map(|line| String::from_utf8_lossy(&line).into_owned()) {
                stderr::say(&line);
                let _ = sender.send(line);
            }
        })?;
        spawn(move || {
            let mut report = Report::default();
            lines(output).for_each(|line| report.read(&line));
            let complaint = logged.iter().skip_while(|line| !line.starts_with("error"));
            report.log = complaint.collect::<Vec<_>>().join("\n");
            let _ = events.send(Event::Built(report));
        })?;
        Ok(build)
    }

    /// Waits for cargo, which has closed its output. A failure is for the model to read.
    pub(super) fn finish(mut self, report: &Report) -> Outcome<()> {
        if self.cargo.wait().is_ok_and(|status| status.success()) {
            return Ok(());
        }
        let errors = if report.errors.is_empty() {
            std::slice::from_ref(&report.log)
        } else {
            &report.errors
        };
        let mut text = "The server's code does not build. Mend it, and call again.\n\n".to_owned();
        for (index, error) in errors.iter().enumerate() {
            if index > 0 && text.len() + error.len() > LONGEST_REPORT {
                text += &format!("[and {}]", count(errors.len() - index, "more error"));
                break;
            }
            text.extend(error.chars().take(LONGEST_REPORT));
        }
        Err(text.trim_end().into())
    }
}

impl Report {
    fn read(&mut self, line: &[u8]) {
        let line: Value = serde_json::from_slice(line).unwrap_or_default();
        let message = &line["message"];
        let Some(rendered) = message["rendered"].as_str() else { return };
        stderr::write(rendered);
        if message["level"].as_str().is_some_and(|level| level.starts_with("error")) {
            self.errors.push(rendered.into());
            let places = items(&message["spans"]).iter().filter(|span| span["is_primary"] == true);
            self.blamed
                .extend(places.filter_map(|span| span["file_name"].as_str()).map(Into::into));
        }
    }
}

impl Drop for Build {
    fn drop(&mut self) {
        if let Ok(None) = self.cargo.try_wait() {
            #[cfg(unix)]
            super::terminate(-self.cargo.id().cast_signed());
            let _ = self.cargo.kill().and_then(|()| self.cargo.wait());
        }
    }
}
