//! The schemas of elicitation forms.

use mcp_runtime::prelude::*;
use mcp_runtime::{Argument, Tool};
use serde::Serialize;
use serde_json::{Value, json};

use crate::support::{LEGACY, Wire, text};
use crate::types::{Colour, Node, Op, Order};

/// Starts a call that asks for a `T`, and gives the first message that comes back.
pub fn ask<T: Argument + Serialize>() -> (Wire, Value) {
    let tool = Tool::new("t", |_, ctx: Context| async move {
        Ok(serde_json::to_string(&ctx.ask::<T>("Sure?").await?.accepted())?)
    });
    let server = Server::new("test", "1").with(tool.description("Asks."));
    let mut wire = Wire::serve(server).open_with(LEGACY, json!({"elicitation": {}}));
    wire.start("tools/call", json!({"name": "t"}));
    let message = wire.receive();
    (wire, message)
}

/// # Booking
/// A doc comment, which must not reach the root.
#[data]
struct Booking {
    /// # Guests
    /// How many are coming.
    #[schemars(range(min = 1, max = 8))]
    guests: u32,
    #[schemars(email, pattern("@"))]
    email: Option<String>,
    on: jiff::civil::Date,
    #[serde(default)]
    outside: bool,
    colour: Option<Colour>,
    order: Order,
    #[serde(default)]
    extras: Vec<Colour>,
}

#[test]
fn a_form_is_flat_and_has_only_the_keywords_of_forms() {
    let colours = json!({"type": "string", "enum": ["Red", "Green"]});
    let orders = json!([{"const": "new", "title": "latest first"}, {"const": "old", "title": "earliest first"}]);
    let expected = json!({"type": "object", "required": ["guests", "on", "order"], "properties": {
        "guests": {"type": "integer", "title": "Guests", "description": "How many are coming.", "minimum": 1, "maximum": 8},
        "email": {"type": "string", "format": "email", "description": r#"Must match "@"."#},
        "on": {"type": "string", "format": "date"},
        "outside": {"type": "boolean", "default": false},
        "colour": colours,
        "order": {"type": "string", "oneOf": orders},
        "extras": {"type": "array", "items": colours, "default": []},
    }});
    assert_eq!(ask::<Booking>().1["params"]["requestedSchema"], expected);
}

/// A gateway that reads the last of two keys would see a refusal where we saw consent.
#[test]
fn an_answer_needs_exactly_one_action() {
    for result in [r#"{"action":"accept","action":"decline"}"#, "{}", r#"{"action":"yes"}"#] {
        let (mut wire, question) = ask::<Booking>();
        wire.write(
            format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, question["id"]) + "\n",
        );
        assert!(text(&wire.receive()["result"]).contains("it needs one `action`"), "{result}");
    }
}

/// Read as no content at all, it would pass for an answer that takes every default.
#[test]
fn an_answer_may_leave_its_content_out_but_not_repeat_it() {
    #[data]
    struct Scope {
        #[serde(default)]
        only_drafts: bool,
    }

    let answer = |members: &str| {
        let (mut wire, question) = ask::<Scope>();
        let (id, result) = (&question["id"], format!(r#"{{"action":"accept"{members}}}"#));
        wire.write(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#) + "\n");
        text(&wire.receive()["result"]).to_owned()
    };
    let content = r#","content":{"only_drafts":true}"#;
    assert_eq!(answer(content), r#"{"only_drafts":true}"#);
    for absent in ["", r#","content":null"#] {
        assert_eq!(answer(absent), r#"{"only_drafts":false}"#);
    }
    for repeated in [content.repeat(2), format!(r#"{content},"content":null"#)] {
        assert!(answer(&repeated).contains("the key `content` appears twice"), "{repeated}");
    }
}

#[test]
fn an_answer_is_converted_and_checked_like_arguments() {
    let answer = |guests: &str| {
        let (mut wire, question) = ask::<Booking>();
        let content = json!({"guests": guests, "email": "", "on": "2030-01-02", "order": "new"});
        wire.send(&json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept", "content": content}}));
        text(&wire.receive()["result"]).to_owned()
    };
    assert!(answer("2").starts_with(r#"{"guests":2,"email":null,"#));
    assert!(answer("9").contains("`guests`: expected an integer from 1 to 8, got 9"));
}

#[test]
fn what_a_form_cannot_hold_is_explained() {
    assert!(text(&ask::<Node>().1["result"]).contains("a form cannot hold the field `kids`"));
    for (_, reply) in [ask::<String>(), ask::<Op>()] {
        assert!(text(&reply["result"]).contains("a form is a struct with named fields"));
    }
}
