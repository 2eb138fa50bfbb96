//! Opaque tokens: what the issuer is asked, how often, and what is made of its answers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::*;
use mcp_runtime::auth::Auth;
use serde_json::{Value, json};

use crate::fixture::eventually;
use crate::issuer::{Issuer, RESOURCE, merge, now};
use crate::office::serve;
use crate::support::{MODERN, Mock, MockReply, MockRequest};

/// An issuer of opaque tokens. One that starts with `slow` takes a while to look up.
pub struct Introspector {
    pub mock: Mock,
    /// The status and body for each token.
    answers: Arc<Mutex<HashMap<String, (u16, String)>>>,
}

fn form(request: &MockRequest) -> HashMap<String, String> {
    url::form_urlencoded::parse(request.body.as_bytes()).into_owned().collect()
}

impl Introspector {
    /// Its metadata has `changes`.
    pub fn start(changes: Value) -> Self {
        let answers = Arc::new(Mutex::new(HashMap::new()));
        let known = answers.clone();
        let mock = Mock::start(move |request| {
            let root = format!("http://{}", request.header("host").unwrap());
            if request.target != "/introspect" {
                let own = json!({"issuer": root, "introspection_endpoint": root + "/introspect"});
                return MockReply::new(200, merge(own, &changes));
            }
            let token = &form(request)["token"];
            let answer = known.lock().unwrap().get(token).cloned();
            let (status, body) = answer.unwrap_or((200, json!({"active": false}).to_string()));
            let delay = if token.starts_with("slow") { 300 } else { 0 };
            MockReply::new(status, body).after(Duration::from_millis(delay))
        });
        Self { mock, answers }
    }

    pub fn issue(&self, token: &str, changes: Value) {
        let usual = json!({
            "active": true, "iss": self.mock.url, "aud": RESOURCE, "sub": "ann",
            "exp": now() + 600, "client_id": "host", "token_type": "Bearer",
        });
        self.answer(token, 200, merge(usual, &changes));
    }

    pub fn answer(&self, token: &str, status: u16, body: impl ToString) {
        self.answers.lock().unwrap().insert(token.into(), (status, body.to_string()));
    }

    fn auth(&self) -> Auth {
        Auth::introspection(&self.mock.url, RESOURCE, "office:1", "s3 cr+t%\r\n")
    }

    fn questions(&self) -> Vec<MockRequest> {
        self.mock.requests().into_iter().filter(|it| it.target == "/introspect").collect()
    }
}

