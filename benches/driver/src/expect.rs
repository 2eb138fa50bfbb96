//! What a right reply looks like, whichever SDK wrote it.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

/// Equality in which `2` is `2.0`, since JavaScript cannot tell them apart.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}

pub fn equal(got: &Value, wanted: &Value) -> Result<()> {
    ensure!(
        is_same(got, wanted),
        "wanted {:.300}, got {:.300}",
        wanted.to_string(),
        got.to_string()
    );
    Ok(())
}

pub fn length(list: &Value, wanted: usize) -> Result<()> {
    equal(&json!(list.as_array().map(Vec::len)), &json!(wanted))
}

/// The result in a reply that is not an error.
pub fn result(mut reply: Value) -> Result<Value> {
    equal(&reply["jsonrpc"], &json!("2.0"))?;
    let result = reply.get_mut("result").map(Value::take);
    result.with_context(|| format!("no result in {:.300}", reply.to_string()))
}

/// The one text of a tool's successful result.
fn only_text(result: &Value) -> Result<&Value> {
    ensure!(result["isError"] != true, "the tool failed: {:.300}", result.to_string());
    length(&result["content"], 1)?;
    equal(&result["content"][0]["type"], &json!("text"))?;
    Ok(&result["content"][0]["text"])
}

pub fn text(result: &Value, wanted: impl ToString) -> Result<()> {
    equal(only_text(result)?, &json!(wanted.to_string()))
}

/// Structured content, and the same JSON as text.
pub fn structured(result: &Value, wanted: &Value) -> Result<()> {
    let text = only_text(result)?.as_str().context("no text")?;
    equal(&serde_json::from_str(text)?, wanted)?;
    equal(&result["structuredContent"], wanted)
}

/// The text of a tool's error.
pub fn failure(result: &Value) -> Result<&str> {
    let text = result["content"][0]["text"].as_str().filter(|_| result["isError"] == true);
    text.with_context(|| format!("the tool did not fail: {:.300}", result.to_string()))
}
