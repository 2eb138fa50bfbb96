//! Not an MCP server: it shows what a machine charges for moving a workload's bytes.
//!
//! It asks `bench-ours` once for the reply to a request. While the same request keeps coming, it
//! sends that reply again with the new id, on one thread and with no parsing.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use memchr::{memchr, memmem};
use mio::net::TcpListener;
use mio::{Events, Interest, Poll, Token};

/// The driver's ids all have this many digits.
const ID_DIGITS: usize = 9;
const BUFFER_SIZE: usize = 1 << 20;

/// A message, and where its id is.
struct Known {
    bytes: Vec<u8>,
    id: usize,
}

impl Known {
    fn new(bytes: Vec<u8>) -> Option<Self> {
        let mut ids = memmem::find_iter(&bytes, br#""id":"#).map(|at| at + 5);
        let is_whole = |at: &usize| bytes[*at..].iter().take(ID_DIGITS).all(u8::is_ascii_digit);
        ids.find(is_whole).map(|id| Self { bytes: bytes.clone(), id })
    }

    /// The id of the message that `input` starts with, if it is otherwise this one.
    fn id_in<'a>(&self, input: &'a [u8]) -> Option<&'a [u8]> {
        let input = input.get(..self.bytes.len())?.strip_prefix(&self.bytes[..self.id])?;
        input.strip_suffix(&self.bytes[self.id + ID_DIGITS..])
    }
}

struct Replayer {
    is_http: bool,
    /// The real server ends when this is closed.
    to_server: ChildStdin,
    from_server: BufReader<ChildStdout>,
    last: Option<(Known, Known)>,
}

impl Replayer {
    fn new(is_http: bool) -> Result<Self> {
        let mut server = Command::new(std::env::current_exe()?.with_file_name("bench-ours"));
        let server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (to_server, output) = server.stdin.zip(server.stdout).context("no pipes")?;
        Ok(Self { is_http, to_server, from_server: BufReader::new(output), last: None })
    }

    /// Answers each whole request in `input`, and gives the length of them all.
    fn answer(&mut self, input: &[u8], out: &mut Vec<u8>) -> Result<usize> {
        let mut rest = input;
        loop {
            if let Some((request, reply)) = &self.last
                && let Some(id) = request.id_in(rest)
            {
                let at = out.len() + reply.id;
                out.extend_from_slice(&reply.bytes);
                out[at..at + ID_DIGITS].copy_from_slice(id);
                rest = &rest[request.bytes.len()..];
            } else if let Some((head, length)) = self.frame(rest) {
                let (request, after) = rest.split_at(length);
                let reply = self.ask(request[head..].trim_ascii_end())?;
                out.extend_from_slice(&reply);
                (self.last, rest) = (Known::new(request.into()).zip(Known::new(reply)), after);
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
        if Known::new(message.into()).is_some() {
            self.from_server.read_line(&mut reply)?;
        }
        if self.is_http {
            let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length";
            reply = format!("{head}: {}\r\n\r\n{reply}", reply.len());
        }
        Ok(reply.into())
    }
}

fn serve_stdio(mut replayer: Replayer) -> Result<()> {
    let mut input = File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let mut output = File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
    for pipe in [&input, &output] {
        // SAFETY: it takes no pointer. Wide pipes make large messages cheaper.
        unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, BUFFER_SIZE) };
    }
    let (mut buffer, mut filled, mut out) = (vec![0; BUFFER_SIZE], 0, Vec::new());
    while let count @ 1.. = input.read(&mut buffer[filled..])? {
        let used = replayer.answer(&buffer[..filled + count], &mut out)?;
        buffer.copy_within(used..filled + count, 0);
        filled += count;
        filled -= used;
        output.write_all(&out)?;
        out.clear();
    }
    Ok(())
}

/// On loopback the driver's requests arrive whole, and a socket has room for any reply.
fn serve_http(mut replayer: Replayer, address: &str) -> Result<()> {
    const LISTENER: Token = Token(usize::MAX);
    let (mut poll, mut listener) = (Poll::new()?, TcpListener::bind(address.parse()?)?);
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    eprintln!("http://{}/mcp", listener.local_addr()?);
    let (mut events, mut streams) = (Events::with_capacity(64), Vec::new());
    let (mut buffer, mut out) = (vec![0; BUFFER_SIZE], Vec::new());
    loop {
        match poll.poll(&mut events, None) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            polled => polled?,
        }
        for event in &events {
            if event.token() == LISTENER {
                while let Ok((mut stream, _)) = listener.accept() {
                    stream.set_nodelay(true)?;
                    let token = Token(streams.len());
                    poll.registry().register(&mut stream, token, Interest::READABLE)?;
                    streams.push(stream);
                }
            } else if let stream = &mut streams[event.token().0]
                && let Ok(count) = stream.read(&mut buffer)
            {
                replayer.answer(&buffer[..count], &mut out)?;
                stream.write_all(&out)?;
                out.clear();
            }
        }
    }
}

fn main() -> Result<()> {
    match std::env::args().skip_while(|argument| argument != "--http").nth(1) {
        Some(address) => serve_http(Replayer::new(true)?, &address),
        None => serve_stdio(Replayer::new(false)?),
    }
}
