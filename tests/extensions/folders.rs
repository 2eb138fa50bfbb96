//! Which files on disk become skills, and that nothing else can be reached.

use std::fs;
use std::path::Path;

use mcp_runtime::prelude::*;
use mcp_runtime::skills;
use mcp_runtime::testing::TestClient;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::skill_methods::{skill, verified_uris};
use crate::support::Wire;

/// A folder `skills` with the skill `a`, and beside it a skill that must stay out of reach.
fn project() -> TempDir {
    let project = tempfile::tempdir().unwrap();
    for (folder, name) in [("skills/a", "a"), ("skills-private/b", "b")] {
        fs::create_dir_all(project.path().join(folder)).unwrap();
        fs::write(project.path().join(folder).join("SKILL.md"), skill(name)).unwrap();
    }
    project
}

/// A client of the skills in a folder, and the first one's entry.
fn open(folder: impl AsRef<Path>) -> (TestClient, Value) {
    let mut client = TestClient::new(server![].with(skills::folder(folder)));
    let entry = client.request("skills/list", json!({})).json()["skills"][0].clone();
    (client, entry)
}

fn refusal(folder: impl AsRef<Path>) -> String {
    Wire::setup_error(server![].with(skills::folder(folder)))
}

#[test]
fn no_uri_leaves_the_folder() {
    let project = project();
    let (mut client, _) = open(project.path().join("skills"));
    let absolute = project.path().join("skills-private/b").display().to_string();
    let ways = [
        "../skills-private/b",
        "a/../../skills-private/b",
        "%2e%2e/skills-private/b",
        "..%2Fskills-private%2Fb",
        "%252e%252e%252Fskills-private/b",
        "..\\skills-private\\b",
        "..%5Cskills-private%5Cb",
        "a%00/../../skills-private/b",
        "a/..",
        &absolute,
        &absolute.replace('/', "%2F"),
        &format!("a/{absolute}"),
    ];
    for way in ways {
        let (folder, file) = (format!("skill://{way}"), format!("skill://{way}/SKILL.md"));
        for (method, uri) in [
            ("resources/read", &file),
            ("skills/get", &file),
            ("resources/directory/read", &folder),
        ] {
            let reply = client.request(method, json!({"uri": uri}));
            assert_eq!(reply.json()["code"], -32602, "{method} {uri}");
        }
    }
}

#[test]
fn a_path_that_is_given_must_be_plain_and_in_a_skill() {
    for (path, why) in [
        ("a/../b", "no `..`"),
        ("/a/b", "no `..`"),
        ("a//b", "no `..`"),
        ("a/..\\b", "no `..`"),
        ("b/notes.md", "belongs to no skill"),
        ("SKILL.md", "belongs to no skill"),
        ("a/SKILL.md", "given twice"),
    ] {
        let error = skills::files([("a/SKILL.md", skill("a")), (path, skill("a"))]).unwrap_err();
        assert!(error.message().contains(why), "{path}: {error}");
    }
}

// Wine lacks symbolic links.
#[cfg(unix)]
#[test]
fn a_link_may_not_lead_out_of_the_folder_or_round_in_a_circle() {
    for (link, target, why) in [
        ("a/file.md", "../../skills-private/b/SKILL.md", "leads out"),
        ("a/folder", "../../skills-private", "leads out"),
        ("b", "../skills-private/b", "leads out"),
        ("a/settings", "../.hidden", "hidden file"),
        ("a/up", "..", "folder that holds it"),
        ("a/gone", "nowhere", "cannot read"),
    ] {
        let project = project();
        let folder = project.path().join("skills");
        fs::write(folder.join(".hidden"), "KEY=1").unwrap();
        std::os::unix::fs::symlink(target, folder.join(link)).unwrap();
        let error = refusal(folder);
        assert!(error.contains(link) && error.contains(why), "{error}");
    }
}

// Wine lacks symbolic links.
#[cfg(unix)]
#[test]
fn a_link_within_the_folder_is_followed_and_a_later_one_changes_nothing() {
    use std::os::unix::fs::symlink;
    let project = project();
    let at = |path| project.path().join(path);
    fs::write(at("skills/licence.txt"), "Shared.").unwrap();
    symlink("../licence.txt", at("skills/a/licence.txt")).unwrap();
    symlink("skills", at("current")).unwrap();
    let (mut client, entry) = open(at("current"));
    fs::remove_file(at("skills/a/licence.txt")).unwrap();
    symlink(at("skills-private/b/SKILL.md"), at("skills/a/licence.txt")).unwrap();
    assert_eq!(verified_uris(&mut client, &entry).len(), 2);
    assert_eq!(client.read("skill://a/licence.txt").text(), "Shared.");
}

