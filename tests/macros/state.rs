//! State and `Inject` types as parameters, and keys that read the state.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use mcp_runtime::prelude::*;
use mcp_runtime::{Call, Inject, Output};
use serde_json::{Value, json};

use crate::Client;
use crate::support::{MODERN, PATIENCE, Wire};

struct Db {
    tables: Mutex<Vec<String>>,
    most: u32,
}

impl Db {
    fn new() -> Self {
        Self { tables: Mutex::new(vec!["orders".into(), "users".into()]), most: 50 }
    }

    fn names(&self) -> Vec<String> {
        self.tables.lock().unwrap().clone()
    }

    fn describe(&self) -> String {
        format!("Query {}.", self.names().join(" or "))
    }
}

trait Greeter: Send + Sync {
    fn greeting(&self) -> &str;
}

struct French(String);

impl Greeter for French {
    fn greeting(&self) -> &str {
        &self.0
    }
}

#[data]
struct Settings {
    region: String,
}

/// The part of `_meta` that names a tenant.
#[data]
struct Tenant(String);

impl Inject for Tenant {
    fn inject(ctx: &Context) -> Result<Self> {
        ctx.state::<AtomicU32>()?.fetch_add(1, Ordering::SeqCst);
        let name = ctx.meta().get("tenant").and_then(Value::as_str);
        Ok(Self(name.ok_or("Name a tenant.")?.to_owned()))
    }
}

#[tool(description = db.describe(), title = format!("Up to {}", db.most))]
fn query(db: &Db, #[arg(default = db.most / 5, max = db.most)] limit: u32) -> String {
    format!("{limit} of {}", db.names().len())
}

/// Create a table.
#[tool]
fn create(db: &Db, name: String, ctx: &Context) -> Result<()> {
    db.tables.lock()?.push(name);
    Ok(ctx.server().replace(group![query])?)
}

/// Greet.
#[tool]
async fn greet<'a>(
    greeter: &'a dyn Greeter,
    settings: &Arc<Settings>,
    words: &BTreeMap<String, String>,
) -> &'a str {
    tokio::task::yield_now().await;
    assert_eq!(words[&settings.region], "France");
    greeter.greeting()
}

/// Name the tenant.
#[tool]
async fn tenant(tenant: &Tenant, count: &AtomicU32) -> String {
    tokio::task::yield_now().await;
    format!("{} {}", tenant.0, count.load(Ordering::SeqCst))
}

// The lister has the name of a parameter.
#[resource("table://{name}", list = db)]
fn table(db: &Db, #[arg(complete = tables)] name: &str) -> Option<String> {
    db.names().into_iter().find(|table| table == name)
}

fn db(db: &Db) -> impl Iterator<Item = Link> {
    db.names().into_iter().map(|name| Link::new(format!("table://{name}"), name))
}

fn tables(db: &Db, typed: &str) -> Vec<String> {
    db.names().into_iter().filter(|name| name.starts_with(typed)).collect()
}

