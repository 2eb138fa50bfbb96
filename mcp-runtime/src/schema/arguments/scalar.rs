//! The walk over strings, numbers, booleans and null, and the conversions that lose nothing.

use super::problems::Path;
use super::walk::{Checked, Fit, Step, Walk};
use crate::base::json::Cursor;
use crate::schema::graph::{Count, Form, Id, Kind, Node, Origin, Property, Rule};
use crate::schema::number::{canonical, whole};
use crate::schema::respell;

/// Formats in which neither `""` nor `"null"` is a value.
const NEVER_BLANK: [&str; 13] = [
    "date",
    "date-time",
    "duration",
    "email",
    "ip",
    "ipv4",
    "ipv6",
    "partial-date-time",
    "partial-time",
    "time",
    "uri",
    "uuid",
    "zoned-date-time",
];

impl Walk<'_> {
    pub(super) fn scalar(
        &mut self,
        id: Id,
        kind: Kind,
        cursor: &mut Cursor<'_>,
        at: &Path<'_>,
    ) -> Step {
        let node = &self.graph[id];
        let json = cursor.skip()?;
        self.spend_on_text(json)?;
        if kind == Kind::Number
            && let Some(step) = self.guard_digits(node, json, at)
        {
            return step;
        }
        let fit = self.fit(node, kind, json);
        if fit == Fit::Exact {
            let respelt = if self.respells { self.respelt(node, json) } else { None };
            self.write(respelt.as_deref().unwrap_or(json));
            return if kind == Kind::Text { self.bound_decimal(node, json, at) } else { Ok(()) };
        }
        let converts = fit == Fit::No && self.rewriting && self.subject != Checked::Result;
        match converts.then(|| convert(node, kind, json, cursor.levels_left())).flatten() {
            Some(converted) => {
                // No host rounds the digits inside a string.
                let was_exact = self.is_exact;
                self.is_exact |= kind == Kind::Text;
                let step = self.value(id, &mut Cursor::new(&converted, cursor.levels_left()), at);
                self.is_exact = was_exact;
                step
            }
            None if converts => self.lone_item(node, json, cursor.levels_left(), at),
            None => self.mismatch(fit, node, json, at),
        }
    }

    /// The usual spelling of a string, if the form that takes it has one.
    fn respelt(&self, node: &Node, json: &str) -> Option<String> {
        let text = Cursor::new(json, 0).string().ok()?;
        let takes =
            |form: &&Form| form.kind == Kind::Text && self.fit_form(form, json) == Fit::Exact;
        let respell = respell::of(node.forms.iter().find(takes)?)?;
        Some(format!("\"{}\"", respell(&text)?))
    }

    /// Whether the next value stands for "not given", and so must not reach serde.
    #[inline]
    pub(super) fn means_absent(&self, property: &Property, cursor: &mut Cursor<'_>) -> bool {
        !property.required
            && self.subject != Checked::Result
            && placeholder(cursor).is_some_and(|json| self.is_blank_for(property, json))
    }

    fn is_blank_for(&self, property: &Property, json: &str) -> bool {
        let node = &self.graph[property.node];
        let derived = self.graph.origin == Origin::Derived;
        if json == "null" {
            return !node.admits(Kind::Null);
        }
        let never_blank = |form: &Form| matches!(&form.rule, Rule::Text(text) if derived && text.format.as_deref().is_some_and(|format| NEVER_BLANK.contains(&format)));
        !node.forms.iter().any(|form| {
            form.kind == Kind::Text && !never_blank(form) && self.fit_form(form, json) == Fit::Exact
        })
    }

    /// How `json` fits the form that serde would pick for it.
    fn fit(&self, node: &Node, kind: Kind, json: &str) -> Fit {
        let mut fits = node
            .forms
            .iter()
            .filter(|form| form.kind == kind)
            .map(|form| self.fit_form(form, json));
        let decides = |fit: &Fit| {
            *fit == Fit::Exact || (*fit == Fit::Loose && self.graph.origin == Origin::Derived)
        };
        fits.find(decides).unwrap_or(Fit::No)
    }

    /// How the scalar `json` fits one form. A new rule here needs a place in
    /// [`Form::is_enforced_by_serde`] and, for numbers, in `Numbers::sure_digits`.
    pub(super) fn fit_form(&self, form: &Form, json: &str) -> Fit {
        let listed = |key: &str| {
            form.choices.is_empty() || form.choices.iter().any(|choice| choice.key == key)
        };
        let (taken, allowed) = match &form.rule {
            Rule::Text(_) if form.is_enforced_by_serde() => (true, true),
            Rule::Text(rule) => {
                let Ok(text) = Cursor::new(json, 0).string() else { return Fit::No };
                // serde takes an alias, so a check must not move on to a later variant.
                if !self.rewriting
                    && !listed(&text)
                    && form.choices.iter().any(|it| it.is_called(&text))
                {
                    return Fit::Loose;
                }
                let length = if rule.length.is_limited() { text.chars().count() } else { 0 };
                let has_length = rule.length.allows(length);
                let is_char = rule.length == Count { min: Some(1), max: Some(1) };
                // `max_length` bounds the time that a pattern may take, so none runs on longer text.
                let is_too_long = rule.length.max.is_some_and(|max| length as u64 > max);
                // A pattern counts as the type's own, as it is for a version or a decimal.
                let matches =
                    || is_too_long || rule.pattern.as_ref().is_none_or(|it| it.is_match(&text));
                (listed(&text) && (has_length || !is_char) && matches(), has_length)
            }
            _ if !form.choices.is_empty()
                && !canonical(&mut Cursor::new(json, 0)).is_ok_and(|key| listed(&key)) =>
            {
                (false, false)
            }
            Rule::Number(rule) => {
                // To JSON Schema `5.0` is an integer. Arguments are respelt, as serde disagrees.
                let respelt = || self.subject == Checked::Result && whole(json).is_some();
                (rule.holds(json) || respelt(), rule.within_bounds(json))
            }
            _ => (true, true),
        };
        match (taken, allowed) {
            (true, true) => Fit::Exact,
            (true, false) => Fit::Loose,
            (false, _) => Fit::No,
        }
    }
}

