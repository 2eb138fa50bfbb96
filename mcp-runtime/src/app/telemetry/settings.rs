//! The `OTEL_` variables that the opentelemetry crates leave to whoever sets them up.

/// `TRACES` or `METRICS`, as in the variables' names.
#[derive(Clone, Copy, Debug)]
pub(super) struct Signal(&'static str);

/// An empty variable counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Signal {
    pub(super) const TRACES: Self = Self("TRACES");
    pub(super) const METRICS: Self = Self("METRICS");

    pub(super) fn name(self) -> String {
        self.0.to_lowercase()
    }

    /// The signal's own variable for a setting of the exporter, or else the general one.
    pub(super) fn setting(self, name: &str) -> Option<String> {
        let own = variable(&format!("OTEL_EXPORTER_OTLP_{}_{name}", self.0));
        own.or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    }

    /// The standard default is to send to localhost. But a server is often run by people who have no
    /// collector, so this one sends nothing until an endpoint or the exporter is named.
    pub(super) fn is_wanted(self) -> Result<bool, String> {
        if variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
            return Ok(false);
        }
        let name = format!("OTEL_{}_EXPORTER", self.0);
        let is_wanted = match variable(&name).map(|list| list.to_lowercase()).as_deref() {
            None => self.setting("ENDPOINT").is_some(),
            Some("none") => false,
            Some(list) if list.split(',').any(|exporter| exporter.trim() == "otlp") => true,
            Some(other) => return Err(format!("{name} is `{other}`; set it to `otlp` or `none`")),
        };
        if is_wanted && self.setting("PROTOCOL").is_some_and(|it| it.eq_ignore_ascii_case("grpc")) {
            return Err("OTEL_EXPORTER_OTLP_PROTOCOL is `grpc`; set it to `http/protobuf`, with \
                        the collector's HTTP endpoint, which is usually on port 4318"
                .into());
        }
        Ok(is_wanted)
    }
}
