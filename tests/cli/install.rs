use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Wire, text};
use crate::{Sandbox, read, run, write};

pub const HOSTS: [(&str, &str); 9] = [
    ("vscode", "servers"),
    ("claude-desktop", "mcpServers"),
    ("claude-code", "mcpServers"),
    ("cursor", "mcpServers"),
    ("gemini", "mcpServers"),
    ("zed", "context_servers"),
    ("codex", "mcp_servers"),
    ("opencode", "mcp"),
    ("copilot", "mcpServers"),
];

const JSON: &str = r#"// Mine.
{
	"theme": "dark", /* at night */
	"SECTION": {
		// The other one.
		"other": { "command": "é", "args": ["//"], },
	},
	"size": 1.50,
}
"#;

const TOML: &str = r#"# Mine.
model = "x" # at night
when = 2027-01-02T03:04:05Z
note = """
[mcp_servers.fixture]
"""

[mcp_servers.other]
# The other one.
args = [
  "é",
]

[[rules]]
name = "a"
[[rules]]
name = "b"
"#;

pub fn file(sandbox: &Sandbox, args: &[&str]) -> PathBuf {
    let shown = sandbox.fixture(&[&["install", "--print"], args].concat()).err;
    let path = PathBuf::from(shown.trim_start_matches("This belongs in ").trim_end_matches(":\n"));
    assert!(path.starts_with(&sandbox.home) || path.starts_with(&sandbox.project), "{shown}");
    path
}

/// The entry in a file that had nothing else. Our TOML values are also JSON.
pub fn entry(settings: &str, section: &str) -> Value {
    let Some(table) = settings.strip_prefix("[mcp_servers.fixture]\n") else {
        return serde_json::from_str::<Value>(settings).unwrap()[section]["fixture"].take();
    };
    let mut entry = json!({});
    for (keys, value) in table.lines().map(|line| line.split_once(" = ").unwrap()) {
        *keys.split('.').fold(&mut entry, |table, key| &mut table[key]) = value.parse().unwrap();
    }
    entry
}

#[test]
fn each_hosts_entry_starts_the_server_from_another_folder() {
    let greeting = "a \"b\" \\ ü\n[c] # = \u{7f}";
    for (host, section) in HOSTS {
        let sandbox = Sandbox::new();
        let (path, root) = (file(&sandbox, &[host]), sandbox.project.join("the docs"));
        std::fs::create_dir(&root).unwrap();
        assert!(!path.exists());
        let env = format!("GREETING={greeting}");
        let args = ["a.md", "install", host, "--root", "the docs", "-vv", "--env", &env];
        assert!(sandbox.fixture(&args).out().contains("Next: "));

        let entry = entry(&read(&path), section);
        let string = |value: &Value| value.as_str().unwrap().to_owned();
        let (words, env) = match entry["command"].as_array() {
            Some(words) => (words.clone(), &entry["environment"]),
            None => {
                let args = entry["args"].as_array().unwrap().iter();
                ([&entry["command"]].into_iter().chain(args).cloned().collect(), &entry["env"])
            }
        };
        let mut command = Command::new(string(&words[0]));
        command.args(words[1..].iter().map(string));
        command.env("GREETING", string(&env["GREETING"])).current_dir(&sandbox.home);
        let settings = Wire::spawn(&mut command).call("settings", json!({}));
        let files = [sandbox.project.join("a.md")];
        let expected =
            json!({"root": root, "label": [], "verbose": 2, "files": files, "greeting": greeting});
        assert_eq!(text(&settings).parse::<Value>().unwrap(), expected, "{host}");
        #[cfg(unix)]
        assert_eq!(mode(&path), 0o600);
    }
}

#[test]
fn the_rest_of_a_file_is_kept_byte_for_byte() {
    for (host, section) in HOSTS {
        let sandbox = Sandbox::new();
        let path = file(&sandbox, &[host]);
        let plain = if host == "codex" { TOML.into() } else { JSON.replace("SECTION", section) };
        let no_section =
            plain.replace(&format!("{section}.other"), "x").replace(&format!("\"{section}"), "\"x");
        let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
        for original in [&plain, &windows, &no_section, plain.trim_end()] {
            write(&path, original);
            let install = || sandbox.fixture(&["install", host, "--env", "A=1"]);
            assert!(install().out().starts_with("Added"));
            let installed = read(&path);
            let mut kept = installed.lines();
            assert!(original.lines().all(|line| kept.any(|it| it == line)), "{installed}");
            let crlf = if original == windows { installed.lines().count() } else { 0 };
            assert_eq!(installed.matches("\r\n").count(), crlf);

            assert!(install().out().contains("is already in"));
            assert_eq!(read(&path), installed);
            assert!(sandbox.fixture(&["uninstall", host]).out().starts_with("Removed"));
            assert_eq!(read(&path), original, "{host}");
        }
    }
}

