//! Thirty tools in five modules and two crates, which share one `Api`.

#[path = "../../../support/mod.rs"]
mod support;

use std::process::Command;

use serde_json::json;
use support::{MODERN, Wire, text};

fn tracker(options: &[&str]) -> Wire {
    Wire::spawn(Command::new(env!("CARGO_BIN_EXE_tracker-mcp")).args(options)).open(MODERN)
}

fn count_tools(wire: &mut Wire) -> usize {
    wire.result("tools/list", json!({}))["tools"].as_array().unwrap().len()
}

#[test]
fn every_tool_works_on_the_one_api() {
    let mut wire = tracker(&["--tools", "default,admin"]);
    assert_eq!(count_tools(&mut wire), 30);
    // The ids run on from module to module, and from crate to crate.
    for (id, kind) in (1..).zip(["issue", "team", "label", "user", "milestone"]) {
        let mut call = |verb, arguments| wire.call(&format!("{kind}_{verb}"), arguments);
        let created = call("create", json!({"name": "old"}));
        assert_eq!(created["structuredContent"], json!({"id": id, "name": "old"}));
        call("rename", json!({"id": id, "name": "new"}));
        let record = json!({"id": id, "name": "new"});
        assert_eq!(call("get", json!({"id": id}))["structuredContent"], record);
        let found = json!({"result": [record]});
        assert_eq!(call("list", json!({}))["structuredContent"], found);
        assert_eq!(call("search", json!({"phrase": "ew"}))["structuredContent"], found);
        call("delete", json!({"id": id}));
        assert_eq!(text(&call("get", json!({"id": id}))), format!("There is no {kind} {id}."));
    }
}

#[test]
fn users_choose_among_its_toolsets() {
    assert_eq!(count_tools(&mut tracker(&[])), 18);
    assert_eq!(count_tools(&mut tracker(&["--tools", "issues,labels", "--read-only"])), 6);
    assert_eq!(count_tools(&mut tracker(&["--no-tools", "*_delete"])), 15);
}

#[test]
fn the_book_shows_these_files() {
    let page = include_str!("../../../../book/src/recipes/large-project.md");
    assert!(page.contains(include_str!("../src/main.rs")));
    assert!(page.contains(include_str!("../../tracker/src/lib.rs")));
    assert!(page.contains(include_str!("../../tracker/src/api.rs")));
    assert!(page.contains(include_str!("../../tracker/src/issues.rs")));
}
