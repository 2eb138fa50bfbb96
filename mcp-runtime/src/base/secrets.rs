//! Recognizes secrets, and takes them out of errors and the log.
//!
//! A secret is found by its value, if the process was given it under a telling name, or by its
//! place in the text: a URL's password, the value of a telling `name=`, or a well-known kind of token.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use percent_encoding::percent_decode_str;

use crate::base::lists::{Gather, sort_by_number};
use crate::base::sync::lock;

pub(crate) const MASK: &str = "[redacted]";
/// A shorter value would match by chance too often to be taken out.
const SHORTEST: usize = 4;
/// A value of this length is taken out even from the middle of a word.
pub(crate) const UNMISTAKABLE: usize = 12;
/// A program may load more variables at any time, so they are read again after this long.
const ENVIRONMENT_LIFETIME: Duration = Duration::from_secs(1);

#[rustfmt::skip]
const TOKEN_PREFIXES: [&str; 16] = [
    "sk-", "sk_live_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "npm_", "xoxb-",
    "xoxp-", "AKIA", "eyJ", "Bearer ", "bearer ", "Basic ",
];

static KNOWN: Mutex<Known> = Mutex::new(Known { values: Vec::new(), environment_read: None });

struct Known {
    values: Vec<String>,
    environment_read: Option<Instant>,
}

/// Whether a setting should not be shared, going by its name and by the look of its value.
#[cfg(feature = "cli")]
pub(crate) fn is_secret(name: &str, value: &str) -> bool {
    let lowercase = value.to_ascii_lowercase();
    is_telling(name) && !is_count(name, value) && !value.is_empty()
        || !address_passwords(value).is_empty()
        || named_values(value, "=").iter().any(|secret| !secret.is_empty())
        || TOKEN_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        || ["password=", "token=", "key="].iter().any(|mark| lowercase.contains(mark))
}

/// Whether the whole of a setting's value is a secret. To be wrong here would garble every message
/// that holds the value, so it asks for more than a telling name.
pub(crate) fn is_surely_secret(name: &str, value: &str) -> bool {
    // Most names are harmless, and the whole environment is read before the first reply.
    if !is_telling(name) {
        return false;
    }
    let name = &name.to_ascii_lowercase();
    let words = words(name).collect_vec();
    let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
    // `TOKEN_FILE` and `AUTH_URL` say where a secret is or how it is used.
    #[rustfmt::skip]
    let about = [
        "dir", "endpoint", "file", "header", "host", "id", "limit", "method", "mode", "name",
        "path", "size", "sock", "ttl", "type", "uri", "url", "user",
    ];
    let is_about = words.last().is_some_and(|last| about.contains(last)) && !has(&["webhook"]);
    // `SORT_KEY` and `PROJECT_KEY` hold a short name.
    let is_mere_key = words.iter().all(|word| *word == "key" || !is_telling(word))
        && !has(&["api", "access", "private"])
        && value.len() < UNMISTAKABLE;
    let is_flag = ["", "true", "false", "none"].contains(&&*value.to_ascii_lowercase());
    let is_file = || Path::new(value).is_absolute() && Path::new(value).exists();
    !(is_about || is_mere_key || is_count(name, value) || is_flag || is_file())
}

/// As in `MAX_TOKENS=4096`.
fn is_count(name: &str, value: &str) -> bool {
    value.len() < 8
        && value.parse::<u32>().is_ok()
        && words(&name.to_ascii_lowercase()).any(|it| it == "tokens" || it == "keys")
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

fn is_telling(name: &str) -> bool {
    let endings = ["key", "keys", "token", "tokens", "secret", "password", "passwd", "passphrase"];
    let whole =
        ["auth", "authorization", "cookie", "dsn", "jwt", "otp", "pat", "pin", "pwd", "webhook"];
    words(&name.to_ascii_lowercase()).any(|word| {
        endings.iter().any(|ending| word.ends_with(ending))
            || word.ends_with("pass") && !["bypass", "compass"].contains(&word)
            || word.starts_with("credential")
            || whole.contains(&word)
    })
}

/// Has [`scrub`] take out this value from now on.
pub(crate) fn remember(value: &str) {
    lock(&KNOWN).remember(value);
}

/// Like [`remember`], for the part of a variable or an option that is a secret, if any is.
#[cfg(feature = "cli")]
pub(crate) fn remember_setting(name: &str, value: &str) {
    lock(&KNOWN).remember_setting(name, value);
}

impl Known {
    fn remember(&mut self, value: &str) {
        let value = value.trim();
        let spellings = [
            percent_decode_str(value).decode_utf8_lossy().into(),
            value.escape_debug().to_string(),
            value.into(),
        ];
        for spelling in spellings {
            if value.len().min(spelling.len()) >= SHORTEST && !self.values.contains(&spelling) {
                self.values.push(spelling);
            }
        }
    }

    fn remember_setting(&mut self, name: &str, value: &str) {
        // A connection string's last setting needs no `;`, and here it is known where that ends.
        let whole = if value.contains(';') { format!("{value};") } else { value.into() };
        for secret in by_place(&whole) {
            self.remember(value.get(secret.start..secret.end.min(value.len())).unwrap_or_default());
        }
        if is_surely_secret(name, value) {
            self.remember(value);
            let listed = value.split([',', ' ']).filter(|part| part.len() >= UNMISTAKABLE);
            listed.for_each(|part| self.remember(part));
        }
    }

    fn read_environment(&mut self) {
        if self.environment_read.is_some_and(|when| when.elapsed() < ENVIRONMENT_LIFETIME) {
            return;
        }
        self.environment_read = Some(Instant::now());
        for (name, value) in std::env::vars_os() {
            self.remember_setting(&name.to_string_lossy(), &value.to_string_lossy());
        }
        // For a program that parses its own command line.
        let mut option = String::new();
        for word in std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()) {
            match word.strip_prefix("--").map(|rest| rest.split_once('=').unwrap_or((rest, ""))) {
                Some((name, value)) => {
                    self.remember_setting(name, value);
                    option = if value.is_empty() { name.into() } else { String::new() };
                }
                None => self.remember_setting(&std::mem::take(&mut option), &word),
            }
        }
    }
}

