//! What the host has set up, which each new server is told, and the lists that the host knows.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::message::{Message, compose};
use crate::Revision;
use crate::app::cli::traffic::OWN_ID;
use crate::base::json::{items, member, object};
use crate::protocol::envelope::meta_keys;

/// Each listing's method, its key in the result, and the kind of item that is announced. The server
/// answers in this order, and only the last can run the author's code.
const LISTS: [(&str, &str, &str); 4] = [
    ("prompts/list", "prompts", "prompts"),
    ("resources/templates/list", "resourceTemplates", "resources"),
    (LAST_PLAIN_LIST, "tools", "tools"),
    ("resources/list", "resources", "resources"),
];
const LAST_PLAIN_LIST: &str = "tools/list";
const SUBSCRIBE: &str = "resources/subscribe";

#[derive(Default)]
pub(super) struct Session {
    /// The handshake, the log level and the subscriptions that a server has accepted, in order, by
    /// their method and URI.
    settings: IndexMap<(String, String), Message>,
    /// Each `subscriptions/listen` by its id, with the filter that was acknowledged.
    streams: IndexMap<String, (Message, Option<String>)>,
    /// What the last server listed, by method. One that is absent counts as changed.
    lists: HashMap<&'static str, String>,
    servers: usize,
}

impl Session {
    /// Notes a request that a server has accepted.
    pub(super) fn note(&mut self, request: Message) {
        let key = |method: &str| (method.to_owned(), request.param("uri").to_owned());
        match &*request.method {
            "initialize" | "logging/setLevel" | SUBSCRIBE => {
                self.settings.insert(key(&request.method), request);
            }
            "resources/unsubscribe" => drop(self.settings.shift_remove(&key(SUBSCRIBE))),
            _ => {}
        }
    }

    pub(super) fn open_stream(&mut self, id: &str, request: &Message) {
        self.streams.insert(id.into(), (request.clone(), None));
    }

    pub(super) fn has_stream(&self, id: &str) -> bool {
        self.streams.contains_key(id)
    }

    pub(super) fn end_stream(&mut self, id: &str) {
        self.streams.shift_remove(id);
    }

    /// Notes a notification of the server's, and says whether the host has had it already.
    pub(super) fn is_repeat(&mut self, notice: &Message) -> bool {
        for (method, _, kind) in LISTS {
            if notice.method == list_changed(kind) {
                self.lists.remove(method);
            }
        }
        notice.method == "notifications/subscriptions/acknowledged"
            && self.streams.get_mut(notice.meta(meta_keys::SUBSCRIPTION)).is_some_and(
                |(_, filter)| filter.replace(notice.param("notifications").into()).is_some(),
            )
    }

    /// Has every list announced when a server next starts, as the host may have lost one.
    pub(super) fn forget_lists(&mut self) {
        self.lists.clear();
    }

    /// What to send a new server before anything else.
    pub(super) fn introduction(&mut self) -> Vec<String> {
        self.servers += 1;
        let own = |name: &str, method, params| {
            compose(Some(&format!("{OWN_ID}{name}\"")), method, params)
        };
        let settings = self.settings.values().enumerate();
        let mut lines: Vec<_> =
            settings.map(|(index, it)| own(&index.to_string(), &it.method, it.params())).collect();
        lines.extend(self.streams.values().map(|(request, _)| request.json.clone()));
        // The newest revision needs no handshake, and lists all that any other does.
        let mut meta = object! {};
        meta[meta_keys::VERSION] = Revision::ALL[0].as_str().into();
        meta[meta_keys::CAPABILITIES] = object! {};
        let params = object! {"_meta": meta}.to_string();
        lines.extend(LISTS.map(|(method, ..)| own(method, method, &params)));
        lines
    }

    /// Takes the reply to a request of the introduction. Gives the notifications that it calls for, and
    /// says whether the server is now ready.
    pub(super) fn compare(&mut self, id: &str, reply: &Message) -> (Vec<String>, bool) {
        let name = id.trim_start_matches(OWN_ID).trim_end_matches('"');
        let Some((method, key, kind)) = LISTS.into_iter().find(|list| list.0 == name) else {
            return (Vec::new(), false);
        };
        let result = member(&reply.json, "result");
        let (list, is_whole) = (member(result, key), member(result, "nextCursor") == "null");
        let is_same = self.lists.insert(method, list.into()).is_some_and(|old| old == list);
        let (mut news, is_ready) = (Vec::new(), method == LAST_PLAIN_LIST);
        if self.servers > 1 {
            news.extend(
                (!is_same || !is_whole).then(|| self.announce_list(kind)).into_iter().flatten(),
            );
            news.extend(is_ready.then(|| self.announce_resources()).into_iter().flatten());
        }
        (news, is_ready)
    }

    fn announce_list(&self, kind: &str) -> Vec<String> {
        let is_wanted = |filter: &str| member(filter, &format!("{kind}ListChanged")) == "true";
        let streams = self.filters().filter(|(_, filter)| is_wanted(filter));
        let has_handshake = self.settings.keys().any(|(method, _)| method == "initialize");
        let params = streams.map(|(meta, _)| format!("{{{meta}}}"));
        let params = params.chain(has_handshake.then(|| "{}".into()));
        params.map(|params| compose(None, &list_changed(kind), &params)).collect()
    }

    /// New code may read any resource differently.
    fn announce_resources(&self) -> Vec<String> {
        let subscribed = self.settings.keys().filter(|(method, _)| method == SUBSCRIBE);
        let mut params: Vec<_> = subscribed.map(|(_, uri)| format!(r#"{{"uri":{uri}}}"#)).collect();
        for (meta, filter) in self.filters() {
            let uris = items(member(filter, "resourceSubscriptions")).into_iter();
            let uris = uris.filter(|uri| *uri != "null");
            params.extend(uris.map(|uri| format!(r#"{{{meta},"uri":{uri}}}"#)));
        }
        params.iter().map(|it| compose(None, "notifications/resources/updated", it)).collect()
    }

    /// For each acknowledged stream, the `_meta` member of its notifications, and its filter.
    fn filters(&self) -> impl Iterator<Item = (String, &str)> {
        self.streams.iter().filter_map(|(id, (_, filter))| {
            Some((format!(r#""_meta":{{"{}":{id}}}"#, meta_keys::SUBSCRIPTION), filter.as_deref()?))
        })
    }
}

fn list_changed(kind: &str) -> String {
    format!("notifications/{kind}/list_changed")
}
