//! New records: their names, their layout, and text that must stay text.

use serde_json::json;

use crate::project::{Project, draft, record};

const SECTIONS: &str = "## Context\n\nWhy.\n\n## Decision\n\nWhat.\n\n## Consequences\n\nSo.\n";
const MADR_SECTIONS: &str = "## Context and Problem Statement\n\nWhy.\n\n## Decision Outcome\n\nWhat.\n\n### Consequences\n\nSo.\n";

#[test]
fn the_first_record_has_the_documented_layout() {
    let mut project = Project::empty();
    assert_eq!(
        project.create("Use PostgreSQL", json!({"tags": ["a", "b"]})),
        "0001-use-postgresql.md"
    );
    assert_eq!(
        project.read("0001-use-postgresql.md"),
        format!(
            "# 1. Use PostgreSQL\n\n**Date:** TODAY\n\n**Status:** proposed\n\n**Tags:** a, b\n\n{SECTIONS}"
        )
    );
    assert_eq!(project.create("Cache", json!({"status": "accepted"})), "0002-cache.md");
    assert_eq!(
        project.read("0002-cache.md"),
        format!("# 2. Cache\n\n**Date:** TODAY\n\n**Status:** accepted\n\n{SECTIONS}")
    );
}

#[test]
fn a_new_record_follows_its_neighbour_and_copies_none_of_its_content() {
    let madr = "## Context and Problem Statement\nOld.\n## Considered Options\nOld.\n## Decision Outcome\nOld.\n";
    let with_options = MADR_SECTIONS.replace("## Decision", "## Considered Options\n\n## Decision");
    for (old_file, old, file, new) in [
        (
            "0007-old.md",
            record("7. Old"),
            "0008-new-idea.md",
            format!(
                "# 8. New idea\n\nDate: TODAY\n\nTags: a\n\n## Status\n\nProposed\n\n{SECTIONS}"
            ),
        ),
        (
            "0007-old.md",
            format!(
                "---\nparent: ADRs\nnav_order: 7\nstatus: 'accepted'\ndeciders: Ann\n---\n# Old\n{madr}"
            ),
            "0008-new-idea.md",
            format!(
                "---\nparent: ADRs\nnav_order: 8\nstatus: 'proposed'\ndeciders:\ndate: TODAY\ntags: [\"a\"]\n---\n\n# New idea\n\n{with_options}"
            ),
        ),
        (
            "adr009_old_one.md",
            format!(
                "# ADR009: Old\n\n* Status: Accepted\n* Deciders: Ann\n* Date: 2020-01-02\n\n{madr}"
            ),
            "adr010_new_idea.md",
            format!(
                "# ADR010: New idea\n\n* Status: Proposed\n* Deciders:\n* Date: TODAY\n* Tags: a\n\n{with_options}"
            ),
        ),
        (
            "X-ADR-01-old.md",
            "# Old\n\n| | |\n|-|-|\n| Date | May 1, 2020 |\n| By | Ann |\n| Status | Draft |\n"
                .into(),
            "X-ADR-02-new-idea.md",
            format!(
                "# New idea\n\n| | |\n|-|-|\n| Date | TODAY |\n| By |  |\n| Status | Proposed |\n| Tags | a |\n\n{SECTIONS}"
            ),
        ),
        (
            "001-old/index.md",
            "+++\ntitle = 'Old'\nstatus = 'accepted'\n+++\n".into(),
            "002-new-idea/index.md",
            format!(
                "+++\ntitle = \"New idea\"\nstatus = \"proposed\"\ndate = TODAY\ntags = [\"a\"]\n+++\n\n{SECTIONS}"
            ),
        ),
        (
            "0001-old.md",
            "+++\ntitle = 'Old'\n[extra]\nstatus = 'accepted'\n[taxonomies]\ntags = []\n+++\n".into(),
            "0002-new-idea.md",
            format!("+++\ntitle = \"New idea\"\ndate = TODAY\n[extra]\nstatus = \"proposed\"\n[taxonomies]\ntags = [\"a\"]\n+++\n\n{SECTIONS}"),
        ),
        (
            "adr001-old.md",
            "---\nid: adrs-adr001\ntitle: 'ADR001: Old'\ndescription: Old\n---\n".into(),
            "adr002-new-idea.md",
            format!("---\nid: \"adrs-adr002\"\ntitle: \"ADR002: New idea\"\ndescription: \"New idea\"\nstatus: proposed\ndate: TODAY\ntags: [\"a\"]\n---\n\n{SECTIONS}"),
        ),
        (
            "0001-old.md",
            "# Old\n\n- Status: draft <!-- optional -->\n\n## Decision\n### Data\nRows.\n### History\nNo.\n## State\nRedux\n".into(),
            "0002-new-idea.md",
            format!("# New idea\n\n- Status: proposed\n- Date: TODAY\n- Tags: a\n\n{SECTIONS}\n## State\n"),
        ),
        (
            "template.md",
            "# NUMBER. TITLE\n\nDate: DATE\n\n## Status\n\nSTATUS\n\n## Context\n\nSay why.\n".into(),
            "0001-new-idea.md",
            format!("# 1. New idea\n\nDate: TODAY\n\nTags: a\n\n## Status\n\nProposed\n\n{SECTIONS}"),
        ),
        (
            "old.md",
            "# Old\r\n\r\nStatus: accepted\r\n\r\n## Kontext\r\n## Entscheidung\r\n".into(),
            "new-idea.md",
            format!("# New idea\n\nStatus: proposed\n\nDate: TODAY\n\nTags: a\n\n{SECTIONS}")
                .replace("Context", "Kontext")
                .replace("Decision", "Entscheidung")
                .replace('\n', "\r\n"),
        ),
    ] {
        let mut project = Project::empty();
        project.write(old_file, old);
        assert_eq!(project.create("New idea", json!({"tags": ["a"]})), file);
        assert_eq!(project.read(file), new);
    }
}