#[test]
fn random_toml_survives_a_round_trip() {
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(7);
    let path = file(&sandbox, &["codex"]);
    for _ in 0..25 {
        let lines = (0..random.usize(1..8)).map(|n| match random.u8(..7) {
            0 => format!("[mcp_servers.s{n}] # ]"),
            1 => format!("  [ \"t{n}\" . 'mcp_servers' ]"),
            2 => format!("k{n} = {{ a = [1, {{ b = 2 }}], c.d = '#' }}"),
            3 => format!("k{n}.fixture = '''\n[x]'''"),
            4 => format!("[[list]]\nk = {n}"),
            5 => "\n# [mcp_servers.fixture]".into(),
            _ => format!("k{n} = true\n"),
        });
        let original = lines.collect::<Vec<_>>().join("\n");
        write(&path, &original);
        sandbox.fixture(&["install", "codex", "--env=A=1", "--env=B"]).out();
        assert!(sandbox.fixture(&["uninstall", "codex"]).out().starts_with("Removed"));
        assert_eq!(read(&path), original);
    }
}

#[test]
fn random_json_survives_a_round_trip() {
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(7);
    let path = file(&sandbox, &["vscode"]);
    let gaps = ["", "", " ", "\n", "\r\n\t", "  \n  ", " // a, }\n", "/* b\n, */", "\n\n"];
    let shapes = [
        r#"{ "a" : [ 1 ] , "servers" : { "b" : { } } }"#,
        r#"{ "servers" : { "b" : "//" , "c" : 2 , } , }"#,
        r#"{ "a" : 1 , "b" : { } }"#,
    ];
    for shape in shapes.iter().cycle().take(90) {
        let original: String =
            shape.split(' ').flat_map(|it| [it, gaps[random.usize(..9)]]).collect();
        write(&path, &original);
        sandbox.fixture(&["install", "vscode", "--env=A=1"]).out();
        let installed = read(&path);
        assert!(sandbox.fixture(&["uninstall", "vscode"]).out().starts_with("Removed"));
        assert_eq!(read(&path), original, "{installed}");
    }
}

#[test]
fn a_changed_entry_keeps_the_users_own_keys() {
    let sandbox = Sandbox::new();
    let path = file(&sandbox, &["gemini"]);
    write(
        &path,
        "{\"mcpServers\": {\"fixture\": {\n  \"command\": \"old/cli-fixture\", // why\n  \"trust\": true,\n  \"env\": {\"MINE\": \"1\"}\n}}}",
    );
    let report = sandbox.fixture(&["install", "gemini", "--env", "A=2"]);
    assert!(report.out().starts_with("Updated") && report.out().contains("In place of:\n  old"));
    let updated = read(&path);
    assert!(updated.contains("// why"));
    let entry = entry(&updated.replace("// why", ""), "mcpServers");
    assert_eq!((&entry["trust"], &entry["env"]), (&json!(true), &json!({"MINE": "1", "A": "2"})));

    let path = file(&sandbox, &["codex"]);
    let (command, args) = (&entry["command"], &entry["args"]);
    let fill = |text: &str| {
        text.replace("COMMAND", &command.to_string()).replace("ARGS", &args.to_string())
    };
    for (before, after, removed) in [
        (
            "[mcp_servers.\"fixture\"]\ncommand = 'old/cli-fixture' # why\nenabled = true\n\n[mcp_servers.fixture.env]\nMINE = '1'\n\n# Next\n[b]\n",
            "[mcp_servers.\"fixture\"]\ncommand = COMMAND # why\nenabled = true\nargs = ARGS\n\n[mcp_servers.fixture.env]\nMINE = '1'\nA = \"2\"\n\n# Next\n[b]\n",
            "# Next\n[b]\n",
        ),
        (
            "[mcp_servers]\nfixture = { command = 'old/cli-fixture', env = {} }\nb = {}\n",
            "[mcp_servers]\nfixture = { command = COMMAND, env = { A = \"2\" }, args = ARGS }\nb = {}\n",
            "[mcp_servers]\nb = {}\n",
        ),
        (
            "mcp_servers.fixture.command = 'old/cli-fixture'\nb = 1\n",
            "mcp_servers.fixture.command = COMMAND\nmcp_servers.fixture.args = ARGS\nmcp_servers.fixture.env.A = \"2\"\nb = 1\n",
            "b = 1\n",
        ),
        (
            "mcp_servers = { b = {} }\n",
            "mcp_servers = { b = {}, fixture.command = COMMAND, fixture.args = ARGS, fixture.env.A = \"2\" }\n",
            "mcp_servers = { b = {} }\n",
        ),
    ] {
        write(&path, before);
        sandbox.fixture(&["install", "codex", "--env", "A=2"]).out();
        assert_eq!(read(&path), fill(after));
        sandbox.fixture(&["uninstall", "codex"]).out();
        assert_eq!(read(&path), removed);
    }
}

