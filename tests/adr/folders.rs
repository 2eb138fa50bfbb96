//! Finding the folder, telling records from other files, and naming one.

use std::fs;

use serde_json::json;

use crate::project::{Project, draft, record};
use crate::support::{LEGACY, Wire, example, text};

#[test]
fn the_folder_is_found_wherever_teams_keep_it() {
    for folders in [
        &["doc/adr"][..],
        &["docs/decisions"],
        &["docs/architecture/decisions"],
        &["adr"],
        &["."],
        &["site/content/ADRs"],
        &["handbook/design"],
        &["security", "operations/cloud"],
    ] {
        let mut project = Project::empty();
        project.write("README.md", "# No records here");
        project.write("/guide/01-install.md", "# Install");
        project.write("/tests/fixtures/adr/0001-sample.md", record("Sample"));
        project.write("/node_modules/x/adr/0001-theirs.md", record("Theirs"));
        folders
            .iter()
            .for_each(|folder| project.write(&format!("/{folder}/0001-ours.md"), record("Ours")));
        let titles = project.column("title");
        assert_eq!(titles, vec!["Ours"; folders.len()], "{folders:?}");
    }
}

#[test]
fn settings_name_the_folder() {
    let mut project = Project::numbered([record("Usual")]);
    project.write("/a/1-a.md", record("A"));
    project.write("/pkg/b/1-b.md", record("B"));
    project.write(
        "/.log4brains.yml",
        "project:\n  packages:\n    - adrFolder: ./pkg/b\n  adrFolder: \"./a\"\n",
    );
    assert_eq!(project.column("title"), ["A", "B"]);
    assert_eq!(project.create("New", json!({})), "2-new.md");
    assert!(project.path("/a/2-new.md").exists());
    project.write("/.adr-dir", "\u{feff}pkg\\b\r\n");
    assert_eq!(project.column("title"), ["B"]);
}

#[test]
fn settings_cannot_lead_out_of_the_project() {
    let outer = tempfile::tempdir().unwrap();
    fs::create_dir(outer.path().join("project")).unwrap();
    fs::write(outer.path().join("project/.adr-dir"), "missing/../../beside").unwrap();
    let result = crate::project::serve(&outer.path().join("project"))
        .call("create_adr", draft("T", json!({})));
    assert!(text(&result).contains("outside the project"), "{result}");
    assert!(!outer.path().join("beside").exists());
}

#[test]
fn the_command_line_and_the_host_name_the_project() {
    let project = Project::numbered([record("Usual")]);
    project.write("/other/0001-other.md", record("Other"));
    let title = |command: &mut std::process::Command| {
        Wire::spawn(command).open(LEGACY).call("list_adrs", json!({}))["structuredContent"]["adrs"]
            [0]["title"]
            .clone()
    };
    let root = project.root.path();
    assert_eq!(title(example("adr").env("CLAUDE_PROJECT_DIR", root)), "Usual");
    assert_eq!(title(example("adr").env_remove("CLAUDE_PROJECT_DIR").current_dir(root)), "Usual");
    assert_eq!(
        title(example("adr").env("CLAUDE_PROJECT_DIR", root).args(["--dir", "other"])),
        "Other"
    );
    let (status, stderr) =
        Wire::spawn(example("adr").arg("--root").arg(root.join("missing"))).finish();
    assert!(!status.success() && stderr.contains("cannot open the project"), "{stderr}");
}

