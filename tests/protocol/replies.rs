//! Replies that some clients would hang up on, split, or refuse.

use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::testing::{Notification, TestClient};
use mcp_runtime::{Level, Resource};
use serde_json::json;

use crate::support::{LEGACY, MODERN, Wire, text};

#[data]
struct Page {
    text: String,
}

/// Give structured text of this many KiB.
#[tool]
fn page(kib: usize) -> Page {
    Page { text: "x".repeat(kib << 10) }
}

/// Text of this many KiB.
#[resource("page://{kib}")]
fn stored(kib: usize) -> String {
    page(kib).text
}

/// Repeat a text in a log message and in the result.
#[tool]
fn echo(text: &str, ctx: &Context) -> String {
    ctx.log(Level::Error, text);
    text.into()
}

#[test]
fn a_reply_past_ten_mebibytes_loses_its_text_copy_and_then_fails_alone() {
    let mut wire = Wire::serve(server![page, stored]);
    let result = wire.call("page", json!({"kib": 5300}));
    assert_eq!(result["structuredContent"]["text"].as_str().unwrap().len(), 5300 << 10);
    assert!(text(&result).contains("too large to repeat") && result.get("isError").is_none());

    let result = wire.call("page", json!({"kib": 10_200}));
    assert!(result["isError"] == true && text(&result).starts_with("The tool did run"), "{result}");
    let refusal = wire.request("resources/read", json!({"uri": "page://10200"}));
    assert!(refusal["error"]["message"].as_str().unwrap().contains("Limits::reply_size"));
    assert_eq!(text(&wire.call("page", json!({"kib": 0}))), r#"{"text":""}"#);
}

#[test]
fn no_message_passes_a_limit_that_is_set() {
    let limited = || server![page, echo].limits(|limits| limits.reply_size = Some(8192));
    let mut wire = Wire::serve(limited()).open("2025-03-26");
    let call = |name, arguments| json!({"name": name, "arguments": arguments});
    // Escapes count: this text is 6,000 bytes long, and 12,000 on the wire.
    wire.start("tools/call", call("echo", json!({"text": "\u{2028}".repeat(2000)})));
    assert!(text(&wire.receive()["result"]).starts_with("The tool did run"));

    let batch = [5, 5, 1].map(|kib| wire.message("tools/call", call("page", json!({"kib": kib}))));
    wire.send(&json!(batch));
    let replies = wire.receive_line().unwrap();
    assert!(replies.len() <= 8192 && replies.matches("The tool did run").count() == 2, "{replies}");

    let mut stranger = TestClient::new(limited()).caller(None);
    assert!(stranger.call("page", json!({"kib": 9})).error().contains("Limits::reply_size"));
}

#[test]
fn characters_that_end_a_line_for_some_clients_are_escaped() {
    let mut wire = Wire::serve(server![echo]).open(LEGACY);
    let sent = "a\u{2028}b\u{2029}\u{85}c…\u{a0}";
    wire.start("tools/call", json!({"name": "echo", "arguments": {"text": sent}}));
    for _log_and_reply in 0..2 {
        let line = wire.receive_line().unwrap();
        assert!(line.contains("\"a\\u2028b\\u2029\\u0085c…\u{a0}\""), "{line}");
    }
}

#[test]
fn empty_text_makes_no_block_and_no_message() {
    /// Give an empty block beside another.
    #[tool]
    fn blocks() -> Vec<Content> {
        vec!["".into(), " ".into()]
    }
    /// Give an empty message beside another.
    #[prompt]
    fn messages() -> Vec<Message> {
        vec![Message::user(""), Message::user("Hello.")]
    }
    let mut client = TestClient::new(server![echo, blocks, messages]);
    assert_eq!(client.call("echo", json!({"text": ""})).json()["content"], json!([]));
    assert_eq!(client.call("blocks", ()).json()["content"], json!([{"type": "text", "text": " "}]));
    assert_eq!(client.prompt("messages", ()).json()["messages"].as_array().unwrap().len(), 1);
}

#[test]
fn a_scheme_matches_in_any_case() {
    /// A summary.
    #[resource("TeamWiki://summary")]
    fn summary(ctx: &Context) -> &'static str {
        ctx.server().resource_changed("TeamWiki://summary");
        "all well"
    }
    /// A page.
    #[resource("TeamWiki://page/{Name}")]
    #[allow(non_snake_case)]
    fn wiki(Name: String) -> String {
        Name
    }
    for mut client in TestClient::both_eras(|| server![summary, wiki]) {
        client.subscribe("teamwiki://summary");
        assert_eq!(client.read("teamwiki://summary").text(), "all well");
        client.wait_for(Notification::ResourceChanged("teamwiki://summary".into()));
        assert_eq!(client.read("TEAMWIKI://page/Home").text(), "Home");
    }
}

