//! Each client gets all that its revision requires, and nothing that it does not define.

use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::{Cache, Icon, Level, Role, Theme};
use serde_json::{Value, json};

use crate::support::{LEGACY, MODERN, REVISIONS, Wire, shared_dir, text};
use crate::{accept, converse, every_capability};

const ICON: &str = "https://example.com/icon.png";

#[data]
enum Size {
    /// Fits one.
    Small,
    Large,
}

#[data]
struct Order {
    #[serde(default = "one")]
    count: u8,
    size: Size,
    note: Option<String>,
}

fn one() -> u8 {
    1
}

/// Give data.
#[tool(title = "Data", read_only, icon = ICON)]
fn numbers(#[arg(default = 2)] count: u16) -> Vec<u16> {
    (0..count).collect()
}

/// Give every kind of content.
#[tool]
fn media() -> Vec<Content> {
    vec![
        Content::text("words").audience(Role::User).priority(0.5),
        Content::image([1, 2, 3], "image/png"),
        Content::audio([4, 5], "audio/wav"),
        Link::new("file:///a", "a").title("A").description("The first.").size(1).into(),
        Contents::bytes("file:///b", [6]).into(),
    ]
}

/// Report on the way.
#[tool]
fn chatty(ctx: &Context) {
    ctx.progress_with(1, 2, "half");
    ctx.log(Level::Error, json!({"detail": 1}));
    ctx.server().resource_changed("doc://1");
    ctx.server().resource_list_changed();
}

/// Ask in one of the ways.
#[tool]
async fn ask(way: &str, ctx: &Context) -> Result<()> {
    match way {
        "confirm" => drop(ctx.confirm("Sure?").await?),
        "form" => drop(ctx.ask::<Order>("Order?").await?),
        "url" => _ = ctx.open_url("Sign in", "https://example.com/").await?,
        "sample" => drop(ctx.sample("Hello", 10).system_prompt("Be brief.").await?),
        _ => drop(ctx.roots().await?),
    }
    Ok(())
}

/// A picture.
#[resource("doc://logo", title = "Logo", icon = ICON, mime_type = "image/png", cache = Cache::public(Duration::from_secs(60)))]
fn logo() -> Vec<u8> {
    vec![0, 255]
}

/// A document.
#[resource("doc://{id}", title = "Document", icon = ICON, list = documents)]
fn document(id: u8) -> Option<String> {
    (id == 1).then(|| "one".into())
}

fn documents() -> Vec<Link> {
    vec![Link::new("doc://1", "one").title("One")]
}

/// Review something.
#[prompt(title = "Review", icon = ICON)]
fn review(
    /// How large.
    size: Option<Size>,
) -> Vec<Message> {
    let opening = Message::assistant(if size.is_some() { "Sized." } else { "Unsized." });
    [opening].into_iter().chain(media().into_iter().map(Message::user)).collect()
}

fn everything() -> Server {
    let tagged = mcp_runtime::Tool::blocking("tagged", |_, _| Ok(()))
        .description("Tagged.")
        .meta("example.com/tag", json!(1));
    server![numbers, media, chatty, ask, logo, document, review]
        .with(tagged)
        .name("everything")
        .version("1.0.0")
        .title("Everything")
        .description("All of it.")
        .website("https://example.com")
        .icon(Icon::new(ICON).size("48x48").theme(Theme::Dark).mime_type("image/png"))
        .instructions("Use it well.")
}

fn open(revision: &str) -> Wire {
    Wire::serve(everything()).open_with(revision, every_capability())
}

fn keys(object: &Value) -> String {
    let mut keys: Vec<_> = object.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys.join(" ")
}

#[test]
fn a_tool_is_listed_with_the_fields_of_each_revision() {
    let newest = "annotations description icons inputSchema name outputSchema title";
    let expected = [
        "description inputSchema name",
        "annotations description inputSchema name",
        "annotations description inputSchema name outputSchema title",
        newest,
        newest,
    ];
    for (revision, fields) in REVISIONS.into_iter().zip(expected) {
        let tool = &open(revision).result("tools/list", json!({}))["tools"][0];
        assert_eq!(keys(tool), fields, "{revision}");
        assert_eq!(tool["annotations"]["title"] == "Data", revision == "2025-03-26");
    }
}

