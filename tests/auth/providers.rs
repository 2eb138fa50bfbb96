//! The book's lines for each well-known issuer, with tokens of that issuer's shape. A mock on
//! loopback stands in for the issuer's host.

use std::cell::RefCell;

use mcp_runtime::auth;
use serde_json::{Value, json};

use crate::fixture::Served;
use crate::introspection::Introspector;
use crate::issuer::{Key, merge, now};
use crate::office::serve;
use crate::support::{MODERN, Mock, MockReply};

const BOOK: &str = include_str!("../../book/src/authentication.md");
const URL: &str = "https://mcp.example.com/mcp";
const OTHER_URL: &str = "https://billing.example.com/mcp";
const APP_ID: &str = "6e74172b-be56-4843-9ff4-e66a39bb12e3";
const CLIENT_ID: &str = "4kq0example7client";
const ACME: &str = "72f988bf-0000-41af-91ab-2d7cd011db47";
const GLOBEX: &str = "f8cdef31-0000-4b4a-93e4-5f571e91255a";
const STRANGER: &str = "9188040d-0000-4c5b-b112-36a304b66dad";

thread_local! {
    /// The origin of this test's mock.
    static MOCK: RefCell<String> = const { RefCell::new(String::new()) };
}

/// `url`, with the mock in place of its host.
fn local(url: &str) -> String {
    let rest = url.strip_prefix("https://").unwrap();
    MOCK.with_borrow(|mock| format!("{mock}{}", rest.find('/').map_or("", |at| &rest[at..])))
}

/// What the book's lines call here, so that no issuer's real host ever reaches a server.
struct Auth;

impl Auth {
    fn jwt(issuer: impl AsRef<str>, resource: &str) -> auth::Auth {
        auth::Auth::jwt(local(issuer.as_ref()), resource)
    }

    fn introspection(issuer: &str, resource: &str, id: &str, secret: &str) -> auth::Auth {
        auth::Auth::introspection(local(issuer), resource, id, secret)
    }
}

/// Serves with an expression that the book must hold, in at most three lines.
macro_rules! book {
    ($auth:expr) => {{
        let squeeze = |text: &str| text.split_whitespace().collect::<String>();
        let wanted = squeeze(&format!("let auth = {};", stringify!($auth)));
        let lines: Vec<_> = BOOK.lines().collect();
        let is_there = lines.windows(3).any(|three| squeeze(&three.concat()).contains(&wanted));
        assert!(is_there, "the book lacks {wanted}");
        serve($auth)
    }};
}

struct Provider {
    key: Key,
    /// Signs only for `STRANGER`, as the key of Entra's personal accounts does for their tenant.
    tenants_key: Key,
    claims: Value,
    mock: Mock,
}

impl Provider {
    /// Serves OpenID metadata under `issuer`'s path. `claims` are those of a good token.
    fn start(issuer: &str, claims: Value) -> Self {
        let (key, tenants_key) = (Key::new("RS256", "shared"), Key::new("ES256", "own"));
        let path = issuer.splitn(4, '/').nth(3).map_or(String::new(), |path| format!("/{path}"));
        let place = format!("{}/.well-known/openid-configuration", path.trim_end_matches('/'));
        let jwks = [key.jwk.clone(), tenants_key.jwk.clone()];
        let mock = Mock::start(move |request| {
            let root = format!("http://{}", request.header("host").unwrap());
            let issuer = root.clone() + &path.replace("organizations", "{tenantid}");
            let mut keys = jwks.clone();
            keys[0]["issuer"] = issuer.clone().into();
            keys[1]["issuer"] = format!("{root}/{STRANGER}/v2.0").into();
            match &request.target {
                target if *target == place => {
                    MockReply::new(200, json!({"issuer": issuer, "jwks_uri": root + "/keys"}))
                }
                target if target == "/keys" => MockReply::new(200, json!({"keys": keys})),
                _ => MockReply::new(404, ""),
            }
        });
        MOCK.set(mock.url.clone());
        let usual = json!({"iss": local(issuer), "sub": "ann", "iat": now(), "exp": now() + 600});
        Self { key, tenants_key, claims: merge(usual, &claims), mock }
    }

    fn token(&self, changes: Value) -> String {
        self.typed("JWT", changes)
    }

    fn typed(&self, typ: &str, changes: Value) -> String {
        let header = merge(self.key.header.clone(), &json!({"typ": typ}));
        self.key.sign_as(&header, &merge(self.claims.clone(), &changes))
    }

