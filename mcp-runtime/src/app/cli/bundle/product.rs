//! What every package says of the server: its names, its maker and where it comes from.

use std::path::Path;

use clap::ArgMatches;

use super::repository::Repository;
use super::{CRATE, Labels, PRIVACY, PUBLISHER, REGISTRY_NAME, SOURCE, TAG, is_made_of};
use crate::app::cli::{Outcome, value, values};
use crate::model::core::Identity;

pub(super) struct Product {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) title: Option<String>,
    pub(super) description: String,
    pub(super) website: Option<String>,
    pub(super) publisher: String,
    pub(super) license: Option<String>,
    pub(super) privacy_policies: Vec<String>,
    pub(super) repository: Option<Repository>,
    /// The release to which the MCPB files are attached.
    pub(super) tag: String,
    pub(super) registry_name: Option<String>,
    pub(super) crate_name: Option<String>,
    pub(super) readme: Option<String>,
}

impl Product {
    pub(super) fn new(server: &Identity, labels: Labels, matches: &ArgMatches) -> Outcome<Self> {
        let Identity { name, version, .. } = server;
        if !is_made_of(name, "_-") || !is_made_of(version, "_-.+") {
            return Err(format!(
                "`{name} {version}` cannot name a file; change `Server::name` or `Server::version`"
            ));
        }
        let description = labels.description.or_else(|| package("DESCRIPTION"));
        let description = description.as_deref().map(str::trim).filter(|it| !it.is_empty()).ok_or(
            "a bundle needs a description that is not made at run time; add `description` to \
             Cargo.toml, or `Server::description` before set-up",
        )?;
        let authors = package("AUTHORS").unwrap_or_default();
        let first_author = authors.split([':', '<']).next().map(str::trim);
        let publisher = value(matches, PUBLISHER).or(first_author).filter(|it| !it.is_empty());
        let publisher = publisher.ok_or("a bundle names its maker; add `--publisher NAME`")?;
        if let Some(url) = values(matches, PRIVACY).find(|it| !it.starts_with("https://")) {
            return Err(format!("`{url}` is not an https:// URL"));
        }
        let given = |id| value(matches, id).map(String::from);
        let source = given(SOURCE).or_else(|| package("REPOSITORY"));
        let repository = source.as_deref().map(Repository::parse).transpose()?;
        let tag = given(TAG).unwrap_or_else(|| format!("v{version}"));
        if !is_made_of(&tag, "_-.+@") {
            return Err(format!("the registry cannot link to the release `{tag}`; change `{TAG}`"));
        }
        let crate_name = given(CRATE);
        if let Some(name) = crate_name.as_ref().filter(|name| !is_made_of(name, "_-")) {
            return Err(format!("`{name}` is not the name of a crate; change `{CRATE}`"));
        }
        let owner = repository.as_ref().and_then(Repository::github_owner);
        Ok(Self {
            name: name.clone(),
            version: version.clone(),
            title: labels.title,
            description: description.into(),
            website: labels.website.or_else(|| package("HOMEPAGE")),
            publisher: publisher.into(),
            license: package("LICENSE"),
            privacy_policies: values(matches, PRIVACY).map(String::from).collect(),
            registry_name: given(REGISTRY_NAME)
                .or(owner.map(|owner| format!("io.github.{owner}/{name}"))),
            repository,
            tag,
            crate_name,
            readme: readme(),
        })
    }
}

/// A field of the package, which `cargo run` puts in the environment.
pub(super) fn package(field: &str) -> Option<String> {
    std::env::var(format!("CARGO_PKG_{field}")).ok().filter(|text| !text.is_empty())
}

fn readme() -> Option<String> {
    let folder = std::env::var_os("CARGO_MANIFEST_DIR")?;
    std::fs::read_to_string(Path::new(&folder).join(package("README")?)).ok()
}
