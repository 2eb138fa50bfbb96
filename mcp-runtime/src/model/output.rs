//! The types that tools, resources and prompts may return.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::schema::{self, OutputSchema};
use crate::{Base64, Content, Contents, Json, Link, Message, Result, ToolResult};

/// Data for programs to read, with a published schema.
///
/// A `#[tool]` that returns a `#[data]` type needs no wrapper. Use this one to give the model a
/// text of your own in place of the JSON, or with the builder.
///
/// ```
/// use mcp_runtime::prelude::*;
///
/// #[data]
/// struct Reading { celsius: f64 }
///
/// /// Read the thermometer.
/// #[tool]
/// fn temperature() -> Structured<Reading> {
///     Structured::new(Reading { celsius: 21.5 }).text("It is 21.5 °C.")
/// }
/// # let _ = server![temperature];
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Structured<T> {
    /// The data.
    pub value: T,
    text: Option<String>,
    /// The other blocks, and the `_meta`.
    rest: ToolResult,
}

impl<T> Structured<T> {
    /// Sends `value` as structured content, and again as JSON text for hosts that read only text.
    pub fn new(value: T) -> Self {
        Self { value, text: None, rest: ToolResult::default() }
    }

    /// Sends this text in place of the JSON text. Some hosts show the model nothing else.
    #[must_use]
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.text = Some(text.into());
        self
    }

    /// Adds a block to a tool's result, such as an image, after the text. A block of text takes the
    /// place of the JSON text, as [`text`](Self::text) does.
    #[must_use]
    pub fn content(mut self, content: impl Into<Content>) -> Self {
        self.rest.content.push(content.into());
        self
    }

    /// Adds an entry to the `_meta`, which is for programs, such as an App, and not for the model.
    #[must_use]
    pub fn meta(mut self, key: impl Into<String>, value: Value) -> Self {
        self.rest.meta.insert(key.into(), value);
        self
    }
}

/// What a tool can return: text, a number, a `bool`, `()`, content, or [`Structured`] data.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "return text, a number, `()`, `Content`, or data wrapped in `Structured::new(..)`"
)]
pub trait ToolOutput {
    /// Converts the value into the result that the client receives.
    fn into_result(self) -> Result<ToolResult>;

    #[doc(hidden)]
    const SCHEMA: SchemaSource = SchemaSource(None);
}

/// Makes the output schema of a tool that has one, given whether to keep `$ref`s.
#[derive(Debug, Clone, Copy)]
pub struct SchemaSource(pub(crate) Option<fn(bool) -> OutputSchema>);

/// What a resource can return: text, bytes, [`Contents`], or [`Structured`] data as JSON. `None`
/// means that there is no such resource.
#[diagnostic::on_unimplemented(
    message = "a resource cannot return `{Self}`",
    note = "return text, `Vec<u8>`, `Contents`, data wrapped in `Structured::new(..)`, or an `Option` of one"
)]
pub trait ResourceOutput {
    /// Converts the value into the parts that the client receives.
    fn into_contents(self) -> Result<Option<Vec<Contents>>>;
}

/// What a prompt can return: text or [`Content`] from the user, a [`Message`], or several of those.
#[diagnostic::on_unimplemented(
    message = "a prompt cannot return `{Self}`",
    note = "return text, `Content`, a `Message`, or a `Vec` of one of those"
)]
pub trait PromptOutput {
    /// Converts the value into the messages that the client receives.
    fn into_messages(self) -> Vec<Message>;
}

macro_rules! tool_outputs {
    ($($($type:ty),+ => |$value:pat_param| $result:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl ToolOutput for $type {
                #[inline]
                fn into_result(self) -> Result<ToolResult> {
                let $value = self;
                Ok($result)
            }
        }
    )+)*};
}

tool_outputs! {
    ToolResult => |result| result;
    () => |()| ToolResult::default();
    String, &str, &String, Box<str>, Cow<'_, str> => |text| ToolResult::new([Content::text(text)]);
    Arc<str> => |text| ToolResult::new([&*text]);
    Option<String>, Option<&str>, Option<&String>, Option<Box<str>>, Option<Cow<'_, str>>, Option<Arc<str>> => |text| {
        // Words, since a model takes an empty result for a success with nothing to say.
        text.map_or_else(|| "No result.".into_result(), ToolOutput::into_result)?
    };
    Content, Link, Contents => |content| ToolResult::new([content]);
    Vec<Content>, Vec<Link>, Vec<Contents> => |content| ToolResult::new(content);
    bool, char, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => |value| {
        ToolResult::new([value.to_string()])
    };
    f32, f64 => |number| {
        if !number.is_finite() {
            return Err(format!("The result is {number}, which is not a finite number.").into());
        }
        // `Display` never uses an exponent, and would write 1e300 in 301 digits.
        let is_plain = number == 0.0 || (1e-7..1e21).contains(&number.abs());
        ToolResult::new([if is_plain { number.to_string() } else { format!("{number:e}") }])
    };
}