/// Has the next [`scrub`] read the variables afresh, as set-up may have loaded more.
pub(crate) fn environment_changed() {
    lock(&KNOWN).environment_read = None;
}

/// `text` with a mask in place of each secret.
pub(crate) fn scrub(text: &str) -> Cow<'_, str> {
    let mut found = by_place(text);
    let mut known = lock(&KNOWN);
    known.read_environment();
    for value in &known.values {
        let starts = memchr::memchr2_iter(value.as_bytes()[0], b'%', text.as_bytes());
        let places = starts.filter_map(|start| Some(start..end_of(value, text, start)?));
        found.extend(places.filter(|place| {
            let is_joined = text[..place.start].ends_with(char::is_alphanumeric)
                || text[place.end..].starts_with(char::is_alphanumeric);
            place.len() >= UNMISTAKABLE || !is_joined
        }));
    }
    drop(known);
    if found.is_empty() {
        return text.into();
    }
    sort_by_number(&mut found, |secret| secret.start);
    let (mut scrubbed, mut end) = (String::new(), 0);
    for secret in found {
        if secret.start >= end {
            scrubbed.extend([&text[end..secret.start], MASK]);
        }
        end = end.max(secret.end);
    }
    (scrubbed + &text[end..]).into()
}

/// Where `value` ends if it starts at `start`. Encoders differ in what they encode, so each of its
/// bytes may be encoded or not, and even twice.
fn end_of(value: &str, text: &str, start: usize) -> Option<usize> {
    let end = value.bytes().try_fold(start, |at, byte| {
        let rest = &text.as_bytes()[at..];
        let is_escape = |prefix: &str| {
            let digits = rest.strip_prefix(prefix.as_bytes()).and_then(|rest| rest.get(..2));
            digits
                .is_some_and(|digits| digits.eq_ignore_ascii_case(format!("{byte:02x}").as_bytes()))
        };
        match ["%", "%25"].into_iter().find(|prefix| is_escape(prefix)) {
            Some(prefix) => Some(at + prefix.len() + 2),
            None => (*rest.first()? == byte || (rest[0], byte) == (b'+', b' ')).then_some(at + 1),
        }
    });
    end.filter(|end| text.is_char_boundary(*end))
}

fn by_place(text: &str) -> Vec<Range<usize>> {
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
        let address = word(nearby(text, start), 0, "");
        let login = &address[..address.rfind('@')?];
        let user =
            login.split_once('/').filter(|(user, _)| !user.is_empty() && !user.contains('@'))?.0;
        Some(start + user.len() + 1..start + login.len())
    })
}

/// The passwords in addresses such as `app/password@db:1521/shop`. Only the port and the service
/// tell these from a package and its version.
fn plain_oracle_passwords(text: &str) -> Vec<Range<usize>> {
    logins_before(text, "@", |login, after| {
        let (user, password) = login.split_once('/')?;
        let (_, rest) = word(nearby(text, after), 0, "").split_once(':')?;
        rest.split_once('/')?.0.parse::<u16>().ok()?;
        user.ends_with(char::is_alphanumeric).then_some(password)
    })
}

/// The passwords in addresses such as `app/"pass word"@db`.
fn quoted_oracle_passwords(text: &str, mark: &str) -> Vec<Range<usize>> {
    after_each(text, mark, |start| {
        let (quoted, rest) = nearby(text, start).split_once('"')?;
        // In JSON, the first quote would end one string and the second start another.
        let is_password = rest.starts_with('@') && !quoted.starts_with([',', ':', ' ']);
        is_password.then(|| start..start + quoted.trim_end_matches('\\').len())
    })
}

/// The passwords in MySQL addresses as Go programs and many settings files have them, such as
/// `app:password@tcp(db:3306)/shop`.
fn mysql_passwords(text: &str, mark: &str) -> Vec<Range<usize>> {
    logins_before(text, mark, |login, _| {
        let (_, password) = login.split_once(':')?;
        // Behind a scheme it is a URL's password.
        (!password.starts_with("//")).then_some(password)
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
        // Code has a `;` before `token = next()` and `token == 1` too.
        let is_spaced_setting =
            before.ends_with(';') || before.ends_with("; ") && !bare.contains(['(', '=']);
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
        return value.replace("}}", "  ").find('}').map(|close| close + 1);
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
