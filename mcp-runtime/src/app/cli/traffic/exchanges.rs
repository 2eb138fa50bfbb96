//! Pairs each recorded request with its reply, and puts both in a few lines.

use std::time::SystemTime;

use super::OWN_ID;
use crate::app::cli::terminal::{count, harmless};
use crate::base::json::{self, items, member, text_of};

/// How many characters of a request or a result are shown, unless all are.
const BRIEF: usize = 200;
const DAY: f64 = 86_400.0;

pub(super) struct Exchanges {
    is_full: bool,
    /// The requests that have had no reply yet.
    waiting: Vec<Sent>,
    /// The day of the last thing that was shown, counted from 1970.
    day: Option<u64>,
    shown: String,
}

/// One message. `size` is that of its line, which in a batch it shares.
struct Sent {
    time: f64,
    size: usize,
    conversation: String,
    /// `client`, `server` or `dev`.
    from: String,
    /// JSON text.
    id: String,
    json: String,
}

impl Exchanges {
    pub(super) fn new(is_full: bool) -> Self {
        Self { is_full, waiting: Vec::new(), day: None, shown: String::new() }
    }

    /// What a line of the file adds to the view, or `None` if it is no entry.
    pub(super) fn read(&mut self, line: &str) -> Option<String> {
        let entry: &serde_json::value::RawValue =
            serde_json::from_str(line.trim_start_matches('\u{feff}')).ok()?;
        let field = |name| member(entry.get(), name);
        let (time, size) = (field("time").parse().ok()?, field("size").parse().ok()?);
        let sent = |json: &str| Sent {
            time,
            size,
            conversation: field("conversation").into(),
            from: text_of(field("from")).unwrap_or_default(),
            id: member(json, "id").into(),
            json: json.into(),
        };
        match text_of(field("text")) {
            Some(text) => self.show(&sent(""), "not JSON", &bytes(size), [Some(text), None]),
            None => {
                for message in items(field("message")) {
                    self.take(sent(message));
                }
            }
        }
        Some(std::mem::take(&mut self.shown))
    }

    /// The requests that the file has no reply to.
    pub(super) fn unanswered(mut self) -> String {
        for request in std::mem::take(&mut self.waiting) {
            self.show_request(&request, "no reply", None);
        }
        self.shown
    }

    /// Takes out the request that `sent` names by `id`, which is its own side's or else the other's.
    fn request_of(&mut self, sent: &Sent, id: &str, is_own: bool) -> Option<Sent> {
        let index = self.waiting.iter().rposition(|request| {
            // `dev` answers for a server that has crashed, whose conversation it does not know.
            request.id == id
                && (request.conversation == sent.conversation || sent.from == "dev")
                && ((request.from == "client") == (sent.from == "client")) == is_own
        })?;
        Some(self.waiting.remove(index))
    }

    fn take(&mut self, sent: Sent) {
        match text_of(member(&sent.json, "method")).as_deref() {
            _ if sent.id.starts_with(OWN_ID) => {}
            Some(_) if sent.id != "null" => {
                if let Some(earlier) = self.request_of(&sent, &sent.id, true) {
                    self.show_request(&earlier, "no reply", None);
                }
                self.waiting.push(sent);
            }
            Some(method) => {
                let target = member(member(&sent.json, "params"), "requestId");
                let target = (method == "notifications/cancelled").then_some(target);
                match target.and_then(|id| self.request_of(&sent, id, true)) {
                    Some(request) => {
                        let ending = format!("cancelled, {}", duration(sent.time - request.time));
                        self.show_request(&request, &ending, None);
                    }
                    None => self.show_request(&sent, &bytes(sent.size), None),
                }
            }
            None => {
                let (verdict, brief) = outcome(&sent.json);
                let reply = if self.is_full { json::pretty(&sent.json) } else { brief };
                let ending = format!("{verdict}, {}", bytes(sent.size));
                match self.request_of(&sent, &sent.id, false) {
                    Some(request) => {
                        let ending = format!("{ending}, {}", duration(sent.time - request.time));
                        self.show_request(&request, &ending, Some(reply));
                    }
                    None => self.show(&sent, "reply", &ending, [None, Some(reply)]),
                }
            }
        }
    }

