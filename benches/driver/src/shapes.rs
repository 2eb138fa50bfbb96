//! The rows of the breadth suite for arguments that take the slower paths.

use anyhow::{Result, ensure};
use base64::prelude::*;
use serde_json::{Value, json};

use crate::expect;
use crate::operations::{Operation, Scene, Step, call_with_lines, lines, refused, sized, total};

/// The sizes are large, so that a call's fixed cost cannot hide a growing one.
const fn shape(name: &'static str, unit: &'static str, step: Step) -> Operation {
    sized(name, 1000, unit, step).with("shapes").on_stdio()
}

pub const SHAPES: &[Operation] = &[
    shape("args-tagged", "lines", |it| tagged(it, json!(2))),
    shape("args-tagged-converted", "lines", |it| tagged(it, json!("2"))),
    shape("args-untagged", "lines", |it| total(it, "untagged", json!(2))),
    shape("args-untagged-converted", "lines", |it| total(it, "untagged", json!("2"))),
    shape("args-untagged-refused", "lines", |it| {
        let result = call_with_lines(it, "untagged", json!("many"))?;
        expect::equal(&result["isError"], &json!(true))
    }),
    Operation { size: 5, ..shape("args-recursive", "levels", |it| tree(it, json!(2))) },
    Operation { size: 5, ..shape("args-recursive-converted", "levels", |it| tree(it, json!("2"))) },
    shape("args-flatten", "lines", |it| total(it, "flattened", json!(2))),
    shape("args-flatten-refused", "lines", |it| refused(it, "flattened", json!("many"))),
    shape("args-map", "members", |it| stock(it, "map", json!(2))),
    shape("args-map-converted", "members", |it| stock(it, "map", json!("2"))),
    shape("args-flatten-map", "members", |it| stock(it, "open", json!(2))),
    shape("args-unknown-keys", "members", unknown_keys),
    shape("args-set", "members", |Scene { client, size, .. }| {
        let skus: Value = (0..*size).map(|number| format!("SKU-{number}")).collect();
        expect::text(&client.call_tool("set", json!({"skus": skus}))?, size)
    }),
    shape("args-patterns", "lines", |it| total(it, "constrained", json!(2))),
    shape("args-pattern-long", "words", |Scene { client, size, .. }| {
        expect::text(
            &client.call_tool("pattern", json!({"text": "word ".repeat(*size)}))?,
            5 * *size,
        )
    }),
    shape("args-serde-only", "lines", |it| total(it, "serde_only", json!(2))),
    shape("args-quoted", "numbers", |Scene { client, size, .. }| {
        expect::text(&client.call_tool("quoted", json!({"amounts": vec!["2"; *size]}))?, 2 * *size)
    }),
    Operation { size: 50_000, ..shape("args-base64", "bytes", base64) },
];

fn tagged(Scene { client, size, .. }: &mut Scene, two: Value) -> Result<()> {
    // The tag comes last, so that it must be looked for.
    let line = |number| json!({"sku": format!("SKU-{number}"), "qty": two, "kind": "goods"});
    let lines: Value = (0..*size).map(line).collect();
    expect::text(&client.call_tool("tagged", json!({"lines": lines}))?, 2 * *size)
}

/// Each level has twenty lines.
fn tree(Scene { client, size, .. }: &mut Scene, two: Value) -> Result<()> {
    let mut root = json!({"kind": "leaf", "lines": lines(20, &two)});
    for _ in 1..*size {
        root = json!({"kind": "branch", "lines": lines(20, &two), "below": root});
    }
    expect::text(&client.call_tool("tree", json!({"root": root}))?, 40 * *size)
}

fn call_with_stock(scene: &mut Scene, tool: &str, qty: Value) -> Result<Value> {
    let stock: Value =
        (0..scene.size).map(|number| (format!("SKU-{number}"), qty.clone())).collect();
    scene.client.call_tool(tool, json!({"stock": stock}))
}

fn stock(scene: &mut Scene, tool: &str, two: Value) -> Result<()> {
    expect::text(&call_with_stock(scene, tool, two)?, 2 * scene.size)
}

fn unknown_keys(scene: &mut Scene) -> Result<()> {
    let result = call_with_stock(scene, "closed", json!(2))?;
    ensure!(expect::failure(&result)?.contains("SKU-"), "no key was named: {result}");
    Ok(())
}

fn base64(Scene { client, size, .. }: &mut Scene) -> Result<()> {
    let data = BASE64_STANDARD.encode(vec![7; *size]);
    let result = client.call_tool("bytes", json!({"data": data}))?;
    ensure!(result["isError"] != true && result.to_string().contains(&data), "the bytes are wrong");
    Ok(())
}