struct Desk(&'static str);

#[handlers]
impl Desk {
    #[prompt(description = format!("{} {}", self.0, db.describe()))]
    fn ask(&self, db: &Db, #[arg(complete = Self::everything)] topic: &str) -> String {
        format!("{} {} {topic}", self.0, db.most)
    }

    async fn everything(
        &self,
        greeter: &dyn Greeter,
        typed: &str,
        tenant: &Tenant,
        _: &Context,
    ) -> [String; 4] {
        [self.0, greeter.greeting(), typed, &tenant.0].map(String::from)
    }
}

fn everything() -> Server {
    server![query, create, greet]
        .state(AtomicU32::new(0))
        .with(group![tenant, table])
        .state::<Arc<dyn Greeter>>(Arc::new(French("Bonjour".into())))
        .with(Desk("Front"))
        .state(Arc::new(Settings { region: "fr".into() }))
        .state(BTreeMap::from([("fr".to_owned(), "France".to_owned())]))
        .state(Db::new())
}

#[test]
fn any_shareable_type_is_state_and_no_argument() {
    let mut client = Client::connect(everything());
    assert_eq!(client.names("tools"), ["query", "create", "greet", "tenant"]);
    assert_eq!(client.tool("greet")["inputSchema"]["properties"], json!({}));
    assert_eq!(client.text("greet", json!({})), "Bonjour");
    assert_eq!(client.read("table://users")["contents"][0]["text"], "users");
    let prompt = client.ask("prompts/get", json!({"name": "ask", "arguments": {"topic": "tea"}}));
    assert_eq!(prompt["messages"][0]["content"]["text"], "Front 50 tea");
}

#[test]
fn an_arc_is_shared_with_the_rest_of_the_program() {
    let db = Arc::new(Db::new());
    let mut client = Client::connect(server![query, create].state(db.clone()));
    client.call("create", json!({"name": "bills"}));
    assert_eq!(db.names(), ["orders", "users", "bills"]);
}

#[test]
fn completers_and_listers_take_state_and_injected_values() {
    let mut client = Client::connect(everything());
    assert_eq!(client.names("resources"), ["orders", "users"]);
    let mut complete = |target, name| {
        let argument = json!({"name": name, "value": "u"});
        let params = json!({"ref": target, "argument": argument, "_meta": {"tenant": "acme"}});
        client.ask("completion/complete", params)["completion"]["values"].clone()
    };
    assert_eq!(
        complete(json!({"type": "ref/resource", "uri": "table://{name}"}), "name"),
        json!(["users"])
    );
    assert_eq!(
        complete(json!({"type": "ref/prompt", "name": "ask"}), "topic"),
        json!(["Front", "Bonjour", "u", "acme"])
    );
}

#[test]
fn an_injected_value_is_made_for_each_request_and_can_refuse_it() {
    let mut client = Client::connect(everything());
    assert_eq!(client.failure("tenant", json!({})), "Name a tenant.");
    for expected in ["acme 2", "zenith 3"] {
        let meta = json!({"tenant": expected.split(' ').next()});
        let result = client.ask("tools/call", json!({"name": "tenant", "_meta": meta}));
        assert_eq!(result["content"][0]["text"], expected);
    }
}

#[test]
fn keys_read_the_state_and_read_it_again_in_a_replacement() {
    let mut client = Client::connect(everything());
    let query = client.tool("query");
    assert_eq!(query["description"], "Query orders or users.");
    assert_eq!(query["title"], "Up to 50");
    let limit = &query["inputSchema"]["properties"]["limit"];
    assert_eq!([&limit["default"], &limit["maximum"]], [10, 50]);
    assert_eq!(client.text("query", json!({})), "10 of 2");
    assert!(client.failure("query", json!({"limit": 51})).contains("50"));
    assert_eq!(client.list("prompts")[0]["description"], "Front Query orders or users.");

    client.call("create", json!({"name": "bills"}));
    assert_eq!(client.list("tools")[0]["description"], "Query orders or users or bills.");
}

#[test]
fn a_key_can_name_state_in_a_format_string_and_can_fail() {
    #[derive(Debug)]
    struct Region(Option<&'static str>);

    #[tool(description = format!("Works in {region:?}."))]
    fn shown(region: &Region) -> bool {
        region.0.is_some()
    }

    #[tool(description = region.0.ok_or("no region is set")?)]
    fn strict(region: &Region) -> bool {
        region.0.is_some()
    }

    let mut client = Client::connect(server![shown].state(Region(None)));
    assert_eq!(client.tool("shown")["description"], "Works in Region(None).");
    let error = Wire::setup_error(server![strict].state(Region(None)));
    assert!(error.starts_with("tool `strict` (") && error.ends_with("no region is set"), "{error}");
}

#[test]
fn missing_state_stops_start_up_with_one_line_for_each_type() {
    let error = Wire::setup_error(server![query, create, table].state(AtomicU32::new(0)));
    assert_eq!(error.lines().count(), 1, "{error}");
    for part in [
        "tool `query` (tests",
        "takes `&macros::state::Db`, as do 2 other items",
        "(it has `core::sync::atomic::Atomic",
        "`Server::state`",
        "take it by value",
    ] {
        assert!(error.contains(part), "{error}");
    }
}

#[test]
fn state_that_only_a_completer_takes_is_checked_too() {
    #[prompt]
    fn pick(#[arg(complete = tables)] table: String) -> String {
        table
    }

    assert!(Wire::setup_error(server![pick]).contains("takes `&macros::state::Db`"));
}

#[test]
fn a_type_is_given_once() {
    let error = Wire::setup_error(server![query].state(Db::new()).state(Db::new()));
    assert!(error.contains("two values of type `macros::state::Db`"), "{error}");
    let shared = || Arc::new(Db::new());
    for server in [
        server![query].state(Db::new()).state(shared()),
        server![query].state(shared()).state(Db::new()),
    ] {
        assert!(Wire::setup_error(server).contains("two values of type"));
    }
}

#[test]
fn items_that_are_added_while_serving_are_checked_and_supplied() {
    let mut server = server![].state(Db::new());
    let handle = server.handle();
    let mut client = Client::connect(server);
    let error = handle.add(group![query, tenant]).unwrap_err().to_string();
    assert!(error.starts_with("tool `tenant`") && error.contains("no state of type"), "{error}");
    assert!(client.names("tools").is_empty());
    handle.add(group![query]).unwrap();
    assert_eq!(client.text("query", json!({})), "10 of 2");
    assert_eq!(handle.state::<Db>().unwrap().most, 50);
    assert!(handle.state::<AtomicU32>().is_err());
}

#[test]
fn middleware_reaches_the_state() {
    async fn count(call: Call) -> Result<Output> {
        call.context().state::<AtomicU32>()?.fetch_add(1, Ordering::SeqCst);
        call.proceed().await
    }

    let calls = Arc::new(AtomicU32::new(0));
    let server = server![query].middleware(count).state(Db::new()).state(calls.clone());
    Client::connect(server).call("query", json!({}));
    assert_eq!(calls.load(Ordering::SeqCst), 1);
}

#[test]
fn state_gives_no_means_to_change_the_server() {
    let can_change = |server: Server| {
        let mut wire = Wire::serve(server.state(Db::new()).state(AtomicU32::new(0))).open(MODERN);
        wire.introduce()["result"]["capabilities"]["tools"]["listChanged"].as_bool().unwrap()
    };
    assert!(!can_change(server![query, table]));
    assert!(can_change(server![query, create]));
    assert!(can_change(server![tenant]));
}

struct Journal(mpsc::Sender<&'static str>, &'static str);

impl Drop for Journal {
    fn drop(&mut self) {
        // This panics in async code.
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {});
        self.0.send(self.1).unwrap();
    }
}

struct Later(#[allow(dead_code)] Journal);

#[test]
fn state_is_dropped_where_it_may_block_after_the_handlers_that_use_it() {
    /// Work on, though the call is cancelled.
    #[tool]
    fn work(journal: &Journal, release: &Mutex<mpsc::Receiver<()>>) {
        journal.0.send("started").unwrap();
        release.lock().unwrap().recv().unwrap();
        journal.0.send("finished").unwrap();
    }

    for is_in_arc in [false, true] {
        let ((sender, events), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
        let next = || events.recv_timeout(PATIENCE).unwrap();
        let (journal, server) = (Journal(sender.clone(), "used"), server![work]);
        let server =
            if is_in_arc { server.state(Arc::new(journal)) } else { server.state(journal) };
        let server = server
            .state(Box::new(Journal(sender.clone(), "first")))
            .state(Later(Journal(sender, "second")))
            .state(Mutex::new(released))
            .limits(|limits| limits.shutdown_time = PATIENCE);
        let mut wire = Wire::serve(server).open(MODERN);
        let id = wire.start("tools/call", json!({"name": "work"}));
        assert_eq!(next(), "started");
        wire.notify("notifications/cancelled", json!({"requestId": id}));
        let closing = std::thread::spawn(move || wire.close());
        assert_eq!([next(), next()], ["second", "first"]);
        release.send(()).unwrap();
        assert_eq!([next(), next()], ["finished", "used"]);
        closing.join().unwrap();
    }
}
