//! What a record says that it supersedes, or is superseded by.

use std::ops::Range;

use super::line::{Kind, Line};
use super::outline::{Field, Form, Outline};
use super::pattern;
use super::status::Status;
use super::words::{self, Key};

/// Follows the link from a proposal to the record that it would replace.
pub const IF_ACCEPTED: &str = " (if accepted)";

/// Another record, as this one refers to it.
#[derive(Clone)]
pub struct Reference {
    pub target: Option<String>,
    pub text: String,
    /// The source of the link or id.
    pub source: Range<usize>,
    /// The source of the `Supersedes` or the like that it follows.
    pub label: Range<usize>,
    /// Whether the sentence goes on, as in `Supersedes ADR-1 for batch jobs`.
    pub is_qualified: bool,
    /// Whether [`IF_ACCEPTED`] follows it.
    pub is_conditional: bool,
}

/// The records named in a field with this label, or by a line that begins with it.
pub fn read(outline: &Outline, stated: &[Status], key: Key) -> Vec<Reference> {
    let mut found = Vec::new();
    for field in outline.fields(key) {
        if field.form == Form::FrontMatter && outline.links(field).count() == 0 {
            found.extend(in_front_matter(outline, field));
        } else {
            found.extend(references(outline.line(field), field.text.start, &field.label));
        }
    }
    // An entry in a history stops counting once a later one brings the record back.
    let is_past = |line: &Line| {
        let mut logs = stated.iter().filter(|it| it.history.is_some() && it.by.is_none());
        key == Key::SupersededBy
            && logs.any(|log| {
                let mut entries =
                    outline.fields(Key::Status).filter(|it| it.label == log.field.label);
                words::meaning(&log.name) != Some("superseded")
                    && entries.any(|entry| std::ptr::eq(outline.line(entry), line))
            })
    };
    let fields = outline.fields(Key::Status).map(|field| (outline.line(field), field.text.start));
    let statuses = stated.iter().map(|status| (outline.line(status.field), status.text.start));
    let body = outline.body().iter().filter(|line| line.kind == Kind::Text).map(|line| (line, 0));
    for (line, start) in fields.chain(statuses).chain(body) {
        if let Some(label) = label(&line.text, start, key).filter(|_| !is_past(line)) {
            found.extend(references(line, label.end, &line.source_within(&label)));
        }
    }
    found.sort_by_key(|reference| reference.source.start);
    found.dedup_by(|a, b| a.source == b.source && a.text == b.text);
    found
}

fn in_front_matter(outline: &Outline, field: &Field) -> Vec<Reference> {
    let (mut found, mut from) = (Vec::new(), field.source.start);
    for item in outline.items(field) {
        for id in bare_ids(&item).into_iter().map(|id| &item[id]) {
            let at = outline.source[from..field.source.end].find(id);
            let source = at.map_or(field.source.clone(), |at| from + at..from + at + id.len());
            from = source.end;
            let (text, label) = (id.to_owned(), field.label.clone());
            found.push(Reference {
                target: None,
                text,
                source,
                label,
                is_qualified: false,
                is_conditional: false,
            });
        }
    }
    found
}

/// The label, if `text[start..]` begins `Supersedes`, `This ADR is superseded by` or `Accepted, replaces`.
fn label(text: &str, start: usize, key: Key) -> Option<Range<usize>> {
    let opening = pattern!(
        r"(?i)^[^\pL]*(?:(?:note|accepted|proposed|rejected|deprecated|superseded)[:.,;]\s+\(?)?(?:this(?:\s+(?:adr|decision|record|document|proposal))?(?:\s+(?:is|was|has\s+been))?(?:\s+(?:now|since))?\s+)?"
    );
    let start = start + opening.find(&text[start..])?.end();
    let ends =
        pattern!("[ :]+").find_iter(&text[start..]).take(3).map(|gap| start..start + gap.start());
    ends.into_iter().find(|label| words::key(&text[label.clone()]) == key)
}

/// The links that follow `start` at once, or else the ids that do.
fn references(line: &Line, start: usize, label: &Range<usize>) -> Vec<Reference> {
    let mut end = start;
    let mut found = Vec::new();
    for link in line.links.iter().filter(|link| link.at.text.start >= start) {
        if !pattern!(r"(?i)^(\s\(if accepted\))?[\s:,&]*(and\s+)?(ADR\s*)?$")
            .is_match(line.text.get(end..link.at.text.start).unwrap_or("-"))
        {
            break;
        }
        end = link.at.text.end;
        found.push((link.at.text.clone(), Some(link.target.clone())));
    }
    let more = pattern!(r"^(,|\sand\s)").find(&line.text[end..]).map(|joint| end + joint.end());
    if let Some(start) = if found.is_empty() { Some(start) } else { more } {
        let ids = bare_ids(&line.text[start..]).into_iter();
        found.extend(ids.map(|id| (start + id.start..start + id.end, None)));
    }
    let rest = found.last().map_or("", |(text, _)| &line.text[text.end..]);
    let is_qualified = pattern!(r"(?i)^,?\s+\pL|^\s+\((partial|in part|only)").is_match(rest);
    let reference = |(text, target): (Range<usize>, _)| Reference {
        target,
        source: line.source_around(&text),
        is_conditional: line.text[text.end..].starts_with(IF_ACCEPTED),
        text: line.text[text].to_owned(),
        label: label.clone(),
        is_qualified,
    };
    found.into_iter().map(reference).collect()
}

/// Where the ids are in `ADR-3, ADR-4 and 0007`. The number in `Replaces 3 servers` is none.
fn bare_ids(text: &str) -> Vec<Range<usize>> {
    let id = pattern!(
        r"(?i)^[\s:\[]*(?:(adr[\s#-]*[0-9]+[a-z]?|0[0-9]+[a-z]?)\b|([\w-]*[0-9][\w-]*)(?:\.(?:md|rst|adoc))?[\].\s]*$)"
    );
    let joints = pattern!(r",|\sand\s|$").find_iter(text);
    let mut next = 0;
    let ids = joints.map_while(|joint| {
        let start = std::mem::replace(&mut next, joint.end());
        let id = id.captures(&text[start..joint.start()])?.iter().skip(1).flatten().next()?;
        Some(start + id.start()..start + id.end())
    });
    ids.collect()
}
