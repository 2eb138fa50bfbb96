//! From a file's name and text to a [`Record`](record::Record). Nothing here touches the disk.
//!
//! `markup` flattens Markdown, reStructuredText or AsciiDoc to the same `line`s. `outline` finds the
//! labelled fields among those, whatever their layout, and `record` interprets the fields with `status`,
//! `links` and `date`. Every step keeps source offsets for `write`.

pub mod date;
pub mod front_matter;
pub mod line;
pub mod links;
pub mod markup;
pub mod name;
pub mod outline;
pub mod record;
pub mod status;
pub mod words;

/// A regular expression, compiled on first use.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*PATTERN
    }};
}
pub(crate) use pattern;
