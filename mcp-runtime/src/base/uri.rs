//! Matches URIs against resource templates, in time that is linear in the URI.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::OnceLock;

use percent_encoding::{
    AsciiSet, CONTROLS, percent_decode_str, percent_encode_byte, utf8_percent_encode,
};
use regex_lite::Regex;
use serde_json::{Map, Value};

use crate::base::grammar::{Part, parse_template, scheme};
use crate::base::json::one_or_many;
use crate::base::lists::Gather;

/// The longest URI that a client may read or subscribe to, in bytes.
pub(crate) const MAX_LENGTH: usize = 16 << 10;

/// What no URI may hold, except for the braces that a template has.
const FORBIDDEN: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'|');

/// One spelling for the URIs that differ only in their scheme's case or their percent-encoding.
pub(crate) fn normalize(uri: &str) -> Cow<'_, str> {
    let mut normal = normalize_escapes(uri);
    if let Some(scheme) = scheme(uri).filter(|it| it.contains(|c: char| c.is_ascii_uppercase())) {
        normal.to_mut()[..scheme.len()].make_ascii_lowercase();
    }
    normal
}

fn normalize_escapes(uri: &str) -> Cow<'_, str> {
    let encoded = Cow::from(utf8_percent_encode(uri, FORBIDDEN));
    if !encoded.contains('%') {
        return encoded;
    }
    let mut pieces = encoded.split('%');
    let mut normal = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        // Decoding next to a stray `%` could make a new escape.
        let Some(byte) = escaped_byte(piece) else { return Cow::Owned(encoded.to_string()) };
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            normal.push(byte.into());
        } else {
            normal.push_str(percent_encode_byte(byte));
        }
        normal.push_str(&piece[2..]);
    }
    Cow::Owned(normal)
}

/// `text` if it is a URI, and otherwise one made from it, since some clients refuse a whole reply
/// for one that is not. An absolute path becomes a `file:`, and any other name an `attachment:`.
pub(crate) fn valid(text: &str) -> Cow<'_, str> {
    const IN_A_URI: &AsciiSet = &FORBIDDEN.add(b'{').add(b'}');
    const IN_A_NAME: &AsciiSet = &IN_A_URI.add(b'%').add(b'?').add(b'#').add(b'[').add(b']');
    let named =
        |start: &str, name: &str| format!("{start}{}", utf8_percent_encode(name, IN_A_NAME));
    match (scheme(text), text.as_bytes()) {
        (Some(_), [_, b':', b'/' | b'\\', rest @ ..]) if !rest.starts_with(b"/") => {
            named("file:///", &text.replace('\\', "/")).into()
        }
        (None, [b'/', ..]) => named("file://", text).into(),
        (None, _) => named("attachment:", text).into(),
        (Some(scheme), _) if !has_valid_host(scheme, text) => named("attachment:", text).into(),
        (Some(_), _) if !text.contains('%') => utf8_percent_encode(text, IN_A_URI).into(),
        (Some(_), _) => {
            let pieces = text.split('%').enumerate().map(|(index, piece)| {
                let is_stray = index > 0 && escaped_byte(piece).is_none();
                format!(
                    "{}{}",
                    if is_stray { "25" } else { "" },
                    utf8_percent_encode(piece, IN_A_URI)
                )
            });
            pieces.join("%").into()
        }
    }
}

/// Parsers hold a web address to more than other URIs: it needs a host, and its port is a number.
fn has_valid_host(scheme: &str, uri: &str) -> bool {
    let authority = uri[scheme.len() + 1..].trim_start_matches('/').split(['/', '?', '#']).next();
    let host = authority.and_then(|authority| authority.rsplit('@').next()).unwrap_or_default();
    let (name, port) =
        host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, "0"));
    !["http", "https"].iter().any(|web| web.eq_ignore_ascii_case(scheme))
        || !name.is_empty()
            && !name.contains(' ')
            && (port.is_empty() || port.parse::<u16>().is_ok())
}

/// Which characters of a variable are percent-encoded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    /// Only those that would end it, so that a rule can be written in plain text.
    Least,
    /// All that a URI reserves or cannot hold, except for slashes that do not end it.
    Full,
}

/// The one spelling of the URI in which `template` has these variables.
pub(crate) fn expand(template: &str, variables: &Map<String, Value>, encoding: Encoding) -> String {
    let is_full = encoding == Encoding::Full;
    let spell = |name: &str, ends: &str| {
        let items = one_or_many(variables.get(name).filter(|value| !value.is_null())?);
        let items = items.iter().map(|item| {
            let mut spelt = String::new();
            for c in item.as_str().map_or_else(|| item.to_string(), String::from).chars() {
                let is_safe = c.is_ascii_alphanumeric() || "-._~/".contains(c);
                match c.is_ascii_control()
                    || " %".contains(c)
                    || ends.contains(c)
                    || is_full && !is_safe
                {
                    true => {
                        spelt.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte))
                    }
                    false => spelt.push(c),
                }
            }
            spelt
        });
        Some(items.join(","))
    };
    let parts = parse_template(template).unwrap_or_default().into_iter().map(|part| match part {
        Part::Literal(literal) if is_full => normalize_escapes(&literal).into_owned(),
        Part::Literal(literal) => literal,
        Part::Variable { name, spans_slashes: false } => spell(&name, "/?#").unwrap_or_default(),
        Part::Variable { name, .. } if is_full => spell(&name, "?#").unwrap_or_default(),
        Part::Variable { name, .. } => {
            without_idle_segments(&spell(&name, "?#").unwrap_or_default())
        }
        Part::Query(names) => {
            let pairs = names.iter().filter_map(|name| Some((name, spell(name, "&#,")?)));
            let separators = std::iter::once('?').chain(std::iter::repeat('&'));
            separators
                .zip(pairs)
                .map(|(mark, (name, value))| format!("{mark}{name}={value}"))
                .collect()
        }
    });
    parts.collect()
}

