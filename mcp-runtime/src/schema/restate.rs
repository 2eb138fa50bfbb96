//! Repeats an argument's limits and default in its description, because Codex drops those keywords
//! before the model sees them.

use serde_json::Value;

use super::graph::{Node, Rule};
use super::number::{Numbers, Width};
use super::portable::explain;

/// A longer default would cost more than it tells.
const LONGEST_DEFAULT: usize = 80;

/// Adds a note such as `(from 1 to 100; default 20)`, less whatever `authors_text` already says.
pub(super) fn restate(schema: &mut Value, node: &Node, authors_text: &str) {
    // No model needs to be told that a `u32` is at least 0.
    let is_implied = |limit: &Value| {
        node.forms.iter().any(|form| match &form.rule {
            Rule::Number(Numbers { width: Width::Integer { min, max }, .. }) => {
                [min.to_string(), max.to_string()].contains(&short(limit))
            }
            _ => false,
        })
    };
    let numbers = || authors_text.split(|c: char| !c.is_ascii_digit() && !",.-".contains(c));
    let is_said = |limit: &Value| {
        numbers().any(|word| word.trim_end_matches('.').replace(',', "") == short(limit))
    };
    let mut notes = Vec::new();
    let branches = schema["anyOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
    for branch in branches {
        let kinds = [
            (["minimum", "maximum"], ""),
            (["minLength", "maxLength"], " character"),
            (["minItems", "maxItems"], " item"),
        ];
        for (keywords, unit) in kinds {
            let is_news =
                |limit: &&Value| !(is_said(limit) || unit.is_empty() && is_implied(limit));
            notes.extend(range(keywords.map(|it| branch.get(it).filter(is_news)), unit));
        }
        for (keyword, word) in [("exclusiveMinimum", "over"), ("exclusiveMaximum", "under")] {
            let limit = branch.get(keyword).filter(|limit| !is_said(limit));
            notes.extend(limit.map(|limit| format!("{word} {}", short(limit))));
        }
    }
    let default = schema.get("default").map(short).filter(|it| it.len() <= LONGEST_DEFAULT);
    let default = default.filter(|_| !authors_text.to_lowercase().contains("default"));
    notes.extend(default.map(|default| format!("default {default}")));
    if !notes.is_empty() {
        explain(schema, &format!("({})", notes.join("; ")));
    }
}

/// A description without the note that `restate` ended it with.
#[cfg(feature = "cli")]
pub(crate) fn without_note(description: &str) -> &str {
    let starts =
        ["(at least ", "(at most ", "(exactly ", "(from ", "(over ", "(under ", "(default "];
    let start = starts.iter().filter_map(|start| description.rfind(start)).max();
    let before =
        start.filter(|_| description.ends_with(')')).map(|at| description[..at].trim_end());
    before.filter(|it| it.is_empty() || it.ends_with(['.', '!', '?', ':'])).unwrap_or(description)
}

fn range(limits: [Option<&Value>; 2], unit: &str) -> Option<String> {
    let (words, last) = match limits.map(|limit| limit.map(short)) {
        [Some(least), Some(most)] if least == most => ("exactly".into(), most),
        [Some(least), Some(most)] => (format!("from {least} to"), most),
        [Some(least), None] => ("at least".into(), least),
        [None, most] => ("at most".into(), most?),
    };
    let plural = if unit.is_empty() || last == "1" { "" } else { "s" };
    Some(format!("{words} {last}{unit}{plural}"))
}

/// A value as JSON, and a whole number without its `.0`.
fn short(value: &Value) -> String {
    let json = value.to_string();
    json.strip_suffix(".0").unwrap_or(&json).into()
}
