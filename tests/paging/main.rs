//! Long results, sent a page at a time.

#[path = "../support/mod.rs"]
mod support;

mod cursors;
mod finding;
mod properties;
mod reader;
mod results;
mod turning_on;