    fn show_request(&mut self, request: &Sent, ending: &str, reply: Option<String>) {
        let params = member(&request.json, "params");
        let subject = ["name", "uri"].into_iter().find_map(|key| text_of(member(params, key)));
        let title = text_of(member(&request.json, "method")).into_iter().chain(subject);
        let asked = match self.is_full {
            true => Some(json::pretty(&request.json)),
            false => {
                let rest = without(params, &["_meta", "name", "uri", "requestState"]);
                let asked = match &rest[..] {
                    [("arguments", arguments)] => (*arguments).into(),
                    _ => json::join(rest),
                };
                Some(asked).filter(|asked| asked != "{}")
            }
        };
        self.show(request, &title.collect::<Vec<_>>().join(" "), ending, [asked, reply]);
    }

    fn show(&mut self, sent: &Sent, title: &str, ending: &str, details: [Option<String>; 2]) {
        let day = (sent.time / DAY) as u64;
        if self.day.replace(day) != Some(day) {
            let today = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() / DAY;
            self.shown += &match (today as u64).saturating_sub(day) {
                0 => "Today, UTC\n".into(),
                days => format!("{} ago, UTC\n", count(days as usize, "day")),
            };
        }
        let millis = (sent.time % DAY * 1000.0) as u64;
        let (hour, minute, second) = (millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60);
        self.shown += &format!(
            "{hour:02}:{minute:02}:{second:02}.{:03}  {}  ({ending})\n",
            millis % 1000,
            harmless(&brief(&format!("{:6}  {title}", sent.from))),
        );
        for (mark, detail) in ['>', '<'].into_iter().zip(details) {
            let detail = detail.map(|text| if self.is_full { text } else { brief(&text) });
            for line in harmless(&detail.unwrap_or_default()).lines() {
                self.shown += &format!("    {mark} {line}\n");
            }
        }
    }
}

/// How a reply ended, and the part of it that matters most.
fn outcome(reply: &str) -> (String, String) {
    let (result, error) = (member(reply, "result"), member(reply, "error"));
    if error != "null" {
        let message = text_of(member(error, "message")).unwrap_or_default();
        return (harmless(&format!("error {}", brief(member(error, "code")))), message);
    }
    let verdict = match (member(result, "isError"), member(result, "resultType")) {
        ("true", _) => "tool error",
        (_, r#""input_required""#) => "asks for input",
        (_, r#""task""#) => "became a task",
        _ => "ok",
    };
    let part = |part: &str| {
        let kind = ["mimeType", "type"].into_iter().find_map(|key| text_of(member(part, key)));
        text_of(member(part, "text")).unwrap_or(format!("[{}]", kind.unwrap_or_default()))
    };
    let name = |item: &str| text_of(member(item, "name")).unwrap_or_default();
    let rest = without(result, &["_meta", "resultType", "ttlMs", "cacheScope", "requestState"]);
    let summary = rest.iter().find_map(|(key, list)| match *key {
        "content" | "contents" if list.starts_with("[{") => {
            Some(items(list).into_iter().map(part).collect::<Vec<_>>().join("\n"))
        }
        "tools" | "prompts" | "resources" | "resourceTemplates" if list.starts_with("[{") => {
            Some(items(list).into_iter().map(name).collect::<Vec<_>>().join(", "))
        }
        _ => None,
    });
    (verdict.into(), summary.unwrap_or_else(|| json::join(rest)))
}

/// An object's members but for some, and but for any whose key has an escape.
fn without<'a>(object: &'a str, keys: &[&str]) -> Vec<(&'a str, &'a str)> {
    let members = json::members(object).into_iter().flatten();
    let plain = members.filter_map(|(key, value)| match key {
        std::borrow::Cow::Borrowed(key) => Some((key, value)),
        std::borrow::Cow::Owned(_) => None,
    });
    plain.filter(|(key, _)| !keys.contains(key)).collect()
}

/// The start of `text`, on one line.
fn brief(text: &str) -> String {
    let mut brief: String = text.chars().take(BRIEF).collect();
    brief.extend((brief.len() < text.len()).then_some('…'));
    brief.replace('\n', "\\n")
}

fn bytes(size: usize) -> String {
    match size {
        ..1_000 => format!("{size} B"),
        1_000..1_000_000 => format!("{:.1} kB", size as f64 / 1e3),
        _ => format!("{:.1} MB", size as f64 / 1e6),
    }
}

fn duration(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{:.1} ms", seconds.max(0.0) * 1e3)
    } else {
        format!("{seconds:.2} s")
    }
}
