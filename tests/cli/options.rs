use serde_json::json;

use crate::{Sandbox, run};

#[test]
fn a_servers_options_go_on_either_side_of_the_command() {
    let sandbox = Sandbox::new();
    let home = sandbox.home.to_str().unwrap();
    let expected = json!({
        "root": home, "label": ["a", "b", "call"], "verbose": 2, "files": ["x", "y"], "greeting": null,
    });
    for args in [
        &["-r", home, "--label=a,b", "--label=call", "-vv", "x", "y", "call", "settings"][..],
        &["x", "y", "call", "settings", "--root", home, "--label", "a,b", "--label", "call", "-vv"],
        &["--label", "a", "-v", "x", "y", "call", "--label=b,call", "settings", "-vr", home],
    ] {
        assert_eq!(sandbox.fixture(args).json(), expected, "{args:?}");
    }
}

#[test]
fn their_rules_hold_across_the_command() {
    let sandbox = Sandbox::new();
    sandbox.fixture(&["--offline", "list", "--api-key=x"]).fails(2, "cannot be used with");
    sandbox.fixture(&["--root=.", "list", "--root=.."]).fails(2, "multiple times");
    sandbox.fixture(&["list", "--root=absent"]).fails(1, "the root is missing");
    sandbox.fixture(&["--http=0", "install", "zed"]).fails(1, "a host starts on stdio");
    assert!(sandbox.fixture(&["help", "install"]).out().contains("--print"));
    sandbox.fixture(&["--http=0", "list"]).fails(1, "leave out `--http`");

    let required = |args| run(sandbox.command("cli-fixture", args).env("FIXTURE", "required"), "");
    assert!(required(&["list", "--port", "80"]).out().starts_with("fixture 80\n"));
    required(&[]).fails(2, "--port");
    required(&["list"]).fails(2, "--port");
    required(&["install", "zed"]).fails(2, "--port");
    required(&["list", "--port=many"]).fails(2, "invalid value");
    assert!(required(&["uninstall", "zed"]).out().contains("is not in"));
}

#[test]
fn an_authors_option_wins_over_a_standard_one() {
    let sandbox = Sandbox::new();
    let clashing = |args: &[&str]| sandbox.variant("clashing", args);
    let listed = clashing(&["--http=a", "list", "--json", "--version", "b"]);
    assert!(listed.out().starts_with("fixture true Some(\"a\") Some(\"b\")\n"), "{listed:?}");
    assert!(clashing(&["list", "-h", "c"]).out().starts_with("fixture false Some(\"c\") None\n"));
    assert!(clashing(&["list", "--mcp-json"]).json()["tools"].is_array());
    clashing(&["--mcp-http=0", "list"]).fails(1, "runs the server in this process");
    assert!(clashing(&["--help"]).out().contains("--mcp-http <ADDRESS>"));
    assert!(clashing(&["call", "--help"]).out().contains("--mcp-json"));
    assert_eq!(clashing(&["-V"]).out(), "fixture 0.1.0\n");
}

#[test]
fn a_command_can_send_headers() {
    let sandbox = Sandbox::new();
    let call = |args: &[&str]| sandbox.variant("header", &[&["call", "header"], args].concat());
    assert_eq!(call(&["name=x-a", "--header", "X-A: b: c", "--header=X-D:e"]).out(), "b: c\n");
    assert_eq!(call(&["name=x-a"]).out(), "none\n");
    call(&["name=x-a", "--header=X-A"]).fails(1, "`NAME: VALUE`");
    call(&["name=x-a", "--header=X A: b"]).fails(1, "no spaces");
    call(&["name=x-a", "--header=X-A: b\r\nc"]).fails(1, "control character");
    call(&["name=x-token", "fail=true", "--header=X-Token: made-up-value"]).fails(1, "[redacted]");
}