#[test]
fn another_servers_entry_is_left_alone_unless_forced_and_never_lends_its_variables() {
    let sandbox = Sandbox::new();
    let path = file(&sandbox, &["zed"]);
    for (other, reason) in [
        (
            json!({"command": "npx", "args": ["@other/fixture"], "env": {"T": "theirs"}}),
            "run by `npx`",
        ),
        (json!({"command": {"path": "npx", "env": {"T": "theirs"}}}), "run by `npx`"),
        (json!({"url": "https://example.org/theirs"}), "a remote server"),
        (json!({"settings": {"T": "theirs"}}), "another kind of server"),
    ] {
        let original = json!({"context_servers": {"fixture": other}}).to_string();
        for command in ["install", "uninstall"] {
            write(&path, &original);
            sandbox.fixture(&[command, "zed"]).fails(1, reason);
            assert_eq!(read(&path), original);
            sandbox.fixture(&[command, "zed", "--force-entry"]).out();
            assert!(!read(&path).contains("theirs"));
            assert_eq!(read(&path).contains("cli-fixture"), command == "install");
        }
    }
}

#[test]
fn zeds_older_form_keeps_its_variables_and_the_arguments_are_shown() {
    let sandbox = Sandbox::new();
    let path = file(&sandbox, &["zed"]);
    let older = json!({"command": {"path": "old/cli-fixture", "args": [], "env": {"A": "1"}}});
    write(&path, json!({"context_servers": {"fixture": older}}).to_string());
    assert!(sandbox.fixture(&["install", "zed", "--label=x"]).out().contains("\n    --label=x\n"));
    let entry = entry(&read(&path), "context_servers");
    assert!(entry["command"].is_string() && entry["env"] == json!({"A": "1"}), "{entry}");
}

