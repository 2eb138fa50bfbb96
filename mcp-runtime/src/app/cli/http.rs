//! `--http` and its options. They are parsed without the `http` feature too, to say what is missing.

use clap::{Arg, ArgAction, ArgMatches};

use super::Outcome;
use crate::transport::in_process::connection::Profile;
use crate::{Server, SetupError};

// The ids differ from the names, so that they cannot clash with a field of the author's options.
const ADDRESS: &str = "--http";
const HOSTS: &str = "--allow-host";
const ORIGINS: &str = "--allow-origin";
const HEADER: &str = "--header";
const UNAUTHENTICATED: &str = "--allow-unauthenticated";

pub(super) fn arguments() -> [Arg; 4] {
    let option = |id: &'static str, help: &'static str| {
        let option = Arg::new(id).long(id.trim_start_matches('-')).help(help);
        option.help_heading("HTTP").hide(cfg!(not(feature = "http")))
    };
    let list = |id, value: &'static str, help| {
        let list = option(id, help).action(ArgAction::Append).value_delimiter(',');
        list.value_name(value).requires(ADDRESS)
    };
    [
        option(ADDRESS, "Serve HTTP in place of stdio, on a loopback PORT or on HOST:PORT")
            .value_name("ADDRESS"),
        list(HOSTS, "HOST", "Accept requests for this host name, such as a proxy's"),
        list(ORIGINS, "ORIGIN", "Let web pages from this origin call the server"),
        option(UNAUTHENTICATED, "Listen beyond loopback, open to anybody who can reach it")
            .action(ArgAction::SetTrue)
            .requires(ADDRESS),
    ]
}

pub(super) fn address(matches: &ArgMatches) -> Option<&str> {
    matches.try_get_one::<String>(ADDRESS).ok().flatten().map(String::as_str)
}

#[cfg(feature = "http")]
pub(super) async fn serve(
    server: Server,
    address: &str,
    matches: &ArgMatches,
) -> Result<(), SetupError> {
    use crate::Http;

    let values = |id| matches.get_many::<String>(id).into_iter().flatten().map(|it| it.trim());
    let options = values(HOSTS).fold(server.http.clone(), Http::allow_host);
    let mut options = values(ORIGINS).fold(options, Http::allow_origin);
    if matches.get_flag(UNAUTHENTICATED) {
        options = options.allow_unauthenticated();
    }
    server.http(options).serve_http(address).await
}

#[cfg(not(feature = "http"))]
pub(super) async fn serve(server: Server, _: &str, _: &ArgMatches) -> Result<(), SetupError> {
    Err(server.abandon(SetupError(missing())).await)
}

#[cfg(not(feature = "http"))]
fn missing() -> String {
    let remedy = "turn on the `http` feature (`cargo add mcp-runtime --features http`) and rebuild";
    format!("this server was built without HTTP; {remedy}")
}

/// `--header`, for the commands that make requests.
pub(super) fn header() -> Arg {
    super::option(
        HEADER,
        "NAME: VALUE",
        "Give handlers this HTTP header, as a request over HTTP would",
    )
    .action(ArgAction::Append)
    .hide(cfg!(not(feature = "http")))
}

/// Has the client send the headers that a command was given.
pub(super) fn add_headers(profile: &mut Profile, matches: &ArgMatches) -> Outcome<()> {
    let mut headers = matches.try_get_many::<String>(HEADER).into_iter().flatten().flatten();
    #[cfg(feature = "http")]
    return headers.try_for_each(|header| {
        let (name, value) = header.split_once(':').ok_or("a header is written `NAME: VALUE`")?;
        // The last word is a credential without its scheme, which is how a handler would quote it.
        let credential = value.split_whitespace().last().unwrap_or_default();
        crate::base::secrets::remember_setting(name, credential);
        profile.set_header(name, value.trim())
    });
    #[cfg(not(feature = "http"))]
    {
        let _ = profile;
        headers.next().map_or(Ok(()), |_| Err(missing()))
    }
}
