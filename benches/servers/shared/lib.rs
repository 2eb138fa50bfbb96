//! What the Rust peers have in common: the work of `examples/bench.rs`, and their set-up.

mod serve;

use std::io::Write;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::serve::{has_switch, run, serve_axum, serve_http, serve_router, token};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Order {
    id: u64,
    sku: String,
    qty: u32,
    price: f64,
}

#[derive(Serialize, JsonSchema)]
pub struct Summary {
    count: usize,
    total: f64,
}

#[derive(Serialize, JsonSchema)]
pub struct Rows {
    rows: Vec<Order>,
}

/// Argument structs, for the SDKs whose tools take one.
pub mod args {
    use super::{Deserialize, JsonSchema, Order};

    macro_rules! structs {
        ($($name:ident $fields:tt)*) => {$(
            #[derive(Deserialize, JsonSchema)]
            pub struct $name $fields
        )*};
    }

    structs! {
        Add { pub a: i64, pub b: i64 }
        Echo { pub text: String }
        Summarize { pub orders: Vec<Order> }
        Count { pub n: u32 }
        Wait { pub ms: u64 }
        Filler { pub query: String, pub limit: Option<u32> }
        Nothing {}
    }
}

pub fn add(a: i64, b: i64) -> Result<String, &'static str> {
    Ok(a.checked_add(b).ok_or("The sum overflows a 64-bit integer.")?.to_string())
}

pub fn summarize(orders: &[Order]) -> Summary {
    let total = orders.iter().fold(0.0, |total, order| total + f64::from(order.qty) * order.price);
    Summary { count: orders.len(), total }
}

pub fn rows(n: u32) -> Rows {
    let order = |id| Order { id, sku: format!("SKU-{id}"), qty: 2, price: 1.25 };
    Rows { rows: (0..n.into()).map(order).collect() }
}

pub fn filler(query: &str, limit: Option<u32>) -> String {
    format!("{query} {limit:?}")
}

pub fn print() -> String {
    print!("noise");
    std::io::stdout().flush().map_or_else(|error| error.to_string(), |()| "printed".into())
}

pub fn panic() -> String {
    panic!("this tool always panics")
}

pub fn block(ms: u64) -> String {
    std::thread::sleep(Duration::from_millis(ms));
    "blocked".into()
}

pub async fn sleep(ms: u64) -> String {
    tokio::time::sleep(Duration::from_millis(ms)).await;
    "slept".into()
}
