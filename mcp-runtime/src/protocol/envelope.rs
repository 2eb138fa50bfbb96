//! Reads a JSON-RPC message in one pass, borrowing from its text.

use std::borrow::Cow;

use serde::Deserialize;

use super::failure::Failure;
use crate::Limits;
use crate::base::json::{self, Cursor, Malformed};

/// The keys that the protocol reserves in `_meta`.
pub(crate) mod meta_keys {
    pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub(crate) const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
    pub(crate) const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
}

/// Given a tool's name and a cursor at its arguments, it may read them, and says whether it did.
pub(crate) type Decoder<'d> = &'d mut dyn FnMut(&str, &mut Cursor<'_>) -> bool;

#[expect(
    clippy::large_enum_variant,
    reason = "it lives on the stack, and a box would cost every call"
)]
pub(crate) enum Incoming<'a> {
    One(Envelope<'a>),
    /// The text of each message.
    Batch(Vec<&'a str>),
}

/// A request, a notification or a response. Each `&str` here is JSON text.
#[derive(Default)]
pub(crate) struct Envelope<'a> {
    pub(crate) id: Option<&'a str>,
    pub(crate) method: Option<Cow<'a, str>>,
    pub(crate) params: Params<'a>,
    pub(crate) result: Option<&'a str>,
    pub(crate) error: Option<&'a str>,
}

#[derive(Default)]
pub(crate) struct Params<'a> {
    raw: Option<&'a str>,
    /// Present if it is a string, as is `uri`.
    pub(crate) name: Option<Cow<'a, str>>,
    pub(crate) uri: Option<Cow<'a, str>>,
    pub(crate) arguments: Option<&'a str>,
    /// Arguments that were not yet known to be some tool's. Their syntax is still to be checked.
    skipped: Option<Cursor<'a>>,
    pub(crate) meta: Meta<'a>,
    pub(crate) cursor: Option<&'a str>,
    pub(crate) request_state: Option<&'a str>,
    pub(crate) input_responses: Option<&'a str>,
}

#[derive(Default)]
pub(crate) struct Meta<'a> {
    pub(crate) raw: Option<&'a str>,
    pub(crate) version: Option<Cow<'a, str>>,
    pub(crate) capabilities: Option<&'a str>,
    pub(crate) log_level: Option<&'a str>,
    pub(crate) progress_token: Option<&'a str>,
}

/// Walks an object, reads each of the given keys' values as it says, and skips the others. A repeated
/// key is refused, since a gateway might act on one value and the server on the other.
///
/// It is a macro so that each key is compared as a constant, with no call.
macro_rules! known_members {
    ($cursor:ident; $($key:expr => $read:expr,)*) => {{
        let mut seen = 0_u32;
        $cursor.members(|$cursor| {
            let mut spelled_otherwise = None::<Cow<'_, str>>;
            loop {
                let mut bits = (0..).map(|place| 1 << place);
                $(
                    let bit = bits.next().unwrap_or_default();
                    if spelled_otherwise.as_ref().map_or_else(|| $cursor.eat_key($key), |key| key == $key) {
                        if seen & bit != 0 {
                            return Err(repeated($key));
                        }
                        seen |= bit;
                        $read;
                        return Ok(());
                    }
                )*
                if spelled_otherwise.is_some() {
                    return Ok($cursor.raw().map(drop)?);
                }
                spelled_otherwise = Some($cursor.key()?);
            }
        })
    }};
}

impl From<Malformed> for Failure {
    fn from(cause: Malformed) -> Self {
        match cause {
            Malformed::TooDeep => Self::invalid_request(format!("The message is {cause}.")),
            _ => Self::unparsable(format!("The message is not valid JSON: {cause}.")),
        }
    }
}

impl<'a> Incoming<'a> {
    pub(crate) fn parse(bytes: &'a [u8], limits: &Limits) -> Result<Self, Failure> {
        Self::parse_with(bytes, limits, &mut |_, _| false)
    }

