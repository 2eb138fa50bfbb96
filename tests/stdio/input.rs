//! A bad line costs only that line.

use mcp_runtime::prelude::*;
use serde_json::{Value, json};

use crate::support::{LEGACY, Wire, text};
use crate::{assert_serving, bench};

/// Give the text back.
#[tool]
fn echo(text: String) -> String {
    text
}

/// Take anything.
#[tool]
fn take(value: Value) -> bool {
    value.is_null()
}

#[test]
fn garbage_is_skipped_and_a_line_from_windows_is_served() {
    let mut wire = bench();
    wire.write(b"hello\n\xFF\n\n  \r\n42\n[\n{\n\xEF\xBB\xBF{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\r\n");
    assert_eq!(wire.receive_line().unwrap(), r#"{"jsonrpc":"2.0","id":1,"result":{}}"#);
    assert!(wire.close().is_empty());
    let (status, log) = wire.finish();
    assert!(status.success());
    assert!(
        log.contains("WARN") && log.contains("not UTF-8"),
        "warnings show without set-up: {log}"
    );
}

#[test]
fn a_flood_of_garbage_does_not_flood_the_log() {
    let mut wire = bench();
    wire.write("garbage\n".repeat(5000));
    assert_serving(&mut wire);
    wire.close();
    assert!(wire.finish().1.lines().count() < 30);
}

#[test]
fn any_request_whose_id_can_be_read_is_answered() {
    let deep = format!(
        r#"{{"jsonrpc":"2.0","method":"ping","params":{{"x":{}{}}},"id":7}}"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let cases: [(&[u8], i64); 14] = [
        (br#"{"jsonrpc":"2.0","id":7,"method":"ping""#, -32700),
        (br#"{"jsonrpc":"2.0","method":"ping","params":{"a":tru},"id":7}"#, -32700),
        (br#"{"jsonrpc":"2.0","id":7,"method":"ping"} trailing"#, -32700),
        (br#"{"jsonrpc":"2.0","id":7,"method":"ping",}"#, -32700),
        (b"{\"jsonrpc\":\"2.0\",\"method\":\"p\xFFng\", \"id\" : 7 }", -32700),
        (br#"{"id":7,"method":"ping"}"#, -32600),
        (br#"{"jsonrpc":"1.0","id":7,"method":"ping"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":7}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":7,"method":5}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":7,"Method":"ping"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":7,"method":"ping","params":[1]}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":7,"method":"ping","m\u0065thod":"tools/list"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"add","name":"panic"}}"#, -32600),
        (deep.as_bytes(), -32600),
    ];
    let mut wire = bench().open(LEGACY);
    for (line, code) in cases {
        wire.write([line, b"\n"].concat());
        let reply = wire.receive();
        assert_eq!(
            (&reply["id"], &reply["error"]["code"]),
            (&json!(7), &json!(code)),
            "{:.100}",
            String::from_utf8_lossy(line)
        );
    }
    assert_serving(&mut wire);
}

#[test]
fn responses_and_notifications_are_never_answered() {
    let mut wire = bench().open(LEGACY);
    wire.write(
        r#"{"jsonrpc":"2.0","id":1,"result":{}}
{"jsonrpc":"2.0","id":1,"error":{"code":-32700,"message":"no"}}
{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"no"}}
{"id":1,"error":{"code":-32700,
{"jsonrpc":"2.0","method":"notifications/unheard-of"}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":{}}}
{"jsonrpc":"2.0","method":"ping","id":12
"#,
    );
    assert_eq!(wire.close(), [] as [Value; 0]);
}

#[test]
fn ids_come_back_exactly() {
    let mut wire = bench();
    for id in ["0", "-1", r#""""#, r#""a\"\u00e9""#, "18446744073709551617"] {
        wire.write(format!("{{\"id\": {id} ,\"jsonrpc\":\"2.0\",\"method\":\"ping\"}}\n"));
        assert_eq!(
            wire.receive_line().unwrap(),
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#)
        );
    }
}

#[test]
fn the_size_limit_counts_bytes_exactly() {
    let mut wire =
        Wire::serve(server![echo].limits(|limits| limits.message_size = 1000)).open(LEGACY);
    let line = |size: usize| {
        let frame = r#"{"method":"tools/call","params":{"name":"echo","arguments":{"text":"@"}},"jsonrpc":"2.0","id":9}"#;
        frame.replace('@', &"x".repeat(size + 1 - frame.len()))
    };
    for end in ["\n", "\r\n"] {
        wire.write(line(1000) + end);
        assert!(text(&wire.receive()["result"]).starts_with("xxx"));
        wire.write(line(1001) + end);
        let refusal = wire.receive();
        assert_eq!(refusal["id"], 9);
        assert!(refusal["error"]["message"].as_str().unwrap().contains("message_size"));
    }
}

#[test]
fn the_nesting_limit_counts_levels_exactly() {
    let mut wire = Wire::serve(server![take].limits(|limits| limits.nesting = 10));
    // The envelope, `params` and `arguments` are three of the levels.
    let nested = |levels: usize| {
        format!(r#"{{"value":{}"[[[\"[["{}}}"#, "[".repeat(levels), "]".repeat(levels))
    };
    assert_eq!(text(&wire.call_raw("take", &nested(7))["result"]), "false");
    assert!(
        wire.call_raw("take", &nested(8))["error"]["message"].as_str().unwrap().contains("nesting")
    );
}

#[test]
fn a_300_megabyte_line_is_refused_in_little_memory() {
    let mut wire = bench().open(LEGACY);
    wire.write(r#"{"method":"tools/call","params":{"name":"echo","arguments":{"id":1,"text":""#);
    let megabyte = "x".repeat(1_000_000);
    (0..300).for_each(|_| wire.write(&megabyte));
    wire.write("\\\"\"}},\"jsonrpc\":\"2.0\",\"id\":\"big\"}\n");
    let refusal = wire.receive();
    assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!("big"), &json!(-32600)));
    assert_serving(&mut wire);
    #[cfg(target_os = "linux")]
    {
        let peak = crate::peak_megabytes(wire.process_id());
        println!("peak memory: {peak} MB");
        assert!(peak < 100);
    }
}

/// Key order, spacing and the places where writes are split make no difference.
#[test]
fn any_spelling_of_a_request_gives_the_same_reply() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut wire = Wire::serve(server![echo]);
    for _ in 0..500 {
        let sample: String = (0..random.usize(..40))
            .map(|_| random.choice("a\"\\\n{}[],:é😀\u{0}".chars().collect::<Vec<_>>()).unwrap())
            .collect();
        let message = wire.message(
            "tools/call",
            json!({"name": "echo", "arguments": {"text": sample}, "extra": [{"id": 0}]}),
        );
        let line = (scramble(&message, &mut random) + "\n").into_bytes();
        let (first, second) = line.split_at(random.usize(..line.len()));
        wire.write(first);
        wire.write(second);
        let blocks = wire.reply_to(&message["id"])["result"]["content"].take();
        let expected = (!sample.is_empty()).then(|| json!({"type": "text", "text": sample}));
        assert_eq!(blocks, json!(expected.as_slice()));
    }
}

fn scramble(value: &Value, random: &mut fastrand::Rng) -> String {
    let space = ["", " ", "\t", "\r "][random.usize(..4)];
    let Value::Object(object) = value else { return format!("{space}{value}{space}") };
    let mut members: Vec<_> = object
        .iter()
        .map(|(key, value)| format!("{space}{}{space}:{}", json!(key), scramble(value, random)))
        .collect();
    random.shuffle(&mut members);
    format!("{space}{{{}{space}}}{space}", members.join(","))
}

/// Whatever one byte of a request becomes, the server sends only JSON, and at most one reply.
#[test]
fn damaged_requests_never_stop_the_server() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut wire = Wire::serve(server![echo, take]);
    let message = wire.message(
        "tools/call",
        json!({"name": "take", "arguments": {"value": [1.5, {"a": "é\n"}, null]}}),
    );
    for _ in 0..5000 {
        let mut line = message.to_string().into_bytes();
        let at = random.usize(..line.len());
        match random.u8(..3) {
            0 => line.truncate(at),
            1 => drop(line.remove(at)),
            _ => line[at] = random.choice(*b"\"\\{}[],: 0\xC3\x00").unwrap(),
        }
        wire.write([&line[..], b"\n"].concat());
    }
    let last = wire.start("tools/call", json!({"name": "echo", "arguments": {"text": "alive"}}));
    let replies = wire.close();
    assert!((4000..=5001).contains(&replies.len()), "{}", replies.len());
    assert_eq!(text(&replies.iter().find(|reply| reply["id"] == last).unwrap()["result"]), "alive");
}

/// Arguments that come before the tool's name are passed over at first, and must not escape a check.
#[test]
fn damaged_arguments_are_a_parse_error_wherever_they_stand() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut wire = Wire::serve(server![take].limits(|limits| limits.nesting = 10)).open(LEGACY);
    let mut refused = 0;
    for _ in 0..3000 {
        let mut arguments = br#"{"value":[1.5,{"a\"":"]\n"},null,[-7,true]]}"#.to_vec();
        let at = random.usize(1..arguments.len() - 1);
        arguments[at] = random.choice(*b"{}[],: 0e.x\t").unwrap();
        let arguments = String::from_utf8(arguments).unwrap();
        let is_json = serde_json::from_str::<Value>(&arguments).is_ok();
        let (name, method) = (r#""name":"take""#, r#""method":"tools/call""#);
        let members = match random.u8(..4) {
            0 => format!(r#"{method},"params":{{{name},"arguments":{arguments}}}"#),
            1 => format!(r#"{method},"params":{{"arguments":{arguments},{name}}}"#),
            2 => format!(r#""params":{{{name},"arguments":{arguments}}},{method}"#),
            _ => format!(r#""params":{{"arguments":{arguments}}},"method":"ping""#),
        };
        wire.write(format!("{{\"id\":7,\"jsonrpc\":\"2.0\",{members}}}\n"));
        let reply = wire.receive();
        assert_eq!(reply["error"]["code"] == -32700, !is_json, "{members}: {reply}");
        refused += usize::from(!is_json);
    }
    assert!((1000..2900).contains(&refused), "{refused}");
    let deep = format!(r#"{{"value":{}{}}}"#, "[".repeat(8), "]".repeat(8));
    let params = format!(r#"{{"arguments":{deep},"name":"take"}}"#);
    wire.write(format!(r#"{{"id":7,"jsonrpc":"2.0","method":"tools/call","params":{params}}}"#));
    wire.write("\n");
    assert!(wire.receive()["error"]["message"].as_str().unwrap().contains("nesting"));
}
