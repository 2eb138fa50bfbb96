//! One run of `cargo build`.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::{Instant, SystemTime};

use serde_json::Value;

use super::Event;
use super::child::Child;
use super::project::Project;
use crate::app::cli::Outcome;
use crate::app::cli::terminal::{count, items};
use crate::base::stderr;

/// How many bytes of errors a model is given. The first errors matter most.
const LONGEST_REPORT: usize = 12_000;

/// Dropping it stops cargo and the compilers.
pub(super) struct Build {
    pub(super) cargo: Child,
    pub(super) started: (Instant, SystemTime),
    errors: Vec<String>,
    /// The files in which the errors are.
    pub(super) blamed: Vec<PathBuf>,
    /// Cargo's own words from its first error on, for when no compiler has complained.
    complaint: String,
}

impl Build {
    pub(super) fn start(project: &mut Project, events: &Sender<Event>) -> Outcome<Self> {
        project.read()?;
        let mut command = project.build_command();
        // On Windows, cargo itself sees to it that its children end with it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        super::copies::make_way(project);
        let started = (Instant::now(), SystemTime::now());
        let cargo = Child::start(&mut command, events);
        let cargo = cargo.map_err(|error| format!("Cargo cannot be run: {error}"))?;
        let (errors, blamed, complaint) = Default::default();
        Ok(Self { cargo, started, errors, blamed, complaint })
    }

    pub(super) fn read_output(&mut self, line: &[u8]) {
        let line: Value = serde_json::from_slice(line).unwrap_or_default();
        let message = &line["message"];
        let Some(rendered) = message["rendered"].as_str() else { return };
        stderr::write(rendered);
        if message["level"].as_str().is_some_and(|level| level.starts_with("error")) {
            self.errors.push(rendered.into());
            for span in items(&message["spans"]) {
                if let (Some(file), true) = (span["file_name"].as_str(), span["is_primary"] == true)
                {
                    self.blamed.push(file.into());
                }
            }
        }
    }

    pub(super) fn read_log(&mut self, line: &str) {
        if !self.complaint.is_empty() || line.starts_with("error") {
            self.complaint += &format!("{line}\n");
        }
    }

    /// Why it failed, for the model to read.
    pub(super) fn report(&self) -> String {
        let errors = match &self.errors[..] {
            [] => std::slice::from_ref(&self.complaint),
            errors => errors,
        };
        let mut text = "The server's code does not build. Mend it, and call again.\n\n".to_owned();
        for (index, error) in errors.iter().enumerate() {
            if index > 0 && text.len() + error.len() > LONGEST_REPORT {
                text += &format!("[and {}]", count(errors.len() - index, "more error"));
                break;
            }
            text.extend(error.chars().take(LONGEST_REPORT));
        }
        text.trim_end().into()
    }
}

#[cfg(unix)]
impl Drop for Build {
    fn drop(&mut self) {
        self.cargo.terminate(true);
    }
}
