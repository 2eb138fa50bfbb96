//! Recognizes secrets, and takes them out of errors and the log.
//!
//! A secret is found by its value, if the process was given it under a telling name, or by its
//! place in the text: a URL's password, the value of a telling `name=`, or a well-known kind of token.

mod places;

use std::borrow::Cow;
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
        || places::shows_secret(value)
        || ["password=", "password =", "pwd=", "pwd =", "secret=", "token=", "key="]
            .iter()
            .any(|mark| lowercase.contains(mark))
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
        for secret in places::find(&whole) {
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
    let mut found = places::find(text);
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
