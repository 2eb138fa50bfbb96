//! What stops a server from starting, and the `hosted` example as a process.

use std::io::Read;
use std::process::Command;

use mcp_runtime::Server;
use mcp_runtime::auth::Auth;
use serde_json::json;

use crate::client::Peer;
use crate::fixture::{Process, runtime};
use crate::issuer::{Issuer, RESOURCE};
use crate::office::Office;
use crate::support::{MODERN, Wire, example, text};

fn refusal(server: Server) -> String {
    runtime().block_on(server.serve_http_until(0, async {})).expect_err("it started").to_string()
}

pub fn hosted() -> Command {
    let mut command = example("hosted");
    command.env_remove("OAUTH_ISSUER").env_remove("MCP_TOKEN");
    command.env_remove("OAUTH_CLIENT_ID").env_remove("OAUTH_SCOPE");
    command
}

#[test]
fn items_for_some_callers_need_authentication() {
    /// Do nothing.
    #[mcp_runtime::tool]
    fn idle() {}
    let group = || mcp_runtime::group![idle];
    for group in [group().scopes(["a"]), group().visible_to(|_| true)] {
        let message = refusal(Server::new("s", "1").with(group));
        assert!(message.contains("`idle`") && message.contains("Server::auth"), "{message}");
    }
    let mounted =
        runtime().block_on(async { Server::new("s", "1").with(Office::default()).into_service() });
    assert!(mounted.err().unwrap().to_string().contains("Server::auth"));
}

#[test]
fn a_mistake_in_the_settings_is_named() {
    let issuer = Issuer::start();
    let family = || Auth::jwt(format!("{}/organizations/v2.0", issuer.url), RESOURCE);
    let opaque = |secret| Auth::introspection(&issuer.url, RESOURCE, "id", secret);
    // None of these gets as far as reading keys.
    for (auth, words) in [
        (Auth::jwt("127.0.0.1:1", RESOURCE), "the issuer of `Auth`"),
        (Auth::jwt("ftp://127.0.0.1:1", RESOURCE), "the issuer of `Auth`"),
        (Auth::jwt("http://user@127.0.0.1:1", RESOURCE), "the issuer of `Auth`"),
        (Auth::jwt(&issuer.url, "http://mcp.example.com/mcp"), "`http` only on loopback"),
        (Auth::jwt(&issuer.url, "https://mcp.example.com/#top"), "the resource of `Auth`"),
        (Auth::jwt(&issuer.url, "https://mcp.example.com/?a"), "the resource of `Auth`"),
        (Auth::jwt(&issuer.url, "https://mcp.example.com/\""), "the resource of `Auth`"),
        (issuer.auth().jwks_url("/keys"), "`Auth::jwks_url`"),
        (issuer.auth().key_refresh(Default::default()), "`Auth::key_refresh`"),
        (issuer.auth().issuer("http://127.0.0.1:1", RESOURCE), "cannot add an issuer"),
        (issuer.auth().scopes(["two words"]), "is not a scope"),
        (Auth::token_from_env("PATH").audience("a"), "only for `Auth::jwt`"),
        (opaque("secret").tenants(["a"]), "only for `Auth::jwt`"),
        (opaque(" \n"), "secret of `Auth::introspection` is empty"),
        (issuer.auth().introspection_cache(Default::default()), "only for `Auth::introspection`"),
        (issuer.auth().audience(""), "audience of `Auth` is empty"),
        (issuer.auth().audience_in("iss", &issuer.url), "every other server"),
        (issuer.auth().optional_scopes(["a\"b"]), "is not a scope"),
        (issuer.auth().scope_prefix("api: "), "is not a scope"),
        (issuer.auth().tenants(["a"]), "needs an issuer with a path"),
        (family().tenants([""; 0]), "`Auth::tenants` is empty"),
        (family().tenants(["*"]), "give a tenant's id"),
        (Auth::jwt(format!("{}/{{tenantid}}", issuer.url), RESOURCE), "all tenants share"),
        (issuer.auth().or(issuer.auth()), "twice"),
        (issuer.auth().or(Auth::jwt("http://127.0.0.1:1", "https://b.example")), "one URL"),
        (opaque("a").or(opaque("b")), "more than one method"),
        (issuer.auth().or(Auth::token_from_env("PATH")), "one caller"),
    ] {
        let message = refusal(Server::new("s", "1").auth(auth));
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(issuer.mock.requests().len(), 0);
}

#[test]
fn a_missing_token_stops_http_and_not_stdio() {
    for value in [None, Some(""), Some(" \n"), Some("two words")] {
        let mut command = hosted();
        command.envs(value.map(|value| ("MCP_TOKEN", value))).args(["--http", "0"]);
        let (status, stderr) = Wire::spawn(&mut command).finish();
        assert!(!status.success() && stderr.contains("MCP_TOKEN"), "{stderr}");
        assert!(!stderr.contains("two words"));
    }
    let mut local = Wire::spawn(&mut hosted());
    assert!(text(&local.call("post", json!({"text": "Hello."}))).contains("Posted"));
}

#[test]
fn a_static_token_has_every_scope_and_stays_out_of_the_log() {
    let mut process =
        Process::spawn(hosted().env("MCP_TOKEN", "s3cret-value\r\n").env("RUST_LOG", "trace"));
    let post = |token| {
        let peer = Peer::new(process.address, MODERN).bearing(token);
        peer.call("post", json!({"text": "Hello."})).send()
    };
    for wrong in ["s3cret-valu", "s3cret-value2", "s3cret-valuE"] {
        post(wrong).fails(401, "not this server's");
    }
    assert!(post("s3cret-value").text().contains("Posted"));
    process.child.kill().unwrap();
    let mut log = String::new();
    process.stderr.read_to_string(&mut log).unwrap();
    assert!(log.contains("401") && !log.contains("s3cret"), "{log}");
}

// Only on Linux does a port that is taken on loopback keep the server from listening everywhere. That
// has no meaning on Windows or macOS, where the test would expose a port.
#[test]
#[cfg(target_os = "linux")]
fn authentication_lets_the_server_listen_beyond_loopback() {
    // It gets as far as binding. The port is taken, so nothing is ever exposed.
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("0.0.0.0:{}", taken.local_addr().unwrap().port());
    let (_, stderr) =
        Wire::spawn(hosted().env("MCP_TOKEN", "t").args(["--http", &address])).finish();
    assert!(stderr.contains("in use"), "{stderr}");
}
