//! Results that middleware edits, results with every part, and results from another server.

use mcp_runtime::prelude::*;
use mcp_runtime::{Base64, Block, Body, Call, Output, Role, Tool, ToolResult};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::revisions::Official;
use crate::support::{LEGACY, MODERN, REVISIONS, Wire, text};

const SERVER: &str = "io.modelcontextprotocol/serverInfo";
const SECRET: &str = "open \"sesame\" please";

#[data]
struct Person {
    name: String,
    age: u8,
}

/// Give a person.
#[tool]
fn person() -> Person {
    Person { name: "Ada".into(), age: 36 }
}

/// Give a person with a portrait.
#[tool]
fn portrait() -> Structured<Person> {
    let image = Content::image([1, 2, 3], "image/png").audience(Role::User);
    Structured::new(person()).content(image).meta("example.com/\"view\"", json!(7))
}

/// Give names.
#[tool]
fn names() -> Vec<String> {
    vec!["Ada".into()]
}

/// Pass on a result.
#[tool]
fn forward(result: &str) -> Result<ToolResult> {
    ToolResult::from_protocol(&RawValue::from_string(result.into())?)
}

fn editing(edit: fn(&mut ToolResult) -> Result<()>) -> Wire {
    let server = server![person, portrait, names, forward].secret(SECRET);
    Wire::serve(server.middleware(move |call: Call| async move {
        let mut output = call.proceed().await?;
        if let Output::Tool(result) = &mut output {
            edit(result)?;
        }
        Ok(output)
    }))
}

fn forwarded(wire: &mut Wire, result: &Value) -> Value {
    wire.call("forward", json!({"result": format!("{result:#}")}))
}

/// A result with every member that any revision defines.
fn fullest() -> Value {
    let annotations = json!({"audience": ["user", "assistant"], "priority": 0.25, "lastModified": "2030-12-31T23:59:00Z"});
    let icons = json!([{"src": "https://example.com/a.png", "mimeType": "image/png", "sizes": ["any"], "theme": "dark"}]);
    let mut content = json!([
        {"type": "text", "text": "Two\nlines"},
        {"type": "image", "data": "AQID", "mimeType": "image/png"},
        {"type": "audio", "data": "+/8=", "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": "file:///a%20b", "name": "a", "title": "A", "description": "An a.", "mimeType": "text/x-a", "size": 3, "icons": icons},
        {"type": "resource", "resource": {"uri": "doc://1", "mimeType": "text/x-b", "text": "b", "_meta": {"inner": 1}}},
        {"type": "resource", "resource": {"uri": "doc://2", "blob": "Bg=="}},
    ]);
    for block in content.as_array_mut().unwrap() {
        (block["annotations"], block["_meta"]) = (annotations.clone(), json!({"outer": [null]}));
    }
    json!({"content": content, "structuredContent": {"id": u64::MAX}, "isError": true, "_meta": {"example.com/trace": "t"}})
}

#[test]
fn another_servers_result_passes_through_whole() {
    let mut theirs = fullest();
    assert_eq!(forwarded(&mut Wire::serve(server![forward]).open(LEGACY), &theirs), theirs);

    theirs["resultType"] = "complete".into();
    theirs["_meta"][SERVER] = json!({"name": "theirs", "version": "9"});
    let ours = forwarded(&mut Wire::serve(server![forward].name("ours").version("1")), &theirs);
    theirs["_meta"][SERVER] = json!({"name": "ours", "version": "1"});
    assert_eq!(ours, theirs);
}

