//! Which JWTs are accepted, and what is read from them.

use serde_json::json;

use crate::fixture::eventually;
use crate::issuer::{Issuer, Key, RESOURCE, encode, now};
use crate::office::serve;

#[test]
fn every_kind_of_public_key_signs() {
    let issuer = Issuer::start();
    let names = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"];
    let keys = names.map(|name| Key::new(name, name));
    issuer.publish(&keys);
    let served = serve(issuer.auth());
    let claims = issuer.claims(json!({}));
    for key in &keys {
        assert_eq!(served.whoami(&key.sign(&claims)).text(), "ann []");
        let unnamed = key.sign_as(&json!({"alg": key.header["alg"]}), &claims);
        assert_eq!(served.whoami(&unnamed).text(), "ann []");
    }
}

#[test]
fn claims_are_read_as_issuers_write_them() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth().audience("api://office"));
    for changes in [
        json!({"scope": " a  b"}),
        json!({"scope": ["a", "b"]}),
        json!({"scp": "a b"}),
        json!({"scp": ["a", 1, "b"]}),
        json!({"scope": "a b", "aud": ["other", RESOURCE]}),
        json!({"scope": "a b", "aud": format!("{RESOURCE}/")}),
        json!({"scope": "a b", "aud": "api://office"}),
        json!({"scope": "a b", "nbf": now() + 30, "exp": now() as f64 + 600.5}),
    ] {
        assert_eq!(served.whoami(&issuer.token(changes)).text(), r#"ann ["a", "b"]"#);
    }
}

#[test]
fn a_bad_token_is_refused_with_its_fault() {
    let issuer = Issuer::start();
    let (secret, mut pinned) = (Key::shared_secret(b"published", "oct"), Key::new("PS256", "rsa"));
    pinned.jwk["alg"] = "RS256".into();
    issuer.publish([&issuer.key, &secret, &pinned]);
    let served = serve(issuer.auth());
    let (claims, good) = (issuer.claims(json!({})), issuer.token(json!({})));
    assert_eq!(served.whoami(&good).status, 200);

    let parts: Vec<_> = good.split('.').collect();
    let unsigned = |name: &str| {
        format!("{}.{}.", encode(json!({"alg": name, "kid": "first"}).to_string()), parts[1])
    };
    let boss = encode(issuer.claims(json!({"sub": "boss"})).to_string());
    let public_as_secret = Key::shared_secret(issuer.key.jwk.to_string().as_bytes(), "first");
    let critical = json!({"alg": "ES256", "kid": "first", "crit": ["x"], "x": "y"});
    let stranger = Issuer::start();
    for (token, fault) in [
        (issuer.token(json!({"exp": now() - 3600})), "expired"),
        (issuer.token(json!({"exp": now() - 1})), "expired"),
        (issuer.token(json!({"exp": null})), "`exp`"),
        (issuer.token(json!({"exp": "never"})), "`exp`"),
        (issuer.token(json!({"exp": u64::MAX})), "`exp`"),
        (issuer.token(json!({"nbf": now() + 600})), "not valid yet"),
        (issuer.token(json!({"aud": "https://mcp.example.com/other"})), "audience"),
        (issuer.token(json!({"nbf": "soon"})), "`nbf`"),
        (issuer.token(json!({"aud": [1, RESOURCE]})), "`aud`"),
        (issuer.token(json!({"aud": []})), "audience"),
        (issuer.token(json!({"aud": null})), "`aud`"),
        (issuer.token(json!({"iss": stranger.url})), "issuer"),
        (issuer.token(json!({"iss": [stranger.url, issuer.url]})), "issuer"),
        (issuer.token(json!({"iss": null})), "`iss`"),
        (Key::new("ES256", "theirs").sign(&stranger.claims(json!({}))), "issuer"),
        (issuer.token(json!({"sub": null, "client_id": "app"})), "`sub`"),
        (issuer.token(json!({"sub": ""})), "`sub`"),
        (issuer.token(json!({"cnf": {"jkt": "print"}})), "DPoP"),
        (issuer.token(json!({"cnf": {"x5t#S256": "print"}})), "bound to a certificate"),
        (issuer.token(json!({"cnf": {"kid": "theirs"}})), "bound to a key"),
        (unsigned("none"), "not a signed JWT"),
        (unsigned("None"), "not a signed JWT"),
        (unsigned("ES256"), "signature"),
        (format!("{}.{boss}.{}", parts[0], parts[2]), "signature"),
        (stranger.key.sign(&claims), "signature"),
        (secret.sign(&claims), "algorithm"),
        (public_as_secret.sign(&claims), "algorithm"),
        (pinned.sign(&claims), "algorithm"),
        (Key::new("ES384", "first").sign(&claims), "algorithm"),
        (issuer.key.sign_as(&critical, &claims), "not a signed JWT"),
        ("opaque".into(), "not a signed JWT"),
        ("a".repeat(40_000), "longer than"),
    ] {
        let mut response = served.whoami(&token);
        response.fails(401, fault);
        assert!(response.challenge().contains(r#"error="invalid_token""#));
        assert!(!response.body.contains(&token));
    }
    assert_eq!((issuer.readings(), stranger.mock.requests().len()), (1, 0));
}

#[test]
fn only_a_type_that_is_known_to_be_another_is_refused() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth());
    let typed = |typ| {
        let header = json!({"alg": "ES256", "kid": "first", "typ": typ});
        served.whoami(&issuer.key.sign_as(&header, &issuer.claims(json!({}))))
    };
    for typ in ["JWT", "at+jwt", "application/AT+JWT", "JOSE", "vendor-at+jwt"] {
        typed(typ).result();
    }
    for typ in ["id_token+jwt", "logout+JWT", "application/secevent+jwt", "oauth-id-jag+jwt"] {
        typed(typ).fails(401, "not a bearer access token");
    }
}

