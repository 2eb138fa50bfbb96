//! The protocol, as a real client speaks it in each era.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::expect;
use crate::link::Link;

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Modern,
    Legacy,
    /// The one revision that has batches.
    Batching,
}

impl Era {
    fn revision(self) -> &'static str {
        match self {
            Self::Modern => "2026-07-28",
            Self::Legacy => "2025-11-25",
            Self::Batching => "2025-03-26",
        }
    }
}

/// Every id has this many digits, so that one can overwrite another in a serialized request.
pub const ID_DIGITS: usize = 9;

pub struct Client {
    pub link: Link,
    /// Whether requests declare the tasks extension.
    pub has_tasks: bool,
    era: Era,
    last_id: u32,
    inbox: VecDeque<Value>,
}

fn identity() -> Value {
    json!({"name": "bench-driver", "version": "1.0.0"})
}

fn capabilities() -> Value {
    json!({"elicitation": {"form": {}, "url": {}}, "roots": {}, "sampling": {}})
}

impl Client {
    /// Makes the era's opening exchange.
    pub fn open(link: Link, era: Era) -> Result<Self> {
        let mut client =
            Self { link, has_tasks: false, era, last_id: 731_000_000, inbox: VecDeque::new() };
        let revision = json!(era.revision());
        if era == Era::Modern {
            let found = client.call("server/discover", json!({}))?;
            let offered = found["supportedVersions"].as_array();
            ensure!(offered.is_some_and(|all| all.contains(&revision)), "no {revision}: {found}");
        } else {
            let params = json!({
                "protocolVersion": revision,
                "capabilities": capabilities(),
                "clientInfo": identity(),
            });
            expect::equal(&client.call("initialize", params)?["protocolVersion"], &revision)?;
            client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
            client.finish_response()?;
        }
        Ok(client)
    }

    pub fn next_id(&mut self) -> u32 {
        self.last_id = if self.last_id == 999_999_999 { 100_000_000 } else { self.last_id + 1 };
        self.last_id
    }

    pub fn request(&mut self, method: &str, mut params: Value) -> Value {
        if self.era == Era::Modern {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = self.era.revision().into();
            meta["io.modelcontextprotocol/clientInfo"] = identity();
            let mut capabilities = capabilities();
            if self.has_tasks {
                capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}});
            }
            meta["io.modelcontextprotocol/clientCapabilities"] = capabilities;
        }
        json!({"jsonrpc": "2.0", "id": self.next_id(), "method": method, "params": params})
    }

    /// The bytes that carry `message` on this link.
    pub fn frame(&self, message: &Value) -> Vec<u8> {
        let Some(host) = &self.link.host else { return format!("{message}\n").into() };
        let (body, params) = (message.to_string(), &message["params"]);
        let is_modern = self.era == Era::Modern;
        let length = body.len().to_string();
        let bearer = self.link.token.as_ref().map(|token| format!("Bearer {token}"));
        let name = ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str());
        let headers = [
            ("host", Some(&**host)),
            ("user-agent", Some("bench-driver/1.0.0")),
            ("accept", Some("application/json, text/event-stream")),
            ("accept-encoding", Some("gzip, deflate")),
            ("authorization", bearer.as_deref()),
            ("content-type", Some("application/json")),
            ("content-length", Some(&length)),
            ("mcp-protocol-version", Some(self.era.revision())),
            ("mcp-session-id", self.link.session.as_deref()),
            ("mcp-method", message["method"].as_str().filter(|_| is_modern)),
            ("mcp-name", name.filter(|_| is_modern)),
        ];
        let lines = headers.iter().filter_map(|(name, it)| Some(format!("{name}: {}\r\n", (*it)?)));
        format!("POST /mcp HTTP/1.1\r\n{}\r\n{body}", lines.collect::<String>()).into()
    }

    pub fn send(&mut self, message: &Value) -> Result<()> {
        self.link.send(&self.frame(message))
    }

    fn fill_inbox(&mut self) -> Result<()> {
        self.link.receive(|message| {
            self.inbox.push_back(serde_json::from_slice(message)?);
            Ok(())
        })
    }

    pub fn finish_response(&mut self) -> Result<()> {
        while self.link.is_busy() {
            self.fill_inbox()?;
        }
        Ok(())
    }

    /// The next message, of any kind.
    pub fn receive(&mut self) -> Result<Value> {
        loop {
            match self.inbox.pop_front() {
                Some(message) => return Ok(message),
                None => self.fill_inbox()?,
            }
        }
    }

    /// Makes a request and gives its result. Notifications are kept for `receive`.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let request = self.request(method, params);
        self.send(&request)?;
        let mut notifications = VecDeque::new();
        let reply = loop {
            match self.receive()? {
                message if message.get("id").is_some() => break message,
                message => notifications.push_back(message),
            }
        };
        self.finish_response()?;
        notifications.append(&mut self.inbox);
        self.inbox = notifications;
        expect::equal(&reply["id"], &request["id"])?;
        expect::result(reply)
    }

    pub fn call_tool(&mut self, name: &str, arguments: Value) -> Result<Value> {
        self.call("tools/call", json!({"name": name, "arguments": arguments}))
    }
}
