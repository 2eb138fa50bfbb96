//! Checks the headers that repeat parts of the message, since a gateway may have acted on them.

use std::borrow::Cow;

use base64::prelude::*;
use http::header::{AsHeaderName, HeaderMap, HeaderName};
use serde::Deserialize;

use crate::Revision;
use crate::base::json::{Cursor, Malformed};
use crate::base::limits::MOST_NESTING;
use crate::model::item::{Ready, ReadyTool};
use crate::protocol::envelope::{Envelope, Params, meta_keys};
use crate::protocol::error::excerpt;
use crate::protocol::failure::{Failure, FailureKind, missing_meta};
use crate::protocol::revision::Feature;
use crate::schema::number::whole;

static VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
static METHOD: HeaderName = HeaderName::from_static("mcp-method");
static NAME: HeaderName = HeaderName::from_static("mcp-name");

#[derive(Deserialize)]
struct TaskParams {
    #[serde(rename = "taskId")]
    id: Option<String>,
}

/// The revision that the header names. Clients from before the header speak 2025-03-26.
pub(super) fn revision(headers: &HeaderMap) -> Result<Revision, Failure> {
    only(headers, &VERSION, "MCP-Protocol-Version")?.map_or(Ok(Revision::V2025_03_26), |name| {
        Revision::parse(name).ok_or_else(|| Failure::unsupported_version(name))
    })
}

/// Checks a message against its headers, and gives their revision. Only stateless requests must
/// have these headers, but whoever sends one must send it right. `tool` is the one that is called,
/// if the caller may see it.
pub(super) fn check(
    headers: &HeaderMap,
    message: &Envelope<'_>,
    tool: Option<&ReadyTool>,
) -> Result<Revision, Failure> {
    let (method, params) = (message.method.as_deref(), &message.params);
    let stated = params.meta.version.as_deref();
    if let Some(stated) = stated {
        let is_required = !Revision::parse(stated).is_some_and(|it| it.has(Feature::Handshake));
        let label = "MCP-Protocol-Version";
        compare(label, only(headers, &VERSION, label)?, Some(stated), is_required)?;
    }
    let revision = revision(headers)?;
    let is_required = revision.has(Feature::Stateless) && message.id.is_some();
    if is_required && method.is_none() {
        return Err(Failure::invalid_request(format!(
            "A client sends no responses in MCP {revision}. Answers go in `inputResponses`."
        )));
    }
    if is_required && stated.is_none() {
        return Err(missing_meta(meta_keys::VERSION));
    }
    compare("Mcp-Method", only(headers, &METHOD, "Mcp-Method")?, method, is_required)?;
    let task;
    let name = match method {
        Some("tools/call" | "prompts/get") => &params.name,
        Some("resources/read") => &params.uri,
        Some("tasks/get" | "tasks/update" | "tasks/cancel") => {
            task = params.parse().ok().and_then(|task: TaskParams| task.id).map(Cow::Owned);
            &task
        }
        _ => return Ok(revision),
    };
    let header = decoded(headers, &NAME, "Mcp-Name")?;
    compare("Mcp-Name", header.as_deref(), name.as_deref(), is_required)?;
    if let Some(tool) = tool {
        check_arguments(headers, params, tool, is_required)?;
    }
    Ok(revision)
}

/// No header can speak for all the messages of a batch.
pub(super) fn check_batch(headers: &HeaderMap) -> Result<Revision, Failure> {
    compare("Mcp-Method", only(headers, &METHOD, "Mcp-Method")?, None, false)?;
    revision(headers)
}

fn check_arguments(
    headers: &HeaderMap,
    params: &Params<'_>,
    tool: &ReadyTool,
    is_required: bool,
) -> Result<(), Failure> {
    for mirrored in tool.signature().mirrored() {
        let label = format!("Mcp-Param-{}", mirrored.header);
        let header = decoded(headers, &label, &label)?;
        let mut values = Vec::new();
        let mut arguments = Cursor::new(params.arguments.unwrap_or("{}"), MOST_NESTING);
        find(&mut arguments, &mirrored.path, &mut values)?;
        if values.is_empty() {
            compare(&label, header.as_deref(), None, is_required)?;
        }
        for (value, is_number) in &values {
            let number = whole(value).filter(|_| *is_number);
            if number.is_none() || number != header.as_deref().and_then(whole) {
                compare(&label, header.as_deref(), Some(value), is_required)?;
            }
        }
    }
    Ok(())
}

/// Collects the text of each scalar at `path`, and whether it is bare. A key may be repeated.
fn find(
    cursor: &mut Cursor<'_>,
    path: &[String],
    found: &mut Vec<(String, bool)>,
) -> Result<(), Malformed> {
    match (cursor.peek(), path) {
        (Some(b'{'), [step, rest @ ..]) => cursor.object(|key, cursor| match key == **step {
            true => find(cursor, rest, found),
            false => cursor.skip().map(drop),
        })?,
        // An object that arrives as a string is unquoted for the handler, so it is checked too.
        (Some(b'"'), [_, ..]) => {
            let quoted = cursor.string()?;
            let _ = find(&mut Cursor::new(&quoted, cursor.levels_left()), path, found);
        }
        (Some(b'"'), []) => found.push((cursor.string()?.into(), false)),
        (Some(b't' | b'f' | b'-' | b'0'..=b'9'), []) => found.push((cursor.skip()?.into(), true)),
        _ => drop(cursor.skip()?),
    }
    Ok(())
}

fn compare(
    label: &str,
    header: Option<&str>,
    body: Option<&str>,
    is_required: bool,
) -> Result<(), Failure> {
    if header == body || header.is_none() && !is_required {
        return Ok(());
    }
    let show = |value: Option<&str>, absent: &str| {
        value.map_or_else(|| absent.into(), |value| format!("`{}`", excerpt(value)))
    };
    let (header, body) = (show(header, "missing"), show(body, "no such value"));
    Err(mismatch(label, &format!("is {header}, but the body has {body}")))
}

/// A header's value, which may be wrapped as `=?base64?...?=`.
fn decoded<'a>(
    headers: &'a HeaderMap,
    name: impl AsHeaderName,
    label: &str,
) -> Result<Option<Cow<'a, str>>, Failure> {
    let value = only(headers, name, label)?;
    let Some(encoded) = value.and_then(|value| value.strip_prefix("=?base64?")?.strip_suffix("?="))
    else {
        return Ok(value.map(Cow::Borrowed));
    };
    let text = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.map(|text| Some(text.into())).ok_or_else(|| mismatch(label, "is not UTF-8 in base64"))
}

fn only<'a>(
    headers: &'a HeaderMap,
    name: impl AsHeaderName,
    label: &str,
) -> Result<Option<&'a str>, Failure> {
    let mut values = headers.get_all(name).into_iter();
    let value = values.next().map(|value| value.to_str()).transpose();
    if values.next().is_some() {
        return Err(mismatch(label, "is repeated"));
    }
    value.map_err(|_| mismatch(label, "is not plain ASCII; send it as `=?base64?...?=`"))
}

fn mismatch(label: &str, fault: &str) -> Failure {
    Failure::new(FailureKind::HeaderMismatch, format!("The header `{label}` {fault}."))
}