#[test]
fn started_in_a_subfolder_it_uses_the_nearest_log_in_the_repository() {
    for (files, start, arguments, created) in [
        (&["repo/docs/adr/0001-a.md"][..], "src/api", &[][..], "docs/adr/0002-t.md"),
        (&["repo/docs/adr/0001-a.md"], "docs", &[], "docs/adr/0002-t.md"),
        (&["repo/docs/adr/0001-a.md"], "docs/adr", &[], "docs/adr/0002-t.md"),
        (&["repo/site/decisions/0001-a.md"], "src/api", &[], "site/decisions/0002-t.md"),
        (
            &["repo/adr/0001-a.md", "repo/pkg/a/doc/adr/0005-b.md"],
            "pkg/a/src",
            &[],
            "pkg/a/doc/adr/0006-t.md",
        ),
        (
            &["repo/adr/0001-a.md", "repo/pkg/a/doc/adr/0005-b.md"],
            "pkg/b/src",
            &[],
            "adr/0002-t.md",
        ),
        (
            &["repo/pkg/a/decisions/0001-a.md", "repo/pkg/b/decisions/0005-b.md"],
            "pkg/b/src",
            &[],
            "pkg/b/decisions/0006-t.md",
        ),
        (
            &["repo/site/decisions/net/0001-a.md", "repo/site/decisions/db/0002-b.md"],
            "site/decisions/net",
            &[],
            "site/decisions/0003-t.md",
        ),
        (&["repo/log/0002-b.md", "repo/log/old/0001-a.md"], "log/old", &[], "log/0003-t.md"),
        (&["repo/a/log/0001-a.md", "repo/b/log/0005-b.md"], "a/log", &[], "a/log/0002-t.md"),
        (&["docs/adr/0001-outside.md"], "src/api", &[], "docs/adr/0001-t.md"),
        (&["repo/log/0001-a.md"], "src/api", &["--dir=log"], "log/0002-t.md"),
        (&["repo/docs/adr/0001-a.md"], "src/api", &["--root=."], "src/api/docs/adr/0001-t.md"),
    ] {
        let project = Project::empty();
        project.write("/repo/.git", "gitdir: elsewhere");
        files.iter().for_each(|file| project.write(&format!("/{file}"), record("A")));
        let start = project.path(&format!("/repo/{start}"));
        fs::create_dir_all(&start).unwrap();
        let mut command = example("adr");
        command.args(arguments).current_dir(&start).env_remove("CLAUDE_PROJECT_DIR");
        let result = Wire::spawn(&mut command).call("create_adr", draft("T", json!({})));
        assert!(
            project.path(&format!("/repo/{created}")).exists(),
            "{start:?} {files:?}: {result}"
        );
    }
}

#[test]
fn started_among_the_records_it_takes_paths_from_the_project() {
    let project = Project::numbered([record("A")]);
    project.write("/.git", "gitdir: elsewhere");
    let mut command = example("adr");
    command.current_dir(project.path("")).env_remove("CLAUDE_PROJECT_DIR");
    let result = Wire::spawn(&mut command).call("get_adr", json!({"id": "docs/adr/0001-case.md"}));
    assert_eq!(text(&result), record("A"));
}

#[test]
fn the_first_record_goes_in_the_folder_that_the_team_made_for_it() {
    for (files, folder) in [
        (&["docs/decisions/README.md", "docs/decisions/_category_.json"][..], "docs/decisions"),
        (&["doc/adr/.gitkeep"], "doc/adr"),
        (&["docs/adr/.gitkeep", "decision-log/template.md"], "decision-log"),
        (&["adr/__init__.py", "adr/README.md"], "docs/adr"),
    ] {
        let mut project = Project::empty();
        files.iter().for_each(|file| project.write(&format!("/{file}"), record("Title")));
        let file = project.create("T", json!({}));
        assert!(project.path(&format!("/{folder}/{file}")).exists(), "{files:?}");
        assert_eq!(project.column("title"), ["T"]);
    }
}

#[test]
fn reading_and_failing_create_nothing() {
    let mut project = Project::empty();
    let listing = project.list(json!({}));
    assert_eq!(json!([listing["total"], listing["adrs"]]), json!([0, []]));
    assert!(listing["problems"][0].to_string().contains("adr, which does not exist"), "{listing}");
    assert!(
        project.resource("adr://index").starts_with("No ADRs yet.\n\nWarning: no records are in")
    );
    project.refuses("update_adr_status", json!({"id": 1, "status": "accepted"}), "No ADR");
    project.refuses("create_adr", draft("T", json!({"supersedes": 1})), "No ADR");
    project.refuses("create_adr", draft(" \n", json!({})), "title is blank");
    assert_eq!(fs::read_dir(project.root.path()).unwrap().count(), 0);
}

