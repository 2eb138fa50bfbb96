//! The command line on a Windows console, whose code page is not UTF-8.

use crate::support::example;
use crate::{Run, Sandbox, run};

/// Runs the fixture on a console, types `keys` at its first question, and gives the screen.
fn on_a_console(keys: &str, args: &[&str]) -> Run {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("console-fixture", &["type", keys]);
    run(command.arg(example("cli-fixture").get_program()).args(args), "")
}

#[track_caller]
fn assert_shows(run: &Run, line: &str) {
    let screen = String::from_utf8_lossy(&run.bytes);
    assert!(screen.lines().any(|it| it.ends_with(line)), "no {line:?} in:\n{screen}{}", run.err);
}

#[test]
fn results_logs_and_errors_are_shown_whatever_the_code_page() {
    let text = "text=21 °C, Жук";
    assert_shows(&on_a_console("", &["call", "echo", text]), r#"["21 °C, Жук",null,null,null]"#);
    let failed = on_a_console("", &["call", "work", text]);
    assert_shows(&failed, "warning: 21 °C, Жук");
    assert_shows(&failed, "error: 21 °C, Жук");
}

/// What a handler prints reaches the console in pieces, which here end in the middle of a character.
#[test]
fn a_long_print_is_shown_whole() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("console-fixture", &["type", ""]);
    command.arg(example("cli-fixture").get_program()).env("FIXTURE", "printing");
    let text = "€".repeat(1500);
    let screen = run(command.args(["call", "print"]).arg(format!("text={text}")), "");
    assert_eq!(screen.out().replace('\n', ""), format!("{text}printed"));
}

#[test]
fn an_answer_is_read_whatever_the_code_page() {
    let order = on_a_console("2\rJosé Жук\ry\r", &["call", "order"]);
    assert_shows(&order, r#"{"count":2,"note":"José Жук","boxed":true}"#);
}

#[test]
fn ctrl_z_dismisses_a_question_and_ctrl_c_ends_the_command() {
    assert_shows(&on_a_console("\x1a\r", &["call", "order"]), "dismissed");
    let interrupted = on_a_console("\x03", &["call", "order"]);
    assert_eq!(interrupted.code, Some(130), "{interrupted:?}");
    assert!(!String::from_utf8_lossy(&interrupted.bytes).contains("dismissed"));
}
