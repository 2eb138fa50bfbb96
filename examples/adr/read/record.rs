//! What a record says about itself. Nothing is invented: what the file lacks stays `None`.

use std::collections::HashSet;

use super::date::{self, Dated, Order};
use super::line::{Kind, Line, one_line};
use super::links::{self, Reference};
use super::name::{Name, Scheme};
use super::outline::Outline;
use super::words::{self, Key, Stage};
use super::{pattern, status};

pub struct Record {
    pub title: String,
    pub status: Option<String>,
    /// A different status that another of its fields states.
    pub other_status: Option<String>,
    /// Whether its status is still a template's list of choices.
    pub is_unfilled: bool,
    /// Its text without its comments, if it has any.
    pub uncommented: Option<String>,
    pub date: Option<Dated>,
    /// The order of day and month that the file's own dates prove.
    pub order: Option<Order>,
    /// A date field that names no real day, such as `2023-02-30`.
    pub impossible_date: Option<String>,
    pub tags: Vec<String>,
    pub supersedes: Vec<Reference>,
    pub superseded_by: Vec<Reference>,
    /// Whether it has sections for both a context and a decision.
    pub has_sections: bool,
}

impl Record {
    pub fn read(name: &Name, text: &str) -> Self {
        let outline = Outline::parse(name.markup, text);
        let stated = status::statements(&outline);
        let superseded_by = links::read(&outline, &stated, Key::SupersededBy);
        // A record with no status that names its successor has said enough.
        let implied = superseded_by.iter().any(|it| !it.is_qualified).then(|| "superseded".into());
        let status = stated.first().map(|first| first.name.clone()).or(implied);
        let sense = |name: &str| words::meaning(name).map_or(name.to_owned(), String::from);
        let other = stated.iter().find(|other| sense(&other.name) != sense(&stated[0].name));
        let has = |key| outline.section(key).is_some();
        let (date, order) = read_date(name, &outline);
        Self {
            title: read_title(name, &outline),
            has_sections: has(Key::Context) && has(Key::Decision),
            is_unfilled: status.is_none()
                && outline.fields(Key::Status).any(|it| outline.text(it).contains(['|', '/', '{'])),
            status,
            other_status: other.map(|other| other.name.clone()),
            uncommented: uncommented(&outline),
            date,
            order,
            impossible_date: outline.fields(Key::Date).next().and_then(|field| {
                let text = outline.text(field);
                let written = pattern!(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}").find(text)?;
                date::find(text).is_none().then(|| written.as_str().to_owned())
            }),
            tags: split_tags(outline.fields(Key::Tags).flat_map(|field| outline.items(field))),
            supersedes: links::read(&outline, &stated, Key::Supersedes),
            superseded_by,
        }
    }

    /// Whether its status is `wanted`, as written or in English.
    pub fn has_status(&self, wanted: &str) -> bool {
        self.status.as_deref().is_some_and(|it| it == wanted || words::meaning(it) == Some(wanted))
    }

    pub fn stage(&self) -> Option<Stage> {
        words::stage(self.status.as_deref()?)
    }

    /// Whether the content alone suggests a decision.
    pub fn reads_as_decision(&self) -> bool {
        self.has_sections || self.status.as_deref().and_then(words::meaning).is_some()
    }
}

fn uncommented(outline: &Outline) -> Option<String> {
    let (mut text, mut copied) = (String::new(), 0);
    for comment in &outline.comments {
        text += &outline.source[copied..comment.start.max(copied)];
        copied = comment.end.max(copied);
    }
    (copied > 0).then(|| text + &outline.source[copied..])
}

fn read_title(name: &Name, outline: &Outline) -> String {
    let heading = outline.title().map(|line| one_line(&line.text));
    let labelled =
        outline.fields(Key::Title).filter_map(|field| outline.items(field).into_iter().next());
    let titles = heading
        .into_iter()
        .chain(labelled)
        .map(|title| title[title_prefix(name, &title)..].to_owned());
    let from_name = [one_line(&name.slug().replace(['-', '_'], " ")), name.id.clone()];
    titles.chain(from_name).find(|title| !title.is_empty()).unwrap_or_default()
}

/// The length of the `1. `, `ADR 001: ` or the like that begins `title`.
pub fn title_prefix(name: &Name, title: &str) -> usize {
    let label = pattern!(
        r"(?xi) ^(?: \[? (?: (?:[a-z]+-)*m?adr(?:-[a-z]+)?? | architectur(?:e|al)\sdecision\srecord | decision(?:\srecord)? )
                     (?: [-\s\#_:]* [0-9]{1,5}[a-z]? \]? (?:\s*[-:.–—|：]\s+|[:：]|\s+|$) | \]? \s*(?:[:：]|\s[-–—])\s* )
                   | \[?\#? [0-9]{1,5}[a-z]? (?:[.:)\]]|\s[-–—])\s+
                   | title:\s+ )"
    );
    if let Some(found) = label.find(title) {
        return found.end();
    }
    // The record's own id, perhaps after the project's name.
    let is_distinct = name.number().is_some() && name.id.len() > 2;
    let own = title
        .find(&name.id)
        .filter(|at| is_distinct && (*at == 0 || pattern!(r" [-–—] $").is_match(&title[..*at])));
    own.and_then(|at| {
        Some(
            at + name.id.len()
                + pattern!(r"^\s*[-:.–—\s]\s*").find(&title[at + name.id.len()..])?.end(),
        )
    })
    .unwrap_or(0)
}

fn read_date(name: &Name, outline: &Outline) -> (Option<Dated>, Option<Order>) {
    let dates =
        |key| outline.fields(key).filter_map(|field| Some(date::find(outline.text(field))?.0));
    let named = match name.scheme {
        Scheme::Dated { date, .. } => Some(date),
        _ => None,
    };
    // A line under the title that holds a date and little else.
    let header = outline.sections().next().map_or(0, |(line, _)| line);
    let is_bare =
        |line: &&Line| line.text.len() < 24 && !line.text.contains(':') && line.kind == Kind::Text;
    let bare = outline.body()[..header]
        .iter()
        .filter(is_bare)
        .filter_map(|line| Some(date::find(&line.text)?.0));
    let all: Vec<_> = dates(Key::Date)
        .chain(named.map(|date| Dated::Certain(date, None)))
        .chain(dates(Key::Changelog))
        .chain(bare)
        .chain(status::statements(outline).first().and_then(|status| status.date))
        .collect();
    let matches_name = |order: &Order| {
        named.is_some()
            && matches!(all[0], Dated::Ambiguous { .. })
            && all[0].resolve(Some(*order)) == named
    };
    let by_name = [Order::DayFirst, Order::MonthFirst].into_iter().filter(matches_name);
    (
        all.first().copied(),
        date::agreed(all.iter().filter_map(|dated| dated.order()).chain(by_name)),
    )
}

/// The distinct tags in `items`, each of which may be a list such as `a, b` or `#a #b`.
pub fn split_tags(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut tags = Vec::new();
    let mut seen = HashSet::new();
    for item in items {
        let is_marked = item.split(' ').all(|word| word.starts_with(['#', '`']));
        for tag in item.split(|c| matches!(c, ',' | '、' | '，') || (c == ' ' && is_marked)) {
            let tag = tag.trim_start_matches([' ', '#', '`']).trim_end_matches([' ', '`']);
            let is_blank = pattern!(r"(?i)^(n/a|none|null|[-~–—]?|\{.*\}|\[.*\])$").is_match(tag);
            if !is_blank && seen.insert(tag.to_lowercase()) {
                tags.push(tag.to_owned());
            }
        }
    }
    tags
}