#[test]
fn records_are_told_from_their_neighbours() {
    let mut project = Project::empty();
    let records = [
        "0004-a.md",
        "0004a-b.MD",
        "10_c.markdown",
        "adr-014-project-templates.md",
        "20200924-d.md",
        "unnumbered.md",
        "0005-own-folder/README.md",
        "sub/ODH-ADR-Op-0007-e f.md",
    ];
    let others = [
        "README.md",
        "index.md",
        "template.md",
        "adr000-template.md",
        "xxxx-title.md",
        "templates/0001-x.md",
        ".0001-swap.md",
        "0004-a.md~",
        "0004-diagram.png",
    ];
    records.iter().chain(&others).for_each(|file| project.write(file, record("T")));
    project.write("oauth2-notes.md", "# Notes\n\nStatus: draft\n");
    assert_eq!(
        project.column("id"),
        ["0004", "0004a", "0005", "10", "014", "20200924-d", "unnumbered", "ODH-ADR-Op-0007"]
    );
    assert_eq!(project.column("date")[5], "2020-01-02");
}

#[test]
fn an_id_has_many_spellings_and_must_name_one_record() {
    let mut project = Project::empty();
    for (file, title) in [
        ("0004-a.md", "A"),
        ("0004a-b.md", "B"),
        ("0005-c.md", "C"),
        ("sub/0005-c.md", "D"),
        ("20200924-e.md", "E"),
    ] {
        project.write(file, format!("# {title}"));
    }
    project.write("/secret.md", "# Secret");
    let ids = json!([
        [4, "A"],
        ["4", "A"],
        ["0004", "A"],
        ["ADR-004", "A"],
        ["0004-a", "A"],
        ["0004-A.md", "A"],
        ["4a", "B"],
        ["docs/adr/sub/0005-c.md", "D"],
        ["20200924-e", "E"]
    ]);
    for case in ids.as_array().unwrap() {
        assert_eq!(
            project.call("get_adr", json!({"id": case[0]})),
            format!("# {}", case[1].as_str().unwrap())
        );
    }
    project.refuses("get_adr", json!({"id": 5}), "- docs/adr/0005-c.md\n- docs/adr/sub/0005-c.md");
    for id in ["2020", "../../secret.md", "secret", ""] {
        project.refuses("get_adr", json!({"id": id}), "No ADR");
    }
    let listed = project.wire.result("resources/list", json!({}));
    let uris = listed["resources"]
        .as_array()
        .unwrap()
        .iter()
        .map(|resource| resource["uri"].as_str().unwrap());
    let texts: Vec<_> =
        uris.filter(|uri| uri.contains("content")).map(|uri| project.resource(uri)).collect();
    assert_eq!(texts, ["# A", "# B", "# C", "# E", "# D"]);
}

#[test]
fn an_unreadable_file_is_reported_keeps_its_number_and_hides_no_other() {
    let mut project = Project::numbered([
        record("Fine").into_bytes(),
        b"# Caf\xe9\n\nStatus: accepted\n".into(),
        vec![b'x'; 5 << 20],
    ]);
    project.write("0004-other.org", "= Other");
    assert_eq!(project.column("title"), ["Fine", "Caf\u{fffd}"]);
    let index = project.resource("adr://index");
    for problem in [
        "0002-case.md is not valid UTF-8",
        "0003-case.md was not read: it is larger than 4 MiB",
        "0004-other.org was not read",
    ] {
        assert!(index.contains(problem), "{index}");
    }
    project.refuses(
        "update_adr_status",
        json!({"id": 2, "status": "deprecated"}),
        "save it as UTF-8",
    );
    assert_eq!(project.create("Next", json!({})), "0005-next.md");
}

#[test]
fn an_empty_record_and_one_saved_from_a_terminal_are_listed_with_a_warning() {
    let coloured = "\x1b[1m# Use Rust\x1b[0m\n\nStatus: accepted\n";
    let mut project = Project::numbered([record("Fine"), " \r\n".into(), coloured.into()]);
    assert_eq!(project.column("title").len(), 3);
    let index = project.resource("adr://index");
    assert!(index.contains("0002-case.md is empty"), "{index}");
    assert!(index.contains("0003-case.md has a terminal's colour codes"), "{index}");
    assert!(!index.contains("0001-case.md is") && !index.contains("0001-case.md has"), "{index}");
}

