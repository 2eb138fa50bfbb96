//! `server.json`, the MCP registry's entry, which says where each package is and how to start it.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;

use super::mcpb::{Bundle, stem};
use super::product::{Product, package};
use super::settings::{Kind, Question, Settings, spell};
use super::{File, REGISTRY_NAME, is_made_of, npm, ordered};
use crate::app::cli::Outcome;
use crate::app::cli::options::Use;
use crate::base::json::{join, member, members, object, pretty, raw};
use crate::protocol::revision::Object;
use crate::transport::in_process::connection::parse;

pub(super) const FILE: &str = "server.json";
const SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";
/// In characters, for a description or a title.
const LONGEST_LABEL: usize = 100;
const LONGEST_NAME: usize = 200;

/// The entry, if the server has a name there and a package that the registry takes. One that is in
/// `folder` keeps the fields and packages that the author added.
pub(super) fn list(
    product: &Product,
    settings: &Settings<'_>,
    npm_name: Option<&str>,
    bundles: &[Bundle],
    folder: &Path,
) -> Outcome<Option<File>> {
    let Some(name) = &product.registry_name else { return Ok(None) };
    let downloads = product.repository.as_ref().and_then(|it| it.downloads(&product.tag));
    let ours = packages(product, settings, npm_name, bundles, downloads.as_deref());
    if ours.is_empty() {
        return Ok(None);
    }
    check(name, product)?;

    let path = folder.join(FILE);
    let unusable = |cause: String| format!("cannot add to {}: {cause}", path.display());
    let old = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => "{}".into(),
        text => text.map_err(|error| unusable(error.to_string()))?,
    };
    // What is kept stays text, so that its keys keep their order.
    let old = parse::<&RawValue>(old.trim_start_matches('\u{feff}')).map_err(unusable)?.get();
    let kept = members(old).ok_or_else(|| unusable("it does not hold a JSON object".into()))?;
    let this_release = downloads.map(|url| format!("{url}/{}", stem(product)));
    let mut packages: Vec<Box<RawValue>> = parse(member(old, "packages")).unwrap_or_default();
    packages.retain(|old| {
        let [kind, id, version] = identify(old);
        let is_outdated = match &*kind {
            "mcpb" => this_release.as_ref().is_none_or(|start| !id.starts_with(start)),
            // An earlier run wrote it, perhaps under a name that has since changed.
            "npm" => folder.join(npm::launcher_path(&id, &version)).exists(),
            _ => false,
        };
        !is_outdated && !ours.iter().any(|new| identify(new)[..2] == [&*kind, &*id])
    });
    packages.extend(ours);

    let mut entry: IndexMap<_, _> =
        kept.into_iter().map(|(key, it)| (key, it.to_owned())).collect();
    let fields = [
        ("$schema", raw(SCHEMA)),
        ("name", raw(name)),
        ("description", raw(&product.description)),
        ("version", raw(&product.version)),
    ];
    entry.extend(fields.map(|(key, json)| (key.into(), json.to_string())));
    // These are optional, so the author's own stay, and one that the registry would refuse is left out.
    let is_title = |it: &&String| !it.trim().is_empty() && it.chars().count() <= LONGEST_LABEL;
    let is_website =
        |it: &&String| it.starts_with("https://") && is_made_of(it, "-._~:/?#@!$&()*+,;=%");
    let title = ("title", product.title.as_ref().filter(is_title));
    for (key, text) in [title, ("websiteUrl", product.website.as_ref().filter(is_website))] {
        if let Some(text) = text {
            entry.entry(key.into()).or_insert_with(|| raw(text).to_string());
        }
    }
    entry.extend(repository(product, old).map(|it| ("repository".into(), raw(&it).to_string())));
    entry.insert("packages".into(), raw(&packages).to_string());
    Ok(Some((FILE.into(), format!("{}\n", pretty(&join(entry))).into())))
}

/// A package's type, identifier and version.
fn identify(package: &RawValue) -> [String; 3] {
    let text = |key| parse(member(package.get(), key)).unwrap_or_default();
    ["registryType", "identifier", "version"].map(text)
}

/// Refuses what the registry would, as that comes last, when the packages can no longer be changed.
fn check(name: &str, product: &Product) -> Outcome<()> {
    let is_part = |part: &str, marks| {
        is_made_of(part, marks) && part.len() > 1 && part.trim_matches(['_', '-', '.']) == part
    };
    let is_name = |(space, own)| is_part(space, "-.") && is_part(own, "_-.");
    if name.len() > LONGEST_NAME || !name.split_once('/').is_some_and(is_name) {
        return Err(format!(
            "the registry would refuse the name `{name}`; give `{REGISTRY_NAME}` one such as \
             `com.example/server`"
        ));
    }
    if product.description.chars().count() > LONGEST_LABEL {
        return Err(format!(
            "the registry takes a description of {LONGEST_LABEL} characters; give a shorter one to \
             `Server::description`"
        ));
    }
    // Only the README of the package that cargo runs is known.
    let is_known = product.crate_name.is_some() && product.crate_name == package("NAME");
    if is_known && !shows_name(product.readme.as_deref().unwrap_or_default(), name) {
        return Err(format!(
            "the registry lists a crate only if its README shows `mcp-name: {name}`; add that, and \
             not in a comment, which crates.io removes"
        ));
    }
    Ok(())
}

