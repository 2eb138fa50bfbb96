//! Recognises, from their bytes alone, the scalars that fit a node. Most of what a client sends is
//! such a scalar, and skips the full check in `Walk::fit_form`.

use super::graph::{Form, Kind, Rule};
use super::respell;
use crate::base::json::{is_in_word, string_length};

#[derive(Clone, Copy, Default)]
pub(crate) struct Sure {
    any_text: bool,
    any_boolean: bool,
    /// A number with no sign or exponent fits if it is at most this long.
    digits: u8,
    /// Whether that number may have a point.
    fraction: bool,
}

impl Sure {
    pub(super) fn of(forms: &[Form]) -> Self {
        // Only the first form of a kind is sure to be the one that serde picks.
        let first = |kind| forms.iter().find(|form| form.kind == kind);
        let takes_any = |kind| first(kind).is_some_and(Form::is_enforced_by_serde);
        let number = first(Kind::Number).filter(|form| form.choices.is_empty());
        let (digits, fraction) = match number.map(|form| &form.rule) {
            Some(Rule::Number(numbers)) => (numbers.sure_digits(), !numbers.is_integer()),
            _ => (0, false),
        };
        Self {
            any_text: takes_any(Kind::Text) && first(Kind::Text).and_then(respell::of).is_none(),
            any_boolean: takes_any(Kind::Boolean),
            digits,
            fraction,
        }
    }

    /// The length of the value that opens `bytes`, if it is sure to fit.
    #[inline(always)]
    pub(crate) fn length(self, bytes: &[u8]) -> Option<usize> {
        match bytes {
            [b'"', ..] if self.any_text => string_length(bytes),
            [b'0'..=b'9', ..] => {
                let is_plain = |byte: &u8| byte.is_ascii_digit() || *byte == b'.' && self.fraction;
                let length = bytes.iter().position(|byte| !is_plain(byte))?;
                (length <= self.digits.into() && !is_in_word(bytes[length])).then_some(length)
            }
            [b't', b'r', b'u', b'e', ..] if self.any_boolean => Some(4),
            [b'f', b'a', b'l', b's', b'e', ..] if self.any_boolean => Some(5),
            _ => None,
        }
    }
}
