//! A server inside a larger program, or beside commands of its own.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{MODERN, Wire};
use crate::{Run, Sandbox, read, run, write};

fn with_fruit() -> Sandbox {
    let sandbox = Sandbox::new();
    write(&sandbox.project.join("fruit.txt"), "apple\napricot\nfig\n");
    sandbox
}

fn mytool(sandbox: &Sandbox, args: &str) -> Run {
    run(&mut sandbox.command("mytool", &args.split(' ').collect::<Vec<_>>()), "")
}

/// The arguments of the entry that `install cursor --print` showed.
fn entry_args(printed: Run, name: &str) -> Value {
    printed.json()["mcpServers"][name]["args"].take()
}

#[test]
fn the_book_shows_the_program_that_is_tested() {
    let page = include_str!("../../book/src/recipes/subcommand.md");
    assert!(page.contains(include_str!("../../examples/mytool.rs")));
}

#[test]
fn a_subcommand_has_the_commands_and_fails_as_serving_would() {
    let sandbox = with_fruit();
    assert_eq!(mytool(&sandbox, "count --file fruit.txt").out(), "3\n");
    let found = mytool(&sandbox, "--file fruit.txt mcp call search start=ap --most 1 --json");
    assert!(found.out().contains("apple") && !found.out().contains("apricot"), "{found:?}");
    assert!(mytool(&sandbox, "mcp check --strict --file fruit.txt").out().contains("1 tool"));
    for command in ["mcp", "mcp --http 0", "mcp list", "mcp check", "mcp call search start=a"] {
        mytool(&sandbox, command).fails(1, "error: Cannot read the list.");
    }
    assert!(mytool(&sandbox, "mcp uninstall zed").out().contains("is not in"));
    let help = mytool(&sandbox, "mcp --help");
    assert!(help.out().starts_with("Serve the list") && help.out().contains("install"), "{help:?}");
    assert!(!help.out().contains("--mcp-command"));
}

#[test]
fn a_subcommand_serves_http() {
    let sandbox = with_fruit();
    let mut command = sandbox.command("mytool", &["mcp", "--file=fruit.txt", "--http=0"]);
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let banner = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let url = banner.rsplit(' ').next().unwrap().replace("/mcp", "/health");
    let health = ureq::Agent::config_builder().proxy(None).build().new_agent().get(url).call();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(health.expect(&banner).status(), 200);
}

#[test]
fn its_entry_starts_the_subcommand_from_any_folder() {
    let sandbox = with_fruit();
    let expected =
        json!(["mcp", format!("--file={}", sandbox.project.join("fruit.txt").display())]);
    for args in [
        "--file fruit.txt mcp install cursor --print",
        "--file=fruit.txt mcp install cursor --print",
        "mcp --file fruit.txt install cursor --print",
        "mcp install cursor --print --file fruit.txt",
    ] {
        assert_eq!(entry_args(mytool(&sandbox, args), "mytool"), expected, "{args}");
    }
    mytool(&sandbox, "mcp install cursor").fails(1, "does not start with these settings");

    mytool(&sandbox, "--file fruit.txt mcp --most 1 install cursor --as mcp").out();
    let settings: Value = read(&sandbox.project.join(".cursor/mcp.json")).parse().unwrap();
    let entry = &settings["mcpServers"]["mcp"];
    let mut command = Command::new(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    let mut host = Wire::spawn(command.current_dir(&sandbox.home)).open(MODERN);
    let found = host.call("search", json!({"start": "ap"})).to_string();
    assert!(found.contains("apple") && !found.contains("apricot"), "{found}");
}

#[test]
fn its_bundle_starts_the_subcommand() {
    let sandbox = with_fruit();
    mytool(&sandbox, "--file fruit.txt mcp bundle --publisher=Tests --out-dir=out").out();
    let manifest = crate::bundle::manifest_in(&sandbox.project.join("out"));
    let args = manifest["server"]["mcp_config"]["args"].clone();
    let mut args: Vec<String> = serde_json::from_value(args).unwrap();
    // On Unix a shell comes first, which is given the program.
    args.drain(..args.iter().position(|word| word.ends_with("/mytool")).map_or(0, |nth| nth + 1));
    args[1..].sort();
    assert_eq!(args, ["mcp", "--file=${user_config.file}", "--most=${user_config.most}"]);
}

#[test]
fn what_comes_before_a_nested_server_is_kept_unless_it_would_leak() {
    let sandbox = Sandbox::new();
    let nested = |args: &str| sandbox.variant("nested", &args.split(' ').collect::<Vec<_>>());
    assert!(nested("ai mcp list --port 80").out().starts_with("fixture 80\n"));
    nested("ai mcp list").fails(2, "--port");
    let printed = nested("--profile mcp ai m install cursor --print --port 80");
    let db = format!("--db={}", sandbox.project.join("stock.db").display());
    let expected = json!(["--profile", "mcp", "ai", "m", db, "--port=80"]);
    assert_eq!(entry_args(printed, "fixture"), expected);
    for secret in ["--token made-up", "--token=made-up"] {
        let refused = nested(&format!("{secret} ai mcp install cursor --port 80"));
        refused.fails(1, "`--token` looks like a secret");
    }
    for path in [".", "absent.db"] {
        nested(&format!("--profile {path} ai mcp install cursor --print --port 80"))
            .fails(0, "written as typed");
    }
    nested("--profile a ai mcp bundle --publisher=Tests --port 80").fails(1, "leave them out");
    assert_eq!(sandbox.project.read_dir().unwrap().count(), 0);
}

#[test]
fn the_variable_of_a_programs_global_path_reaches_the_entry() {
    let sandbox = Sandbox::new();
    let args = ["ai", "mcp", "install", "vscode", "--print", "--port=80"];
    let mut command = sandbox.command("cli-fixture", &args);
    let printed = run(command.envs([("FIXTURE", "nested"), ("STOCK_DB", "env.db")]), "").json();
    let entry = &printed["servers"]["fixture"];
    assert_eq!(entry["args"], json!(["ai", "mcp", "--port=80"]));
    assert_eq!(entry["env"], json!({"STOCK_DB": sandbox.project.join("env.db")}));
}

#[test]
fn a_servers_own_commands_and_options_win_over_standard_ones() {
    let sandbox = Sandbox::new();
    let program = |args: &[&str]| sandbox.variant("commands", args);
    assert_eq!(program(&["list", "--json"]).out(), "its own list, json: true\n");
    assert!(program(&["mcp-list", "--json"]).out().starts_with("fixture 0.1.0\n"));
    assert!(program(&["call", "echo", "text=a", "--mcp-json"]).json()["content"].is_array());
    let printed = program(&["--before=a", "install", "cursor", "--print", "--json"]);
    let before = format!("--before={}", sandbox.project.join("a").display());
    assert_eq!(entry_args(printed, "fixture"), json!([before, "--json"]));

    let mut command = sandbox.command("cli-fixture", &[]);
    let mut host = Wire::spawn(command.env("FIXTURE", "commands")).open(MODERN);
    assert!(host.call("echo", json!({"text": "served"})).to_string().contains("served"));
    host.close();
    assert!(host.finish().0.success());
}

#[test]
fn run_uses_the_programs_runtime_unless_it_would_block_it() {
    let sandbox = Sandbox::new();
    assert!(sandbox.variant("async-main", &["list"]).out().starts_with("fixture true\n"));
    sandbox.variant("async-main", &[]).fails(0, "running on stdio");
    sandbox.variant("one-thread", &[]).fails(1, "await `Cli::run`");
}
