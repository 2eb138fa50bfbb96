//! Finds what hosts would refuse or models could not use in a derived schema, and limits that nothing
//! can meet.

use super::graph::{ANY, Count, Form, Graph, Id, Rule};
use super::keys;
use crate::base::grammar::check_name;

impl Graph {
    /// `is_published` is false when this is not the input schema that clients see.
    pub(crate) fn lint(&self, is_published: bool) -> Result<(), String> {
        self.check_each_form(&|form, place| {
            if let Some(limits) = contradiction(form) {
                return Err(format!(
                    "no value of {place} can fit, as {limits}; correct one of them"
                ));
            }
            if let Some(name) = form.object().and_then(|object| object.clash.as_ref()) {
                return Err(format!("two fields of {place} are named `{name}`; rename one"));
            }
            if !is_published {
                return Ok(());
            }
            for property in form.object().into_iter().flat_map(|object| &object.properties) {
                check_name(&keys::published(&property.name))
                    .map_err(|fault| format!("in {place}, {fault}"))?;
            }
            self.refuse_bare_bytes(form, place)
        })
    }

    pub(super) fn lint_output(&self) -> Result<(), String> {
        self.check_each_form(&|form, place| self.refuse_bare_bytes(form, place))
    }

    /// `check` is also given the form's place, in words.
    fn check_each_form(
        &self,
        check: &dyn Fn(&Form, &str) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut seen = vec![false; self.nodes.len()];
        let mut pending: Vec<(Id, String)> = vec![(self.root, String::new())];
        while let Some((id, path)) = pending.pop() {
            if id == ANY || std::mem::replace(&mut seen[id], true) {
                continue;
            }
            let place = if path.is_empty() { "the arguments".into() } else { format!("`{path}`") };
            let inside =
                |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
            for form in &self[id].forms {
                check(form, &place)?;
                if let Rule::List(list) = &form.rule {
                    let items = list.prefix.iter().chain([&list.items]);
                    pending.extend(items.map(|id| (*id, format!("{path}[]"))));
                }
                let Some(object) = form.object() else { continue };
                pending.extend(object.properties.iter().map(|it| (it.node, inside(&it.name))));
                pending.extend(object.others().map(|id| (id, inside("*"))));
            }
        }
        Ok(())
    }
}

fn contradiction(form: &Form) -> Option<String> {
    let crossed = |count: Count, what| {
        let (min, max) = count.min.zip(count.max).filter(|(min, max)| min > max)?;
        Some(format!("its `min_{what}`, {min}, is above its `max_{what}`, {max}"))
    };
    match &form.rule {
        Rule::Text(text) => crossed(text.length, "length"),
        Rule::List(list) => crossed(list.length, "items"),
        Rule::Number(numbers) => {
            let low = numbers.bounds.first().filter(|bound| bound.side.is_gt())?;
            let high = numbers.bounds.last().filter(|bound| bound.side.is_lt())?;
            let crossed = low.amount.compare(high.amount).is_gt();
            crossed.then(|| format!("its `min`, {}, is above its `max`, {}", low.value, high.value))
        }
        Rule::None | Rule::Object(_) => None,
    }
}
