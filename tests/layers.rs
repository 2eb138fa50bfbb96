//! The runtime's layers: each imports only from those below it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the bottom.
const LAYERS: [&str; 8] =
    ["base", "protocol", "schema", "model", "dispatch", "replicas", "transport", "app"];

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../mcp-runtime/src")
}

/// The names at the crate's root that code in a module `depth` levels below it uses.
fn root_names(code: &str, depth: usize) -> BTreeSet<String> {
    let code = Regex::new(r"(?m)^\s*//.*").unwrap().replace_all(code, "");
    let root = Regex::new(&format!(r"(^|[^:\w])(crate::|(super::){{{depth}}})")).unwrap();
    let mut names = BTreeSet::new();
    for found in root.find_iter(&code) {
        let (mut open_braces, mut name, mut is_first) = (0, String::new(), true);
        for c in code[found.end()..].chars() {
            if c.is_alphanumeric() || "_*".contains(c) {
                name.extend(is_first.then_some(c));
                continue;
            }
            if !name.is_empty() {
                names.insert(std::mem::take(&mut name));
                is_first = false;
            }
            open_braces += i32::from(c == '{') - i32::from(c == '}');
            is_first |= open_braces == 1 && c == ',';
            if open_braces <= 0 {
                break;
            }
        }
    }
    names
}

/// The layer of each name at the crate's root: the layers' own, and those that lib.rs re-exports.
fn layers_by_name() -> HashMap<String, usize> {
    let mut layers: HashMap<_, _> = LAYERS.map(String::from).into_iter().zip(0..).collect();
    let root = std::fs::read_to_string(sources().join("lib.rs")).unwrap();
    let export = Regex::new(r"(?m)^pub use crate::(\w+)::([^;]+);").unwrap();
    let last_name = Regex::new(r"(\w+)\s*([,}]|$)").unwrap();
    for export in export.captures_iter(&root) {
        let layer = layers[&export[1]];
        layers.extend(last_name.captures_iter(&export[2]).map(|name| (name[1].to_owned(), layer)));
    }
    layers
}

/// The names that code in `layer` may not use. A name that is unknown, such as `*`, is one of them.
fn forbidden(code: &str, layer: &str, depth: usize) -> Vec<String> {
    let layers = layers_by_name();
    let is_allowed = |name: &String| {
        let is_redis_known = name != "replicas" || ["replicas", "app"].contains(&layer);
        is_redis_known && layers.get(name).is_some_and(|used| *used <= layers[layer])
    };
    root_names(code, depth).into_iter().filter(|name| !is_allowed(name)).collect()
}

#[test]
fn the_sources_are_lib_rs_and_the_layers() {
    let entries = sources().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let expected = LAYERS.into_iter().chain(["lib.rs"]).map(Into::into);
    assert_eq!(entries.collect::<BTreeSet<_>>(), expected.collect());
}

#[test]
fn no_layer_uses_one_above_it() {
    let mut breaches = Vec::new();
    for layer in LAYERS {
        for entry in walkdir::WalkDir::new(sources().join(layer)) {
            let entry = entry.unwrap();
            if entry.path().extension().is_some_and(|extension| extension == "rs") {
                let depth = entry.depth() + usize::from(entry.file_name() != "mod.rs");
                let names =
                    forbidden(&std::fs::read_to_string(entry.path()).unwrap(), layer, depth);
                breaches.extend(names.iter().map(|name| format!("{:?}: {name}", entry.path())));
            }
        }
    }
    assert!(breaches.is_empty(), "{breaches:#?}");
}

#[test]
fn the_check_sees_through_groups_re_exports_and_super() {
    let code = "use crate::{Error, base::{json, app}, Server};\n/// [`crate::Tool`]\n\
                fn f() { super::super::dispatch::g(crate::Context::new(super::x)) }\nuse crate::*;";
    assert_eq!(forbidden(code, "schema", 2), ["*", "Context", "Server", "dispatch"]);
    assert_eq!(forbidden("use crate::replicas::Replicas;", "transport", 2), ["replicas"]);
}
