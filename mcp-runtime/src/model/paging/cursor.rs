//! A place in a kept result, in a form that is short enough for a model to copy.

use std::fmt;

use crate::ToolResult;

/// The length of a result's id, in hexadecimal digits.
pub(super) const ID_LENGTH: usize = 24;

pub(super) struct Cursor {
    /// The kept result. It is random, and is all that an anonymous caller needs.
    pub(super) id: String,
    /// The result's first page is 0, and is not kept.
    pub(super) page: usize,
    /// How many of the page's bytes an earlier `find` has been through. It is not a count of
    /// matches, since the next `find` may have another phrase.
    pub(super) searched: usize,
}

impl Cursor {
    /// Fails for any text that `to_string` does not give.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('-');
        let is_id =
            |id: &&str| id.len() == ID_LENGTH && id.bytes().all(|it| it.is_ascii_hexdigit());
        let id = parts.next().filter(is_id)?.into();
        let mut number = || parts.next()?.parse::<u32>().ok().map(|number| number as usize);
        let cursor = Self { id, page: number().filter(|page| *page > 0)?, searched: number()? };
        (cursor.to_string() == text).then_some(cursor)
    }

    /// Gives programs the cursor, which models read in the notice.
    pub(super) fn mark(&self, result: ToolResult) -> ToolResult {
        result.meta("nextCursor", self.to_string().into())
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = format!("{}-{}-{}", self.id, self.page, self.searched);
        // The checksum keeps a slip in copying from giving another page. It guards against nothing else.
        let sum =
            place.bytes().fold(0_u16, |sum, byte| sum.wrapping_mul(251).wrapping_add(byte.into()));
        write!(f, "{place}-{sum:04x}")
    }
}
