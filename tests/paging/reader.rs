//! A client that follows the notices as a model would, and puts the pages together again.

use mcp_runtime::testing::{Response, TestClient};
use mcp_runtime::{Server, Tool, ToolResult};
use regex::Regex;
use serde_json::{Value, json};
use std::sync::LazyLock;

pub const SMALLEST: usize = 2000;

/// A tool named `long` that gives `result`.
pub fn giving(result: ToolResult) -> Tool {
    Tool::blocking("long", move |_, _| Ok(result.clone())).description("Give a long result.")
}

pub fn server(tool: Tool, limit: usize) -> Server {
    Server::new("pages", "1.0.0").with(tool).paged().limits(|limits| limits.max_result = limit)
}

pub fn client(result: ToolResult, limit: usize) -> TestClient {
    TestClient::new(server(giving(result), limit))
}

pub fn data(value: &Value) -> ToolResult {
    let mut result = ToolResult::default();
    result.set_structured(value).unwrap();
    result
}

pub fn numbered(lines: usize) -> String {
    (1..=lines).map(|number| format!("line number {number}\n")).collect()
}

pub fn blocks(page: &Value) -> &[Value] {
    page["content"].as_array().unwrap()
}

pub fn text_of(block: &Value) -> &str {
    block["text"].as_str().or(block["resource"]["text"].as_str()).unwrap_or_default()
}

/// What a host that shows only text gives the model.
pub fn shown(page: &Value) -> String {
    blocks(page).iter().map(text_of).collect::<Vec<_>>().join("\n")
}

/// The cursor in `_meta`, which the text and any data must give too.
#[track_caller]
pub fn cursor(page: &Value) -> Option<String> {
    let cursor = page["_meta"]["nextCursor"].as_str()?;
    let notice = format!("call read_more with cursor {cursor} ");
    assert!(shown(page).contains(&notice), "{page}");
    assert!(page.get("structuredContent").is_none_or(|it| it.to_string().contains(&notice)));
    Some(cursor.into())
}

pub fn more(client: &mut TestClient, cursor: &str) -> Response {
    client.call("read_more", json!({"cursor": cursor}))
}

/// `first`, and every page after it.
#[track_caller]
pub fn follow(client: &mut TestClient, first: Value, limit: usize) -> Vec<Value> {
    let mut pages = vec![first];
    while let Some(cursor) = cursor(&pages[pages.len() - 1]) {
        pages.push(more(client, &cursor).ok().json().clone());
    }
    for page in &pages {
        let (text, data) = (shown(page), page["structuredContent"].to_string());
        assert!(text.len() <= limit && data.len() <= limit, "{} {}", text.len(), data.len());
        assert!(text.lines().count() < 2000);
    }
    pages
}

#[track_caller]
pub fn read_all(client: &mut TestClient, limit: usize) -> Vec<Value> {
    let first = client.call("long", ()).json().clone();
    follow(client, first, limit)
}

/// The blocks of all the pages, without the notices.
pub fn content(pages: &[Value]) -> Vec<&Value> {
    let is_notice = |block: &&Value| pages.len() > 1 && text_of(block).starts_with("[Part ");
    pages.iter().flat_map(blocks).filter(|block| !is_notice(block)).collect()
}

pub fn joined(pages: &[Value]) -> String {
    content(pages).into_iter().map(text_of).collect()
}

/// Adds what the later pages hold to `data`, which the first gave.
pub fn rejoin(mut data: Value, pages: &[Value]) -> Value {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\[The (\w+) at (".*") goes on(?: from( inside)?(?: index (\d+))?)?.*:\]$"#)
            .unwrap()
    });
    data.as_object_mut()
        .unwrap()
        .retain(|_, value| !value.as_str().is_some_and(|text| text.starts_with("Part 1 of ")));
    let mut blocks = pages[1..].iter().flat_map(blocks).map(text_of);
    let mut partial = String::new();
    while let Some(block) = blocks.next() {
        let Some(heading) = HEADING.captures(block) else { continue };
        let path: String = serde_json::from_str(&heading[2]).unwrap();
        let (target, text) = (data.pointer_mut(&path).unwrap(), blocks.next().unwrap());
        if let Value::String(start) = target {
            assert_eq!(&heading[1], "string");
            *start += text;
            continue;
        }
        if let Value::Array(items) = target {
            assert_eq!(heading[4].parse(), Ok(items.len()));
        }
        assert_eq!(heading.get(3).is_none(), partial.is_empty(), "{block}");
        partial += text;
        let unfinished = partial.split_off(partial.rfind('\n').map_or(0, |at| at + 1));
        for line in std::mem::replace(&mut partial, unfinished).lines() {
            if let Value::Array(items) = target {
                items.push(line.parse().unwrap());
                continue;
            }
            let member: serde_json::Map<_, _> = format!("{{{line}}}").parse().unwrap();
            let (key, value) = member.into_iter().next().unwrap();
            assert_eq!(target.as_object_mut().unwrap().insert(key, value), None);
        }
    }
    assert_eq!(partial, "");
    data
}
