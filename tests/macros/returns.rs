//! Return types.

use crate::Client;
use mcp_runtime::prelude::*;
use mcp_runtime::{ToolOutput, ToolResult};
use serde_json::{Value, json};

#[data]
#[derive(Clone)]
struct Note {
    id: u32,
}

/// Makes a tool of each signature, and a group of them all.
macro_rules! tools {
    ($($name:ident -> $type:ty = $value:expr;)*) => {{
        $(
            /// Returns.
            #[tool]
            fn $name() -> $type {
                $value
            }
        )*
        Client::of(group![$($name),*])
    }};
}

#[test]
fn content_is_preferred_to_data() {
    let mut client = tools! {
        string -> String = "a".into();
        number -> f64 = 1.5;
        truth -> bool = true;
        image -> Content = Content::image([1], "image/png");
        links -> Vec<Link> = vec![Link::new("a://b", "b")];
        finished -> ToolResult = ToolResult::error(["no"]);
        opaque -> impl ToolOutput = "hidden";
    };
    assert!(client.list("tools").iter().all(|tool| tool["outputSchema"].is_null()));
    for (name, text) in
        [("string", "a"), ("number", "1.5"), ("truth", "true"), ("opaque", "hidden")]
    {
        assert_eq!(
            client.call(name, json!({})),
            json!({"content": [{"type": "text", "text": text}]})
        );
    }
    assert_eq!(client.call("image", json!({}))["content"][0]["data"], "AQ==");
    assert_eq!(client.call("links", json!({}))["content"][0]["type"], "resource_link");
    assert_eq!(client.failure("finished", json!({})), "no");
}

#[test]
fn optional_text_reads_as_text() {
    let mut client = tools! {
        found -> Option<String> = Some("two\nlines".into());
        absent -> Result<Option<&'static str>> = Ok(None);
    };
    assert!(client.list("tools").iter().all(|tool| tool["outputSchema"].is_null()));
    assert_eq!(client.text("found", json!({})), "two\nlines");
    assert_eq!(client.text("absent", json!({})), "No result.");
}

#[test]
fn data_has_a_schema_before_it_is_ever_returned() {
    type Alias = std::io::Result<Note>;
    let mut client = tools! {
        plain -> Note = Note { id: 1 };
        aliased -> Alias = Ok(Note { id: 1 });
        opaque -> impl serde::Serialize + schemars::JsonSchema = Note { id: 1 };
        worded -> Result<Structured<Note>> = Ok(Structured::new(Note { id: 1 }).text("One."));
    };
    for tool in client.list("tools") {
        assert_eq!(tool["outputSchema"]["properties"]["id"]["type"], "integer", "{tool}");
        assert_eq!(
            client.call(tool["name"].as_str().unwrap(), json!({}))["structuredContent"],
            json!({"id": 1})
        );
    }
    assert_eq!(client.text("worded", json!({})), "One.");
}

#[test]
fn any_error_that_displays_is_read_by_the_model() {
    let mut client = tools! {
        text -> Result<u8, &'static str> = Err("broken");
        own -> Result<Note> = Err("broken".into());
        io -> std::io::Result<()> = Err(std::io::Error::other("broken"));
        boxed -> Result<String, Box<dyn std::error::Error>> = Err("broken".into());
        opaque -> Result<u8, impl std::fmt::Display> = Err("broken");
    };
    for name in ["text", "own", "io", "boxed", "opaque"] {
        assert_eq!(client.failure(name, json!({})), "broken");
    }
}

struct Notes(Vec<Note>, String);

#[handlers]
impl Notes {
    /// Borrows from the state.
    #[tool]
    fn all(&self) -> Vec<&Note> {
        self.0.iter().collect()
    }

    /// Borrows across an await.
    #[tool]
    async fn first(&self, _ctx: &Context) -> Result<&Note, &str> {
        tokio::task::yield_now().await;
        self.0.first().ok_or(&self.1)
    }

    /// Borrows from an argument.
    #[tool]
    async fn trim(text: &str) -> &str {
        text.trim()
    }

    /// Is async without the keyword.
    #[tool]
    fn later(&self) -> impl Future<Output = &str> {
        std::future::ready(self.1.as_str())
    }

    /// Returns nothing.
    #[tool]
    fn nothing(&self) {}

    #[resource("note://{id}")]
    fn note(&self, id: u32) -> Result<Option<&Note>> {
        Ok(self.0.iter().find(|note| note.id == id))
    }

    #[resource("notes://all")]
    async fn notes(&self) -> &[Note] {
        &self.0
    }

    #[resource("text://{found}")]
    fn text(&self, found: bool) -> Option<&str> {
        found.then_some(&self.1)
    }

    #[resource("bytes://title")]
    fn bytes(&self) -> &[u8] {
        self.1.as_bytes()
    }

    #[prompt]
    fn title(&self) -> &str {
        &self.1
    }

    #[prompt]
    async fn talk(turns: u8) -> Result<Vec<Message>, String> {
        (turns == 2)
            .then(|| vec![Message::user("Hi"), Message::assistant("Hello")])
            .ok_or(format!("not {turns}"))
    }
}

fn notes() -> Client {
    Client::of(Notes(vec![Note { id: 7 }], "title".into()))
}

#[test]
fn results_may_borrow() {
    let mut client = notes();
    assert_eq!(client.tool("all")["outputSchema"]["properties"]["result"]["type"], "array");
    assert_eq!(client.call("all", json!({}))["structuredContent"], json!({"result": [{"id": 7}]}));
    assert_eq!(client.tool("first")["outputSchema"]["required"], json!(["id"]));
    assert_eq!(client.call("first", json!({}))["structuredContent"], json!({"id": 7}));
    assert_eq!(client.text("trim", json!({"text": " a "})), "a");
    assert_eq!(client.text("later", json!({})), "title");
    assert_eq!(client.call("nothing", json!({})), json!({"content": []}));
}

#[test]
fn a_resources_data_is_json_and_its_none_is_not_found() {
    let mut client = notes();
    assert_eq!(
        client.read("note://7")["contents"],
        json!([{"uri": "note://7", "mimeType": "application/json", "text": r#"{"id":7}"#}])
    );
    assert_eq!(client.read("notes://all")["contents"][0]["text"], r#"[{"id":7}]"#);
    assert_eq!(client.read("text://true")["contents"][0]["text"], "title");
    assert_eq!(client.read("bytes://title")["contents"][0]["blob"], "dGl0bGU=");
    for uri in ["note://8", "text://false"] {
        assert_eq!(client.read(uri)["code"], -32002);
    }
}

#[test]
fn prompts_return_text_or_messages() {
    let mut client = notes();
    let mut get = |name, arguments: Value| {
        client.ask("prompts/get", json!({"name": name, "arguments": arguments}))
    };
    assert_eq!(
        get("title", json!({}))["messages"],
        json!([{"role": "user", "content": {"type": "text", "text": "title"}}])
    );
    assert_eq!(get("talk", json!({"turns": "2"}))["messages"][1]["role"], "assistant");
    assert!(get("talk", json!({"turns": "3"}))["message"].as_str().unwrap().contains("not 3"));
}
