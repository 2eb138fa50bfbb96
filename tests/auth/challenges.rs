//! What a client without the right token is told, and what needs no token.

use mcp_runtime::auth::Auth;
use mcp_runtime::{Caller, Http};
use serde_json::{Value, json};

use crate::client::{Peer, message};
use crate::fixture::Served;
use crate::issuer::{Issuer, RESOURCE};
use crate::office::{ERAS, serve};
use crate::support::{LEGACY, MODERN};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";
const METADATA: &str =
    r#"resource_metadata="https://mcp.example.com/.well-known/oauth-protected-resource/mcp""#;

#[test]
fn every_request_needs_a_token_in_its_header() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth().scopes(["office"]));
    let token = issuer.token(json!({"scope": "office"}));
    for era in ERAS {
        let peer = served.signed_in(era, &token);
        for request in [peer.list(), peer.initialize(), peer.bare("GET"), peer.bare("DELETE")] {
            let bare = request.without("Authorization");
            let basic = bare.clone().with("Authorization", &format!("Basic {token}"));
            let (blank, mut in_query) =
                (bare.clone().with("Authorization", "Bearer "), bare.clone());
            in_query.line += &format!("?access_token={token}");
            for request in [bare, basic, blank, in_query] {
                let mut response = request.send();
                response.fails(401, "Authorization: Bearer");
                assert_eq!(response.challenge(), format!(r#"Bearer scope="office", {METADATA}"#));
            }
        }
        peer.list().with("authorization", &format!("bEARER  {token}")).send().result();
        peer.list().also("Authorization", "Bearer other").send().fails(400, "repeated");
    }
}

#[test]
fn step_up_names_every_scope_that_is_needed() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth().scopes(["office"]));
    let challenge = |scopes, needed| {
        let description = format!("This needs credentials with these scopes: {needed}.");
        let asked = format!(r#"error="insufficient_scope", scope="{scopes}""#);
        format!(r#"Bearer {asked}, {METADATA}, error_description="{description}""#)
    };
    let mut outsider = served.whoami(&issuer.token(json!({})));
    outsider.fails(403, "office");
    assert_eq!(outsider.challenge(), challenge("office", "office"));
    for era in ERAS {
        let peer = served.signed_in(era, &issuer.token(json!({"scope": "office books:read"})));
        let mut response = peer.call("pay", json!({})).send();
        assert_eq!((response.status, &response.reply()["id"]), (403, &json!(1)));
        assert_eq!(
            response.challenge(),
            challenge("office books:read books:write", "books:read, books:write")
        );
        let more = issuer.token(json!({"scope": "office books:read books:write"}));
        assert_eq!(peer.bearing(&more).call("pay", json!({})).send().text(), "Paid.");
    }
}

#[test]
fn step_up_keeps_the_scopes_that_a_client_can_ask_for_again() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth().scopes_from("roles").implies("mail", ["mail:read"]));
    let asked = |changes| {
        let response =
            served.signed_in(MODERN, &issuer.token(changes)).call("pay", json!({})).send();
        response.challenge().split('"').nth(3).unwrap().to_owned()
    };
    let granted = json!({"scope": "mail offline_access a\"b é books:read", "roles": ["Staff"]});
    assert_eq!(asked(granted), "books:read books:write mail");
    let many = asked(json!({"scp": Vec::from_iter((0..2000).map(|it| format!("s{it}")))}));
    assert!(many.starts_with("books:read books:write s0 s1 ") && many.len() < 2100, "{many}");

    let served = serve(Auth::new(async |_: String| Ok(Caller::new("ann").with_scopes(["mail"]))));
    let response = served.signed_in(MODERN, "key").call("pay", json!({})).send();
    assert!(response.challenge().contains(r#"scope="books:read books:write mail""#));
}

#[test]
fn an_optional_scope_is_asked_for_and_not_required() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth().scopes(["office"]).optional_scopes(["email"]));
    let peer = served.signed_in(MODERN, &issuer.token(json!({"scope": "office"})));
    peer.list().send().result();
    for request in [peer.list().without("Authorization"), peer.bearing("opaque").list()] {
        assert!(request.send().challenge().contains(r#"scope="office email""#));
    }
    let mut metadata = peer.bare("GET");
    metadata.line = format!("GET {WELL_KNOWN}");
    assert_eq!(metadata.send().reply()["scopes_supported"], json!(["office", "email"]));
}

#[test]
fn a_batch_that_lacks_a_scope_is_refused_before_any_of_it_runs() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth());
    let peer = served.signed_in("2025-03-26", &issuer.token(json!({})));
    let call = |id, name| message(id, "tools/call", json!({"name": name}));
    for (method, params) in crate::access::paths("pay", "audit", "ledger") {
        let batch = json!([call(1, "count"), call(2, "dismiss"), message(3, method, params)]);
        let mut response = peer.post(batch).send();
        response.fails(403, "books:read");
        assert!(!response.challenge().contains("staff"), "it names a hidden tool's scope");
    }
    let audit = message(1, "prompts/get", json!({"name": "audit"}));
    let both = peer.post(json!([audit, call(2, "pay")])).send();
    assert!(both.challenge().contains(r#"scope="books:read books:write""#));
    let listen = message(1, "subscriptions/listen", json!({"notifications": {}}));
    let refusal = &peer.post(json!([listen])).send().reply()[0]["error"]["message"];
    assert!(refusal.as_str().unwrap().contains("cannot hold"));
    let replies = peer.post(json!([call(1, "count")])).send().reply();
    assert_eq!(replies[0]["result"]["content"][0]["text"], "1");
}

#[test]
fn a_broad_scope_includes_narrower_ones() {
    let issuer = Issuer::start();
    let auth =
        issuer.auth().implies("books:write", ["books:read"]).implies("books", ["books:write"]);
    let served = serve(auth.implies("books:write", ["books"]));
    for (scope, status) in [("books", 200), ("books:write", 200), ("books:read", 403)] {
        let peer = served.signed_in(MODERN, &issuer.token(json!({"scope": scope})));
        assert_eq!(peer.call("pay", json!({})).send().status, status, "{scope}");
    }
}

#[test]
fn any_page_may_read_the_metadata_at_either_path() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth().scopes(["office"]));
    let send = |method: &str, path: &str| {
        let mut request = Peer::new(served.address, MODERN).bare(method);
        request.line = format!("{method} {WELL_KNOWN}{path}");
        let request = request.with("Access-Control-Request-Headers", "mcp-protocol-version");
        request.with("Origin", "https://app.example").send()
    };
    let expected = json!({
        "resource": RESOURCE,
        "authorization_servers": [issuer.url],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["office"],
    });
    for path in ["", "/mcp"] {
        let (mut document, preflight) = (send("GET", path), send("OPTIONS", path));
        assert_eq!((document.status, &document.reply()), (200, &expected));
        assert_eq!(preflight.header("access-control-allow-headers"), Some("mcp-protocol-version"));
        for response in [document, preflight] {
            assert_eq!(response.header("access-control-allow-origin"), Some("*"));
        }
        assert_eq!(send("DELETE", path).status, 405);
    }
    assert_eq!(send("GET", "/other").reply().get("resource"), None::<&Value>);
}

