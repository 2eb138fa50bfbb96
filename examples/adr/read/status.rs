//! Which words of a status field are the status.

use std::ops::Range;

use super::date::Dated;
use super::line::one_line;
use super::markup::Markup;
use super::outline::{Field, Form, Outline};
use super::words::{self, Key, Stage};
use super::{date, pattern};

pub struct Status<'a> {
    pub field: &'a Field,
    /// In lower case.
    pub name: String,
    /// The part of the field's line to replace: the status, and for a retired record the records that retired it.
    pub text: Range<usize>,
    /// Where in the line whatever follows a retired record's `by` begins.
    pub by: Option<usize>,
    /// The date beside it, or the earliest in its log.
    pub date: Option<Dated>,
    pub history: Option<History>,
}

/// How the earlier statuses are kept. They are added to, and never edited.
#[derive(Clone, Copy, PartialEq)]
pub enum History {
    /// `Proposed → Accepted`
    Arrows,
    OldestFirst,
    NewestFirst,
}

/// Every statement of the record's own status, one for each label, the most authoritative first.
pub fn statements<'a>(outline: &'a Outline) -> Vec<Status<'a>> {
    let fields: Vec<_> = outline.fields(Key::Status).collect();
    let under_label = |fields: &[&'a Field]| {
        let mut stated =
            fields.iter().enumerate().filter_map(|(nth, field)| read(outline, field, nth == 0));
        latest(outline, fields).or_else(|| stated.next())
    };
    let mut found: Vec<_> =
        fields.chunk_by(|a, b| a.label == b.label).filter_map(under_label).collect();
    let mut nth = 0;
    found.retain(|Status { field, name, by, .. }| {
        nth += 1;
        let stage = words::stage(name);
        nth == 1
            || match field.form {
                // Beside a status field, a bare `Superseded by ..` is a link and no more.
                Form::Notice => {
                    let is_link = by.is_some()
                        && !outline.line(field).text[..field.text.start]
                            .contains(char::is_alphabetic);
                    matches!(stage, Some(Stage::Retired | Stage::Declined)) && !is_link
                }
                _ => {
                    let is_doubtful = words::is_ambiguous(&outline.source[field.label.clone()]);
                    !field.is_nested && (stage.is_some() || !is_doubtful)
                }
            }
    });
    found
}

/// Where the status begins in a line such as `Note: this ADR has been superseded by ..` or `DEPRECATED`.
pub fn in_notice(text: &str) -> Option<usize> {
    let found = pattern!(
        r"(?xi) ^[^\pL\pN]* (?: (?:note|warning|important|caution|attention|update) [^\pL\pN]+ )?
          (?<subject> (?:this|the) (?:\s+[\w-]+){0,3}? \s+ (?:is|was|has\s+been) (?:\s+now|\s+since)? \s+ )?
          (?<status> \pL+ )"
    )
    .captures(text)?;
    let status = found.name("status")?;
    let is_about_record = found.name("subject").is_none_or(|subject| {
        pattern!(r"(?i)^\w+ ((\w+ )*(adr|decision|record|document|proposal|rfc) )?(is|was|has)")
            .is_match(&one_line(subject.as_str()))
    });
    let rest = &text[status.end()..];
    let is_whole = pattern!(r"^\s*($|[.!。](\s|$))").is_match(rest);
    // `Proposed by Ann` names an author, and `Deprecated APIs are removed` is prose.
    let says_more = pattern!(
        r"(?i)^(\s+(by|durch|par|por|da|door)\s+\S|\s+(in|on|as\s+of|since)\s|\s*[:,;(–—]|\s-\s)"
    );
    let is_over = matches!(words::stage(status.as_str())?, Stage::Retired | Stage::Declined);
    (is_about_record && (is_whole || (is_over && says_more.is_match(rest))))
        .then_some(status.start())
}

/// Whether `text` is nothing, or what a template leaves to be filled in.
pub fn is_placeholder(text: &str) -> bool {
    pattern!(r"(?i)^(n/?a|none|null|nil|[^\pL\pN]*|\{.*|<.*>|\[.*[|/].*\]|\pL+( ?[|/] ?\pL+){2,}.*|\pL+ \| \pL+)$").is_match(text.trim())
}

/// Whether `field` is a status that we know, and not a sentence such as `Pending orders are kept`.
pub fn is_plain(outline: &Outline, field: &Field) -> bool {
    read(outline, field, false).is_some_and(|status| {
        let rest = &outline.line(field).text[status.text.end..field.text.end];
        words::meaning(&status.name).is_some()
            && (!pattern!(r"^\s+\pL").is_match(rest)
                || connector().find(rest).is_some_and(|found| found.start() == 0)
                || date::leading(rest.trim_start()).is_some())
    })
}

/// The latest entry, if `fields` are a log: a table's rows, or lines that each have a status and a date.
fn latest<'a>(outline: &Outline, fields: &[&'a Field]) -> Option<Status<'a>> {
    let leads = |field: &Field| date::leading(outline.text(field)).is_some();
    let is_entry = |status: &Status| {
        let field = status.field;
        field.form == Form::Row
            || leads(field)
            || (status.date.is_some() && is_plain(outline, field))
    };
    let stated = fields.iter().filter_map(|field| read(outline, field, field.form == Form::Row));
    let mut log: Vec<_> = stated.take_while(is_entry).collect();
    let first = log.first()?.field;
    if log.len() == 1 && !(first.form == Form::Section && leads(first)) {
        return None;
    }
    let day = |status: &Status| status.date?.resolve(None);
    let is_dated = log.iter().all(|status| day(status).is_some());
    let mut history = History::OldestFirst;
    if is_dated && day(&log[0]) > day(log.last()?) {
        log.reverse();
        history = History::NewestFirst;
    }
    if is_dated {
        log.sort_by_key(day);
    }
    let date = log[0].date;
    Some(Status { date, history: Some(history), ..log.pop()? })
}

