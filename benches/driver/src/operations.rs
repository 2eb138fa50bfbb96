//! What a row of the breadth suite is, and the rows for the protocol's own operations.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use serde_json::{Value, json};

use crate::client::{Client, Era};
use crate::expect;
use crate::issuer::ISSUER;
use crate::link::Transport;
use crate::process::Process;

/// A running server, its client, and the size of the row.
pub struct Scene {
    pub process: Process,
    pub client: Client,
    pub size: usize,
    /// Clients that hold a stream open, on HTTP.
    pub listeners: Vec<Client>,
    /// Tokens or task ids, which the steps take in turn.
    pub stock: Vec<String>,
    /// How many steps have been taken.
    pub steps: usize,
    /// How often the server says that its observers have run.
    pub heard: usize,
}

/// What the server requires of its callers, which it can only do on HTTP.
#[derive(Clone, Copy)]
pub enum Guard {
    Token,
    Jwt,
    Introspection,
}

pub type Step = fn(&mut Scene) -> Result<()>;

#[derive(Clone, Copy)]
pub struct Operation {
    pub name: &'static str,
    /// What the size counts.
    pub unit: &'static str,
    /// The smaller size; the larger is ten times it.
    pub size: usize,
    /// The feature that the server turns on, at that size.
    pub setup: &'static str,
    pub transports: &'static [Transport],
    pub era: Era,
    pub guard: Option<Guard>,
    /// For steps that add to the size: each turn is only this many, on a new server.
    pub most_steps: Option<u32>,
    /// Done once, and not measured.
    pub prepare: Step,
    /// Does the operation and checks it. With none, the operation is to start the server.
    pub step: Option<Step>,
}

pub const fn sized(name: &'static str, size: usize, unit: &'static str, step: Step) -> Operation {
    Operation {
        name,
        unit,
        size,
        setup: "",
        transports: &Transport::ALL,
        era: Era::Modern,
        guard: None,
        most_steps: None,
        prepare: |_| Ok(()),
        step: Some(step),
    }
}

const fn among(name: &'static str, unit: &'static str, step: Step) -> Operation {
    sized(name, 100, unit, step).with("items")
}

/// The size is large, since starting a process costs milliseconds that could hide a growing cost.
pub const fn start_up(name: &'static str, unit: &'static str, setup: &'static str) -> Operation {
    Operation { step: None, ..sized(name, 500, unit, |_| Ok(())) }.with(setup).on_stdio()
}

impl Operation {
    pub const fn with(self, setup: &'static str) -> Self {
        Self { setup, ..self }
    }

    pub const fn after(self, prepare: Step) -> Self {
        Self { prepare, ..self }
    }

    pub const fn on_stdio(self) -> Self {
        Self { transports: &[Transport::Stdio], ..self }
    }

    pub const fn guarded(self, guard: Guard) -> Self {
        Self { guard: Some(guard), transports: &[Transport::Http], ..self }
    }
}

pub const OPERATIONS: &[Operation] = &[
    sized("blob", 1_000_000, "bytes", blob),
    among("template-read", "templates", read_last_template),
    among("template-list", "templates", |it| {
        list(it, "resources/templates/list", "resourceTemplates")
    }),
    among("prompt-list", "prompts", |it| list(it, "prompts/list", "prompts")),
    sized("prompt-get", 10, "messages", conversation),
    sized("completion", 100, "candidates", completion),
    among("tool-list", "tools", |it| list(it, "tools/list", "tools")),
    among("tool-call", "tools", call_last_tool),
    start_up("start-up", "tools, templates and prompts", "items"),
    sized("plain", 10, "lines", |it| total(it, "plain", json!(2))),
    sized("async", 10, "lines", |it| total(it, "asynchronous", json!(2))),
    sized("async-wait", 10, "lines", |it| total(it, "waiting", json!(2))),
    sized("context", 10, "lines", |it| total(it, "with_context", json!(2))),
    sized("converted", 10, "lines", |it| total(it, "plain", json!("2"))),
    sized("refused", 10, "lines", |it| refused(it, "plain", json!("many"))),
    sized("constrained", 10, "lines", |it| total(it, "constrained", json!(2)))
        .after(|it| refused(it, "constrained", json!(101))),
    sized("progress", 10, "reports", progress),
    sized("questions", 1, "rounds", questions),
    sized("subscribers", 100, "subscribers", notify).after(subscribe),
    sized("auth-static", 64, "bytes of token", |it| whoami(it, "token")).guarded(Guard::Token),
    sized("auth-jwt-repeat", 100, "callers", known_token).guarded(Guard::Jwt).after(sign_in),
    sized("auth-jwt-new", 10, "groups in the token", |it| new_token(it, it.size))
        .guarded(Guard::Jwt),
    Operation { most_steps: Some(50), ..sized("task-run", 100, "stored tasks", run_task) }
        .after(store_tasks),
    sized("task-get", 100, "stored tasks", |it| await_task(it, it.steps % it.size))
        .after(store_tasks),
];

