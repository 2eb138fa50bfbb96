//! Writing, confirming and taking back the links between records.

use std::ops::Range;
use std::path::{Component, Path};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::edit::{
    Edit, append, block_end, bullet, edited, fill, first_right, insert, paragraph, sibling,
    under_title,
};
use crate::Outcome;
use crate::read::line::{Kind, whole_lines};
use crate::read::links::{self, IF_ACCEPTED, Reference};
use crate::read::markup::Markup;
use crate::read::name::{Name, Scheme};
use crate::read::outline::{Form, Outline};
use crate::read::record::Record;
use crate::read::words::Key;
use crate::read::{pattern, status};

/// A link that is also safe in YAML and in a table. log4brains needs its text to be the stem.
pub fn link(
    root: &Path,
    (from, from_name): (&Path, &Name),
    (to, to_name): (&Path, &Name),
) -> String {
    const UNSAFE: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'\'')
        .add(b'#')
        .add(b'%')
        .add(b'&')
        .add(b'(')
        .add(b')')
        .add(b':')
        .add(b'<')
        .add(b'>')
        .add(b'?')
        .add(b'\\')
        .add(b'|')
        .add(b'[')
        .add(b']')
        .add(b'`');
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared + 1).map(|_| Component::ParentDir);
    let parts = up.chain(to.components().skip(shared));
    let parts: Vec<_> = parts
        .map(|part| utf8_percent_encode(&part.as_os_str().to_string_lossy(), UNSAFE).to_string())
        .collect();
    let text = to_name.stem.replace(|c: char| !c.is_alphanumeric() && !"-_. ".contains(c), "-");
    let path = parts.join("/");
    let is_sphinx = || {
        from.ancestors()
            .take_while(|it| it.starts_with(root))
            .any(|it| it.join("conf.py").is_file())
    };
    match from_name.markup {
        Markup::Markdown => format!("[{text}]({path})"),
        // Sphinx publishes no `.rst` file to link to, and nothing else knows its `:doc:`.
        Markup::Rst if !path.contains('%') && is_sphinx() => {
            format!(":doc:`{}`", path.rsplit_once('.').map_or(&*path, |(page, _)| page))
        }
        Markup::Rst => format!("`{text} <{path}>`__"),
        Markup::AsciiDoc if path.ends_with(".adoc") => format!("xref:{path}[{text}]"),
        Markup::AsciiDoc => format!("link:{path}[{text}]"),
    }
}

/// Whether one of `references` has the target of `link`.
pub fn holds(name: &Name, references: &[Reference], link: &str) -> bool {
    let lines = name.markup.read(link, 0..link.len()).lines;
    let mut links = lines.iter().flat_map(|line| &line.links);
    links.any(|link| references.iter().any(|it| it.target.as_ref() == Some(&link.target)))
}

/// `source`, saying that it supersedes `link`, with `condition` after that.
pub fn add_supersedes(name: &Name, source: &str, link: &str, condition: &str) -> Outcome<String> {
    let outline = Outline::parse(name.markup, source);
    let value = format!("{link}{condition}");
    let stated = status::statements(&outline);
    let sentence = format!("Supersedes {value}");
    let beside_status = stated.last().and_then(|stated| match stated.field.form {
        Form::Section => {
            // It follows the plain lines after the status, so that it splits no note, and parts
            // no code from the words that introduce it.
            let mut end = stated.field.block.end;
            for field in outline.fields(Key::Status).filter(|it| it.label == stated.field.label) {
                let Some(gap) = source.get(end..field.block.start) else { continue };
                let line = source[field.block.clone()].trim_end();
                if !gap.trim().is_empty() || line.ends_with(':') || line.starts_with('.') {
                    break;
                }
                end = field.block.end;
            }
            Some(insert(source, block_end(source, end, 0, true), &format!("\n\n{sentence}")))
        }
        // log4brains looks for it in a list under `## Links`.
        _ if matches!(name.scheme, Scheme::Dated { .. }) && name.markup == Markup::Markdown => {
            let heading =
                outline.sections().find(|(line, _)| outline.body()[*line].text.trim() == "Links");
            let Some(item) = heading
                .and_then(|(line, _)| outline.body().get(line + 1))
                .filter(|item| item.depth > 0)
            else {
                return Some(match heading {
                    Some((line, _)) => {
                        paragraph(source, &outline.body()[line].source, &format!("- {sentence}"))
                    }
                    None => append(source, &format!("## Links\n\n- {sentence}")),
                });
            };
            let start = whole_lines(source, &item.source).start;
            Some(insert(source, start, &format!("{} {sentence}\n", bullet(&source[start..]))))
        }
        _ => sibling(&outline, stated.field, "supersedes", &value),
    });
    let edits = [
        fill(&outline, Key::Supersedes, &value),
        beside_status,
        Some(under_title(&outline, &sentence)),
        Some(append(source, &sentence)),
    ];
    let status = Record::read(name, source).status;
    let candidates = edits.into_iter().flatten().filter_map(|edit| edited(&outline, vec![edit]));
    first_right(name, candidates, |record| {
        record.status == status && holds(name, &record.supersedes, link)
    })
}

/// `source` without the condition on the links that `is_meant` picks.
pub fn confirm(name: &Name, source: &str, is_meant: &dyn Fn(&Reference) -> bool) -> String {
    let outline = Outline::parse(name.markup, source);
    let claims = links::read(&outline, &status::statements(&outline), Key::Supersedes);
    let conditions = claims
        .iter()
        .filter(|it| is_meant(it))
        .map(|it| (it.source.end..end(source, it), String::new()));
    edited(&outline, conditions.collect()).unwrap_or_else(|| source.to_owned())
}

