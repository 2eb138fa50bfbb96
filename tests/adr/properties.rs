//! Random records and random text, from fixed seeds.

use fastrand::Rng;
use serde_json::json;

use crate::project::{Project, draft, record};
use crate::support::text;

const SCRAPS: &[&str] = &[
    "\n",
    "\n",
    "\n",
    "\n\n",
    "\n\n",
    "\r\n",
    "\r",
    " ",
    " ",
    "---",
    "+++",
    "# ",
    "## ",
    "Status",
    "status: ",
    "**Status:** ",
    "## Status\n",
    "Date: ",
    "Tags: ",
    "tags:",
    "title: ",
    "Accepted",
    "superseded by ",
    "Supersedes",
    "[a](0001-case.md)",
    "|",
    "| Status | ",
    "|-|-|\n",
    "- ",
    "> ",
    ": ",
    "**",
    "_",
    "`",
    "```",
    "~~",
    "<!--",
    "-->",
    "<br>",
    "\"",
    "'",
    "[",
    "]",
    "\\",
    "&amp;",
    "é",
    "状态：",
    "✅",
    "\u{a0}",
    "\t",
    "2020-01-02",
    "5/9/23",
    "#",
    "=",
    "word",
    "·",
    "\n====\n",
    "\n----\n",
    "= ",
    "== ",
    ":Status: ",
    "::",
    ".. ",
    ".. list-table::\n\n   * - ",
    "\n|===\n",
    "\n+--+--+\n",
    "\n=== ===\n",
    "////",
    "// ",
    ":doc:`a`",
    "xref:a.adoc[b]",
    "   ",
    "{a}",
    "+",
];

fn scraps(random: &mut Rng, most: usize) -> String {
    (0..random.usize(1..most)).map(|_| SCRAPS[random.usize(..SCRAPS.len())]).collect()
}

/// `ADR_CASES` asks for a longer run.
fn cases() -> u64 {
    std::env::var("ADR_CASES").map_or(150, |cases| cases.parse().unwrap())
}

#[test]
fn any_file_is_listed_and_is_either_changed_correctly_or_left_alone() {
    let mut project = Project::empty();
    let mut refused = 0;
    for (case, seed) in ["md", "rst", "adoc"]
        .into_iter()
        .flat_map(|it| (0..cases()).map(move |seed| (format!("0001-case.{it}"), seed)))
    {
        let before = scraps(&mut Rng::with_seed(seed), 30);
        project.write(&case, &before);
        let result =
            project.wire.call("update_adr_status", json!({"id": 1, "status": "deprecated"}));
        if result["isError"] == true {
            assert!(text(&result).contains("edit it by hand"), "{before:?}: {result}");
            assert_eq!(project.read(&case), before);
            refused += 1;
        } else {
            assert_eq!(project.column("status"), ["deprecated"], "{before:?}");
        }
        // However odd the neighbour, a new record reads back.
        let file = project.create("New", json!({"tags": ["a"]}));
        assert_eq!(project.column("status")[1], "proposed", "{before:?}");
        [file, case].iter().for_each(|file| project.remove(file));
    }
    assert!(refused * 10 < cases() * 3, "{refused} were refused");
}

#[test]
fn any_title_and_sections_read_back_with_the_status_given() {
    reads_back_beside("0001-old.md", &record("1. Old"));
    reads_back_beside("0001-old.rst", "1. Old\n======\n\nStatus\n------\n\nAccepted\n");
    reads_back_beside("0001-old.adoc", "= 1. Old\n\n== Status\n\nAccepted\n");
}

fn reads_back_beside(file: &str, neighbour: &str) {
    let mut project = Project::empty();
    project.write(file, neighbour);
    for seed in 0..cases() {
        let random = &mut Rng::with_seed(seed);
        let title = format!("A{}", scraps(random, 8));
        let arguments =
            draft(&title, json!({"context": scraps(random, 20), "decision": scraps(random, 20)}));
        let result = project.wire.call("create_adr", arguments.clone());
        if text(&result).contains("would link") {
            assert!(arguments.to_string().to_lowercase().contains("supersede"));
            continue;
        }
        assert_ne!(result["isError"], true, "{arguments}: {result}");
        let adr = project.list(json!({}))["adrs"][1].take();
        assert_eq!(
            adr["title"],
            title.split_whitespace().collect::<Vec<_>>().join(" "),
            "{arguments}"
        );
        assert_eq!(adr["status"], "proposed", "{arguments}");
        project.remove(adr["file"].as_str().unwrap());
    }
}
