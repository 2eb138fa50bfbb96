//! All the records at one moment: their order, their ids and the links between them.

mod links;

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;

use crate::folder::{self, Folders};
use crate::read::date::{self, Order};
use crate::read::name::{self, Name, Scheme};
use crate::read::pattern;
use crate::read::record::Record;
use crate::read::words::Stage;
use crate::{Outcome, disk};

const UNNUMBERED: &str =
    "has a status but is not listed; number it, or give it Context and Decision sections";

/// How a file's name begins.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    Digits(usize),
    Unpadded,
    Year,
    Dated,
}

/// One file in the folder.
pub struct Adr {
    pub path: PathBuf,
    /// The path from the project's root.
    pub shown: String,
    pub file: String,
    pub name: Name,
    pub record: Record,
    pub is_record: bool,
    pub content: disk::Text,
}

impl Adr {
    /// Where it is, or for `0007-slug/README.md` where its own folder is.
    pub fn folder(&self) -> &Path {
        self.path.ancestors().nth(self.file.split('/').count()).unwrap_or(&self.path)
    }

    /// What it may be called, the least ambiguous first.
    pub fn spellings(&self) -> impl Iterator<Item = String> {
        let number = self.name.number().map(|(number, letter)| format!("{number}{letter}"));
        [&self.shown, &self.file, &self.name.stem, &self.name.id].into_iter().cloned().chain(number)
    }
}

pub struct Catalog {
    pub folders: Folders,
    pub adrs: Vec<Arc<Adr>>,
    /// Templates and unreadable files, whose numbers are taken all the same.
    pub skipped: Vec<Name>,
    pub problems: Vec<String>,
    order: Option<Order>,
    /// Each spelling in lower case, and the records that answer to it.
    spellings: OnceCell<HashMap<String, Vec<usize>>>,
}

impl Catalog {
    pub fn new(folders: Folders) -> Self {
        Self {
            folders,
            adrs: Vec::new(),
            skipped: Vec::new(),
            problems: Vec::new(),
            order: None,
            spellings: OnceCell::new(),
        }
    }

    pub fn add(&mut self, adr: &Arc<Adr>) {
        if adr.is_record {
            return self.adrs.push(adr.clone());
        }
        if adr.record.status.is_some() && !adr.name.is_template() {
            self.problems.push(format!("{} {UNNUMBERED}", adr.shown));
        }
        self.skipped.push(adr.name.clone())
    }

    /// Leaves out, with a warning, the files that only look like records.
    fn drop_strays(&mut self) {
        let is_year =
            name::years_among(&mut self.adrs.iter().filter_map(|adr| Some(adr.name.number()?.0)));
        // `9-a` and `10-b` are named alike, and so are `099-a` and `100-b`.
        let shapes = |adr: &Adr| match &adr.name.scheme {
            Scheme::Numbered { number, .. } if is_year(*number) => [Shape::Year; 2],
            Scheme::Numbered { number, width, .. } => {
                let is_padded = number.checked_ilog10().unwrap_or(0) as usize + 1 < *width;
                [
                    Shape::Digits(*width),
                    if is_padded { Shape::Digits(*width) } else { Shape::Unpadded },
                ]
            }
            _ => [Shape::Dated; 2],
        };
        let is_sure = |adr: &Adr| adr.record.status.is_some() || adr.record.has_sections;
        let named = || self.adrs.iter().filter(|adr| adr.name.scheme != Scheme::Plain);
        let any_named = named().next().is_some();
        let usual: HashSet<_> =
            named().filter(|adr| is_sure(adr)).flat_map(|adr| shapes(adr)).collect();
        // Of a folder's `README.md` and `index.md`, the one that reads as a decision.
        let mut candidates: Vec<_> =
            self.adrs.iter().filter(|adr| adr.file.contains('/')).collect();
        candidates.sort_by_key(|adr| (is_sure(adr), &adr.file));
        let pages: HashMap<_, _> =
            candidates.into_iter().map(|adr| (adr.path.with_file_name(""), adr.clone())).collect();

        self.adrs.retain(|adr| {
            let page = adr.file.contains('/').then(|| &pages[&adr.path.with_file_name("")]);
            let problem = if let Some(page) = page.filter(|page| page.path != adr.path) {
                format!("is not listed, as {} stands for that folder", page.file)
            } else if adr.name.scheme == Scheme::Plain {
                // Beside numbered records, a guide or a glossary needs more than a status.
                if !any_named || adr.record.has_sections {
                    return true;
                }
                UNNUMBERED.into()
            } else if is_sure(adr)
                || usual.is_empty()
                || shapes(adr).iter().any(|it| usual.contains(it))
            {
                return true;
            } else {
                "is not listed, as it has no status and is named unlike the records".into()
            };
            self.problems.push(format!("{} {problem}", adr.shown));
            false
        });
    }

