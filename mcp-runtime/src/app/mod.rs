//! What a program calls: the builder, `run`, the command line, the test client and the macros' support.

mod async_streams;
mod choice;
#[cfg(feature = "cli")]
pub(crate) mod cli;
mod debug;
#[cfg(feature = "http")]
mod http;
#[doc(hidden)]
pub mod private;
mod run;
pub(crate) mod server;
mod signals;
#[cfg(feature = "skills")]
pub mod skills;
mod state;
mod stdio;
mod stop;
mod telemetry;
pub mod testing;
