//! The problems found in a value, each with its path. Nothing that a client sent is echoed at length.

use std::fmt::{self, Write};

use crate::protocol::error::first_characters;

const MOST_PROBLEMS: usize = 20;

/// The way from the root to a value. It lives on the stack, and becomes text only for a problem.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let simple = |key: &str| {
            (1..=64).contains(&key.len())
                && key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
        };
        match *self {
            Self::Root => Ok(()),
            Self::Key(Self::Root, key) if simple(key) => f.write_str(key),
            Self::Key(parent, key) if simple(key) => write!(f, "{parent}.{key}"),
            Self::Key(parent, key) => write!(f, "{parent}[{:?}]", shorten(key, 40)),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// Why a value was refused. It displays one problem a line.
#[derive(Debug, Default)]
pub(crate) struct Problems {
    /// The path and the text of the first problems.
    listed: Vec<(String, String)>,
    count: usize,
}

impl Problems {
    pub(super) fn of(text: String) -> Self {
        Self { listed: vec![(String::new(), text)], count: 1 }
    }

    pub(super) fn add(&mut self, at: &Path<'_>, text: impl FnOnce() -> String) {
        if self.count < MOST_PROBLEMS {
            self.list(at, text());
        }
        self.count += 1;
    }

    #[inline(never)]
    fn list(&mut self, at: &Path<'_>, text: String) {
        self.listed.push((at.to_string(), text));
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// Forgets the problems added since there were `count`.
    pub(super) fn rewind(&mut self, count: usize) {
        self.listed.truncate(count);
        self.count = count;
    }

    pub(super) fn into_result(self) -> Result<(), Self> {
        if self.count == 0 { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (path, text)) in self.listed.iter().enumerate() {
            if index > 0 {
                f.write_char('\n')?;
            }
            if !path.is_empty() {
                write!(f, "`{}`: ", shorten(path, 1000))?;
            }
            f.write_str(text)?;
        }
        match self.count - self.listed.len() {
            0 => Ok(()),
            more => write!(f, "\nand {more} more"),
        }
    }
}

/// At most `most` characters of `text`, on one line.
pub(super) fn shorten(text: &str, most: usize) -> String {
    first_characters(text, most).replace(char::is_control, " ")
}
