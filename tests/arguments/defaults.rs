//! Defaults are computed for each call, and published only when that is safe.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::SystemTime;

use mcp_runtime::Arg;
use mcp_runtime::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::forms::ask;
use crate::harness::{echo, published, read, serve, taking};
use crate::types::Colour;

/// Any variable will do: nothing in its name or value says that it is a secret.
fn token() -> String {
    std::env::var("PATH").unwrap()
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn next() -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    COUNT.fetch_add(1, Ordering::Relaxed)
}

fn thirty() -> Option<u32> {
    Some(30)
}

fn green() -> Colour {
    Colour::Green
}

fn branch() -> String {
    "main".into()
}

fn defaults(schema: &Value) -> Value {
    let properties = schema["properties"].as_object().unwrap().iter();
    properties.filter_map(|(name, it)| Some((name.clone(), it.get("default")?.clone()))).collect()
}

macro_rules! settings {
    ($(#[$derive:meta])* $name:ident) => {
        $(#[$derive])*
        struct $name {
            #[serde(default = "token")]
            login: String,
            #[serde(default = "now")]
            since: u64,
            #[serde(default = "next")]
            serial: u32,
            #[serde(default = "thirty")]
            days: Option<u32>,
            #[serde(default = "thirty")]
            password: Option<u32>,
            #[serde(default = "green")]
            colour: Colour,
            #[serde(default = "branch")]
            #[schemars(example = &"main")]
            branch: String,
            #[serde(default)]
            force: bool,
        }
    };
}
settings!(
    #[data]
    Marked
);
settings!(
    #[derive(Serialize, Deserialize, JsonSchema)]
    Derived
);

#[test]
fn a_field_publishes_only_a_default_that_is_constant_and_no_secret() {
    let expected = json!({"days": 30, "colour": "Green", "branch": "main", "force": false});
    assert_eq!(defaults(&published::<Marked>()), expected);
    assert_eq!(defaults(&published::<Vec<Derived>>()["items"]), expected);
    assert_eq!(defaults(&ask::<Derived>().1["params"]["requestedSchema"]), expected);
    let listing = serve(echo::<Marked>().keep_refs()).listing();
    assert!(!listing.to_string().contains(&json!(token()).to_string()), "{listing}");
    let received: Value = serde_json::from_str(&read::<Derived>("{}").unwrap()).unwrap();
    assert_eq!(received["login"], token());
}

#[test]
fn the_default_of_a_whole_struct_is_vetted_too() {
    #[data]
    #[serde(default)]
    struct Account {
        login: String,
        others: Vec<String>,
        retries: u8,
    }
    impl Default for Account {
        fn default() -> Self {
            Self { login: token(), others: vec![token()], retries: 3 }
        }
    }
    #[data]
    struct Outer {
        #[serde(default)]
        account: Account,
    }
    let outer = published::<Outer>();
    assert_eq!(defaults(&outer), json!({}));
    assert_eq!(defaults(&outer["properties"]["account"]), json!({"retries": 3}));
}

#[test]
fn a_parameter_computes_its_default_for_each_call() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    /// Shows.
    #[tool]
    fn t(
        #[arg(default = CALLS.fetch_add(1, Ordering::Relaxed))] call: u32,
        #[arg(default = &token())] login: &str,
        #[arg(default = 2 * 5)] _limit: u32,
        #[arg(default = vec!["a".into()])] _tags: Vec<String>,
        #[arg(default = const { u8::pow(2, 3) })] _eight: u8,
        #[arg(default = "hunter2")] _api_key: &str,
    ) -> String {
        format!("{call} {}", login == token())
    }
    let mut server = serve(group![t]);
    let schema = &server.listing()["inputSchema"];
    assert_eq!(defaults(schema), json!({"limit": 10, "tags": ["a"], "eight": 8}));
    assert_eq!(schema["required"], Value::Null);
    for (sent, received) in
        [("{}", "0 true"), (r#"{"call":9}"#, "9 true"), (r#"{"call":null}"#, "1 true")]
    {
        assert_eq!(server.call(sent).unwrap(), received);
    }
    let given =
        serve(taking(Arg::<String>::new("db").default("redis://me:pw@db".into()))).listing();
    assert_eq!(defaults(&given["inputSchema"]), json!({}));
}

#[test]
fn null_is_none_whatever_the_default() {
    #[data]
    struct Keep {
        #[serde(default = "thirty")]
        days: Option<u32>,
    }
    /// Shows.
    #[tool]
    fn t(#[arg(default = 5)] a: Option<u8>, #[arg(default = thirty())] b: Option<u32>) -> String {
        format!("{a:?} {b:?}")
    }
    for (sent, days) in [("null", "null"), (r#""null""#, "null"), (r#""""#, "30")] {
        assert_eq!(
            read::<Keep>(&format!(r#"{{"days":{sent}}}"#)).unwrap(),
            format!(r#"{{"days":{days}}}"#)
        );
    }
    let mut server = serve(group![t]);
    assert_eq!(server.call(r#"{"a":null,"b":null}"#).unwrap(), "None None");
    assert_eq!(server.call("{}").unwrap(), "Some(5) Some(30)");
    let hint = "Send null for none; leave it out for the default.";
    assert_eq!(
        published::<Keep>()["properties"]["days"]["description"],
        format!("{hint} (default 30)")
    );
    assert_eq!(server.listing()["inputSchema"]["properties"]["b"]["description"], hint);
}
