//! Sends a tool's long result a page at a time.
//!
//! `split` cuts the whole result at once: `data` shortens the structured data as far as its `shape`
//! allows, and `page` packs the blocks and the data's remainders into pages. `kept` holds those, and
//! `read_more` gives them out by `cursor`, whole or through `find`.

mod cursor;
mod data;
mod find;
mod kept;
mod page;
mod read_more;
mod shape;
mod split;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::Value;

pub(crate) use self::kept::Kept;
pub(crate) use self::read_more::{READ_MORE, read_more};
use self::{cursor::Cursor, page::Label, split::Split};
use crate::base::json::object;
use crate::base::limits::SMALLEST_PAGE;
use crate::base::sync::{joined, lock, run_on_pool, start_task};
use crate::model::channel::Channel;
use crate::model::item::{Ready, ReadyTool};
use crate::schema::Supplied;
use crate::{Caller, Capability, Context, ToolResult};

/// Gemini CLI and Codex cut a result at about this length.
const HOSTS_SHOW: usize = 40_000;
/// The member of structured data that holds the notice.
pub(crate) const MORE: &str = "_more";

/// How one tool is paged.
#[derive(Default)]
pub(crate) struct Paging {
    /// Set by the catalog, before the tool is first listed.
    is_on: AtomicBool,
    has_warned: AtomicBool,
    /// The published output schema and its checker, made when data is first cut.
    schema: OnceLock<(Value, Option<Supplied>)>,
}

impl Paging {
    pub(crate) fn turn_on(&self) {
        self.is_on.store(true, Relaxed);
    }

    /// The output schema with a place for the notice, if the tool is paged.
    pub(crate) fn widen(&self, schema: &Value) -> Option<Value> {
        let mut schema = self.is_on.load(Relaxed).then(|| schema.clone())?;
        let about = "Present if this is only the first part of the result. Says how to read on.";
        let properties = schema.as_object_mut()?.entry("properties").or_insert(object! {});
        let notice = object! {"type": "string", "description": about};
        properties.as_object_mut()?.entry(MORE).or_insert(notice);
        Some(schema)
    }
}

/// What a page may hold.
#[derive(Clone, Copy)]
struct Room {
    /// Of text. Some hosts count bytes and some characters, and no character is under a byte.
    bytes: usize,
    lines: usize,
    /// Bytes of images and the like, which hosts do not count as text.
    media: usize,
}

impl Room {
    fn on(channel: &Channel) -> Self {
        if channel.core.limits.max_result == usize::MAX {
            return Self { bytes: usize::MAX, lines: usize::MAX, media: usize::MAX };
        }
        // Text and media share a reply. Escapes can make text six times as long, and base64 adds a third.
        let most = (channel.reply_size / 16).max(SMALLEST_PAGE);
        let bytes = channel.core.limits.max_result.min(most);
        // opencode cuts at 2,000 lines. Whoever sets a page beyond what it shows has another host.
        Self { bytes, lines: (bytes / 25).max(1900), media: channel.reply_size / 5 * 2 }
    }

    fn holds(self, result: &ToolResult) -> bool {
        let lines = || result.content.iter().map(|block| page::lines(page::text_of(block)) + 1);
        let length = length(result);
        length <= self.bytes
            && (length <= self.lines || lines().sum::<usize>() <= self.lines)
            && result.content.iter().map(page::media_size).sum::<usize>() <= self.media
    }
}

/// A host shows the blocks or the data, so a result is as long as the longer of the two.
fn length(result: &ToolResult) -> usize {
    let blocks = result.content.iter().map(|block| page::text_of(block).len() + page::frame(block));
    let blocks = blocks.sum::<usize>().saturating_sub(page::FRAME);
    blocks.max(result.structured().map_or(0, str::len))
}

/// Whether `result` must go through [`first_page`].
pub(crate) fn is_needed(tool: &ReadyTool, result: &ToolResult, context: &Context) -> bool {
    if tool.paging.is_on.load(Relaxed) {
        // An App draws the whole of the data, and cannot follow a notice.
        let is_drawn = || tool.tool.ui.is_some() && context.client().supports(Capability::Apps);
        return !Room::on(context.channel()).holds(result) && !is_drawn();
    }
    let length = length(result);
    if length > HOSTS_SHOW
        && tool.tool.paged.is_none()
        && !tool.paging.has_warned.swap(true, Relaxed)
    {
        tracing::warn!(
            "`{}` gave a result of {length} bytes, and hosts cut one at about {HOSTS_SHOW}. To send \
             it in pages, mark the tool `paged`, or start the server with `--max-result 24000`.",
            tool.about().name
        );
    }
    false
}

/// Keeps the rest of `result`, and gives its first page.
pub(crate) async fn first_page(
    tool: Arc<ReadyTool>,
    result: ToolResult,
    context: &Context,
) -> ToolResult {
    let (runtime, context) = (&context.channel().core.runtime, context.clone());
    let page = Arc::<Mutex<ToolResult>>::default();
    let written = page.clone();
    // Spawned, since a plain function's request is polled outside the runtime.
    let paging = start_task(runtime, async move {
        let (channel, lifetime) = (context.channel(), lifetime(&tool, &context));
        let (room, revision) = (Room::on(channel), context.revision());
        let owner = channel.caller().map(Caller::id).map(String::from);
        let label = Label { owner: owner.clone(), tool: tool.about().name.clone() };
        let (split, rest) = run_on_pool(move || {
            let schema = tool.output_schema().map(|schema| {
                tool.paging.schema.get_or_init(|| {
                    let schema = tool.paging.widen(schema).unwrap_or_else(|| schema.clone());
                    let checker = Supplied::new(&schema).ok();
                    (schema, checker)
                })
            });
            Split::new(result, schema, room, revision, &label)
        })
        .await;
        let id = match rest.is_empty() {
            true => None,
            false => Kept::keep(&channel.core, owner, rest, lifetime).await,
        };
        *lock(&written) = split.finish(id.map(|id| Cursor { id, page: 1, searched: 0 }));
    });
    joined(paging).await;
    std::mem::take(&mut *lock(&page))
}

fn lifetime(_tool: &ReadyTool, context: &Context) -> Duration {
    let limits = &context.channel().core.limits;
    // A task's first page can be fetched for as long as the task is kept.
    #[cfg(feature = "tasks")]
    if context.is_task() {
        let task = _tool.about().timeout.unwrap_or(limits.task_time);
        return task.saturating_add(limits.task_retention).saturating_add(limits.cursor_time);
    }
    limits.cursor_time
}

/// Whether `read_more` takes this, unlike a `nextCursor` of the author's own.
pub(crate) fn is_cursor(text: &str) -> bool {
    Cursor::parse(text).is_some()
}
