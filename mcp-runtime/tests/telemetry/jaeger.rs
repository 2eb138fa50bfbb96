//! A client's trace, as a real Jaeger puts it together.
//!
//! conda-forge has Jaeger 1.31, and OTLP came in a later version. So the server's spans go to this
//! test's receiver, which passes their ids, names, times and attributes on in Zipkin's format.

use std::net::{TcpListener, UdpSocket};
use std::process::{Child, Command, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::receiver::{Receiver, Span};
use crate::support::eventually;
use crate::{CLIENT_SPAN, TRACE, call_once, sending_to};

struct Jaeger {
    process: Child,
    agent: ureq::Agent,
    zipkin: String,
    query: String,
}

impl Jaeger {
    /// Every one of its ports is a free one on loopback, and it does not trace itself.
    fn start() -> Self {
        let tcp = [
            "collector.zipkin",
            "query.http-server",
            "query.grpc-server",
            "collector.grpc-server",
            "collector.http-server",
            "admin.http",
            "http-server",
        ];
        let tcp = tcp.map(|name| (name, TcpListener::bind("127.0.0.1:0").unwrap()));
        let tcp = tcp.map(|(name, socket)| (name, socket.local_addr().unwrap()));
        let udp = ["jaeger-binary", "jaeger-compact", "zipkin-compact"];
        let udp = udp.map(|name| (name, UdpSocket::bind("127.0.0.1:0").unwrap()));
        let udp = udp.map(|(name, socket)| (name, socket.local_addr().unwrap()));
        let process = Command::new("jaeger-all-in-one")
            .args(tcp.map(|(name, address)| format!("--{name}.host-port={address}")))
            .args(udp.map(|(name, at)| format!("--processor.{name}.server-host-port={at}")))
            .env("JAEGER_DISABLED", "true")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("jaeger-all-in-one is on the path");
        Self {
            process,
            agent: ureq::Agent::config_builder().proxy(None).build().new_agent(),
            zipkin: format!("http://{}/api/v2/spans", tcp[0].1),
            query: format!("http://{}/api/traces/{TRACE}", tcp[1].1),
        }
    }

    fn report(&self, spans: &Value) {
        let post = || self.agent.post(&self.zipkin).content_type("application/json");
        eventually("Jaeger takes the spans", || post().send(spans.to_string()).is_ok());
    }

    fn trace(&self) -> Option<Value> {
        let body = self.agent.get(&self.query).call().ok()?.into_body().read_to_string().ok()?;
        Some(body.parse::<Value>().ok()?["data"][0].take())
    }
}

impl Drop for Jaeger {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn for_zipkin(span: Span) -> Value {
    let mut json = json!({
        "traceId": span.trace,
        "id": span.id,
        "parentId": span.parent,
        "name": span.name,
        "timestamp": span.start / 1000,
        "duration": (span.end - span.start).div_ceil(1000),
        "localEndpoint": {"serviceName": span.resource["service.name"]},
        "tags": span.attributes,
    });
    if span.is_server {
        json["kind"] = "SERVER".into();
    }
    json
}

#[test]
#[ignore = "needs jaeger-all-in-one"]
fn jaeger_shows_the_request_as_a_child_of_the_clients_span() {
    let (jaeger, receiver) = (Jaeger::start(), Receiver::start());
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros() as u64;
    let start = now();
    call_once(&mut sending_to(&receiver.url));
    jaeger.report(&json!([{
        "traceId": TRACE,
        "id": CLIENT_SPAN,
        "name": "tools/call echo",
        "kind": "CLIENT",
        "timestamp": start,
        "duration": now() - start,
        "localEndpoint": {"serviceName": "host"},
    }]));
    jaeger.report(&receiver.spans().into_iter().map(for_zipkin).collect());

    eventually("the whole trace", || jaeger.trace().is_some_and(|it| it["spans"][2].is_object()));
    let trace = jaeger.trace().unwrap();
    let find = |service: &str, name: &str| {
        let is_it = |span: &&Value| {
            let process = &trace["processes"][span["processID"].as_str().unwrap()];
            process["serviceName"] == service && span["operationName"] == name
        };
        trace["spans"].as_array().unwrap().iter().find(is_it).unwrap_or_else(|| panic!("{trace}"))
    };
    let (client, request) = (find("host", "tools/call echo"), find("fixture", "tools/call echo"));
    for (child, parent) in [(request, client), (find("fixture", "query"), request)] {
        let under = json!({"refType": "CHILD_OF", "traceID": TRACE, "spanID": parent["spanID"]});
        assert_eq!(child["references"], json!([under]));
        // Jaeger warns of a parent that is missing, and of a child that lies outside its parent's time.
        assert_eq!(child["warnings"], Value::Null);
    }
}
