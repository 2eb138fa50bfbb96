//! serde makes a flattened `Option` `None` when its struct fails. No key may be lost that way.

use mcp_runtime::{Arg, data};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::harness::{echo_flattened, read, serve};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Range {
    from: u8,
    to: u8,
    step: Option<u8>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Day {
    on: jiff::civil::Date,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Target {
    File(String),
    Folder(String),
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Query {
    id: uuid::Uuid,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<u16>,
    #[serde(flatten)]
    range: Option<Range>,
    #[serde(flatten)]
    day: Option<Day>,
    #[serde(flatten)]
    target: Target,
}

fn query(keys: &str) -> String {
    format!(r#"{{"id":"{}",{keys}"File":"a"}}"#, uuid::Uuid::nil())
}

#[track_caller]
fn assert_dropped(outcome: Result<String, String>, key: &str) {
    let refusal = outcome.unwrap_err();
    assert!(refusal.starts_with(&format!("`{key}`: would be ignored")), "{refusal}");
}

#[test]
fn whole_groups_and_absent_ones_pass() {
    for keys in ["", r#""tags":[1],"#, r#""from":1,"to":2,"step":3,"#, r#""on":"2030-01-02","#] {
        assert_eq!(read::<Query>(&query(keys)).unwrap(), query(keys));
    }
}

#[test]
fn part_of_a_group_is_refused() {
    assert_dropped(read::<Query>(&query(r#""from":1,"#)), "v.from");
    assert_dropped(read::<Vec<Query>>(&format!("[{}]", query(r#""step":1,"#))), "v[0].step");
    let mut server = serve(echo_flattened::<Query>().arg(Arg::<Option<u8>>::new("n")));
    assert_dropped(server.call(&query(r#""n":1,"to":"2","on":"2030-01-02","#)), "to");
}

#[test]
fn part_of_a_group_in_a_variant_is_refused() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Op {
        List {
            #[serde(flatten)]
            range: Option<Range>,
        },
        Stop,
    }
    assert_dropped(read::<Op>(r#"{"op":"List","to":1}"#), "v.to");
    assert!(read::<Op>(r#"{"op":"List","from":0,"to":1}"#).is_ok());
}

#[test]
fn a_group_with_a_value_that_its_type_refuses_is_refused() {
    #[data]
    struct Marked {
        #[serde(flatten)]
        day: Option<Day>,
    }
    assert_dropped(read::<Query>(&query(r#""on":"2030-02-31","#)), "v.on");
    assert_dropped(read::<Marked>(r#"{"on":"soon"}"#), "v.on");
}

#[test]
fn part_of_a_group_is_refused_inside_what_serde_copies() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(tag = "op", content = "with")]
    enum Adjacent {
        Find(Vec<Query>),
        Stop,
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Untagged {
        Count { count: u8 },
        Find { query: Query },
    }
    let (whole, part) = (query(r#""tags":[1],"#), query(r#""to":1,"#));
    let many = vec![whole.as_str(); 2000].join(",");
    assert!(read::<Adjacent>(&format!(r#"{{"op":"Find","with":[{many}]}}"#)).is_ok());
    assert_dropped(
        read::<Adjacent>(&format!(r#"{{"op":"Find","with":[{whole}, {part}]}}"#)),
        "v.with[1].to",
    );
    assert!(read::<Untagged>(&format!(r#"{{"query": {whole}}}"#)).is_ok());
    assert_dropped(read::<Untagged>(&format!(r#"{{"query": {part}}}"#)), "v.query.to");
}

#[test]
fn a_group_is_judged_apart_from_the_groups_around_it() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Outer {
        query: Query,
        #[serde(flatten)]
        day: Option<Day>,
    }
    let outer = |keys| read::<Outer>(&format!(r#"{{"query":{}}}"#, query(keys)));
    assert!(outer(r#""from":1,"to":2,"step":3,"#).is_ok());
    assert_dropped(outer(r#""from":1,"#), "v.query.from");
}
