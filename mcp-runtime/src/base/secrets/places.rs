//! Finds a secret by its place in a text, whatever its value.

use std::ops::Range;

use super::{MASK, UNMISTAKABLE, is_telling};

#[rustfmt::skip]
const TOKEN_PREFIXES: [&str; 16] = [
    "sk-", "sk_live_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "npm_", "xoxb-",
    "xoxp-", "AKIA", "eyJ", "Bearer ", "bearer ", "Basic ",
];

/// Whether a setting's value is a well-known kind of token, or an address with a password.
#[cfg(feature = "cli")]
pub(super) fn shows_secret(value: &str) -> bool {
    !address_passwords(value).is_empty()
        || TOKEN_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
}

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut found =
        [address_passwords(text), named_values(text, "="), named_values(text, ":"), tokens(text)]
            .concat();
    found.retain(|secret| !secret.is_empty() && !text[secret.start..].starts_with(MASK));
    found
}

/// The secrets that `examine` finds, given where each `mark` ends. The search goes on behind each
/// secret, so that no text is read many times.
fn after_each(
    text: &str,
    mark: &str,
    mut examine: impl FnMut(usize) -> Option<Range<usize>>,
) -> Vec<Range<usize>> {
    let (mut found, mut searched) = (Vec::new(), 0);
    while let Some(at) = memchr::memmem::find(&text.as_bytes()[searched..], mark.as_bytes()) {
        searched += at + mark.len();
        if let Some(secret) = examine(searched) {
            searched = searched.max(secret.end);
            found.push(secret);
        }
    }
    found
}

/// As much of the line from `start` as a password and what ends it could take up.
fn nearby(text: &str, start: usize) -> &str {
    let rest = &text[start..];
    let end = rest.char_indices().find(|&(at, c)| at >= 256 || c == '\n');
    &rest[..end.map_or(rest.len(), |(at, _)| at)]
}

/// The text from `start` to white space, a quote or one of `ends`.
fn word<'a>(text: &'a str, start: usize, ends: &str) -> &'a str {
    let is_end = |c: char| c.is_whitespace() || "\"`<>\\".contains(c) || ends.contains(c);
    text[start..].split(is_end).next().unwrap_or_default()
}

fn address_passwords(text: &str) -> Vec<Range<usize>> {
    let mysql = ["@tcp(", "@unix("].map(|mark| mysql_passwords(text, mark));
    let quoted = ["/\"", "/\\\""].map(|mark| quoted_oracle_passwords(text, mark));
    let oracle = [jdbc_oracle_passwords(text), plain_oracle_passwords(text), quoted.concat()];
    [url_passwords(text), mysql.concat(), oracle.concat()].concat()
}

/// The passwords in addresses such as `jdbc:oracle:thin:app/password@db`.
fn jdbc_oracle_passwords(text: &str) -> Vec<Range<usize>> {
    after_each(text, "oracle:", |start| {
        let start = if text[start..].starts_with("//") { start + 2 } else { start };
        let address = word(nearby(text, start), 0, "");
        let login = &address[..address.rfind('@')?];
        let slash = login.find('/').filter(|slash| !login[..*slash].contains('@'))?;
        Some(start + slash + 1..start + login.len())
    })
}

/// The passwords in addresses such as `app/password@db:1521/shop`. Only the port and the service
/// tell these from a package and its version.
fn plain_oracle_passwords(text: &str) -> Vec<Range<usize>> {
    logins_before(text, "@", |login, after| {
        let (_, password) =
            login.split_once('/').filter(|(user, _)| user.ends_with(char::is_alphanumeric))?;
        let (_, rest) = word(nearby(text, after), 0, "").split_once(':')?;
        rest.split_once('/')?.0.parse::<u16>().is_ok().then_some(password)
    })
}

/// The passwords in addresses such as `app/"pass word"@db`.
fn quoted_oracle_passwords(text: &str, mark: &str) -> Vec<Range<usize>> {
    after_each(text, mark, |start| {
        let (quoted, rest) = nearby(text, start).split_once('"')?;
        // In JSON, the first quote would end one string and the second start another.
        let is_password = rest.starts_with('@') && !quoted.starts_with([',', ':', ' ', '}', ']']);
        is_password.then(|| start..start + quoted.trim_end_matches('\\').len())
    })
}

/// The passwords in MySQL addresses as Go programs and many settings files have them, such as
/// `app:password@tcp(db:3306)/shop`.
fn mysql_passwords(text: &str, mark: &str) -> Vec<Range<usize>> {
    logins_before(text, mark, |login, _| {
        let without_scheme = login.split_once("://").filter(|(scheme, _)| !scheme.contains(':'));
        Some(without_scheme.map_or(login, |(_, login)| login).split_once(':')?.1)
    })
}

/// The secrets that end at a `mark`. `password_in` is given the word before one, and where it ends.
fn logins_before(
    text: &str,
    mark: &str,
    password_in: impl Fn(&str, usize) -> Option<&str>,
) -> Vec<Range<usize>> {
    let mut searched = 0;
    after_each(text, mark, |after| {
        let end = after - mark.len();
        let before = &text[std::mem::replace(&mut searched, after)..end];
        let login = before.rsplit(|c: char| c.is_whitespace() || "\"`".contains(c)).next()?;
        Some(end - password_in(login, after)?.len()..end)
    })
}

