//! A notebook for each user.

use std::collections::HashMap;
use std::sync::Mutex;

use mcp_runtime::auth::Auth;
use mcp_runtime::{Caller, prelude::*};

/// The notes, by the id of their owner.
#[derive(Default)]
struct Notebooks(Mutex<HashMap<String, Vec<String>>>);

/// Keep a note.
#[tool(destructive = false)]
fn keep(
    notebooks: &Notebooks,
    caller: &Caller,
    /// The note.
    text: String,
) -> Result<()> {
    notebooks.0.lock()?.entry(caller.id().into()).or_default().push(text);
    Ok(())
}

/// One of your notes.
#[resource("note://{number}", list = links)]
fn note(notebooks: &Notebooks, caller: &Caller, number: usize) -> Result<Option<String>> {
    Ok(notebooks.0.lock()?.get(caller.id()).and_then(|notes| notes.get(number)).cloned())
}

fn links(notebooks: &Notebooks, caller: &Caller) -> Result<Vec<Link>> {
    let notes = notebooks.0.lock()?.get(caller.id()).cloned().unwrap_or_default();
    Ok((0..).zip(notes).map(|(number, text)| Link::new(format!("note://{number}"), text)).collect())
}

fn main() -> ExitCode {
    let server = server![keep, note].description("Keeps your notes.").state(Notebooks::default());
    match (std::env::var("OAUTH_ISSUER"), std::env::var("PUBLIC_URL")) {
        (Ok(issuer), Ok(url)) => server.auth(Auth::jwt(issuer, url)).run(),
        _ => server.run(),
    }
}
