//! Picks among the forms of a node.
//!
//! serde takes the first untagged variant that parses, dropping keys that it does not know. So a
//! check settles on that same variant, even where a later one would fit better: refusing is better
//! than losing data. One scan of an object's keys usually leaves a single form to walk.

use std::cell::LazyCell;

use super::UnknownKeys;
use super::problems::Path;
use super::scalar::placeholder;
use super::walk::{Checked, Fit, Step, Stop, Walk};
use crate::base::json::Cursor;
use crate::schema::graph::{Form, Kind, Node, Object, Rest};

/// The distance of a form whose tag is wrong or missing.
const WRONG_TAG: usize = 1 << 24;

/// A form, and what the keys of an object say about it.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'g> {
    form: &'g Form,
    /// Whether serde could still take the object as this form.
    possible: bool,
    /// Whether serde would read a nested value before finding out that it cannot.
    descends: bool,
    required_seen: usize,
    tags_seen: usize,
    /// Whether the object has a tag that this form requires, with another value.
    has_wrong_tag: bool,
    /// How many keys would have to change.
    distance: usize,
}

impl<'g> Walk<'g> {
    pub(super) fn union(
        &mut self,
        node: &'g Node,
        kind: Kind,
        cursor: &mut Cursor<'_>,
        at: &Path<'_>,
    ) -> Step {
        let first = self.candidates.len();
        let candidate = |form| Candidate {
            form,
            possible: true,
            descends: false,
            required_seen: 0,
            tags_seen: 0,
            has_wrong_tag: false,
            distance: 0,
        };
        self.candidates.extend(node.forms.iter().filter(|form| form.kind == kind).map(candidate));
        let scanned = if kind == Kind::Object { self.scan(node, first, *cursor) } else { Ok(()) };
        let outcome = scanned.and_then(|()| match self.rewriting {
            true => self.rewrite_nearest(node, first, cursor, at),
            false => self.check_first_possible(node, first, cursor, at),
        });
        self.candidates.truncate(first);
        outcome
    }

    /// Weighs the candidates from `first` on against the keys of the object at `cursor`.
    fn scan(&mut self, node: &Node, first: usize, mut cursor: Cursor<'_>) -> Step {
        let graph = self.graph;
        let ignoring = self.subject == Checked::Arguments(UnknownKeys::Ignore);
        let scanned = cursor.object(|key, cursor| {
            let kind = Kind::of(cursor.peek());
            let shared = node.outline.as_ref().and_then(|outline| outline.called(&key));
            let mut ahead = *cursor;
            let text = LazyCell::new(move || ahead.string().ok());
            let is_tag = LazyCell::new(|| {
                node.objects()
                    .filter_map(|object| object.called(&key))
                    .any(|own| graph[own.node].tag().is_some())
            });
            let blank = shared.is_some() && placeholder(cursor).is_some();
            self.spend((self.candidates.len() - first) / 8)?;
            for candidate in &mut self.candidates[first..] {
                let Some(object) = candidate.form.object() else { continue };
                let property = object.called(&key);
                candidate.required_seen +=
                    usize::from(property.is_some_and(|property| property.required));
                match property
                    .map_or_else(|| object.other(&key), |property| Rest::Holds(property.node))
                {
                    Rest::Holds(id) => {
                        let right_tag = graph[id]
                            .tag()
                            .map(|tag| text.as_deref().is_some_and(|text| tag.is_called(text)));
                        if property.is_some_and(|property| property.required) {
                            candidate.tags_seen += usize::from(right_tag == Some(true));
                            candidate.has_wrong_tag |= right_tag == Some(false);
                        }
                        candidate.possible &= right_tag.unwrap_or_else(|| graph[id].admits(kind));
                        candidate.descends |=
                            candidate.possible && matches!(kind, Kind::List | Kind::Object);
                    }
                    rest => {
                        candidate.possible &= rest == Rest::Unknown;
                        if !(blank || (ignoring && rest == Rest::Unknown && shared.is_none())) {
                            candidate.distance = candidate.distance.saturating_add(if *is_tag {
                                WRONG_TAG
                            } else {
                                1
                            });
                        }
                    }
                }
            }
            if !self.rewriting
                && self.candidates[first..].iter().filter(|candidate| candidate.possible).count()
                    <= 1
            {
                return Err(Stop::Mismatch);
            }
            // Skipping a nested value at each level of a tree would cost its size times its depth.
            if matches!(kind, Kind::List | Kind::Object)
                && self.rewriting
                && self.settle_by_tag(first)
            {
                return Err(Stop::Mismatch);
            }
            self.skip(cursor).map(drop)
        });
        if let Err(stop) = scanned {
            // A mismatch only ends the scan early, with nothing left to decide.
            return if matches!(stop, Stop::Mismatch) { Ok(()) } else { Err(stop) };
        }
        for candidate in &mut self.candidates[first..] {
            let Some(object) = candidate.form.object() else { continue };
            let missing = object.required.saturating_sub(candidate.required_seen);
            let tags = object
                .properties
                .iter()
                .filter(|property| property.required && graph[property.node].tag().is_some());
            let wrong_tag = if tags.count() > candidate.tags_seen { WRONG_TAG } else { 0 };
            candidate.possible &= missing == 0;
            candidate.distance = candidate.distance.saturating_add(missing + wrong_tag);
        }
        Ok(())
    }

