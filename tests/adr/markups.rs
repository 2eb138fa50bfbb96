//! reStructuredText and AsciiDoc: read, searched, changed and created as Markdown is.

use serde_json::json;

use crate::project::Project;

const RICH: &str = "Use **bold**, `a_b` and [docs](https://example.org/a).\n\n### Status\n\n- one\n  - two\n\n\
                    ```sh\nls\n```\n\n.. include:: secret\n\ninclude::secret[]";

/// Each layout has the title `Café`, the status `@`, the date 2020-01-02 and the tags `a, b`.
const LAYOUTS: &[(&str, &str)] = &[
    (
        "rst",
        "1. Café\n=======\n\n:Status: @\n:Date: 2020-01-02\n:Tags: a,\n   b\n\nContext\n-------\n",
    ),
    (
        "rst",
        "######\n Café\n######\n\n.. Status: Rejected\n\nDate: 2020-01-02\n\nTags: a, b\n\n******\nStatus\n******\n\n``@``\n",
    ),
    ("rst", "Café\n====\n\n* **Status:** @\n* **Date:** 2020-01-02\n* **Tags:** a, b\n"),
    (
        "rst",
        "Café\n====\n\nExample::\n\n   Status: Rejected\n\n.. code:: yaml\n\n   status: rejected\n\nStatus\n   @\n\n:Date: 2020-01-02\n:Tags: a, b\n",
    ),
    (
        "rst",
        "Café\n====\n\n.. list-table::\n   :widths: 1 3\n\n   * - Status\n     - @\n   * - Created\n     - 2020-01-02\n   * - Tags\n     - * a\n       * b\n",
    ),
    (
        "rst",
        "Café\n====\n\n+--------+--------------+\n| Status | @~|\n+--------+--------------+\n| Date   | 2020-01-02   |\n+--------+--------------+\n| Tags   | a, b         |\n+--------+--------------+\n",
    ),
    (
        "rst",
        "Café\n====\n\n============ ========== ====\nStatus       Date       Tags\n============ ========== ====\n@~2020-01-02 a, b\n============ ========== ====\n",
    ),
    ("rst", "Café\n====\n\n:Status: @\n:Date: 2020-01-02\n:Tags: - a\n       - b\n"),
    ("rst", "Café\n====\n\n:Date: 2020-01-02\n:Tags: a, b\n\nStatus\n------\n\n:bdg:`@`\n"),
    (
        "rst",
        "Café\n====\n\n+-----------------------+\n| About this record     |\n+========+==============+\n| Status | @~|\n+--------+--------------+\n| Date   | 2020-01-02   |\n+--------+--------------+\n| Tags   | a, b         |\n+--------+--------------+\n",
    ),
    (
        "rst",
        "Café\n====\n\n====  ==========\n状态  @\n日期  2020-01-02\n标签  a, b\n====  ==========\n",
    ),
    ("adoc", "= Café\n\n|===\n2+|About\n|Status |@\n|Date |2020-01-02\n|Tags |a, b\n|===\n"),
    (
        "adoc",
        "= Café\n\n[cols=3]\n|===\n|Owner |Ann .2+|Board\n|Status |@\n|Date 2+|2020-01-02\n|Tags 2+|a, b\n|===\n",
    ),
    ("adoc", "= Café\n:adr-status: @\n:adr-date: 2020-01-02\n:tags: a, b\n"),
    ("adoc", "= Café\n\n*Statut* : @ · *Date* : 2020-01-02\n\nTags: a, b\n"),
    ("adoc", "= 1. Café\n:toc:\n:status: @\n:revdate: 2020-01-02\n:keywords: a, b\n\n== Context\n"),
    (
        "adoc",
        "// = No\n[[adr-1]]\n= ADR-001 - Café\n\nDate: 2020-01-02 +\nTags: a, b\n\n== Status [[s]]\n\n////\nRejected\n////\n\n*@*.\n",
    ),
    (
        "adoc",
        "= Café\n\n----\nStatus: Rejected\n----\n\n[horizontal]\nStatus:: @\nDate::\n  2020-01-02\nTags:: a, b\n",
    ),
    ("adoc", "= Café\n\n|===\n|Status |Date |Tags\n\n|@\n|2020-01-02\n|a, b\n|===\n"),
    (
        "adoc",
        "= Café\n\n* *Date:* 2020-01-02\n* *Tags:* a, b\n\n== Status\n\n[.line-through]#Proposed# @\n",
    ),
    (
        "asciidoc",
        "Café\n====\n\nDate: 2020-01-02\nTags: a, b\n\nStatus\n------\n\n* [ ] Proposed\n* [x] @\n",
    ),
];

