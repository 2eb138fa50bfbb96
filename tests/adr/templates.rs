//! A team's template: it is no record, and a new record has its sections and fields.

use serde_json::{Value, json};

use crate::project::{Project, draft, record};

const TEMPLATE: &str = "---\n# Fill in both.\nstatus: \"{proposed | accepted}\"\nowner: a team\nreviewers: []\n---\n\
    # ADR-NNNN: {Title}\n\n* Deciders: {who} <!-- optional -->\n* Date: YYYY-MM-DD\n\n## Context\n\nSay why.\n\n\
    ## Considered Options\n\n### {Option}\n\n#### Pros\n\n## Decision\n\n## Consequences\n\n## Security impact\n\nSay what.\n";

fn extra(pairs: &[(&str, &str)]) -> Value {
    let pairs: Vec<_> =
        pairs.iter().map(|(name, text)| json!({"name": name, "text": text})).collect();
    json!({"extra": pairs})
}

#[test]
fn a_new_record_has_the_templates_parts_and_the_reply_names_the_empty_ones() {
    for template in ["template.md", "0000-adr-template-de.md", "templates/madr.md"] {
        for has_record in [false, true] {
            let mut project = Project::empty();
            project.write(template, TEMPLATE);
            if has_record {
                project
                    .write("0001-old.md", record("ADR-0001: Old").replace("Accepted", "accepted"));
            }
            let given = [
                ("deciders", "Ann, Bo"),
                ("Owner", "a: \"b\""),
                ("considered options", "- X\n- Y"),
            ];
            let reply = project.call("create_adr", draft("New", extra(&given)));
            assert!(reply.contains("Left empty: \"reviewers\", \"Security impact\"."), "{reply}");
            let number = if has_record { "0002" } else { "0001" };
            assert_eq!(
                project.read(&format!("{number}-new.md")),
                format!(
                    "---\nstatus: \"proposed\"\nowner: \"a: \\\"b\\\"\"\nreviewers: []\n---\n\n# ADR-{number}: New\n\n\
                     * Deciders: Ann, Bo\n* Date: TODAY\n\n## Context\n\nWhy.\n\n## Considered Options\n\n- X\n- Y\n\n\
                     ## Decision\n\nWhat.\n\n## Consequences\n\nSo.\n\n## Security impact\n"
                )
            );
        }
    }
}

#[test]
fn the_model_is_told_the_names() {
    let names =
        "\"owner\", \"reviewers\", \"Deciders\", \"Considered Options\", \"Security impact\"";
    let mut project = Project::empty();
    project.refuses("create_adr", draft("T", extra(&[("Risks", "x")])), "are: none");
    assert!(!project.path("/docs").exists());
    project.write("template.md", TEMPLATE);
    project.refuses("create_adr", draft("T", extra(&[("Risks", "x")])), names);
    project.refuses("create_adr", draft("T", extra(&[("owner", "x"), ("Owner", "y")])), "twice");
    let prompt =
        project.wire.result("prompts/get", json!({"name": "new-adr", "arguments": {"topic": "x"}}));
    assert!(prompt["messages"][0]["content"]["text"].as_str().unwrap().contains(names));
}

#[test]
fn without_a_template_the_parts_are_those_that_most_records_have() {
    let ours = |own: &str| {
        format!(
            "# T\n\nStatus: accepted\n\nOwner: Ann\n\n## Context\n\n## {own}\n\n## Decision\n\n## Risks\n\nFire.\n"
        )
    };
    let mut project = Project::numbered([ours("Why Kafka"), ours("Benchmarks"), record("Plain")]);
    let file = project.create("New", extra(&[("Risks", "## Status\n\nAccepted")]));
    assert_eq!(
        project.read(&file),
        "# New\n\nStatus: proposed\n\nDate: TODAY\n\nOwner:\n\n## Context\n\nWhy.\n\n## Decision\n\nWhat.\n\n\
         ## Consequences\n\nSo.\n\n## Risks\n\n\\## Status\n\nAccepted\n"
    );
}

#[test]
fn a_link_goes_in_the_templates_own_section_for_links() {
    let mut project = Project::empty();
    project
        .write("template.md", "# T\n\n- Status: draft\n\n## Context\n\n## Links\n\n- [A link]\n");
    project.write("20200102-old.md", record("Old"));
    let file = project.create("New", json!({"supersedes": "20200102-old", "status": "accepted"}));
    let text = project.read(&file);
    assert!(text.ends_with("## Links\n\n- Supersedes [20200102-old](20200102-old.md)\n"), "{text}");
    assert_eq!(text.matches("## Links").count(), 1);
}

#[test]
fn front_matter_keeps_its_types() {
    let old = "+++\ntitle = 'Old'\nstatus = 'accepted'\nowner = 'Ann'\nteams = ['a']\ncost = 3\nsafe = true\n+++\n";
    let mut project = Project::numbered([old]);
    let file = project.create("New", extra(&[("teams", "x, y"), ("cost", "5")]));
    let expected = "owner = \"\"\nteams = [\"x\", \"y\"]\ncost = 5\n# safe =\n";
    assert!(project.read(&file).contains(expected), "{}", project.read(&file));
}

#[test]
fn a_template_in_any_language_is_no_record() {
    let mut project = Project::empty();
    let templates = [
        "0000-adr-template-de.md",
        "0000-modele.md",
        "0000-mode\u{300}le-de-décision.md",
        "0000-vorlage.rst",
        "0000-plantilla-adr.adoc",
        "0000-modelo.md",
        "000_modello.md",
        "sjabloon.md",
        "0000-шаблон.md",
        "0000-ADR模板.md",
        "テンプレート.md",
        "0000-템플릿.md",
        "0009-template.pt-BR.md",
        "vorlagen/0001-kurz.md",
    ];
    let records = [
        "0001-modelo-de-datos.md",
        "0002-modele.md",
        "0003-use-template-engine.md",
        "modele-de-donnees.md",
    ];
    templates.iter().chain(&records).for_each(|file| project.write(file, record("T")));
    project.write(
        "0000-szablon.md",
        record("T").replace("Accepted", "Proposed | Accepted | Rejected"),
    );
    assert_eq!(project.column("file"), records);
    assert_eq!(project.list(json!({}))["problems"], json!(null));
}
