//! What is read from each way of writing a record.

use serde_json::{Value, json};

use crate::project::{Project, utf16};

/// Checks one field of a folder of records. `""` stands for null.
#[track_caller]
fn check(field: &str, cases: &[(&str, &str)]) {
    let read = Project::numbered(cases.iter().map(|(text, _)| text)).column(field);
    assert_eq!(read.len(), cases.len());
    let shown =
        |value: &Value| value.as_str().map_or(value.to_string().replace("null", ""), String::from);
    let wrong: Vec<_> = cases
        .iter()
        .zip(read.iter().map(shown))
        .filter(|((_, expected), read)| expected != read)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn titles() {
    check(
        "title",
        &[
            ("# 1. Use Rust\n", "Use Rust"),
            ("# ADR 002: Use Rust\n", "Use Rust"),
            ("# ADR-0003 - Use Rust\n", "Use Rust"),
            ("# 0004 Use Rust\n", "Use Rust"),
            ("# [ADR-5] Use Rust\n", "Use Rust"),
            ("# Architecture Decision Record: Use Rust\n", "Use Rust"),
            ("## ADR 7: Use Rust\n\n## Context\n", "Use Rust"),
            ("Use Rust\n========\n\nStatus\n------\n\nAccepted\n", "Use Rust"),
            ("---\ntitle: ADR009: Use Rust\n---\n## Context\n", "Use Rust"),
            (
                "---\n# a comment\ntitle: 'It''s Rust' # why not\n---\n# Context\n# Decision\n",
                "It's Rust",
            ),
            ("---\ntitle: >\n  Use\n  Rust\n---\n## Summary\n", "Use Rust"),
            ("---\ntitle: Short\n---\n# The long title\n", "The long title"),
            ("+++\ntitle = \"Use Rust\"\n+++\n", "Use Rust"),
            ("# Title\n\nUse Rust\n\n# Status\n\nAccepted\n", "Use Rust"),
            (
                "```\n# no\n```\n<!--\n# no\n-->\n# **Use** [Rust](x) &amp; `Vec<T>`\n",
                "Use Rust & `Vec<T>`",
            ),
            ("# Use Vec<T> <!-- short -->\n", "Use Vec<T>"),
            ("# 12-factor apps\n", "12-factor apps"),
            ("# 2030 roadmap\n", "2030 roadmap"),
            ("# 3.5 is the minimum\n", "3.5 is the minimum"),
            ("# Decision tables\n", "Decision tables"),
            ("# ADR process\n", "ADR process"),
            ("# 1. Title\n\nStatus: accepted\n", "Title"),
            ("## Context\n\nNo title.\n", "case"),
            ("", "case"),
        ],
    );
}

#[test]
fn statuses() {
    check(
        "status",
        &[
            ("# T\n\n## Status\n\nACCEPTED\n\nIt was rejected at first.\n", "accepted"),
            ("# T\n\n## 2. Status:\n\n**Accepted** on Monday\n", "accepted"),
            ("# T\n\n## Status\n\nSuperceded by [2. X](0002-x.md)\n", "superseded"),
            (
                "# T\n\n## Status\n\nSupersedes [X](x.md)\n\nAmended by [Y](y.md)\n\nAccepted\n",
                "accepted",
            ),
            ("# T\n\n## Status\n\n~~Accepted~~ Deprecated\n", "deprecated"),
            ("# T\n\n## Status\n\n- [ ] Proposed\n- [x] Accepted\n- [ ] Rejected\n", "accepted"),
            ("# T\n\n## Status\n\n2020-01-02 proposed\n\n2020-03-04 accepted\n", "accepted"),
            ("# T\n\n## Status\n\nThis decision has been accepted by the team.\n", "accepted"),
            ("# T\n\n## Status\n\nThis decision was not accepted.\n", ""),
            ("# T\n\n## Status\n\nNot accepted\n", "not accepted"),
            ("# T\n\n## Status\n\nReverted by [a vote](https://example.org/1).\n", "reverted"),
            ("# T\n\n## Status\n\n✅ Accepted\n", "accepted"),
            ("# T\n\n## Status\n\n## Context\n\nAccepted\n", ""),
            ("# T\n\n## Status: Accepted\n", "accepted"),
            ("### Our wiki\n\n# T\n\nStatus: accepted\n", "accepted"),
            ("# T\n\n## Options\n\n### Status\n\nRejected\n\n## Status\n\nAccepted\n", "accepted"),
            ("# T\n\n## Options\n\n- Status: rejected\n", ""),
            (
                "# T\n\n```\nStatus: rejected\n```\n\n<!-- Status: rejected -->\n\n    Status: rejected\n",
                "",
            ),
            ("# T\n\n* Status: in review <!-- optional -->\n", "in review"),
            ("# T\n\n**Status**: On hold (since May)\n", "on hold"),
            ("# T\n\n> _Status:_ `accepted`\n", "accepted"),
            ("# T\n\n**Date:** 2020-01-02 | **Status:** Accepted | **Owner:** Ann\n", "accepted"),
            ("# T\n\nDate: 2020-01-02<br>Status: Accepted\n", "accepted"),
            ("# T\n\nStatus:\u{a0}Accepted\n", "accepted"),
            ("# T\n\nStatus\n: Accepted\n\nDate\n: 2020-01-02\n", "accepted"),
            ("# T\n\n**Status**\n\nAccepted\n", "accepted"),
            ("# T\n\n## Metadata\n\n- Status:\n  - Accepted\n", "accepted"),
            ("# T\n\n## Context\n\nText.\n\n---\n\nStatus: accepted\n", "accepted"),
            ("# T\n\n| Key | Value |\n|-|-|\n| **Status** | Accepted |\n", "accepted"),
            ("# T\n\n| Status | Accepted |\n|-|-|\n| Date | 2020-01-02 |\n", "accepted"),
            ("# T\n\n| Status | Date |\n|-|-|\n| Accepted | 2020-01-02 |\n", "accepted"),
            ("# T\n\n| ADR | Status |\n|-|-|\n| 1 | Accepted |\n| 2 | Rejected |\n", ""),
            ("# T\n\n- Status: [proposed | accepted | rejected]\n", ""),
            ("---\nstatus: \"{proposed | accepted}\"\n---\n# T\n", ""),
            (
                "---\n# status: rejected\nStatus: accepted # for now\nbad: [yaml\n---\n# T\n",
                "accepted",
            ),
            ("---\nreview:\n  status: rejected\n---\n# T\n", ""),
            ("---\nstatus: null\n---\n# T\n", ""),
            ("+++\nstatus = \"accepted\"\n+++\n", "accepted"),
            ("# T\n\n## Statut\n\nAcceptée le 3 mai\n", "acceptée"),
            ("# T\n\n- Estado: Aceptado\n", "aceptado"),
            ("# T\n\n## Статус\n\nПринято\n", "принято"),
            ("# T\n\n状态：已接受\n", "已接受"),
            ("# T\n\n## ステータス\n\n承認済み\n", "承認済み"),
        ],
    );
}

#[test]
fn ordinary_sections_are_not_fields() {
    let sections = [
        "## State\n\nRedux store",
        "## State\n\nNone",
        "## Estado\n\nPending orders stay in Redis.",
        "## Data\n\nOrders since 2019-04-01 move.",
        "## Labels\n\n- app\n- team",
        "## Tags\n\nEach bucket gets an owner, and a cost centre.",
        "## History\n\nWe tried it on 2019-04-01.",
        "### History\n\n2019-04-01: it broke",
        "### Status\n\nReturn 200",
    ];
    let mut project = Project::numbered(sections.map(|it| format!("# T\n\n## Decision\n\n{it}\n")));
    for (field, none) in [("status", json!(null)), ("date", json!(null)), ("tags", json!([]))] {
        assert_eq!(project.column(field), vec![none; sections.len()], "{field}");
    }
}

#[test]
fn dots_put_the_day_first_and_an_impossible_date_is_reported() {
    let mut project = Project::numbered(["Datum: 03.04.2023", "Date: 2023-02-30"]);
    assert_eq!(project.column("date"), [json!("2023-04-03"), json!(null)]);
    assert!(project.resource("adr://index").contains("0002-case.md has the date 2023-02-30"));
}

#[test]
fn a_status_filter_knows_translations() {
    let mut project =
        Project::numbered(["Status: Akzeptiert", "Status: accepted", "Status: on hold", ""]);
    assert_eq!(project.list(json!({"status": "Accepted"}))["total"], 2);
    assert_eq!(project.list(json!({"status": "on hold"}))["adrs"][0]["id"], "0003");
}

#[test]
fn dates() {
    let spellings = [
        "2023-04-21",
        "2023/4/21",
        "2023.04.21",
        "2023-04-21T23:30:00-08:00",
        "20230421",
        "21-April-2023",
        "April 21, 2023",
        "Fri, Apr 21st 2023",
        "21st of April, 2023",
        "2023 Apr 21",
        "4/21/23",
        "21/04/2023",
        "21.4.2023",
        "21. April 2023",
        "21 avril 2023",
        "21 de abril de 2023",
        "21 апреля 2023",
        "2023年4月21日",
        "2023년 4월 21일",
        "[2023-04-21](log.md)",
    ];
    let lines = spellings.map(|spelling| format!("# T\n\nDate: {spelling}\n"));
    check("date", &lines.each_ref().map(|line| (line.as_str(), "2023-04-21")));
    check(
        "date",
        &[
            ("---\ndate: '2023-04-21'\n---\n", "2023-04-21"),
            ("+++\ndate = 2023-04-21T10:00:00Z\n+++\n", "2023-04-21"),
            ("# T\n\n## Date\n\n2023-04-21\n", "2023-04-21"),
            ("# T\n\n## Changelog\n\n- 2023-04-21: draft\n- 2024-01-01: more\n", "2023-04-21"),
            ("# T\n\n## Status\n\nAccepted (2023-04-21)\n", "2023-04-21"),
            ("# T\n\n2023-04-21\n\n## Context\n", "2023-04-21"),
            ("# T\n\nDate: April 2023\n", ""),
            ("# T\n\nDate: 2023-02-30\n", ""),
            ("# T\n\nDate: YYYY-MM-DD\n", ""),
            ("# T\n\nReview date: 2023-04-21\n\n## Context\n\nOn 2023-04-21 it broke.\n", ""),
        ],
    );
}

#[test]
fn an_ambiguous_date_is_settled_by_its_file_or_its_folder_or_not_at_all() {
    let (either, day_first, month_first) = ("Date: 5/9/2023", "Date: 19/6/2023", "Date: 6/19/2023");
    check("date", &[(either, "2023-09-05"), (day_first, "2023-06-19")]);
    check("date", &[(either, "2023-05-09"), (month_first, "2023-06-19")]);
    let own = "# T\n## Changelog\n- 5/9/23: draft\n- 7/23/23: more\n";
    check(
        "date",
        &[
            (either, ""),
            (own, "2023-05-09"),
            (day_first, "2023-06-19"),
            ("Date: 5/5/2023", "2023-05-05"),
        ],
    );
    let problem = Project::numbered([either]).list(json!({}))["problems"][0].to_string();
    assert!(
        problem.contains("0001-case.md has a date that may be 2023-09-05 or 2023-05-09"),
        "{problem}"
    );
}

#[test]
fn tags() {
    let both = r#"["db","big data"]"#;
    check(
        "tags",
        &[
            ("# T\n\n- Tags: db, big data, DB\n", both),
            ("# T\n\n- Tags:\n  - db\n  - big data\n- Owner: Ann\n", both),
            ("---\ntags: [db, \"big data\"] # two\n---\n", both),
            ("---\ntags:\n  - db\n  - big data\ntitle: T\n---\n", both),
            ("---\ntags:\n- db\n- big data\n---\n", both),
            ("---\ntags: db, big data\n---\n", both),
            ("+++\ntags = [\n  \"db\",\n  \"big data\",\n]\n+++\n", both),
            ("# T\n\n## Tags\n\n#db #api\n", r#"["db","api"]"#),
            ("# T\n\nTags:\n\nSome prose.\n", "[]"),
            ("---\ntags: []\n---\n", "[]"),
            ("# T\n\nTags: N/A\n", "[]"),
        ],
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for clean in [
        "---\nstatus: accepted\ndate: 2020-01-02\ntags:\n  - é\n  - b\n---\n# Café\n",
        "# 1. Café\n\nDate: 2020-01-02\n\nTags: é, b\n\n## Status\n\nAccepted\n",
        "# Café\n\n| | |\n|-|-|\n| Date | 2020-01-02 |\n| Tags | é, b |\n| Status | Accepted |\n",
    ] {
        let texts = [
            clean.into(),
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\n', " \n"),
            format!("\u{feff}{clean}"),
            format!("\n{clean}"),
            clean.trim_end().into(),
            clean.replace('é', "e\u{301}"),
            clean.replace("# ", "#\u{a0}").replace(": ", ":\u{a0}"),
        ];
        let files = texts
            .map(String::into_bytes)
            .into_iter()
            .chain([utf16(clean, u16::to_le_bytes), utf16(clean, u16::to_be_bytes)]);
        let listing = Project::numbered(files).list(json!({}));
        assert_eq!(listing["total"], 11);
        for adr in listing["adrs"].as_array().unwrap() {
            let read = json!([adr["title"], adr["status"], adr["date"], adr["tags"]]);
            assert_eq!(
                read,
                json!(["Café", "accepted", "2020-01-02", ["é", "b"]]),
                "{adr} from {clean}"
            );
        }
    }
}

#[test]
fn links_resolve_by_target_before_number() {
    let mut project = Project::numbered([
        "# A\n\n## Status\n\nSuperseded by [9. Misnumbered](./0002-case.md#top)\n",
        "# B\n\nThis ADR replaces [the third][c] and [ADR-4](gone.md).\n\n[c]: 0003-case.md\n",
        "---\nstatus: superseded by ADR-0005\n---\n",
        "---\nsuperseded-by: [6]\n---\n",
        "# E\n\nSupersedes [1](https://example.org/pull/1)\n\nReplaces 3 servers.\n\n```\nSupersedes ADR-1\n```\n",
        "# F\n\n| | |\n|-|-|\n| Supersedes | [old](https://example.org/blob/main/0005-case.md) |\n| Superseded by: | N/A |\n",
    ]);
    assert_eq!(
        project.edges(),
        ["0002>0001", "0002>0003", "0002>0004", "0005>0003", "0006>0004", "0006>0005"]
    );
}

#[test]
fn a_label_needs_no_colon_if_it_is_set_off_and_its_value_fits() {
    let texts = [
        "**Status** Accepted\n\n**Date** 2020-01-02 10:30",
        "- Status – accepted\n- Date - 2 January 2020",
        "**Status** codes are kept.\n\n*Date* pickers broke on 2020-01-02 for most.",
        "Status accepted\n\nState - pending orders expire",
    ];
    let mut project = Project::numbered(texts.map(|text| format!("# T\n\n{text}\n")));
    assert_eq!(json!(project.column("status")), json!(["accepted", "accepted", null, null]));
    assert_eq!(json!(project.column("date")), json!(["2020-01-02", "2020-01-02", null, null]));
}
