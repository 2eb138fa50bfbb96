//! Each recipe's program as a real process.

#[path = "../../../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use support::{LEGACY, MODERN, Mock, MockReply, Wire, eventually, text};

const BOOKMARKS: &str = env!("CARGO_BIN_EXE_bookmarks");
const GATEWAY: &str = env!("CARGO_BIN_EXE_gateway");
const HISTORY: &str = env!("CARGO_BIN_EXE_history");
const JOURNAL: &str = env!("CARGO_BIN_EXE_journal");
const TICKETS: &str = env!("CARGO_BIN_EXE_tickets");
const WORDS: &str = env!("CARGO_BIN_EXE_words");
const TOKEN: &str = "opensesame123";

#[track_caller]
fn error(result: Value) -> String {
    assert_eq!(result["isError"], true, "{result}");
    text(&result).into()
}

#[track_caller]
fn start_up_error(command: &mut Command) -> String {
    let ran = command.arg("list").output().unwrap();
    assert_eq!(ran.status.code(), Some(1));
    String::from_utf8(ran.stderr).unwrap()
}

#[track_caller]
fn stop(mut wire: Wire) -> String {
    wire.close();
    let (status, log) = wire.finish();
    assert!(status.success(), "{log}");
    log
}

#[test]
fn the_book_shows_these_programs_and_dependencies() {
    let read = |path| std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path));
    let manifest = include_str!("../Cargo.toml");
    for (page, program) in [
        ("database", "bookmarks"),
        ("rest-api", "tickets"),
        ("child-process", "history"),
        ("another-server", "gateway"),
        ("existing-tool", "journal"),
        ("existing-tool", "words"),
    ] {
        let page = read(format!("../src/recipes/{page}.md")).unwrap();
        assert!(page.contains(&read(format!("src/bin/{program}.rs")).unwrap()), "{program}");
        let (_, dependencies) = page.split_once("[dependencies]\n").unwrap();
        for line in dependencies.lines().take_while(|line| *line != "```") {
            // This package has the features that all of the recipes need.
            let name = line.split('=').next().unwrap();
            let ours = manifest.lines().find(|ours| ours.starts_with(name)).expect(line);
            let mut quoted = line.split('"').skip(1).step_by(2);
            assert!(quoted.all(|it| it.starts_with("CLONE") || ours.contains(it)), "{line}");
        }
    }
}

#[test]
fn check_has_no_warnings() {
    let folder = tempfile::tempdir().unwrap();
    assert!(Command::new("git").arg("init").arg(folder.path()).output().unwrap().status.success());
    for (program, arguments) in [
        (BOOKMARKS, &["--db", "b.db"][..]),
        (GATEWAY, &["--program", HISTORY]),
        (HISTORY, &[]),
        (JOURNAL, &["mcp"]),
        (TICKETS, &["--url", "http://127.0.0.1", "--token", TOKEN]),
        (WORDS, &["mcp"]),
    ] {
        let mut command = Command::new(program);
        command.current_dir(&folder).args(arguments).args(["check", "--strict"]);
        let ran = command.output().unwrap();
        assert!(ran.status.success(), "{program}: {ran:?}");
    }
}

