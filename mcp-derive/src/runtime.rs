//! The name that the user's crate has for mcp-runtime, which Cargo lets it change.
//!
//! Cargo does not tell a macro that name, so it is read from the manifest. Only the one line that
//! matters is looked for, because a TOML parser here would delay the build of every server.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const PACKAGE: &str = "mcp-runtime";

/// Stands for the crate's name in generated code, as in `quote!(::#Runtime::Server)`.
pub(crate) struct Runtime;

impl Runtime {
    pub(crate) fn name() -> String {
        thread_local! {
            /// By package folder, since an editor expands many packages' macros in one process.
            static NAMES: RefCell<HashMap<PathBuf, String>> = RefCell::default();
        }
        let folder = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default();
        NAMES.with_borrow_mut(|names| {
            names.entry(folder.into()).or_insert_with_key(|folder| name_in(folder)).clone()
        })
    }
}

impl ToTokens for Runtime {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        Ident::new(&Self::name(), Span::call_site()).to_tokens(tokens);
    }
}

fn name_in(folder: &Path) -> String {
    let read = |folder: &Path| std::fs::read_to_string(folder.join("Cargo.toml")).ok();
    let manifests: Vec<_> = folder.ancestors().filter_map(read).collect();
    let name = renamed(&manifests).map(|name| name.replace('-', "_"));
    let name = name.filter(|name| syn::parse_str::<syn::Ident>(name).is_ok());
    name.unwrap_or(PACKAGE.replace('-', "_"))
}

/// `manifests` holds the package's own, and then those above it, from which it may inherit.
fn renamed(manifests: &[String]) -> Option<String> {
    let own = dependencies(manifests.first()?);
    let is_used = |name: &str| own.iter().any(|it| !it.is_for_members && it.name == name);
    let all = manifests.iter().flat_map(|manifest| dependencies(manifest));
    all.filter(|it| it.is_runtime && !is_used(PACKAGE)).map(|it| it.name).find(|it| is_used(it))
}

/// One line of a manifest that is about a dependency.
struct Dependency {
    name: String,
    /// Whether the line says `package = "mcp-runtime"`.
    is_runtime: bool,
    /// Whether it is under `[workspace.dependencies]`.
    is_for_members: bool,
}

fn dependencies(manifest: &str) -> Vec<Dependency> {
    let (mut table, mut key, mut open_braces) = (String::new(), String::new(), 0);
    let lines = manifest.lines().filter_map(|line| {
        let line = line.split('#').next()?.replace([' ', '\t', '"', '\'', '\u{feff}'], "");
        if open_braces == 0 && line.starts_with('[') {
            table = line.trim_matches(['[', ']']).into();
            return None;
        }
        if open_braces == 0 {
            key = format!("{table}.{}", line.split_once('=')?.0);
        }
        open_braces += line.matches('{').count() as isize - line.matches('}').count() as isize;
        let (before, after) = key.split_once("dependencies.")?;
        let renames = |part: &str| part.strip_prefix("package=") == Some(PACKAGE);
        Some(Dependency {
            name: after.split('.').next().filter(|_| !before.ends_with("build-"))?.into(),
            is_runtime: line.split(['{', '}', ',', '.']).any(renames),
            is_for_members: before.trim_start_matches('.') == "workspace.",
        })
    });
    lines.collect()
}

#[test]
fn each_way_to_rename_is_found() {
    let workspace = "[workspace.dependencies]\nours = { package = \"mcp-runtime\" }";
    for (manifest, name) in [
        ("[dependencies]\nmcp = { version = \"0.1\", package = \"mcp-runtime\" }", Some("mcp")),
        ("\u{feff}[dependencies.my-mcp]\r\npackage = 'mcp-runtime' # ]\r\n", Some("my-mcp")),
        ("[target.'cfg(unix)'.dev-dependencies]\n\"m\".package = \"mcp-runtime\"", Some("m")),
        ("[dependencies]\nm = {\n  path = \"..\",\n  package = \"mcp-runtime\",\n}", Some("m")),
        ("[dependencies]\nours.workspace = true", Some("ours")),
        ("[dependencies]\nmcp-runtime = \"0.1\"\nours.workspace = true", None),
        ("[dependencies]\n# m = { package = \"mcp-runtime\" }", None),
        ("[dependencies]\nm = { package = \"mcp-runtime-extras\" }", None),
        ("[build-dependencies]\nm = { package = \"mcp-runtime\" }", None),
    ] {
        assert_eq!(renamed(&[manifest.into(), workspace.into()]).as_deref(), name, "{manifest}");
    }
}
