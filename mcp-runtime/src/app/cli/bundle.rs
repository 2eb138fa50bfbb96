//! `bundle`: an MCPB file for one-click install, and the MCP registry's `server.json`.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::io::{Cursor, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

use super::choice::is_choice;
use super::options::{Given, Use, is_path, unicode, words};
use super::secrets::{is_secret, variable};
use super::terminal::{Terminal, wrap};
use super::{ENV, Outcome, option, value, values};
use crate::base::json::{member, members, object, pretty, raw};
use crate::model::core::Identity;
use crate::transport::in_process::connection::{Connection, parse};

const FOLDER: &str = "--out-dir";
const PUBLISHER: &str = "--publisher";
const SOURCE: &str = "--source-url";
const REGISTRY_NAME: &str = "--registry-name";
const PRIVACY: &str = "--privacy-policy";
const UNASKED: &str = "--no-setting";
const REGISTRY_SCHEMA: &str =
    "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";

pub(super) fn command() -> Command {
    let env = "Set an environment variable for the server. KEY alone asks whoever installs it";
    Command::new("bundle").about("Pack this server into an MCPB file, for one-click install").args([
        option(FOLDER, "DIR", "Where to write the files").default_value("."),
        option(PUBLISHER, "NAME", "Who made it. Under `cargo run`, the package's first author"),
        option(SOURCE, "URL", "Its repository on GitHub or GitLab, which `server.json` needs. Under `cargo run`, the package's"),
        option(REGISTRY_NAME, "NAME", "Its name in the registry, if not io.github.OWNER/SERVER"),
        option(PRIVACY, "URL", "The privacy policy of a service that gets users' data")
            .action(ArgAction::Append),
        option(UNASKED, "NAME", "Leave this path option unset, and do not ask whoever installs it")
            .action(ArgAction::Append),
        option(ENV, "KEY[=VALUE]", env).action(ArgAction::Append),
    ])
}

pub(super) fn run(
    connection: &mut Connection,
    given: &Given<'_>,
    matches: &ArgMatches,
    terminal: &mut Terminal,
) -> Outcome {
    let summary = |tool: &Value| {
        let mut summary = object! {"name": tool["name"]};
        if let Some(text) = tool["description"].as_str() {
            summary["description"] = text.split("\n\n").next().into();
        }
        summary
    };
    let tools: Value = connection.list::<Value>("tools", terminal)?.iter().map(summary).collect();
    let server = &connection.core.identity;
    let Identity { name, version, .. } = server;
    if !super::check::is_portable(name)
        || !super::check::is_portable(&version.replace(['.', '+'], "-"))
    {
        return Err(format!(
            "`{name} {version}` cannot name a file; change `Server::name` or `Server::version`"
        ));
    }
    let description = server.description.as_ref();
    let description =
        description.ok_or("a bundle needs a description; add `Server::description`")?;
    let authors = package("AUTHORS").unwrap_or_default();
    let first_author = authors.split([':', '<']).next().map(str::trim);
    let publisher = value(matches, PUBLISHER).or(first_author).filter(|it| !it.is_empty());
    let publisher = publisher.ok_or("a bundle names its maker; add `--publisher NAME`")?;
    let source = value(matches, SOURCE).map(String::from).or_else(|| package("REPOSITORY"));
    let source = source.as_deref().map(|url| url.trim_end_matches('/').trim_end_matches(".git"));
    let policies: Vec<_> = values(matches, PRIVACY).collect();
    if let Some(url) = policies.iter().copied().chain(source).find(|it| !it.starts_with("https://"))
    {
        return Err(format!("`{url}` is not an https:// URL"));
    }

    let program = format!("server/{name}{EXE_SUFFIX}");
    let platform = OS.replace("macos", "darwin").replace("windows", "win32");
    let mut settings = IndexMap::new();
    let (args, env) =
        (arguments(given, matches, &mut settings)?, environment(matches, &mut settings)?);
    let launch = object! {"command": format!("${{__dirname}}/{program}"), "args": args, "env": env};
    let revision = connection.profile.revision;
    let manifest = revision.object().set("manifest_version", "0.3");
    let manifest = manifest
        .set("name", name)
        .set("display_name", &server.title)
        .set("version", version)
        .set("description", description)
        .set("author", object! {"name": publisher})
        .set("repository", source.map(|url| object! {"type": "git", "url": url}))
        .set("license", package("LICENSE"))
        .set("server", object! {"type": "binary", "entry_point": program, "mcp_config": launch})
        .set("tools", tools)
        .set("tools_generated", connection.core.can_change)
        .set("compatibility", object! {"platforms": [platform]})
        .set("privacy_policies", (!policies.is_empty()).then_some(policies))
        .set(
            "user_config",
            settings.iter().fold(revision.object(), |all, (key, it)| all.set(key, it)),
        );
    let archive = pack(&pretty(raw(&manifest).get()), &program, &super::program()?);
    let archive = archive.map_err(|error| format!("cannot pack the server: {error}"))?;

    let folder = Path::new(value(matches, FOLDER).unwrap_or_default());
    let file = format!("{name}-{version}-{OS}-{ARCH}.mcpb");
    let listing =
        source.map(|url| listing(server, url, matches, (&file, &archive), folder)).transpose()?;
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.join(name);
        let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, bytes));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Outcome::Ok(format!("Wrote {} ({} kB)", path.display(), bytes.len().div_ceil(1000)))
    };
    let mut report = vec![write(&file, &archive)?];
    let mut next = format!("Next: Open the bundle with Claude Desktop, on {OS} ({ARCH}). ");
    if let Some(listing) = listing {
        report.push(write("server.json", format!("{}\n", pretty(&listing)).as_bytes())?);
        next += &format!(
            "To list it, attach it to the release `v{version}` and run `mcp-publisher publish`."
        );
    } else {
        next += "For the registry's server.json, add `--source-url URL`.";
    }
    if !settings.is_empty() {
        let names: Vec<_> = settings.keys().map(String::as_str).collect();
        report.push(wrap(&format!("Whoever installs it is asked for: {}.", names.join(", ")), 0));
    }
    if cfg!(debug_assertions) {
        report.push("It holds a debug build. To share it, bundle a release build.".into());
    }
    report.push(format!("\n{}", wrap(&next, 0)));
    terminal.print(&report.join("\n")).map(|()| ExitCode::SUCCESS)
}

