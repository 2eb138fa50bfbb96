//! Finds the id of a request that cannot be parsed, or is too large to hold, so that it still gets
//! an answer. Clients put the id first or last, so this reads all of it, in constant memory.

use serde_json::value::RawValue;

use super::envelope::is_id;

/// A top-level member longer than this is not the id.
const LONGEST_MEMBER: usize = 512;

#[derive(Default)]
pub(crate) struct Salvage {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The start of the current top-level member, without white space between tokens.
    member: Vec<u8>,
    id: Option<Box<str>>,
    has_method: bool,
    has_outcome: bool,
}

impl Salvage {
    pub(crate) fn id_in(message: &[u8]) -> Option<Box<str>> {
        let mut salvage = Self::default();
        salvage.feed(message);
        salvage.finish()
    }

    pub(crate) fn feed(&mut self, mut bytes: &[u8]) {
        loop {
            if self.in_string && !self.escaped && self.member.len() == LONGEST_MEMBER {
                bytes = &bytes[memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len())..];
            }
            let Some((&byte, rest)) = bytes.split_first() else { return };
            self.step(byte);
            bytes = rest;
        }
    }

    /// The id, as JSON, unless the message is a response: answering one could go on for ever.
    pub(crate) fn finish(mut self) -> Option<Box<str>> {
        // A member that was cut short may be the start of another request's id.
        if !self.member.starts_with(br#""id":"#) {
            self.end_member();
        }
        self.id.filter(|_| self.has_method || !self.has_outcome)
    }

    fn step(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' if self.in_string => self.escaped = true,
            b'"' => self.in_string = !self.in_string && self.depth > 0,
            _ if self.in_string => {}
            b'{' | b'[' => {
                self.depth += 1;
                if self.depth == 1 {
                    return;
                }
            }
            b',' if self.depth == 1 => return self.end_member(),
            b'}' | b']' => {
                self.depth = self.depth.saturating_sub(1);
                if self.depth == 0 {
                    return self.end_member();
                }
            }
            _ if byte.is_ascii_whitespace() => return,
            _ => {}
        }
        if self.depth > 0 && self.member.len() < LONGEST_MEMBER {
            self.member.push(byte);
        }
    }

    fn end_member(&mut self) {
        let member = self.member.as_slice();
        self.has_method |= member.starts_with(br#""method":"#);
        self.has_outcome |=
            member.starts_with(br#""result":"#) || member.starts_with(br#""error":"#);
        let value = member
            .strip_prefix(br#""id":"#)
            .filter(|_| member.len() < LONGEST_MEMBER && self.id.is_none());
        if let Some(value) = value.and_then(crate::base::json::from_bytes::<&RawValue>) {
            self.id = is_id(value.get()).then(|| value.get().into());
        }
        self.member.clear();
    }
}
