//! An entry for a server that is reached over HTTP.

use clap::ArgMatches;
use serde_json::{Value, json};

use super::entry::Entry;
use super::hosts::Variables;
use super::{BEARER, HEADER, Written};
use crate::app::cli::secrets::{is_secret, is_variable_name, not_a_name};
use crate::app::cli::terminal::members;
use crate::app::cli::{Outcome, check, value, values};
use crate::base::secrets::scrub;

const AUTHORIZATION: &str = "Authorization";
/// Codex's key for the variable that holds a token.
const TOKEN_VARIABLE: &str = "bearer_token_env_var";
/// Codex's key for the headers whose values are in variables.
const HEADER_VARIABLES: &str = "env_http_headers";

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
        set_header(entry, headers, name, json!(entry.literal(name, value.trim())?))?;
        written.note_value(name, is_secret(name, value.trim()));
    }
    let Some(name) = value(matches, BEARER) else { return Ok(written) };
    if !is_variable_name(name) {
        return Err(not_a_name(BEARER));
    }
    if host.variables == Variables::Listed {
        set_header(entry, headers, AUTHORIZATION, Value::Null)?;
        entry.set(&[TOKEN_VARIABLE], json!(name))?;
    } else if let Some(reference) = host.variables.reference(name) {
        set_header(entry, headers, AUTHORIZATION, json!(format!("Bearer {reference}")))?;
    } else {
        let token = std::env::var(name).map_err(|_| format!("`{name}` is not set here; set it"))?;
        set_header(entry, headers, AUTHORIZATION, json!(format!("Bearer {token}")))?;
        written.note_value(name, true);
        return Ok(written);
    }
    written.advice.push(format!("{title} must itself start with {name} set."));
    Ok(written)
}

/// Sets or removes a header. Its other spellings and sources go, or the host might send an old value.
fn set_header(entry: &mut Entry<'_>, headers: &str, name: &str, value: Value) -> Outcome<()> {
    let before = entry.get()?;
    for table in [headers, HEADER_VARIABLES] {
        for (old, _) in members(&before[table]) {
            if old.eq_ignore_ascii_case(name) && (table != headers || old != name) {
                entry.set(&[table, old], Value::Null)?;
            }
        }
    }
    if name.eq_ignore_ascii_case(AUTHORIZATION) && !value.is_null() {
        entry.set(&[TOKEN_VARIABLE], Value::Null)?;
    }
    entry.set(&[headers, name], value)
}
