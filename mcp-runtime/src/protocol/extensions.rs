//! The extensions that a client declares. Their JSON may be of any size, so it is read as text.

use serde_json::{Map, Value};

use crate::Revision;
use crate::base::json::{Cursor, member};
use crate::protocol::revision::Feature;

/// The id of the MCP Apps extension.
pub(crate) const APPS: &str = "io.modelcontextprotocol/ui";
pub(crate) const APP_MIME_TYPE: &str = "text/html;profile=mcp-app";

/// How many bytes of extensions are kept for a request.
const REQUEST_ROOM: usize = 16 << 10;
/// The same for a session. Over HTTP they travel in its id, which is a header of each request.
const SESSION_ROOM: usize = 1 << 10;

/// The extensions in a client's capabilities, without any for which there is no room.
pub(super) fn read(revision: Revision, declared: &str) -> Map<String, Value> {
    let mut room = if revision.has(Feature::Handshake) { SESSION_ROOM } else { REQUEST_ROOM };
    let mut kept = Map::new();
    let _ = Cursor::new(member(declared, "extensions"), usize::MAX).object(|id, cursor| {
        cursor.skip().map(|settings| {
            if let Some(left) = room.checked_sub(id.len() + settings.len() + r#""":,"#.len())
                && let Ok(settings @ Value::Object(_)) = settings.parse()
            {
                room = left;
                kept.insert(id.into(), settings);
            }
        })
    });
    kept
}

/// Whether a client with these capabilities can show an App. One that names no MIME type is taken
/// to have the only one that there is.
pub(crate) fn has_apps(declared: &str) -> bool {
    let settings = member(member(declared, "extensions"), APPS);
    let (types, mut is_named) = (member(settings, "mimeTypes"), false);
    let _ = Cursor::new(types, usize::MAX)
        .array(|cursor| cursor.string().map(|name| is_named |= name == APP_MIME_TYPE));
    is_named || settings.starts_with('{') && types == "null"
}
