use mcp_runtime::testing::{Capability, TestClient, json};

use crate::db::{Options, set_up};
use crate::notes::Note;

/// A client of a new server, which has one note.
fn client() -> TestClient {
    let options = Options { db: ":memory:".into() };
    let mut client = TestClient::set_up(set_up(crate::server(), options)).unwrap();
    client.call("remember", json!({"text": "The tests need Redis."})).ok();
    client
}

#[test]
fn a_note_is_found_again() {
    let found: Vec<Note> = client().call("search", json!({"phrase": "redis"})).data();
    assert_eq!(found[0].text, "The tests need Redis.");
}

#[test]
fn a_note_is_kept_only_once() {
    let again = client().call("remember", json!({"text": "The tests need Redis."}));
    assert!(again.error().contains("already"));
}

#[test]
fn forgetting_takes_a_yes() {
    let mut client = client();

    let kept = client.answer(false).call("forget", json!({"id": 1}));
    assert_eq!(kept.questions(), ["Forget \"The tests need Redis.\"?"]);
    assert_eq!(client.read("note://1").text(), "The tests need Redis.");

    client.answer(true).call("forget", json!({"id": 1})).ok();
    assert_eq!(client.call("read_all", ()).text(), "There are no notes.");
}

#[test]
fn the_model_asks_if_the_host_cannot() {
    let mut client = client().without(Capability::Forms);
    assert!(client.call("forget", json!({"id": 1})).error().starts_with("Ask the user"));
    assert_eq!(client.call("forget", json!({"id": 1, "agreed": true})).text(), "Forgot note 1.");
}
