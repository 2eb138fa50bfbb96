//! Replicas of the `hosted` example. The tests that are ignored need `redis-server` and `nginx`.
//! `nodes.rs` says how to run them on Valkey or on a cluster.

#[allow(dead_code, reason = "the transport's own tests use the rest")]
#[path = "../http/client.rs"]
mod client;
#[path = "../support/mod.rs"]
mod support;

mod cluster;
mod nodes;
mod small;
mod user;

mod bounds;
mod crossing;
mod failures;
mod keys;
mod managed;
mod pages;
mod rates;
mod store;
mod upgrade;
