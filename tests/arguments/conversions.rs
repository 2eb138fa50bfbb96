//! What converts without loss is accepted, and nothing else is.

use std::collections::{BTreeMap, BTreeSet};

use mcp_runtime::prelude::*;
use mcp_runtime::{Arg, Tool};
use serde_json::{Value, json};

use crate::harness::{Served, echo, echo_flattened, read, returning, serve};
use crate::support::Wire;
use crate::types::{Op, Order, Point, Sparse, Untagged};

#[test]
fn quoted_values_convert_at_any_depth() {
    /// Takes one of each.
    #[tool(name = "t")]
    fn each(n: u32, on: bool, tags: Vec<String>, near: Point) -> String {
        json!([n, on, tags, near]).to_string()
    }
    let received = serve(group![each])
        .call(r#"{"n":"7","on":"True","tags":"[\"a\"]","near":"{\"x\":\"1\"}"}"#);
    assert_eq!(received.unwrap(), r#"[7,true,["a"],{"x":1.0,"y":null}]"#);
    assert_eq!(
        read::<Vec<Op>>(r#"["{\"n\":\"-2\",\"op\":\"add\"}"]"#).unwrap(),
        r#"[{"op":"add","n":-2,"dry_run":null}]"#
    );
    assert_eq!(read::<BTreeMap<u8, bool>>(r#"{"1":"false"}"#).unwrap(), r#"{"1":false}"#);
}

#[test]
fn text_is_never_altered() {
    for text in [r#""{\"a\":1}""#, r#""007""#, r#""null""#, r#""""#, r#"" True ""#] {
        // The quoted number forces the path on which conversions happen.
        let received = read::<(Option<String>, Value, Untagged, u8)>(&format!(
            r#"[{text},{text},{text},"1"]"#
        ));
        assert_eq!(received.unwrap(), format!("[{text},{text},{text},1]"));
    }
    assert_eq!(read::<String>("1.10").unwrap_err(), "`v`: expected a string, got 1.10");
    assert!(read::<u8>(r#""\"7\"""#).is_err());
}

#[test]
fn whole_numbers_convert_from_their_digits() {
    let wholes = [
        ("5.0", "5"),
        ("1e3", "1000"),
        ("1.25E+2", "125"),
        ("1200e-2", "12"),
        ("-0", "0"),
        ("-0.0e7", "0"),
        (r#""01""#, "1"),
        (r#"" +5 ""#, "5"),
        ("9007199254740993.0", "9007199254740993"),
        ("-9223372036854775808.000", "-9223372036854775808"),
    ];
    for (sent, received) in wholes {
        assert_eq!(read::<i64>(sent).as_deref(), Ok(received), "{sent}");
    }
    let refused = [
        "5.5",
        "1e-1",
        "1.0000000000000000000001",
        "9223372036854775808",
        "1e19",
        "1e999999999",
        "1e99999999999",
        r#""0x10""#,
        r#""1,000""#,
        r#""--1""#,
        "true",
    ];
    for sent in refused {
        assert!(read::<i64>(sent).unwrap_err().starts_with("`v`: expected an integer"), "{sent}");
    }
    assert_eq!(
        read::<BTreeMap<String, Vec<u16>>>(r#"{"ids":[1e3]}"#).unwrap(),
        r#"{"ids":[1000]}"#
    );
}

#[test]
fn nothing_overflows() {
    assert_eq!(read::<u128>(&format!(r#""{}.0""#, u128::MAX)).unwrap(), u128::MAX.to_string());
    assert_eq!(read::<i128>(&i128::MIN.to_string()).unwrap(), i128::MIN.to_string());
    assert!(read::<u128>("340282366920938463463374607431768211456").is_err());
    assert_eq!(
        read::<u32>("5e9").unwrap_err(),
        "`v`: expected an integer from 0 to 4294967295, got 5000000000"
    );
    assert_eq!(read::<u32>("-1").unwrap_err(), "`v`: expected an integer of at least 0, got -1");
    assert!(
        read::<f64>("1e999").is_err()
            && read::<f64>(r#""NaN""#).is_err()
            && read::<f64>(r#""inf""#).is_err()
    );

    // Inside a tagged enum, serde would cast this to infinity.
    #[data]
    #[serde(tag = "t")]
    enum Buffered {
        A { x: f32 },
    }
    assert_eq!(
        read::<Buffered>(r#"{"t":"A","x":1e39}"#).unwrap_err(),
        "`v.x`: expected a number from -3.4028235e38 to 3.4028235e38, got 1e39"
    );
}

#[test]
fn placeholders_mean_not_given() {
    /// Takes only optional things.
    #[tool(name = "t")]
    fn optional(
        #[arg(default = 20)] limit: u32,
        on: Option<bool>,
        depth: Option<u8>,
        order: Option<Order>,
        id: Option<uuid::Uuid>,
        note: Option<String>,
    ) -> String {
        json!([limit, on, depth, order, id, note]).to_string()
    }
    let mut server = serve(group![optional]);
    let received =
        server.call(r#"{"limit":null,"on":"","depth":"null","order":"","id":"","note":""}"#);
    assert_eq!(received.unwrap(), r#"[20,null,null,null,null,""]"#);
    assert_eq!(
        read::<Sparse>(r#"{"notes":null,"next":"null","count":""}"#).unwrap(),
        r#"{"next":"null","count":0}"#
    );
    assert_eq!(read::<u8>("null").unwrap_err(), "`v`: expected an integer from 0 to 255, got null");
}

#[test]
fn a_lone_item_that_fits_is_a_list_of_one() {
    assert_eq!(read::<Vec<String>>(r#""bug""#).unwrap(), r#"["bug"]"#);
    assert_eq!(read::<Option<BTreeSet<u8>>>("7").unwrap(), "[7]");
    assert_eq!(read::<Vec<u16>>(r#""7""#).unwrap(), "[7]");
    assert_eq!(read::<Vec<Vec<bool>>>("[true,[false]]").unwrap(), "[[true],[false]]");
    for point in [r#"{"x":1}"#, r#""{\"x\":1}""#] {
        assert_eq!(
            read::<Vec<crate::types::Point>>(point),
            read::<Vec<crate::types::Point>>(r#"[{"x":1}]"#)
        );
    }
    for refused in [r#""[\"a\",""#, r#"" [a]""#, "7", "null", r#""""#] {
        assert!(
            read::<Vec<String>>(refused).unwrap_err().contains("expected an array"),
            "{refused}"
        );
    }
    assert!(read::<Vec<i8>>("300").is_err());
    assert!(read::<(u8,)>("1").is_err());
    let mut pairs = serve(crate::harness::taking(Arg::<Vec<u16>>::new("v").min_items(2)));
    assert!(pairs.call(r#"{"v":1}"#).is_err());
    let untyped = json!({"type": "object", "properties": {"v": {"minimum": 5}}});
    let mut server = serve(echo_flattened::<serde_json::Value>().input_schema(untyped));
    assert!(server.call(r#"{"v":1}"#).is_err());
}

#[test]
fn a_host_may_fill_in_the_keys_of_other_variants_with_null() {
    let received = serve(echo_flattened::<Op>())
        .call(r#"{"op":"clear","n":null,"dry_run":null,"x":"","y":null}"#);
    assert_eq!(received.unwrap(), r#"{"op":"clear"}"#);
}

#[test]
fn items_that_become_equal_are_not_dropped_from_a_set() {
    assert_eq!(
        read::<BTreeSet<u8>>(r#"[1,2,"1"]"#).unwrap_err(),
        "`v[2]`: repeats item 0; the items must all differ"
    );
}

#[test]
fn missing_or_null_arguments_are_empty_and_others_fail_alone() {
    let mut server = serve(echo::<Option<u8>>());
    assert_eq!(
        server.0.request("tools/call", json!({"name":"t"}))["result"]["structuredContent"],
        json!({"result": null})
    );
    assert_eq!(server.refusal(r#""oops""#), r#"expected the arguments as an object, got "oops""#);
    assert_eq!(server.refusal("[1]"), "expected the arguments as an object, got [1]");
    assert_eq!(server.call("null").unwrap(), "null");
}

#[test]
fn unknown_keys_pass_only_where_they_are_harmless_or_allowed() {
    let extra = r#"{"toolCallId":"c1"}"#;
    assert_eq!(
        serve(returning(|| 1)).refusal(extra),
        "`toolCallId`: unknown key; no keys are taken here"
    );
    assert!(serve(returning(|| 1).read_only(true)).call(extra).is_ok());
    let mut lenient =
        Served(Wire::serve(Server::new("s", "1").ignore_unknown_arguments().with(echo::<Op>())));
    assert_eq!(
        lenient.call(r#"{"toolCallId":"c1","v":{"op":"clear","extra":[1]}}"#).unwrap(),
        r#"{"op":"clear"}"#
    );
}

#[test]
fn ignoring_unknown_keys_does_not_ignore_a_key_of_another_variant() {
    let server = Server::new("s", "1").ignore_unknown_arguments().with(echo_flattened::<Op>());
    assert!(
        Served(Wire::serve(server))
            .refusal(r#"{"op":"clear","dry_run":true}"#)
            .contains("another variant")
    );
}

#[test]
fn prompts_and_uri_variables_convert_alike() {
    /// Counts.
    #[prompt]
    fn count(n: u8, order: Option<Order>) -> String {
        json!([n, order]).to_string()
    }
    /// A day's log.
    #[resource("log://{month}/{zip}")]
    fn log(month: u8, zip: String) -> String {
        format!("{month} {zip}")
    }
    let mut server = serve(group![count, log]);
    let reply =
        server.0.request("prompts/get", json!({"name":"count","arguments":{"n":"7","order":""}}));
    assert_eq!(reply["result"]["messages"][0]["content"]["text"], "[7,null]");
    let reply = server.0.request("resources/read", json!({"uri":"log://01/007"}));
    assert_eq!(reply["result"]["contents"][0]["text"], "1 007");
}

#[test]
fn named_and_flattened_parameters_share_the_keys() {
    let tool = Tool::blocking("t", |mut args, _| {
        let (id, at) = (args.take::<u8>("id")?, args.take_flattened::<Option<Point>>()?);
        Ok(json!([id, at, args.take_flattened::<Op>().is_ok()]).to_string())
    });
    let mut server = serve(
        tool.description("Mixes.").arg(Arg::<u8>::new("id")).arg(Arg::<Option<Point>>::flatten()),
    );
    assert_eq!(server.call(r#"{"y":2,"id":"1","x":3}"#).unwrap(), r#"[1,{"x":3.0,"y":2.0},false]"#);
    assert_eq!(server.call(r#"{"id":1}"#).unwrap(), "[1,null,false]");
    assert!(server.call(r#"{"id":1,"y":2}"#).is_err());

    let tool = Tool::blocking("t", |mut args, _| {
        Ok(json!([args.take::<u8>("id")?, args.take_flattened::<Value>()?]).to_string())
    });
    let mut server = serve(
        tool.description("Takes the rest.").arg(Arg::<Value>::flatten()).arg(Arg::<u8>::new("id")),
    );
    assert_eq!(server.call(r#"{"a\"":"1","id":1,"b":[]}"#).unwrap(), r#"[1,{"a\"":"1","b":[]}]"#);
    assert_eq!(server.call(r#"{"id":1}"#).unwrap(), "[1,{}]");
}
