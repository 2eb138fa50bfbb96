//! The book's recipe for data for each user, as a process.

use std::process::Command;

use serde_json::json;

use crate::client::Peer;
use crate::fixture::Process;
use crate::issuer::{Issuer, RESOURCE};
use crate::office::ERAS;
use crate::support::{MODERN, Wire, example, text};

fn notebooks() -> Command {
    let mut command = example("notebooks");
    command.env_remove("OAUTH_ISSUER").env_remove("PUBLIC_URL");
    command
}

#[test]
fn each_user_sees_only_their_own_notes() {
    let issuer = Issuer::start();
    for revision in ERAS {
        let process = Process::spawn(
            notebooks().env("OAUTH_ISSUER", &issuer.url).env("PUBLIC_URL", RESOURCE),
        );
        let sign_in = |user| {
            let token = issuer.token(json!({"sub": user}));
            Peer::new(process.address, revision).bearing(&token).open()
        };
        for user in ["ann", "bob"] {
            sign_in(user).call("keep", json!({"text": format!("of {user}")})).send().result();
        }
        for user in ["ann", "bob"] {
            let (peer, own) = (sign_in(user), format!("of {user}"));
            let listed = peer.request("resources/list", json!({})).send().result();
            assert_eq!(listed["resources"], json!([{"uri": "note://0", "name": own}]));
            let read = peer.request("resources/read", json!({"uri": "note://0"})).send().result();
            assert_eq!(read["contents"][0]["text"], own);
        }
        let read = sign_in("eve").request("resources/read", json!({"uri": "note://0"}));
        assert!(read.send().reply()["error"]["message"].as_str().unwrap().contains("not found"));
    }
}

#[test]
fn there_is_a_caller_on_stdio_and_none_over_http_without_auth() {
    let mut wire = Wire::spawn(&mut notebooks()).open(MODERN);
    wire.call("keep", json!({"text": "mine"}));
    let read = wire.result("resources/read", json!({"uri": "note://0"}));
    assert_eq!(read["contents"][0]["text"], "mine");

    let process = Process::spawn(&mut notebooks());
    let call = Peer::new(process.address, MODERN).call("keep", json!({"text": "whose?"}));
    assert!(text(&call.send().result()).contains("the server has no authentication"));
}

#[test]
fn the_book_shows_the_program() {
    let page = include_str!("../../book/src/recipes/each-user.md");
    assert!(page.contains(include_str!("../../examples/notebooks.rs")));
}
