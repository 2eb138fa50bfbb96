//! The test client, used as a server's author would use it.

mod calls;
mod life;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::testing::{Notification, TestClient, json};
use mcp_runtime::{Caller, Capability, Level, Revision, Tool, schemars, tokio};

#[data]
#[derive(Debug, PartialEq)]
struct Order {
    count: u8,
    note: Option<String>,
}

/// Give the arguments back.
#[tool]
fn echo(#[arg(flatten)] order: Order) -> Order {
    order
}

/// Large numbers.
#[tool]
fn numbers() -> Vec<u128> {
    vec![1, u128::MAX]
}

/// Ask two things at once, and then the rest.
#[tool]
async fn ask(ctx: &Context) -> Result<String> {
    let (sure, order) = tokio::join!(ctx.confirm("Sure?"), ctx.ask::<Order>("What?"));
    let (sure, order) = (sure?, order?);
    let page = ctx.open_url("Pay.", "https://example.com/pay").await?;
    let (reply, roots) = (ctx.sample("A colour?", 5).await?, ctx.roots().await?);
    Ok(format!("{sure} {order:?} {page:?} {reply} {}", roots[0].uri))
}

/// Delete, if the user agrees.
#[tool]
async fn delete(ctx: &Context) -> Result<&'static str> {
    Ok(if ctx.confirm("Delete it?").await? { "Deleted." } else { "Kept." })
}

/// The same, and only as a task.
#[tool(task_required)]
async fn slow_delete(ctx: &Context) -> Result<&'static str> {
    delete(ctx).await
}

/// Cause a notification of each kind.
#[tool]
fn busy(ctx: &Context) {
    ctx.progress_with(1, 2, "half");
    ctx.log(Level::Debug, "detail");
    ctx.server().resource_changed("data://bytes");
    ctx.server().remove_tool("busy");
}

/// Never finish.
#[tool]
async fn hang() {
    std::future::pending().await
}

/// Say who is calling.
#[tool(scopes("profile"), visible_to = is_known)]
fn whoami(caller: &Caller) -> String {
    caller.id().into()
}

