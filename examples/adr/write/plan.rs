//! Changes to several records, worked out in memory so that all are written or none.

use mcp_runtime::prelude::{Explain, Result};

use super::{links, status};
use crate::Outcome;
use crate::catalog::{Adr, Catalog};
use crate::disk::Staged;
use crate::read::links::Reference;
use crate::read::words::Key;
use crate::store::Store;

pub struct Plan<'a> {
    store: &'a Store,
    catalog: &'a Catalog,
    /// Each record's next text, in the order in which they will be written.
    texts: Vec<(&'a Adr, String)>,
    /// Lines for the reply, on whatever else changed or needs a look.
    pub remarks: String,
}

impl<'a> Plan<'a> {
    pub fn new(store: &'a Store, catalog: &'a Catalog) -> Self {
        Self { store, catalog, texts: Vec::new(), remarks: String::new() }
    }

    pub fn remark(&mut self, remark: &str) {
        self.remarks.extend(["\n", remark]);
    }

    fn text(&self, adr: &'a Adr) -> &str {
        let planned = self.texts.iter().find(|(other, _)| other.path == adr.path);
        planned.map_or(&adr.content.text, |(_, text)| text)
    }

    fn put(&mut self, adr: &'a Adr, text: Outcome<String>) -> Outcome<()> {
        let text = text.map_err(|error| {
            format!("Cannot change {}: {error}. Nothing was written.", adr.shown)
        })?;
        self.texts.retain(|(other, _)| other.path != adr.path);
        self.texts.push((adr, text));
        Ok(())
    }

    /// Gives `adr` a status, which names the successor that `link` leads to if there is one.
    pub fn restate(&mut self, adr: &'a Adr, status: &str, link: Option<&str>) -> Outcome<()> {
        let text = status::set(&adr.name, self.text(adr), status, link);
        if let Ok(text) = &text {
            self.remarks += &status::remarks(adr.name.markup, self.text(adr), text);
        }
        self.put(adr, text)
    }

    /// Marks `old` as superseded by `new`, and links each to the other.
    pub fn supersede(&mut self, old: &'a Adr, new: &'a Adr) -> Outcome<()> {
        if self.catalog.leads_to(old, new) {
            return Err(format!(
                "{} cannot supersede {}: it is that record, or one that it replaced.",
                new.file, old.file
            ));
        }
        let catalog = self.catalog;
        let link = |from: &Adr, to: &Adr| {
            links::link(self.store.root(), (&from.path, &from.name), (&to.path, &to.name))
        };
        let (forward, back) = (link(old, new), link(new, old));
        let is_linked = catalog.names(old, &old.record.superseded_by, new);
        self.restate(old, "superseded", (!is_linked).then_some(&forward))?;
        let linked = if catalog.names(new, &new.record.supersedes, old) {
            Ok(links::confirm(&new.name, self.text(new), &|it| catalog.names(new, [it], old)))
        } else {
            links::add_supersedes(&new.name, self.text(new), &back, "")
        };
        self.put(new, linked)?;
        self.note_successors(old, Some(new));
        Ok(())
    }

    /// Says which records supersede `old`, other than `new`.
    pub fn note_successors(&mut self, old: &Adr, new: Option<&Adr>) {
        let others = self.catalog.successors(old).into_iter();
        for other in others.filter(|other| new.is_none_or(|new| new.path != other.path)).take(20) {
            self.remark(&format!("{} is also linked as superseding {}.", other.file, old.file));
        }
    }

    /// Takes back, in both records, that `new` supersedes `old`. `in_part` takes back even a claim
    /// such as `Supersedes ADR-1 for batch jobs`.
    pub fn unlink(&mut self, old: &'a Adr, new: &'a Adr, in_part: bool) -> Outcome<()> {
        let catalog = self.catalog;
        for (from, key, to) in [(old, Key::SupersededBy, new), (new, Key::Supersedes, old)] {
            let is_meant =
                |it: &Reference| (in_part || !it.is_qualified) && catalog.names(from, [it], to);
            let text = links::remove(&from.name, self.text(from), key, &is_meant);
            if text.as_deref().is_ok_and(|text| text != self.text(from)) {
                let claim = if key == Key::Supersedes { "supersedes" } else { "is superseded by" };
                self.remark(&format!("{} no longer says that it {claim} {}.", from.file, to.file));
            }
            self.put(from, text)?;
        }
        Ok(())
    }

    /// Writes every changed record under a hidden name, so that little is left that can fail.
    pub fn stage(&self) -> Result<Vec<(&'a Adr, Staged)>> {
        let changed = self.texts.iter().filter(|(adr, text)| *text != adr.content.text);
        let stage = |(adr, text): &(&'a Adr, String)| {
            let cannot = format!("Cannot change {}", adr.shown);
            if let Some(reason) = crate::disk::why_not_to_replace(&adr.path, &adr.content) {
                return Err(format!("{cannot}: {reason}. Nothing was written.").into());
            }
            let staged = Staged::replacing(&adr.path, &adr.content, text);
            Ok((*adr, staged.explain(format!("{cannot}. Nothing was written."))?))
        };
        changed.map(stage).collect()
    }
}

pub fn commit(staged: Vec<(&Adr, Staged)>, remedy: &str) -> Result<()> {
    staged.into_iter().try_for_each(|(adr, staged)| {
        staged.commit().explain(format!("Cannot write {}. {remedy}", adr.shown))
    })
}
