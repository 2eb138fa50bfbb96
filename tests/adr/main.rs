//! The `adr` example, as a process working on real folders.

#[path = "../support/mod.rs"]
mod support;

mod corpus;
mod creating;
mod editing;
mod folders;
mod markups;
mod project;
mod properties;
mod reading;
mod replies;
mod safety;
mod superseding;
mod templates;
