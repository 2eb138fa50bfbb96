//! Seeded property tests, with the `jsonschema` crate and plain serde as oracles.

use fastrand::Rng;
use jsonschema::validator_for;
use serde_json::{Value, json};

use crate::harness::serve;
use crate::random;
use crate::types::{self, Case};

/// Values of the type, as serde writes them.
fn valid_values(case: &Case, rng: &mut Rng) -> Vec<String> {
    let full = validator_for(&case.full_schema).unwrap();
    let tries =
        (0..50_000).map(|_| random::following(rng, &case.full_schema, &case.full_schema, 0));
    let valid = tries
        .filter(|value| full.is_valid(value))
        .filter_map(|value| (case.through_serde)(&value.to_string()));
    let values: Vec<_> = valid.take(40).collect();
    assert_eq!(values.len(), 40, "too few values of {}", case.name);
    values
}

/// Each type as a named argument and, if it can be, flattened: the tool, and how to call it.
fn every_use(mut test: impl FnMut(&Case, mcp_runtime::Tool, fn(&str) -> String)) {
    for case in types::all() {
        test(&case, (case.named)(), |json| format!(r#"{{"v":{json}}}"#));
    }
    for case in types::objects() {
        test(&case, (case.flattened)(), str::to_owned);
    }
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

/// Input schemas do not advertise null, so this is how a host would send the value.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => {
            items.iter().filter(|item| !item.is_null()).map(without_nulls).collect()
        }
        Value::Object(members) => members
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.clone(), without_nulls(value)))
            .collect(),
        _ => value.clone(),
    }
}

/// Every array needs typed `items`, so lists directly within lists are advertised only so deep.
fn lists_in_lists(arguments: &Value) -> usize {
    fn depth(value: &Value) -> usize {
        value.as_array().map_or(0, |items| 1 + items.iter().map(depth).max().unwrap_or(0))
    }
    depth(&arguments["v"])
}

#[test]
fn valid_values_fit_the_published_schema_and_arrive_unchanged() {
    let mut rng = Rng::with_seed(1);
    every_use(|case, tool, arguments| {
        let mut server = serve(tool);
        let published = validator_for(&server.listing()["inputSchema"]).unwrap();
        for json in valid_values(case, &mut rng) {
            let sent = parse(&arguments(&json));
            assert!(
                json == "null"
                    || lists_in_lists(&sent) > 4
                    || published.is_valid(&without_nulls(&sent)),
                "{}: {sent}",
                case.name
            );
            assert_eq!(server.call(&arguments(&json)), Ok(json), "{}", case.name);
        }
    });
}

#[test]
fn structured_results_fit_their_output_schema() {
    let mut rng = Rng::with_seed(2);
    for keep_refs in [false, true] {
        every_use(|case, tool, arguments| {
            let mut server = serve(if keep_refs { tool.keep_refs() } else { tool });
            let published = validator_for(&server.listing()["outputSchema"]).unwrap();
            for json in valid_values(case, &mut rng) {
                let result = server.result(&arguments(&json));
                assert!(
                    published.is_valid(&result["structuredContent"]),
                    "{}: {result}",
                    case.name
                );
            }
        });
    }
}

/// Whether everything that was sent is still there in what the handler received.
fn survives(sent: &Value, received: Option<&Value>, single_precision: bool) -> bool {
    let survives = |sent, received| survives(sent, received, single_precision);
    let blank = sent.is_null() || sent == "" || sent == "null";
    let Some(received) = received else { return blank || *sent == json!([]) || sent == "[]" };
    match (sent, received) {
        (Value::String(text), Value::String(other)) => text == other,
        // The field's default.
        _ if blank && (received.is_null() || received == 0) => true,
        (_, Value::Array(list))
            if !sent.is_array() && list.len() == 1 && survives(sent, list.first()) =>
        {
            true
        }
        (Value::String(text), _) => {
            let respelt = serde_json::from_str(text)
                .or_else(|_| serde_json::from_str(text.to_lowercase().trim_start_matches('0')));
            respelt.is_ok_and(|respelt| self::survives(&respelt, Some(received), single_precision))
        }
        (Value::Number(a), Value::Number(b)) => match a.as_i128().zip(b.as_i128()) {
            Some((a, b)) => a == b,
            None if single_precision => {
                a.as_f64().map(|a| a as f32) == b.as_f64().map(|b| b as f32)
            }
            None => a.as_f64() == b.as_f64(),
        },
        // In any order, for the sake of sets.
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().all(|a| b.iter().any(|b| survives(a, Some(b))))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.iter().all(|(key, value)| survives(value, b.get(key)))
        }
        _ => sent == received,
    }
}

