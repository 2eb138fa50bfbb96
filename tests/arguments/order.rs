//! Fields are listed as they were declared, whether or not serde_json sorts its objects.

use mcp_runtime::prelude::*;
use mcp_runtime::{Arg, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::harness::{echo, echo_flattened, serve};
use crate::support::{LEGACY, MODERN, Wire};

/// The keys that start with `k_`, as they come in `line`, without that prefix.
fn keys(line: &str) -> String {
    assert!(!line.contains("$order") && !line.contains("$place"), "{line}");
    let keys = line.split("\"k_").filter_map(|rest| rest.split_once('"'));
    let keys = keys.filter(|(_, rest)| rest.starts_with(':')).map(|(key, _)| key);
    keys.collect::<Vec<_>>().join(" ")
}

/// The keys of the input schema, and then of the output schema.
fn listed(tool: Tool) -> String {
    let wire = &mut serve(tool).0;
    wire.start("tools/list", json!({}));
    keys(&wire.receive_line().unwrap())
}

#[data]
struct Place {
    #[serde(skip_serializing_if = "Option::is_none")]
    k_street: Option<String>,
    #[serde(rename = "k_city")]
    town: String,
}

#[data]
struct Person {
    #[serde(default)]
    k_name: String,
    #[serde(flatten)]
    place: Place,
    k_age: u8,
}

#[test]
fn parameters_and_fields_keep_their_order() {
    let tool = Tool::blocking("t", |_, _| Ok(())).description("Takes.");
    let tool = tool.arg(Arg::<Option<u8>>::new("k_z")).arg(Arg::<Place>::flatten());
    assert_eq!(listed(tool.arg(Arg::<u8>::new("k_a"))), "z street city a");
    for tool in [echo::<Vec<Person>>(), echo::<Person>().keep_refs(), echo_flattened::<Person>()] {
        assert_eq!(listed(tool), "name street city age name street city age");
    }
}

#[test]
fn a_tag_comes_before_its_variants_fields() {
    #[data]
    #[serde(tag = "k_type")]
    enum Edit {
        Move { k_to: Option<u8>, k_from: u8 },
        Drop { k_all: bool },
    }
    assert_eq!(listed(echo_flattened::<Edit>()), "type to from all type to from all");
}

#[test]
fn a_type_that_derives_the_schema_itself_keeps_its_order() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Own {
        k_z: Option<u8>,
        k_y: u8,
        #[serde(default)]
        k_x: u8,
        k_w: u8,
    }
    assert_eq!(listed(echo::<Own>()), "z y x w z y x w");
}

#[test]
fn the_users_own_schema_is_left_alone() {
    #[derive(JsonSchema)]
    #[schemars(rename = "Place")]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Plain {
        k_street: Option<String>,
        k_city: String,
    }
    assert_eq!(schemars::schema_for!(Place), schemars::schema_for!(Plain));
}

#[test]
fn forms_and_joined_questions_keep_their_order() {
    let asking = || {
        let tool = Tool::new("t", |_, ctx: Context| async move {
            let first = ctx.ask::<Person>("Who?").key("k_who");
            let second = ctx.ask::<Place>("And where?").key("k_and");
            tokio::try_join!(biased; first, second).map(drop)
        });
        Wire::serve(Server::new("test", "1").with(tool.description("Asks.")))
    };
    for (revision, expected) in [
        (LEGACY, "name street city age"),
        ("2025-06-18", "name street city age"),
        (MODERN, "who name street city age and street city"),
    ] {
        let mut wire = asking().open_with(revision, json!({"elicitation": {}}));
        wire.start("tools/call", json!({"name": "t"}));
        assert_eq!(keys(&wire.receive_line().unwrap()), expected, "{revision}");
    }
}