    pub fn finish(mut self) -> Self {
        self.drop_strays();
        let mut adrs = std::mem::take(&mut self.adrs);
        for folder in self.folders.paths.iter().filter(|_| adrs.is_empty()) {
            let absent = if folder.exists() { "" } else { ", which does not exist yet" };
            self.problems.push(format!(
                "no records are in {}{absent}; if they are elsewhere, start the server with --root or --dir",
                folder::display(folder)
            ));
        }
        let mut keyed: Vec<_> = adrs
            .iter()
            .map(|adr| {
                (
                    &adr.shown[..adr.shown.len().saturating_sub(adr.file.len())],
                    &adr.name.scheme,
                    &adr.file,
                    adr,
                )
            })
            .collect();
        keyed.sort_unstable_by(|a, b| (a.0, a.1, a.2).cmp(&(b.0, b.1, b.2)));
        adrs = keyed.into_iter().map(|(.., adr)| adr.clone()).collect();
        self.order = date::agreed(adrs.iter().filter_map(|adr| adr.record.order));
        for adr in &adrs {
            if adr.content.is_lossy {
                self.problems.push(format!(
                    "{} is not valid UTF-8, so some characters show as \u{fffd}; save it as UTF-8",
                    adr.shown
                ));
            }
            if adr.content.text.trim().is_empty() {
                self.problems.push(format!("{} is empty", adr.shown));
            }
            if adr.content.text.contains("\x1b[") {
                self.problems.push(format!(
                    "{} has a terminal's colour codes, which can hide its headings and fields; remove them",
                    adr.shown
                ));
            }
            if let (Some(status), Some(other)) = (&adr.record.status, &adr.record.other_status) {
                let [status, other] = [status, other].map(|it| crate::report::shorten(it));
                self.problems.push(format!(
                    "{} says both {status:?} and {other:?}; update_adr_status makes it say one",
                    adr.shown
                ));
            }
            if adr.record.stage() == Some(Stage::InForce)
                && adr.record.supersedes.iter().any(|it| it.is_conditional)
            {
                self.problems.push(format!("{} was to supersede a record once accepted; accept it with update_adr_status to do that", adr.shown));
            }
            if let Some(date) = &adr.record.impossible_date {
                self.problems
                    .push(format!("{} has the date {date}, which is no real day", adr.shown));
            }
            if let (Some(date::Dated::Ambiguous { day_first, month_first }), None) =
                (adr.record.date, self.date(adr))
            {
                self.problems.push(format!("{} has a date that may be {day_first} or {month_first}; write it as one of those", adr.shown));
            }
        }
        self.problems.sort();
        Self { adrs, ..self }
    }

    /// Each record's date and index, from oldest to newest, with the undated ones last.
    pub fn by_date(&self) -> Vec<(Option<Date>, usize)> {
        let mut dated: Vec<_> = self.adrs.iter().map(|adr| self.date(adr)).zip(0..).collect();
        dated.sort_by_key(|(date, _)| (date.is_none(), *date));
        dated
    }

    /// The record's date, if its file or else its neighbours settle the order of day and month.
    pub fn date(&self, adr: &Adr) -> Option<Date> {
        adr.record.date?.resolve(adr.record.order.or(self.order))
    }

    /// The ids of the records that have a name beginning with `typed`, or a title that holds it.
    pub fn ids_like(&self, typed: &str) -> Vec<String> {
        let typed = typed.to_lowercase();
        let fits = |adr: &&Arc<Adr>| {
            adr.spellings().skip(1).any(|name| name.to_lowercase().starts_with(&typed))
                || (typed.contains(char::is_alphabetic)
                    && adr.record.title.to_lowercase().contains(&typed))
        };
        self.adrs.iter().filter(fits).map(|adr| self.unique_id(adr).to_owned()).collect()
    }

    /// The one record that `id` names. An id is only ever compared, never used as a path.
    pub fn lookup(&self, id: &str) -> Outcome<Option<&Adr>> {
        match self.matches(id) {
            [] => Ok(None),
            [only] => Ok(Some(&self.adrs[*only])),
            several => {
                let paths: Vec<_> =
                    several.iter().take(50).map(|index| self.adrs[*index].shown.as_str()).collect();
                Err(format!(
                    "The id {id:?} fits {} ADRs. Give one of these as the id:\n- {}",
                    several.len(),
                    paths.join("\n- ")
                ))
            }
        }
    }

    pub fn find(&self, id: &str) -> Outcome<&Adr> {
        self.lookup(id)?.ok_or_else(|| {
            let id: String = id.chars().take(200).collect();
            let folder = folder::display(&self.folders.paths[0]);
            format!(
                "No ADR in {folder} has the id {id:?}; list_adrs shows the ids.{}",
                crate::report::problems(self)
            )
        })
    }

    /// The shortest of its usual names that no other record answers to.
    pub fn unique_id<'a>(&self, adr: &'a Adr) -> &'a str {
        [&adr.name.id, &adr.name.stem]
            .into_iter()
            .find(|id| self.matches(id).len() == 1)
            .unwrap_or(&adr.shown)
    }

    fn matches(&self, id: &str) -> &[usize] {
        let spellings = self.spellings.get_or_init(|| {
            let mut spellings = HashMap::<_, Vec<_>>::new();
            for (index, adr) in self.adrs.iter().enumerate() {
                for spelling in
                    adr.spellings().map(|spelling| spelling.to_lowercase()).collect::<BTreeSet<_>>()
                {
                    spellings.entry(spelling).or_default().push(index);
                }
            }
            spellings
        });
        let id = id.trim().to_lowercase();
        let number = || {
            spellings.get(
                pattern!(r"^(?:adr)?[\s#_-]*0*([0-9]+[a-z]?)$").captures(&id)?.get(1)?.as_str(),
            )
        };
        spellings.get(&id).or_else(number).map_or(&[], Vec::as_slice)
    }
}
