//! Signals, by their names on Unix. On Windows, `INT` and `TERM` are both Ctrl-C.

use std::process::Command;

/// The signals that ask a process to stop. Wine cannot send Ctrl-Break, nor close a console.
pub const STOP_SIGNALS: &[&str] = if cfg!(unix) { &["INT", "TERM", "HUP"] } else { &["INT"] };

#[track_caller]
pub fn signal(name: &str, process: u32) {
    assert!(reaches(name, process), "{name} cannot be sent to {process}");
}

/// A zombie is not running.
pub fn is_running(process: u32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    !(cfg!(unix) && status.contains("(zombie)")) && reaches("0", process)
}

fn reaches(name: &str, process: u32) -> bool {
    let mut command =
        if cfg!(unix) { Command::new("sh") } else { super::example("console-fixture") };
    command.args(if cfg!(unix) { &["-c", "kill -s $0 $1"][..] } else { &["signal"] });
    command.args([name, &process.to_string()]).output().unwrap().status.success()
}
