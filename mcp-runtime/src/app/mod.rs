//! What a program calls: the builder, `run`, the command line, the test client and the macros' support.

#[cfg(feature = "cli")]
pub(crate) mod cli;
pub(crate) mod debug;
#[doc(hidden)]
pub mod private;
pub(crate) mod run;
pub(crate) mod server;
pub(crate) mod signals;
pub mod testing;
