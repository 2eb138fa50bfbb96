//! `check-auth`: whether clients can sign in, and what the server makes of a token.

use std::io::Read;
use std::process::ExitCode;

use clap::Command;

use super::Outcome;
use super::terminal::{Terminal, count, wrap};
use crate::transport::auth::diagnosis::{Diagnosis, Level, MOST_TOKEN_BYTES, Report};
use crate::transport::in_process::connection::Connection;

pub(super) fn command() -> Command {
    Command::new("check-auth").about("Check the OAuth set-up, and explain a token piped to stdin")
}

pub(super) fn run(connection: &Connection, terminal: &mut Terminal) -> Outcome {
    let auth = connection.profile.auth.clone();
    let auth = auth.ok_or("this server has no authentication to check; see `Server::auth`")?;
    let diagnosis = Diagnosis::new(auth).map_err(|error| error.0)?;
    connection.core.runtime.block_on(check(&diagnosis, terminal))
}

async fn check(diagnosis: &Diagnosis, terminal: &mut Terminal) -> Outcome {
    let mut reports = diagnosis.set_up();
    reports.iter().try_for_each(|report| print(report, terminal))?;
    if let Some(token) = read_token(terminal)? {
        let report = diagnosis.token(&token).await;
        print(&report, terminal)?;
        reports.push(report);
    }
    let findings = reports.iter().flat_map(|report| &report.findings);
    let [errors, warnings] = [Level::Error, Level::Warning]
        .map(|wanted| findings.clone().filter(|(level, _)| *level == wanted).count());
    terminal.print(&format!("{}, {}.", count(errors, "error"), count(warnings, "warning")))?;
    Ok(if errors > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A token is not an argument, which other users and the shell's history could read.
fn read_token(terminal: &mut Terminal) -> Outcome<Option<String>> {
    if terminal.is_interactive() {
        return Ok(None);
    }
    let mut text = String::new();
    let mut input = terminal.input.by_ref().take(2 * MOST_TOKEN_BYTES as u64);
    input.read_to_string(&mut text).map_err(|error| format!("cannot read the token: {error}"))?;
    // It may have been copied with its header, as `Authorization: Bearer TOKEN`.
    Ok(text.trim_start_matches('\u{feff}').split_whitespace().next_back().map(Into::into))
}

fn print(report: &Report, terminal: &mut Terminal) -> Outcome<()> {
    let mut lines = vec![wrap(&report.subject, 0)];
    for (level, text) in &report.findings {
        let label = match level {
            Level::Fine => "ok",
            Level::Warning => "warning",
            Level::Error => "error",
        };
        lines.push(format!("  {label:9}{}", wrap(text, 11).trim_start()));
    }
    terminal.print(&(lines.join("\n") + "\n\n"))
}
