//! Seeded JSON: values that follow a schema, damaged values, and schemas themselves.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const TEXTS: [&str; 14] = [
    "",
    "null",
    "7",
    "007",
    "True",
    "5.0",
    "[1]",
    "{\"x\":1}",
    "abc",
    "sku",
    "é",
    "a\n\"b\"\\",
    "😀",
    " 1 ",
];

fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

/// A value that probably fits `schema`, a part of `root`.
pub fn following(rng: &mut Rng, schema: &Value, root: &Value, depth: usize) -> Value {
    let list = |keyword: &str| schema[keyword].as_array();
    if let Some(value) = schema.get("const").cloned().or_else(|| Some(pick(rng, list("enum")?))) {
        return value;
    }
    let mut parts: Vec<Value> = list("allOf").cloned().unwrap_or_default();
    parts.extend(schema["$ref"].as_str().and_then(|target| root.pointer(&target[1..])).cloned());
    parts.extend(list("oneOf").or(list("anyOf")).map(|branches| pick(rng, branches)));
    let mut parts: Vec<_> = parts.iter().map(|part| following(rng, part, root, depth)).collect();
    let count = if depth > 4 { 0 } else { rng.usize(..4) };
    let inner = |rng: &mut Rng, schema: &Value| following(rng, schema, root, depth + 1);
    match list("type").map_or(schema["type"].clone(), |types| pick(rng, types)).as_str() {
        Some("null") => Value::Null,
        Some("boolean") => rng.bool().into(),
        Some("integer") if schema["minimum"] == 0 && rng.bool() => {
            unrounded((rng.u64(..) >> rng.u32(..64)).into())
        }
        Some("integer") => unrounded((rng.i64(..) >> pick(rng, &[0, 33, 49, 57, 57, 62])).into()),
        Some("number") if schema["format"] == "float" => json!(f32::from_bits(rng.u32(..))),
        Some("number") if rng.bool() => json!(f64::from_bits(rng.u64(..))),
        Some("number") => json!(rng.f64() * 1000.0),
        Some("string") => match schema["format"].as_str() {
            Some("uuid") => uuid::Uuid::from_u128(rng.u128(..)).to_string(),
            Some("uri") => format!("https://example.com/{}", rng.u8(..)),
            Some("ip") => format!("127.0.0.{}", rng.u8(..)),
            Some("date") => format!("2030-01-{}", rng.u8(10..29)),
            Some("date-time") => format!("2030-01-02T03:04:{}Z", rng.u8(10..60)),
            _ => pick(rng, &TEXTS).into(),
        }
        .into(),
        Some("array") => match list("prefixItems") {
            Some(items) => items.iter().map(|item| inner(rng, item)).collect(),
            None => (0..count).map(|_| inner(rng, &schema["items"])).collect(),
        },
        Some("object") => {
            let mut object: Map<_, _> = parts
                .iter()
                .filter_map(Value::as_object)
                .flatten()
                .map(|(k, v)| (k.clone(), v.clone()))
                .collect();
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if list("required").is_some_and(|required| required.contains(&json!(name)))
                    || (count > 0 && rng.bool())
                {
                    object.insert(name.clone(), inner(rng, property));
                }
            }
            let patterned = schema["patternProperties"]
                .as_object()
                .and_then(|patterns| patterns.values().next());
            if let Some(values) =
                patterned.or(schema.get("additionalProperties")).filter(|values| *values != false)
            {
                object.extend((0..count).map(|_| (rng.u8(..).to_string(), inner(rng, values))));
            }
            object.into()
        }
        _ => parts.pop().unwrap_or_else(|| any(rng, 2)),
    }
}

/// Any value from a small world, so that equal values and near misses are common.
pub fn any(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 8 }) {
        0 => pick(rng, &[Value::Null, json!(true), json!(false)]),
        1 => rng.i8(-1..4).into(),
        2 => pick(
            rng,
            &[
                json!(2.0),
                json!(0.5),
                json!(-0.0),
                json!(1e3),
                json!(300),
                json!(1e15),
                json!(u64::MAX),
            ],
        ),
        3 | 4 => pick(rng, &TEXTS).into(),
        5 => (0..rng.u8(..4)).map(|_| any(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4)).map(|_| (pick(rng, &["a", "b", "x"]), any(rng, depth - 1))).collect(),
    }
}

/// Makes one mistake of the kind that models make, somewhere in `value`.
pub fn damage(rng: &mut Rng, value: &mut Value) {
    let deeper = rng.u8(..4) > 0;
    match value {
        Value::Array(items) if deeper && !items.is_empty() => {
            let index = rng.usize(..items.len());
            damage(rng, &mut items[index]);
        }
        Value::Object(members) if deeper && !members.is_empty() => {
            let key = pick(rng, &members.keys().cloned().collect::<Vec<_>>());
            match rng.u8(..8) {
                0 => drop(members.remove(&key)),
                1 => drop(members.insert(format!("{key}z"), members[&key].clone())),
                2 => drop(
                    members.insert(pick(rng, &["n", "id", "path", "x", "op"]).into(), any(rng, 0)),
                ),
                _ => damage(rng, &mut members[&key]),
            }
        }
        _ => *value = if rng.bool() { value.to_string().into() } else { any(rng, 1) },
    }
}

/// A schema over the values of [`any`].
pub fn schema(rng: &mut Rng, depth: usize) -> Value {
    if rng.u8(..12) == 0 {
        return rng.bool().into();
    }
    let keyword = |rng: &mut Rng| {
        let types = ["null", "boolean", "integer", "number", "string", "array", "object"];
        let several =
            |rng: &mut Rng| (0..rng.u8(1..3)).map(|_| schema(rng, depth - 1)).collect::<Value>();
        match rng.u8(..if depth == 0 { 9 } else { 19 }) {
            0 | 1 => ("type", pick(rng, &types).into()),
            2 => ("type", json!([pick(rng, &types[..3]), pick(rng, &types[3..])])),
            3 => ("const", any(rng, 1)),
            4 => ("enum", json!([any(rng, 0), [any(rng, 0)], {"a": any(rng, 0)}])),
            5 => (
                pick(rng, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]),
                pick(rng, &[json!(0), json!(2), json!(0.5)]),
            ),
            6 => {
                (pick(rng, &["minLength", "maxLength", "minItems", "maxItems"]), rng.u8(..3).into())
            }
            7 => pick(
                rng,
                &[
                    ("pattern", json!("^\\d")),
                    ("pattern", json!("l+")),
                    ("uniqueItems", json!(true)),
                ],
            ),
            8 => ("required", json!([pick(rng, &["a", "b"])])),
            9 | 10 => ("properties", json!({pick(rng, &["a", "b"]): schema(rng, depth - 1)})),
            11 => ("patternProperties", json!({"^[ax]": schema(rng, depth - 1)})),
            12 | 13 => (pick(rng, &["items", "additionalProperties"]), schema(rng, depth - 1)),
            14 => ("$ref", json!("#/$defs/shared")),
            15 => {
                (pick(rng, &["not", "unevaluatedProperties", "contains"]), schema(rng, depth - 1))
            }
            _ => (pick(rng, &["allOf", "anyOf", "oneOf", "prefixItems"]), several(rng)),
        }
    };
    (0..rng.u8(1..4)).map(|_| keyword(rng)).collect()
}

/// The integer, or a smaller one if it would be refused as one that JavaScript may have rounded.
fn unrounded(integer: i128) -> Value {
    let is_rounded =
        integer.abs() >= 1 << 53 && (integer as f64).to_string() == integer.to_string();
    json!(if is_rounded { integer >> 12 } else { integer })
}
