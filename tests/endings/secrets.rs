//! What a real process tells its callers, and its log, of an error.

use serde_json::json;

use crate::support::{Mock, MockReply};
use crate::{Owner, WAYS, Way};

fn reference(message: &str) -> &str {
    message.split_once("(Reference ").expect(message).1.split(' ').next().unwrap()
}

#[test]
fn a_key_in_a_url_reaches_neither_the_client_nor_the_log() {
    let service = Mock::start(|_| MockReply::new(401, "no"));
    let port = service.url.rsplit(':').next().unwrap();
    for way in WAYS {
        let mut owner = Owner::start(way);
        let called = owner.call("fetch", json!({"service": service.url}));
        let read = owner.request("resources/read", json!({"uri": format!("fetch://{port}")}));
        owner.stop();
        let log = owner.log();
        assert_eq!(log.matches("/x?q=1&api_key=[redacted])").count(), 2, "{log}");
        for message in [&called, read["error"]["message"].as_str().unwrap()] {
            assert!(!message.contains("made-up") && !log.contains("made-up"), "{message}");
            match way {
                Way::Stdio => assert!(message.contains("client error (401"), "{message}"),
                Way::Http => {
                    assert!(!message.contains("client error") && log.contains(reference(message)))
                }
            }
        }
    }
}

#[test]
fn secret_variables_and_options_are_taken_out_of_errors_and_panics() {
    for option in [&[][..], &["-k", "typed-on-the-line"]] {
        let mut owner = Owner::start_with(Way::Stdio, |command| _ = command.args(option));
        assert_eq!(
            owner.call("blurt", json!({"panic": false})),
            "[redacted] and [redacted] failed"
        );
        owner.call("blurt", json!({"panic": true}));
        owner.stop();
        let log = owner.log();
        assert_eq!(log.matches("[redacted] and [redacted] failed").count(), 2, "{log}");
    }
}

#[test]
fn the_command_line_shows_a_failure_once_with_its_causes_and_no_secret() {
    let run = |arguments: &[&str]| Owner::spawn(|command| _ = command.args(arguments)).log();
    assert_eq!(run(&["--fail-to-start"]), "error: Cannot sign in. Cause: [redacted] was refused\n");
    let log = run(&["call", "orders"]);
    assert_eq!(log.matches("shop:[redacted]@db.internal/orders: cannot read").count(), 1, "{log}");
}

#[test]
fn a_stranger_gets_the_message_and_the_log_gets_the_causes() {
    let mut owner = Owner::start(Way::Http);
    let message = owner.call("orders", json!({}));
    let reference = reference(&message);
    assert_eq!(message, format!("No orders now. (Reference {reference} in the server's log.)"));
    owner.stop();
    let log = owner.log();
    let line = log.lines().find(|line| line.contains(reference)).expect(&log);
    let causes = "postgres://shop:[redacted]@db.internal/orders: cannot read /etc/shop/client.pem";
    assert!(line.contains("ERROR") && line.contains(causes), "{line}");
}

#[test]
fn refused_arguments_stay_out_of_the_log() {
    let mut owner = Owner::start(Way::Stdio);
    assert!(owner.call("transfer", json!({"lines": "private"})).contains("private"));
    owner.request("resources/read", json!({"uri": "fetch://private"}));
    owner.stop();
    let log = owner.log();
    assert!(log.matches("a call failed").count() == 2 && !log.contains("private"), "{log}");
}

#[test]
fn a_variable_is_a_secret_by_its_name_unless_it_only_describes_one() {
    let secret = [
        ("API_KEY2", "abcd"),
        ("DBPASS", "efgh"),
        ("DOOR_PIN", "4829"),
        ("SLACK_WEBHOOK_URL", "https://a.example/T1"),
        ("SIGNING_KEY", "long-enough-to-be-one"),
    ];
    let plain = [
        ("PROJECT_KEY", "SHOP"),
        ("TOKEN_LIMIT", "4096"),
        ("MAX_TOKENS", "8192"),
        ("AUTH_URL", "https://b.example"),
        ("BYPASS", "cache"),
    ];
    let mut owner = Owner::start_with(Way::Stdio, |command| _ = command.envs(secret).envs(plain));
    let mut quote =
        |all: [(&str, &str); 5]| owner.call("quote", json!({"names": all.map(|(name, _)| name)}));
    assert_eq!(quote(secret), ["[redacted]"; 5].join(" "));
    assert_eq!(quote(plain), plain.map(|(_, value)| value).join(" "));
}

#[test]
fn a_password_that_ends_a_variable_is_masked_whole() {
    let remote = ("REMOTE", "Server=db;Password=two words");
    let mut owner = Owner::start_with(Way::Stdio, |command| _ = command.envs([remote]));
    assert_eq!(owner.call("quote", json!({"names": [remote.0]})), "Server=db;Password=[redacted]");
}

#[test]
fn a_signature_that_ends_a_connection_string_is_masked_alone() {
    let store = ("STORE", "Blob=https://a.example/;SharedAccessSignature=sv=1&sig=ABCDEFGH1234");
    let part = ("PART", "ABCDEFGH1234");
    let mut owner = Owner::start_with(Way::Stdio, |command| _ = command.envs([store, part]));
    assert_eq!(owner.call("quote", json!({"names": [part.0]})), "[redacted]");
}
