//! One handler asks in both eras.

use std::time::Duration;

use mcp_runtime::prelude::*;
use serde_json::{Value, json};

use crate::support::{LEGACY, MODERN, Wire, text};
use crate::{accept, converse, every_capability};

/// Codex refuses a form that has this comment at its root.
#[data]
#[derive(Debug)]
struct Booking {
    /// Who is coming.
    name: String,
    #[schemars(range(max = 8))]
    guests: Option<u8>,
}

/// Confirm.
#[tool]
async fn confirm(ctx: &Context) -> Result<bool> {
    ctx.confirm("Sure?").await
}

/// Fill in a form.
#[tool]
async fn book(ctx: &Context) -> Result<String> {
    let answer = ctx.ask::<Booking>("Who?").await?;
    Ok(format!("{answer:?}"))
}

/// Carry on without an answer.
#[tool]
async fn carry_on(ctx: &Context) -> String {
    format!("{:?}", ctx.confirm("Sure?").await.map_err(|error| error.missing_capability()))
}

/// Ask in the other ways, all at once.
#[tool]
async fn others(ctx: &Context) -> Result<String> {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let (page, sample, roots, form) = tokio::try_join!(
        ctx.open_url("Sign in", "https://example.com/"),
        ctx.sample("Hello", 10),
        ctx.roots(),
        ctx.ask_with_schema("How many?", schema)
    )?;
    Ok(format!("{page:?} {sample} {} {}", roots[0].uri, form.accepted().unwrap()))
}

#[resource("secret://file")]
async fn secret(ctx: &Context) -> Result<String> {
    Ok(ctx.confirm("Show it?").await?.to_string())
}

#[prompt]
async fn greet(ctx: &Context) -> Result<String> {
    Ok(ctx.ask::<Booking>("Who?").await?.accepted().ok_or("Nobody.")?.name)
}

fn asker() -> Server {
    server![confirm, book, carry_on, others, secret, greet]
}

fn eras() -> [Wire; 2] {
    [LEGACY, MODERN].map(|revision| Wire::serve(asker()).open_with(revision, every_capability()))
}

fn answered(wire: &mut Wire, tool: &str, answer: &Value) -> Value {
    converse(wire, "tools/call", json!({"name": tool}), |_| answer.clone()).0["result"].take()
}

#[test]
fn only_an_explicit_yes_confirms() {
    for mut wire in eras() {
        assert_eq!(
            text(&answered(&mut wire, "confirm", &accept(json!({"confirm": true})))),
            "true"
        );
        for answer in [
            accept(json!({"confirm": false})),
            accept(json!({"confirm": "false"})),
            accept(json!({})),
            json!({"action": "accept"}),
            json!({"action": "decline", "content": {"confirm": true}}),
            json!({"action": "cancel"}),
        ] {
            assert_eq!(text(&answered(&mut wire, "confirm", &answer)), "false", "{answer}");
        }
        assert_eq!(answered(&mut wire, "confirm", &json!({"action": "yes"}))["isError"], true);
    }
}

#[test]
fn a_form_is_typed_and_declining_is_no_error() {
    for mut wire in eras() {
        let filled = answered(&mut wire, "book", &accept(json!({"name": "A", "guests": "2"})));
        assert_eq!(text(&filled), r#"Accepted(Booking { name: "A", guests: Some(2) })"#);
        assert_eq!(text(&answered(&mut wire, "book", &json!({"action": "decline"}))), "Declined");
        assert_eq!(text(&answered(&mut wire, "book", &json!({"action": "cancel"}))), "Dismissed");
        let misfit = answered(&mut wire, "book", &accept(json!({"name": "A", "guests": 9})));
        assert!(misfit["isError"] == true && text(&misfit).contains("guests"));
    }
}

#[test]
fn a_forms_root_has_nothing_that_hosts_refuse() {
    let [_, mut wire] = eras();
    let (_, questions) =
        converse(&mut wire, "tools/call", json!({"name": "book"}), |_| json!({"action": "cancel"}));
    let form = questions[0]["params"]["requestedSchema"].as_object().unwrap();
    let mut keywords: Vec<_> = form.keys().collect();
    keywords.sort();
    assert_eq!(keywords, ["properties", "required", "type"]);
}

#[test]
fn joined_questions_of_every_kind_go_out_together() {
    let answer = |question: &Value| match (
        question["method"].as_str().unwrap(),
        question["params"]["mode"].as_str(),
    ) {
        ("roots/list", _) => json!({"roots": [{"uri": "file:///project"}]}),
        ("sampling/createMessage", _) => {
            json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hi"}})
        }
        (_, Some("url")) => json!({"action": "accept"}),
        _ => accept(json!({"n": 3})),
    };
    for (mut wire, rounds) in eras().into_iter().zip([0, 1]) {
        let (reply, questions) =
            converse(&mut wire, "tools/call", json!({"name": "others"}), answer);
        assert_eq!(text(&reply["result"]), r#"Accepted(()) Hi file:///project {"n":3}"#);
        assert_eq!((questions.len(), wire.notices.len()), (4, rounds));
    }
}

#[test]
fn resources_and_prompts_ask_too() {
    for mut wire in eras() {
        let answer = |_: &Value| accept(json!({"confirm": true, "name": "A"}));
        let (read, _) =
            converse(&mut wire, "resources/read", json!({"uri": "secret://file"}), answer);
        assert_eq!(read["result"]["contents"][0]["text"], "true");
        let (prompt, _) = converse(&mut wire, "prompts/get", json!({"name": "greet"}), answer);
        assert_eq!(prompt["result"]["messages"][0]["content"]["text"], "A");
    }
}

#[test]
fn a_client_without_the_capability_gets_an_error_at_once() {
    for (revision, declared) in [
        (LEGACY, json!({})),
        (LEGACY, json!({"elicitation": {"url": {}}})),
        ("2025-03-26", every_capability()),
    ] {
        let result = Wire::serve(asker()).open_with(revision, declared).call("confirm", json!({}));
        assert!(result["isError"] == true && text(&result).contains("elicitation"));
    }
    let mut modern = Wire::serve(asker());
    let error = modern.request("tools/call", json!({"name": "confirm"}))["error"].take();
    assert_eq!(
        (&error["code"], &error["data"]),
        (&json!(-32021), &json!({"requiredCapabilities": {"elicitation": {"form": {}}}}))
    );
    assert_eq!(text(&modern.call("carry_on", json!({}))), "Err(Some(Forms))");
}

#[test]
fn a_request_to_the_client_never_waits_for_ever() {
    let ask = |server: Server| {
        let mut wire = Wire::serve(server).open_with(LEGACY, every_capability());
        wire.start("tools/call", json!({"name": "confirm"}));
        let question = wire.receive();
        (wire, question["id"].clone())
    };
    let (mut wire, id) =
        ask(asker().limits(|limits| limits.answer_time = Duration::from_millis(50)));
    assert_eq!(wire.receive()["params"], json!({"requestId": id}), "the question is withdrawn");
    assert!(text(&wire.receive()["result"]).contains("no answer"));

    let (mut wire, id) = ask(asker());
    wire.send(
        &json!({"jsonrpc": "2.0", "id": id, "error": {"code": -1, "message": "No display."}}),
    );
    assert!(text(&wire.receive()["result"]).contains("No display."));

    let (mut wire, _) = ask(asker());
    assert!(text(&wire.close()[0]["result"]).contains("ended before"));
}
