//! Schemas and arguments, as a client sees them.

mod conversions;
mod declarations;
mod digits;
mod forms;
mod harness;
mod order;
mod patterns;
mod portable;
mod properties;
mod random;
mod refusals;
mod schemas;
mod supplied;
#[path = "../support/mod.rs"]
mod support;
mod types;
mod unions;
