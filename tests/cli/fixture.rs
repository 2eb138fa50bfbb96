//! A server with options, questions and awkward output, for the command line's tests.
//! The variable `FIXTURE` picks a variant.

use std::path::PathBuf;

use mcp_runtime::prelude::*;
use mcp_runtime::serde_json::{Value, json};
use mcp_runtime::{Base64, Level, Tool};

#[derive(clap::Args, Debug)]
struct Options {
    /// The folder to work in, which has to exist.
    #[arg(long, short, default_value = ".")]
    root: PathBuf,
    /// Labels.
    #[arg(long, value_delimiter = ',')]
    label: Vec<String>,
    /// Say more.
    #[arg(short, action = clap::ArgAction::Count)]
    verbose: u8,
    /// A key for some service.
    #[arg(long, conflicts_with = "offline")]
    api_key: Option<String>,
    /// Do without the service.
    #[arg(long)]
    offline: bool,
    /// Further files.
    files: Vec<PathBuf>,
}

#[derive(clap::Args)]
struct Keyed {
    /// Your pass to the zoo, which is printed on the back of the ticket that you were given at the gate.
    #[arg(long, env = "ZOO")]
    zoo: String,
    /// How loud to be.
    #[arg(long, env = "VOLUME", default_value = "low")]
    volume: String,
    /// Where the maps are.
    #[arg(long, env = "MAPS")]
    maps: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Placed {
    #[arg(long, env = "ATLAS")]
    atlas: PathBuf,
    #[arg(long, env = "CACHE", default_value = "cache")]
    cache: PathBuf,
    #[arg(long, env = "ZOO_TOKEN")]
    url: Option<String>,
}

/// Options whose names do not tell whether they are secret.
#[derive(clap::Args, Debug)]
struct Shop {
    #[arg(long, env = "SHOP_LICENCE")]
    licence: String,
    #[arg(long, env = "SHOP_SITE")]
    site: Option<String>,
    #[arg(long, env = "SHOP_SEATS")]
    seats: Option<u16>,
    #[arg(long, env = "SHOP_REGION", default_value = "eu")]
    region: String,
    #[arg(long, env = "SHOP_DOOR", hide_env_values = true)]
    door: Option<String>,
}

/// Show the options, or fail with them.
#[tool]
fn show(shop: &Shop, fail: bool) -> Result<String> {
    if fail { Err(format!("{shop:?}").into()) } else { Ok(format!("{shop:?}")) }
}

#[data]
struct Order {
    /// How many.
    #[schemars(range(min = 1))]
    count: u64,
    note: Option<String>,
    #[serde(rename = "boxed")]
    wrapped: bool,
}

#[handlers]
impl Options {
    /// Show the options and the variable GREETING.
    #[tool]
    fn settings(&self) -> String {
        let Self { root, label, verbose, files, .. } = self;
        let (root, greeting) = (root.canonicalize().ok(), std::env::var("GREETING").ok());
        let root = root.map(|it| it.to_string_lossy().trim_start_matches(r"\\?\").to_owned());
        json!({"root": root, "label": label, "verbose": verbose, "files": files, "greeting": greeting})
            .to_string()
    }
}

/// Repeat the arguments.
#[tool]
fn echo(
    text: Option<String>,
    tags: Option<Vec<String>>,
    id: Option<u64>,
    any: Option<Value>,
) -> String {
    println!("printed by the handler");
    json!([text, tags, id, any]).to_string()
}

/// Report progress, and fail with this text.
#[tool]
fn work(text: &str, ctx: &Context) -> Result<()> {
    for step in 1..=3 {
        ctx.progress_with(step, 3, text);
    }
    ctx.log(Level::Warning, text);
    Err(text.into())
}

/// Delete, if the user agrees.
#[tool(destructive)]
async fn delete(ctx: &Context) -> Result<&'static str> {
    Ok(if ctx.confirm("Delete it?").await? { "Deleted." } else { "Kept." })
}

/// Ask for an order.
#[tool]
async fn order(ctx: &Context) -> Result<String> {
    Ok(match ctx.ask::<Order>("What would you like?").await? {
        Answer::Accepted(order) => mcp_runtime::serde_json::to_string(&order)?,
        Answer::Declined => "declined".into(),
        Answer::Dismissed => "dismissed".into(),
    })
}

/// Ask every other kind of question.
#[tool]
async fn others(ctx: &Context) -> Result<String> {
    let page = ctx.open_url("Sign in.", "https://example.com/sign-in").await?;
    let reply = ctx.sample("Name a colour.", 10).await?;
    Ok(format!("{page:?} {reply} {}", ctx.roots().await?[0].uri))
}

/// A picture with a caption.
#[tool]
fn picture() -> Vec<Content> {
    vec![Content::text("A dot."), Content::image([0, 27, 255], "image/png")]
}

/// Some bytes.
#[resource("data://bytes")]
fn bytes() -> Vec<u8> {
    vec![0, 27, 255]
}

/// Lines of text.
#[resource("data://lines/{count}")]
fn lines(count: usize) -> String {
    vec!["line"; count].join("\r\n")
}

/// A short conversation.
#[prompt]
fn chat(
    /// What it is about.
    topic: &str,
) -> Vec<Message> {
    vec![Message::user(format!("Explain {topic}.")), Message::assistant("Gladly.")]
}

/// Ask for a song.
#[prompt]
fn repeat(#[arg(default = 2)] times: u32) -> String {
    format!("Sing it {times} times.")
}

/// Ask for a poem.
#[prompt]
fn rhyme(
    /// What it is about.
    topic: &str,
) -> String {
    format!("Rhyme about {topic}.")
}

#[derive(clap::Args)]
struct Clashing {
    #[arg(long)]
    json: bool,
    #[arg(long, short = 'h')]
    http: Option<String>,
    #[arg(long)]
    version: Option<String>,
}

/// A server with commands and options of its own, some named like standard ones.
#[derive(clap::Parser)]
struct Program {
    #[arg(long)]
    before: Option<PathBuf>,
    #[command(flatten)]
    mcp: mcp_runtime::Cli,
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Option<Own>,
}

#[derive(clap::Subcommand)]
enum Own {
    List,
}

/// A program whose server is two commands deep, behind options that are not global.
#[derive(clap::Parser)]
struct Nested {
    #[arg(long)]
    profile: Option<String>,
    #[arg(long)]
    token: Option<String>,
    #[arg(long, global = true, env = "STOCK_DB", default_value = "stock.db")]
    db: PathBuf,
    #[command(subcommand)]
    command: Outer,
}

#[derive(clap::Subcommand)]
enum Outer {
    #[command(subcommand)]
    Ai(Inner),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Inner {
    #[command(alias = "m")]
    Mcp(mcp_runtime::Cli<Required>),
}

#[tokio::main(flavor = "current_thread")]
async fn with_own_commands(server: Server) -> ExitCode {
    let Program { mcp, json, command, .. } = clap::Parser::parse();
    if command.is_none() {
        return mcp.run(server).await;
    }
    println!("its own list, json: {json}");
    ExitCode::SUCCESS
}

#[tokio::main]
async fn nested(server: Server) -> ExitCode {
    let Nested { command: Outer::Ai(Inner::Mcp(cli)), .. } = clap::Parser::parse();
    // Spawned, since a program's commands often have to be `Send`.
    let run = async move {
        cli.run_with(server, async |it, own| Ok(it.version(own.port.to_string()))).await
    };
    tokio::spawn(run).await.unwrap()
}

#[tokio::main]
async fn in_its_own_runtime(server: Server) -> ExitCode {
    let runtime = tokio::runtime::Handle::current().id();
    server.run_with(async |server, ()| {
        let current = tokio::spawn(async { tokio::runtime::Handle::current().id() }).await?;
        Ok(server.version((current == runtime).to_string()))
    })
}

#[tokio::main(flavor = "current_thread")]
async fn on_one_thread(server: Server) -> ExitCode {
    server.run()
}

/// Show a header, or fail with it.
#[tool]
fn header(name: &str, fail: Option<bool>, ctx: &Context) -> Result<String> {
    let value = ctx.header(name).unwrap_or("none");
    if fail.is_some() { Err(value.into()) } else { Ok(value.into()) }
}

#[derive(clap::Args)]
struct Required {
    #[arg(long)]
    port: u16,
}

fn unportable() -> Tool {
    let properties = json!({
        "anything": true,
        "list": {"type": "array", "description": "A list."},
        "maybe": {"type": ["string", "null"], "description": "Text or nothing."},
        "const": {"type": "string", "description": "Only named like a keyword."},
    });
    Tool::blocking("a".repeat(50), |_, _| Ok(()))
        .description("Not portable.")
        .input_schema(json!({"type": "object", "properties": properties}))
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Event {
    #[serde(serialize_with = "jiff::fmt::serde::timestamp::second::required::serialize")]
    start: jiff::Timestamp,
}

/// A result that is not written as its schema says.
#[tool]
fn event() -> Event {
    Event { start: jiff::Timestamp::UNIX_EPOCH }
}

/// Give files back.
#[tool]
fn upload(data: Base64, more: Option<Vec<Base64>>, note: Option<String>) -> String {
    json!([data, more, note]).to_string()
}

/// Print some text.
#[tool]
fn print(text: &str) -> &'static str {
    println!("{text}");
    "printed"
}

fn with_toolsets() -> Server {
    let tool = |name: &str| Tool::blocking(name, |_, _| Ok("done")).description("A tool.");
    let notes = group![].with(tool("read").read_only(true)).with(tool("write"));
    Server::new("fixture", "1.0.0")
        .description("A server with toolsets.")
        .with(tool("ping").read_only(true))
        .with(notes.prefix("note").toolset("notes"))
        .with(tool("wipe").toolset("admin"))
        .off_by_default(["admin"])
}

fn main() -> ExitCode {
    let server = server![echo, work, delete, order, others, picture, bytes, lines, chat];
    let server = server.name("fixture").description("A server for tests.").page_size(3);
    match std::env::var("FIXTURE").as_deref() {
        Ok("clashing") => server.run_with(|server, Clashing { json, http, version }| {
            Ok(server.version(format!("{json} {http:?} {version:?}")))
        }),
        Ok("commands") => with_own_commands(server),
        Ok("nested") => nested(server),
        Ok("async-main") => in_its_own_runtime(server),
        Ok("one-thread") => on_one_thread(server),
        Ok("header") => server![header].run(),
        Ok("required") => server.run_with(|it, own: Required| Ok(it.version(own.port.to_string()))),
        Ok("keyed") => server.run_with(|it, Keyed { zoo, volume, maps }| {
            Ok(it.instructions(format!("{zoo} {volume} {maps:?}")))
        }),
        Ok("placed") => server.run_with(|it, Placed { atlas, cache, .. }| {
            Ok(it.instructions(format!("{atlas:?} {cache:?}")))
        }),
        Ok("shop") => server.with(group![show]).run_with(|it, shop: Shop| Ok(it.state(shop))),
        Ok("prompts") => server![chat, repeat, rhyme].description("Prompts.").run(),
        Ok("names") => {
            let names = ["fits".into(), "a".repeat(54)];
            let tools = names.map(|name: String| Tool::blocking(name, |_, _| Ok(())));
            tools.into_iter().fold(server, |it, tool| it.with(tool.description("A tool."))).run()
        }
        Ok("toolsets") => with_toolsets().run(),
        Ok("bytes") => server![upload].run(),
        Ok("printing") => server![print].run(),
        Ok("misfit") => server![event].run(),
        Ok("unportable") => Server::new("some_server", "1.0.0").with(unportable()).run(),
        _ => server.run_with(|server, options: Options| {
            println!("printed while starting");
            if options.label == ["needs-variable"] {
                std::env::var("NEEDED").map_err(|_| "NEEDED is not set")?;
            }
            options.root.read_dir().map_err(|_| "the root is missing")?;
            Ok(server.with(options))
        }),
    }
}