#[test]
fn rights_come_only_from_the_named_claims_and_are_not_split() {
    let issuer = Issuer::start();
    let auth = issuer.auth().scopes_from("https://example.com/roles").scopes_from("/a~1b/roles");
    let token = issuer.token(json!({
        "https://example.com/roles": ["former admin", 7],
        "a/b": {"roles": "lone role"},
        "roles": ["unasked"],
    }));
    assert_eq!(serve(auth).whoami(&token).text(), r#"ann ["former admin", "lone role"]"#);
}

#[test]
fn no_altered_token_is_accepted() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth());
    let good = issuer.token(json!({}));
    assert_eq!(served.whoami(&good).status, 200);
    // Past the header, since a changed key id would wait for a reading of the keys.
    let (mut random, start) = (fastrand::Rng::with_seed(6), good.find('.').unwrap());
    for _ in 0..300 {
        let mut bytes = good.clone().into_bytes();
        let at = random.usize(start..bytes.len());
        match random.u8(..3) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, random.u8(b'!'..=b'~')),
            _ => bytes[at] = if bytes[at] == b'A' { b'Q' } else { b'A' },
        }
        assert_eq!(served.whoami(str::from_utf8(&bytes).unwrap()).status, 401, "{at}");
    }
}

#[test]
fn a_remembered_token_still_expires() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth());
    let expiry = now() + 4;
    let token = issuer.token(json!({"exp": expiry}));
    assert!(served.whoami(&token).status == 200 || now() >= expiry);
    eventually("the token's time is up", || now() >= expiry);
    served.whoami(&token).fails(401, "expired");
}

#[test]
fn callers_stay_apart_when_there_are_more_tokens_than_are_remembered() {
    let issuer = Issuer::start();
    let served = serve(issuer.auth());
    let token = |id: u32| issuer.token(json!({"sub": id.to_string(), "bulk": "x".repeat(22_000)}));
    let tokens: Vec<_> = (0..150).map(token).collect();
    for id in (0..150).chain([0, 149]) {
        assert_eq!(served.whoami(&tokens[id]).text(), format!("{id} []"));
    }
}