fn with_status(layout: &str, status: &str) -> String {
    layout.replace("@~", &format!("{status:13}")).replace('@', status)
}

#[test]
fn each_layout_is_read_and_only_its_status_changes() {
    for (extension, layout) in LAYOUTS {
        let (mut project, file) = (Project::empty(), format!("0001-a.{extension}"));
        for (mark, end) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
            let text = |status| format!("{mark}{}", with_status(layout, status).replace('\n', end));
            project.write(&file, text("Accepted"));
            let adr = project.list(json!({}))["adrs"][0].take();
            let read = json!([adr["title"], adr["status"], adr["date"], adr["tags"]]);
            assert_eq!(read, json!(["Café", "accepted", "2020-01-02", ["a", "b"]]), "{layout}");
            project.set_status(1, "deprecated");
            assert_eq!(project.read(&file), text("Deprecated"));
        }
    }
}

#[test]
fn each_layout_is_imitated_superseded_and_brought_back() {
    for (extension, layout) in LAYOUTS {
        let (mut project, old) = (Project::empty(), format!("0001-a.{extension}"));
        project.write(&old, with_status(layout, "Accepted"));
        let title = "C++ *and* C# | `a_b` [x] {y}";
        let new = project.create(title, json!({"supersedes": 1, "context": RICH, "tags": ["x"]}));
        assert!(new.ends_with(extension), "{new}");
        project.set_status(2, "accepted");
        assert_eq!(project.column("title"), ["Café", title], "{}", project.read(&new));
        assert_eq!(project.column("status"), ["superseded", "accepted"], "{layout}");
        assert_eq!(project.edges(), ["0002>0001"]);
        project.set_status(1, "accepted");
        assert_eq!(project.read(&old), with_status(layout, "Accepted"));
        assert!(!project.read(&new).contains("0001-a"), "{}", project.read(&new));
    }
}

#[test]
fn a_status_too_long_for_a_drawn_table_is_refused() {
    let mut project = Project::empty();
    project.write("0001-a.rst", "+--------+-------+\n| Status | Draft |\n+--------+-------+\n");
    project.refuses(
        "update_adr_status",
        json!({"id": 1, "status": "accepted"}),
        "widen the column",
    );
}

#[test]
fn a_history_in_a_table_gains_a_row() {
    for (file, log, row) in [
        (
            "0001-a.adoc",
            "== Status\n\n|===\n|Date |Status\n|2020-01-02 |Proposed\n|2020-02-02 |Accepted\n@|===\n",
            "|TODAY |Deprecated\n",
        ),
        (
            "0001-a.rst",
            "T\n====\n\nStatus\n------\n\n.. list-table::\n\n   * - Date\n     - Status\n   * - 2020-01-02\n     - Proposed\n   * - 2020-02-02\n     - Accepted\n@",
            "   * - TODAY\n     - Deprecated\n",
        ),
        (
            "0001-a.rst",
            "T\n====\n\nStatus\n------\n\n=== ========== ======\nBy  Date       Status\n=== ========== ======\nAnn 2020-01-02 Proposed\nBo  2020-02-02 Accepted\n@=== ========== ======\n",
            "..  TODAY Deprecated\n",
        ),
        (
            "0001-a.rst",
            "T\n====\n\nStatus\n------\n\n+------------+------------+\n| Date       | Status     |\n+============+============+\n| 2020-01-02 | Proposed   |\n+------------+------------+\n\
             | 2020-02-02 | Accepted   |\n|            | by all     |\n+------------+------------+\n@",
            "| TODAY | Deprecated |\n+------------+------------+\n",
        ),
    ] {
        let mut project = Project::empty();
        project.write(file, log.replace('@', ""));
        project.set_status(1, "deprecated");
        assert_eq!(project.read(file), log.replace('@', row));
    }
}

#[test]
fn a_history_gains_its_entry_after_all_of_the_last_one() {
    for (file, heading, rest) in [
        ("0001-a.md", "## Status", "  board\n  - Ann abstained\n"),
        ("0001-a.rst", "T\n====\n\nStatus\n------", "  board\n\n  Ann abstained.\n"),
        ("0001-a.adoc", "== Status", "board\n** Ann abstained\n"),
    ] {
        let log =
            format!("{heading}\n\n* 2020-01-02 Proposed\n* 2020-02-02 Accepted by the\n{rest}");
        let mut project = Project::empty();
        project.write(file, format!("{log}\nSee the minutes.\n"));
        project.set_status(1, "deprecated");
        assert_eq!(project.read(file), format!("{log}* TODAY Deprecated\n\nSee the minutes.\n"));
    }
}

