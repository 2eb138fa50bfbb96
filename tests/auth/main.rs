//! Authentication over HTTP, against an issuer on loopback.

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code, reason = "the transport's own tests use the rest")]
#[path = "../http/client.rs"]
mod client;
#[allow(dead_code, reason = "the transport's own tests use the rest")]
#[path = "../http/fixture.rs"]
mod fixture;
mod issuer;
mod office;

mod access;
mod callers;
mod challenges;
mod diagnosis;
mod introspection;
mod keys;
mod notebooks;
mod observers;
mod providers;
mod setup;
mod several;
mod tokens;
