//! A collector for OTLP over HTTP, which decodes protobuf by the field numbers of the OTLP schema.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub type Attributes = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Post {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct Span {
    pub resource: Attributes,
    pub name: String,
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub state: String,
    pub is_server: bool,
    pub is_error: bool,
    /// In nanoseconds since 1970.
    pub start: u64,
    pub end: u64,
    pub attributes: Attributes,
    /// The ids of the spans that it links to.
    pub links: Vec<String>,
}

/// One series of a histogram.
#[derive(Debug)]
pub struct Series {
    pub name: String,
    pub unit: String,
    pub labels: Attributes,
    pub count: u64,
    pub sum: f64,
}

pub struct Receiver {
    pub url: String,
    posts: Arc<Mutex<Vec<Post>>>,
}

impl Receiver {
    pub fn start() -> Self {
        Self::answering(Some("200 OK"), None)
    }

    /// With no `status`, it reads each request and never answers.
    pub fn answering(status: Option<&'static str>, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let posts = Arc::<Mutex<Vec<Post>>>::default();
        let kept = posts.clone();
        let accept = move |socket: TcpStream| {
            let (tls, kept) = (tls.clone(), kept.clone());
            thread::spawn(move || match tls.map(|tls| ServerConnection::new(tls).unwrap()) {
                Some(tls) => serve(StreamOwned::new(tls, socket), status, &kept),
                None => serve(socket, status, &kept),
            });
        };
        thread::spawn(move || listener.incoming().flatten().for_each(accept));
        Self { url, posts }
    }

    pub fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }

    fn bodies(&self, path: &str) -> Vec<Vec<u8>> {
        let line = format!("post {path} ");
        let posts = self.posts().into_iter();
        posts.filter(|post| post.head.starts_with(&line)).map(|post| post.body).collect()
    }

    pub fn spans(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        for body in self.bodies("/v1/traces") {
            for of_resource in Message(&body).all(1) {
                let all = of_resource.all(2).flat_map(|of_scope| of_scope.all(2));
                spans.extend(all.map(|span| Span {
                    resource: of_resource.one(1).attributes(1),
                    trace: span.one(1).hex(),
                    id: span.one(2).hex(),
                    state: span.one(3).text(),
                    parent: span.one(4).hex(),
                    name: span.one(5).text(),
                    is_server: span.one(6).0 == [2],
                    start: u64::from_le_bytes(span.one(7).fixed()),
                    end: u64::from_le_bytes(span.one(8).fixed()),
                    attributes: span.attributes(9),
                    links: span.all(13).map(|link| link.one(2).hex()).collect(),
                    is_error: span.one(15).one(3).0 == [2],
                }));
            }
        }
        spans
    }

    #[track_caller]
    pub fn span(&self, name: &str) -> Span {
        let mut spans = self.spans();
        assert_eq!(spans.iter().filter(|span| span.name == name).count(), 1, "{name}: {spans:#?}");
        spans.retain(|span| span.name == name);
        spans.remove(0)
    }

    /// The latest report, as each one counts from the start.
    pub fn series(&self) -> Vec<Series> {
        let body = self.bodies("/v1/metrics").pop().unwrap_or_default();
        let metrics = Message(&body).all(1).flat_map(|it| it.all(2)).flat_map(|it| it.all(2));
        let series = metrics.flat_map(|metric| {
            metric.one(9).all(1).map(move |point| Series {
                name: metric.one(1).text(),
                unit: metric.one(3).text(),
                labels: point.attributes(9),
                count: u64::from_le_bytes(point.one(4).fixed()),
                sum: f64::from_le_bytes(point.one(5).fixed()),
            })
        });
        series.collect()
    }
}

fn serve(stream: impl Read + Write, status: Option<&str>, posts: &Mutex<Vec<Post>>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).ok().filter(|read| *read > 0)?;
        }
        let head = head.to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
        let mut body = vec![0; length.parse().ok()?];
        stream.read_exact(&mut body).ok()?;
        posts.lock().unwrap().push(Post { head, body });
        if let Some(status) = status {
            write!(stream.get_mut(), "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n").ok()?;
            stream.get_mut().flush().ok()?;
        }
    }
}

/// A protobuf message, or the bytes of one field.
#[derive(Clone, Copy)]
struct Message<'a>(&'a [u8]);

impl<'a> Message<'a> {
    fn take(&mut self, length: usize) -> Self {
        Self(self.0.split_off(..length).unwrap())
    }

    fn take_varint(&mut self) -> Self {
        self.take(self.0.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1)
    }

    fn number(self) -> usize {
        self.0.iter().rfold(0, |number, byte| number << 7 | usize::from(byte & 0x7f))
    }

    fn all(mut self, field: usize) -> impl Iterator<Item = Self> + use<'a> {
        let fields = std::iter::from_fn(move || {
            let tag = (!self.0.is_empty()).then(|| self.take_varint().number())?;
            let value = match tag & 7 {
                0 => self.take_varint(),
                1 => self.take(8),
                5 => self.take(4),
                _ => {
                    let length = self.take_varint().number();
                    self.take(length)
                }
            };
            Some((tag >> 3, value))
        });
        fields.filter(move |(number, _)| *number == field).map(|(_, value)| value)
    }

    fn one(self, field: usize) -> Self {
        self.all(field).next().unwrap_or(Self(&[]))
    }

    fn fixed(self) -> [u8; 8] {
        self.0.try_into().unwrap()
    }

    fn text(self) -> String {
        String::from_utf8(self.0.into()).unwrap()
    }

    fn hex(self) -> String {
        self.0.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn attributes(self, field: usize) -> Attributes {
        self.all(field).map(|pair| (pair.one(1).text(), pair.one(2).one(1).text())).collect()
    }
}
