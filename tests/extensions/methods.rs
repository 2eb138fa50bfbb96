//! An extension is declared in every revision, and its methods are guarded as the protocol's are.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::testing::TestClient;
use mcp_runtime::{
    Arg, Cache, Call, CallKind, Caller, Error, Extension, Group, Method, Output, RateLimit,
};
use serde_json::{Value, json};

use crate::support::{LEGACY, MODERN, REVISIONS, Wire, eventually, example};

const ID: &str = "com.example/words";
const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
const SHARED: Cache = Cache::public(Duration::from_secs(60));

fn repeat() -> Method {
    Method::blocking("words/repeat", |mut params, _| {
        let (word, times): (String, u8) = (params.take("word")?, params.take("times")?);
        Ok(json!({"text": word.repeat(times.into())}))
    })
    .arg(Arg::<String>::new("word"))
    .arg(Arg::<u8>::new("times").default(2).max(5))
}

fn giving(name: &str, result: Value) -> Method {
    Method::blocking(name, move |_, _| Ok(result.clone()))
}

fn endless() -> Method {
    Method::new("words/wait", |_, _| std::future::pending::<Result<()>>())
}

fn words(methods: impl IntoIterator<Item = Method>) -> Extension {
    methods.into_iter().fold(Extension::new(ID), Extension::method)
}

fn serving(methods: impl IntoIterator<Item = Method>) -> Server {
    Server::new("words", "1").with(words(methods))
}

#[test]
fn it_is_declared_and_served_in_every_revision() {
    for revision in REVISIONS {
        let extension = words([repeat().cache(SHARED)]).setting("most", 5);
        let server = Server::new("words", "1").with(extension).with(Extension::new("a/b"));
        let mut wire = Wire::serve(server).open(revision);
        let declared = &wire.introduce()["result"]["capabilities"]["extensions"];
        assert_eq!(*declared, json!({ID: {"most": 5}, "a/b": {}}), "{revision}");
        let mut expected = json!({"text": "abab"});
        if revision == MODERN {
            expected = json!({
                "text": "abab", "resultType": "complete", "ttlMs": 60_000, "cacheScope": "public",
                "_meta": {SERVER_INFO: {"name": "words", "version": "1"}},
            });
        }
        assert_eq!(wire.result("words/repeat", json!({"word": "ab", "newer": 1})), expected);
        assert_eq!(wire.request("words/other", json!({}))["error"]["code"], -32601);
    }
}

#[test]
fn params_are_checked_and_are_without_meta() {
    let all = Method::blocking("words/all", |mut params, ctx| {
        Ok(json!({"params": params.take_flattened::<Value>()?, "mark": ctx.meta()["mark"]}))
    });
    let mut wire = Wire::serve(serving([repeat(), all.arg(Arg::<Value>::flatten())]));
    let error = wire.request("words/repeat", json!({"times": 6}))["error"].take();
    let message = error["message"].as_str().unwrap();
    assert!(error["code"] == -32602 && message.contains("word") && message.contains("times"));

    // The core protocol reads members with these names too.
    let params = json!({"name": 1, "uri": [2], "arguments": {"a": 3}, "cursor": "4"});
    let mut sent = params.clone();
    sent["_meta"] = json!({"mark": 7});
    let result = wire.result("words/all", sent);
    assert_eq!((&result["params"], &result["mark"]), (&params, &json!(7)));

    wire.send(&json!({"jsonrpc": "2.0", "id": "bare", "method": "words/repeat"}));
    assert_eq!(wire.receive()["error"]["code"], -32602, "it states no revision");
}

