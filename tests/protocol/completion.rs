use mcp_runtime::prelude::*;
use serde_json::{Value, json};

use crate::support::{LEGACY, REVISIONS, Wire};

#[data]
enum Tone {
    Formal,
    Friendly,
    Blunt,
}

struct Repositories;

#[handlers]
impl Repositories {
    #[prompt]
    fn write(&self, tone: Option<Tone>, brief: bool, topic: String) -> String {
        format!("{topic} {brief} {}", tone.is_some())
    }

    #[resource("repo://{owner}/{name}")]
    fn repository(&self, owner: &str, #[arg(complete = Self::names)] name: &str) -> String {
        format!("{owner}/{name}")
    }

    fn names(&self, typed: &str, ctx: &Context) -> Vec<String> {
        (0..150)
            .map(|n| format!("{}-{typed}{n}", ctx.argument("owner").unwrap_or("anyone")))
            .collect()
    }
}

#[test]
fn enums_and_booleans_complete_by_themselves() {
    for revision in REVISIONS {
        let mut wire = Wire::serve(server![].with(Repositories)).open(revision);
        let mut complete = |prompt: &str, name: &str, value: &str| -> Value {
            let params = json!({"ref": {"type": "ref/prompt", "name": prompt}, "argument": {"name": name, "value": value}});
            wire.request("completion/complete", params)
        };
        assert_eq!(
            complete("write", "tone", "f")["result"]["completion"]["values"],
            json!(["Formal", "Friendly"])
        );
        assert_eq!(
            complete("write", "brief", "")["result"]["completion"]["values"],
            json!(["true", "false"])
        );
        assert_eq!(complete("write", "topic", "a")["result"]["completion"]["values"], json!([]));
        assert_eq!(complete("write", "missing", "")["error"]["code"], -32602);
        assert_eq!(complete("missing", "tone", "")["error"]["code"], -32602);
    }
}

#[test]
fn a_completer_sees_the_other_arguments_and_is_capped_at_a_hundred() {
    let params = json!({
        "ref": {"type": "ref/resource", "uri": "repo://{owner}/{name}"},
        "argument": {"name": "name", "value": "x"},
        "context": {"arguments": {"owner": "acme"}},
    });
    let completion = Wire::serve(server![].with(Repositories))
        .result("completion/complete", params)["completion"]
        .take();
    assert_eq!(
        (&completion["values"][99], &completion["values"][100]),
        (&json!("acme-x99"), &Value::Null)
    );
    assert_eq!((&completion["total"], &completion["hasMore"]), (&json!(150), &json!(true)));
}

#[test]
fn a_completer_never_runs_with_a_context_that_can_be_read_in_two_ways() {
    let arguments = r#""arguments":{"owner":"acme"}"#;
    let context = format!(r#""context":{{{arguments}}}"#);
    let mut wire = Wire::serve(server![].with(Repositories)).open(LEGACY);
    for (key, members) in [
        ("context", format!("{context},{context}")),
        ("arguments", format!(r#""context":{{{arguments},{arguments}}}"#)),
    ] {
        let subject = r#""ref":{"type":"ref/resource","uri":"repo://{owner}/{name}"}"#;
        let params = format!(r#"{{{subject},"argument":{{"name":"name","value":""}},{members}}}"#);
        let request = r#""jsonrpc":"2.0","id":9,"method":"completion/complete""#;
        wire.write(format!(r#"{{{request},"params":{params}}}"#) + "\n");
        let expected = format!("Invalid `context`: the key `{key}` appears twice.");
        assert_eq!(wire.receive()["error"], json!({"code": -32602, "message": expected}));
    }
}

/// On the reading thread, a slow function holds up the requests behind it.
#[test]
fn a_quick_completer_does_not_make_its_slow_prompt_count_as_quick() {
    fn topics(_: &str) -> Vec<String> {
        Vec::new()
    }
    #[prompt]
    fn slow(#[arg(complete = topics)] topic: &str) -> String {
        std::thread::sleep(std::time::Duration::from_millis(5));
        format!("{topic} {}", std::thread::current().name().unwrap_or_default())
    }
    let mut wire = Wire::serve(server![slow]).open(LEGACY);
    let get = json!({"name": "slow", "arguments": {"topic": "on"}});
    let argument = json!({"name": "topic", "value": ""});
    let complete = json!({"ref": {"type": "ref/prompt", "name": "slow"}, "argument": argument});
    let mut ran_on = || {
        let text = wire.result("prompts/get", get.clone())["messages"][0]["content"]["text"].take();
        wire.result("completion/complete", complete.clone());
        text
    };
    ran_on();
    assert_eq!(ran_on(), "on tokio-rt-worker");
}