fn blob(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let result = client.call("resources/read", json!({"uri": format!("blob://{size}")}))?;
    let bytes =
        BASE64_STANDARD.decode(result["contents"][0]["blob"].as_str().context("no blob")?)?;
    check_blob(&bytes, *size)
}

pub fn check_blob(bytes: &[u8], size: usize) -> Result<()> {
    ensure!(bytes == vec![7; size], "the blob is wrong");
    Ok(())
}

fn read_last_template(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let last = *size - 1;
    let result = client.call("resources/read", json!({"uri": format!("item://{last}/hello")}))?;
    expect::equal(&result["contents"][0]["text"], &json!(format!("{last} hello")))
}

pub fn call_last_tool(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let last = *size - 1;
    let result = client.call_tool(&format!("item{last}"), json!({"word": "hello"}))?;
    expect::text(&result, format!("{last} hello"))
}

pub fn list(scene: &mut Scene, method: &str, key: &str) -> Result<()> {
    let result = scene.client.call(method, json!({}))?;
    let names = result[key].as_array().into_iter().flatten().filter_map(|it| it["name"].as_str());
    let numbered = names.filter(|name| name.starts_with("item")).count();
    expect::equal(&json!(numbered), &json!(scene.size))
}

fn conversation(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let params = json!({"name": "conversation", "arguments": {"messages": size.to_string()}});
    let messages = &client.call("prompts/get", params)?["messages"];
    expect::length(messages, *size)?;
    let last = *size - 1;
    expect::equal(&messages[last]["content"]["text"], &json!(format!("Message {last}")))
}

fn completion(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let params = json!({
        "ref": {"type": "ref/prompt", "name": "conversation"},
        "argument": {"name": "messages", "value": size.to_string()},
    });
    // The protocol allows a hundred values in a reply.
    let wanted: Vec<_> = (0..100.min(*size)).map(|number| format!("{size}-{number}")).collect();
    let result = client.call("completion/complete", params)?;
    expect::equal(&result["completion"]["values"], &json!(wanted))
}

pub fn lines(count: usize, qty: &Value) -> Value {
    (0..count).map(|number| json!({"sku": format!("SKU-{number}"), "qty": qty})).collect()
}

pub fn call_with_lines(scene: &mut Scene, tool: &str, qty: Value) -> Result<Value> {
    scene.client.call_tool(tool, json!({"lines": lines(scene.size, &qty)}))
}

pub fn total(scene: &mut Scene, tool: &str, two: Value) -> Result<()> {
    expect::text(&call_with_lines(scene, tool, two)?, 2 * scene.size)
}

pub fn refused(scene: &mut Scene, tool: &str, qty: Value) -> Result<()> {
    let result = call_with_lines(scene, tool, qty)?;
    ensure!(expect::failure(&result)?.contains("qty"), "the field was not named: {result}");
    Ok(())
}

fn progress(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let params =
        json!({"name": "progress", "arguments": {"steps": size}, "_meta": {"progressToken": 1}});
    expect::text(&client.call("tools/call", params)?, *size)?;
    (1..=*size)
        .try_for_each(|it| expect::equal(&client.receive()?["params"]["progress"], &json!(it)))
}

