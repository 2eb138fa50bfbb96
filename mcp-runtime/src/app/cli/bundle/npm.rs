//! The npm packages: one for each platform's binary, and a launcher that depends on them all.
//!
//! The dependencies are optional and name their platforms, so npm installs just the one that fits,
//! and no script runs on installing.

use std::io;
use std::path::Path;

use clap::ArgMatches;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::build::{Build, Libc};
use super::mcpb::Bundle;
use super::product::Product;
use super::{File, NO_NPM, NPM_NAME, is_made_of, json_file, ordered};
use crate::app::cli::{Outcome, value};
use crate::base::json::object;
use crate::protocol::revision::Object;

const LAUNCHER: &str = "launcher.mjs";
/// npm allows 214 characters, and a platform's name is added.
const LONGEST_NAME: usize = 190;

/// The launcher's name, unless no npm packages are wanted.
pub(super) fn name(product: &Product, matches: &ArgMatches) -> Outcome<Option<String>> {
    if matches.get_flag(NO_NPM) {
        return Ok(None);
    }
    let name = value(matches, NPM_NAME).map_or_else(|| product.name.to_lowercase(), String::from);
    let is_part = |it: &str| is_made_of(it, "_-.") && !it.starts_with(['_', '-', '.']);
    let scoped = name.strip_prefix('@').and_then(|it| it.split_once('/'));
    let is_shaped = scoped.map_or(is_part(&name), |(scope, own)| is_part(scope) && is_part(own));
    if !is_shaped || name != name.to_lowercase() || name.len() > LONGEST_NAME {
        return Err(format!(
            "npm would refuse the name `{name}`; give `{NPM_NAME}` one in lower case, such as \
             `@you/server`"
        ));
    }
    let version = version(product);
    let numbers: Vec<_> = version.split('-').next().unwrap_or_default().split('.').collect();
    let is_number = |it: &&str| it.parse::<u64>().is_ok_and(|number| number.to_string() == *it);
    if numbers.len() != 3 || !numbers.iter().all(is_number) || !is_made_of(version, "-.") {
        return Err(format!(
            "npm needs a version such as 1.2.3, and not `{version}`; change `Server::version`, or \
             add `{NO_NPM}`"
        ));
    }
    Ok(Some(name))
}

/// npm drops what follows a `+`.
pub(super) fn version(product: &Product) -> &str {
    product.version.split('+').next().unwrap_or_default()
}

/// Where a launcher goes, under the name that `npm pack` would give it.
pub(super) fn launcher_path(name: &str, version: &str) -> std::path::PathBuf {
    Path::new("npm").join(file_name(name, version))
}

fn file_name(name: &str, version: &str) -> String {
    format!("{}-{version}.tgz", name.trim_start_matches('@').replace('/', "-"))
}

/// The packages in the order in which to publish them, so that the launcher never lacks one.
pub(super) fn pack(name: &str, product: &Product, bundles: &[Bundle]) -> Outcome<Vec<File>> {
    let version = version(product);
    let has_windows_on_arm =
        bundles.iter().any(|it| it.build.platform.node_name() == "win32-arm64");
    let (mut files, mut dependencies, mut builds) = (Vec::new(), ordered(), ordered());
    for Bundle { build: Build { platform, program }, .. } in bundles {
        let (os, own) = (platform.node_os(), platform.node_name());
        let package = format!("{name}-{own}");
        let mut cpus = vec![platform.node_cpu()];
        // Windows on Arm runs x64 programs.
        cpus.extend((own == "win32-x64" && !has_windows_on_arm).then_some("arm64"));
        let libc = platform.libc.filter(|libc| *libc != Libc::Vcruntime);
        let path = format!("bin/{}", platform.program_name(&product.name));
        for cpu in &cpus {
            let build = ordered().set("package", &package).set("path", &path).set("libc", libc);
            builds = builds.set(&format!("{os}-{cpu}"), build);
        }
        dependencies = dependencies.set(&package, version);
        let manifest = manifest(&package, &format!("The {own} binary of {name}"), product)
            .set("os", [os])
            .set("cpu", cpus)
            .set("libc", libc.map(|libc| [libc]))
            // Yarn would otherwise keep the binary in a zip.
            .set("preferUnplugged", true);
        let level = if platform.is_debug { Compression::none() } else { Compression::default() };
        let archive = tarball(&manifest, &[(&path, 0o755, program)], level)?;
        files
            .push((Path::new("npm").join("platforms").join(file_name(&package, version)), archive));
    }

    let manifest = manifest(name, &product.description, product)
        .set("mcpName", &product.registry_name)
        .set("bin", ordered().set(&product.name, LAUNCHER))
        .set("engines", object! {"node": ">=18"})
        .set("optionalDependencies", dependencies)
        .set("launcher", ordered().set("builds", builds).set("crate", &product.crate_name));
    let mut contents = vec![(LAUNCHER, 0o755, &include_bytes!("launcher.mjs")[..])];
    contents.extend(product.readme.as_ref().map(|text| ("README.md", 0o644, text.as_bytes())));
    files.push((
        launcher_path(name, version),
        tarball(&manifest, &contents, Compression::default())?,
    ));
    Ok(files)
}

fn manifest(name: &str, description: &str, product: &Product) -> Object {
    let repository = product.repository.as_ref().map(|it| {
        let url = format!("git+{}.git", it.url.trim_end_matches('/').trim_end_matches(".git"));
        ordered().set("type", "git").set("url", url).set("directory", &it.subfolder)
    });
    ordered()
        .set("name", name)
        .set("version", version(product))
        .set("description", description)
        .set("author", object! {"name": product.publisher})
        .set("license", &product.license)
        .set("homepage", &product.website)
        .set("repository", repository)
        // A scoped package would otherwise be private.
        .set("publishConfig", object! {"access": "public"})
}

/// `contents` are each file's path, mode and bytes.
fn tarball(
    manifest: &Object,
    contents: &[(&str, u32, &[u8])],
    level: Compression,
) -> Outcome<Vec<u8>> {
    let manifest = json_file(manifest);
    let archive = || -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), level));
        for (path, mode, bytes) in [("package.json", 0o644, &manifest[..])].iter().chain(contents) {
            let mut header = tar::Header::new_ustar();
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(bytes.len() as u64);
            header.set_mode(*mode);
            archive.append_data(&mut header, format!("package/{path}"), *bytes)?;
        }
        archive.into_inner()?.finish()
    };
    archive().map_err(|error| format!("cannot pack the server for npm: {error}"))
}