#[test]
fn what_is_not_a_uri_never_goes_out_as_one() {
    /// Embed and link a name.
    #[tool]
    fn attach(name: &str) -> Vec<Content> {
        vec![Contents::text(name, "x").into(), Link::new(name, "x").into()]
    }
    let cases = [
        ("March report.txt", "attachment:March%20report.txt"),
        ("", "attachment:"),
        ("/srv/50% #1.txt", "file:///srv/50%25%20%231.txt"),
        (r"C:\Reports\é.txt", "file:///C:/Reports/%C3%A9.txt"),
        ("file:///a b/100%/%41|", "file:///a%20b/100%25/%41%7C"),
        ("https://", "attachment:https://"),
        ("http://h:port/", "attachment:http://h:port/"),
        ("http://[::1]/a b", "http://[::1]/a%20b"),
        ("x://[::1]/a?b=c#d", "x://[::1]/a?b=c#d"),
    ];
    let mut client = TestClient::new(server![attach]);
    for (name, uri) in cases {
        let result = client.call("attach", json!({"name": name}));
        let content = &result.json()["content"];
        assert_eq!([&content[0]["resource"]["uri"], &content[1]["uri"]], [uri, uri]);
        url::Url::parse(uri).unwrap();
    }
}

#[test]
fn the_latest_progress_arrives_after_a_flood() {
    /// Report quickly, and then wait or return.
    #[tool]
    async fn flood(wait: bool, ctx: &Context) {
        (1..=150).for_each(|done| ctx.progress_with(done, None, &format!("step {done}")));
        if wait {
            tokio::time::sleep(Duration::from_secs(600)).await;
        }
    }
    for wait in [true, false] {
        let mut wire = Wire::serve(server![flood]);
        let meta = json!({"progressToken": 1});
        let id = wire.start(
            "tools/call",
            json!({"name": "flood", "arguments": {"wait": wait}, "_meta": meta}),
        );
        loop {
            let message = wire.receive();
            assert_eq!(message["method"], "notifications/progress", "{message}");
            if message["params"]["progress"] == 150 {
                break assert_eq!(message["params"]["message"], "step 150");
            }
        }
        wire.notify("notifications/cancelled", json!({"requestId": id}));
    }
}

#[test]
fn a_server_that_can_add_items_declares_every_kind() {
    /// Add a resource.
    #[tool]
    fn grow(ctx: &Context) -> Result<()> {
        Ok(ctx.server().add(Resource::blocking("new://one", |_, _| Ok("new")))?)
    }
    for revision in [LEGACY, MODERN] {
        let introduction = Wire::serve(server![grow]).open(revision).introduce();
        for kind in ["tools", "resources", "prompts"] {
            assert_eq!(introduction["result"]["capabilities"][kind]["listChanged"], true);
        }
    }
}

#[test]
fn a_subscription_acknowledges_only_what_the_server_declares() {
    let asked = json!({"toolsListChanged": true, "promptsListChanged": true, "resourceSubscriptions": ["a://b"]});
    for (server, acknowledged) in [(server![page], json!({})), (server![echo], asked.clone())] {
        let mut wire = Wire::serve(server);
        wire.start("subscriptions/listen", json!({"notifications": asked}));
        assert_eq!(wire.receive()["params"]["notifications"], acknowledged);
    }
}

/// Long text is escaped in pieces, whose ends may fall beside any kind of character.
#[test]
fn any_text_arrives_as_it_was_returned() {
    /// Give the text back.
    #[tool]
    fn echo(text: String) -> String {
        text
    }
    let characters = ['a', '"', '\\', '\n', '\0', '\u{7f}', 'é', '\u{2028}', '日', '🦀'];
    let (mut random, mut wire) = (fastrand::Rng::with_seed(7), Wire::serve(server![echo]));
    for _ in 0..150 {
        let (length, kinds) = (random.usize(1..5000), random.usize(1..=characters.len()));
        let sent: String = (0..length).map(|_| characters[random.usize(..kinds)]).collect();
        assert_eq!(wire.call("echo", json!({"text": sent}))["content"][0]["text"], sent);
    }
}
