//! The rows of the breadth suite for features that an author turns on. Each names its set-up in
//! `servers/breadth/setups.rs`.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::client::Era;
use crate::expect;
use crate::issuer::{ISSUER, TRACE_EXPORTS};
use crate::operations::{
    Guard, Operation, Scene, Step, call_last_tool, call_with_lines, known_token, lines, list,
    sign_in, sized, start_up, total, whoami,
};
use crate::servers::record_path;

/// A row whose cost does not depend on the transport.
const fn row(
    name: &'static str,
    size: usize,
    unit: &'static str,
    setup: &'static str,
    step: Step,
) -> Operation {
    sized(name, size, unit, step).with(setup).on_stdio()
}

const fn introspected(
    name: &'static str,
    size: usize,
    unit: &'static str,
    step: Step,
) -> Operation {
    sized(name, size, unit, step).guarded(Guard::Introspection)
}

pub const FEATURES: &[Operation] = &[
    row("error-long", 1000, "words", "errors", |it| fail(it, "nothing to hide", it.size)),
    row("error-masked", 100, "secrets in it", "errors", |it| {
        fail(it, "GET postgres://app:hunter2@db/?api_key=hunter2&page=2 failed.", it.size)
    }),
    row("error-secrets", 100, "secrets named", "secrets", |it| {
        fail(it, "hunter-7-two is wrong.", 10)
    }),
    row("page-text", 20_000, "lines", "paged", |it| first_page(it, "log", "\n")),
    row("page-one-line", 20_000, "phrases", "paged", |it| first_page(it, "log", ", ")),
    row("page-rows", 10_000, "rows", "paged", |it| first_page(it, "table", "")),
    row("page-lists", 1000, "lists", "paged", |it| first_page(it, "lists", "")),
    row("page-blocks", 5000, "blocks", "paged", |it| first_page(it, "blocks", "")),
    row("page-read-all", 20_000, "lines", "paged", read_to_end)
        .after(|it| first_page(it, "log", "\n")),
    row("page-find", 20_000, "lines", "paged", find).after(|it| first_page(it, "log", "\n")),
    row("page-find-one-line", 20_000, "phrases", "paged", find)
        .after(|it| first_page(it, "log", ", ")),
    start_up("skill-start-up", "skills", "skills"),
    row("skill-list", 100, "skills", "skills", |it| {
        list_pages(it, "skills/list", json!({}), "skills")
    }),
    row("skill-get", 100, "skills", "skills", get_skill),
    row("skill-read", 100, "skills", "skills", read_skill),
    row("skill-directory", 50, "files", "skill-files", |it| {
        list_pages(
            it,
            "resources/directory/read",
            json!({"uri": "skill://item0/notes"}),
            "resources",
        )
    }),
    start_up("method-start-up", "methods", "methods"),
    row("method-call", 100, "methods", "methods", |it| method(it, it.size - 1, 1)),
    row("method-params", 1000, "lines", "method", |it| method(it, 0, it.size)),
    start_up("group-start-up", "groups with state", "groups"),
    row("group-call", 100, "groups with state", "groups", |it| {
        counted(it, &format!("item{}_count", it.size - 1), 1)
    }),
    row("group-nested", 10, "levels", "nested-groups", |it| counted(it, "count", it.size)),
    row("replace", 100, "tools, templates and prompts", "items", |it| {
        expect::text(&it.client.call_tool("replace", json!({}))?, "replaced")
    }),
    start_up("choice-start-up", "toolsets chosen", "chosen"),
    row("choice-list", 100, "toolsets chosen", "chosen", |it| list(it, "tools/list", "tools")),
    row("choice-call", 100, "toolsets chosen", "chosen", call_last_tool),
    row("choice-refused", 100, "toolsets chosen", "chosen", call_tool_that_is_off),
    sized("middleware", 10, "layers", |it| counted(it, "count", it.size)).with("middleware"),
    row("middleware-edit", 1000, "lines", "editing", |it| {
        let result = call_with_lines(it, "mirror", json!(2))?;
        expect::equal(&result["structuredContent"]["result"][0]["qty"], &json!(it.size))
    }),
    sized("rate-limit", 100, "callers", known_token)
        .with("rate-limit")
        .guarded(Guard::Jwt)
        .after(sign_in),
    sized("observers", 10, "hooks", observed).with("observers"),
    sized("telemetry", 10, "spans", spans).with("telemetry").after(await_export),
    introspected("auth-opaque-repeat", 100, "callers", |it| opaque(it, it.steps % it.size, 10))
        .after(|it| (0..it.size).try_for_each(|user| opaque(it, user, 10))),
    introspected("auth-opaque-new", 10, "groups in the answer", |it| opaque(it, it.steps, it.size)),
    Operation { era: Era::Batching, ..sized("batch", 100, "calls", batch) },
    sized("record", 100, "lines", |it| total(it, "plain", json!(2)))
        .with("record")
        .after(check_record),
    row("record-secrets", 100, "passwords", "record", record_passwords).after(check_record),
];

fn fail(scene: &mut Scene, sentence: &str, times: usize) -> Result<()> {
    let result =
        scene.client.call_tool("fail", json!({"message": vec![sentence; times].join(" ")}))?;
    let error = expect::failure(&result)?;
    let is_masked = !error.contains("hunter") && error.contains("[redacted]");
    let is_right =
        if sentence.contains("hunter") { is_masked } else { error.starts_with(sentence) };
    ensure!(is_right, "the error is wrong: {error:.300}");
    Ok(())
}

