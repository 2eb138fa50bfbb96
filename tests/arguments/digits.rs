//! Numbers with more digits than a double holds.

use std::collections::BTreeMap;

use mcp_runtime::prelude::*;
use mcp_runtime::{Arg, Quoted};
use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::harness::{echo, echo_flattened, published, read, serve, taking};

#[track_caller]
fn assert_rounded(outcome: Result<String, String>) {
    assert!(outcome.as_ref().is_err_and(|it| it.contains("in quotes, as a string")), "{outcome:?}");
}

#[test]
fn an_integer_that_javascript_may_have_rounded_is_refused() {
    #[data]
    #[serde(untagged)]
    enum Key {
        Number(u64),
        Name(String),
    }
    // The second is how 2^60 is printed.
    for number in ["9007199254740992", "1152921504606847000", "9007199254740992.0", "1e18"] {
        assert_rounded(read::<u64>(number));
        assert_rounded(read::<Option<i64>>(&format!("-{number}")));
        assert_rounded(read::<Vec<u64>>(&format!("[1,{number}]")));
        assert_rounded(read::<BTreeMap<String, u64>>(&format!(r#"{{"a":{number}}}"#)));
        assert_rounded(read::<Quoted<u64>>(number));
    }
    assert_rounded(read::<u128>("1e+21"));
    assert_rounded(read::<Key>("9007199254740992"));
}

#[test]
fn any_other_integer_is_exact() {
    for number in ["9007199254740991", "9007199254740993", "1152921504606846976"] {
        assert_eq!(read::<u64>(number).unwrap(), number);
    }
    assert_eq!(read::<u64>(r#""9007199254740992""#).unwrap(), "9007199254740992");
    assert_eq!(read::<Vec<u64>>(r#""[9007199254740992]""#).unwrap(), "[9007199254740992]");
    assert!(read::<f64>("9007199254740992").is_ok() && read::<Value>("9007199254740992").is_ok());
    assert!(serve(taking(Arg::<u64>::new("v").default(1 << 53))).call("{}").is_ok());
}

#[test]
fn a_supplied_schema_has_the_same_rule() {
    let schema = json!({"type": "object", "properties": {"v": {"type": "integer"}}});
    for tool in [echo::<u64>(), echo_flattened::<Value>()] {
        let mut server = serve(tool.input_schema(schema.clone()));
        assert_rounded(server.call(r#"{"v":9007199254740992}"#));
        assert!(server.call(r#"{"v":"9007199254740992"}"#).unwrap().contains("9007199254740992"));
    }
}

#[test]
fn a_quoted_integer_is_published_and_written_as_a_string() {
    assert_eq!(published::<Quoted<u64>>()["type"], "string");
    for (sent, written) in
        [(r#""9007199254740992""#, "9007199254740992"), ("7", "7"), ("-7.0", "-7")]
    {
        assert_eq!(read::<Quoted<i64>>(sent).unwrap(), format!("\"{written}\""));
    }
    for wrong in [r#""-1""#, r#""18446744073709551616""#, r#""seven""#, "1.5", "-1"] {
        assert!(read::<Quoted<u64>>(wrong).unwrap_err().starts_with("`v`: "), "{wrong}");
    }
    assert_eq!(read::<Option<Quoted<u64>>>(r#""""#).unwrap(), "null");
}

#[test]
fn a_decimal_gets_every_digit() {
    #[data]
    #[serde(tag = "op")]
    enum Payment {
        Pay { amounts: Vec<Option<Decimal>> },
    }
    for (sent, kept) in [
        ("1234567890123456.789", "1234567890123456.789"),
        ("-0.1234567890123456789012", "-0.1234567890123456789012"),
        ("123456789012345678901234", "123456789012345678901234"),
        ("19.90", "19.90"),
        ("1.234567890123456789e-7", "0.0000001234567890123456789"),
        ("1.5e+21", "1500000000000000000000"),
    ] {
        assert_eq!(read::<Decimal>(sent).unwrap(), format!("\"{kept}\""));
        let nested = |amount: &str| format!(r#"{{"op":"Pay","amounts":[{amount}]}}"#);
        assert_eq!(read::<Payment>(&nested(sent)).unwrap(), nested(&format!("\"{kept}\"")));
    }
}

#[test]
fn a_number_never_becomes_another_variants_text() {
    #[data]
    #[serde(untagged)]
    enum Cell {
        Text(String),
        Amount(Decimal),
    }
    let tool = mcp_runtime::Tool::blocking("t", |mut args, _| {
        Ok(matches!(args.take("v")?, Cell::Amount(_)))
    });
    let mut server = serve(tool.description("Tells.").arg(Arg::<Cell>::new("v")));
    assert_eq!(server.call(r#"{"v":15}"#).unwrap(), "true");
}
