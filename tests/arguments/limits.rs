//! Limits hold however a value is spelt, named or typed.

use std::collections::BTreeMap;

use mcp_runtime::prelude::*;
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::harness::{echo_flattened, published, read, serve};

/// If the pattern ran, its failure would pass the text on to `Other`, though serde takes it as `Code`.
#[test]
fn a_pattern_does_not_run_on_text_that_is_too_long() {
    #[data]
    #[serde(untagged)]
    enum Name {
        Code(#[schemars(length(max = 3), pattern("^a+$"))] String),
        Other(String),
    }
    assert_eq!(read::<Name>(r#""aaa""#).unwrap(), r#""aaa""#);
    assert!(read::<Name>(r#""bbbb""#).unwrap_err().contains("at most 3 characters"));
}

#[test]
fn a_decimal_keeps_to_its_range_in_quotes_too() {
    #[data]
    struct Pay {
        #[schemars(range(min = -0.5, max = 100))]
        amount: Option<Decimal>,
    }
    let mut server = serve(echo_flattened::<Pay>());
    let mut pay = |amount: &str| server.call(&format!(r#"{{"amount":{amount}}}"#));
    for amount in ["100", "100.00", "-0.50", "0", "99.99999999999999999999"] {
        let kept = format!(r#"{{"amount":"{amount}"}}"#);
        assert_eq!(pay(amount).unwrap(), kept);
        assert_eq!(pay(&format!("\"{amount}\"")).unwrap(), kept);
    }
    for amount in ["101", "-1", "1e3", "100.00000000000000000001", "-0.50000000000000000001"] {
        for sent in [amount.to_owned(), format!("\"{amount}\"")] {
            assert!(pay(&sent).unwrap_err().contains("from -0.5 to 100"), "{sent}");
        }
    }
}

#[test]
fn a_field_limits_its_newtype() {
    #[data]
    struct Count(#[schemars(range(min = 1))] u8);
    #[data]
    struct Word(String);
    #[data]
    struct Words(Vec<Word>);
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Order {
        #[schemars(range(max = 9))]
        few: Option<Count>,
        many: Option<Count>,
        #[schemars(length(max = 2), pattern("^a"))]
        word: Word,
        #[schemars(length(max = 1))]
        words: Option<Words>,
        next: Option<Box<Order>>,
    }
    read::<Order>(r#"{"few":9,"many":200,"word":"ab","words":["long"]}"#).unwrap();
    for (sent, problem) in [
        (r#"{"word":"a","few":10}"#, "from 1 to 9"),
        (r#"{"word":"a","few":0}"#, "from 1 to 9"),
        (r#"{"word":"abc"}"#, "at most 2 characters"),
        (r#"{"word":"b"}"#, "matches ^a"),
        (r#"{"word":"a","words":["a","b"]}"#, "at most 1 item"),
        (r#"{"word":"a","next":{"word":"abc"}}"#, "at most 2 characters"),
    ] {
        assert!(read::<Order>(sent).unwrap_err().contains(problem), "{sent}");
        assert!(read::<Option<Vec<Order>>>(&format!("[{sent}]")).unwrap_err().contains(problem));
    }
    assert_eq!(published::<Order>()["properties"]["word"]["maxLength"], 2);
}

macro_rules! alias_beside_a_map {
    ($test:ident, $(#[$derive:meta])*) => {
        #[test]
        fn $test() {
            $(#[$derive])*
            struct Search {
                #[serde(alias = "q")]
                #[schemars(length(max = 3))]
                query: Option<String>,
                #[serde(flatten)]
                rest: BTreeMap<String, Value>,
            }
            let mut server = serve(echo_flattened::<Search>());
            assert_eq!(server.call(r#"{"q":"a","x":"long"}"#).unwrap(), r#"{"query":"a","x":"long"}"#);
            assert!(server.refusal(r#"{"q":"long"}"#).contains("at most 3 characters"));
            assert!(read::<Vec<Search>>(r#"[{"q":"long"}]"#).unwrap_err().contains("at most 3"));
        }
    };
}
alias_beside_a_map!(an_alias_beside_a_flattened_map_is_checked, #[data]);
alias_beside_a_map!(so_is_one_that_only_serde_knows, #[derive(Serialize, Deserialize, JsonSchema)]);

#[test]
fn a_lone_item_is_told_its_own_problem() {
    let problem = read::<Vec<i64>>("-1234567890123456800").unwrap_err();
    assert!(problem.contains("in quotes, as a string"), "{problem}");
    assert_eq!(
        read::<Vec<u16>>("70000").unwrap_err(),
        "`v[0]`: expected an integer from 0 to 65535, got 70000"
    );
}
