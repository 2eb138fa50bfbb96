//! The one walk over JSON text, against a compiled schema.
//!
//! Checking stops at the first flaw that serde would notice too, and lists only the others.
//! Rewriting goes on to the end: it lists every flaw and writes out the value, converted.

use std::collections::HashMap;

use super::expected::{length, mismatch, plural};
use super::problems::{Path, Problems};
use super::scalar::placeholder;
use super::union::Candidate;
use super::{LEVELS, UnknownKeys};
use crate::base::json::{Cursor, Malformed};
use crate::schema::graph::{Form, Graph, Id, Kind, List, Node, Origin, Rule};
use crate::schema::number::canonical;

/// The work that a value may cost, in values visited: so much to start with, and more for each byte.
const FUEL: (usize, usize) = (1 << 20, 32);

/// Skipping this many bytes costs about as much as visiting one value.
const BYTES_PER_VISIT: usize = 16;

pub(super) enum Stop {
    /// While checking: serde would not take this value either.
    Mismatch,
    OutOfFuel,
    Malformed(Malformed),
}

impl From<Malformed> for Stop {
    fn from(malformed: Malformed) -> Self {
        Self::Malformed(malformed)
    }
}

pub(super) type Step<T = ()> = Result<T, Stop>;

/// How well a value fits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    Exact,
    /// serde would take it, but it breaks a constraint or holds a key that serde would drop.
    Loose,
    No,
}

/// What is being walked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Checked {
    /// Converted where that loses nothing.
    Arguments(UnknownKeys),
    /// Taken as it is.
    Result,
}

pub(super) struct Walk<'g> {
    pub graph: &'g Graph,
    pub subject: Checked,
    pub rewriting: bool,
    /// Whether bare numbers are known to be as their author wrote them, and not rounded by a host.
    pub is_exact: bool,
    /// Whether a rewrite gives UUIDs and the like their usual spelling.
    pub respells: bool,
    pub out: String,
    pub problems: Problems,
    /// A stack, shared by all unions so that none allocates.
    pub candidates: Vec<Candidate<'g>>,
    /// How many times serde will read the current value as it tries untagged variants.
    pub readings: usize,
    fuel: usize,
}

impl<'g> Walk<'g> {
    /// A checking walk over at most `bytes` of text.
    pub(super) fn new(graph: &'g Graph, subject: Checked, bytes: usize) -> Self {
        let fuel = bytes.saturating_mul(FUEL.1).saturating_add(FUEL.0);
        let (out, problems, candidates) = Default::default();
        Self {
            graph,
            subject,
            rewriting: false,
            is_exact: false,
            respells: false,
            out,
            problems,
            candidates,
            readings: 1,
            fuel,
        }
    }

    /// Whether the next value is right as it stands.
    pub(super) fn accepts(&mut self, id: Id, cursor: &mut Cursor<'_>) -> bool {
        self.value(id, cursor, &Path::Root).is_ok() && self.problems.count() == 0
    }

    #[inline(always)]
    pub(super) fn value(&mut self, id: Id, cursor: &mut Cursor<'_>, at: &Path<'_>) -> Step {
        let sure = self.graph[id].sure;
        let Some(json) = cursor.skip_by(|bytes| sure.length(bytes)) else {
            return self.examine(id, cursor, at);
        };
        self.write(json);
        self.spend((1 + json.len() / BYTES_PER_VISIT).saturating_mul(self.readings))
    }

    fn examine(&mut self, id: Id, cursor: &mut Cursor<'_>, at: &Path<'_>) -> Step {
        self.spend(self.readings)?;
        let node = &self.graph[id];
        let kind = Kind::of(cursor.peek());
        if !matches!(kind, Kind::List | Kind::Object) {
            return self.scalar(id, kind, cursor, at);
        }
        if node.untagged && kind == Kind::List && !self.rewriting {
            self.refuse_array_as_struct(node, *cursor, at)?;
        }
        let mut forms = node.forms.iter().filter(|form| form.kind == kind);
        match (forms.next(), forms.next()) {
            (Some(form), None) => self.container(node, form, cursor, at),
            (Some(_), Some(_)) => self.union(node, kind, cursor, at),
            (None, _) if !self.rewriting => Err(Stop::Mismatch),
            (None, _) => {
                let json = self.skip(cursor)?;
                self.lone_item(node, json, cursor.levels_left(), at)
            }
        }
    }

    /// Rewrites a value that `node` does not take as a list of one, if that fits. Some hosts send
    /// such a list without its brackets.
    pub(super) fn lone_item(
        &mut self,
        node: &'g Node,
        json: &str,
        levels: usize,
        at: &Path<'_>,
    ) -> Step {
        let graph = self.graph;
        let mut item = Cursor::new(json, 0);
        let kind = Kind::of(item.peek());
        // A value of a type that the node takes has broken a limit, which brackets must not hide.
        let is_item = self.subject != Checked::Result
            && !node.admits(kind)
            && placeholder(&mut item).is_none()
            && !item.string().is_ok_and(|text| text.trim_start().starts_with('['));
        // A list of lists could be wrapped without end.
        let is_flat = |list: &List| graph[list.items].any || !graph[list.items].admits(Kind::List);
        let is_sole_list = node.forms.iter().filter(|form| form.kind == Kind::List).count() == 1;
        for form in node.forms.iter().filter(|_| is_item) {
            if let Rule::List(list) = &form.rule
                && list.prefix.is_empty()
                && is_flat(list)
            {
                let (written, problems) = (self.out.len(), self.problems.count());
                self.container(node, form, &mut Cursor::new(&format!("[{json}]"), levels), at)?;
                // A value of the items' type was meant as one, so its own problems are what to tell.
                let is_meant = is_sole_list && graph[list.items].admits(kind);
                if is_meant || self.problems.count() == problems {
                    return Ok(());
                }
                self.out.truncate(written);
                self.problems.rewind(problems);
            }
        }
        self.mismatch(Fit::No, node, json, at)
    }

