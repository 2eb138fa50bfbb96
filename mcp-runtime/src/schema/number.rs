//! Numbers, read from their digits so that no integer passes through a float, and the equality of
//! JSON values, which rests on them.

use std::cmp::Ordering;

use serde_json::Value;

use super::constraints::Constraints;
use crate::base::json::{self, Cursor, Malformed};
use crate::base::lists::Gather;

/// More digits than any integer type holds.
const MOST_DIGITS: usize = 40;

/// A double holds any number of this many digits.
pub(crate) const DOUBLE_DIGITS: usize = f64::DIGITS as usize;

/// A number for comparing: exact if it is an integer of up to 127 bits.
#[derive(Clone, Copy)]
pub(crate) enum Amount {
    Whole(i128),
    Real(f64),
}

impl Amount {
    pub(crate) fn parse(literal: &str) -> Option<Self> {
        literal.parse().map(Self::Whole).or_else(|_| literal.parse().map(Self::Real)).ok()
    }

    pub(crate) fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => a.cmp(&b),
            (Self::Real(a), Self::Real(b)) => a.partial_cmp(&b).unwrap_or(Ordering::Equal),
            // The float is a whole number whenever the first comparison ties.
            (Self::Whole(a), Self::Real(b)) => {
                Self::Real(a as f64).compare(other).then(a.cmp(&(b as i128)))
            }
            (Self::Real(_), Self::Whole(_)) => other.compare(self).reverse(),
        }
    }
}

/// One of `minimum`, `maximum` and their exclusive kin.
pub(crate) struct Bound {
    pub keyword: &'static str,
    pub value: Value,
    pub amount: Amount,
    /// How a value that fits compares with the bound, unless they are equal.
    pub side: Ordering,
    pub inclusive: bool,
}

impl Bound {
    /// `order` is how a value compares with the bound.
    fn allows(&self, order: Ordering) -> bool {
        order == self.side || (self.inclusive && order.is_eq())
    }
}

/// What a Rust number type can hold.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Width {
    Integer { min: i128, max: u128 },
    Single,
    Double,
}

/// The rule for a number.
pub(crate) struct Numbers {
    pub width: Width,
    pub bounds: Box<[Bound]>,
    pub nonzero: bool,
    /// Whether the schema asks for nothing that the Rust type does not.
    pub plain: bool,
    /// Whether one Rust type takes either a fraction or text, as a decimal does.
    pub takes_text: bool,
}

impl Numbers {
    /// `format` is how schemars names the Rust type.
    pub(super) fn new(
        keywords: &Constraints<'_>,
        integer: bool,
        format: Option<&str>,
        nonzero: bool,
        takes_text: bool,
    ) -> Self {
        let sized = format.and_then(integer_width).filter(|_| integer);
        let width = match format {
            _ if integer => sized.unwrap_or(Width::Integer { min: i128::MIN, max: u128::MAX }),
            Some("float") => Width::Single,
            _ => Width::Double,
        };
        let bound = |(keyword, side, inclusive)| {
            let value: &Value = keywords.get(keyword)?;
            let amount = Amount::parse(&value.to_string())?;
            Some(Bound { keyword, value: value.clone(), amount, side, inclusive })
        };
        let kinds = [
            ("minimum", Ordering::Greater, true),
            ("exclusiveMinimum", Ordering::Greater, false),
            ("maximum", Ordering::Less, true),
            ("exclusiveMaximum", Ordering::Less, false),
        ];
        let bounds: Box<[_]> = kinds.into_iter().filter_map(bound).collect_vec().into();
        let plain = match sized {
            Some(Width::Integer { min, max }) => {
                let ends = [min, max.try_into().unwrap_or(i128::MAX)].map(Amount::Whole);
                !nonzero
                    && bounds
                        .iter()
                        .all(|bound| ends.iter().all(|end| bound.allows(end.compare(bound.amount))))
            }
            _ => format == Some("double") && !integer && bounds.is_empty(),
        };
        Self { width, bounds, nonzero, plain, takes_text: takes_text && !integer }
    }

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self.width, Width::Integer { .. })
    }

    /// Whether some numbers that fit have digits that a double would lose.
    pub(crate) fn has_fragile_digits(&self) -> bool {
        self.takes_text || matches!(self.width, Width::Integer { max, .. } if max > u32::MAX.into())
    }

    /// How long a number with no sign or exponent may be, and still be sure to fit.
    pub(crate) fn sure_digits(&self) -> u8 {
        match self.width {
            _ if self.nonzero || self.takes_text || !self.plain && !self.bounds.is_empty() => 0,
            Width::Integer { max, .. } => max.checked_ilog10().unwrap_or(0).min(f64::DIGITS) as u8,
            Width::Single | Width::Double => f32::MAX_10_EXP as u8,
        }
    }

    /// Whether the Rust type holds `literal`, spelt as it is.
    pub(crate) fn holds(&self, literal: &str) -> bool {
        match self.width {
            // serde_json reads `-0` as a float.
            Width::Integer { min, .. } if literal.starts_with('-') => {
                literal.parse().is_ok_and(|n: i128| (min..0).contains(&n))
            }
            Width::Integer { max, .. } => {
                let small = literal.parse::<u64>().map(u128::from);
                small
                    .or_else(|_| literal.parse())
                    .is_ok_and(|n| n <= max && (n != 0 || !self.nonzero))
            }
            _ if literal.len() < 39 && !literal.bytes().any(|byte| matches!(byte, b'e' | b'E')) => {
                true
            }
            Width::Single => literal.parse().is_ok_and(f32::is_finite),
            Width::Double => literal.parse().is_ok_and(f64::is_finite),
        }
    }

    pub(crate) fn within_bounds(&self, literal: &str) -> bool {
        let compare = |amount: Amount, bound: &Bound| match amount.compare(bound.amount) {
            // A decimal keeps the digits that were lost in making `amount`.
            Ordering::Equal if self.takes_text => compare_digits(literal, &bound.value.to_string()),
            order => order,
        };
        let allowed = |amount| self.bounds.iter().all(|bound| bound.allows(compare(amount, bound)));
        self.plain || self.bounds.is_empty() || Amount::parse(literal).is_some_and(allowed)
    }
}

