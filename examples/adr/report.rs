//! The records as text for a model: index lines, search results and exports.

use std::collections::HashSet;

use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use crate::Outcome;
use crate::catalog::{Adr, Catalog};
use crate::read::line::one_line;
use crate::read::markup::Markup;

const LONGEST_TITLE: usize = 300;
const MOST_TAGS: usize = 50;
const MOST_PROBLEMS: usize = 20;
/// Characters shown on each side of a match.
const PASSAGE_MARGIN: usize = 80;

pub fn index_line(adr: &Adr) -> String {
    format!(
        "- {}: {} [{}]",
        adr.file,
        shorten(&adr.record.title),
        shorten(adr.record.status.as_deref().unwrap_or("no status"))
    )
}

pub fn shorten(text: &str) -> String {
    text.char_indices()
        .nth(LONGEST_TITLE)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// The record's tags, with `…` in place of any beyond reason.
pub fn tags(adr: &Adr) -> Vec<String> {
    let more = (adr.record.tags.len() > MOST_TAGS).then(|| "…".to_owned());
    adr.record.tags.iter().take(MOST_TAGS).map(|tag| shorten(tag)).chain(more).collect()
}

/// The names of a team's own fields and sections, quoted, as they come from its files.
pub fn names(names: &[String]) -> String {
    let quoted: Vec<_> =
        names.iter().take(MOST_TAGS).map(|name| format!("\"{}\"", shorten(name))).collect();
    quoted.join(", ")
}

/// `lines`, or `none` if there are none, and then whatever could not be read.
pub fn listing(catalog: &Catalog, lines: impl Iterator<Item = String>, none: &str) -> String {
    let text = lines.collect::<Vec<_>>().join("\n");
    format!("{}{}", if text.is_empty() { none } else { &text }, problems(catalog))
}

pub fn problem_list(catalog: &Catalog) -> Vec<String> {
    let more = catalog.problems.len().saturating_sub(MOST_PROBLEMS);
    let more = (more > 0).then(|| format!("{more} more problems are not shown"));
    catalog.problems.iter().take(MOST_PROBLEMS).cloned().chain(more).collect()
}

pub fn problems(catalog: &Catalog) -> String {
    let warnings: String =
        problem_list(catalog).iter().map(|problem| format!("\nWarning: {problem}.")).collect();
    if warnings.is_empty() { warnings } else { format!("\n{warnings}") }
}

pub fn index(catalog: &Catalog) -> String {
    listing(catalog, catalog.adrs.iter().map(|adr| index_line(adr)), "No ADRs yet.")
}

pub fn timeline(catalog: &Catalog) -> String {
    let lines = catalog.by_date().into_iter().map(|(date, index)| {
        let adr = &catalog.adrs[index];
        format!("{} ({})", index_line(adr), date.map_or("undated".into(), |date| date.to_string()))
    });
    listing(catalog, lines, "No ADRs yet.")
}

pub fn tagged(catalog: &Catalog, tag: &str) -> String {
    let fold = |tag: &str| one_line(tag).trim_start_matches('#').to_lowercase();
    let wanted = fold(tag);
    // log4brains separates tags with spaces too.
    let fits = |tag: String| {
        tag == wanted || (catalog.folders.log4brains && tag.split(' ').any(|word| word == wanted))
    };
    let found: Vec<_> = catalog
        .adrs
        .iter()
        .filter(|adr| adr.record.tags.iter().any(|tag| fits(fold(tag))))
        .collect();
    listing(
        catalog,
        found.into_iter().map(|adr| index_line(adr)),
        &format!("No ADRs have the tag {:?}.", shorten(tag)),
    )
}

/// The records that hold `query` as a phrase, or failing that all of its words. Comments do not count.
pub fn search(catalog: &Catalog, query: &str) -> Outcome<String> {
    let words: Vec<_> = query.split_whitespace().collect();
    if words.is_empty() {
        return Err("The query is blank. Give a word or a phrase to look for.".into());
    }
    let holding = |patterns: &[Regex]| -> Vec<_> {
        let hits = catalog.adrs.iter().filter_map(|adr| {
            let find = |pattern: &Regex| {
                [adr.record.uncommented.as_ref().unwrap_or(&adr.content.text), &adr.record.title]
                    .into_iter()
                    .find_map(|text| Some((text, pattern.find(text)?.range())))
            };
            let first = find(&patterns[0])?;
            patterns[1..].iter().all(|pattern| find(pattern).is_some()).then_some((adr, first))
        });
        hits.collect()
    };
    let mut hits = holding(&[phrase(&words)?]);
    let mut heading = format!("Found {} ADR(s):", hits.len());
    if hits.is_empty() && words.len() > 1 {
        hits = holding(&words.iter().map(|word| phrase(&[word])).collect::<Outcome<Vec<_>>>()?);
        heading = format!(
            "Found {} ADR(s): none has the phrase, but each has all its words.",
            hits.len()
        );
    }
    if hits.is_empty() {
        return Ok(format!("Found 0 ADR(s).{}", problems(catalog)));
    }
    let lines = hits.into_iter().map(|(adr, (text, found))| {
        let start = text[..found.start]
            .char_indices()
            .rev()
            .take(PASSAGE_MARGIN)
            .last()
            .map_or(0, |(at, _)| at);
        let end = text[found.end..]
            .char_indices()
            .nth(PASSAGE_MARGIN)
            .map_or(text.len(), |(at, _)| found.end + at);
        let dots = |is_cut| if is_cut { "…" } else { "" };
        format!(
            "{}\n  > {}{}{}",
            index_line(adr),
            dots(start > 0),
            one_line(&text[start..end]),
            dots(end < text.len())
        )
    });
    Ok(format!("{heading}\n{}", listing(catalog, lines, "")))
}

/// Matches `words` in any letter case, across line breaks, with accents composed or not.
fn phrase(words: &[&str]) -> Outcome<Regex> {
    let either = |word: &&str| {
        format!(
            "(?:{}|{})",
            regex::escape(&word.nfc().collect::<String>()),
            regex::escape(&word.nfd().collect::<String>())
        )
    };
    let pattern = words.iter().map(either).collect::<Vec<_>>().join(r"\s+");
    RegexBuilder::new(&pattern)
        .case_insensitive(true)
        .build()
        .map_err(|error| format!("Cannot search for that: {error}"))
}

pub fn table(catalog: &Catalog) -> String {
    let rows = catalog.adrs.iter().map(|adr| {
        let date = catalog.date(adr).map(|date| date.to_string()).unwrap_or_default();
        let cells = [
            &adr.name.id,
            &adr.record.title,
            adr.record.status.as_deref().unwrap_or_default(),
            &date,
            &adr.record.tags.join(", "),
        ];
        format!("| {} |", cells.map(|cell| Markup::Markdown.escape(&shorten(cell))).join(" | "))
    });
    format!(
        "| ID | Title | Status | Date | Tags |\n|---|---|---|---|---|\n{}",
        listing(catalog, rows, "")
    )
}

pub fn graph(catalog: &Catalog) -> String {
    let mut drawn = HashSet::new();
    let mut node = |index: usize| {
        let adr = &catalog.adrs[index];
        let status =
            adr.record.status.as_ref().map(|status| format!(" ({status})")).unwrap_or_default();
        drawn.insert(index).then(|| {
            format!(
                "    adr{index}[\"{}\"]",
                mermaid_text(&format!("{}: {}{status}", adr.name.id, shorten(&adr.record.title)))
            )
        })
    };
    // Linked records come first, so that the first page of a long graph has them.
    let mut lines = Vec::new();
    for (new, old) in catalog.supersessions() {
        lines.extend(
            [node(old), node(new), Some(format!("    adr{new} -->|supersedes| adr{old}"))]
                .into_iter()
                .flatten(),
        );
    }
    lines.extend((0..catalog.adrs.len()).filter_map(node));
    format!("```mermaid\ngraph TD\n{}\n```{}", lines.join("\n"), problems(catalog))
}

/// Mermaid's entity codes for all that could end a label, or start markup or a directive in it.
fn mermaid_text(text: &str) -> String {
    let code = |c: char| {
        if "\"#%&;<>[]`\\|{}$*".contains(c) { format!("#{};", c as u32) } else { c.to_string() }
    };
    one_line(text).chars().map(code).collect()
}
