//! Schemas and arguments, as a client sees them.

mod aliases;
mod conversions;
mod declarations;
mod defaults;
mod digits;
mod dropped;
mod existing;
mod forms;
mod harness;
mod limits;
mod order;
mod patterns;
mod portable;
mod properties;
mod random;
mod refusals;
mod restated;
mod schemas;
mod serializers;
mod supplied;
#[path = "../support/mod.rs"]
mod support;
mod types;
mod unions;
