//! An HTTP/1.1 client that sends exactly what it is told to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};

use serde_json::{Value, json};

use crate::support::{MODERN, PATIENCE};

/// A client of one revision, which may be in a session.
#[derive(Clone)]
pub struct Peer {
    pub address: SocketAddr,
    pub revision: &'static str,
    pub capabilities: Value,
    pub session: Option<String>,
    pub token: Option<String>,
}

impl Peer {
    /// A client that can show forms and has sent nothing yet.
    pub fn new(address: SocketAddr, revision: &'static str) -> Self {
        Self {
            address,
            revision,
            capabilities: json!({"elicitation": {}}),
            session: None,
            token: None,
        }
    }

    /// Starts a session, if the revision has them.
    pub fn open(mut self) -> Self {
        if self.revision != MODERN {
            self.session = Some(self.initialize().send().header("mcp-session-id").unwrap().into());
            assert_eq!(self.notify("notifications/initialized", json!({})).send().status, 202);
        }
        self
    }

    pub fn initialize(&self) -> Request {
        let params = json!({
            "protocolVersion": self.revision,
            "capabilities": self.capabilities,
            "clientInfo": {"name": "peer", "version": "1"},
        });
        self.request("initialize", params)
    }

    /// A request with no body.
    pub fn bare(&self, method: &str) -> Request {
        let line = format!("{method} /mcp");
        let request = Request { to: self.address, line, headers: Vec::new(), body: Vec::new() }
            .with("Host", &self.address.to_string())
            .with("Accept", "application/json, text/event-stream")
            .with("MCP-Protocol-Version", self.revision);
        let request = (self.token.iter()).fold(request, |request, token| {
            request.with("Authorization", &format!("Bearer {token}"))
        });
        self.session.iter().fold(request, |request, id| request.with("Mcp-Session-Id", id))
    }

    pub fn post(&self, body: impl ToString) -> Request {
        self.bare("POST").with("Content-Type", "application/json").body(body.to_string())
    }

    pub fn notify(&self, method: &str, params: Value) -> Request {
        self.post(json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }

    /// A request with the id 1, and the `_meta` and headers that the revision requires.
    pub fn request(&self, method: &str, mut params: Value) -> Request {
        if self.revision != MODERN {
            return self.post(message(1, method, params));
        }
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        let name =
            ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str()).map(String::from);
        let request = self.post(message(1, method, params)).with("Mcp-Method", method);
        name.iter().fold(request, |request, name| request.with("Mcp-Name", name))
    }

