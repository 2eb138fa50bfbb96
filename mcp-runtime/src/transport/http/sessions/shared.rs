//! The table of sessions, as one replica's copy of what all of them share.

use std::sync::Arc;

use super::{Id, Sessions};
use crate::base::sync::lock;
use crate::model::session::Session;
use crate::model::sharing::{Edit, SessionTable};

impl SessionTable for Arc<Sessions> {
    fn find(&self, id: Id) -> Option<Arc<Session>> {
        lock(&self.table).entries.get(&id).map(|entry| entry.session.clone())
    }

    fn edit(&self, id: Id, edit: Edit) {
        let Some(lease) = self.lease(id) else { return };
        let subscriber = || lease.session.subscriber(&self.core.handle);
        match edit {
            Edit::Subscribe(uri) => subscriber().watch_for_session(&uri),
            Edit::Unsubscribe(uri) => subscriber().unwatch_resource(&uri),
            Edit::LogLevel(level) => lease.session.set_log_level(level),
            Edit::End => lease.end(),
        }
    }

    fn oust(&self, id: Id) {
        if let Some(entry) = lock(&self.table).entries.get_mut(&id) {
            entry.stream = None;
        }
    }

    fn remembered(&self) -> Vec<(Id, Vec<Edit>)> {
        let table = lock(&self.table);
        let kept = table.entries.iter().filter(|(_, entry)| entry.session.is_worth_keeping());
        let ended = table.ended.iter().flatten().map(|&id| (id, vec![Edit::End]));
        kept.map(|(&id, entry)| (id, entry.session.edits())).chain(ended).collect()
    }
}
