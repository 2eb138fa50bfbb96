//! What a host sees while the server is edited, broken and mended.

use serde_json::{Value, json};

use crate::project::{Project, SERVER, answer, complaint, notice, output};
use crate::support::{LEGACY, MODERN, Wire, eventually, is_running, text};
use crate::{assert_has, entries};

const MAIN: &str = "src/main.rs";
const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
const UPDATED: &str = "notifications/resources/updated";
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

fn tools(wire: &mut Wire) -> Vec<Value> {
    let listing = wire.result("tools/list", json!({}));
    listing["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect()
}

/// Watches the tools and the resource, and gives the id that their notifications carry.
fn subscribe(wire: &mut Wire, revision: &str) -> Value {
    if revision == LEGACY {
        wire.result("resources/subscribe", json!({"uri": "note://word"}));
        return Value::Null;
    }
    let filter = json!({"toolsListChanged": true, "resourceSubscriptions": ["note://word"]});
    let id = wire.start("subscriptions/listen", json!({"notifications": filter}));
    assert_eq!(notice(wire, "notifications/subscriptions/acknowledged")["notifications"], filter);
    id
}

fn edit_under_one_connection(revision: &str) {
    let project = Project::new(SERVER);
    let mut wire = project.dev().open(revision);
    let wire = &mut wire;
    // The server has no prompts and cannot change by itself, but the next build may differ.
    let capabilities = wire.introduce()["result"]["capabilities"].take();
    assert_eq!(capabilities["prompts"]["listChanged"], true);
    let stream = subscribe(wire, revision);
    assert_eq!(answer(wire, "greet"), "hello");

    project.edit(MAIN, "hello", "goodbye");
    assert_eq!(answer(wire, "greet"), "goodbye");
    let updated = notice(wire, UPDATED);
    assert_eq!(
        (&updated["uri"], &updated["_meta"][SUBSCRIPTION]),
        (&json!("note://word"), &stream)
    );
    assert_eq!(wire.notices, [] as [Value; 0], "no list has changed");

    let touch = r#"/// Touch the note.
    #[tool] fn touch(ctx: &Context) -> String {
        ctx.server().resource_changed("note://word");
        format!("{:?}", ctx.client().name())
    }"#;
    project.edit(MAIN, "server![", "server![touch, ");
    project.edit(MAIN, "fn main", &format!("{touch}\nfn main"));
    assert_eq!(notice(wire, TOOLS_CHANGED)["_meta"][SUBSCRIPTION], stream);
    assert_eq!(tools(wire).len(), 5);
    notice(wire, UPDATED);
    // The new server knows the client, and has its subscription.
    assert_has(&answer(wire, "touch"), &["wire"]);
    assert_eq!(notice(wire, UPDATED)["_meta"][SUBSCRIPTION], stream);

    project.edit(MAIN, "WORD.to_owned()", "WORD");
    let broken = wire.call("greet", json!({}));
    assert_eq!(broken["isError"], true);
    assert_eq!(broken["resultType"] == "complete", revision == MODERN);
    assert_has(text(&broken), &["does not build", "mismatched types", "main.rs:9:5"]);
    let read = wire.request("resources/read", json!({"uri": "note://word"}));
    assert_has(read["error"]["message"].as_str().unwrap(), &["mismatched types"]);
    assert_eq!(tools(wire).len(), 5);

    project.edit(MAIN, "    WORD\n", "    WORD.to_uppercase()\n");
    assert_eq!(answer(wire, "greet"), "GOODBYE");
    notice(wire, UPDATED);
    assert_eq!(wire.notices, [] as [Value; 0], "the host sees nothing of the swaps");

    let server = answer(wire, "process").parse().unwrap();
    let ends = wire.close();
    assert_eq!(
        Vec::from_iter(ends.iter().map(|it| &it["id"])),
        Vec::from_iter(Some(&stream).filter(|it| !it.is_null()))
    );
    let (status, log) = wire.finish();
    assert!(status.success(), "{log}");
    println!("{log}");
    assert!(!is_running(server));

    assert!(entries(&project.record()).len() > 20);
    let shown = output(project.command(project.program("edited")).arg("traffic"));
    assert_has(&shown, &["< hello\n", "< GOODBYE\n", "tools/call greet  (tool error, "]);
    assert_eq!(shown.matches("tools/list").count() - shown.matches("list_changed").count(), 2);
}

#[test]
#[ignore = "builds a project with cargo"]
fn a_server_is_edited_under_a_connection_with_a_handshake() {
    edit_under_one_connection(LEGACY);
}

