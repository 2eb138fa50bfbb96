//! Searching, listing, resources, prompts, completion and subscriptions.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, record};
use crate::support::{MODERN, Wire, example};

fn sample() -> Project {
    Project::numbered([
        "# Use PostgreSQL\n\nStatus: accepted\nDate: 2021-01-01\nTags: Database\n\nThe CAFE\u{301} needs strong\ntransactions (a+b).\n",
        "# Undated\n\nTags: databases\n",
        "# Use Redis\n\nStatus: proposed\nDate: 2020-01-01\n",
    ])
}

#[test]
fn it_announces_itself_and_describes_its_tools() {
    let root = tempfile::tempdir().unwrap();
    let mut wire = Wire::spawn(example("adr").arg("--root").arg(root.path())).open(MODERN);
    let tools = wire.result("tools/list", json!({}))["tools"].take();
    let tools = tools.as_array().unwrap();
    assert!(tools.len() == 9 && tools.iter().all(|tool| tool["title"].is_string()));
    let writers: Vec<_> = tools
        .iter()
        .filter(|tool| tool["annotations"]["readOnlyHint"] != true)
        .map(|tool| &tool["name"])
        .collect();
    assert_eq!(writers, ["create_adr", "update_adr_status"]);
    wire.close();
    let (status, stderr) = wire.finish();
    assert_eq!((status.success(), stderr.trim_end()), (true, "adr MCP server running on stdio"));
}

#[test]
fn the_index_the_timeline_and_the_list() {
    let mut project = sample();
    let [a, b, c] = [
        "- 0001-case.md: Use PostgreSQL [accepted]",
        "- 0002-case.md: Undated [no status]",
        "- 0003-case.md: Use Redis [proposed]",
    ];
    assert_eq!(project.resource("adr://index"), [a, b, c].join("\n"));
    assert_eq!(
        project.resource("adr://timeline"),
        format!("{c} (2020-01-01)\n{a} (2021-01-01)\n{b} (undated)")
    );
    assert_eq!(project.call("filter_by_tag", json!({"tag": "DATABASE"})), a);
    let second = json!({"id": "0002", "file": "0002-case.md", "title": "Undated", "status": null, "date": null, "tags": ["databases"]});
    assert_eq!(
        project.list(json!({"offset": 1, "limit": 1})),
        json!({"total": 3, "adrs": [second], "next_offset": 2})
    );
    assert_eq!(project.list(json!({"offset": u64::MAX})), json!({"total": 3, "adrs": []}));
    assert_eq!(
        project.wire.request("resources/read", json!({"uri": "adr://content/9"}))["error"]["code"],
        -32002
    );
}

#[test]
fn search_ignores_case_line_breaks_and_how_accents_are_stored() {
    let mut project = sample();
    for query in ["café", "STRONG transactions", "(a+b)", "transactions postgresql"] {
        let found = project.call("search_adrs", json!({"query": query}));
        assert!(
            found.starts_with("Found 1 ADR(s):")
                && found.contains("Use PostgreSQL [accepted]\n  > ")
                && found.contains("strong transactions"),
            "{found}"
        );
    }
    assert_eq!(project.call("search_adrs", json!({"query": ".*"})), "Found 0 ADR(s).");
    project.refuses("search_adrs", json!({"query": " "}), "blank");
}

#[test]
fn prompts_and_completion() {
    let mut project = sample();
    let mut prompt = |name: &str, arguments: Value| {
        project.wire.request("prompts/get", json!({"name": name, "arguments": arguments}))
    };
    let new = prompt("new-adr", json!({"topic": "queues"})).to_string();
    assert!(new.contains("queues") && new.contains("create_adr"));
    let review = prompt("review-decision", json!({"id": "2"}));
    // Gemini CLI reads only the first message, and only text.
    let only_text = |reply: &Value| {
        assert_eq!(reply["result"]["messages"].as_array().unwrap().len(), 1);
        reply["result"]["messages"][0]["content"]["text"].as_str().unwrap().to_owned()
    };
    let review = only_text(&review);
    assert!(review.contains("# Undated\n\nTags: databases\n") && review.contains("Reversibility"));
    // opencode asks once, with a blank for each argument that it fills in later.
    let review = only_text(&prompt("review-decision", json!({"id": "$1"})));
    assert!(review.contains("get_adr with the id $1") && review.contains("Reversibility"));
    assert!(only_text(&prompt("new-adr", json!({"topic": "$1"}))).contains("topic: $1\n"));
    assert!(
        prompt("review-decision", json!({"id": "9"}))["error"]["message"]
            .as_str()
            .unwrap()
            .contains("No ADR")
    );
    for reference in [
        json!({"type": "ref/resource", "uri": "adr://content/{id}"}),
        json!({"type": "ref/prompt", "name": "review-decision"}),
    ] {
        for (typed, ids) in [
            ("00", json!(["0001", "0002", "0003"])),
            ("2", json!(["0002"])),
            ("redis", json!(["0003"])),
        ] {
            let params = json!({"ref": reference, "argument": {"name": "id", "value": typed}});
            assert_eq!(
                project.wire.result("completion/complete", params)["completion"]["values"],
                ids
            );
        }
    }
}

