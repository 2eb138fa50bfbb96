//! A team's notice board, as a hosted service: callers sign in, each has a rate limit, and any
//! number of replicas can serve it. `hosted.nginx.conf` puts three behind nginx.
//!
//! ```console
//! $ export MCP_TOKEN=$(openssl rand -hex 32)
//! $ cargo run --example hosted --features mcp-runtime/auth,mcp-runtime/redis -- --http 8080
//! ```
//!
//! | Variable | Holds |
//! |---|---|
//! | `OAUTH_ISSUER` | The issuer of callers' tokens |
//! | `PUBLIC_URL` | With an issuer, the endpoint's URL as clients know it |
//! | `OAUTH_SCOPE` | A scope that every request needs, as many issuers refuse a sign-in that asks for none |
//! | `OAUTH_CLIENT_ID`, `OAUTH_CLIENT_SECRET` | If the issuer's tokens are opaque, what this server asks about them with |
//! | `MCP_TOKEN` | Without an issuer, the one token that every caller sends |
//! | `CALLS_PER_MINUTE` | Each caller's allowance; 600 if it is not set |
//! | `STOP_NOTICE_SECONDS` | How long `/health` fails before a stop, for a load balancer that probes it |
//! | `BOARD_FILE` | Where the notices are kept; without it they last as long as the process |
//! | `REDIS_URL` | For replicas, the Redis that they share |
//! | `MCP_SECRET_KEYS` | For replicas, the keys that they share |

use std::env;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_runtime::auth::Auth;
use mcp_runtime::prelude::*;
use mcp_runtime::{Caller, Http, Level, RateLimit};

const NOTICES: &str = "board://notices";
const MOST_NOTICES: usize = 100;

#[data]
struct Notice {
    author: String,
    text: String,
}

#[data]
struct Draft {
    /// What the notice says.
    #[schemars(length(min = 1, max = 490))]
    text: String,
}

/// The runtime shares none of a server's own state. A file stands in for your database here.
#[derive(Clone)]
struct Board(Arc<Mutex<File>>);

impl Board {
    fn open() -> Result<Self> {
        let file = match env::var_os("BOARD_FILE") {
            Some(path) => {
                File::options().read(true).write(true).create(true).truncate(false).open(path)
            }
            None => tempfile::tempfile(),
        };
        let file = file.map_err(|error| format!("cannot open the board's file: {error}"))?;
        Ok(Self(Arc::new(Mutex::new(file))))
    }

    /// Lends the file and its notices, with other threads and replicas locked out.
    fn with<T>(&self, work: impl FnOnce(&File, Vec<Notice>) -> Result<T>) -> Result<T> {
        let file = self.0.lock()?;
        fs4::FileExt::lock(&*file)?;
        let outcome = load(&file).and_then(|notices| work(&file, notices));
        fs4::FileExt::unlock(&*file)?;
        outcome
    }

    fn change(&self, ctx: &Context, change: impl FnOnce(&mut Vec<Notice>)) -> Result<()> {
        self.with(|mut file, mut notices| {
            change(&mut notices);
            let json = serde_json::to_vec(&notices)?;
            file.rewind()?;
            file.write_all(&json)?;
            ctx.log(Level::Debug, format!("The board has {} notices.", notices.len()));
            Ok(file.set_len(json.len() as u64)?)
        })?;
        ctx.server().resource_changed(NOTICES);
        Ok(())
    }

    /// [`Self::post`] for async handlers, which must not wait for the file's lock themselves.
    async fn post_apart(&self, text: String, caller: &Caller, ctx: &Context) -> Result<String> {
        let (board, caller, ctx) = (self.clone(), caller.clone(), ctx.clone());
        tokio::task::spawn_blocking(move || board.post(text, &caller, &ctx)).await?
    }
}

fn load(mut file: &File) -> Result<Vec<Notice>> {
    let mut json = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut json)?;
    // Only the first value, as a writer may have died before it cut off the rest.
    Ok(serde_json::Deserializer::from_slice(&json)
        .into_iter()
        .next()
        .transpose()?
        .unwrap_or_default())
}

fn is_admin(caller: &Caller) -> bool {
    caller.has_scope("board:admin")
}

#[handlers]
impl Board {
    /// Read the notices, newest first.
    #[tool(read_only, paged, open_world = false)]
    fn read(&self) -> Result<Vec<Notice>> {
        self.with(|_, notices| Ok(notices))
    }