#[test]
fn an_empty_file_is_filled_and_a_broken_one_is_left_alone() {
    let sandbox = Sandbox::new();
    for original in ["", "\u{feff}", " \n", "// Only a comment", "{}"] {
        let path = file(&sandbox, &["zed"]);
        write(&path, original);
        sandbox.fixture(&["install", "zed"]).out();
        let settings = read(&path).replace("// Only a comment", "").replace('\u{feff}', "");
        assert!(entry(&settings, "context_servers")["command"].is_string(), "{settings}");
    }
    for (host, original, reason) in [
        ("cursor", &b"{\n\"a\": 1 \"b\": 2}"[..], "line 2"),
        ("cursor", b"{\"mcpServers\": {", "not valid JSON"),
        ("cursor", b"[1]", "does not hold settings"),
        ("cursor", b"{\"mcpServers\": [1]}", "`mcpServers` does not hold settings"),
        ("cursor", b"{\"mcpServers\": {}, \"mcpServers\": {}}", "twice"),
        ("cursor", b"{\"mcpServers\": {\"fixture\": {\"url\": \"x\"}}}", "remote server"),
        ("cursor", b"\xff\xfe{\0}\0", "not UTF-8"),
        ("codex", b"a = 1\nb = \n", "line 2"),
        ("codex", b"a = bare words\n", "not valid TOML"),
        ("codex", b"[a]\n[a]\n", "`a` is defined twice"),
        ("codex", b"[[mcp_servers]]\n", "`mcp_servers` does not hold settings"),
    ] {
        let path = file(&sandbox, &[host]);
        write(&path, original);
        sandbox.fixture(&["install", host]).fails(1, reason);
        assert_eq!(std::fs::read(&path).unwrap(), original);
        assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn secrets_stay_out_of_a_projects_file_unless_asked() {
    let sandbox = Sandbox::new();
    for secret in [
        "--env=API_TOKEN=hunter2",
        "--env=DB=postgres://me:hunter2@localhost/db",
        "--env=DB=Driver=x;Uid=me;Pwd=hunter2",
        "--api-key=hunter2",
        "--label=gho_hunter2",
        "--env=A=npm_hunter2",
    ] {
        let refused = sandbox.fixture(&["install", "cursor", secret]);
        refused.fails(1, "looks like a secret");
        assert!(!refused.err.contains("hunter2") && !sandbox.project.join(".cursor").exists());
        assert!(
            !sandbox.fixture(&["install", "cursor", "--user", secret]).out().contains("hunter2")
        );
    }
    sandbox.fixture(&["install", "cursor", "--env=DB=file:a.db?_foreign_keys=on"]).out();
    sandbox.fixture(&["install", "cursor", "--env=MAX_TOKENS=100", "--env=AUTHOR=me"]).out();
    sandbox.fixture(&["install", "cursor", "--env=API_TOKEN=hunter2", "--allow-secrets"]).out();

    for (host, expected) in [
        ("vscode", r#""API_TOKEN": "${env:API_TOKEN}""#),
        ("claude-code", r#""API_TOKEN": "${API_TOKEN}""#),
        ("opencode", r#""API_TOKEN": "{env:API_TOKEN}""#),
        ("codex", r#"env_vars = ["API_TOKEN"]"#),
        ("claude-desktop", r#""API_TOKEN": "hunter2""#),
    ] {
        let mut command = sandbox.command("cli-fixture", &["install", host, "--env", "API_TOKEN"]);
        run(command.env("API_TOKEN", "hunter2"), "").out();
        assert!(read(&file(&sandbox, &[host])).contains(expected), "{host}");
    }
}

#[test]
fn an_entry_that_would_not_work_is_not_written() {
    let sandbox = Sandbox::new();
    for (args, reason) in [
        (&["vscode", "--env=A=${input:x}"][..], "part of `A` as a variable"),
        (&["gemini", "--label=$HOME"], "part of `--label` as a variable"),
        (&["copilot", "--env=A=$HOME"], "part of `A` as a variable"),
        (&["opencode", "--label={file:x}"], "part of `--label` as a variable"),
        (&["zed", "--root=absent"], "the root is missing"),
        (&["zed", "--as=a b"], "as a name"),
        (&["zed", "--env==1"], "takes KEY=VALUE"),
        (&["zed", "--env=NEVER_SET_ANYWHERE"], "is not set here"),
    ] {
        sandbox.fixture(&[&["install"], args].concat()).fails(1, reason);
    }
    sandbox.fixture(&["uninstall", "zed"]).out();
    assert_eq!(sandbox.project.read_dir().unwrap().count(), 0);
}

#[test]
fn each_host_has_its_files() {
    let sandbox = Sandbox::new();
    // The sandbox's `%APPDATA%` is its home.
    let (apps, zed) = match std::env::consts::OS {
        "windows" => ("", "Zed/settings.json"),
        "macos" => ("Library/Application Support/", ".config/zed/settings.json"),
        _ => (".config/", ".config/zed/settings.json"),
    };
    for (host, project, user) in [
        ("vscode", ".vscode/mcp.json", &*format!("{apps}Code/User/mcp.json")),
        ("claude-code", ".mcp.json", ".claude.json"),
        ("cursor", ".cursor/mcp.json", ".cursor/mcp.json"),
        ("gemini", ".gemini/settings.json", ".gemini/settings.json"),
        ("zed", ".zed/settings.json", zed),
        ("codex", ".codex/config.toml", ".codex/config.toml"),
        ("opencode", "opencode.json", ".config/opencode/opencode.json"),
        ("copilot", ".mcp.json", ".copilot/mcp-config.json"),
    ] {
        assert_eq!(file(&sandbox, &[host]), sandbox.project.join(project));
        assert_eq!(file(&sandbox, &[host, "--user"]), sandbox.home.join(user));
    }
    let desktop = sandbox.home.join(apps).join("Claude/claude_desktop_config.json");
    assert_eq!(file(&sandbox, &["claude-desktop"]), desktop);

    for (host, variable, inside) in [
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        #[cfg(target_os = "linux")]
        ("zed", "FLATPAK_XDG_CONFIG_HOME", "zed/settings.json"),
        ("copilot", "COPILOT_HOME", "mcp-config.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
    ] {
        let moved = sandbox.home.join("moved");
        let mut command = sandbox.command("cli-fixture", &["install", host, "--user"]);
        run(command.env(variable, &moved), "").out();
        assert!(moved.join(inside).is_file(), "{host}");
    }
}

#[test]
fn the_file_that_a_project_already_has_is_the_one_edited() {
    for (host, name) in [("opencode", "opencode.jsonc"), ("copilot", ".github/mcp.json")] {
        let sandbox = Sandbox::new();
        write(&sandbox.project.join(name), "{}");
        assert_eq!(sandbox.fixture(&["install", host]).err, "");
        assert!(read(&sandbox.project.join(name)).contains("cli-fixture"));
        assert_eq!(sandbox.project.read_dir().unwrap().count(), 1);
    }
}

#[test]
fn what_would_make_copilot_miss_a_server_is_named() {
    let sandbox = Sandbox::new();
    let (path, install) =
        (file(&sandbox, &["copilot"]), || sandbox.fixture(&["install", "copilot"]));
    write(&path, r#"{"other": {"command": "other"}}"#);
    install().fails(1, "would hide its servers");
    for skipped in ["\u{feff}{}", "// Mine.\n{}", r#"{"a": 1,}"#] {
        write(&path, skipped);
        install().fails(0, "Copilot CLI skips this file");
    }
}

#[test]
fn claude_codes_project_file_is_also_judged_as_copilot_reads_it() {
    let sandbox = Sandbox::new();
    let install = |args: &[&str]| sandbox.fixture(&[&["install", "claude-code"], args].concat());
    write(&sandbox.project.join(".github/mcp.json"), "{}");
    assert_eq!(install(&["--user", "--label=$HOME"]).err, "");
    install(&[]).fails(0, "Copilot CLI will read this new file in place of");
    assert_eq!(install(&["--env=PATH"]).err, "");
    install(&["--label=$HOME"]).fails(0, "Copilot CLI also reads this file");
    write(&sandbox.project.join(".mcp.json"), r#"{"other": {"command": "other"}}"#);
    install(&[]).fails(1, "would hide its servers");
}

#[test]
fn names_that_the_chosen_host_may_refuse_get_a_warning() {
    let sandbox = Sandbox::new();
    let install = |host, name| {
        let run = sandbox.variant("names", &["install", host, "--env=FIXTURE=names", "--as", name]);
        run.out();
        run.err
    };
    let long = "a".repeat(54);
    for (host, name, is_too_long) in [
        ("claude-code", "abc", false),
        ("claude-code", "abcd", true),
        ("cursor", "abcdef", false),
        ("cursor", "abcdefg", true),
        ("opencode", "abcdefghi", false),
        ("opencode", "abcdefghij", true),
        ("gemini", "abcdefghijklmnop", false),
    ] {
        let said = install(host, name);
        let found = (said.contains(&long), said.contains("fits"));
        assert_eq!(found, (is_too_long, false), "{host}: {said}");
    }
    assert!(install("gemini", "a_b").contains("a-b"));
}

#[cfg(windows)]
#[test]
fn a_build_can_replace_the_program_while_a_host_runs_it() {
    let sandbox = Sandbox::new();
    let fixture = PathBuf::from(sandbox.command("cli-fixture", &[]).get_program());
    let built = sandbox.home.join(fixture.file_name().unwrap());
    write(&built.with_extension("d"), "");
    let mut running = Vec::new();
    for mark in ["first", "second"] {
        let bytes = [std::fs::read(&fixture).unwrap(), mark.into()].concat();
        write(&built, &bytes);
        run(Command::new(&built).args(["install", "cursor"]).current_dir(&sandbox.project), "")
            .out();
        let entry = entry(&read(&sandbox.project.join(".cursor/mcp.json")), "mcpServers");
        let program = entry["command"].as_str().unwrap();
        assert_eq!(std::fs::read(program).unwrap(), bytes);
        let mut host = Wire::spawn(&mut Command::new(program));
        assert!(text(&host.call("echo", json!({"text": mark}))).contains(mark));
        running.push(host);
    }
}

#[cfg(unix)]
fn mode(path: &std::path::Path) -> u32 {
    std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_respected() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = Sandbox::new();
    let (link, real) = (sandbox.project.join(".mcp.json"), sandbox.home.join("real.json"));
    let chmod = |mode| std::fs::set_permissions(&real, PermissionsExt::from_mode(mode)).unwrap();
    let install = || sandbox.fixture(&["install", "claude-code"]);
    symlink("../home/real.json", &link).unwrap();
    install().fails(1, "real.json, which is missing");
    write(&real, "{}");
    chmod(0o444);
    install().fails(1, "read-only");
    chmod(0o640);
    install().out();
    assert!(link.is_symlink() && read(&real).contains("fixture"));
    assert_eq!(mode(&real), 0o640);
}
