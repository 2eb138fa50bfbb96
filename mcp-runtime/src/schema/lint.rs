//! Finds what hosts would refuse in a derived input schema, and limits that nothing can meet.

use super::graph::{ANY, Count, Form, Graph, Id, Rule};
use crate::base::grammar::check_name;

impl Graph {
    /// `check_names` is false when these names are not the ones that get published.
    pub(crate) fn lint(&self, check_names: bool) -> Result<(), String> {
        let mut seen = vec![false; self.nodes.len()];
        let mut pending: Vec<(Id, String)> = vec![(self.root, String::new())];
        while let Some((id, path)) = pending.pop() {
            if id == ANY || std::mem::replace(&mut seen[id], true) {
                continue;
            }
            let place =
                || if path.is_empty() { "the arguments".into() } else { format!("`{path}`") };
            let inside =
                |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
            for form in &self[id].forms {
                if let Some(limits) = contradiction(form) {
                    return Err(format!(
                        "no value of {} can fit, as {limits}; correct one of them",
                        place()
                    ));
                }
                if let Rule::List(list) = &form.rule {
                    pending.extend(
                        list.prefix
                            .iter()
                            .chain([&list.items])
                            .map(|id| (*id, format!("{path}[]"))),
                    );
                }
                let Some(object) = form.object() else { continue };
                if let Some(name) = &object.clash {
                    return Err(format!(
                        "two fields of {} are named `{name}`; rename one",
                        place()
                    ));
                }
                for property in &object.properties {
                    if check_names {
                        check_name(&property.name)
                            .map_err(|fault| format!("in {}, {fault}", place()))?;
                    }
                    pending.push((property.node, inside(&property.name)));
                }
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