#[test]
fn structured_results_are_repeated_as_text_and_wrapped_like_their_schema() {
    for revision in REVISIONS {
        let result = open(revision).call("numbers", json!({}));
        assert_eq!(text(&result), r#"{"result":[0,1]}"#);
        let structured = (revision >= "2025-06-18").then(|| json!({"result": [0, 1]}));
        assert_eq!(result.get("structuredContent"), structured.as_ref());
    }
}

#[test]
fn content_that_a_revision_lacks_arrives_in_a_form_that_it_has() {
    let content = |revision| open(revision).call("media", json!({}))["content"].take();
    assert_eq!(
        content(MODERN),
        json!([
            {"type": "text", "text": "words", "annotations": {"audience": ["user"], "priority": 0.5}},
            {"type": "image", "mimeType": "image/png", "data": "AQID"},
            {"type": "audio", "mimeType": "audio/wav", "data": "BAU="},
            {"type": "resource_link", "uri": "file:///a", "name": "a", "title": "A", "description": "The first.", "size": 1},
            {"type": "resource", "resource": {"uri": "file:///b", "mimeType": "application/octet-stream", "blob": "Bg=="}},
        ])
    );
    let oldest = content("2024-11-05");
    assert_eq!(oldest[2]["resource"]["blob"], "BAU=");
    assert_eq!(oldest[3], json!({"type": "text", "text": "A <file:///a>: The first."}));
}

#[test]
fn only_stateless_results_carry_a_type_and_cache_hints() {
    let lists = [
        "tools/list",
        "prompts/list",
        "resources/list",
        "resources/templates/list",
        "resources/read",
    ];
    for (revision, method) in
        REVISIONS.into_iter().flat_map(|revision| lists.map(|method| (revision, method)))
    {
        let result = open(revision).result(method, json!({"uri": "doc://1"}));
        let hints =
            json!([result["resultType"], result["ttlMs"], result["cacheScope"], result["_meta"]]);
        let identity = json!({"io.modelcontextprotocol/serverInfo": {"name": "everything", "version": "1.0.0"}});
        let expected = if revision == MODERN {
            json!(["complete", 0, "private", identity])
        } else {
            json!([null, null, null, null])
        };
        assert_eq!(hints, expected, "{method} in {revision}");
    }
}

#[test]
fn authors_set_cache_hints_for_listings_and_for_each_resource() {
    let mut wire = Wire::serve(everything().cache(Cache::public(Duration::from_secs(5))));
    let mut hints = |method, uri| {
        let result = wire.result(method, json!({"uri": uri}));
        json!([result["ttlMs"], result["cacheScope"]])
    };
    assert_eq!(hints("tools/list", ""), json!([5000, "public"]));
    assert_eq!(
        hints("resources/list", ""),
        json!([5000, "private"]),
        "members may depend on the caller"
    );
    assert_eq!(hints("resources/read", "doc://logo"), json!([60_000, "public"]));
    assert_eq!(hints("resources/read", "doc://1"), json!([0, "private"]));
}

#[test]
fn capabilities_follow_from_what_is_registered() {
    let capabilities = |server| Wire::serve(server).introduce()["result"]["capabilities"].take();
    assert_eq!(capabilities(server![media]), json!({"tools": {"listChanged": false}}));
    assert_eq!(keys(&capabilities(everything())), "completions logging prompts resources tools");
    assert_eq!(
        capabilities(server![].background(async |_| {}))["resources"],
        json!({"listChanged": true, "subscribe": true})
    );
}

#[test]
fn both_introductions_give_the_identity_and_instructions() {
    let discovered = open(MODERN).introduce()["result"].take();
    assert_eq!(discovered["supportedVersions"].as_array().unwrap().len(), 5);
    let initialized = open(LEGACY).introduce()["result"].take();
    assert_eq!(keys(&initialized["serverInfo"]), "description icons name title version websiteUrl");
    assert_eq!(
        discovered["_meta"]["io.modelcontextprotocol/serverInfo"],
        initialized["serverInfo"]
    );
    assert_eq!([&discovered["instructions"], &initialized["instructions"]], ["Use it well."; 2]);
}

#[test]
fn the_instructions_default_to_the_description() {
    for revision in [MODERN, LEGACY] {
        let server = Server::new("a", "1").description("Counts sheep.");
        let introduction = Wire::serve(server).open(revision).introduce();
        assert_eq!(introduction["result"]["instructions"], "Counts sheep.");
    }
}

#[test]
fn versions_and_methods_are_refused_as_each_era_requires() {
    let mut wire = open(MODERN);
    let mut error = |method: &str, change: fn(&mut Value)| {
        let mut message = wire.message(method, json!({}));
        change(&mut message["params"]["_meta"]);
        wire.send(&message);
        wire.receive()["error"].take()
    };
    let unsupported = error("tools/list", |meta| {
        meta["io.modelcontextprotocol/protocolVersion"] = "1900-01-01".into()
    });
    assert_eq!(
        (&unsupported["code"], &unsupported["data"]["requested"]),
        (&json!(-32022), &json!("1900-01-01"))
    );
    assert_eq!(unsupported["data"]["supported"][0], MODERN);
    assert_eq!(error("tools/list", |meta| *meta = json!({}))["code"], -32602);
    assert_eq!(
        error("tools/list", |meta| meta["io.modelcontextprotocol/clientCapabilities"] =
            Value::Null)["code"],
        -32602
    );
    assert_eq!(
        error("tools/list", |meta| meta["io.modelcontextprotocol/logLevel"] = "loud".into())["code"],
        -32602
    );
    for method in
        ["ping", "initialize", "logging/setLevel", "resources/subscribe", "tools/unheard-of"]
    {
        assert_eq!(error(method, |_| {})["code"], -32601, "{method}");
    }
    for requested in ["1900-01-01", MODERN] {
        wire.send(&json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": requested}}));
        assert_eq!(wire.receive()["result"]["protocolVersion"], LEGACY);
    }
    assert_eq!(
        wire.call("numbers", json!({}))["resultType"],
        "complete",
        "both eras share the process"
    );
}

#[test]
fn only_2025_03_26_has_batches() {
    let batch = json!([
        {"jsonrpc": "2.0", "id": "a", "method": "ping"},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": "b", "method": "tools/call", "params": {"name": "numbers"}},
        {"id": "c"},
    ]);
    let mut wire = open("2025-03-26");
    wire.send(&batch);
    let replies = wire.receive();
    let reply = |id| replies.as_array().unwrap().iter().find(|reply| reply["id"] == id).unwrap();
    assert_eq!(replies.as_array().unwrap().len(), 3);
    assert_eq!((&reply("a")["result"], &reply("c")["error"]["code"]), (&json!({}), &json!(-32600)));
    assert_eq!(text(&reply("b")["result"]), r#"{"result":[0,1]}"#);
    wire.send(&json!([batch[1]]));
    assert!(wire.close().is_empty());

    let mut wire = open(LEGACY);
    wire.send(&batch);
    let refused: Vec<_> =
        wire.close().iter().map(|reply| json!([reply["id"], reply["error"]["code"]])).collect();
    assert_eq!(json!(refused), json!([["a", -32600], ["b", -32600], ["c", -32600]]));
}

/// One revision's official schema, tightened to refuse any field that it does not name.
pub struct Official(pub Value);

impl Official {
    pub fn load(revision: &str) -> Self {
        let text =
            std::fs::read_to_string(shared_dir().join(format!("mcp-schema/{revision}.json")))
                .unwrap();
        let mut schema = text.parse().unwrap();
        Self::tighten(&mut schema, "");
        Self(schema)
    }

    fn tighten(schema: &mut Value, name: &str) {
        let holds_anything =
            ["inputSchema", "outputSchema", "_meta", "ResultMetaObject", "NotificationMetaObject"];
        let names_fields =
            schema["properties"].as_object().is_some_and(|fields| !fields.is_empty());
        if names_fields && schema["type"] == "object" && !holds_anything.contains(&name) {
            schema["additionalProperties"] = false.into();
        }
        match schema {
            Value::Object(object) => {
                object.iter_mut().for_each(|(name, child)| Self::tighten(child, name))
            }
            Value::Array(items) => items.iter_mut().for_each(|child| Self::tighten(child, "")),
            _ => {}
        }
    }

    #[track_caller]
    pub fn check(&self, definition: &str, value: &Value) {
        let mut schema = self.0.clone();
        let folder = if schema.get("$defs").is_some() { "$defs" } else { "definitions" };
        schema["$ref"] = format!("#/{folder}/{definition}").into();
        let validator = jsonschema::validator_for(&schema).unwrap();
        let errors: Vec<_> = validator.iter_errors(value).map(|error| error.to_string()).collect();
        assert!(errors.is_empty(), "not a {definition}: {value}\n{errors:#?}");
    }

    /// Revisions before 2025-11-25 define requests and notifications without their envelope.
    #[track_caller]
    fn check_message(&self, definition: &str, message: &Value) {
        let mut message = message.clone();
        if self.0.get("$defs").is_none() {
            message.as_object_mut().unwrap().retain(|key, _| key != "jsonrpc" && key != "id");
        }
        self.check(definition, &message);
    }
}

#[test]
#[ignore = "needs MCP_SHARED_DIR"]
fn every_kind_of_message_fits_the_official_schema() {
    for revision in REVISIONS {
        let (official, mut wire, is_modern) =
            (Official::load(revision), open(revision), revision == MODERN);
        let error = if revision >= LEGACY { "JSONRPCErrorResponse" } else { "JSONRPCError" };
        official.check(
            if is_modern { "DiscoverResult" } else { "InitializeResult" },
            &wire.introduce()["result"],
        );
        if is_modern {
            let filter =
                json!({"resourcesListChanged": true, "resourceSubscriptions": ["doc://1"]});
            wire.start("subscriptions/listen", json!({"notifications": filter}));
        } else {
            for (method, params) in [
                ("ping", json!({})),
                ("logging/setLevel", json!({"level": "debug"})),
                ("resources/subscribe", json!({"uri": "doc://1"})),
            ] {
                official.check("EmptyResult", &wire.result(method, params));
            }
        }
        let reporting = json!({"progressToken": 1, "io.modelcontextprotocol/logLevel": "debug"});
        let completion = json!({"ref": {"type": "ref/prompt", "name": "review"}, "argument": {"name": "size", "value": ""}});
        for (method, params, definition) in [
            ("tools/list", json!({}), "ListToolsResult"),
            ("resources/list", json!({}), "ListResourcesResult"),
            ("resources/templates/list", json!({}), "ListResourceTemplatesResult"),
            ("prompts/list", json!({}), "ListPromptsResult"),
            ("tools/call", json!({"name": "numbers"}), "CallToolResult"),
            (
                "tools/call",
                json!({"name": "numbers", "arguments": {"count": -1}}),
                "CallToolResult",
            ),
            ("tools/call", json!({"name": "media"}), "CallToolResult"),
            ("tools/call", json!({"name": "chatty", "_meta": reporting}), "CallToolResult"),
            ("resources/read", json!({"uri": "doc://logo"}), "ReadResourceResult"),
            ("resources/read", json!({"uri": "doc://1"}), "ReadResourceResult"),
            ("prompts/get", json!({"name": "review"}), "GetPromptResult"),
            ("completion/complete", completion, "CompleteResult"),
        ] {
            official.check(definition, &wire.result(method, params));
        }
        for method in ["tools/call", "resources/read", "prompts/get", "unheard-of"] {
            official
                .check(error, &wire.request(method, json!({"name": "missing", "uri": "doc://2"})));
        }
        let mut asked = 0;
        for way in ["confirm", "form", "url", "sample", "roots"] {
            let answer = |_: &Value| {
                let mut answer = accept(json!({"size": "Small"}));
                (answer["roots"], answer["content"]["text"]) = (json!([]), json!("Hi"));
                answer
            };
            let (reply, questions) = converse(
                &mut wire,
                "tools/call",
                json!({"name": "ask", "arguments": {"way": way}}),
                answer,
            );
            official.check("CallToolResult", &reply["result"]);
            asked += questions.len();
            for question in questions {
                official.check_message(
                    if is_modern { "InputRequest" } else { "ServerRequest" },
                    &question,
                );
            }
        }
        assert_eq!(
            asked,
            [2, 2, 4, 5, 5][REVISIONS.iter().position(|known| *known == revision).unwrap()]
        );
        let rest = wire.close();
        let mut methods = std::collections::BTreeSet::new();
        for message in wire.notices.iter().chain(&rest) {
            match (message["method"].as_str(), message["result"]["resultType"].as_str()) {
                (None, Some("input_required")) => {
                    official.check("InputRequiredResult", &message["result"])
                }
                (None, _) => official.check("SubscriptionsListenResultResponse", message),
                (Some(method), _) => {
                    official.check_message("ServerNotification", message);
                    methods.insert(method);
                }
            }
        }
        assert_eq!(methods.len(), if is_modern { 5 } else { 4 }, "{methods:?}");
        let page =
            Wire::serve(everything().page_size(1)).open(revision).result("tools/list", json!({}));
        official.check("ListToolsResult", &page);
    }
    let official = Official::load(MODERN);
    let mut incapable = Wire::serve(everything());
    let refusal =
        incapable.request("tools/call", json!({"name": "ask", "arguments": {"way": "form"}}));
    assert_eq!(refusal["error"]["code"], -32021);
    official.check("ClientCapabilities", &refusal["error"]["data"]["requiredCapabilities"]);
    official.check("JSONRPCErrorResponse", &refusal);
}