#[test]
fn a_resource_with_no_path_has_its_metadata_at_the_root() {
    let issuer = Issuer::start();
    for resource in ["https://a.example:8443", "https://a.example:8443/"] {
        let response = serve(Auth::jwt(&issuer.url, resource)).whoami("opaque");
        assert!(response.challenge().contains(&format!("\"https://a.example:8443{WELL_KNOWN}\"")));
    }
}

#[test]
fn preflights_and_health_need_no_token_and_pages_can_read_a_challenge() {
    let issuer = Issuer::start();
    // In this order, which must not lose the authentication.
    let options = Http::new().allow_origin("https://app.example");
    let served = Served::with(|server| server.auth(issuer.auth()).http(options));
    let peer = Peer::new(served.address, LEGACY);
    let preflight = peer.bare("OPTIONS").with("Origin", "https://app.example");
    let preflight = preflight.with("Access-Control-Request-Headers", "authorization").send();
    assert_eq!(preflight.header("access-control-allow-headers"), Some("authorization"));
    let refused = peer.list().with("Origin", "https://app.example").send();
    assert_eq!(refused.status, 401);
    assert!(refused.header("access-control-expose-headers").unwrap().contains("WWW-Authenticate"));
    let mut health = peer.bare("GET");
    health.line = "GET /health".into();
    assert_eq!(health.send().status, 200);

    assert_eq!(peer.list().with("Host", "mcp.example.com").send().status, 401);
    peer.list().with("Host", "other.example").send().fails(403, "host");
}