#[test]
#[ignore = "needs MCP_SHARED_DIR"]
fn a_forwarded_result_has_every_official_member_and_fits_each_revision() {
    let (newest, theirs) = (Official::load(MODERN), fullest());
    let ours = forwarded(&mut Wire::serve(server![forward]), &theirs);
    let blocks = &ours["content"];
    for (definition, value) in [
        ("CallToolResult", &ours),
        ("TextContent", &blocks[0]),
        ("Annotations", &blocks[0]["annotations"]),
        ("ImageContent", &blocks[1]),
        ("AudioContent", &blocks[2]),
        ("ResourceLink", &blocks[3]),
        ("Icon", &blocks[3]["icons"][0]),
        ("EmbeddedResource", &blocks[4]),
        ("TextResourceContents", &blocks[4]["resource"]),
    ] {
        for member in newest.0["$defs"][definition]["properties"].as_object().unwrap().keys() {
            assert!(value.get(member).is_some(), "{definition} lost `{member}`");
        }
    }
    for revision in REVISIONS {
        let mut wire = Wire::serve(server![forward]).open(revision);
        for theirs in [&theirs, &json!({"content": [], "structuredContent": [1]})] {
            let ours = forwarded(&mut wire, theirs);
            Official::load(revision).check("CallToolResult", &ours);
            assert_eq!(forwarded(&mut wire, &ours), ours, "{revision}");
        }
    }
}

#[test]
fn data_that_is_no_object_is_wrapped_only_for_the_revisions_that_need_it() {
    for (revision, data) in [(MODERN, json!([1])), (LEGACY, json!({"result": [1]}))] {
        let mut wire = Wire::serve(server![forward]).open(revision);
        let theirs = json!({"structuredContent": [1], "isError": null, "_meta": null});
        assert_eq!(forwarded(&mut wire, &theirs)["structuredContent"], data);
    }
}

