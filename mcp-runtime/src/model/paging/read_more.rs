//! The tool that gives the rest of a result.

use std::sync::Arc;

use super::Room;
use super::cursor::Cursor;
use super::find::{LONGEST_PHRASE, Search};
use super::kept::Kept;
use super::page::Page;
use crate::base::sync::run_on_pool;
use crate::model::item::{Ready, ReadyTool};
use crate::{Arg, Caller, Context, Error, Result, Tool, ToolResult};

pub(crate) const READ_MORE: &str = "read_more";

/// `find` takes about this many bytes of pages from the store at a time.
const BATCH: usize = 2 << 20;

const MISCOPIED: &str = "That is not a cursor that this server gave. Copy it exactly from the notice \
                         in the last part that you read.";
/// Another caller learns no more than that the result is not there.
const GONE: &str = "That cursor has expired, or is not yours. For a new one, call the tool that \
                    gave it again, if that is safe to repeat.";

pub(crate) fn read_more() -> ReadyTool {
    let tool = Tool::new(READ_MORE, |mut arguments, context| async move {
        let cursor = arguments.take::<String>("cursor")?;
        let cursor =
            Cursor::parse(cursor.trim().trim_matches(['"', '\'', '`'])).ok_or(MISCOPIED)?;
        // Some models fill in every argument, and leave those that they do not need empty.
        match arguments.take::<Option<String>>("find")?.filter(|phrase| !phrase.is_empty()) {
            Some(phrase) => find(cursor, &phrase, &context).await,
            None => next_page(cursor, &context).await,
        }
    });
    let find = "Plain text, in any letter case. Gives only the lines or items that hold it, from \
                the cursor to the end of the result.";
    let mut tool = tool
        .title("Read more of a result")
        .description(
            "Read the next part of a long result, or search the rest of it. It does not run the \
             tool that gave the result again.",
        )
        .arg(Arg::<String>::new("cursor").description("The cursor in the result's notice."))
        .arg(Arg::<Option<String>>::new("find").description(find).max_length(LONGEST_PHRASE))
        .read_only(true)
        .open_world(false)
        .paged(false)
        // It cannot change the server, which is what taking the context would suggest.
        .__ignores_context();
    tool.is_always_on = true;
    tool.prepare().expect("the runtime's own tool is valid")
}

async fn next_page(cursor: Cursor, context: &Context) -> Result<ToolResult> {
    let (pages, count) = load(&cursor, 1, context).await?;
    let page = Page::read(&pages[0]).ok_or(GONE)?;
    let (mut result, next) = (ToolResult::new(page.blocks()), cursor.page + 1);
    if next == count {
        result.content.push(format!("[Part {count} of {count}. This is the end.]").into());
        return Ok(result);
    }
    let (progress, next) =
        (progress(&page, cursor.page), Cursor { page: next, searched: 0, ..cursor });
    result.content.push(format!("[{progress} {}]", invitation(&next)).into());
    Ok(next.mark(result))
}

async fn find(mut cursor: Cursor, phrase: &str, context: &Context) -> Result<ToolResult> {
    let (room, start) = (Room::on(context.channel()), cursor.page + 1);
    let inside = if cursor.searched > 0 { "inside " } else { "" };
    let mut search = Search::new(phrase, room);
    let (is_full, count) = loop {
        let (pages, count) = load(&cursor, (BATCH / room.bytes).clamp(1, 256), context).await?;
        let is_full;
        (search, cursor, is_full) = run_on_pool(move || {
            for page in &pages {
                if let Some(searched) = search.add(&Page::read(page)?, cursor.searched) {
                    return Some((search, Cursor { searched, ..cursor }, true));
                }
                (cursor.page, cursor.searched) = (cursor.page + 1, 0);
            }
            Some((search, cursor, false))
        })
        .await
        .ok_or(GONE)?;
        if is_full || cursor.page >= count {
            break (is_full, count);
        }
    };
    let matches = if search.count == 1 { "match" } else { "matches" };
    let summary = format!("{} {matches} from {inside}part {start}", search.count);
    if !is_full {
        let notice = format!("[{summary} to the end. Earlier parts were not searched.]");
        return Ok(ToolResult::new([search.found, notice]));
    }
    let notice = format!(
        "[{summary} to part {} of {count}. For more, call {READ_MORE} with cursor {cursor} and the \
         same find.]",
        cursor.page + 1
    );
    Ok(cursor.mark(ToolResult::new([search.found, notice])))
}

/// From one to `most` pages, if the caller may have them, and how many the result has in all.
async fn load(cursor: &Cursor, most: usize, context: &Context) -> Result<(Vec<Arc<str>>, usize)> {
    let (core, caller) = (&context.channel().core, context.channel().caller());
    let owner = caller.map(Caller::id).map(String::from);
    let pages = Kept::load(core, &owner, &cursor.id, cursor.page..cursor.page.saturating_add(most));
    let pages = pages.await.map_err(Error::protocol)?;
    let index = pages.first().and_then(|page| Page::read(page)).map(|page| page.index);
    let index = index.filter(|index| index.label.owner == owner).ok_or(GONE)?;
    let tool = core.handle.catalog().tools.get(&index.label.tool);
    let tool = tool.filter(|tool| tool.about().access.shows(caller));
    let tool = tool.ok_or("The tool that gave that cursor is no longer available to you.")?;
    tool.about().access.check_scopes(caller).map_err(Error::protocol)?;
    Ok((pages, index.count))
}

/// Says which part a page is, and how much follows it.
pub(super) fn progress(page: &Page<'_>, number: usize) -> String {
    let (count, left) = (page.index.count, page.index.left);
    let split = if page.ends_inside_line() { ", which ends inside a line" } else { "" };
    format!("Part {} of {count}{split}. {left} more characters follow.", number + 1)
}

pub(super) fn invitation(cursor: &Cursor) -> String {
    format!(
        "To read on, call {READ_MORE} with cursor {cursor} (add find to get only the lines or items \
         that hold a phrase)."
    )
}
