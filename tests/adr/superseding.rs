//! A record never contradicts itself, the records that it links to, or the graph.

use serde_json::json;

use crate::project::{Project, record};

#[test]
fn every_field_that_states_the_status_changes() {
    let option =
        "\n## Options\n\n### Status\n\nRejected\n\n### Status: Accepted\n\n## State\n\nRedux\n";
    for (form, old) in [
        ("---\nstatus: @\n---\n# T\n\n## Status\n\n%\n", ["active", "Accepted"]),
        ("# T\n\n- Status: @\n\n## Status\n\n%\n", ["draft", "Proposed"]),
        (
            "# T\n\n| | |\n|-|-|\n| Status | @ |\n\n## Context\n\n---\n\nStatus: %\n",
            ["accepted", "Accepted"],
        ),
        ("---\nstatus: @\n---\n# T\n\n## Status\n\n%\n", ["deprecated", "Accepted"]),
        ("# T\n\nThis ADR is @.\n\n## Status\n\n%\n", ["obsolete", "Accepted"]),
    ] {
        for rest in ["", option].into_iter().filter(|it| it.is_empty() || !form.contains("---\n\n"))
        {
            let text =
                |[first, second]: [&str; 2]| form.replace('@', first).replace('%', second) + rest;
            let mut project = Project::numbered([text(old)]);
            let is_warned = project.resource("adr://index").contains("says both");
            assert_eq!(is_warned, !old[0].eq_ignore_ascii_case(old[1]), "{form}");
            project.set_status(1, "deprecated");
            assert_eq!(project.read("0001-case.md"), text(["deprecated", "Deprecated"]));
            assert!(!project.resource("adr://index").contains("Warning"));
        }
    }
}

#[test]
fn a_notice_under_the_title_is_the_status() {
    let link = "[ADR002](0002-case.md)";
    for (notice, status, revived) in [
        ("This ADR has been superseded by @.", "superseded", "This ADR has been accepted."),
        (
            "> **Note:** This decision was superseded by\n> @.",
            "superseded",
            "> **Note:** This decision was accepted.",
        ),
        (
            "This\u{a0}ADR\u{a0}is\u{a0}superseded\u{a0}by\u{a0}@",
            "superseded",
            "This\u{a0}ADR\u{a0}is\u{a0}accepted",
        ),
        ("Superseded by @", "superseded", "Accepted"),
        ("Superseded by: @", "superseded", "**Status:** accepted"),
        ("⚠️ **DEPRECATED**", "deprecated", "⚠️ **ACCEPTED**"),
    ] {
        let text = |line: &str| format!("# T\n\n{}\n\n## Context\n", line.replace('@', link));
        let mut project = Project::numbered([text(notice), record("B")]);
        assert_eq!(project.column("status")[0], status, "{notice}");
        assert_eq!(project.edges().len(), usize::from(status == "superseded"), "{notice}");
        project.set_status(1, "accepted");
        assert_eq!(project.read("0001-case.md"), text(revived));
        assert_eq!(project.edges(), [""; 0]);
    }
    let prose = [
        "Proposed by Ann.",
        "Deprecated APIs are removed.",
        "The old queue was superseded by Kafka.",
        "This ADR is partly superseded by ADR-2.",
        "## Context\n\nThis proposal was rejected.",
    ];
    let mut project = Project::numbered(prose.map(|line| format!("# T\n\n{line}\n")));
    assert_eq!(project.column("status"), vec![json!(null); prose.len()]);
}

