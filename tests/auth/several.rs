//! Several issuers on one server, and an author's own code beside them.

use std::time::{Duration, SystemTime};

use mcp_runtime::Caller;
use mcp_runtime::auth::{Auth, Rejection};
use serde_json::json;

use crate::client::Peer;
use crate::issuer::{Issuer, Key, now};
use crate::office::serve;
use crate::support::{LEGACY, MODERN};

#[test]
fn each_issuer_has_its_own_keys_rules_and_callers() {
    let (staff, guests) = (Issuer::start(), Issuer::start());
    let served = serve(staff.auth().scopes_from("roles").or(guests.auth().audience("guests")));
    let roles = json!({"roles": ["admin"]});
    let caller = |token: &str| served.whoami(token).text();
    assert_eq!(caller(&staff.token(roles.clone())), format!(r#"{}#ann ["admin"]"#, staff.url));
    assert_eq!(caller(&guests.token(roles)), format!("{}#ann []", guests.url));

    served.whoami(&guests.token(json!({"aud": "guests"}))).result();
    served.whoami(&staff.token(json!({"aud": "guests"}))).fails(401, "audience");
    served.whoami(&guests.key.sign(&staff.claims(json!({})))).fails(401, "signature");
    served.whoami(&guests.token(json!({"iss": [guests.url, staff.url]}))).fails(401, "issuer");

    let session = served.signed_in(LEGACY, &staff.token(json!({})));
    assert_eq!(session.bearing(&guests.token(json!({}))).list().send().status, 404);
    let mut metadata = Peer::new(served.address, MODERN).bare("GET");
    metadata.line = "GET /.well-known/oauth-protected-resource".into();
    assert_eq!(metadata.send().reply()["authorization_servers"], json!([staff.url, guests.url]));
}

#[test]
fn one_issuer_being_down_leaves_the_other_working() {
    let (down, up) = (Issuer::start(), Issuer::start());
    down.answer(500, "");
    let served = serve(down.auth().or(up.auth()));
    served.whoami(&down.token(json!({}))).fails(503, "cannot check tokens");
    served.whoami(&up.token(json!({}))).result();
}

#[test]
fn a_setting_made_after_joining_holds_for_both() {
    let (first, second) = (Issuer::start(), Issuer::start());
    let auth = first.auth().or(second.auth().scopes(["office"]));
    let served = serve(auth.refine(async |caller| Ok(caller.with_scopes(["seen"]))));
    for issuer in [first, second] {
        served.whoami(&issuer.token(json!({}))).fails(403, "office");
        let caller = served.whoami(&issuer.token(json!({"scope": "office"}))).text();
        assert!(caller.ends_with(r#"["office", "seen"]"#), "{caller}");
    }
}

#[test]
fn api_keys_work_beside_an_issuer_whose_ids_stay_bare() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth().or(Auth::new(async |_: String| Ok(Caller::new("robot")))));
    assert_eq!(served.whoami("key").text(), "robot []");
    assert_eq!(served.whoami(&issuer.token(json!({}))).text(), "ann []");
    // The issuer's refusal is final.
    served.whoami(&issuer.token(json!({"exp": 1}))).fails(401, "expired");
    let unusual = issuer.key.sign_as(&json!({"alg": "ES512"}), &issuer.claims(json!({})));
    served.whoami(&unusual).fails(401, "not a signed JWT");
}

async fn by_email(caller: Caller) -> Result<Caller, Rejection> {
    match caller.claims().get("email").and_then(|email| email.as_str()) {
        Some("fatal") => panic!("the author's code has a bug"),
        Some(email) => {
            let next_year = SystemTime::now() + Duration::from_secs(365 * 86_400);
            Ok(Caller::new(email).with_scopes(["broad"]).with_expiry(next_year))
        }
        None => Err(Rejection::Invalid("Share your email.".into())),
    }
}

#[test]
fn an_authors_check_follows_ours_and_the_keys_still_rotate() {
    let issuer = Issuer::start();
    let auth = issuer.auth().key_refresh(Duration::from_millis(50)).implies("broad", ["narrow"]);
    let served = serve(auth.refine(by_email).refine(async |caller| {
        assert!(caller.expiry() < Some(SystemTime::now() + Duration::from_secs(700)));
        assert_eq!(caller.claims()["sub"], "ann");
        Ok(caller)
    }));
    let claims = issuer.claims(json!({"email": "ann@example.com", "exp": now() + 600}));
    let (next, expected) = (Key::new("ES256", "second"), r#"ann@example.com ["broad", "narrow"]"#);
    assert_eq!(served.whoami(&issuer.key.sign(&claims)).text(), expected);
    served.whoami(&issuer.token(json!({}))).fails(401, "Share your email.");
    served.whoami(&issuer.token(json!({"email": "fatal"}))).fails(503, "cannot check tokens");
    served.whoami(&next.sign(&claims)).fails(401, "keys");
    issuer.publish([&next]);
    assert_eq!(served.whoami(&next.sign(&claims)).text(), expected);
}