#[test]
fn a_link_splits_no_block_and_leaves_no_trace() {
    for (extension, layout) in [
        ("rst", "T\n====\n\nStatus\n------\n\nAccepted\n\n@\n\nAs shown::\n\n   code\n"),
        (
            "rst",
            "T\n====\n\nStatus\n------\n\nAccepted\n\n@\n\n.. note::\n\n   Mind.\n\n   .. code::\n\n      x\n",
        ),
        ("rst", "T\n====\n\n:Status: Accepted\n\n   After a vote.\n:@\n:Date: 2020-01-02\n"),
        ("adoc", "= T\n\n== Status\n\nAccepted\n\n@\n\n[NOTE]\n====\nMind.\n====\n"),
        ("adoc", "= T\n\n== Status\n\n====\nAccepted\n\n@\n====\n"),
        ("md", "# T\n\n## Status\n\nAccepted\n\nAfter a vote.\n\n@\n\nAs shown:\n\n```\nx\n```\n"),
        ("md", "# T\n\n- Status: Accepted\n  - after a vote\n- @\n- Date: 2020-01-02\n"),
    ] {
        let (mut project, file) = (Project::empty(), format!("0002-b.{extension}"));
        let (above, below) = layout.split_once('@').unwrap();
        let unlinked = above.trim_end_matches(['\n', ':', '-', ' ']).to_owned() + below;
        project.write("0001-a.md", "Status: Accepted\n");
        project.write(&file, &unlinked);
        project.call(
            "update_adr_status",
            json!({"id": 1, "status": "superseded", "superseded_by": 2}),
        );
        let text = project.read(&file);
        let link = text.strip_prefix(above).and_then(|rest| rest.strip_suffix(below));
        assert!(
            link.is_some_and(|it| it.starts_with("Supersedes") && !it.contains('\n')),
            "{text}"
        );
        project.set_status(1, "accepted");
        assert_eq!(project.read(&file), unlinked);
    }
}

#[test]
fn what_is_drawn_around_a_status_stays_in_line() {
    let grid = |cell: &str| {
        format!("+--------+------------+\n| Status | {cell} |\n+--------+------------+\n")
    };
    let heading =
        |status: &str, rule: usize| format!("T\n====\n\nStatus: {status}\n{}\n", "-".repeat(rule));
    for (before, after) in [
        (grid("已弃用    "), grid("Accepted  ").replace("Acc", "acc")),
        (grid("❌ Draft  "), grid("Accepted  ")),
        (heading("Draft", 13), heading("Accepted", 16)),
        (heading("Deprecated", 18), heading("Accepted", 16)),
        (heading("Draft", 40), heading("Accepted", 40)),
    ] {
        let mut project = Project::empty();
        project.write("0001-a.rst", before);
        project.set_status(1, "accepted");
        assert_eq!(project.read("0001-a.rst"), after);
    }

    let mut project = Project::empty();
    let rule = "+--------+---------------+\n";
    project.write(
        "0001-a.rst",
        format!("{rule}| Status | Superseded by |\n|        | :doc:`0002-b` |\n{rule}"),
    );
    project.refuses("update_adr_status", json!({"id": 1, "status": "accepted"}), "on one line");
}

#[test]
fn a_new_record_keeps_what_gives_its_fields_their_form() {
    for (extension, header) in [
        ("rst", ".. meta::\n   :keywords: x\n\nNew\n====\n\n:Status: Proposed\n:Date: @\n"),
        (
            "rst",
            "New\n====\n\n.. sidebar:: Facts\n\n   :Status: Proposed\n   :Date: @\n   :Tags: x\n",
        ),
        ("adoc", "= New\n\n[%hardbreaks]\nStatus: Proposed\nDate: @\nTags: x\n"),
        (
            "adoc",
            "= New\n:jbake-type: page\n:jbake-status: published\n\nStatus:: Proposed\nDate:: @\nTags:: x\n",
        ),
    ] {
        let mut project = Project::empty();
        project.write(&format!("0001-a.{extension}"), header.replace('@', "2020-01-02"));
        let new = project.create("New", json!({"tags": ["x"]}));
        let text = project.read(&new);
        assert!(text.starts_with(&header.replace('@', "TODAY")), "{text}");
    }

    let mut project = Project::empty();
    project.write("0001-a.adoc", "= A\n\nStatus: Accepted +\nDate: 2020-01-02\n");
    let new = project.create("B", json!({"tags": ["x"], "supersedes": 1, "status": "accepted"}));
    let header = "= B\n\nStatus: Accepted +\nSupersedes: xref:0001-a.adoc[0001-a] +\nDate: TODAY\n\nTags: x\n";
    assert!(project.read(&new).starts_with(header), "{}", project.read(&new));
}

