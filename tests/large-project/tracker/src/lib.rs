//! The tracker's API, and the tools for everyday work.

mod api;
pub mod issues;
pub mod labels;
pub mod milestones;

pub use api::{Api, Record};