/// Leaves its cursor in the stock.
fn first_page(scene: &mut Scene, tool: &str, between: &str) -> Result<()> {
    let mut arguments = json!({"count": scene.size});
    if !between.is_empty() {
        arguments["between"] = between.into();
    }
    let page = scene.client.call_tool(tool, arguments)?;
    let cursor = page["_meta"]["nextCursor"].as_str().filter(|_| page["isError"] != true);
    scene.stock =
        vec![cursor.with_context(|| format!("no cursor: {:.300}", page.to_string()))?.into()];
    Ok(())
}

fn has_last_step(page: &Value, size: usize) -> Result<()> {
    let last = format!("step {}: done", size - 1);
    ensure!(page["content"].to_string().contains(&last), "`{last}` is missing");
    Ok(())
}

fn read_to_end(Scene { client, size, stock, .. }: &mut Scene) -> Result<()> {
    let mut page = json!({"_meta": {"nextCursor": stock[0]}});
    while let Some(cursor) = page["_meta"].get("nextCursor") {
        page = client.call_tool("read_more", json!({"cursor": cursor}))?;
    }
    has_last_step(&page, *size)
}

fn find(Scene { client, size, stock, .. }: &mut Scene) -> Result<()> {
    let arguments = json!({"cursor": stock[0], "find": format!("STEP {}:", *size - 1)});
    has_last_step(&client.call_tool("read_more", arguments)?, *size)
}

fn list_pages(scene: &mut Scene, method: &str, mut params: Value, key: &str) -> Result<()> {
    let mut count = 0;
    loop {
        let page = scene.client.call(method, params.clone())?;
        count += page[key].as_array().map_or(0, Vec::len);
        match page.get("nextCursor") {
            Some(cursor) => params["cursor"] = cursor.clone(),
            None => return expect::equal(&json!(count), &json!(scene.size)),
        }
    }
}

fn last_skill(size: usize) -> Value {
    json!({"uri": format!("skill://item{}/SKILL.md", size - 1)})
}

fn get_skill(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let skill = last_skill(*size);
    expect::equal(&client.call("skills/get", skill.clone())?["skill"]["uri"], &skill["uri"])
}

fn read_skill(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let result = client.call("resources/read", last_skill(*size))?;
    let text = result["contents"][0]["text"].as_str().unwrap_or_default();
    ensure!(text.ends_with(&format!("Do step {}.\n", *size - 1)), "the skill is wrong: {result}");
    Ok(())
}

fn method(scene: &mut Scene, number: usize, count: usize) -> Result<()> {
    let params = json!({"lines": lines(count, &json!(2))});
    let result = scene.client.call(&format!("items/total{number}"), params)?;
    expect::equal(&json!([result["number"], result["total"]]), &json!([number, 2 * count]))
}

/// Calls a tool that says how many layers of middleware the call passed through.
fn counted(scene: &mut Scene, tool: &str, layers: usize) -> Result<()> {
    expect::text(&scene.client.call_tool(tool, json!({}))?, layers)
}

fn call_tool_that_is_off(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let refusal = client.call_tool(&format!("item{size}"), json!({"word": "hello"})).err();
    let refusal = refusal.context("a tool that is off was called")?.to_string();
    ensure!(refusal.contains("-32602"), "a tool that is off got: {refusal}");
    Ok(())
}

/// A hook runs after its reply is written, so one call's hooks may be counted in the next.
fn observed(scene: &mut Scene) -> Result<()> {
    let result = scene.client.call_tool("count", json!({}))?;
    scene.heard += result["content"][0]["text"].as_str().context("no count")?.parse::<usize>()?;
    let due = scene.steps.saturating_sub(1000) * scene.size;
    ensure!(scene.heard >= due, "the hooks ran {} times in {} calls", scene.heard, scene.steps);
    Ok(())
}

fn spans(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    expect::text(&client.call_tool("spans", json!({"count": size}))?, size)
}

/// Makes calls until the collector has a batch of spans.
fn await_export(scene: &mut Scene) -> Result<()> {
    let (before, began) = (TRACE_EXPORTS.load(Relaxed), Instant::now());
    while TRACE_EXPORTS.load(Relaxed) == before {
        ensure!(began.elapsed() < Duration::from_secs(10), "no spans were exported");
        spans(scene)?;
    }
    Ok(())
}

fn opaque(scene: &mut Scene, user: usize, groups: usize) -> Result<()> {
    let user = format!("user{user}");
    scene.client.link.token = Some(ISSUER.opaque_token(&user, groups));
    whoami(scene, &user)
}

fn batch(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let call = json!({"name": "plain", "arguments": {"lines": lines(1, &json!(2))}});
    let requests: Value = (0..*size).map(|_| client.request("tools/call", call.clone())).collect();
    client.send(&requests)?;
    let mut replies = Vec::new();
    while replies.len() < *size {
        match client.receive()? {
            Value::Array(all) => replies.extend(all),
            one => replies.push(one),
        }
    }
    client.finish_response()?;
    replies.sort_by_key(|reply| reply["id"].as_u64());
    replies.into_iter().enumerate().try_for_each(|(place, reply)| {
        expect::equal(&reply["id"], &requests[place]["id"])?;
        expect::text(&expect::result(reply)?, 2)
    })
}

/// Each password is new, and a recording must remember it for later messages.
fn record_passwords(Scene { client, size, steps, .. }: &mut Scene) -> Result<()> {
    let logins: Value =
        (0..*size).map(|it| json!({"password": format!("hunter-{steps}-{it}")})).collect();
    let params = json!({"name": "plain", "arguments": {"lines": []}, "_meta": {"logins": logins}});
    expect::text(&client.call("tools/call", params)?, 0)
}

fn check_record(scene: &mut Scene) -> Result<()> {
    record_passwords(scene)?;
    for _ in 0..1000 {
        let record = std::fs::read_to_string(record_path())?;
        if record.contains("logins") {
            ensure!(!record.contains("hunter"), "a password was recorded");
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    anyhow::bail!("nothing was recorded")
}
