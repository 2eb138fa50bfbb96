//! What each example publishes, checked in so that a change to it shows in review.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Wire, example};

const EXAMPLES: [&str; 6] = ["adr", "bench", "devtools", "toolkit", "weather", "workshop"];

fn listing(name: &str) -> Value {
    let empty = tempfile::tempdir().unwrap();
    let mut wire = Wire::spawn(example(name).current_dir(&empty).env_remove("CLAUDE_PROJECT_DIR"));
    let mut list = |method, key: &str| wire.result(method, json!({}))[key].take();
    json!({
        "tools": list("tools/list", "tools"),
        "resources": list("resources/list", "resources"),
        "resourceTemplates": list("resources/templates/list", "resourceTemplates"),
        "prompts": list("prompts/list", "prompts"),
    })
}

/// The lines that open an object, among which are all arguments and fields, in order.
fn objects(listing: &str) -> Vec<&str> {
    listing.lines().filter(|line| line.ends_with('{')).collect()
}

#[test]
fn listings_match_their_snapshots() {
    for name in EXAMPLES {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("examples/listings/{name}.json"));
        // A `Value` would not keep the order of the arguments.
        let empty = tempfile::tempdir().unwrap();
        let mut list = example(name);
        list.args(["list", "--json"]).current_dir(&empty).env_remove("CLAUDE_PROJECT_DIR");
        let printed = String::from_utf8(list.output().unwrap().stdout).unwrap();
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            std::fs::write(&path, &printed).unwrap();
        }
        let snapshot = std::fs::read_to_string(&path).unwrap();
        let remedy = format!("if {name} should change, set UPDATE_SNAPSHOTS=1");
        assert_eq!(listing(name), snapshot.parse::<Value>().unwrap(), "{remedy}");
        assert_eq!(objects(&printed), objects(&snapshot), "{remedy}");
    }
}

#[test]
fn every_tool_has_a_title_and_hints() {
    for tool in
        EXAMPLES.into_iter().flat_map(|name| listing(name)["tools"].as_array().unwrap().clone())
    {
        assert!(tool["title"].is_string() && tool["annotations"].is_object(), "{tool}");
    }
}
