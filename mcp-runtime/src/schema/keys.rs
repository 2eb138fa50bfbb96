//! Keys that hosts refuse, such as `$filter`. Each is published in a spelling that they accept, which
//! is an alias, so the walk gives the type its own key back.

use std::borrow::Cow;

use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::Value;

use super::graph::{Graph, Rule};
use super::order;
use super::portable::explain;
use crate::base::lists::Gather;

/// The spelling of a key that hosts accept.
pub(crate) fn published(key: &str) -> Cow<'_, str> {
    let is_accepted = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if key.chars().all(is_accepted) {
        return key.into();
    }
    let spell = |c: char| match c {
        _ if is_accepted(c) => c.to_string(),
        _ if c.is_ascii() => "_".into(),
        // Keys in another script would otherwise differ only in their length.
        _ => format!("u{:x}", u32::from(c)),
    };
    key.chars().map(spell).collect::<String>().into()
}

/// Lets each such key be sent in its published spelling, and gives those spellings.
pub(super) fn accept_published(graph: &mut Graph) -> Result<Vec<String>, String> {
    let mut spellings = Vec::new();
    for node in &mut graph.nodes {
        let forms = node.forms.iter_mut().filter_map(|form| match &mut form.rule {
            Rule::Object(object) => Some(object),
            _ => None,
        });
        for object in forms.chain(node.outline.as_deref_mut()) {
            for index in 0..object.properties.len() {
                let name = &object.properties[index].name;
                let Cow::Owned(spelling) = published(name) else { continue };
                if let Some(other) = object.called(&spelling).filter(|other| other.name != *name) {
                    return Err(format!(
                        "hosts refuse the key `{name}`, and its spelling for them, `{spelling}`, also stands for `{}`; \
                         rename one, or give the tool an `input_schema`",
                        other.name
                    ));
                }
                object.properties[index].aliases.push(spelling.clone());
                spellings.push(spelling);
            }
        }
    }
    Ok(spellings)
}

/// Respells the keys throughout a portable schema.
pub(super) fn respell(schema: &mut Value) {
    if let Ok(schema) = <&mut Schema>::try_from(schema) {
        RecursiveTransform(respell_object).transform(schema);
    }
}

fn respell_object(schema: &mut Schema) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let respelt = std::mem::take(properties).into_iter().map(|(key, mut property)| {
            let spelling = published(&key).into_owned();
            if spelling != key {
                explain(&mut property, &format!("Stands for `{key}`."));
            }
            (spelling, property)
        });
        *properties = respelt.collect_map();
    }
    for keyword in ["required", order::KEYWORD] {
        for name in schema.get_mut(keyword).and_then(Value::as_array_mut).into_iter().flatten() {
            *name = published(name.as_str().unwrap_or_default()).into_owned().into();
        }
    }
}