#[test]
fn the_server_proves_itself_in_a_way_that_the_issuer_takes() {
    let token = "a+b/c=&token=d";
    let basic = format!("Basic {}", BASE64_STANDARD.encode("office%3A1:s3%20cr%2Bt%25"));
    for (methods, header, secret) in [
        (json!(null), Some(&*basic), None),
        (json!(["client_secret_post", "client_secret_basic"]), Some(&*basic), None),
        (json!(["client_secret_post"]), None, Some("s3 cr+t%")),
    ] {
        let issuer =
            Introspector::start(json!({"introspection_endpoint_auth_methods_supported": methods}));
        issuer.issue(token, json!({"scope": "a"}));
        let served = serve(issuer.auth().implies("a", ["b"]));
        assert_eq!(served.whoami(token).text(), r#"ann ["a", "b"]"#);
        let question = &issuer.questions()[0];
        assert_eq!(question.header("authorization"), header);
        assert_eq!(form(question).get("client_secret").map(String::as_str), secret);
    }
}

#[test]
fn an_answer_is_held_to_the_rules_for_claims() {
    let issuer = Introspector::start(json!({}));
    let served = serve(issuer.auth());
    issuer.issue("terse", json!({"iss": null, "exp": null, "token_type": null}));
    issuer.answer(
        "nulls",
        200,
        json!({"active": true, "aud": RESOURCE, "sub": "ann", "nbf": null}),
    );
    for token in ["terse", "nulls"] {
        assert_eq!(served.whoami(token).text(), "ann []");
    }
    let faults = [
        (json!({"active": false}), "not active"),
        (json!({"aud": null}), "`aud`"),
        (json!({"aud": "https://other.example/mcp"}), "audience"),
        (json!({"iss": "http://127.0.0.1:1"}), "issuer"),
        (json!({"exp": now() - 1}), "expired"),
        (json!({"sub": null}), "`sub`"),
        (json!({"token_type": "refresh_token"}), "not a bearer access token"),
        (json!({"token_use": "refresh_token"}), "not a bearer access token"),
        (json!({"cnf": {"x5t#S256": "print"}}), "certificate"),
    ];
    for (number, (changes, fault)) in faults.into_iter().enumerate() {
        issuer.issue(&format!("bad-{number}"), changes);
        served.whoami(&format!("bad-{number}")).fails(401, fault);
    }
}

#[test]
fn a_token_that_the_issuer_repeats_is_not_among_the_claims() {
    let issuer = Introspector::start(json!({}));
    issuer.issue("hunter2", json!({"jti": "hunter2", "email": "ann@example.com"}));
    let served = serve(issuer.auth().refine(async |caller| {
        let has = |name| caller.claims().contains_key(name);
        Ok(mcp_runtime::Caller::new(format!("{} {}", has("jti"), has("email"))))
    }));
    assert_eq!(served.whoami("hunter2").text(), "false true []");
}

#[test]
fn a_crowd_with_one_token_costs_one_question_and_a_crowd_with_many_is_served() {
    let issuer = Introspector::start(json!({}));
    let served = serve(issuer.auth());
    let start = |token: &str| served.signed_in(MODERN, token).list().start();
    issuer.issue("slow", json!({}));
    let same: Vec<_> = (0..20).map(|_| start("slow")).collect();
    same.into_iter().for_each(|request| drop(request.response().result()));
    served.whoami("slow").result();
    assert_eq!(issuer.questions().len(), 1);

    let tokens: Vec<_> = (0..40).map(|number| format!("slow-{number}")).collect();
    tokens.iter().for_each(|token| issuer.issue(token, json!({})));
    let different: Vec<_> = tokens.iter().map(|token| start(token)).collect();
    different.into_iter().for_each(|request| drop(request.response().result()));
    assert_eq!((issuer.questions().len(), issuer.mock.requests().len()), (41, 42));
}

#[test]
fn a_revoked_token_stops_when_its_answer_is_forgotten() {
    let issuer = Introspector::start(json!({}));
    let [usual, brief, none] = [60_000, 50, 0]
        .map(|time| serve(issuer.auth().introspection_cache(Duration::from_millis(time))));
    issuer.issue("one", json!({}));
    for served in [&usual, &brief, &none] {
        served.whoami("one").result();
    }
    issuer.issue("one", json!({"active": false}));
    none.whoami("one").fails(401, "not active");
    eventually("the answer is forgotten", || brief.whoami("one").status == 401);
    usual.whoami("one").result();
}

#[test]
fn a_remembered_answer_ends_with_its_token() {
    let issuer = Introspector::start(json!({}));
    let (served, expiry) = (serve(issuer.auth()), now() + 2);
    issuer.issue("one", json!({"exp": expiry}));
    assert!(served.whoami("one").status == 200 || now() >= expiry);
    eventually("the token's time is up", || now() >= expiry);
    served.whoami("one").fails(401, "expired");
}

#[test]
fn the_memory_is_bounded_and_made_up_tokens_do_not_empty_it() {
    let issuer = Introspector::start(json!({}));
    let served = serve(issuer.auth().introspection_cache(Duration::from_secs(3600)));
    let asked = || issuer.questions().iter().filter(|it| it.body.contains("=first&")).count();
    issuer.issue("first", json!({}));
    served.whoami("first").result();
    for number in 0..150 {
        served.whoami(&format!("{number}{}", "x".repeat(30_000))).fails(401, "not active");
    }
    served.whoami("first").result();
    assert_eq!(asked(), 1);
    for number in 0..5 {
        issuer.issue(&format!("large-{number}"), json!({"bulk": "x".repeat(900_000)}));
        served.whoami(&format!("large-{number}")).result();
    }
    served.whoami("first").result();
    assert_eq!(asked(), 2);
}

#[test]
fn an_issuer_that_fails_does_not_cost_a_client_its_token() {
    let issuer = Introspector::start(json!({}));
    let served = serve(issuer.auth());
    for (status, body) in
        [(500, ""), (401, ""), (302, ""), (200, "<html>"), (200, r#"{"active":"true"}"#)]
    {
        issuer.answer("one", status, body);
        served.whoami("one").fails(503, "cannot check tokens");
    }
    issuer.issue("one", json!({}));
    served.whoami("one").result();

    let without = Introspector::start(json!({"introspection_endpoint": null}));
    serve(without.auth()).whoami("one").fails(503, "cannot check tokens");
}

#[test]
fn an_issuer_is_not_shown_the_tokens_of_another() {
    let (opaque, signing, stranger) =
        (Introspector::start(json!({})), Issuer::start(), Issuer::start());
    let served = serve(signing.auth().or(opaque.auth()));
    opaque.issue("one", json!({}));
    assert_eq!(served.whoami("one").text(), format!("{}#ann []", opaque.mock.url));
    assert_eq!(served.whoami(&signing.token(json!({}))).text(), format!("{}#ann []", signing.url));
    served.whoami(&signing.token(json!({"aud": "other"}))).fails(401, "audience");
    served.whoami(&stranger.token(json!({}))).fails(401, "issuer");
    for header in [json!({"alg": "ES512"}), json!({"alg": "ES256", "crit": ["exp"]})] {
        let unusual = |issuer: &Issuer| issuer.key.sign_as(&header, &issuer.claims(json!({})));
        served.whoami(&unusual(&signing)).fails(401, "not a signed JWT");
        served.whoami(&unusual(&stranger)).fails(401, "issuer");
    }
    assert_eq!(opaque.questions().len(), 1);
}
