//! What a server is made of, and what a handler sees of its request.

pub(crate) mod access;
pub(crate) mod catalog;
pub(crate) mod changes;
pub(crate) mod channel;
pub(crate) mod choice;
pub(crate) mod context;
pub(crate) mod core;
pub(crate) mod handle;
pub(crate) mod invocation;
pub(crate) mod item;
pub(crate) mod middleware;
pub(crate) mod outbox;
pub(crate) mod output;
mod pace;
pub(crate) mod paging;
pub(crate) mod served;
pub(crate) mod session;
pub(crate) mod sharing;
pub(crate) mod slots;
pub(crate) mod state;
#[cfg(feature = "tasks")]
pub(crate) mod tasks;
