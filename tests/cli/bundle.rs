//! What `bundle` writes and refuses. In tests/interop, each format's own tools check and run the files.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use serde_json::{Value, json};

use crate::{Run, Sandbox, read, run, write};

const SOURCE: &str = "--source-url=https://github.com/example/archive";

/// The manifest of the one MCPB file in a folder.
pub fn manifest_in(folder: &std::path::Path) -> Value {
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|it| it.extension().is_some_and(|it| it == "mcpb")).collect();
    assert_eq!(files.len(), 1, "{files:?}");
    let mut archive = zip::ZipArchive::new(File::open(&files[0]).unwrap()).unwrap();
    let mut manifest = String::new();
    archive.by_name("manifest.json").unwrap().read_to_string(&mut manifest).unwrap();
    manifest.parse().unwrap()
}

impl Sandbox {
    fn packing(&self, args: &[&str]) -> Command {
        let mut command = self.command("packed-fixture", &["bundle", "--publisher=Tests"]);
        command.args(args).env("PASS", "open-sesame").env_remove("CARGO_PKG_REPOSITORY");
        command
    }

    fn pack(&self, args: &[&str]) -> Run {
        run(&mut self.packing(args), "")
    }

    /// Adds a small MCPB file, as if from another machine.
    fn receive(&self, version: &str, os: &str, arch: &str) {
        let file = self.project.join(format!("Packed-{version}-{os}-{arch}.mcpb"));
        let mut archive = zip::ZipWriter::new(File::create(file).unwrap());
        for (name, contents) in [
            ("manifest.json", json!({"name": "Packed", "version": version})),
            ("platform.json", json!({"os": os, "arch": arch, "is_debug": false})),
            (if os == "windows" { "server/Packed.exe" } else { "server/Packed" }, json!(os)),
        ] {
            archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            write!(archive, "{contents}").unwrap();
        }
        archive.finish().unwrap();
    }

    fn gather(&self, args: &[&str]) -> Value {
        self.pack(&[&["--gather"], args].concat()).out();
        self.listing()
    }

    fn listing(&self) -> Value {
        read(&self.project.join("server.json")).parse().unwrap()
    }
}

fn with_one_build() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.receive("1.2.0", "macos", "aarch64");
    sandbox
}

/// The last part of each package's identifier.
fn names(listing: &Value) -> Vec<&str> {
    let packages = listing["packages"].as_array().unwrap().iter();
    packages.map(|it| it["identifier"].as_str().unwrap().rsplit('/').next().unwrap()).collect()
}

#[test]
fn nothing_is_written_for_a_bundle_that_would_leak_or_not_work() {
    let sandbox = Sandbox::new();
    for (argument, reason) in [
        ("--env=API_TOKEN=abc", "`API_TOKEN` looks like a secret"),
        ("--env=GREETING=${HOME}", "as a variable"),
        ("--label=${HOME}", "as a variable"),
        ("--no-setting=label", "not a path option"),
        ("--privacy-policy=none", "not an https:// URL"),
        ("--source-url=git@github.com:a/b.git", "not an https:// URL"),
        ("--source-url=https://me:made-up@github.com/a/b", "has a user or a password"),
        ("--source-url=https://github.com/example", "names no repository"),
        ("--release-tag=notes/v1", "cannot link to the release"),
        ("--npm-name=Notes", "npm would refuse"),
        ("--npm-name=@me/../x", "npm would refuse"),
        ("--npm-name=me/x", "npm would refuse"),
        ("--crate=a b", "not the name of a crate"),
        ("--registry-name=notes", "the registry would refuse"),
        ("--registry-name=com.example/notes-", "the registry would refuse"),
        ("--gather", "has no file like fixture-0.1.0-*.mcpb"),
    ] {
        sandbox.fixture(&["bundle", "--publisher=Tests", argument]).fails(1, reason);
    }
    sandbox.fixture(&["bundle", "--publisher="]).fails(1, "add `--publisher NAME`");
    let numbered = sandbox.variant("required", &["bundle", "--publisher=Tests", "--port=80"]);
    numbered.fails(1, "npm needs a version such as 1.2.3, and not `80`");
    assert_eq!(sandbox.project.read_dir().unwrap().count(), 0);
}

#[test]
fn a_path_option_is_asked_for_even_if_it_is_unset() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("adr", &["bundle", "--publisher=Tests", "--no-npm"]);
    assert!(run(&mut command, "").out().contains("is asked for: root."));
    assert!(!run(command.arg("--no-setting=root"), "").out().contains("is asked for"));
}