#[test]
fn the_journal_pages_what_its_own_command_wrote_and_closes_its_pool() {
    let folder = tempfile::tempdir().unwrap();
    let journal = || {
        let mut command = Command::new(JOURNAL);
        command.current_dir(&folder).args(["--db", "work.db"]);
        command
    };
    let days = (1..=100).map(|day| format!("Day {day}: all quiet."));
    assert!(journal().arg("add").args(days).status().unwrap().success());

    let mut wire = Wire::spawn(journal().args(["mcp", "--max-result", "2000"]));
    let first = wire.call("search", json!({}));
    let entries = first["structuredContent"]["result"].as_array().unwrap();
    assert_eq!(entries[0], json!({"id": 1, "text": "Day 1: all quiet."}));
    assert!(entries.len() < 100);
    let more = json!({"cursor": first["_meta"]["nextCursor"], "find": "Day 100"});
    assert!(text(&wire.call("read_more", more)).contains("Day 100: all quiet."));
    stop(wire);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1, "the pool was not closed");

    let entry = journal().args(["mcp", "install", "vscode", "--print"]).output().unwrap();
    let entry = String::from_utf8(entry.stdout).unwrap();
    assert!(entry.contains(r#""mcp""#) && entry.contains("work.db"), "{entry}");
}

#[test]
fn a_program_that_is_not_async_serves_and_keeps_its_own_command() {
    let counted = Command::new(WORDS).args(["count", "one two three"]).output().unwrap();
    assert_eq!(counted.stdout, b"3\n");
    let mut wire = Wire::spawn(Command::new(WORDS).arg("mcp"));
    assert_eq!(text(&wire.call("count", json!({"text": "one two"}))), "2");
    stop(wire);
}

#[test]
fn bookmarks_outlive_the_server() {
    let folder = tempfile::tempdir().unwrap();
    let start = || Wire::spawn(Command::new(BOOKMARKS).current_dir(&folder).args(["--db", "b.db"]));
    let mut wire = start();
    let bookmark = json!({"url": "https://example.com", "title": "It's 100% Rust"});
    assert_eq!(text(&wire.call("add", bookmark.clone())), "Kept.");
    wire.call("add", json!({"url": "https://example.org", "title": "Tea"}));
    let again = error(wire.call("add", bookmark.clone()));
    assert_eq!(again, "https://example.com has a bookmark already.");
    stop(wire);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1, "the pool was not closed");

    let mut wire = start();
    for phrase in ["it's", "%"] {
        let found = wire.call("search", json!({"phrase": phrase}));
        assert_eq!(found["structuredContent"]["result"], json!([bookmark]));
    }
    let nowhere = folder.path().join("no/b.db");
    let said = start_up_error(Command::new(BOOKMARKS).arg("--db").arg(nowhere));
    assert!(said.contains("Cannot open the database"), "{said}");
}

