//! Writes messages straight into an output buffer.
//!
//! Every member and item is followed by a comma, which [`close`] takes back.

use base64::prelude::*;
use serde::Serialize;

use crate::base::json;

/// Starts a member. `name` is one of the protocol's own, which need no escaping.
#[inline]
pub(crate) fn key(out: &mut Vec<u8>, name: &str) {
    out.push(b'"');
    out.extend_from_slice(name.as_bytes());
    out.extend_from_slice(b"\":");
}

pub(crate) fn member(out: &mut Vec<u8>, name: &str, value: &(impl Serialize + ?Sized)) {
    key(out, name);
    json::write(out, value);
    out.push(b',');
}

/// A member whose value is already JSON.
#[inline]
pub(crate) fn raw_member(out: &mut Vec<u8>, name: &str, json: &str) {
    key(out, name);
    out.extend_from_slice(json.as_bytes());
    out.push(b',');
}

/// A member whose value is text of any length.
pub(crate) fn text_member(out: &mut Vec<u8>, name: &str, mut text: &str) {
    // The escaper asks for room for six times its input, so that goes in by pieces.
    const PIECE_SIZE: usize = 2 << 10;
    key(out, name);
    out.push(b'"');
    if text.len() > PIECE_SIZE {
        out.reserve(text.len() + text.len() / 8 + 6 * PIECE_SIZE);
    }
    while !text.is_empty() {
        let end = (PIECE_SIZE..text.len()).find(|&end| text.is_char_boundary(end));
        let (piece, rest) = text.split_at(end.unwrap_or(text.len()));
        // Each piece comes in quotes. The first lands on the byte before, which is then put back.
        let (before, at) = (out.pop().unwrap_or_default(), out.len());
        json_escape_simd::escape_into(piece, out);
        (out[at], text) = (before, rest);
        out.pop();
    }
    out.extend_from_slice(b"\",");
}

/// A member whose value is a string that holds `json`, as [`to_json`](crate::schema::to_json) made it.
///
/// Such text has no control characters and a quote every few bytes. A general escaper stops at each
/// of those, and takes twice as long as this loop, which never branches on a byte.
pub(crate) fn quoted_json_member(out: &mut Vec<u8>, name: &str, json: &str) {
    const WIDTHS: [u8; 256] = {
        let mut widths = [1; 256];
        (widths[b'"' as usize], widths[b'\\' as usize]) = (2, 2);
        widths
    };
    key(out, name);
    out.push(b'"');
    for piece in json.as_bytes().chunks(127) {
        // Each place that is stepped over keeps its backslash.
        let (mut escaped, mut last) = ([b'\\'; 256], 0_u8);
        for &byte in piece {
            last += WIDTHS[usize::from(byte)];
            escaped[usize::from(last)] = byte;
        }
        out.extend_from_slice(&escaped[1..=last.into()]);
    }
    out.extend_from_slice(b"\",");
}

pub(crate) fn base64_member(out: &mut Vec<u8>, name: &str, data: &[u8]) {
    key(out, name);
    out.push(b'"');
    let (start, length) = (out.len(), data.len().div_ceil(3) * 4);
    // With room for the rest of the message, which would otherwise double the buffer.
    out.reserve(length + 1024);
    out.resize(start + length, 0);
    #[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")))]
    let engine = base64::engine::Simd::standard(base64::engine::general_purpose::PAD);
    #[cfg(not(any(
        target_arch = "x86_64",
        all(target_arch = "aarch64", target_feature = "neon")
    )))]
    let engine = BASE64_STANDARD;
    engine.encode_slice(data, &mut out[start..]).expect("there is room for it");
    out.extend_from_slice(b"\",");
}

pub(crate) fn list_member<T>(
    out: &mut Vec<u8>,
    name: &str,
    items: &[T],
    write: impl Fn(&T, &mut Vec<u8>),
) {
    key(out, name);
    out.push(b'[');
    for item in items {
        write(item, out);
        out.push(b',');
    }
    close(out, b']');
    out.push(b',');
}

/// All the members of a value that serializes as an object.
pub(crate) fn members(out: &mut Vec<u8>, object: &impl Serialize) {
    let start = out.len();
    json::write(out, object);
    out.pop();
    out.remove(start);
    if out.len() > start {
        out.push(b',');
    }
}

pub(crate) fn close(out: &mut Vec<u8>, bracket: u8) {
    if out.last() == Some(&b',') {
        out.pop();
    }
    out.push(bracket);
}

/// A whole line: a request to the client if it has an id, and otherwise a notification.
pub(crate) fn message(
    out: &mut Vec<u8>,
    id: Option<&str>,
    method: &str,
    params: impl FnOnce(&mut Vec<u8>),
) {
    let start = out.len();
    out.extend_from_slice(br#"{"jsonrpc":"2.0","#);
    if let Some(id) = id {
        member(out, "id", id);
    }
    member(out, "method", method);
    out.extend_from_slice(br#""params":{"#);
    params(out);
    close(out, b'}');
    out.extend_from_slice(b"}\n");
    escape_line_separators(out, start);
}

/// Escapes, from `start` on, the characters that JSON allows in a string and that some clients
/// take for the end of a line.
pub(crate) fn escape_line_separators(out: &mut Vec<u8>, start: usize) {
    const SEPARATORS: [(&str, &str); 3] =
        [("\u{2028}", r"\u2028"), ("\u{2029}", r"\u2029"), ("\u{85}", r"\u0085")];
    let (json, mut escaped, mut copied) = (&out[start..], Vec::new(), 0);
    for at in memchr::memchr2_iter(0xE2, 0xC2, json) {
        let found = SEPARATORS.iter().find(|(raw, _)| json[at..].starts_with(raw.as_bytes()));
        if let Some((raw, escape)) = found {
            escaped.extend_from_slice(&json[copied..at]);
            escaped.extend_from_slice(escape.as_bytes());
            copied = at + raw.len();
        }
    }
    if copied > 0 {
        out.splice(start..start + copied, escaped);
    }
}