#[test]
fn a_folder_may_be_one_skill_or_none_but_must_exist() {
    let project = project();
    let at = |path| project.path().join(path);
    assert_eq!(open(at("skills/a")).1["uri"], "skill://a/SKILL.md");
    assert!(refusal(at("missing")).contains(at("missing").to_str().unwrap()));
    // In two steps, as Wine ignores a change of case alone.
    fs::rename(at("skills/a/SKILL.md"), at("moved")).unwrap();
    fs::rename(at("moved"), at("skills/a/skill.md")).unwrap();
    assert!(refusal(at("skills")).contains("named `SKILL.md`"));
    fs::remove_file(at("skills/a/skill.md")).unwrap();
    assert_eq!(open(at("skills")).1, Value::Null);
}

#[test]
fn a_skill_is_read_however_it_was_saved() {
    let text =
        "---\nname: a\ndescription: |\n  Café\n  ---\n  two\n# A comment.\n--- \t\nBody\n---\n";
    let crlf = text.replace('\n', "\r\n");
    let ended = text.split_once("\nBody").unwrap().0;
    for saved in [text, &crlf, &format!("\u{feff}{text}"), &format!("\u{feff}{crlf}"), ended] {
        let project = project();
        fs::write(project.path().join("skills/a/SKILL.md"), saved).unwrap();
        let (mut client, entry) = open(project.path().join("skills"));
        assert_eq!(entry["frontmatter"], json!({"name": "a", "description": "Café\n---\ntwo\n"}));
        let uris = verified_uris(&mut client, &entry);
        assert_eq!(client.read(&uris[0]).text(), saved);
    }
}

#[test]
fn a_skill_that_hosts_would_refuse_is_named_with_its_cause() {
    let with = |lines: &str| format!("---\nname: a\n{lines}\n---\n").into_bytes();
    for (bytes, why) in [
        (b"\xff\xfe-\0-\0-\0".to_vec(), "not UTF-8"),
        (b"# Title\n".to_vec(), "first line"),
        (b"---\nname: a\n".to_vec(), "has no end"),
        (b"---\n---\n".to_vec(), "`name: ..`"),
        (skill("b"), "its folder is `a`"),
        (skill("A"), "only a-z"),
        (skill("a--b"), "only a-z"),
        (b"--- \nname: a\n---\n".to_vec(), "no spaces"),
        (with("description: x\0\nlicense: MIT"), "NUL"),
        (with(""), "`description` must be"),
        (with(&format!("description: {}", "x".repeat(1025))), "1 to 1024"),
        (with("description: Use when: asked"), "line 3 is not valid YAML"),
        (with("description: x\nname: a"), "duplicated key"),
        (with("description: x\ncompatibility: 3"), "`compatibility` must be"),
        (with("description: x\nmetadata:\n  version: 1.0"), "`version` in `metadata`"),
        (with("description: x\nweight: .inf"), "`weight` has a key or value"),
    ] {
        let error = skills::files([("a/SKILL.md", bytes)]).unwrap_err().to_string();
        assert!(error.contains("`a/SKILL.md`") && error.contains(why), "{why}: {error}");
    }
}

#[test]
fn a_skill_may_reach_the_limits_and_not_pass_them() {
    let with_files = |count: usize| {
        let rest = (1..count).map(|index| (format!("a/{index}"), Vec::new()));
        skills::files(rest.chain([("a/SKILL.md".into(), skill("a"))]))
    };
    assert!(with_files(512).is_ok());
    assert!(with_files(513).unwrap_err().message().contains("512 files"));

    let project = project();
    let large = fs::File::create(project.path().join("skills/a/large")).unwrap();
    let room = (16 << 20) - skill("a").len() as u64;
    large.set_len(room).unwrap();
    assert!(skills::folder(project.path().join("skills")).is_ok());
    large.set_len(room + 1).unwrap();
    assert!(refusal(project.path().join("skills")).contains("16 MiB"));
}
