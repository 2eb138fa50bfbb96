//! The MCPB file: a zip of one build and its manifest.

use std::io::{Cursor, Read, Write};
use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};
use zip::result::{ZipError, ZipResult};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::build::{Build, Libc, Platform};
use super::compiled::Offer;
use super::product::Product;
use super::settings::{Kind, Question, Settings, spell};
use super::{GATHER, is_made_of, json_file, ordered};
use crate::app::cli::Outcome;
use crate::app::cli::options::Use;
use crate::base::json::{from_bytes, object};
use crate::protocol::revision::Object;

const MANIFEST: &str = "manifest.json";
const PLATFORM: &str = "platform.json";
/// Some versions of Claude Desktop unpack every file without its execute bit, so the shell restores
/// that and then becomes the server. The path and the arguments are parameters, and never code.
const START: &str = r#"[ -x "$0" ] || /bin/chmod u+x "$0"; exec "$0" "$@""#;

/// An MCPB file, and the build in it.
pub(super) struct Bundle {
    pub(super) file: String,
    pub(super) checksum: String,
    pub(super) build: Build,
}

impl Bundle {
    pub(super) fn new(product: &Product, build: Build, archive: &[u8]) -> Self {
        let Platform { os, arch, .. } = &build.platform;
        let file = format!("{}{os}-{arch}.mcpb", stem(product));
        let checksum = Sha256::digest(archive).iter().map(|byte| format!("{byte:02x}")).collect();
        Self { file, checksum, build }
    }

    /// Why the build is not fit to share, if it is not.
    pub(super) fn note(&self) -> Option<String> {
        let Self { file, build: Build { platform, .. }, .. } = self;
        if platform.is_debug {
            return Some(format!(
                "{file} holds a debug build. To share it, bundle a release build."
            ));
        }
        (platform.libc == Some(Libc::Vcruntime)).then(|| {
            format!(
                "{file} needs VCRUNTIME140.dll, which not every Windows has. To link that in, build \
                 with RUSTFLAGS=-Ctarget-feature=+crt-static."
            )
        })
    }
}

/// How the name of each of this version's files begins.
pub(super) fn stem(product: &Product) -> String {
    format!("{}-{}-", product.name, product.version)
}

fn entry_point(product: &Product, platform: &Platform) -> String {
    format!("server/{}", platform.program_name(&product.name))
}

pub(super) fn pack(
    product: &Product,
    offer: &Offer,
    settings: &Settings<'_>,
    Build { platform, program }: &Build,
) -> Outcome<Vec<u8>> {
    // A fixed date, so that one build always gives one checksum.
    let mut options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
    // A debug build is only tried out, and is slow to compress itself.
    if platform.is_debug {
        options = options.compression_method(CompressionMethod::Stored);
    }
    let zip = || -> ZipResult<Vec<u8>> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, mode, bytes) in [
            (MANIFEST, 0o644, &json_file(&manifest(product, offer, settings, platform))),
            (PLATFORM, 0o644, &json_file(platform)),
            (&entry_point(product, platform), 0o755, program),
        ] {
            archive.start_file(name, options.unix_permissions(mode))?;
            archive.write_all(bytes)?;
        }
        Ok(archive.finish()?.into_inner())
    };
    zip().map_err(|error| format!("cannot pack the server: {error}"))
}

fn manifest(
    product: &Product,
    offer: &Offer,
    settings: &Settings<'_>,
    platform: &Platform,
) -> Object {
    let program = entry_point(product, platform);
    let launch = launch(&program, settings, platform);
    // Set-up may offer other tools once it has the user's answers.
    let may_differ = offer.can_change || settings.questions().next().is_some();
    let repository = product.repository.as_ref();
    let policies = &product.privacy_policies;
    ordered()
        .set("manifest_version", "0.3")
        .set("name", &product.name)
        .set("display_name", &product.title)
        .set("version", &product.version)
        .set("description", &product.description)
        .set("author", object! {"name": product.publisher})
        .set("repository", repository.map(|it| object! {"type": "git", "url": it.url}))
        .set("license", &product.license)
        .set("server", object! {"type": "binary", "entry_point": program, "mcp_config": launch})
        .set("tools", &offer.tools)
        .set("tools_generated", may_differ || offer.has_unlisted_tools)
        // Without this, Claude Desktop refuses a prompt unless the manifest has its very text.
        .set("prompts_generated", true)
        .set("compatibility", object! {"platforms": [platform.node_os()]})
        .set("privacy_policies", (!policies.is_empty()).then_some(policies))
        .set(
            "user_config",
            settings.questions().fold(ordered(), |all, it| all.set(&it.key, setting(it))),
        )
}

