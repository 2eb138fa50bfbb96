//! The client's extensions, and tools that are only for an App.

use std::time::Duration;

use mcp_runtime::Cache;
use mcp_runtime::prelude::*;
use serde_json::{Value, json};

use crate::support::{LEGACY, MODERN, Wire, text};

const APPS: &str = "io.modelcontextprotocol/ui";

/// Give the client's extensions.
#[tool(meta("ui" = {"visibility": ["model", "app"]}))]
fn extensions(ctx: &Context) -> String {
    json!(ctx.client().extensions()).to_string()
}

/// Redraw the page.
#[tool(meta("ui" = {"visibility": ["app"]}))]
fn refresh() -> &'static str {
    "fresh"
}

fn open(revision: &str, declared: &Value) -> Wire {
    let server = server![refresh, extensions].cache(Cache::public(Duration::from_secs(5)));
    Wire::serve(server).open_with(revision, json!({"extensions": declared}))
}

#[test]
fn a_handler_sees_the_extensions_and_a_session_keeps_only_those_that_fit() {
    let small = json!({"example.com/z": {"level": 2}});
    let mut all = small.clone();
    all["example.com/a"] = json!({"bulk": "x".repeat(2000)});
    for (revision, seen) in [(MODERN, &all), (LEGACY, &small)] {
        assert_eq!(text(&open(revision, &all).call("extensions", json!({}))), seen.to_string());
    }
    assert_eq!(text(&open(MODERN, &json!([7])).call("extensions", json!({}))), "{}");
}

#[test]
fn a_tool_that_is_only_for_an_app_is_listed_only_to_clients_with_apps() {
    for revision in [LEGACY, MODERN] {
        for (declared, first) in [
            (json!({APPS: {"mimeTypes": ["text/html;profile=mcp-app"]}}), "refresh"),
            (json!({APPS: {}}), "refresh"),
            (json!({APPS: {"mimeTypes": ["text/uri-list"]}}), "extensions"),
            (json!({}), "extensions"),
        ] {
            let mut wire = open(revision, &declared);
            let listed = wire.result("tools/list", json!({}));
            assert_eq!(listed["tools"][0]["name"], first, "{declared}");
            assert_ne!(listed["cacheScope"], "public");
            let misspelt = wire.request("tools/call", json!({"name": "refres"}));
            assert_eq!(misspelt["error"]["message"], "Unknown tool `refres`.");
            assert_eq!(text(&wire.call("refresh", json!({}))), "fresh");
        }
    }
}
