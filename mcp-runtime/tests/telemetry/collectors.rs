//! The standard variables, and collectors that are down, slow or behind TLS.

use std::process::Command;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;

use crate::receiver::Receiver;
use crate::support::{Wire, eventually};
use crate::{call_once, sending_to, stop};

#[test]
fn the_variables_choose_what_is_sent() {
    let cases = [
        ("OTEL_TRACES_EXPORTER", "otlp", [true, true], None),
        ("OTEL_TRACES_EXPORTER", "none", [false, true], None),
        ("OTEL_METRICS_EXPORTER", "None", [true, false], None),
        ("OTEL_TRACES_SAMPLER", "always_off", [false, true], None),
        ("OTEL_SDK_DISABLED", "true", [false, false], None),
        ("WITHOUT_THE_LINE", "1", [false, false], None),
        ("OTEL_METRICS_EXPORTER", "prometheus", [true, false], Some("set it to `otlp`")),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", [false, false], Some("port 4318")),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "no url", [false, true], Some("must be a URL")),
    ];
    for (name, value, expected, warning) in cases {
        let receiver = Receiver::start();
        let log = call_once(sending_to(&receiver.url).env(name, value));
        let sent = [!receiver.spans().is_empty(), !receiver.series().is_empty()];
        assert_eq!(sent, expected, "{name}={value}");
        assert!(warning.map_or(!log.contains("WARN"), |warning| log.contains(warning)), "{log}");
    }
}

#[test]
fn a_signal_with_no_endpoint_is_off_and_the_other_has_its_own_settings() {
    let receiver = Receiver::start();
    let log = call_once(sending_to("").envs([
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*format!("{}/v1/traces", receiver.url)),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b"),
        ("OTEL_SERVICE_NAME", "notes"),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.name=loses,service.version=9,team=docs"),
    ]));
    assert!(!log.contains("WARN"), "{log}");
    let resource = receiver.span("query").resource;
    let values = ["service.name", "service.version", "team"].map(|key| &resource[key]);
    assert_eq!(values, ["notes", "9", "docs"]);
    assert!(receiver.posts().iter().all(|post| post.head.contains("\r\nx-key: a b\r\n")));
}

/// The exporters would wait for an hour, which is far longer than this test does.
#[test]
fn a_collector_that_never_answers_holds_up_neither_calls_nor_the_exit() {
    let receiver = Receiver::answering(None, None);
    let mut wire = Wire::spawn(sending_to(&receiver.url).envs([
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"),
        ("OTEL_BSP_SCHEDULE_DELAY", "10"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "16"),
        ("OTEL_METRIC_EXPORT_INTERVAL", "10"),
    ]));
    wire.call("echo", json!({"text": "first"}));
    eventually("both exporters are stuck", || receiver.posts().len() == 2);
    for _ in 0..200 {
        wire.call("echo", json!({"text": "more than the queue holds"}));
    }
    let log = stop(wire);
    assert!(log.contains("did not take the last telemetry within 2s"), "{log}");
    assert_eq!(receiver.posts().len(), 2);
}

#[test]
fn an_outage_is_one_warning_that_keeps_the_key_out() {
    let receiver = Receiver::answering(Some("401 Unauthorized"), None);
    let endpoint = format!("{}/v1/metrics?api_key=in-the-query", receiver.url);
    let mut wire = Wire::spawn(sending_to("").envs([
        ("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", &*endpoint),
        ("OTEL_METRIC_EXPORT_INTERVAL", "10"),
    ]));
    wire.call("echo", json!({"text": "a"}));
    eventually("several attempts", || receiver.posts().len() > 3);
    let log = stop(wire);
    assert_eq!(log.matches("cannot send metrics").count(), 1, "{log}");
    assert!(log.contains("it answered 401") && !log.contains("in-the-query"), "{log}");
}

#[test]
fn a_collector_that_is_down_fails_nothing() {
    // Bound, so that the port stays this test's, and not listening, so that it refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let log = call_once(&mut sending_to(&format!("http://{}", socket.local_addr().unwrap())));
    assert!(log.contains("cannot send traces") && log.contains("cannot send metrics"), "{log}");
}

#[test]
#[ignore = "needs openssl"]
fn over_tls_only_a_trusted_collector_is_sent_anything() {
    let file = |name| format!("{}/collector-{name}.pem", env!("CARGO_TARGET_TMPDIR"));
    let (key, certificate) = (file("key"), file("certificate"));
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=collector \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let mut openssl = Command::new("openssl");
    openssl.args(request.split_whitespace()).args(["-keyout", &key, "-out", &certificate]);
    assert!(openssl.output().unwrap().status.success());
    let chain = vec![CertificateDer::from_pem_file(&certificate).unwrap()];
    let tls = ServerConfig::builder_with_provider(Arc::new(rustls_graviola::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(&key).unwrap());
    let receiver = Receiver::answering(Some("200 OK"), Some(Arc::new(tls.unwrap())));

    let log = call_once(&mut sending_to(&receiver.url));
    assert!(log.contains("certificate") && receiver.posts().is_empty(), "{log}");
    let log = call_once(sending_to(&receiver.url).env("OTEL_EXPORTER_OTLP_CERTIFICATE", &key));
    assert!(log.contains("it has no PEM certificate"), "{log}");
    call_once(sending_to(&receiver.url).env("OTEL_EXPORTER_OTLP_CERTIFICATE", &certificate));
    assert_eq!((receiver.spans().len(), receiver.series().len()), (2, 1));
}
