//! One spelling for the texts that a type reads as the same value, so that a rule of middleware
//! cannot be passed by writing the value another way.

use std::net::IpAddr;

use super::graph::{Form, Rule};
use super::number::whole;
use super::quoted;

/// Gives the usual spelling of a text, unless it is no value of the format.
pub(super) type Respell = fn(&str) -> Option<String>;

/// The way to respell the texts of a form, if its `format` has one.
pub(super) fn of(form: &Form) -> Option<Respell> {
    let Rule::Text(text) = &form.rule else { return None };
    match text.format.as_deref()? {
        quoted::FORMAT => Some(whole),
        "uuid" => Some(uuid),
        "ip" | "ipv6" => Some(|text| Some(text.parse::<IpAddr>().ok()?.to_string())),
        _ => None,
    }
}

/// A UUID may be in either case, and unhyphenated, in braces or a URN.
fn uuid(text: &str) -> Option<String> {
    let text = text.to_ascii_lowercase();
    let braced = || text.strip_prefix('{')?.strip_suffix('}');
    let mut digits =
        text.strip_prefix("urn:uuid:").or_else(braced).unwrap_or(&text).replace('-', "");
    if digits.len() != 32 || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return None;
    }
    [20, 16, 12, 8].into_iter().for_each(|place| digits.insert(place, '-'));
    Some(digits)
}
