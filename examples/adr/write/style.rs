//! What a team's records have in common: the files to imitate, and their own fields and sections.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::edit;
use crate::catalog::{Adr, Catalog};
use crate::read::line::one_line;
use crate::read::markup::Markup;
use crate::read::name::Name;
use crate::read::outline::{Field, Form, Outline};
use crate::read::pattern;
use crate::read::words::Key;
use crate::store::Store;
use crate::{disk, folder};

/// How many of the latest records show what is usual.
const RECENT: usize = 5;

/// A record or a template to imitate.
pub struct Sample {
    pub name: Name,
    /// With line feeds, whatever `line_end` the file has.
    pub text: String,
    pub line_end: String,
    is_template: bool,
}

/// A field or section of the team's own, such as `Deciders`.
pub struct Part {
    pub name: String,
    pub place: Place,
    /// False for the tags and links, which come from other arguments.
    pub is_fillable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// An index into the outline's fields.
    Field(usize),
    /// The line of a heading.
    Section(usize),
}

pub struct Style {
    pub markup: Markup,
    /// For a folder that has no record to take it from.
    pub extension: String,
    /// The layouts to try: the template, a record, and our own.
    pub samples: Vec<Sample>,
    /// The parts that most of the recent records have, as slugs.
    usual: HashSet<String>,
    /// How many records that is drawn from.
    witnesses: usize,
}

impl Sample {
    fn new(name: &Name, text: &str, is_template: bool) -> Self {
        let line_end = edit::line_end(text, 0).to_owned();
        // A hint such as `<!-- optional -->` is not part of the layout.
        let text = pattern!(r"(?m)[ \t]+<!--.*-->[ \t]*$")
            .replace_all(&edit::unix_lines(text), "")
            .into_owned();
        Self { name: name.clone(), text, line_end, is_template }
    }

    /// A template as if it were the first record, with the tools' blanks for a number filled in.
    fn template(markup: Markup, text: &str) -> Self {
        let blank = pattern!(r"NUMBER|\{+\s*(?i:id|number)\s*\}+|\b(N{3,5}|X{3,5})\b");
        let text = blank.replace_all(text, |found: &regex::Captures| {
            format!("{:01$}", 1, found.get(1).map_or(1, |digits| digits.len()))
        });
        Self::new(
            &Name::parse("1").written_in(markup),
            &text.replace("\nSTATUS", "\nProposed"),
            true,
        )
    }

    pub fn outline(&self) -> Outline<'_> {
        Outline::parse(self.name.markup, &self.text)
    }

    fn slugs(&self) -> HashSet<String> {
        candidates(&self.outline()).iter().map(|part| slug::slugify(&part.name)).collect()
    }
}

impl Style {
    /// The style of `folder`, whose `neighbours` are in order with the best model last.
    pub fn of(store: &Store, catalog: &Catalog, folder: &Path, neighbours: &[&Adr]) -> Self {
        let markup = neighbours.last().map(|adr| adr.name.markup);
        let recent =
            neighbours.iter().rev().filter(|adr| Some(adr.name.markup) == markup).take(RECENT);
        let recent: Vec<_> = recent
            .map(|adr| {
                (adr.record.status.is_some(), Sample::new(&adr.name, &adr.content.text, false))
            })
            .collect();
        let (mut counts, witnesses) = (HashMap::<_, usize>::new(), recent.len());
        for slug in recent.iter().flat_map(|(_, sample)| sample.slugs()) {
            *counts.entry(slug).or_default() += 1;
        }
        let seen: HashSet<_> = counts.keys().cloned().collect();
        let usual: HashSet<_> =
            seen.iter().filter(|slug| counts[*slug] * 2 > witnesses).cloned().collect();
        let record = recent.into_iter().rev().max_by_key(|(has_status, sample)| {
            (*has_status, sample.slugs().intersection(&usual).count())
        });

        // Of templates in several languages or lengths, the one that the records follow.
        let headings = |sample: &Sample| -> HashSet<String> {
            let outline = sample.outline();
            outline.sections().map(|(line, _)| slug::slugify(&outline.body()[line].text)).collect()
        };
        let followed = record.as_ref().map(|(_, record)| headings(record)).unwrap_or_default();
        let templates = folder::templates(store.root(), &catalog.folders, folder)
            .into_iter()
            .filter_map(|path| {
                let own =
                    Markup::of(&path).filter(|own| markup.is_none_or(|markup| markup == *own))?;
                let sample = Sample::template(own, &disk::read(&path).ok()?.text);
                (!headings(&sample).is_empty()).then_some((path, sample))
            });
        let template = templates.rev().max_by_key(|(_, sample)| {
            (
                headings(sample).intersection(&followed).count(),
                sample.slugs().intersection(&seen).count(),
            )
        });

        let path =
            neighbours.last().map(|adr| &adr.path).or(template.as_ref().map(|(path, _)| path));
        let markup = path.and_then(|path| Markup::of(path)).unwrap_or(Markup::Markdown);
        let extension =
            path.and_then(|path| path.extension()?.to_str()).unwrap_or("md").to_lowercase();
        let own = Sample::template(markup, built_in(markup, catalog.folders.log4brains));
        let samples = template.map(|it| it.1).into_iter().chain(record.map(|it| it.1)).chain([own]);
        Self { markup, extension, samples: samples.collect(), usual, witnesses }
    }

    /// A real record, which shows what a template's blanks become.
    pub fn record(&self) -> Option<&Sample> {
        self.samples.iter().find(|sample| !sample.is_template)
    }

