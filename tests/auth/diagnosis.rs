//! What the operator of the `hosted` example learns from its log, and from `check-auth`.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::client::Peer;
use crate::fixture::Process;
use crate::introspection::Introspector;
use crate::issuer::{Issuer, RESOURCE, merge};
use crate::setup::hosted;
use crate::support::{MODERN, example};

fn trusting(issuer: &str) -> Command {
    let mut command = hosted();
    command.env("OAUTH_ISSUER", issuer).env("PUBLIC_URL", RESOURCE);
    command
}

/// The metadata of an issuer that has all that clients need, with `changes`.
fn complete(changes: Value) -> Value {
    let metadata = json!({
        "authorization_endpoint": "http://127.0.0.1:1/authorize",
        "token_endpoint": "http://127.0.0.1:1/token",
        "registration_endpoint": "http://127.0.0.1:1/register",
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
    });
    merge(metadata, &changes)
}

fn issuer_with(changes: Value) -> Issuer {
    Issuer::with("", "/.well-known/openid-configuration", complete(changes))
}

/// Runs `check-auth`, and checks its exit code and that its output has each phrase.
#[track_caller]
fn check(command: &mut Command, input: &str, code: i32, phrases: &[&str]) -> String {
    let piped = command.arg("check-auth").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let unwrapped = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(output.status.code(), Some(code), "{text}");
    for phrase in phrases {
        assert!(unwrapped.contains(phrase), "no {phrase:?} in:\n{text}");
    }
    text
}

#[test]
fn the_log_says_once_what_came_and_what_was_expected() {
    let issuer = Issuer::start();
    let mut process = Process::spawn(&mut trusting(&issuer.url));
    let mut tokens = Vec::new();
    for number in 0..20 {
        tokens.push(format!("junk{number}"));
        tokens.push(issuer.token(json!({"aud": format!("api://default\nFORGED {number}")})));
        tokens.push(issuer.token(json!({"iss": format!("{}/", issuer.url)})));
    }
    // A kind of its own, whose warning shows that the log has caught up.
    tokens.push(issuer.token(json!({"exp": 1})));
    for token in &tokens {
        assert_eq!(Peer::new(process.address, MODERN).bearing(token).list().send().status, 401);
    }
    let mut log = Vec::new();
    while !log.ends_with(b"seconds ago") {
        log.push(process.stderr.by_ref().bytes().next().unwrap().unwrap());
    }
    let log = String::from_utf8(log).unwrap();
    assert_eq!(log.matches("WARN").count(), 4, "{log}");
    for words in [
        format!(r#"`aud` "api://default\nFORGED 0", and this server expects `aud` "{RESOURCE}""#),
        format!(r#"`iss` "{0}/", and this server expects "{0}""#, issuer.url),
        "The token is not a signed JWT. If the issuer's tokens are opaque".into(),
    ] {
        assert!(log.contains(&words), "{log}");
    }
    assert!(tokens.iter().all(|token| !log.contains(token)), "{log}");
}

#[test]
fn a_sound_set_up_passes_and_a_token_is_explained() {
    let issuer = issuer_with(json!({}));
    let run = |input: &str, code, phrases: &[&str]| {
        check(&mut trusting(&issuer.url), input, code, phrases)
    };
    let bare = run("", 0, &["register dynamically", "1 of its keys", "0 errors, 0 warnings"]);
    assert!(!bare.contains("The token"));

    let good = issuer.token(json!({"scope": "board:admin"}));
    let caller = r#"Its caller is "ann", with the scopes ["board:admin", "board:write"]"#;
    for input in [format!("\u{feff}{good}\r\n"), format!("Authorization: Bearer {good}\n")] {
        let report = run(&input, 0, &[caller, "It is accepted."]);
        assert!(good.split('.').all(|part| !report.contains(part)));
    }
    let misdirected = issuer.token(json!({"aud": null, "client_id": "app"}));
    run(
        &misdirected,
        1,
        &["401", r#"no `aud` and `client_id` "app""#, RESOURCE, "`Auth::audience_in`"],
    );
    run("opaque", 1, &["`Auth::introspection`", "1 error"]);
}

#[test]
fn what_a_client_will_miss_is_named() {
    for (changes, code, phrase) in [
        (json!({"code_challenge_methods_supported": null}), 1, "lacks `S256`"),
        (json!({"code_challenge_methods_supported": ["plain"]}), 1, "lacks `S256`"),
        (json!({"token_endpoint": null}), 1, "no `token_endpoint`"),
        (json!({"response_types_supported": ["id_token"]}), 1, "lacks `code`"),
        (json!({"registration_endpoint": null}), 0, "Register each client yourself"),
        (json!({"token_endpoint_auth_methods_supported": ["private_key_jwt"]}), 0, "lacks `none`"),
        (json!({"grant_types_supported": ["authorization_code"]}), 0, "lacks `refresh_token`"),
        (json!({"issuer": "http://127.0.0.1:1/"}), 1, "spell the issuer as its metadata does"),
        (json!({"issuer": "http://127.0.0.1:1/{tenantid}"}), 1, "`Auth::tenants`"),
        (json!({"jwks_uri": "ftp://127.0.0.1/keys"}), 1, "keys cannot be read"),
    ] {
        check(&mut trusting(&issuer_with(changes).url), "", code, &[phrase]);
    }
    let unlisted = issuer_with(json!({"scopes_supported": ["openid"]}));
    let (mut command, token) = (trusting(&unlisted.url), unlisted.token(json!({"scope": "mail"})));
    let phrases =
        ["`scopes_supported` lacks board", "403", r#"["mail"], and this server expects ["board"]"#];
    check(command.env("OAUTH_SCOPE", "board"), &token, 1, &phrases);
    let keyless = issuer_with(json!({}));
    keyless.publish([]);
    check(&mut trusting(&keyless.url), "", 1, &["has no RSA"]);
}

#[test]
fn the_credentials_for_introspection_are_tried() {
    let issuer = Introspector::start(complete(json!({})));
    let command = || {
        let mut command = trusting(&issuer.mock.url);
        command.env("OAUTH_CLIENT_ID", "board").env("OAUTH_CLIENT_SECRET", "s3cret-value");
        command
    };
    issuer.issue("hunter2", json!({}));
    let report = check(&mut command(), "hunter2", 0, &["It answers", "It is accepted."]);
    assert!(!report.contains("hunter2"));
    issuer.answer("not-a-token", 401, "");
    let report = check(&mut command(), "", 1, &["check the client id and secret"]);
    assert!(!report.contains("s3cret"));
}

#[test]
fn a_server_without_an_issuer_says_so() {
    let phrases = ["names no issuer", "every scope"];
    check(hosted().env("MCP_TOKEN", "s3cret-value"), "s3cret-value", 0, &phrases);
    check(&mut trusting("login.invalid"), "", 1, &["the issuer of `Auth`"]);
    check(&mut example("cli-fixture"), "", 1, &["no authentication to check"]);
}
