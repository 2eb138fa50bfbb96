//! Enums: the variant that is checked is the one that serde picks, at a cost that stays in bounds.

use std::sync::atomic::{AtomicUsize, Ordering};

use mcp_runtime::data;
use serde::{Deserialize, Deserializer};

use crate::harness::{echo, echo_flattened, read, serve};
use crate::types::{Adjacent, Expr, External, FlatEnum, FlatOption, Op, Point, Untagged};

#[test]
fn a_misspelt_key_is_refused_in_every_layout() {
    let problems = [
        read::<Op>(r#"{"dryrun":true,"n":1,"op":"add"}"#),
        read::<External>(r#"{"Move":{"to":{"x":1},"dryrun":true}}"#),
        read::<Untagged>(r#"{"id":1,"dryrun":true}"#),
        read::<FlatEnum>(r#"{"id":1,"op":"add","n":1,"dryrun":true}"#),
        read::<FlatOption>(r#"{"id":1,"op":"add","n":1,"dryrun":true}"#),
    ];
    for problem in problems.map(Result::unwrap_err) {
        assert!(problem.contains("dryrun`: unknown key; did you mean `dry_run`?"), "{problem}");
    }
    assert!(
        read::<Adjacent>(r#"{"c":{"at":{"x":1,"z":1}},"t":"Place"}"#)
            .unwrap_err()
            .starts_with("`v.c.at.z`: unknown key")
    );
}

#[test]
fn a_wrong_variant_is_named_with_the_right_ones() {
    let mut server = serve(echo_flattened::<Op>());
    assert_eq!(
        server.refusal(r#"{"op":"ad","n":1}"#),
        r#"`op`: expected one of "add", "clear", "go", got "ad"; did you mean "add"?"#
    );
    assert_eq!(
        server.refusal(r#"{"n":1}"#),
        r#"`op`: missing; expected one of "add", "clear", "go""#
    );
    assert_eq!(server.refusal(r#"{"op":"add"}"#), "`n`: missing; expected an integer");
    assert_eq!(
        server.refusal(r#"{"op":"clear","n":1}"#),
        r#"`n`: belongs to another variant; this one is {op: "clear"}"#
    );
    assert_eq!(
        read::<External>(r#"{"wait":1}"#).unwrap_err(),
        "`v.wait`: unknown key; did you mean `Wait`? Valid keys: `Wait`, `Jump`, `Move`"
    );
    assert_eq!(
        read::<External>("7").unwrap_err(),
        r#"`v`: expected "Stop" or an object {Wait} or an object {Jump} or an object {Move}, got 7"#
    );
}

#[test]
fn keys_that_suggest_no_variant_get_every_variant() {
    assert_eq!(
        read::<Untagged>(r#"{"z":1}"#).unwrap_err(),
        "`v.z`: unknown key. Valid keys: `id`, `dry_run`, `path`"
    );
    assert!(
        read::<Untagged>("{}")
            .unwrap_err()
            .contains("an object {id, dry_run?} or an object {path}")
    );
}

#[test]
fn a_flattened_optional_enum_is_not_silently_none() {
    assert!(
        read::<FlatOption>(r#"{"id":1,"op":"ad"}"#)
            .unwrap_err()
            .starts_with("`v.op`: expected one of")
    );
    assert_eq!(
        read::<FlatOption>(r#"{"id":1,"op":"add"}"#).unwrap_err(),
        "`v.n`: missing; expected an integer"
    );
    assert!(read::<FlatOption>(r#"{"id":1,"n":1}"#).is_err());
    assert_eq!(read::<FlatOption>(r#"{"id":1}"#).unwrap(), r#"{"id":1}"#);
}

#[test]
fn a_flattened_optional_struct_is_whole_or_absent() {
    #[data]
    struct Range {
        from: u8,
        to: u8,
        step: Option<u8>,
    }
    #[data]
    struct Query<Id> {
        id: Id,
        #[serde(flatten)]
        range: Option<Range>,
    }
    let whole = r#"{"id":1,"from":2,"to":3,"step":1}"#;
    assert_eq!(read::<Query<u8>>(whole).unwrap(), whole);
    assert_eq!(read::<Query<u8>>(r#"{"id":1,"from":"2","to":3,"step":1}"#).unwrap(), whole);
    assert_eq!(read::<Query<u8>>(r#"{"id":1}"#).unwrap(), r#"{"id":1}"#);
    let incomplete = read::<Query<u8>>(r#"{"id":1,"from":2}"#).unwrap_err();
    assert!(incomplete.contains("{id, from, to, step?} or an object {id}"), "{incomplete}");
    assert!(read::<Query<u8>>(r#"{"id":1,"step":2}"#).is_err());
}

#[test]
fn an_earlier_untagged_variant_cannot_swallow_a_key() {
    #[data]
    #[serde(untagged)]
    enum Shadowed {
        Short { n: u8 },
        Long { n: u8, dry_run: bool },
    }
    for value in [r#"{"n":1,"dry_run":true}"#, r#"{"n":"1","dry_run":true}"#] {
        assert_eq!(
            read::<Shadowed>(value).unwrap_err(),
            "`v.dry_run`: belongs to another variant; this one is {n}"
        );
    }
}

#[test]
fn an_earlier_untagged_variant_keeps_its_limits() {
    #[data]
    #[serde(untagged)]
    enum Size {
        Small(#[schemars(range(max = 10))] u8),
        Large(u32),
    }
    assert!(read::<Size>("11").is_err());
    assert_eq!(read::<Size>("300").unwrap(), "300");
}

#[test]
fn an_array_is_not_misread_as_an_earlier_struct() {
    #[data]
    #[serde(untagged)]
    enum Shape {
        One(Point),
        Many(Vec<f64>),
    }
    assert!(read::<Shape>("[1,2]").unwrap_err().contains("would be misread as the object {x, y?}"));
    assert_eq!(read::<Shape>("[1]").unwrap(), "[1.0]");
    assert_eq!(read::<Shape>("[1,2,3]").unwrap(), "[1.0,2.0,3.0]");
}

#[test]
fn untagged_variants_convert_only_when_none_fits() {
    assert_eq!(
        read::<Vec<Untagged>>(r#"["5",{"id":"5"},["true"]]"#).unwrap(),
        r#"["5",{"id":5,"dry_run":null},[true]]"#
    );
    // Under serde_json's `arbitrary_precision`, serde itself reads no float inside an enum.
    if serde_json::from_str::<Untagged>("5.0").is_ok() {
        assert_eq!(read::<Untagged>("5.0").unwrap(), "5.0");
    }
}

fn nest(depth: usize, before: &str, innermost: &str, after: &str) -> String {
    format!("{}{innermost}{}", before.repeat(depth), after.repeat(depth))
}

// The walk counts its own work and gives up past a linear allowance, so any answer but
// "too deeply" shows that the work stayed within it.
#[test]
fn deep_tagged_values_cost_linear_work() {
    let wide = format!(
        r#"{{"parts":[{}],"kind":"All"}}"#,
        [r#"{"value":1,"kind":"Leaf"}"#; 500].join(",")
    );
    let tag_last =
        |innermost: &str| read::<Expr>(&nest(50, r#"{"inner":"#, innermost, r#","kind":"Not"}"#));
    assert!(tag_last(&wide).is_ok());
    assert!(tag_last(r#"{"value":"1","kind":"Leaf"}"#).is_ok());
    let problem = tag_last(r#"{"value":1.5,"kind":"Leaf"}"#).unwrap_err();
    assert_eq!(problem, format!("`v{}.value`: expected an integer, got 1.5", ".inner".repeat(50)));
}

#[test]
fn a_tag_before_a_nested_value_chooses_the_variant() {
    let tag_first =
        |innermost, after| read::<Expr>(&nest(50, r#"{"kind":"Not","inner":"#, innermost, after));
    let exact = tag_first(r#"{"kind":"Leaf","value":1}"#, "}").unwrap();
    assert_eq!(tag_first(r#"{"kind":"Leaf","value":"1"}"#, "}").unwrap(), exact);
    let problem = tag_first(r#"{"kind":"Leaf","value":1.5}"#, "}").unwrap_err();
    assert_eq!(problem, format!("`v{}.value`: expected an integer, got 1.5", ".inner".repeat(50)));
    // What follows the nested value is still checked.
    let after = |rest| {
        read::<Expr>(&format!(r#"{{"kind":"Not","inner":{{"kind":"Leaf","value":"1"}},{rest}}}"#))
    };
    assert!(after(r#""value":1"#).unwrap_err().starts_with("`v.value`: "));
    assert!(after(r#""kind":"All""#).unwrap_err().starts_with("`v.kind`: "));
}

#[test]
fn deep_untagged_values_cost_linear_work() {
    #[data]
    #[serde(untagged)]
    enum Filter {
        All { all: Vec<Filter> },
        Not { not: Box<Filter> },
        Is { is: u8 },
    }
    let deep = |innermost| read::<Filter>(&nest(50, r#"{"not":"#, innermost, "}"));
    assert!(deep(r#"{"is":"1"}"#).is_ok());
    assert!(
        deep(r#"{"is":-1}"#)
            .unwrap_err()
            .ends_with(".not.is`: expected an integer from 0 to 255, got -1")
    );
}

#[test]
fn a_value_that_would_take_serde_exponential_time_never_reaches_it() {
    /// How often `false` has been read, and how often `true`.
    static READINGS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    fn counted<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
        bool::deserialize(deserializer)
            .inspect(|&end| _ = READINGS[usize::from(end)].fetch_add(1, Ordering::Relaxed))
    }
    #[data]
    #[serde(untagged)]
    enum Twin {
        A {
            next: Box<Twin>,
            a: u8,
        },
        B {
            next: Box<Twin>,
            b: u8,
        },
        End {
            #[serde(deserialize_with = "counted")]
            #[schemars(with = "bool")]
            end: bool,
            note: Option<String>,
        },
    }
    let twins = |depth, after| read::<Twin>(&nest(depth, r#"{"next":"#, r#"{"end":true}"#, after));
    assert!(read::<Twin>(&nest(8, r#"{"next":"#, r#"{"end":false}"#, r#","b":1}"#)).is_ok());
    // On a busy machine the decoding is handed over, and so made twice.
    assert!((1 << 8..=1 << 9).contains(&READINGS[0].load(Ordering::Relaxed)));
    assert!(twins(24, r#","b":1}"#).unwrap_err().contains("too deeply"));
    let deep = nest(22, r#"{"next":"#, r#"{"end":true}"#, r#","b":1}"#);
    let beside_a_problem = serve(echo::<Twin>()).refusal(&format!(r#"{{"v":{deep},"other":1}}"#));
    assert!(beside_a_problem.starts_with("`other`: unknown key"));
    assert_eq!(READINGS[1].load(Ordering::Relaxed), 0);
    let padded = format!(r#"{{"end":true,"note":"{}"}}"#, "x".repeat(100_000));
    assert!(
        read::<Twin>(&nest(14, r#"{"next":"#, &padded, r#","b":1}"#))
            .unwrap_err()
            .contains("too deeply")
    );
    assert!(twins(50, r#","a":1}"#).is_ok());
}
