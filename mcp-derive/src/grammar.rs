// What makes a name or a URI template valid. The macros check it while compiling and the builder
// at start-up, so mcp-runtime compiles this same text through `__grammar!`.

/// One piece of a URI template.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Part {
    Literal(String),
    /// `{name}`, or `{+name}` when it may span slashes.
    Variable {
        name: String,
        spans_slashes: bool,
    },
    /// `{?a,b}`, always last.
    Query(Vec<String>),
}

impl Part {
    pub(crate) fn variables(&self) -> &[String] {
        match self {
            Part::Literal(_) => &[],
            Part::Variable { name, .. } => std::slice::from_ref(name),
            Part::Query(names) => names,
        }
    }
}

/// Checks the name of a tool, a prompt or an argument against what every host accepts.
pub(crate) fn check_name(name: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if let Some(c) = name.chars().find(|&c| !allowed(c)) {
        let remedy = "use only ASCII letters, digits, `_` and `-`";
        return Err(format!("hosts refuse {c:?} in the name `{name}`; {remedy}"));
    }
    if !(1..=64).contains(&name.len()) {
        let length = name.len();
        return Err(format!("a name needs 1 to 64 characters, and `{name}` has {length}"));
    }
    Ok(())
}

pub(crate) fn scheme(uri: &str) -> Option<&str> {
    let (scheme, _) = uri.split_once(':')?;
    let in_scheme = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    let starts_well = scheme.starts_with(|c: char| c.is_ascii_alphabetic());
    (starts_well && scheme.chars().all(in_scheme)).then_some(scheme)
}

/// Splits a fixed URI or an RFC 6570 template into its parts.
pub(crate) fn parse_template(template: &str) -> Result<Vec<Part>, String> {
    if scheme(template).is_none() {
        return Err("a resource's URI starts with a scheme, as in `note://{id}`".into());
    }
    let mut parts: Vec<Part> = Vec::new();
    let mut rest = template;
    while !rest.is_empty() {
        let part;
        (part, rest) = next_part(rest)?;
        check_position(&part, &parts)?;
        parts.push(part);
    }
    let names: Vec<_> = parts.iter().flat_map(Part::variables).collect();
    match (1..names.len()).find(|&i| names[..i].contains(&names[i])) {
        Some(i) => Err(format!("the variable `{}` appears twice; rename one", names[i])),
        None => Ok(parts),
    }
}

fn next_part(text: &str) -> Result<(Part, &str), String> {
    let Some(opened) = text.strip_prefix('{') else {
        let (literal, rest) = text.split_at(text.find('{').unwrap_or(text.len()));
        if literal.contains('}') {
            return Err("a `}` has no `{` before it; write a variable as `{name}`".into());
        }
        if literal.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err("a URI cannot hold white space; write a space as `%20`".into());
        }
        return Ok((Part::Literal(literal.into()), rest));
    };
    let (expression, rest) =
        opened.split_once('}').ok_or("a `{` is never closed; write a variable as `{name}`")?;
    let variable = |name: &str| {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            let forms = "write `{name}`, `{+name}` (may hold slashes) or `{?a,b}` (a query)";
            return Err(format!("`{{{expression}}}` is not a supported variable; {forms}"));
        }
        Ok(name.to_owned())
    };
    let part = match expression.strip_prefix('?') {
        Some(names) => Part::Query(names.split(',').map(variable).collect::<Result<_, _>>()?),
        None => {
            let name = expression.strip_prefix('+');
            Part::Variable {
                spans_slashes: name.is_some(),
                name: variable(name.unwrap_or(expression))?,
            }
        }
    };
    Ok((part, rest))
}

fn check_position(part: &Part, before: &[Part]) -> Result<(), &'static str> {
    let opens_query = |part: &Part| matches!(part, Part::Literal(text) if text.contains('?'));
    match (before.last(), part) {
        (Some(Part::Query(_)), _) => {
            Err("`{?..}` ends a template; list the whole query in it, as in `{?a,b}`")
        }
        (Some(Part::Variable { .. }), Part::Variable { .. }) => Err(
            "two variables side by side cannot be told apart; put a `/` or other text between them",
        ),
        (_, Part::Query(_)) if before.iter().any(opens_query) => {
            Err("`{?..}` brings its own `?`; remove the earlier one")
        }
        _ => Ok(()),
    }
}
