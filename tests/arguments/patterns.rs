//! Patterns as hosts get them. `tests/interop/values.mjs` checks them against JavaScript itself.

use mcp_runtime::prelude::*;
use mcp_runtime::{Arg, Tool};
use serde_json::{Value, json};

use crate::harness::{echo_flattened, serve, taking};
use crate::support::{LEGACY, Wire};

#[test]
fn a_pattern_is_translated_or_described_and_is_still_enforced() {
    for (written, shown, fitting) in [
        (r"^[\w\-]+\.rs$", Some(r"^[\w\-]+\.rs$"), "a-b.rs"),
        (r"^[A-Z]+\-[0-9]+$", Some("^[A-Z]+-[0-9]+$"), "AB-1"),
        (r"\A(?P<n>\x{e9})]\z", Some(r"^(\u{e9})\]$"), "é]"),
        ("(?i)^open$", None, "OPEN"),
        ("^[[:digit:]]+$", None, "12"),
    ] {
        let mut server = serve(taking(Arg::<String>::new("v").pattern(written)));
        let expected = match shown {
            Some(pattern) => json!({"type": "string", "pattern": pattern}),
            None => json!({"type": "string", "description": format!("Must match {written}.")}),
        };
        assert_eq!(server.listing()["inputSchema"]["properties"]["v"], expected);
        assert!(server.call(&json!({"v": fitting}).to_string()).is_ok(), "{written}");
        assert!(server.refusal(r#"{"v":"other"}"#).contains(written));
    }
}

#[test]
fn a_supplied_schema_has_only_its_patterns_changed() {
    let around = |properties| json!({"type": "object", "properties": properties});
    let written = around(json!({
        "pattern": {"pattern": r"^a\-", "default": {"pattern": r"\-"}},
        "ahead": {"pattern": r"^(?!tmp)\p{Lu}"},
        "keys": {"patternProperties": {r"^x\-": {"pattern": r"\_"}}, "additionalProperties": false},
        "any_case": {"patternProperties": {"(?i)^x": true}, "additionalProperties": false},
        "never": {"not": {"pattern": "(?i)^x"}},
    }));
    let shown = around(json!({
        "pattern": {"pattern": "^a-", "default": {"pattern": r"\-"}},
        "ahead": {"pattern": r"^(?!tmp)\p{Lu}"},
        "keys": {"patternProperties": {"^x-": {"pattern": "_"}}, "additionalProperties": false},
        "any_case": {"description": r#"Must also fit {"patternProperties":{"(?i)^x":true}}."#},
        "never": {"description": r#"Must also fit {"not":{"description":"Must match (?i)^x."}}."#},
    }));
    let mut server =
        serve(echo_flattened::<Value>().input_schema(written.clone()).output_schema(written));
    let listing = server.listing();
    assert_eq!([&listing["inputSchema"], &listing["outputSchema"]], [&shown; 2]);
    assert!(server.call(r#"{"any_case":{"X":1},"never":"y"}"#).is_ok());
    for wrong in [r#"{"any_case":{"y":1}}"#, r#"{"never":"X"}"#, r#"{"keys":{"x-":"a"}}"#] {
        server.refusal(wrong);
    }
}

#[test]
fn a_supplied_form_is_translated_too() {
    let form = |pattern| json!({"type": "object", "properties": {"key": {"type": "string", "pattern": pattern}}});
    let tool = Tool::new("t", move |_, ctx: Context| async move {
        ctx.ask_with_schema("Which?", form(r"^a\-")).await.map(drop)
    });
    let server = Server::new("test", "1").with(tool.description("Asks."));
    let mut wire = Wire::serve(server).open_with(LEGACY, json!({"elicitation": {}}));
    wire.start("tools/call", json!({"name": "t"}));
    assert_eq!(wire.receive()["params"]["requestedSchema"], form("^a-"));
}
