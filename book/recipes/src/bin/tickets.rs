//! A help desk's REST API, as tools.

use std::time::Duration;

use mcp_runtime::prelude::*;
use mcp_runtime::serde::de::DeserializeOwned;
use mcp_runtime::serde_json::json;
use reqwest::{Client, Method, RequestBuilder, Url};

#[derive(clap::Args)]
struct Options {
    /// The API's base URL.
    #[arg(long, env = "DESK_URL")]
    url: Url,
    /// The API's token.
    #[arg(long, env = "DESK_TOKEN", hide_env_values = true)]
    token: String,
}

struct Api {
    client: Client,
    options: Options,
}

impl Api {
    /// Each segment is encoded, so that an argument cannot lead to another endpoint.
    fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder> {
        let is_blank = |name: &&&str| name.chars().all(|c| c == '.' || c.is_whitespace());
        if let Some(name) = path.iter().find(is_blank) {
            return Err(format!("{name:?} is not a name.").into());
        }
        let mut url = self.options.url.clone();
        url.path_segments_mut().or(Err("DESK_URL needs https://."))?.pop_if_empty().extend(path);
        Ok(self.client.request(method, url).bearer_auth(&self.options.token))
    }
}

async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = request.send().await.explain("The help desk did not answer.")?;
    let status = response.status();
    let advice = match status.as_u16() {
        200..300 => return response.json().await.explain("Done, but the reply is unreadable."),
        // A long reply is left out whole, since a cut could leave half of a secret unrecognized.
        400 | 409 | 422 => {
            response.text().await.ok().filter(|it| it.len() < 2000).unwrap_or_default()
        }
        401 | 403 => "Ask the user to check DESK_TOKEN.".to_owned(),
        404 => "Check the project's name.".to_owned(),
        _ => "Try again later.".to_owned(),
    };
    Err(format!("The help desk answered {status}. {advice}").into())
}

// The API's other fields are left out, and so cost the model nothing.
#[data]
struct Ticket {
    number: u32,
    title: String,
}

/// Find a project's tickets.
#[tool(read_only, open_world)]
async fn search(
    api: &Api,
    /// The project's name.
    project: &str,
    /// What to look for.
    words: &str,
) -> Result<Vec<Ticket>> {
    let request = api.request(Method::GET, &["projects", project, "tickets"])?;
    send(request.query(&[("q", words)])).await
}

/// Open a ticket.
#[tool(destructive = false, open_world)]
async fn open(
    api: &Api,
    /// The project's name.
    project: &str,
    /// The problem, in one line.
    title: &str,
) -> Result<Ticket> {
    let request = api.request(Method::POST, &["projects", project, "tickets"])?;
    send(request.json(&json!({"title": title}))).await
}

fn main() -> ExitCode {
    let server = server![search, open].description("Finds and opens the help desk's tickets.");
    server.run_with(|server, options: Options| {
        let client = Client::builder().timeout(Duration::from_secs(20)).build()?;
        Ok(server.state(Api { client, options }))
    })
}