/// A field of the package, which `cargo run` puts in the environment.
fn package(field: &str) -> Option<String> {
    std::env::var(format!("CARGO_PKG_{field}")).ok().filter(|text| !text.is_empty())
}

/// The server's own options. Each that has one value becomes a setting for whoever installs it.
/// Paths and secrets are this machine's, so their values are never packed.
fn arguments(
    given: &Given<'_>,
    matches: &ArgMatches,
    settings: &mut IndexMap<String, Value>,
) -> Outcome<Vec<String>> {
    // A host starts a bundle in no particular folder, so even an unset path is asked for.
    let mut unset: Vec<_> = given.unset_paths().collect();
    for name in values(matches, UNASKED) {
        let nth = unset
            .iter()
            .position(|it| it.name().trim_start_matches('-') == name.trim_start_matches('-'));
        unset.remove(nth.ok_or(format!(
            "`{name}` is not a path option that is unset; leave out `{UNASKED}`"
        ))?);
    }
    let mut uses = Vec::new();
    for used in unset.iter().chain(&given.uses) {
        let Use { option, values, .. } = used;
        let key = option.get_id().to_string();
        let is_local = is_path(option) || used.is_secret();
        let is_repeated = given.uses.iter().filter(|other| other.option == *option).count() > 1;
        // The manifest lists the tools that were chosen, so the choice is no setting.
        if is_choice(option) || !is_local && (values.len() != 1 || is_repeated) {
            values.iter().try_for_each(|value| literal(&used.name(), &value.to_string_lossy()))?;
            uses.extend((!used.is_default).then(|| used.clone()));
        } else if !settings.contains_key(&key) {
            let mut setting = setting(&key, &help(option), used.is_secret());
            if is_path(option) {
                let is_file = option.get_value_hint() == ValueHint::FilePath
                    || values.iter().any(|path| Path::new(path).is_file());
                setting["type"] = json!(if is_file { "file" } else { "directory" });
                let is_list =
                    option.is_positional() && matches!(option.get_action(), ArgAction::Append);
                setting["multiple"] = is_list.into();
            } else if !is_local {
                let default = unicode(values[0].clone())?;
                literal(&used.name(), &default)?;
                (setting["default"], setting["required"]) = (default.into(), false.into());
            }
            uses.push(Use {
                values: vec![format!("${{user_config.{key}}}").into()],
                ..used.clone()
            });
            settings.insert(key, setting);
        }
    }
    let lead = given.lead.portable()?.iter().cloned().map(Ok);
    lead.chain(words(uses.iter()).into_iter().map(unicode)).collect()
}

