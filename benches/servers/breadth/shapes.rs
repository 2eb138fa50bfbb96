//! Tools whose arguments take the slower paths. Each gives the total of the quantities.

use std::collections::{BTreeSet, HashMap};

use mcp_runtime::prelude::*;
use mcp_runtime::{Base64, Group, Json, Quoted};

use crate::Line;

#[data]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Tagged {
    Service { hours: u32 },
    Goods { sku: String, qty: u32 },
}

#[data]
#[serde(untagged)]
enum Untagged {
    Service { name: String, hours: u32, rate: f64 },
    Count(u32),
    Goods(Line),
}

#[data]
struct Flattened {
    note: Option<String>,
    #[serde(flatten)]
    line: Line,
}

#[data]
struct Open {
    note: Option<String>,
    #[serde(flatten)]
    rest: HashMap<String, u32>,
}

#[data]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Tree {
    Leaf { lines: Vec<Line> },
    Branch { lines: Vec<Line>, below: Box<Tree> },
}

fn sum<'a>(lines: impl IntoIterator<Item = &'a Line>) -> u32 {
    lines.into_iter().map(|line| line.qty).sum()
}

/// Total lines that say their kind.
#[tool(read_only)]
fn tagged(lines: Vec<Tagged>) -> u32 {
    let amount = |line: &Tagged| match line {
        Tagged::Service { hours: amount } | Tagged::Goods { qty: amount, .. } => *amount,
    };
    lines.iter().map(amount).sum()
}

/// Total lines of any kind.
#[tool(read_only)]
fn untagged(lines: Vec<Untagged>) -> u32 {
    let amount = |line: &Untagged| match line {
        Untagged::Service { hours: amount, .. } | Untagged::Count(amount) => *amount,
        Untagged::Goods(line) => line.qty,
    };
    lines.iter().map(amount).sum()
}

/// Total lines that may have a note.
#[tool(read_only)]
fn flattened(lines: Vec<Flattened>) -> u32 {
    sum(lines.iter().map(|it| &it.line))
}

/// Total a map.
#[tool(read_only)]
fn map(stock: HashMap<String, u32>) -> u32 {
    stock.values().sum()
}

/// Total every member but the note.
#[tool(read_only)]
fn open(stock: Open) -> u32 {
    stock.rest.values().sum()
}

/// Take a struct, which knows only its own keys.
#[tool(read_only)]
fn closed(stock: Line) -> u32 {
    stock.qty
}

/// Count a set.
#[tool(read_only)]
fn set(skus: BTreeSet<String>) -> usize {
    skus.len()
}

/// Total a tree.
#[tool(read_only)]
fn tree(root: Tree) -> u32 {
    match root {
        Tree::Leaf { lines } => sum(&lines),
        Tree::Branch { lines, below } => sum(&lines) + tree(*below),
    }
}

/// Measure a list of words.
#[tool(read_only)]
fn pattern(#[arg(pattern = "^([a-z]+ )*$")] text: &str) -> usize {
    text.len()
}

/// Total lines whose type has no schema.
#[tool(read_only)]
fn serde_only(lines: Json<Vec<Line>>) -> u32 {
    sum(&lines.0)
}

/// Total numbers that come as text.
#[tool(read_only)]
fn quoted(amounts: Vec<Quoted<u32>>) -> u32 {
    amounts.iter().map(|amount| amount.0).sum()
}

/// Give bytes back.
#[tool(read_only)]
fn bytes(data: Base64) -> Base64 {
    data
}

pub fn all() -> Group {
    group![
        tagged, untagged, flattened, map, open, closed, set, tree, pattern, serde_only, quoted,
        bytes
    ]
}
