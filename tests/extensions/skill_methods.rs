//! What the Skills extension sends.

use mcp_runtime::prelude::*;
use mcp_runtime::testing::TestClient;
use mcp_runtime::{Caller, skills};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{MODERN, REVISIONS, Wire};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/extensions/skills");

pub fn skill(name: &str) -> Vec<u8> {
    format!("---\nname: {name}\ndescription: Do it.\n---\n").into()
}

/// Reads each file of a skill's entry, and holds it to its size and digest as a host would.
#[track_caller]
pub fn verified_uris(client: &mut TestClient, entry: &Value) -> Vec<String> {
    let verify = |file: &Value| {
        let uri = file["uri"].as_str().unwrap();
        let read = client.read(uri);
        let contents = &read.ok().json()["contents"][0];
        let bytes = contents["text"].as_str().map_or_else(|| read.bytes(), Vec::from);
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(&bytes)));
        assert_eq!(*file, json!({"uri": contents["uri"], "digest": digest, "size": bytes.len()}));
        uri.to_owned()
    };
    entry["resources"].as_array().unwrap().iter().map(verify).collect()
}

#[test]
fn a_folder_is_listed_in_every_revision() {
    for revision in REVISIONS {
        let mut wire = Wire::serve(server![].with(skills::folder(FOLDER))).open(revision);
        let capabilities = wire.introduce()["result"]["capabilities"].take();
        let declared = json!({"io.modelcontextprotocol/skills": {"directoryRead": true}});
        assert!(capabilities["extensions"] == declared && capabilities["resources"].is_object());

        let listed = wire.result("skills/list", json!({}));
        let [release, review] = &listed["skills"].as_array().unwrap()[..] else { panic!() };
        let frontmatter = json!({
            "name": "release", "description": "Cut a release. Use it when asked to ship.\n",
            "license": "MIT", "metadata": {"version": "1.0"}, "steps": [1, 2.5, true, null],
        });
        assert_eq!(release["frontmatter"], frontmatter);
        assert_eq!(review["uri"], "skill://team/review/SKILL.md");
        let got = wire.result("skills/get", json!({"uri": review["uri"]}));
        assert_eq!(got["skill"], *review);
        let read = wire.result("resources/directory/read", json!({"uri": "skill://team"}));
        for result in [&listed, &got, &read].into_iter().filter(|_| revision == MODERN) {
            let hints = json!([result["resultType"], result["ttlMs"], result["cacheScope"]]);
            assert_eq!(hints, json!(["complete", 0, "private"]));
        }
    }
}

#[test]
fn an_embedded_folder_is_the_same_as_one_on_disk() {
    let listings = [skills::folder(FOLDER), skills::embed!("extensions/skills")].map(|it| {
        let mut client = TestClient::new(server![].with(it));
        let listed = client.request("skills/list", json!({})).json()["skills"].clone();
        let files = ["SKILL.md", "templates/notes.md", "templates/regional/europe.md"];
        let uris = files.map(|file| format!("skill://release/{file}"));
        assert_eq!(verified_uris(&mut client, &listed[0]), uris);
        assert!(client.read("skill://about.txt").is_error());
        assert!(client.read("skill://release/.hidden").is_error());
        listed
    });
    assert_eq!(listings[0], listings[1]);
}

#[test]
fn directories_and_resources_describe_the_files() {
    let mut client = TestClient::new(server![].with(skills::folder(FOLDER)));
    let mut children = |uri: &str| {
        client.request("resources/directory/read", json!({"uri": uri})).json()["resources"].clone()
    };
    let folder = "skill://release/templates";
    let expected = json!([
        {"uri": format!("{folder}/notes.md"), "name": "notes.md", "mimeType": "text/markdown", "size": 8},
        {"uri": format!("{folder}/regional"), "name": "regional", "mimeType": "inode/directory"},
    ]);
    assert_eq!(children(folder), expected);
    let review = json!({
        "uri": "skill://team/review/SKILL.md", "name": "review", "description": "Review a change.",
        "mimeType": "text/markdown", "size": 74,
    });
    assert_eq!(children("skill://team/review"), json!([review]));
    assert_eq!(client.request("resources/list", json!({})).json()["resources"][1], review);
}

#[test]
fn what_is_not_served_is_invalid_params() {
    let mut client = TestClient::new(server![].with(skills::folder(FOLDER)));
    for (method, params) in [
        ("skills/get", json!({})),
        ("skills/get", json!({"uri": "skill://release"})),
        ("skills/get", json!({"uri": "skill://release/templates/notes.md"})),
        ("skills/get", json!({"uri": "other://release/SKILL.md"})),
        ("skills/get", json!({"uri": "ääääa"})),
        ("skills/list", json!({"cursor": "0"})),
        ("resources/directory/read", json!({"uri": "skill://release/SKILL.md"})),
        ("resources/directory/read", json!({"uri": "skill://rel"})),
        ("resources/directory/read", json!({"uri": "skill://"})),
        ("resources/read", json!({"uri": "skill://release/none.md"})),
    ] {
        assert_eq!(client.request(method, &params).json()["code"], -32602, "{method} {params}");
    }
}

