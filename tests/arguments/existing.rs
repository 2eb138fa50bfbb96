//! Types that people already have: bytes, and those with only serde, only `FromStr` or odd keys.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use mcp_runtime::prelude::*;
use mcp_runtime::{Arg, Base64, Json, Quoted, Tool};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::harness::{echo, echo_flattened, mistake, published, read, returning, serve, taking};

#[test]
fn bytes_are_base64_in_any_of_its_spellings() {
    assert_eq!(
        published::<Base64>(),
        json!({"type": "string", "description": "Format: bytes in base64."})
    );
    for sent in ["+/8=", "+/8", "-_8", "+/\r\n8=\n", "data:image/png;base64,+/8="] {
        assert_eq!(read::<Base64>(&json!(sent).to_string()).unwrap(), r#""+/8=""#, "{sent}");
    }
    for wrong in [r#""plain words here""#, r#""+_8=""#, "[1,2]", r#""é""#] {
        let refusal = read::<Base64>(wrong).unwrap_err();
        assert!(refusal.contains("expected a string (bytes in base64)"), "{refusal}");
    }
    let (mut rng, mut server) = (fastrand::Rng::with_seed(3), serve(echo::<Base64>()));
    for length in 0..70 {
        let bytes = Base64((0..length).map(|_| rng.u8(..)).collect());
        let back = server.call(&json!({"v": bytes}).to_string()).unwrap();
        assert_eq!(serde_json::from_str::<Base64>(&back).unwrap(), bytes);
    }
}

#[test]
fn bytes_never_become_a_list_of_numbers_unasked() {
    #[data]
    struct File {
        body: Option<Box<[u8]>>,
    }
    for (tool, place) in [
        (taking(Arg::<Vec<u8>>::new("v")), "`v`"),
        (taking(Arg::<Vec<u8>>::new("v").max_items(65)), "`v`"),
        (taking(Arg::<Vec<File>>::new("v")), "`v[].body`"),
        (taking(Arg::<Json<Vec<u8>>>::new("v")), "`v`"),
        (returning(|| vec![0_u8]), "`result`"),
        (returning(|| File { body: None }), "`body`"),
    ] {
        let message = mistake(tool);
        assert!(
            message.contains(&format!("{place} would travel")) && message.contains("Base64"),
            "{message}"
        );
    }
    assert_eq!(read::<[u8; 3]>("[1,2,3]").unwrap(), "[1,2,3]");
    assert_eq!(
        serve(taking(Arg::<Vec<u8>>::new("v").max_items(64))).call(r#"{"v":[1]}"#).unwrap(),
        "ran"
    );
    let supplied = returning(|| File { body: None }).output_schema(json!({"type": "object"}));
    assert_eq!(serve(supplied).call("{}").unwrap(), r#"{"body":null}"#);
}

#[test]
fn bytes_are_refused_in_a_result_that_has_no_schema() {
    #[derive(Serialize)]
    struct File {
        body: Vec<u8>,
    }
    fn giving<T: Serialize + 'static>(value: fn() -> T) -> Tool {
        Tool::blocking("t", move |_, _| Ok(Json(value()))).description("Gives.")
    }
    let refusal = serve(giving(|| File { body: vec![0; 65] })).call("{}").unwrap_err();
    assert!(refusal.contains("list of numbers") && refusal.contains("Base64"), "{refusal}");
    for numbers in [
        giving(|| File { body: vec![255; 64] }),
        giving(|| vec![vec![255_u8; 64]; 2]),
        giving(|| vec![0_u16; 100]),
        giving(|| (1_u8, vec![255_u8; 64], 1_u8)),
        giving(|| ((0..100_u8).zip(0..100_u8).collect::<BTreeMap<_, _>>(), vec![0_u16; 100])),
        giving(|| json!(File { body: vec![0; 65] })),
    ] {
        serve(numbers).call("{}").unwrap();
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    retry_count: u16,
    method: Method,
    #[serde(default)]
    dry_run: bool,
    span: (String, f64),
    url: url::Url,
    headers: Option<BTreeMap<String, Vec<i32>>>,
    then: Option<Box<Request>>,
}

#[derive(Serialize, Deserialize)]
enum Method {
    Get,
    Head,
    Post { body: String },
}

#[test]
fn a_type_with_only_serde_is_published_and_checked_as_it_reads() {
    let schema = published::<Json<Request>>();
    assert_eq!(schema["required"], json!(["retryCount", "method", "span", "url"]));
    for (pointer, part) in [
        ("/retryCount", published::<u16>()),
        ("/dryRun", published::<bool>()),
        ("/span", published::<(String, f64)>()),
        ("/headers", published::<BTreeMap<String, Vec<i32>>>()),
        ("/then", published::<Value>()),
        ("/method/anyOf/0/enum", json!(["Get", "Head"])),
        ("/method/anyOf/1/properties/Post/required", json!(["body"])),
    ] {
        assert_eq!(schema["properties"].pointer(pointer), Some(&part), "{schema}");
    }
    let with = |key: &str, value: Value| {
        let mut sent = json!({"retryCount": "7", "method": {"Post": {"body": ""}}, "span": ["a", 1], "url": "a:b"});
        sent[key] = value;
        read::<Json<Request>>(&sent.to_string())
    };
    assert!(
        with("dryRun", json!(true)).unwrap().starts_with(r#"{"retryCount":7,"method":{"Post""#)
    );
    assert!(with("dry_run", json!(true)).unwrap_err().contains("did you mean `dryRun`"));
    assert!(with("then", json!({})).unwrap_err().contains("missing field `retryCount`"));
    let refusal = with("url", json!("x")).unwrap_err();
    assert!(refusal.starts_with("`v.url`") && refusal.ends_with("an URL)"), "{refusal}");
}

#[test]
fn what_serde_hides_is_left_to_the_type() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "t", content = "c")]
    enum Adjacent {
        Full(u8),
        Empty,
    }
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "t")]
    enum Internal {
        One { n: u8 },
    }
    #[derive(Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        inner: Internal,
    }
    #[derive(Serialize, Deserialize)]
    struct Nest(Vec<Nest>);
    fn round_trip<T: Serialize + serde::de::DeserializeOwned + Send + 'static>(json: &str) {
        assert_eq!(read::<Json<T>>(json).unwrap(), json);
    }
    round_trip::<Adjacent>(r#"{"t":"Empty"}"#);
    round_trip::<Adjacent>(r#"{"t":"Full","c":1}"#);
    round_trip::<Internal>(r#"{"t":"One","n":1}"#);
    round_trip::<Flat>(r#"{"t":"One","n":1}"#);
    round_trip::<Nest>("[[],[[]]]");
    round_trip::<std::time::Duration>(r#"{"secs":1,"nanos":2}"#);
    round_trip::<BTreeMap<u8, Option<char>>>(r#"{"1":null,"2":"x"}"#);
    assert!(read::<Json<Internal>>(r#"{"t":"Two"}"#).unwrap_err().contains("expected `One`"));
}

#[test]
fn a_type_that_only_serializes_is_a_result_with_no_schema() {
    #[derive(Serialize)]
    struct Report<'a> {
        z: &'a str,
        a: u8,
    }
    /// Reports.
    #[tool]
    fn t(name: &str) -> Json<Vec<Report<'_>>> {
        Json(vec![Report { z: name, a: 1 }])
    }
    let mut server = serve(group![t]);
    assert_eq!(server.listing().get("outputSchema"), None);
    assert_eq!(server.call(r#"{"name":"n"}"#).unwrap(), r#"{"result":[{"z":"n","a":1}]}"#);
}

#[test]
fn a_type_that_only_parses_is_text_and_a_refusal_gives_its_form() {
    struct Even(u8);
    impl std::str::FromStr for Even {
        type Err = &'static str;
        fn from_str(text: &str) -> Result<Self, Self::Err> {
            text.parse().ok().filter(|n| n % 2 == 0).map(Self).ok_or("not even")
        }
    }
    let half = Tool::blocking("t", |mut args, _| Ok(args.take::<Quoted<Even>>("v")?.0.0 / 2));
    let mut server = serve(half.description("Halves.").arg(Arg::<Quoted<Even>>::new("v")));
    assert_eq!(server.call(r#"{"v":"8"}"#).unwrap(), "4");
    assert_eq!(
        server.refusal(r#"{"v":"7"}"#),
        r#"`v`: not even (got "7"); expected a string (Even)"#
    );

    let address = json!({"type": "string", "description": "Format: SocketAddr."});
    assert_eq!(published::<Quoted<SocketAddr>>(), address);
    assert_eq!(read::<Quoted<SocketAddr>>(r#""[::1]:80""#).unwrap(), r#""[::1]:80""#);
    let date = read::<Vec<jiff::civil::Date>>(r#"["2030-01-01","Monday"]"#).unwrap_err();
    assert!(date.starts_with("`v[1]`") && date.ends_with("(date, as 2030-12-31)"), "{date}");
}

#[data]
struct Search {
    #[serde(rename = "$filter")]
    filter: String,
    selectors: Vec<Selector>,
}

#[data]
#[serde(tag = "@type")]
enum Selector {
    Label {
        #[serde(rename = "app.kubernetes.io/name")]
        name: String,
    },
    City {
        #[serde(rename = "市")]
        city: u8,
    },
}

#[test]
fn keys_that_hosts_refuse_are_published_in_another_spelling_and_read_in_both() {
    let mut server = serve(echo_flattened::<Search>());
    let schema = server.listing()["inputSchema"].take();
    assert_eq!(schema["required"], json!(["_filter", "selectors"]));
    assert_eq!(schema["properties"]["_filter"]["description"], "Stands for `$filter`.");
    let spelt = json!({"_filter": "a", "selectors": [{"_type": "Label", "app_kubernetes_io_name": "b"}, {"u5e02": 1, "_type": "City"}]});
    assert!(jsonschema::is_valid(&schema, &spelt), "{schema}");
    let own = r#"{"$filter":"a","selectors":[{"@type":"Label","app.kubernetes.io/name":"b"},{"@type":"City","市":1}]}"#;
    assert_eq!(server.call(&spelt.to_string()).unwrap(), own);
    assert_eq!(server.call(own).unwrap(), own);
    assert!(
        server
            .refusal(r#"{"$filter":"a","_filter":"b","selectors":[]}"#)
            .contains("more than once")
    );
    assert_eq!(serve(taking(Arg::<u8>::new("$top"))).call(r#"{"_top":1}"#).unwrap(), "ran");
}

#[test]
fn a_spelling_that_is_taken_or_would_pass_a_header_unseen_stops_start_up() {
    let clash = mistake(taking(Arg::<u8>::new("a.b")).arg(Arg::<u8>::new("a/b")));
    assert!(clash.contains("`a_b`, also stands for `a.b`"), "{clash}");
    assert!(mistake(taking(Arg::<u8>::new("a.b").header("A"))).contains("`header`"));
}