#[test]
fn what_is_not_a_finished_result_is_refused() {
    for (theirs, cause) in [
        (json!({"jsonrpc": "2.0", "result": {"content": []}}), "not the whole reply"),
        (json!({"resultType": "input_required"}), "not finished"),
        (json!({"content": [{"type": "video"}]}), "`video`"),
        (json!({"content": [{"type": "image", "data": "?", "mimeType": "a/b"}]}), "base64"),
        (json!({"content": [{"type": "resource", "resource": {"uri": "a:b"}}]}), "`blob`"),
        (json!(7), "a tool's result"),
    ] {
        let error = ToolResult::from_protocol(&theirs).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn data_keeps_its_text_copy_beside_an_image_and_a_meta() {
    for revision in REVISIONS {
        let result = Wire::serve(server![portrait]).open(revision).call("portrait", json!({}));
        assert_eq!(text(&result), r#"{"name":"Ada","age":36}"#);
        assert_eq!(result["content"][1]["annotations"], json!({"audience": ["user"]}));
        assert_eq!(result["_meta"]["example.com/\"view\""], 7);
        assert_eq!(result["_meta"][SERVER].is_object(), revision == MODERN);
        assert_eq!(result["structuredContent"].is_object(), revision >= "2025-06-18");
    }
}

#[test]
fn middleware_edits_every_part() {
    let mut wire = editing(|result| {
        result.is_error = false;
        result.meta.clear();
        for content in &mut result.content {
            content.priority = Some(9.0);
            match &mut content.block {
                Block::Text(text) => text.make_ascii_uppercase(),
                Block::Image { data, .. } | Block::Audio { data, .. } => data.truncate(1),
                Block::Link(link) => link.uri = "file:///moved".into(),
                Block::Resource(contents) => contents.body = Body::Text("gone".into()),
                _ => {}
            }
        }
        Ok(())
    });
    let result = forwarded(&mut wire, &fullest());
    for (pointer, value) in [
        ("/content/0/text", json!("TWO\nLINES")),
        ("/content/0/annotations/priority", json!(1.0)),
        ("/content/1/data", json!("AQ==")),
        ("/content/3/uri", json!("file:///moved")),
        ("/content/5/resource/text", json!("gone")),
    ] {
        assert_eq!(result.pointer(pointer), Some(&value));
    }
    assert_eq!([result.get("isError"), result["_meta"].get("example.com/trace")], [None; 2]);
}

#[test]
fn an_edit_of_the_data_leaves_no_copy_of_the_old() {
    let mut wire = editing(|result| result.set_structured(&json!({"name": "X", "age": 0})));
    let copy = json!({"type": "text", "text": "{\n  \"age\": 36.0, \"name\": \"Ada\"}"});
    let theirs = json!({"content": [copy], "structuredContent": {"name": "Ada", "age": 36}});
    for result in [wire.call("person", json!({})), forwarded(&mut wire, &theirs)] {
        assert_eq!(result["structuredContent"], json!({"name": "X", "age": 0}));
        assert_eq!(text(&result).parse::<Value>().unwrap(), result["structuredContent"]);
        assert!(!result.to_string().contains("Ada"), "{result}");
    }
}

#[test]
fn an_edit_is_held_to_the_output_schema() {
    let refusal = |tool, edit| {
        let result = editing(edit).call(tool, json!({}));
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None));
        text(&result).to_owned()
    };
    let misfit = refusal("person", |it| it.set_structured(&json!({"name": "X", "age": "old"})));
    assert!(misfit.contains("output schema") && misfit.contains("`age`"), "{misfit}");
    assert!(refusal("names", |it| it.set_structured(&["X"])).contains("output schema"));
    let replaced = refusal("person", |result| {
        *result = ToolResult::new(["Only text."]);
        Ok(())
    });
    assert!(replaced.contains("no structured data"), "{replaced}");
    let failure = refusal("person", |result| {
        result.is_error = true;
        result.set_structured(&json!({"code": 5}))
    });
    assert_eq!(failure, r#"{"code":5}"#);

    let fitting =
        editing(|it| it.set_structured(&json!({"result": ["X"]}))).call("names", json!({}));
    assert_eq!(fitting["structuredContent"], json!({"result": ["X"]}));
}

#[test]
fn a_result_that_one_tool_passed_is_checked_again_for_another() {
    static KEPT: std::sync::OnceLock<Output> = std::sync::OnceLock::new();
    let schema = json!({"type": "object", "required": ["other"]});
    let other = Tool::blocking("other", |_, _| Ok(())).description("Other.").output_schema(schema);
    let mut wire = Wire::serve(server![person].with(other).middleware(async |call: Call| {
        if let Ok(output) = call.proceed().await {
            KEPT.get_or_init(|| output);
        }
        Ok(KEPT.get().unwrap().clone())
    }));
    assert_eq!(wire.call("person", json!({}))["structuredContent"]["age"], 36);
    assert!(text(&wire.call("other", json!({}))).contains("`other`: missing"));
}

#[test]
fn no_part_of_an_edited_failure_holds_a_secret() {
    let mut wire = editing(|result| {
        let link = Link::new("doc://1", "one").description(SECRET);
        let quoted = Content::text(SECRET).meta("cause", json!(SECRET));
        result.content.extend([quoted, link.into(), Contents::text("doc://2", SECRET).into()]);
        result.meta.insert("cause".into(), json!([SECRET]));
        result.is_error = true;
        result.set_structured(&json!({"name": SECRET, "age": 1}))
    });
    let result = wire.call("person", json!({}));
    assert!(!result.to_string().contains("sesame"), "{result}");
    assert_eq!(result["structuredContent"], json!({"name": "[redacted]", "age": 1}));
}

#[test]
fn a_meta_counts_towards_the_size_of_a_reply() {
    let mut wire = editing(|result| {
        result.meta.insert("bulk".into(), "x".repeat(11 << 20).into());
        Ok(())
    });
    let result = wire.call("person", json!({}));
    assert!(text(&result).starts_with("The tool did run"), "{}", text(&result));
    assert!(result["_meta"][SERVER].is_object() && result["_meta"].get("bulk").is_none());
}

#[test]
fn an_image_that_is_in_base64_already_is_encoded_once() {
    /// Pass on a picture.
    #[tool]
    fn picture(encoded: &str) -> Result<Content> {
        Ok(Content::image(encoded.parse::<Base64>()?, "image/png"))
    }

    let mut client = mcp_runtime::testing::TestClient::new(server![picture]);
    for encoded in ["AQID", "data:image/png;base64,AQID"] {
        assert_eq!(client.call("picture", json!({"encoded": encoded})).bytes(), [1, 2, 3]);
    }
    assert!(
        client.call("picture", json!({"encoded": "no picture"})).error().contains("not base64")
    );
}
