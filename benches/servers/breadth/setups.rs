//! The features that a row can turn on, each at a size.

use std::collections::BTreeMap;
use std::env;
use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::serde_json::{Value, json};
use mcp_runtime::{
    Arg, Arguments, Call, Extension, Group, Method, Output, Prompt, RateLimit, Resource, Tool,
    skills, tracing,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Line, shapes};

const ABOUT: &str = "Repeat a word after this item's number.";

fn word() -> Arg<String> {
    Arg::new("word")
}

fn repeat(number: usize) -> impl Fn(Arguments, Context) -> Result<String> + Copy {
    move |mut args, _| Ok(format!("{number} {}", args.take::<String>("word")?))
}

fn numbered_tool(number: usize) -> Tool {
    let tool = Tool::blocking(format!("item{number}"), repeat(number));
    tool.description(ABOUT).arg(word()).read_only(true)
}

fn items(server: Server, number: usize) -> Server {
    let name = format!("item{number}");
    let template = Resource::blocking(format!("item://{number}/{{word}}"), repeat(number));
    server
        .with(numbered_tool(number))
        .with(Prompt::blocking(&name, repeat(number)).description(ABOUT).arg(word()))
        .with(template.name(&name).description(ABOUT).arg(word()))
}

/// Replace the first numbered tool.
#[tool]
fn replace(ctx: &Context) -> Result<&'static str> {
    ctx.server().replace(numbered_tool(0))?;
    Ok("replaced")
}

/// Fail with this message.
#[tool(read_only)]
fn fail(message: String) -> Result<()> {
    Err(message.into())
}

fn lines(count: usize) -> Vec<Line> {
    (0..count).map(|number| Line { sku: format!("SKU-{number}"), qty: 2 }).collect()
}

/// Show so many lines of a log, with this between them.
#[tool(read_only, paged)]
fn log(count: usize, between: &str) -> String {
    (0..count).map(|step| format!("step {step}: done{between}")).collect()
}

/// Show so many rows.
#[tool(read_only, paged)]
fn table(count: usize) -> Vec<Line> {
    lines(count)
}

/// Show so many short lists, by name.
#[tool(read_only, paged)]
fn lists(count: usize) -> BTreeMap<String, Vec<Line>> {
    (0..count).map(|number| (format!("list{number}"), lines(10))).collect()
}

/// Show so many blocks.
#[tool(read_only, paged)]
fn blocks(count: usize) -> Vec<Content> {
    (0..count).map(|step| Content::text(format!("step {step}: done"))).collect()
}

/// How often middleware, observers or another tool have run.
#[derive(Default)]
struct Count(AtomicUsize);

/// Give the count, and begin again.
#[tool]
fn count(count: &Count) -> usize {
    count.0.swap(0, Relaxed)
}

async fn counting(call: Call) -> Result<Output> {
    call.context().state::<Count>()?.0.fetch_add(1, Relaxed);
    call.proceed().await
}

/// Give the lines back.
#[tool(read_only)]
fn mirror(lines: Vec<Line>) -> Vec<Line> {
    lines
}

/// Reads the arguments, and puts the number of lines in the result's first quantity.
async fn editing(call: Call) -> Result<Output> {
    let count = call.arguments().get("lines").and_then(Value::as_array).map(Vec::len);
    let mut output = call.proceed().await?;
    if let Output::Tool(result) = &mut output {
        let mut data: Value = result.structured().ok_or("There is no data.")?.parse()?;
        data["result"][0]["qty"] = count.into();
        result.set_structured(&data)?;
    }
    Ok(output)
}

/// Open so many spans.
#[tool(read_only)]
fn spans(count: usize) -> usize {
    (0..count).for_each(|step| tracing::info_span!("step", step).in_scope(|| ()));
    count
}

fn skill(number: usize) -> (String, Vec<u8>) {
    let text =
        format!("---\nname: item{number}\ndescription: A skill.\n---\n\nDo step {number}.\n");
    (format!("item{number}/SKILL.md"), text.into())
}

fn method(number: usize) -> Method {
    let total = move |mut params: Arguments, _| {
        let lines: Vec<Line> = params.take("lines")?;
        Ok(json!({"number": number, "total": crate::plain(lines)}))
    };
    Method::blocking(format!("items/total{number}"), total).arg(Arg::<Vec<Line>>::new("lines"))
}

fn toolset(number: usize) -> Group {
    group![].with(numbered_tool(number)).toolset(format!("set{number}"))
}

pub fn apply(server: Server, setup: &str, size: usize) -> Server {
    let counter = Arc::new(Count::default());
    let (numbers, server) = (0..size, server.state(counter.clone()));
    match setup {
        "" => server,
        "items" => numbers.fold(server, items).with(group![replace]),
        "shapes" => server.with(shapes::all()),
        "errors" => server.with(group![fail]),
        "secrets" => {
            numbers.fold(server.with(group![fail]), |it, n| it.secret(format!("hunter-{n}-two")))
        }
        "paged" => server.with(group![log, table, lists, blocks]),
        "skills" => server.with(skills::files(numbers.map(skill))),
        "skill-files" => {
            let notes = numbers.map(|n| (format!("item0/notes/item{n}.md"), b"A note.".into()));
            server.with(skills::files(notes.chain([skill(0)])))
        }
        "method" => server.with(Extension::new("com.example/items").method(method(0))),
        "methods" => server
            .with(numbers.map(method).fold(Extension::new("com.example/items"), Extension::method)),
        "groups" => numbers.fold(server, |it, n| {
            it.with(group![count].prefix(format!("item{n}")).middleware(counting))
        }),
        "nested-groups" => {
            server.with(numbers.fold(group![count], |it, _| group![].with(it).middleware(counting)))
        }
        "toolsets" => numbers.map(toolset).fold(server, Server::with),
        // Half of twice as many tools are chosen, each by its toolset's name.
        "chosen" => {
            let server = (0..2 * size).map(toolset).fold(server, Server::with);
            server.tools(numbers.map(|number| format!("set{number}")))
        }
        "middleware" => numbers.fold(server.with(group![count]), |it, _| it.middleware(counting)),
        "editing" => server.with(group![mirror]).middleware(editing),
        "rate-limit" => server.middleware(RateLimit::new(1_000_000, Duration::from_secs(3600))),
        "observers" => numbers.fold(server.with(group![count]), |it, _| {
            let counter = counter.clone();
            it.observe(move |_| _ = counter.0.fetch_add(1, Relaxed))
        }),
        "telemetry" => server.with(group![spans]).telemetry(),
        "record" => {
            server.with(group![mirror]).record(env::var_os("BENCH_RECORD").expect("a path"))
        }
        _ => panic!("there is no set-up `{setup}`"),
    }
}