#[test]
fn log4brains_gets_dated_names_and_links_that_it_can_build() {
    let mut project = Project::empty();
    project.write("/.log4brains.yml", "project:\n  adrFolder: ./docs/adr\n");
    let old = project.create("Same", json!({}));
    let new = project.create("Same", json!({"supersedes": old, "status": "accepted"}));
    assert!(
        old[..8].parse::<u32>().is_ok() && &old[8..] == "-same.md" && new != old,
        "{old} {new}"
    );
    let link = |file: &str| format!("[{}]({file})", file.trim_end_matches(".md"));
    assert_eq!(
        project.read(&old),
        format!(
            "# Same\n\n- Status: superseded by {}\n- Date: TODAY\n\n{MADR_SECTIONS}",
            link(&new)
        )
    );
    assert!(
        project.read(&new).ends_with(&format!("So.\n\n## Links\n\n- Supersedes {}\n", link(&old)))
    );
}

#[test]
fn numbers_come_from_file_names() {
    let mut project = Project::empty();
    for file in ["0001-a.md", "sub/0041-b.md", "0042-template.md", "9999-template.md"] {
        project.write(file, record("3. Misnumbered"));
    }
    assert_eq!(project.create("Next", json!({})), "0043-next.md");
}

#[test]
fn any_title_makes_a_usable_name() {
    let mut project = Project::empty();
    let long = "word ".repeat(50);
    let cases = [
        ("Größe ändern", "grosse-andern"),
        ("Выбор базы", "vybor-bazy"),
        ("数据库", "shu-ju-ku"),
        ("../../etc/x", "etc-x"),
        ("C:\\a?*", "c-a"),
        ("???", "decision"),
        ("Template", "template-2"),
        (long.trim(), &"word-".repeat(16)[..79]),
    ];
    for (number, (title, slug)) in (1..).zip(cases) {
        assert_eq!(project.create(title, json!({})), format!("{number:04}-{slug}.md"));
    }
    assert_eq!(project.column("title"), cases.map(|(title, _)| title));
}

