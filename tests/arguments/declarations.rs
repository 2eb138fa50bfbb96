//! Mistakes in a declaration stop start-up, with their cause and their remedy.

use std::collections::BTreeMap;

use mcp_runtime::{Arg, Tool, data};
use serde_json::Value;

use crate::harness::{mistake, serve, taking};
use crate::types::{External, Line, Point};

#[track_caller]
fn assert_mistake(tool: Tool, expected: &str) {
    let message = mistake(tool);
    assert!(message.contains(expected), "{message}");
}

#[test]
fn names_that_hosts_refuse() {
    assert_mistake(taking(Arg::<u8>::new(&"n".repeat(65))), "1 to 64 characters");
    assert_mistake(
        Tool::blocking("files.read", |_, _| Ok(())).description("Reads."),
        "hosts refuse '.'",
    );
}

#[test]
fn names_used_twice() {
    #[data]
    struct Clash {
        x: f64,
        #[serde(flatten)]
        point: Point,
    }
    assert_mistake(
        taking(Arg::<u8>::new("x")).arg(Arg::<u8>::new("x")),
        "two arguments are named `x`",
    );
    assert_mistake(
        taking(Arg::<u8>::new("y")).arg(Arg::<Point>::flatten()),
        "two arguments are named `y`",
    );
    assert_mistake(taking(Arg::<Clash>::new("v")), "two fields of `v` are named `x`");
    assert_mistake(
        taking(Arg::<Value>::flatten()).arg(Arg::<BTreeMap<String, u8>>::flatten()),
        "takes every other key",
    );
}

#[test]
fn limits_that_nothing_meets() {
    assert_mistake(
        taking(Arg::<u8>::new("v").min(5).max(4).default(4)),
        "its `min`, 5, is above its `max`, 4",
    );
    assert_mistake(taking(Arg::<String>::new("v").min_length(2).max_length(1)), "`min_length`, 2");
    assert_mistake(taking(Arg::<Vec<u8>>::new("v").min_items(2).max_items(1)), "`min_items`, 2");
    assert_mistake(
        taking(Arg::<f64>::new("v").max(f64::NAN)),
        "the argument `v`: its maximum cannot be written",
    );
    assert_mistake(taking(Arg::<String>::new("v").pattern("(")), "the pattern `(`");
}

#[test]
fn defaults_that_do_not_fit() {
    #[data]
    struct Secret {
        #[serde(skip_serializing)]
        _key: u8,
    }
    assert_mistake(
        taking(Arg::<u8>::new("v").min(1).default(0)),
        "expected an integer from 1 to 255, got 0",
    );
    let line = Line { sku: "ab".into(), qty: 0, colour: None };
    assert_mistake(
        taking(Arg::<Line>::new("v").default(line)),
        "`qty`: expected an integer from 1 to 99",
    );
    assert_mistake(taking(Arg::<Secret>::new("v").default(Secret { _key: 1 })), "its default");
}

#[test]
fn flattening_what_is_not_an_object() {
    assert_mistake(
        taking(Arg::<u8>::flatten()),
        "the flattened `u8`: it is not always a JSON object",
    );
    assert_mistake(taking(Arg::<External>::flatten()), "#[serde(tag");
    assert_mistake(taking(Arg::<Point>::flatten().header("X")), "no key of its own");
}

#[test]
fn headers_that_clients_would_drop_the_tool_for() {
    #[data]
    struct Target {
        #[schemars(extend("x-mcp-header" = "Region"))]
        region: Option<String>,
    }
    let schema = &serve(taking(Arg::<Target>::new("to")).arg(Arg::<u8>::new("n").header("N")))
        .listing()["inputSchema"];
    assert_eq!(schema["properties"]["to"]["properties"]["region"]["x-mcp-header"], "Region");
    assert_eq!(schema["properties"]["n"]["x-mcp-header"], "N");

    assert_mistake(taking(Arg::<u8>::new("v").header("a b")), "not a valid HTTP header name");
    assert_mistake(
        taking(Arg::<f64>::new("v").header("V")),
        "only a string, an integer or a boolean",
    );
    assert_mistake(taking(Arg::<Vec<Target>>::new("v")), "is inside a list");
    assert_mistake(
        taking(Arg::<Target>::new("to")).arg(Arg::<u8>::new("x").header("REGION")),
        "on both `to.region` and `x`",
    );
}

#[test]
fn taking_an_argument_as_another_type_names_the_remedy() {
    let tool = Tool::blocking("t", |mut args, _| args.take::<i64>("v"))
        .description("Takes.")
        .arg(Arg::<u8>::new("v"));
    assert!(
        serve(tool)
            .call(r#"{"v":1}"#)
            .unwrap_err()
            .contains(r#"declare `.arg(Arg::<i64>::new("v"))`"#)
    );
}
