//! Reads the result that another server sent.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Block, Body, Content, Contents, ToolResult};
use crate::base::lists::Gather;
use crate::base::{binary, json};

/// An object's members. Deriving `Deserialize` for each kind takes several times as long to compile.
struct Members<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Members<'a> {
    fn of(json: &'a str, what: &str) -> Result<Self, String> {
        json::members(json).map(Self).ok_or_else(|| format!("expected {what}, which is an object"))
    }

    /// Clients' own types often write null for what is absent.
    fn json(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(key, json)| key == name && *json != "null").map(|(_, json)| *json)
    }

    fn get<T: Deserialize<'a>>(&self, name: &str) -> Result<Option<T>, String> {
        let Some(json) = self.json(name) else { return Ok(None) };
        serde_json::from_str(json)
            .map(Some)
            .map_err(|error| format!("`{name}`: {}", json::cause(&error)))
    }

    fn text(&self, name: &str) -> Result<String, String> {
        self.get(name)?.ok_or_else(|| format!("missing field `{name}`"))
    }
}

impl ToolResult {
    /// Reads a `CallToolResult` from valid JSON that has no control characters.
    pub(crate) fn parse(json: &str) -> Result<Self, String> {
        let result = Members::of(json, "a tool's result")?;
        if let Some(kind) = result.get::<String>("resultType")?.filter(|kind| kind != "complete") {
            return Err(format!("its `resultType` is {kind:?}, so the call is not finished"));
        }
        let blocks = result.get::<Vec<&RawValue>>("content")?;
        let structured = result.json("structuredContent").map(Into::into);
        if blocks.is_none() && structured.is_none() {
            return Err(
                "it has no `content`; give the `result` of the reply, and not the whole reply"
                    .into(),
            );
        }
        Ok(Self {
            content: blocks
                .unwrap_or_default()
                .iter()
                .map(|it| Content::parse(it.get()))
                .try_collect_vec()?,
            meta: result.get("_meta")?.unwrap_or_default(),
            is_error: result.get("isError")?.unwrap_or(false),
            structured,
            ..Self::default()
        })
    }
}

impl Content {
    /// Reads a block from valid JSON.
    pub(crate) fn parse(json: &str) -> Result<Self, String> {
        let own = Members::of(json, "a block of content")?;
        let data = || binary::decode(&own.text("data")?);
        let block = match own.text("type")?.as_str() {
            "text" => Block::Text(own.text("text")?),
            "image" => Block::Image { data: data()?, mime_type: own.text("mimeType")? },
            "audio" => Block::Audio { data: data()?, mime_type: own.text("mimeType")? },
            "resource_link" => {
                Block::Link(serde_json::from_str(json).map_err(|error| json::cause(&error))?)
            }
            "resource" => {
                let resource = own.json("resource").ok_or("missing field `resource`")?;
                Block::Resource(contents(&Members::of(resource, "a resource")?)?.into())
            }
            other => return Err(format!("a block has the unknown type `{other}`")),
        };
        let annotations = Members::of(own.json("annotations").unwrap_or("{}"), "`annotations`")?;
        Ok(Self {
            block,
            audience: annotations.get("audience")?.unwrap_or_default(),
            priority: annotations.get("priority")?,
            last_modified: annotations.get("lastModified")?,
            meta: own.get("_meta")?.unwrap_or_default(),
        })
    }
}

fn contents(own: &Members<'_>) -> Result<Contents, String> {
    let body = match (own.get("text")?, own.get::<String>("blob")?) {
        (Some(text), _) => Body::Text(text),
        (None, Some(blob)) => Body::Bytes(binary::decode(&blob)?),
        (None, None) => return Err("an embedded resource has neither `text` nor `blob`".into()),
    };
    let (uri, mime_type, meta) = (own.text("uri")?, own.get("mimeType")?, own.get("_meta")?);
    Ok(Contents { uri, mime_type, meta: meta.unwrap_or_default(), body, usual_mime_type: None })
}