#[test]
fn any_name_and_any_bytes_arrive_as_their_digest_says() {
    let mut random = fastrand::Rng::with_seed(7);
    let letters: Vec<_> = "aZ0 .%?#&+:@{}[]\"'ü日\u{2028}".chars().collect();
    let mut files = vec![("a/SKILL.md".to_owned(), skill("a"))];
    for index in 0..200 {
        let word: String = (0..6).map(|_| random.choice(&letters).unwrap()).collect();
        let bytes = match index % 2 {
            0 => format!("\u{feff}{word}\r\n").into(),
            _ => (0..index / 4).map(|_| random.u8(..)).collect(),
        };
        files.push((format!("a/{word}/{word}{index}"), bytes));
    }
    let mut client = TestClient::new(server![].with(skills::files(files)));
    let entry = client.request("skills/list", json!({})).json()["skills"][0].clone();
    let uris = verified_uris(&mut client, &entry);
    assert_eq!(uris.len(), 201);
    for uri in uris {
        assert_eq!(url::Url::parse(&uri).unwrap().as_str(), uri);
        let folder = json!({"uri": uri.rsplit_once('/').unwrap().0});
        let children = client.request("resources/directory/read", folder);
        assert!(children.json()["resources"].as_array().unwrap().iter().any(|it| it["uri"] == uri));
    }
}

#[test]
fn a_file_has_the_type_of_its_name_and_its_bytes() {
    let files: [(&str, &[u8], &str, &str); 4] = [
        ("a/run.ts", b"run()", "text/plain", "text"),
        ("a/data.json", b"{}", "application/json", "text"),
        ("a/logo.png", b"\x89PNG", "image/png", "blob"),
        ("a/table", b"\0\x01", "application/octet-stream", "blob"),
    ];
    let served = files.map(|(path, bytes, ..)| (path, bytes.to_vec()));
    let served = served.into_iter().chain([("a/SKILL.md", skill("a"))]);
    let mut client = TestClient::new(server![].with(skills::files(served)));
    for (path, _, mime_type, body) in files {
        let contents = client.read(&format!("skill://{path}")).json()["contents"][0].clone();
        assert!(contents["mimeType"] == mime_type && contents[body].is_string(), "{contents}");
    }
}

#[test]
fn a_nested_skill_is_listed_by_itself_and_within_the_outer_one() {
    let files = ["a", "a/b", "a-b"]
        .map(|folder| (format!("{folder}/SKILL.md"), skill(folder.rsplit('/').next().unwrap())));
    let mut client = TestClient::new(server![].with(skills::files(files)));
    for (folder, files) in [("a", 2), ("a/b", 1), ("a-b", 1)] {
        let got =
            client.request("skills/get", json!({"uri": format!("skill://{folder}/SKILL.md")}));
        assert_eq!(verified_uris(&mut client, &got.json()["skill"]).len(), files);
    }
}

#[test]
fn a_long_listing_comes_in_pages() {
    let names: Vec<_> = (0..1001).map(|index| format!("s{index:04}")).collect();
    let files = names.iter().map(|name| (format!("all/{name}/SKILL.md"), skill(name)));
    let mut client = TestClient::new(server![].with(skills::files(files)));
    for (method, key, name) in [
        ("skills/list", "skills", "/frontmatter/name"),
        ("resources/directory/read", "resources", "/name"),
    ] {
        let (mut listed, mut cursor) = (Vec::new(), Value::Null);
        for _ in 0..3 {
            let page = client.request(method, json!({"uri": "skill://all", "cursor": cursor}));
            let entries = page.json()[key].as_array().unwrap().iter();
            listed.extend(entries.map(|it| it.pointer(name).unwrap().as_str().unwrap().to_owned()));
            cursor = page.json()["nextCursor"].clone();
        }
        assert!(listed == names && cursor.is_null(), "{method}");
    }
}

#[test]
fn skills_can_be_replaced_and_keep_their_scopes() {
    let one = |name: &str| skills::files([(format!("{name}/SKILL.md"), skill(name))]);
    let mut server = server![].with(one("old").unwrap().scopes(["staff"]));
    let handle = server.handle();
    let mut client = TestClient::new(server);
    handle.replace(one("new")).unwrap();
    assert!(handle.replace(one("Bad")).unwrap_err().to_string().contains("`Bad`"));
    let listed = client.request("skills/list", json!({}));
    assert_eq!(verified_uris(&mut client, &listed.json()["skills"][0]), ["skill://new/SKILL.md"]);
    assert!(client.read("skill://old/SKILL.md").is_error());

    let mut guest = client.caller(Caller::new("guest"));
    for method in ["skills/list", "skills/get", "resources/directory/read", "resources/read"] {
        let refused = guest.request(method, json!({"uri": "skill://new/SKILL.md"}));
        assert!(refused.error().contains("scopes: staff"), "{method}");
    }
    assert_eq!(guest.request("resources/list", json!({})).json()["resources"], json!([]));
}
