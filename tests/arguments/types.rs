//! Types of every shape that serde and schemars know.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::num::{NonZeroI16, NonZeroU32};
use std::ops::{Bound, Range};
use std::path::PathBuf;
use std::time::Duration;

use mcp_runtime::schemars::generate::SchemaSettings;
use mcp_runtime::{Tool, data};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::harness::{echo, echo_flattened};

/// A place.
#[data]
pub struct Point {
    pub x: f64,
    pub y: Option<f64>,
}

#[data]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// latest first
    New,
    /// earliest first
    Old,
}

#[data]
pub enum Colour {
    Red,
    Green,
}

#[data]
pub struct Line {
    #[schemars(length(min = 2, max = 8), pattern("^[a-z]+$"))]
    pub sku: String,
    #[schemars(range(min = 1, max = 99))]
    pub qty: u32,
    pub colour: Option<Colour>,
}

#[data]
pub struct Node {
    pub name: String,
    pub kids: Vec<Node>,
}

#[data]
pub enum External {
    Stop,
    /// Waits.
    Wait(u16),
    Jump(i8, i8),
    Move {
        to: Point,
        dry_run: Option<bool>,
    },
}

#[data]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Op {
    /// Adds a number.
    Add {
        n: i32,
        dry_run: Option<bool>,
    },
    /// Starts again.
    Clear,
    Go(Point),
}

#[data]
#[serde(tag = "t", content = "c")]
pub enum Adjacent {
    Nothing,
    Words(Vec<String>),
    Place { at: Point },
}

#[data]
#[serde(untagged)]
pub enum Untagged {
    Whole(i64),
    Real(f64),
    Text(String),
    Id { id: u32, dry_run: Option<bool> },
    Path { path: String },
    Many(Vec<bool>),
}

#[data]
#[serde(tag = "kind")]
pub enum Expr {
    Leaf { value: i32 },
    Not { inner: Box<Expr> },
    All { parts: Vec<Expr> },
}

#[data]
#[serde(untagged)]
pub enum Nest {
    Leaf(bool),
    List(Vec<Nest>),
}

#[data]
pub struct Folder {
    files: Vec<File>,
}

#[data]
pub struct File {
    size: u64,
    archive: Option<Box<Folder>>,
}

#[data]
pub struct Flat {
    id: u8,
    #[serde(flatten)]
    line: Line,
}

#[data]
pub struct FlatEnum {
    id: u8,
    #[serde(flatten)]
    op: Op,
}

#[data]
pub struct TwoEnums {
    #[serde(flatten)]
    op: Op,
    #[serde(flatten)]
    other: Adjacent,
}

#[data]
pub struct FlatOption {
    id: u8,
    #[serde(flatten)]
    op: Option<Op>,
}

#[data]
pub struct FlatMap {
    id: u8,
    #[serde(flatten)]
    rest: BTreeMap<String, bool>,
}

#[data]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Renamed {
    first_name: String,
    #[serde(rename = "type")]
    kind: Colour,
}

#[data]
pub struct Sparse {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub next: Option<String>,
    #[serde(default)]
    pub count: u32,
}

#[data]
pub struct Keywords {
    title: String,
    r#type: String,
    format: String,
    properties: Vec<u16>,
    default: bool,
}

#[data]
pub struct Unit;

#[data]
pub struct Empty {}

#[data]
pub struct Metres(#[schemars(range(min = 0.5))] f64);

#[data]
pub struct Pair(String, Point);

#[data]
pub struct Page<T> {
    items: Vec<T>,
    next: Option<T>,
}

/// One type, and the tools that send it back.
pub struct Case {
    pub name: &'static str,
    /// Takes it as the argument `v`.
    pub named: fn() -> Tool,
    pub flattened: fn() -> Tool,
    /// What schemars says, unchanged.
    pub full_schema: Value,
    /// What serde alone makes of a value, written out again.
    pub through_serde: fn(&str) -> Option<String>,
}

fn case<T: DeserializeOwned + Serialize + JsonSchema + Send + 'static>(name: &'static str) -> Case {
    let generator = SchemaSettings::draft2020_12().into_generator();
    Case {
        name,
        named: echo::<T>,
        flattened: echo_flattened::<T>,
        full_schema: generator.into_root_schema_for::<T>().to_value(),
        through_serde: |json| serde_json::to_string(&serde_json::from_str::<T>(json).ok()?).ok(),
    }
}

macro_rules! cases {
    ($($type:ty),* $(,)?) => { vec![$(case::<$type>(stringify!($type))),*] };
}

/// Types that are always JSON objects, and so can be flattened.
pub fn objects() -> Vec<Case> {
    cases![
        Point, Line, Node, Op, Adjacent, Expr, Folder, Flat, FlatEnum, TwoEnums, FlatOption, FlatMap, Renamed,
        Sparse, Keywords, Empty, Page<Order>, Duration, Range<i32>, Result<u8, String>,
        BTreeMap<String, Point>, BTreeMap<u32, String>, serde_json::Map<String, Value>,
    ]
}

pub fn all() -> Vec<Case> {
    let mut all = cases![
        bool,
        u8,
        i32,
        u64,
        i128,
        f32,
        f64,
        char,
        String,
        PathBuf,
        NonZeroU32,
        NonZeroI16,
        Option<i32>,
        Option<Order>,
        Option<Point>,
        Vec<String>,
        Vec<Option<u8>>,
        Vec<Vec<f64>>,
        Vec<Line>,
        Vec<Value>,
        BTreeSet<u8>,
        [i16; 3],
        (i32, i32),
        (String, bool, Point),
        Value,
        Order,
        Colour,
        External,
        Untagged,
        Nest,
        Unit,
        Metres,
        Pair,
        Bound<u8>,
        IpAddr,
        uuid::Uuid,
        url::Url,
        jiff::Timestamp,
        jiff::civil::Date,
    ];
    all.extend(objects());
    all
}
