//! Environment variables for a server.

use super::Outcome;
pub(super) use crate::base::secrets::is_secret;

/// Splits `KEY=VALUE` or `KEY`.
pub(super) fn variable(setting: &str) -> Outcome<(&str, Option<&str>)> {
    let (key, value) = setting.split_once('=').map_or((setting, None), |(key, it)| (key, Some(it)));
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err("`--env` takes KEY=VALUE or KEY, with letters, digits and `_` in KEY".into());
    }
    Ok((key, value))
}