    /// A call that asks for progress.
    pub fn call(&self, tool: &str, arguments: Value) -> Request {
        let meta = json!({"progressToken": "p"});
        self.request("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}))
    }

    pub fn list(&self) -> Request {
        self.request("tools/list", json!({}))
    }

    /// Subscribes to `uri` in the revision's own way, and gives the open stream.
    pub fn subscribe(&self, uri: &str) -> Response {
        if self.revision != MODERN {
            self.request("resources/subscribe", json!({"uri": uri})).send().result();
            return self.bare("GET").send();
        }
        let filter = json!({"notifications": {"resourceSubscriptions": [uri]}});
        let mut stream = self.request("subscriptions/listen", filter).send();
        if stream.status == 200 {
            assert_eq!(
                stream.event().unwrap()["method"],
                "notifications/subscriptions/acknowledged"
            );
        }
        stream
    }

    /// Answers a question of the server's with a yes.
    pub fn approve(&self, question: &Value) {
        let result = json!({"action": "accept", "content": {"confirm": true}});
        let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": result});
        assert_eq!(self.post(answer).send().status, 202);
    }
}

pub fn message(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

#[derive(Clone)]
pub struct Request {
    to: SocketAddr,
    pub line: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn with(self, name: &str, value: &str) -> Self {
        self.without(name).also(name, value)
    }

    pub fn also(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        let request = self.with("Content-Length", &body.len().to_string());
        Self { body, ..request }
    }

    /// Rewrites a part of the body, for JSON that a `Value` cannot hold.
    pub fn replacing(self, old: &str, new: &str) -> Self {
        let body = str::from_utf8(&self.body).unwrap().replace(old, new);
        self.body(body)
    }

    pub fn chunked(self) -> Self {
        self.without("Content-Length").with("Transfer-Encoding", "chunked")
    }

    pub fn head(&self) -> String {
        let headers = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
        format!("{} HTTP/1.1\r\n{}\r\n", self.line, headers.collect::<String>())
    }

    /// Sends the request on a new connection, without waiting for the response.
    pub fn start(&self) -> Connection {
        Connection::to(self.to).submit(self)
    }

    pub fn send(&self) -> Response {
        self.start().response()
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn to(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> std::io::Result<()> {
        self.0.get_mut().write_all(bytes.as_ref())
    }

    pub fn write_chunk(&mut self, data: &[u8]) -> std::io::Result<()> {
        self.write([format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat())
    }

    pub fn submit(mut self, request: &Request) -> Self {
        self.write([request.head().as_bytes(), &request.body].concat()).unwrap();
        self
    }

    /// Waits until a response begins or the connection ends, and reads nothing.
    #[allow(dead_code, reason = "only the tests of memory use it")]
    pub fn await_response(&self) {
        let _ = self.0.get_ref().peek(&mut [0]);
    }

    /// Reads a response's head, and its body unless that is streamed.
    pub fn response(mut self) -> Response {
        let status = self.line().split(' ').nth(1).expect("no response").parse().unwrap();
        let header = || {
            let line = self.line();
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()))
        };
        let headers = std::iter::from_fn(header).collect();
        let mut response =
            Response { status, headers, body: String::new(), is_open: false, connection: self };
        response.is_open = response.header("transfer-encoding") == Some("chunked");
        let length = response.header("content-length").map_or(0, |text| text.parse().unwrap());
        response.body = response.connection.exactly(length);
        response
    }

    /// Waits for the server to close the connection, and gives what it sent first.
    pub fn rest(mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut rest) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset, "it stayed open");
        }
        rest
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    fn exactly(&mut self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }
}

pub struct Response {
    pub status: u16,
    headers: Vec<(String, String)>,
    /// What has arrived and is not yet taken.
    pub body: String,
    is_open: bool,
    pub connection: Connection,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn is_stream(&self) -> bool {
        self.header("content-type") == Some("text/event-stream")
    }

    /// The next event or comment as it was sent, or `None` at the stream's proper end.
    pub fn block(&mut self) -> Option<String> {
        assert!(self.is_stream(), "{} {}", self.status, self.body);
        while self.is_open && !self.body.contains("\n\n") {
            let length = usize::from_str_radix(&self.connection.line(), 16).expect("cut short");
            self.body += &self.connection.exactly(length);
            self.connection.line();
            self.is_open = length > 0;
        }
        let (block, rest) = self.body.split_once("\n\n")?;
        let block = block.to_owned();
        self.body = rest.to_owned();
        Some(block)
    }

    /// The next message. Every event must be one, with no id.
    pub fn event(&mut self) -> Option<Value> {
        let block = std::iter::from_fn(|| self.block()).find(|block| !block.starts_with(':'))?;
        Some(block.strip_prefix("event: message\ndata: ").expect(&block).parse().unwrap())
    }

    /// Every message, in whichever form they come.
    pub fn messages(&mut self) -> Vec<Value> {
        if self.is_stream() {
            return std::iter::from_fn(|| self.event()).collect();
        }
        assert_eq!(self.header("content-type"), Some("application/json"), "{}", self.status);
        vec![self.body.parse().unwrap()]
    }

    pub fn reply(&mut self) -> Value {
        self.messages().pop().expect("no reply")
    }

    #[track_caller]
    pub fn result(&mut self) -> Value {
        let mut reply = self.reply();
        assert!(self.status == 200 && reply["result"].is_object(), "{} {reply}", self.status);
        reply["result"].take()
    }

    #[track_caller]
    pub fn text(&mut self) -> String {
        crate::support::text(&self.result()).into()
    }

    /// Checks the status, and that the error's message holds `words`. Gives the error's code.
    #[track_caller]
    pub fn fails(&mut self, status: u16, words: &str) -> i64 {
        let reply = self.reply();
        let message = reply["error"]["message"].as_str();
        assert!(
            self.status == status && message.is_some_and(|message| message.contains(words)),
            "{} {reply}",
            self.status
        );
        reply["error"]["code"].as_i64().unwrap()
    }
}
