//! What plain HTTP says about a request: the media types that it accepts, and its body.

use std::pin::pin;
use std::time::Duration;

use bytes::{Buf, Bytes};
use http::StatusCode;
use http::header::{self, HeaderMap};
use http_body_util::BodyExt;

use super::response::HttpFailure;
use crate::base::budget::Charge;
use crate::base::sync::race;
use crate::model::core::Core;
use crate::protocol::failure::Failure;

pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream";

/// The `Accept` that nearly every client sends, which needs no parsing.
const BOTH: &str = "application/json, text/event-stream";

/// The forms in which a client can take a reply.
#[derive(Clone, Copy)]
pub(super) struct Accepts {
    pub(super) json: bool,
    pub(super) events: bool,
}

impl Accepts {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let mut lines = headers.get_all(header::ACCEPT).into_iter();
        if lines.next().is_some_and(|line| line == BOTH) && lines.next().is_none() {
            return Self { json: true, events: true };
        }
        let lines = headers.get_all(header::ACCEPT).into_iter().flat_map(|line| line.to_str());
        let ranges = lines.flat_map(|line| line.split(',')).map(split_media_type);
        // For each form, its ranges from least to most specific, and the best match so far.
        let mut forms = [(["*/*", "application/*", JSON], None), (["*/*", "text/*", EVENTS], None)];
        let mut is_blank = true;
        for (range, mut parameters) in ranges.filter(|(range, _)| !range.is_empty()) {
            is_blank = false;
            let is_refused = parameters
                .any(|(name, value)| name.eq_ignore_ascii_case("q") && value.parse() == Ok(0.0));
            for (names, best) in &mut forms {
                let specificity = names.iter().position(|name| name.eq_ignore_ascii_case(range));
                *best = specificity.map(|specificity| (specificity, !is_refused)).max(*best);
            }
        }
        let [json, events] = forms.map(|(_, best)| best.map_or(is_blank, |(_, wanted)| wanted));
        Self { json, events }
    }
}

fn split_media_type(text: &str) -> (&str, impl Iterator<Item = (&str, &str)>) {
    let mut parts = text.split(';').map(str::trim_ascii);
    (parts.next().unwrap_or_default(), parts.filter_map(|parameter| parameter.split_once('=')))
}

/// A page can post any other type without the browser asking the server first.
pub(super) fn require_json(headers: &HeaderMap) -> Result<(), HttpFailure> {
    let refuse = |message| Err(HttpFailure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
    let declared = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if !declared.is_some_and(|it| it == JSON || split_media_type(it).0.eq_ignore_ascii_case(JSON)) {
        return refuse("Send the message with `Content-Type: application/json`.");
    }
    match headers.get(header::CONTENT_ENCODING) {
        Some(coding) if !coding.as_bytes().eq_ignore_ascii_case(b"identity") => {
            refuse("Send the message uncompressed, with no `Content-Encoding`.")
        }
        _ => Ok(()),
    }
}

/// Reads a body, and charges for its bytes as they arrive: a declared length costs a client nothing.
pub(super) async fn read_body(
    body: impl http_body::Body,
    core: &Core,
    patience: Duration,
) -> Result<(Bytes, Charge), HttpFailure> {
    let most = core.limits.message_size;
    let too_large = || HttpFailure::of(StatusCode::PAYLOAD_TOO_LARGE, Failure::too_large(most));
    let reading = async move {
        let mut body = pin!(body);
        if body.size_hint().lower() > most as u64 {
            return Err(too_large());
        }
        // Pieces fit the holes that others have left, where a growing buffer would make new ones.
        let (mut pieces, mut size, mut charge) = (Vec::new(), 0, Charge::default());
        while let Some(frame) = body.frame().await {
            let broken = |_| HttpFailure::new(StatusCode::BAD_REQUEST, "The body was cut short.");
            let Ok(mut data) = frame.map_err(broken)?.into_data() else { continue };
            if data.remaining() > most - size {
                return Err(too_large());
            }
            size += data.remaining();
            // Twice, for the pieces and the whole, and a little for keeping each piece.
            let growing = core.budget.resize(&mut charge, 2 * size + 64 * pieces.len());
            growing.map_err(|no_room| HttpFailure::unavailable(no_room.into()))?;
            let data = data.copy_to_bytes(data.remaining());
            if pieces.is_empty() && body.is_end_stream() {
                return Ok((data, charge));
            }
            pieces.push(data.to_vec());
        }
        Ok((pieces.concat().into(), charge))
    };
    // Unlike `timeout`, this makes no timer for a body that came with its headers.
    let waiting = async {
        tokio::time::sleep(patience).await;
        let message = format!("The body did not arrive in {patience:?} (`Http::body_time`).");
        Err(HttpFailure::new(StatusCode::REQUEST_TIMEOUT, message))
    };
    race(reading, waiting).await
}
