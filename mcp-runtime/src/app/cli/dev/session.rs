//! What the host has set up, which each new server is told, and the lists that the host knows.

use super::host::Host;
use super::message::{Message, compose};
use super::process::Process;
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
    /// The handshake, the log level and the subscriptions that a server has accepted, in order.
    settings: Vec<Message>,
    /// Each `subscriptions/listen`, with the filter that was acknowledged.
    streams: Vec<(Message, Option<String>)>,
    /// What the last server gave for each of `LISTS`. One that is absent counts as changed.
    lists: [Option<String>; LISTS.len()],
    servers: usize,
}

impl Session {
    /// Notes a request that a server has accepted.
    pub(super) fn note(&mut self, request: Message) {
        let replaced = match &*request.method {
            "resources/unsubscribe" => SUBSCRIBE,
            method @ ("initialize" | "logging/setLevel" | SUBSCRIBE) => method,
            _ => return,
        };
        self.settings.retain(|it| it.method != replaced || it.param("uri") != request.param("uri"));
        if request.method == replaced {
            self.settings.push(request);
        }
    }

    pub(super) fn open_stream(&mut self, request: Message) {
        self.streams.push((request, None));
    }

    pub(super) fn has_stream(&self, id: &str) -> bool {
        self.streams.iter().any(|(request, _)| request.id == id)
    }

    pub(super) fn end_stream(&mut self, id: &str) {
        self.streams.retain(|(request, _)| request.id != id);
    }

    /// Notes a notification of the server's, and says whether the host has had it already.
    pub(super) fn is_repeat(&mut self, notice: &Message) -> bool {
        for (index, (.., kind)) in LISTS.iter().enumerate() {
            self.lists[index].take_if(|_| notice.method == list_changed(kind));
        }
        if notice.method != "notifications/subscriptions/acknowledged" {
            return false;
        }
        let id = notice.meta(meta_keys::SUBSCRIPTION);
        let stream = self.streams.iter_mut().find(|(request, _)| request.id == id);
        stream.is_some_and(|it| it.1.replace(notice.param("notifications").into()).is_some())
    }

    /// Has every list announced when a server next starts, as the host may have lost one.
    pub(super) fn forget_lists(&mut self) {
        self.lists = Default::default();
    }

    /// Sends a new server what it needs before anything else.
    pub(super) fn introduce(&mut self, server: &Process) {
        self.servers += 1;
        let ask = |name: &str, method, params| {
            server.send(compose(Some(&format!("{OWN_ID}{name}\"")), method, params).as_bytes());
        };
        for (index, setting) in self.settings.iter().enumerate() {
            ask(&index.to_string(), &setting.method, setting.params());
        }
        for (request, _) in &self.streams {
            server.send(request.json.as_bytes());
        }
        // The newest revision needs no handshake, and lists all that any other does.
        let mut meta = object! {};
        meta[meta_keys::VERSION] = Revision::ALL[0].as_str().into();
        meta[meta_keys::CAPABILITIES] = object! {};
        let params = object! {"_meta": meta}.to_string();
        for (method, ..) in LISTS {
            ask(method, method, &params);
        }
    }

    /// Takes the reply to a request of the introduction, and tells the host what has changed. Says
    /// whether the server is now ready.
    pub(super) fn compare(&mut self, reply: &Message, host: &mut Host) -> bool {
        let name = reply.id.trim_start_matches(OWN_ID).trim_end_matches('"');
        let Some(index) = LISTS.iter().position(|list| list.0 == name) else { return false };
        let ((method, key, kind), result) = (LISTS[index], member(&reply.json, "result"));
        let (list, is_whole) = (member(result, key), member(result, "nextCursor") == "null");
        let is_same = self.lists[index].replace(list.into()).is_some_and(|old| old == list);
        let is_ready = method == LAST_PLAIN_LIST;
        if self.servers > 1 && !(is_same && is_whole) {
            self.announce_list(kind, host);
        }
        if self.servers > 1 && is_ready {
            self.announce_resources(host);
        }
        is_ready
    }

    fn announce_list(&self, kind: &str, host: &mut Host) {
        let mut say = |params: &str| host.say(&compose(None, &list_changed(kind), params));
        for (request, filter) in &self.streams {
            if member(filter.as_deref().unwrap_or("{}"), &format!("{kind}ListChanged")) == "true" {
                say(&format!("{{{}}}", meta_of(request)));
            }
        }
        if self.settings.iter().any(|setting| setting.method == "initialize") {
            say("{}");
        }
    }

    /// New code may read any resource differently.
    fn announce_resources(&self, host: &mut Host) {
        let mut say = |params: &str| {
            host.say(&compose(None, "notifications/resources/updated", params));
        };
        for setting in self.settings.iter().filter(|setting| setting.method == SUBSCRIBE) {
            say(&format!(r#"{{"uri":{}}}"#, setting.param("uri")));
        }
        for (request, filter) in &self.streams {
            let uris = member(filter.as_deref().unwrap_or("{}"), "resourceSubscriptions");
            for uri in items(if uris == "null" { "[]" } else { uris }) {
                say(&format!(r#"{{{},"uri":{uri}}}"#, meta_of(request)));
            }
        }
    }
}

/// The `_meta` member of the notifications on a request's stream.
fn meta_of(request: &Message) -> String {
    format!(r#""_meta":{{"{}":{}}}"#, meta_keys::SUBSCRIPTION, request.id)
}

fn list_changed(kind: &str) -> String {
    format!("notifications/{kind}/list_changed")
}
