//! A web service on loopback that answers requests as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Debug, Clone)]
pub struct MockRequest {
    /// The path and query, as they were sent.
    pub target: String,
    pub body: String,
    headers: Vec<(String, String)>,
}

impl MockRequest {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }
}

pub struct MockReply {
    pub status: u16,
    pub body: String,
    pub delay: Duration,
}

impl MockReply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, body: body.to_string(), delay: Duration::ZERO }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

pub struct Mock {
    /// `http://127.0.0.1:PORT`
    pub url: String,
    requests: Arc<Mutex<Vec<MockRequest>>>,
}

impl Mock {
    pub fn start(answer: impl Fn(&MockRequest) -> MockReply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (answer, requests) = (Arc::new(answer), mock.requests.clone());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (answer, requests) = (answer.clone(), requests.clone());
                thread::spawn(move || {
                    let request = read_request(&stream)?;
                    requests.lock().unwrap().push(request.clone());
                    let MockReply { status, body, delay } = answer(&request);
                    thread::sleep(delay);
                    let length = body.len();
                    write!(stream, "HTTP/1.1 {status} Mock\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}").ok()
                });
            }
        });
        mock
    }

    pub fn requests(&self) -> Vec<MockRequest> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> Option<MockRequest> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let target = lines.next()?.split(' ').nth(1)?.to_owned();
    let headers = lines.map_while(|line| {
        line.split_once(':').map(|(key, value)| (key.into(), value.trim().into()))
    });
    let mut request = MockRequest { target, body: String::new(), headers: headers.collect() };
    let length = request.header("content-length").map_or(Ok(0), str::parse).ok()?;
    reader.take(length).read_to_string(&mut request.body).ok()?;
    Some(request)
}