#[test]
fn long_results_come_in_pages_that_lose_nothing() {
    let long = format!("# Long\n\n{}", "é".repeat(100_000));
    let mut project = Project::numbered((0..400).map(|nth| {
        if nth == 0 { long.clone() } else { format!("# {}\n\nTags: a\n", "x".repeat(400)) }
    }));
    assert_eq!(project.resource("adr://content/1"), long);
    assert_eq!(project.resource("adr://index").lines().count(), 400);

    let mut read = |tool: &str, arguments| {
        let (mut page, mut whole) = (project.wire.call(tool, arguments), String::new());
        loop {
            let blocks = page["content"].as_array().unwrap();
            let texts = || blocks.iter().map(|block| block["text"].as_str().unwrap());
            assert!(texts().map(str::len).sum::<usize>() <= 24_000, "{tool}");
            whole.extend(texts().filter(|text| !text.starts_with("[Part ")));
            let Some(cursor) = page["_meta"].get("nextCursor") else { return whole };
            page = project.wire.call("read_more", json!({"cursor": cursor}));
        }
    };
    assert_eq!(read("get_adr", json!({"id": 1})), long);
    for (tool, arguments) in [
        ("search_adrs", json!({"query": "x"})),
        ("filter_by_tag", json!({"tag": "a"})),
        ("export_adrs", json!({})),
        ("export_adrs", json!({"format": "graph"})),
        ("list_adrs", json!({"limit": 400})),
        ("show_timeline", json!({})),
    ] {
        assert_eq!(
            read(tool, arguments).matches("x…").count(),
            399 * (1 + usize::from(tool == "search_adrs")),
            "{tool}"
        );
    }
}

#[test]
fn edits_show_at_once_even_with_the_same_size_and_time() {
    let mut project = Project::numbered([record("A")]);
    let modified = fs::metadata(project.path("0001-case.md")).unwrap().modified().unwrap();
    if cfg!(unix) {
        // Old enough that the server trusts its time stamps, and no longer compares its text.
        std::thread::sleep(std::time::Duration::from_millis(2100));
        assert_eq!(project.column("title"), ["A"]);
    }
    for title in ["B", "C", "D"] {
        project.write("0001-case.md", record(title));
        fs::File::options()
            .write(true)
            .open(project.path("0001-case.md"))
            .unwrap()
            .set_modified(modified)
            .unwrap();
        assert_eq!(project.column("title"), [title]);
    }
    fs::rename(project.path("0001-case.md"), project.path("0002-moved.md")).unwrap();
    assert_eq!(project.column("id"), ["0002"]);
}

#[test]
fn subscribers_hear_of_changes_whoever_makes_them() {
    let mut project = Project::empty();
    let hears = |project: &mut Project, uri: &str, change: &dyn Fn(&mut Project)| {
        project.wire.result("resources/subscribe", json!({"uri": uri}));
        change(project);
        while !project.wire.notices.iter().any(|notice| notice["params"]["uri"] == uri) {
            let notice = project.wire.receive();
            project.wire.notices.push(notice);
        }
    };
    hears(&mut project, "adr://index", &|project| project.write("0001-a.md", record("A")));
    hears(&mut project, "adr://content/0002", &|project| drop(project.create("B", json!({}))));
    hears(&mut project, "adr://content/1", &|project| project.write("0001-a.md", record("Edited")));
    hears(&mut project, "adr://content/0001-a", &|project| project.remove("/docs"));
    assert!(
        project
            .wire
            .notices
            .iter()
            .any(|notice| notice["method"] == "notifications/resources/list_changed")
    );
}

/// On Windows, `canonicalize` puts `\\?\` before a path.
#[test]
fn paths_are_shown_as_people_write_them() {
    let mut project = Project::empty();
    let folder = project.root.path().canonicalize().unwrap().join("docs").join("adr");
    let folder = folder.to_str().unwrap().trim_start_matches(r"\\?\");
    assert!(project.resource("adr://index").contains(&format!("no records are in {folder},")));
    project.refuses("get_adr", json!({"id": 1}), &format!("No ADR in {folder} has"));
    project.write("/docs/adr", "");
    project.refuses("list_adrs", json!({}), &format!("the ADR folder {folder} is a file"));
}
