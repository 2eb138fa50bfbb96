//! Schemas that an author supplies are published untouched, and enforced.

use std::io::ErrorKind;
use std::net::TcpListener;

use fastrand::Rng;
use mcp_runtime::Arg;
use serde_json::{Value, json};

use crate::harness::{echo, echo_flattened, mistake, serve, taking};
use crate::random;

fn booking() -> Value {
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "title": "Booking",
        "$defs": {"seats": {"type": "integer", "minimum": 1}},
        "properties": {"seats": {"$ref": "#/$defs/seats"}, "e.mail": {"type": ["string", "null"], "format": "email"}},
        "required": ["seats"],
    })
}

#[test]
fn it_is_published_untouched_and_converts_like_any_other() {
    let mut server = serve(echo_flattened::<Value>().input_schema(booking()));
    assert_eq!(server.listing()["inputSchema"].to_string(), booking().to_string());
    assert_eq!(
        server.call(r#"{"seats":"2.0","e.mail":"","other":"7"}"#).unwrap(),
        json!({"seats": 2, "e.mail": "", "other": "7"}).to_string()
    );
    assert_eq!(
        server.refusal(r#"{"seats":0}"#),
        "`seats`: expected an integer of at least 1, got 0"
    );
}

#[test]
fn closed_objects_stay_closed() {
    let mut schema = booking();
    schema["additionalProperties"] = false.into();
    let problem =
        serve(echo_flattened::<Value>().input_schema(schema)).refusal(r#"{"seats":1,"seat":1}"#);
    assert!(problem.starts_with("`seat`: unknown key; did you mean `seats`?"), "{problem}");
}

#[test]
fn a_wide_object_is_checked_to_its_last_key() {
    let names: Vec<_> = (0..70).map(|n| format!("k{n}")).collect();
    let properties: Value = names.iter().map(|name| (name, json!({"type": "integer"}))).collect();
    let schema = json!({"type": "object", "properties": properties, "required": ["k69"]});
    let mut server = serve(echo_flattened::<Value>().input_schema(schema));
    assert_eq!(
        server.call(r#"{"k69":"1","k0":1}"#).unwrap(),
        json!({"k69": 1, "k0": 1}).to_string()
    );
    assert_eq!(server.refusal(r#"{"k68":1}"#), "`k69`: missing; expected an integer");
    assert!(server.refusal(r#"{"k69":1,"k69":1}"#).contains("more than once"));
}

#[test]
fn typed_parameters_must_fit_as_well() {
    let mut server = serve(taking(Arg::<u8>::new("seats")).input_schema(booking()));
    assert!(server.call(r#"{"seats":1,"e.mail":null}"#).is_ok());
    assert!(server.refusal(r#"{"seats":0}"#).contains("at least 1"));
    assert!(server.refusal(r#"{"seats":300}"#).contains("from 0 to 255"));
    assert!(server.refusal(r#"{"seats":1,"other":1}"#).contains("unknown key"));
}

#[test]
fn keywords_beyond_the_walk_are_enforced_after_conversion() {
    let schema = json!({"type": "object", "properties": {"steps": {"type": "array", "items": {"type": "integer", "multipleOf": 5}}}});
    let mut server = serve(echo_flattened::<Value>().input_schema(schema));
    assert_eq!(server.call(r#"{"steps":["10"]}"#).unwrap(), r#"{"steps":[10]}"#);
    assert_eq!(server.refusal(r#"{"steps":[5,"7"]}"#), "`steps[1]`: 7 is not a multiple of 5");
}

#[test]
fn a_value_cannot_be_smuggled_past_the_schema() {
    let schema =
        json!({"type": "object", "properties": {"n": {"maximum": 1}, "m": {"type": "integer"}}});
    // Once the blank `m` is dropped, serde_json would read the next member's text as the whole value.
    let arguments = r#"{"m":null,"$serde_json::private::RawValue":"{\"n\":2}"}"#;
    assert!(
        serve(echo_flattened::<Value>().input_schema(schema))
            .refusal(arguments)
            .contains("reserved")
    );
}

#[test]
fn a_result_is_checked_without_conversion() {
    let mut server = serve(echo::<Value>().output_schema(booking()));
    assert!(server.call(r#"{"v":{"seats":2.0}}"#).is_ok());
    assert!(
        server
            .call(r#"{"v":{"seats":"2"}}"#)
            .unwrap_err()
            .ends_with(r#"`seats`: expected an integer of at least 1, got "2""#)
    );
}

#[test]
fn an_invalid_schema_stops_start_up() {
    let with = |property: Value| {
        echo_flattened::<Value>()
            .input_schema(json!({"type": "object", "properties": {"a": property}}))
    };
    assert!(mistake(with(json!({"type": "text"}))).contains("not valid"));
    assert!(mistake(with(json!({"minimum": "1"}))).contains("not valid"));
    assert!(mistake(with(json!({"$ref": "#/$defs/none"}))).contains("#/$defs/none"));
    assert!(
        mistake(echo_flattened::<Value>().input_schema(json!({"type": "array"})))
            .contains(r#""type": "object""#)
    );
}

#[test]
fn a_remote_reference_is_never_fetched() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/schema.json", listener.local_addr().unwrap());
    let message =
        mistake(echo_flattened::<Value>().input_schema(json!({"type": "object", "$ref": url})));
    assert!(message.contains(&url) && message.contains("`$defs`"), "{message}");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn random_schemas_agree_with_the_oracle() {
    let mut rng = Rng::with_seed(5);
    let (mut valid, mut invalid) = (0, 0);
    for _ in 0..400 {
        let shared = json!({"type": ["array", "integer"], "items": {"$ref": "#/$defs/shared"}});
        let schema = json!({"type": "object", "properties": {"p": random::schema(&mut rng, 3)}, "required": ["p"], "$defs": {"shared": shared}});
        let oracle = jsonschema::validator_for(&schema).unwrap();
        let mut as_input = serve(echo_flattened::<Value>().input_schema(schema.clone()));
        let mut as_output = serve(echo_flattened::<Value>().output_schema(schema.clone()));
        for _ in 0..25 {
            let value = json!({"p": random::any(&mut rng, 2)});
            let (json, fits) = (value.to_string(), oracle.is_valid(&value));
            assert_eq!(as_output.call(&json).is_ok(), fits, "{value} against {schema}");
            match as_input.call(&json) {
                Ok(received) => assert!(
                    oracle.is_valid(&serde_json::from_str(&received).unwrap()),
                    "{value} became {received} against {schema}"
                ),
                Err(problems) => assert!(!fits, "{value} against {schema}: {problems}"),
            }
            *(if fits { &mut valid } else { &mut invalid }) += 1;
        }
    }
    assert!(valid > 2000 && invalid > 2000, "{valid} valid, {invalid} invalid");
}