#[test]
fn a_proposal_retires_nothing_until_it_is_accepted() {
    let mut project = Project::numbered([record("Old")]);
    let [rival, new] =
        ["Rival", "New"].map(|title| project.create(title, json!({"supersedes": 1})));
    project.create("Never", json!({"supersedes": 1, "status": "rejected"}));
    project.set_status(2, "rejected");
    assert_eq!(project.read("0001-case.md"), record("Old"));
    assert_eq!(project.column("status"), ["accepted", "rejected", "proposed", "rejected"]);
    assert_eq!(project.list(json!({"status": "rejected"}))["total"], 2);
    assert_eq!(project.edges(), [""; 0]);
    let by_rival = json!({"id": 1, "status": "superseded", "superseded_by": rival});
    project.refuses("update_adr_status", by_rival, "supersedes nothing");

    let proposal = project.read(&new);
    assert!(
        proposal.contains("Supersedes [0001-case](0001-case.md) (if accepted)\n"),
        "{proposal}"
    );
    assert!(project.set_status(3, "accepted").contains("It supersedes 0001-case.md"));
    assert_eq!(
        project.read(&new),
        proposal.replace("Proposed", "Accepted").replace(" (if accepted)", "")
    );
    assert_eq!(
        project.read("0001-case.md"),
        record("Old").replace("Accepted", "Superseded by [0003-new](0003-new.md)")
    );
    assert_eq!(project.edges(), ["0003>0001"]);
    assert!(project.set_status(3, "rejected").contains("0001-case.md is still superseded by it"));
}

#[test]
fn a_proposal_that_a_person_wrote_or_accepted_takes_effect_too() {
    for (new, status) in [
        ("---\nstatus: in review\nsupersedes: [1]\n---\n", "superseded"),
        ("Status: accepted\n\nSupersedes ADR-1 (if accepted)\n", "superseded"),
        ("Status: proposed\n\nSupersedes ADR-1 for batch jobs.\n", "accepted"),
    ] {
        let mut project = Project::numbered([record("Old"), new.into()]);
        let is_warned = project.resource("adr://index").contains("was to supersede");
        assert_eq!(is_warned, new.contains("(if"));
        project.set_status(2, "accepted");
        assert_eq!(project.column("status"), [status, "accepted"], "{new}");
    }
}

#[test]
fn what_may_have_been_only_a_proposal_supersedes_no_accepted_record() {
    for status in ["In review", "WIP", "Not accepted", "Deprecated", "Superseded by ADR-9"] {
        let new = format!("Status: {status}\n\nSupersedes ADR-1\n");
        let mut project = Project::numbered([record("Old"), new.clone()]);
        assert_eq!(project.edges(), [""; 0], "{status}");
        project.set_status(1, "accepted");
        assert_eq!(project.read("0002-case.md"), new);
        project.set_status(2, "accepted");
        assert_eq!(project.column("status"), ["superseded", "accepted"], "{status}");
    }
    let old = record("Old").replace("Accepted", "Superseded");
    let mut project = Project::numbered([&old, "Status: Active\n\nSupersedes ADR-1\n"]);
    assert_eq!(project.edges(), ["0002>0001"]);
}

#[test]
fn superseding_and_bringing_back_leaves_the_record_as_it_was() {
    for (extension, status, superseded) in [
        (
            "md",
            "Accepted on 2020-01-02",
            "Superseded by [0002-new](0002-new.md). Previously accepted on 2020-01-02",
        ),
        (
            "rst",
            "**Accepted** *2020-01-02*",
            "**Superseded** by `0002-new <0002-new.md>`__. Previously accepted *2020-01-02*",
        ),
        (
            "md",
            "- [x] Accepted\n- [ ] Superseded",
            "- [ ] Accepted\n- [x] Superseded by [0002-new](0002-new.md)",
        ),
        (
            "adoc",
            "* [ ] Superseded\n* [*] Accepted",
            "* [*] Superseded by link:0002-new.md[0002-new]\n* [ ] Accepted",
        ),
    ] {
        let heading =
            if extension == "adoc" { "= T\n\n== Status" } else { "T\n=\n\nStatus\n------" };
        let (mut project, file) = (Project::empty(), format!("0001-old.{extension}"));
        project.write(&file, format!("{heading}\n\n{status}\n"));
        project.write("0002-new.md", record("New"));
        project.call(
            "update_adr_status",
            json!({"id": 1, "status": "superseded", "superseded_by": 2}),
        );
        assert_eq!(project.read(&file), format!("{heading}\n\n{superseded}\n"));
        project.set_status(1, "accepted");
        assert_eq!(project.read(&file), format!("{heading}\n\n{status}\n"));
        assert_eq!(project.read("0002-new.md"), record("New"));
    }
}