fn environment(matches: &ArgMatches, settings: &mut IndexMap<String, Value>) -> Outcome<Value> {
    let mut env = object! {};
    for given in values(matches, ENV) {
        let (key, value) = variable(given)?;
        env[key] = json!(match value {
            Some(value) if is_secret(key, value) => {
                let remedy = format!("use `--env {key}`, so that whoever installs it is asked");
                return Err(format!(
                    "`{key}` looks like a secret, and a bundle is for sharing; {remedy}"
                ));
            }
            Some(value) => literal(key, value).map(|()| value.to_owned())?,
            None => {
                let help = format!("The environment variable {key}");
                settings.insert(key.into(), setting(key, &help, is_secret(key, key)));
                format!("${{user_config.{key}}}")
            }
        });
    }
    Ok(env)
}

fn help(option: &Arg) -> String {
    let help = option.get_help().map_or_else(|| option.get_id().to_string(), ToString::to_string);
    // The setting does not have the option's default.
    help.split(" [default:").next().unwrap_or_default().to_owned()
}

fn setting(title: &str, help: &str, is_secret: bool) -> Value {
    object! {"type": "string", "title": title, "description": help, "required": true, "sensitive": is_secret}
}

fn literal(name: &str, value: &str) -> Outcome<()> {
    if value.contains("${") {
        return Err(format!(
            "hosts would read the `${{` in `{name}` as a variable; change the value"
        ));
    }
    Ok(())
}

fn pack(manifest: &str, name: &str, program: &Path) -> zip::result::ZipResult<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    // A fixed date, so that one build always gives one checksum.
    let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
    archive.start_file("manifest.json", options.unix_permissions(0o644))?;
    writeln!(archive, "{manifest}")?;
    archive.start_file(name, options.unix_permissions(0o755))?;
    archive.write_all(&std::fs::read(program)?)?;
    Ok(archive.finish()?.into_inner())
}

/// The registry's entry. One that is in `folder` keeps its other fields, and its other packages of
/// this version, so that bundling on each platform in turn lists them all.
fn listing(
    server: &Identity,
    source: &str,
    matches: &ArgMatches,
    (file, archive): (&str, &[u8]),
    folder: &Path,
) -> Outcome<String> {
    let Identity { name, version, description, .. } = server;
    let (forge, download) = match source.split('/').nth(2) {
        Some("github.com") => ("github", format!("releases/download/v{version}")),
        Some("gitlab.com") => ("gitlab", format!("-/releases/v{version}/downloads")),
        _ => {
            return Err(format!(
                "the registry takes bundles from GitHub or GitLab, and not from {source}"
            ));
        }
    };
    let owner = source.split('/').nth(3).filter(|_| forge == "github");
    let usual = owner.map(|owner| format!("io.github.{owner}/{name}"));
    let name = value(matches, REGISTRY_NAME).map(String::from).or(usual);
    let name = name.filter(|name| name.matches('/').count() == 1);
    let name = name.ok_or("add `--registry-name` with a name such as `com.example/server`")?;
    let description = description.as_deref().unwrap_or_default();
    if description.chars().count() > 100 {
        return Err(
            "the registry takes a description of 100 characters; shorten `Server::description`"
                .into(),
        );
    }
    let path = folder.join("server.json");
    let unusable = |cause: String| format!("cannot add to {}: {cause}", path.display());
    let old = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => "{}".into(),
        text => text.map_err(|error| unusable(error.to_string()))?,
    };
    // What is kept stays text, so that its keys keep their order.
    let old = parse::<&RawValue>(old.trim_start_matches('\u{feff}')).map_err(unusable)?.get();
    let kept = members(old).ok_or_else(|| unusable("it does not hold a JSON object".into()))?;
    let url = format!("{source}/{download}/{file}");
    let mut packages: Vec<Box<RawValue>> = parse(member(old, "packages")).unwrap_or_default();
    packages.retain(|package| {
        let it: Value = parse(package.get()).unwrap_or_default();
        it["registryType"] != "mcpb" || it["version"] == *version && it["identifier"] != url
    });
    let checksum: String =
        Sha256::digest(archive).iter().map(|byte| format!("{byte:02x}")).collect();
    packages.push(raw(&object! {
        "registryType": "mcpb",
        "identifier": url,
        "version": version,
        "fileSha256": checksum,
        "transport": object! {"type": "stdio"},
    }));
    let mut listing: IndexMap<_, _> =
        kept.into_iter().map(|(key, json)| (key, json.to_owned())).collect();
    let fields = [
        ("$schema", raw(REGISTRY_SCHEMA)),
        ("name", raw(&name)),
        ("description", raw(description)),
        ("version", raw(version)),
        ("repository", raw(&object! {"url": source, "source": forge})),
        ("packages", raw(&packages)),
    ];
    listing.extend(fields.map(|(key, json)| (key.into(), json.to_string())));
    Ok(crate::base::json::join(listing))
}