fn is_known(caller: &Caller) -> bool {
    caller.id() != "stranger"
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Misdescribed {
    #[schemars(with = "String")]
    size: u8,
}

/// Return what its schema does not allow.
#[tool]
fn misdescribed() -> Misdescribed {
    Misdescribed { size: 1 }
}

/// Some bytes.
#[resource("data://bytes")]
fn bytes() -> Vec<u8> {
    vec![0, 255]
}

/// Greet somebody.
#[prompt]
fn greet(name: &str) -> String {
    format!("Greet {name}.")
}

fn server() -> Server {
    server![echo, numbers, ask, delete, slow_delete, busy, hang, whoami, misdescribed, bytes, greet]
        .page_size(2)
}

#[track_caller]
fn fails<T>(expected: &[&str], test: impl Fn(TestClient) -> T) {
    for client in TestClient::both_eras(server) {
        let panic = catch_unwind(AssertUnwindSafe(|| drop(test(client)))).expect_err("it passed");
        let message = panic.downcast::<String>().unwrap();
        assert!(expected.iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
fn results_are_typed_in_every_revision() {
    for revision in Revision::ALL {
        let mut client = TestClient::new(server()).revision(*revision);
        let order = Order { count: 2, note: None };
        assert_eq!(client.call("echo", &order).data::<Order>(), order);
        assert_eq!(client.call("numbers", ()).data::<Vec<u128>>(), [1, u128::MAX]);
        assert_eq!(client.read("data://bytes").bytes(), [0, 255]);
        assert_eq!(client.prompt("greet", json!({"name": "Ada"})).text(), "Greet Ada.");
        assert!(client.call("echo", json!({"count": 256})).error().contains("`count`"));
        assert!(client.read("data://absent").error().contains("data://absent"));
        let sizes = [client.tools(), client.resources(), client.prompts()].map(|all| all.len());
        assert_eq!(sizes, [9, 1, 1]);
    }
}

#[test]
fn questions_are_answered_in_order() {
    for mut client in TestClient::both_eras(server) {
        client.answer(true).answer(Order { count: 2, note: None }).answer(());
        let asked = client.answer("red").answer(["file:///a"]).call("ask", ());
        let expected = "true Accepted(Order { count: 2, note: None }) Accepted(()) red file:///a";
        assert_eq!(asked.text(), expected);
        assert_eq!(asked.questions(), ["Sure?", "What?", "Pay.", "A colour?", "roots/list"]);

        client.dismiss().decline().dismiss().answer("red").answer(["file:///a"]);
        assert_eq!(client.call("ask", ()).text(), "false Declined Dismissed red file:///a");
        let mut client = client.without(Capability::Forms);
        assert!(client.call("delete", ()).error().contains("does not support"));
    }
}

#[test]
fn a_tool_that_needs_a_task_is_followed_to_its_end() {
    let mut client = TestClient::new(server());
    assert_eq!(client.answer(true).call("slow_delete", ()).text(), "Deleted.");
    assert_eq!(client.decline().call("slow_delete", ()).text(), "Kept.");
}

#[test]
fn a_calls_notifications_are_in_hand_with_its_reply() {
    for mut client in TestClient::both_eras(server) {
        client.subscribe("data://bytes");
        client.call("busy", ()).ok();
        let heard = client.notifications();
        let expected = [
            Notification::Progress { done: 1.0, total: Some(2.0), message: Some("half".into()) },
            Notification::Log { level: Level::Debug, data: json!("detail") },
            Notification::ResourceChanged("data://bytes".into()),
            Notification::ToolListChanged,
        ];
        assert!(heard.len() == 4 && expected.iter().all(|it| heard.contains(it)), "{heard:?}");
        assert_eq!(client.notifications(), []);
    }
}

#[test]
fn a_later_change_can_be_awaited() {
    for revision in [Revision::V2026_07_28, Revision::V2025_11_25] {
        let mut server = server();
        let handle = server.handle();
        let mut client = TestClient::new(server).revision(revision);
        client.subscribe("data://bytes");
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(30));
            handle.resource_changed("data://bytes");
        });
        client.wait_for(Notification::ResourceChanged("data://bytes".into()));
    }
}

#[test]
fn it_calls_as_anybody() {
    for mut client in TestClient::both_eras(server) {
        assert_eq!(client.call("whoami", ()).text(), "local");
        client = client.caller(Caller::new("ada").with_scopes(["profile"]));
        assert_eq!(client.call("whoami", ()).text(), "ada");
        client = client.caller(Caller::new("bob"));
        assert!(client.call("whoami", ()).error().contains("scopes: profile"));
        for hidden_from in [Some(Caller::new("stranger")), None] {
            client = client.caller(hidden_from);
            assert!(client.tools().iter().all(|tool| tool["name"] != "whoami"));
        }
    }
}

#[tokio::test]
async fn it_works_inside_a_runtime() {
    for mut client in TestClient::both_eras(server) {
        for _ in 0..150 {
            assert_eq!(client.answer(true).call("delete", ()).text(), "Deleted.");
        }
        client.call("busy", ()).ok();
        assert!(client.notifications().contains(&Notification::ToolListChanged));
    }
}

#[test]
fn a_failing_test_says_what_the_server_answered() {
    fails(&["failed", "`count`", "(MCP 202", "The server answered"], |mut it| {
        it.call("echo", ()).text()
    });
    fails(&["expected an error", "Greet x."], |mut it| {
        it.prompt("greet", json!({"name": "x"})).error()
    });
    fails(&["gave no text"], |mut it| it.read("data://bytes").text());
    fails(&["gave no `bool`"], |mut it| it.call("numbers", ()).data::<bool>());
    fails(&["`outputSchema`", "`size`"], |mut it| it.call("misdescribed", ()));
    fails(&["asked \"Delete it?\"", "no answer left"], |mut it| it.call("delete", ()));
    fails(&["asked no question"], |mut it| it.answer(true).call("numbers", ()));
    fails(&["said nothing for 300ms"], |it| {
        it.patience(Duration::from_millis(300)).call("hang", ())
    });
    let taken = || Tool::blocking("echo", |_, _| Ok(())).description("Again.");
    fails(&["cannot start", "`echo`"], |_| TestClient::new(server().with(taken())));
}

#[test]
fn templates_are_listed() {
    #[resource("page://{n}")]
    fn page(n: u8) -> String {
        n.to_string()
    }
    assert_eq!(TestClient::new(server![page]).templates()[0]["uriTemplate"], "page://{n}");
}
