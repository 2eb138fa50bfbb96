//! Replacing items while serving.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use mcp_runtime::testing::{Notification, TestClient, json};
use mcp_runtime::{Call, Caller, Group, Handle, Prompt, Resource, Server, Tool};
use serde_json::Value;

fn tool(name: &str, says: &'static str) -> Tool {
    Tool::blocking(name, move |_, _| Ok(says)).description(says)
}

fn items(name: &str, says: &'static str) -> Group {
    Group::new()
        .with(tool(name, says))
        .with(Prompt::blocking(name, move |_, _| Ok(says)).description(says))
        .with(Resource::blocking(format!("a://{name}"), move |_, _| Ok(says)).description(says))
}

fn serve(group: Group) -> (TestClient, Handle) {
    let mut server = Server::new("test", "1").with(group);
    let handle = server.handle();
    (TestClient::new(server), handle)
}

fn descriptions(listing: &[Value]) -> Vec<&Value> {
    listing.iter().map(|item| &item["description"]).collect()
}

#[test]
fn a_replacement_keeps_its_place_and_is_announced() {
    let all = Group::new().with(items("a", "A")).with(items("b", "B")).with(items("c", "C"));
    let (mut client, handle) = serve(all);
    client.tools();
    handle.replace(items("b", "new")).unwrap();
    for listing in [client.tools(), client.prompts(), client.resources()] {
        assert_eq!(descriptions(&listing), ["A", "new", "C"]);
    }
    assert_eq!(client.call("b", ()).text(), "new");
    client.wait_for(Notification::ToolListChanged);
    client.wait_for(Notification::PromptListChanged);
    client.wait_for(Notification::ResourceListChanged);
}

#[test]
fn one_mistake_replaces_nothing() {
    let (mut client, handle) = serve(items("a", "A"));
    for (wrong, words) in [(tool("b", "B"), "none to replace"), (tool("a b", "B"), "hosts refuse")]
    {
        let error = handle.replace(items("a", "new").with(wrong)).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert_eq!(descriptions(&client.tools()), ["A"]);
    }
}

#[test]
fn a_replacement_keeps_the_guards_of_its_group_and_never_doubles_them() {
    let calls = Arc::new(AtomicU32::new(0));
    let guarded = |says| {
        let calls = calls.clone();
        let group = Group::new().with(tool("a", says)).scopes(["write"]);
        group.visible_to(|caller| caller.id() != "eve").middleware(move |call: Call| {
            calls.fetch_add(1, Ordering::SeqCst);
            call.proceed()
        })
    };
    let (mut client, handle) = serve(guarded("old"));
    let bare = || Group::new().with(tool("a", "new"));
    for (count, replacement) in (1..).zip([bare(), guarded("new"), bare()]) {
        handle.replace(replacement).unwrap();
        client = client.caller(Caller::new("eve").with_scopes(["write"]));
        assert!(client.tools().is_empty());
        client = client.caller(Caller::new("bob"));
        assert!(client.call("a", json!({})).error().contains("write"));
        client = client.caller(Caller::new("ann").with_scopes(["write"]));
        assert_eq!(client.call("a", ()).text(), "new");
        assert_eq!(calls.load(Ordering::SeqCst), count);
    }
}
