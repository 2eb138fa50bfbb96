//! The variables that `install` gives a server, and those that its trial start gets.

use serde_json::{Value, json};

use crate::install::{entry, file};
use crate::{Run, Sandbox, read, run, write};

/// Installs a variant of the fixture, from a shell that has these variables.
fn install(sandbox: &Sandbox, variant: &str, args: &[&str], shell: &[(&str, &str)]) -> Run {
    let chosen = format!("--env=FIXTURE={variant}");
    let mut command = sandbox.command("cli-fixture", &[&["install", &chosen], args].concat());
    run(command.env("FIXTURE", variant).envs(shell.iter().copied()), "")
}

const PASS: &[(&str, &str)] = &[("ZOO", "hunter2")];

#[test]
fn the_trial_start_gets_only_what_the_host_passes_on() {
    let sandbox = Sandbox::new();
    let needy = |args: &[&str]| {
        install(&sandbox, "", &[args, &["--label=needs-variable"]].concat(), &[("NEEDED", "1")])
    };
    for host in ["claude-desktop", "vscode", "cursor", "zed", "codex"] {
        needy(&[host]).fails(1, "NEEDED is not set");
        assert_eq!(needy(&[host, "--env=NEEDED"]).err, "", "{host}");
        // The entry has it from now on.
        assert_eq!(needy(&[host]).err, "", "{host}");
    }
    for host in ["claude-code", "gemini", "opencode", "copilot"] {
        assert_eq!(needy(&[host]).err, "", "{host}");
    }
}