/// One whole conversation: the call, and a retry for each answer.
fn questions(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let mut params = json!({"name": "ask", "arguments": {"questions": size}});
    for _ in 0..*size {
        let mut result = client.call("tools/call", params.clone())?;
        let asked = result["inputRequests"].as_object().context("no question was asked")?;
        let yes = json!({"action": "accept", "content": {"confirm": true}});
        params["inputResponses"] = asked.keys().map(|key| (key.clone(), yes.clone())).collect();
        params["requestState"] = result["requestState"].take();
    }
    expect::text(&client.call("tools/call", params)?, *size)
}

const WATCHED: &str = "blob://1";

/// On stdio all the streams share the one client's pipe.
fn subscribe(scene: &mut Scene) -> Result<()> {
    for _ in 0..scene.size {
        if scene.client.link.host.is_some() {
            scene.listeners.push(Client::open(scene.process.link()?, Era::Modern)?);
        }
        let listener = scene.listeners.last_mut().unwrap_or(&mut scene.client);
        let params = json!({"notifications": {"resourceSubscriptions": [WATCHED]}});
        let request = listener.request("subscriptions/listen", params);
        listener.send(&request)?;
        let acknowledged = json!("notifications/subscriptions/acknowledged");
        expect::equal(&listener.receive()?["method"], &acknowledged)?;
    }
    // If anybody heard of this, it would be the first thing that `notify` reads.
    expect::text(&scene.client.call_tool("touch", json!({"uri": "blob://2"}))?, "touched")
}

/// One change, heard by every subscriber.
fn notify(scene: &mut Scene) -> Result<()> {
    expect::text(&scene.client.call_tool("touch", json!({"uri": WATCHED}))?, "touched")?;
    (0..scene.size).try_for_each(|place| {
        let listener = scene.listeners.get_mut(place).unwrap_or(&mut scene.client);
        expect::equal(&listener.receive()?["params"]["uri"], &json!(WATCHED))
    })
}

pub fn whoami(scene: &mut Scene, caller: &str) -> Result<()> {
    expect::text(&scene.client.call_tool("whoami", json!({}))?, caller)
}

/// Has the server see each caller's token once.
pub fn sign_in(scene: &mut Scene) -> Result<()> {
    (0..scene.size).try_for_each(|_| {
        new_token(scene, 10)?;
        scene.stock.extend(scene.client.link.token.take());
        scene.steps += 1;
        Ok(())
    })
}

pub fn known_token(scene: &mut Scene) -> Result<()> {
    let place = scene.steps % scene.size;
    scene.client.link.token = Some(scene.stock[place].clone());
    whoami(scene, &format!("user{place}"))
}

fn new_token(scene: &mut Scene, groups: usize) -> Result<()> {
    let user = format!("user{}", scene.steps);
    scene.client.link.token = Some(ISSUER.token(&user, groups)?);
    whoami(scene, &user)
}

fn store_tasks(scene: &mut Scene) -> Result<()> {
    scene.client.has_tasks = true;
    (0..scene.size).try_for_each(|_| run_task(scene))
}

/// Each task's result is its place in the stock.
fn run_task(scene: &mut Scene) -> Result<()> {
    let place = scene.stock.len();
    let created =
        scene.client.call_tool("as_task", json!({"lines": [{"sku": "SKU-0", "qty": place}]}))?;
    expect::equal(&created["resultType"], &json!("task"))?;
    scene.stock.push(created["taskId"].as_str().context("no task id")?.into());
    await_task(scene, place)
}

fn await_task(scene: &mut Scene, place: usize) -> Result<()> {
    loop {
        let task = scene.client.call("tasks/get", json!({"taskId": scene.stock[place]}))?;
        expect::equal(&task["taskId"], &json!(scene.stock[place]))?;
        if task["status"] != "working" {
            expect::equal(&task["status"], &json!("completed"))?;
            return expect::text(&task["result"], place);
        }
        // Or a late start would be counted as many polls.
        std::thread::sleep(Duration::from_millis(1));
    }
}