/// `a/./b` and `a//b` name the same file as `a/b`. A URL in the variable keeps its `://`.
fn without_idle_segments(path: &str) -> String {
    let (start, rest) = path.split_at(match path.find("://") {
        Some(scheme) => scheme + 3,
        None => usize::from(path.starts_with('/')),
    });
    let segments = rest.split('/').filter(|segment| !["", "."].contains(segment)).collect_vec();
    format!("{start}{}", segments.join("/"))
}

/// The byte that the text after a `%` stands for.
fn escaped_byte(after: &str) -> Option<u8> {
    u8::from_str_radix(after.get(..2).filter(|hex| !hex.starts_with('+'))?, 16).ok()
}

/// A variable's name and its value, both still percent-encoded.
pub(crate) type Capture<'a> = (&'a str, &'a str);

pub(crate) struct Template {
    parts: Vec<Part>,
    /// Compiled on first use, as most templates never get past their prefix.
    path: OnceLock<Regex>,
}

impl Template {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut parts = parse_template(text)?;
        for (index, part) in parts.iter_mut().enumerate() {
            if let Part::Literal(literal) = part {
                let normalize = if index == 0 { normalize } else { normalize_escapes };
                *literal = normalize(literal).into_owned();
            }
        }
        Ok(Self { parts, path: OnceLock::new() })
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &String> {
        self.parts.iter().flat_map(Part::variables)
    }

    /// Among templates that match one URI the greatest wins: more literal text, then fewer `{+x}`.
    pub(crate) fn specificity(&self) -> (usize, isize) {
        self.parts.iter().fold((0, 0), |(text, spans), part| match part {
            Part::Literal(literal) => (text + literal.len(), spans),
            Part::Variable { spans_slashes: true, .. } => (text, spans - 1),
            _ => (text, spans),
        })
    }

    /// The variables in a normalized URI, if it matches. Query keys are returned unchecked.
    pub(crate) fn captures<'a>(&'a self, uri: &'a str) -> Option<Vec<Capture<'a>>> {
        let [Part::Literal(prefix), variable_parts @ ..] = self.parts.as_slice() else {
            return None;
        };
        let rest = uri.strip_prefix(prefix.as_str())?;
        let (path, query) = match variable_parts.last() {
            Some(Part::Query(_)) => rest.split_once('?').unwrap_or((rest, "")),
            _ => (rest, ""),
        };
        let groups = self.path.get_or_init(|| path_pattern(variable_parts)).captures(path)?;
        let values = groups.iter().skip(1).flatten().map(|group| group.as_str());
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        let in_path = self.variables().map(String::as_str).zip(values);
        Some(
            in_path
                .chain(pairs.map(|pair| pair.split_once('=').unwrap_or((pair, ""))))
                .collect_vec(),
        )
    }
}

fn path_pattern(parts: &[Part]) -> Regex {
    let piece = |part: &Part| match part {
        Part::Literal(literal) => regex_lite::escape(literal),
        Part::Variable { spans_slashes: true, .. } => "(.+)".into(),
        Part::Variable { .. } => "([^/?#]+)".into(),
        Part::Query(_) => String::new(),
    };
    Regex::new(&format!("^{}$", parts.iter().map(piece).collect::<String>()))
        .expect("literals are escaped")
}

/// Decodes a variable once. A `+` stays a `+`.
pub(crate) fn decode(value: &str) -> Result<Cow<'_, str>, &'static str> {
    if !value.split('%').skip(1).all(|after| escaped_byte(after).is_some()) {
        return Err("has a `%` without two hexadecimal digits after it; write `%` itself as `%25`");
    }
    percent_decode_str(value).decode_utf8().map_err(|_| "is not UTF-8 once decoded")
}

/// The absolute path that a `file:` URI names on this machine.
pub(crate) fn local_path(uri: &str) -> Option<PathBuf> {
    let uri = normalize(uri);
    let rest = uri.strip_prefix("file:")?;
    let path = rest.strip_prefix("//localhost").or_else(|| rest.strip_prefix("//")).unwrap_or(rest);
    // Some hosts encode nothing, so a stray `%`, a `?` or a `#` is part of a name.
    let path = percent_decode_str(path).decode_utf8().ok()?;
    // On Windows, the slash before the drive is no part of the path.
    let path = PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { &path });
    path.is_absolute().then_some(path)
}

/// Refuses a value that would lead out of a folder if a handler joined it to one.
pub(crate) fn check_stays_inside(value: &str) -> Result<(), &'static str> {
    let names_a_drive = match value.as_bytes() {
        [letter, b':', b'/' | b'\\', ..] => letter.is_ascii_alphabetic(),
        [letter, b':', ..] => cfg!(windows) && letter.is_ascii_alphabetic(),
        _ => false,
    };
    if value.starts_with(['/', '\\']) || names_a_drive {
        Err("may not be an absolute path")
    } else if value.split(['/', '\\']).any(|segment| segment == "..") {
        Err("may not hold a `..` segment")
    } else if value.contains('\0') {
        Err("may not hold a NUL character")
    } else {
        Ok(())
    }
}