#[test]
#[ignore = "builds a project with cargo"]
fn a_server_is_edited_under_a_stateless_connection() {
    edit_under_one_connection(MODERN);
}

#[test]
#[ignore = "builds a project with cargo"]
fn a_call_in_flight_finishes_on_the_old_build_and_a_held_one_can_be_cancelled() {
    let project = Project::new(SERVER);
    let mut wire = project.dev().open(LEGACY);
    let lingering = wire.start("tools/call", json!({"name": "linger"}));
    eventually("the call begins", || project.has("begun"));
    project.edit(MAIN, "hello", "goodbye");
    let cancelled = wire.start("tools/call", json!({"name": "crash"}));
    let held = wire.start("tools/call", json!({"name": "greet"}));
    wire.notify("notifications/cancelled", json!({"requestId": cancelled}));
    wire.result("ping", json!({}));
    // This waits for the build that `dev` has started, or does its work for it.
    project.build(&[]);
    project.write("go", "");
    assert_eq!(text(&wire.reply_to(&lingering)["result"]), "hello");
    assert_eq!(text(&wire.reply_to(&held)["result"]), "goodbye");
    assert!(wire.close().is_empty() && wire.notices.is_empty(), "the cancelled call ran");
}

#[test]
#[ignore = "builds a project with cargo"]
fn it_outlives_a_crash_and_a_server_that_does_not_start() {
    let project = Project::new(SERVER);
    let mut wire = project.dev().open(LEGACY);
    let first = answer(&mut wire, "process");
    assert_has(&complaint(&mut wire, "crash"), &["crashed", "7", "giving up"]);
    let second = answer(&mut wire, "process");
    assert_ne!(first, second);

    // Saving the same text restarts nothing, so the server keeps its state.
    project.write(MAIN, SERVER);
    assert_eq!(answer(&mut wire, "process"), second);

    let set_up = r#".run_with(|server, ()| match std::fs::exists("database")? {
        true => Ok(server),
        false => Err("there is no database".into()),
    })"#;
    project.edit(MAIN, ".run()", set_up);
    assert_has(&complaint(&mut wire, "greet"), &["does not start", "there is no database"]);
    assert!(wire.request("tools/list", json!({}))["error"].is_object());
    wire.result("ping", json!({}));
    project.write("database", "");
    assert_eq!(answer(&mut wire, "greet"), "hello");
    // The host could not list the tools, so it is told to try again.
    notice(&mut wire, TOOLS_CHANGED);
}

#[test]
#[ignore = "builds a project with cargo"]
fn a_question_from_one_build_is_answered_to_the_next() {
    let asking = r#"/// Ask.
    #[tool] async fn ask(ctx: &Context) -> Result<String> {
        Ok(format!("{} {WORD}", ctx.confirm("Go on?").await?))
    }
    fn main"#;
    let project = Project::new(&SERVER.replace("fn main", asking).replace("![", "![ask, "));
    let mut wire = project.dev().open_with(MODERN, json!({"elicitation": {}}));
    let round = wire.call("ask", json!({}));
    project.edit(MAIN, "hello", "goodbye");
    let key = round["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let answers = json!({key: {"action": "accept", "content": {"confirm": true}}});
    let retry = json!({"name": "ask", "arguments": {}, "requestState": round["requestState"], "inputResponses": answers});
    assert_eq!(text(&wire.result("tools/call", retry)), "true goodbye");
}

#[test]
#[ignore = "builds a project with cargo"]
fn mending_a_file_that_no_good_build_has_named_is_noticed() {
    let project = Project::new(SERVER);
    let mut wire = project.dev().open(LEGACY);
    assert_eq!(answer(&mut wire, "greet"), "hello");
    project.edit(MAIN, "fn main", "mod more;\nfn main");
    project.edit(MAIN, "server![", "server![more::extra, ");
    assert_has(&complaint(&mut wire, "greet"), &["file not found for module `more`"]);
    project.write(
        "src/more.rs",
        "/// More.\n#[mcp_runtime::tool] pub fn extra() -> String { 1.to_string() }",
    );
    notice(&mut wire, TOOLS_CHANGED);
    project.edit("src/more.rs", "1", "2");
    assert_eq!(answer(&mut wire, "extra"), "2");

    project.edit("Cargo.toml", "[package]", "[package");
    assert_has(&complaint(&mut wire, "greet"), &["does not build", "Cargo.toml"]);
    project.edit("Cargo.toml", "[package", "[package]");
    assert_eq!(answer(&mut wire, "greet"), "hello");
}