    /// The notices, newest first. Subscribe to hear of new ones.
    #[resource("board://notices", mime_type = "application/json")]
    fn notices(&self) -> Result<String> {
        Ok(serde_json::to_string(&self.read()?)?)
    }

    /// Put a notice on the board, under your name. The board keeps the latest hundred.
    #[tool(scopes("board:write"), destructive = false, open_world = false)]
    fn post(
        &self,
        /// What the notice says.
        #[arg(min_length = 1, max_length = 500)]
        text: String,
        caller: &Caller,
        ctx: &Context,
    ) -> Result<String> {
        self.change(ctx, |notices| {
            notices.insert(0, Notice { author: caller.id().into(), text });
            notices.truncate(MOST_NOTICES);
        })?;
        Ok(format!("Posted as {}.", caller.id()))
    }

    /// Have the user write a notice, and post it.
    #[tool(scopes("board:write"), destructive = false, open_world = false)]
    async fn compose(&self, caller: &Caller, ctx: &Context) -> Result<String> {
        let Answer::Accepted(Draft { mut text }) = ctx.ask("What is your notice?").await? else {
            return Ok("Nothing was posted.".into());
        };
        if ctx.confirm("Mark it as urgent?").await? {
            text.insert_str(0, "Urgent: ");
        }
        if !ctx.confirm(format!("Post this?\n\n{text}")).await? {
            return Ok("Nothing was posted.".into());
        }
        self.post_apart(text, caller, ctx).await
    }

    /// Post a notice after a delay.
    #[tool(
        task,
        scopes("board:write"),
        timeout = Duration::from_secs(15 * 60),
        destructive = false,
        open_world = false
    )]
    async fn schedule(
        &self,
        /// What the notice says.
        #[arg(min_length = 1, max_length = 500)]
        text: String,
        /// How long to wait.
        #[arg(max = 600)]
        seconds: u32,
        /// Whether to ask the user, when the time comes, if it is still wanted.
        #[arg(default = false)]
        check: bool,
        caller: &Caller,
        ctx: &Context,
    ) -> Result<String> {
        for waited in 0..seconds {
            ctx.progress_with(waited, seconds, "Waiting");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        if check && !ctx.confirm(format!("Post this now?\n\n{text}")).await? {
            return Ok("Nothing was posted.".into());
        }
        self.post_apart(text, caller, ctx).await
    }

    /// Take down every notice.
    #[tool(visible_to = is_admin, destructive, open_world = false)]
    fn clear(&self, ctx: &Context) -> Result<&'static str> {
        self.change(ctx, Vec::clear).map(|()| "Cleared.")
    }
}

fn number(variable: &str, default: u32) -> Result<u32> {
    let number = env::var(variable).map_or(Ok(default), |text| text.trim().parse());
    Ok(number.map_err(|_| format!("{variable} must be a whole number"))?)
}

fn configure() -> Result<Server> {
    let auth = match (env::var("OAUTH_ISSUER"), env::var("PUBLIC_URL")) {
        (Ok(issuer), Ok(url)) => match env::var("OAUTH_CLIENT_ID") {
            Ok(id) => {
                let secret = env::var("OAUTH_CLIENT_SECRET").unwrap_or_default();
                Auth::introspection(issuer, url, id, secret)
            }
            Err(_) => Auth::jwt(issuer, url),
        },
        (Ok(_), Err(_)) => return Err("set PUBLIC_URL to the URL that clients connect to".into()),
        (Err(_), _) => Auth::token_from_env("MCP_TOKEN"),
    };
    let auth = auth.scopes(env::var("OAUTH_SCOPE")).implies("board:admin", ["board:write"]);
    let limit = RateLimit::new(number("CALLS_PER_MINUTE", 600)?, Duration::from_secs(60));
    let notice = Duration::from_secs(number("STOP_NOTICE_SECONDS", 0)?.into());
    let server = server![].with(Board::open()?).auth(auth).middleware(limit);
    let server = server.timeout(Duration::from_secs(30)).http(Http::new().stop_notice(notice));
    let server = server.limits(|limits| limits.task_retention = Duration::from_secs(2 * 60));
    Ok(match env::var("REDIS_URL") {
        Ok(url) => server.redis(url),
        Err(_) => server,
    })
}

fn main() -> ExitCode {
    match configure() {
        Ok(server) => server.run(),
        Err(error) => {
            eprintln!("error: {error:?}");
            ExitCode::FAILURE
        }
    }
}
