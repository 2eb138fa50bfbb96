//! Every command takes the same options for secrets, whatever they are called.

use serde_json::json;

use crate::bundle::manifest_in;
use crate::{Run, Sandbox, read, run};

const LICENCE: &str = "ZQ81-77AB-9921";

fn shop(sandbox: &Sandbox, args: &str, shell: &[(&str, &str)]) -> Run {
    let mut command = sandbox.command("cli-fixture", &args.split(' ').collect::<Vec<_>>());
    command.envs([("FIXTURE", "shop"), ("SHOP_LICENCE", LICENCE)]);
    run(command.envs(shell.iter().copied()), "")
}

#[test]
fn an_options_variable_is_not_shared_under_a_harmless_name() {
    let sandbox = Sandbox::new();
    for args in [
        "bundle --publisher=Tests --env=SHOP_LICENCE=#",
        "install claude-code --licence=#",
        "install gemini --env=SHOP_LICENCE=#",
        "install gemini --site=#",
        "install gemini --site=https://example.org/hooks/#",
        "install gemini --site=https://example.org --env=SHOP_SITE=#",
        "install gemini --door=https://example.org",
    ] {
        let refused = shop(&sandbox, &args.replace('#', LICENCE), &[]);
        refused.fails(1, "looks like a secret");
        assert!(!refused.err.contains(LICENCE), "{refused:?}");
    }
    assert_eq!(sandbox.project.read_dir().unwrap().count(), 0);
    for args in ["install cursor --user --env=FIXTURE=shop --licence=#", "--help"] {
        assert!(!shop(&sandbox, &args.replace('#', LICENCE), &[]).out().contains(LICENCE));
    }
    let harmless = "--site=https://example.org/v1 --seats=5 --region=us";
    shop(&sandbox, &format!("install cursor --env=FIXTURE=shop {harmless}"), &[]).out();
}

#[test]
fn errors_and_the_record_lose_it_and_keep_what_is_harmless() {
    let sandbox = Sandbox::new();
    let harmless = [("SHOP_SITE", "https://example.org/v1"), ("SHOP_REGION", "ap-southeast-2")];
    let shell = [&harmless[..], &[("SHOP_DOOR", "sesame")]].concat();
    assert!(shop(&sandbox, "call show fail=false --record=file", &shell).out().contains(LICENCE));
    let failed = shop(&sandbox, "call show fail=true --json", &shell).json().to_string();
    for text in [failed, read(&sandbox.project.join("file"))] {
        assert!(!text.contains(LICENCE) && !text.contains("sesame"), "{text}");
        assert!(harmless.iter().all(|(_, value)| text.contains(value)), "{text}");
    }
}

#[test]
fn the_authors_shell_does_not_change_a_bundles_settings() {
    let [plain, changed] = [&[][..], &[("SHOP_REGION", "sk-us")]].map(|shell| {
        let sandbox = Sandbox::new();
        shop(&sandbox, "bundle --publisher=Tests --no-npm --env=FIXTURE=shop", shell).out();
        manifest_in(&sandbox.project)
    });
    assert_eq!(plain["user_config"]["region"]["default"], json!("eu"));
    assert_eq!(plain, changed);
}

#[test]
fn a_token_in_place_of_a_variables_name_is_refused_and_not_repeated() {
    let sandbox = Sandbox::new();
    for command in [
        "install cursor --url=https://example.org/mcp --bearer-env",
        "install cursor --env",
        "bundle --publisher=Tests --env",
    ] {
        for token in [
            "0123456789abcdef0123456789abcdef",
            "abcdef0123456789abcdef0123456789",
            "JBSWY3DPEHPK3PXP",
            "key_aBcDeFgHiJk",
            "dGhlIHNlY3JldA==",
        ] {
            let refused = shop(&sandbox, &format!("{command} {token}"), &[]);
            refused.fails(1, "takes the name of a variable");
            assert!(!refused.err.contains(&token[..8]), "{refused:?}");
        }
    }
    assert_eq!(sandbox.project.read_dir().unwrap().count(), 0);
    for name in ["AUTH0_AUTHENTICATION_TOKEN", "notes_token", "myNotesToken"] {
        let args = format!("install cursor --url=https://example.org/mcp --bearer-env={name}");
        shop(&sandbox, &args, &[("myNotesToken", "set")]).out();
    }
}