#[test]
fn a_required_variable_is_asked_for_as_a_secret() {
    let about = "Your pass to the archive, which is printed on the back of the card that you were sent by post";
    for typed in [&[][..], &["--pass=open-sesame"]] {
        let sandbox = Sandbox::new();
        sandbox.pack(&[&[SOURCE, "--no-setting=tables"], typed].concat()).out();
        let (manifest, listing) = (manifest_in(&sandbox.project), sandbox.listing());
        let launch = &manifest["server"]["mcp_config"];
        assert_eq!(launch["env"], json!({"PASS": "${user_config.PASS}"}));
        assert!(!launch["args"].to_string().contains("pass"), "{launch}");
        assert_eq!(
            manifest["user_config"]["PASS"],
            json!({"type": "string", "title": "PASS", "description": about, "required": true, "sensitive": true})
        );
        for package in listing["packages"].as_array().unwrap() {
            let variables = package["environmentVariables"].as_array().unwrap();
            let find = |name: &str| variables.iter().find(|it| it["name"] == name).unwrap();
            let pass =
                json!({"name": "PASS", "description": about, "isRequired": true, "isSecret": true});
            assert_eq!(*find("PASS"), pass);
            assert_eq!(find("ARCHIVE_PROXY")["isRequired"], false);
        }
        assert!(!format!("{manifest}{listing}").contains("open-sesame"));
    }
}

#[test]
fn a_server_that_needs_a_variable_of_this_shell_is_refused_until_that_is_named() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.packing(&["--needs-variable", "--no-npm"]);
    run(command.env("NEEDED", "here"), "")
        .fails(1, "`--env KEY`. It said: error: NEEDED is not set");
    assert_eq!(sandbox.project.read_dir().unwrap().count(), 0);
    assert!(run(command.arg("--env=NEEDED"), "").out().contains("NEEDED"));
}

#[test]
fn text_made_from_the_authors_data_is_not_packed() {
    let sandbox = Sandbox::new();
    write(&sandbox.project.join("tables"), "layoffs2031");
    let mut command = sandbox.packing(&[SOURCE]);
    let done = run(command.env("TABLES", "tables").arg("--env=TABLES"), "");
    assert!(done.out().contains("count_layoffs2031"), "{}", done.out());
    let (manifest, listing) = (manifest_in(&sandbox.project), sandbox.listing());
    assert!(!format!("{manifest}{listing}").contains("layoffs"), "{manifest}{listing}");
    assert_eq!([&manifest["description"], &listing["description"]], ["An archive."; 2]);
    let mut tools = manifest["tools"].as_array().unwrap().clone();
    tools.sort_by_key(|tool| tool["name"].to_string());
    let expected = json!([
        {"name": "exit", "description": "End the process."},
        {"name": "pid", "description": "Give the id of this process,\nand of no other."},
        {"name": "query"},
    ]);
    assert_eq!((json!(tools), &manifest["tools_generated"]), (expected, &json!(true)));
    assert_eq!(manifest["user_config"]["TABLES"]["type"], "file");
}

#[test]
fn the_manifest_lets_claude_desktop_use_prompts() {
    let sandbox = Sandbox::new();
    sandbox.fixture(&["bundle", "--publisher=Tests", "--no-npm"]).out();
    let manifest = manifest_in(&sandbox.project);
    // A listed prompt would have to match what is served, to the letter.
    assert_eq!(
        (&manifest["prompts_generated"], &manifest["prompts"]),
        (&json!(true), &Value::Null)
    );
}

#[test]
fn downloads_are_at_the_root_of_the_repository() {
    let (github, gitlab) = ("https://github.com/example/all", "https://gitlab.com/example/all");
    for (given, url, subfolder) in [
        ("https://github.com/example/all.git/", github, None),
        ("https://www.GitHub.com/example/all#readme", github, None),
        ("https://github.com/example/all/tree/main", github, None),
        ("https://github.com/example/all/tree/main/crates/mcp/", github, Some("crates/mcp")),
        ("https://github.com/example/all/blob/main/mcp/README.md?plain=1", github, Some("mcp")),
        ("https://github.com/example/all/mcp", github, Some("mcp")),
        ("https://github.com/example/all/tree/main/my%20server", github, None),
        ("https://gitlab.com/example/all/-/tree/main/mcp", gitlab, Some("mcp")),
        ("https://gitlab.com/example/all/tree/main/mcp", gitlab, Some("mcp")),
    ] {
        let source = format!("--source-url={given}");
        let listing = with_one_build().gather(&[&source, "--registry-name=com.example/all"]);
        let repository = &listing["repository"];
        assert_eq!(
            (repository["url"].as_str(), repository["subfolder"].as_str()),
            (Some(url), subfolder)
        );
        let route =
            if url == github { "releases/download/v1.2.0" } else { "-/releases/v1.2.0/downloads" };
        let download = format!("{url}/{route}/Packed-1.2.0-macos-aarch64.mcpb");
        assert_eq!(listing["packages"][1]["identifier"], download, "{given}");
    }
}