#[test]
fn damaged_values_are_refused_or_converted_without_loss() {
    let mut rng = Rng::with_seed(3);
    let (mut refused, mut converted) = (0, 0);
    every_use(|case, tool, arguments| {
        let full = validator_for(&case.full_schema).unwrap();
        let mut server = serve(tool);
        for json in valid_values(case, &mut rng).iter().flat_map(|json| [json; 3]) {
            let mut sent = parse(json);
            (0..rng.u8(1..3)).for_each(|_| random::damage(&mut rng, &mut sent));
            match server.call(&arguments(&sent.to_string())).map(|json| parse(&json)) {
                Ok(received) => {
                    let nothing_sent = sent.is_null() && received.is_object();
                    let story = format!("{}: {sent} became {received}", case.name);
                    assert!(full.is_valid(&received), "{story}");
                    assert!(
                        nothing_sent || survives(&sent, Some(&received), case.name == "f32"),
                        "{story}"
                    );
                    converted += usize::from(!full.is_valid(&sent));
                }
                Err(problems) => {
                    assert!(
                        !problems.contains("fits none of the forms"),
                        "{}: {sent}: {problems}",
                        case.name
                    );
                    refused += 1;
                }
            }
        }
    });
    assert!(refused > 1000 && converted > 1000, "{refused} refused, {converted} converted");
}

#[test]
fn floats_keep_every_bit() {
    let mut rng = Rng::with_seed(4);
    let floats: Vec<f64> = (0..20_000)
        .map(|_| f64::from_bits(rng.u64(..)))
        .filter(|float| float.is_finite())
        .collect();
    let json = json!(floats).to_string();
    let quoted: Vec<_> = floats.iter().map(|float| format!("{float:e}")).collect();
    let mut server = serve(crate::harness::echo::<Vec<f64>>());
    assert!(server.call(&json!({"v": floats}).to_string()).unwrap() == json);
    assert!(server.call(&json!({"v": quoted}).to_string()).unwrap() == json);
}

/// Short numbers pass at a glance. With a supplied schema, no Rust type would catch a mistake there.
#[test]
fn numbers_of_every_length_meet_their_limits() {
    let limits = [
        json!({"type": "integer"}),
        json!({"type": "integer", "maximum": 99}),
        json!({"type": "number", "exclusiveMinimum": 0}),
        json!({"type": "integer", "enum": [10, 100]}),
    ];
    let mut rng = Rng::with_seed(5);
    for limit in limits {
        let schema = json!({"type": "object", "properties": {"v": limit}});
        let oracle = validator_for(&schema).unwrap();
        let tool = mcp_runtime::Tool::blocking("t", |_, _| Ok("ran")).description("Takes.");
        let mut server = serve(tool.input_schema(schema));
        for _ in 0..300 {
            let digits = rng.u32(..7);
            let fraction = rng.choice(["", "", ".5", ".0", "e1"]).unwrap();
            let arguments = format!(r#"{{"v":{}{fraction}}}"#, rng.u32(..=10_u32.pow(digits)));
            let is_valid = oracle.is_valid(&parse(&arguments));
            assert_eq!(server.call(&arguments).is_ok(), is_valid, "{limit} {arguments}");
        }
    }
}

#[test]
fn a_key_is_compared_as_text_and_not_as_it_is_spelt() {
    let properties = json!({r"a\n": {"type": "integer"}});
    let schema = json!({"type": "object", "properties": properties, "required": [r"a\n"]});
    let tool = mcp_runtime::Tool::blocking("t", |_, _| Ok("ran")).description("Takes.");
    let mut server = serve(tool.input_schema(schema));
    assert_eq!(server.call(r#"{"a\\n":1}"#).unwrap(), "ran");
    assert!(server.refusal(r#"{"a\n":1}"#).contains("missing"));
}

#[test]
fn the_text_of_a_structured_result_is_the_same_json() {
    use mcp_runtime::{Arg, Structured, Tool};
    use serde_json::value::RawValue;

    #[derive(serde::Serialize, schemars::JsonSchema)]
    struct Verbatim(#[schemars(with = "Vec<String>")] Box<RawValue>);

    let tool = Tool::blocking("t", |mut args, _| {
        Ok(Structured::new(Verbatim(RawValue::from_string(args.take::<String>("json")?)?)))
    });
    let mut server = serve(tool.description("Parses.").arg(Arg::<String>::new("json")));
    let mut rng = Rng::with_seed(6);
    for length in 0..400 {
        let letters = ['"', '"', '\\', '\n', '\t', '\0', 'a', 'é', '😀'];
        let letters = &letters[..rng.usize(1..=letters.len())];
        let text: String = (0..length).map(|_| rng.choice(letters).unwrap()).collect();
        let result =
            server.result(&json!({"json": format!("[\t{}\r\n]", json!(text))}).to_string());
        assert_eq!(result["structuredContent"], json!({"result": [text]}));
        assert_eq!(parse(crate::support::text(&result)), result["structuredContent"]);
    }
}

#[test]
fn bytes_of_every_length_arrive_in_base64() {
    use base64::prelude::*;
    use mcp_runtime::{Arg, Content, Tool};

    let tool = Tool::blocking("t", |mut args, _| {
        let bytes: Vec<_> =
            args.take::<Vec<u16>>("bytes")?.into_iter().map(|it| it as u8).collect();
        Ok(Content::image(bytes, "image/png"))
    });
    let mut server = serve(tool.description("Shows.").arg(Arg::<Vec<u16>>::new("bytes")));
    let mut rng = Rng::with_seed(7);
    for length in 0..300 {
        let bytes: Vec<_> = (0..length).map(|_| rng.u8(..)).collect();
        let result = server.result(&json!({"bytes": bytes}).to_string());
        assert_eq!(result["content"][0]["data"], BASE64_STANDARD.encode(bytes));
    }
}