fn shows_name(readme: &str, name: &str) -> bool {
    let mut pieces = readme.split("<!--");
    let first = pieces.next();
    let visible = pieces.filter_map(|piece| piece.split_once("-->")).map(|(_, after)| after);
    let claims = first.into_iter().chain(visible).flat_map(|it| it.split("mcp-name: ").skip(1));
    let mut rests = claims.filter_map(|claim| claim.strip_prefix(name));
    rests
        .any(|rest| !rest.starts_with(|it: char| it.is_ascii_alphanumeric() || "_-./".contains(it)))
}

fn repository(product: &Product, old: &str) -> Option<Object> {
    let repository = product.repository.as_ref()?;
    let old: Value = parse(member(old, "repository")).unwrap_or_default();
    let kept = |key| old.get(key).filter(|_| old["url"] == repository.url);
    let entry = ordered().set("url", &repository.url).set("source", repository.registry_source()?);
    let entry = entry.set("id", kept("id")).set("subfolder", kept("subfolder"));
    Some(entry.set("subfolder", &repository.subfolder))
}

/// npm comes first, as hosts tend to take the first package, and it alone picks its platform.
fn packages(
    product: &Product,
    settings: &Settings<'_>,
    npm_name: Option<&str>,
    bundles: &[Bundle],
    downloads: Option<&str>,
) -> Vec<Box<RawValue>> {
    let (arguments, variables) = (arguments(settings), variables(settings));
    let named = |kind: &str, id: &str| ordered().set("registryType", kind).set("identifier", id);
    let npm = npm_name.map(|name| {
        named("npm", name).set("version", npm::version(product)).set("runtimeHint", "npx")
    });
    let cargo = product.crate_name.as_ref().map(|name| {
        let own = package("VERSION").filter(|_| package("NAME").as_ref() == Some(name));
        named("cargo", name).set("version", own.as_ref().unwrap_or(&product.version))
    });
    let arguments = (!arguments.is_empty()).then_some(&arguments);
    let programs = npm.into_iter().chain(cargo).map(|it| it.set("packageArguments", arguments));
    // A bundle has its version in its URL, and its arguments in its manifest.
    let bundles = bundles.iter().filter_map(|Bundle { file, checksum, .. }| {
        Some(named("mcpb", &format!("{}/{file}", downloads?)).set("fileSha256", checksum))
    });
    let finish = |package: Object| {
        let package =
            package.set("environmentVariables", (!variables.is_empty()).then_some(&variables));
        raw(&package.set("transport", object! {"type": "stdio"}))
    };
    programs.chain(bundles).map(finish).collect()
}

fn arguments(settings: &Settings<'_>) -> Vec<Object> {
    let positional = || ordered().set("type", "positional");
    let verbatim = |word: &String| positional().set("value", word);
    let mut all: Vec<_> = settings.lead.iter().map(verbatim).collect();
    let (last, named): (Vec<_>, Vec<_>) =
        settings.arguments.iter().partition(|(used, _)| used.option.is_positional());
    for (used, question) in named {
        let Some(question) = question else {
            all.extend(spell(std::slice::from_ref(used)).iter().map(verbatim));
            continue;
        };
        // Hosts write a named argument's value as a word of its own, which clap may not take.
        let is_dashed = question.default.as_ref().is_some_and(|it| it.starts_with('-'));
        all.push(if is_dashed || used.option.is_require_equals_set() {
            let variables = ordered().set(&question.key, input(ordered(), question));
            verbatim(&format!("{}={{{}}}", used.name(), question.key)).set("variables", variables)
        } else {
            input(ordered().set("type", "named").set("name", used.name()), question)
        });
    }
    all.extend((!last.is_empty()).then(|| verbatim(&"--".into())));
    for (Use { values, .. }, question) in last {
        match question {
            Some(it) => all.push(
                input(positional().set("valueHint", &it.key), it)
                    .set("isRepeated", it.is_list.then_some(true)),
            ),
            None => all.extend(values.iter().map(|it| verbatim(&it.to_string_lossy().into()))),
        }
    }
    all
}

fn variables(settings: &Settings<'_>) -> Vec<Object> {
    let variables = settings.variables.iter().map(|(variable, question)| {
        let named = ordered().set("name", &variable.name);
        match question {
            Some(question) => input(named, question),
            None => named.set("value", variable.typed),
        }
    });
    variables.collect()
}

fn input(object: Object, question: &Question) -> Object {
    object
        .set("description", &question.description)
        .set("format", (question.kind != Kind::Text).then_some("filepath"))
        .set("default", &question.default)
        .set("isRequired", question.is_required)
        .set("isSecret", question.is_secret)
}
