//! URIs that are built from a template's variables, and the one spelling that middleware sees.

use std::net::IpAddr;

use mcp_runtime::prelude::*;
use mcp_runtime::testing::TestClient;
use mcp_runtime::{Base64, Call, Quoted, uri};
use serde_json::{Value, json};
use uuid::Uuid;

const TEMPLATE: &str = "doc://é/{name}/{+path}{?note,tags}";

#[resource("doc://é/{name}/{+path}{?note,tags}", allow_any_path)]
fn doc(name: String, path: String, note: Option<String>, tags: Option<Vec<String>>) -> Value {
    json!([name, path, note, tags])
}

#[test]
fn a_built_uri_is_valid_and_reads_back_as_its_variables() {
    let (mut rng, mut client) = (fastrand::Rng::with_seed(5), TestClient::new(server![doc]));
    let alphabet: Vec<_> = "a1 /?#&=,%+:@[]{}\\\"\n.é市".chars().collect();
    for _ in 0..200 {
        let mut text = || -> String {
            (0..rng.usize(1..5)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
        };
        let variables = (text(), text(), Some(text()).filter(|it| it.len() > 2), [text(), text()]);
        let built = uri(TEMPLATE, &variables).unwrap();
        assert!(
            built.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._~%/:?&=,".contains(&it)),
            "{built}"
        );
        assert_eq!(client.read(&built).data::<Value>(), json!(variables), "{built}");
    }
}

#[test]
fn variables_go_by_name_too_and_must_be_the_templates() {
    assert_eq!(uri("a://{x}{?y,z}", json!({"z": true, "x": 1})).unwrap(), "a://1?z=true");
    for (built, cause) in [
        (uri("a://{x}", (1, 2)), "the number of values is 2"),
        (uri("a://{x}", json!({"y": 1})), "no variable `y`"),
        (uri("a://{x}", ""), "not empty"),
        (uri("a://{x}", None::<u8>), "not empty"),
        (uri("a://{x}", (json!({}),)), "is not text"),
        (uri("a://{x}-{y}", ("a", "b-c")), "next variable"),
        (uri("a://{x", 1), "never closed"),
    ] {
        let error = built.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[resource("row://{id}{?tag,from}")]
fn row(id: Quoted<u64>, tag: Option<Uuid>, from: Option<IpAddr>) -> Base64 {
    Base64(format!("{id} {tag:?} {from:?}").into())
}

/// Find rows.
#[tool]
fn find(ids: Vec<Quoted<i64>>, code: &str) -> String {
    format!("{ids:?} {code}")
}

#[test]
fn middleware_sees_one_spelling_of_integers_uuids_and_addresses() {
    let refuse = async |call: Call| {
        Err(format!("{} {}", call.name(), json!(call.arguments().get("ids"))).into())
    };
    let mut client = TestClient::new(server![row, find].middleware(refuse));
    let usual = "67e55044-10b1-426f-9247-bb680e5fe0c8";
    for tag in [
        usual.to_uppercase(),
        usual.replace('-', ""),
        format!("%7B{usual}%7D"),
        format!("urn:uuid:{usual}"),
    ] {
        let seen = client.read(&format!("row://007?from=0:0::0A&tag={tag}")).error();
        assert_eq!(seen, format!("row://7?tag={usual}&from=::a null"));
    }
    let seen = client.call("find", json!({"ids": ["-0", "010", 3], "code": "007"})).error();
    assert_eq!(seen, r#"find ["0","10","3"]"#);
}

#[test]
fn a_resource_gives_base64_as_its_bytes() {
    let read = TestClient::new(server![row]).read("row://1");
    assert_eq!(read.json()["contents"][0]["blob"], json!(Base64("1 None None".into())));
}

#[test]
fn a_root_gives_its_decoded_path() {
    use std::path::PathBuf;

    /// Give the folder of each root.
    #[tool]
    async fn folders(ctx: &Context) -> Result<Vec<Option<PathBuf>>> {
        Ok(ctx.roots().await?.iter().map(mcp_runtime::Root::path).collect())
    }

    let (written, top) = if cfg!(windows) { ("/c%3A", "c:") } else { ("", "") };
    let cases = [
        (format!("file://{written}/my%20work/caf%C3%A9"), Some("/my work/café")),
        (format!("file://{written}/my work/C#/100%"), Some("/my work/C#/100%")),
        (format!("file://{written}/a%2520b"), Some("/a%20b")),
        (format!("FILE://localhost{written}/work"), Some("/work")),
        (format!("file:{written}/work"), Some("/work")),
        (format!("file://{written}/%FF"), None),
        ("file://localhost.example/work".into(), None),
        ("file://elsewhere/work".into(), None),
        ("file:work".into(), None),
        ("vault:///work".into(), None),
    ];
    let (uris, paths): (Vec<_>, Vec<_>) = cases
        .into_iter()
        .map(|(uri, path)| (uri, path.map(|path| PathBuf::from(format!("{top}{path}")))))
        .unzip();
    let mut client = mcp_runtime::testing::TestClient::new(server![folders]);
    assert_eq!(client.answer(uris).call("folders", ()).data::<Vec<Option<PathBuf>>>(), paths);
}
