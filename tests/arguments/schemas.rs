//! What is published for each construct that hosts have tripped over.

use std::collections::BTreeMap;

use mcp_runtime::prelude::*;
use mcp_runtime::{Arg, Tool};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::harness::{echo, echo_flattened, published, returning, serve, taking};
use crate::types::{Adjacent, Keywords, Node, Op, Order, Point, Sparse};

#[test]
fn a_function_becomes_the_portable_schema() {
    /// Searches.
    #[tool(name = "t")]
    fn search(
        /// What to look for
        #[arg(min_length = 1)]
        query: &str,
        #[arg(default = 20, max = 100)] limit: u32,
        order: Option<Order>,
        #[arg(max_items = 3)] tags: Option<Vec<String>>,
        /// Where to look.
        near: Option<Point>,
    ) -> String {
        json!([query, limit, order, tags, near]).to_string()
    }
    let mut server = serve(group![search]);
    let expected = json!({"type": "object", "required": ["query"], "properties": {
        "query": {"type": "string", "minLength": 1, "description": "What to look for. (at least 1 character)"},
        "limit": {"type": "integer", "minimum": 0, "maximum": 100, "default": 20, "description": "(at most 100; default 20)"},
        "order": {"type": "string", "enum": ["new", "old"], "description": "new: latest first. old: earliest first"},
        "tags": {"type": "array", "items": {"type": "string"}, "maxItems": 3, "description": "(at most 3 items)"},
        "near": {"type": "object", "description": "Where to look.", "required": ["x"],
            "properties": {"x": {"type": "number"}, "y": {"type": "number"}}},
    }});
    assert_eq!(server.listing()["inputSchema"], expected);
    assert_eq!(server.call(r#"{"query":"q"}"#).unwrap(), r#"["q",20,null,null,null]"#);
}

#[test]
fn a_type_describes_a_field_that_does_not_describe_itself() {
    assert_eq!(published::<Option<Point>>()["description"], "A place.");
    let listing = serve(taking(Arg::<Order>::new("v").description("How to sort."))).listing();
    assert_eq!(
        listing["inputSchema"]["properties"]["v"]["description"],
        "How to sort. new: latest first. old: earliest first"
    );
}

#[test]
fn a_cycle_is_cut_with_a_stub_that_says_so() {
    let stub = json!({"type": "object", "description": "Recursive: the same shape as the enclosing Node."});
    assert_eq!(published::<Node>()["properties"]["kids"]["items"], stub);
}

#[test]
fn references_can_be_kept() {
    let schema = &serve(echo::<Node>().keep_refs()).listing()["inputSchema"];
    assert_eq!(schema["properties"]["v"], json!({"$ref": "#/$defs/Node"}));
    assert_eq!(
        schema["$defs"]["Node"]["properties"]["kids"]["items"],
        json!({"$ref": "#/$defs/Node"})
    );
}

#[test]
fn inlining_stops_before_it_explodes() {
    #[data]
    struct Four<T> {
        a: Box<T>,
        b: Box<T>,
        c: Box<T>,
        d: Box<T>,
    }
    type Three<T> = Four<Four<Four<T>>>;
    let schema = published::<Three<Three<Three<Three<bool>>>>>().to_string();
    assert!(schema.len() < 400_000 && schema.contains("left out to keep this schema small"));
}

#[test]
fn an_option_is_its_content_and_is_not_required() {
    let schema = &serve(echo::<Option<i32>>()).listing()["inputSchema"];
    assert_eq!(*schema, json!({"type": "object", "properties": {"v": {"type": "integer"}}}));
    let schema =
        &serve(taking(Arg::<Option<i32>>::new("v").default(None))).listing()["inputSchema"];
    assert_eq!(schema["properties"]["v"], json!({"type": "integer"}));
}

#[test]
fn formats_move_to_the_description() {
    assert_eq!(published::<u32>(), json!({"type": "integer", "minimum": 0}));
    assert_eq!(published::<url::Url>(), json!({"type": "string", "description": "Format: uri."}));
    assert_eq!(published::<jiff::Timestamp>(), json!({"type": "string", "format": "date-time"}));
    assert_eq!(
        published::<std::num::NonZeroI64>(),
        json!({"type": "integer", "description": "Not 0."})
    );
}

#[test]
fn lookaround_is_described_and_still_enforced() {
    let mut server = serve(taking(Arg::<String>::new("v").pattern("^(?!tmp)")));
    let expected =
        json!({"type": "string", "description": r#"Must also fit {"pattern":"^(?!tmp)"}."#});
    assert_eq!(server.listing()["inputSchema"]["properties"]["v"], expected);
    assert!(server.call(r#"{"v":"src"}"#).is_ok());
    assert_eq!(server.refusal(r#"{"v":"tmp"}"#), r#"`v`: "tmp" does not match "^(?!tmp)""#);
}

#[test]
fn any_value_is_a_typed_union_going_in_and_empty_coming_out() {
    let listing = serve(echo::<Value>()).listing();
    let branches = listing["inputSchema"]["properties"]["v"]["anyOf"].as_array().unwrap();
    let types: Vec<_> = branches.iter().map(|branch| &branch["type"]).collect();
    assert_eq!(types, ["string", "number", "boolean", "object", "array"]);
    assert_eq!(listing["inputSchema"]["required"], json!(["v"]));
    assert_eq!(listing["outputSchema"]["properties"]["result"], json!({}));
    assert_eq!(published::<BTreeMap<String, Value>>(), json!({"type": "object"}));
}

#[test]
fn a_tool_without_parameters_has_empty_properties() {
    assert_eq!(
        serve(returning(|| 1)).listing()["inputSchema"],
        json!({"type": "object", "properties": {}})
    );
}

#[test]
fn a_tuple_has_one_items_schema() {
    assert_eq!(
        published::<(i32, i32)>(),
        json!({"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2, "description": "(exactly 2 items)"})
    );
    assert_eq!(
        published::<(i32, String)>()["description"],
        "Items in order: integer, string. (exactly 2 items)"
    );
    assert!(published::<Vec<Value>>()["items"]["anyOf"].is_array());
}

#[test]
fn variants_merge_at_the_root() {
    let expected = json!({"type": "object", "required": ["op"], "properties": {
        "op": {"type": "string", "enum": ["add", "clear", "go"], "description": "add: Adds a number. clear: Starts again. go: A place."},
        "n": {"type": "integer", "description": r#"Required when op is "add", and only then allowed."#},
        "dry_run": {"type": "boolean", "description": r#"Only when op is "add"."#},
        "x": {"type": "number", "description": r#"Required when op is "go", and only then allowed."#},
        "y": {"type": "number", "description": r#"Only when op is "go"."#},
    }});
    assert_eq!(serve(echo_flattened::<Op>()).listing()["inputSchema"], expected);
    let content = &serve(echo_flattened::<Adjacent>()).listing()["inputSchema"]["properties"]["c"];
    assert_eq!(content["anyOf"].as_array().unwrap().len(), 2);
    let untagged = &serve(echo_flattened::<Result<u8, bool>>()).listing()["inputSchema"];
    assert_eq!(untagged["description"], "Has the keys of one of: {Ok}; {Err}.");
}

#[test]
fn a_nested_tag_is_an_enum_of_one() {
    let tag = json!({"type": "string", "enum": ["add"], "description": "Adds a number."});
    assert_eq!(published::<Op>()["anyOf"][0]["properties"]["op"], tag);
}

#[test]
fn a_result_that_is_not_an_object_is_wrapped() {
    let mut server = serve(returning(|| vec![1, 2]));
    let wrapper = json!({"type": "object", "properties": {"result": {"type": "array", "items": {"type": "integer"}}}, "required": ["result"]});
    assert_eq!(server.listing()["outputSchema"], wrapper);
    assert_eq!(server.result("{}")["structuredContent"], json!({"result": [1, 2]}));
}

#[test]
fn an_output_schema_follows_what_serde_writes() {
    let mut server = serve(returning(|| Sparse { notes: Vec::new(), next: None, count: 0 }));
    let schema = &server.listing()["outputSchema"];
    assert_eq!(schema["required"], json!(["next", "count"]));
    assert_eq!(
        schema["properties"]["next"],
        json!({"anyOf": [{"type": "string"}, {"type": "null"}]})
    );
    let result = server.result("{}");
    assert_eq!(result["structuredContent"], json!({"next": null, "count": 0}));
    assert_eq!(result["content"][0]["text"], r#"{"next":null,"count":0}"#);
}

#[test]
fn text_and_images_have_no_structured_content() {
    let image =
        Tool::blocking("t", |_, _| Ok(Content::image(vec![1], "image/png"))).description("Draws.");
    for tool in [image, taking(Arg::<Option<u8>>::new("v"))] {
        let mut server = serve(tool);
        assert_eq!(server.listing().get("outputSchema"), None);
        assert_eq!(server.result("{}").get("structuredContent"), None);
    }
}

#[test]
fn parameters_may_be_named_like_keywords() {
    let schema = &serve(echo_flattened::<Keywords>()).listing()["inputSchema"];
    assert_eq!(schema["required"], json!(["title", "type", "format", "properties", "default"]));
    assert_eq!(schema["properties"]["title"], json!({"type": "string"}));
    let default = json!({"title": "kept", "$ref": "#", "const": null, "x-mcp-header": 1});
    let schema =
        &serve(taking(Arg::<Value>::new("v").default(default.clone()))).listing()["inputSchema"];
    assert_eq!(schema["properties"]["v"]["default"], default);
}

#[test]
fn a_result_that_json_cannot_hold_is_an_error() {
    let points = || {
        BTreeMap::from([(
            "ends",
            vec![Point { x: 1.0, y: None }, Point { x: 1.0, y: Some(f64::NAN) }],
        )])
    };
    let error = serve(returning(points)).call("{}").unwrap_err();
    assert!(error.contains("`ends[1].y` is NaN, which JSON cannot hold"), "{error}");
    assert!(
        serve(returning(|| (1, f32::NEG_INFINITY)))
            .call("{}")
            .unwrap_err()
            .contains("`[1]` is infinite")
    );
}

#[test]
fn raw_json_in_a_result_stays_on_one_line() {
    #[data]
    struct Raw(#[schemars(with = "Value")] Box<RawValue>);
    let mut server =
        serve(returning(|| Raw(RawValue::from_string("[1,\r\n\"a\\n\"]".into()).unwrap())));
    assert_eq!(server.result("{}")["structuredContent"], json!({"result": [1, "a\n"]}));
}
