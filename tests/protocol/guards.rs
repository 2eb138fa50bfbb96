//! Middleware, rate limits and timeouts cover all of the author's code, however it is reached.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::testing::{Response, TestClient};
use mcp_runtime::{Call, CallKind, RateLimit};
use serde_json::json;

/// The root.
#[resource("Vault://root")]
fn root() -> &'static str {
    "gold"
}

/// A drawer.
#[resource("vault://{owner}/{+path}{?copies,tags}", list = drawers)]
fn drawer(
    #[arg(complete = owners)] owner: &str,
    path: &str,
    copies: Option<u8>,
    tags: Option<Vec<String>>,
) -> String {
    format!("{owner} {path} {copies:?} {tags:?}")
}

fn drawers() -> Vec<Link> {
    vec![Link::new("vault://ada/a", "a")]
}

fn owners(_: &str) -> [&'static str; 1] {
    ["ada"]
}

fn complete(client: &mut TestClient, template: &str, name: &str) -> Response {
    let (item, argument) =
        (json!({"type": "ref/resource", "uri": template}), json!({"name": name, "value": "a"}));
    client.request("completion/complete", json!({"ref": item, "argument": argument}))
}

const DRAWER: &str = "vault://{owner}/{+path}{?copies,tags}";

#[test]
fn middleware_sees_one_spelling_of_each_uri() {
    let refuse = async |call: Call| {
        Err(format!("{} {}", call.name(), json!(call.arguments().get("owner"))).into())
    };
    let mut client = TestClient::new(server![root, drawer].middleware(refuse));
    let cases = [
        ("Vault://root null", &["vault://root", "vault://%72oot", "VAULT://r%6f%6Ft"][..]),
        (
            r#"vault://a@é/x/y "a@é""#,
            &["vault://a@é/x/y", "vault://a%40%c3%a9/x%2Fy", "vault://%61@é/./x//y/?"],
        ),
        (r#"vault://a%2Fb/%20 "a/b""#, &["vault://a%2fb/ "]),
        (
            r#"vault://a/x?copies=7&tags=p,q "a""#,
            &["vault://a/x?tags=p&copies=7&tags=q", "vault://a/x?copies=7.0&%74ags=%70,q"],
        ),
    ];
    for (seen, spellings) in cases {
        for uri in spellings {
            assert_eq!(client.read(uri).error(), seen, "{uri}");
        }
    }
}

#[test]
fn middleware_sees_completions_and_listings_and_can_refuse_them() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let guard = move |call: Call| {
        record.lock().unwrap().push((call.kind(), call.name().to_owned(), json!(call.arguments())));
        async { Err("Closed.".into()) }
    };
    let mut client = TestClient::new(server![].with(group![drawer].middleware(guard)));
    assert_eq!(complete(&mut client, DRAWER, "owner").error(), "Closed.");
    assert_eq!(client.request("resources/list", ()).error(), "Closed.");
    let expected = [
        (CallKind::Completion, DRAWER.into(), json!({"owner": "a"})),
        (CallKind::Listing, DRAWER.into(), json!({})),
    ];
    assert_eq!(*seen.lock().unwrap(), expected);
}

#[test]
fn completions_and_listings_have_allowances_of_their_own() {
    let limit = || RateLimit::new(3, Duration::from_secs(3600));
    for (limit, completions) in [(limit(), 30), (limit().completions(5), 5)] {
        let mut client = TestClient::new(server![root, drawer].middleware(limit));
        let mut allowed = |request: fn(&mut TestClient) -> Response| {
            (0..50).filter(|_| !request(&mut client).is_error()).count()
        };
        assert_eq!(allowed(|client| complete(client, DRAWER, "owner")), completions);
        assert_eq!(allowed(|client| client.request("resources/list", ())), 3);
        assert_eq!(allowed(|client| client.read("vault://root")), 3);
    }
}

#[test]
fn a_timeout_stops_completers_and_listers() {
    /// Slow to list and to complete.
    #[resource("slow://{a}/{b}", list = never)]
    fn slow(#[arg(complete = waiting)] a: &str, #[arg(complete = blocking)] b: &str) -> String {
        format!("{a}{b}")
    }
    async fn never() -> Vec<Link> {
        std::future::pending().await
    }
    async fn waiting(_: &str) -> Vec<String> {
        std::future::pending().await
    }
    fn blocking(_: &str, ctx: &Context) -> Vec<String> {
        while !ctx.is_cancelled() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_millis(100));
        Vec::new()
    }
    let mut client = TestClient::new(server![slow].timeout(Duration::from_millis(50)));
    assert!(client.request("resources/list", ()).error().contains("longer than 50ms"));
    for argument in ["a", "b"] {
        assert!(
            complete(&mut client, "slow://{a}/{b}", argument).error().contains("longer than 50ms")
        );
    }
}

#[test]
fn a_question_that_no_round_could_carry_fails_at_once() {
    /// Asks before it lists.
    #[resource("nosy://{a}", list = asking)]
    fn nosy(a: String) -> String {
        a
    }
    async fn asking(ctx: &Context) -> Result<Vec<Link>> {
        ctx.confirm("List them?").await.map(|_| Vec::new())
    }
    let error = TestClient::new(server![nosy]).request("resources/list", ()).error();
    assert!(error.contains("only a tool, a resource or a prompt can ask"), "{error}");
}