fn connector() -> &'static regex::Regex {
    pattern!(
        r"(?i)\s(by|on|in|at|as|and|but|with|since|for|from|see|per|via|after|until|durch|am|par|le|por|el|em|da|door)(\s|$)"
    )
}

/// `any_word` accepts a status that we do not know, where nothing else could stand.
fn read<'a>(outline: &Outline, field: &'a Field, any_word: bool) -> Option<Status<'a>> {
    let text = outline.text(field);
    if is_placeholder(text) {
        return None;
    }
    let links: Vec<_> = outline
        .links(field)
        .map(|link| link.at.text.start - field.text.start..link.at.text.end - field.text.start)
        .collect();
    let is_known = |word: &&str| words::meaning(word).is_some();
    let steps = pattern!(r"(?:→|⇒|[-=]+>)\s*(\pL+)").captures_iter(text).filter_map(|it| it.get(1));
    let step = steps.filter(|word| is_known(&word.as_str())).last();
    let step =
        step.filter(|_| text.split(|c: char| !c.is_alphabetic()).take(1).any(|it| is_known(&it)));
    let mut from =
        step.map(|word| word.start()).or(date::leading(text).map(|(_, end)| end)).unwrap_or(0);
    from += pattern!(r"^:[a-z_]+:").find(&text[from..]).map_or(0, |emoji| emoji.end());
    let start = from + text[from..].find(char::is_alphabetic)?;
    let limit =
        links.iter().map(|link| link.start).find(|link| *link > start).unwrap_or(text.len());
    let phrase = pattern!(r"^[\pL\pM]+(?:(?:-|\s+)[\pL\pM]+)*").find(&text[start..limit])?.as_str();
    let phrase = connector().find(phrase).map_or(phrase, |connector| &phrase[..connector.start()]);

    let parts: Vec<_> = phrase.split_whitespace().collect();
    let is_sentence =
        pattern!(r"(?i)^(this|the|it|we|see|supersedes|supercedes|replaces|amends)\b")
            .is_match(phrase);
    let word = if is_known(parts.first()?) {
        start..start + parts[0].len()
    } else if is_sentence || parts.len() > 3 {
        let stated = pattern!(
            r"(?i)^(?:this|the)(?:\s+\w+){0,2}\s+(?:is|was|has\s+been)(?:\s+now)?\s+(\w+)$"
        )
        .captures(phrase)?
        .get(1)?;
        is_known(&stated.as_str()).then(|| start + stated.start()..start + stated.end())?
    } else {
        // `Deciders: ..` and `Amended by [..]` are not statuses.
        let is_label = field.form == Form::Section && text[start + phrase.len()..].starts_with(':');
        let stands_alone =
            any_word && (limit == text.len() || field.form != Form::Section) && !is_label;
        (stands_alone || (parts.last().is_some_and(is_known) && !is_label))
            .then_some(start..start + phrase.len())?
    };

    let name = one_line(&text[word.clone()])
        .to_lowercase()
        .replace("superceded", "superseded")
        .replace("superseeded", "superseded");
    let is_retired = name.rsplit(' ').next().and_then(words::stage) == Some(Stage::Retired);
    let by = pattern!(r"(?i)^`?\s+(by|durch|par|por|da|door):?\s+").find(&text[word.end..]);
    // Markdown's code is not a mark that an edit can take along.
    let by = by.filter(|by| outline.markup != Markup::Markdown || !by.as_str().starts_with('`'));
    let by = by.filter(|_| is_retired).map(|by| field.text.start + word.end + by.end());
    let end = by.and_then(|by| successors_end(outline, field, by));
    // A tick or a coloured dot stands for the old status, and goes with it.
    let start =
        if pattern!(r"^([^\x00-\x7F\pL\pN\pP]+|:[a-z_]+:)\s*$").is_match(&text[..word.start]) {
            0
        } else {
            word.start
        };
    let date = match field.form {
        Form::Row => outline.row(outline.line(field)).find_map(|cell| date::find(&cell.text)),
        _ => date::find(text),
    };
    Some(Status {
        field,
        name,
        text: field.text.start + start..end.unwrap_or(field.text.start + word.end),
        by,
        date: date.map(|(date, _)| date),
        history: step.map(|_| History::Arrows),
    })
}

/// The end of `ADR-7` or `[..] and [..]` at `start`, if those are records and the clause says no more.
fn successors_end(outline: &Outline, field: &Field, start: usize) -> Option<usize> {
    let text = &outline.line(field).text[..field.text.end];
    let mut end = start;
    for link in outline.links(field).filter(|link| link.at.text.start >= start) {
        let between = text.get(end..link.at.text.start)?;
        if link.target.contains("://")
            || !pattern!(r"^(?i:ADR)?[\s,&]*(and\s+)?$").is_match(between)
        {
            break;
        }
        end = link.at.text.end.min(text.len());
    }
    if end == start {
        end += pattern!(r"(?i)^(adr[\s#-]*)?[0-9]+[a-z]?\b").find(&text[start..])?.end();
    }
    pattern!(r"^($|[.,;](\s|$)|\s\()").is_match(&text[end..]).then_some(end)
}