    /// The parts of `sample` that are the team's. A heading that only one record has is its content.
    pub fn parts(&self, sample: &Sample, outline: &Outline) -> Vec<Part> {
        let levels: HashMap<_, _> = outline.sections().collect();
        let top = levels.values().min();
        let mut parts = candidates(outline);
        parts.retain(|part| {
            let is_usual = self.usual.contains(&slug::slugify(&part.name));
            match part.place {
                _ if sample.is_template => true,
                Place::Field(nth) if outline.fields[nth].key == Key::Tags => false,
                Place::Field(nth) if outline.fields[nth].form == Form::Cell => true,
                Place::Field(_) => is_usual && (part.is_fillable || self.witnesses > 1),
                Place::Section(line) => {
                    is_usual && (levels.get(&line) == top || self.witnesses > 1)
                }
            }
        });
        parts
    }

    /// What `create_adr` can fill besides the three standard sections.
    pub fn fillable(&self) -> Vec<String> {
        let parts = self.parts(&self.samples[0], &self.samples[0].outline());
        names(parts.iter())
    }
}

/// The distinct names of the `parts` that can be filled.
pub fn names<'a>(parts: impl Iterator<Item = &'a Part>) -> Vec<String> {
    let mut seen = HashSet::new();
    let distinct = parts.filter(|part| part.is_fillable && seen.insert(slug::slugify(&part.name)));
    distinct.map(|part| part.name.clone()).collect()
}

/// Whether `field` is for a site generator or the markup's processor, and not for a reader.
pub fn is_setting(outline: &Outline, field: &Field) -> bool {
    let label = &outline.source[field.label.clone()];
    match field.form {
        Form::FrontMatter => pattern!(
            r"^(parent|grand_parent|layout|type|template|nav_order|sidebar_position|weight|id|slug|description|permalink|url|aliases|redirect_from|sidebar_label)$"
        )
        .is_match(label),
        _ => outline.source[..field.label.start].ends_with(':') && pattern!(
            r"^(toc.*|sect.*|icons|source-.*|images.*|doctype|experimental|nofooter|xrefstyle|page-layout|jbake-(type|status|menu)|lang|numbered|stem|id(prefix|separator)|orphan)$"
        )
        .is_match(label),
    }
}

/// The fields and sections that `create_adr` has no argument of its own for.
fn candidates(outline: &Outline) -> Vec<Part> {
    // No real form has more, and this bounds the work that a huge record can cause.
    const MOST_SECTIONS: usize = 200;
    let mut parts = Vec::new();
    for (nth, field) in outline.fields.iter().enumerate() {
        let name = one_line(&outline.source[field.label.clone()]);
        let is_label = match field.form {
            Form::FrontMatter | Form::Cell => !name.is_empty(),
            // `Note: ..`, `See https://..` and a sentence that ends in a colon are prose.
            Form::Line => {
                pattern!(r"^\pL[\pL\pM\pN()/&'_-]*( [\pL\pM\pN()/&'_-]+){0,3}$").is_match(&name)
                    && !pattern!(r"(?i)^(note|warning|important|update|todo)$|https?$")
                        .is_match(&name)
            }
            _ => false,
        };
        let is_fillable = match field.key {
            Key::Supersedes | Key::SupersededBy | Key::Tags => false,
            Key::Status | Key::Title => continue,
            Key::Date if outline.is_first(field) => continue,
            _ => true,
        };
        if is_label && !field.is_nested && !is_setting(outline, field) {
            parts.push(Part { name, place: Place::Field(nth), is_fillable });
        }
    }
    let standard = [Key::Context, Key::Decision, Key::Consequences].map(|key| outline.section(key));
    let after_title = outline.title().map_or(0, |title| title.source.end);
    let mut skipped_level = usize::MAX;
    for (line, level) in outline.sections().take(MOST_SECTIONS) {
        let heading = &outline.body()[line];
        if level > skipped_level {
            continue;
        }
        // `{title of option 1}` stands for a heading, and so do all that are below it.
        let is_blank =
            pattern!(r"(?i)[{\[<…]|^\W*$|^(option|alternative) \w\b").is_match(&heading.text);
        skipped_level = if is_blank { level } else { usize::MAX };
        let is_taken = standard.iter().flatten().any(|(own, _)| *own == line)
            || outline.field_headings.iter().any(|(_, own)| *own == line)
            || outline.fields.iter().any(|field| heading.source.contains(&field.label.start));
        if !is_blank && !is_taken && heading.source.start >= after_title {
            let name = one_line(&heading.text).trim_end_matches(':').to_owned();
            parts.push(Part { name, place: Place::Section(line), is_fillable: true });
        }
    }
    parts
}

/// What a folder with nothing to imitate gets.
fn built_in(markup: Markup, log4brains: bool) -> &'static str {
    match markup {
        Markup::Markdown if log4brains => {
            "# Example\n\n- Status: proposed\n- Date: 2000-01-01\n\n## Context and Problem Statement\n\n## Decision Outcome\n"
        }
        Markup::Markdown => {
            "# 1. Example\n\n**Date:** 2000-01-01\n\n**Status:** proposed\n\n## Context\n\n## Decision\n\n## Consequences\n"
        }
        Markup::Rst => {
            "1. Example\n==========\n\n:Date: 2000-01-01\n:Status: proposed\n\nContext\n-------\n"
        }
        Markup::AsciiDoc => "= 1. Example\n\nDate:: 2000-01-01\nStatus:: proposed\n\n== Context\n",
    }
}
