//! `--tools`, `--no-tools` and `--read-only`.

use serde_json::{Value, json};

use crate::support::{MODERN, Wire};
use crate::{Sandbox, read};

fn names(listing: &Value) -> String {
    let tools = listing["tools"].as_array().unwrap();
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_choice_is_gathered_from_both_sides_of_a_command() {
    let sandbox = Sandbox::new();
    for (args, expected) in [
        (&["list"][..], "ping note_read note_write"),
        (&["--tools=ping", "list", "--tools", "admin"], "ping wipe"),
        (&["--no-tools=ping", "list", "--no-tools=*_write"], "note_read"),
        (&["--read-only", "list", "--tools=notes,wipe"], "note_read"),
        (&["list", "--read-only"], "ping note_read"),
    ] {
        let listed = sandbox.variant("toolsets", &[args, &["--json"]].concat());
        assert_eq!(names(&listed.json()), expected, "{args:?}");
    }
    let call = sandbox.variant("toolsets", &["call", "note_write", "--read-only"]);
    call.fails(1, "`note_write`");
}

#[test]
fn a_misspelt_name_stops_the_server_and_its_commands() {
    let sandbox = Sandbox::new();
    for command in [&[][..], &["--http=0"], &["list"], &["check"], &["bundle", "--publisher=T"]] {
        sandbox
            .variant("toolsets", &[&["--no-tools=ping,notse"], command].concat())
            .fails(1, "`--no-tools`: no tool or toolset matches `notse`; the nearest is `notes`");
    }
}

#[test]
fn an_installed_entry_serves_the_same_choice() {
    let sandbox = Sandbox::new();
    let args = ["--tools=notes,ping", "--read-only", "install", "cursor", "--no-tools", "p*"];
    let args = [&args[..], &["--env=FIXTURE=toolsets"]].concat();
    sandbox.variant("toolsets", &args).out();
    let settings: Value = read(&sandbox.project.join(".cursor/mcp.json")).parse().unwrap();
    let args = &settings["mcpServers"]["fixture"]["args"];
    assert_eq!(*args, json!(["--tools=notes,ping", "--no-tools=p*", "--read-only"]));
    let args: Vec<_> = args.as_array().unwrap().iter().filter_map(Value::as_str).collect();
    let mut command = sandbox.command("cli-fixture", &args);
    let mut wire = Wire::spawn(command.env("FIXTURE", "toolsets")).open(MODERN);
    assert_eq!(names(&wire.result("tools/list", json!({}))), "note_read");
}

#[test]
fn list_and_check_show_what_each_toolset_costs() {
    let sandbox = Sandbox::new();
    let listed_bytes = |toolset| {
        let report = sandbox.variant("toolsets", &["check", "--json", "--tools", toolset]).json();
        // Less one of the brackets, as the last entry has no comma.
        report["bytes"].as_u64().unwrap() - 1
    };
    let [notes, admin, rest] = ["notes", "admin", "ping"].map(listed_bytes);
    assert_eq!(
        sandbox.variant("toolsets", &["check", "--json", "--read-only"]).json()["toolsets"],
        json!([
            {"name": "notes", "tools": 2, "on": 1, "bytes": notes},
            {"name": "admin", "tools": 1, "on": 0, "bytes": admin},
            {"name": null, "tools": 1, "on": 1, "bytes": rest},
        ])
    );
    for command in ["list", "check"] {
        let run = sandbox.variant("toolsets", &[command, "--read-only"]);
        let tokens = notes.div_ceil(4);
        let expected = format!(
            "Toolsets:\n  notes: 2 tools (1 on), {notes} bytes, about {tokens} tokens\n  admin: 1 tool (off), {admin} bytes"
        );
        assert!(run.out().contains(&expected), "{}", run.out());
    }
    assert!(!sandbox.fixture(&["list"]).out().contains("Toolsets"));
}
