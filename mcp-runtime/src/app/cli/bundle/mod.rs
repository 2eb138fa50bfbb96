//! `bundle`: an MCPB file for one-click install, npm packages, and the MCP registry's `server.json`.
//!
//! An MCPB file holds one platform's build. The other files are made from all the MCPB files of this
//! version that are in the folder, so those are all that must travel between machines.

mod build;
mod compiled;
mod mcpb;
mod npm;
mod product;
mod registry;
mod repository;
mod settings;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgAction, ArgMatches, Command};

use self::build::Build;
pub(super) use self::compiled::Labels;
use self::compiled::{Compiled, Offer};
use self::mcpb::Bundle;
use self::product::Product;
use self::settings::Settings;
use super::options::Given;
use super::terminal::{Terminal, wrap};
use super::{ENV, Outcome, flag, option, value};
use crate::Revision;
use crate::base::json::{pretty, raw};
use crate::protocol::revision::Object;
use crate::transport::in_process::connection::Connection;

const FOLDER: &str = "--out-dir";
const GATHER: &str = "--gather";
const PUBLISHER: &str = "--publisher";
const SOURCE: &str = "--source-url";
const TAG: &str = "--release-tag";
const NPM_NAME: &str = "--npm-name";
const NO_NPM: &str = "--no-npm";
const CRATE: &str = "--crate";
const REGISTRY_NAME: &str = "--registry-name";
const PRIVACY: &str = "--privacy-policy";
const UNASKED: &str = "--no-setting";

/// A file to write, by its path within the folder.
type File = (PathBuf, Vec<u8>);

pub(super) fn command() -> Command {
    let env = "Set an environment variable for the server. KEY alone asks whoever installs it";
    Command::new("bundle")
        .about("Pack this server for Claude Desktop, npm and the MCP registry")
        .args([
            option(FOLDER, "DIR", "Where to write the files").default_value("."),
            flag(
                GATHER,
                "Leave this build out, and use only the MCPB files that are in the folder",
            ),
            option(PUBLISHER, "NAME", "Who made it. Under `cargo run`, the package's first author"),
            option(
                SOURCE,
                "URL",
                "Its repository, which `server.json` needs. Under `cargo run`, the package's",
            ),
            option(TAG, "TAG", "The release that will have the MCPB files, if not vVERSION"),
            option(NPM_NAME, "NAME", "Its name on npm, such as @you/server, if not the server's"),
            flag(NO_NPM, "Write no npm packages, and list none").conflicts_with(NPM_NAME),
            option(CRATE, "NAME", "List this crate of crates.io in `server.json`"),
            option(
                REGISTRY_NAME,
                "NAME",
                "Its name in the registry, if not io.github.OWNER/SERVER",
            ),
            option(PRIVACY, "URL", "The privacy policy of a service that gets users' data")
                .action(ArgAction::Append),
            option(
                UNASKED,
                "NAME",
                "Leave this path option unset, and do not ask whoever installs it",
            )
            .action(ArgAction::Append),
            option(ENV, "KEY[=VALUE]", env).action(ArgAction::Append),
        ])
}

pub(super) fn run<'a>(
    connection: &mut Connection,
    before_set_up: &Labels,
    mut given: Given<'a>,
    matches: &'a ArgMatches,
    terminal: &mut Terminal,
) -> Outcome {
    let own = Build::running()?;
    let compiled = Compiled::new(&own.program);
    let offer = Offer::of(connection, &compiled, terminal)?;
    let server = &connection.core.identity;
    let product = Product::new(server, compiled.labels(server, before_set_up), matches)?;
    let settings = Settings::new(&mut given, matches)?;
    let npm_name = npm::name(&product, matches)?;

    let folder = Path::new(value(matches, FOLDER).unwrap_or_default());
    let (mut files, mut bundles) = (Vec::new(), Vec::new());
    if !matches.get_flag(GATHER) {
        // The trial needs whatever set-up has locked or bound.
        connection.close().map_err(|error| error.0)?;
        settings.try_out(&given)?;
        let archive = mcpb::pack(&product, &offer, &settings, &own)?;
        let bundle = Bundle::new(&product, own, &archive);
        files.push((bundle.file.clone().into(), archive));
        bundles.push(bundle);
    }
    mcpb::gather(&product, folder, &mut bundles)?;
    if let Some(name) = &npm_name {
        files.extend(npm::pack(name, &product, &bundles)?);
    }
    files.extend(registry::list(&product, &settings, npm_name.as_deref(), &bundles, folder)?);

    let mut report =
        files.iter().map(|file| write(folder, file)).collect::<Outcome<Vec<String>>>()?;
    let notes = [settings.note(), offer.note()].into_iter().flatten();
    let notes = notes.chain(bundles.iter().filter_map(Bundle::note));
    report.extend(notes.map(|note| wrap(&note, 0)));
    report.push("\nNext:".into());
    report.extend(next_steps(&product, &bundles, folder, &files));
    terminal.print(&report.join("\n")).map(|()| ExitCode::SUCCESS)
}

fn write(folder: &Path, (name, bytes): &File) -> Outcome<String> {
    let path = folder.join(name);
    let written = std::fs::create_dir_all(path.parent().unwrap_or(folder))
        .and_then(|()| std::fs::write(&path, bytes));
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    Ok(format!("Wrote {} ({} kB)", path.display(), bytes.len().div_ceil(1000)))
}

fn next_steps(product: &Product, bundles: &[Bundle], folder: &Path, files: &[File]) -> Vec<String> {
    let platforms: Vec<_> = bundles.iter().map(|it| it.build.platform.node_name()).collect();
    let mut steps = vec![format!(
        "There are builds for {}. For another platform, run `bundle` there, put its MCPB file in \
         this folder, and run this command again with `{GATHER}`.",
        platforms.join(", ")
    )];
    let tag = &product.tag;
    steps.push(format!("Attach the MCPB files to the release `{tag}`. Claude Desktop opens them."));
    let has = |extension: &str| files.iter().any(|it| it.0.extension() == Some(extension.as_ref()));
    if has("tgz") {
        steps.push("Run `npm publish ./FILE` for each .tgz file, in the order above.".into());
    }
    steps.push(if has("json") {
        format!("Then run `mcp-publisher publish {}`.", folder.join(registry::FILE).display())
    } else if product.registry_name.is_some() {
        "There is no server.json, as the registry takes MCPB files only from GitHub and GitLab.".into()
    } else {
        format!("For the registry's server.json, add `{SOURCE}` with a repository on GitHub, or `{REGISTRY_NAME}`.")
    });
    steps.iter().map(|step| format!("- {}", wrap(step, 2).trim_start())).collect()
}

/// An object that keeps its keys in order, and leaves out `None`.
fn ordered() -> Object {
    Revision::ALL[0].object()
}

/// The bytes of a JSON file that people may read.
fn json_file(object: &impl serde::Serialize) -> Vec<u8> {
    format!("{}\n", pretty(raw(object).get())).into()
}

/// Whether `text` is not empty, and has only letters, digits and these marks.
fn is_made_of(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it))
}