/// The next value, if it is one that hosts and models send for "not given".
pub(super) fn placeholder(cursor: &mut Cursor<'_>) -> Option<&'static str> {
    cursor.peek();
    ["null", r#""""#, r#""null""#]
        .into_iter()
        .find(|placeholder| cursor.rest().starts_with(placeholder))
}

/// Another spelling of a value that `node` does not take as it is.
fn convert(node: &Node, kind: Kind, json: &str, levels: usize) -> Option<String> {
    let takes_integers =
        node.forms.iter().any(|form| matches!(&form.rule, Rule::Number(rule) if rule.is_integer()));
    if kind == Kind::Number {
        return whole(json).filter(|integer| takes_integers && integer != json);
    }
    let text = Cursor::new(json, 0).string().ok()?;
    let mut choices = node.forms.iter().flat_map(|form| &form.choices);
    if let Some(meant) = choices.find(|choice| choice.key != text && choice.is_called(&text)) {
        return Some(meant.value.to_string());
    }
    let text = text.trim_ascii();
    let mut cursor = Cursor::new(text, levels);
    let converted = match ["true", "false"].into_iter().find(|word| word.eq_ignore_ascii_case(text))
    {
        Some(word) => word.into(),
        None if cursor.raw().is_ok() && cursor.end().is_ok() => text.into(),
        // Such as the `01` of a date in a URI.
        None => whole(text)?,
    };
    let kind = Kind::of(converted.bytes().next());
    (kind != Kind::Text && node.admits(kind)).then_some(converted)
}