    /// Walks an array or an object as one form of `node`.
    pub(super) fn container(
        &mut self,
        node: &'g Node,
        form: &'g Form,
        cursor: &mut Cursor<'_>,
        at: &Path<'_>,
    ) -> Step {
        let start = *cursor;
        match &form.rule {
            Rule::Object(object) => self.object(node, object, cursor, at)?,
            Rule::List(list) => self.list(list, cursor, at)?,
            _ => return Err(Stop::Mismatch),
        }
        for trial in &node.trials {
            if !self.rewriting && form.kind == Kind::Object && self.problems.count() == 0 {
                trial.run(self, cursor.since(start), at)?;
            }
        }
        if !form.choices.is_empty() {
            let (graph, json) = (self.graph, cursor.since(start));
            self.spend(json.len())?;
            let key = canonical(&mut { start })?;
            if form.choices.iter().all(|choice| choice.key != key) {
                self.flaw(Fit::No, at, || mismatch(graph, node, json))?;
            }
        }
        Ok(())
    }

    fn list(&mut self, list: &List, cursor: &mut Cursor<'_>, at: &Path<'_>) -> Step {
        let (start, written) = (*cursor, self.out.len());
        let mut count = 0;
        self.write("[");
        cursor.array(|cursor| {
            self.write(if count == 0 { "" } else { "," });
            let item = list.prefix.get(count).unwrap_or(&list.items);
            count += 1;
            self.value(*item, cursor, &Path::Index(at, count - 1))
        })?;
        self.write("]");
        if !list.length.allows(count) {
            // A fixed length is a tuple's or an array's, which serde knows.
            let fit = if list.length.min.unwrap_or(0) == list.length.max.unwrap_or(u64::MAX) {
                Fit::No
            } else {
                Fit::Loose
            };
            self.flaw(fit, at, || {
                format!(
                    "expected an array{}, got {}",
                    length(list.length, "item"),
                    plural(count as u64, "item")
                )
            })?;
        }
        if list.unique {
            let json = if self.rewriting { &self.out[written..] } else { cursor.since(start) };
            let (cost, repeat) = (json.len() / 4, first_repeat(json)?);
            self.spend(cost)?;
            if let Some((first, again)) = repeat {
                self.flaw(Fit::Loose, &Path::Index(at, again), || {
                    format!("repeats item {first}; the items must all differ")
                })?;
            }
        }
        Ok(())
    }

    /// Notes a flaw, and ends a check if serde would fail here too.
    pub(super) fn flaw(&mut self, fit: Fit, at: &Path<'_>, text: impl FnOnce() -> String) -> Step {
        if !self.rewriting && (fit == Fit::No || self.graph.origin == Origin::Supplied) {
            return Err(Stop::Mismatch);
        }
        self.problems.add(at, text);
        Ok(())
    }

    /// Notes that the whole of `json` is not what `node` takes.
    pub(super) fn mismatch(&mut self, fit: Fit, node: &Node, json: &str, at: &Path<'_>) -> Step {
        let graph = self.graph;
        self.write(json);
        self.flaw(fit, at, || mismatch(graph, node, json))
    }

    #[inline]
    pub(super) fn write(&mut self, json: &str) {
        if self.rewriting {
            self.out.push_str(json);
        }
    }

    pub(super) fn skip<'a>(&mut self, cursor: &mut Cursor<'a>) -> Step<&'a str> {
        let json = cursor.skip()?;
        self.spend(json.len() / BYTES_PER_VISIT)?;
        Ok(json)
    }

    /// serde copies a string each time that it reads it.
    pub(super) fn spend_on_text(&mut self, text: &str) -> Step {
        self.spend((text.len() / BYTES_PER_VISIT).saturating_mul(self.readings))
    }

    #[inline]
    pub(super) fn spend(&mut self, fuel: usize) -> Step {
        let Some(left) = self.fuel.checked_sub(fuel) else { return Err(Stop::OutOfFuel) };
        self.fuel = left;
        Ok(())
    }
}

/// The places of the first two equal items of an array.
fn first_repeat(json: &str) -> Result<Option<(usize, usize)>, Malformed> {
    let (mut seen, mut repeat) = (HashMap::new(), None);
    Cursor::new(json, LEVELS).array(|cursor| {
        let index = seen.len();
        let earlier = seen.insert(canonical(cursor)?, index);
        repeat = repeat.or(earlier.map(|first| (first, index)));
        Ok::<_, Malformed>(())
    })?;
    Ok(repeat)
}
