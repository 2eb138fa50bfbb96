//! Bare numbers that a double cannot hold: those that a host may have rounded on the way, and those
//! that serde would round for a decimal type.

use super::expected::{got, number};
use super::problems::Path;
use super::walk::{Checked, Fit, Step, Walk};
use crate::base::json::Cursor;
use crate::schema::graph::{Form, Kind, Node, Rule};
use crate::schema::number::{Amount, DOUBLE_DIGITS, may_be_rounded, positional, whole};
use crate::schema::quoted;

const ROUNDED: &str = "the host may have rounded this number, as JavaScript does from 2^53 up; send its exact digits in quotes, as a string";

impl Walk<'_> {
    /// Holds the string `json` to the range of the decimal type that takes it, if one does. JSON
    /// Schema's own bounds apply to bare numbers only.
    pub(super) fn bound_decimal(&mut self, node: &Node, json: &str, at: &Path<'_>) -> Step {
        let fits = |form: &Form| form.kind == Kind::Text && self.fit_form(form, json) == Fit::Exact;
        for (index, form) in node.forms.iter().enumerate() {
            // A decimal's form for numbers comes just after its form for text.
            if let Rule::Number(numbers) = &form.rule
                && numbers.takes_text
                && let Ok(text) = Cursor::new(json, 0).string()
                && Amount::parse(&text).is_some()
                && !numbers.within_bounds(&text)
                && node.forms.iter().position(fits).is_some_and(|own| own + 1 == index)
            {
                let problem = || format!("expected {}, got {}", number(numbers, ""), got(json));
                return self.flaw(Fit::Loose, at, problem);
            }
        }
        Ok(())
    }

    /// Refuses or quotes the number `json` if it needs that. Otherwise it gives `None`.
    pub(super) fn guard_digits(&mut self, node: &Node, json: &str, at: &Path<'_>) -> Option<Step> {
        // An integer with an exponent comes here again, once it is spelt out.
        let is_short = json.len() <= DOUBLE_DIGITS && !node.admits(Kind::Text);
        if is_short || node.any || self.subject == Checked::Result {
            return None;
        }
        let fits = |form: &Form, kind, json: &str| {
            form.kind == kind && self.fit_form(form, json) == Fit::Exact
        };
        let taker = node.forms.iter().position(|form| fits(form, Kind::Number, json));
        let (is_integer, text) = match taker.map(|index| (index, &node.forms[index].rule)) {
            Some((index, Rule::Number(numbers))) if numbers.takes_text => {
                let text = format!("\"{}\"", positional(json)?);
                // serde must take the text as this same type, whose form for text comes just before.
                let own = node
                    .forms
                    .iter()
                    .position(|form| fits(form, Kind::Text, &text))
                    .filter(|own| own + 1 == index)?;
                // Without a pattern, the type may tell text from numbers, so it is a last resort.
                let is_decimal =
                    matches!(&node.forms[own].rule, Rule::Text(rule) if rule.pattern.is_some());
                let digits = text.trim_matches(['"', '-', '0', '.']).replace('.', "");
                let is_lost = digits.len() > DOUBLE_DIGITS
                    && json.parse::<i64>().is_err()
                    && json.parse().is_ok_and(|real: f64| format!("\"{real}\"") != text);
                (false, (is_decimal || is_lost).then_some(text))
            }
            Some((_, rule)) => {
                (matches!(rule, Rule::Number(numbers) if numbers.is_integer()), None)
            }
            None => {
                let is_quoted = |form: &Form| matches!(&form.rule, Rule::Text(text) if text.format.as_deref() == Some(quoted::FORMAT));
                node.forms.iter().find(|form| self.rewriting && is_quoted(form))?;
                (true, Some(format!("\"{}\"", whole(json)?)))
            }
        };
        if is_integer && !self.is_exact && whole(json).is_some_and(|it| may_be_rounded(&it)) {
            self.write(json);
            return Some(self.flaw(Fit::Loose, at, || ROUNDED.into()));
        }
        self.write(&text?);
        Some(if self.rewriting {
            Ok(())
        } else {
            self.flaw(Fit::Loose, at, || "send this number in quotes".into())
        })
    }
}