/// `source`, no longer claiming the links under `key` that `is_meant` picks.
pub fn remove(
    name: &Name,
    source: &str,
    key: Key,
    is_meant: &dyn Fn(&Reference) -> bool,
) -> Outcome<String> {
    // How many links go and how many stay, and the statuses, which must not change.
    let summary = |outline: &Outline| {
        let stated = status::statements(outline);
        let all = links::read(outline, &stated, key);
        let meant = all.iter().filter(|it| is_meant(it)).count();
        (meant, (all.len() - meant, stated.first().map(|it| it.name.clone())), all)
    };
    let mut text = source.to_owned();
    loop {
        let outline = Outline::parse(name.markup, &text);
        let (meant, kept, all) = summary(&outline);
        let Some(first) = all.iter().find(|it| is_meant(it)) else { return Ok(text) };
        let mut candidates = removals(&outline, first, &all)
            .into_iter()
            .filter_map(|edit| edited(&outline, vec![edit]));
        let right = candidates.find(|text| {
            let (left, still_kept, _) = summary(&Outline::parse(name.markup, text));
            left < meant && still_kept == kept
        });
        text = right.ok_or_else(|| {
            format!("no small edit takes back its link to {:?}, so edit it by hand", first.text)
        })?;
    }
}

/// Where `reference` ends, with its condition.
fn end(source: &str, reference: &Reference) -> usize {
    let end = reference.source.end;
    end + if source[end..].starts_with(IF_ACCEPTED) { IF_ACCEPTED.len() } else { 0 }
}

/// The ways to take back `it`, the tidiest first. None removes a word of the author's own.
fn removals(outline: &Outline, it: &Reference, all: &[Reference]) -> Vec<Edit> {
    let source = outline.source;
    let own = it.source.start..end(source, it);
    let mut cuts = Vec::new();

    // One of several.
    let joint = pattern!(r#"^["']?(,|,?\s+(and|&)\s)\s*["']?$"#);
    for other in all.iter().filter(|other| other.label == it.label) {
        let joins =
            |between: Range<usize>| source.get(between).is_some_and(|it| joint.is_match(it));
        cuts.extend(joins(own.end..other.source.start).then_some(own.start..other.source.start));
        cuts.extend(joins(end(source, other)..own.start).then(|| end(source, other)..own.end));
    }

    let line = whole_lines(source, &own);
    let is_last = !source[own.end..line.end].contains(char::is_alphanumeric);
    let follows_label = source
        .get(it.label.end..own.start)
        .is_some_and(|between| pattern!(r#"^[\s:*_="'\[]*(ADR\s*)?$"#).is_match(between));
    let lead = whole_lines(source, &it.label).start..it.label.start;
    let cell = outline
        .body()
        .iter()
        .find(|line| matches!(line.kind, Kind::Cell { .. }) && line.source.contains(&own.start));
    if let Some(cell) = cell {
        cuts.extend((!cell.source.contains(&it.label.start)).then_some(own.clone()));
    } else if is_last && follows_label {
        let says_nothing = pattern!(
            r"(?i)^\W*((note|warning|important)\W+)?(this( adr| decision| record)?( is| was| has been)? )?\W*$"
        );
        cuts.extend(
            says_nothing
                .is_match(&source[lead.clone()])
                .then(|| with_its_gap(source, lead.start..line.end)),
        );
    } else if is_last && !source[line.start..own.start].contains(char::is_alphanumeric) {
        cuts.push(with_its_gap(source, line));
    }
    // The clause in `Accepted, replaces ..`.
    if let Some(joint) = pattern!(r"[,;.]\s+$")
        .find(&source[lead.clone()])
        .filter(|_| follows_label && !it.is_qualified)
    {
        cuts.push(lead.start + joint.start()..own.end);
    }
    let mut edits: Vec<_> = cuts.into_iter().map(|cut| (cut, String::new())).collect();

    let label = &source[it.label.clone()];
    let is_data = outline.front.as_ref().is_some_and(|front| front.source.contains(&own.start));
    if !is_data && pattern!(r"(?i)^(super|replace|obsolete)").is_match(label) {
        let no = if label.starts_with(char::is_uppercase) { "No" } else { "no" };
        edits.push((it.label.clone(), format!("{no} longer {}", label.to_lowercase())));
    }
    edits
}

/// `lines` with their line end, and if they stand alone with the blank line or opener above them.
fn with_its_gap(source: &str, lines: Range<usize>) -> Range<usize> {
    let (before, after) = (&source[..lines.start], &source[lines.end..]);
    let end = lines.end + pattern!(r"^(\r\n|\r|\n)?").find(after).map_or(0, |it| it.len());
    let rest = &source[end..];
    let is_alone = pattern!(r"^(={4,}|\*{4,}|[ \t]*)(\r|\n|$)").is_match(rest)
        && !pattern!(r"^\s*\n[ \t]+\S").is_match(rest);
    let opener =
        pattern!(r"(?:\r?\n)?(\r?\n(?:(?:\.\. \w+::\s*|\[[A-Z]+\]\r?|> \[![A-Z]+\]\r?)\n)?)\z");
    let above = opener
        .captures(before)
        .and_then(|found| found.get(1).filter(|it| it.len() < found[0].len()));
    above.filter(|_| is_alone).map_or(lines.start, |above| above.start())..end
}