// Wine lacks symbolic links.
#[cfg(unix)]
#[test]
fn links_are_followed_only_within_the_project() {
    use std::os::unix::fs::symlink;

    let (mut project, outside) = (Project::numbered([record("Own")]), tempfile::tempdir().unwrap());
    fs::write(outside.path().join("private.md"), record("Private")).unwrap();
    project.write("/shared.md", record("Shared"));
    symlink("../../shared.md", project.path("0002-shared.md")).unwrap();
    symlink(outside.path().join("private.md"), project.path("0003-private.md")).unwrap();
    symlink("nowhere", project.path("0004-broken.md")).unwrap();
    symlink("0001-case.md", project.path("latest.md")).unwrap();
    symlink(".", project.path("loop")).unwrap();
    assert_eq!(project.column("title"), ["Own", "Shared"]);
    assert_eq!(project.list(json!({}))["problems"].as_array().unwrap().len(), 3);
    project.call("update_adr_status", json!({"id": 2, "status": "deprecated"}));
    assert!(
        project.path("0002-shared.md").is_symlink()
            && project.read("/shared.md").contains("Deprecated")
    );
}

#[test]
fn a_home_folder_is_not_searched_for_other_projects_records() {
    let project = Project::empty();
    project.write("shop/decisions/0001-a.md", record("A"));
    let total = |home: &std::path::Path| {
        let mut command = crate::support::example("adr");
        command.arg("--root").arg(project.path("")).env("HOME", home).env("USERPROFILE", home);
        let mut wire = crate::support::Wire::spawn(&mut command);
        wire.call("list_adrs", json!({}))["structuredContent"]["total"].take()
    };
    assert_eq!([total(&project.path("elsewhere")), total(&project.path(""))], [1, 0]);
}

#[test]
fn a_new_record_goes_beside_others_and_the_reply_says_where() {
    let mut project = Project::empty();
    project.write("/ops/0001-a.md", record("A"));
    project.write("/security/0002-b.md", record("B"));
    let reply = project.call("create_adr", draft("C", json!({})));
    assert_eq!(reply, "Created ADR: 0003-c.md\nIts path is security/0003-c.md.");
    project.create("D", json!({"supersedes": 1}));
    assert!(project.read("/ops/0004-d.md").contains("Supersedes [0001-a](0001-a.md)"));
}

#[test]
fn a_stray_file_is_named_in_a_warning_and_takes_no_number() {
    let mut project = Project::numbered([record("A"), "# Bare, but named alike".into()]);
    project.write("0003-own/index.md", record("Own"));
    let strays =
        ["2024-roadmap.md", "assets/01-bench.md", "2023-05-01-meeting.md", "0003-own/README.md"];
    strays.iter().for_each(|file| project.write(file, "# Stray"));
    project.write("guide.md", "Status: accepted");
    project.write("idea.md", "Status: on hold");
    assert_eq!(project.column("title"), ["A", "Bare, but named alike", "Own"]);
    let problems = project.list(json!({}))["problems"].to_string();
    for file in strays.iter().chain(&["guide.md", "idea.md"]) {
        assert!(problems.contains(file), "{file}: {problems}");
    }
    project.write("2025-plan.md", "Status: draft");
    assert_eq!(project.create("Next", json!({})), "0004-next.md");
    #[cfg(unix)]
    {
        let before = project.column("id");
        fs::create_dir(project.path("current")).unwrap();
        std::os::unix::fs::symlink("../0001-case.md", project.path("current/0001-case.md"))
            .unwrap();
        assert_eq!(project.column("id"), before);
    }
}

#[test]
fn nothing_is_created_in_a_home_folder_unless_it_is_named() {
    let home = tempfile::tempdir().unwrap();
    let create = |args: &[&str]| {
        let mut command = example("adr");
        command
            .args(args)
            .current_dir(&home)
            .env("HOME", home.path())
            .env("USERPROFILE", home.path())
            .env_remove("CLAUDE_PROJECT_DIR");
        text(&Wire::spawn(&mut command).call("create_adr", draft("T", json!({})))).to_owned()
    };
    assert!(create(&[]).contains("not a project"));
    assert_eq!(fs::read_dir(&home).unwrap().count(), 0);
    assert_eq!([create(&["--root=."]), create(&["--dir=x"])], ["Created ADR: 0001-t.md"; 2]);
}
