//! Which record supersedes which.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;

use super::{Adr, Catalog};
use crate::read::links::Reference;
use crate::read::name::Name;
use crate::read::words::Stage;

/// Whether the `claim` of `new` to supersede `old` is a fact, and not only what was once proposed.
fn has_effect(new: &Adr, claim: &Reference, old: &Adr) -> bool {
    let (new, old) = (&new.record, &old.record);
    match new.stage() {
        Some(Stage::InForce) => true,
        _ if claim.is_conditional => false,
        Some(Stage::Declined) => false,
        Some(Stage::Open) => old.stage() == Some(Stage::Retired) && old.superseded_by.is_empty(),
        None if new.status.is_none() => true,
        // `In review` may be a proposal, and a retired record may never have been more than one.
        None | Some(Stage::Retired) => old.stage() != Some(Stage::InForce),
    }
}

impl Catalog {
    /// Each pair of a record and one that it supersedes, whichever of the two says so.
    pub fn supersessions(&self) -> BTreeSet<(usize, usize)> {
        let mut pairs = BTreeSet::new();
        for (index, adr) in self.adrs.iter().enumerate() {
            for claim in &adr.record.supersedes {
                let has_effect = |old: &usize| has_effect(adr, claim, &self.adrs[*old]);
                pairs.extend(self.resolve(adr, claim).filter(has_effect).map(|old| (index, old)));
            }
            pairs.extend(
                adr.record
                    .superseded_by
                    .iter()
                    .filter_map(|new| Some((self.resolve(adr, new)?, index))),
            );
        }
        pairs.retain(|(new, old)| new != old);
        pairs
    }

    /// The records that supersede `old`.
    pub fn successors(&self, old: &Adr) -> Vec<&Adr> {
        let pairs =
            self.supersessions().into_iter().filter(|(_, it)| self.adrs[*it].path == old.path);
        pairs.map(|(new, _)| &*self.adrs[new]).collect()
    }

    /// Whether `later` is `earlier`, or supersedes it through any number of steps.
    pub fn leads_to(&self, later: &Adr, earlier: &Adr) -> bool {
        let mut pairs = self.supersessions();
        let mut reached: Vec<_> =
            self.adrs.iter().position(|adr| adr.path == later.path).into_iter().collect();
        while let Some(index) = reached.pop() {
            if self.adrs[index].path == earlier.path {
                return true;
            }
            while let Some(&pair) = pairs.range((index, 0)..(index + 1, 0)).next() {
                pairs.remove(&pair);
                reached.push(pair.1);
            }
        }
        false
    }

    /// Whether any of the `references` in `from` leads to `to`.
    pub fn names<'r>(
        &self,
        from: &Adr,
        references: impl IntoIterator<Item = &'r Reference>,
        to: &Adr,
    ) -> bool {
        let mut named =
            references.into_iter().filter_map(|reference| self.resolve(from, reference));
        named.any(|index| self.adrs[index].path == to.path)
    }

    /// The record that `from` refers to: by the link's target, and failing that by its number.
    pub fn resolve(&self, from: &Adr, reference: &Reference) -> Option<usize> {
        let target = reference.target.as_deref().unwrap_or_default();
        let path = percent_decode_str(target.split(['#', '?']).next()?).decode_utf8_lossy();
        let mut joined: Vec<_> = from.shown.split('/').collect();
        for part in std::iter::once("..").chain(path.split('/')).filter(|part| *part != ".") {
            if part == ".." {
                joined.pop();
            } else {
                joined.push(part);
            }
        }
        let file = path.trim_end_matches('/').rsplit('/').next()?;
        let (by_text, by_file) = (Name::parse(&reference.text).id, Name::parse(file).id);
        // The number in a link to a pull request is not a record's.
        let ids: &[&str] = match target.contains("://") {
            true if file.contains('.') => &[file],
            true => &[],
            false => &[&joined.join("/"), file, &reference.text, &by_file, &by_text],
        };
        let found = ids.iter().map(|id| self.matches(id)).find(|found| !found.is_empty())?;
        let mut nearby = found.iter().filter(|index| {
            found.len() == 1 || self.adrs[**index].path.parent() == from.path.parent()
        });
        nearby.next().filter(|_| nearby.next().is_none()).copied()
    }
}