fn tickets(desk: &Mock) -> Wire {
    let mut command = Command::new(TICKETS);
    command.env("DESK_URL", format!("{}/v1/", desk.url)).env("DESK_TOKEN", TOKEN);
    Wire::spawn(command.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1"))
}

#[test]
fn tickets_keeps_arguments_in_their_places() {
    let desk = Mock::start(|request| {
        let ticket = json!({"number": 7, "title": "Crash", "avatar": "unwanted"});
        MockReply::new(200, if request.body.is_empty() { json!([ticket]) } else { ticket })
    });
    let mut wire = tickets(&desk);
    let ticket = json!({"number": 7, "title": "Crash"});
    let found = wire.call("search", json!({"project": "../a?b#c", "words": "x&y=z"}));
    assert_eq!(found["structuredContent"]["result"], json!([ticket]));
    let opened = wire.call("open", json!({"project": "web", "title": "Crash"}));
    assert_eq!(opened["structuredContent"], ticket);
    for project in ["", ".", "..", ".\t.", "\n"] {
        let said = error(wire.call("search", json!({"project": project, "words": ""})));
        assert!(said.ends_with("is not a name."), "{said}");
    }
    let [search, open] = &desk.requests()[..] else { panic!("{:?}", desk.requests()) };
    assert_eq!(search.target, "/v1/projects/..%2Fa%3Fb%23c/tickets?q=x%26y%3Dz");
    assert_eq!(search.header("authorization").unwrap(), format!("Bearer {TOKEN}"));
    assert_eq!((&*open.target, &*open.body), ("/v1/projects/web/tickets", r#"{"title":"Crash"}"#));
}

#[test]
fn tickets_explains_failures_without_the_token() {
    let desk = Mock::start(|request| {
        let status = request.target.split('/').nth(3).unwrap().parse().unwrap();
        let filler = if status == 400 { "x".repeat(1980) } else { String::new() };
        MockReply::new(status, format!("{filler}No title, says {TOKEN}."))
    });
    let mut wire = tickets(&desk);
    for (status, advice) in [
        ("200", "unreadable"),
        ("400", "400 Bad Request"),
        ("401", "check DESK_TOKEN"),
        ("404", "Check the project's name"),
        ("409", "No title"),
        ("422", "No title, says [redacted]"),
        ("503", "503 Service Unavailable. Try again later"),
    ] {
        let said = error(wire.call("open", json!({"project": status, "title": ""})));
        assert!(said.contains(advice) && !said.contains(&TOKEN[..4]), "{said}");
    }
    assert!(!stop(wire).contains(TOKEN));
}

#[test]
fn history_runs_git_and_passes_it_no_options() {
    let folder = tempfile::tempdir().unwrap();
    let said = start_up_error(Command::new(HISTORY).arg("--root").arg(folder.path().join("no")));
    assert!(said.contains("git failed"), "{said}");
    let said = start_up_error(Command::new(HISTORY).env("PATH", folder.path()));
    assert!(said.contains("Is it installed?"), "{said}");

    std::fs::write(folder.path().join("a b.txt"), "tea\n").unwrap();
    for step in ["init", "add .", "-c user.name=test -c user.email=test@example.com commit -m One"]
    {
        let mut git = Command::new("git");
        git.current_dir(&folder).env("GIT_CONFIG_GLOBAL", "none").args(step.split(' '));
        assert!(git.output().unwrap().status.success());
    }
    let mut wire = Wire::spawn(Command::new(HISTORY).current_dir(&folder));
    assert!(text(&wire.call("log", json!({"path": "a b.txt"}))).ends_with(" One\n"));
    assert!(text(&wire.call("show", json!({"revision": "HEAD"}))).contains("+tea"));
    assert!(error(wire.call("show", json!({"revision": "nope"}))).contains("nope"));
    error(wire.call("show", json!({"revision": "--output=written"})));
    wire.call("log", json!({"path": "--output=written"}));
    assert!(!folder.path().join("written").exists());
}

/// Cancels a call of `show` whose `git` is slow, and waits until that process is gone.
#[cfg(unix)]
fn cancel_a_slow_git(server: &mut Command) {
    use std::os::unix::fs::symlink;

    let folder = tempfile::tempdir().unwrap();
    symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/slow-git.sh"), folder.path().join("git"))
        .unwrap();
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let mut wire = Wire::spawn(server.current_dir(&folder).env("PATH", path));
    let id = wire.start("tools/call", json!({"name": "show", "arguments": {"revision": "HEAD"}}));
    let pid = || std::fs::read_to_string(folder.path().join("pid")).unwrap_or_default();
    // A child that was killed is a zombie until tokio next looks for one.
    let is_alive = || {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid().trim()]).output().unwrap();
        state.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
    };
    eventually("git has started", || pid().ends_with('\n') && is_alive());
    wire.notify("notifications/cancelled", json!({"requestId": id}));
    let cancelled = std::time::Instant::now();
    eventually("git has ended", || !is_alive());
    assert!(cancelled.elapsed().as_secs() < 25, "the server's timeout ended it");
    stop(wire);
}

#[cfg(unix)]
#[test]
fn cancelling_ends_the_child() {
    cancel_a_slow_git(&mut Command::new(HISTORY));
}

#[cfg(unix)]
#[test]
fn cancelling_reaches_the_other_server() {
    cancel_a_slow_git(Command::new(GATEWAY).args(["--program", HISTORY]));
}

#[test]
fn the_gateway_passes_results_through_and_closes_the_other_server() {
    for revision in [LEGACY, MODERN] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(GATEWAY);
        command.current_dir(&folder).args(["--program", BOOKMARKS, "--arg", "--db=b.db"]);
        let mut wire = Wire::spawn(&mut command).open(revision);
        let tools = &wire.result("tools/list", json!({}))["tools"];
        assert_eq!(tools[0]["description"], "Keep a bookmark.");
        assert_eq!(tools[1]["annotations"]["readOnlyHint"], true);
        assert_eq!(tools[1]["inputSchema"]["properties"]["limit"]["maximum"], 100);

        let bookmark = json!({"url": "https://example.com", "title": "Tea"});
        assert_eq!(text(&wire.call("add", bookmark.clone())), "Kept.");
        assert!(error(wire.call("add", bookmark.clone())).ends_with("has a bookmark already."));
        let found = wire.call("search", json!({"phrase": "tea", "limit": "5"}));
        assert_eq!(found["structuredContent"]["result"], json!([bookmark]));
        stop(wire);
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1, "it was killed, or lives on");
    }
    for program in ["no-such-program", BOOKMARKS] {
        let said = start_up_error(Command::new(GATEWAY).args(["--program", program]));
        assert!(said.contains("as an MCP server"), "{said}");
    }
}
