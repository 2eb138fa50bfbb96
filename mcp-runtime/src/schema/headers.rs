//! Finds the arguments that a published schema asks clients to mirror into HTTP headers.

use serde_json::Value;

use crate::base::json::one_or_many;

pub(crate) const KEYWORD: &str = "x-mcp-header";

/// Keywords that hold schemas by name.
pub(super) const MAPS: [&str; 6] =
    ["properties", "patternProperties", "dependencies", "dependentSchemas", "$defs", "definitions"];

/// Keywords that hold a schema or a list of them.
pub(super) const NESTED: [&str; 16] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// An argument that also travels as the header `Mcp-Param-{header}`.
pub(crate) struct Mirrored {
    /// The value of `x-mcp-header`.
    pub header: String,
    /// The keys that lead to the argument.
    pub path: Vec<String>,
}

/// Clients drop a tool with an invalid `x-mcp-header`, so each one is checked.
pub(crate) fn mirrored(schema: &Value) -> Result<Vec<Mirrored>, String> {
    let mut found = Vec::new();
    visit(schema, Some(&[]), &mut found)?;
    Ok(found)
}

/// `path` is present while only `properties` have led here.
fn visit(schema: &Value, path: Option<&[String]>, found: &mut Vec<Mirrored>) -> Result<(), String> {
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        if keyword == KEYWORD {
            let mirrored = check(schema, value, path, found)
                .map_err(|fault| format!("the header {value} {fault}"))?;
            found.push(mirrored);
        } else if MAPS.contains(&keyword.as_str()) {
            for (name, schema) in value.as_object().into_iter().flatten() {
                let path = path
                    .filter(|_| keyword == "properties")
                    .map(|path| [path, std::slice::from_ref(name)].concat());
                visit(schema, path.as_deref(), found)?;
            }
        } else if NESTED.contains(&keyword.as_str()) {
            for schema in one_or_many(value) {
                visit(schema, None, found)?;
            }
        }
    }
    Ok(())
}

fn check(
    schema: &Value,
    header: &Value,
    path: Option<&[String]>,
    found: &[Mirrored],
) -> Result<Mirrored, String> {
    let in_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    let header =
        header.as_str().filter(|header| !header.is_empty() && header.chars().all(in_token));
    let header =
        header.ok_or("is not a valid HTTP header name; use ASCII letters, digits and `-`")?;
    let path = path.filter(|path| !path.is_empty());
    let path = path.ok_or(
        "is inside a list, a map, a union or a `$ref`; move it to an argument, or a field of one",
    )?;
    let name = path.join(".");
    if !matches!(schema["type"].as_str(), Some("string" | "integer" | "boolean")) {
        return Err(format!(
            "is on `{name}`, but only a string, an integer or a boolean can be mirrored"
        ));
    }
    if let Some(other) = found.iter().find(|other| other.header.eq_ignore_ascii_case(header)) {
        return Err(format!("is on both `{}` and `{name}`; rename one", other.path.join(".")));
    }
    Ok(Mirrored { header: header.into(), path: path.into() })
}