fn integer_width(format: &str) -> Option<Width> {
    let bits = format.strip_prefix('u').unwrap_or(format).strip_prefix("int")?;
    let bits = if bits.is_empty() { usize::BITS } else { bits.parse().ok()? };
    let unused = 128u32.checked_sub(bits).filter(|unused| *unused < 128)?;
    Some(match format.starts_with('u') {
        true => Width::Integer { min: 0, max: u128::MAX >> unused },
        false => Width::Integer { min: i128::MIN >> unused, max: (i128::MAX >> unused) as u128 },
    })
}

/// Whether an integer is from 2^53 up, and has just the digits that JavaScript prints for a double.
/// Any other integer cannot have passed through one.
pub(crate) fn may_be_rounded(integer: &str) -> bool {
    let is_printed = |real: f64| real.abs() >= (1_u64 << 53) as f64 && real.to_string() == integer;
    integer.len() > DOUBLE_DIGITS && integer.parse().is_ok_and(is_printed)
}

/// A number's sign, its digits, and how many of them come before the point.
fn split(literal: &str) -> Option<(&str, String, i64)> {
    let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (integer, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let (digits, exponent) = ([integer, fraction].concat(), exponent.parse::<i32>().ok()?);
    let sign = if mantissa.starts_with('-') { "-" } else { "" };
    let is_number = !integer.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| (sign, digits, i64::from(exponent) + integer.len() as i64))
}

/// Compares, digit by digit, two numbers that round to the same double.
fn compare_digits(a: &str, b: &str) -> Ordering {
    let size = |literal| {
        let (_, digits, point) = split(literal)?;
        let zeros = digits.find(|digit| digit != '0')?;
        Some((point - zeros as i64, digits.trim_matches('0').to_owned()))
    };
    if a.starts_with('-') { size(b).cmp(&size(a)) } else { size(a).cmp(&size(b)) }
}

/// Spells a whole number such as `5.0`, `1e3` or `007` as a plain integer.
pub(crate) fn whole(literal: &str) -> Option<String> {
    let (sign, digits, point) = split(literal)?;
    let significant = digits.trim_matches('0');
    if significant.is_empty() {
        return Some("0".into());
    }
    let zeros = point - digits.trim_end_matches('0').len() as i64;
    let zeros =
        usize::try_from(zeros).ok().filter(|zeros| zeros + significant.len() <= MOST_DIGITS)?;
    Some(format!("{sign}{significant}{}", "0".repeat(zeros)))
}

/// Spells a number such as `1.50e-7` with every digit and no exponent, unless that is far longer.
pub(crate) fn positional(literal: &str) -> Option<String> {
    let (sign, digits, point) = split(literal)?;
    let zeros =
        |count: i64| (count <= MOST_DIGITS as i64).then(|| "0".repeat(count.max(0) as usize));
    let padded = [zeros(1 - point)?, digits.clone(), zeros(point - digits.len() as i64)?].concat();
    let (integer, fraction) = padded.split_at(point.max(1) as usize);
    Some(format!("{sign}{integer}{}{fraction}", if fraction.is_empty() { "" } else { "." }))
}

/// The next value, spelt the same way as every value that JSON Schema calls equal to it.
pub(crate) fn canonical(cursor: &mut Cursor<'_>) -> Result<String, Malformed> {
    json::canonical(cursor, |literal| {
        let real = || literal.parse().ok().map(|real: f64| format!("{real:e}"));
        whole(literal).or_else(real).unwrap_or_else(|| literal.into())
    })
}

/// What [`Choice::key`](super::graph::Choice::key) holds for `value`.
pub(crate) fn key(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        _ => canonical(&mut Cursor::new(&value.to_string(), usize::MAX)).unwrap_or_default(),
    }
}
