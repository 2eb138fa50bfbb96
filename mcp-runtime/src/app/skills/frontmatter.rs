//! Reads the YAML at the top of a `SKILL.md`, and holds it to the Agent Skills format. A host may
//! refuse a whole listing for one entry that breaks that format.

use serde_json::{Number, Value};
use yaml_rust2::{Yaml, YamlLoader};

/// The frontmatter, as JSON, of the skill in a folder with this name.
pub(super) fn read(bytes: &[u8], folder: &str) -> Result<Value, String> {
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8; save it in that encoding")?;
    let mut lines = text.strip_prefix('\u{feff}').unwrap_or(text).lines();
    if lines.next() != Some("---") {
        // Hosts read the file again, and the official client takes no other opening.
        return Err("its first line must be `---` with no spaces, and end in LF or CRLF".into());
    }
    // The YAML parser would take it for the end, and drop the fields after it.
    if text.contains('\0') {
        return Err("it holds a NUL character; remove that".into());
    }
    let length = lines.clone().position(|line| line.trim_end_matches([' ', '\t']) == "---");
    let length = length.ok_or("its frontmatter has no end; close it with a line of `---`")?;
    // The first line stays, as an empty one, so that an error has the file's line number.
    let yaml: String =
        [""].into_iter().chain(lines.take(length)).flat_map(|it| [it, "\n"]).collect();
    let documents = YamlLoader::load_from_str(&yaml).map_err(|error| {
        let (line, cause) = (error.marker().line(), error.info());
        format!("line {line} is not valid YAML: {cause}. A value with `: ` in it needs quotes")
    })?;
    let [fields @ Yaml::Hash(_)] = documents.as_slice() else {
        return Err("its frontmatter needs the lines `name: ..` and `description: ..`".into());
    };
    let fields = to_json(fields, "the frontmatter")?;
    check(&fields, folder).map(|()| fields)
}

fn to_json(yaml: &Yaml, place: &str) -> Result<Value, String> {
    let unfit = || format!("{place} has a key or value that JSON cannot hold; put it in quotes");
    Ok(match yaml {
        Yaml::Null => Value::Null,
        Yaml::Boolean(value) => (*value).into(),
        Yaml::Integer(value) => (*value).into(),
        Yaml::Real(_) => yaml.as_f64().and_then(Number::from_f64).ok_or_else(unfit)?.into(),
        Yaml::String(text) => text.as_str().into(),
        Yaml::Array(items) => {
            items.iter().map(|it| to_json(it, place)).collect::<Result<_, _>>()?
        }
        Yaml::Hash(members) => {
            let members = members.iter().map(|(key, value)| {
                let key = key.as_str().ok_or_else(unfit)?;
                Ok((key, to_json(value, &format!("`{key}`"))?))
            });
            members.collect::<Result<_, String>>()?
        }
        Yaml::Alias(_) | Yaml::BadValue => return Err(unfit()),
    })
}

fn check(fields: &Value, folder: &str) -> Result<(), String> {
    let text = |key: &str, most: usize| {
        let fits = |text: &&str| !text.trim().is_empty() && text.chars().count() <= most;
        (fields[key].as_str().filter(fits))
            .ok_or_else(|| format!("`{key}` must be a text of 1 to {most} characters"))
    };
    let name = text("name", 64)?;
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
    };
    if !name.split('-').all(is_word) {
        return Err(format!("the name `{name}` may have only a-z, 0-9 and hyphens between them"));
    }
    if name != folder {
        return Err(format!(
            "its name is `{name}` and its folder is `{folder}`; make them the same"
        ));
    }
    text("description", 1024)?;
    if fields.get("compatibility").is_some() {
        text("compatibility", 500)?;
    }
    let Some(metadata) = fields.get("metadata") else { return Ok(()) };
    let metadata = metadata.as_object().ok_or("`metadata` must hold lines of `key: text`")?;
    match metadata.iter().find(|(_, value)| !value.is_string()) {
        Some((key, _)) => Err(format!("`{key}` in `metadata` must be a text; put it in quotes")),
        None => Ok(()),
    }
}