    /// Offers a tool's arguments to `decode` where they stand, which spares a second pass over them.
    pub(crate) fn parse_with(
        bytes: &'a [u8],
        limits: &Limits,
        decode: Decoder<'_>,
    ) -> Result<Self, Failure> {
        let text = simdutf8::basic::from_utf8(bytes)
            .map_err(|_| Failure::unparsable("The message is not UTF-8."))?;
        let mut cursor = Cursor::new(text.strip_prefix('\u{feff}').unwrap_or(text), limits.nesting);
        let incoming = match cursor.peek() {
            Some(b'{') => Self::One(Envelope::read(&mut cursor, decode)?),
            Some(b'[') => Self::Batch(read_batch(&mut cursor, limits.requests_in_flight)?),
            _ => {
                return Err(cursor.raw().map_or_else(Failure::from, |_| {
                    Failure::invalid_request("A message is a JSON object.")
                }));
            }
        };
        cursor.end()?;
        Ok(incoming)
    }
}

fn read_batch<'a>(cursor: &mut Cursor<'a>, most: usize) -> Result<Vec<&'a str>, Failure> {
    let mut messages = Vec::new();
    cursor.array(|cursor| {
        if messages.len() == most {
            return Err(Failure::invalid_request(format!(
                "A batch may hold {most} messages (`Limits::requests_in_flight`)."
            )));
        }
        messages.push(cursor.raw()?);
        Ok(())
    })?;
    Ok(messages)
}

impl<'a> Envelope<'a> {
    /// Whether this is a call, a read or a request for a prompt.
    pub(crate) fn runs_a_handler(&self) -> bool {
        self.id.is_some()
            && matches!(
                self.method.as_deref(),
                Some("tools/call" | "resources/read" | "prompts/get")
            )
    }

    pub(crate) fn calls_a_tool(&self) -> bool {
        self.method.as_deref() == Some("tools/call")
    }

    fn read(cursor: &mut Cursor<'a>, decode: Decoder<'_>) -> Result<Self, Failure> {
        let mut envelope = Self::default();
        let mut version = None;
        known_members! { cursor;
            "jsonrpc" => version = string(cursor)?,
            "id" => envelope.id = Some(cursor.raw()?),
            "method" => envelope.method = string(cursor)?,
            "params" => {
                let decode = envelope.calls_a_tool().then_some(&mut *decode as Decoder<'_>);
                envelope.params.read(cursor, decode)?
            },
            "result" => envelope.result = Some(cursor.raw()?),
            "error" => envelope.error = Some(cursor.raw()?),
        }?;
        if let Some(mut arguments) = envelope.params.skipped.take() {
            let decode = envelope.calls_a_tool().then_some(decode);
            envelope.params.check_arguments(&mut arguments, decode)?;
        }
        let is_response = envelope.result.is_some() || envelope.error.is_some();
        if version.as_deref() != Some("2.0") {
            Err(Failure::invalid_request(r#"A message needs `"jsonrpc": "2.0"`."#))
        } else if envelope.method.is_some() == is_response {
            Err(Failure::invalid_request(
                "A message needs either a `method` string, or a `result` or `error`.",
            ))
        } else if !is_response && !envelope.id.is_none_or(is_id) {
            Err(Failure::invalid_request("A request's `id` is a string or a number."))
        } else {
            Ok(envelope)
        }
    }
}

impl<'a> Params<'a> {
    fn read(
        &mut self,
        cursor: &mut Cursor<'a>,
        mut decode: Option<Decoder<'_>>,
    ) -> Result<(), Failure> {
        let start = *cursor;
        if cursor.peek() != Some(b'{') {
            return match cursor.raw()? {
                "null" => Ok(()),
                _ => Err(Failure::invalid_request("`params` must be an object.")),
            };
        }
        known_members! { cursor;
            "name" => self.name = string(cursor)?,
            "arguments" => self.read_arguments(cursor, decode.take())?,
            "_meta" => self.meta.read(cursor)?,
            "uri" => self.uri = string(cursor)?,
            "cursor" => self.cursor = unless_null(cursor.raw()?),
            "requestState" => self.request_state = unless_null(cursor.raw()?),
            "inputResponses" => self.input_responses = unless_null(cursor.raw()?),
        }?;
        self.raw = Some(cursor.since(start));
        Ok(())
    }

    fn read_arguments(
        &mut self,
        cursor: &mut Cursor<'a>,
        decode: Option<Decoder<'_>>,
    ) -> Result<(), Malformed> {
        let start = *cursor;
        if decode.is_some() && self.name.is_some() {
            self.check_arguments(cursor, decode)?;
        } else {
            cursor.skip()?;
            self.skipped = Some(start);
        }
        self.arguments = unless_null(cursor.since(start));
        Ok(())
    }

    /// Checks the syntax of the arguments, unless `decode` reads them.
    fn check_arguments(
        &self,
        cursor: &mut Cursor<'a>,
        decode: Option<Decoder<'_>>,
    ) -> Result<(), Malformed> {
        let start = *cursor;
        if !decode.zip(self.name.as_deref()).is_some_and(|(decode, name)| decode(name, cursor)) {
            *cursor = start;
            cursor.raw()?;
        }
        Ok(())
    }

    pub(crate) fn size(&self) -> usize {
        self.raw.map_or(0, str::len)
    }

    pub(crate) fn json(&self) -> &'a str {
        self.raw.unwrap_or("{}")
    }

    /// A member that only some methods have, as JSON, or `null`.
    pub(crate) fn member(&self, name: &str) -> &'a str {
        json::member(self.json(), name)
    }

    /// An object of the members that are the method's own.
    pub(crate) fn without_meta(&self) -> String {
        let members = self.raw.and_then(json::members).unwrap_or_default();
        json::join(members.into_iter().filter(|(key, _)| key != "_meta"))
    }

    /// Reads the members that only some methods have.
    #[cfg(any(feature = "http", feature = "tasks"))]
    pub(crate) fn parse<T: Deserialize<'a>>(&self) -> Result<T, Failure> {
        parse("params", self.json())
    }
}

