//! The exporters' HTTP client. It blocks, as each exporter has a thread of its own.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT;
use ureq::http::Uri;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use super::settings::Signal;
use crate::base::loopback::names_loopback;
use crate::base::secrets::scrub;

/// A collector's answer is a short status.
const MOST_ANSWER_BYTES: u64 = 64 << 10;

#[derive(Debug)]
pub(super) struct Collector {
    agent: ureq::Agent,
    signal: Signal,
    /// So that an outage is one warning.
    is_failing: AtomicBool,
}

impl Collector {
    pub(super) fn new(signal: Signal) -> Result<Self, String> {
        let endpoint = signal.setting("ENDPOINT").unwrap_or_else(|| "http://localhost".into());
        let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        let endpoint =
            endpoint.parse().ok().filter(is_web).ok_or(
                "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL, such as `http://localhost:4318`",
            )?;
        let mut tls = TlsConfig::builder();
        if endpoint.scheme_str() == Some("https") {
            let roots = signal.setting("CERTIFICATE").map(|path| read_roots(&path)).transpose()?;
            tls = tls.root_certs(roots.unwrap_or(RootCerts::PlatformVerifier));
            tls = tls.unversioned_rustls_crypto_provider(crate::base::tls::provider()?);
        }
        let timeout = signal.setting("TIMEOUT").and_then(|milliseconds| milliseconds.parse().ok());
        let timeout = timeout.map_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Duration::from_millis);
        let mut config = ureq::Agent::config_builder()
            .timeout_global(Some(timeout).filter(|timeout| !timeout.is_zero()))
            .tls_config(tls.build())
            .http_status_as_error(false)
            // A redirect would take the headers' keys to another host.
            .max_redirects(0);
        if endpoint.host().is_some_and(names_loopback) {
            config = config.proxy(None);
        }
        Ok(Self { agent: config.build().new_agent(), signal, is_failing: AtomicBool::new(false) })
    }

    fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, ureq::Error> {
        let (head, body) = request.into_parts();
        let (head, body) = self.agent.run(Request::from_parts(head, &body[..]))?.into_parts();
        let mut answer = Vec::new();
        body.into_reader().take(MOST_ANSWER_BYTES).read_to_end(&mut answer)?;
        Ok(Response::from_parts(head, answer.into()))
    }
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (url, response) = (request.uri().clone(), self.send(request));
        let trouble = match &response {
            Ok(response) if response.status().is_success() => None,
            Ok(response) => Some(format!("it answered {}", response.status())),
            Err(error) => Some(error.to_string()),
        };
        let was_failing = self.is_failing.swap(trouble.is_some(), Ordering::Relaxed);
        if let Some(trouble) = trouble.filter(|_| !was_failing) {
            let signal = self.signal.name();
            tracing::warn!("{}", scrub(&format!("cannot send {signal} to {url}: {trouble}")));
        }
        Ok(response?)
    }
}

fn read_roots(path: &str) -> Result<RootCerts, String> {
    let refuse = |cause: &str| format!("OTEL_EXPORTER_OTLP_CERTIFICATE names {path}: {cause}");
    let pem = std::fs::read(path).map_err(|error| refuse(&error.to_string()))?;
    let roots = Vec::from_iter(parse_pem(&pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    }));
    if roots.is_empty() { Err(refuse("it has no PEM certificate")) } else { Ok(roots.into()) }
}