#[test]
fn a_result_is_an_object_and_keeps_its_meta() {
    let refused = [
        (json!([1]), "not a JSON object"),
        (json!({"cacheScope": "public"}), "`Method::cache`"),
        (json!({"resultType": "task"}), "`resultType`"),
        (json!({"_meta": 1}), "`_meta`"),
    ];
    for (result, why) in refused {
        let mut client = TestClient::new(serving([giving("words/give", result)]));
        assert!(client.request("words/give", json!({})).error().contains(why), "{why}");
    }
    let methods = || {
        let nothing = Method::blocking("words/nothing", |_, _| Ok(()));
        [nothing, giving("words/meta", json!({"_meta": {"com.example/a": 1}}))]
    };
    let mut wire = Wire::serve(serving(methods())).open(LEGACY);
    assert_eq!(wire.result("words/nothing", json!({})), json!({}));
    assert_eq!(wire.result("words/meta", json!({})), json!({"_meta": {"com.example/a": 1}}));
    let mut wire = Wire::serve(serving(methods()));
    wire.start("words/meta", json!({}));
    let line = wire.receive_line().unwrap();
    assert_eq!(line.matches(r#""_meta""#).count(), 1, "{line}");
    assert!(
        line.contains("com.example/a") && line.contains(SERVER_INFO) && !line.contains("ttlMs")
    );
}

#[test]
fn a_mutual_extension_refuses_a_client_that_lacks_it() {
    let open = |revision, capabilities| {
        let server = Server::new("words", "1").with(words([repeat()]).mutual());
        Wire::serve(server).open_with(revision, capabilities)
    };
    let declared = json!({"extensions": {ID: {}}});
    for (revision, code) in [(LEGACY, -32601), (MODERN, -32021)] {
        open(revision, declared.clone()).result("words/repeat", json!({"word": "a"}));
        let mut wire = open(revision, json!({"extensions": {"com.example/other": {}}}));
        let error = wire.request("words/repeat", json!({"word": "a"}))["error"].take();
        assert_eq!(error["code"], code);
        assert!(revision == LEGACY || error["data"]["requiredCapabilities"] == declared);
    }
}

#[test]
fn scopes_and_visibility_hold_and_keep_replies_private() {
    let server = || {
        let personal =
            Method::blocking("words/me", |_, ctx| Ok(json!({"id": ctx.caller().map(Caller::id)})));
        let secret = Extension::new("com.example/secret").method(giving("secret/get", json!({})));
        serving([repeat().scopes(["write"]).cache(SHARED), personal.cache(SHARED)])
            .with(Group::new().with(secret).prefix("x").visible_to(|caller| caller.id() == "boss"))
            .cache(SHARED)
    };
    let word = json!({"word": "a"});
    let mut clerk = TestClient::new(server()).caller(Caller::new("clerk"));
    let refused = clerk.request("words/repeat", &word);
    assert_eq!(refused.json()["data"]["requiredScopes"], json!(["write"]));
    assert_eq!(clerk.request("secret/get", json!({})).error(), "Unknown method `secret/get`.");
    assert_eq!(clerk.request("words/me", json!({})).json()["cacheScope"], "private");
    let discovered = clerk.request("server/discover", json!({}));
    assert_eq!(discovered.json()["capabilities"]["extensions"], json!({ID: {}}));
    assert_eq!(discovered.json()["cacheScope"], "private");

    let mut boss = TestClient::new(server()).caller(Caller::new("boss").with_scopes(["write"]));
    assert_eq!(boss.request("words/repeat", &word).ok().json()["cacheScope"], "private");
    boss.request("secret/get", json!({})).ok();
    let discovered = boss.request("server/discover", json!({}));
    assert!(discovered.json()["capabilities"]["extensions"]["com.example/secret"].is_object());
}

#[test]
fn a_guarded_method_needs_authentication_over_http() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _entered = runtime.enter();
    let error = serving([repeat().scopes(["write"])]).into_service().unwrap_err();
    assert!(error.to_string().contains("`words/repeat`"), "{error}");
}

#[test]
fn middleware_sees_a_method_and_may_change_or_limit_it() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let stamp = move |call: Call| {
        let arguments = Value::from(call.arguments().clone());
        log.lock().unwrap().push((call.kind(), call.name().to_owned(), arguments));
        async move {
            let Output::Method(mut result) = call.proceed().await? else { unreachable!() };
            result.insert("stamp".into(), true.into());
            Ok(Output::Method(result))
        }
    };
    let limit = RateLimit::new(1, Duration::from_secs(3600));
    let mut client = TestClient::new(serving([repeat()]).middleware(limit).middleware(stamp));
    let params = json!({"word": "a", "times": "3"});
    let reply = client.request("words/repeat", &params);
    assert!(reply.json()["stamp"] == true && reply.json()["text"] == "aaa");
    assert!(client.request("words/repeat", &params).error().contains("Too many calls"));
    let converted = json!({"word": "a", "times": 3});
    assert_eq!(*seen.lock().unwrap(), [(CallKind::Method, "words/repeat".into(), converted)]);
}

#[test]
fn timeouts_hold() {
    let brief = Duration::from_millis(20);
    for server in [serving([endless().timeout(brief)]), serving([endless()]).timeout(brief)] {
        let error = TestClient::new(server).request("words/wait", json!({})).error();
        assert!(error.contains("longer than 20ms"), "{error}");
    }
}

#[test]
fn a_method_takes_a_slot_until_it_is_cancelled() {
    let server = serving([endless(), repeat()]).limits(|limits| limits.requests_in_flight = 1);
    let mut wire = Wire::serve(server);
    let waiting = wire.start("words/wait", json!({}));
    let refused = wire.request("words/repeat", json!({"word": "a"}));
    assert!(refused.to_string().contains("requests_in_flight"), "{refused}");
    wire.notify("notifications/cancelled", json!({"requestId": waiting}));
    eventually("the slot is free", || {
        wire.request("words/repeat", json!({"word": "a"}))["result"]["text"] == "aa"
    });
}

