use mcp_runtime::tokio::task::block_in_place;
use mcp_runtime::{Capability, prelude::*};

use crate::db::Db;
use crate::review::note;

/// Delete a note that is wrong or out of date. The user is asked first.
#[tool(destructive)]
pub async fn forget(
    db: &Db,
    /// The note's number, as `search` gives it.
    id: u32,
    /// Leave this out, unless this tool has told you to ask the user and they said yes.
    #[arg(default = false)]
    agreed: bool,
    ctx: &Context,
) -> Result<String> {
    let Some(text) = block_in_place(|| note(db, id))? else {
        return Err(format!("There is no note {id}. Use `search` to find its number.").into());
    };
    let question = format!("Forget \"{text}\"?");
    if ctx.client().supports(Capability::Forms) {
        if !ctx.confirm(question).await? {
            return Ok(format!("The user chose to keep note {id}."));
        }
    } else if !agreed {
        return Err(format!("Ask the user: {question} If so, call again with `agreed`.").into());
    }
    block_in_place(|| delete(db, id))?;
    ctx.server().resource_list_changed();
    Ok(format!("Forgot note {id}."))
}

fn delete(db: &Db, id: u32) -> Result<usize> {
    Ok(db.lock()?.execute("DELETE FROM notes WHERE id = ?", [id])?)
}