    #[track_caller]
    fn accepts(&self, served: &Served, changes: Value, caller: &str) {
        assert_eq!(served.whoami(&self.token(changes)).text(), caller);
    }

    #[track_caller]
    fn refuses(&self, served: &Served, changes: Value, fault: &str) {
        served.whoami(&self.token(changes)).fails(401, fault);
    }
}

#[test]
fn workos() {
    let claims = json!({"aud": URL, "org_id": "org_01", "sid": "app_consent_01"});
    let workos = Provider::start("https://acme.authkit.app", claims);
    let served = book!(Auth::jwt("https://acme.authkit.app", URL));
    workos.accepts(&served, json!({}), "ann []");
    workos.refuses(&served, json!({"aud": OTHER_URL}), "audience");
    workos.refuses(&served, json!({"aud": "client_01"}), "audience");
}

#[test]
fn auth0() {
    let userinfo = "https://acme.auth0.com/userinfo";
    let claims = json!({
        "aud": [URL, userinfo], "sub": "auth0|ann", "azp": CLIENT_ID, "scope": "openid",
        "permissions": ["books:read"],
    });
    let auth0 = Provider::start("https://acme.auth0.com/", claims);
    let served = book!(Auth::jwt("https://acme.auth0.com/", URL).scopes_from("permissions"));
    auth0.accepts(&served, json!({}), r#"auth0|ann ["openid", "books:read"]"#);
    auth0.refuses(&served, json!({"aud": [OTHER_URL, userinfo]}), "audience");
    auth0.refuses(&served, json!({"aud": CLIENT_ID, "scope": null, "nonce": "n"}), "audience");
}

#[test]
fn keycloak() {
    let claims = json!({
        "aud": "account", "azp": CLIENT_ID, "typ": "Bearer", "scope": "profile",
        "realm_access": {"roles": ["staff"]},
    });
    let keycloak = Provider::start("https://sso.example.com/realms/acme", claims);
    let served = book!(
        Auth::jwt("https://sso.example.com/realms/acme", URL)
            .audience_in("azp", CLIENT_ID)
            .scopes_from("/realm_access/roles")
    );
    let mapped = json!({"aud": [URL, "account"], "azp": "registered-dynamically"});
    for changes in [json!({}), json!({"aud": null}), mapped] {
        keycloak.accepts(&served, changes, r#"ann ["profile", "staff"]"#);
    }
    keycloak.refuses(&served, json!({"azp": "billing"}), "audience");
    keycloak.refuses(&served, json!({"aud": [OTHER_URL, "account"]}), "audience");
    keycloak.refuses(&served, json!({"typ": "ID", "aud": CLIENT_ID}), "not a bearer access token");
    keycloak.refuses(&served, json!({"iss": local("https://sso/realms/globex")}), "issuer");
}

#[test]
fn okta() {
    let claims = json!({"ver": 1, "aud": "api://default", "cid": CLIENT_ID, "scp": ["mcp"]});
    let okta = Provider::start("https://acme.okta.com/oauth2/default", claims);
    let served = book!(
        Auth::jwt("https://acme.okta.com/oauth2/default", URL)
            .audience("api://default")
            .scopes(["mcp"])
    );
    okta.accepts(&served, json!({}), r#"ann ["mcp"]"#);
    okta.refuses(&served, json!({"aud": "api://billing"}), "audience");
    okta.refuses(&served, json!({"iss": local("https://okta/oauth2/aus9other")}), "issuer");
    let for_another_api = okta.token(json!({"scp": ["billing"]}));
    served.whoami(&for_another_api).fails(403, "mcp");
}

fn of_tenant(id: &str) -> Value {
    json!({"iss": local(&format!("https://entra/{id}/v2.0")), "tid": id})
}

fn entra_claims() -> Value {
    json!({"aud": APP_ID, "azp": CLIENT_ID, "ver": "2.0", "scp": "mcp", "roles": ["Staff"]})
}

#[test]
fn entra_with_one_tenant() {
    let entra = Provider::start(&format!("https://entra/{ACME}/v2.0"), entra_claims());
    let served = book!(
        Auth::jwt(format!("https://login.microsoftonline.com/{ACME}/v2.0"), URL)
            .audience(APP_ID)
            .scopes_from("roles")
            .scope_prefix(format!("api://{APP_ID}/"))
            .scopes(["mcp"])
    );
    entra.accepts(&served, of_tenant(ACME), r#"ann ["mcp", "Staff"]"#);
    entra.refuses(&served, of_tenant(GLOBEX), "issuer");
    entra.refuses(&served, json!({"aud": "00000003-0000-0000-c000-000000000000"}), "audience");

    let peer = served.signed_in(MODERN, &entra.token(json!({"scp": "mcp profile"})));
    let first = peer.list().without("Authorization").send();
    assert!(first.challenge().contains(&format!(r#"scope="api://{APP_ID}/mcp""#)));
    let [mcp, read, write] =
        ["mcp", "books:read", "books:write"].map(|it| format!("api://{APP_ID}/{it}"));
    let step_up = peer.call("pay", json!({})).send();
    assert!(step_up.challenge().contains(&format!(r#"scope="{mcp} {read} {write} profile""#)));
    let mut metadata = peer.bare("GET");
    metadata.line = "GET /.well-known/oauth-protected-resource".into();
    assert_eq!(metadata.send().reply()["scopes_supported"], json!([mcp]));
}

#[test]
fn entra_with_many_tenants() {
    let entra = Provider::start("https://entra/organizations/v2.0", entra_claims());
    let served = book!(
        Auth::jwt("https://login.microsoftonline.com/organizations/v2.0", URL)
            .tenants([ACME, GLOBEX])
            .audience(APP_ID)
            .scope_prefix(format!("api://{APP_ID}/"))
            .scopes(["mcp"])
    );
    for tenant in [ACME, GLOBEX] {
        let caller = format!(r#"{}/{tenant}/v2.0#ann ["mcp"]"#, entra.mock.url);
        entra.accepts(&served, of_tenant(tenant), &caller);
    }
    for tenant in [STRANGER, "organizations", "{tenantid}"] {
        let mut response = served.whoami(&entra.token(of_tenant(tenant)));
        response.fails(401, "issuer");
        assert!(!response.body.contains(ACME) && !response.challenge().contains(ACME));
    }
    entra.refuses(&served, merge(of_tenant(ACME), &json!({"aud": CLIENT_ID})), "audience");
    let forged = entra.tenants_key.sign(&merge(entra.claims.clone(), &of_tenant(ACME)));
    served.whoami(&forged).fails(401, "another tenant's key");
    let readings = entra.mock.requests().iter().filter(|it| it.target == "/keys").count();
    assert_eq!(readings, 1);
}

#[test]
fn cognito() {
    let claims = json!({
        "client_id": CLIENT_ID, "token_use": "access", "scope": "openid", "username": "ann",
        "cognito:groups": ["staff"],
    });
    let cognito = Provider::start("https://cognito/us-east-1_Ab12Cd34E", claims);
    let served = book!(
        Auth::jwt("https://cognito-idp.us-east-1.amazonaws.com/us-east-1_Ab12Cd34E", URL)
            .audience_in("client_id", CLIENT_ID)
            .scopes_from("cognito:groups")
    );
    cognito.accepts(&served, json!({}), r#"ann ["openid", "staff"]"#);
    cognito.refuses(&served, json!({"client_id": "billing"}), "`aud`");
    cognito.refuses(&served, json!({"aud": OTHER_URL}), "audience");
    cognito.refuses(&served, json!({"aud": "urn:other:api"}), "audience");
    let identity = json!({"token_use": "id", "aud": CLIENT_ID, "client_id": null});
    cognito.refuses(&served, identity, "not a bearer access token");
    cognito.refuses(&served, json!({"iss": local("https://cognito/us-east-1_Other")}), "issuer");
}

#[test]
fn clerk() {
    let claims = json!({"client_id": CLIENT_ID, "scope": "profile email"});
    let clerk = Provider::start("https://clerk.example.com", claims);
    let served =
        book!(Auth::jwt("https://clerk.example.com", URL).audience_in("client_id", CLIENT_ID));
    let caller = served.whoami(&clerk.typed("at+jwt", json!({}))).text();
    assert_eq!(caller, r#"ann ["profile", "email"]"#);
    clerk.refuses(&served, json!({"client_id": "billing"}), "`aud`");
    let session = json!({"client_id": null, "azp": "https://app.example.com", "sid": "sess_1"});
    clerk.refuses(&served, session, "`aud`");
}

#[test]
fn opaque_tokens() {
    let issuer = Introspector::start(json!({}));
    MOCK.set(issuer.mock.url.clone());
    let secret = "hush";
    let served = book!(Auth::introspection("https://login.example.com", URL, CLIENT_ID, secret));
    issuer.issue("ours", json!({"scope": "a"}));
    issuer.issue("theirs", json!({"aud": OTHER_URL}));
    assert_eq!(served.whoami("ours").text(), r#"ann ["a"]"#);
    served.whoami("theirs").fails(401, "audience");
}
