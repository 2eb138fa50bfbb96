//! Authors' extensions, and the Skills extension that is built as one.

mod folders;
mod methods;
mod skill_methods;
#[path = "../support/mod.rs"]
mod support;
