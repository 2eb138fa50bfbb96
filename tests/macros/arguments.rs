//! Parameters and `#[arg]`.

use crate::Client;
use mcp_runtime::prelude::*;
use serde_json::json;
use std::borrow::Cow;
use std::num::NonZero;
use std::path::{Path, PathBuf};

#[data]
#[derive(Debug)]
enum Tone {
    Formal,
    Casual,
}

#[data]
struct Point {
    x: i32,
    y: i32,
}

#[test]
fn borrowed_parameters_are_arguments() {
    /// Borrows.
    #[tool]
    fn borrow(
        text: &str,
        list: &[u16],
        path: &Path,
        maybe: Option<&str>,
        more: Option<&[String]>,
        file: Option<&Path>,
    ) -> String {
        format!("{text} {list:?} {} {maybe:?} {more:?} {file:?}", path.display())
    }

    let mut client = Client::of(group![borrow]);
    assert_eq!(client.tool("borrow")["inputSchema"]["required"], json!(["text", "list", "path"]));
    assert_eq!(
        client.text("borrow", json!({"text": "a\"b", "list": [1], "path": "p"})),
        "a\"b [1] p None None None"
    );
    let all =
        json!({"text": "", "list": [], "path": "p", "maybe": "m", "more": ["n"], "file": "f"});
    assert_eq!(client.text("borrow", all), r#" [] p Some("m") Some(["n"]) Some("f")"#);
}

#[test]
fn lifetimes_may_be_named() {
    /// Picks.
    #[tool]
    fn longer<'a>(a: &'a str, b: Cow<'a, str>) -> Cow<'a, str> {
        if a.len() > b.len() { a.into() } else { b }
    }

    assert_eq!(Client::of(group![longer]).text("longer", json!({"a": "x", "b": "yy"})), "yy");
}

#[test]
fn other_references_are_injected_whatever_they_are_called() {
    type Request = Context;

    /// Counts.
    #[tool]
    async fn next(_: &Request, n: u8, _again: &Context) -> u8 {
        n + 1
    }

    let mut client = Client::of(group![next]);
    assert_eq!(client.tool("next")["inputSchema"]["properties"].as_object().unwrap().len(), 1);
    assert_eq!(client.text("next", json!({"n": 1})), "2");
}

#[test]
fn names_are_published_without_rusts_marks() {
    /// Names.
    #[tool]
    fn r#match(
        r#type: u8,
        mut total: u8,
        _unused: u8,
        #[arg(name = "dryRun")] dry_run: u8,
        #[arg(name = "at")] Point { x, .. }: Point,
    ) -> i32 {
        total += r#type + dry_run;
        i32::from(total) + x
    }

    let mut client = Client::of(group![r#match]);
    assert_eq!(
        client.tool("match")["inputSchema"]["required"],
        json!(["type", "total", "unused", "dryRun", "at"])
    );
    assert_eq!(
        client.text(
            "match",
            json!({"type": 1, "total": 2, "unused": 0, "dryRun": 4, "at": {"x": 8, "y": 0}})
        ),
        "15"
    );
}

#[test]
fn defaults_are_written_as_one_would_expect() {
    const NAME: &str = "const";
    const LIMIT: u16 = 7;

    /// Takes text.
    #[tool]
    fn texts(
        #[arg(default = "a")] a: &str,
        #[arg(default = "b")] b: String,
        #[arg(default = "c")] c: PathBuf,
        #[arg(default = NAME)] from_const: String,
        #[arg(default = "e".repeat(2))] computed: String,
        #[arg(default = &[1, 2])] slice: &[u16],
        #[arg(default = vec![])] empty: Vec<u16>,
    ) -> String {
        format!("{a} {b} {} {from_const} {computed} {slice:?} {empty:?}", c.display())
    }

    /// Takes the rest.
    #[tool]
    fn others(
        #[arg(default = -1)] whole: f64,
        #[arg(default = 0.1)] short: f32,
        #[arg(default = LIMIT)] limit: u16,
        #[arg(default = 3)] positive: NonZero<u8>,
        #[arg(default = true)] flag: bool,
        #[arg(default = Tone::Casual)] tone: Tone,
        #[arg(default = 18_446_744_073_709_551_615)] most: u64,
    ) -> String {
        format!("{whole} {short} {limit} {positive} {flag} {tone:?} {most}")
    }

    let mut client = Client::of(group![texts, others]);
    assert_eq!(client.text("texts", json!({})), "a b c const ee [1, 2] []");
    assert_eq!(client.text("others", json!({})), "-1 0.1 7 3 true Casual 18446744073709551615");
    assert_eq!(client.text("others", json!({"limit": 9, "most": 1})), "-1 0.1 9 3 true Casual 1");
    assert_eq!(client.tool("others")["inputSchema"]["properties"]["limit"]["default"], 7);
}

#[test]
fn constraints_are_published_and_enforced() {
    const MOST: u32 = 9;

    /// Is strict.
    #[tool]
    fn strict(
        #[arg(min = 0, max = 1.5)] ratio: Option<f64>,
        #[arg(min = 2)]
        #[arg(max = MOST)]
        count: Option<u32>,
        #[arg(min_length = 2, max_length = 3, pattern = "^[a-z]+$", header = "Word")] word: Option<
            &str,
        >,
        #[arg(min_items = 1, max_items = 2)] list: Option<&[u8]>,
    ) -> String {
        format!("{ratio:?} {count:?} {word:?} {list:?}")
    }

    let mut client = Client::of(group![strict]);
    let properties = client.tool("strict")["inputSchema"]["properties"].clone();
    assert_eq!(
        (&properties["count"]["minimum"], &properties["count"]["maximum"]),
        (&json!(2), &json!(9))
    );
    assert_eq!(properties["word"]["x-mcp-header"], "Word");
    let fits = json!({"ratio": 0, "count": 9, "word": "ab", "list": [1]});
    assert_eq!(client.text("strict", fits), r#"Some(0.0) Some(9) Some("ab") Some([1])"#);
    let refused = json!({"ratio": [-0.1, 1.6], "count": [1, 10], "word": ["a", "abcd", "AB"], "list": [[], [1, 2, 3]]});
    for (name, values) in refused.as_object().unwrap() {
        for value in values.as_array().unwrap() {
            assert!(
                client.failure("strict", json!({name: value})).contains(name),
                "{name} = {value}"
            );
        }
    }
}

#[test]
fn a_flattened_type_gives_its_fields() {
    /// Scales.
    #[tool]
    fn scale(#[arg(flatten)] Point { x, y }: Point, by: i32) -> i32 {
        (x + y) * by
    }

    /// A place.
    #[resource("map://{x}/{y}")]
    fn place(#[arg(flatten)] point: Point) -> String {
        format!("{} {}", point.x, point.y)
    }

    let mut client = Client::of(group![scale, place]);
    assert_eq!(client.text("scale", json!({"x": 1, "y": 2, "by": 3})), "9");
    assert_eq!(client.read("map://4/5")["contents"][0]["text"], "4 5");
}

#[test]
fn template_variables_go_to_parameters_by_name() {
    #[resource("file://{root}/{+path}{?line,tone}")]
    fn file(
        tone: Option<Tone>,
        path: &str,
        #[arg(default = 1)] line: u32,
        #[arg(name = "root")] top: &str,
    ) -> String {
        format!("{top} {path} {line} {tone:?}")
    }

    let mut client = Client::of(group![file]);
    assert_eq!(client.read("file://r/a/b")["contents"][0]["text"], "r a/b 1 None");
    assert_eq!(
        client.read("file://r/a?tone=Formal&line=3")["contents"][0]["text"],
        "r a 3 Some(Formal)"
    );
}