#[diagnostic::do_not_recommend]
impl<const N: usize> ToolOutput for [Content; N] {
    fn into_result(self) -> Result<ToolResult> {
        Ok(ToolResult::new(self))
    }
}

impl<T: Serialize + JsonSchema> ToolOutput for Structured<T> {
    fn into_result(self) -> Result<ToolResult> {
        let mut result = self.rest;
        if let Some(text) = self.text.filter(|text| !text.is_empty()) {
            result.content.insert(0, text.into());
        }
        result.structured = Some(schema::to_json(&self.value)?);
        Ok(result)
    }

    const SCHEMA: SchemaSource = SchemaSource(Some(schema::output::<T>));
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ToolOutput for Json<T> {
    fn into_result(self) -> Result<ToolResult> {
        let json = schema::to_json(&self.0)?;
        schema::bytes::refuse_written_bytes(&self.0, &json)?;
        let object = if json.starts_with('{') { json } else { format!(r#"{{"result":{json}}}"#) };
        Ok(ToolResult { structured: Some(object), ..ToolResult::default() })
    }
}

// These are not beside the type, since it takes `schema/` to write data as JSON.
impl ToolResult {
    /// Replaces the structured data, and drops any block of text that repeats the old data as JSON.
    /// It is the whole of `structuredContent`, so keep any `{"result": ..}` around it.
    ///
    /// # Errors
    /// If JSON cannot hold the data. Data that does not fit the tool's output schema fails the call
    /// later, once the middleware has returned.
    pub fn set_structured(&mut self, data: &(impl Serialize + ?Sized)) -> Result<()> {
        let json = schema::to_json(data)?;
        self.take_structured();
        self.structured = Some(json);
        Ok(())
    }

    /// Reads another server's result, from any value that serializes as the protocol's
    /// `CallToolResult`: a `serde_json::Value`, a `RawValue`, or another SDK's type.
    ///
    /// ```
    /// use mcp_runtime::{ToolResult, serde_json::json};
    ///
    /// let theirs = json!({"content": [{"type": "text", "text": "No such city."}], "isError": true});
    /// assert_eq!(ToolResult::from_protocol(&theirs)?, ToolResult::error(["No such city."]));
    /// # Ok::<_, mcp_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is not a tool's finished result, in any revision.
    pub fn from_protocol(result: &(impl Serialize + ?Sized)) -> Result<Self> {
        let read = schema::to_json(result).and_then(|json| Self::parse(&json));
        Ok(read.map_err(|cause| format!("Another server's result cannot be read: {cause}."))?)
    }
}

macro_rules! resource_outputs {
    ($($($type:ty),+ => |$value:ident| $contents:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl ResourceOutput for $type {
                #[inline]
                fn into_contents(self) -> Result<Option<Vec<Contents>>> {
                let $value = self;
                Ok(Some($contents))
            }
        }
    )+)*};
}

resource_outputs! {
    String, &str, &String, Box<str>, Cow<'_, str> => |text| vec![Contents::text("", text)];
    Arc<str> => |text| vec![Contents::text("", &*text)];
    &Vec<u8>, Arc<[u8]> => |data| vec![Contents::bytes("", data.to_vec())];
    Base64, Vec<u8>, &[u8], Box<[u8]>, Cow<'_, [u8]> => |data| vec![Contents::bytes("", data)];
    Contents => |contents| vec![contents];
    Vec<Contents> => |contents| contents;
}

#[diagnostic::do_not_recommend]
impl<const N: usize> ResourceOutput for &[u8; N] {
    fn into_contents(self) -> Result<Option<Vec<Contents>>> {
        self.as_slice().into_contents()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ResourceOutput for Structured<T> {
    fn into_contents(self) -> Result<Option<Vec<Contents>>> {
        let mut contents = Contents::text("", schema::to_json(&self.value)?);
        contents.usual_mime_type = Some("application/json");
        contents.meta = self.rest.meta;
        contents.into_contents()
    }
}

#[diagnostic::do_not_recommend]
impl<T: ResourceOutput> ResourceOutput for Option<T> {
    fn into_contents(self) -> Result<Option<Vec<Contents>>> {
        self.map_or(Ok(None), T::into_contents)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Into<Content>> PromptOutput for T {
    fn into_messages(self) -> Vec<Message> {
        vec![Message::user(self)]
    }
}

#[diagnostic::do_not_recommend]
impl PromptOutput for Message {
    fn into_messages(self) -> Vec<Message> {
        vec![self]
    }
}

#[diagnostic::do_not_recommend]
impl<T: PromptOutput> PromptOutput for Vec<T> {
    fn into_messages(self) -> Vec<Message> {
        self.into_iter().flat_map(T::into_messages).collect()
    }
}

#[diagnostic::do_not_recommend]
impl<T: PromptOutput, const N: usize> PromptOutput for [T; N] {
    fn into_messages(self) -> Vec<Message> {
        Vec::from(self).into_messages()
    }
}
