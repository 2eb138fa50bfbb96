//! What a model reads when its arguments are wrong.

use std::collections::BTreeMap;
use std::num::{NonZeroI8, NonZeroU8};

use mcp_runtime::Arg;
use mcp_runtime::prelude::*;
use serde_json::{Value, json};

use crate::harness::{echo, read, serve, taking};
use crate::types::{Flat, Line, Node, Order, Point, Unit};

#[test]
fn every_problem_is_listed_with_its_path() {
    /// Places an order.
    #[tool(name = "t")]
    fn place(
        city: String,
        orders: Vec<Line>,
        sort: Order,
        id: uuid::Uuid,
        max_depth: Option<u32>,
    ) -> String {
        json!([city, orders, sort, id, max_depth]).to_string()
    }
    let orders = r#"[{"sku":"ab","qty":"1"},{"sku":"A","qty":0,"color":"Red"}]"#;
    let arguments = format!(r#"{{"orders":{orders},"sort":"New","depth":1,"id":"z"}}"#);
    let problems = serve(group![place]).refusal(&arguments);
    let expected = [
        r#"`orders[1].sku`: expected a string of 2 to 8 characters that matches ^[a-z]+$, got "A""#,
        "`orders[1].qty`: expected an integer from 1 to 99, got 0",
        "`orders[1].color`: unknown key; did you mean `colour`? Valid keys: `sku`, `qty`, `colour`",
        r#"`sort`: expected one of "new", "old", got "New"; did you mean "new"?"#,
        "`depth`: unknown key; did you mean `max_depth`? Valid keys: `city`, `orders`, `sort`, `id`, `max_depth`",
        "`city`: missing; expected a string",
    ];
    let lines: Vec<_> = problems.lines().collect();
    assert_eq!(lines[..6], expected);
    assert!(lines.len() == 7 && lines[6].starts_with("`id`: UUID parsing failed"), "{problems}");
}

#[test]
fn an_unknown_tool_stays_a_protocol_error() {
    assert_eq!(
        serve(echo::<u8>()).0.request("tools/call", json!({"name":"other"}))["error"]["code"],
        -32602
    );
}

#[test]
fn limits_are_enforced_to_the_edge() {
    let cases = [
        (taking(Arg::<Option<u8>>::new("v").min(2).max(4)), ["2", "4"], ["1", "\"5\""]),
        (taking(Arg::<f32>::new("v").min(0.1).max(0.7)), ["0.1", "0.7"], ["0.0999", "0.7001"]),
        (
            taking(Arg::<u64>::new("v").max(1 << 53)),
            ["0", r#""9007199254740992""#],
            ["-1", "9007199254740993"],
        ),
        (taking(Arg::<NonZeroU8>::new("v").min(0)), ["1", "255"], ["0", "256"]),
        (taking(Arg::<NonZeroI8>::new("v")), ["-128", "1"], ["0", "-0"]),
        (
            taking(Arg::<String>::new("v").min_length(1).max_length(2)),
            [r#""😀😀""#, r#""\ud83d\ude00\n""#],
            [r#""""#, r#""abc""#],
        ),
        (
            taking(Arg::<String>::new("v").pattern("^a+$")),
            [r#""a""#, r#""\u0061""#],
            [r#""ab""#, r#""a\n""#],
        ),
        (taking(Arg::<char>::new("v")), [r#""é""#, r#""\"""#], [r#""""#, r#""ab""#]),
        (
            taking(Arg::<Vec<u8>>::new("v").min_items(1).max_items(2)),
            ["[1]", "[1,2]"],
            ["[]", r#""[1,2,3]""#],
        ),
        (
            taking(Arg::<(u8, bool)>::new("v")),
            ["[1,true]", r#"["1","true"]"#],
            ["[1]", "[1,true,1]"],
        ),
    ];
    for (tool, good, bad) in cases {
        let mut server = serve(tool);
        for value in good {
            server.call(&format!(r#"{{"v":{value}}}"#)).expect(value);
        }
        for value in bad {
            assert!(
                server.refusal(&format!(r#"{{"v":{value}}}"#)).starts_with("`v`: expected a"),
                "{value}"
            );
        }
    }
}

#[test]
fn unknown_keys_are_found_in_flattened_and_recursive_types() {
    assert!(
        read::<Flat>(r#"{"id":1,"sku":"ab","qty":1,"color":"Red"}"#)
            .unwrap_err()
            .starts_with("`v.color`: unknown key")
    );
    let tree = r#"{"name":"a","kids":[{"name":"b","kids":[{"name":"c","kids":[],"nmae":null}]}]}"#;
    assert!(
        read::<Node>(tree)
            .unwrap_err()
            .starts_with("`v.kids[0].kids[0].nmae`: unknown key; did you mean `name`?")
    );
}

#[test]
fn what_only_serde_would_take_is_refused() {
    #[data]
    struct Hidden {
        name: Option<u8>,
        #[serde(skip_deserializing)]
        admin: bool,
    }
    assert_eq!(
        read::<Hidden>(r#"{"admin":true}"#).unwrap_err(),
        "`v.admin`: unknown key. Valid keys: `name`"
    );
    assert_eq!(read::<Point>("[1,2]").unwrap_err(), "`v`: expected an object {x, y?}, got [1,2]");
    assert!(read::<Order>(r#"{"new":null}"#).is_err());
    assert_eq!(read::<Unit>("{}").unwrap_err(), "`v`: expected null, got {}");
}

#[test]
fn a_repeated_key_is_refused_everywhere() {
    let repeated = "this key appears more than once; send it once";
    assert_eq!(serve(echo::<u8>()).refusal(r#"{"v":1,"\u0076":2}"#), format!("`v`: {repeated}"));
    assert_eq!(
        read::<Point>(r#"{"x":1,"y":null,"y":2}"#).unwrap_err(),
        format!("`v.y`: {repeated}")
    );
    assert_eq!(
        read::<BTreeMap<String, u8>>(r#"{"a b":1,"c":1,"a b":2}"#).unwrap_err(),
        format!(r#"`v["a b"]`: {repeated}"#)
    );
    assert_eq!(read::<Value>(r#"[{"a":1,"a":2}]"#).unwrap_err(), format!("`v[0].a`: {repeated}"));
}

#[test]
fn a_types_own_complaint_gets_a_path() {
    #[data]
    struct Event {
        on: jiff::civil::Date,
        links: Vec<url::Url>,
    }
    let events = |second: &str| {
        read::<Vec<Event>>(&format!(r#"[ {{"on":"2030-01-01","links":[]}}, {second} ]"#))
            .unwrap_err()
    };
    assert!(events(r#"{"on":"2030-02-30","links":[]}"#).starts_with("`v[1].on`: "));
    assert!(events(r#"{"links":[],"on":"soon"}"#).starts_with("`v[1].on`: "));
    assert!(
        events(r#"{"on":"2030-01-01","links":["a:é","nowhere","a:b"]}"#)
            .starts_with("`v[1].links[1]`: relative URL")
    );
    assert_eq!(
        read::<BTreeMap<u8, u8>>(r#"{"one":1}"#).unwrap_err(),
        r"`v.one`: unknown key. Valid keys: any that matches ^\d+$"
    );
    assert!(read::<BTreeMap<u8, u8>>(r#"{"256":1}"#).unwrap_err().contains("expected u8"));
}

#[test]
fn a_complaint_from_a_buffered_or_validated_value_names_that_value() {
    #[data]
    #[serde(tag = "op")]
    enum Step {
        Open { link: url::Url },
    }
    let steps = r#"[{"op":"Open","link":"a:b"},{"op":"Open","link":"nowhere"}]"#;
    assert!(read::<Vec<Step>>(steps).unwrap_err().starts_with("`v[1]`: relative URL"));

    #[data]
    #[serde(try_from = "u16")]
    struct Even(u16);
    impl TryFrom<u16> for Even {
        type Error = &'static str;
        fn try_from(n: u16) -> Result<Self, Self::Error> {
            if n.is_multiple_of(2) { Ok(Self(n)) } else { Err("must be even") }
        }
    }
    for (list, index) in [("[11,2]", 0), ("[2,11]", 1)] {
        assert_eq!(
            read::<Vec<Even>>(list).unwrap_err(),
            format!("`v[{index}]`: must be even (got 11)")
        );
    }
    assert_eq!(
        read::<BTreeMap<String, Even>>(r#"{"a":2,"b":1}"#).unwrap_err(),
        "`v.b`: must be even (got 1)"
    );
}

#[test]
fn a_refusal_is_short_however_much_was_sent() {
    let huge = "x".repeat(100_000);
    let problems = [
        read::<u8>(&json!(huge).to_string()),
        read::<url::Url>(&json!(huge).to_string()),
        read::<Point>(&json!({"x": 1, &huge: 1}).to_string()),
        read::<bool>(&json!([huge]).to_string()),
        read::<u8>(&"9".repeat(100_000)),
    ];
    for problem in problems.map(Result::unwrap_err) {
        assert!(problem.len() < 350, "{problem}");
    }
    let many = read::<Vec<bool>>(&json!(vec![2; 10_000]).to_string()).unwrap_err();
    assert_eq!((many.lines().count(), many.lines().last()), (21, Some("and 9980 more")));
}

#[test]
fn nesting_inside_quoted_json_is_limited_too() {
    let deep = json!(format!("{}{}", "[".repeat(50_000), "]".repeat(50_000)));
    assert!(
        read::<Vec<Value>>(&deep.to_string()).unwrap_err().starts_with("`v`: expected an array")
    );
}

#[test]
fn broken_json_never_reaches_a_handler() {
    let mut server = serve(echo::<Vec<Line>>());
    for value in [
        r#"[{"sku":"ab","qty":01}]"#,
        r#"[{"sku":"ab","qty":1,"colour":nul}]"#,
        r#"[{"sku":"ab","qty":1,}]"#,
    ] {
        let call = server.0.message("tools/call", json!({"name": "t", "arguments": {"v": "@"}}));
        server.0.write(call.to_string().replace(r#""@""#, value) + "\n");
        let reply = server.0.receive();
        assert_eq!(reply["error"]["code"], -32700, "{value}");
    }
    assert!(read::<String>(r#""\ud800""#).unwrap_err().starts_with("`v`: "));
}
