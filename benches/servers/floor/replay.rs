//! Learns a real server's replies, and knows their requests again by their bytes.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use memchr::{memchr, memmem};
use serde_json::Value;

/// The driver's ids all have this many digits.
const ID_DIGITS: usize = 9;

/// A message, and where its id is.
struct Known {
    bytes: Vec<u8>,
    id: usize,
}

impl Known {
    fn new(bytes: &[u8]) -> Option<Self> {
        let mut ids = memmem::find_iter(bytes, br#""id":"#).map(|at| at + 5);
        let is_whole = |at: &usize| bytes[*at..].iter().take(ID_DIGITS).all(u8::is_ascii_digit);
        ids.find(is_whole).map(|id| Self { bytes: bytes.into(), id })
    }

    /// The id of the message that `input` starts with, if it is otherwise this one.
    fn id_in<'a>(&self, input: &'a [u8]) -> Option<&'a [u8]> {
        let input = input.get(..self.bytes.len())?.strip_prefix(&self.bytes[..self.id])?;
        input.strip_suffix(&self.bytes[self.id + ID_DIGITS..])
    }
}

/// What a tool waits for.
#[derive(Clone)]
pub enum Wait {
    Timer(Duration),
    Worker(String),
    Backend(String),
}

impl Wait {
    fn of(request: &Value) -> Option<Self> {
        let arguments = &request["params"]["arguments"];
        let name = || arguments["name"].as_str().map(Into::into);
        match request["params"]["name"].as_str()? {
            "sleep" => arguments["ms"].as_u64().map(Duration::from_millis).map(Self::Timer),
            "query" => name().map(Self::Worker),
            "fetch" => name().map(Self::Backend),
            _ => None,
        }
    }
}

struct Exchange {
    request: Known,
    wait: Option<Wait>,
    reply: Known,
}

pub struct Replayer {
    is_http: bool,
    /// The real server ends when this is closed.
    to_server: ChildStdin,
    from_server: BufReader<ChildStdout>,
    exchanges: Vec<Exchange>,
}

impl Replayer {
    pub fn new(server: &str, is_http: bool) -> Result<Self> {
        let server = Command::new(server).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (to_server, output) = server.stdin.zip(server.stdout).context("no pipes")?;
        Ok(Self { is_http, to_server, from_server: BufReader::new(output), exchanges: Vec::new() })
    }

    /// Answers each whole request in `input`, and gives the length of them all. `out` must not be
    /// sent until `waits` are over.
    pub fn answer(
        &mut self,
        input: &[u8],
        out: &mut Vec<u8>,
        waits: &mut Vec<Wait>,
    ) -> Result<usize> {
        let mut rest = input;
        loop {
            // The opening exchange was learnt first, and is tried last.
            let mut known = self.exchanges.iter().rev();
            if let Some((it, id)) = known.find_map(|it| Some((it, it.request.id_in(rest)?))) {
                let at = out.len() + it.reply.id;
                out.extend_from_slice(&it.reply.bytes);
                out[at..at + ID_DIGITS].copy_from_slice(id);
                waits.extend(it.wait.clone());
                rest = &rest[it.request.bytes.len()..];
            } else if let Some((head, length)) = self.frame(rest) {
                let (request, after) = rest.split_at(length);
                let reply = self.ask(request[head..].trim_ascii_end())?;
                out.extend_from_slice(&reply);
                let wait = Wait::of(&serde_json::from_slice(&request[head..])?);
                let pair = Known::new(request).zip(Known::new(&reply));
                self.exchanges.extend(pair.map(|(request, reply)| Exchange {
                    request,
                    wait,
                    reply,
                }));
                rest = after;
            } else {
                return Ok(input.len() - rest.len());
            }
        }
    }

    /// The lengths of the first request's head and of all of it, if it is whole.
    fn frame(&self, input: &[u8]) -> Option<(usize, usize)> {
        if !self.is_http {
            return Some((0, memchr(b'\n', input)? + 1));
        }
        let head = str::from_utf8(&input[..memmem::find(input, b"\r\n\r\n")? + 4]).ok()?;
        let body = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
        let length = head.len() + body.parse::<usize>().ok()?;
        (length <= input.len()).then_some((head.len(), length))
    }

    fn ask(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        self.to_server.write_all(&[message, b"\n"].concat())?;
        let mut reply = String::new();
        if Known::new(message).is_some() {
            self.from_server.read_line(&mut reply)?;
        }
        if self.is_http {
            let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
            reply = format!("{head}: {}\r\n\r\n{reply}", reply.len());
        }
        Ok(reply.into())
    }
}