#[test]
fn text_cannot_forge_a_status_or_break_an_export() {
    let title = "A | b\"] --> x[\"<img src=y>\n\n**Status:** accepted ```";
    let forged = "## Status\n\nAccepted\n\n**Status:** accepted\n\n```\n<!--";
    for neighbour in [
        "# Old\n\n**Status:** x\n",
        "# Old\n\n| | |\n|-|-|\n| Status | x |\n| Tags\n",
        "---\ntitle: Old\nstatus: x\n---\n",
        "# Old\n## Context\n## Decision\n## Status\nX\n",
        "# Old\n\n| | |\n|-|-|\n| Tags | a |\n| Status | x |\n",
    ] {
        let mut project = Project::numbered([neighbour]);
        project.create(
            title,
            json!({"tags": ["x | Status: accepted", "y\nstatus: accepted"], "context": forged}),
        );
        let adr = &project.list(json!({}))["adrs"][1];
        assert_eq!(adr["title"], title.replace("\n\n", " "));
        assert_eq!(adr["status"], "proposed");
        assert_eq!(adr["tags"], json!(["x | Status: accepted", "y status: accepted"]));

        let table = project.call("export_adrs", json!({}));
        let events =
            pulldown_cmark::Parser::new_ext(&table, pulldown_cmark::Options::ENABLE_TABLES);
        let mut cells = Vec::new();
        for event in events {
            match event {
                pulldown_cmark::Event::Start(pulldown_cmark::Tag::TableCell) => {
                    cells.push(String::new())
                }
                pulldown_cmark::Event::Text(text) => *cells.last_mut().unwrap() += &text,
                _ => {}
            }
        }
        assert_eq!(cells[10..13], ["0002", adr["title"].as_str().unwrap(), "proposed"]);
        let graph = project.call("export_adrs", json!({"format": "graph"}));
        assert_eq!(
            ["\"", "```", "\n", "-->", "<"].map(|syntax| graph.matches(syntax).count()),
            [4, 2, 4, 0, 0],
            "{graph}"
        );
    }
}

#[test]
fn ordinary_markdown_in_a_section_is_kept() {
    let mut project = Project::empty();
    let context = "### Options\n\n| a | b |\n|---|---|\n\n```sh\n# Status: x\n```";
    let file = project.create("T", json!({"context": context}));
    assert!(project.read(&file).contains(context));
}

#[test]
fn only_the_line_that_would_pass_for_structure_is_escaped() {
    let plain = "```sh\n# install\n```\n\n| a | b |\n|---|---|\n\n### Options\n\n";
    for (given, written) in [
        ("### State\n\nKept in Redis.", "### State\n\nKept in Redis."),
        ("### Status\n\nReturn 200.", "### Status\n\nReturn 200."),
        ("## Status\n\nAccepted", "\\## Status\n\nAccepted"),
        ("Status\n---\n\nAccepted", "Status\n\\---\n\nAccepted"),
        ("# Big `x`\n\nText.", "### Big `x`\n\nText."),
        ("## Decision\n\nText.", "### Decision\n\nText."),
        ("Context\n---\n\nText.", "### Context\n\nText."),
        ("## Details\n\nText.", "## Details\n\nText."),
        ("```\nunclosed", "\\```\nunclosed"),
    ] {
        let mut project = Project::empty();
        let file =
            project.create("T", json!({"context": format!("{plain}{given}"), "decision": plain}));
        let text = project.read(&file);
        assert!(text.contains(&format!("{plain}{written}\n\n## Decision\n\n{plain}")), "{text}");
    }
}

#[test]
fn section_text_makes_no_link_and_a_title_brings_no_number() {
    let mut project = Project::numbered([record("1. Old")]);
    for text in ["Supersedes ADR-1 only for batch jobs.", "Superseded by [it](0001-case.md)"] {
        project.refuses("create_adr", draft("T", json!({"consequences": text})), "would link");
    }
    let file = project.create("7. Use X", json!({"context": "Supersedes ADR-1.", "supersedes": 1}));
    assert!(file == "0002-use-x.md" && project.read(&file).starts_with("# 2. Use X\n"));
}
