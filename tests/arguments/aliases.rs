//! Aliases are accepted, checked like the name itself, and not advertised.

use std::collections::BTreeMap;

use mcp_runtime::Arg;
use mcp_runtime::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::harness::{echo, echo_flattened, mistake, published, read, serve, taking};

macro_rules! searches {
    ($module:ident, $(#[$derive:meta])*) => {
        mod $module {
            use super::*;

            $(#[$derive])*
            struct Search {
                // serde lists `limit, max, q, query`, which alone does not tell whose `max` and `q` are.
                #[serde(alias = "max")]
                limit: Option<u8>,
                #[serde(alias = "q")]
                #[schemars(length(max = 3))]
                query: String,
            }

            $(#[$derive])*
            #[serde(rename_all = "kebab-case")]
            enum Sort {
                #[serde(alias = "latest")]
                NewFirst,
                Old,
                #[serde(alias = "hits")]
                BestMatch {
                    #[serde(alias = "of")]
                    search: Search,
                },
            }

            #[test]
            fn fields() {
                let expected = r#"{"limit":2,"query":"a"}"#;
                assert_eq!(read::<Search>(r#"{"q":"a","max":"2"}"#).unwrap(), expected);
                assert_eq!(serve(echo_flattened::<Search>()).call(r#"{"q":"a","max":2}"#).unwrap(), expected);
                let nested = read::<BTreeMap<String, Vec<Search>>>(r#"{"k":[{"q":"a","max":2}]}"#);
                assert_eq!(nested.unwrap(), format!(r#"{{"k":[{expected}]}}"#));
                assert!(read::<Search>(r#"{"q":"long"}"#).unwrap_err().contains("3 characters"));
                assert!(read::<Search>(r#"{"q":"a","query":"b"}"#).unwrap_err().contains("more than once"));
            }

            #[test]
            fn variants() {
                assert_eq!(read::<Option<Sort>>(r#""latest""#).unwrap(), r#""new-first""#);
                assert_eq!(
                    read::<Sort>(r#"{"hits":{"of":{"q":"a"}}}"#).unwrap(),
                    r#"{"best-match":{"search":{"limit":null,"query":"a"}}}"#
                );
                let schema = published::<Sort>().to_string();
                for hidden in ["alias", "latest", "hits", r#""of""#, r#""q""#] {
                    assert!(!schema.contains(hidden), "{schema}");
                }
            }
        }
    };
}
searches!(marked, #[data]);
searches!(derived, #[derive(Serialize, Deserialize, JsonSchema)]);

#[data]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Speed {
    #[serde(alias = "quick")]
    VeryFast,
    #[serde(rename = "slow", alias = "lazy")]
    Slow,
}

#[data]
struct Page {
    #[serde(alias = "p")]
    #[schemars(range(max = 9))]
    page: u8,
}

#[test]
fn data_types_have_aliases_where_serde_lists_none() {
    #[data]
    #[serde(tag = "op", rename_all = "snake_case")]
    enum Op {
        #[serde(alias = "ls")]
        ListAll {
            #[serde(flatten)]
            page: Page,
            speed: Speed,
        },
        Stop,
    }
    let mut server = serve(echo_flattened::<Op>());
    for (sent, speed) in [("quick", "VERY_FAST"), ("lazy", "slow")] {
        let received = server.call(&format!(r#"{{"op":"ls","p":1,"speed":"{sent}"}}"#));
        assert_eq!(received.unwrap(), format!(r#"{{"op":"list_all","page":1,"speed":"{speed}"}}"#));
    }
    assert!(server.refusal(r#"{"op":"ls","p":10,"speed":"slow"}"#).contains("from 0 to 9"));
}

#[test]
fn parameters_have_aliases() {
    /// Shows.
    #[tool]
    fn t(#[arg(alias = "q", alias = "text", max_length = 3)] query: &str) -> String {
        query.into()
    }
    let mut server = serve(group![t]);
    assert_eq!(server.call(r#"{"q":"a"}"#).unwrap(), "a");
    assert_eq!(server.call(r#"{"text":"b"}"#).unwrap(), "b");
    assert!(server.refusal(r#"{"q":"long"}"#).contains("3 characters"));
    assert!(server.refusal(r#"{"q":"a","text":"b"}"#).contains("more than once"));
    let properties = &server.listing()["inputSchema"]["properties"];
    assert_eq!(
        *properties,
        json!({"query": {"type": "string", "maxLength": 3, "description": "(at most 3 characters)"}})
    );
    let clash = taking(Arg::<u8>::new("a").alias("b")).arg(Arg::<u8>::new("b"));
    assert!(mistake(clash).contains("two arguments are named `b`"));
}

#[test]
fn an_alias_does_not_get_past_a_header_or_a_supplied_schema() {
    assert!(
        mistake(taking(Arg::<u8>::new("v").alias("w").header("V"))).contains("remove the alias")
    );
    let page = json!({"properties": {"page": {"maximum": 1}}});
    let mut server =
        serve(echo::<Page>().input_schema(json!({"type": "object", "properties": {"v": page}})));
    assert!(server.refusal(r#"{"v":{"p":2}}"#).contains("unknown key"));
}
