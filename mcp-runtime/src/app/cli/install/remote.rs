//! An entry for a server that is reached over HTTP.

use clap::ArgMatches;
use serde_json::json;

use super::entry::Entry;
use super::hosts::Variables;
use super::{BEARER, HEADER, Written};
use crate::app::cli::secrets::is_secret;
use crate::app::cli::{Outcome, check, value, values};
use crate::base::secrets::scrub;

const AUTHORIZATION: &str = "Authorization";

pub(super) fn write(entry: &mut Entry<'_>, url: &str, matches: &ArgMatches) -> Outcome<Written> {
    let (host, title) = (entry.host, entry.host.title);
    let Some(headers) = host.headers else {
        return Err(format!(
            "{title}'s settings file cannot name a remote server; add it in the app, under \
             Settings, Connectors"
        ));
    };
    let address = url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or_default();
    let is_unfit = |c: char| c.is_whitespace() || c.is_control();
    if address.is_empty() || address.starts_with(['/', ':', '?', '#']) || url.contains(is_unfit) {
        return Err("`--url` takes a whole address, such as https://example.org/mcp".into());
    }
    let mut written = Written {
        secret: is_secret("", url).then(|| "--url".into()),
        report: vec![format!("It connects to:\n  {}", scrub(url))],
        ..Written::default()
    };
    entry.set_type()?;
    let key = if entry.get()?["httpUrl"].is_null() { "url" } else { "httpUrl" };
    entry.set(&[key], json!(entry.literal("--url", url)?))?;

    for header in values(matches, HEADER) {
        let header = header.split_once(':').filter(|_| !header.contains(char::is_control));
        let header = header.filter(|(name, _)| check::is_portable(name));
        let (name, value) = header.ok_or("a header is written `NAME: VALUE`")?;
        entry.set(&[headers, name], json!(entry.literal(name, value.trim())?))?;
        written.note_value(name, is_secret(name, value.trim()));
    }
    let Some(name) = value(matches, BEARER) else { return Ok(written) };
    // A token that was typed in place of the name must not be shown.
    if !check::is_portable(name) || name.contains('-') || is_secret("", name) {
        return Err(format!("`{BEARER}` takes the name of a variable, and not its value"));
    }
    if host.variables == Variables::Listed {
        entry.set(&["bearer_token_env_var"], json!(name))?;
    } else if let Some(reference) = host.variables.reference(name) {
        entry.set(&[headers, AUTHORIZATION], json!(format!("Bearer {reference}")))?;
    } else {
        let token = std::env::var(name).map_err(|_| format!("`{name}` is not set here; set it"))?;
        entry.set(&[headers, AUTHORIZATION], json!(format!("Bearer {token}")))?;
        written.note_value(name, true);
        return Ok(written);
    }
    written.advice.push(format!("{title} must itself start with {name} set."));
    Ok(written)
}