fn url_passwords(text: &str) -> Vec<Range<usize>> {
    after_each(text, "://", |start| {
        let rest = &text[start..];
        let url = word(&rest[..rest.find("://").unwrap_or(rest.len())], 0, "");
        let authority = word(url, 0, "/?#");
        let has_port = |host: &str| {
            let is_port = |text: &str| text.parse::<u16>().is_ok();
            host.starts_with('[') || host.split_once(':').is_none_or(|(_, port)| is_port(port))
        };
        // People put a `/` or `#` in a password without encoding it, and the error then quotes it.
        // A web address may have an `@` in its path, and a database's has none.
        let is_web = ["http://", "https://"].iter().any(|web| text[..start].ends_with(web));
        let end = if is_web && has_port(authority) { authority } else { url }.rfind('@')?;
        match url[..end].find(':') {
            Some(colon) => Some(start + colon + 1..start + end),
            // A long user name with no password is a token.
            None => (end >= 20).then_some(start..start + end),
        }
    })
}

/// The values in queries, connection strings, headers, JSON and `Debug` output.
fn named_values(text: &str, mark: &str) -> Vec<Range<usize>> {
    after_each(text, mark, |start| {
        let in_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        let spaced = text[..start - 1].strip_suffix(' ').filter(|_| mark == "=");
        let named = spaced.unwrap_or(&text[..start - 1]).trim_end_matches(['"', '\\']);
        let before = named.trim_end_matches(in_name);
        let name = named[before.len()..].to_ascii_lowercase().replace(['_', '-'], "");
        let is_setting = mark == "=" && spaced.is_none();
        if is_setting && before.ends_with(['?', '&', '#']) {
            let is_signing =
                ["sig", "appid", "code"].contains(&&*name) || name.ends_with("signature");
            return (is_signing || is_telling(&named[before.len()..])).then(|| {
                start..start + word(text, start, "&#").trim_end_matches([')', '\'', ',', ':']).len()
            });
        }
        // In prose, `key=colour` is more often a key of a map.
        let endings = ["password", "pwd", "secret", "token", "apikey", "accountkey"];
        endings.iter().find(|ending| name.ends_with(**ending))?;
        let value = text[start..]
            .trim_start_matches(' ')
            .trim_start_matches("Some(")
            .trim_start_matches('\\');
        let start = if is_setting && !value.starts_with(['\'', '"']) {
            start
        } else {
            text.len() - value.len()
        };
        if let Some(quote) = value.chars().next().filter(|first| "'\"".contains(*first)) {
            let quoted = value[1..].split([quote, '\n']).next()?.trim_end_matches('\\');
            return Some(start + 1..start + 1 + quoted.len());
        }
        let bare = word(text, start, if mark == "=" { ";" } else { ";:" });
        if is_sql_parameter(bare) {
            return None;
        }
        // Code has a `; ` before `token = next` and `password = read()` too.
        let is_password = ["password", "pwd"].contains(&&*name) && !bare.contains(['(', '=']);
        let is_spaced_setting = before.ends_with(';') || before.ends_with("; ") && is_password;
        if mark == "=" && (is_setting || is_spaced_setting) {
            let delimited = delimited_value(nearby(text, start), before.trim_end().ends_with(';'));
            return Some(start..start + bare.len().max(delimited.unwrap_or(0)));
        }
        // A colon is also prose, as in "Invalid token: expired", and `token = next()` is code.
        let is_opaque = bare.contains(|c: char| c.is_ascii_digit())
            && if mark == "=" { !bare.contains(['(', '[']) } else { bare.len() >= 8 };
        is_opaque.then_some(start..start + bare.len())
    })
}

/// As in `WHERE token = $1`.
fn is_sql_parameter(value: &str) -> bool {
    let number = value.strip_prefix(['$', '?']).map(|rest| rest.trim_end_matches([')', ',']));
    number.is_some_and(|number| number.len() <= 2 && number.bytes().all(|it| it.is_ascii_digit()))
}

/// The length of a value in an ADO.NET or ODBC string, which may hold spaces, and in braces even a
/// `;`. It `is_inner` if a setting comes before it.
fn delimited_value(value: &str, is_inner: bool) -> Option<usize> {
    if value.starts_with('{') {
        // A doubled brace is part of the value.
        return value
            .replace("}}", "  ")
            .find('}')
            .or_else(|| value.rfind('}'))
            .map(|close| close + 1);
    }
    let (own, later) = value.split_once(';')?;
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphabetic() || c == ' ');
    (is_inner || later.split_once('=').is_some_and(|(name, _)| is_name(name))).then_some(own.len())
}

fn tokens(text: &str) -> Vec<Range<usize>> {
    if text.len() < UNMISTAKABLE {
        return Vec::new();
    }
    let found = TOKEN_PREFIXES.map(|prefix| {
        let mut examined = 0;
        after_each(text, prefix, |start| {
            let before = &text[..start - prefix.len()];
            if start < examined || before.ends_with(char::is_alphanumeric) {
                return None;
            }
            let in_token = |c: char| c.is_ascii_alphanumeric() || "_-.+/=~".contains(c);
            let token = text[start..].split(|c| !in_token(c)).next()?.trim_end_matches('.');
            examined = start + token.len();
            // Any JSON in base64 starts as a signed token does, but only the token has dots.
            let is_token = token.len() >= if prefix.ends_with(' ') { UNMISTAKABLE } else { 16 }
                && token[1..].contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
                && (prefix != "eyJ" || token.contains('.'));
            is_token.then_some(start..examined)
        })
    });
    found.concat()
}
