//! The ways in which messages reach dispatch, and how handlers are started and ended on them.

#[cfg(feature = "auth")]
pub mod auth;
pub(crate) mod hand_over;
#[cfg(feature = "http")]
pub(crate) mod http;
pub(crate) mod in_place;
pub(crate) mod in_process;
pub(crate) mod recorder;
pub(crate) mod stdio;
pub(crate) mod stop_hooks;
pub(crate) mod wind_down;