fn launch(program: &str, settings: &Settings<'_>, platform: &Platform) -> Value {
    let answer = |question: &Question| format!("${{user_config.{}}}", question.key);
    let uses = settings.arguments.iter().map(|(used, question)| match question {
        Some(question) => Use { values: vec![answer(question).into()], ..used.clone() },
        None => used.clone(),
    });
    let shell = if platform.is_windows() { &[][..] } else { &["/bin/sh", "-c", START] };
    let mut words: Vec<String> = shell.iter().map(|&word| word.into()).collect();
    words.push(format!("${{__dirname}}/{program}"));
    words.extend(settings.lead.iter().cloned().chain(spell(&uses.collect::<Vec<_>>())));
    let mut env = object! {};
    for (variable, question) in settings.needed_variables() {
        env[&variable.name] =
            question.as_ref().map(answer).or(variable.typed.map(Into::into)).into();
    }
    object! {"command": words[0], "args": &words[1..], "env": env}
}

fn setting(question: &Question) -> Object {
    let kind = match question.kind {
        Kind::Text => "string",
        Kind::File => "file",
        Kind::Folder => "directory",
    };
    ordered()
        .set("type", kind)
        .set("title", &question.key)
        .set("description", &question.description)
        .set("required", question.is_required)
        .set("sensitive", question.is_secret)
        .set("default", &question.default)
        .set("multiple", question.is_list.then_some(true))
}

/// Adds to `bundles` the other MCPB files of this version that are in `folder`.
pub(super) fn gather(product: &Product, folder: &Path, bundles: &mut Vec<Bundle>) -> Outcome<()> {
    // A folder that cannot be read has no bundles, and writing to it says why.
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_likely = name.starts_with(&stem(product)) && name.ends_with(".mcpb");
        if !is_likely || bundles.iter().any(|bundle| bundle.file == name) {
            continue;
        }
        let path = entry.path();
        let unusable = |cause: String| format!("cannot use {}: {cause}", path.display());
        let found = unpack(product, &path)
            .map_err(|error| unusable(format!("{error}; remove it, or make it again")))?;
        if let Some(Bundle { file, .. }) = found.as_ref().filter(|bundle| bundle.file != name) {
            return Err(unusable(format!("it should be called {file}; rename or remove it")));
        }
        bundles.extend(found);
    }
    if bundles.is_empty() {
        return Err(format!(
            "{} has no file like {}*.mcpb; put each platform's there, or leave out `{GATHER}`",
            folder.display(),
            stem(product),
        ));
    }
    bundles.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(())
}

/// It is `None` for another version's file, such as that of 1.0.0-rc.1 beside 1.0.0.
fn unpack(product: &Product, path: &Path) -> ZipResult<Option<Bundle>> {
    let bytes = std::fs::read(path)?;
    let mut archive = ZipArchive::new(Cursor::new(&bytes[..]))?;
    let mut read = |name: &str| -> ZipResult<Vec<u8>> {
        let mut contents = Vec::new();
        archive.by_name(name)?.read_to_end(&mut contents)?;
        Ok(contents)
    };
    let invalid = |name| ZipError::InvalidArchive(format!("its {name} is not ours").into());
    let manifest: Value = from_bytes(&read(MANIFEST)?).ok_or_else(|| invalid(MANIFEST))?;
    if manifest["name"] != product.name || manifest["version"] != product.version {
        return Ok(None);
    }
    let platform = from_bytes::<Platform>(&read(PLATFORM)?);
    let platform = platform.filter(|it| is_made_of(&it.os, "_") && is_made_of(&it.arch, "_"));
    let platform = platform.ok_or_else(|| invalid(PLATFORM))?;
    let program = read(&entry_point(product, &platform))?;
    Ok(Some(Bundle::new(product, Build { platform, program }, &bytes)))
}
