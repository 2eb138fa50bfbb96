//! The URL of a server's source, which may lead to a folder within its repository.

use super::is_made_of;
use crate::app::cli::Outcome;

pub(super) struct Repository {
    /// The repository itself, with no folder.
    pub(super) url: String,
    pub(super) subfolder: Option<String>,
    forge: Option<Forge>,
}

/// The hosts that the registry knows.
#[derive(Clone, Copy, PartialEq)]
enum Forge {
    GitHub,
    GitLab,
}

impl Repository {
    pub(super) fn parse(given: &str) -> Outcome<Self> {
        let address = given.strip_prefix("https://");
        let address = address.ok_or_else(|| format!("`{given}` is not an https:// URL"))?;
        let address = address.split(['?', '#']).next().unwrap_or_default();
        let (host, path) = address.split_once('/').unwrap_or((address, ""));
        if host.contains('@') {
            return Err("the repository's URL has a user or a password; leave that out".into());
        }
        let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
        let (forge, host, length) = match host.to_ascii_lowercase().trim_start_matches("www.") {
            "github.com" => (Forge::GitHub, "github.com", 2),
            // Groups nest, so a project's path is all that comes before `-`.
            "gitlab.com" => {
                let is_route = |part: &&str| matches!(*part, "-" | "tree" | "blob");
                let route = parts.iter().skip(2).position(is_route);
                (Forge::GitLab, "gitlab.com", route.map_or(parts.len().max(2), |nth| nth + 2))
            }
            _ => {
                return Ok(Self {
                    url: format!("https://{address}"),
                    subfolder: None,
                    forge: None,
                });
            }
        };
        let split = parts.split_at_checked(length);
        let split = split.filter(|(project, _)| project.iter().all(|it| is_made_of(it, "_-.")));
        let (project, rest) = split.ok_or_else(|| {
            format!("`{given}` names no repository; write https://{host}/OWNER/REPOSITORY")
        })?;
        let folder = match rest.strip_prefix(&["-"]).unwrap_or(rest) {
            ["tree", _branch, folder @ ..] | ["blob", _branch, folder @ .., _] => folder,
            ["tree" | "blob", ..] => &[],
            folder => folder,
        };
        // The registry takes no other characters, and needs no subfolder.
        let is_plain = |part: &&str| is_made_of(part, "_-.") && !matches!(*part, "." | "..");
        Ok(Self {
            url: format!("https://{host}/{}", project.join("/").trim_end_matches(".git")),
            subfolder: (!folder.is_empty() && folder.iter().all(is_plain))
                .then(|| folder.join("/")),
            forge: Some(forge),
        })
    }

    pub(super) fn github_owner(&self) -> Option<&str> {
        self.url.split('/').nth(3).filter(|_| self.forge == Some(Forge::GitHub))
    }

    /// The registry's name for the host, if it would accept the URL. It takes no nested groups.
    pub(super) fn registry_source(&self) -> Option<&'static str> {
        let forge = self.forge.filter(|_| self.url.split('/').count() == 5)?;
        Some(if forge == Forge::GitHub { "github" } else { "gitlab" })
    }

    /// Where a release's files are, if the registry takes files from there.
    pub(super) fn downloads(&self, tag: &str) -> Option<String> {
        self.forge.map(|forge| match forge {
            Forge::GitHub => format!("{}/releases/download/{tag}", self.url),
            Forge::GitLab => format!("{}/-/releases/{tag}/downloads", self.url),
        })
    }
}