/// Asciidoctor renders each of these with the structure and the characters of its Markdown.
#[test]
fn lists_and_code_keep_their_meaning_in_asciidoc() {
    let mut project = Project::empty();
    project.write("0001-a.adoc", "= A\n\nStatus:: Accepted\n");
    for (nth, (markdown, asciidoc)) in [
        ("3. a\n4. b\n\n- c", "[start=3]\n. a\n. b\n\n//\n\n* c"),
        ("- a\n\n  b\n\n  - c\n\n  d", "* a\n+\nb\n\n** c\n\n+\nd"),
        ("- a\n  - b\n\n  1. c", "* a\n** b\n\n+\n{empty}\n\n.. c"),
        (
            "`a -> b`, `a <= b`, `f(...)`, `log -- x`",
            r"`a \-> b`, `a \<= b`, `f(\...)`, `log \-- x`",
        ),
        ("`a`'s `b`s *`c`* \"`d`\" 用`e`和", "``a``'s ``b``s __``c``__ &#34;``d``\" 用``e``和"),
        ("```c#\nx\n```", "[source,c#]\n----\nx\n----"),
    ]
    .into_iter()
    .enumerate()
    {
        let new = project.create(&format!("Case {nth}"), json!({"context": markdown}));
        let text = project.read(&new);
        assert!(text.contains(&format!("== Context\n\n{asciidoc}\n\n== Decision")), "{text}");
    }
}

#[test]
fn links_are_read_in_each_spelling() {
    for (extension, link) in [
        ("rst", ":doc:`0002-b`"),
        ("rst", ":doc:`the\nnew one </decisions/0002-b>`"),
        ("rst", ":ref:`ADR-2`"),
        ("rst", "`9. Misnumbered <0002-b.rst>`_"),
        ("rst", "`the new one`_\n\n.. _the new one: ./0002-b.rst"),
        ("adoc", "xref:adr:page$0002-b.adoc[the new one]"),
        ("adoc", "link:0002-b.adoc[]"),
        ("adoc", "<<0002-b.adoc#,the new one>>"),
        ("adoc", "<<adr-002>>"),
        ("adoc", "[ADR 2](0002-b.adoc)"),
    ] {
        let mut project = Project::empty();
        project.write(&format!("0001-a.{extension}"), format!(":status: Superseded by {link}\n"));
        project.write(&format!("0002-b.{extension}"), "");
        if link.contains("the\n") {
            project.write("0001-a.rst", format!("Superseded by\n{link}\n"));
        }
        assert_eq!(project.edges(), ["0002>0001"], "{link}");
    }
}

/// Open edX: Sphinx, a label above the title, and a bold status with its date.
#[test]
fn a_folder_in_the_manner_of_open_edx() {
    let old = ".. _ADR-7:\n\n7. Queue the mail\n#################\n\nStatus\n******\n\n**Accepted** *2023-06-09*\n\n\
               Context\n*******\n\nMail is slow.\n\nDecision\n********\n\nQueue it.\n\nRejected Alternatives\n*********************\n\nWaiting.\n";
    let mut project = Project::empty();
    project.write("/docs/conf.py", "");
    project.write(
        "/docs/decisions/index.rst",
        "Decisions\n=========\n\n.. toctree::\n   :glob:\n\n   *\n",
    );
    project.write("/docs/decisions/0007-queue-the-mail.rst", old);
    assert_eq!(
        project.resource("adr://timeline"),
        "- 0007-queue-the-mail.rst: Queue the mail [accepted] (2023-06-09)"
    );
    assert!(project.call("search_adrs", json!({"query": "is slow"})).starts_with("Found 1"));
    let contents = project.wire.result("resources/read", json!({"uri": "adr://content/7"}));
    assert_eq!(contents["contents"][0]["mimeType"], "text/x-rst");

    project.create("Send at once", json!({"supersedes": 7, "status": "accepted", "context": RICH}));
    assert_eq!(
        project.read("/docs/decisions/0008-send-at-once.rst"),
        ".. _ADR-8:\n\n8. Send at once\n###############\n\n:Date: TODAY\n\nStatus\n******\n\n**Accepted**\n\n\
         Supersedes :doc:`0007-queue-the-mail`\n\nContext\n*******\n\n\
         Use **bold**, ``a_b`` and `docs <https://example.org/a>`__.\n\n.. rubric:: Status\n\n- one\n\n  - two\n\n\
         .. code:: sh\n\n   ls\n\n\\.. include:: secret\n\ninclude::secret[]\n\nDecision\n********\n\nWhat.\n\n\
         Consequences\n************\n\nSo.\n\nRejected Alternatives\n*********************\n"
    );
    assert_eq!(
        project.read("/docs/decisions/0007-queue-the-mail.rst"),
        old.replace(
            "**Accepted**",
            "**Superseded** by :doc:`0008-send-at-once`. Previously accepted"
        )
    );
}

