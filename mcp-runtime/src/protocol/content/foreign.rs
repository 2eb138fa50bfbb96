//! Reads the result that another server sent.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Block, Body, Content, Contents, Link, Role, ToolResult};
use crate::base::binary;

// Clients' own types often write null for what is absent, so all that is optional is an `Option`.
type Meta = Option<Map<String, Value>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a tool's result")]
struct ForeignResult<'a> {
    content: Option<Vec<ForeignContent>>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
    is_error: Option<bool>,
    result_type: Option<String>,
    #[serde(rename = "_meta")]
    meta: Meta,
}

#[derive(Deserialize)]
struct ForeignContent {
    #[serde(flatten)]
    block: ForeignBlock,
    annotations: Option<Annotations>,
    #[serde(rename = "_meta")]
    meta: Meta,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum ForeignBlock {
    Text { text: String },
    Image { data: String, mime_type: String },
    Audio { data: String, mime_type: String },
    ResourceLink(Link),
    Resource { resource: ForeignContents },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ForeignContents {
    uri: String,
    mime_type: Option<String>,
    text: Option<String>,
    blob: Option<String>,
    #[serde(rename = "_meta")]
    meta: Meta,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Annotations {
    audience: Option<Vec<Role>>,
    priority: Option<f64>,
    last_modified: Option<String>,
}

impl ToolResult {
    /// Reads a `CallToolResult` from JSON that has no control characters.
    pub(crate) fn parse(json: &str) -> Result<Self, String> {
        let result: ForeignResult<'_> =
            serde_json::from_str(json).map_err(|error| crate::base::json::cause(&error))?;
        if let Some(kind) = result.result_type.filter(|kind| kind != "complete") {
            return Err(format!("its `resultType` is {kind:?}, so the call is not finished"));
        }
        if result.content.is_none() && result.structured_content.is_none() {
            return Err(
                "it has no `content`; give the `result` of the reply, and not the whole reply"
                    .into(),
            );
        }
        let content = result.content.into_iter().flatten().map(ForeignContent::convert);
        Ok(Self {
            content: content.collect::<Result<_, _>>()?,
            meta: result.meta.unwrap_or_default(),
            is_error: result.is_error.unwrap_or(false),
            structured: result.structured_content.map(|data| data.get().into()),
            ..Self::default()
        })
    }
}

impl ForeignContent {
    fn convert(self) -> Result<Content, String> {
        let block = match self.block {
            ForeignBlock::Text { text } => Block::Text(text),
            ForeignBlock::Image { data, mime_type } => {
                Block::Image { data: binary::decode(&data)?, mime_type }
            }
            ForeignBlock::Audio { data, mime_type } => {
                Block::Audio { data: binary::decode(&data)?, mime_type }
            }
            ForeignBlock::ResourceLink(link) => Block::Link(link.into()),
            ForeignBlock::Resource { resource } => Block::Resource(resource.convert()?.into()),
        };
        let Annotations { audience, priority, last_modified } =
            self.annotations.unwrap_or_default();
        let (audience, meta) = (audience.unwrap_or_default(), self.meta.unwrap_or_default());
        Ok(Content { block, audience, priority, last_modified, meta })
    }
}

impl ForeignContents {
    fn convert(self) -> Result<Contents, String> {
        let body = match (self.text, self.blob) {
            (Some(text), _) => Body::Text(text),
            (None, Some(blob)) => Body::Bytes(binary::decode(&blob)?),
            (None, None) => return Err("an embedded resource has neither `text` nor `blob`".into()),
        };
        let Self { uri, mime_type, meta, .. } = self;
        Ok(Contents { uri, mime_type, meta: meta.unwrap_or_default(), body, usual_mime_type: None })
    }
}
