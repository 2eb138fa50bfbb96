//! `install HOST --url URL`. Nothing here connects to the address.

use serde_json::json;

use crate::install::{HOSTS, entry, file};
use crate::{Sandbox, read, run, write};

const URL: &str = "https://example.org/mcp";

#[test]
fn each_host_gets_its_own_form() {
    let with = |token: &str| json!({"Authorization": format!("Bearer {token}"), "X-Team": "a: b"});
    for (host, section) in HOSTS {
        let sandbox = Sandbox::new();
        let args = ["install", host, "--user", "--url", URL, "--header", "X-Team: a: b"];
        let mut command = sandbox.command("cli-fixture", &args);
        let report = run(command.arg("--bearer-env=PASS").env("PASS", "hunter2"), "");
        let expected = match host {
            "vscode" => json!({"type": "http", "url": URL, "headers": with("${env:PASS}")}),
            "cursor" => json!({"url": URL, "headers": with("${env:PASS}")}),
            "zed" => json!({"url": URL, "headers": with("hunter2")}),
            "opencode" => json!({"type": "remote", "url": URL, "headers": with("{env:PASS}")}),
            "codex" => {
                json!({"url": URL, "http_headers": {"X-Team": "a: b"}, "bearer_token_env_var": "PASS"})
            }
            "claude-desktop" => {
                report.fails(1, "Connectors");
                continue;
            }
            _ => json!({"type": "http", "url": URL, "headers": with("${PASS}")}),
        };
        assert!(report.out().contains(URL) && !report.out().contains("hunter2"));
        let path = file(&sandbox, &[host, "--user"]);
        assert_eq!(entry(&read(&path), section), expected, "{host}");
        assert!(sandbox.fixture(&args).out().contains("is already in"));
        sandbox.fixture(&["uninstall", host, "--user"]).fails(1, "give its address with `--url`");
        sandbox.fixture(&["uninstall", host, "--user", "--url", URL]).out();
        assert!(!read(&path).contains("fixture"));
    }
}

#[test]
fn another_address_never_gets_an_entrys_headers() {
    let sandbox = Sandbox::new();
    let path = file(&sandbox, &["gemini"]);
    let older = json!({"httpUrl": URL, "headers": {"X-Key": "theirs"}});
    write(&path, json!({"mcpServers": {"fixture": older}}).to_string());
    sandbox.fixture(&["install", "gemini", "--url", URL]).out();
    assert!(read(&path).contains("theirs") && read(&path).matches(URL).count() == 1);
    let moved = ["install", "gemini", "--url=https://example.com/mcp", "--force-entry"];
    sandbox
        .fixture(&moved[..3])
        .fails(1, "at another address, and not this one; choose another name");
    sandbox.fixture(&moved).out();
    assert!(!read(&path).contains("theirs"));

    sandbox.fixture(&["install", "zed"]).out();
    sandbox.fixture(&["install", "zed", "--url", URL]).fails(1, "run by");
}

#[test]
fn a_new_token_replaces_the_old_in_every_form() {
    for host in ["codex", "opencode", "zed"] {
        let sandbox = Sandbox::new();
        let install = |arg: &str| {
            let args = ["install", host, "--user", "--url", URL, "--header=X-Team: kept", arg];
            run(sandbox.command("cli-fixture", &args).env("NEWER", "NEWER"), "").out();
            read(&file(&sandbox, &[host, "--user"]))
        };
        for name in ["Authorization", "authorization"] {
            let settings = install(&format!("--header={name}: Bearer older"));
            assert!(settings.contains("older") && !settings.contains("NEWER"), "{settings}");
            let settings = install("--bearer-env=NEWER");
            assert!(settings.contains("NEWER") && !settings.contains("older"), "{settings}");
            assert_eq!(install("--bearer-env=NEWER"), settings);
        }
    }
    let sandbox = Sandbox::new();
    let path = file(&sandbox, &["codex"]);
    let older = "http_headers = { Authorization = 'older' }\n\
                 [mcp_servers.fixture.env_http_headers]\nAUTHORIZATION = 'older'\nX-Team = 'kept'";
    write(&path, format!("[mcp_servers.fixture]\nurl = '{URL}'\n{older}\n"));
    sandbox.fixture(&["install", "codex", "--url", URL, "--bearer-env=NEWER"]).out();
    assert!(read(&path).contains("kept") && !read(&path).contains("older"), "{}", read(&path));
}

#[test]
fn a_mistake_or_a_secret_is_refused_and_not_repeated() {
    let sandbox = Sandbox::new();
    let url = format!("--url={URL}");
    for (args, code, reason) in [
        (&["--url=example.org/mcp"][..], 1, "a whole address"),
        (&["--url=https:///mcp"], 1, "a whole address"),
        (&["--url=https://example.org/a b"], 1, "a whole address"),
        (&["--url=https://example.org/${env:A}"], 1, "as a variable"),
        (&["--url=https://me:hunter2@example.org"], 1, "looks like a secret"),
        (&["--url=https://example.org/?api_key=hunter2"], 1, "looks like a secret"),
        (&[&url, "--header=Authorization: Bearer hunter2"], 1, "`--bearer-env KEY`"),
        (&[&url, "--header=hunter2"], 1, "NAME: VALUE"),
        (&[&url, "--header=A: b\r\nC: d"], 1, "NAME: VALUE"),
        (&[&url, "--bearer-env=ghp_hunter2"], 1, "the name of a variable"),
        (&[&url, "--offline"], 1, "does not reach a remote server"),
        (&[&url, "--env=A=1"], 2, "cannot be used with"),
        (&["--header=A: b"], 2, "--url"),
    ] {
        let refused = sandbox.fixture(&[&["install", "cursor"], args].concat());
        refused.fails(code, reason);
        assert!(!refused.err.contains("hunter2"), "{refused:?}");
    }
    assert_eq!(sandbox.project.read_dir().unwrap().count(), 0);
}

#[test]
fn the_servers_required_options_are_not_needed_and_its_own_url_option_wins() {
    let sandbox = Sandbox::new();
    sandbox.variant("required", &["install", "cursor", "--url", URL]).out();
    sandbox.variant("placed", &["install", "zed", "--mcp-url", URL]).out();
    assert_eq!(entry(&read(&file(&sandbox, &["zed"])), "context_servers"), json!({"url": URL}));
}