impl<'a> Meta<'a> {
    fn read(&mut self, cursor: &mut Cursor<'a>) -> Result<(), Failure> {
        let start = *cursor;
        if cursor.peek() != Some(b'{') {
            return Ok(cursor.raw().map(drop)?);
        }
        known_members! { cursor;
            meta_keys::VERSION => self.version = string(cursor)?,
            meta_keys::CLIENT_INFO => cursor.raw()?,
            meta_keys::CAPABILITIES => self.capabilities = Some(cursor.raw()?),
            meta_keys::LOG_LEVEL => self.log_level = unless_null(cursor.raw()?),
            "progressToken" => self.progress_token = Some(cursor.raw()?).filter(|it| is_id(it)),
        }?;
        self.raw = Some(cursor.since(start));
        Ok(())
    }
}

fn repeated(key: &str) -> Failure {
    Failure::invalid_request(format!("The key `{key}` appears twice."))
}

/// Reads any value, and gives it if it is a string.
#[inline(always)]
fn string<'a>(cursor: &mut Cursor<'a>) -> Result<Option<Cow<'a, str>>, Malformed> {
    if cursor.peek() == Some(b'"') { cursor.string().map(Some) } else { cursor.raw().map(|_| None) }
}

fn unless_null(json: &str) -> Option<&str> {
    Some(json).filter(|json| *json != "null")
}

/// Whether valid JSON is a string or a number.
pub(crate) fn is_id(json: &str) -> bool {
    matches!(json.as_bytes().first(), Some(b'"' | b'-' | b'0'..=b'9'))
}

/// Reads the member `name` of a request.
pub(crate) fn parse<'a, T: Deserialize<'a>>(name: &str, json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|error| {
        Failure::invalid_params(format!(
            "Invalid `{name}`: {}.",
            crate::protocol::error::excerpt(&json::cause(&error))
        ))
    })
}