#[test]
fn what_the_registry_cannot_link_to_is_left_out() {
    let gather = |source| {
        with_one_build().gather(&[source, "--registry-name=com.example/all", "--release-tag=mcp-1"])
    };
    let nested = gather("--source-url=https://gitlab.com/example/team/all");
    let download = "https://gitlab.com/example/team/all/-/releases/mcp-1/downloads/Packed-1.2.0-macos-aarch64.mcpb";
    assert_eq!(
        (&nested["repository"], &nested["packages"][1]["identifier"]),
        (&Value::Null, &json!(download))
    );
    let elsewhere = gather("--source-url=https://git.example.com/all");
    assert_eq!((&elsewhere["repository"], names(&elsewhere)), (&Value::Null, vec!["packed"]));
}

#[test]
fn gathering_lists_this_versions_builds_and_keeps_what_the_author_added() {
    let sandbox = with_one_build();
    sandbox.receive("1.2.0", "windows", "x86_64");
    sandbox.receive("1.2.0-rc.1", "linux", "x86_64");
    sandbox.receive("1.1.0", "linux", "x86_64");
    let old = "https://github.com/example/archive/releases/download/v1.1.0/Packed-1.1.0-linux-x86_64.mcpb";
    let packages = json!([
        {"registryType": "pypi", "identifier": "wheel"},
        {"registryType": "mcpb", "identifier": old},
    ]);
    let own = json!({"title": "Mine", "packages": packages});
    write(&sandbox.project.join("server.json"), format!("\u{feff}{own}\r\n"));
    let builds = ["Packed-1.2.0-macos-aarch64.mcpb", "Packed-1.2.0-windows-x86_64.mcpb"];
    for (args, ours) in [
        (&[][..], &["packed"][..]),
        (&[], &["packed"]),
        (&["--npm-name=@example/renamed"], &["renamed"]),
        (&["--no-npm"], &[]),
    ] {
        let listing = sandbox.gather(&[&[SOURCE], args].concat());
        assert_eq!(names(&listing), [&["wheel"], ours, &builds].concat());
        assert_eq!([&listing["name"], &listing["title"]], ["io.github.example/Packed", "Mine"]);
    }
}

#[test]
fn a_damaged_or_renamed_bundle_is_not_gathered() {
    let sandbox = with_one_build();
    let [right, wrong] = ["macos-aarch64", "linux-x86_64"]
        .map(|platform| sandbox.project.join(format!("Packed-1.2.0-{platform}.mcpb")));
    std::fs::rename(right, &wrong).unwrap();
    sandbox.pack(&["--gather"]).fails(1, "it should be called Packed-1.2.0-macos-aarch64.mcpb");
    write(&wrong, "half a download");
    sandbox.pack(&["--gather"]).fails(1, "remove it, or make it again");
}

#[test]
fn a_crate_is_listed_only_if_its_readme_shows_the_name() {
    let sandbox = with_one_build();
    let mut command = sandbox.packing(&["--gather", SOURCE, "--crate=archive"]);
    command.env("CARGO_MANIFEST_DIR", &sandbox.project).env("CARGO_PKG_README", "README.md");
    command.env("CARGO_PKG_NAME", "archive").env("CARGO_PKG_VERSION", "3.0.0");
    let mut with_readme = |text: &str| {
        write(&sandbox.project.join("README.md"), text);
        run(&mut command, "")
    };
    for hidden in
        ["", "<!-- mcp-name: io.github.example/Packed -->", "mcp-name: io.github.example/Packed-2"]
    {
        with_readme(hidden).fails(1, "README shows `mcp-name: io.github.example/Packed`");
    }
    with_readme("<!-- A badge. -->\r\n- `mcp-name: io.github.example/Packed`\r\n").out();
    let listed = &sandbox.listing()["packages"][1];
    assert_eq!(
        ["registryType", "identifier", "version"].map(|key| &listed[key]),
        ["cargo", "archive", "3.0.0"]
    );
}