#[test]
fn bringing_a_record_back_unlinks_both() {
    let old = record("Old").replace("Accepted", "Superseded by [2](0002-case.md)");
    for (before, after) in [
        (
            "## Status\n\nAccepted\n\nSupersedes @\n\n## Context\n",
            "## Status\n\nAccepted\n\n## Context\n",
        ),
        ("* Status: accepted\n* Supersedes: @\n* By: Ann\n", "* Status: accepted\n* By: Ann\n"),
        ("Status: Accepted, replaces @\n", "Status: Accepted\n"),
        ("Supersedes @ and ADR-9\n", "Supersedes ADR-9\n"),
        ("Supersedes ADR-9, ADR-1.\n", "Supersedes ADR-9.\n"),
        ("| | |\n|-|-|\n| Supersedes | @ |\n", "| | |\n|-|-|\n| Supersedes |  |\n"),
        ("---\nsupersedes: [\"0009\", \"0001\"]\n---\n", "---\nsupersedes: [\"0009\"]\n---\n"),
        ("---\nsupersedes:\n  - 1\n  - 9\n---\n", "---\nsupersedes:\n  - 9\n---\n"),
        ("---\ntitle: T\nsupersedes: 1\n---\n", "---\ntitle: T\n---\n"),
        ("# T\n\n> [!NOTE]\n> Supersedes @.\n\nText.\n", "# T\n\nText.\n"),
        ("This ADR replaces @, as it leaked.\n", "This ADR no longer replaces @, as it leaked.\n"),
    ] {
        for end in ["\n", "\r\n"] {
            let text = |text: &str| text.replace('@', "[1](0001-case.md)").replace('\n', end);
            let mut project = Project::numbered([old.clone(), text(before)]);
            assert!(project.set_status(1, "accepted").contains("0002-case.md no longer says"));
            assert_eq!(project.read("0001-case.md"), record("Old"));
            assert_eq!(project.read("0002-case.md"), text(after));
            assert_eq!(project.edges(), [""; 0]);
        }
    }
}

#[test]
fn a_history_keeps_its_entry_but_loses_its_link() {
    let log =
        "## Status\n\n- Accepted on 2020-01-02\n- Superseded by [2](0002-case.md) on 2021-01-02\n";
    let mut project = Project::numbered([log.into(), record("New")]);
    assert_eq!(project.edges(), ["0002>0001"]);
    project.set_status(1, "accepted");
    assert_eq!(project.read("0001-case.md"), format!("{log}- Accepted on TODAY\n"));
    assert_eq!(project.edges(), [""; 0]);
}

/// The first release retired the old record for a mere proposal.
#[test]
fn what_the_first_release_stored_opens_unchanged() {
    let sections = "## Context\n\nWhy.\n\n## Decision\n\nWhat.\n\n## Consequences\n\nSo.\n";
    let files = [
        format!(
            "# 1. A \\| b\n\n**Date:** 2020-01-02\n\n**Status:** superseded by [0002-case](0002-case.md)\n\n**Tags:** x, y\n\n{sections}"
        ),
        format!(
            "# 2. C\n\n**Date:** 2020-01-03\n\n**Status:** proposed\n\n**Supersedes:** [0001-case](0001-case.md)\n\n{sections}"
        ),
    ];
    let mut project = Project::numbered(&files);
    assert_eq!(
        project.resource("adr://index"),
        "- 0001-case.md: A | b [superseded]\n- 0002-case.md: C [proposed]"
    );
    assert_eq!(project.column("tags"), [json!(["x", "y"]), json!([])]);
    assert_eq!(project.edges(), ["0002>0001"]);
    project.write("0001-case.md", record("Old").replace("Accepted", "Deprecated"));
    assert_eq!(project.edges(), ["0002>0001"]);
    project.write("0001-case.md", &files[0]);
    project.set_status(2, "accepted");
    assert_eq!(project.read("0001-case.md"), files[0]);
    assert_eq!(project.read("0002-case.md"), files[1].replace("proposed", "accepted"));
}
