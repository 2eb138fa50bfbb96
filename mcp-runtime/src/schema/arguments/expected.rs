//! Says in words what was expected and what came, so that a model can correct its call.

use super::problems::{Path, shorten};
use crate::base::json::Cursor;
use crate::base::lists::Gather;
use crate::base::spelling::nearest;
use crate::schema::graph::{Count, Form, Graph, Kind, Node, Object, Rule};
use crate::schema::number::{Amount, Numbers, Width};
use crate::schema::portable::format_hint;

/// The most keys, enum members or forms that one message lists.
const MOST_LISTED: usize = 40;

/// Says that `json` does not fit `node`.
pub(super) fn mismatch(graph: &Graph, node: &Node, json: &str) -> String {
    let text = Cursor::new(json, 0).string().ok();
    let members =
        node.forms.iter().flat_map(|form| &form.choices).filter_map(|choice| choice.value.as_str());
    let guess = text
        .and_then(|text| nearest(&text, &members.collect_vec()))
        .map(|name| format!("; did you mean {name:?}?"));
    format!(
        "expected {}, got {}{}",
        expected(graph, node, json),
        got(json),
        guess.unwrap_or_default()
    )
}

/// What `node` takes. `json` is what came, or empty.
pub(super) fn expected(graph: &Graph, node: &Node, json: &str) -> String {
    let mut forms = node.advertised().map(|form| describe(graph, form, json)).collect_vec();
    forms.dedup();
    match forms.len() {
        _ if node.any => "any JSON value".into(),
        0 if node.forms.is_empty() => "no value at all".into(),
        0 => "null".into(),
        _ => list(&mut forms.into_iter(), " or "),
    }
}

/// Ends a type's own refusal with the form of the text at `at`, which that seldom gives.
pub(super) fn form_of_text(graph: &Graph, at: &Path<'_>) -> String {
    let has_format = |form: &Form| matches!(&form.rule, Rule::Text(text) if text.format.is_some());
    let node = node_at(graph, at).filter(|node| node.forms.iter().any(has_format));
    node.map(|node| format!("; expected {}", expected(graph, node, ""))).unwrap_or_default()
}

fn node_at<'g>(graph: &'g Graph, at: &Path<'_>) -> Option<&'g Node> {
    let id = match *at {
        Path::Root => graph.root,
        Path::Key(parent, key) => node_at(graph, parent)?.objects().find_map(|object| {
            object.property(key).map(|property| property.node).or_else(|| object.others().next())
        })?,
        Path::Index(parent, index) => {
            node_at(graph, parent)?.forms.iter().find_map(|form| match &form.rule {
                Rule::List(list) => Some(*list.prefix.get(index).unwrap_or(&list.items)),
                _ => None,
            })?
        }
    };
    Some(&graph[id])
}

pub(super) fn unknown_key(object: &Object, key: &str) -> String {
    let names = object.properties.iter().map(|property| property.name.as_str()).collect_vec();
    let patterns = object.patterns.iter().map(|(pattern, _)| format!("any that matches {pattern}"));
    let valid = list(&mut names.iter().map(|name| format!("`{name}`")).chain(patterns), ", ");
    match nearest(key, &names) {
        _ if valid.is_empty() => "unknown key; no keys are taken here".into(),
        Some(name) => format!("unknown key; did you mean `{name}`? Valid keys: {valid}"),
        None => format!("unknown key. Valid keys: {valid}"),
    }
}

pub(super) fn got(json: &str) -> String {
    let mut cursor = Cursor::new(json, usize::MAX);
    let mut items = 0;
    match Kind::of(cursor.peek()) {
        _ if json.len() <= 60 => shorten(json, 60),
        Kind::Text => format!(
            "{} ({} characters)",
            shorten(json, 40),
            cursor.string().map_or(0, |text| text.chars().count())
        ),
        Kind::List if cursor.array(|cursor| cursor.skip().map(|_| items += 1)).is_ok() => {
            format!("an array of {}", plural(items, "item"))
        }
        _ => shorten(json, 60),
    }
}

fn describe(graph: &Graph, form: &Form, json: &str) -> String {
    let members = || list(&mut form.choices.iter().map(|choice| choice.value.to_string()), ", ");
    match &form.rule {
        _ if form.choices.len() == 1 => members(),
        _ if !form.choices.is_empty() => format!("one of {}", members()),
        Rule::None => "true or false".into(),
        Rule::Number(numbers) => number(numbers, json),
        Rule::Text(text) => {
            let pattern = text
                .pattern
                .as_ref()
                .map(|pattern| format!(" that matches {pattern}"))
                .unwrap_or_default();
            let format = text
                .format
                .as_ref()
                .map(|format| format!(" ({})", format_hint(format)))
                .unwrap_or_default();
            format!("a string{}{pattern}{format}", length(text.length, "character"))
        }
        Rule::List(list) => format!("an array{}", length(list.length, "item")),
        Rule::Object(object) if object.properties.is_empty() => "an object".into(),
        Rule::Object(object) => format!("an object {}", shorten(&object.keys(graph), 200)),
    }
}

pub(super) fn number(numbers: &Numbers, json: &str) -> String {
    let side = |low: bool| {
        let bound = numbers.bounds.iter().rfind(|bound| bound.side.is_gt() == low)?;
        Some((bound.value.to_string(), bound.inclusive))
    };
    let (mut low, mut high) = (side(true), side(false));
    // The limits of the Rust type are noise, except to a value that is near or past them.
    let size = match Amount::parse(json) {
        Some(Amount::Whole(whole)) => whole.unsigned_abs() as f64,
        Some(Amount::Real(real)) => real.abs(),
        None => 0.0,
    };
    let limits = match numbers.width {
        Width::Integer { min, max } => {
            (size >= max as f64).then(|| (min.to_string(), max.to_string()))
        }
        Width::Single => (size >= f32::MAX.into())
            .then(|| (format!("{:e}", f32::MIN), format!("{:e}", f32::MAX))),
        Width::Double => {
            size.is_infinite().then(|| (format!("{:e}", f64::MIN), format!("{:e}", f64::MAX)))
        }
    };
    if let Some((min, max)) = limits {
        low.get_or_insert((min, true));
        high.get_or_insert((max, true));
    }
    let range = match (low, high) {
        (Some((low, true)), Some((high, true))) => format!(" from {low} to {high}"),
        (low, high) => {
            let low = low.map(|(low, inclusive)| {
                format!(" {} {low}", if inclusive { "of at least" } else { "above" })
            });
            let high = high.map(|(high, inclusive)| {
                format!(" {} {high}", if inclusive { "of at most" } else { "below" })
            });
            low.into_iter().chain(high).join(" and")
        }
    };
    let noun = if numbers.is_integer() { "an integer" } else { "a number" };
    format!("{noun}{range}{}", if numbers.nonzero { " other than 0" } else { "" })
}

pub(super) fn length(count: Count, unit: &str) -> String {
    match (count.min, count.max) {
        (Some(min), Some(max)) if min == max => format!(" of exactly {}", plural(max, unit)),
        (Some(min), Some(max)) => format!(" of {min} to {}", plural(max, unit)),
        (Some(min), None) => format!(" of at least {}", plural(min, unit)),
        (None, Some(max)) => format!(" of at most {}", plural(max, unit)),
        (None, None) => String::new(),
    }
}

pub(super) fn plural(count: u64, unit: &str) -> String {
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

fn list(entries: &mut dyn Iterator<Item = String>, separator: &str) -> String {
    let listed = entries.take(MOST_LISTED).join(separator);
    match entries.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