#[test]
fn a_required_options_variable_is_carried_over_as_a_secret() {
    for (host, expected) in [
        ("claude-code", r#""ZOO": "${ZOO}""#),
        ("cursor", r#""ZOO": "${env:ZOO}""#),
        ("opencode", r#""ZOO": "{env:ZOO}""#),
        ("codex", r#"env_vars = ["ZOO"]"#),
    ] {
        for shell in [PASS, &[]] {
            let sandbox = Sandbox::new();
            let report = install(&sandbox, "keyed", &[host], shell);
            assert!(report.out().contains("Your pass to"), "{report:?}");
            let untried = "warning: the server was not tried, as ZOO is not set here\n";
            assert_eq!(report.err, if shell.is_empty() { untried } else { "" });
            let settings = read(&file(&sandbox, &[host]));
            assert!(settings.contains(expected) && !settings.contains("hunter2"), "{settings}");
        }
    }
}

#[test]
fn a_host_without_variables_gets_the_value_in_the_users_own_file() {
    let sandbox = Sandbox::new();
    install(&sandbox, "keyed", &["zed"], PASS).fails(1, "`ZOO` looks like a secret");
    install(&sandbox, "keyed", &["zed", "--user"], &[]).fails(1, "the gate) is not set here");
    for shell in [PASS, &[]] {
        assert!(!install(&sandbox, "keyed", &["zed", "--user"], shell).out().contains("hunter2"));
        assert!(read(&file(&sandbox, &["zed", "--user"])).contains(r#""ZOO": "hunter2""#));
    }
    install(&sandbox, "keyed", &["claude-desktop", "--env=ZOO=typed"], &[]).out();
    assert!(read(&file(&sandbox, &["claude-desktop"])).contains(r#""ZOO": "typed""#));
}

#[test]
fn vs_code_asks_for_it_in_the_words_of_its_doc_comment() {
    let sandbox = Sandbox::new();
    let path = file(&sandbox, &["vscode"]);
    install(&sandbox, "keyed", &["vscode"], PASS).out();
    let settings: Value = read(&path).parse().unwrap();
    let description = "Your pass to the zoo, which is printed on the back of the ticket that you \
                       were given at the gate";
    let input = json!({
        "type": "promptString", "id": "fixture.ZOO", "description": description, "password": true
    });
    assert_eq!(settings["inputs"], json!([input]));
    assert_eq!(settings["servers"]["fixture"]["env"]["ZOO"], "${input:fixture.ZOO}");

    for original in [
        r#"{"servers": {"b": {}}}"#,
        r#"{"inputs": [{"id": "mine"}, 1], "servers": {"b": {}}}"#,
        "{\r\n\t\"inputs\": [\r\n\t\t// Mine.\r\n\t\t{\"id\": \"mine\"}, // Too.\r\n\t],\r\n}",
    ] {
        write(&path, original);
        install(&sandbox, "keyed", &["vscode"], PASS).out();
        assert!(install(&sandbox, "keyed", &["vscode"], PASS).out().contains("is already in"));
        assert_eq!(read(&path).matches("promptString").count(), 1);
        sandbox.fixture(&["uninstall", "vscode"]).out();
        assert_eq!(read(&path), original);
    }
}

#[test]
fn the_users_own_way_to_give_a_variable_is_kept() {
    let sandbox = Sandbox::new();
    let path = file(&sandbox, &["vscode"]);
    let env = json!({"FIXTURE": "keyed", "ZOO": "${env:MY_PASS}"});
    write(
        &path,
        json!({"servers": {"fixture": {"command": "cli-fixture", "env": env}}}).to_string(),
    );
    install(&sandbox, "keyed", &["vscode"], PASS).out();
    assert_eq!(entry(&read(&path), "servers")["env"], env);
    assert!(!read(&path).contains("inputs"));
}

#[test]
fn a_path_is_carried_in_full_and_an_optional_secret_only_if_named() {
    let sandbox = Sandbox::new();
    let shell = [("ATLAS", "atlas"), ("ZOO_TOKEN", "hunter2")];
    let report = install(&sandbox, "placed", &["zed", "--env=CACHE=mine"], &shell);
    report.fails(0, "`--env ZOO_TOKEN`");
    let entry = entry(&read(&file(&sandbox, &["zed"])), "context_servers");
    let [atlas, cache] = ["atlas", "mine"].map(|name| sandbox.project.join(name));
    assert_eq!(entry["env"], json!({"FIXTURE": "placed", "ATLAS": atlas, "CACHE": cache}));
    // The default would win over the variable.
    assert_eq!(entry["args"], json!([]));
}

#[test]
fn a_stored_value_is_replaced_only_if_its_variable_is_named() {
    let sandbox = Sandbox::new();
    let stored = || entry(&read(&file(&sandbox, &["claude-desktop"])), "mcpServers");
    install(&sandbox, "keyed", &["claude-desktop"], &[("ZOO", "prod")]).out();
    install(&sandbox, "keyed", &["claude-desktop", "--volume=high"], &[("ZOO", "test")])
        .fails(0, "the entry keeps its own. To replace it: `--env ZOO`");
    assert_eq!(stored()["env"]["ZOO"], "prod");
    install(&sandbox, "keyed", &["claude-desktop", "--env=ZOO"], &[("ZOO", "test")]).out();
    assert_eq!(stored()["env"]["ZOO"], "test");

    for shell in [&[("ATLAS", "atlas"), ("CACHE", "mine")][..], &[]] {
        install(&sandbox, "placed", &["claude-desktop"], shell).out();
        assert_eq!(stored()["env"]["CACHE"], json!(sandbox.project.join("mine")));
        assert_eq!(stored()["args"], json!([]), "the default would win over the variable");
    }
}

#[test]
fn text_that_may_be_a_secret_is_named_and_not_carried() {
    let shell = [("ZOO", "hunter2"), ("VOLUME", "deafening")];
    let printed = install(&Sandbox::new(), "keyed", &["cursor", "--print"], &shell);
    printed.fails(0, "VOLUME is set here, and not in the entry");
    assert!(!printed.out().contains("deafening"));
}

#[test]
fn the_advice_for_a_missing_key_is_not_masked() {
    install(&Sandbox::new(), "", &["zed", "--env=MISSING_API_KEY"], &[])
        .fails(1, "set it, or use `--env KEY=VALUE`");
}

#[test]
fn the_help_does_not_show_a_secret_variable() {
    let mut command = Sandbox::new().command("cli-fixture", &["--help"]);
    command.current_dir(".").envs([("FIXTURE", "placed"), ("ZOO_TOKEN", "hunter2")]);
    let help = run(&mut command, "");
    assert!(help.out().contains("ZOO_TOKEN") && !help.out().contains("hunter2"), "{help:?}");
}
