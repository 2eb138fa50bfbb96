//! Status changes and superseding, byte for byte.

use std::fs;

use serde_json::json;

use crate::project::{Project, draft, record, utf16};

/// Each record before and after `change`, with both kinds of line end.
#[track_caller]
fn check(cases: &[(&str, &str)], change: impl Fn(&mut Project, usize)) {
    let mut wrong = Vec::new();
    for end in ["\n", "\r\n"] {
        let mut project =
            Project::numbered(cases.iter().map(|(before, _)| before.replace('\n', end)));
        for (id, (_, after)) in (1..).zip(cases) {
            change(&mut project, id);
            let (read, expected) =
                (project.read(&format!("{id:04}-case.md")), after.replace('\n', end));
            wrong.extend((read != expected).then_some((read, expected)));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn deprecate(project: &mut Project, id: usize) {
    project.call("update_adr_status", json!({"id": id, "status": "deprecated"}));
    assert_eq!(project.column("status")[id - 1], "deprecated");
}

#[test]
fn only_the_status_changes() {
    check(
        &[
            (
                "# T\n## Status\n\nAccepted  \n\nAccepted by all.",
                "# T\n## Status\n\nDeprecated  \n\nAccepted by all.",
            ),
            ("## Status\n**ACCEPTED** (2020-01-02)\n", "## Status\n**DEPRECATED** (2020-01-02)\n"),
            ("## Status\n✅ Accepted\n", "## Status\nDeprecated\n"),
            ("## Status\n:white_check_mark: Accepted\n", "## Status\nDeprecated\n"),
            (
                "## Status\n- [ ] Proposed\n- [x] Accepted\n- [ ] Deprecated\n\nText.\n",
                "## Status\n- [ ] Proposed\n- [ ] Accepted\n- [x] Deprecated\n\nText.\n",
            ),
            (
                "## Status\n* [ ] **Deprecated**\n\n* [X] **Accepted** by all",
                "## Status\n* [X] **Deprecated**\n\n* [ ] **Accepted** by all",
            ),
            ("# T\n\nStatus - Accepted\n", "# T\n\nStatus - Deprecated\n"),
            ("# T\n\n**Status** Accepted\n", "# T\n\n**Status** Deprecated\n"),
            ("## Status\n~~Proposed~~ Accepted\n", "## Status\n~~Proposed~~ Deprecated\n"),
            ("## Status\nSuperseded by [2. X](x.md), sadly.\n", "## Status\nDeprecated, sadly.\n"),
            ("## Status\n**Superseded** by **ADR-7**. Sorry.\n", "## Status\nDeprecated. Sorry.\n"),
            ("## Status\nDeprecated by [X](x.md)\n", "## Status\nDeprecated by [X](x.md)\n"),
            ("* Status: on hold <!-- why -->\n", "* Status: deprecated <!-- why -->\n"),
            (
                "**Status: [Accepted](vote.md)** | Date: 2020-01-02\n",
                "**Status: [Deprecated](vote.md)** | Date: 2020-01-02\n",
            ),
            ("Status\n: Accepted\n", "Status\n: Deprecated\n"),
            ("| | |\n|-|-|\n| Status  | Draft   |\n", "| | |\n|-|-|\n| Status  | Deprecated   |\n"),
            (
                "---\nstatus:   'accepted' # ok\nbad: [\n---\n",
                "---\nstatus:   'deprecated' # ok\nbad: [\n---\n",
            ),
            (
                "---\nstatus: accepted\n---\n## Status\nAccepted\n",
                "---\nstatus: deprecated\n---\n## Status\nDeprecated\n",
            ),
            ("\u{feff}# É\n\nStatut : Accepté\n", "\u{feff}# É\n\nStatut : Deprecated\n"),
        ],
        deprecate,
    );
}

#[test]
fn a_missing_status_is_added_in_the_style_of_the_file() {
    check(
        &[
            ("# T\n\nText.\n", "# T\n\n**Status:** deprecated\n\nText.\n"),
            ("T\n=\nText.", "T\n=\n\n**Status:** deprecated\n\nText."),
            ("Text.\n", "**Status:** deprecated\n\nText.\n"),
            (
                "**Date:** 2020-01-02 | **By:** Ann\n",
                "**Date:** 2020-01-02 | **By:** Ann\n\n**Status:** deprecated\n",
            ),
            ("---\nparent: X\n---\n# T\n", "---\nparent: X\nstatus: deprecated\n---\n# T\n"),
            ("+++\ntitle = 'T'\n+++\n", "+++\ntitle = 'T'\nstatus = \"deprecated\"\n+++\n"),
            ("---\nstatus:\n---\n", "---\nstatus: deprecated\n---\n"),
            ("---\nstatus: \"{a | b}\"\n---\n", "---\nstatus: \"deprecated\"\n---\n"),
            (
                "# T\n\n* Date: 2020-01-02\n* By: Ann\n",
                "# T\n\n* Date: 2020-01-02\n* Status: deprecated\n* By: Ann\n",
            ),
            ("# T\n\n**Status:**\n\n## Context\n", "# T\n\n**Status:** deprecated\n\n## Context\n"),
            (
                "# T\n\n| | |\n|-|-|\n| Date | 2020-01-02 |\n",
                "# T\n\n| | |\n|-|-|\n| Date | 2020-01-02 |\n| Status | deprecated |\n",
            ),
            (
                "# T\n\n| | |\n|-|-|\n| Status | |\n",
                "# T\n\n| | |\n|-|-|\n| Status | Deprecated |\n",
            ),
            ("# T\n\n## Status\n\n## Context\n", "# T\n\n## Status\n\nDeprecated\n\n## Context\n"),
            (
                "# T\n\n## Status\nWe still argue about it.\n",
                "# T\n\n## Status\n\nDeprecated\n\nWe still argue about it.\n",
            ),
        ],
        deprecate,
    );
}

#[test]
fn prose_and_ordinary_sections_survive_a_status_change() {
    check(
        &[
            (
                "# T\n\n## State\n\nRedux store\n",
                "# T\n\n**Status:** deprecated\n\n## State\n\nRedux store\n",
            ),
            (
                "# T\n\n## Decision\n\n### Status\n\nPending orders expire\n",
                "# T\n\n**Status:** deprecated\n\n## Decision\n\n### Status\n\nPending orders expire\n",
            ),
            ("## State\n\nAccepted\n", "## State\n\nDeprecated\n"),
            (
                "## Status\nRetired by the team as it leaks, see #12\n",
                "## Status\nDeprecated. Previously retired by the team as it leaks, see #12\n",
            ),
            (
                "Status: superseded by [1](a.md) and [RFC](https://example.org)\n",
                "Status: deprecated. Previously superseded by [1](a.md) and [RFC](https://example.org)\n",
            ),
        ],
        deprecate,
    );
    let mut project = Project::numbered(["State: California\n", "Status: Akzeptiert\n"]);
    project.refuses(
        "update_adr_status",
        json!({"id": 1, "status": "accepted"}),
        "may not be a status",
    );
    project.call("update_adr_status", json!({"id": 2, "status": "accepted"}));
    assert_eq!(project.read("0002-case.md"), "Status: Akzeptiert\n");
}

#[test]
fn a_history_is_added_to_and_never_edited() {
    let cases = [
        ("Proposed → Accepted@\n", " → Deprecated"),
        ("- 2021-01-01: Proposed\n- 2021-02-01: Accepted by all\n@", "- TODAY: Deprecated\n"),
        ("@* 2021-02-01 accepted\n* 2021-01-01 proposed\n", "* TODAY deprecated\n"),
        (
            "Proposed on 2021-01-01\n\nAccepted on 2021-02-01\n@\nProse.\n",
            "\nDeprecated on TODAY\n",
        ),
        (
            "| Date | Status | By |\n|-|-|-|\n| 2021-01-01 | Proposed | A |\n| 2021-02-01 | Accepted | B |\n@",
            "| TODAY | Deprecated | |\n",
        ),
        ("| Status | Note |\n|-|-|\n| Proposed | a |\n| Accepted | b |\n@", "| Deprecated | |\n"),
    ];
    let cases = cases
        .map(|(log, new)| ["", new].map(|it| format!("## Status\n\n{}", log.replace('@', it))));
    check(&cases.each_ref().map(|[before, after]| (&**before, &**after)), |project, id| {
        let before = project.list(json!({}))["adrs"][id - 1].take();
        assert_eq!(before["status"], "accepted");
        deprecate(project, id);
        assert_eq!(project.column("date")[id - 1], before["date"]);
    });
    for [log, _] in cases {
        let mut project = Project::numbered([log]);
        let new = project.create("New", json!({"supersedes": 1, "status": "accepted"}));
        assert!(
            project.read(&new).contains("## Status\n\n") && !project.read(&new).contains("2021")
        );
        project.write(&new, "# No link back");
        assert_eq!(project.edges(), ["0002>0001"]);
    }
}

#[test]
fn earlier_successors_are_kept_and_the_reply_names_what_is_removed_or_stale() {
    let old = "Status: Superseded by ADR-2\n";
    let mut project = Project::numbered([old.into(), record("B"), record("C")]);
    for _ in 0..2 {
        let reply = project.call(
            "update_adr_status",
            json!({"id": 1, "status": "superseded", "superseded_by": 3}),
        );
        assert!(reply.contains("0002-case.md is also linked"), "{reply}");
        assert_eq!(
            project.read("0001-case.md"),
            old.replace("ADR", "[0003-case](0003-case.md) and ADR")
        );
    }
    assert_eq!(project.edges(), ["0002>0001", "0003>0001"]);

    project.write("0001-case.md", old);
    let reply = project.call("update_adr_status", json!({"id": 1, "status": "accepted"}));
    assert!(
        reply.contains("named ADR-2, which went") && reply.contains("0003-case.md no longer says"),
        "{reply}"
    );
    assert!(!reply.contains("0002-case.md"), "{reply}");
}

#[test]
fn superseding_links_the_new_record_in_its_own_style() {
    check(
        &[
            (
                "## Status\n\nAccepted\n\n## Context\n",
                "## Status\n\nAccepted\n\nSupersedes [0901-old](0901-old.md)\n\n## Context\n",
            ),
            (
                "* Status: accepted\n* By: Ann\n",
                "* Status: accepted\n* Supersedes: [0902-old](0902-old.md)\n* By: Ann\n",
            ),
            (
                "---\nstatus: accepted\n---\nText.\n",
                "---\nstatus: accepted\n---\n\nSupersedes [0903-old](0903-old.md)\n\nText.\n",
            ),
            (
                "| | |\n|-|-|\n| Supersedes | N/A |\n",
                "| | |\n|-|-|\n| Supersedes | [0904-old](0904-old.md) |\n",
            ),
            ("Supersedes: [x](x.md)\n", "Supersedes: [0905-old](0905-old.md), [x](x.md)\n"),
            (
                "# T\n\n```\nunclosed\n",
                "# T\n\nSupersedes [0906-old](0906-old.md)\n\n```\nunclosed\n",
            ),
        ],
        |project, id| {
            let old = format!("090{id}-old.md");
            project.write(&old, record("Old"));
            // The second time changes nothing.
            for _ in 0..2 {
                project.call(
                    "update_adr_status",
                    json!({"id": old, "status": "superseded", "superseded_by": id}),
                );
            }
            assert_eq!(
                project.read(&old),
                record("Old")
                    .replace("Accepted", &format!("Superseded by [000{id}-case](000{id}-case.md)"))
            );
        },
    );
}

#[test]
fn links_cross_folders_and_survive_odd_names() {
    let mut project = Project::empty();
    project.write("a/0001-old (v1).md", "---\nstatus: 'accepted'\n---\n");
    project.write("b/0002-it's #2.md", record("New"));
    project.call("update_adr_status", json!({"id": 1, "status": "superseded", "superseded_by": 2}));
    assert_eq!(
        project.read("a/0001-old (v1).md"),
        "---\nstatus: 'superseded by [0002-it-s -2](../b/0002-it%27s%20%232.md)'\n---\n"
    );
    assert_eq!(project.edges(), ["0002>0001"]);
}

#[test]
fn both_records_are_checked_before_either_is_written() {
    let mut project = Project::numbered(["A", "B", "C", "D"].map(record));
    let supersede =
        |old: u32, new: u32| json!({"id": old, "status": "superseded", "superseded_by": new});
    project.call("update_adr_status", supersede(1, 2));
    project.call("update_adr_status", supersede(2, 3));
    let mut permissions = fs::metadata(project.path("0004-case.md")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(project.path("0004-case.md"), permissions).unwrap();
    let files = |project: &Project| {
        let entries = fs::read_dir(project.path("")).unwrap();
        entries
            .map(|entry| fs::read(entry.unwrap().path()).unwrap())
            .collect::<std::collections::BTreeSet<_>>()
    };
    let before = files(&project);
    project.refuses("update_adr_status", supersede(3, 9), "No ADR");
    project.refuses("update_adr_status", supersede(3, 3), "cannot supersede");
    project.refuses("update_adr_status", supersede(3, 1), "cannot supersede");
    project.refuses("update_adr_status", supersede(3, 4), "read-only");
    project.refuses("update_adr_status", supersede(4, 3), "read-only");
    project.refuses(
        "create_adr",
        draft("E", json!({"supersedes": 4, "status": "accepted"})),
        "read-only",
    );
    project.refuses(
        "update_adr_status",
        json!({"id": 3, "status": "accepted", "superseded_by": 2}),
        "goes only with",
    );
    assert_eq!(files(&project), before);
}

#[test]
fn utf16_stays_utf16() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let mut project = Project::numbered([utf16(&record("Café 🎉"), bytes)]);
        deprecate(&mut project, 1);
        assert_eq!(
            fs::read(project.path("0001-case.md")).unwrap(),
            utf16(&record("Café 🎉").replace("Accepted", "Deprecated"), bytes)
        );
    }
}

// Permission bits have no meaning on Windows.
#[cfg(unix)]
#[test]
fn permissions_are_kept_and_a_new_file_has_the_usual_ones() {
    use std::os::unix::fs::PermissionsExt;

    let mut project = Project::numbered([record("A"), record("B")]);
    fs::set_permissions(project.path("0001-case.md"), fs::Permissions::from_mode(0o750)).unwrap();
    let new = project.create("C", json!({"supersedes": 1, "status": "accepted"}));
    let mode = |file: &str| fs::metadata(project.path(file)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("0001-case.md"), mode(&new)), (0o750, mode("0002-case.md")));
}
