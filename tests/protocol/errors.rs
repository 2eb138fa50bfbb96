//! Who sees what of an error, and how errors pass through `anyhow` and `thiserror`.

use std::error::Error as StdError;
use std::io;

use mcp_runtime::prelude::*;
use mcp_runtime::testing::TestClient;
use mcp_runtime::{Call, Caller, Capability, Error, INTERNAL, Output, Tool, ToolResult};
use serde_json::json;

#[derive(Debug, thiserror::Error)]
enum Own {
    #[error("The shelf is closed.")]
    Closed(#[source] io::Error),
    #[error("{INTERNAL}")]
    Disk(#[from] io::Error),
    #[error(transparent)]
    Mcp(#[from] Error),
}

fn disk() -> io::Result<()> {
    Err(io::Error::other("sector 7"))
}

fn closed() -> Own {
    Own::Closed(disk().unwrap_err())
}

/// Fail in the prelude's `Result`.
#[tool]
fn prelude(how: &str) -> Result<()> {
    match how {
        "text" => Err("No such note.".into()),
        "formatted" => Err(format!("No note {}.", 7))?,
        "empty" => Err("".into()),
        "foreign" => Ok(disk()?),
        "foreign anyhow" => Err(anyhow::Error::from(closed()))?,
        "explained" => disk().explain("Cannot read the note"),
        "internal" => disk().internal(),
        "explained internal" => disk().internal().explain("Not now."),
        "new" => Err(Error::new(closed())),
        _ => Err(Error::new(anyhow::Error::from(closed()))),
    }
}

/// Fail in a `thiserror` enum.
#[tool]
fn own(how: &str) -> Result<(), Own> {
    match how {
        "own" => Err(closed()),
        "variant" => Ok(disk()?),
        _ => Ok(prelude(how)?),
    }
}

/// Fail in `anyhow`.
#[tool]
fn any(how: &str) -> anyhow::Result<()> {
    match how {
        "own" => Err(closed().into()),
        _ => Ok(prelude(how)?),
    }
}

/// Fail in a box.
#[tool]
fn boxed() -> Result<(), Box<dyn StdError>> {
    Err(closed().into())
}

/// Fail with a type that is no `std::error::Error`.
#[tool]
fn displayed() -> Result<(), u8> {
    Err(7)
}

fn server() -> Server {
    server![prelude, own, any, boxed, displayed].ignore_unknown_arguments()
}

/// The message, with `#` in place of a reference.
fn failure(client: &mut TestClient, tool: &str, how: &str) -> String {
    let message = client.call(tool, json!({"how": how})).error();
    message.split_once(" (Reference ").map_or(message.clone(), |(start, _)| format!("{start} #"))
}

#[test]
fn each_caller_sees_its_part_of_each_kind_of_error() {
    let internal = &*format!("{INTERNAL} #");
    let shelf = ("The shelf is closed. Cause: sector 7", "The shelf is closed. #");
    let not_now = &*format!("Not now. Cause: {internal}");
    let through_any_type = [
        ("text", ("No such note.", "No such note.")),
        ("formatted", ("No note 7.", "No note 7.")),
        ("empty", ("The call failed, and gave no reason.", "The call failed, and gave no reason.")),
        ("foreign", ("sector 7", internal)),
        ("foreign anyhow", (shelf.0, internal)),
        ("explained", ("Cannot read the note: sector 7", "Cannot read the note #")),
        ("internal", (internal, internal)),
        ("explained internal", (not_now, "Not now. #")),
        ("new", shelf),
        ("new anyhow", shelf),
    ];
    let mut cases = vec![
        ("own", "own", shelf),
        ("own", "variant", (internal, internal)),
        ("any", "own", shelf),
        ("boxed", "", shelf),
        ("displayed", "", ("7", "7")),
    ];
    for tool in ["prelude", "own", "any"] {
        cases.extend(through_any_type.map(|(how, seen)| (tool, how, seen)));
    }
    let mut local = TestClient::new(server());
    let mut strangers =
        [None, Some(Caller::new("ada"))].map(|it| TestClient::new(server()).caller(it));
    for (tool, how, (by_the_local_user, by_others)) in cases {
        assert_eq!(failure(&mut local, tool, how), by_the_local_user, "{tool} {how}");
        for stranger in &mut strangers {
            assert_eq!(failure(stranger, tool, how), by_others, "{tool} {how}");
        }
    }
}

#[test]
fn middleware_can_downcast_to_the_handlers_type_and_its_causes() {
    async fn translate(call: Call) -> Result<Output> {
        call.proceed().await.map_err(|error| {
            let is_closed = matches!(error.downcast_ref(), Some(Own::Closed(_)));
            format!("{is_closed} {:?}", error.downcast_ref::<io::Error>().map(io::Error::kind))
                .into()
        })
    }
    let mut client = TestClient::new(server().middleware(translate));
    let kept = [
        ("own", "own"),
        ("any", "own"),
        ("prelude", "new"),
        ("prelude", "new anyhow"),
        ("any", "new"),
    ];
    for (tool, how) in kept {
        assert_eq!(failure(&mut client, tool, how), "true Some(Other)", "{tool} {how}");
    }
    assert_eq!(failure(&mut client, "prelude", "text"), "false None");
}

#[test]
fn the_protocols_own_errors_keep_their_meaning_in_other_error_types() {
    /// Ask.
    #[tool]
    async fn in_anyhow(ctx: &Context) -> anyhow::Result<bool> {
        Ok(ctx.confirm("Sure?").await?)
    }
    /// Ask.
    #[tool]
    async fn in_thiserror(ctx: &Context) -> Result<bool, Own> {
        Ok(ctx.confirm("Sure?").await?)
    }
    /// Ask.
    #[tool]
    async fn there_and_back(ctx: &Context) -> Result<bool> {
        Ok(in_anyhow(ctx).await?)
    }
    /// Blame the client.
    #[prompt]
    fn blame() -> Result<String, Box<dyn StdError + Send + Sync>> {
        Err(Error::invalid_argument("Too long."))?
    }
    let server = server![in_anyhow, in_thiserror, there_and_back, blame];
    let mut client = TestClient::new(server).caller(None).without(Capability::Forms);
    for tool in ["in_anyhow", "in_thiserror", "there_and_back"] {
        let refusal = client.call(tool, ());
        assert_eq!(refusal.json()["code"], -32021, "{tool}");
        assert!(refusal.json()["data"]["requiredCapabilities"]["elicitation"].is_object());
        assert!(refusal.error().ends_with("so tell the user."), "{}", refusal.error());
    }
    assert_eq!(*client.prompt("blame", ()).json(), json!({"code": -32602, "message": "Too long."}));
}

fn repeating() -> TestClient {
    /// Fail with this text.
    #[tool]
    fn fail(text: String) -> Result<()> {
        Err(text.into())
    }
    let report = Tool::blocking("report", |mut arguments, _| {
        Ok(ToolResult::error([arguments.take::<String>("text")?]))
    });
    let report =
        report.description("Report a failure.").arg(mcp_runtime::Arg::<String>::new("text"));
    TestClient::new(server![fail].with(report).secret("from a/file"))
}

#[test]
fn secrets_are_found_by_their_place_or_their_value() {
    // The secrets are between the marks.
    let cases = [
        "redis://:«p4ss»@cache:6379/0 is down",
        "postgres://app:«p@ss/w#rd»@db/x and mysql://root:«pw»@db",
        "postgres://app:«pa/ss»@db/x, postgres://app:«2024#xy»@db",
        "cannot reach: app:«p@ss:é/(1»@tcp(db:3306)/shop, `root:«pw»@unix(/run/db)/x`, app@tcp(db:1)",
        r#"{"api_key":"«a b»"} Config { password: Some("«c»") } "{\"token\": \"«d»\"}""#,
        "x-api-key: «k3y-of-mine» Basic «YWRhOnNlY3JldA==»; (?api_key=«ab'cd)ef»)",
        "Invalid token: expired. Basic authentication failed.",
        "https://«0123456789abcdef0123456789»@git.example/repo",
        "GET (https://a.example/?q=1&apiKey=«k»&access_token=«t%2F»#x) failed",
        "https://b.example/f?X-Amz-Signature=«abc»&sig=«def»",
        "Server=db;Password=«a!b»;User=app, host=db password='«a b»' user=app",
        "Server=x;Password=«a b»; refused, and Pwd=«c d»;User Id=app",
        "Driver={A B};Pwd=«{a;b}}c}»;Uid=app, Uid=app;Pwd=«{d; e}» failed",
        "Server = x;Password = «a b»; and Server = x; Password = «hunter»; Database = y",
        "Pwd=«{x}» failed: Error { code: 1 }, Uid=app;Pwd=«{a}};b}»;",
        "start(); token = next(); WHERE token = $1 AND (password=?2) OR secret=«$123456»",
        "ORA-12154: scott/«tiger»@db:1521/x, dsn=scott/«ti/ger»@//db.internal:1521/x",
        r#"jdbc:oracle:thin:app/"«p@ss w»"@db and "app/\"«p@ss»\"@db""#,
        r#"library/redis@sha256:1234 o/repo@main:src/x {"src/": "@scope"} ["a/","@b"]"#,
        r#"[{"url":"https://x.example/"},{"@type":"Info"}] {"a":["src/"],"@id":1}"#,
        "init(); token = await fetch(); password = read(); x = 0; secret = None",
        "mysql://app:«pa<ss»@tcp(db:3306)/x app:«a://b»@tcp(db)/x oracle://scott/«tiger»@db:1521/x",
        "Config{dsn=Uid=app;Pwd=«{a b}}»",
        "oracle://app@db:1521/x mysql://app@tcp(db:3306)/x mysql://app:«pw»@tcp(db:3306)/x",
        r#"host=x password = «s3cr3t» dbname=y, api_token = "«a b»""#,
        "let token = next(1); let password = options.password; token == 1",
        "password=«abc» is wrong; try another",
        "jdbc:oracle:thin:app/«s3c/r@t»@db:1521/x, jdbc:oracle:thin:@//db:1521/x",
        "Authorization: Bearer «0123456789abcdefXYZ».",
        "the key sk-«proj-0123456789abcdefXYZ» is wrong",
        "eyJ«hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln»",
        "«from a/file», «from%20a%2Ffile» and «from+a%2Ffile»",
        "http://localhost:8080/a@b, ssh://git@host:22/x, key=colour and task-0123456789abcdefXYZ",
        "a Bearer token is needed; é?page=2&q=é",
    ];
    let (mut client, marked) = (repeating(), regex::Regex::new("«[^»]*»").unwrap());
    for case in cases {
        let expected = marked.replace_all(case, "[redacted]");
        for tool in ["fail", "report"] {
            let text = case.replace(['«', '»'], "");
            assert_eq!(client.call(tool, json!({"text": text})).error(), expected);
        }
    }
}

#[test]
fn a_secret_is_taken_out_whatever_surrounds_it() {
    let pieces = [
        "://", "@", ":", "=", "?", "&", "'", "\"", "é", "key", "token", "sk-", "eyJ", "%", " ",
        "a", "@tcp(", "oracle:", "pwd={", ";", "}", "/", "@db:1/", "\\",
    ];
    let (mut random, mut client) = (fastrand::Rng::with_seed(1), repeating());
    for _ in 0..300 {
        let mut noise =
            || (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        let text = format!("{} https://u:hunter2@h/?token=swordfish {}", noise(), noise());
        let message = client.call("fail", json!({"text": text})).error();
        assert!(
            !message.contains("hunter2") && !message.contains("swordfish"),
            "{text}: {message}"
        );
    }
}