#[test]
fn limits_on_memory_and_replies_hold() {
    let any = Method::blocking("words/any", |_, _| Ok(())).arg(Arg::<Value>::flatten());
    let server = serving([any, repeat()])
        .limits(|limits| (limits.memory, limits.reply_size) = (1 << 20, Some(4096)));
    let mut wire = Wire::serve(server);
    let refused = wire.request("words/any", json!({"tree": vec![json!({}); 5000]}));
    assert!(refused.to_string().contains("Limits::memory"), "{refused}");
    let refused = wire.request("words/repeat", json!({"word": "a".repeat(3000)}));
    assert!(refused.to_string().contains("reply_size"), "{refused}");
}

#[test]
fn errors_are_disclosed_as_any_handlers_are() {
    let failing =
        |name, error: fn() -> Error| Method::blocking(name, move |_, _| Err::<(), _>(error()));
    let server = serving([
        failing("fail/disk", || std::io::Error::other("/srv/private").into()),
        failing("fail/secret", || "The key hunter2-hunter2 is wrong.".into()),
        failing("fail/blame", || Error::invalid_argument("No such word.")),
        failing("fail/code", || Error::with_code(4001, "The index is closed.")),
        failing("fail/panic", || panic!("/srv/private")),
    ]);
    let mut client = TestClient::new(server.secret("hunter2-hunter2")).caller(Caller::new("ada"));
    for (method, code, shown) in [
        ("fail/disk", -32603, "internal error"),
        ("fail/secret", -32603, "is wrong"),
        ("fail/panic", -32603, "panicked"),
        ("fail/blame", -32602, "No such word."),
        ("fail/code", 4001, "The index is closed."),
    ] {
        let reply = client.request(method, json!({}));
        let message = reply.error();
        assert!(reply.json()["code"] == code && message.contains(shown), "{method}: {message}");
        assert!(!message.contains("/srv") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_method_reports_progress_and_asks_only_where_the_protocol_lets_it() {
    let ask = || {
        Method::new("words/ask", |_, ctx| async move {
            ctx.progress(1, 2);
            Ok(json!({"sure": ctx.confirm("Sure?").await?}))
        })
    };
    let mut wire = Wire::serve(serving([ask()])).open_with(MODERN, json!({"elicitation": {}}));
    let reply = wire.request("words/ask", json!({"_meta": {"progressToken": 1}}));
    assert_eq!(reply["error"]["code"], -32603, "{reply}");
    assert_eq!(wire.notices[0]["method"], "notifications/progress");

    let mut wire = Wire::serve(serving([ask()])).open_with(LEGACY, json!({"elicitation": {}}));
    let id = wire.start("words/ask", json!({}));
    let question = wire.receive();
    assert_eq!(question["method"], "elicitation/create");
    wire.send(&json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}}));
    assert_eq!(wire.reply_to(&id)["result"], json!({"sure": false}));
}

#[test]
fn a_method_has_a_span() {
    let mut wire = Wire::spawn(example("skills-fixture").env("RUST_LOG", "info"));
    wire.result("skills/list", json!({}));
    wire.request("skills/list", json!({"cursor": "s3cret"}));
    wire.close();
    let log = wire.finish().1;
    let served: Vec<_> = log.lines().filter(|line| line.ends_with("served")).collect();
    assert!(served.iter().all(|line| line.contains(r#"mcp.method.name="skills/list""#)), "{log}");
    assert!(served.len() == 2 && served[1].contains(r#"error.type="-32602""#), "{log}");
    assert!(!log.contains("s3cret"), "{log}");
}

#[test]
fn mistakes_stop_the_server_from_starting() {
    for id in
        ["words", "/words", "com..example/a", "1com/a", "com-/a", "com/a/b", "com/-a", "com/a b"]
    {
        let error = Wire::setup_error(Server::new("s", "1").with(Extension::new(id)));
        assert!(error.contains("com.example/search") && error.contains("methods.rs"), "{error}");
    }
    for name in ["tools/call", "ping", "tasks/get", "notifications/x", "rpc.x"] {
        assert!(Wire::setup_error(serving([giving(name, json!({}))])).contains("reserves"));
    }
    for (server, why) in [
        (serving([giving("", json!({}))]), "ASCII"),
        (serving([giving("a b", json!({}))]), "ASCII"),
        (serving([repeat(), repeat()]), "method `words/repeat` is defined twice"),
        (serving([repeat()]).with(Extension::new("a/b").method(repeat())), "defined twice"),
        (serving([]).with(words([])), "extension `com.example/words` is defined twice"),
        (serving([repeat().arg(Arg::<Value>::new("_meta"))]), "`Context::meta`"),
        (serving([]).with(Group::new().with(Err::<Group, _>("no index"))), "no index"),
    ] {
        let error = Wire::setup_error(server);
        assert!(error.contains(why), "{error}");
    }
}
