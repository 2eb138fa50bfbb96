//! Builds the URI of a template's member.

use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::Result;
use crate::base::grammar::{Part, parse_template};
use crate::base::lists::Gather;
use crate::base::uri::{Encoding, Template, expand, normalize};

/// The URI that a resource's `template` has for these variables, each percent-encoded.
///
/// Give one value, a tuple in the template's order, or a struct or map by name. In a query, `None`
/// leaves its key out. A lone variable that is a list goes in a tuple of one.
///
/// ```
/// use mcp_runtime::uri;
///
/// assert_eq!(uri("note://{title}", "Q&A #1")?, "note://Q%26A%20%231");
/// assert_eq!(uri("repo://{name}/{+path}{?line}", ("a/b", "src/lib.rs", 7))?, "repo://a%2Fb/src/lib.rs?line=7");
/// # Ok::<_, mcp_runtime::Error>(())
/// ```
///
/// # Errors
/// If the variables are not the template's, one in the path is empty, or one would run into another.
pub fn uri(template: &str, variables: impl Serialize) -> Result<String> {
    let built = serde_json::to_value(variables).map_err(|error| error.to_string());
    let built = built.and_then(|variables| build(template, variables));
    Ok(built.map_err(|cause| format!("Cannot build a URI from `{template}`: {cause}."))?)
}

fn build(template: &str, given: Value) -> Result<String, String> {
    let parts = parse_template(template)?;
    let variables = name(parts.iter().flat_map(Part::variables).collect_vec(), given)?;
    let mut in_path = Vec::new();
    for part in &parts {
        let Part::Variable { name, .. } = part else { continue };
        let alone = expand(&format!("x:{{{name}}}"), &variables, Encoding::Full).split_off(2);
        if alone.is_empty() {
            return Err(format!("`{name}` needs a value that is not empty"));
        }
        in_path.push((name, alone));
    }
    let uri = expand(template, &variables, Encoding::Full);
    // In `{a}-{b}`, no encoding can keep a `-` in `b` from being read as the one between them.
    if in_path.len() > 1 {
        let (matcher, normal) = (Template::parse(template)?, normalize(&uri));
        for ((name, meant), (_, read)) in
            in_path.iter().zip(matcher.captures(&normal).unwrap_or_default())
        {
            if percent_decode_str(meant).ne(percent_decode_str(read)) {
                return Err(format!(
                    "`{name}` would be read with part of the next variable, which holds the text between them"
                ));
            }
        }
    }
    Ok(uri)
}

fn name(names: Vec<&String>, given: Value) -> Result<Map<String, Value>, String> {
    let variables = match given {
        Value::Object(named) => named,
        Value::Array(values) if values.len() == names.len() => {
            names.iter().map(|&name| name.clone()).zip(values).collect_map()
        }
        Value::Array(values) => {
            return Err(format!(
                "it has the variables {names:?}, and the number of values is {}",
                values.len()
            ));
        }
        lone => return name(names, vec![lone].into()),
    };
    for (name, value) in &variables {
        if !names.contains(&name) {
            return Err(format!("it has no variable `{name}`"));
        }
        if crate::base::json::one_or_many(value).iter().any(|it| it.is_object() || it.is_array()) {
            return Err(format!("`{name}` is not text, a number, a `bool` or a list of those"));
        }
    }
    Ok(variables)
}
