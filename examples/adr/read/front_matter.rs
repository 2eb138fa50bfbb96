//! Front matter, one entry at a time, so that a line of invalid YAML hides no other.

use std::ops::Range;

use yaml_rust2::parser::{Event, Parser};

use super::line::trim;
use super::pattern;

#[derive(Clone)]
pub struct FrontMatter {
    /// From the opening fence to the end of the closing one.
    pub source: Range<usize>,
    /// Where the closing fence begins.
    pub close: usize,
    pub is_toml: bool,
    pub entries: Vec<Entry>,
    /// TOML's table headers, such as `[extra]`.
    pub tables: Vec<Range<usize>>,
    pub comments: Vec<Range<usize>>,
}

#[derive(Clone)]
pub struct Entry {
    pub key: Range<usize>,
    /// The value as written, with its quotes and without its comment.
    pub value: Range<usize>,
}

/// The YAML (`---`) or TOML (`+++`) block that opens `source`.
pub fn parse(source: &str) -> Option<FrontMatter> {
    let opening =
        pattern!(r"(?s)\A\s*(?:<!--.*?-->\s*)?(---|\+\+\+)[ \t]*\r?\n").captures(source)?;
    let fence = opening.get(1)?;
    let mut start = opening.get(0)?.end();
    let mut entries: Vec<Entry> = Vec::new();
    let (mut tables, mut comments) = (Vec::new(), Vec::new());
    for line in source[start..].split_inclusive('\n') {
        let end = start + line.trim_end().len();
        if [fence.as_str(), "..."].contains(&line.trim_end()) {
            for entry in &mut entries {
                let end = entry.value.end;
                entry.value = without_comment(source, trim(source, entry.value.clone()));
                comments.extend(Some(entry.value.end..end).filter(|rest| !rest.is_empty()));
            }
            let is_toml = fence.as_str() == "+++";
            return Some(FrontMatter {
                source: fence.start()..end,
                close: start,
                is_toml,
                entries,
                tables,
                comments,
            });
        }
        if let Some(found) = pattern!(r#"^["']?(\w[\w -]*?)["']?[ \t]*[:=]"#).captures(line) {
            let key = found.get(1)?;
            entries.push(Entry {
                key: start + key.start()..start + key.end(),
                value: start + found[0].len()..end,
            });
        } else if line.trim_start().starts_with('#') {
            comments.push(start..end);
        } else if fence.as_str() == "+++" && line.starts_with('[') {
            tables.push(start..end);
        } else if line.starts_with([' ', '\t', '-', ']']) && end > start {
            entries.last_mut().into_iter().for_each(|entry| entry.value.end = end);
        }
        start += line.len();
    }
    None
}

fn without_comment(source: &str, value: Range<usize>) -> Range<usize> {
    let comment = pattern!(r#"^(?:("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^"'\n].*?)[ \t]+)?#.*$"#);
    match comment.captures(&source[value.clone()]) {
        Some(found) => value.start..value.start + found.get(1).map_or(0, |kept| kept.len()),
        None => value,
    }
}

/// Every key and value in `yaml`, in order and as text. Aliases are not expanded.
pub fn scalars(yaml: &str) -> Result<Vec<String>, yaml_rust2::ScanError> {
    let mut parser = Parser::new_from_str(yaml);
    let mut scalars = Vec::new();
    loop {
        match parser.next_token()?.0 {
            Event::Scalar(text, ..) => scalars.push(text),
            Event::StreamEnd => return Ok(scalars),
            _ => {}
        }
    }
}
