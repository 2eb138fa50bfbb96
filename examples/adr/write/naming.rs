//! What to call a new record: what its neighbours are called, with the next number.

use std::collections::HashMap;
use std::path::Path;

use super::Draft;
use super::style::Style;
use crate::Outcome;
use crate::catalog::{Adr, Catalog};
use crate::read::name::{self, Name, Scheme};

const LONGEST_SLUG: usize = 80;

/// The records to imitate, the best last: of those named and written in the commonest way, the latest
/// that has a status.
pub fn neighbours<'a>(catalog: &'a Catalog, folder: &Path) -> Vec<&'a Adr> {
    let at_top = |adr: &Adr| adr.folder() == folder;
    let any_at_top = catalog.adrs.iter().any(|adr| at_top(adr));
    let neighbours = || catalog.adrs.iter().filter(|adr| !any_at_top || at_top(adr));
    let mut counts = HashMap::<_, usize>::new();
    neighbours().for_each(|adr| *counts.entry(family(&adr.name)).or_default() += 1);
    // A team that has changed its markup has changed it in its latest records.
    let latest: Vec<_> =
        neighbours().rev().filter(|adr| adr.name.scheme != Scheme::Plain).take(3).collect();
    let rank = |adr: &Adr| {
        let alike = latest.iter().filter(|other| other.name.markup == adr.name.markup).count();
        (
            adr.name.scheme != Scheme::Plain,
            counts[&family(&adr.name)],
            alike,
            adr.record.status.is_some(),
        )
    };
    let mut ranked: Vec<_> = neighbours().map(|adr| &**adr).collect();
    ranked.sort_by_cached_key(|adr| rank(adr));
    ranked
}

fn family(name: &Name) -> Option<&str> {
    match &name.scheme {
        Scheme::Numbered { prefix, .. } => Some(prefix),
        _ => None,
    }
}

/// The new record's name, and its path from the folder.
pub fn next(
    catalog: &Catalog,
    folder: &Path,
    model: Option<&Adr>,
    style: &Style,
    draft: &Draft,
) -> Outcome<(Name, String)> {
    let names = || catalog.adrs.iter().map(|adr| &adr.name).chain(&catalog.skipped);
    let numbered = |prefix: &str, width: usize| {
        let is_rival = |name: &&Name| {
            family(name).is_some_and(|other| other.len() <= prefix.len().max("adr-".len()))
        };
        // `9999-template.md` is parked out of the way, and is not the latest record.
        let used = || {
            let records = names().filter(is_rival).filter(|name| !name.is_template());
            records.filter_map(|name| Some(name.number()?.0))
        };
        let is_year = name::years_among(&mut used());
        let last = used().filter(|number| !is_year(*number)).max();
        let is_taken = |number: &u64| {
            names()
                .filter(is_rival)
                .any(|name| name.number().is_some_and(|(taken, _)| taken == *number))
        };
        let number = (last.map_or(1, |last| last + 1)..)
            .find(|number| !is_taken(number))
            .unwrap_or_default();
        format!("{prefix}{number:0width$}")
    };
    let start = match model.map(|model| &model.name.scheme) {
        Some(Scheme::Numbered { prefix, width, .. }) => numbered(prefix, *width),
        Some(Scheme::Dated { dashes: true, .. }) => draft.date.to_string(),
        Some(Scheme::Dated { .. }) => draft.date.strftime("%Y%m%d").to_string(),
        Some(Scheme::Plain) => String::new(),
        None if catalog.folders.log4brains => draft.date.strftime("%Y%m%d").to_string(),
        None => numbered("", 4),
    };
    let old_slug = model.map_or("", |model| model.name.slug());
    let joint = old_slug.chars().next().filter(|c| *c == '_').unwrap_or('-');
    let separator = if old_slug.contains('_') && !old_slug.contains('-') { "_" } else { "-" };
    let page = model.and_then(|model| Some(model.file.split_once('/')?.1));

    // Dated names can collide, and a title such as "Template" would hide its record.
    let slug = slug(&draft.title);
    let endings = std::iter::once(String::new()).chain((2..10_000).map(|nth| format!("-{nth}")));
    let mut candidates = endings.map(|ending| {
        let slug = format!("{slug}{ending}").replace('-', separator);
        let stem = if start.is_empty() { slug } else { format!("{start}{joint}{slug}") };
        (
            Name::parse(&stem).written_in(style.markup),
            page.map_or(format!("{stem}.{}", style.extension), |page| format!("{stem}/{page}")),
        )
    });
    let is_free = |(name, file): &(Name, String)| {
        !name.is_template() && !name.is_index() && folder.join(file).symlink_metadata().is_err()
    };
    candidates
        .find(is_free)
        .ok_or_else(|| "That title makes no file name that reads as a record; reword it.".into())
}

/// Lower-case ASCII words from a title in any script.
fn slug(title: &str) -> String {
    let slug = slug::slugify(title);
    let end = if slug.len() > LONGEST_SLUG {
        slug[..=LONGEST_SLUG].rfind('-').unwrap_or(LONGEST_SLUG)
    } else {
        slug.len()
    };
    if slug.is_empty() { "decision".into() } else { slug[..end].into() }
}