    /// If the tags seen so far name one candidate and rule out the rest, keeps only that one.
    fn settle_by_tag(&mut self, first: usize) -> bool {
        let mut left = self.candidates[first..].iter().filter(|one| !one.has_wrong_tag);
        let (Some(&named), None) = (left.next(), left.next()) else { return false };
        let is_settled = named.tags_seen > 0 && named.distance < WRONG_TAG;
        if is_settled {
            self.candidates.truncate(first);
            self.candidates.push(named);
        }
        is_settled
    }

    fn check_first_possible(
        &mut self,
        node: &'g Node,
        first: usize,
        cursor: &mut Cursor<'_>,
        at: &Path<'_>,
    ) -> Step {
        let outer = self.readings;
        let mut readings = outer;
        for index in first..self.candidates.len() {
            let Candidate { form, possible, descends, .. } = self.candidates[index];
            if !possible {
                // The scan spared this walk the work, but nothing spares serde, whose time can
                // double at each level. Counting it here refuses such a value before serde sees it.
                readings =
                    readings.saturating_add(if descends && node.untagged { outer } else { 0 });
                continue;
            }
            let (mut ahead, problems) = (*cursor, self.problems.count());
            self.readings = readings;
            let outcome = self.container(node, form, &mut ahead, at);
            self.readings = outer;
            if !matches!(outcome, Err(Stop::Mismatch)) {
                *cursor = ahead;
                return outcome;
            }
            self.problems.rewind(problems);
        }
        Err(Stop::Mismatch)
    }

    /// Rewrites the value as the form that it most likely means.
    fn rewrite_nearest(
        &mut self,
        node: &'g Node,
        first: usize,
        cursor: &mut Cursor<'_>,
        at: &Path<'_>,
    ) -> Step {
        let candidates = &self.candidates[first..];
        let least = candidates.iter().map(|candidate| candidate.distance).min().unwrap_or(0);
        let nearest: Vec<_> = candidates
            .iter()
            .filter(|candidate| candidate.distance == least)
            .map(|candidate| candidate.form)
            .collect();
        // A form that is nearest only because it asks for the least is no guide to what was meant.
        let recognized =
            candidates.iter().any(|one| one.distance == least && one.required_seen > 0);
        match (&nearest[..], &node.outline) {
            ([only], _) if least == 0 || (recognized && least < WRONG_TAG) => {
                return self.container(node, only, cursor, at);
            }
            (_, Some(outline)) if least > 0 => {
                return self.explain_by_outline(node, outline, cursor, at);
            }
            _ => {}
        }
        // A form that needs no conversion comes before one that does.
        for form in &nearest {
            if self.probe(|walk| walk.container(node, form, &mut { *cursor }, at))? == Fit::Exact {
                return self.container(node, form, cursor, at);
            }
        }
        let (written, problems) = (self.out.len(), self.problems.count());
        let mut best = (usize::MAX, nearest[0]);
        for form in nearest {
            let mut ahead = *cursor;
            self.container(node, form, &mut ahead, at)?;
            if self.problems.count() == problems {
                *cursor = ahead;
                return Ok(());
            }
            if self.problems.count() < best.0 {
                best = (self.problems.count(), form);
            }
            self.out.truncate(written);
            self.problems.rewind(problems);
        }
        self.container(node, best.1, cursor, at)
    }

    /// With no variant to go by, reports only what is wrong whichever was meant.
    fn explain_by_outline(
        &mut self,
        node: &Node,
        outline: &Object,
        cursor: &mut Cursor<'_>,
        at: &Path<'_>,
    ) -> Step {
        let (start, written, problems) = (*cursor, self.out.len(), self.problems.count());
        self.object(node, outline, cursor, at)?;
        if self.problems.count() > problems {
            return Ok(());
        }
        self.out.truncate(written);
        self.mismatch(Fit::No, node, cursor.since(start), at)
    }

    /// serde also reads a struct from an array of its fields, so an untagged variant that holds a
    /// struct can take an array that was meant for a later one.
    pub(super) fn refuse_array_as_struct(
        &mut self,
        node: &Node,
        cursor: Cursor<'_>,
        at: &Path<'_>,
    ) -> Step {
        let graph = self.graph;
        let earlier =
            node.forms.iter().take_while(|form| form.kind != Kind::List).filter(|form| form.named);
        for object in earlier.filter_map(Form::object).filter(|object| !object.is_open()) {
            let fit = self.probe(|walk| {
                let mut fields = object.properties.iter();
                { cursor }.array(|cursor| {
                    walk.value(fields.next().ok_or(Stop::Mismatch)?.node, cursor, at)
                })?;
                let rest_have_defaults = fields.all(|field| graph[field.node].has_default());
                if rest_have_defaults { Ok(()) } else { Err(Stop::Mismatch) }
            })?;
            if fit != Fit::No {
                let text = || {
                    format!(
                        "this array would be misread as the object {}; send that object, or other items",
                        object.keys(graph)
                    )
                };
                return self.flaw(Fit::Loose, at, text);
            }
        }
        Ok(())
    }

    /// Runs a check that leaves no trace.
    fn probe(&mut self, check: impl FnOnce(&mut Self) -> Step) -> Step<Fit> {
        let (rewriting, problems) = (std::mem::take(&mut self.rewriting), self.problems.count());
        let fit = match check(self) {
            Ok(()) if self.problems.count() == problems => Fit::Exact,
            Ok(()) => Fit::Loose,
            Err(Stop::Mismatch) => Fit::No,
            Err(stop) => return Err(stop),
        };
        self.rewriting = rewriting;
        self.problems.rewind(problems);
        Ok(fit)
    }
}
