//! Finds where a value ends, without reading it.

use super::Malformed;

pub(super) const UNCLOSED_STRING: Malformed = Malformed::Expected("a closing quote");

/// Where the first quote, backslash or control character is. Keys are too short for `memchr` to pay
/// off, so this looks at eight bytes at a time.
#[inline]
fn first_special(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        // Sets the top bit of the first byte that is under `bound`, and of none before it.
        let under = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word;
        let equal = |byte: u8| under(word ^ (ONES * u64::from(byte)), 1);
        let found = (equal(b'"') | equal(b'\\') | under(word, 0x20)) & (ONES << 7);
        if found != 0 {
            return Some(index * 8 + found.trailing_zeros() as usize / 8);
        }
    }
    let in_tail = tail.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20));
    in_tail.map(|at| words.len() * 8 + at)
}

/// Whether text stands for itself in a JSON string.
pub(crate) fn is_plain(text: &str) -> bool {
    first_special(text.as_bytes()).is_none()
}

/// The length of the string that opens `bytes`, with its quotes, if it has no escape.
#[inline]
pub(super) fn plain_string_length(bytes: &[u8]) -> Option<usize> {
    let end = 1 + first_special(&bytes[1..])?;
    (bytes[end] == b'"').then_some(end + 1)
}

/// The length of the string that opens `bytes`, with its quotes.
#[inline]
pub(crate) fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += first_special(bytes.get(at..)?)?;
        match bytes[at] {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

/// The length of the object or array that opens `bytes`, and that may nest `levels` deep.
pub(super) fn container_length(bytes: &[u8], levels: usize) -> Result<usize, Malformed> {
    let (mut at, mut level) = (0, 0);
    loop {
        match bytes.get(at).ok_or(Malformed::Expected("a closing bracket"))? {
            b'"' => at += string_length(&bytes[at..]).ok_or(UNCLOSED_STRING)? - 1,
            b'{' | b'[' if level == levels => return Err(Malformed::TooDeep),
            b'{' | b'[' => level += 1,
            b'}' | b']' if level == 1 => return Ok(at + 1),
            b'}' | b']' => level -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// Whether a byte can be part of a number, `true`, `false` or `null`.
#[inline]
pub(crate) fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'E' | b'+' | b'-' | b'.')
}

/// The length of the value that `bytes` start with, if it is a positive integer or a plain string,
/// which are valid by their look.
#[inline]
pub(super) fn simple_length(bytes: &[u8]) -> Option<usize> {
    match bytes.first()? {
        b'"' => plain_string_length(bytes),
        b'1'..=b'9' => {
            let length = bytes.iter().position(|byte| !byte.is_ascii_digit())?;
            matches!(bytes[length], b',' | b'}').then_some(length)
        }
        _ => None,
    }
}
