//! What a file's name says: whether it is a record, and its id.

use jiff::civil::Date;
use unicode_normalization::UnicodeNormalization;

use super::markup::Markup;
use super::words::{self, Key};
use super::{date, pattern};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scheme {
    /// `0004a-slug`, `adr-001-slug`, `ODH-ADR-0007-slug`.
    Numbered { prefix: String, number: u64, letter: String, width: usize },
    /// `20200924-slug`, `2020-09-24-slug`.
    Dated { date: Date, dashes: bool },
    /// Any other name. Only the content can tell whether it is a record.
    Plain,
}

#[derive(Clone)]
pub struct Name {
    pub stem: String,
    pub id: String,
    pub scheme: Scheme,
    /// What the extension says.
    pub markup: Markup,
    /// Where in the stem the number or date ends.
    slug_start: usize,
}

impl Name {
    pub fn parse(stem: &str) -> Self {
        let (scheme, slug_start) =
            dated(stem).or_else(|| numbered(stem)).unwrap_or((Scheme::Plain, 0));
        let id = match scheme {
            // A prefix is part of the id only if it says more than "ADR".
            Scheme::Numbered { .. } => {
                &stem[pattern!(r"(?i-u)^adr[-_ ]?\d").find(stem).map_or(0, |adr| adr.end() - 1)
                    ..slug_start]
            }
            _ => stem,
        };
        Self {
            stem: stem.to_owned(),
            id: id.to_owned(),
            scheme,
            markup: Markup::Markdown,
            slug_start,
        }
    }

    pub fn written_in(self, markup: Markup) -> Self {
        Self { markup, ..self }
    }

    /// The number and the letter after it, if any.
    pub fn number(&self) -> Option<(u64, &str)> {
        match &self.scheme {
            Scheme::Numbered { number, letter, .. } => Some((*number, letter)),
            _ => None,
        }
    }

    /// What follows the number or date, with the separator.
    pub fn slug(&self) -> &str {
        &self.stem[self.slug_start..]
    }

    /// `adr000-template` is a template, but `adr-014-project-templates` is a decision about them.
    pub fn is_template(&self) -> bool {
        let slug: String = self.slug().to_lowercase().replace('_', "-").nfc().collect();
        // Chinese and Japanese put no hyphen in `ADR模板`.
        let parts = pattern!(r"[a-z0-9]+\b|m?adr|[\pL\pN]+").find_iter(&slug);
        let parts: Vec<_> = parts.map(|part| part.as_str()).collect();
        let is_sure = |word: &&str| words::template(word) == Some(true);
        let is_kind = |word: &&str| {
            pattern!(r"^(m?adr|architectur(e|al)|record|short|full|minimal|bare|nygard)$")
                .is_match(word)
                || words::key(word) == Key::Decision
        };
        // A language's code, or the `de` of `modèle de décision`.
        let is_small = |word: &&str| {
            pattern!(r"^(d|di|du|van|für|en|de|fr|es|pt|br|it|nl|ru|zh|cn|tw|ja|jp|ko|kr|us|gb)$")
                .is_match(word)
        };
        let is_word = |word: &&str| words::template(word).is_some();
        let says_no_more = parts.iter().any(is_word)
            && parts.iter().all(|word| is_word(word) || is_kind(word) || is_small(word));
        let is_at_an_end = parts.first().into_iter().chain(parts.last()).any(is_sure);
        match self.scheme {
            Scheme::Plain => {
                let is_blank =
                    |word: &&str| ["xxx", "nnn", "yyyy"].iter().any(|it| word.contains(it));
                let is_ours = parts.iter().any(is_sure) && parts.iter().any(is_kind);
                says_no_more || is_at_an_end || is_ours || parts.iter().any(is_blank)
            }
            // Templates are parked before or after the records.
            Scheme::Numbered { number: 0 | 9999, .. } => {
                says_no_more
                    || is_at_an_end
                    || (parts.iter().any(is_sure) && parts.iter().any(is_kind))
            }
            _ => says_no_more && parts.iter().any(|word| is_sure(word) || word.ends_with("adr")),
        }
    }

    /// A folder's front page.
    pub fn is_index(&self) -> bool {
        let first = self.stem.split('.').next().unwrap_or_default();
        ["readme", "index", "_index"].iter().any(|index| first.eq_ignore_ascii_case(index))
    }
}

/// Tells a year, as in `2024-roadmap`, from a number that the sequence of `numbers` has reached.
pub fn years_among(numbers: &mut dyn Iterator<Item = u64>) -> impl Fn(u64) -> bool + use<> {
    let is_far = numbers.filter(|number| *number < 1990).max().is_some_and(|last| last < 1000);
    move |number| is_far && (1990..2100).contains(&number)
}

fn dated(stem: &str) -> Option<(Scheme, usize)> {
    let found = pattern!(r"(?i-u)^(?:adr[-_]?)?((?:19|20)\d\d)([-_.]?)(\d\d)[-_.]?(\d\d)(\d*)")
        .captures(stem)?;
    let date = date::date(&found[1], &found[3], &found[4])?;
    Some((Scheme::Dated { date, dashes: !found[2].is_empty() }, found[0].len()))
}

fn numbered(stem: &str) -> Option<(Scheme, usize)> {
    let found =
        pattern!(r"^((?:[A-Za-z][A-Za-z0-9]*[-_ ])*?[A-Za-z]*)([0-9]{1,9})([A-Za-z]?)(?:$|[-_. ])")
            .captures(stem)?;
    let (prefix, digits, letter) = (&found[1], &found[2], &found[3]);
    // `oauth2-notes` and `use-postgres-16` hold numbers, but are not numbered.
    let is_label = pattern!(r"(?i-u)(^|[-_ ])(m?adrs?|dr|rfc|decision)[-_ ]?$").is_match(prefix);
    let is_padded =
        digits.len() > 2 && (digits.starts_with('0') || pattern!(r"^[A-Z]{2}").is_match(prefix));
    if !(is_label || is_padded || (prefix.is_empty() && (digits.len() > 1 || letter.is_empty()))) {
        return None;
    }
    let scheme = Scheme::Numbered {
        prefix: prefix.to_owned(),
        number: digits.parse().ok()?,
        letter: letter.to_lowercase(),
        width: digits.len(),
    };
    Some((scheme, found.get(3)?.end()))
}