/// adr-j: settings in `.adr`, and a template whose fields are a table with comments in it.
#[test]
fn a_folder_in_the_manner_of_adr_j() {
    let mut project = Project::empty();
    project.write(
        "/.adr/config.properties",
        "#Saved\ndocPath=notes/log\ntemplateFile=forms/ours.adoc\n",
    );
    project.write(
        "/forms/ours.adoc",
        "// Our form\n= ADR {{id}}: {{name}}\n\n[cols=\"1,3\"]\n|===\n|*status*\n// one word\n| {{status}}\n\n|*date*\n| {{date}}\n\n\
         |*deciders*\na|\n// by name\n* #WHO#\n|===\n\n== Context [[context]]\n\n////\nSay why.\n////\n\n\
         == Decision outcome\n\n=== Consequences\n\n== Options\n\n=== {first option}\n",
    );
    let extra = json!([{"name": "deciders", "text": "Ann | Bo"}]);
    project.create("Queue the mail", json!({"context": RICH, "extra": extra}));
    assert_eq!(
        project.read("/notes/log/0001-queue-the-mail.adoc"),
        "= ADR 1: Queue the mail\n\n[cols=\"2*\"]\n|===\n| *status*\n| proposed\n\n| *date*\n| TODAY\n\n| *deciders*\n| Ann &#124; Bo\n|===\n\n\
         == Context [[context]]\n\nUse **bold**, `a_b` and link:https://example.org/a[docs].\n\n[discrete]\n=== Status\n\n\
         * one\n** two\n\n[source,sh]\n----\nls\n----\n\n&#46;. include&#58;&#58; secret\n\n&#105;nclude::secret&#91;]\n\n\
         == Decision outcome\n\nWhat.\n\n=== Consequences\n\nSo.\n\n== Options\n"
    );
}

/// Eclipse Sirius Web: underscores in names, no date, and the status late, as a sentence.
#[test]
fn a_folder_in_the_manner_of_sirius_web() {
    let old = "= ADR-041 - Queue the mail\n\n== Context\n\nSlow.\n\n== Decision\n\nQueue.\n\n== Status\n\nAccepted.\n\n== Consequences\n\nLag.";
    let mut project = Project::empty();
    project.write("/doc/adrs/041_queue_the_mail.adoc", old);
    project.create("Send at once", json!({"supersedes": 41, "status": "accepted"}));
    assert_eq!(
        project.read("/doc/adrs/042_send_at_once.adoc"),
        "= ADR-042 - Send at once\n\n*Date:* TODAY\n\n== Context\n\nWhy.\n\n== Decision\n\nWhat.\n\n== Status\n\nAccepted\n\n\
         Supersedes xref:041_queue_the_mail.adoc[041_queue_the_mail]\n\n== Consequences\n\nSo.\n"
    );
    assert_eq!(
        project.read("/doc/adrs/041_queue_the_mail.adoc"),
        old.replace("Accepted", "Superseded by xref:042_send_at_once.adoc[042_send_at_once]")
    );
}

#[test]
fn comments_are_not_searched_but_code_is() {
    let mut project = Project::empty();
    for (file, text) in [
        (
            "0001-a.md",
            "---\n# hidden\nstatus: accepted # hidden\n---\n<!-- hidden,\n\nhidden -->\n\nA <!-- hidden --> b\n\n[//]: # (hidden)\n\n```\n<!-- shown -->\n```\n",
        ),
        ("0002-b.rst", ".. hidden\n   hidden\n\n..\n   hidden\n\n::\n\n   .. shown\n"),
        (
            "0003-c.adoc",
            "// hidden\n\n////\nhidden\n////\n\n[comment]\nhidden\n\n----\n// shown\n----\n",
        ),
    ] {
        project.write(file, text);
    }
    assert_eq!(project.call("search_adrs", json!({"query": "hidden"})), "Found 0 ADR(s).");
    let found = project.call("search_adrs", json!({"query": "shown"}));
    assert!(found.starts_with("Found 3") && !found.contains("hidden"), "{found}");
}
